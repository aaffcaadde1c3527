//! What the decider is asked, and which options it gets.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Map;

use super::Run;
use super::discovery::Pool;
use super::grounding::Evidence;
use super::history::{Attempt, Problem};
use super::names::Names;
use super::primers::Primers;
use super::unfinished::DONE;
use crate::catalog::{Action, Candidates, Catalog, Choice, Menu, Recipe, Risk};
use crate::decide::{Criteria, Fit, Pick, Primer, Question, Request};
use crate::text::fill;
use crate::tools::Output;
use crate::write::Task;

pub(super) const ACTION: &str = "action";
pub(super) const ACTION_REVERSED: &str = "action_reversed";
pub(super) const APPROVAL: &str = "approval";
pub(crate) const COMPLETE: &str = "complete";
pub(super) const ANSWER: &str = "answer";
pub(super) const CLARIFY: &str = "clarify";
pub(super) const UNSUPPORTED: &str = "unsupported";
pub(super) const EXECUTE: &str = "execute";
const REJECT: &str = "reject";
pub(super) const NONE: &str = "(none)";

pub(super) const FINISHING: [&str; 3] = [ANSWER, CLARIFY, UNSUPPORTED];

pub(super) const SECOND_LOOK_OPTIONS: usize = 3;
/// With the action and the completion check, every System One host takes this many in one request.
const MAX_SLOT_QUESTIONS: usize = 60;

pub(super) fn descriptions<'a>(catalog: &'a Catalog, menu: &'a Menu) -> impl Iterator<Item = (&'a str, &'a str)> {
    let words = &catalog.decider.action;
    let tools = menu.actions.iter().map(|(key, action)| (&**key, &*action.recipe.description));
    tools.chain([(ANSWER, &*words.answer), (CLARIFY, &words.clarify), (UNSUPPORTED, &words.unsupported)])
}

impl Run {
    /// The action, and with it every question that depends on the action alone. After an unsure
    /// `first` pick it asks about the best few, in both orders, since order sways a model.
    pub(super) fn choosing_request(&self, pool: Option<&Pool>, first: Option<&Pick>) -> Request {
        let pack = &self.catalog.decider;
        let names = self.shortlists();
        let is_shown =
            |key: &str| FINISHING.contains(&key) || pool.is_none_or(|pool| pool.shown.iter().any(|it| it == key));
        let offered = descriptions(&self.catalog, &self.menu)
            .filter(|(key, _)| is_shown(key) && self.is_offered(key, &names))
            .map(|(key, text)| (key.to_owned(), Some(text.to_owned())));
        let mut action = Question::choice(&pack.action.instructions, offered);
        if let Some(count) = pool.map(|pool| pool.rest.len()).filter(|count| *count > 0) {
            action.instructions += &format!(" {}", fill(&pack.discovery.partial, &[("count", &count.to_string())]));
        }
        action.cue = Some(pack.labels.action.clone());
        action.premature = self.premature(&names);
        let mut questions = IndexMap::new();
        if let Some(first) = first {
            let best: Vec<_> = first.best(SECOND_LOOK_OPTIONS).iter().map(|(key, _)| *key).collect();
            let reversed = action.among(best.iter().rev().copied());
            questions.insert(ACTION_REVERSED.to_owned(), Question { cue: None, ..reversed });
            action = action.among(best);
        }
        action.fit = (self.history.is_empty() && first.is_none()).then(|| self.fit(&action));
        let tools = action.options().into_iter().filter_map(|key| self.menu.actions.get(key));
        let slots_ride_along = tools.flat_map(|tool| tool.recipe.choices()).count() <= MAX_SLOT_QUESTIONS;
        for key in action.options() {
            let mut follow_ups = if slots_ride_along { self.slot_questions(key, &names) } else { Vec::new() };
            if key == ANSWER && self.may_check_completion() {
                follow_ups.push((COMPLETE.to_owned(), Question::new(&pack.completion.instructions, Criteria::Noul {})));
            }
            if key == ANSWER {
                follow_ups.extend(self.done_question().map(|question| (DONE.to_owned(), question)));
            }
            let on_branch = |question| Question { branch: Some(key.to_owned()), ..question };
            questions.extend(follow_ups.into_iter().map(|(id, question)| (id, on_branch(question))));
        }
        questions.shift_insert(0, ACTION.to_owned(), action);
        let primers = pool
            .map_or(self.primers.clone(), |it| Primers::new(&self.catalog, &self.menu, &self.history, Some(&it.shown)));
        let unread = self.unread(&names);
        let primer = match unread.is_empty() {
            _ if self.history.is_empty() => primers.opening,
            true => primers.working,
            false => primers.reading,
        };
        let mut request = self.request(questions, None, primer);
        if !unread.is_empty() {
            request.state[&pack.labels.unread] = unread.into();
        }
        request
    }

    /// A read that needs no written value may be a first look around, so it need not resemble the request.
    fn fit(&self, action: &Question) -> Fit {
        let tools = action.options().into_iter().filter_map(|key| Some((key, &self.menu.actions.get(key)?.recipe)));
        let tools = tools.filter(|(_, it)| it.risk != Risk::Read || it.written().any(|(_, field)| !field.optional));
        let has_reads = self.menu.actions.values().any(|it| it.recipe.risk == Risk::Read);
        let is_strict = |recipe: &Recipe| self.menu.actions.len() == 1 || (has_reads && recipe.risk != Risk::Read);
        let tools = tools.map(|(key, it)| (key.to_owned(), (it.description.clone(), is_strict(it)))).collect();
        Fit { request: self.request.clone(), tools, way_out: UNSUPPORTED.into() }
    }

    /// Questions that are not about which action comes next. `chosen` is that action, if it is known.
    pub(super) fn aside_request(&self, questions: IndexMap<String, Question>, chosen: Option<&Attempt>) -> Request {
        let mut request = self.request(questions, None, self.primers.reading.clone());
        if let Some(Attempt { call, .. }) = chosen {
            request.state[&self.catalog.decider.labels.action] = call.action.as_str().into();
        }
        request
    }

    pub(super) fn approval_request(&self, attempt: &Attempt) -> Request {
        let pack = &self.catalog.decider;
        let options = [(EXECUTE, &pack.approval.execute), (REJECT, &pack.approval.reject)];
        let options = options.map(|(key, text)| (key.to_owned(), Some(text.clone())));
        let mut question = Question::choice(&pack.approval.instructions, options);
        question.cue = Some(pack.labels.verdict.clone());
        self.request([(APPROVAL.to_owned(), question)].into(), Some(attempt), self.primers.approval.clone())
    }

    fn request(
        &self,
        questions: IndexMap<String, Question>,
        proposal: Option<&Attempt>,
        primer: Arc<Primer>,
    ) -> Request {
        let pack = &self.catalog.decider;
        let mut state = Map::new();
        let names = self.shortlists();
        let named = self.named(&names);
        // The names come first, so that a prompt cache keeps them from one request to the next.
        for (server, mut shown) in names {
            let left_out = self.menu.resources[server].len() - shown.len();
            let mark = fill(&pack.marks.more_names, &[("count", &left_out.to_string())]);
            shown.extend((left_out > 0).then_some(mark.as_str()));
            state.insert(server.to_owned(), shown.into());
        }
        state.insert(pack.labels.request.clone(), self.request.as_str().into());
        state.extend((!named.is_empty()).then(|| (pack.labels.named.clone(), named.into())));
        self.history.describe(&mut state, proposal, (&self.request, self.budgets.decider), pack);
        Request { primer: Some(primer), ..Request::new(state.into(), questions) }
    }

    /// The check holds an answer back once a step at most, and never when nothing more can run.
    fn may_check_completion(&self) -> bool {
        self.catalog.decider.completion.threshold > 0.0
            && !self.at_step_limit()
            && !self.history.setbacks().any(|(attempt, _)| attempt.call.action == ANSWER)
    }

    pub(super) fn is_offered(&self, key: &str, names: &Names) -> bool {
        let withheld = self.history.setbacks().next().is_some_and(|(attempt, problem)| {
            attempt.call.action == key
                && matches!(
                    problem,
                    Problem::Repeated | Problem::NoCandidate | Problem::Missing(_) | Problem::Incomplete
                )
        });
        let Some(action) = self.menu.actions.get(key) else { return !withheld && FINISHING.contains(&key) };
        let answered = || self.history.current().any(|(call, output)| call.action == key && output.ok);
        let lacks_candidates = |(name, choice): (&String, &Choice)| {
            !choice.has_way_out() && self.candidates(key, name, choice, names).is_empty()
        };
        !(withheld
            || self.at_step_limit()
            || (action.recipe.takes_no_values() && answered())
            || action.recipe.choices().any(lacks_candidates))
    }

    /// The actions that need a number or a date while the writer has none to copy, or for which
    /// it has twice had to invent one or been rejected. While facts are still to be fetched, any calculation or answer is early.
    fn premature(&self, names: &Names) -> Vec<String> {
        let evidence = Evidence::of(&self.assignment(Task::Answer));
        // A table's outline names some of its values, and a model would answer with the first.
        let is_outline = |output: &Output| !output.notes.offers.is_empty() && output.notes.parts.is_empty();
        let lacks_facts =
            !self.unread(names).is_empty() || self.history.steps_of_turn().last().is_some_and(|(_, it)| is_outline(it));
        let lacks_input = |action: &Action| {
            action.recipe.written().any(|(_, field)| {
                field.needs.is_none() && ((lacks_facts && field.grounded) || !evidence.could_fill(field))
            })
        };
        let invented = |key: &str| {
            let failed = self.history.setbacks().filter(|(attempt, _)| attempt.call.action == key);
            failed.filter(|(_, problem)| matches!(problem, Problem::UngroundedValue | Problem::Rejected)).count() > 1
        };
        // While a look around could still turn up a path or an id, nobody need write one.
        let may_look = |server: &str| {
            let mut looks =
                self.menu.actions.iter().filter(|(_, it)| it.server == server && it.recipe.is_a_look_around());
            looks.any(|(key, _)| self.history.steps().all(|(call, _)| call.action != *key))
        };
        let lacks_pick = |key: &str, action: &Action| {
            let mut needed = action.recipe.choices().filter(|(_, choice)| !choice.optional && !choice.nullable);
            action.recipe.risk == Risk::Read
                && needed.any(|(name, choice)| {
                    choice.write.is_some() && self.candidates(key, name, choice, names).is_empty()
                })
                && may_look(&action.server)
        };
        // In a folder too large to show, a file that nobody named is a guess until a search has found it.
        let is_a_guess = |action: &Action| {
            let shown = names.get(&*action.server);
            self.history.is_empty()
                && action.recipe.choices().any(|(_, choice)| choice.from == Candidates::Resources)
                && shown.is_some_and(|shown| shown.len() < self.menu.resources[&action.server].len())
                && self.named(names).is_empty()
        };
        let early = self.menu.actions.iter();
        let early = early.filter(|(key, it)| lacks_input(it) || invented(key) || lacks_pick(key, it) || is_a_guess(it));
        early.map(|(key, _)| key.clone()).chain(lacks_facts.then(|| ANSWER.to_owned())).collect()
    }
}
