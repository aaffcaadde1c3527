//! What the decider is asked, and which options it gets.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Run;
use super::grounding::Evidence;
use super::history::{Attempt, Problem};
use super::names::Names;
use crate::catalog::{Action, Candidates, Catalog, Menu, Slot};
use crate::decide::pack::Brief;
use crate::decide::{Criteria, Pick, Primer, Question, Request};
use crate::text::{fill, spoken};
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

pub(super) const SECOND_LOOK_OPTIONS: usize = 3;

pub(super) fn slot_id(action: &str, slot: &str) -> String {
    format!("{action}:{slot}")
}

/// What the embedded model reads before each kind of decision.
pub(super) struct Primers {
    opening: Arc<Primer>,
    working: Arc<Primer>,
    /// As `working`, with no note: one written before a named file is read invents that file's figures.
    reading: Arc<Primer>,
    approval: Arc<Primer>,
}

impl Primers {
    /// They list every action, offered now or not, so that they never change within a catalog.
    pub(super) fn new(catalog: &Catalog, menu: &Menu) -> Self {
        let pack = &catalog.decider.embedded;
        let lines: Vec<_> = descriptions(catalog, menu).map(|(key, text)| format!("{key}: {text}")).collect();
        let primer = |brief: &Brief, aside| {
            let instructions = fill(brief.instructions.trim(), &[("actions", &lines.join("\n"))]);
            let record = Some(catalog.decider.labels.steps.clone());
            Arc::new(Primer { record, aside, ..Primer::new(pack, Brief { instructions, ..brief.clone() }) })
        };
        Self {
            opening: primer(&pack.opening, false),
            working: primer(&pack.working, false),
            reading: primer(&Brief { note: String::new(), ..pack.working.clone() }, false),
            approval: primer(&pack.approval, true),
        }
    }
}

fn descriptions<'a>(catalog: &'a Catalog, menu: &'a Menu) -> impl Iterator<Item = (&'a str, &'a str)> {
    let words = &catalog.decider.action;
    let tools = menu.actions.iter().map(|(key, action)| (&**key, &*action.recipe.description));
    tools.chain([(ANSWER, &*words.answer), (CLARIFY, &words.clarify), (UNSUPPORTED, &words.unsupported)])
}

impl Run {
    /// The action, and with it every question that depends on the action alone. After an unsure
    /// `first` pick it asks about the best few, in both orders, since order sways a model.
    pub(super) fn choosing_request(&self, first: Option<&Pick>) -> Request {
        let pack = &self.catalog.decider;
        let names = self.shortlists();
        let offered = descriptions(&self.catalog, &self.menu)
            .filter(|(key, _)| self.is_offered(key, &names))
            .map(|(key, text)| (key.to_owned(), Some(text.to_owned())));
        let mut action = Question::choice(&pack.action.instructions, offered);
        action.cue = Some(pack.labels.action.clone());
        action.premature = self.premature(&names);
        let mut questions = IndexMap::new();
        if let Some(first) = first {
            let best: Vec<_> = first.best(SECOND_LOOK_OPTIONS).iter().map(|(key, _)| *key).collect();
            let reversed = action.among(best.iter().rev().copied());
            questions.insert(ACTION_REVERSED.to_owned(), Question { cue: None, ..reversed });
            action = action.among(best);
        }
        for key in action.options() {
            for (id, mut question) in self.follow_ups(key, &names) {
                question.branch = Some(key.to_owned());
                questions.insert(id, question);
            }
        }
        questions.shift_insert(0, ACTION.to_owned(), action);
        self.request(questions, None, names)
    }

    pub(super) fn approval_request(&self, attempt: &Attempt) -> Request {
        let pack = &self.catalog.decider;
        let options = [(EXECUTE, &pack.approval.execute), (REJECT, &pack.approval.reject)];
        let options = options.map(|(key, text)| (key.to_owned(), Some(text.clone())));
        let mut question = Question::choice(&pack.approval.instructions, options);
        question.cue = Some(pack.labels.verdict.clone());
        self.request([(APPROVAL.to_owned(), question)].into(), Some(attempt), self.shortlists())
    }

    fn request(&self, questions: IndexMap<String, Question>, proposal: Option<&Attempt>, names: Names) -> Request {
        let pack = &self.catalog.decider;
        let mut state = Map::new();
        let (named, unread) = (self.named(&names), self.unread(&names));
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
        let is_reading = proposal.is_none() && !unread.is_empty();
        if is_reading {
            state.insert(pack.labels.unread.clone(), unread.into());
        }
        let primer = match proposal {
            Some(_) => &self.primers.approval,
            None if self.history.is_empty() => &self.primers.opening,
            None if is_reading => &self.primers.reading,
            None => &self.primers.working,
        };
        Request { state: state.into(), questions, primer: Some(primer.clone()) }
    }

    fn follow_ups(&self, key: &str, names: &Names) -> Vec<(String, Question)> {
        let pack = &self.catalog.decider;
        let Some(action) = self.menu.actions.get(key) else {
            let check = Question::new(&pack.completion.instructions, Criteria::Noul {});
            let wanted = key == ANSWER && self.may_check_completion();
            return wanted.then(|| (COMPLETE.to_owned(), check)).into_iter().collect();
        };
        let ask = |(name, slot): (&String, &Slot)| {
            let Slot::Choice { question, .. } = slot else { return None };
            let instructions = fill(&pack.slot.instructions, &[("action", key), ("question", question)]);
            let candidates = self.candidates(key, action, name, names).into_keys().map(|key| (key, None));
            let way_out = (NONE.to_owned(), Some(pack.slot.none.clone()));
            let mut question = Question::choice(instructions, candidates.chain([way_out]));
            question.cue = Some(name.clone());
            Some((slot_id(key, name), question))
        };
        action.recipe.slots.iter().filter_map(ask).collect()
    }

    /// The check holds an answer back once a step at most, and never when nothing more can run.
    fn may_check_completion(&self) -> bool {
        self.catalog.decider.completion.threshold > 0.0
            && !self.at_step_limit()
            && !self.history.setbacks().any(|(attempt, _)| attempt.call.action == ANSWER)
    }

    fn is_offered(&self, key: &str, names: &Names) -> bool {
        let withheld = self.history.setbacks().next().is_some_and(|(attempt, problem)| {
            attempt.call.action == key
                && matches!(problem, Problem::Repeated | Problem::NoCandidate | Problem::Incomplete)
        });
        let Some(action) = self.menu.actions.get(key) else { return !withheld };
        let answered = || self.history.steps().any(|(call, output)| call.action == key && output.ok);
        let lacks_candidates = |(name, slot): (&String, &Slot)| {
            matches!(slot, Slot::Choice { .. }) && self.candidates(key, action, name, names).is_empty()
        };
        !(withheld
            || self.at_step_limit()
            || (action.recipe.takes_no_values() && answered())
            || action.recipe.slots.iter().any(lacks_candidates))
    }

    /// The actions that need a number or a date while the writer has none to copy, or for which
    /// it has twice had to invent one. While a named file is unread, any calculation or answer is early.
    fn premature(&self, names: &Names) -> Vec<String> {
        let evidence = Evidence::of(&self.assignment(Task::Answer));
        let is_reading = !self.unread(names).is_empty();
        let lacks_input = |action: &Action| {
            action.recipe.written().any(|(_, field)| (is_reading && field.grounded) || !evidence.could_fill(field))
        };
        let invented = |key: &str| {
            let failed = self.history.setbacks().filter(|(attempt, _)| attempt.call.action == key);
            failed.filter(|(_, problem)| **problem == Problem::UngroundedValue).count() > 1
        };
        let early = self.menu.actions.iter().filter(|(key, action)| lacks_input(action) || invented(key));
        early.map(|(key, _)| key.clone()).chain(is_reading.then(|| ANSWER.to_owned())).collect()
    }

    /// A slot's options, each keyed by its own value.
    pub(super) fn candidates(&self, key: &str, action: &Action, slot: &str, names: &Names) -> IndexMap<String, Value> {
        let Some(Slot::Choice { from, once, .. }) = action.recipe.slots.get(slot) else {
            return IndexMap::new();
        };
        let mut values = match from {
            Candidates::Schema => action.closed_set(slot),
            Candidates::Resources => names[&*action.server].iter().map(|&name| name.into()).collect(),
        };
        let whole = self.whole();
        for (call, output) in self.history.steps() {
            if *once && call.action == key && output.ok && output.text.len() <= whole {
                values.retain(|value| Some(value) != call.arguments.get(slot));
            }
        }
        values.into_iter().map(|value| (spoken(&value), value)).collect()
    }
}
