//! Word of slow work, such as a download, for whoever shows it.

use std::sync::Arc;

/// Word of slow work.
#[derive(Debug)]
#[non_exhaustive]
pub enum Update<'a> {
    /// A sentence for the user.
    Notice(&'a str),
    /// How far a task has come.
    Bytes {
        /// The task, in words.
        task: &'a str,
        /// The bytes so far.
        done: u64,
        /// The bytes in all.
        total: u64,
    },
    /// How many files of the documents folder have been read, while that takes long.
    Files {
        /// The files so far.
        done: u64,
        /// The files in all.
        total: u64,
    },
}

pub(crate) type Progress = Arc<dyn Fn(Update<'_>) + Send + Sync>;
