//! A user's own pack of questions about any state, and the gate that its answers make.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Criteria, Question, Reply, Request};
use crate::Error;
use crate::base::error::fault;
use crate::base::files::{parse_toml, read_file};

pub(crate) const KIND: &str = "questions";
const FORMAT: i64 = 1;
/// What a gate asks of passing against not passing, unless its pack says otherwise.
const GATE_CONFIDENCE: f64 = 0.35;
const MAX_LEVELS: usize = 10;
const BUNDLED: [(&str, &str); 2] = [
    ("tool-gate", include_str!("../../catalog/packs/tool-gate.toml")),
    ("answer-rubric", include_str!("../../catalog/packs/answer-rubric.toml")),
];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct QuestionPack {
    #[serde(rename = "format")]
    _format: Option<i64>,
    #[serde(rename = "pack")]
    _kind: String,
    #[serde(default)]
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) version: String,
    #[serde(rename = "question")]
    pub(crate) questions: IndexMap<String, Asked>,
    /// The file, which tuning edits.
    #[serde(skip)]
    pub(crate) text: String,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Asked {
    Choice {
        instructions: String,
        options: IndexMap<String, String>,
        /// The options that open the gate. Without any, the question does not count for it.
        #[serde(default)]
        pass: Vec<String>,
        /// Below this confidence the gate stays shut, and the answer is `unsure` if that is set.
        min_confidence: Option<f64>,
        unsure: Option<String>,
    },
    Noul {
        instructions: String,
        at_least: Option<f64>,
        at_most: Option<f64>,
    },
    Score {
        instructions: String,
        levels: Vec<String>,
        at_least: Option<f64>,
        at_most: Option<f64>,
    },
}

#[derive(Serialize)]
pub(crate) struct Verdict {
    #[serde(flatten)]
    pub(crate) answer: Given,
    pub(crate) confidence: Option<f64>,
    pub(crate) probabilities: IndexMap<String, f64>,
    /// `None` if the question is no part of the gate.
    pub(crate) pass: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Given {
    Choice {
        choice: String,
    },
    Noul {
        noul: f64,
    },
    /// The expected level, counted from 0.
    Score {
        score: f64,
    },
}

impl QuestionPack {
    /// A bundled pack by its name, so that no file of a stranger's folder can stand in for it, or else a file.
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        let bundled = BUNDLED.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| Ok((*text).to_owned()));
        let text = bundled.unwrap_or_else(|| read_file(path)).map_err(|error| {
            fault!(
                Catalog,
                "cannot read the pack {}: {error}. The bundled ones are tool-gate and answer-rubric.",
                path.display()
            )
        })?;
        let mut pack =
            Self::parse(text).map_err(|cause| fault!(Catalog, "{}: {}", path.display(), cause.trim_end()))?;
        if pack.name.is_empty() {
            pack.name = path.file_stem().unwrap_or_default().display().to_string();
        }
        Ok(pack)
    }

    pub(crate) fn parse(text: String) -> Result<Self, String> {
        let table: toml::Table = toml::from_str(&text).map_err(|error| error.to_string())?;
        if table.get("pack").and_then(toml::Value::as_str) != Some(KIND) {
            return Err(format!("it must be a pack of questions, with pack = \"{KIND}\""));
        }
        let mut pack: Self = parse_toml(&text, FORMAT)?;
        if pack.questions.is_empty() {
            return Err("it has no [question.NAME]".into());
        }
        pack.questions
            .iter()
            .try_for_each(|(id, asked)| asked.check().map_err(|cause| format!("the question `{id}` {cause}")))?;
        if pack.version.is_empty() {
            pack.version = crate::text::digest(&text)[..8].to_owned();
        }
        Ok(Self { text, ..pack })
    }

    pub(crate) fn request(&self, state: Value) -> Request {
        Request::new(state, self.questions.iter().map(|(id, asked)| (id.clone(), asked.question())))
    }

    pub(crate) fn verdicts(&self, reply: &Reply) -> Result<IndexMap<String, Verdict>, String> {
        self.questions.iter().map(|(id, asked)| Ok((id.clone(), asked.verdict(id, reply)?))).collect()
    }
}

impl Asked {
    pub(crate) fn instructions(&self) -> &str {
        let (Self::Choice { instructions, .. } | Self::Noul { instructions, .. } | Self::Score { instructions, .. }) =
            self;
        instructions
    }

    /// By the question's own bar, so that a right answer is one that the gate acts on.
    pub(crate) fn means_yes(&self, probability: f64) -> bool {
        match self {
            Self::Noul { at_least: Some(bar), at_most: None, .. } => probability >= *bar,
            Self::Noul { at_least: None, at_most: Some(bar), .. } => probability > *bar,
            _ => probability >= 0.5,
        }
    }

    fn check(&self) -> Result<(), String> {
        let within =
            |bars: [&Option<f64>; 2], top: f64| match bars.into_iter().flatten().all(|bar| (0.0..=top).contains(bar)) {
                true => Ok(()),
                false => Err(format!("has a bar outside 0 to {top}")),
            };
        match self {
            _ if self.instructions().trim().is_empty() => Err("has no instructions".into()),
            Self::Choice { options, .. } if options.len() < 2 => Err("needs at least two options".into()),
            Self::Choice { options, pass, unsure, min_confidence, .. } => {
                match pass.iter().chain(unsure).find(|key| !options.contains_key(*key)) {
                    Some(unknown) => Err(format!("has no option \"{unknown}\"")),
                    None => within([min_confidence, &None], 1.0),
                }
            }
            Self::Noul { at_least, at_most, .. } => within([at_least, at_most], 1.0),
            Self::Score { levels, .. } if !(2..=MAX_LEVELS).contains(&levels.len()) => {
                Err(format!("needs 2 to {MAX_LEVELS} levels"))
            }
            Self::Score { levels, at_least, at_most, .. } => within([at_least, at_most], (levels.len() - 1) as f64),
        }
    }

    fn question(&self) -> Question {
        let described = |(key, text): (&String, &String)| (key.clone(), Some(text.clone()).filter(|it| !it.is_empty()));
        let criteria = match self {
            Self::Choice { options, .. } => Criteria::Choice { criteria: options.iter().map(described).collect() },
            Self::Noul { .. } => Criteria::Noul {},
            Self::Score { levels, .. } => Criteria::Score { criteria: levels.clone() },
        };
        Question::new(self.instructions(), criteria)
    }

    fn verdict(&self, id: &str, reply: &Reply) -> Result<Verdict, String> {
        // Recomputing loses the last bits, which must not sink an answer that is exactly on a bar.
        const SLACK: f64 = 1e-9;
        let pick = reply.pick(id, &self.question())?;
        let passes = |value: f64, least: Option<f64>, most: Option<f64>| {
            least
                .or(most)
                .map(|_| least.is_none_or(|bar| value + SLACK >= bar) && most.is_none_or(|bar| value - SLACK <= bar))
        };
        let (answer, pass) = match self {
            Self::Choice { pass, min_confidence, unsure, .. } => {
                let is_sure = match min_confidence {
                    Some(bar) => pick.confidence.is_some_and(|confidence| confidence + SLACK >= *bar),
                    // Doubt between two options that both open the gate is no doubt about the gate.
                    None if pass.contains(&pick.choice) => {
                        let passing: f64 =
                            pick.probabilities.iter().filter(|it| pass.contains(it.0)).map(|it| it.1).sum();
                        2.0 * passing - 1.0 + SLACK >= GATE_CONFIDENCE
                    }
                    None => true,
                };
                let choice = unsure.as_ref().filter(|_| !is_sure).unwrap_or(&pick.choice).clone();
                let pass = (!pass.is_empty()).then(|| is_sure && pass.contains(&choice));
                (Given::Choice { choice }, pass)
            }
            Self::Noul { at_least, at_most, .. } => {
                let noul = pick.probability("yes");
                (Given::Noul { noul }, passes(noul, *at_least, *at_most))
            }
            Self::Score { at_least, at_most, .. } => {
                let score = pick.score();
                (Given::Score { score }, passes(score, *at_least, *at_most))
            }
        };
        Ok(Verdict { answer, confidence: pick.confidence, probabilities: pick.probabilities, pass })
    }
}
