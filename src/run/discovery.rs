//! Finds an action among more tools than one Choice takes.
//!
//! Word search proposes a shortlist. Unless the decider clearly settles on it, the decider itself
//! sifts the other tools in groups, so a tool that shares no word with the request is still found.

use super::choosing::read;
use super::view::questions::{ANSWER, CLARIFY};
use super::view::shortlist::{CARRIED, OPTIONS, Pool, SHORTLIST};
use super::{Next, Phase, Run};
use crate::decide::{NONE, Pick, Reply, Request, UNSUPPORTED};
use crate::record::Problem;

/// A group's runner-up goes on too, if it is this likely.
const RUNNER_UP: f64 = 0.15;

impl Run {
    /// Whether a pick from a shortlist stands without a look at the other tools.
    pub(super) fn is_settled(&self, pick: &Pick) -> bool {
        let bars = &self.view.catalog.decider.discovery;
        let (p, rival) = (pick.probability(&pick.choice), pick.best(2).get(1).map_or(0.0, |(_, p)| *p));
        let nothing_fits = match pick.choice.as_str() {
            UNSUPPORTED => true,
            CLARIFY => !self.view.history.setbacks().any(|(_, problem)| matches!(problem, Problem::Missing(_))),
            ANSWER => self.view.history.is_empty(),
            _ => false,
        };
        !nothing_fits && pick.confidence.is_none_or(|it| it >= bars.confidence) && p - rival >= bars.separation
    }

    pub(super) fn widen(&mut self, pool: Pool, pick: &Pick) -> Phase {
        self.notice(format!("no tool on the shortlist clearly fits, so {} more are searched", pool.rest.len()));
        let leaders = pick.best(OPTIONS).into_iter().map(|(key, _)| key.to_owned());
        self.sift(Pool { shown: leaders.filter(|key| pool.shown.contains(key)).take(CARRIED).collect(), ..pool })
    }

    pub(super) fn sift(&self, pool: Pool) -> Phase {
        Phase::Sifting { request: self.view.sifting_request(&pool), pool }
    }

    /// For a request that was too large. It halves the tools, and says so, if they take more room than the results.
    pub(super) fn offer_fewer_tools(&mut self, phase: &Phase) -> bool {
        let (Phase::Choosing { request, .. } | Phase::Sifting { request, .. }) = phase else { return false };
        let options = self.view.budgets.options.min(self.view.menu.actions.len() + OPTIONS - SHORTLIST);
        let is_a_shortlist = matches!(phase, Phase::Choosing { pool: Some(_), .. });
        let [tools, state] =
            [serde_json::json!(request.questions), request.state.clone()].map(|it| it.to_string().len());
        if options <= OPTIONS || is_a_shortlist || tools < state {
            return false;
        }
        self.notice("the input is too large for the decider, so it is shown fewer tools at once");
        self.view.budgets.options = options / 2;
        self.view.rank();
        true
    }

    pub(super) fn sifted(&mut self, request: &Request, reply: &Reply, mut pool: Pool) -> Next {
        let mut winners = Vec::new();
        for id in request.questions.keys() {
            let pick = read(request, reply, id)?;
            let good =
                pick.best(2).into_iter().filter(|(key, p)| *key != NONE && (*key == pick.choice || *p >= RUNNER_UP));
            winners.extend(good.map(|(key, p)| (key.to_owned(), p)));
        }
        pool.rest.drain(..self.view.batch().min(pool.rest.len()));
        if winners.is_empty() && !pool.rest.is_empty() {
            return Ok(self.sift(pool));
        }
        winners.sort_by(|a, b| b.1.total_cmp(&a.1));
        pool.shown.splice(..0, winners.into_iter().map(|(key, _)| key).take(SHORTLIST - CARRIED));
        Ok(self.choose_among(Some(pool), None))
    }
}
