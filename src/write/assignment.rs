//! All that the writer sees.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pack::WriterPack;
use crate::text::fill;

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
    Clarify,
}

/// One value to write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Field {
    pub(crate) label: String,
    pub(crate) assignment: String,
    pub(crate) shape: Scalar,
    /// Whether the value is a list of that shape.
    #[serde(default)]
    pub(crate) list: bool,
    /// Whether its numbers or dates must come from the request or the material.
    #[serde(default)]
    pub(crate) grounded: bool,
    /// The numbers that count as grounded although no one stated them.
    #[serde(default = "conversion_factors")]
    pub(crate) constants: Vec<u32>,
}

fn conversion_factors() -> Vec<u32> {
    vec![1, 7, 12, 24, 52, 60, 100, 365]
}

#[cfg(test)]
impl Field {
    pub(crate) fn sample(label: &str, shape: Scalar, list: bool) -> Self {
        let (label, assignment) = (label.into(), String::new());
        Self { label, assignment, shape, list, grounded: true, constants: conversion_factors() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scalar {
    Text,
    Number,
    Integer,
    Date,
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
        let layout = &self.pack.layout;
        // The material comes first and only grows, so a prompt cache keeps it between calls.
        let mut parts: Vec<_> = self.material.iter().map(|item| self.captioned(item)).collect();
        parts.push(fill(&layout.request, &[("request", &self.request)]));
        parts.extend(
            self.repair
                .iter()
                .map(|Repair { previous, phrase }| fill(&layout.repair, &[("previous", previous), ("phrase", phrase)])),
        );
        parts.push(self.task_text());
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
        let template = if text.contains('\n') { &layout.block } else { &layout.line };
        // Indented, so that no line of a document can pose as a line of the prompt.
        fill(template, &[("caption", caption), ("text", &crate::text::indent(text))])
    }

    fn task_text(&self) -> String {
        let tasks = &self.pack.tasks;
        match &self.task {
            Task::Answer => tasks.answer.clone(),
            Task::Clarify => tasks.clarify.clone(),
            Task::Values(fields) => match fields.as_slice() {
                [only] => self.describe(&tasks.value, only),
                _ => {
                    let lines = fields.iter().map(|field| self.describe(&tasks.field, field));
                    fill(&tasks.record, &[("fields", &lines.collect::<Vec<_>>().join("\n"))])
                }
            },
        }
    }

    fn describe(&self, template: &str, field: &Field) -> String {
        let shapes = &self.pack.shapes;
        let scalar = match field.shape {
            Scalar::Text => &shapes.text,
            Scalar::Number => &shapes.number,
            Scalar::Integer => &shapes.integer,
            Scalar::Date => &shapes.date,
        };
        let shape = fill(if field.list { &shapes.list } else { "{item}" }, &[("item", scalar)]);
        let values = [("label", &*field.label), ("assignment", &field.assignment), ("shape", &shape)];
        fill(template, &values)
    }
}
