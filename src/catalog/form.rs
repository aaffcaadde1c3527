//! A user's JSON Schema as the labelled fields that the writer fills. The writer never sees the schema itself.

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value};

use super::draft;
use super::schema::{self, Kind, Parameter};
use crate::write::Field;

/// The label of a shape that is no record.
const LONE: &str = "answer";
const EXAMPLE: &str =
    r#"{"type": "object", "properties": {"sender": {"type": "string", "description": "who wrote it"}}}"#;

pub(crate) struct Form {
    pub(crate) fields: Vec<Field>,
    pub(crate) is_record: bool,
    validator: Validator,
}

/// Why values do not make up the shape.
pub(crate) enum Misfit {
    /// The label of a required one that nobody gave.
    Missing(String),
    Invalid(String),
}

impl Form {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        let unusable = |cause: String| format!("{cause}. Give a JSON Schema such as {EXAMPLE}");
        let validator = jsonschema::options().offline().should_validate_formats(true).build(schema);
        let validator = validator.map_err(|error| unusable(format!("the schema is not valid: {error}")))?;
        let whole = schema::whole(schema);
        let (mut fields, is_record) = match &whole.kind {
            Kind::Record(parts) if !parts.is_empty() => (draft::fields(parts), true),
            Kind::Record(_) | Kind::Any | Kind::Null => return Err(unusable("the schema names no field".into())),
            _ => (draft::fields(&[(LONE.to_owned(), Parameter { required: true, ..whole })].into()), false),
        };
        fields.iter_mut().for_each(allow_gaps);
        Ok(Self { fields, is_record, validator })
    }

    /// `values` has one for each field.
    pub(crate) fn filled(&self, values: Vec<Option<Value>>) -> Result<Value, Misfit> {
        let mut record = Map::new();
        for (field, value) in self.fields.iter().zip(values) {
            match value.or(field.nullable.then_some(Value::Null)) {
                Some(value) => record.insert(field.label.clone(), value),
                None if field.optional => None,
                None => return Err(Misfit::Missing(field.label.clone())),
            };
        }
        let value = if self.is_record { record.into() } else { record.remove(LONE).unwrap_or_default() };
        match self.validator.validate(&value) {
            Ok(()) => Ok(value),
            // The validator's words for these would show the writer some of the schema.
            Err(error) if ["not", "anyOf", "oneOf"].contains(&error.kind().keyword()) => {
                Err(Misfit::Invalid(format!("{} is not allowed there.", error.instance())))
            }
            Err(error) => Err(Misfit::Invalid(format!("{error}."))),
        }
    }

    /// Whether the schema allows this for one field of a record, whatever is absent.
    pub(crate) fn allows(&self, label: &str, value: &Value) -> bool {
        let alone = serde_json::json!({ label: value });
        self.validator.iter_errors(&alone).all(|error| {
            error.instance_path().as_str().is_empty()
                || has_gap(error.instance())
                || matches!(error.kind(), ValidationErrorKind::Required { .. })
        })
    }
}

fn has_gap(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_gap),
        Value::Object(parts) => parts.values().any(has_gap),
        other => other.is_null(),
    }
}

/// A record that lacks one part would otherwise be dropped, and with it its whole list.
fn allow_gaps(field: &mut Field) {
    field.skips_gaps = true;
    for part in field.fields.values_mut() {
        part.nullable |= !part.optional;
        allow_gaps(part);
    }
}
