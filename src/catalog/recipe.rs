//! A recipe says how each argument of one tool gets its value.

use std::ops::Not;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::repeating::{self, Each, Listing, Waiting};
use crate::text::{fill_with, shorten, spoken};
use crate::write::{Field, Shape};

const MAX_CAPTION_BYTES: usize = 300;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recipe {
    /// What the decider reads about the tool.
    pub(crate) description: String,
    /// What the writer reads above a result. `{argument}` stands for that argument's value.
    pub(crate) caption: String,
    /// What the policy goes by.
    pub(crate) risk: Risk,
    /// Whether `risk = "read"` stands although the server says that the tool writes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) overrides_server: bool,
    /// Whether the tool reaches beyond this machine.
    #[serde(default)]
    pub(crate) open_world: bool,
    /// Whether its results must not leave this machine unasked. By default only a public page's may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) private: Option<bool>,
    /// Whether its result holds only for the moment, as a clock's does.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) expires: bool,
    /// Whether the writer may see the tool's own error messages. By default it sees those of a read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) errors_are_content: Option<bool>,
    /// What the writer reads whenever it writes a value for the tool, such as the tables of a database.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) standing: String,
    /// A tool of the same server that takes a whole formula or query, of which this one does a single step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) step_of: Option<String>,
    /// The argument that names where a result comes from. Links and file names in it are relative to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<String>,
    /// The digest of the tool's definition when the recipe was reviewed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reviewed: Option<String>,
    /// Whether it was drafted for this run, and so has had no review.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(skip)]
    pub(crate) drafted: bool,
    /// Whether the tool's definition is no longer the one that was reviewed.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(skip)]
    pub(crate) outdated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) list: Option<Listing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) wait: Option<Waiting>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) each: Option<Each>,
    /// By argument name.
    #[serde(default, rename = "slot", skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) slots: IndexMap<String, Slot>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Risk {
    Read,
    Write,
    Destructive,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Slot {
    /// The argument always has this value.
    Fixed { value: Value },
    /// The decider picks the value.
    Choice(Choice),
    /// The writer writes the value.
    Written(Field),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Choice {
    /// What the decider is asked.
    pub(crate) question: String,
    pub(crate) from: Candidates,
    /// Whether a candidate stops being offered once the models have seen its result whole.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) once: bool,
    /// Whether the argument is left out when nobody gave it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) optional: bool,
    /// Whether it is sent as null then.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) nullable: bool,
    /// Whether the slot is fixed where the server's command names exactly one folder.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) folder: bool,
    /// With `from = "offers"`, the name of the list.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) list: String,
    /// An earlier argument without which this one is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) needs: Option<String>,
    /// Whether it takes a file, so that those folders are no candidates.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) file: bool,
    /// What the writer writes if the value is not among the candidates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) write: Option<Field>,
}

/// Where code collects a Choice's candidates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Candidates {
    /// The names in the server's `resources/list`.
    Resources,
    /// The argument's `enum`, or true and false.
    Schema,
    /// A list in the notes of an earlier result.
    Offers,
    /// The numbers of pages that the request names.
    Pages,
    /// The rest are found in the request and the results.
    Urls,
    Paths,
    Hashes,
    Ids,
}

impl Choice {
    /// Whether a call can do without any candidate.
    pub(crate) fn has_way_out(&self) -> bool {
        self.optional || self.nullable || self.write.is_some()
    }
}

impl Slot {
    pub(crate) fn needs(&self) -> Option<&String> {
        match self {
            Self::Written(Field { needs, .. }) | Self::Choice(Choice { needs, .. }) => needs.as_ref(),
            Self::Fixed { .. } => None,
        }
    }

    /// What the writer writes for it, always or as a way out.
    pub(crate) fn field(&self) -> Option<&Field> {
        match self {
            Self::Written(field) => Some(field),
            Self::Choice(choice) => choice.write.as_ref(),
            Self::Fixed { .. } => None,
        }
    }
}

impl Recipe {
    /// The slots that only the writer fills, by argument name.
    pub(crate) fn written(&self) -> impl Iterator<Item = (&String, &Field)> {
        self.slots.iter().filter_map(|(name, slot)| match slot {
            Slot::Written(field) => Some((name, field)),
            Slot::Fixed { .. } | Slot::Choice(_) => None,
        })
    }

    pub(crate) fn choices(&self) -> impl Iterator<Item = (&String, &Choice)> {
        self.slots.iter().filter_map(|(name, slot)| match slot {
            Slot::Choice(choice) => Some((name, choice)),
            Slot::Fixed { .. } | Slot::Written(_) => None,
        })
    }

    pub(crate) fn shows_errors(&self) -> bool {
        self.errors_are_content.unwrap_or(self.risk == Risk::Read)
    }

    /// Whether it changes a file, and not a whole folder as a commit does.
    pub(crate) fn writes_a_file(&self) -> bool {
        self.risk != Risk::Read && self.choices().any(|(_, choice)| choice.from == Candidates::Paths && !choice.folder)
    }

    pub(crate) fn takes_sql(&self) -> bool {
        self.written().any(|(_, field)| field.shape == Shape::Sql)
    }

    pub(crate) fn takes_no_values(&self) -> bool {
        self.slots.values().all(|slot| matches!(slot, Slot::Fixed { .. }))
    }

    /// The lists that a result must offer before the tool can be called.
    pub(crate) fn awaited_lists(&self) -> impl Iterator<Item = &String> {
        let awaited = self.choices().filter(|(_, choice)| choice.from == Candidates::Offers && !choice.has_way_out());
        awaited.map(|(_, choice)| &choice.list)
    }

    /// Whether it is a read that needs no value.
    pub(crate) fn is_a_look_around(&self) -> bool {
        self.risk == Risk::Read
            && self.written().all(|(_, field)| field.optional)
            && self.choices().all(|(_, choice)| choice.optional)
    }

    pub(crate) fn caption_for(&self, arguments: &Map<String, Value>) -> String {
        let caption = fill_with(&self.caption, |name| Some(arguments.get(name).map(spoken).unwrap_or_default()));
        shorten(&caption, MAX_CAPTION_BYTES)
    }

    /// The files or pages that a call reads.
    pub(crate) fn sources<'a>(&self, arguments: &'a Map<String, Value>) -> Vec<&'a str> {
        match self.source.as_ref().and_then(|name| arguments.get(name)) {
            Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).collect(),
            one => one.and_then(Value::as_str).into_iter().collect(),
        }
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
        if let Some(name) = self.source.as_ref().filter(|name| !self.slots.contains_key(*name)) {
            return Err(format!("its source `{name}` is not one of its slots"));
        }
        for (at, (name, slot)) in self.slots.iter().enumerate() {
            let is_earlier_choice =
                |needed: &String| matches!(self.slots.get_full(needed), Some((n, _, Slot::Choice(_))) if n < at);
            if let Some(needed) = slot.needs().filter(|needed| !is_earlier_choice(needed)) {
                return Err(format!("its slot `{name}` needs `{needed}`, which is not a choice above it"));
            }
            if matches!(slot, Slot::Choice(choice) if (choice.from == Candidates::Offers) == choice.list.is_empty()) {
                return Err(format!("its slot `{name}` must have a `list` if it is from `offers`, and only then"));
            }
        }
        repeating::check(self)?;
        check_fields(&self.slots.values().filter_map(Slot::field).collect::<Vec<_>>())
    }
}

fn check_fields(fields: &[&Field]) -> Result<(), String> {
    for (at, Field { label, shape, fields: parts, .. }) in fields.iter().enumerate() {
        if fields[..at].iter().any(|earlier| earlier.label == *label) {
            return Err(format!("two of its slots have the label \"{label}\""));
        }
        if parts.is_empty() == (*shape == Shape::Record) {
            return Err(format!("\"{label}\" must have `field` tables if its shape is `record`, and only then"));
        }
        check_fields(&parts.values().collect::<Vec<_>>())?;
    }
    Ok(())
}
