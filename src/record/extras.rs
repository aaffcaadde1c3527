//! What a run is given beside its request.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Extras {
    /// The user's own, for both models and every turn.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) instructions: String,
    /// The JSON Schema of an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schema: Option<Value>,
    /// The paths of the documents that were given by themselves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<String>,
}

impl Extras {
    /// What a resumed run is not given again stays as it was, and instructions add up.
    pub(crate) fn update(&mut self, Self { instructions, schema, files }: Self) {
        if !self.instructions.contains(&instructions) {
            self.instructions = format!("{}\n{instructions}", self.instructions).trim().to_owned();
        }
        self.schema = schema.or(self.schema.take());
        if !files.is_empty() {
            self.files = files;
        }
    }

    /// Empty if there are none.
    pub(crate) fn digest(&self) -> String {
        if *self == Self::default() { String::new() } else { crate::text::digest(serde_json::json!(self).to_string()) }
    }
}
