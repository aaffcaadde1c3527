//! The decider: the System One contract, and clients for services that speak it or Chat Completions.

mod about;
mod answer;
mod chat;
mod groups;
mod jev;
mod letters;
pub(crate) mod pack;
mod question;
pub(crate) mod question_pack;
pub(crate) mod router_pack;
mod rule;
pub(crate) mod state;

pub use self::about::{About, ActionInfo, Context, Stage, Topic};
#[cfg(any(feature = "local", test))]
pub(crate) use self::answer::Answer;
pub(crate) use self::answer::Pick;
pub use self::answer::Reply;
pub use self::chat::ChatDecider;
pub use self::jev::Jev;
pub(crate) use self::question::{Criteria, NONE, UNSUPPORTED};
pub use self::question::{Question, QuestionKind, Request};
pub use self::rule::Rule;
use crate::ModelError;

/// How many bytes of results a decider is shown, unless it says otherwise.
const BUDGET: usize = 24_000;
/// Jev takes 255 options, and its vendor calls it reliable to about 240.
pub(crate) const OPTION_LIMIT: usize = 240;

/// A model that picks every action and approves every call.
#[async_trait::async_trait]
pub trait Decider: Send + Sync {
    /// The model's name, for people and for the trace.
    fn name(&self) -> String;

    /// How many bytes of results the model should be shown at once.
    fn budget(&self) -> usize {
        BUDGET
    }

    /// The most actions that it should weigh at once. Among more, the run searches step by step.
    fn option_limit(&self) -> usize {
        OPTION_LIMIT
    }

    /// The optional rules by which code should withhold options from it. By default there are none.
    fn withhold(&self) -> Vec<Rule> {
        Vec::new()
    }

    /// Whether it weighs a catalogue's tools against each other, so that a router must put all of them in one request.
    fn ranks_tools(&self) -> bool {
        false
    }

    /// Does slow work such as loading, before each run's clock starts.
    async fn prepare(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// Answers the questions of one request.
    async fn decide(&self, request: &Request) -> Result<Reply, ModelError>;
}

/// So that a program can choose its decider while it runs.
#[async_trait::async_trait]
impl<D: Decider + ?Sized> Decider for std::sync::Arc<D> {
    fn name(&self) -> String {
        D::name(self)
    }

    fn budget(&self) -> usize {
        D::budget(self)
    }

    fn option_limit(&self) -> usize {
        D::option_limit(self)
    }

    fn withhold(&self) -> Vec<Rule> {
        D::withhold(self)
    }

    fn ranks_tools(&self) -> bool {
        D::ranks_tools(self)
    }

    async fn prepare(&self) -> Result<(), ModelError> {
        D::prepare(self).await
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        D::decide(self, request).await
    }
}
