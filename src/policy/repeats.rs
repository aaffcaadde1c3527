//! Tells that two calls are the same write, however each is spelt.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;
use serde_json::Value;

use crate::catalog::{Action, Slot};
use crate::text::fold;
use crate::tools::Call;
use crate::write::Shape;

/// A whole number under such a name points at something. Any other may be an amount, such as cents.
const POINTERS: [&str; 7] = ["id", "number", "no", "index", "line", "row", "page"];

/// A write without its spelling.
pub(super) struct Gist {
    action: String,
    /// Each word of each value, with its argument's name.
    words: BTreeSet<(String, String)>,
    /// The free texts that count, each whole.
    prose: BTreeSet<(String, String)>,
}

impl Gist {
    pub(super) fn of(action: &Action, call: &Call) -> Self {
        let field = |name: &str| action.recipe.slots.get(name).and_then(Slot::field);
        let is_amount = |name: &String| match field(name).map(|field| field.shape) {
            Some(Shape::Integer) => !crate::text::words(name).iter().any(|word| POINTERS.contains(&word.as_str())),
            shape => shape == Some(Shape::Number),
        };
        // Beside an amount, free words are only a memo: another memo does not make another payment.
        let has_amount = call.arguments.keys().any(is_amount);
        let (mut words, mut prose) = (BTreeSet::new(), BTreeSet::new());
        for (name, value) in &call.arguments {
            let is_free = field(name).is_some_and(|field| field.free);
            let default = action.parameters.get(name).and_then(|parameter| parameter.default.as_ref());
            let text = plain(value, is_free);
            if text.is_empty() || text == plain(default.unwrap_or(&Value::Bool(false)), is_free) {
                continue;
            }
            if !is_free {
                words.extend(text.split_whitespace().map(|word| (name.clone(), plain_text(word, false))));
            } else if !has_amount {
                prose.insert((name.clone(), text));
            }
        }
        Self { action: call.action.clone(), words, prose }
    }

    /// Whether one is the other with at most some words more, as "50 EUR" is to "50", or a memo to none.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.action == other.action
            && self.prose == other.prose
            && (self.words.is_subset(&other.words) || other.words.is_subset(&self.words))
    }
}

/// A value without its spelling.
pub(crate) fn plain(value: &Value, is_prose: bool) -> String {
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
