//! Turns a file's bytes into a document.

mod delimited;
mod html;
pub(crate) mod isolation;
pub(super) mod json;
mod mail;
mod markdown;
pub(super) mod marks;
mod office;
mod package;
mod pdf;
mod plot;
#[cfg(test)]
pub(super) mod samples;
mod sheets;

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::grid::Grid;
use crate::base::files;
use crate::servers::notes::Place;

/// Raise it when a reader's results change, so that stored ones are made again.
pub(super) const READERS: u32 = 1;
/// What a compressed file may hold.
const MAX_UNPACKED_MB: u64 = 256;
const MAX_CELLS: usize = 20_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Format {
    Text,
    Delimited,
    Json,
    Html,
    Mail,
    Pdf,
    /// Word, PowerPoint, their OpenDocument kin, and RTF.
    Office,
    Workbook,
}

impl Format {
    pub(crate) fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "txt" | "text" | "log" => Self::Text,
            "csv" | "tsv" => Self::Delimited,
            "json" => Self::Json,
            "html" | "htm" => Self::Html,
            "eml" => Self::Mail,
            "pdf" => Self::Pdf,
            "docx" | "docm" | "odt" | "rtf" | "pptx" | "odp" => Self::Office,
            "xlsx" | "xlsm" | "xls" | "ods" => Self::Workbook,
            _ => return None,
        })
    }

    /// Whether it needs no parser, and so is quick and safe to read.
    pub(super) fn is_plain(self) -> bool {
        matches!(self, Self::Text | Self::Delimited | Self::Json)
    }

    /// The document, or the cause why there is none.
    pub(super) fn parse(self, bytes: &[u8]) -> Result<Document, String> {
        match self {
            Self::Text | Self::Json => Ok(Document::plain(decode(bytes)?, self, Place::Line(1))),
            Self::Delimited => Ok(Document::plain(decode(bytes)?, self, Place::Row(1))),
            Self::Html => {
                let mut document = Document::default();
                html::read(&decode(bytes)?, &mut document)?;
                document.close(Place::Paragraph(1), None);
                Ok(document)
            }
            Self::Mail => mail::read(bytes),
            Self::Pdf => pdf::read(bytes),
            Self::Office => office::read(bytes),
            Self::Workbook => sheets::read(bytes),
        }
    }

    /// The tables of a plain text.
    pub(super) fn grids(self, text: &str) -> Result<Vec<Grid>, String> {
        let mut whole = match self {
            Self::Delimited => delimited::read(text)?,
            Self::Json => json::read(text)?,
            _ => return Ok(markdown::tables(text)),
        };
        whole.span = 0..text.len();
        Ok(vec![whole])
    }
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let text = files::decode(bytes).map_err(|error| error.to_string())?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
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

fn too_many_cells() -> String {
    format!("it has a table of more than {} million cells; split it", MAX_CELLS / 1_000_000)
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

#[cfg(test)]
mod tests;
