//! What the commands that run many jobs share: how many run at once, what they may cost, and how they halt.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::{ERROR, INTERRUPTED, STOPPED};
use crate::batch::{Bounds, Halt};
use crate::trace::prices::{self, Prices};

#[derive(Args)]
pub(super) struct Pacing {
    /// How many at once. The embedded model serves one at a time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Start none that could take the cost of all past this
    #[arg(long, value_name = "AMOUNT")]
    max_cost: Option<f64>,
    /// A table of prices, as `jevex eval` writes one [default: the list prices of the default hosted models]
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
}

impl Pacing {
    pub(super) fn read(&self) -> Result<(Bounds, Prices)> {
        ensure!(self.max_cost.is_none_or(|cost| cost > 0.0), "--max-cost must be above 0, such as 2.50");
        Ok((Bounds { jobs: self.jobs.into(), cap: self.max_cost }, Prices::read(self.prices.as_deref())?))
    }

    /// Whether the prices are those of the models in use, as a cap needs them to be.
    pub(super) fn has_prices(&self, are_listed: bool) -> Result<bool> {
        let has_prices = are_listed || self.prices.is_some();
        ensure!(
            has_prices || self.max_cost.is_none(),
            "--max-cost needs --prices for these models, since jevex knows only those of Jev and gpt-4.1-mini. The file has this form:\n{}",
            prices::FORM
        );
        Ok(has_prices)
    }
}

pub(super) fn cost(spent: Option<f64>, currency: &str) -> String {
    spent.map_or("an unknown cost".into(), |cost| format!("{cost:.4} {currency}"))
}

/// The exit status and the advice. `job` is the word for one.
pub(super) fn halted(halt: Halt, job: &str) -> (u8, String) {
    match halt {
        Halt::Interrupted => (INTERRUPTED, "Interrupted. The same command goes on from here.".into()),
        Halt::Cap => (STOPPED, format!("Stopped: another {job} could pass --max-cost. Raise it to go on from here.")),
        Halt::UnknownCost => {
            (STOPPED, "Stopped: a model reports no tokens, so --max-cost cannot be kept. Leave it out to go on.".into())
        }
        Halt::Errors => {
            (ERROR, format!("error: ten {job}s in a row failed, so the rest wait. The same command goes on."))
        }
    }
}
