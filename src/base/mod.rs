//! Plumbing that knows nothing of runs, models or tools.

pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod hub;
pub(crate) mod journal;
pub(crate) mod lock;
pub(crate) mod progress;
pub(crate) mod secrets;
pub(crate) mod store;
