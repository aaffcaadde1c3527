//! A question that a server puts to the user in the middle of a call. No model ever answers one.

use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};

/// Takes questions, each with the way back for its answer.
pub(crate) type Asker = mpsc::UnboundedSender<Asked>;
pub(crate) type Asked = (Inquiry, oneshot::Sender<Option<Map<String, Value>>>);

/// A server's question to the user.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Inquiry {
    /// The name of the server.
    pub server: String,
    /// The question, in the server's words.
    pub message: String,
    /// The JSON Schema of the answer: a record of texts, numbers, switches and choices.
    pub schema: Value,
}

impl Inquiry {
    /// Has `asker` put the question. What it leaves out takes its default, and an answer that does not fit is none.
    pub(super) async fn put(self, asker: &Asker) -> Option<Map<String, Value>> {
        let (schema, (back, answer)) = (self.schema.clone(), oneshot::channel());
        asker.send((self, back)).ok()?;
        let mut answer = answer.await.ok()??;
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            if let Some(default) = field.get("default") {
                answer.entry(name).or_insert_with(|| default.clone());
            }
        }
        let validator = jsonschema::options().offline().build(&schema).ok()?;
        validator.is_valid(&answer.clone().into()).then_some(answer)
    }
}
