//! Finds an action among more tools than one Choice takes.
//!
//! Word search proposes a shortlist. Unless the decider clearly settles on it, the decider itself
//! sifts the other tools in groups, so a tool that shares no word with the request is still found.

use indexmap::IndexSet;

use super::choosing::read;
use super::history::Problem;
use super::questions::{ANSWER, CLARIFY, FINISHING, NONE, UNSUPPORTED};
use super::{Next, Phase, Run};
use crate::catalog::{Menu, draft};
use crate::decide::{Pick, Question, Reply, Request};
use crate::servers::text::passages::Ranking;
use crate::trace::Event;

/// The most options that every System One host takes.
const OPTIONS: usize = 26;
const SHORTLIST: usize = OPTIONS - FINISHING.len();
const GROUP: usize = OPTIONS - 1;
/// Of the tools that were used, or that led the last Choice, this many stay on the next.
const CARRIED: usize = 4;
/// A group's runner-up goes on too, if it is this likely.
const RUNNER_UP: f64 = 0.15;

#[derive(Debug, Clone)]
pub(super) struct Pool {
    pub(super) shown: Vec<String>,
    /// The tools that the decider has not seen in this step, likeliest first.
    pub(super) rest: Vec<String>,
}

/// Every action, those that share most words with the request first.
pub(super) fn ranked(menu: &Menu, request: &str) -> Vec<String> {
    let mut ranking = Ranking::new(request);
    for (key, action) in &menu.actions {
        ranking.add(&[&draft::words(key).join(" "), &action.recipe.description], key);
    }
    let keys = ranking.best().into_iter().map(|(_, key)| key).chain(menu.actions.keys());
    keys.cloned().collect::<IndexSet<_>>().into_iter().collect()
}

impl Run {
    pub(super) fn fits_one_choice(&self, tools: usize) -> bool {
        tools + FINISHING.len() <= self.budgets.options.max(OPTIONS)
    }

    /// `None` if one Choice takes every tool on offer.
    pub(super) fn pool(&self) -> Option<Pool> {
        if self.fits_one_choice(self.menu.actions.len()) {
            return None;
        }
        let names = self.shortlists();
        let used = self.history.steps().rev().map(|(call, _)| &call.action).take(CARRIED);
        let offered: IndexSet<_> = used.chain(&self.ranked).filter(|key| self.is_offered(key, &names)).collect();
        let mut shown: Vec<_> = offered.into_iter().cloned().collect();
        let rest = shown.split_off(SHORTLIST.min(shown.len()));
        Some(Pool { shown, rest })
    }

    /// Whether a pick from a shortlist stands without a look at the other tools.
    pub(super) fn is_settled(&self, pick: &Pick) -> bool {
        let bars = &self.catalog.decider.discovery;
        let (p, rival) = (pick.probability(&pick.choice), pick.best(2).get(1).map_or(0.0, |(_, p)| *p));
        let nothing_fits = match pick.choice.as_str() {
            UNSUPPORTED => true,
            CLARIFY => !self.history.setbacks().any(|(_, problem)| matches!(problem, Problem::Missing(_))),
            ANSWER => self.history.is_empty(),
            _ => false,
        };
        !nothing_fits && pick.confidence.is_none_or(|it| it >= bars.confidence) && p - rival >= bars.separation
    }

    pub(super) fn widen(&mut self, pool: Pool, pick: &Pick) -> Phase {
        let message = format!("no tool on the shortlist clearly fits, so {} more are searched", pool.rest.len());
        self.events.push(Event::Notice { message });
        let leaders = pick.best(OPTIONS).into_iter().map(|(key, _)| key.to_owned());
        self.sift(Pool { shown: leaders.filter(|key| pool.shown.contains(key)).take(CARRIED).collect(), ..pool })
    }

    /// How many tools one request sifts.
    fn batch(&self) -> usize {
        2 * self.budgets.options.clamp(OPTIONS, 250)
    }

    pub(super) fn sift(&self, pool: Pool) -> Phase {
        let words = &self.catalog.decider.discovery;
        let question = |(n, group): (usize, &[String])| {
            let tools = group.iter().filter_map(|key| self.menu.actions.get_key_value(key));
            let tools = tools.map(|(key, action)| (key.clone(), Some(action.recipe.description.clone())));
            let way_out = (NONE.to_owned(), Some(words.none.clone()));
            (format!("tools#{n}"), Question::choice(&words.instructions, tools.chain([way_out])))
        };
        let groups = pool.rest[..self.batch().min(pool.rest.len())].chunks(GROUP);
        Phase::Sifting { request: self.aside_request(groups.enumerate().map(question).collect(), None), pool }
    }

    pub(super) fn sifted(&mut self, request: &Request, reply: &Reply, mut pool: Pool) -> Next {
        let mut winners = Vec::new();
        for id in request.questions.keys() {
            let pick = read(request, reply, id)?;
            let good =
                pick.best(2).into_iter().filter(|(key, p)| *key != NONE && (*key == pick.choice || *p >= RUNNER_UP));
            winners.extend(good.map(|(key, p)| (key.to_owned(), p)));
        }
        pool.rest.drain(..self.batch().min(pool.rest.len()));
        if winners.is_empty() && !pool.rest.is_empty() {
            return Ok(self.sift(pool));
        }
        winners.sort_by(|a, b| b.1.total_cmp(&a.1));
        pool.shown.splice(..0, winners.into_iter().map(|(key, _)| key).take(SHORTLIST - CARRIED));
        Ok(self.choose_among(Some(pool), None))
    }
}
