//! What a tool may say about its result, beside the text. It travels in the result's `_meta`.

use std::ops::Range;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub(crate) const KEY: &str = "jevex/notes";
/// The list in which a long text offers its headings.
pub(crate) const SECTIONS: &str = "sections";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    pub(crate) parts: Vec<Part>,
    /// Named lists of values for later calls to pick from, such as a table's columns.
    pub(crate) offers: IndexMap<String, Vec<String>>,
    /// What belongs to the result and could not be read, each with its cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unread: Vec<String>,
    /// The bytes of each source of which the result quotes only some.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) lengths: IndexMap<String, usize>,
    /// Whether it leaves out sources that may bear on the request as much, as a search does that finds many or none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_selection: bool,
    /// Whether it describes a table in the place of its rows, so that any rows that it quotes are titles.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_outline: bool,
    /// Whether it is one page of a list that goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_more: bool,
}

/// Where some of a result's text came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) source: String,
    /// Its bytes in the result.
    pub(crate) span: Range<usize>,
    #[serde(flatten)]
    pub(crate) place: Place,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    /// The number of its first line in the source. The next two count likewise.
    Line(usize),
    Paragraph(usize),
    Row(usize),
    Page(usize),
    /// It was worked out from what these words describe.
    Whole(String),
}

impl Notes {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it offers a table's name or columns.
    pub(crate) fn has_tables(&self) -> bool {
        self.offers.keys().any(|list| list != SECTIONS)
    }

    /// The parts in which byte `at` of the result `text` stands, each with its line there.
    pub(crate) fn spots(&self, text: &str, at: usize) -> Vec<(&Part, usize)> {
        let parts = self.parts.iter().filter(|part| part.span.contains(&at));
        parts.map(|part| (part, text.get(part.span.start..at).unwrap_or_default().matches('\n').count())).collect()
    }
}

impl Place {
    pub(crate) fn page(&self) -> Option<usize> {
        if let Self::Page(number) = self { Some(*number) } else { None }
    }

    /// Where the text is after `lines` more lines.
    pub(crate) fn after(&self, lines: usize) -> Self {
        match self {
            Self::Line(first) => Self::Line(first.saturating_add(lines)),
            Self::Paragraph(first) => Self::Paragraph(first.saturating_add(lines)),
            Self::Row(first) => Self::Row(first.saturating_add(lines)),
            Self::Page(_) | Self::Whole(_) => self.clone(),
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Line(n) => write!(f, "line {n}"),
            Self::Paragraph(n) => write!(f, "paragraph {n}"),
            Self::Row(n) => write!(f, "row {n}"),
            Self::Page(n) => write!(f, "page {n}"),
            Self::Whole(words) => f.write_str(words),
        }
    }
}
