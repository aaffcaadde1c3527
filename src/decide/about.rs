//! What code knows about a request, beside its state and its questions. Any decider may use it, and none has to.

use std::ops::Not;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rule;

/// Facts about a [`Request`](super::Request). They are in the trace, and System One's wire format has no place for them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct About {
    /// The kind of decision.
    pub stage: Stage,
    /// The key of the state that holds the user's request.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub request_key: String,
    /// The key of the state that holds the steps so far.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub steps_key: String,
    /// The servers whose tools the run has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<String>,
    /// The actions in view, withheld ones included, so that the list seldom changes. An approval has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<ActionInfo>,
    /// Whether the run has more tools than one Choice takes, so that `actions` is a part of them.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_shortlist: bool,
    /// By the id of the question.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub questions: IndexMap<String, Context>,
    /// The `[embedded]` table of the user's own pack, or null.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub embedded: Value,
}

/// The kind of decision that a request asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// The first action of a run.
    Opening,
    /// A later action, while a file that the request names is unread.
    Reading,
    /// Any other action.
    Working,
    /// Questions of a run that are neither its next action nor an approval.
    Aside,
    /// Whether a call may run.
    Approval,
    /// Which of another agent's tools a turn needs.
    Routing,
    /// A user's own questions.
    #[default]
    #[serde(other)]
    Other,
}

/// A tool, or a way to end a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ActionInfo {
    /// Its option in the action's Choice, or in routing the tool's name.
    pub key: String,
    /// What it does.
    pub description: String,
    /// Whether it ends the run, and so is no tool.
    #[serde(skip_serializing_if = "Not::not")]
    pub ends: bool,
    /// Whether its recipe says that it changes something.
    #[serde(skip_serializing_if = "Not::not")]
    pub writes: bool,
    /// Whether the writer must write a value for it.
    #[serde(skip_serializing_if = "Not::not")]
    pub takes_values: bool,
}

/// Facts about one question.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Context {
    /// What it is about.
    pub topic: Topic,
    /// Its answer is used only if this option of the first question is chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The id of an earlier question. If that picks `(each)`, the rows give this value, and its answer is not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unless_each: Option<String>,
    /// The options that code has left out, each with its rule.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub withheld: IndexMap<String, Rule>,
}

/// What a question is about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// The next action.
    Action {
        /// The word for it in the state's steps.
        label: String,
    },
    /// One argument of a call.
    Slot {
        /// The argument.
        name: String,
        /// The recipe's question about it.
        question: String,
        /// The id of an earlier question. Unless that picks a value, this one's answer is not used.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        needs: Option<String>,
    },
    /// Whether the proposal may run.
    Approval {
        /// The word for the verdict.
        label: String,
    },
    /// Whether every change that was asked for has been made.
    Done {
        /// The latest request.
        request: String,
        /// The writes that were made for it.
        writes: Vec<String>,
    },
    /// Whether some passages of a text can settle the request.
    Settled {
        /// The latest request.
        request: String,
        /// Whether all of it was read, and only the notes on it were shortened.
        is_of_notes: bool,
    },
    /// Whether an answer is true to the results, and is just what was asked.
    Answer {
        /// The answer.
        text: String,
        /// Those of its figures that a document or a tool states, each with its labels.
        stated: Vec<String>,
        /// The decider's own note, when it chose to answer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        /// Whether every result is running text from the documents.
        is_from_prose: bool,
    },
    /// Whether a turn needs a tool.
    Tool {
        /// Its place in [`About::actions`].
        index: usize,
    },
    /// Its instructions say all.
    #[default]
    #[serde(other)]
    Other,
}

impl Context {
    pub(crate) fn of(topic: Topic) -> Self {
        Self { topic, ..Self::default() }
    }
}
