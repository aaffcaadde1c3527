//! Reads a copy of a reply, streamed or whole, for its token counts and the tools that the model called.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decompressed;

/// A longer reply, or line of a stream, still passes but is not read.
const MAX_BYTES: usize = 16 << 20;

/// Tokens as the provider reported them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Those read that were neither taken from the cache nor written to it.
    pub(crate) input: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    pub(crate) output: u64,
}

#[derive(Default)]
pub(in super::super) struct Metered {
    pub(in super::super) usage: Option<Usage>,
    pub(in super::super) called: IndexSet<String>,
    /// The id by which a later request may continue from this reply.
    pub(in super::super) id: Option<String>,
    pub(in super::super) signatures: Vec<String>,
    /// As much of a streamed signature as has come.
    partial_signature: String,
}

pub(in super::super) struct Meter {
    encoding: String,
    /// Whether lines can be read as they come.
    is_plain_stream: bool,
    pending: Vec<u8>,
    pub(in super::super) seen: Metered,
}

impl Meter {
    pub(in super::super) fn new(content_type: &str, encoding: &str) -> Self {
        let is_plain_stream = content_type.contains("event-stream") && encoding.is_empty();
        Self { encoding: encoding.to_owned(), is_plain_stream, pending: Vec::new(), seen: Metered::default() }
    }

    pub(in super::super) fn push(&mut self, chunk: &[u8]) {
        if self.pending.len() + chunk.len() > MAX_BYTES {
            self.pending.clear();
        }
        let end = memchr::memrchr(b'\n', chunk).filter(|_| self.is_plain_stream).map_or(0, |at| at + 1);
        self.pending.extend(&chunk[..end]);
        if end > 0 {
            self.finish();
        }
        self.pending.extend(&chunk[end..]);
    }

    pub(in super::super) fn finish(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        let plain = decompressed(&self.encoding, &pending, MAX_BYTES).unwrap_or_default();
        let events = plain.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"data:"));
        for json in [&*plain].into_iter().chain(events) {
            if let Ok(value) = serde_json::from_slice(json) {
                self.seen.read(&value);
            }
        }
    }
}

impl Metered {
    fn read(&mut self, value: &Value) {
        let Value::Object(entries) = value else {
            return value.as_array().into_iter().flatten().for_each(|item| self.read(item));
        };
        let kind = value["type"].as_str().unwrap_or_default();
        let is_call = kind.ends_with("tool_use") || kind.ends_with("_call");
        let own = [&value["server_label"], &value["name"]].into_iter().filter(|_| is_call);
        let inner = ["function", "custom", "functionCall"].map(|key| &value[key]["name"]);
        self.called.extend(own.chain(inner).filter_map(Value::as_str).filter(|it| !it.is_empty()).map(str::to_owned));
        self.read_signature(kind, value);
        if value["object"] == "response" {
            self.id = value["id"].as_str().map(str::to_owned);
        }
        for (key, inner) in entries {
            match key.as_str() {
                "usage" | "usageMetadata" if inner.is_object() => self.count(inner),
                "response" | "output" | "item" | "message" | "content" | "content_block" | "choices" | "delta"
                | "tool_calls" | "candidates" | "parts" => self.read(inner),
                _ => {}
            }
        }
    }

    fn read_signature(&mut self, kind: &str, block: &Value) {
        let piece = match kind {
            "thinking" | "signature_delta" => block["signature"].as_str(),
            "redacted_thinking" => block["data"].as_str(),
            _ => return,
        };
        if kind != "signature_delta" {
            self.partial_signature.clear();
        }
        if let Some(piece) = piece.filter(|piece| !piece.is_empty()) {
            self.partial_signature.push_str(piece);
            self.signatures.push(self.partial_signature.clone());
        }
    }

    /// A stream repeats its counts as they grow, and may leave out those that have not.
    fn count(&mut self, usage: &Value) {
        let sum =
            |places: &[&str]| places.iter().filter_map(|at| usage.pointer(at)?.as_u64()).fold(0, u64::saturating_add);
        // Anthropic counts cached tokens beside its input, and the others within it.
        let read = sum(&[
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/cachedContentTokenCount",
        ]);
        let written = sum(&["/prompt_tokens_details/cache_write_tokens", "/input_tokens_details/cache_write_tokens"]);
        let input = sum(&["/input_tokens", "/prompt_tokens", "/promptTokenCount"]);
        let known = self.usage.unwrap_or_default();
        self.usage = Some(Usage {
            input: if input > 0 { input.saturating_sub(read).saturating_sub(written) } else { known.input },
            cache_read: known.cache_read.max(read).max(sum(&["/cache_read_input_tokens"])),
            cache_write: known.cache_write.max(written).max(sum(&["/cache_creation_input_tokens"])),
            output: known.output.max(sum(&[
                "/output_tokens",
                "/completion_tokens",
                "/candidatesTokenCount",
                "/thoughtsTokenCount",
            ])),
        });
    }
}

impl Usage {
    pub(in super::super) fn plus(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
        }
    }
}
