//! The records that another server has listed, as a table like a file's.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::Document;
use super::formats::json;
use super::reply::Reply;
use super::tables::sql::Statement;
use super::tables::{Table, describe};
use crate::servers::notes::{Notes, Place};
use crate::text::{fold, on_one_line, spoken};

/// The offer by which a result says that it is a table.
const LISTS: &str = "lists";

type Record = Map<String, Value>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct List {
    /// What its recipe calls it.
    pub(crate) kind: String,
    /// What a query calls it. Two lists of one kind have two names.
    pub(crate) name: String,
    /// The field that tells its records apart, and the one by which a person knows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) title: Option<String>,
    pub(crate) records: Vec<Record>,
}

impl List {
    /// A field of a record. Dots lead into the records inside it.
    pub(crate) fn field<'a>(record: &'a Record, path: &str) -> Option<&'a Value> {
        let inner = || path.split_once('.').and_then(|(key, rest)| Self::field(record.get(key)?.as_object()?, rest));
        record.get(path).or_else(inner).filter(|value| !value.is_null())
    }

    /// All of a short list, and the outline of a long one.
    pub(crate) fn describe(&self) -> Result<(String, Notes), String> {
        if self.records.is_empty() {
            return Ok((format!("Table {}, 0 rows. The list is empty.", self.name), Notes::default()));
        }
        let (document, mut reply) = (self.document()?, Reply::default());
        for (section, tables) in Table::all(&self.name, &document) {
            describe::sheet(&self.name, &document, section, &tables?, &mut reply)?;
        }
        let (text, notes) = reply.into_parts();
        // A file's offers would bring up the tools for files.
        Ok((text, Notes { offers: [(LISTS.to_owned(), vec![self.name.clone()])].into(), ..notes }))
    }

    /// The result, and the records that it shows if it is a plain choice of one list's rows.
    pub(crate) fn query(lists: &[Arc<Self>], sql: &str) -> Result<(String, Notes, Option<Self>), String> {
        let mut statement = Statement::parse(sql)?;
        let names = statement.tables();
        let read = names.iter().map(|name| Self::named(lists, name)).collect::<Result<Vec<_>, _>>()?;
        let chosen = statement.rows_of().and_then(|name| Self::named(lists, &name).ok());
        if let Some(id) = chosen.and_then(|list| list.id.as_ref()) {
            statement.show(id);
        }
        let documents = read.iter().map(|list| list.document()).collect::<Result<Vec<_>, _>>()?;
        let tables = read.iter().zip(&documents).map(|(list, document)| Table::named(&list.name, document, None, &[]));
        let tables = tables.collect::<Result<Vec<_>, _>>()?;
        let outcome = statement.run(&names.iter().map(String::as_str).zip(&tables).collect::<Vec<_>>())?;
        let rows = chosen.and_then(|list| list.with_ids(&outcome.column(list.id.as_ref()?)?));
        let (text, notes) = outcome.into_reply().into_parts();
        Ok((text, notes, rows))
    }

    fn named<'a>(lists: &'a [Arc<Self>], name: &str) -> Result<&'a Self, String> {
        let known: Vec<_> = lists.iter().map(|list| format!("\"{}\"", list.name)).collect();
        match lists.iter().find(|list| fold(&list.name) == fold(name)) {
            Some(list) if list.records.is_empty() => Err(format!("The table \"{}\" has no rows.", list.name)),
            Some(list) => Ok(list),
            None if known.is_empty() => Err(format!("There is no table \"{name}\" now. Have it listed first.")),
            None => Err(format!("There is no table \"{name}\". There is {}.", known.join(", "))),
        }
    }

    fn with_ids(&self, ids: &[&str]) -> Option<Self> {
        let (field, mut by_id) = (self.id.as_ref()?, HashMap::new());
        for record in &self.records {
            // Two ids that look alike in a cell could be mistaken for each other.
            if by_id.insert(on_one_line(&spoken(Self::field(record, field)?)), record).is_some() {
                return None;
            }
        }
        let records = ids.iter().map(|id| by_id.get(*id).copied().cloned()).collect::<Option<_>>()?;
        let Self { kind, name, id, title, .. } = self;
        Some(Self { kind: kind.clone(), name: name.clone(), id: id.clone(), title: title.clone(), records })
    }

    fn document(&self) -> Result<Document, String> {
        let mut rows = vec![Record::new(); self.records.len()];
        for (record, row) in self.records.iter().zip(&mut rows) {
            flatten(record, "", row);
        }
        let mut document = Document::default();
        let mut grid = json::grid(&rows.iter().collect::<Vec<_>>())?;
        grid.is_list = true;
        document.add_table(grid);
        document.close(Place::Row(1), None);
        Ok(document)
    }
}

/// An inner record gives columns such as `owner.name`, and an inner list one cell.
fn flatten(record: &Record, prefix: &str, row: &mut Record) {
    for (key, value) in record {
        match value {
            Value::Object(inner) => flatten(inner, &format!("{prefix}{key}."), row),
            Value::Array(_) => drop(row.insert(format!("{prefix}{key}"), spoken(value).into())),
            _ => drop(row.insert(format!("{prefix}{key}"), value.clone())),
        }
    }
}
