//! A JSON list of flat records, as the rows of a table.

use indexmap::IndexSet;
use serde_json::{Map, Value as Json};

use super::MAX_CELLS;
use crate::servers::documents::grid::{Grid, Head, Value};

/// More names than this make a sparse grid that is far larger than its file.
const MAX_COLUMNS: usize = 200;

pub(super) fn read(text: &str) -> Result<Grid, String> {
    let json = serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
    grid(&flat_records(&json).ok_or("it is not a list of flat records")?)
}

pub(in super::super) fn grid(records: &[&Map<String, Json>]) -> Result<Grid, String> {
    let names: IndexSet<_> = records.iter().flat_map(|record| record.keys()).collect();
    if names.len() > MAX_COLUMNS || names.len() * records.len() > MAX_CELLS {
        return Err("its records have too many different names".into());
    }
    let mut grid = Grid::of([&names]);
    (grid.has_header, grid.holds_records) = (true, true);
    for (number, record) in (2..).zip(records) {
        for name in &names {
            match record.get(*name) {
                Some(Json::String(text)) => grid.push(text, None),
                None | Some(Json::Null) => grid.push("", None),
                // A whole number has no doubtful mark, and may have more digits than a float.
                Some(Json::Number(n)) if n.is_f64() => {
                    grid.push(&n.to_string(), n.as_f64().map(|n| Value::Number(n, None)))
                }
                Some(other) => grid.push(&other.to_string(), None),
            }
        }
        grid.end_row(Head::new(number, false));
    }
    Ok(grid)
}

/// The list may be the only one of a record.
fn flat_records(json: &Json) -> Option<Vec<&Map<String, Json>>> {
    let is_nested = |value: &&Json| value.is_array() || value.is_object();
    let nested: Vec<_> = json.as_object().into_iter().flat_map(Map::values).filter(is_nested).collect();
    let list = if let [only] = nested.as_slice() { only } else { json };
    let records: Vec<_> = list.as_array()?.iter().map(Json::as_object).collect::<Option<_>>()?;
    let is_flat = !records.iter().flat_map(|record| record.values()).any(|value| is_nested(&value));
    is_flat.then_some(records)
}
