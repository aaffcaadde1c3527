//! Texts and slides of office programs. `anydoc` reads them, once what it would run together has been set apart.

pub(super) mod open_document;
mod rich_text;
pub(super) mod runs;

use anydoc::ConvertError;
use anydoc::model::{Block, CellSlot, Inline, Note, Table, checkbox_text};

use super::package::{COMPOUND_FILE, Package};
use super::plot::Plot;
use super::{damaged, encrypted, marks};
use crate::servers::documents::document::Document;
use crate::servers::notes::Place;

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut margins = String::new();
    let bytes = match bytes {
        _ if bytes.starts_with(COMPOUND_FILE) => return Err(encrypted()),
        _ if bytes.starts_with(b"{\\rtf") => rich_text::reveal(bytes).into(),
        _ => {
            let mut package = Package::open(bytes)?;
            open_document::reveal(&mut package)?;
            runs::mend_namespace(&mut package)?;
            runs::reveal(&mut package)?;
            margins = runs::headers_and_footers(&mut package)?;
            package.packed()?
        }
    };
    let source = anydoc::to_document(&bytes, None).map_err(|error| match error {
        ConvertError::Encrypted => encrypted(),
        ConvertError::ResourceLimit { detail, .. } => format!("it is too large to read ({detail}); split it"),
        ConvertError::Unsupported(_) => damaged("it holds no document"),
        error => damaged(error),
    })?;
    let (mut document, reader) = (Document::default(), Reader(&source.notes));
    reader.blocks(&source.blocks, "", &mut document)?;
    for (number, note) in (1..).zip(&source.notes) {
        reader.blocks(&note.blocks, &format!("{} ", marks::note(number)), &mut document)?;
    }
    document.say(&margins);
    if document.text.is_empty() && !source.assets.is_empty() {
        return Err("it holds only pictures; run OCR on it".into());
    }
    document.close(Place::Paragraph(1), None);
    Ok(document)
}

/// With the footnotes and endnotes, which are numbered in their order.
struct Reader<'a>(&'a [Note]);

impl Reader<'_> {
    /// `label`, such as a clause's number, goes before the first line.
    fn blocks(&self, blocks: &[Block], mut label: &str, document: &mut Document) -> Result<(), String> {
        for block in blocks {
            let label = std::mem::take(&mut label);
            match block {
                Block::Heading { content, .. } | Block::Paragraph(content) => {
                    document.say(&format!("{label}{}", self.inlines(content).trim_start()));
                }
                Block::CodeBlock { text, .. } => document.say(&format!("{label}{text}")),
                Block::Math(formula) => document.say(&format!("{label}\\({formula}\\)")),
                Block::BlockQuote(inner) => self.blocks(inner, label, document)?,
                Block::List(list) => {
                    for (number, item) in (list.start..).zip(&list.items) {
                        let own = item.marker_label.clone().unwrap_or_else(|| list.marker.label(number));
                        self.blocks(&item.blocks, &format!("{own} "), document)?;
                    }
                }
                Block::Table(table) => self.table(table, document)?,
                Block::Rule => {}
            }
        }
        Ok(())
    }

    fn inlines(&self, inlines: &[Inline]) -> String {
        let is_struck = |inline: &Inline| matches!(inline, Inline::Text { style, .. } if style.strike);
        let mut line = String::new();
        for run in inlines.chunk_by(|a, b| is_struck(a) == is_struck(b)) {
            let text: String = run.iter().map(|inline| self.inline(inline)).collect();
            line += &if is_struck(&run[0]) { marks::struck(&text) } else { text };
        }
        line
    }

    fn inline(&self, inline: &Inline) -> String {
        match inline {
            Inline::Text { text, .. } => text.clone(),
            Inline::Link { content, .. } => self.inlines(content),
            Inline::NoteRef(id) => {
                (1..).zip(self.0).find(|it| it.1.id == *id).map(|it| marks::note(it.0)).unwrap_or_default()
            }
            Inline::LineBreak => "\n".into(),
            Inline::Math(formula) => format!("\\({formula}\\)"),
            Inline::Checkbox(is_checked) => format!("{} ", checkbox_text(*is_checked)),
            Inline::Image { .. } | Inline::Anchor(_) => String::new(),
        }
    }

    fn table(&self, table: &Table, document: &mut Document) -> Result<(), String> {
        let mut cells = Vec::new();
        for (row, slots) in (0_u32..).zip(&table.grid) {
            for (column, slot) in (0..).zip(slots) {
                if let CellSlot::Origin(cell) = slot {
                    cells.push(((row, column), cell));
                }
            }
        }
        let is_frame =
            cells.len() == 1 || cells.iter().flat_map(|it| &it.1.blocks).any(|it| matches!(it, Block::Table(_)));
        let mut plot = Plot::default();
        for (position, cell) in cells {
            if is_frame {
                self.blocks(&cell.blocks, "", document)?;
                continue;
            }
            let (mut inner, mut text) = (Document::default(), String::new());
            self.blocks(&cell.blocks, "", &mut inner)?;
            inner.text.lines().for_each(|line| marks::join(&mut text, line));
            plot.put(position, text, None)?;
            plot.merge(position, position.0.saturating_add(cell.row_span.saturating_sub(1)));
        }
        document.add_table(plot.into_grid()?);
        Ok(())
    }
}
