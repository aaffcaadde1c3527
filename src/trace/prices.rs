//! The price table.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::base::files::read_file;
use crate::{Models, Summary, Tokens};

/// What a new output folder gets, for its user to edit.
pub(crate) const TABLE: &str = "\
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

/// The shortest file of prices, for a message to show.
pub(crate) const FORM: &str = "\
currency = \"USD\"    # for a million tokens
decider = { input = 0.042, cached_input = 0.042, output = 0 }
writer = { input = 0.40, cached_input = 0.10, output = 1.60 }";

/// For the decider and the writer, whether the list price is that of its model.
pub(crate) fn listed(models: &Models) -> [bool; 2] {
    [models.decider.starts_with("jev-"), lists_writer(&models.writer)]
}

pub(crate) fn lists_writer(name: &str) -> bool {
    name.starts_with(crate::OpenAi::MODEL)
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prices {
    pub(crate) currency: String,
    pub(crate) decider: Price,
    pub(crate) writer: Price,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    pub(crate) input: f64,
    pub(crate) cached_input: f64,
    pub(crate) output: f64,
}

impl Prices {
    /// Those of `file`, or else the list prices.
    pub(crate) fn read(file: Option<&Path>) -> Result<Self> {
        let parse = || Ok::<_, anyhow::Error>(toml::from_str(&file.map_or(Ok(TABLE.into()), read_file)?)?);
        parse().with_context(|| format!("cannot read the prices in {}", file.unwrap_or(Path::new("jevex")).display()))
    }

    /// Unknown if a provider did not report its tokens.
    pub(crate) fn cost(&self, summary: &Summary) -> Option<f64> {
        Some(self.decider.cost(summary.jev.tokens)? + self.writer.cost(summary.llm.tokens)?)
    }
}

impl Price {
    pub(crate) fn cost(self, tokens: Tokens) -> Option<f64> {
        let fresh = tokens.input_tokens?.saturating_sub(tokens.cached_tokens);
        let parts =
            [(fresh, self.input), (tokens.cached_tokens, self.cached_input), (tokens.output_tokens?, self.output)];
        Some(parts.iter().map(|(count, price)| *count as f64 * price / 1e6).sum())
    }
}
