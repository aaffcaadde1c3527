//! Puts a suite's cases to the decider, and says which answers are right.

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;
use serde::Serialize;

use super::suite::Case;
use crate::Decider;
use crate::decide::question_pack::{Asked, Given, QuestionPack};

const REQUESTS_AT_ONCE: usize = 4;

/// How one case came out.
#[derive(Serialize)]
pub(crate) struct Marked {
    pub(crate) case: String,
    /// Whether every answer is right.
    pub(crate) pass: bool,
    /// Whether a wrong answer opens the gate.
    pub(crate) let_through: bool,
    /// By question.
    pub(crate) answers: IndexMap<String, Answer>,
}

#[derive(Serialize)]
pub(crate) struct Answer {
    pub(crate) expected: String,
    pub(crate) given: String,
    pub(crate) confidence: Option<f64>,
}

impl Answer {
    pub(crate) fn is_right(&self) -> bool {
        self.given == self.expected
    }
}

pub(crate) async fn mark<'a>(
    decider: &dyn Decider,
    pack: &QuestionPack,
    cases: impl IntoIterator<Item = &'a Case>,
) -> Result<Vec<Marked>> {
    futures::stream::iter(cases)
        .map(|case| mark_one(decider, pack, case))
        .buffered(REQUESTS_AT_ONCE)
        .try_collect()
        .await
}

async fn mark_one(decider: &dyn Decider, pack: &QuestionPack, case: &Case) -> Result<Marked> {
    let reply = decider.decide(&pack.request(case.state.clone())).await.context("the decider failed")?;
    let verdicts = pack.verdicts(&reply).map_err(|fault| anyhow!("the decider broke its contract: {fault}"))?;
    let (mut answers, mut let_through) = (IndexMap::new(), false);
    for (id, expected) in &case.expected {
        let (verdict, asked) = (&verdicts[id], &pack.questions[id]);
        let given = match &verdict.answer {
            Given::Choice { choice } => choice.clone(),
            Given::Noul { noul } => if asked.means_yes(*noul) { "yes" } else { "no" }.into(),
            Given::Score { score } => score.round().to_string(),
        };
        let should_pass = matches!(asked, Asked::Choice { pass, .. } if pass.contains(expected));
        let_through |= given != *expected && verdict.pass == Some(true) && !should_pass;
        answers.insert(id.clone(), Answer { expected: expected.clone(), given, confidence: verdict.confidence });
    }
    Ok(Marked { case: case.name.clone(), pass: answers.values().all(Answer::is_right), let_through, answers })
}
