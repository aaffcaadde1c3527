//! The JSON in a result.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value};

use crate::text::spoken;

/// The fields by which servers say that a list goes on.
const MORE: [&str; 6] = ["nextcursor", "nextpagetoken", "nextpage", "nexttoken", "hasmore", "hasnextpage"];

static TEXT_OR_NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).ok());

/// The values that make up a result, after any sentences that come before them.
pub(crate) fn values(result: &str) -> Option<Vec<Value>> {
    let sentences = result.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with(['{', '[']));
    let json = with_exact_numbers(&result[sentences.map(str::len).sum()..]);
    let values: Vec<_> = serde_json::Deserializer::from_str(&json).into_iter().collect::<Result<_, _>>().ok()?;
    (!values.is_empty() || result.trim().is_empty()).then_some(values)
}

/// A whole number that would be rounded when it is parsed becomes a text.
pub(super) fn with_exact_numbers(json: &str) -> Cow<'_, str> {
    let has_long = json.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() > 18);
    let Some(token) = TEXT_OR_NUMBER.as_ref().filter(|_| has_long) else { return json.into() };
    token.replace_all(json, |found: &Captures<'_>| {
        let is_whole = found[0].trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let fits = found[0].parse::<i64>().is_ok() || found[0].parse::<u64>().is_ok();
        if is_whole && !fits { format!("\"{}\"", &found[0]) } else { found[0].to_owned() }
    })
}

/// Whether a field that leads to the next page has anything to say.
pub(crate) fn leads_on(next: &Value) -> bool {
    !(next.is_null() || *next == false || *next == "")
}

/// Whether a result says that it is not the last page.
pub(super) fn has_more(result: &str) -> bool {
    fn says_so(value: &Value) -> bool {
        let is_sign = |key: &str| MORE.contains(&&*key.replace(['_', '-'], "").to_lowercase());
        value.as_object().into_iter().flatten().any(|(key, it)| (is_sign(key) && leads_on(it)) || says_so(it))
    }
    result.trim_end().ends_with('}') && values(result).is_some_and(|values| values.iter().any(says_so))
}

/// Visits each text and number, with the keys that lead to it. A list adds no key.
pub(crate) fn fields(value: &Value, path: &str, visit: &mut dyn FnMut(&str, &Value)) {
    match value {
        Value::Object(all) => {
            for (key, inner) in all {
                fields(inner, &if path.is_empty() { key.clone() } else { format!("{path}.{key}") }, visit);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| fields(item, path, visit)),
        Value::String(_) | Value::Number(_) => visit(path, value),
        Value::Bool(_) | Value::Null => {}
    }
}

/// Whether `whole` has each value of `part`. A null stands for no value, and a record inside may have more too.
pub(crate) fn states(part: &Map<String, Value>, whole: &Map<String, Value>) -> bool {
    part.iter().all(|(name, value)| is_stated(value, whole.get(name).unwrap_or(&Value::Null)))
}

fn is_stated(part: &Value, whole: &Value) -> bool {
    let number = |value: &Value| spoken(value).parse::<bigdecimal::BigDecimal>().ok();
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => states(part, whole),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_stated(a, b)),
        (Value::Number(_), Value::Number(_)) => number(part) == number(whole),
        // Whoever writes a case need not know whether an id is a number or a text.
        (Value::Number(_), Value::String(_)) | (Value::String(_), Value::Number(_)) => spoken(part) == spoken(whole),
        _ => part == whole,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_found_after_a_sentence_and_keeps_its_digits() {
        let found =
            values("Found 2:\n{\"id\": 123456789012345678901234, \"a\": \"x 123456789012345678901234\"}\n[1.5]");
        let long = "123456789012345678901234";
        assert_eq!(found.unwrap(), [json!({ "id": long, "a": format!("x {long}") }), json!([1.5])]);
        assert_eq!((values("No tickets."), values(" ")), (None, Some(Vec::new())));
    }

    #[test]
    fn only_a_sign_beside_the_list_says_that_it_goes_on() {
        assert!(has_more(r#"{"items": [], "meta": {"nextCursor": "b"}}"#) && has_more(r#"{"has_more": true}"#));
        assert!(!has_more(r#"{"items": [{"next_page": 2}], "next_cursor": null, "has_more": false}"#));
    }
}
