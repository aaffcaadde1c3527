//! What the two model roles have in common.

pub(crate) mod http;
mod prompt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::prompt::{Message, Prompt};

/// Ends the name of a model that runs in this process.
pub(crate) const EMBEDDED: &str = " (embedded)";

/// Why a model gave no reply.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The input does not fit the model. The run shows it less and asks again.
    #[error("the input is too large for the model")]
    TooLarge,
    /// The service is busy or out of reach. It ends the run as an error, and resuming later may work.
    #[error("{0}")]
    Unavailable(String),
    /// Any other failure, which ends the run as an error. The text says what to do.
    #[error("{0}")]
    Failed(String),
}

/// Token counts. `None` is a count that the provider did not report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Tokens read, cached ones included.
    pub input_tokens: Option<u64>,
    /// Tokens written.
    pub output_tokens: Option<u64>,
    /// The part of the input that came from a prompt cache.
    #[serde(default)]
    pub cached_tokens: u64,
}

impl Tokens {
    /// Counts of which none was cached.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input_tokens: Some(input), output_tokens: Some(output), cached_tokens: 0 }
    }

    /// Reads a provider's counts. One that is absent or impossible is unknown, not zero.
    pub(crate) fn reported(input: &Value, output: &Value, cached: &Value) -> Self {
        Self {
            input_tokens: input.as_u64(),
            output_tokens: output.as_u64(),
            cached_tokens: cached.as_u64().unwrap_or(0),
        }
    }

    pub(crate) fn total(self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens?))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        Self {
            input_tokens: sum(self.input_tokens, other.input_tokens),
            output_tokens: sum(self.output_tokens, other.output_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
        }
    }
}

/// What one role used in a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Requests sent to the model.
    pub calls: u32,
    /// The tokens of all replies together.
    #[serde(flatten)]
    pub tokens: Tokens,
}

impl Default for Usage {
    fn default() -> Self {
        Self { calls: 0, tokens: Tokens::new(0, 0) }
    }
}

impl Usage {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self { calls: self.calls + other.calls, tokens: self.tokens.plus(other.tokens) }
    }

    /// Counts a request, with the tokens of its reply if it got one.
    pub(crate) fn count(&mut self, tokens: Option<Tokens>) {
        self.calls += 1;
        self.tokens = tokens.map_or(self.tokens, |tokens| self.tokens.plus(tokens));
    }
}
