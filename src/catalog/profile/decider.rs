//! How the embedded model is shown a request, and how its weights become probabilities.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Example;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeciderProfile {
    pub(crate) temperature: f64,
    pub(crate) wording: Wording,
    /// The servers that the three briefs here know. With any other, the `general` ones serve.
    pub(crate) servers: Vec<String>,
    /// For the first choice of a run.
    pub(crate) opening: Brief,
    /// For every later choice.
    pub(crate) working: Brief,
    pub(crate) approval: Brief,
    pub(crate) general: General,
    pub(crate) done: DoneAlone,
    /// Whether `{request}` wants a rare action, by its key. Such an action stands in no brief.
    pub(crate) gates: IndexMap<String, Alone>,
    /// Whether `{answer}` says what the model itself has `{found}` for `{request}`.
    pub(crate) check: Alone,
    /// Whether the `{figure}` of an answer is one of what `{request}` asks about.
    pub(crate) figure: Alone,
    pub(crate) stated: Stated,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct General {
    /// A factor on the odds of each tool that writes, where others read.
    pub(crate) write_prior: f64,
    pub(crate) opening: Brief,
    pub(crate) working: Brief,
    pub(crate) approval: Brief,
}

/// The fixed beginning of a prompt. Each kind of decision has its own, and pays for no other's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Brief {
    pub(crate) instructions: String,
    pub(crate) examples: Vec<Example>,
    /// What stands between the examples and the state.
    #[serde(default)]
    pub(crate) lead: String,
    /// The line that says what a slot means. Empty where the examples show that.
    #[serde(default)]
    pub(crate) hint: String,
    /// The label of a line that the model writes before it chooses. Empty for none.
    pub(crate) note: String,
    /// What is written for the model after its equals sign, if it gave a figure that no result has, or may not answer yet.
    #[serde(default)]
    pub(crate) unstated: String,
    /// That line is this, unless the model finds it less likely than all else together.
    #[serde(default)]
    pub(crate) usual: String,
    /// Factors on the odds of some options, or of `usual`, where the model's own leaning is off.
    #[serde(default)]
    pub(crate) priors: IndexMap<String, f64>,
    /// A factor on the odds of a slot's option whose words the request holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) echo: Option<f64>,
    /// What a picked tool must pass, in turn, until one of them is decisive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) checks: Vec<Check>,
    /// Where this kind of decision has a temperature of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) temperature: Option<f64>,
    /// The keys of the state that this kind of decision does without, at any depth.
    pub(crate) omits: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wording {
    /// The line that lists options which the prompt has not shown yet.
    pub(crate) options: String,
    /// How a question is put when it is not a line of the record.
    pub(crate) question: String,
    /// The label under which such a question is answered.
    pub(crate) cue: String,
}

/// A yes-or-no question on whether `{tool}` is one for `{request}`, with the probabilities of yes that decide it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    #[serde(default)]
    pub(crate) instructions: String,
    #[serde(default)]
    pub(crate) examples: Vec<Example>,
    pub(crate) question: String,
    pub(crate) accept: f64,
    pub(crate) reject: f64,
    /// A strict one is only for a tool that had no rival, or that writes where others read.
    #[serde(default)]
    pub(crate) strict: bool,
}

/// The two forms of the question whether every change is made.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DoneAlone {
    pub(crate) without_writes: Alone,
    pub(crate) after_writes: Alone,
}

/// A yes-or-no question on a page of its own. Within the record of a run, a small model answers one at random.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alone {
    pub(crate) instructions: String,
    pub(crate) examples: Vec<Example>,
    pub(crate) question: String,
    /// The label of a line that the model writes first, and then that of its reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) labels: Option<[String; 2]>,
    /// The model's words for yes and for no.
    pub(crate) replies: [String; 2],
}

/// Whether running text states an answer at all. The model answers `{request}` afresh from `{results}`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stated {
    pub(crate) instructions: String,
    pub(crate) examples: Vec<Example>,
    pub(crate) question: String,
    pub(crate) cue: String,
    /// How it says that they do not, and a factor on the odds of that.
    pub(crate) absent: String,
    pub(crate) prior: f64,
}
