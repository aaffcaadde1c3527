//! Records with named values, as the rows of a table.

use indexmap::IndexSet;
use serde_json::Value;

/// More names than this make a sparse grid that is far larger than its file.
const MAX_COLUMNS: usize = 200;

/// A JSON list of flat records, perhaps under a single key, as comma-separated text.
pub(super) fn as_rows(json: &str) -> Option<String> {
    let json: Value = serde_json::from_str(json).ok()?;
    let wrapped = json.as_object().filter(|outer| outer.len() == 1).and_then(|outer| outer.values().next());
    let records: Vec<_> = wrapped.unwrap_or(&json).as_array()?.iter().map(Value::as_object).collect::<Option<_>>()?;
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
