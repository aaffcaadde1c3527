//! The price table.

use serde::{Deserialize, Serialize};

use crate::{Summary, Tokens};

/// What a new output folder gets, for its user to edit.
pub(super) const TABLE: &str = "\
# Prices per million tokens. Edit them and run the same command again: no case is run twice.
# On the embedded model, cost is what the same tokens would come to at these prices.
currency = \"USD\"

# Jev's list price.
[decider]
input = 0.042
cached_input = 0.042
output = 0.0

# gpt-4.1-mini's list price. The baselines pay it too.
[writer]
input = 0.40
cached_input = 0.10
output = 1.60
";

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Prices {
    pub(super) currency: String,
    pub(super) decider: Price,
    pub(super) writer: Price,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Price {
    pub(super) input: f64,
    pub(super) cached_input: f64,
    pub(super) output: f64,
}

impl Prices {
    /// Unknown if a provider did not report its tokens.
    pub(super) fn cost(&self, summary: &Summary) -> Option<f64> {
        Some(self.decider.cost(summary.jev.tokens)? + self.writer.cost(summary.llm.tokens)?)
    }
}

impl Price {
    fn cost(self, tokens: Tokens) -> Option<f64> {
        let fresh = tokens.input_tokens?.saturating_sub(tokens.cached_tokens);
        let parts =
            [(fresh, self.input), (tokens.cached_tokens, self.cached_input), (tokens.output_tokens?, self.output)];
        Some(parts.iter().map(|(count, price)| *count as f64 * price / 1e6).sum())
    }
}
