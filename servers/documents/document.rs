//! A file as its author sees it: text and tables, each with its place, whatever the format.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::formats::Format;
use super::grid::Grid;
use crate::servers::notes::Place;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Document {
    /// All of it, with a line for each row of a table.
    pub(super) text: String,
    pub(super) sections: Vec<Section>,
    /// What could not be read, or is hidden from a reader.
    pub(super) gaps: Vec<String>,
    /// The tables since the last section.
    #[serde(skip)]
    pending: Vec<Grid>,
}

/// A page, a sheet, an attachment or a whole file.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Section {
    pub(super) span: Range<usize>,
    pub(super) place: Place,
    /// The name of its sheet or attachment, in a file of several.
    pub(super) part: Option<String>,
    /// The tables that begin in it.
    grids: Vec<Grid>,
    /// The format of a plain text, whose tables are parsed only when they are asked for.
    syntax: Option<Format>,
    #[serde(skip)]
    parsed: OnceLock<Result<Vec<Grid>, String>>,
}

impl Document {
    pub(super) fn plain(text: String, syntax: Format, place: Place) -> Self {
        let mut document = Self { text, ..Self::default() };
        document.close(place, None).syntax = Some(syntax);
        document
    }

    /// Adds each line that holds anything.
    pub(super) fn say(&mut self, lines: &str) {
        for line in lines.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
            self.text.extend([line, "\n"]);
        }
    }

    pub(super) fn add_table(&mut self, mut grid: Grid) {
        let start = self.text.len();
        for row in grid.rows() {
            self.text.extend([&row.to_string(), "\n"]);
        }
        grid.span = start..self.text.len();
        self.keep_table(grid);
    }

    /// Adds a table whose text has been added already.
    pub(super) fn keep_table(&mut self, grid: Grid) {
        self.pending.push(grid);
    }

    /// Makes a section of what has been added since the last one.
    pub(super) fn close(&mut self, place: Place, part: Option<String>) -> &mut Section {
        let span = self.sections.last().map_or(0, |last| last.span.end)..self.text.len();
        let grids = std::mem::take(&mut self.pending);
        self.sections.push_mut(Section { span, place, part, grids, syntax: None, parsed: OnceLock::new() })
    }

    pub(super) fn attach(&mut self, name: &str, other: Self) {
        let start = self.text.len();
        let shift = |span: &mut Range<usize>| *span = span.start + start..span.end + start;
        self.text += &other.text;
        self.gaps.extend(other.gaps.iter().map(|gap| format!("in {name}, {gap}")));
        for mut section in other.sections {
            shift(&mut section.span);
            section.grids.iter_mut().for_each(|grid| shift(&mut grid.span));
            section.part = Some(section.part.map_or(name.to_owned(), |part| format!("{name}#{part}")));
            self.sections.push(section);
        }
    }

    /// The gaps that a reader would have seen.
    pub(super) fn unread(&self) -> Vec<String> {
        self.gaps.iter().filter(|gap| !gap.contains("hidden")).cloned().collect()
    }

    pub(super) fn text_of(&self, section: &Section) -> &str {
        &self.text[section.span.clone()]
    }

    pub(super) fn grids<'a>(&self, section: &'a Section) -> Result<&'a [Grid], String> {
        let Some(syntax) = section.syntax else { return Ok(&section.grids) };
        let parse = || {
            let mut grids = syntax.grids(self.text_of(section))?;
            for grid in &mut grids {
                grid.span = grid.span.start + section.span.start..grid.span.end + section.span.start;
            }
            Ok(grids)
        };
        section.parsed.get_or_init(parse).as_deref().map_err(String::clone)
    }

    /// Where the byte at `offset` stands.
    pub(super) fn place_at(&self, offset: usize) -> Option<Place> {
        let section = self.sections.get(self.sections.partition_point(|section| section.span.end <= offset))?;
        let lines = memchr::memchr_iter(b'\n', self.text.as_bytes().get(section.span.start..offset)?).count();
        Some(section.place.after(lines))
    }

    /// Roughly the memory that it takes.
    pub(super) fn weight(&self) -> usize {
        self.text.len() + self.sections.iter().flat_map(|section| &section.grids).map(Grid::weight).sum::<usize>()
    }
}

impl Section {
    /// What it is called as a source.
    pub(super) fn name(&self, file: &str) -> String {
        self.part.as_ref().map_or(file.to_owned(), |part| format!("{file}#{part}"))
    }

    /// Whether it is meant to be rows and nothing else.
    pub(super) fn is_sheet(&self) -> bool {
        matches!(self.place, Place::Row(_))
    }

    /// Whether its tables stand amid text.
    pub(super) fn is_prose(&self) -> bool {
        !self.is_sheet() && self.syntax != Some(Format::Json)
    }
}
