//! What a decider is asked. The state and the questions serialise to System One's wire format.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{About, Context};

/// The option with which a Choice among values or tools says that none of them fits.
pub(crate) const NONE: &str = "(none)";
/// The action with which the decider says that nothing at hand can meet the request.
pub(crate) const UNSUPPORTED: &str = "unsupported";

/// A state, and questions about it. It serialises whole, so it can be answered in another process.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub(crate) state: Value,
    pub(crate) questions: IndexMap<String, Question>,
    #[serde(default)]
    pub(crate) about: About,
}

impl Request {
    /// Questions by id about a state.
    pub fn new(state: Value, questions: impl IntoIterator<Item = (String, Question)>) -> Self {
        Self { state, questions: questions.into_iter().collect(), about: About::default() }
    }

    pub(crate) fn ask(&mut self, id: impl Into<String>, question: Question, context: Context) {
        let id = id.into();
        self.about.questions.insert(id.clone(), context);
        self.questions.insert(id, question);
    }

    /// The request, what has been done, and any call that awaits approval.
    pub fn state(&self) -> &Value {
        &self.state
    }

    /// The questions by id. The first is the main one; the rest may depend on its answer.
    pub fn questions(&self) -> impl Iterator<Item = (&str, &Question)> {
        self.questions.iter().map(|(id, question)| (id.as_str(), question))
    }

    /// The state and the questions in System One's wire format, without what code knows beside them.
    pub fn wire(&self) -> Value {
        serde_json::json!({ "state": self.state, "questions": self.questions })
    }

    /// What code knows beside the state and the questions.
    pub fn about(&self) -> &About {
        &self.about
    }

    /// What code knows about the question `id`, such as the branch on which it lies.
    pub fn context(&self, id: &str) -> &Context {
        static PLAIN: LazyLock<Context> = LazyLock::new(Context::default);
        self.about.questions.get(id).unwrap_or(&PLAIN)
    }
}

/// One question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    #[serde(flatten)]
    pub(crate) criteria: Criteria,
    pub(crate) instructions: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
        Self { criteria, instructions: instructions.into() }
    }

    /// A yes-or-no question.
    pub fn noul(instructions: impl Into<String>) -> Self {
        Self::new(instructions, Criteria::Noul {})
    }

    /// A Choice among keys, each with its description if it has one.
    pub fn choice(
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
    pub fn described(&self) -> IndexMap<String, Option<String>> {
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
