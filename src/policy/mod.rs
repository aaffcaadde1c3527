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
use crate::text::terminal::visible;
use crate::tools::Call;

/// What the user has permitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Policy {
    /// The patterns of the tools that may write the user's own values unattended.
    pub allow: Vec<String>,
    /// The patterns of the tools that are never offered.
    pub deny: Vec<String>,
    /// Whether a run stops at its first write.
    pub dry_run: bool,
    /// If any are named, only these servers run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<String>,
}

impl Policy {
    /// Whether it forbids all that `earlier` does.
    pub(crate) fn is_as_strict_as(&self, earlier: &Self) -> bool {
        let has_no_other_server =
            !self.servers.is_empty() && self.servers.iter().all(|it| earlier.servers.contains(it));
        earlier.deny.iter().all(|pattern| self.deny.contains(pattern))
            && (self.dry_run || !earlier.dry_run)
            && (earlier.servers.is_empty() || has_no_other_server)
    }

    pub(crate) fn denies(&self, action: &str) -> bool {
        self.deny.iter().any(|pattern| matches(pattern, action))
    }
}

pub(crate) fn matches(pattern: &str, action: &str) -> bool {
    WildMatch::new(pattern).matches(action)
}

/// Someone who can be asked about a call that may not run unattended. Their time is not the run's.
#[async_trait::async_trait]
pub trait Person: Send + Sync {
    /// Whether the call may run. With `None` the run ends as `needs_approval`, and can be resumed later.
    async fn consents(&self, held: &Held) -> Option<bool>;
}

/// A call that may not run unattended. It displays as the lines that a person should judge.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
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
    /// The tool, as `SERVER.TOOL`.
    pub fn action(&self) -> &str {
        &self.call.action
    }

    /// Exactly what would be sent.
    pub fn arguments(&self) -> &serde_json::Map<String, serde_json::Value> {
        &self.call.arguments
    }

    /// Whether all of an argument stands in the request, the settings or the recipe.
    pub fn is_users(&self, argument: &str) -> bool {
        self.origins.get(argument) == Some(&Origin::User)
    }

    /// Why it is held, in words that follow "because".
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// A unified diff, if the call replaces a text that the run has read.
    pub fn diff(&self) -> Option<&str> {
        self.change.as_ref().map(|change| change.diff.as_str())
    }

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
