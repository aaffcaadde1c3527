//! What a run may be asked, and may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::base::error::fault;
use crate::decide::{Pick, Rule};

/// The largest request, in bytes.
const MAX_REQUEST_BYTES: usize = 32 * 1024;

/// What one run may use.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// The most calls that it may execute for one request.
    pub max_steps: usize,
    /// The most failed attempts in a row.
    pub max_attempts: usize,
    /// The confidence below which it stops.
    pub min_confidence: f64,
    /// The longest that it may take once its models are ready.
    pub timeout_seconds: f64,
    /// Unless it is set, claims are checked after a read from the outside world.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_claims: Option<bool>,
}

/// How many bytes of results each model is shown, and how many actions the decider weighs at once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Budgets {
    pub(crate) decider: usize,
    pub(crate) writer: usize,
    #[serde(default = "option_limit")]
    pub(crate) options: usize,
    /// How many parts of a long result the writer reads side by side.
    #[serde(default = "one")]
    pub(crate) at_once: usize,
    /// The optional rules that the decider asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) withhold: Vec<Rule>,
}

fn one() -> usize {
    1
}

fn option_limit() -> usize {
    crate::decide::OPTION_LIMIT
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_steps: 12, max_attempts: 4, min_confidence: 0.35, timeout_seconds: 900.0, check_claims: None }
    }
}

impl Limits {
    pub(crate) fn is_sure(&self, pick: &Pick) -> bool {
        // Recomputing loses the last bits, which must not sink a pick that is exactly on the bar.
        pick.confidence.is_none_or(|confidence| confidence + 1e-9 >= self.min_confidence)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if !(0.0..=1.0).contains(&self.min_confidence) {
            return Err(fault!(Settings, "the minimum confidence must be from 0 to 1, such as 0.35"));
        }
        if self.timeout().is_zero() {
            return Err(fault!(Settings, "the timeout must be a positive number of seconds"));
        }
        Ok(())
    }

    /// Reading through has a limit of its own, so only a time that was chosen counts it.
    pub(crate) fn times_reading(&self) -> bool {
        self.timeout_seconds != Self::default().timeout_seconds
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::try_from_secs_f64(self.timeout_seconds).unwrap_or_default()
    }
}

pub(crate) fn check_request(request: &str) -> Result<(), Error> {
    if request.trim().is_empty() {
        return Err(fault!(Request, "the request is empty; say what you want"));
    }
    if request.len() > MAX_REQUEST_BYTES {
        return Err(fault!(
            Request,
            "the request has {} bytes and the limit is 32 KB; put long text in a document and name it",
            request.len()
        ));
    }
    Ok(())
}
