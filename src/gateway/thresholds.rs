//! What each threshold would lose and save, from a log.

use std::collections::HashMap;

use serde::Serialize;

use super::Mode;
use super::log::Entry;
use super::report::UpstreamPrices;

const USUAL: [f64; 7] = [0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9];
/// No provider says what a tool costs. JSON with English in it comes to about this.
const BYTES_A_TOKEN: f64 = 4.0;

#[derive(Serialize)]
#[serde(transparent)]
pub(crate) struct Thresholds(Vec<Row>);

#[derive(Default, Serialize)]
struct Row {
    threshold: f64,
    tools: u64,
    tools_removed: u64,
    /// `None` unless a gateway saw the model's calls in shadow mode.
    calls: Option<u64>,
    calls_lost: Option<u64>,
    widenings: u64,
    tokens_saved: f64,
    /// In USD, less what the widenings and the decider cost.
    saved: f64,
    /// How many tools each conversation last kept.
    #[serde(skip)]
    kept: HashMap<String, usize>,
}

impl Thresholds {
    /// The usual ones, and `own`.
    pub(crate) fn with(own: &[f64]) -> Self {
        let mut all = [&USUAL, own].concat();
        all.sort_by(f64::total_cmp);
        all.dedup();
        Self(all.into_iter().map(|threshold| Row { threshold, ..Row::default() }).collect())
    }

    pub(crate) fn add(&mut self, entry: &Entry, prices: UpstreamPrices) {
        self.0.iter_mut().for_each(|row| row.add(entry, prices));
    }
}

impl Row {
    fn add(&mut self, entry: &Entry, prices: UpstreamPrices) {
        let Some(routing) = &entry.routing else { return };
        let bar = routing.bar(self.threshold);
        let dropped = || routing.tools.iter().filter(|(probability, _)| *probability < bar);
        let (count, tokens) =
            (dropped().count(), dropped().map(|(_, bytes)| *bytes as f64 / BYTES_A_TOKEN).sum::<f64>());
        (self.tools, self.tools_removed) = (self.tools + routing.tools.len() as u64, self.tools_removed + count as u64);
        if entry.shows_calls() {
            *self.calls.get_or_insert(0) += routing.called.len() as u64;
            *self.calls_lost.get_or_insert(0) += routing.called.values().filter(|it| **it < bar).count() as u64;
        }
        let kept = routing.tools.len() - count;
        let has_changed = self.kept.insert(routing.conversation.clone(), kept).is_some_and(|before| before != kept);
        self.widenings += u64::from(has_changed);
        self.tokens_saved += tokens;
        self.saved += prices.saving(entry.usage.unwrap_or_default(), tokens, has_changed && entry.mode == Mode::Shadow);
        self.saved -= UpstreamPrices::of_decider(routing.decider_tokens);
    }
}

impl std::fmt::Display for Thresholds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Threshold  Tools removed    Calls lost  Widenings  Tokens saved  USD saved")?;
        for row in &self.0 {
            let Row { threshold, widenings, tokens_saved, saved, .. } = row;
            let removed = 100.0 * row.tools_removed as f64 / row.tools.max(1) as f64;
            let lost = row.calls_lost.zip(row.calls).map_or("unknown".into(), |(lost, all)| format!("{lost} of {all}"));
            write!(f, "\n{threshold:<9}{removed:>14.0}%{lost:>14}{widenings:>11}{tokens_saved:>14.0}{saved:>11.4}")?;
        }
        write!(
            f,
            "\nThe savings are estimates, at {BYTES_A_TOKEN} bytes a token, and count the cache that each widening loses."
        )
    }
}
