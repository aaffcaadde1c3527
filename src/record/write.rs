//! A change that a run made, or tried to.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::tools::Call;

/// A call that changes something, and what became of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Write {
    /// The tool, as `SERVER.TOOL`.
    pub action: String,
    /// Its arguments. A value of more than 200 bytes is shortened.
    pub arguments: Map<String, Value>,
    /// What became of it.
    pub outcome: WriteOutcome,
}

/// What became of a [`Write`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WriteOutcome {
    /// Its server reported success.
    Made,
    /// Its server reported an error.
    Failed,
    /// A person said no.
    Declined,
    /// It was not sent, since it waits for a person or its set ended early.
    Held,
    /// It may have been sent, and no reply came.
    Unknown,
}

impl Write {
    /// A server that reports an error may still have done a part of the work.
    pub(crate) fn may_have_happened(&self) -> bool {
        !matches!(self.outcome, WriteOutcome::Declined | WriteOutcome::Held)
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = crate::text::spoken(&serde_json::json!(self.outcome));
        write!(f, "{outcome:<9}{}", Call { action: self.action.clone(), arguments: self.arguments.clone() })
    }
}
