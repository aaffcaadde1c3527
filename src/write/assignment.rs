//! All that the writer sees.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pack::WriterPack;
use super::{Field, Wording};
use crate::Message;
use crate::text::{fenced, fill, indent, shorten};

const MAX_REPAIRED_BYTES: usize = 2_000;
const FIRST_TRY_TOKENS: u32 = 600;
/// For a reply that was cut off or spent on reasoning, and for one that is expected to be long.
pub(crate) const SECOND_TRY_TOKENS: u32 = 4_000;

/// What to write, and the content to write it from. It serialises whole, so it can be written in another process.
///
/// It has no field that could carry a tool's name, a schema, a choice or an approval.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub(crate) request: String,
    /// The user's own instructions.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) wishes: String,
    pub(crate) material: Vec<Material>,
    pub(crate) task: Task,
    pub(crate) repair: Option<Repair>,
    pub(crate) max_tokens: u32,
    pub(crate) pack: Arc<WriterPack>,
}

/// Observed content under a plain caption.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Material {
    /// What the content is, such as "Product of 12, 3".
    pub caption: String,
    /// The caption without the writer's own unchecked words, which are no evidence.
    pub checked_caption: String,
    /// The content, with a mark wherever it is shortened.
    pub text: String,
    #[serde(default, skip_serializing_if = "Basis::is_read")]
    pub(crate) basis: Basis,
}

/// How content came about, which says what it is evidence of.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    #[default]
    Read,
    /// With its formula, if it was written as one.
    Calculation(Option<String>),
    /// The result of a query.
    Query,
    /// An error, with the writer's own unchecked words, which it may echo.
    Failure(String),
    /// The writer's checked notes, with the sentences that they are about.
    Notes(String),
}

impl Basis {
    fn is_read(&self) -> bool {
        *self == Self::Read
    }
}

impl Material {
    pub(crate) fn new(caption: &str, text: &str) -> Self {
        Self { caption: caption.into(), checked_caption: caption.into(), text: text.into(), basis: Basis::Read }
    }
}

/// What a writer is to write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// One bare value, or for several fields one JSON record that is keyed by their labels.
    Values(Vec<Field>),
    /// The answer to the request.
    Answer,
    /// A question for the user. It holds the assignment of a value that nobody gave, if that is the reason.
    Clarify(Option<String>),
    /// Notes for the request on one part of a long text, one on each line.
    Notes,
    /// What the material says of each field, as one JSON record that is keyed by their labels.
    Record(Vec<Field>),
}

/// Why a text is written again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// The writer's own failed text.
    pub previous: String,
    /// What was wrong with it, in the pack's words.
    pub phrase: String,
}

impl Repair {
    pub(crate) fn new(previous: &str, phrase: &str) -> Self {
        Self { previous: shorten(previous, MAX_REPAIRED_BYTES), phrase: phrase.to_owned() }
    }
}

impl Assignment {
    pub(crate) fn with_pack(request: String, task: Task, pack: Arc<WriterPack>) -> Self {
        Self {
            request,
            wishes: String::new(),
            material: Vec::new(),
            task,
            repair: None,
            max_tokens: FIRST_TRY_TOKENS,
            pack,
        }
    }

    /// Adds a result under a caption.
    #[must_use]
    pub fn with_material(mut self, caption: &str, text: &str) -> Self {
        self.material.push(Material::new(caption, text));
        self
    }

    /// The user's request, with the latest turns of a conversation.
    pub fn request(&self) -> &str {
        &self.request
    }

    /// The results to write from.
    pub fn material(&self) -> &[Material] {
        &self.material
    }

    /// What to write.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The failed text, if this is a second try.
    pub fn repair(&self) -> Option<&Repair> {
        self.repair.as_ref()
    }

    /// The `[embedded]` table of the user's own pack, or null.
    pub fn embedded(&self) -> &Value {
        &self.pack.embedded
    }

    /// The system message.
    pub fn instructions(&self) -> &str {
        self.pack.instructions.trim()
    }

    /// The user message.
    pub fn prompt(&self) -> String {
        format!("{}\n\n{}", self.content(), self.task_text())
    }

    /// The user message up to its task.
    pub fn content(&self) -> String {
        let layout = &self.pack.layout;
        // The material comes first and only grows, so a prompt cache keeps it between calls.
        let mut parts: Vec<_> = self.material.iter().map(|item| self.captioned(item)).collect();
        if !self.wishes.is_empty() {
            parts.push(fill(&layout.instructions, &[("instructions", &self.wishes)]));
        }
        parts.push(fill(&layout.request, &[("request", &self.request)]));
        parts.extend(
            self.repair
                .iter()
                .map(|Repair { previous, phrase }| fill(&layout.repair, &[("previous", previous), ("phrase", phrase)])),
        );
        parts.join("\n\n")
    }

    /// The most tokens that the reply may take.
    pub fn max_tokens(&self) -> u32 {
        self.max_tokens
    }

    /// The system message and the user message.
    pub fn messages(&self) -> [Message; 2] {
        [Message::new("system", self.instructions()), Message::new("user", self.prompt())]
    }

    pub(crate) fn has_notes(&self) -> bool {
        self.material.iter().any(|item| matches!(item.basis, Basis::Notes(_)))
    }

    fn captioned(&self, Material { caption, text, .. }: &Material) -> String {
        let layout = &self.pack.layout;
        // Fenced, so that no line of a document can pose as a line of the prompt.
        if text.contains(['\n', '\r']) {
            fill(&layout.block, &[("caption", &indent(caption)), ("text", &fenced(text))])
        } else {
            fill(&layout.line, &[("caption", &indent(caption)), ("text", text)])
        }
    }

    fn task_text(&self) -> String {
        let WriterPack { tasks, shapes, .. } = &*self.pack;
        let wording = Wording { line: &tasks.field, shapes };
        match &self.task {
            Task::Answer => {
                let mut text = tasks.answer.clone();
                if self.has_notes() {
                    text = text + " " + &tasks.whole;
                }
                if !self.wishes.is_empty() {
                    text = text + " " + &tasks.instructed;
                }
                text
            }
            Task::Notes => if self.has_notes() { &tasks.shorter_notes } else { &tasks.notes }.clone(),
            Task::Record(fields) => {
                format!("{}\n{}", fill(&tasks.record, &[("fields", &wording.lines(fields))]), tasks.missing)
            }
            Task::Clarify(None) => tasks.clarify.clone(),
            Task::Clarify(Some(missing)) => fill(&tasks.ask_for, &[("assignment", missing)]),
            Task::Values(fields) => {
                let task = match fields.as_slice() {
                    [only] => wording.describe(&tasks.value, only),
                    _ => fill(&tasks.record, &[("fields", &wording.lines(fields))]),
                };
                if fields.iter().any(Field::may_be_missing) { format!("{task}\n{}", tasks.missing) } else { task }
            }
        }
    }
}
