//! A result in small pieces, for finding values in it.

use serde_json::{Map, Value};

use crate::text::shorten;

/// Where a piece of a result stands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place<'a> {
    /// Its key, in JSON.
    pub(crate) name: &'a str,
    record: Option<&'a Map<String, Value>>,
}

impl Place<'_> {
    /// The other values of its record, or else the piece itself, in about `bytes`.
    pub(crate) fn context(&self, piece: &str, bytes: usize) -> String {
        let Some(record) = self.record else { return shorten(piece.trim(), bytes) };
        let texts = record.values().filter_map(Value::as_str).filter(|text| *text != piece).take(bytes / 16);
        texts.map(|text| shorten(text, bytes / 2)).collect::<Vec<_>>().join(", ")
    }
}

/// Visits each line of a result. JSON gives its texts and numbers instead, without their escapes.
pub(crate) fn pieces(result: &str, visit: &mut dyn FnMut(Place<'_>, &str)) {
    fn walk(value: &Value, place: Place<'_>, visit: &mut dyn FnMut(Place<'_>, &str)) {
        match value {
            Value::Object(all) => all.iter().for_each(|(name, it)| walk(it, Place { name, record: Some(all) }, visit)),
            Value::Array(items) => items.iter().for_each(|item| walk(item, place, visit)),
            Value::String(text) => text.lines().for_each(|line| visit(place, line)),
            Value::Number(number) => visit(place, &number.to_string()),
            Value::Bool(_) | Value::Null => {}
        }
    }
    match serde_json::Deserializer::from_str(result).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(values) => values.iter().for_each(|value| walk(value, Place::default(), visit)),
        // A sentence often comes before the JSON.
        Err(_) => result.lines().for_each(|line| match serde_json::from_str(line) {
            Ok(value @ (Value::Object(_) | Value::Array(_))) => walk(&value, Place::default(), visit),
            _ => visit(Place::default(), line),
        }),
    }
}
