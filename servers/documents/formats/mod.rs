//! Turns a file's bytes into text.

pub(crate) mod isolation;
mod office;
mod pdf;

use std::io::{self, Read};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::servers::notes::Place;

/// What a compressed file may hold.
const MAX_UNPACKED_MB: u64 = 256;
/// Wide enough that no paragraph is wrapped.
const HTML_COLUMNS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
    Text,
    Delimited,
    Json,
    Html,
    Pdf,
    Docx,
    Xlsx,
}

/// A file's text, in its pages or sheets.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Content {
    pub(super) text: String,
    pub(super) sections: Vec<Section>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Section {
    pub(super) span: Range<usize>,
    pub(super) place: Place,
    /// Its name, in a workbook of several.
    pub(super) sheet: Option<String>,
}

impl Format {
    pub(crate) fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "txt" | "text" | "log" => Self::Text,
            "csv" | "tsv" => Self::Delimited,
            "json" => Self::Json,
            "html" | "htm" => Self::Html,
            "pdf" => Self::Pdf,
            "docx" => Self::Docx,
            "xlsx" | "xlsm" => Self::Xlsx,
            _ => return None,
        })
    }

    /// Whether it needs no parser, and so is quick and safe to read.
    pub(super) fn is_plain(self) -> bool {
        matches!(self, Self::Text | Self::Delimited | Self::Json)
    }

    pub(super) fn may_be_a_table(self) -> bool {
        matches!(self, Self::Delimited | Self::Json | Self::Xlsx)
    }

    /// The content, or the cause why there is none.
    pub(super) fn parse(self, bytes: &[u8]) -> Result<Content, String> {
        match self {
            Self::Text | Self::Json => Ok(Content::whole(decode(bytes)?, Place::Line(1))),
            Self::Delimited => Ok(Content::whole(decode(bytes)?, Place::Row(1))),
            Self::Html => {
                let layout = html2text::config::plain_no_decorate().no_table_borders().allow_width_overflow();
                let text = layout.string_from_read(decode(bytes)?.as_bytes(), HTML_COLUMNS).map_err(damaged)?;
                Ok(Content::paragraphs(&text))
            }
            Self::Pdf => pdf::pages(bytes),
            Self::Docx => office::document(bytes),
            Self::Xlsx => office::workbook(bytes),
        }
    }
}

impl Content {
    fn whole(text: String, place: Place) -> Self {
        Self { sections: vec![Section { span: 0..text.len(), place, sheet: None }], text }
    }

    fn paragraphs(text: &str) -> Self {
        let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        Self::whole(lines.join("\n"), Place::Paragraph(1))
    }

    /// Makes a section of the text that has been added since the last one.
    fn close_section(&mut self, place: Place, sheet: Option<String>) {
        let start = self.sections.last().map_or(0, |last| last.span.end);
        self.sections.push(Section { span: start..self.text.len(), place, sheet });
    }
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, malformed) if malformed || text.contains('\0') => {
            Err("its encoding is not UTF-8; save it as UTF-8".into())
        }
        (text, ..) if text.contains('\r') => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        (text, ..) => Ok(text.into_owned()),
    }
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is damaged: {cause}")
}

fn encrypted() -> String {
    "it is encrypted; save it without a password".into()
}

fn too_large() -> String {
    format!("it unpacks to more than {MAX_UNPACKED_MB} MB; split it")
}

/// Unpacks without keeping anything, since a compressed stream may lie about its size.
fn check_unpacked(stream: impl Read, total: &mut u64) -> Result<(), String> {
    let mut stream = stream.take((MAX_UNPACKED_MB << 20) + 1 - *total);
    let room = stream.limit();
    // Damage is the parser's to report.
    let _ = io::copy(&mut stream, &mut io::sink());
    *total += room - stream.limit();
    if stream.limit() == 0 { Err(too_large()) } else { Ok(()) }
}
