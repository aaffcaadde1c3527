//! The kinds of failed attempt.

use serde::{Deserialize, Serialize};

/// Why an attempt executed nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Problem {
    #[error("none of the candidates fits")]
    NoCandidate,
    #[error("the writer's reply was not valid")]
    InvalidValue,
    #[error("the writer tried to call a tool")]
    ToolCall,
    #[error("a value is not in the request or the results")]
    UngroundedValue,
    #[error("the date {0} could be read day first or month first")]
    AmbiguousDate(String),
    #[error("the same call has already been made")]
    Repeated,
    #[error("the decider rejected the call")]
    Rejected,
    #[error("nobody gave a value for `{0}`")]
    Missing(String),
    #[error("the user declined the call")]
    Declined,
    #[error("the server changed the tool")]
    Changed,
    #[error("the decider's check found the work incomplete")]
    Incomplete,
    #[error("the text holds something that the results do not")]
    UngroundedText,
    #[error("the decider did not confirm the answer")]
    Unconfirmed,
    #[error("the parts that were read cannot settle the request")]
    PartOnly,
}
