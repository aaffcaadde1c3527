//! A model's dimensions, vocabulary and chat template, under GGUF's keys.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::gguf::Entry;
use crate::files::read_file;

const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const UNUSED: i32 = 5;
const USE_GGUF: &str = "give --model a GGUF file or repository of this model";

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
}

#[derive(Deserialize)]
struct Tokenizer {
    model: Pieces,
    added_tokens: Vec<Added>,
    pre_tokenizer: Value,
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
        let config: Value = json(folder, "config.json")?;
        let kind = &config["model_type"];
        ensure!(kind == "smollm3" || kind == "llama", "a model of type {kind} cannot be converted; {USE_GGUF}");
        ensure!(config["rope_scaling"].is_null(), "a model with rope scaling cannot be converted; {USE_GGUF}");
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
    let tokenizer = tokenizer(folder, config.vocab_size as usize)?;
    entries.extend(tokenizer.into_iter().map(|(key, entry)| (format!("tokenizer.{key}"), entry)));
    Ok(entries)
}

fn tokenizer(folder: &Path, size: usize) -> Result<Vec<(&'static str, Entry)>> {
    let Tokenizer { model, added_tokens, pre_tokenizer } = json(folder, "tokenizer.json")?;
    let settings: Value = json(folder, "tokenizer_config.json")?;
    let mut tokens: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), UNUSED)).collect();
    let ordinary = model.vocab.into_iter().map(|(text, id)| (id, text, NORMAL));
    // Every added token is a control token, so that no user's text can spell one.
    for (id, text, kind) in ordinary.chain(added_tokens.into_iter().map(|added| (added.id, added.content, CONTROL))) {
        *tokens.get_mut(id).context("the tokenizer has more tokens than the model")? = (text, kind);
    }
    let end =
        tokens.iter().position(|(text, _)| settings["eos_token"] == *text).context("the tokenizer has no end token")?;
    let steps = pre_tokenizer["pretokenizers"].as_array().into_iter().flatten();
    let splitting = match steps.filter_map(|step| step["type"].as_str()).collect::<Vec<_>>()[..] {
        ["Split", "ByteLevel"] => "smaug-bpe",
        ["Digits", "ByteLevel"] => "smollm",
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
        ("ggml.add_bos_token", Entry::Flag(false)),
        ("chat_template", Entry::Text(template.context("the model has no chat template; use a chat model")?)),
    ])
}

fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let path = folder.join(name);
    let parse = || anyhow::Ok(serde_json::from_str(&read_file(&path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}
