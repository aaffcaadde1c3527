//! The state folder. A run is `ID.jsonl`, its trace. While the service owes it work, `ID.order` says which.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::error::fault;
use crate::base::files::{create_private_folder, private, replace_file};
use crate::text::digest;
use crate::{Error, Order, Record, TraceFile};

const ID_DIGITS: usize = 24;

/// The name of a run. It is only hex digits, so it is safe in a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub(super) struct Id(String);

impl Id {
    pub(super) fn fresh() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self::of(&format!("{:?} {}", SystemTime::now(), COUNT.fetch_add(1, Ordering::Relaxed)))
    }

    /// A key always names the same run, so no list of keys need be kept.
    pub(super) fn of(key: &str) -> Self {
        Self(digest(key)[..ID_DIGITS].to_owned())
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let is_id = text.len() == ID_DIGITS && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_id.then(|| Self(text.to_owned()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Accepted {
    /// The request that is being worked on.
    pub(super) request: String,
    #[serde(flatten)]
    pub(super) order: Order,
}

pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display();
        let open =
            || create_private_folder(path).and_then(|()| private().append(true).create(true).open(path.join("lock")));
        let lock =
            open().map_err(|error| fault!(Settings, "cannot keep runs in {name}: {error}. Choose another --state."))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(fault!(Settings, "another service is using {name}; stop it, or choose another --state"));
        }
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    pub(super) fn trace(&self, id: &Id) -> PathBuf {
        self.path.join(&id.0).with_extension("jsonl")
    }

    /// The trace on which `order` is to be carried out, with its records.
    pub(super) fn open_trace(&self, id: &Id, order: &Order) -> Result<(TraceFile, Vec<Record>), Error> {
        let path = self.trace(id);
        if order.after == 0 {
            TraceFile::remove_if_blank(&path);
        }
        if order.after > 0 || path.exists() {
            return TraceFile::reopen(&path);
        }
        Ok((TraceFile::create(&path)?, Vec::new()))
    }

    /// The runs that have a file with this ending, the oldest first.
    pub(super) fn ids(&self, ending: &str) -> io::Result<Vec<Id>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if let Some(id) = entry.file_name().to_string_lossy().strip_suffix(ending).and_then(Id::parse) {
                found.push((entry.metadata()?.modified()?, id));
            }
        }
        found.sort();
        Ok(found.into_iter().map(|(_, id)| id).collect())
    }

    pub(super) fn order(&self, id: &Id) -> io::Result<Accepted> {
        let path = self.order_path(id);
        let read = || io::Result::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
    }

    pub(super) fn keep_order(&self, id: &Id, order: &Accepted) -> io::Result<()> {
        replace_file(&self.order_path(id), &serde_json::to_vec(order)?)
    }

    pub(super) fn remove_order(&self, id: &Id) -> io::Result<()> {
        fs::remove_file(self.order_path(id))
    }

    fn order_path(&self, id: &Id) -> PathBuf {
        self.path.join(&id.0).with_extension("order")
    }
}
