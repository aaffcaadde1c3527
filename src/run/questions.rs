//! What the decider is asked, and which options it gets.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Run;
use super::history::{Attempt, Problem};
use crate::catalog::{Action, Candidates, Catalog, Menu, Slot};
use crate::decide::pack::Brief;
use crate::decide::{Criteria, Pick, Primer, Question, Request};
use crate::servers::text::fold;
use crate::servers::text::passages::Ranking;
use crate::text::{fill, spoken};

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

/// With its way out, a Choice of this many names suits every System One host.
const MAX_NAMES: usize = 24;
pub(super) const SECOND_LOOK_OPTIONS: usize = 3;

pub(super) fn slot_id(action: &str, slot: &str) -> String {
    format!("{action}:{slot}")
}

/// What the embedded model reads before each kind of decision.
pub(super) struct Primers {
    opening: Arc<Primer>,
    working: Arc<Primer>,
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
        action.note_cue = Some(pack.labels.note.clone()).filter(|label| !label.is_empty());
        let mut questions = IndexMap::new();
        if let Some(first) = first {
            let best: Vec<_> = first.best(SECOND_LOOK_OPTIONS).iter().map(|(key, _)| *key).collect();
            let reversed = action.among(best.iter().rev().copied());
            questions.insert(ACTION_REVERSED.to_owned(), Question { cue: None, note_cue: None, ..reversed });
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
        // The names come first, so that a prompt cache keeps them from one request to the next.
        for (server, mut shown) in names {
            let left_out = self.menu.resources[server].len() - shown.len();
            let mark = fill(&pack.marks.more_names, &[("count", &left_out.to_string())]);
            shown.extend((left_out > 0).then_some(mark.as_str()));
            state.insert(server.to_owned(), shown.into());
        }
        state.insert(pack.labels.request.clone(), self.request.as_str().into());
        self.history.describe(&mut state, proposal, (&self.request, self.budgets.decider), pack);
        let primer = match (proposal, self.history.steps().next()) {
            (Some(_), _) => &self.primers.approval,
            (None, Some(_)) => &self.primers.working,
            (None, None) => &self.primers.opening,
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

    pub(super) fn shortlists(&self) -> Names<'_> {
        self.menu.resources.iter().map(|(server, all)| (&**server, self.shortlist(all))).collect()
    }

    /// Names that the request or a result gives come first, then those that share its words.
    fn shortlist<'a>(&self, all: &'a [String]) -> Vec<&'a str> {
        if all.len() <= MAX_NAMES {
            return all.iter().map(String::as_str).collect();
        }
        let request = fold(&self.request);
        let linked: HashSet<_> = self.history.steps().flat_map(|(_, output)| &output.sources).collect();
        let file = |name: &str| fold(name.rsplit('/').next().unwrap_or(name));
        let mut ranking = Ranking::new(&self.request);
        all.iter().enumerate().for_each(|(at, name)| ranking.add(&[name], at));
        let named = (0..all.len()).filter(|at| request.contains(&fold(&all[*at])));
        let found = (0..all.len()).filter(|at| linked.contains(&all[*at]));
        let named_in_part = (0..all.len()).filter(|at| request.contains(&file(&all[*at])));
        let ranked = ranking.best().into_iter().map(|(_, at)| at);
        let mut kept = std::collections::BTreeSet::new();
        for at in named.chain(found).chain(named_in_part).chain(ranked).chain(0..all.len()) {
            if kept.insert(at) && kept.len() == MAX_NAMES {
                break;
            }
        }
        kept.into_iter().map(|at| all[at].as_str()).collect()
    }
}

/// For each server, the resource names that the decider is shown.
pub(super) type Names<'a> = IndexMap<&'a str, Vec<&'a str>>;
