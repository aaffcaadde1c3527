//! What went wrong, in words for a person and as a kind for a program.

use serde::{Deserialize, Serialize};

/// A fault that is found before a run begins or goes on.
///
/// Once a run has begun, every ending is a [`Summary`](crate::Summary).
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    reason: Reason,
    message: String,
}

/// Why something failed or stopped. The words beside it name no flag or variable, so a program can add its own advice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The request is empty or too large, or there is none to go on with.
    Request,
    /// A setting is out of range, or its file cannot be read.
    Settings,
    /// A model's address is not one that can be used.
    Address,
    /// A model's key is not one that can be sent.
    Key,
    /// The documents folder cannot be opened.
    Documents,
    /// A recipe or a pack cannot be read, or does not fit its tool.
    Catalog,
    /// No tool of a server has a recipe.
    NoRecipes,
    /// A tool has changed since its recipe was reviewed.
    Outdated,
    /// A denial matches no tool.
    Denial,
    /// A server that the run needs did not start.
    Server,
    /// The run waits on a tool whose server the agent lacks.
    MissingServer,
    /// The run was under a restriction that the agent lacks.
    Restriction,
    /// The trace cannot be read or written.
    Trace,
    /// A model failed, and would again.
    Model,
    /// A model's service was busy or out of reach, so a later try may work.
    ModelUnavailable,
    /// The run has used up its steps.
    StepLimit,
    /// The run has used up its time.
    TimeLimit,
    /// The decider's confidence was below the bar.
    Doubt,
    /// A call needs consent, and nobody gave an answer.
    NoConsent,
    /// A dry run has come to its first write.
    DryRun,
    /// One that a later release added.
    #[serde(other)]
    Unknown,
}

impl Error {
    pub(crate) fn new(reason: Reason, message: String) -> Self {
        Self { reason, message }
    }

    /// Its kind.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

/// Builds an [`Error`] of a [`Reason`] as `format!` builds a string.
macro_rules! fault {
    ($reason:ident, $($part:tt)*) => { $crate::Error::new($crate::Reason::$reason, format!($($part)*)) };
}
pub(crate) use fault;
