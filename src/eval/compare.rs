//! Two evaluations of one suite, case by case.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;

use super::Arm;
use super::output::UNFINISHED;
use super::results::{FORMAT, Totals};
use super::score::{Scored, Verdict};
use super::statistics::sign_test;
use crate::Models;
use crate::base::files::read_file;
use crate::record::Versions;
use crate::trace::prices::Prices;

/// What a comparison needs of a `results.json`.
#[derive(Deserialize)]
pub(super) struct Side {
    #[serde(skip)]
    pub(super) folder: PathBuf,
    pub(super) suite: String,
    pub(super) models: Models,
    pub(super) versions: Versions,
    pub(super) prices: Prices,
    runs: Vec<Scored>,
}

pub(crate) struct Comparison {
    pub(super) sides: [Side; 2],
    pub(super) pairings: Vec<Pairing>,
}

/// One arm of each side.
pub(super) struct Pairing {
    pub(super) arms: [Arm; 2],
    /// The worst news first.
    pub(super) cases: Vec<Pair>,
    /// Over the cases that both sides have judged.
    pub(super) totals: [Totals; 2],
}

pub(super) struct Pair {
    pub(super) change: Change,
    pub(super) runs: [Vec<Scored>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    Worse,
    /// A model or a server failed in the second.
    Failed,
    Better,
    /// Another verdict that is no better and no worse.
    Other,
    /// One side lacks the case, or only the first met a failure.
    Unpaired,
    Same,
}

impl Side {
    /// `path` is an output folder, or its `results.json`.
    fn read(path: &Path) -> Result<Self> {
        let file = if path.is_file() { path.to_owned() } else { path.join("results.json") };
        let read = || {
            let mark = file.with_file_name(UNFINISHED).metadata();
            ensure!(!mark.is_ok_and(|about| about.len() == 0), "the latest evaluation there did not end");
            let results: serde_json::Value = serde_json::from_str(&read_file(&file)?)?;
            let is_newer = results["format"].as_u64().is_some_and(|format| format > FORMAT.into());
            ensure!(!is_newer, "this jevex reads format {FORMAT}; upgrade jevex to read these results");
            Ok(Self::deserialize(results)?)
        };
        let side: Self = read().with_context(|| {
            format!("cannot read {}. Name the --out folder of an evaluation that has ended", file.display())
        })?;
        Ok(Self { folder: if path.is_file() { path.with_file_name(".") } else { path.to_owned() }, ..side })
    }

    fn arms(&self) -> IndexSet<Arm> {
        self.runs.iter().map(|scored| scored.run.arm).collect()
    }

    /// A case without a name is known by its request, since its number changes when another is put before it.
    fn cases(&self, arm: Arm) -> IndexMap<(String, usize), Vec<Scored>> {
        let mut by_name = IndexMap::<_, Vec<_>>::new();
        for scored in self.runs.iter().filter(|scored| scored.run.arm == arm) {
            by_name.entry(&scored.case).or_default().push(scored.clone());
        }
        let (mut cases, mut seen) = (IndexMap::new(), HashMap::new());
        for (name, runs) in by_name {
            let key = if runs[0].is_unnamed() { runs[0].run.request() } else { name }.to_owned();
            let count = *seen.entry(key.clone()).and_modify(|count| *count += 1).or_insert(0);
            cases.insert((key, count), runs);
        }
        cases
    }
}

impl Comparison {
    pub(crate) fn of(first: &Path, second: &Path) -> Result<Self> {
        let sides = [Side::read(first)?, Side::read(second)?];
        let [a, b] = sides.each_ref().map(Side::arms);
        let mut arms: Vec<_> = a.intersection(&b).map(|arm| [*arm, *arm]).collect();
        if arms.is_empty() {
            arms.extend(a.first().zip(b.first()).map(|(a, b)| [*a, *b]));
        }
        let pairings: Vec<_> = arms.into_iter().map(|arms| Pairing::new(&sides, arms)).collect();
        let is_shared = |pair: &Pair| pair.runs.iter().all(|runs| !runs.is_empty());
        ensure!(
            pairings.iter().flat_map(|pairing| &pairing.cases).any(is_shared),
            "the two evaluations have no case in common; compare two runs of one suite"
        );
        Ok(Self { sides, pairings })
    }

    /// With `overall`, a case may be lost for another that is won.
    pub(crate) fn is_worse(&self, overall: bool) -> bool {
        self.pairings.iter().any(|pairing| match overall {
            true => {
                let [a, b] = &pairing.totals;
                let wrong = |it: &Totals| it.wrong_answers as f64 / it.scored.max(1) as f64;
                b.pass_share < a.pass_share || wrong(b) > wrong(a)
            }
            false => pairing.count(Change::Worse) > 0,
        })
    }

    /// Whether a failure of a model or a server could hide a case that is worse.
    pub(crate) fn is_incomplete(&self) -> bool {
        let has_failed = |scored: &Scored| scored.verdict == Verdict::ProviderFailure;
        self.pairings.iter().flat_map(|pairing| &pairing.cases).any(|Pair { runs: [a, b], .. }| {
            let has_no_measure = !a.is_empty() && a.iter().all(has_failed);
            b.iter().any(has_failed) || (has_no_measure && b.iter().any(|scored| scored.verdict != Verdict::Pass))
        })
    }

    pub(crate) fn usual_page(&self) -> PathBuf {
        self.sides[1].folder.join("comparison.html")
    }
}

impl Pairing {
    fn new(sides: &[Side; 2], arms: [Arm; 2]) -> Self {
        let [first, mut second] = [0, 1].map(|side| sides[side].cases(arms[side]));
        let mut cases = Vec::new();
        for (key, runs) in first {
            cases.push(Pair::new([runs, second.swap_remove(&key).unwrap_or_default()]));
        }
        cases.extend(second.into_values().map(|runs| Pair::new([Vec::new(), runs])));
        cases.sort_by_key(|pair| pair.change);
        let totals = [0, 1].map(|side| {
            let compared = cases.iter().filter(|pair| ![Change::Failed, Change::Unpaired].contains(&pair.change));
            let runs: Vec<_> = compared.flat_map(|pair| pair.runs[side].clone()).collect();
            Totals::new(arms[side], &runs, &sides[side].prices)
        });
        Self { arms, cases, totals }
    }

    pub(super) fn count(&self, change: Change) -> usize {
        self.cases.iter().filter(|pair| pair.change == change).count()
    }

    pub(super) fn p(&self) -> f64 {
        sign_test(self.count(Change::Better), self.count(Change::Worse))
    }
}

impl Pair {
    fn new(runs: [Vec<Scored>; 2]) -> Self {
        let verdicts = runs.each_ref().map(|runs| {
            let judged = runs.iter().map(|scored| scored.verdict).filter(|it| *it != Verdict::ProviderFailure);
            judged.collect::<Vec<_>>()
        });
        // Shares, multiplied out, since the two may differ in their repeats.
        let more = |kind: Verdict| {
            let [a, b] = verdicts.each_ref().map(|all| all.iter().filter(|it| **it == kind).count());
            (b * verdicts[0].len()).cmp(&(a * verdicts[1].len()))
        };
        // A wrong answer is worse than a stop, and no pass makes up for it.
        let change = match more(Verdict::WrongAnswer).reverse().then(more(Verdict::Pass)) {
            _ if verdicts[1].is_empty() && !runs[1].is_empty() => Change::Failed,
            _ if verdicts.iter().any(Vec::is_empty) => Change::Unpaired,
            _ if more(Verdict::Pass).is_lt() => Change::Worse,
            Ordering::Less => Change::Worse,
            Ordering::Greater => Change::Better,
            Ordering::Equal if Verdict::ALL.into_iter().all(|kind| more(kind).is_eq()) => Change::Same,
            Ordering::Equal => Change::Other,
        };
        Self { change, runs }
    }

    pub(super) fn first(&self) -> Option<&Scored> {
        self.runs[1].first().or(self.runs[0].first())
    }
}
