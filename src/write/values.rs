//! Reads the writer's reply into values, forgiving whatever leaves no doubt.

use bigdecimal::BigDecimal;
use serde_json::{Map, Number, Value};

use super::{Field, Shape};
use crate::text::spoken;

/// Stands before the digits of a number that is held as a string.
const NUMBER: char = '\u{e001}';

/// A value, or `None` where the writer says that nobody gave it.
type Written = Result<Option<Value>, String>;

/// One value for each field, in order, or what is wrong with the reply.
pub(crate) fn parse(reply: &str, fields: &[Field]) -> Result<Vec<Option<Value>>, String> {
    parse_each(reply, fields)?.into_iter().collect()
}

/// The same, where one value that is wrong need not spoil the others.
pub(crate) fn parse_each(reply: &str, fields: &[Field]) -> Result<Vec<Written>, String> {
    // A lone text may itself hold code or JSON, so it is unwrapped only if the wrapping is all there is.
    let is_wrapped = |open, close| reply.starts_with(open) && reply.ends_with(close);
    let is_verbatim = matches!(fields, [Field { shape: Shape::Text | Shape::Json, list: false, .. }])
        && !(is_wrapped("`", "`") || is_wrapped("{", "}"));
    let inside = if is_verbatim { reply } else { unfence(reply) };
    // `[101,102]` is two numbers. Only an operand, which grounding checks, may be read as one before that.
    let has_operands = fields.iter().any(|field| field.grounded);
    let json = |text: &str| exact_json(text, has_operands).or_else(|| exact_json(text, true));
    let record = |text: &str| match json(text.get(text.find('{')?..=text.rfind('}')?)?)? {
        Value::Object(record) if !is_verbatim => Some(record),
        _ => None,
    };
    let is_labelled = |record: &Map<_, _>| match fields {
        [only] => {
            labelled(record, only).is_some() && (record.len() == 1 || !(only.free || only.shape == Shape::Record))
        }
        _ => record.is_empty() || fields.iter().any(|field| labelled(record, field).is_some()),
    };
    match ([reply, inside].into_iter().filter_map(record).find(is_labelled), fields) {
        (Some(record), _) => Ok(fields.iter().map(|field| part(&record, field)).collect()),
        (None, [only]) => {
            // A message may well hold code, and a lone text may look like any JSON.
            let bare = if only.free && only.shape.is_text() { reply } else { inside };
            let is_meant = |json: &Value| match json {
                Value::Bool(_) | Value::Object(_) => !only.shape.is_text(),
                Value::Array(_) => only.list || !only.free,
                _ => true,
            };
            Ok(vec![value(&json(bare).filter(is_meant).unwrap_or(bare.into()), only)])
        }
        (None, _) => Err("the reply is not a JSON record with these labels".into()),
    }
}

fn labelled<'a>(record: &'a Map<String, Value>, field: &Field) -> Option<&'a Value> {
    let in_any_case = || record.iter().find(|(label, _)| label.to_lowercase() == field.label.to_lowercase());
    record.get(&field.label).or_else(|| in_any_case().map(|(_, value)| value))
}

fn part(record: &Map<String, Value>, field: &Field) -> Written {
    value(labelled(record, field).unwrap_or(&Value::Null), field)
}

fn unfence(reply: &str) -> &str {
    let inside = reply.split("```").nth(1).map(|block| match block.split_once('\n') {
        Some((language, code)) if language.trim().chars().all(char::is_alphabetic) => code,
        _ => block,
    });
    inside.unwrap_or(reply).trim().trim_matches('`').trim()
}

/// Parses JSON with each number as a string of its own digits, since a double would round a
/// long one. If digits may be `grouped` and other commas have a space after them, `1,200` is one number.
fn exact_json(text: &str, grouped: bool) -> Option<Value> {
    let spaced = grouped && text.contains(", ");
    let mut quoted = String::new();
    let (mut in_string, mut escaped, mut in_number) = (false, false, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let groups = c == ',' && spaced && chars.peek().is_some_and(char::is_ascii_digit);
        let goes_on = groups || matches!(c, 'e' | 'E' | '+');
        let numeric = !in_string && (matches!(c, '0'..='9' | '-' | '.') || (in_number && goes_on));
        if numeric != in_number {
            quoted.push('"');
            if numeric {
                quoted.push(NUMBER);
            }
        }
        quoted.push(c);
        in_number = numeric;
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    if in_number {
        quoted.push('"');
    }
    serde_json::from_str(&quoted).ok()
}

/// The value with its numbers as numbers again.
fn plain(json: &Value) -> Value {
    match json {
        Value::String(text) => match text.strip_prefix(NUMBER) {
            Some(digits) => digits.parse().map_or(digits.into(), Value::Number),
            None => json.clone(),
        },
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(record) => record.iter().map(|(key, value)| (key.clone(), plain(value))).collect(),
        _ => json.clone(),
    }
}

fn value(given: &Value, field: &Field) -> Written {
    let value = match given {
        Value::Null => None,
        Value::Array(all) if field.list => list(all.iter().map(|given| item(given, field)), field)?,
        Value::String(text) if field.list => list(items(text).map(|text| item(&text.into(), field)), field)?,
        _ if field.list => list([item(given, field)].into_iter(), field)?,
        _ => item(given, field)?,
    };
    match value {
        None if !field.may_be_missing() => Err(format!("\"{}\" is missing", field.label)),
        _ => Ok(value),
    }
}

fn list(items: impl Iterator<Item = Written>, field: &Field) -> Written {
    let items = items.filter(|item| !(field.skips_gaps && *item == Ok(None)));
    let items: Option<Vec<_>> = items.collect::<Result<_, _>>()?;
    Ok(items.filter(|items| !(items.is_empty() && field.optional)).map(Value::Array))
}

fn item(given: &Value, field: &Field) -> Written {
    let value = match (given, field.shape) {
        (Value::Null, _) => return Ok(None),
        (Value::String(text), _) if text.trim().is_empty() => return Ok(None),
        _ if !field.among.is_empty() => {
            let word = spoken(&plain(given));
            let in_any_case = || field.among.iter().find(|known| spoken(known).eq_ignore_ascii_case(word.trim()));
            field.among.iter().find(|known| spoken(known) == word).or_else(in_any_case).cloned()
        }
        (_, Shape::Json) => Some(plain(given)),
        (Value::Object(record), Shape::Record) => return parts(record, field),
        (Value::Bool(_), Shape::Boolean) => Some(given.clone()),
        (Value::String(text), _) => scalar(text.trim_start_matches(NUMBER), field),
        // Asked for a few words, models often give a list of them.
        (Value::Array(words), Shape::Text | Shape::Keywords) if !words.is_empty() => {
            let words: Option<Vec<_>> =
                words.iter().map(|word| Some(word.as_str()?.trim_start_matches(NUMBER))).collect();
            words.map(|words| words.join(" ").into())
        }
        _ => None,
    };
    value.map(Some).ok_or_else(|| format!("\"{}\" does not have the form that was asked for", field.label))
}

/// A record is missing if a part that it needs is.
fn parts(given: &Map<String, Value>, field: &Field) -> Written {
    let mut record = Map::new();
    for (key, inner) in &field.fields {
        match part(given, inner)? {
            Some(value) => record.insert(key.clone(), value),
            None if inner.optional => None,
            // As when a text is replaced with nothing.
            None if inner.shape == Shape::Text && labelled(given, inner).is_some_and(|it| it == "") => {
                record.insert(key.clone(), "".into())
            }
            None if inner.nullable => record.insert(key.clone(), Value::Null),
            None => return Ok(None),
        };
    }
    Ok((!record.is_empty() || !field.optional).then(|| record.into()))
}

/// The items of a list that is not JSON.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let inside = text.trim_start_matches([NUMBER, '[']).trim_end_matches(']');
    let separator = ["\n", ";", ", "].into_iter().find(|mark| inside.contains(mark)).unwrap_or(",");
    let items = inside.split(separator).map(|item| item.trim().trim_end_matches(','));
    items.map(|item| item.strip_prefix("- ").unwrap_or(item)).filter(|item| !item.is_empty())
}

fn scalar(text: &str, field: &Field) -> Option<Value> {
    match field.shape {
        Shape::Text if field.free => Some(text.into()),
        Shape::Text | Shape::Keywords | Shape::Formula | Shape::Sql | Shape::Url | Shape::Date => {
            Some(text.trim().into())
        }
        // A typed server may tell 2.0 from 2.
        Shape::Number if !field.grounded && text.ends_with(".0") => number(text)
            .map(|number| number.as_i64().filter(|n| n.abs() < 1 << 53).map_or(number, |n| (n as f64).into())),
        Shape::Number => number(text.trim()),
        Shape::Integer => number(text.trim()).filter(|number| number.is_i64() || number.is_u64()),
        Shape::Boolean => text.trim().to_lowercase().parse().ok().map(Value::Bool),
        Shape::Record | Shape::Json => None,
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
    let (digits, exponent) = bare.split_once(['e', 'E']).unwrap_or((bare, "0"));
    if !grouped || exponent.parse::<i8>().is_err() || !digits.bytes().all(|byte| b"0123456789.,-".contains(&byte)) {
        return None;
    }
    let exact: BigDecimal = bare.replace(',', "").parse().ok()?;
    let digits = exact.normalized().to_plain_string();
    let survives = |number: &Number| number.to_string().parse::<BigDecimal>().is_ok_and(|n| n == exact);
    Some(digits.parse().ok().filter(survives).map_or(Value::String(digits), Value::Number))
}

#[cfg(test)]
#[path = "values_tests.rs"]
mod tests;
