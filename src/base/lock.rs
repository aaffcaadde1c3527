//! Locks that outlive a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For a value that is never left half-changed, so that a panic elsewhere need not spread.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
