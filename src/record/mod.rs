//! The vocabulary of a trace. It imports no loop, so the format changes only when someone means it to.

mod event;
mod extras;
mod limits;
mod problem;
mod summary;
mod write;

pub use self::event::Record;
pub(crate) use self::event::{
    Event, Exchange, FORMAT, Note, Noted, Observation, READMITTED, Resume, Shadowed, Start, Versions,
};
pub(crate) use self::extras::Extras;
pub use self::limits::Limits;
pub(crate) use self::limits::{Budgets, check_request};
pub(crate) use self::problem::Problem;
pub(crate) use self::summary::Outcome;
pub use self::summary::{Citation, Models, Status, Summary};
pub use self::write::{Write, WriteOutcome};
