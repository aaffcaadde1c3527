//! Reads the writer's reply into values, forgiving whatever leaves no doubt.

use std::collections::HashMap;

use bigdecimal::BigDecimal;
use serde_json::{Number, Value};

use super::{Field, Scalar};

/// One value for each field, in order, or what is wrong with the reply.
pub(crate) fn parse(reply: &str, fields: &[Field]) -> Result<Vec<Value>, String> {
    let reply = unfence(reply);
    let labelled = |record: &HashMap<String, Value>, field: &Field| {
        let given = record.get(&field.label.to_lowercase());
        value(given.ok_or_else(|| format!("\"{}\" is missing", field.label))?, field)
    };
    match (record(reply), fields) {
        (Some(record), _) => fields.iter().map(|field| labelled(&record, field)).collect(),
        (None, [only]) => Ok(vec![value(&exact_json(reply).unwrap_or(reply.into()), only)?]),
        (None, _) => Err("the reply is not a JSON record".into()),
    }
}

fn unfence(reply: &str) -> &str {
    let inside = reply.split("```").nth(1).map(|block| match block.split_once('\n') {
        Some((language, code)) if language.trim().chars().all(char::is_alphabetic) => code,
        _ => block,
    });
    inside.unwrap_or(reply).trim().trim_matches('`').trim()
}

fn record(reply: &str) -> Option<HashMap<String, Value>> {
    let Value::Object(record) = exact_json(reply.get(reply.find('{')?..=reply.rfind('}')?)?)? else {
        return None;
    };
    Some(record.into_iter().map(|(label, value)| (label.to_lowercase(), value)).collect())
}

/// Parses JSON with each number as a string of its own digits, since a double would round a
/// long one. Where other commas have a space after them, `1,200` is one number.
fn exact_json(text: &str) -> Option<Value> {
    let spaced = text.contains(", ");
    let mut quoted = String::new();
    let (mut in_string, mut escaped, mut in_number) = (false, false, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let groups = c == ',' && spaced && chars.peek().is_some_and(char::is_ascii_digit);
        let numeric = !in_string && (matches!(c, '0'..='9' | '-' | '.') || (in_number && groups));
        if numeric != in_number {
            quoted.push('"');
        }
        quoted.push(c);
        in_number = numeric;
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    quoted.extend(in_number.then_some('"'));
    serde_json::from_str(&quoted).ok()
}

fn value(given: &Value, field: &Field) -> Result<Value, String> {
    let item = |text: &str| scalar(text.trim(), field.shape);
    let value = match (given, field.list) {
        (Value::Array(items), true) => items.iter().map(|text| item(text.as_str()?)).collect(),
        (Value::String(text), true) => items(text).map(item).collect(),
        (Value::String(text), false) => item(text),
        // Asked for a few words, models often give a list of them.
        (Value::Array(words), false) if field.shape == Scalar::Text => {
            words.iter().map(Value::as_str).collect::<Option<Vec<_>>>().and_then(|words| item(&words.join(" ")))
        }
        _ => None,
    };
    value.ok_or_else(|| format!("\"{}\" does not have the form that was asked for", field.label))
}

/// The items of a list that is not JSON.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let inside = text.trim_start_matches('[').trim_end_matches(']');
    let separator = ["\n", ";", ", "].into_iter().find(|mark| inside.contains(mark)).unwrap_or(",");
    let items = inside.split(separator).map(|item| item.trim().trim_end_matches(','));
    items.map(|item| item.strip_prefix("- ").unwrap_or(item)).filter(|item| !item.is_empty())
}

fn scalar(text: &str, shape: Scalar) -> Option<Value> {
    match shape {
        Scalar::Text | Scalar::Date => (!text.is_empty()).then(|| text.into()),
        Scalar::Number => number(text),
        Scalar::Integer => number(text).filter(|number| number.is_i64() || number.is_u64()),
    }
}

/// A JSON number where that is exact, and otherwise the digits as a string.
fn number(text: &str) -> Option<Value> {
    let text = text.replace('−', "-");
    let bare = text.trim_matches(['$', '€', '£', '¥', ' ', '+']).trim_end_matches('.');
    let bare = match bare.rsplit_once(' ') {
        Some((figure, code)) if code.len() == 3 && code.bytes().all(|b| b.is_ascii_uppercase()) => figure,
        _ => bare,
    };
    let whole = bare.split('.').next()?;
    let grouped = whole.split(',').skip(1).all(|group| group.len() == 3) && !whole.starts_with("0,");
    if !grouped || !bare.bytes().all(|byte| b"0123456789.,-".contains(&byte)) {
        return None;
    }
    let exact: BigDecimal = bare.replace(',', "").parse().ok()?;
    let digits = exact.normalized().to_plain_string();
    let survives = |number: &Number| number.to_string().parse::<BigDecimal>().is_ok_and(|n| n == exact);
    Some(digits.parse().ok().filter(survives).map_or(Value::String(digits), Value::Number))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_is_read_however_it_is_wrapped() {
        let fields = [Field::sample("factors", Scalar::Number, true)];
        for reply in [
            "[1200, 3]",
            "[1200,3]",
            "```json\n[1200, 3]\n```",
            "```[1200, 3]```",
            "`[1200, 3]`",
            "1200, 3",
            "[1,200, 3]",
            "- 1200\n- 3",
            "[\"1200.00 EUR\", \"3\"]",
            "[$1200; 3]",
            "Here:\n```\n[1200, 3]\n```",
            "{\"Factors\": [1200, 3]}",
        ] {
            assert_eq!(parse(reply, &fields), Ok(vec![json!([1200, 3])]), "{reply}");
        }
    }

    #[test]
    fn a_list_of_words_serves_as_text() {
        let fields = [Field::sample("keywords", Scalar::Text, false)];
        assert_eq!(parse(r#"["spare", "key"]"#, &fields), Ok(vec![json!("spare key")]));
        assert!(parse("[]", &fields).is_err());
    }

    #[test]
    fn numbers_stay_exact() {
        let fields = [Field::sample("a", Scalar::Number, false), Field::sample("b", Scalar::Number, true)];
        let reply = r#"{"b": [0.1, 9007199254740993], "a": 0.12345678901234567891}"#;
        let expected = vec![json!("0.12345678901234567891"), json!([0.1, 9007199254740993u64])];
        assert_eq!(parse(reply, &fields), Ok(expected));
    }

    #[test]
    fn a_doubtful_number_is_refused() {
        for reply in ["12,5", "0,125", "12 * 3", "15%", "2 million", "null", "1e999999", "twelve"] {
            assert!(parse(reply, &[Field::sample("a", Scalar::Number, false)]).is_err(), "{reply}");
        }
        assert!(parse("1.5", &[Field::sample("days", Scalar::Integer, false)]).is_err());
    }
}
