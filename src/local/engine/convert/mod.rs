//! Converts a Llama-like model from its publisher's safetensors to a quantised GGUF file.

mod gguf;
mod metadata;
mod quantise;

use std::fs::{self, File};
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use self::gguf::TensorHeader;
use self::metadata::Config;
use self::quantise::Format;
use crate::base::progress::{Progress, Update};

/// The files besides the weights that a conversion reads.
pub(super) const SETTINGS: [&str; 4] =
    ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];
/// Rows are converted in blocks of this many heads, which bounds the memory in use.
const HEADS_AT_ONCE: usize = 16;
const MAX_HEADER_BYTES: u64 = 100 << 20;
const LAYER_NAMES: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

pub(super) fn is_weights(name: &str) -> bool {
    name.starts_with("model") && name.ends_with(".safetensors")
}

/// Refuses a model that cannot be converted, before its weights are fetched.
pub(super) fn check(folder: &Path) -> Result<()> {
    metadata::read(folder, &Config::read(folder)?).map(drop)
}

struct Tensor {
    header: TensorHeader,
    file: PathBuf,
    start: u64,
    dtype: Dtype,
}

pub(super) fn convert(folder: &Path, target: &Path, progress: &Progress) -> Result<()> {
    let config = Config::read(folder)?;
    let mut tensors = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if is_weights(&entry.file_name().to_string_lossy()) {
            tensors.extend(tensors_in(&entry.path()).with_context(|| format!("in {}", entry.path().display()))?);
        }
    }
    ensure!(!tensors.is_empty(), "{} holds no model*.safetensors", folder.display());
    tensors.sort_by(|a, b| a.header.name.cmp(&b.header.name));
    let headers: Vec<_> = tensors.iter().map(|tensor| &tensor.header).collect();
    let mut out = BufWriter::new(File::create(target)?);
    out.write_all(&gguf::header(&metadata::read(folder, &config)?, &headers))?;
    let (mut done, total) = (0, headers.iter().map(|header| header.bytes() as u64).sum());
    for tensor in &tensors {
        tensor.write(config.head_size(), &mut out)?;
        done += tensor.header.bytes() as u64;
        progress(Update::Bytes { task: "Converting", done, total });
    }
    Ok(out.into_inner()?.sync_all()?)
}

fn tensors_in(path: &Path) -> Result<Vec<Tensor>> {
    let mut file = File::open(path)?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    ensure!(length <= MAX_HEADER_BYTES, "it is not a safetensors file");
    let index: Metadata = serde_json::from_reader(std::io::BufReader::new(file.take(length)))?;
    let mut tensors = Vec::new();
    for (name, info) in index.tensors() {
        let name = gguf_name(&name).with_context(|| format!("the tensor {name} is not one of a Llama-like model"))?;
        let dimensions: Vec<_> = info.shape.iter().rev().copied().collect();
        let format = match dimensions[..] {
            [(1..)] => Format::F32,
            [columns @ (1..), _] => Format::for_matrix(columns, is_sensitive(&name)),
            _ => bail!("the tensor {name} is neither a vector nor a matrix"),
        };
        let start = 8 + length + info.data_offsets.0 as u64;
        tensors.push(Tensor {
            header: TensorHeader { name, dimensions, format },
            file: path.into(),
            start,
            dtype: info.dtype,
        });
    }
    Ok(tensors)
}

fn gguf_name(name: &str) -> Option<String> {
    let stem = match name.strip_suffix(".weight")? {
        "model.embed_tokens" => "token_embd".to_owned(),
        "model.norm" => "output_norm".to_owned(),
        "lm_head" => "output".to_owned(),
        other => {
            let (layer, part) = other.strip_prefix("model.layers.")?.split_once('.')?;
            format!("blk.{layer}.{}", LAYER_NAMES.iter().find(|(known, _)| *known == part)?.1)
        }
    };
    Some(stem + ".weight")
}

/// These lose the most to rounding, so they get more bits.
fn is_sensitive(name: &str) -> bool {
    !name.starts_with("blk.") || name.ends_with("attn_v.weight")
}

impl Tensor {
    fn write(&self, head_size: usize, out: &mut impl Write) -> Result<()> {
        let TensorHeader { name, dimensions, format } = &self.header;
        let (columns, rows) = (dimensions[0], dimensions.get(1).copied().unwrap_or(1));
        let mut file = File::open(&self.file)?;
        file.seek(SeekFrom::Start(self.start))?;
        let block = head_size * HEADS_AT_ONCE;
        for first in (0..rows).step_by(block) {
            let mut bytes = vec![0; block.min(rows - first) * columns * self.dtype.bitsize() / 8];
            file.read_exact(&mut bytes).with_context(|| format!("{} is cut short", self.file.display()))?;
            let mut values = quantise::widen(&bytes, self.dtype)?;
            if name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight") {
                values = interleave_halves(&values, columns, head_size);
            }
            out.write_all(&format.encode(&values, columns))?;
        }
        Ok(out.write_all(&gguf::padding(self.header.bytes()))?)
    }
}

/// Transformers rotates row `n` of a head with row `n + half`, and llama.cpp rotates neighbours.
fn interleave_halves(values: &[f32], columns: usize, head_size: usize) -> Vec<f32> {
    let heads = values.chunks(head_size * columns).map(|head| head.split_at(head.len() / 2));
    let pairs = heads.flat_map(|(first, second)| first.chunks(columns).zip(second.chunks(columns)));
    pairs.flat_map(|(a, b)| [a, b]).flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_head_is_interleaved_on_its_own() {
        let rows: Vec<f32> = (0..8u8).flat_map(|row| [f32::from(row); 2]).collect();
        let order: Vec<_> = interleave_halves(&rows, 2, 4).into_iter().step_by(2).collect();
        assert_eq!(order, [0.0, 2.0, 1.0, 3.0, 4.0, 6.0, 5.0, 7.0]);
    }
}
