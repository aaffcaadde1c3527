//! The parts of a recipe by which one decision leads to several calls.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Recipe, Risk, Slot};

/// The result is a list of records. A field inside another is written with a dot.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listing {
    /// The name of the table that it makes.
    pub(crate) name: String,
    /// The field of the result that holds the records, if it has several lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) records: Option<String>,
    /// The field that tells one record from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    /// The field by which a person knows a record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) title: Option<String>,
    /// The field of the result that holds the next cursor, or that says whether more pages follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) next: Option<String>,
    /// The argument that takes that cursor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cursor: Option<String>,
    /// The argument that takes the number of a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) page: Option<String>,
    /// The argument that takes the number of records to skip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<String>,
    /// A longer list is an error.
    #[serde(default = "hundred")]
    pub(crate) max_pages: usize,
}

/// The read is repeated until a job has ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waiting {
    /// The field of the result that holds the job's state. Without one, the result's words are searched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) field: Option<String>,
    /// The states of a job that has not ended.
    #[serde(rename = "while")]
    pub(crate) states: Vec<String>,
    /// The pause between two reads.
    #[serde(default = "two")]
    pub(crate) seconds: f64,
    /// A longer wait is an error.
    #[serde(default = "five_minutes")]
    pub(crate) max_seconds: f64,
}

/// The tool can be applied to every row that a query has found.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Each {
    /// The name of the list.
    pub(crate) list: String,
    /// Each argument that comes from the row, with its field.
    pub(crate) arguments: IndexMap<String, String>,
}

fn hundred() -> usize {
    100
}

fn two() -> f64 {
    2.0
}

fn five_minutes() -> f64 {
    300.0
}

impl Listing {
    /// The argument that code sets for each later page.
    pub(crate) fn argument(&self) -> Option<&String> {
        self.cursor.as_ref().or(self.page.as_ref()).or(self.offset.as_ref())
    }
}

pub(super) fn check(recipe: &Recipe) -> Result<(), String> {
    if recipe.risk != Risk::Read && (recipe.list.is_some() || recipe.wait.is_some()) {
        return Err("only a read may have `list` or `wait`, since they repeat the call".into());
    }
    if let Some(list) = &recipe.list {
        if list.name.trim().is_empty() || list.max_pages == 0 {
            return Err("its `list` needs a name, and room for at least one page".into());
        }
        if [&list.cursor, &list.page, &list.offset].into_iter().flatten().count() > 1 {
            return Err("its `list` may have only one of `cursor`, `page` and `offset`".into());
        }
        if (list.cursor.is_some() && list.next.is_none()) || (list.next.is_some() && list.argument().is_none()) {
            return Err(
                "its `list` needs both `next`, the result's field, and `cursor`, the argument that takes it".into()
            );
        }
        if let Some(name) =
            list.argument().filter(|it| !matches!(recipe.slots.get(*it), None | Some(Slot::Fixed { .. })))
        {
            return Err(format!("code sets `{name}` for each page, so remove its slot"));
        }
    }
    if let Some(Waiting { states, seconds, max_seconds, .. }) = &recipe.wait
        && (states.is_empty() || !(0.01..=*max_seconds).contains(seconds) || *max_seconds > 86_400.0)
    {
        return Err(
            "its `wait` needs states in `while`, and `seconds` from 0.01 up to `max_seconds`, at most a day".into()
        );
    }
    if let Some(Each { arguments, .. }) = &recipe.each
        && (arguments.is_empty() || arguments.keys().any(|name| !recipe.slots.contains_key(name)))
    {
        return Err("the `arguments` of its `each` must name some of its slots".into());
    }
    Ok(())
}
