//! The documents as plain text with places, for work that needs no tool.

use std::io;
use std::path::PathBuf;

use super::folder::Folder;
use super::grid::Grid;
use super::origins::Origins;
use super::reading::check_length;
use super::reply::Reply;
use super::shelf::Shelf;
use crate::servers::notes::Notes;
use crate::text::digest;

pub(crate) struct Reader(Shelf);

impl Reader {
    /// Parsers run in `parser`, which is jevex's own program.
    pub(crate) fn open(origins: &Origins, parser: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self(Shelf::new(Folder::open(origins)?, parser)))
    }

    /// The name of each document, and each other file with the cause why it is none.
    pub(crate) fn list(&self) -> Result<(Vec<String>, Vec<super::folder::Skipped>), String> {
        self.0.folder.list().map(|listing| (listing.documents, listing.skipped))
    }

    /// It changes when the file does.
    pub(crate) fn digest(&self, name: &str) -> String {
        self.0.folder.read(name).map(digest).unwrap_or_default()
    }

    pub(crate) fn read(&self, name: &str) -> Result<(String, Notes), String> {
        let document = self.0.open_once(name).map_err(|cause| format!("Cannot read {name}: {cause}."))?;
        check_length(name, document.text.len())?;
        let mut reply = Reply::default();
        for section in &document.sections {
            match document.grids(section) {
                Ok([grid @ Grid { separator: Some(_), .. }]) => reply.quote_rows(&section.name(name), grid),
                _ => reply.quote(&section.name(name), document.text_of(section), section.place.clone()),
            }
        }
        reply.lacks(&document.unread());
        Ok(reply.into_parts())
    }
}
