//! Tells that two calls are the same write, however each is spelt.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;
use serde_json::Value;

use crate::catalog::{Action, Slot};
use crate::servers::text::fold;
use crate::tools::Call;
use crate::write::Shape;

/// A write without its spelling.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Gist {
    action: String,
    arguments: BTreeSet<(String, String)>,
}

impl Gist {
    pub(super) fn of(action: &Action, call: &Call) -> Self {
        let field = |name: &str| action.recipe.slots.get(name).and_then(Slot::field);
        let is_free = |name: &str| field(name).is_some_and(|field| field.free);
        // Beside an amount, free words are only a memo: another memo does not make another payment.
        let has_amount = call.arguments.keys().any(|name| field(name).is_some_and(|it| it.shape == Shape::Number));
        let mut arguments = BTreeSet::new();
        for (name, value) in &call.arguments {
            let default = action.parameters.get(name).and_then(|parameter| parameter.default.as_ref());
            let value = plain(value, is_free(name));
            let is_left_out = value.is_empty() || value == plain(default.unwrap_or(&Value::Bool(false)), is_free(name));
            if !(is_left_out || (has_amount && is_free(name))) {
                arguments.insert((name.clone(), value));
            }
        }
        Self { action: call.action.clone(), arguments }
    }
}

fn plain(value: &Value, is_prose: bool) -> String {
    let joined = |parts: BTreeSet<String>| parts.into_iter().collect::<Vec<_>>().join("\n");
    match value {
        Value::Null => String::new(),
        Value::Array(items) => joined(items.iter().map(|item| plain(item, is_prose)).collect()),
        Value::Object(parts) => {
            let parts = parts.iter().filter(|(_, value)| !value.is_null());
            joined(parts.map(|(key, value)| format!("{key}={}", plain(value, is_prose))).collect())
        }
        Value::String(text) => plain_text(text, is_prose),
        other => plain_text(&other.to_string(), false),
    }
}

fn plain_text(text: &str, is_prose: bool) -> String {
    let text = fold(text.trim());
    let bare = text.trim_start_matches(['#', '@']);
    // An exponent could make a number of any length.
    if let Some(number) = bare.parse::<BigDecimal>().ok().filter(|number| number.fractional_digit_count().abs() < 400) {
        return number.normalized().to_plain_string();
    }
    if is_prose {
        return text.trim_end_matches(['.', '!']).split_whitespace().collect::<Vec<_>>().join(" ");
    }
    let steps: Vec<_> = bare.split('/').filter(|step| !["", "."].contains(step)).collect();
    if steps.is_empty() { text.clone() } else { steps.join("/") }
}
