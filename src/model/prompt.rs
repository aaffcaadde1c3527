//! What a model was really sent, where a decider or a writer puts its input into words of its own.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// One conversation that a model was shown. The trace keeps it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prompt {
    /// In order. If the last is the assistant's, the model went on from its text.
    pub messages: Vec<Message>,
    /// The model's own probability for each continuation that was weighed, before any prior or temperature.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub weights: IndexMap<String, f64>,
    /// What the model wrote, before code added to it or cut it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrote: Option<String>,
}

/// One turn of a [`Prompt`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user` or `assistant`.
    pub role: String,
    /// Its text.
    pub content: String,
}

impl Message {
    /// A turn of `role`.
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into() }
    }
}

impl Prompt {
    /// A prompt of these messages.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self { messages: messages.into_iter().collect(), ..Self::default() }
    }

    /// The prompts of one request, for a person. Messages that the prompt before also had are not repeated.
    pub(crate) fn transcript(prompts: &[Self]) -> String {
        let (mut parts, mut before) = (Vec::new(), &[][..]);
        for prompt in prompts {
            let shared = before.iter().zip(&prompt.messages).take_while(|(old, new)| old == new).count();
            if shared > 0 {
                parts.push(format!("[the first {shared} messages again]"));
            }
            for Message { role, content } in &prompt.messages[shared..] {
                parts.push(format!("[{role}]\n{content}"));
            }
            if !prompt.weights.is_empty() {
                let weights: Vec<_> = prompt.weights.iter().map(|(text, p)| format!("{text} {p:.2}")).collect();
                parts.push(format!("[weights] {}", weights.join(", ")));
            }
            if let Some(text) = &prompt.wrote {
                parts.push(format!("[wrote] {text}"));
            }
            before = &prompt.messages;
        }
        parts.join("\n\n")
    }
}
