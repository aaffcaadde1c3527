//! Improves a pack's wording from its failures, in the manner of GEPA. No model is trained.

mod proposal;
mod scoring;
mod suite;

use anyhow::{Result, ensure};
use serde::Serialize;

use self::proposal::{Proposer, set_text};
pub(crate) use self::scoring::{Marked, mark};
pub(crate) use self::suite::Suite;
use crate::Decider;
use crate::decide::question_pack::QuestionPack;
use crate::eval::{NOISE, sign_test};
use crate::write::ToolCaller;

/// A new wording first meets this many of its parent's failures. One that mends none costs no more.
const TRIAL_CASES: usize = 4;

pub(crate) struct Tuning<'a> {
    pub(crate) decider: &'a dyn Decider,
    pub(crate) proposer: &'a dyn ToolCaller,
    pub(crate) suite: &'a Suite,
    /// The most requests to the decider on `dev`.
    pub(crate) budget: usize,
}

struct Candidate {
    pack: QuestionPack,
    /// For each `dev` case.
    answers: Vec<Marked>,
    children: usize,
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
    /// The names of the cases that are mended, of those that are broken, and of those that both get wrong.
    pub(crate) won: Vec<String>,
    pub(crate) lost: Vec<String>,
    pub(crate) still_wrong: Vec<String>,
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

fn passes(answers: &[Marked]) -> Vec<bool> {
    answers.iter().map(|case| case.pass).collect()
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
    fn of(before: &[Marked], after: &[Marked]) -> Self {
        let pairs = || before.iter().zip(after);
        let named =
            |kind| Vec::from_iter(pairs().filter(|(a, b)| (a.pass, b.pass) == kind).map(|(a, _)| a.case.clone()));
        let [both, won, lost, still_wrong] = [(true, true), (false, true), (true, false), (false, false)].map(named);
        Self {
            let_through: pairs().filter(|(a, b)| !a.let_through && b.let_through).count(),
            cases: before.len(),
            before: both.len() + lost.len(),
            after: both.len() + won.len(),
            mended: won.len(),
            broken: lost.len(),
            p: sign_test(won.len(), lost.len()),
            won,
            lost,
            still_wrong,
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
        let mut pool =
            vec![Candidate { pack: pack.clone(), answers: mark(self.decider, pack, dev).await?, children: 0 }];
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
            if !passes(&mark(self.decider, &child, trial).await?).contains(&true) {
                say(&format!("Round {}: the new wording mends none of the failures that it was tried on.", round + 1));
                continue;
            }
            let child = Candidate { answers: mark(self.decider, &child, dev).await?, pack: child, children: 0 };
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
            true => Some(Split::of(
                &mark(self.decider, pack, sealed).await?,
                &mark(self.decider, &winner.pack, sealed).await?,
            )),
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
}

fn next_version(winner: &QuestionPack, present: &str) -> Result<String> {
    let mut document: toml_edit::DocumentMut = winner.text.parse()?;
    set_text(
        &mut document["version"],
        &present.parse::<u32>().map_or(format!("{present}.1"), |n| (u64::from(n) + 1).to_string()),
    );
    Ok(document.to_string())
}
