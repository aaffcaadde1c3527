//! How the embedded model is shown an assignment.

use serde::{Deserialize, Serialize};

use super::Example;
use super::decider::Alone;
use crate::write::pack::Shapes;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriterProfile {
    /// The label of a line of working that comes before numbers and dates.
    pub(crate) note: String,
    /// What stands between that line and a single value.
    pub(crate) value_lead: String,
    /// What is written for the model at the start of its turn, before an answer.
    pub(crate) answer_lead: String,
    pub(crate) copied: Copied,
    pub(crate) formula: Expression,
    pub(crate) query: Expression,
    /// A rival token with at least this share of the chosen one's probability is followed to its end as well.
    pub(crate) doubt: Option<f64>,
    /// For dates and other operands.
    pub(crate) figure_examples: Vec<Example>,
    /// For keywords.
    pub(crate) text_examples: Vec<Example>,
    /// Without them, nothing steers the model while it copies.
    pub(crate) leanings: Option<Leanings>,
    pub(crate) answer_examples: Vec<Example>,
    pub(crate) notes: NoteWords,
    /// For the fields of a schema.
    pub(crate) record_examples: Vec<Example>,
}

/// The words for notes on a part of a long text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoteWords {
    /// Whether `{request}` wants the gist of a text, and the task if it does.
    pub(crate) gist: Alone,
    pub(crate) summary: String,
    /// Whether `{sentence}` gives something that `{request}` asks for.
    pub(crate) sentence: Alone,
    /// The probability of yes from which a sentence is kept.
    pub(crate) bar: f64,
}

/// The words for a formula or a query. Each comes after some working, which begins with the profile's `note`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expression {
    /// It follows the request.
    pub(crate) task: String,
    /// What begins the line that ends the working.
    pub(crate) lead: String,
    pub(crate) examples: Vec<Example>,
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
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
