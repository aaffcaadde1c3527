//! A result's text, built together with the notes that say where each part came from.

use indexmap::IndexSet;
use rmcp::model::{Annotations, CallToolResult, ContentBlock, MetaObject, Role};

use super::grid::Grid;
use super::resource;
use crate::servers::notes::{self, Notes, Part, Place};

const MAX_SKIPPED_NAMED: usize = 20;

#[derive(Default)]
pub(super) struct Reply {
    text: String,
    notes: Notes,
}

impl Reply {
    /// Starts a paragraph with this line.
    pub(super) fn begin(&mut self, line: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.say(line);
    }

    pub(super) fn say(&mut self, lines: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(lines);
    }

    pub(super) fn quote(&mut self, source: &str, lines: &str, place: Place) {
        self.say(lines);
        let span = self.text.len() - lines.len()..self.text.len();
        self.notes.parts.push(Part { source: source.to_owned(), span, place });
    }

    /// Between bars, 5 and 14 cannot be read as 5,14.
    pub(super) fn quote_rows(&mut self, source: &str, grid: &Grid) {
        grid.rows().for_each(|row| self.quote(source, &row.to_string(), Place::Row(row.head.number as usize)));
    }

    /// `lines` rest on each of these sources.
    pub(super) fn worked_out<'a>(&mut self, lines: &str, sources: impl Iterator<Item = (&'a str, Place)>) {
        self.say(lines);
        let span = self.text.len() - lines.len()..self.text.len();
        self.notes.parts.extend(sources.map(|(source, place)| Part {
            source: source.to_owned(),
            span: span.clone(),
            place,
        }));
    }

    /// What is quoted of `source` comes from a text of this many bytes.
    pub(super) fn is_part_of(&mut self, source: &str, bytes: usize) {
        self.notes.lengths.insert(source.to_owned(), bytes);
    }

    pub(super) fn mark_as_selection(&mut self) {
        self.notes.is_selection = true;
    }

    pub(super) fn mark_as_outline(&mut self) {
        self.notes.is_outline = true;
    }

    pub(super) fn offer(&mut self, list: &str, values: impl IntoIterator<Item = String>) {
        self.notes.offers.entry(list.to_owned()).or_default().extend(values);
    }

    /// Names the files that were left out, each with its cause.
    pub(super) fn name_skipped(&mut self, label: &str, skipped: &[String]) {
        if !skipped.is_empty() {
            self.begin(&format!("[{label}: {}]", listed(skipped, MAX_SKIPPED_NAMED, "; ")));
        }
    }

    /// Tells the runtime of files that might have held an answer.
    pub(super) fn lacks(&mut self, unread: &[String]) {
        self.notes.unread.extend(unread.iter().take(MAX_SKIPPED_NAMED).cloned());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(super) fn into_parts(self) -> (String, Notes) {
        (self.text, self.notes)
    }
}

impl From<Reply> for CallToolResult {
    fn from(Reply { text, notes }: Reply) -> Self {
        let for_the_user = Annotations::default().with_audience(vec![Role::User]);
        let sources: IndexSet<_> = notes.parts.iter().map(|part| &part.source).collect();
        let link = |name: &String| ContentBlock::ResourceLink(resource(name).with_annotations(for_the_user.clone()));
        let mut result =
            Self::success([ContentBlock::text(text)].into_iter().chain(sources.into_iter().map(link)).collect());
        result.meta = Some(MetaObject([(notes::KEY.to_owned(), serde_json::json!(notes))].into_iter().collect()));
        result
    }
}

/// The first `most` items, and how many more there are.
pub(super) fn listed(items: &[String], most: usize, separator: &str) -> String {
    let named = items[..items.len().min(most)].join(separator);
    if items.len() > most { format!("{named}{separator}and {} more", items.len() - most) } else { named }
}
