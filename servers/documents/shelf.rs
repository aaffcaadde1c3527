//! The contents of a folder's files. What took a parser to read is kept until its file changes.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use lru::LruCache;

use super::folder::{Folder, Stamp};
use super::formats::{Content, Format, isolation};

const MAX_KEPT_BYTES: usize = 256 << 20;

type Opened = Result<Arc<Content>, String>;
type Kept = LruCache<String, (Stamp, Opened)>;

pub(super) struct Shelf {
    pub(super) folder: Folder,
    /// The program that runs parsers apart from this process.
    extractor: Option<PathBuf>,
    /// With the bytes of text that it holds.
    kept: Mutex<(Kept, usize)>,
}

impl Shelf {
    pub(super) fn new(folder: Folder, extractor: Option<PathBuf>) -> Self {
        Self { folder, extractor, kept: Mutex::new((Kept::unbounded(), 0)) }
    }

    /// The content of a listed document, or the cause why there is none.
    pub(super) fn open(&self, name: &str) -> Opened {
        let format = Format::of(name).ok_or("its format is not known")?;
        if format.is_plain() {
            return format.parse(&self.folder.read(name)?).map(Arc::new);
        }
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = self.folder.stamp(name)?;
        if let Some((_, opened)) = kept().0.get(name).filter(|(then, _)| *then == stamp) {
            return opened.clone();
        }
        let opened = isolation::parse(format, &self.folder.read(name)?, self.extractor.as_deref())?.map(Arc::new);
        let size = |opened: &Opened| opened.as_ref().map_or(0, |content| content.text.len());
        let (contents, bytes) = &mut *kept();
        *bytes += size(&opened);
        *bytes -= contents.put(name.to_owned(), (stamp, opened.clone())).map_or(0, |(_, old)| size(&old));
        while *bytes > MAX_KEPT_BYTES
            && contents.len() > 1
            && let Some((_, (_, oldest))) = contents.pop_lru()
        {
            *bytes -= size(&oldest);
        }
        opened
    }
}
