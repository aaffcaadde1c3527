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
    /// The elements, and the beginnings of texts, that a harness puts into the user's messages.
    pub(crate) signing_models: Vec<String>,
    pub(crate) signing_on_request: Vec<String>,
    pub(crate) harness_tags: Vec<String>,
    pub(crate) harness_openings: Vec<String>,
    pub(crate) embedded: SurveyBrief,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SurveyBrief {
    pub(crate) instructions: String,
    pub(crate) cue: String,
    pub(crate) done: String,
    /// The most tools that the model names.
    pub(crate) rounds: usize,
    pub(crate) temperature: f64,
}

/// Routing's Nouls in the form in which the embedded model can afford them.
#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "local"), expect(dead_code))]
pub(crate) struct Survey {
    pub(crate) brief: SurveyBrief,
    /// Asked about or not, so that the list is the same in every turn.
    pub(crate) tools: Vec<Surveyed>,
}

#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "local"), expect(dead_code))]
pub(crate) struct Surveyed {
    /// That of its question.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) description: String,
}
