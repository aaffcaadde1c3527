//! The writer's pack: the fixed words of its prompts. None of them may name a tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriterPack {
    pub(crate) version: String,
    pub(crate) instructions: String,
    pub(crate) layout: Layout,
    pub(crate) conversation: Conversation,
    pub(crate) undone: Undone,
    pub(crate) tasks: Tasks,
    pub(crate) shapes: Shapes,
    pub(crate) repairs: Repairs,
    /// What the user's pack lays over the embedded model's profile. Nothing but that model looks into it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) embedded: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Layout {
    pub(crate) line: String,
    pub(crate) block: String,
    pub(crate) omitted: String,
    pub(crate) instructions: String,
    pub(crate) request: String,
    pub(crate) repair: String,
    /// The caption of a recipe's standing content.
    pub(crate) standing: String,
    /// The captions of an error: after written `{values}`, and with none.
    pub(crate) failed_values: String,
    pub(crate) failed: String,
    /// The captions of one part of a long result, and of the notes that stand in for it.
    pub(crate) part: String,
    pub(crate) notes: String,
    /// The caption of a file from which fields are extracted, and the request for them.
    pub(crate) file: String,
    pub(crate) extraction: String,
    /// What stands for the name of a tool in an error.
    pub(crate) unnamed: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tasks {
    pub(crate) value: String,
    pub(crate) record: String,
    pub(crate) field: String,
    /// What follows values that nobody may have given.
    pub(crate) missing: String,
    pub(crate) answer: String,
    /// What follows that after a result was read through, and where the user has given instructions.
    pub(crate) whole: String,
    pub(crate) instructed: String,
    pub(crate) notes: String,
    pub(crate) shorter_notes: String,
    pub(crate) clarify: String,
    pub(crate) ask_for: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shapes {
    pub(crate) text: String,
    pub(crate) number: String,
    pub(crate) integer: String,
    pub(crate) date: String,
    pub(crate) formula: String,
    pub(crate) sql: String,
    pub(crate) url: String,
    pub(crate) boolean: String,
    pub(crate) among: String,
    pub(crate) record: String,
    pub(crate) json: String,
    pub(crate) list: String,
    pub(crate) optional: String,
}

/// The warnings that keep an answer from claiming what did not happen.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Undone {
    pub(crate) caption: String,
    pub(crate) declined: String,
    pub(crate) failed: String,
    pub(crate) unknown: String,
}

/// The fixed phrases that follow a failed attempt.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repairs {
    pub(crate) form: String,
    pub(crate) ungrounded_value: String,
    pub(crate) unsuitable: String,
    pub(crate) ungrounded_text: String,
    pub(crate) unsupported: String,
    pub(crate) unanswered: String,
    /// Before one of those, these name the `{figure}` at fault, and how it was `{given}`.
    pub(crate) not_given: String,
    pub(crate) misread: String,
}

/// How each later turn joins the request, by how the one before it ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conversation {
    pub(crate) after_answer: String,
    pub(crate) after_question: String,
    pub(crate) after_stop: String,
}
