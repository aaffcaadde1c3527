//! The records of a trace. `docs/trace.md` specifies them.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Budgets, Extras, Limits, Problem};
use crate::catalog::Catalog;
use crate::decide::{Pick, Reply, Request};
use crate::policy::{Held, Policy};
use crate::servers::List;
use crate::servers::notes::Notes;
use crate::tools::{Call, Inventory, Item, Output};
use crate::write::{Assignment, Draft};
use crate::{ModelError, Models, Reason, Status, Summary};

pub(crate) const FORMAT: u32 = 1;
/// Begins the notice with which a resumed run takes up its approved call again.
pub(crate) const READMITTED: &str = "the approved call is ";

/// One line of a trace. It serialises to the JSON that the manual's page on traces specifies.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub(crate) v: u32,
    #[serde(flatten)]
    pub(crate) event: Event,
    /// Milliseconds since the first record.
    #[serde(default)]
    pub(crate) ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Event {
    Start(Start),
    /// It takes effect with the `setup` that follows it.
    Resume(Resume),
    /// What the loop was built from. The catalog stays plain JSON, so that a trace opens
    /// whatever becomes of the catalog's types.
    Setup {
        servers: Inventory,
        catalog: Arc<Value>,
        budgets: Budgets,
    },
    DeciderCall {
        request: Request,
        #[serde(flatten)]
        outcome: Exchange<Reply>,
    },
    WriterCall {
        /// The messages and the limit.
        request: Value,
        #[serde(flatten)]
        outcome: Exchange<Draft>,
    },
    Decision {
        question: String,
        #[serde(flatten)]
        pick: Pick,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    Shadow(Shadowed),
    Proposal(Call),
    /// It stands in the place of a proposal, for one call to each of some rows.
    Set {
        items: Vec<Item>,
    },
    /// The next call of an approved set goes out.
    Sending(Call),
    /// A held call is put to a person, so it has not gone out.
    Asking(Call),
    /// A call that the policy held, and the person's answer if there was one.
    Consent {
        #[serde(flatten)]
        held: Held,
        granted: Option<bool>,
    },
    Observation(Observation),
    Notes(Noted),
    Setback {
        action: String,
        problem: Problem,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    Notice {
        message: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Reason>,
    },
    Summary(Summary),
    /// A kind that a later release added.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) request: String,
    pub(crate) limits: Limits,
    pub(crate) folder: Option<String>,
    /// A digest that changes when a document does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) documents: Option<String>,
    #[serde(flatten)]
    pub(crate) extras: Extras,
    #[serde(default)]
    pub(crate) policy: Policy,
    pub(crate) versions: Versions,
    pub(crate) models: Models,
    pub(crate) time: chrono::DateTime<chrono::Utc>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Resume {
    /// The user's next words.
    pub(crate) reply: Option<String>,
    /// Whether a person has declined the call that was held.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) declined: bool,
    /// How the run had ended, unless it was cut off.
    pub(crate) after: Option<Status>,
    /// Whether a write was under way.
    pub(crate) in_doubt: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) documents: Option<String>,
    /// Where the trace had no digest to compare: whether each read of a document still gave what it had given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) same_reads: bool,
    #[serde(flatten)]
    pub(crate) extras: Extras,
    pub(crate) limits: Limits,
    pub(crate) policy: Policy,
    pub(crate) models: Models,
    pub(crate) time: chrono::DateTime<chrono::Utc>,
}

/// The writer's notes on one part of a long result, as code has checked them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Noted {
    /// The result's place among those that the run holds, from 0.
    pub(crate) step: usize,
    /// Round 0 reads the result, and each later one the notes of the round before.
    pub(crate) round: usize,
    /// The bytes of the part, and how many that round has in all.
    pub(crate) part: Range<usize>,
    pub(crate) of: usize,
    pub(crate) notes: Vec<Note>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) text: String,
    /// The sentence of the result that it is about, and the byte at which its first figure stands.
    pub(crate) sentence: Range<usize>,
    pub(crate) at: usize,
}

/// What a candidate pack made of a decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Shadowed {
    pub(crate) pack: String,
    pub(crate) answers: IndexMap<String, Pick>,
    /// The questions that the run answered otherwise.
    pub(crate) differs: Vec<String>,
    pub(crate) request: Request,
    #[serde(flatten)]
    pub(crate) outcome: Exchange<Reply>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Versions {
    pub(crate) jevex: String,
    pub(crate) packs: IndexMap<String, String>,
    pub(crate) recipes: IndexMap<String, String>,
}

impl Versions {
    pub(crate) fn of(catalog: &Arc<Catalog>) -> Self {
        let packs = [("decider", &catalog.decider.version), ("writer", &catalog.writer.version)];
        Self {
            jevex: env!("CARGO_PKG_VERSION").to_owned(),
            packs: packs.map(|(name, version)| (name.to_owned(), version.clone())).into(),
            recipes: catalog.versions.clone(),
        }
    }
}

/// What came back from a model.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exchange<T> {
    Reply(T),
    TooLarge(bool),
    Error(String),
}

impl<T: Clone> From<&Result<T, ModelError>> for Exchange<T> {
    fn from(result: &Result<T, ModelError>) -> Self {
        match result {
            Ok(reply) => Self::Reply(reply.clone()),
            Err(ModelError::TooLarge) => Self::TooLarge(true),
            Err(ModelError::Failed(cause) | ModelError::Unavailable(cause)) => Self::Error(cause.clone()),
        }
    }
}

impl<T> Exchange<T> {
    pub(crate) fn reply(&self) -> Option<&T> {
        match self {
            Self::Reply(reply) => Some(reply),
            Self::TooLarge(_) | Self::Error(_) => None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Observation {
    #[serde(flatten)]
    pub(crate) call: Call,
    pub(crate) ok: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    pub(crate) sources: Vec<String>,
    pub(crate) from_tool: bool,
    #[serde(default, skip_serializing_if = "Notes::is_empty")]
    pub(crate) notes: Notes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rows: Option<Arc<List>>,
}

impl Observation {
    pub(crate) fn output(&self) -> Output {
        let Self { ok, sources, from_tool, notes, rows, .. } = self;
        Output {
            ok: *ok,
            text: self.text().to_owned(),
            sources: sources.clone(),
            from_tool: *from_tool,
            notes: notes.clone(),
            rows: rows.clone(),
            ..Output::default()
        }
    }

    pub(crate) fn text(&self) -> &str {
        self.result.as_deref().or(self.error.as_deref()).unwrap_or_default()
    }
}

impl Record {
    /// A summary as a trace holds it, `ms` after the run began.
    pub fn of_summary(summary: Summary, ms: u64) -> Self {
        Self { v: FORMAT, event: Event::Summary(summary), ms }
    }

    /// Its `kind`, such as `decision` or `observation`.
    pub fn kind(&self) -> &'static str {
        self.event.kind()
    }

    /// The milliseconds of running time since the first record.
    pub fn ms(&self) -> u64 {
        self.ms
    }

    /// All of it.
    pub fn to_json(&self) -> Value {
        json!(self)
    }

    /// What a notice or a summary is about, if it says.
    pub fn reason(&self) -> Option<Reason> {
        match &self.event {
            Event::Notice { reason, .. } | Event::Summary(Summary { reason, .. }) => *reason,
            _ => None,
        }
    }

    /// The ending, if it is a summary.
    pub fn summary(&self) -> Option<&Summary> {
        match &self.event {
            Event::Summary(summary) => Some(summary),
            _ => None,
        }
    }

    /// The call that a `consent` record is about.
    pub(crate) fn held(&self) -> Option<&Held> {
        match &self.event {
            Event::Consent { held, .. } => Some(held),
            _ => None,
        }
    }
}

impl Event {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Resume(_) => "resume",
            Self::Setup { .. } => "setup",
            Self::DeciderCall { .. } => "decider_call",
            Self::WriterCall { .. } => "writer_call",
            Self::Decision { .. } => "decision",
            Self::Shadow(_) => "shadow",
            Self::Proposal(_) => "proposal",
            Self::Set { .. } => "set",
            Self::Sending(_) => "sending",
            Self::Asking(_) => "asking",
            Self::Consent { .. } => "consent",
            Self::Observation(_) => "observation",
            Self::Notes(_) => "notes",
            Self::Setback { .. } => "setback",
            Self::Notice { .. } => "notice",
            Self::Summary(_) => "summary",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn notice(message: impl Into<String>) -> Self {
        Self::Notice { message: message.into(), reason: None }
    }

    pub(crate) fn observation(call: &Call, output: &Output) -> Self {
        Self::Observation(Observation {
            call: call.clone(),
            ok: output.ok,
            result: output.ok.then(|| output.text.clone()),
            error: (!output.ok).then(|| output.text.clone()),
            sources: output.sources.clone(),
            from_tool: output.from_tool,
            notes: output.notes.clone(),
            rows: output.rows.clone(),
        })
    }

    pub(crate) fn writer_call(assignment: &Assignment, draft: &Result<Draft, ModelError>) -> Self {
        let max_tokens = assignment.max_tokens;
        let request = match draft.as_ref().ok().and_then(|draft| draft.shown.last()) {
            Some(sent) => json!({ "messages": sent.messages, "max_tokens": max_tokens, "assignment": assignment }),
            None => json!({ "messages": assignment.messages(), "max_tokens": max_tokens }),
        };
        Self::WriterCall { request, outcome: draft.into() }
    }
}
