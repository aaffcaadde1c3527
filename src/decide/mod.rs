//! The decider: the System One contract, and clients for services that speak it or Chat Completions.

mod answer;
mod chat;
mod groups;
mod jev;
mod letters;
pub(crate) mod pack;
mod question;
pub(crate) mod question_pack;
pub(crate) mod router_pack;
pub(crate) mod state;

#[cfg(feature = "local")]
pub(crate) use self::answer::Answer;
pub(crate) use self::answer::Pick;
pub use self::answer::Reply;
pub use self::chat::ChatDecider;
pub use self::jev::Jev;
pub(crate) use self::question::{Criteria, Fit, Primer};
pub use self::question::{Question, QuestionKind, Request};
use crate::ModelError;

/// Jev takes 255 options, and its vendor calls it reliable to about 240.
pub(crate) const OPTION_LIMIT: usize = 240;

/// A model that picks every action and approves every call.
#[async_trait::async_trait]
pub trait Decider: Send + Sync {
    /// The model's name, for people and for the trace.
    fn name(&self) -> String;

    /// How many bytes of results the model should be shown at once.
    fn budget(&self) -> usize {
        24_000
    }

    /// The most actions that it should weigh at once. Among more, the run searches step by step.
    fn option_limit(&self) -> usize {
        OPTION_LIMIT
    }

    /// Does slow work such as loading, before each run's clock starts.
    async fn prepare(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// Answers the questions of one request.
    async fn decide(&self, request: &Request) -> Result<Reply, ModelError>;
}
