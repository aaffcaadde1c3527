//! All that the writer sees.

use std::sync::Arc;

use super::pack::WriterPack;
use super::{Field, Wording};
use crate::text::{fenced, fill, indent};

/// What to write, and the content to write it from.
///
/// It has no field that could carry a tool's name, a schema, a choice or an approval.
#[derive(Debug, Clone)]
pub struct Assignment {
    pub(crate) request: String,
    pub(crate) material: Vec<Material>,
    pub(crate) task: Task,
    pub(crate) repair: Option<Repair>,
    pub(crate) max_tokens: u32,
    pub(crate) pack: Arc<WriterPack>,
}

/// Observed content under a plain caption.
#[derive(Debug, Clone)]
pub(crate) struct Material {
    pub(crate) caption: String,
    /// The caption without the writer's own unchecked words, which are no evidence.
    pub(crate) checked_caption: String,
    pub(crate) text: String,
}

#[derive(Debug, Clone)]
pub(crate) enum Task {
    Values(Vec<Field>),
    Answer,
    /// With the assignment of a value that nobody gave, if that is the reason.
    Clarify(Option<String>),
}

/// The writer's own failed text, and a phrase from the pack.
#[derive(Debug, Clone)]
pub(crate) struct Repair {
    pub(crate) previous: String,
    pub(crate) phrase: String,
}

impl Assignment {
    /// The system message.
    pub fn instructions(&self) -> &str {
        self.pack.instructions.trim()
    }

    /// The user message.
    pub fn prompt(&self) -> String {
        format!("{}\n\n{}", self.content(), self.task_text())
    }

    /// The user message up to its task.
    pub(crate) fn content(&self) -> String {
        let layout = &self.pack.layout;
        // The material comes first and only grows, so a prompt cache keeps it between calls.
        let mut parts: Vec<_> = self.material.iter().map(|item| self.captioned(item)).collect();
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

    /// Both messages, in the Chat Completions format.
    pub(crate) fn messages(&self) -> serde_json::Value {
        serde_json::json!([
            { "role": "system", "content": self.instructions() },
            { "role": "user", "content": self.prompt() },
        ])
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
            Task::Answer => tasks.answer.clone(),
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
