//! Which calls run unattended. No model's word counts here; `docs/policy.md` states the rules.

mod guard;
pub(crate) mod links;
mod origin;
mod privacy;
#[cfg(test)]
mod properties;
mod repeats;
#[cfg(test)]
mod tests;
mod wishes;
mod words;

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

pub(crate) use self::guard::Guard;
use self::origin::Origin;
pub(crate) use self::repeats::plain;
use crate::terminal::visible;
use crate::tools::Call;

/// What the user has permitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Policy {
    pub(crate) allow: Vec<String>,
    pub(crate) deny: Vec<String>,
    pub(crate) dry_run: bool,
    /// If any are named, only these servers run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) servers: Vec<String>,
}

impl Policy {
    pub(crate) fn denies(&self, action: &str) -> bool {
        self.deny.iter().any(|pattern| matches(pattern, action))
    }
}

pub(crate) fn matches(pattern: &str, action: &str) -> bool {
    WildMatch::new(pattern).matches(action)
}

/// Someone who can be asked.
#[async_trait::async_trait]
pub(crate) trait Person: Send + Sync {
    /// `None` if they gave no answer.
    async fn consents(&self, held: &Held) -> Option<bool>;
}

/// A call that may not run unattended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Held {
    #[serde(flatten)]
    pub(crate) call: Call,
    /// By argument. One outside value makes a whole list or record outside.
    origins: IndexMap<String, Origin>,
    pub(crate) reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) change: Option<Change>,
}

/// What a call would make of a text that the run has read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    /// The argument that holds the new text.
    pub(crate) argument: String,
    /// A unified diff.
    pub(crate) diff: String,
    pub(crate) lines_removed: usize,
    pub(crate) lines_added: usize,
}

impl Held {
    pub(crate) fn showing(self, change: Option<Change>) -> Self {
        Self { change, ..self }
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", visible(&self.call.action))?;
        for ((name, value), origin) in self.call.arguments.iter().zip(self.origins.values()) {
            let Some(change) = self.change.as_ref().filter(|change| change.argument == *name) else {
                write!(f, "\n    {origin:<9}{}", visible(&format!("{name} = {value}")))?;
                continue;
            };
            write!(f, "\n    {origin:<9}{}, as a change to the text that was read:", visible(name))?;
            for line in change.diff.lines() {
                write!(f, "\n      {}", visible(line))?;
            }
            // Last, so that it is still on the screen after a long difference.
            write!(f, "\n    Lines removed: {}. Lines added: {}.", change.lines_removed, change.lines_added)?;
        }
        Ok(())
    }
}
