//! The names of the rules by which code withholds an option. `run/view/offer.rs` applies them.

use serde::{Deserialize, Serialize};

/// Why an option is not offered. The first five always hold, and the rest where a decider or its pack asks for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// The run has used up its steps, so no tool is offered.
    StepLimit,
    /// The action has just failed in a way that another try would repeat.
    JustFailed,
    /// The tool takes no value, and has answered.
    AlreadyAnswered,
    /// The tool needs a pick for which there is no candidate.
    NoCandidates,
    /// Both models have seen the whole result for this value.
    SeenWhole,
    /// A file that the request names is unread, so it is too early to calculate or to answer.
    FileUnread,
    /// The last result only outlines a table, so it is too early to calculate or to answer.
    OutlineOnly,
    /// The tool needs a number or a date, and none has been given.
    NoFigure,
    /// A search or a query waits while a named file is unread, and a query until a table has been seen.
    ReadFirst,
    /// The tool does one step of what another takes as a whole formula or query.
    SingleStep,
    /// The action's values or text have twice been invented or rejected in this step.
    FailedTwice,
    /// The read needs a path or an id, none has been seen, and its server has a listing left to try.
    LookFirst,
    /// The folder is too large to show, and the request names no file to read first.
    UnnamedFile,
    /// The tool takes two files, and has already run or the request names fewer.
    TwoFiles,
    /// `(none)` is left out beside `(write)`, since the writer can still say that nobody gave the value.
    WriteInstead,
}

impl Rule {
    /// Most of the optional rules. A small model is drawn to an option by its name alone, and these keep it from early ones.
    pub const FOR_SMALL_MODELS: [Self; 7] = [
        Self::FileUnread,
        Self::OutlineOnly,
        Self::NoFigure,
        Self::FailedTwice,
        Self::LookFirst,
        Self::UnnamedFile,
        Self::WriteInstead,
    ];
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
