//! Which calls run unattended. No model's word counts here; `docs/policy.md` states the rules.

mod case;
mod fields;
mod guard;
mod held;
mod hints;
pub(crate) mod links;
mod origin;
mod privacy;
#[cfg(test)]
mod properties;
mod repeats;
mod rules;
#[cfg(test)]
mod tests;
mod wishes;
mod words;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

pub(crate) use self::guard::Guard;
pub(crate) use self::held::Change;
pub use self::held::Held;
pub(crate) use self::repeats::plain;
pub use self::rules::ValueRule;
use crate::tools::Inquiry;

/// What the user has permitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// What else counts as the user's own value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<ValueRule>,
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

    /// The answer to a server's question, by the names in its schema. `None` declines it.
    async fn answers(&self, _inquiry: &Inquiry) -> Option<Map<String, Value>> {
        None
    }
}
