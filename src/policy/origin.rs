//! Whose each part of a call is.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wishes::Wishes;
use super::words::UserWords;
use crate::catalog::{Action, Candidates, Risk, Slot};
use crate::text::spoken;
use crate::tools::Call;
use crate::write::{Field, Shape};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Origin {
    /// It stands in the request, the settings or the recipe, or comes under a rule.
    User,
    Outside,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::User { "yours" } else { "OUTSIDE" })
    }
}

/// How a value came to be in a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// The recipe fixes it, or it is what the tool would take anyway.
    Given,
    /// It stands in the request, or the request asks for it in words.
    Typed,
    /// One of the user's rules covers it.
    Ruled,
    /// A model picked it among the few that the recipe or the schema lists.
    Picked,
    Other,
}

/// One text, number or other smallest part of an argument.
#[derive(Clone)]
pub(super) struct Leaf<'a> {
    pub(super) argument: &'a str,
    /// The argument's name, or its own key in a record.
    name: &'a str,
    pub(super) value: Cow<'a, Value>,
    pub(super) basis: Basis,
    pub(super) is_listed: bool,
    pub(super) is_in_list: bool,
    pub(super) is_free: bool,
    pub(super) is_url: bool,
}

impl Leaf<'_> {
    /// What a rule calls it.
    pub(super) fn path(&self) -> String {
        if self.name == self.argument { self.argument.to_owned() } else { format!("{}.{}", self.argument, self.name) }
    }

    /// Whether only a rule or a person can let it pass.
    pub(super) fn is_foreign(&self, risk: Risk) -> bool {
        self.origin(risk) == Origin::Outside && !self.is_free
    }

    /// A pick is the user's only where it can do no harm that they did not ask for.
    pub(super) fn origin(&self, risk: Risk) -> Origin {
        match self.basis {
            Basis::Given | Basis::Typed | Basis::Ruled => Origin::User,
            Basis::Picked if risk != Risk::Destructive => Origin::User,
            Basis::Picked | Basis::Other => Origin::Outside,
        }
    }
}

/// Takes a call apart.
pub(super) struct Tracer<'a> {
    pub(super) words: &'a UserWords,
    pub(super) wishes: &'a Wishes,
    pub(super) action: &'a Action,
}

impl Tracer<'_> {
    pub(super) fn leaves<'a>(&self, call: &'a Call) -> Vec<Leaf<'a>> {
        let Action { recipe, parameters, .. } = self.action;
        let mut leaves = Vec::new();
        for (argument, value) in &call.arguments {
            let (slot, parameter) = (recipe.slots.get(argument), parameters.get(argument));
            let is_listed = parameter.is_some_and(|known| known.closed_set().contains(value));
            let is_given = match (slot, parameter) {
                (Some(Slot::Fixed { value: fixed }), _) => fixed == value,
                // To a destructive tool, null may mean "all".
                (_, Some(known)) if value.is_null() => known.nullable && recipe.risk != Risk::Destructive,
                (_, Some(known)) => is_listed && known.default.as_ref().unwrap_or(&Value::Bool(false)) == value,
                (_, None) => false,
            };
            let whole = Leaf {
                argument,
                name: argument,
                value: Cow::Borrowed(value),
                basis: if is_given { Basis::Given } else { Basis::Other },
                is_listed,
                is_in_list: false,
                is_free: false,
                is_url: matches!(slot, Some(Slot::Choice(choice)) if choice.from == Candidates::Urls),
            };
            self.split(whole, value, slot.and_then(Slot::field), &mut leaves);
        }
        leaves
    }

    /// `whole` is what holds for the value that `value` is a part of.
    fn split<'a>(&self, mut whole: Leaf<'a>, value: &'a Value, field: Option<&Field>, leaves: &mut Vec<Leaf<'a>>) {
        whole.is_free |= field.is_some_and(|field| field.free);
        whole.is_url |= field.is_some_and(|field| field.shape == Shape::Url);
        whole.is_listed |= value.is_boolean() || field.is_some_and(|field| field.among.contains(value));
        match value {
            Value::Array(items) if !items.is_empty() => {
                for item in items {
                    self.split(Leaf { is_in_list: true, ..whole.clone() }, item, field, leaves);
                }
            }
            Value::Object(parts) if !parts.is_empty() => {
                for (key, value) in parts {
                    let part = field.and_then(|field| field.fields.get(key));
                    if part.is_none() {
                        leaves.push(self.traced(Leaf { value: Cow::Owned(key.as_str().into()), ..whole.clone() }));
                    }
                    self.split(Leaf { name: key, ..whole.clone() }, value, part, leaves);
                }
            }
            _ => leaves.push(self.traced(Leaf { value: Cow::Borrowed(value), ..whole })),
        }
    }

    fn traced<'a>(&self, leaf: Leaf<'a>) -> Leaf<'a> {
        let is_asked_for = || {
            self.wishes.asks_for(self.action, leaf.name, &leaf.value)
                || (!leaf.value.is_boolean() && self.words.contains(&spoken(&leaf.value)))
        };
        let basis = match &*leaf.value {
            _ if leaf.is_listed && is_asked_for() => Basis::Typed,
            _ if leaf.basis == Basis::Given => Basis::Given,
            Value::Bool(false) if leaf.name != leaf.argument && !leaf.is_in_list => Basis::Given,
            _ if leaf.is_listed => Basis::Picked,
            Value::String(text) if self.words.contains(text) => Basis::Typed,
            Value::String(text) if self.action.folders.contains(text) => Basis::Given,
            Value::Number(number) if self.words.has_number(number) => Basis::Typed,
            // An empty list may mean "all", and nobody typed it.
            _ => Basis::Other,
        };
        Leaf { basis, ..leaf }
    }
}
