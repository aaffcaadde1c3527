//! What a run may be asked, and may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::decide::Pick;
use crate::error::fault;

/// The largest request, in bytes.
const MAX_REQUEST_BYTES: usize = 32 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) max_steps: usize,
    /// Failed attempts in a row.
    pub(crate) max_attempts: usize,
    pub(crate) min_confidence: f64,
    pub(crate) timeout_seconds: f64,
    /// Unless it is set, claims are checked after a read from the outside world.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) check_claims: Option<bool>,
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
            return Err(fault!("the minimum confidence must be from 0 to 1, such as 0.35"));
        }
        if self.timeout().is_zero() {
            return Err(fault!("the timeout must be a positive number of seconds"));
        }
        Ok(())
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::try_from_secs_f64(self.timeout_seconds).unwrap_or_default()
    }
}

pub(crate) fn check_request(request: &str) -> Result<(), Error> {
    if request.trim().is_empty() {
        return Err(fault!("the request is empty; say what you want, in quotes"));
    }
    if request.len() > MAX_REQUEST_BYTES {
        return Err(fault!(
            "the request has {} bytes and the limit is 32 KB; put long text in a document and name it",
            request.len()
        ));
    }
    Ok(())
}
