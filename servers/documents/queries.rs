//! Finds the tables that a query names, and has it run.

use std::sync::Arc;

use super::document::Document;
use super::folder::Listing;
use super::formats::Format;
use super::reply::Reply;
use super::shelf::Shelf;
use super::tables::Table;
use super::tables::collection::Files;
use super::tables::query::Query;
use super::tables::sql::Statement;
use crate::text::fold;

const MAX_TABLES: usize = 16;

/// What a table is made from.
enum Opened {
    Files(Files),
    Document { file: String, part: Option<String>, document: Arc<Document> },
}

pub(super) fn built(shelf: &Shelf, query: &Query) -> Result<Reply, String> {
    let opened = Opened::of(shelf, &shelf.folder.list()?, &query.table)?;
    let table = opened.table(&query.columns())?;
    let mut reply = query.run(&table)?;
    opened.name_gaps(&table, &mut reply);
    Ok(reply)
}

pub(super) fn written(shelf: &Shelf, sql: &str) -> Result<Reply, String> {
    let (statement, listing) = (Statement::parse(sql)?, shelf.folder.list()?);
    let names = statement.tables();
    if names.len() > MAX_TABLES {
        return Err(format!("A query may read at most {MAX_TABLES} tables."));
    }
    let opened = names.iter().map(|name| Opened::of(shelf, &listing, name)).collect::<Result<Vec<_>, _>>()?;
    let tables = opened.iter().map(|it| it.table(&[])).collect::<Result<Vec<_>, _>>()?;
    let named: Vec<_> = names.iter().map(String::as_str).zip(&tables).collect();
    let mut reply = statement.run(&named)?.into_reply();
    opened.iter().zip(&tables).for_each(|(opened, table)| opened.name_gaps(table, &mut reply));
    Ok(reply)
}

impl Opened {
    fn of(shelf: &Shelf, listing: &Listing, name: &str) -> Result<Self, String> {
        // A file's own name may hold a # too.
        let split = name.match_indices('#').map(|(at, _)| at).find(|at| Format::of(&name[..*at]).is_some());
        let (file, part) = split.map_or((name, None), |at| (&name[..at], Some(name[at + 1..].to_owned())));
        if file.contains('*') && !listing.documents.iter().any(|document| document == file) {
            return Files::of(shelf, name, listing).map(Self::Files);
        }
        let folder = format!("{}/", name.trim_end_matches('/'));
        if listing.documents.iter().any(|document| document.starts_with(&folder)) {
            return Files::of(shelf, &format!("{folder}*"), listing).map(Self::Files);
        }
        // In SQL a table seldom has an ending.
        let has_stem = |it: &&String| it.rsplit_once('.').is_some_and(|(stem, _)| fold(stem) == fold(file));
        let file = match listing.documents.iter().filter(has_stem).collect::<Vec<_>>().as_slice() {
            [only] if Format::of(file).is_none() => only,
            _ => file,
        };
        let (file, document) = shelf.named(file)?;
        Ok(Self::Document { file, part, document })
    }

    fn table(&self, columns: &[&str]) -> Result<Table<'_>, String> {
        match self {
            Self::Files(files) => Ok(files.table()),
            Self::Document { file, part, document } => Table::named(file, document, part.as_deref(), columns),
        }
    }

    /// A table amid text may go on where nothing could be read.
    fn name_gaps(&self, table: &Table, reply: &mut Reply) {
        if let (Self::Document { document, .. }, true) = (self, table.is_amid_text()) {
            reply.name_skipped("Not read", &document.gaps);
        }
    }
}
