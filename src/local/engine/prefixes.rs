//! Evaluated prompt prefixes on disk. They hold no request and no document, and losing one
//! only costs time, so no failure here is an error.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use llama_cpp_2::token::LlamaToken;

use super::store::identity;
use crate::base::files::cache_folder;
use crate::base::progress::{Progress, Update};
use crate::text::digest;

/// A catalog has about ten, of up to 60 MB each.
const KEPT: usize = 24;

pub(super) struct Prefixes {
    folder: Option<PathBuf>,
    model: String,
    progress: Progress,
}

impl Prefixes {
    pub(super) fn of(model: &Path, progress: Progress) -> Self {
        Self { folder: cache_folder().ok().map(|cache| cache.join("prefixes")), model: identity(model), progress }
    }

    pub(super) fn find(&self, tokens: &[LlamaToken]) -> Option<PathBuf> {
        let path = self.path(tokens)?;
        let file = fs::File::open(&path).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Some(path)
    }

    pub(super) fn announce(&self, tokens: &[LlamaToken]) {
        let count = tokens.len();
        (self.progress)(Update::Notice(&format!(
            "Reading {count} tokens of instructions, once. Later runs skip this."
        )));
    }

    /// Stores what `save` writes, whole or not at all, and drops the least recently used.
    pub(super) fn keep(&self, tokens: &[LlamaToken], save: impl FnOnce(&Path) -> bool) -> Option<()> {
        let folder = self.folder.as_ref()?;
        fs::create_dir_all(folder).ok()?;
        let partial = tempfile::NamedTempFile::new_in(folder).ok()?;
        save(partial.path()).then_some(())?;
        partial.persist(self.path(tokens)?).ok()?;
        let mut files: Vec<_> = fs::read_dir(folder).ok()?.flatten().collect();
        files.sort_by_cached_key(|file| file.metadata().and_then(|about| about.modified()).ok());
        files.iter().rev().skip(KEPT).try_for_each(|file| fs::remove_file(file.path())).ok()
    }

    fn path(&self, tokens: &[LlamaToken]) -> Option<PathBuf> {
        let key = format!("{} {} {tokens:?}", env!("CARGO_PKG_VERSION"), self.model);
        Some(self.folder.as_ref()?.join(&digest(key)[..32]))
    }
}
