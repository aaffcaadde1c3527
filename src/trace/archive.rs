//! The folder in which the command keeps the trace of each run, within a bound on size.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use chrono::{NaiveDateTime, Utc};

const NAME: &str = "%Y-%m-%d-%H%M%S%.6f";
/// It keeps pruning and listing quick.
const MAX_TRACES: usize = 2_000;

#[derive(Clone)]
pub(crate) struct Archive {
    folder: PathBuf,
    max_bytes: u64,
}

struct Entry {
    path: PathBuf,
    /// Zero for a link, whose trace is the user's own.
    bytes: u64,
    changed: SystemTime,
}

impl Archive {
    pub(crate) fn new(folder: PathBuf, max_bytes: u64) -> Self {
        Self { folder, max_bytes }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// A name for a new trace, in a folder that can take it.
    pub(crate) fn new_path(&self) -> io::Result<PathBuf> {
        crate::base::files::create_private_folder(&self.folder)?;
        tempfile::tempfile_in(&self.folder)?;
        Ok(self.folder.join(format!("{}-{}.jsonl", Utc::now().format(NAME), std::process::id())))
    }

    /// Takes note of a trace that lies elsewhere, so that it counts as the last one too.
    pub(crate) fn link(&self, trace: &Path) -> io::Result<()> {
        let trace = std::path::absolute(trace)?;
        #[cfg(unix)]
        return std::os::unix::fs::symlink(trace, self.new_path()?);
        #[cfg(windows)]
        return std::os::windows::fs::symlink_file(trace, self.new_path()?);
    }

    /// The traces, the one written last first.
    pub(crate) fn traces(&self) -> Vec<PathBuf> {
        let real = self.entries().into_iter().filter_map(|entry| entry.path.canonicalize().ok());
        real.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Removes the oldest traces that pass the bound. The latest stays, and so does one that a run is writing.
    pub(crate) fn prune(&self) {
        let mut bytes = 0;
        for (number, entry) in self.entries().into_iter().enumerate() {
            bytes += entry.bytes;
            let is_past = number > 0 && (bytes > self.max_bytes || number >= MAX_TRACES);
            let is_in_use = || File::open(&entry.path).is_ok_and(|file| file.try_lock_shared().is_err());
            if is_past && !is_in_use() {
                // Another jevex may have been quicker.
                let _ = fs::remove_file(&entry.path);
            }
        }
    }

    /// Only files with a name of our making count, since the folder may hold others.
    fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for found in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = found.file_name().display().to_string();
            let time = name.strip_suffix(".jsonl").and_then(|stem| stem.rsplit_once('-')).map(|(time, _)| time);
            if time.is_some_and(|time| NaiveDateTime::parse_from_str(time, NAME).is_ok()) {
                let (path, own) = (found.path(), found.metadata().ok().filter(|own| own.is_file()));
                let changed = path.metadata().and_then(|about| about.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
                entries.push(Entry { path, bytes: own.map_or(0, |own| own.len()), changed });
            }
        }
        entries.sort_by(|a, b| (b.changed, &b.path).cmp(&(a.changed, &a.path)));
        entries
    }
}
