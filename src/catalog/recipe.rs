//! A recipe says how each argument of one tool gets its value.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::{fill_with, shorten, spoken};
use crate::write::Field;

const MAX_CAPTION_BYTES: usize = 300;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recipe {
    /// What the decider reads about the tool.
    pub(crate) description: String,
    /// What the writer reads above a result. `{argument}` stands for that argument's value.
    pub(crate) caption: String,
    pub(crate) risk: Risk,
    /// Whether the tool reaches beyond this machine.
    #[serde(default)]
    pub(crate) open_world: bool,
    /// Whether the writer may see the tool's own error messages.
    #[serde(default)]
    pub(crate) errors_are_content: bool,
    /// By argument name.
    #[serde(default, rename = "slot")]
    pub(crate) slots: IndexMap<String, Slot>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Risk {
    Read,
    Write,
    Destructive,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Slot {
    Fixed {
        value: Value,
    },
    Choice {
        question: String,
        from: Candidates,
        /// Whether a candidate stops being offered once the models have seen its result whole.
        #[serde(default)]
        once: bool,
    },
    Written(Field),
}

/// Where code collects a Choice's candidates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Candidates {
    /// The names in the server's `resources/list`.
    Resources,
    /// The argument's `enum`, or true and false.
    Schema,
}

impl Recipe {
    /// The slots that the writer fills, by argument name.
    pub(crate) fn written(&self) -> impl Iterator<Item = (&String, &Field)> {
        self.slots.iter().filter_map(|(name, slot)| match slot {
            Slot::Written(field) => Some((name, field)),
            Slot::Fixed { .. } | Slot::Choice { .. } => None,
        })
    }

    pub(crate) fn takes_no_values(&self) -> bool {
        self.slots.values().all(|slot| matches!(slot, Slot::Fixed { .. }))
    }

    pub(crate) fn caption_for(&self, arguments: &Map<String, Value>) -> String {
        let caption = fill_with(&self.caption, |name| arguments.get(name).map(spoken));
        shorten(&caption, MAX_CAPTION_BYTES)
    }

    /// Finds the faults that need no schema to see.
    pub(super) fn check(&self) -> Result<(), String> {
        let mut unknown = None;
        fill_with(&self.caption, |name| {
            unknown = unknown.take().or((!self.slots.contains_key(name)).then(|| name.to_owned()));
            None
        });
        if let Some(name) = unknown {
            return Err(format!("its caption names {{{name}}}, which is not one of its slots"));
        }
        let labels: Vec<_> = self.written().map(|(_, field)| field.label.to_lowercase()).collect();
        match labels.iter().enumerate().find(|(at, label)| labels[..*at].contains(label)) {
            Some((_, label)) => Err(format!("two of its slots have the label \"{label}\"")),
            None => Ok(()),
        }
    }
}
