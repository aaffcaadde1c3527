//! Word documents as paragraphs, and workbooks as one comma-separated table for each sheet.

use std::io::{BufReader, Cursor};

use calamine::{DataRef, Reader, SheetType, Xlsx};
use chrono::NaiveTime;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use zip::ZipArchive;

use super::{Content, MAX_UNPACKED_MB, check_unpacked, damaged, encrypted, too_large};
use crate::servers::notes::Place;

/// Office wraps an encrypted file in its older container, which begins so.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

fn archive(bytes: &[u8]) -> Result<ZipArchive<Cursor<&[u8]>>, String> {
    if bytes.starts_with(COMPOUND_FILE) {
        return Err(encrypted());
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        check_unpacked(archive.by_index(index).map_err(damaged)?, &mut unpacked)?;
    }
    Ok(archive)
}

pub(super) fn document(bytes: &[u8]) -> Result<Content, String> {
    let mut archive = archive(bytes)?;
    let names = archive.file_names().flatten().map(|name| name.into_owned());
    let is_text = |name: &String| {
        let stem = name.trim_end_matches(".xml").trim_end_matches(char::is_numeric);
        ["word/document", "word/footnotes", "word/endnotes", "word/header", "word/footer"].contains(&stem)
    };
    let mut parts: Vec<_> = names.filter(is_text).collect();
    parts.sort();
    if parts.is_empty() {
        return Err(damaged("it holds no document"));
    }
    let mut text = String::new();
    for part in parts {
        let xml = BufReader::new(archive.by_name(&part).map_err(damaged)?);
        read_paragraphs(quick_xml::Reader::from_reader(xml), &mut text).map_err(damaged)?;
    }
    Ok(Content::paragraphs(&text))
}

/// A table's row becomes one line. Deleted text has an element of its own, and so stays out.
fn read_paragraphs(mut xml: quick_xml::Reader<impl std::io::BufRead>, text: &mut String) -> quick_xml::Result<()> {
    let (mut buffer, mut is_text, mut cells) = (Vec::new(), false, 0_usize);
    loop {
        match xml.read_event_into(&mut buffer)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => is_text = true,
                "tc" => cells += 1,
                // A copy for older programs, text that has been moved away, and tab stops.
                "Fallback" | "moveFrom" | "tabs" => _ = xml.read_to_end_into(tag.name(), &mut Vec::new())?,
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => is_text = false,
                "tc" => {
                    cells = cells.saturating_sub(1);
                    text.truncate(text.trim_end_matches(' ').len());
                    text.push('\t');
                }
                "p" if cells > 0 => text.push(' '),
                "p" | "tr" => text.push('\n'),
                _ => {}
            },
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "tab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                _ => {}
            },
            Event::Text(words) if is_text => text.push_str(&words.xml10_content()),
            Event::GeneralRef(name) if is_text => text.push_str(&unescape(&format!("&{};", name.xml10_content()))?),
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
    }
}

pub(super) fn workbook(bytes: &[u8]) -> Result<Content, String> {
    archive(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut content = Content::default();
    for sheet in workbook.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        // Cell by cell, since a grid would take room for every empty one.
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(damaged)?;
        let (start, mut at) = (content.text.len(), (0, 0));
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let Some(value) = shown(cell.get_value()) else { continue };
            let (row, column) = cell.get_position();
            if row >= MAX_ROWS || column >= MAX_COLUMNS || (row, column) < at {
                return Err(damaged("a cell is out of its place"));
            }
            let commas = column - if row > at.0 { 0 } else { at.1 };
            content.text.extend(["\n".repeat((row - at.0) as usize), ",".repeat(commas as usize), value]);
            at = (row, column);
            if content.text.len() as u64 > MAX_UNPACKED_MB << 20 {
                return Err(too_large());
            }
        }
        if content.text.len() > start {
            content.text.push('\n');
            content.close_section(Place::Row(1), Some(sheet.name));
        }
    }
    if let [only] = content.sections.as_mut_slice() {
        only.sheet = None;
    }
    Ok(content)
}

fn shown(value: &DataRef<'_>) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " "));
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        // A spreadsheet shows 15 digits. The rest are the error of binary fractions.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            let minutes = (moment.as_f64() * 24.0 * 60.0).round() as i64;
            let (sign, minutes) = (if minutes < 0 { "-" } else { "" }, minutes.unsigned_abs());
            format!("{sign}{}:{:02}", minutes / 60, minutes % 60)
        }
        DataRef::DateTime(moment) => match moment.as_datetime()? {
            midnight if midnight.time() == NaiveTime::MIN => midnight.date().to_string(),
            moment => moment.format("%Y-%m-%d %H:%M").to_string(),
        },
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quoted(text),
        DataRef::Error(error) => error.to_string(),
    })
}
