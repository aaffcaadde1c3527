//! Records with named values, as the rows of a table.

use indexmap::IndexSet;
use serde_json::Value;

/// More names than this make a sparse grid that is far larger than its file.
const MAX_COLUMNS: usize = 200;

/// A JSON list of flat records, perhaps the only list of a record, as comma-separated text.
pub(super) fn as_rows(json: &str) -> Result<String, String> {
    let json = serde_json::from_str(json).map_err(|error| format!("it is not valid JSON: {error}"))?;
    flat_rows(&json).ok_or("it is not a list of flat records".into())
}

fn flat_rows(json: &Value) -> Option<String> {
    let nested: Vec<_> = json
        .as_object()
        .into_iter()
        .flat_map(|outer| outer.values())
        .filter(|it| it.is_array() || it.is_object())
        .collect();
    let list = if let [only] = nested.as_slice() { only } else { json };
    let records: Vec<_> = list.as_array()?.iter().map(Value::as_object).collect::<Option<_>>()?;
    let names: IndexSet<_> = records.iter().flat_map(|record| record.keys()).collect();
    let is_flat =
        records.iter().flat_map(|record| record.values()).all(|value| !value.is_object() && !value.is_array());
    let cell = |value: Option<&Value>| match value {
        Some(Value::String(text)) => text.clone(),
        None | Some(Value::Null) => String::new(),
        Some(other) => other.to_string(),
    };
    let rows = records.iter().map(|record| names.iter().map(|name| cell(record.get(*name))).collect());
    let header = names.iter().map(|name| (*name).clone()).collect();
    (is_flat && names.len() <= MAX_COLUMNS).then(|| written([header].into_iter().chain(rows), b','))
}

pub(super) fn written(rows: impl Iterator<Item = Vec<String>>, separator: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(Vec::new());
    // Writing to memory cannot fail.
    rows.for_each(|row| drop(writer.write_record(row.iter().map(|cell| cell.replace('\n', " ")))));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
