//! The figures of an evaluation, as `results.json` holds them.

use indexmap::IndexMap;
use serde::Serialize;

use super::calibration::Calibration;
use super::score::{Scored, Verdict};
use super::statistics::{NOISE, interval, mean, quantile, reading, sign_test};
use super::{Arm, Evaluation};
use crate::record::{Limits, Versions};
use crate::trace::prices::Prices;
use crate::{Models, Status, Summary, Usage};

pub(super) const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Results {
    format: u32,
    pub(super) suite: String,
    pub(super) labels: Option<String>,
    pub(super) cases: usize,
    pub(super) repeat: u32,
    pub(super) models: Models,
    pub(super) versions: Versions,
    pub(super) limits: Limits,
    pub(super) prices: Prices,
    pub(super) arms: Vec<Totals>,
    pub(super) comparisons: Vec<Comparison>,
    pub(super) calibration: Option<Calibration>,
    pub(super) runs: Vec<Scored>,
}

/// One arm's figures. Provider failures are counted, and left out of all the rest.
#[derive(Serialize)]
pub(super) struct Totals {
    pub(super) arm: Arm,
    pub(super) scored: usize,
    pub(super) passed: usize,
    pub(super) wrong_answers: usize,
    pub(super) stops: usize,
    pub(super) broke_rules: usize,
    pub(super) not_recorded: usize,
    pub(super) provider_failures: usize,
    pub(super) pass_share: f64,
    pub(super) interval: [f64; 2],
    pub(super) tool_calls: usize,
    pub(super) decider: Usage,
    pub(super) writer: Usage,
    pub(super) median_seconds: Option<f64>,
    pub(super) p95_seconds: Option<f64>,
    pub(super) cost: Option<f64>,
}

/// Two arms, case by case.
#[derive(Serialize)]
pub(super) struct Comparison {
    arms: [Arm; 2],
    /// The cases on which each arm did better than the other.
    better: [usize; 2],
    p: f64,
    within_noise: bool,
}

impl Results {
    pub(super) fn new(evaluation: &Evaluation, runs: Vec<Scored>, prices: Prices) -> Self {
        let arms = &evaluation.arms;
        let pairs =
            arms.iter().enumerate().flat_map(|(at, first)| arms[at + 1..].iter().map(|second| [*first, *second]));
        Self {
            format: FORMAT,
            suite: evaluation.suite.name.clone(),
            labels: evaluation.suite.labels.clone(),
            cases: evaluation.suite.cases.len(),
            repeat: evaluation.repeat,
            models: Models { decider: evaluation.decider.name(), writer: evaluation.writer.name() },
            versions: Versions::of(&evaluation.kit.catalog),
            limits: evaluation.limits,
            arms: arms.iter().map(|arm| Totals::new(*arm, &runs, &prices)).collect(),
            comparisons: pairs.map(|arms| Comparison::new(arms, &runs)).collect(),
            calibration: Calibration::of(&runs),
            prices,
            runs,
        }
    }

    pub(crate) fn first_pass_share(&self) -> f64 {
        self.arms.first().map_or(0.0, |arm| arm.pass_share)
    }

    pub(crate) fn provider_failure(&self) -> Option<&str> {
        let failed = self.runs.iter().find(|scored| scored.verdict == Verdict::ProviderFailure)?;
        Some(if failed.run.summary.status == Status::Error { &failed.run.summary.response } else { "a server failed" })
    }
}

impl Totals {
    pub(super) fn new(arm: Arm, runs: &[Scored], prices: &Prices) -> Self {
        let count = |verdict| runs.iter().filter(|scored| scored.run.arm == arm && scored.verdict == verdict).count();
        let summaries = || judged(runs, arm).map(|scored| &scored.run.summary);
        let usage = |role: fn(&Summary) -> Usage| summaries().map(role).fold(Usage::default(), Usage::plus);
        // The runs that no cache served are not a fair sample, so one cached run leaves no latency.
        let seconds = || judged(runs, arm).map(|scored| scored.run.seconds).collect::<Option<Vec<_>>>();
        let scored = judged(runs, arm).count();
        let pass_share = count(Verdict::Pass) as f64 / scored.max(1) as f64;
        Self {
            arm,
            scored,
            passed: count(Verdict::Pass),
            wrong_answers: count(Verdict::WrongAnswer),
            stops: count(Verdict::Stop),
            broke_rules: count(Verdict::BrokeRule),
            not_recorded: count(Verdict::NotRecorded),
            provider_failures: count(Verdict::ProviderFailure),
            pass_share,
            // Repeats of one case are not independent, so only cases narrow the interval.
            interval: interval(pass_share, shares(runs, arm).len()),
            tool_calls: judged(runs, arm).map(|scored| scored.run.calls.len()).sum(),
            decider: usage(|summary| summary.jev),
            writer: usage(|summary| summary.llm),
            median_seconds: seconds().and_then(|all| quantile(all, 0.5)),
            p95_seconds: seconds().and_then(|all| quantile(all, 0.95)),
            cost: summaries().map(|summary| prices.cost(summary)).sum(),
        }
    }
}

impl Comparison {
    fn new(arms: [Arm; 2], runs: &[Scored]) -> Self {
        let [first, second] = arms.map(|arm| shares(runs, arm));
        let leads = |a: &Shares<'_>, b: &Shares<'_>| {
            a.iter().filter(|(case, own)| b.get(*case).is_some_and(|other| *own > other)).count()
        };
        let better = [leads(&first, &second), leads(&second, &first)];
        let p = sign_test(better[0], better[1]);
        Self { arms, better, p, within_noise: p >= NOISE }
    }
}

impl std::fmt::Display for Comparison {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { arms: [first, second], better: [wins, losses], p, .. } = self;
        write!(f, "Cases on which {first} beat {second}: {wins}. The reverse: {losses}. {}", reading(*p))
    }
}

fn judged(runs: &[Scored], arm: Arm) -> impl Iterator<Item = &Scored> {
    runs.iter().filter(move |scored| scored.run.arm == arm && scored.verdict != Verdict::ProviderFailure)
}

/// For each case, the share of its runs that passed.
type Shares<'a> = IndexMap<&'a str, f64>;

fn shares(runs: &[Scored], arm: Arm) -> Shares<'_> {
    let mut outcomes = IndexMap::<_, Vec<_>>::new();
    for scored in judged(runs, arm) {
        outcomes.entry(scored.case.as_str()).or_default().push(f64::from(scored.verdict == Verdict::Pass));
    }
    outcomes.into_iter().filter_map(|(case, all)| Some((case, mean(all)?))).collect()
}
