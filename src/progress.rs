//! Word of slow work, such as a download, for whoever shows it.

use std::sync::Arc;

#[cfg_attr(not(feature = "local"), expect(dead_code))]
pub(crate) enum Update<'a> {
    /// A sentence for the user.
    Notice(&'a str),
    /// How far a task has come, in bytes.
    Bytes { task: &'a str, done: u64, total: u64 },
}

pub(crate) type Progress = Arc<dyn Fn(Update<'_>) + Send + Sync>;
