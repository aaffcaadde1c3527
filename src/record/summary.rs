//! How a run ends.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Write;
use crate::{Error, Reason, Usage};

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
    /// Work that was asked for was left undone: a write failed, was declined or was never made, or a whole document
    /// was not read.
    Unfinished,
    /// A model, a server or the trace failed.
    Error,
    /// The user stopped the run.
    Interrupted,
}

impl Status {
    /// Whether resuming may lead further without new words from the user.
    pub fn may_go_on(self) -> bool {
        matches!(
            self,
            Self::Uncertain | Self::Limit | Self::NeedsApproval | Self::Unfinished | Self::Error | Self::Interrupted
        )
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
    /// Why it stopped or failed, where the status does not say enough to act on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The answer without its sources, the question for the user, or why the run stopped.
    pub response: String,
    /// The same as a value, if it is an answer in the shape of a schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// The documents that the run drew on.
    pub sources: Vec<String>,
    /// Where in those the facts of an answer stand.
    #[serde(default)]
    pub evidence: Vec<Citation>,
    /// How much an answer saw of whatever it did not see whole, as in "18% of msa.pdf".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_in_part: Vec<String>,
    /// Each write of this request, with what became of it.
    #[serde(default)]
    pub writes: Vec<Write>,
    /// The models behind the two roles.
    pub models: Models,
    /// What the decider used.
    pub jev: Usage,
    /// What the writer used.
    pub llm: Usage,
}

/// A place that an answer rests on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// A file, a sheet, a pattern of files or a URL.
    pub source: String,
    /// Where in it, in words such as "line 4", "page 57" or "20 of 60 files used".
    pub place: Option<String>,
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

impl Models {
    /// Whether either is the embedded model. It holds one page at a time, so runs that took turns on it would each
    /// read theirs again.
    pub fn has_embedded(&self) -> bool {
        self.decider.ends_with(crate::model::EMBEDDED) || self.writer.ends_with(crate::model::EMBEDDED)
    }
}

/// The part of a summary that the loop supplies.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) status: Status,
    pub(crate) reason: Option<Reason>,
    pub(crate) response: String,
    pub(crate) sources: Vec<String>,
    pub(crate) evidence: Vec<Citation>,
    /// Whether the response is JSON in the shape of a schema.
    pub(crate) is_data: bool,
    pub(crate) read_in_part: Vec<String>,
}

impl Outcome {
    pub(crate) fn new(status: Status, response: impl Into<String>) -> Self {
        Self {
            status,
            reason: None,
            response: response.into(),
            sources: Vec::new(),
            evidence: Vec::new(),
            is_data: false,
            read_in_part: Vec::new(),
        }
    }

    pub(crate) fn because(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }

    pub(crate) fn of(summary: &Summary) -> Self {
        let Summary { status, reason, response, sources, evidence, data, read_in_part, .. } = summary.clone();
        Self { status, reason, response, sources, evidence, is_data: data.is_some(), read_in_part }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::new(Status::Error, error.to_string()).because(error.reason())
    }
}
