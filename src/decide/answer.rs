//! What a decider replies, and the checks that every reply passes before it counts.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Question, QuestionKind};
use crate::{Prompt, Tokens};

/// A decider's answers, by question id.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The version that really answered, where the request named an alias.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) model: Option<String>,
    pub(crate) answers: IndexMap<String, Answer>,
    /// The answers that are bare picks, since the model gave no probabilities.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unweighed: Vec<String>,
    pub(crate) usage: Tokens,
    /// What the embedded model wrote before it chose. The writer never sees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    /// The profile whose priors and temperatures turned the embedded model's weights into these answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) profile: Option<String>,
    /// What the model was sent, unless that was the request as it stands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) shown: Vec<Prompt>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Answer {
    Choice {
        choice: String,
        probabilities: IndexMap<String, f64>,
    },
    Noul {
        noul: f64,
    },
    Score {
        score: f64,
        probabilities: IndexMap<String, f64>,
    },
    /// A type that a text client has no use for, such as `box` or `refusal`.
    #[serde(other)]
    Other,
}

impl Answer {
    pub(crate) fn of(question: &Question, pick: Pick) -> Self {
        match question.kind() {
            QuestionKind::Choice => Self::Choice { choice: pick.choice, probabilities: pick.probabilities },
            QuestionKind::Noul => Self::Noul { noul: pick.probability("yes") },
            QuestionKind::Score => Self::Score { score: pick.score(), probabilities: pick.probabilities },
        }
    }
}

impl Reply {
    /// A reply with no answers yet.
    pub fn new(usage: Tokens) -> Self {
        Self { usage, ..Self::default() }
    }

    /// Answers a Choice with probabilities that total 1. The likeliest option is the choice.
    #[must_use]
    pub fn with_choice<K: Into<String>>(mut self, id: &str, probabilities: impl IntoIterator<Item = (K, f64)>) -> Self {
        let Pick { choice, probabilities, .. } =
            Pick::likeliest(probabilities.into_iter().map(|(key, p)| (key.into(), p)).collect());
        self.answers.insert(id.to_owned(), Answer::Choice { choice, probabilities });
        self
    }

    /// Answers a Noul with the probability of yes.
    #[must_use]
    pub fn with_noul(mut self, id: &str, yes: f64) -> Self {
        self.answers.insert(id.to_owned(), Answer::Noul { noul: yes });
        self
    }

    /// Answers a Score with the probability of each level, from the lowest up.
    #[must_use]
    pub fn with_score(mut self, id: &str, levels: impl IntoIterator<Item = f64>) -> Self {
        let pick = Pick::likeliest(levels.into_iter().enumerate().map(|(n, p)| (n.to_string(), p)).collect());
        self.answers.insert(id.to_owned(), Answer::Score { score: pick.score(), probabilities: pick.probabilities });
        self
    }

    /// Says that the answer to `id` is a bare pick, from a model that gave no probabilities. It has no confidence.
    #[must_use]
    pub fn unweighed(mut self, id: &str) -> Self {
        self.unweighed.push(id.to_owned());
        self
    }

    /// Adds a prompt that the model was sent, for the trace.
    #[must_use]
    pub fn with_prompt(mut self, prompt: Prompt) -> Self {
        self.shown.push(prompt);
        self
    }

    pub(super) fn joined(mut self, other: Self) -> Self {
        self.answers.extend(other.answers);
        self.unweighed.extend(other.unweighed);
        self.shown.extend(other.shown);
        Self { usage: self.usage.plus(other.usage), model: other.model.or(self.model), ..self }
    }

    /// The checked answer to a question. A Noul reads as a choice of `yes` or `no`, and a Score
    /// as a choice of its likeliest level.
    pub(crate) fn pick(&self, id: &str, question: &Question) -> Result<Pick, String> {
        let pick = match (question.kind(), self.answers.get(id)) {
            (QuestionKind::Choice, Some(Answer::Choice { choice, probabilities })) => {
                normalise(&question.options(), probabilities).and_then(|probabilities| Pick::of(choice, probabilities))
            }
            (QuestionKind::Noul, Some(&Answer::Noul { noul })) => {
                let both = [("yes".to_owned(), noul), ("no".to_owned(), 1.0 - noul)].into();
                normalise(&["yes", "no"], &both).map(Pick::likeliest)
            }
            (QuestionKind::Score, Some(Answer::Score { probabilities, .. })) => {
                let levels: Vec<_> = (0..question.options().len()).map(|n| n.to_string()).collect();
                normalise(&levels, probabilities).map(Pick::level)
            }
            _ => Err("is missing or of the wrong type".to_owned()),
        };
        let pick = pick.map_err(|fault| format!("the answer to `{id}` {fault}"))?;
        Ok(Pick { confidence: pick.confidence.filter(|_| !self.unweighed.iter().any(|it| it == id)), ..pick })
    }
}

/// A checked answer. Its confidence is recomputed, since hosts disagree on the formula.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pick {
    pub(crate) choice: String,
    /// `None` for a bare pick, whose `probabilities` only mark its choice.
    pub(crate) confidence: Option<f64>,
    pub(crate) probabilities: IndexMap<String, f64>,
}

impl Pick {
    /// Near a tie a host's choice need not be its likeliest option, so the choice's own
    /// probability counts.
    fn of(choice: &str, probabilities: IndexMap<String, f64>) -> Result<Self, String> {
        let p = probabilities.get(choice).ok_or("picks an option that was not offered")?;
        let confidence = Some(confidence(*p, probabilities.len()));
        Ok(Self { choice: choice.to_owned(), confidence, probabilities })
    }

    pub(crate) fn likeliest(probabilities: IndexMap<String, f64>) -> Self {
        let best = probabilities.iter().rev().max_by(|a, b| a.1.total_cmp(b.1));
        let (choice, p) = best.map(|(key, p)| (key.clone(), *p)).unwrap_or_default();
        Self { choice, confidence: Some(confidence(p, probabilities.len())), probabilities }
    }

    fn level(probabilities: IndexMap<String, f64>) -> Self {
        let mut pick = Self::likeliest(probabilities);
        let levels = pick.probabilities.len() as f64;
        let mode = pick.probabilities.get_index_of(&pick.choice).unwrap_or(0) as f64;
        let (mut spread, mut uniform) = (0.0, 0.0);
        for (level, p) in pick.probabilities.values().enumerate() {
            spread += p * (level as f64 - mode).abs();
            uniform += (level as f64 - (levels - 1.0) / 2.0).abs() / levels;
        }
        if levels > 1.0 {
            pick.confidence = Some((1.0 - spread / uniform).max(0.0));
        }
        pick
    }

    /// The mean of two answers to one Choice.
    pub(crate) fn averaged(&self, other: &Self) -> Self {
        let mean = |(key, p): (&String, &f64)| (key.clone(), (p + other.probability(key)) / 2.0);
        Self::likeliest(self.probabilities.iter().map(mean).collect())
    }

    /// The same pick, where `twin` is another name for its choice.
    pub(crate) fn joined_with(&self, twin: &str) -> Self {
        let p = self.probability(&self.choice) + self.probability(twin);
        let options = self.probabilities.keys().filter(|key| *key != twin).count();
        Self { confidence: self.confidence.map(|_| confidence(p, options)), ..self.clone() }
    }

    /// The same pick, with the confidence that it has against the best other option alone. `twin` counts as its choice.
    pub(crate) fn against_rival(&self, twin: Option<&str>) -> Self {
        let is_own = |key: &str| key == self.choice || Some(key) == twin;
        let own: f64 = self.probabilities.iter().filter(|(key, _)| is_own(key)).map(|(_, p)| p).sum();
        let rival = self.probabilities.iter().filter(|(key, _)| !is_own(key)).map(|(_, p)| *p).fold(0.0, f64::max);
        Self { confidence: self.confidence.map(|_| confidence(own / (own + rival), 2)), ..self.clone() }
    }

    pub(crate) fn probability(&self, option: &str) -> f64 {
        self.probabilities.get(option).copied().unwrap_or(0.0)
    }

    /// The mean level, for an answer to a Score.
    pub(super) fn score(&self) -> f64 {
        (0..).zip(self.probabilities.values()).map(|(level, p)| f64::from(level) * p).sum()
    }

    /// The `count` likeliest options, best first.
    pub(crate) fn best(&self, count: usize) -> Vec<(&str, f64)> {
        let mut all: Vec<_> = self.probabilities.iter().map(|(k, p)| (k.as_str(), *p)).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(count);
        all
    }
}

fn confidence(p: f64, options: usize) -> f64 {
    let chance = 1.0 / options as f64;
    if options > 1 { ((p - chance) / (1.0 - chance)).max(0.0) } else { 1.0 }
}

fn normalise(options: &[impl AsRef<str>], given: &IndexMap<String, f64>) -> Result<IndexMap<String, f64>, String> {
    let probability = |key: &str| (key.to_owned(), given.get(key).copied().unwrap_or(0.0));
    let mut all: IndexMap<_, _> = options.iter().map(|key| probability(key.as_ref())).collect();
    if !all.values().all(|p| (0.0..=1.0).contains(p)) {
        return Err("has a probability outside 0 to 1".into());
    }
    // Hosts round each probability to two places, so the total drifts with their number.
    let tolerance = (0.005 * options.len() as f64).clamp(0.02, 0.9);
    let total: f64 = all.values().sum();
    if (total - 1.0).abs() > tolerance + 1e-9 {
        return Err(format!("has probabilities that total {total:.2} over the options offered"));
    }
    all.values_mut().for_each(|p| *p /= total);
    Ok(all)
}
