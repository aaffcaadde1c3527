/// A fault in the settings, the catalog or the request, found before a run begins.
///
/// Once a run has begun, every ending is a [`Summary`](crate::Summary). The text says what to do.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Builds an [`Error`] as `format!` builds a string.
macro_rules! fault {
    ($($part:tt)*) => { $crate::Error(format!($($part)*)) };
}
pub(crate) use fault;
