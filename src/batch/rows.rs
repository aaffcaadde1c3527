//! Reads a file of requests.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Error;
use crate::base::error::fault;
use crate::base::files::read_file;
use crate::record::check_request;
use crate::text::digest;

const MAX_FILE_MB: u64 = 256;

/// A request in the file of a batch.
#[non_exhaustive]
pub struct Row {
    /// Its line, counted from 1.
    pub line: usize,
    /// Its `id` as it was written, since a long number would not survive parsing.
    pub id: Option<Box<RawValue>>,
    /// What it asks.
    pub request: String,
    /// A name of hex digits and a dash, which survives the adding, removing and moving of other rows.
    pub key: String,
    /// The earlier line with the same id and request, whose result it shares.
    pub copy_of: Option<usize>,
}

impl Row {
    /// The rows of a file. Every fault is found before any row runs.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, Error> {
        read(path).map_err(|error| fault!(Request, "{error:#}"))
    }
}

fn read(path: &Path) -> Result<Vec<Row>> {
    let name = path.display();
    ensure!(
        path.metadata().is_ok_and(|it| it.len() <= MAX_FILE_MB << 20) || !path.exists(),
        "{name} is larger than {MAX_FILE_MB} MB; split it"
    );
    let text =
        read_file(path).with_context(|| format!("cannot read {name}"))?.replace("\r\n", "\n").replace('\r', "\n");
    let (mut rows, mut seen) = (Vec::<Row>::new(), HashMap::<_, Vec<usize>>::new());
    for (line, text) in (1..).zip(text.lines().map(str::trim)).filter(|(_, text)| !text.is_empty()) {
        let (id, request) = parse(text).with_context(|| format!("line {line} of {name}"))?;
        let parsed: Value = id.as_ref().and_then(|id| serde_json::from_str(id.get()).ok()).unwrap_or_default();
        let content = digest(format!("{parsed} {request}"));
        let alike = seen.entry(content.clone()).or_default();
        let has_this_id = |row: &&Row| row.id.as_ref().map(|it| it.get()) == id.as_ref().map(|it| it.get());
        let first = if parsed.is_null() { None } else { alike.iter().map(|at| &rows[*at]).find(has_this_id) };
        let key = first.map_or_else(|| format!("{}-{}", &content[..16], alike.len() + 1), |first| first.key.clone());
        let copy_of = first.map(|first| first.line);
        alike.push(rows.len());
        rows.push(Row { line, id, request, key, copy_of });
    }
    ensure!(!rows.is_empty(), "{name} is empty; write one request on each line");
    Ok(rows)
}

fn parse(line: &str) -> Result<(Option<Box<RawValue>>, String)> {
    let (id, request) = match serde_json::from_str(line) {
        Ok(Value::Object(_)) => {
            let record: IndexMap<String, &RawValue> = serde_json::from_str(line)?;
            let field =
                |name: &str| record.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value);
            let request = field("request").and_then(|text| serde_json::from_str(text.get()).ok());
            (field("id").map(ToOwned::to_owned), request.context("it has no text under \"request\"")?)
        }
        Ok(Value::String(request)) => (None, request),
        Err(error) if line.starts_with('{') || line == "[" => {
            bail!("it is not a whole record ({error}); put each on one line")
        }
        Ok(Value::Array(_)) => bail!("it is a list; put each request on a line of its own"),
        _ => (None, line.to_owned()),
    };
    check_request(&request)?;
    Ok((id, request))
}
