//! A file's fields as a JSON record or as a line of CSV.

use std::io;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::Found;
use super::extractor::form_of;
use crate::Error;
use crate::base::error::fault;
use crate::text::terminal::printable;

/// The keys of the output: the file's name, the fields, and then what code adds.
pub struct Layout {
    file: &'static str,
    labels: Vec<String>,
}

impl Layout {
    /// For the schema of one file's record.
    pub fn new(schema: &Value) -> Result<Self, Error> {
        let labels: Vec<_> = form_of(schema)?.fields.iter().map(|field| field.label.clone()).collect();
        let own = ["_file", "_status", "_places", "_flags", "_error"];
        if let Some(label) = labels.iter().find(|label| own.contains(&label.as_str())) {
            return Err(fault!(Settings, "the output has a key `{label}` of its own; give that field another name"));
        }
        Ok(Self { file: if labels.iter().any(|label| label == "file") { "_file" } else { "file" }, labels })
    }

    /// A file as one JSON record.
    pub fn record(&self, name: &str, found: &Found) -> Value {
        let mut record = Map::from_iter([(self.file.to_owned(), name.into())]);
        record.extend(
            self.labels.iter().map(|label| (label.clone(), found.values.get(label).cloned().unwrap_or_default())),
        );
        record.insert("_status".into(), json!(found.status));
        record.insert("_places".into(), json!(found.places));
        if !found.flags.is_empty() {
            record.insert("_flags".into(), json!(found.flags));
        }
        record.extend(found.error.iter().map(|cause| ("_error".into(), json!(cause))));
        record.into()
    }

    /// The first line of CSV.
    pub fn header(&self) -> io::Result<String> {
        let labels = self.labels.iter().map(String::as_str);
        line([self.file].into_iter().chain(labels).chain(["_status", "_places", "_flags"]).map(Value::from))
    }

    /// A file as a line of CSV, in which no text is a formula.
    pub fn row(&self, name: &str, found: &Found) -> io::Result<String> {
        let listed = |notes: &IndexMap<String, String>| {
            Vec::from_iter(notes.iter().map(|(label, note)| format!("{label}: {note}"))).join("; ")
        };
        let values = self.labels.iter().map(|label| found.values.get(label).cloned().unwrap_or_default());
        let flags = found.error.clone().unwrap_or_else(|| listed(&found.flags));
        line([name.into()].into_iter().chain(values).chain([
            json!(found.status),
            listed(&found.places).into(),
            flags.into(),
        ]))
    }
}

fn line(cells: impl Iterator<Item = Value>) -> io::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.map(cell))?;
    Ok(String::from_utf8_lossy(&writer.into_inner().map_err(io::Error::other)?).trim_end_matches('\n').to_owned())
}

fn cell(value: Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) => printable(&text),
        other => printable(&other.to_string()),
    };
    // A spreadsheet that parts cells at a semicolon or a tab would find a formula after one, too.
    let is_formula = |piece: &str| piece.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
    let guarded = |piece: &str| if is_formula(piece) { format!("'{piece}") } else { piece.to_owned() };
    text.split_inclusive([';', '\t', '\n']).map(guarded).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_a_number_a_number() {
        let cells = json!(["=1+1", " @A1", "a;=B2", "x, \"y\"", -5, "-5", null]);
        let expected = r#"'=1+1,' @A1,a;'=B2,"x, ""y""",-5,'-5,"#;
        assert_eq!(line(cells.as_array().unwrap().iter().cloned()).unwrap(), expected);
    }
}
