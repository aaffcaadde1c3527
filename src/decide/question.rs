//! What a decider is asked. These types serialise to System One's wire format.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pack::{Alone, Brief, Embedded, Wording};
use super::router_pack::Survey;

/// A state, and questions about it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub(crate) state: Value,
    pub(crate) questions: IndexMap<String, Question>,
    #[serde(skip)]
    pub(crate) primer: Option<Arc<Primer>>,
    #[serde(skip)]
    #[cfg_attr(not(feature = "local"), expect(dead_code))]
    pub(crate) survey: Option<Arc<Survey>>,
}

impl Request {
    pub(crate) fn new(state: Value, questions: IndexMap<String, Question>) -> Self {
        Self { state, questions, primer: None, survey: None }
    }

    /// The request, what has been done, and any call that awaits approval.
    pub fn state(&self) -> &Value {
        &self.state
    }

    /// The questions by id. The first is the main one; the rest depend on its answer.
    pub fn questions(&self) -> impl Iterator<Item = (&str, &Question)> {
        self.questions.iter().map(|(id, question)| (id.as_str(), question))
    }
}

/// One question.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    #[serde(flatten)]
    pub(crate) criteria: Criteria,
    pub(crate) instructions: String,
    /// The choice in the first question on which this one depends.
    #[serde(skip)]
    pub(crate) branch: Option<String>,
    /// The label of the line of the record that the embedded model completes to answer.
    #[serde(skip)]
    pub(crate) cue: Option<String>,
    /// What is asked, in the few words that a line of the record needs.
    #[serde(skip)]
    pub(crate) hint: Option<String>,
    /// Options that lack any input yet. A small model is drawn to them by their names alone, so
    /// the embedded one gives them no weight, and a chat model is not shown them.
    #[serde(skip)]
    pub(crate) premature: Vec<String>,
    /// The id of an earlier question, and the answer to it that makes this one needless.
    #[serde(skip)]
    pub(crate) needs: Option<(String, String)>,
    #[serde(skip)]
    pub(crate) fit: Option<Fit>,
    /// How the embedded model is asked it, if not within the record.
    #[serde(skip)]
    pub(crate) alone: Option<Alone>,
}

/// The options that the embedded model checks against the request before it takes one.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Fit {
    pub(crate) request: String,
    /// Each with its description, and whether the strict checks apply.
    pub(crate) tools: IndexMap<String, (String, bool)>,
    /// What it takes if none fits.
    pub(crate) way_out: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Criteria {
    /// Options in a fixed order, each with its description.
    Choice {
        criteria: IndexMap<String, Option<String>>,
    },
    Noul {},
    /// Levels from the lowest up.
    Score {
        criteria: Vec<String>,
    },
}

/// The form of answer that a question takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuestionKind {
    /// One of several options.
    Choice,
    /// Yes or no.
    Noul,
    /// A level on a scale.
    Score,
}

impl Question {
    pub(crate) fn new(instructions: impl Into<String>, criteria: Criteria) -> Self {
        let (branch, cue, hint, premature, fit, needs, alone) = Default::default();
        Self { criteria, instructions: instructions.into(), branch, cue, hint, premature, fit, needs, alone }
    }

    pub(crate) fn choice(
        instructions: impl Into<String>,
        options: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Self {
        Self::new(instructions, Criteria::Choice { criteria: options.into_iter().collect() })
    }

    /// The same Choice among `kept` alone, in that order.
    pub(crate) fn among<'a>(&self, kept: impl IntoIterator<Item = &'a str>) -> Self {
        let mut question = self.clone();
        if let Criteria::Choice { criteria } = &mut question.criteria {
            *criteria = kept.into_iter().filter_map(|key| criteria.swap_remove_entry(key)).collect();
        }
        question
    }

    /// The keys of a pick, each with its description. A Noul's are `yes` and `no`, and a Score's are numbers.
    pub(crate) fn described(&self) -> IndexMap<String, Option<String>> {
        match &self.criteria {
            Criteria::Choice { criteria } => criteria.clone(),
            Criteria::Noul {} => [("yes".to_owned(), None), ("no".to_owned(), None)].into(),
            Criteria::Score { criteria } => {
                (0..).zip(criteria).map(|(n, text)| (format!("{n}"), Some(text.clone()))).collect()
            }
        }
    }

    /// The form of answer that it takes.
    pub fn kind(&self) -> QuestionKind {
        match self.criteria {
            Criteria::Choice { .. } => QuestionKind::Choice,
            Criteria::Noul {} => QuestionKind::Noul,
            Criteria::Score { .. } => QuestionKind::Score,
        }
    }

    /// What is asked.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// A Choice's keys or a Score's levels, in order. A Noul has none.
    pub fn options(&self) -> Vec<&str> {
        match &self.criteria {
            Criteria::Choice { criteria } => criteria.keys().map(String::as_str).collect(),
            Criteria::Noul {} => Vec::new(),
            Criteria::Score { criteria } => criteria.iter().map(String::as_str).collect(),
        }
    }
}

/// How the embedded model is shown a request. Hosted models never get it.
#[derive(Debug, Serialize)]
pub(crate) struct Primer {
    pub(crate) brief: Brief,
    pub(crate) wording: Wording,
    pub(crate) temperature: f64,
    /// The key from which on the state is a record that the model continues.
    pub(crate) record: Option<String>,
    /// Whether the request interrupts that record, and so is read in a context of its own.
    pub(crate) aside: bool,
    /// Whether the brief's lead will come again, and so is worth keeping with its examples.
    pub(crate) stores_lead: bool,
}

impl Primer {
    pub(crate) fn new(pack: &Embedded, brief: Brief) -> Self {
        Self {
            temperature: brief.temperature.filter(|it| *it > 0.0).unwrap_or(pack.temperature),
            brief,
            wording: pack.wording.clone(),
            record: None,
            aside: false,
            stores_lead: false,
        }
    }
}
