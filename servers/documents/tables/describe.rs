//! A table in few words. A long one shows no rows, since a model would answer from that fragment.

use super::Table;
use super::cells::Kind;
use super::column::Column;
use super::roles::Census;
use crate::servers::documents::document::{Document, Section};
use crate::servers::documents::grid::{Grid, Row};
use crate::servers::documents::reply::{Reply, listed};
use crate::servers::notes::Place;
use crate::text::shorten;

/// A sheet up to this size is shown whole.
const SHORT_BYTES: usize = 1_000;
const MAX_VALUES: usize = 8;
const MAX_VALUE_BYTES: usize = 40;
/// Of the titles above a long table, this many are shown.
const MAX_TITLES: usize = 12;
const MAX_TITLE_BYTES: usize = 300;
pub(in super::super) const MAX_TABLES: usize = 40;

/// Describes a section that is nothing but `tables`. On an error nothing has been said.
pub(in super::super) fn sheet(
    file: &str,
    document: &Document,
    section: &Section,
    tables: &[Table],
    reply: &mut Reply,
) -> Result<(), String> {
    let censuses = tables.iter().take(MAX_TABLES).map(Table::census).collect::<Result<Vec<_>, _>>()?;
    let text = document.text_of(section);
    for (table, census) in tables.iter().zip(&censuses) {
        reply.begin(&table.heading(census));
        table.offer(census, reply);
        if text.len() > SHORT_BYTES {
            table.titles(reply);
            reply.mark_as_outline();
            reply.say(&outline(census));
        }
    }
    if let ([grid @ Grid { separator: Some(_), .. }], ..=SHORT_BYTES) = (document.grids(section)?, text.len()) {
        reply.quote_rows(&section.name(file), grid);
    } else if text.len() <= SHORT_BYTES {
        reply.quote(&section.name(file), text.trim_end(), section.place.clone());
    } else if tables.len() > MAX_TABLES {
        reply.begin(&format!("[and {} more tables]", tables.len() - MAX_TABLES));
    }
    Ok(())
}

impl Table<'_> {
    pub(in super::super) fn describe(&self, reply: &mut Reply) -> Result<(), String> {
        let census = self.census()?;
        reply.begin(&self.heading(&census));
        reply.say(&outline(&census));
        self.offer(&census, reply);
        Ok(())
    }

    /// Lets a table amid text be queried. A single row of labels and values, as on a form, is no table.
    pub(in super::super) fn mention(&self, reply: &mut Reply) {
        if let Some(census) = self.census().ok().filter(|census| census.data() > 1) {
            reply.say(&format!("[{} {}]", self.heading(&census), self.column_names(", ")));
            self.offer(&census, reply);
        }
    }

    fn heading(&self, census: &Census) -> String {
        format!("Table {}, {}:", self.name, self.unit(census.data()))
    }

    fn titles(&self, reply: &mut Reply) {
        for row in self.above.iter().take(MAX_TITLES) {
            let text = row.filled().map(|cell| cell.text).collect::<Vec<_>>().join(" | ").replace('\n', " ");
            reply.quote(&self.name, &shorten(&text, MAX_TITLE_BYTES), Place::Row(row.head.number as usize));
        }
        if self.above.len() > MAX_TITLES {
            reply.say(&format!("[and {} more rows above the header]", self.above.len() - MAX_TITLES));
        }
    }

    fn offer(&self, Census { columns, .. }: &Census, reply: &mut Reply) {
        let of_kind = |kind| columns.iter().filter(move |column| column.kind == kind).map(|column| column.name.clone());
        let periods = of_kind(Kind::Date).flat_map(|name| [format!("month of {name}"), format!("year of {name}")]);
        reply.offer("tables", [self.name.clone()]);
        reply.offer("columns", columns.iter().map(|column| column.name.clone()));
        reply.offer("measures", of_kind(Kind::Number).chain(of_kind(Kind::Date)));
        reply.offer("groups", of_kind(Kind::Text).chain(periods).chain(of_kind(Kind::Number)));
    }
}

/// A row with the name of each cell.
pub(super) fn spell(row: Row, columns: &[Column]) -> String {
    let cells = columns.iter().map(|column| (column, row.cell(column.at).text)).filter(|(_, cell)| !cell.is_empty());
    cells.map(|(column, cell)| format!("{} {cell}", column.name)).collect::<Vec<_>>().join("; ")
}

fn outline(census: &Census) -> String {
    let holds = |column: &Column| match column.kind {
        Kind::Number => "numbers".into(),
        Kind::Date => "dates".into(),
        Kind::Text if column.values.len() <= MAX_VALUES => values(column, MAX_VALUES),
        Kind::Text => values(column, 1),
    };
    census.columns.iter().map(|column| format!("{}: {}", column.name, holds(column))).collect::<Vec<_>>().join("\n")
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
