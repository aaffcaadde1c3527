//! What took long to work out from a user's files or tools, kept between runs. It is for that user alone, and bounded in size
//! and age. It is only a cache, so no fault of its own ever fails a call.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use crate::base::files::{cache_folder, create_private_folder, private, replace_file};

const MAX_BYTES: u64 = 512 << 20;
const DAY: Duration = Duration::from_secs(86_400);
/// The text of a file that is gone does not stay for ever.
const MAX_DAYS: u32 = 30;

pub(crate) struct Store {
    /// `None` without a home folder.
    folder: Option<PathBuf>,
    most: u64,
    /// The bytes that may be written before it is pruned again.
    room: AtomicU64,
}

impl Store {
    /// The one of this name in the cache folder.
    pub(crate) fn usual(name: &str) -> Self {
        Self::new(cache_folder().ok().map(|cache| cache.join(name)), MAX_BYTES)
    }

    pub(crate) fn new(folder: Option<PathBuf>, most: u64) -> Self {
        Self { folder, most, room: AtomicU64::new(0) }
    }

    pub(crate) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.folder.as_ref()?.join(key);
        let bytes = fs::read(&path).ok()?;
        // Its time is that of its last use.
        if path
            .metadata()
            .and_then(|about| about.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY))
        {
            let _ = File::options().append(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(bytes)
    }

    pub(crate) fn put(&self, key: &str, bytes: &[u8]) {
        self.make_room(key, bytes).map(|path| replace_file(&path, bytes));
    }

    pub(crate) fn append(&self, key: &str, bytes: &[u8]) {
        self.make_room(key, bytes).map(|path| private().create(true).append(true).open(path)?.write_all(bytes));
    }

    /// Frees an eighth of the store at a time, beginning with what was used longest ago.
    fn make_room(&self, key: &str, bytes: &[u8]) -> Option<PathBuf> {
        let (size, step) = (bytes.len() as u64, self.most / 8);
        let folder = self.folder.as_ref().filter(|_| size <= self.most / 2)?;
        if self.room.try_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(size)).is_err() {
            create_private_folder(folder).ok()?;
            let about =
                |entry: fs::DirEntry| entry.metadata().and_then(|it| Ok((it.modified()?, it.len(), entry.path())));
            let mut entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().flat_map(about).collect();
            entries.sort();
            let mut total = size + step;
            for (time, size, path) in entries.into_iter().rev() {
                total += size;
                if total > self.most || time.elapsed().is_ok_and(|age| age > MAX_DAYS * DAY) {
                    let _ = fs::remove_file(path);
                }
            }
            self.room.store(step, Ordering::Relaxed);
        }
        Some(folder.join(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_size_and_keeps_the_latest() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Some(folder.path().join("kept")), 8_000);
        for n in 0..60 {
            store.put(&format!("{n:02}"), &[0; 500]);
            assert!(fs::read_dir(folder.path().join("kept")).unwrap().count() * 500 <= 8_000);
        }
        assert!(store.get("59").is_some() && store.get("00").is_none());
    }
}
