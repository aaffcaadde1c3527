//! One folder of documents, and the files beside it. A path of the folder is opened through a capability, so none leaves it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::SystemTime;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::formats::Format;
use super::origins::Origins;
use crate::text::fold;

const MAX_FILE_MB: u64 = 128;
const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 32;

/// It is opened for each use, since the user may put another in its place.
pub(super) struct Folder {
    path: Option<PathBuf>,
    /// By name. Each takes the place of a document of that name in the folder.
    files: HashMap<String, PathBuf>,
}

/// A file's size and the time of its last change.
pub(super) type Stamp = (u64, Option<SystemTime>);

/// What a folder holds, by paths inside it.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) documents: Vec<String>,
    pub(super) skipped: Vec<Skipped>,
}

/// An entry that is not served.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Skipped {
    pub(crate) path: String,
    pub(crate) cause: String,
    pub(crate) is_folder: bool,
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.path, self.cause)
    }
}

impl Folder {
    pub(super) fn open(origins: &Origins) -> io::Result<Self> {
        let path = origins.folder.as_deref().map(std::path::absolute).transpose()?;
        let files = origins.named_files().into_iter().map(|(name, path)| (name, path.to_owned())).collect();
        let folder = Self { path, files };
        if folder.path.is_some() {
            folder.dir()?;
        }
        Ok(folder)
    }

    fn dir(&self) -> io::Result<Dir> {
        let path = self.path.as_ref().ok_or(io::ErrorKind::NotFound)?;
        Dir::open_ambient_dir(path, ambient_authority())
            .map_err(|error| io::Error::new(error.kind(), format!("cannot open {}: {error}", path.display())))
    }

    /// A file that was given by itself is meant to be read, so with any other ending it counts as text.
    pub(super) fn format_of(&self, name: &str) -> Option<Format> {
        Format::of(name).or(self.files.contains_key(name).then_some(Format::Text))
    }

    pub(super) fn list(&self) -> Result<Listing, String> {
        let mut listing = if self.path.is_some() { self.walk()? } else { Listing::default() };
        listing.documents.extend(self.files.keys().cloned());
        listing.documents.sort();
        listing.documents.dedup();
        listing.skipped.sort();
        Ok(listing)
    }

    fn walk(&self) -> Result<Listing, String> {
        let (dir, mut listing) = (self.dir().map_err(|error| error.to_string())?, Listing::default());
        let mut pending = vec![String::new()];
        let mut seen = 0;
        while let Some(prefix) = pending.pop() {
            let entries = match dir.read_dir(format!("./{prefix}")) {
                Ok(entries) => entries,
                Err(error) => {
                    listing.skipped.push(Skipped { path: prefix, cause: error.to_string(), is_folder: true });
                    continue;
                }
            };
            for entry in entries {
                seen += 1;
                if seen > MAX_ENTRIES {
                    return Err(format!("The folder holds more than {MAX_ENTRIES} entries. Choose a smaller one."));
                }
                let entry = entry.map_err(|error| format!("Cannot list ./{prefix}: {error}."))?;
                let name = entry.file_name();
                let path = format!("{prefix}{}", name.to_string_lossy());
                let kind = entry.file_type().ok();
                let (is_folder, is_file) = kind.map_or((false, false), |kind| (kind.is_dir(), kind.is_file()));
                let hidden = name.as_encoded_bytes().starts_with(b".");
                let cause = match (is_folder, is_document(&path)) {
                    // Hidden folders and files belong to programs, and may hold their keys. So do Office's lock files.
                    _ if hidden || name.as_encoded_bytes().starts_with(b"~$") => continue,
                    (false, _) if self.files.contains_key(&path) => continue,
                    _ if name.to_str().is_none() => "its name is not valid Unicode",
                    (true, _) if path.matches('/').count() >= MAX_DEPTH => {
                        &format!("it is nested more than {MAX_DEPTH} folders deep")
                    }
                    (true, _) => {
                        pending.push(path + "/");
                        continue;
                    }
                    (_, false) => "its format is not read",
                    _ if !is_file && !dir.is_file(&path) => "not a plain file inside the folder",
                    _ => {
                        listing.documents.push(path);
                        continue;
                    }
                };
                listing.skipped.push(Skipped { path, cause: cause.to_owned(), is_folder });
            }
        }
        Ok(listing)
    }

    /// The listed name that `name` stands for: itself, or the only one that differs by case,
    /// accents or leading folders. No other path is ever opened.
    pub(super) fn resolve(&self, name: &str) -> Result<String, String> {
        let Listing { documents, skipped } = self.list()?;
        let name = name.strip_prefix("./").unwrap_or(name);
        if documents.iter().any(|document| document == name) {
            return Ok(name.to_owned());
        }
        let wanted = format!("/{}", fold(name));
        let alike = |document: &&String| format!("/{}", fold(document)).ends_with(&wanted);
        match documents.iter().filter(alike).collect::<Vec<_>>().as_slice() {
            [only] => Ok((*only).clone()),
            [] if let Some(entry) = skipped.iter().find(|it| format!("/{}", fold(&it.path)).ends_with(&wanted)) => {
                Err(format!("Cannot read {entry}."))
            }
            [] => Err(format!("The folder has no document named \"{name}\".")),
            [a, b, ..] => Err(format!("\"{name}\" may be {a} or {b}. Give the exact name.")),
        }
    }

    pub(super) fn stamp(&self, name: &str) -> Result<Stamp, String> {
        let stamp = match self.files.get(name) {
            Some(path) => path.metadata().map(|about| (about.len(), about.modified().ok())),
            None => self
                .dir()
                .and_then(|dir| dir.metadata(name))
                .map(|about| (about.len(), about.modified().ok().map(|time| time.into_std()))),
        };
        stamp.map_err(|error| error.to_string())
    }

    /// The bytes of a listed document, or the cause why there are none.
    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        let read = || {
            let file = match self.files.get(name) {
                Some(path) => std::fs::File::open(path)?,
                None => self.dir()?.open(name)?.into_std(),
            };
            let size = file.metadata()?.len();
            if size > MAX_FILE_MB << 20 {
                return Err(io::Error::other(format!("it is larger than {MAX_FILE_MB} MB; split it")));
            }
            let mut bytes = Vec::with_capacity(size as usize);
            file.take(MAX_FILE_MB << 20).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(|error| error.to_string())
    }
}

fn is_document(path: &str) -> bool {
    Format::of(path).is_some()
}
