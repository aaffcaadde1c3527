//! The tools that the decider is shown, where there are more than one Choice takes.

use indexmap::IndexSet;

use super::View;
use super::offer::Withheld;
use super::questions::FINISHING;
use crate::text::passages::Ranking;
use crate::text::words;

/// The most options that every System One host takes.
pub(crate) const OPTIONS: usize = 26;
pub(crate) const SHORTLIST: usize = OPTIONS - FINISHING.len();
/// Of the tools that were used, or that led the last Choice, this many stay on the next.
pub(crate) const CARRIED: usize = 4;

#[derive(Debug, Clone)]
pub(crate) struct Pool {
    pub(crate) shown: Vec<String>,
    /// The tools that the decider has not seen in this step, likeliest first.
    pub(crate) rest: Vec<String>,
}

impl View {
    pub(crate) fn fits_one_choice(&self) -> bool {
        self.menu.actions.len() + FINISHING.len() <= self.budgets.options.max(OPTIONS)
    }

    /// Puts the actions that share most words with the request first.
    pub(crate) fn rank(&mut self) {
        self.ranked.clear();
        if self.fits_one_choice() {
            return;
        }
        let mut ranking = Ranking::new(self.request());
        for (key, action) in &self.menu.actions {
            ranking.add(&[&words(key).join(" "), &action.recipe.description], key);
        }
        let keys: IndexSet<_> =
            ranking.best().into_iter().map(|(_, key)| key).chain(self.menu.actions.keys()).collect();
        self.ranked = keys.into_iter().cloned().collect();
    }

    /// `None` if one Choice takes every tool.
    pub(crate) fn pool(&self, withheld: &Withheld) -> Option<Pool> {
        if self.fits_one_choice() {
            return None;
        }
        let used = self.history.steps().rev().map(|(call, _)| &call.action).take(CARRIED);
        let is_offered = |key: &&String| self.menu.actions.contains_key(*key) && !withheld.contains_key(*key);
        let offered: IndexSet<_> = used.chain(&self.ranked).filter(is_offered).collect();
        let mut shown: Vec<_> = offered.into_iter().cloned().collect();
        let rest = shown.split_off(SHORTLIST.min(shown.len()));
        Some(Pool { shown, rest })
    }

    /// How many tools one request sifts.
    pub(crate) fn batch(&self) -> usize {
        2 * self.budgets.options.clamp(OPTIONS, 250)
    }
}
