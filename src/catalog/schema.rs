//! What a JSON Schema says about a tool's arguments, with its references and unions resolved.
//!
//! This view only guides recipes. Every call is still validated against the schema itself.

use indexmap::IndexMap;
use serde_json::Value;

/// Past either limit a value is [`Kind::Any`], so no schema can make the view large.
const MAX_DEPTH: usize = 12;
const MAX_NODES: usize = 2_000;
const VALUES_A_NODE: usize = 50;

#[derive(Debug, Clone, Default)]
pub(crate) struct Parameter {
    pub(crate) kind: Kind,
    pub(crate) description: String,
    pub(crate) format: String,
    pub(crate) default: Option<Value>,
    pub(crate) required: bool,
    pub(crate) nullable: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Kind {
    Text,
    Number,
    Integer,
    Boolean,
    Null,
    Among(Vec<Value>),
    List(Box<Parameter>),
    Record(Parameters),
    #[default]
    Any,
}

pub(crate) type Parameters = IndexMap<String, Parameter>;

pub(super) fn whole(schema: &Value) -> Parameter {
    Reader { root: schema, open: vec!["#"], nodes: 0 }.read(schema, 0)
}

pub(super) fn parameters(schema: &Value) -> Parameters {
    match whole(schema).kind {
        Kind::Record(parameters) => parameters,
        _ => Parameters::new(),
    }
}

/// `schema` without two slips that servers make, and whose meaning is clear.
pub(super) fn mended(schema: &Value) -> Value {
    let mut schema = schema.clone();
    mend(&mut schema);
    schema
}

fn mend(schema: &mut Value) {
    let keys = match schema {
        Value::Object(keys) => keys,
        Value::Array(all) => return all.iter_mut().for_each(mend),
        _ => return,
    };
    // OpenAPI 3.0 marks a bound as exclusive with a switch beside it.
    for (switch, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        match (keys.get(switch).and_then(Value::as_bool), keys.get(bound).cloned()) {
            (Some(true), Some(bound)) => keys[switch] = bound,
            (Some(_), _) => drop(keys.shift_remove(switch)),
            (None, _) => {}
        }
    }
    for (key, value) in keys {
        match (key.as_str(), value) {
            // PHP writes an empty record as an empty list.
            ("properties", value @ Value::Array(_)) if *value == Value::Array(Vec::new()) => {
                *value = Value::Object(Default::default());
            }
            ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().for_each(mend),
            ("items" | "prefixItems" | "additionalProperties" | "allOf" | "anyOf" | "oneOf" | "not", inner) => {
                mend(inner)
            }
            _ => {}
        }
    }
}

impl Parameter {
    /// The values that it allows, if they are listed.
    pub(crate) fn closed_set(&self) -> Vec<Value> {
        match &self.kind {
            Kind::Among(values) => values.clone(),
            Kind::Boolean => vec![true.into(), false.into()],
            _ => Vec::new(),
        }
    }

    /// What holds where both apply. Its own words come before those of a definition that it refers to.
    fn and(mut self, other: Self) -> Self {
        self.nullable = if matches!(self.kind, Kind::Any) { self.nullable || other.nullable } else { self.nullable };
        self.kind = match (self.kind, other.kind) {
            (Kind::Record(mut own), Kind::Record(more)) => {
                for (name, more) in more {
                    let known = own.entry(name).or_default();
                    *known = Self { required: known.required || more.required, ..known.clone().and(more) };
                }
                Kind::Record(own)
            }
            (Kind::Any, kind) | (_, kind @ Kind::Among(_)) | (kind, _) => kind,
        };
        for (own, other) in [(&mut self.description, other.description), (&mut self.format, other.format)] {
            *own = if own.is_empty() { other } else { own.clone() };
        }
        Self { default: self.default.or(other.default), ..self }
    }

    /// What covers either.
    fn or(self, other: Self) -> Self {
        let nullable = [&self, &other].iter().any(|it| it.nullable || matches!(it.kind, Kind::Null));
        let kind = match (self.kind.clone(), other.kind.clone()) {
            (Kind::Null, _) => return Self { nullable, ..other },
            (kind, Kind::Null) => kind,
            (Kind::Among(own), Kind::Among(more)) => Kind::Among([own, more].concat()),
            (Kind::Text, Kind::Text | Kind::Among(_)) | (Kind::Among(_), Kind::Text) => Kind::Text,
            (Kind::Number | Kind::Integer, Kind::Number) | (Kind::Number, Kind::Integer) => Kind::Number,
            (Kind::Record(own), Kind::Record(more)) => Kind::Record(either(own, more)),
            _ => Kind::Any,
        };
        Self { kind, nullable, ..self }
    }
}

/// The parts of two forms of a record. Only what both need is required.
fn either(mut own: Parameters, more: Parameters) -> Parameters {
    for (name, part) in &mut own {
        part.required &= more.get(name).is_some_and(|other| other.required);
    }
    for (name, part) in more {
        let both = match own.get(&name) {
            Some(known) if !known.closed_set().is_empty() => known.clone().or(part),
            Some(known) => known.clone().and(part),
            None => Parameter { required: false, ..part },
        };
        own.insert(name, both);
    }
    own
}

struct Reader<'a> {
    root: &'a Value,
    /// The references that are being read, since a definition may refer to itself.
    open: Vec<&'a str>,
    nodes: usize,
}

impl<'a> Reader<'a> {
    fn read(&mut self, schema: &'a Value, depth: usize) -> Parameter {
        self.nodes += 1;
        let text = |key: &str| schema[key].as_str().unwrap_or_default().to_owned();
        let mut parameter = Parameter {
            description: text("description"),
            format: text("format"),
            default: schema.get("default").filter(|value| !value.is_null()).cloned(),
            ..Parameter::default()
        };
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return parameter;
        }
        parameter = parameter.and(self.own(schema, depth));
        if let Some(reference) = schema["$ref"].as_str().filter(|reference| !self.open.contains(reference)) {
            let pointer =
                reference.strip_prefix('#').map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
            if let Some(target) = pointer.and_then(|pointer| self.root.pointer(&pointer)) {
                self.open.push(reference);
                parameter = parameter.and(self.read(target, depth + 1));
                self.open.pop();
            }
        }
        let listed = |key: &str| schema[key].as_array().into_iter().flatten();
        let all = listed("allOf").fold(parameter, |all, part| all.and(self.read(part, depth + 1)));
        // Zod spells an optional value as a union with a form that nothing fits.
        let forms = listed("anyOf").chain(listed("oneOf")).filter(|form| form["not"] != serde_json::json!({}));
        let any = forms.map(|part| self.read(part, depth + 1)).reduce(Parameter::or);
        any.into_iter().fold(all, Parameter::and)
    }

    /// What `enum`, `const`, `type` and the keys that go with a type say.
    fn own(&mut self, schema: &'a Value, depth: usize) -> Parameter {
        let of = |kind| Parameter { kind, ..Parameter::default() };
        if let Some(values) =
            schema["enum"].as_array().map(Vec::as_slice).or(schema.get("const").map(std::slice::from_ref))
        {
            self.nodes += values.len() / VALUES_A_NODE;
            let (nulls, values): (Vec<_>, _) = values.iter().cloned().partition(Value::is_null);
            return Parameter {
                nullable: !nulls.is_empty(),
                ..of(if values.is_empty() { Kind::Null } else { Kind::Among(values) })
            };
        }
        let implied = [("properties", "object"), ("required", "object"), ("items", "array")];
        let types: Vec<_> = match &schema["type"] {
            Value::String(only) => vec![only.as_str()],
            Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
            _ => implied.iter().find(|(key, _)| !schema[key].is_null()).map(|(_, kind)| *kind).into_iter().collect(),
        };
        let kind = |name| match name {
            "string" => Kind::Text,
            "number" => Kind::Number,
            "integer" => Kind::Integer,
            "boolean" => Kind::Boolean,
            "null" => Kind::Null,
            "array" => Kind::List(self.read(&schema["items"], depth + 1).into()),
            "object" => Kind::Record(self.properties(schema, depth)),
            _ => Kind::Any,
        };
        let mut parameter = types.into_iter().map(kind).map(of).reduce(Parameter::or).unwrap_or_default();
        parameter.nullable |= schema["nullable"] == true;
        parameter
    }

    fn properties(&mut self, schema: &'a Value, depth: usize) -> Parameters {
        let listed = schema["properties"].as_object().into_iter().flatten();
        let mut parts: Parameters = listed.map(|(name, part)| (name.clone(), self.read(part, depth + 1))).collect();
        for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            parts.entry(name.to_owned()).or_default().required = true;
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_a_nullable_text_is_one() {
        for spelling in [
            json!({ "type": ["string", "null"] }),
            json!({ "anyOf": [{ "type": "null" }, { "type": "string" }] }),
            json!({ "oneOf": [{ "$ref": "#/$defs/my%20text" }, { "const": null }] }),
            json!({ "allOf": [{ "type": "string", "nullable": true }] }),
            json!({ "anyOf": [{ "anyOf": [{ "not": {} }, { "type": "string" }] }, { "type": "null" }] }),
        ] {
            let schema = json!({ "properties": { "a": spelling }, "$defs": { "my text": { "type": "string" } } });
            let found = &parameters(&schema)["a"];
            assert!(matches!(found, Parameter { kind: Kind::Text, nullable: true, required: false, .. }), "{schema}");
        }
    }

    #[test]
    fn a_schema_that_would_explode_stays_small() {
        let level = |n: usize| {
            let parts = (0..20).map(|part| (format!("p{part}"), json!({ "$ref": format!("#/$defs/{}", n + 1) })));
            (n.to_string(), json!({ "properties": parts.collect::<Value>() }))
        };
        let schema = json!({ "$ref": "#/$defs/0", "$defs": (0..30).map(level).collect::<Value>() });
        let found = parameters(&schema);
        assert!(found.len() == 20 && format!("{found:?}").matches("Parameter").count() < 2 * MAX_NODES);
    }

    #[test]
    fn the_forms_of_a_union_are_joined() {
        let form = |kind: &str, own: &str| json!({ "properties": { "kind": { "const": kind }, own: {} }, "required": ["kind", own] });
        let found = parameters(&json!({ "type": "object", "oneOf": [form("a", "x"), form("b", "y")] }));
        assert_eq!(found["kind"].closed_set(), ["a", "b"]);
        assert_eq!(found.values().map(|part| part.required).collect::<Vec<_>>(), [true, false, false]);
    }
}
