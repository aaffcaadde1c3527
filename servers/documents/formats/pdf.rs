//! The text layer of a PDF.

use flate2::bufread::ZlibDecoder;
use pdf_extract::{Document, MediaBox, OutputDev, OutputError, Transform};

use super::{Content, check_unpacked, damaged, encrypted};
use crate::servers::notes::Place;

/// Gaps, in heights of the type, from which on a space, a column and a line begin.
const SPACE: f64 = 0.15;
const COLUMN: f64 = 1.5;
const LINE: f64 = 0.5;

pub(super) fn pages(bytes: &[u8]) -> Result<Content, String> {
    let mut unpacked = 0;
    for start in memchr::memmem::find_iter(bytes, b"stream").map(|at| at + "stream".len()) {
        let head = &bytes[start.saturating_sub(200)..start];
        // Pictures are never unpacked.
        if !head.ends_with(b"endstream") && memchr::memmem::find(head, b"/Image").is_none() {
            check_unpacked(ZlibDecoder::new(bytes[start..].trim_ascii_start()), &mut unpacked)?;
        }
    }
    let mut document = Document::load_mem(bytes).map_err(damaged)?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|_| encrypted())?;
    }
    let mut typist = Typist::default();
    pdf_extract::output_doc(&document, &mut typist).map_err(damaged)?;
    let Typist { mut content, blank_pages, .. } = typist;
    match blank_pages {
        _ if content.sections.is_empty() => return Err(damaged("it has no pages")),
        all if all == content.sections.len() => return Err("it is scanned and has no text layer; run OCR on it".into()),
        0 => {}
        some => {
            content.text += &format!("[Pages without a text layer, which were not read: {some}]\n");
            content.close_section(Place::Whole("pages without text".into()), None);
        }
    }
    Ok(content)
}

/// Writes a line for each line of type, with a tab between the cells of a table.
#[derive(Default)]
struct Typist {
    content: Content,
    /// Where the last letter on this page ended.
    last: Option<(f64, f64)>,
    blank_pages: usize,
}

impl OutputDev for Typist {
    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        _: f64,
        size: f64,
        letter: &str,
    ) -> Result<(), OutputError> {
        let scale = at.m11.hypot(at.m12);
        // Along and across the line, so that a turned page reads the same.
        let (x, y) = ((at.m31 * at.m11 + at.m32 * at.m12) / scale, (at.m32 * at.m11 - at.m31 * at.m12) / scale);
        let (height, text) = (size.abs() * scale, &mut self.content.text);
        match self.last.replace((x + width * height, y)).map(|(end, line)| ((x - end) / height, (y - line) / height)) {
            Some((_, drop)) if drop.abs() > LINE => text.push('\n'),
            Some((gap, _)) if gap.abs() > COLUMN => text.push('\t'),
            Some((gap, _)) if gap > SPACE && letter != " " && !text.ends_with(' ') => text.push(' '),
            _ => {}
        }
        text.push_str(letter);
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        self.blank_pages += usize::from(self.last.take().is_none());
        self.content.text.push('\n');
        self.content.close_section(Place::Page(self.content.sections.len() + 1), None);
        Ok(())
    }

    fn begin_page(&mut self, _: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Result<(), OutputError> {
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}
