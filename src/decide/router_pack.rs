//! The pack of tool routing.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RouterPack {
    pub(crate) version: String,
    pub(crate) question: String,
    /// What follows the description of a namespace.
    pub(crate) members: String,
    pub(crate) max_bytes: usize,
    pub(crate) max_questions: usize,
    pub(crate) floor: Vec<String>,
    pub(crate) needs: IndexMap<String, Vec<String>>,
    pub(crate) signing_models: Vec<String>,
    pub(crate) signing_on_request: Vec<String>,
    /// The elements, and the beginnings of texts, that a harness puts into the user's messages.
    pub(crate) harness_tags: Vec<String>,
    pub(crate) harness_openings: Vec<String>,
}
