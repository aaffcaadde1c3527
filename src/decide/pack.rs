//! The question pack of the loop: every word that the decider reads, apart from the recipes'.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rule;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeciderPack {
    pub(crate) version: String,
    pub(crate) labels: Labels,
    pub(crate) action: Action,
    pub(crate) slot: Slot,
    pub(crate) set: Set,
    pub(crate) discovery: Discovery,
    pub(crate) approval: Approval,
    pub(crate) completion: Completion,
    pub(crate) done: Done,
    pub(crate) settled: Settled,
    pub(crate) check: Check,
    pub(crate) claims: Check,
    pub(crate) problems: Problems,
    pub(crate) marks: Marks,
    /// What the user's pack lays over the embedded model's profile. Nothing but that model looks into it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) embedded: Value,
}

/// The keys of the state.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Labels {
    pub(crate) request: String,
    pub(crate) instructions: String,
    pub(crate) named: String,
    pub(crate) unread: String,
    pub(crate) steps: String,
    pub(crate) proposal: String,
    pub(crate) note: String,
    pub(crate) action: String,
    pub(crate) arguments: String,
    pub(crate) verdict: String,
    pub(crate) result: String,
    pub(crate) error: String,
    pub(crate) problem: String,
    pub(crate) meaning: String,
    pub(crate) rows: String,
    pub(crate) each: String,
    pub(crate) answer: String,
    pub(crate) evidence: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Action {
    pub(crate) instructions: String,
    /// If it is empty, that action is never offered.
    pub(crate) read_through: String,
    pub(crate) answer: String,
    pub(crate) clarify: String,
    pub(crate) unsupported: String,
    /// The optional rules that hold, in place of those that the decider asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) withhold: Option<Vec<Rule>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slot {
    pub(crate) instructions: String,
    pub(crate) none: String,
    pub(crate) unstated: String,
    pub(crate) write: String,
}

/// Whether a tool is for each of the `{count}` rows that a query has found.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Set {
    pub(crate) question: String,
    pub(crate) each: String,
    pub(crate) one: String,
    /// It stands above the results. `{done}` of the calls have succeeded.
    pub(crate) outcome: String,
}

/// For more tools than one Choice takes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Discovery {
    /// What follows the action's instructions while tools are left out.
    pub(crate) partial: String,
    pub(crate) instructions: String,
    pub(crate) none: String,
    /// A pick from a shortlist stands if it is this confident, and leads by this much probability.
    pub(crate) confidence: f64,
    pub(crate) separation: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approval {
    pub(crate) instructions: String,
    pub(crate) execute: String,
    pub(crate) reject: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Completion {
    pub(crate) instructions: String,
    /// Below this probability of yes, `answer` is withheld once. Zero turns the check off.
    pub(crate) threshold: f64,
}

/// Whether every change that `{request}` asks for has been made. `{writes}` lists those that were.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Done {
    pub(crate) without_writes: String,
    pub(crate) after_writes: String,
    /// Below this probability of yes, the run ends as unfinished.
    pub(crate) threshold: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    pub(crate) instructions: String,
    /// Below this probability of yes, the answer is not given. Zero turns the question off.
    pub(crate) threshold: f64,
}

/// Whether what was `{read}` can settle the request.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settled {
    pub(crate) instructions: String,
    /// Where all was read, and some of the notes were then left out.
    pub(crate) of_notes: String,
    /// Below this probability of yes, the run must read more. Zero turns the question off.
    pub(crate) threshold: f64,
}

/// What the state says about each kind of failed attempt.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Problems {
    pub(crate) no_candidate: String,
    pub(crate) invalid_value: String,
    pub(crate) tool_call: String,
    pub(crate) ungrounded_value: String,
    pub(crate) ambiguous_date: String,
    pub(crate) repeated: String,
    pub(crate) rejected: String,
    pub(crate) missing: String,
    pub(crate) declined: String,
    pub(crate) changed: String,
    pub(crate) incomplete: String,
    pub(crate) ungrounded_text: String,
    pub(crate) unconfirmed: String,
    pub(crate) part_only: String,
}

/// How the state marks what it leaves out.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Marks {
    pub(crate) omitted: String,
    pub(crate) more_names: String,
    /// It stands above the notes that take the place of a result.
    pub(crate) notes: String,
}
