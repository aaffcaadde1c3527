//! What a person is shown of a call, or a set of calls, that may not run unattended.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::origin::Origin;
use crate::text::terminal::visible;
use crate::tools::{Call, Item};

/// A call that may not run unattended, or a set of them. It displays as the lines that a person should judge.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
    #[serde(flatten)]
    pub(crate) call: Call,
    /// By argument. One outside value makes a whole list or record outside.
    pub(super) origins: IndexMap<String, Origin>,
    pub(crate) reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) change: Option<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) items: Vec<Item>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) settings: Option<String>,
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

    /// Exactly what would be sent. In a [set](Self::set), an argument that comes from the rows is the list of its values.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.call.arguments
    }

    /// For a set, the name and the exact arguments of each call. One consent covers them all.
    pub fn set(&self) -> impl ExactSizeIterator<Item = (&str, &Map<String, Value>)> {
        self.items.iter().map(|item| (&*item.name, &item.call.arguments))
    }

    /// Whether all of an argument stands in the request, the settings or the recipe, or comes under a rule.
    pub fn is_users(&self, argument: &str) -> bool {
        self.origins.get(argument) == Some(&Origin::User)
    }

    /// Why it is held, in words that follow "because".
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The lines of a settings file that would have let it run unattended, if any would.
    pub fn settings(&self) -> Option<&str> {
        self.settings.as_deref()
    }

    /// A unified diff, if the call replaces a text that the run has read.
    pub fn diff(&self) -> Option<&str> {
        self.change.as_ref().map(|change| change.diff.as_str())
    }

    pub(crate) fn showing(self, change: Option<Change>) -> Self {
        Self { change, ..self }
    }

    /// Those settings, for a person. It is empty without any.
    pub(crate) fn hint(&self) -> String {
        let Some(settings) = &self.settings else { return String::new() };
        let lines: String = settings.lines().map(|line| format!("\n    {}", visible(line))).collect();
        format!("\nIf such calls are always yours to make, these settings let them run unattended:{lines}")
    }

    fn varies(&self, name: &str) -> bool {
        self.items.first().is_some_and(|item| item.call.arguments.get(name) != self.call.arguments.get(name))
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", visible(&self.call.action))?;
        if !self.items.is_empty() {
            write!(f, ", once for each of these {}", self.items.len())?;
        }
        let arguments = || self.call.arguments.iter().zip(self.origins.values());
        let varying: Vec<_> = arguments().filter(|((name, _), _)| self.varies(name)).collect();
        let origin = varying.iter().map(|(_, origin)| **origin).max().unwrap_or(Origin::Outside);
        for Item { name, call } in &self.items {
            let own =
                varying.iter().filter_map(|((name, _), _)| Some(format!("{name} = {}", call.arguments.get(*name)?)));
            write!(f, "\n    {origin:<9}{}", visible(&format!("{}  {name}", own.collect::<Vec<_>>().join(", "))))?;
        }
        for ((name, value), origin) in arguments().filter(|((name, _), _)| !self.varies(name)) {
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
