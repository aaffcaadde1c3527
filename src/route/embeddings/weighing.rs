//! From likeness to a probability. `EVALUATION.md` says how the weights were fitted.
//!
//! A tool is measured against the tools that fit better, and never by a share of the catalogue. So more tools
//! that have nothing to do with a turn change little.

use super::families::Families;
use crate::text::passages::Ranking;

/// A tool's fit is a sum of its likeness and of its score in a word search, of which the best has 1.
const MEANING: f64 = 12.0;
const WORDS: f64 = 4.0;

/// The weights of a logistic regression: on how far a tool's fit is behind the best, and on the logarithms of its rank,
/// of its family's share of all fit and of its family's size. A family counts, since no request names the tool that logs in.
const BEHIND: f64 = -0.32;
const RANK: f64 = -0.8;
const FAMILY_SHARE: f64 = 0.61;
const FAMILY_SIZE: f64 = -0.34;
const BASE: f64 = 5.73;
/// So that a tool that fits well is not lost with a family that does not.
const LEAST_SHARE: f64 = 0.01;

pub(super) fn chances(request: &str, likeness: &[f64], families: &Families) -> Vec<f64> {
    let mut fits: Vec<_> = likeness.iter().map(|likeness| MEANING * likeness).collect();
    let mut ranking = Ranking::new(request);
    families.texts.iter().enumerate().for_each(|(at, text)| ranking.add(&[text], at));
    let ranked = ranking.best();
    for (score, at) in &ranked {
        fits[*at] += WORDS * score / ranked[0].0.max(f64::MIN_POSITIVE);
    }
    let mut sorted = fits.clone();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let best = sorted.first().copied().unwrap_or_default();
    let weight = |at: &usize| (fits[*at] - best).exp();
    let whole: f64 = (0..fits.len()).map(|at| weight(&at)).sum();
    let mut chances = vec![0.0; fits.len()];
    for family in &families.members {
        let share = family.iter().map(weight).sum::<f64>() / whole;
        let common = BASE + FAMILY_SHARE * (share + LEAST_SHARE).ln() + FAMILY_SIZE * (family.len() as f64).ln();
        for &at in family {
            let rank = 1 + sorted.partition_point(|fit| *fit > fits[at]);
            let odds = common + BEHIND * (best - fits[at]) + RANK * (rank as f64).ln();
            chances[at] = 1.0 / (1.0 + (-odds).exp());
        }
    }
    chances
}
