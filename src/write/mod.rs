//! The writer: an ordinary LLM that gets content and gives content.

mod assignment;
mod cuts;
mod field;
mod openai;
pub(crate) mod pack;
mod tool_caller;
pub(crate) mod values;
mod wording;

use serde::{Deserialize, Serialize};

pub use self::assignment::{Assignment, Material, Repair, Task};
pub(crate) use self::assignment::{Basis, SECOND_TRY_TOKENS};
pub use self::field::{Field, Shape};
pub use self::openai::OpenAi;
pub(crate) use self::tool_caller::ToolCaller;
pub(crate) use self::wording::Wording;
use crate::{ModelError, Prompt, Tokens};

/// How many bytes of results a writer is shown, unless it says otherwise.
const BUDGET: usize = 16_000;

/// A model that writes argument values and the final prose.
#[async_trait::async_trait]
pub trait Writer: Send + Sync {
    /// The model's name, for people and for the trace.
    fn name(&self) -> String;

    /// How many bytes of results the model should be shown at once.
    fn budget(&self) -> usize {
        BUDGET
    }

    /// How many assignments it can work on side by side.
    fn at_once(&self) -> usize {
        1
    }

    /// Does slow work such as loading, before each run's clock starts.
    async fn prepare(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// Writes what the assignment asks for.
    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError>;
}

/// So that a program can choose its writer while it runs.
#[async_trait::async_trait]
impl<W: Writer + ?Sized> Writer for std::sync::Arc<W> {
    fn name(&self) -> String {
        W::name(self)
    }

    fn budget(&self) -> usize {
        W::budget(self)
    }

    fn at_once(&self) -> usize {
        W::at_once(self)
    }

    async fn prepare(&self) -> Result<(), ModelError> {
        W::prepare(self).await
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        W::write(self, assignment).await
    }
}

/// What a writer wrote. Code checks it before any of it is used.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Draft {
    /// The text of the reply.
    pub text: String,
    /// Why the model stopped, in its provider's words. `length` means that it was cut off,
    /// and any word that does not mean `stop` that it broke off.
    pub finish_reason: Option<String>,
    /// Whether the model made a native tool call, which is always rejected.
    pub called_tool: bool,
    /// Whether the model read its assignment in ways that disagree. Such a text is never used.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unsure: bool,
    /// The tokens that the reply took.
    pub usage: Tokens,
    /// What the model was sent, for the trace, unless that was the assignment's own messages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<Prompt>,
}

const WHOLE: [&str; 15] = [
    "",
    "stop",
    "stop_sequence",
    "end",
    "end_turn",
    "eos",
    "eos_token",
    "complete",
    "completed",
    "finished",
    "normal",
    "null",
    "tool_calls",
    "tool_use",
    "function_call",
];

#[derive(PartialEq)]
pub(crate) enum Ending {
    Whole,
    OutOfRoom,
    BrokeOff,
}

/// Why a draft holds no usable text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unusable {
    /// Empty or cut off, so more room may help.
    Short,
    ToolCall,
    StrayReasoning,
    Unsure,
}

impl Draft {
    /// A finished reply.
    pub fn new(text: impl Into<String>, usage: Tokens) -> Self {
        Self { text: text.into(), usage, ..Self::default() }
    }

    /// Services keep adding words for a failure, so only the known words for success count as one.
    pub(crate) fn ending(&self) -> Ending {
        let reason = self.finish_reason.as_deref().unwrap_or_default().to_lowercase();
        match reason.as_str() {
            "length" | "max_tokens" | "model_length" => Ending::OutOfRoom,
            _ if WHOLE.contains(&reason.as_str()) => Ending::Whole,
            _ => Ending::BrokeOff,
        }
    }

    /// The text, without a leading block of reasoning.
    pub(crate) fn content(&self) -> Result<&str, Unusable> {
        let whole = self.text.trim();
        let after_reasoning = whole.strip_prefix("<think>").and_then(|t| t.split_once("</think>"));
        let text = after_reasoning.map_or(whole, |(_, rest)| rest.trim());
        if self.called_tool || text.starts_with("<tool_call>") {
            Err(Unusable::ToolCall)
        } else if self.is_unsure {
            Err(Unusable::Unsure)
        } else if text.is_empty() || self.ending() != Ending::Whole {
            Err(Unusable::Short)
        } else if text.contains("<think>") || text.contains("</think>") {
            Err(Unusable::StrayReasoning)
        } else {
            Ok(text)
        }
    }
}
