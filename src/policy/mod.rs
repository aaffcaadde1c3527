//! Which calls run unattended. No model's word counts here; `docs/policy.md` states the rules.

pub(crate) mod links;
mod origin;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wildmatch::WildMatch;

use self::links::Links;
use self::origin::{Leaf, Origin, UserWords};
use crate::catalog::{Action, Risk};
use crate::terminal::visible;
use crate::tools::{Call, Output};

/// What the user has permitted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Policy {
    pub(crate) allow: Vec<String>,
    pub(crate) deny: Vec<String>,
    pub(crate) dry_run: bool,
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
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", visible(&self.call.action))?;
        for ((name, value), origin) in self.call.arguments.iter().zip(self.origins.values()) {
            write!(f, "\n    {origin:<9}{}", visible(&format!("{name} = {value}")))?;
        }
        Ok(())
    }
}

/// Applies a policy to one run, and remembers what that run has seen.
pub(crate) struct Guard {
    pub(crate) policy: Policy,
    words: UserWords,
    links: Links,
    has_read_private: bool,
    /// The actions with a write whose outcome is unknown.
    in_doubt: HashSet<String>,
    written: Vec<Call>,
}

impl Guard {
    pub(crate) fn new(policy: Policy, request: &str) -> Self {
        let (words, links) = (UserWords::new(request), Links::new(request));
        Self { policy, words, links, has_read_private: false, in_doubt: HashSet::new(), written: Vec::new() }
    }

    /// Takes more of the user's own words.
    pub(crate) fn hear(&mut self, reply: &str) {
        self.words.hear(reply);
        self.links.hear(reply);
    }

    /// Takes note of a write whose outcome is unknown.
    pub(crate) fn doubt(&mut self, call: &Call) {
        self.in_doubt.insert(call.action.clone());
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.policy.dry_run
    }

    /// `None` if the call may run unattended. It `is_trimmed` if code left out a value that the writer wrote.
    pub(crate) fn hold(&self, action: &Action, call: &Call, is_trimmed: bool) -> Option<Held> {
        let leaves = self.words.leaves(action, call);
        let reason = match action.recipe.risk {
            Risk::Read if action.recipe.open_world => self.check_open_read(call, &leaves),
            Risk::Read => Ok(()),
            // That value may have been a limit on what the call touches.
            _ if is_trimmed => Err("an optional value was left out of it, since nobody gave that".into()),
            Risk::Write | Risk::Destructive => self.check_write(action, call, &leaves),
        };
        let origin = |name: &String| {
            let own = leaves.iter().filter(|leaf| leaf.argument == name);
            (name.clone(), own.map(|leaf| leaf.origin).max().unwrap_or(Origin::Outside))
        };
        Some(Held { reason: reason.err()?, call: call.clone(), origins: call.arguments.keys().map(origin).collect() })
    }

    fn check_write(&self, action: &Action, call: &Call, leaves: &[Leaf<'_>]) -> Result<(), String> {
        if self.in_doubt.contains(&call.action) {
            return Err("an earlier call of this tool may have taken effect".into());
        }
        if self.written.contains(call) {
            return Err("the run has made this very call before".into());
        }
        let key = &call.action;
        let is_named = self.policy.allow.contains(key);
        self.check_permission(call, leaves)?;
        match action.recipe.risk {
            Risk::Destructive if !is_named => Err(format!("it is destructive, so --allow must name {key} exactly")),
            _ if leaves.iter().all(|leaf| leaf.is_fixed) && !is_named => {
                Err(format!("it takes no value from you, so --allow must name {key} exactly"))
            }
            _ => Ok(()),
        }
    }

    fn check_permission(&self, call: &Call, leaves: &[Leaf<'_>]) -> Result<(), String> {
        if self.policy.dry_run {
            return Err("this is a dry run".into());
        }
        if let Some(leaf) = leaves.iter().find(|leaf| leaf.origin == Origin::Outside && !leaf.is_free) {
            return Err(format!("`{}` holds a value that is not in your request", visible(leaf.argument)));
        }
        match self.policy.allow.iter().any(|pattern| matches(pattern, &call.action)) {
            true => Ok(()),
            false => Err(format!("no --allow matches {}", visible(&call.action))),
        }
    }

    fn check_open_read(&self, call: &Call, leaves: &[Leaf<'_>]) -> Result<(), String> {
        let mut texts = Vec::new();
        for leaf in leaves.iter().filter(|leaf| !leaf.is_fixed && !leaf.is_listed) {
            let text = leaf.value.as_str().unwrap_or_default();
            if leaf.is_url && leaf.value.is_string() || links::is_address(text) {
                self.links.check(text, leaf.origin == Origin::User || self.words.contains_link(text))?;
                continue;
            }
            links::find(text).try_for_each(|link| self.links.check(link, self.words.contains_link(link)))?;
            // A figure can carry a secret as well as a word can.
            texts.extend((leaf.value.is_string() || leaf.origin == Origin::Outside).then(|| leaf.clone()));
        }
        if texts.is_empty() || !self.has_read_private {
            return Ok(());
        }
        let explain = |reason| format!("it sends text out after the run read something private, and {reason}");
        self.check_permission(call, &texts).map_err(explain)
    }

    /// Takes note of an executed call.
    pub(crate) fn observe(&mut self, action: &Action, call: &Call, output: &Output) {
        let is_write = action.recipe.risk != Risk::Read;
        if is_write && !output.from_tool {
            self.doubt(call);
        }
        self.written.extend((is_write && output.ok).then(|| call.clone()));
        let leaves = self.words.leaves(action, call);
        let outside = leaves.iter().filter(|leaf| leaf.origin == Origin::Outside);
        for text in outside.filter_map(|leaf| Value::as_str(&leaf.value)) {
            self.links.distrust(text, self.has_read_private, is_write);
        }
        if output.ok {
            self.links.observe(&output.text, action.recipe.sources(&call.arguments).first().copied());
        }
        let mut urls = leaves.iter().filter(|leaf| leaf.is_url).filter_map(|leaf| leaf.value.as_str());
        self.has_read_private |= action.recipe.is_private() || urls.any(links::is_on_intranet);
    }
}
