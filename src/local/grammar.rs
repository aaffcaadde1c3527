//! GBNF grammars that fix the labels, order and shapes of written values.

use serde_json::json;

use crate::write::{Field, Scalar};

const SHAPES: &str = r#"
integer ::= "-"? [0-9]{1,40}
number ::= integer ("." [0-9]{1,40})?
date ::= [0-9]{4} "-" [01] [0-9] "-" [0-3] [0-9]
line ::= [^\x00-\x20] [^\x00-\x1F]*
string ::= "\"" ([^"\\\x00-\x1F] | "\\" ["\\nt])+ "\""
"#;

pub(super) fn for_values(fields: &[Field]) -> String {
    let root = match fields {
        [Field { shape: Scalar::Text, list: false, .. }] => "line".to_owned(),
        [Field { shape: Scalar::Date, list: false, .. }] => "date".to_owned(),
        [only] => value(only),
        _ => {
            let entry = |field: &Field| format!("{} {}", literal(&format!("{}: ", json!(field.label))), value(field));
            format!(r#""{{" {} "}}""#, fields.iter().map(entry).collect::<Vec<_>>().join(r#" ", " "#))
        }
    };
    format!("root ::= {root}{SHAPES}")
}

fn value(field: &Field) -> String {
    let item = match field.shape {
        Scalar::Text => "string",
        Scalar::Number => "number",
        Scalar::Integer => "integer",
        Scalar::Date => r#""\"" date "\"""#,
    };
    if field.list { format!(r#""[" {item} (", " {item})* "]""#) } else { item.to_owned() }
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
            for_values(&[Field::sample("a\" | x", Scalar::Integer, false), Field::sample("b", Scalar::Text, true)]);
        let expected = r#"root ::= "{" "\"a\\\" | x\": " integer ", " "\"b\": " "[" string (", " string)* "]" "}""#;
        assert_eq!(rules.lines().next(), Some(expected));
    }
}
