//! Files of one form, such as invoices, as a table with a row for each file.
//!
//! Code copies each cell from a labelled line of its own file, so no model writes or retypes one.

use std::collections::HashMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::fields::Fields;
use super::{Table, header, kinds};
use crate::servers::documents::folder::Listing;
use crate::servers::documents::grid::Grid;
use crate::servers::documents::shelf::Shelf;

/// Fewer files than this are quickly read one by one.
const MIN_FILES: usize = 6;
const MAX_COLUMNS: usize = 20;
/// Two files with fewer fields may agree by chance.
const MIN_FIELDS_OF_A_COPY: usize = 3;

/// The pattern, such as `invoices/*`, that covers every file of the same form as `sample`, if there are enough.
pub(in super::super) fn pattern(shelf: &Shelf, documents: &[String], sample: &Fields) -> Option<String> {
    let is_alike = |name: &&String| shelf.open(name).is_ok_and(|content| Fields::of(&content.text).are_like(sample));
    let alike: Vec<_> = documents.par_iter().filter(is_alike).collect();
    // The names are sorted, so the first and the last share the least.
    let (first, last) = (alike.first().filter(|_| alike.len() >= MIN_FILES)?, alike.last()?);
    let shared: String = first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    // A whole folder, so that a file there that cannot be read is named, whatever it is called.
    Some(match shared.rfind('/') {
        Some(end) => format!("{}*", &shared[..=end]),
        None => "*".into(),
    })
}

/// The column that tells the kinds of files apart, if there are several.
pub(super) const KIND: &str = "kind of file";

/// The files that match a pattern.
pub(in super::super) struct Files {
    pattern: String,
    grid: Grid,
    /// Their labels, which show their language.
    around: String,
    /// Those that are no rows, each with the cause: first those that do not belong, then those that may.
    pub(super) unused: Vec<String>,
    pub(super) unread: Vec<String>,
}

struct File<'a> {
    name: &'a String,
    fields: Result<Fields, String>,
    /// What its title or its own name calls it.
    kind: Option<&'static str>,
}

/// By its folded spelling, each label that is a column, and whether most files have it.
type Labels<'a> = IndexMap<&'a String, (&'a String, bool)>;

fn labels<'a>(files: &'a [File]) -> Labels<'a> {
    let mut counts = IndexMap::new();
    for (key, (label, _)) in files.iter().flat_map(|file| &file.fields).flat_map(|fields| &fields.0) {
        counts.entry(key).or_insert((label, 0)).1 += 1;
    }
    let most = counts.values().map(|(_, count)| *count).max().unwrap_or_default();
    counts.retain(|_, (_, count)| 5 * *count >= most);
    counts.sort_by_key(|_, (_, count)| 2 * *count < most);
    counts.into_iter().take(MAX_COLUMNS).map(|(key, (label, count))| (key, (label, 2 * count >= most))).collect()
}

fn own_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Files {
    pub(in super::super) fn of<'a>(shelf: &Shelf, pattern: &str, listing: &'a Listing) -> Result<Self, String> {
        let matcher = wildmatch::WildMatch::new_case_insensitive(pattern);
        let names: Vec<_> = listing.documents.iter().filter(|name| matcher.matches(name)).collect();
        let read = |name: &'a String| {
            let document = shelf.open(name);
            let kind = kinds::of(own_name(name), document.as_ref().map_or("", |it| &it.text));
            File { name, fields: document.map(|it| Fields::of(&it.text)), kind }
        };
        shelf.expect(names.len());
        let files: Vec<_> = names.into_par_iter().map(read).collect();
        let labels = labels(&files);
        if labels.is_empty() {
            return Err(format!("No file like {pattern} has labelled lines."));
        }
        let usual: Vec<_> = labels.iter().filter(|(_, (_, is_usual))| *is_usual).map(|(key, _)| *key).collect();
        let fits = |fields: &Fields| 2 * usual.iter().filter(|key| fields.0.contains_key(**key)).count() >= usual.len();
        let mut rows: Vec<Vec<_>> =
            vec![["file"].into_iter().chain(labels.values().map(|it| &**it.0)).map(str::to_owned).collect()];
        let (mut originals, mut row_kinds, mut unused, mut others) =
            (HashMap::new(), Vec::new(), Vec::new(), Vec::new());
        for File { name, fields, kind } in &files {
            match fields {
                Ok(fields) if fits(fields) => {
                    let cells =
                        labels.keys().map(|key| fields.0.get(*key).and_then(|it| it.1.clone()).unwrap_or_default());
                    let (cells, kind) = (cells.collect::<Vec<_>>(), kind.or_else(|| kinds::of(name, "")));
                    let may_be_a_copy = cells.iter().filter(|cell| !cell.is_empty()).count() >= MIN_FIELDS_OF_A_COPY;
                    let original = *originals.entry((cells.clone(), kind)).or_insert(name);
                    if original != name && may_be_a_copy {
                        unused.push(format!("{name} (the same values as {original})"));
                    } else {
                        rows.push([(*name).clone()].into_iter().chain(cells).collect());
                        row_kinds.push(kind);
                    }
                }
                Ok(_) => others.push((format!("{name} (another form)"), *kind, false)),
                // In a folder of their own, whatever cannot be read is most likely one of them.
                Err(cause) => others.push((format!("{name} ({cause})"), *kind, kind.is_none() && pattern != "*")),
            }
        }
        for entry in listing.skipped.iter().filter(|entry| matcher.matches(&entry.path)) {
            others.push((entry.to_string(), kinds::of(own_name(&entry.path), ""), false));
        }
        let mut unread = Vec::new();
        for (entry, kind, may_belong) in others {
            if may_belong || (kind.is_some() && row_kinds.contains(&kind)) {
                unread.push(entry)
            } else {
                unused.push(entry)
            }
        }
        if row_kinds.iter().flatten().any(|kind| Some(kind) != row_kinds.iter().flatten().next()) {
            let cells = [KIND].into_iter().chain(row_kinds.iter().map(|kind| kind.unwrap_or_default()));
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell.to_owned()));
        }
        Ok(Self { pattern: pattern.to_owned(), around: rows[0].join(" "), grid: Grid::of(rows), unused, unread })
    }

    pub(in super::super) fn table(&self) -> Table<'_> {
        let top = self.grid.row(0);
        Table {
            name: self.pattern.clone(),
            grid: &self.grid,
            above: Vec::new(),
            top,
            header_end: 1,
            names: header::names(&[top], top.len()),
            body: self.grid.rows().skip(1).collect(),
            around: &self.around,
            span: None,
            places: None,
            files: Some(self),
        }
    }
}
