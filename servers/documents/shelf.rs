//! The documents of a folder. What took a parser to read is kept, in memory and between runs, until its file changes.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use lru::LruCache;

use super::document::Document;
use super::folder::{Folder, Stamp};
use super::formats::{Format, READERS, isolation};
use crate::base::lock::locked;
use crate::base::store::Store;
use crate::text::digest;

const MAX_KEPT_BYTES: usize = 256 << 20;

type Opened = Result<Arc<Document>, String>;
type Kept = LruCache<String, (Stamp, Opened)>;

pub(super) struct Shelf {
    pub(super) folder: Folder,
    /// The program that runs parsers apart from this process.
    parser: Option<PathBuf>,
    store: Store,
    /// With the bytes that it holds.
    kept: Mutex<(Kept, usize)>,
    /// How many files of the present pass have been opened, and how many it has.
    pass: [AtomicUsize; 2],
}

impl Shelf {
    pub(super) fn new(folder: Folder, parser: Option<PathBuf>) -> Self {
        Self {
            folder,
            parser,
            store: Store::usual("documents"),
            kept: Mutex::new((Kept::unbounded(), 0)),
            pass: Default::default(),
        }
    }

    /// Begins a pass over this many files.
    pub(super) fn expect(&self, files: usize) {
        self.pass.iter().zip([0, files]).for_each(|(count, value)| count.store(value, Ordering::Relaxed));
    }

    pub(super) fn progress(&self) -> (usize, usize) {
        let [done, total] = self.pass.each_ref().map(|count| count.load(Ordering::Relaxed));
        (done.min(total), total)
    }

    /// The listed name that `name` stands for, and that document.
    pub(super) fn named(&self, name: &str) -> Result<(String, Arc<Document>), String> {
        let name = self.folder.resolve(name)?;
        let document = self.open(&name).map_err(|cause| format!("Cannot read {name}: {cause}."))?;
        Ok((name, document))
    }

    /// A listed document, or the cause why there is none.
    pub(super) fn open(&self, name: &str) -> Opened {
        let opened = match self.folder.format_of(name) {
            Some(format) if !format.is_plain() => self.recall(name, format),
            _ => self.open_once(name).map(Arc::new),
        };
        self.pass[0].fetch_add(1, Ordering::Relaxed);
        opened
    }

    /// The same for one that will not be wanted again, and so is not kept in memory.
    pub(super) fn open_once(&self, name: &str) -> Result<Document, String> {
        let (format, bytes) = (self.folder.format_of(name).ok_or("its format is not known")?, self.folder.read(name)?);
        if format.is_plain() { format.parse(&bytes) } else { self.parse(format, &bytes)? }
    }

    fn recall(&self, name: &str, format: Format) -> Opened {
        let stamp = self.folder.stamp(name)?;
        if let Some((_, opened)) = locked(&self.kept).0.get(name).filter(|(then, _)| *then == stamp) {
            return opened.clone();
        }
        let opened = self.parse(format, &self.folder.read(name)?)?.map(Arc::new);
        let size = |opened: &Opened| opened.as_ref().map_or(0, |document| document.weight());
        let (documents, bytes) = &mut *locked(&self.kept);
        *bytes += size(&opened);
        *bytes -= documents.put(name.to_owned(), (stamp, opened.clone())).map_or(0, |(_, old)| size(&old));
        while *bytes > MAX_KEPT_BYTES
            && documents.len() > 1
            && let Some((_, (_, oldest))) = documents.pop_lru()
        {
            *bytes -= size(&oldest);
        }
        opened
    }

    /// It is stored under its bytes, so that no clock and no name can make a stale one pass.
    fn parse(&self, format: Format, bytes: &[u8]) -> Result<Result<Document, String>, String> {
        let key = format!("{}-{format:?}-{READERS}-{}", digest(bytes), env!("CARGO_PKG_VERSION"));
        if let Some(stored) = self.store.get(&key).and_then(|stored| serde_json::from_slice(&stored).ok()) {
            return Ok(stored);
        }
        let parsed = isolation::parse(format, bytes, self.parser.as_deref())?;
        // A parser that died may only have lacked memory.
        if !parsed.as_ref().is_err_and(|cause| cause == isolation::FAILED) {
            self.store.put(&key, &serde_json::to_vec(&parsed).unwrap_or_default());
        }
        Ok(parsed)
    }
}
