//! A table in few words. A long one shows no rows, since a model would answer from that fragment.

use super::column::{Column, Kind};
use super::{Table, cell};
use crate::servers::documents::reply::{Reply, listed};
use crate::servers::notes::Place;

/// A table up to this size is shown whole.
const SHORT_BYTES: usize = 1_000;
const MAX_VALUES: usize = 8;
const MAX_VALUE_BYTES: usize = 40;

impl Table<'_> {
    pub(in super::super) fn describe(&self, reply: &mut Reply) -> Result<(), String> {
        let (columns, census) = (self.columns()?, self.rows(|_, _| Ok(true))?);
        reply.begin(&format!("Table {}, {}:", self.name, self.unit(census.data)));
        if self.text.len() <= SHORT_BYTES && self.unused_files.is_none() {
            reply.quote(&self.name, self.text.trim_end(), Place::Row(1));
        } else {
            reply.say(&columns.iter().map(outline).collect::<Vec<_>>().join("\n"));
        }
        let of_kind = |kind| columns.iter().filter(move |column| column.kind == kind).map(|column| column.name.clone());
        let periods = of_kind(Kind::Date).flat_map(|name| [format!("month of {name}"), format!("year of {name}")]);
        reply.offer("tables", [self.name.clone()]);
        reply.offer("columns", columns.iter().map(|column| column.name.clone()));
        reply.offer("measures", of_kind(Kind::Number).chain(of_kind(Kind::Date)));
        reply.offer("groups", of_kind(Kind::Text).chain(periods).chain(of_kind(Kind::Number)));
        Ok(())
    }

    /// A row with the name of each cell.
    pub(super) fn spell(row: &csv::StringRecord, columns: &[Column]) -> String {
        let cells = columns.iter().map(|column| (column, cell(row, column.at))).filter(|(_, cell)| !cell.is_empty());
        cells.map(|(column, cell)| format!("{} {cell}", column.name)).collect::<Vec<_>>().join("; ")
    }
}

fn outline(column: &Column) -> String {
    format!(
        "{}: {}",
        column.name,
        match column.kind {
            Kind::Number => "numbers".into(),
            Kind::Date => "dates".into(),
            Kind::Text if column.values.len() <= MAX_VALUES => values(column, MAX_VALUES),
            Kind::Text => values(column, 1),
        }
    )
}

/// Up to `most` of a column's values.
pub(super) fn values(column: &Column, most: usize) -> String {
    let short = |value: &String| match value.len() > MAX_VALUE_BYTES {
        true => format!("{}[…]", &value[..value.floor_char_boundary(MAX_VALUE_BYTES)]),
        false => value.clone(),
    };
    let shown: Vec<_> = column.values.iter().take(most).map(short).collect();
    listed(&shown, most, ", ") + if column.values.len() > most { " and others" } else { "" }
}
