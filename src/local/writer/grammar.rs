//! GBNF grammars that fix the labels, order and shapes of written values.

use serde_json::json;

use crate::write::{Field, Shape};

const SHAPES: &str = r#"
integer ::= "-"? [0-9]{1,40}
decimal ::= integer ("." [0-9]{1,40})?
number ::= decimal ([eE] [-+]? [0-9]{1,2})?
date ::= [0-9]{4} "-" [01] [0-9] "-" [0-3] [0-9]
line ::= [^\x00-\x20] [^\x00-\x1F]*
string ::= "\"" ([^"\\\x00-\x1F] | "\\" ["\\nt])+ "\""
boolean ::= "true" | "false"
entry ::= string ": " json
json ::= string | number | boolean | "null" | "[" (json (", " json)*)? "]" | "{" (entry (", " entry)*)? "}"
"#;

/// A lone operand or text as the bare value, and several as a record.
pub(super) fn for_values(fields: &[Field]) -> String {
    let root = match fields {
        [Field { shape: Shape::Text | Shape::Keywords, list: false, .. }] => "line".to_owned(),
        [Field { shape: Shape::Date, list: false, .. }] => "date".to_owned(),
        [only] => value(only),
        _ => record(fields),
    };
    format!("root ::= {root}{SHAPES}")
}

/// Even a lone value as a record, whose closing quote keeps a model from chatting on.
pub(super) fn for_record(fields: &[Field]) -> String {
    format!(r#"root ::= " "? {}{SHAPES}"#, record(fields))
}

fn record<'a>(fields: impl IntoIterator<Item = &'a Field>) -> String {
    let entry = |field: &Field| format!("{} {}", literal(&format!("{}: ", json!(field.label))), value(field));
    format!(r#""{{" {} "}}""#, fields.into_iter().map(entry).collect::<Vec<_>>().join(r#" ", " "#))
}

fn value(field: &Field) -> String {
    let item = match field.shape {
        _ if !field.among.is_empty() => {
            let values: Vec<_> = field.among.iter().map(|value| literal(&value.to_string())).collect();
            &format!("({})", values.join(" | "))
        }
        Shape::Text | Shape::Keywords | Shape::Formula | Shape::Sql | Shape::Url => "string",
        Shape::Number if field.grounded => "decimal",
        Shape::Number => "number",
        Shape::Integer => "integer",
        Shape::Date => r#""\"" date "\"""#,
        Shape::Boolean => "boolean",
        Shape::Record => &record(field.fields.values()),
        Shape::Json => "json",
    };
    let value = if field.list { format!(r#""[" {item} (", " {item})* "]""#) } else { item.to_owned() };
    // A model that means to leave a value empty would otherwise have to make one up.
    let empty = match field.shape {
        _ if !field.optional => "",
        _ if field.list => r#" | "[]""#,
        shape if shape.is_text() => r#" | "\"\"""#,
        _ => "",
    };
    if field.may_be_missing() { format!(r#"({value}{empty} | "null")"#) } else { value }
}

/// GBNF reads JSON's escapes, and `text` is JSON already, so it holds no control character.
fn literal(text: &str) -> String {
    json!(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_text() {
        let rules =
            for_values(&[Field::sample("a\" | x", Shape::Integer, false), Field::sample("b", Shape::Text, true)]);
        let expected = r#"root ::= "{" "\"a\\\" | x\": " integer ", " "\"b\": " "[" string (", " string)* "]" "}""#;
        assert_eq!(rules.lines().next(), Some(expected));
    }
}
