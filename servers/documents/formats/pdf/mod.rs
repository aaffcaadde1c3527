//! A PDF holds only letters at positions. `hayro` finds those; lines, columns and tables are worked out here.
//!
//! Distances are measured in heights of the type.

mod annotations;
mod columns;
mod lines;
mod page;
mod tables;

use flate2::bufread::ZlibDecoder;
use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};

use self::page::Page;
use super::{check_unpacked, damaged, encrypted};
use crate::servers::documents::document::Document;
use crate::servers::documents::reply::listed;
use crate::servers::notes::Place;

const MAX_PAGES_NAMED: usize = 12;

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    check_streams(bytes)?;
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => encrypted(),
        LoadPdfError::Invalid => damaged("it is no valid PDF"),
    })?;
    let (cache, mut pages, mut unread) = (InterpreterCache::new(), Vec::new(), Vec::new());
    for (number, source) in (1..).zip(pdf.pages().iter()) {
        let mut page = Page::draw(source, &cache)?;
        if let Some(cause) = page.unreadable() {
            unread.push((number.to_string(), cause));
            page.letters.clear();
        }
        pages.push(page);
    }
    if pages.iter().all(|page| page.letters.is_empty()) {
        return Err(unread.first().map_or_else(|| damaged("no page shows anything"), |(_, cause)| (*cause).into()));
    }
    let mut blocks: Vec<_> = pages.iter().map(|page| tables::blocks(page, lines::of(page))).collect();
    let tables = tables::join(&mut blocks, &pages);
    let (mut document, mut spans) = (Document::default(), vec![None; tables.len()]);
    let mut written: Vec<_> = tables.iter().map(tables::Table::rows).collect();
    for (number, (blocks, page)) in (1..).zip(blocks.iter().zip(&pages)) {
        for block in blocks {
            match block {
                tables::Block::Text(line) => document.say(&line.to_string()),
                tables::Block::Part { table, part } => {
                    let (start, grid) = (document.text.len(), &mut written[*table]);
                    for row in grid.parts[*part].clone() {
                        document.say(&grid.grid.row(row).to_string());
                    }
                    let span = spans[*table].get_or_insert(start..start);
                    span.end = document.text.len();
                    // It is kept with the page on which it ends.
                    if *part + 1 == grid.parts.len() {
                        grid.grid.span = span.clone();
                        document.keep_table(std::mem::take(&mut grid.grid));
                    }
                }
                tables::Block::Rows(_) => {}
            }
        }
        page.comments.iter().for_each(|comment| document.say(comment.trim_start()));
        document.close(Place::Page(number), None);
    }
    for alike in unread.chunk_by(|a, b| a.1 == b.1) {
        let numbers: Vec<_> = alike.iter().map(|(number, _)| number.clone()).collect();
        document.gaps.push(format!("page {}: {}", listed(&numbers, MAX_PAGES_NAMED, ", "), alike[0].1));
    }
    Ok(document)
}

fn check_streams(bytes: &[u8]) -> Result<(), String> {
    let mut unpacked = 0;
    for start in memchr::memmem::find_iter(bytes, b"stream").map(|at| at + "stream".len()) {
        let head = &bytes[start.saturating_sub(200)..start];
        // Pictures are never unpacked.
        if !head.ends_with(b"endstream") && memchr::memmem::find(head, b"/Image").is_none() {
            check_unpacked(ZlibDecoder::new(bytes[start..].trim_ascii_start()), &mut unpacked)?;
        }
    }
    Ok(())
}
