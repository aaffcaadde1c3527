//! How a run ends.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::fault;
use crate::{Citation, Error, Usage};

/// The largest request, in bytes.
pub(crate) const MAX_REQUEST_BYTES: usize = 32 * 1024;

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The response answers the request, and its figures come from the results.
    Answer,
    /// The response is a question for the user.
    Clarify,
    /// The tools and documents cannot meet the request.
    Unsupported,
    /// The decider was not confident enough to go on.
    Uncertain,
    /// The run kept proposing a call that it had already made.
    Stalled,
    /// The run reached its limit of steps, attempts, size or time.
    Limit,
    /// The writer's text held something that the results do not.
    Ungrounded,
    /// A call needs a person's consent.
    NeedsApproval,
    /// A model, a server or the trace failed.
    Error,
    /// The user stopped the run.
    Interrupted,
}

impl Status {
    /// Whether resuming may lead further without new words from the user.
    pub(crate) fn may_go_on(self) -> bool {
        matches!(self, Self::Uncertain | Self::Limit | Self::NeedsApproval | Self::Error | Self::Interrupted)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The end of a run, and the last record of its trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// What was asked.
    pub request: String,
    /// How the run ended.
    pub status: Status,
    /// The answer without its sources, the question for the user, or why the run stopped.
    pub response: String,
    /// The documents that the run drew on.
    pub sources: Vec<String>,
    /// Where in those the facts of an answer stand.
    #[serde(default)]
    pub evidence: Vec<Citation>,
    /// The models behind the two roles.
    pub models: Models,
    /// What the decider used.
    pub jev: Usage,
    /// What the writer used.
    pub llm: Usage,
}

/// The names of a run's models.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Models {
    /// The model that chose and approved.
    pub decider: String,
    /// The model that wrote.
    pub writer: String,
}

/// The part of a summary that the loop supplies.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) status: Status,
    pub(crate) response: String,
    pub(crate) sources: Vec<String>,
    pub(crate) evidence: Vec<Citation>,
}

impl Outcome {
    pub(crate) fn new(status: Status, response: impl Into<String>) -> Self {
        Self { status, response: response.into(), sources: Vec::new(), evidence: Vec::new() }
    }
}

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
