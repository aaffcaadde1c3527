//! The writer's pack: the fixed words of its prompts. None of them may name a tool.

use serde::{Deserialize, Serialize};

use crate::model::Example;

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
    pub(crate) embedded: Embedded,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Layout {
    pub(crate) line: String,
    pub(crate) block: String,
    pub(crate) omitted: String,
    pub(crate) request: String,
    pub(crate) repair: String,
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
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Embedded {
    /// The label of a line of working that comes before numbers and dates.
    pub(crate) note: String,
    /// What is written for the model before that line, for each of the latest short results.
    pub(crate) recap: String,
    /// What follows a formula in that line if it has several operations. Empty for nothing.
    pub(crate) first: String,
    /// What stands between that line and a single value.
    pub(crate) value_lead: String,
    /// What is written for the model at the start of its turn, before an answer.
    pub(crate) answer_lead: String,
    pub(crate) copied: Copied,
    /// For the operands of a calculation.
    pub(crate) figure_examples: Vec<Example>,
    /// For keywords.
    pub(crate) text_examples: Vec<Example>,
    pub(crate) leanings: Leanings,
    pub(crate) answer_examples: Vec<Example>,
}

/// The words for values that are only copied.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Copied {
    pub(crate) task: String,
    pub(crate) field: String,
    pub(crate) shapes: Shapes,
    /// What is written for the model before their record.
    pub(crate) lead: String,
}

/// How values other than operands and keywords are kept to what was given, in logits.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Leanings {
    /// What a word costs that nobody gave.
    pub(crate) own_word: f32,
    /// What null costs.
    pub(crate) null: f32,
    /// A value that nobody gave is a guess, unless it led null by this much.
    pub(crate) guess: f32,
    /// Against opening such a value with a word that was only described, as a default is.
    pub(crate) default: f32,
}

/// How each later turn joins the request, by how the one before it ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conversation {
    pub(crate) after_answer: String,
    pub(crate) after_question: String,
    pub(crate) after_stop: String,
}
