//! The zip archives of XML in which office programs save their files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{Cursor, Read, Write};
use std::ops::Range;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{check_unpacked, damaged};
use crate::base::files::decode;

/// Office's older container begins so. It also wraps an encrypted file.
pub(super) const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

pub(super) struct Package<'a> {
    bytes: &'a [u8],
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The parts that have been rewritten.
    changed: HashMap<String, String>,
}

pub(super) enum Piece<'a> {
    Open(Tag<'a>),
    Close(&'a str),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub(super) struct Tag<'a> {
    /// Without its prefix.
    pub(super) name: &'a str,
    start: &'a BytesStart<'a>,
}

/// A span of a part's XML, and what takes its place.
pub(super) type Edit = (Range<usize>, String);

impl<'a> Package<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self, String> {
        let (mut archive, mut unpacked) = (ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?, 0);
        for index in 0..archive.len() {
            check_unpacked(archive.by_index(index).map_err(damaged)?, &mut unpacked)?;
        }
        Ok(Self { bytes, archive, changed: HashMap::new() })
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.archive.file_names().flatten().map(Cow::into_owned).collect()
    }

    /// A part that is missing is empty.
    pub(super) fn part(&mut self, name: &str) -> Result<String, String> {
        if let Some(xml) = self.changed.get(name) {
            return Ok(xml.clone());
        }
        let mut bytes = Vec::new();
        if let Ok(mut part) = self.archive.by_name(name) {
            part.read_to_end(&mut bytes).map_err(damaged)?;
        }
        decode(&bytes).map_err(damaged)
    }

    /// The edits are in the order of their spans.
    pub(super) fn edit(&mut self, name: &str, xml: &str, edits: Vec<Edit>) {
        let (mut edited, mut done) = (String::new(), 0);
        for (span, text) in &edits {
            edited.extend([xml.get(done..span.start).unwrap_or_default(), text]);
            done = span.end;
        }
        if !edits.is_empty() {
            self.changed.insert(name.to_owned(), edited + &xml[done..]);
        }
    }

    /// The file, with its edits.
    pub(super) fn packed(&mut self) -> Result<Cow<'a, [u8]>, String> {
        if self.changed.is_empty() {
            return Ok(self.bytes.into());
        }
        let mut packed = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for name in self.names() {
            if let Some(xml) = self.changed.get(&name) {
                packed.start_file(&name, stored).map_err(damaged)?;
                packed.write_all(xml.replacen("UTF-16", "UTF-8", 1).as_bytes()).map_err(damaged)?;
            } else {
                packed.raw_copy_file(self.archive.by_name(&name).map_err(damaged)?).map_err(damaged)?;
            }
        }
        Ok(packed.finish().map_err(damaged)?.into_inner().into())
    }
}

impl Tag<'_> {
    /// An attribute, by its name without a prefix.
    pub(super) fn get(self, name: &str) -> Option<String> {
        let found =
            self.start.attributes().with_checks(false).flatten().find(|it| it.key.local_name().as_ref() == name)?;
        unescape(&found.value).ok().map(Cow::into_owned)
    }

    pub(super) fn number(self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok()
    }

    pub(super) fn is_set(self, name: &str) -> bool {
        self.get(name).is_some_and(|value| ["1", "true"].contains(&&*value))
    }
}

/// Visits each piece of `xml` with its span.
pub(super) fn walk(xml: &str, mut visit: impl FnMut(Piece, Range<usize>)) -> Result<(), String> {
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(damaged)?;
        let span = start..reader.buffer_position() as usize;
        match event {
            Event::Start(start) => visit(Piece::Open(Tag { name: start.local_name().as_ref(), start: &start }), span),
            Event::End(end) => visit(Piece::Close(end.local_name().as_ref()), span),
            Event::Text(text) => visit(Piece::Text(&text.xml10_content()), span),
            Event::GeneralRef(_) => visit(Piece::Text(&unescape(&xml[span.clone()]).map_err(damaged)?), span),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// Visits the tags of one name.
pub(super) fn each(xml: &str, name: &str, mut visit: impl FnMut(Tag)) -> Result<(), String> {
    walk(xml, |piece, _| match piece {
        Piece::Open(tag) if tag.name == name => visit(tag),
        _ => {}
    })
}
