//! A model's dimensions, vocabulary and chat template, under GGUF's keys.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::gguf::Entry;
use crate::base::files::read_file;

const ARCHITECTURES: [&str; 3] = ["smollm3", "llama", "granite"];
const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const UNUSED: i32 = 5;
const USE_GGUF: &str = "name a GGUF file or repository of this model";

#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: std::num::NonZeroU32,
    num_hidden_layers: u32,
    num_key_value_heads: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    vocab_size: u32,
    /// Granite's four scales.
    embedding_multiplier: Option<f32>,
    residual_multiplier: Option<f32>,
    attention_multiplier: Option<f32>,
    logits_scaling: Option<f32>,
}

#[derive(Deserialize)]
struct Tokenizer {
    model: Pieces,
    added_tokens: Vec<Added>,
    pre_tokenizer: Value,
    #[serde(default)]
    post_processor: Value,
}

#[derive(Deserialize)]
struct Pieces {
    vocab: HashMap<String, usize>,
    /// Each is `"a b"`, or in newer files `["a", "b"]`.
    merges: Vec<Value>,
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
}

impl Config {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        Self::of(json(folder, "config.json")?)
    }

    fn of(mut config: Value) -> Result<Self> {
        let kind = config["model_type"].as_str().unwrap_or_default();
        ensure!(ARCHITECTURES.contains(&kind), "a model of type \"{kind}\" cannot be converted; {USE_GGUF}");
        // Transformers 5 keeps both keys in one table.
        let rope = config["rope_parameters"].take();
        let is_scaled =
            !config["rope_scaling"].is_null() || rope["rope_type"].as_str().is_some_and(|it| it != "default");
        ensure!(!is_scaled, "a model with rope scaling cannot be converted; {USE_GGUF}");
        if let Some(theta) = rope.get("rope_theta") {
            config["rope_theta"] = theta.clone();
        }
        serde_json::from_value(config).context("config.json is incomplete")
    }

    pub(super) fn head_size(&self) -> usize {
        (self.hidden_size / self.num_attention_heads).max(1) as usize
    }
}

pub(super) fn read(folder: &Path, config: &Config) -> Result<Vec<(String, Entry)>> {
    let architecture = &config.model_type;
    let dimensions = [
        ("context_length", Entry::Count(config.max_position_embeddings)),
        ("embedding_length", Entry::Count(config.hidden_size)),
        ("feed_forward_length", Entry::Count(config.intermediate_size)),
        ("block_count", Entry::Count(config.num_hidden_layers)),
        ("vocab_size", Entry::Count(config.vocab_size)),
        ("attention.head_count", Entry::Count(config.num_attention_heads.get())),
        ("attention.head_count_kv", Entry::Count(config.num_key_value_heads)),
        ("attention.layer_norm_rms_epsilon", Entry::Real(config.rms_norm_eps)),
        ("rope.dimension_count", Entry::Count(config.head_size() as u32)),
        ("rope.freq_base", Entry::Real(config.rope_theta)),
    ];
    let mut entries = vec![("general.architecture".to_owned(), Entry::Text(architecture.clone()))];
    entries.extend(dimensions.map(|(key, entry)| (format!("{architecture}.{key}"), entry)));
    for (key, scale) in [
        ("embedding_scale", config.embedding_multiplier),
        ("residual_scale", config.residual_multiplier),
        ("attention.scale", config.attention_multiplier),
        ("logit_scale", config.logits_scaling),
    ] {
        if let Some(scale) = scale {
            entries.push((format!("{architecture}.{key}"), Entry::Real(scale)));
        }
    }
    let tokenizer = tokenizer(folder, config.vocab_size as usize)?;
    entries.extend(tokenizer.into_iter().map(|(key, entry)| (format!("tokenizer.{key}"), entry)));
    Ok(entries)
}

fn tokenizer(folder: &Path, size: usize) -> Result<Vec<(&'static str, Entry)>> {
    let Tokenizer { model, added_tokens, pre_tokenizer, post_processor } = json(folder, "tokenizer.json")?;
    let settings: Value = json(folder, "tokenizer_config.json")?;
    let mut tokens: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), UNUSED)).collect();
    let ordinary = model.vocab.into_iter().map(|(text, id)| (id, text, NORMAL));
    // Every added token is a control token, so that no user's text can spell one.
    for (id, text, kind) in ordinary.chain(added_tokens.into_iter().map(|added| (added.id, added.content, CONTROL))) {
        *tokens.get_mut(id).context("the tokenizer has more tokens than the model")? = (text, kind);
    }
    let end =
        tokens.iter().position(|(text, _)| settings["eos_token"] == *text).context("the tokenizer has no end token")?;
    let start = opening_token(&post_processor).and_then(|name| tokens.iter().position(|(text, _)| text == name));
    let splitting = match steps(&pre_tokenizer, "pretokenizers")
        .iter()
        .filter_map(|step| step["type"].as_str())
        .collect::<Vec<_>>()[..]
    {
        ["Split", "ByteLevel"] => "smaug-bpe",
        ["Digits", "ByteLevel"] => "smollm",
        ["ByteLevel"] => "gpt-2",
        _ => bail!("this tokenizer cannot be converted; {USE_GGUF}"),
    };
    let merge = |merge: &Value| match (merge[0].as_str(), merge[1].as_str()) {
        (Some(left), Some(right)) => format!("{left} {right}"),
        _ => merge.as_str().unwrap_or_default().to_owned(),
    };
    let template =
        read_file(&folder.join("chat_template.jinja")).ok().or(settings["chat_template"].as_str().map(Into::into));
    let (texts, kinds) = tokens.into_iter().unzip();
    Ok(vec![
        ("ggml.model", Entry::Text("gpt2".into())),
        ("ggml.pre", Entry::Text(splitting.into())),
        ("ggml.tokens", Entry::Texts(texts)),
        ("ggml.token_type", Entry::Integers(kinds)),
        ("ggml.merges", Entry::Texts(model.merges.iter().map(merge).collect())),
        ("ggml.eos_token_id", Entry::Count(end as u32)),
        ("ggml.bos_token_id", Entry::Count(start.unwrap_or(end) as u32)),
        ("ggml.add_bos_token", Entry::Flag(start.is_some())),
        ("chat_template", Entry::Text(template.context("the model has no chat template; use a chat model")?)),
    ])
}

/// A stage of a tokenizer is one step, or a list of them under `key`.
fn steps<'a>(stage: &'a Value, key: &str) -> &'a [Value] {
    stage[key].as_array().map_or(std::slice::from_ref(stage), Vec::as_slice)
}

/// The token that the tokenizer puts before every text, if there is one.
fn opening_token(post_processor: &Value) -> Option<&str> {
    steps(post_processor, "processors").iter().find_map(|step| step["single"][0]["SpecialToken"]["id"].as_str())
}

fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let path = folder.join(name);
    let parse = || anyhow::Ok(serde_json::from_str(&read_file(&path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rope_is_read_as_either_version_of_transformers_saves_it() {
        let with = |rope: Value| {
            let mut config = json!({
                "model_type": "llama", "hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 8,
                "num_attention_heads": 1, "num_hidden_layers": 1, "num_key_value_heads": 1, "rms_norm_eps": 0.1,
                "vocab_size": 8,
            });
            json_patch::merge(&mut config, &rope);
            Config::of(config).map(|config| config.rope_theta).map_err(|error| error.to_string())
        };
        assert_eq!(with(json!({ "rope_theta": 5.0 })), Ok(5.0));
        assert_eq!(with(json!({ "rope_parameters": { "rope_theta": 5.0, "rope_type": "default" } })), Ok(5.0));
        let scaled = with(json!({ "rope_parameters": { "rope_theta": 5.0, "rope_type": "yarn" } }));
        assert!(scaled.unwrap_err().contains("rope scaling"));
    }

    #[test]
    fn a_text_opens_with_a_token_only_where_the_tokenizer_says_so() {
        let template = json!({ "single": [{ "SpecialToken": { "id": "<s>" } }, { "Sequence": {} }] });
        assert_eq!(opening_token(&template), Some("<s>"));
        assert_eq!(opening_token(&json!({ "processors": [{ "type": "ByteLevel" }, template] })), Some("<s>"));
        assert_eq!(opening_token(&json!({ "single": [{ "Sequence": {} }] })), None);
    }
}
