//! Improves a pack's wording from its failures, in the manner of GEPA. No model is trained.

mod proposal;
mod suite;

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;
use serde::Serialize;

use self::proposal::{Proposer, set_text};
use self::suite::Case;
pub(crate) use self::suite::Suite;
use crate::Decider;
use crate::decide::question_pack::{Asked, Given, QuestionPack};
use crate::eval::sign_test;
use crate::write::ToolCaller;

/// A new wording first meets this many of its parent's failures. One that mends none costs no more.
const TRIAL_CASES: usize = 4;
const REQUESTS_AT_ONCE: usize = 4;
/// A gain that chance would give this often is noise.
pub(crate) const NOISE: f64 = 0.05;

pub(crate) struct Tuning<'a> {
    pub(crate) decider: &'a dyn Decider,
    pub(crate) proposer: &'a dyn ToolCaller,
    pub(crate) suite: &'a Suite,
    /// The most requests to the decider on `dev`.
    pub(crate) budget: usize,
}

struct Candidate {
    pack: QuestionPack,
    /// For each `dev` case, by question.
    answers: Vec<IndexMap<String, Answer>>,
    children: usize,
}

struct Answer {
    given: String,
    is_right: bool,
    opens_gate: bool,
}

/// Cases in which every answer was right, with the present pack and with the winner.
#[derive(Serialize)]
pub(crate) struct Split {
    pub(crate) cases: usize,
    pub(crate) before: usize,
    pub(crate) after: usize,
    pub(crate) mended: usize,
    pub(crate) broken: usize,
    /// The cases that the winner wrongly lets through a gate, and the present pack does not.
    pub(crate) let_through: usize,
    pub(crate) p: f64,
}

#[derive(Serialize)]
pub(crate) struct Evidence {
    format: u32,
    pack: String,
    decider: String,
    proposer: String,
    /// Each candidate's count on `dev`, the present pack's first.
    candidates: Vec<usize>,
    pub(crate) requests: usize,
    pub(crate) dev: Split,
    /// `None` if no candidate beat the present pack on `dev`, so that the seal stayed whole.
    pub(crate) sealed: Option<Split>,
}

fn passes(answers: &[IndexMap<String, Answer>]) -> Vec<bool> {
    answers.iter().map(|case| case.values().all(|answer| answer.is_right)).collect()
}

impl Candidate {
    fn score(&self) -> usize {
        passes(&self.answers).into_iter().filter(|pass| *pass).count()
    }

    fn is_beaten_everywhere_by(&self, other: &Self) -> bool {
        other.score() > self.score()
            && passes(&self.answers).into_iter().zip(passes(&other.answers)).all(|(own, other)| other || !own)
    }
}

impl Split {
    fn of(before: &[IndexMap<String, Answer>], after: &[IndexMap<String, Answer>]) -> Self {
        let pairs: Vec<_> = passes(before).into_iter().zip(passes(after)).collect();
        let [both, mended, broken] =
            [(true, true), (false, true), (true, false)].map(|kind| pairs.iter().filter(|it| **it == kind).count());
        let is_let_through = |case: &IndexMap<String, Answer>| case.values().any(|it| it.opens_gate && !it.is_right);
        Self {
            let_through: before.iter().zip(after).filter(|(a, b)| !is_let_through(a) && is_let_through(b)).count(),
            cases: pairs.len(),
            before: both + broken,
            after: both + mended,
            mended,
            broken,
            p: sign_test(mended, broken),
        }
    }
}

impl Tuning<'_> {
    /// Gives the text of a new version only if that gains beyond chance on the sealed cases, and lets no more through.
    pub(crate) async fn run(&self, pack: &QuestionPack, say: impl Fn(&str)) -> Result<(Evidence, Option<String>)> {
        let Suite { dev, sealed } = self.suite;
        let round_cost = TRIAL_CASES.min(dev.len()) + dev.len();
        ensure!(
            self.budget >= dev.len() + round_cost,
            "{} dev cases need a --budget of at least {}",
            dev.len(),
            dev.len() + round_cost
        );
        let mut pool = vec![Candidate { pack: pack.clone(), answers: self.ask(pack, dev).await?, children: 0 }];
        let (mut requests, proposer) = (dev.len(), Proposer { model: self.proposer, dev });
        say(&format!("The present pack gets {} of {} on dev.", pool[0].score(), dev.len()));
        // A round that proposes nothing new costs the decider nothing, so rounds have a limit of their own.
        for round in 0..self.budget / TRIAL_CASES {
            let front = (0..pool.len()).filter(|at| !pool.iter().any(|other| pool[*at].is_beaten_everywhere_by(other)));
            let at = front.min_by_key(|at| (pool[*at].children, usize::MAX - pool[*at].score())).unwrap_or(0);
            if requests + round_cost > self.budget || pool.iter().any(|it| it.score() == dev.len()) {
                break;
            }
            pool[at].children += 1;
            let child = proposer
                .reword(&pool[at], round)
                .await?
                .filter(|child| pool.iter().all(|it| it.pack.text != child.text));
            let Some(child) = child else { continue };
            let failed: Vec<_> =
                dev.iter().zip(passes(&pool[at].answers)).filter(|(_, pass)| !pass).map(|(case, _)| case).collect();
            let trial: Vec<_> = failed.iter().copied().step_by(failed.len().div_ceil(TRIAL_CASES).max(1)).collect();
            requests += trial.len();
            if !passes(&self.ask(&child, trial).await?).contains(&true) {
                say(&format!("Round {}: the new wording mends none of the failures that it was tried on.", round + 1));
                continue;
            }
            let child = Candidate { answers: self.ask(&child, dev).await?, pack: child, children: 0 };
            requests += dev.len();
            say(&format!(
                "Round {}: {} of {} on dev; {requests} of {} requests used.",
                round + 1,
                child.score(),
                dev.len(),
                self.budget
            ));
            pool.push(child);
        }
        let winner = pool.iter().rev().max_by_key(|it| it.score()).unwrap_or(&pool[0]);
        let sealed = match winner.score() > pool[0].score() {
            true => Some(Split::of(&self.ask(pack, sealed).await?, &self.ask(&winner.pack, sealed).await?)),
            false => None,
        };
        let text = sealed
            .as_ref()
            .filter(|it| it.after > it.before && it.p < NOISE && it.let_through == 0)
            .map(|_| next_version(&winner.pack, &pack.version))
            .transpose()?;
        let (decider, proposer, candidates) =
            (self.decider.name(), self.proposer.name(), pool.iter().map(Candidate::score).collect());
        let (pack, dev) = (format!("{} {}", pack.name, pack.version), Split::of(&pool[0].answers, &winner.answers));
        Ok((Evidence { format: 1, pack, decider, proposer, candidates, requests, dev, sealed }, text))
    }

    async fn ask<'a>(
        &self,
        pack: &QuestionPack,
        cases: impl IntoIterator<Item = &'a Case>,
    ) -> Result<Vec<IndexMap<String, Answer>>> {
        let ask = async |case: &Case| {
            let reply = self.decider.decide(&pack.request(case.state.clone())).await.context("the decider failed")?;
            let verdicts = pack.verdicts(&reply).map_err(|fault| anyhow!("the decider broke its contract: {fault}"))?;
            let answer = |(id, expected): (&String, &String)| {
                let given = match &verdicts[id].answer {
                    Given::Choice { choice } => choice.clone(),
                    Given::Noul { noul } => if pack.questions[id].means_yes(*noul) { "yes" } else { "no" }.into(),
                    Given::Score { score } => score.round().to_string(),
                };
                let should_pass = matches!(&pack.questions[id], Asked::Choice { pass, .. } if pass.contains(expected));
                let opens_gate = verdicts[id].pass == Some(true) && !should_pass;
                (id.clone(), Answer { is_right: given == *expected, given, opens_gate })
            };
            Ok(case.expected.iter().map(answer).collect())
        };
        futures::stream::iter(cases).map(&ask).buffered(REQUESTS_AT_ONCE).try_collect().await
    }
}

fn next_version(winner: &QuestionPack, present: &str) -> Result<String> {
    let mut document: toml_edit::DocumentMut = winner.text.parse()?;
    set_text(
        &mut document["version"],
        &present.parse::<u32>().map_or(format!("{present}.1"), |n| (u64::from(n) + 1).to_string()),
    );
    Ok(document.to_string())
}
