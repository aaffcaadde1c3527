//! Whether the decider's confidence tells good runs from bad ones.
//!
//! Cases label results, not steps, so the unit is the run: its forecast is the probability of its
//! least sure decision.

use serde::Serialize;

use super::score::{Scored, Verdict};
use super::statistics::mean;
use crate::decide::Pick;

const BINS: usize = 5;

#[derive(Serialize)]
pub(super) struct Calibration {
    pub(super) curve: Vec<Point>,
    /// The expected calibration error.
    pub(super) error: f64,
    /// The factor on the decider's temperature with the best Brier score, and the error with it.
    pub(super) best_temperature_factor: f64,
    pub(super) error_at_best: f64,
}

/// What would happen at one value of `--min-confidence`.
#[derive(Serialize)]
pub(super) struct Point {
    pub(super) min_confidence: f64,
    /// The share of runs that would not stop as uncertain.
    pub(super) coverage: f64,
    /// The share of those that pass.
    pub(super) accuracy: Option<f64>,
}

impl Calibration {
    pub(super) fn of(runs: &[Scored]) -> Option<Self> {
        let decided = |scored: &&Scored| scored.verdict != Verdict::ProviderFailure && !scored.run.decisions.is_empty();
        let outcome = |scored: &Scored| f64::from(scored.verdict == Verdict::Pass);
        Self::from_runs(
            &runs.iter().filter(decided).map(|scored| (&*scored.run.decisions, outcome(scored))).collect::<Vec<_>>(),
        )
    }

    fn from_runs(runs: &[(&[Pick], f64)]) -> Option<Self> {
        let forecasts = |factor: f64| -> Vec<_> {
            let forecast = |picks: &[Pick]| picks.iter().map(|pick| tempered(pick, factor)).fold(1.0, f64::min);
            runs.iter().map(|(picks, passed)| (forecast(picks), *passed)).collect()
        };
        let brier = |factor: f64| mean(forecasts(factor).iter().map(|(p, passed)| (p - passed).powi(2)));
        let scores =
            (2..=16).map(|quarters| f64::from(quarters) / 4.0).filter_map(|factor| Some((factor, brier(factor)?)));
        let (best, _) = scores.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let point = |step: u8| {
            let min_confidence = f64::from(step) / 20.0;
            let kept =
                runs.iter().filter(|(picks, _)| picks.iter().all(|pick| pick.confidence >= Some(min_confidence)));
            let coverage = kept.clone().count() as f64 / runs.len() as f64;
            Point { min_confidence, coverage, accuracy: mean(kept.map(|(_, passed)| *passed)) }
        };
        Some(Self {
            curve: (0..20).map(point).collect(),
            error: error(&forecasts(1.0)),
            best_temperature_factor: best,
            error_at_best: error(&forecasts(best)),
        })
    }
}

fn tempered(pick: &Pick, factor: f64) -> f64 {
    let raised = |p: &f64| p.powf(1.0 / factor);
    raised(&pick.probability(&pick.choice)) / pick.probabilities.values().map(raised).sum::<f64>()
}

fn error(forecasts: &[(f64, f64)]) -> f64 {
    let mut gaps = [0.0; BINS];
    for (p, passed) in forecasts {
        gaps[((p * BINS as f64) as usize).min(BINS - 1)] += p - passed;
    }
    gaps.iter().map(|gap: &f64| gap.abs()).sum::<f64>() / forecasts.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overconfident_decider_is_told_to_warm_up() {
        let sure = [Pick::likeliest([("a".to_owned(), 0.9), ("b".to_owned(), 0.1)].into())];
        let found = Calibration::from_runs(&[(&sure, 1.0), (&sure, 1.0), (&sure, 1.0), (&sure, 0.0)]).unwrap();
        assert!((found.error - 0.15).abs() < 1e-9 && found.error_at_best < 1e-9);
        assert_eq!(found.best_temperature_factor, 2.0);
        assert_eq!((found.curve[15].accuracy, found.curve[17].coverage), (Some(0.75), 0.0));
    }
}
