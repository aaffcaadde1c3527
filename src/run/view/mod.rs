//! All that a run knows, and the questions and assignments that follow from it. Nothing here moves a run on.

mod assignments;
pub(crate) mod candidates;
pub(super) mod changes;
mod citations;
pub(super) mod conversation;
pub(super) mod coverage;
mod edits;
pub(crate) mod excerpt;
pub(crate) mod history;
mod names;
mod notes;
mod observed;
mod offer;
pub(crate) mod questions;
mod reading;
pub(crate) mod sets;
pub(super) mod shortlist;

use std::sync::Arc;

pub(super) use self::candidates::{WRITE, slot_id};
use self::changes::Changes;
use self::conversation::Conversation;
use self::history::{Attempt, History};
use self::observed::Observed;
use crate::catalog::{Action, Catalog, Form, Menu};
use crate::policy::Guard;
use crate::record::{Budgets, Extras, Limits, Start};
use crate::tools::{Call, Output};

pub(super) struct View {
    pub(super) conversation: Conversation,
    pub(super) catalog: Arc<Catalog>,
    pub(super) menu: Menu,
    /// Every action, by its words in common with the request. Empty if one Choice takes them all.
    ranked: Vec<String>,
    pub(super) limits: Limits,
    pub(super) budgets: Budgets,
    pub(super) history: History,
    pub(super) observed: Observed,
    pub(super) guard: Guard,
    pub(super) changes: Changes,
    /// The digest of the documents from which the results were read.
    pub(super) documents: Option<String>,
    extras: Extras,
    /// The shape of an answer, if the user gave one.
    pub(super) form: Option<Form>,
}

impl View {
    pub(super) fn new(start: &Start, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) -> Self {
        let mut view = Self {
            conversation: Conversation::new(&start.request),
            catalog,
            menu,
            ranked: Vec::new(),
            limits: start.limits,
            budgets,
            history: History::default(),
            observed: Observed::new(&start.request),
            guard: Guard::new(start.policy.clone(), &start.request),
            changes: Changes::default(),
            documents: start.documents.clone(),
            extras: Extras::default(),
            form: None,
        };
        view.extend(start.extras.clone());
        view.rank();
        view
    }

    pub(super) fn extend(&mut self, extras: Extras) {
        self.extras.update(extras);
        self.form = self.extras.schema.as_ref().and_then(|schema| Form::new(schema).ok());
    }

    /// The latest turns, as the models read them.
    pub(super) fn request(&self) -> &str {
        self.conversation.text()
    }

    pub(super) fn equip(&mut self, catalog: Arc<Catalog>, menu: Menu) {
        (self.catalog, self.menu) = (catalog, menu);
        self.rank();
    }

    /// Whether `menu` has the very tools that the run knows.
    pub(super) fn knows(&self, menu: &Menu) -> bool {
        let is_known =
            |(key, new): (&String, &Arc<Action>)| self.menu.actions.get(key).is_some_and(|it| it.tool == new.tool);
        self.menu.actions.len() == menu.actions.len() && menu.actions.iter().all(is_known)
    }

    pub(super) fn attempt(&self, key: &str, note: Option<String>) -> Attempt {
        // The first note only sorts the request. In the record, later notes would imitate it.
        Attempt { note: note.filter(|_| !self.history.is_empty()), ..Attempt::new(key, &self.menu) }
    }

    /// For each call that has been sent.
    pub(super) fn note_effect(&mut self, attempt: &Attempt, output: &Output) {
        if let Some(action) = &attempt.action {
            self.guard.observe(action, &attempt.call, output);
        }
        self.changes.note_result(attempt, output);
    }

    /// For each step that the models are to see.
    pub(super) fn remember(&mut self, attempt: Attempt, output: Output) {
        if let Some(action) = attempt.action.as_ref().filter(|_| output.ok) {
            let source = action.recipe.sources(&attempt.call.arguments).first().copied();
            let is_used =
                |kind| self.menu.actions.values().any(|it| it.recipe.choices().any(|(_, it)| it.from == kind));
            self.observed.add(&output.content(), source, self.conversation.text(), is_used);
        }
        self.history.push(attempt, Ok(output));
    }

    /// The most bytes of one result that both models see whole.
    fn whole(&self) -> usize {
        excerpt::share(&self.history.texts(), self.budgets.decider.min(self.budgets.writer))
    }

    /// The steps whose results a model sees only in part.
    pub(super) fn shortened(&self) -> Vec<Call> {
        let whole = self.whole();
        self.history.steps().filter(|(_, output)| output.text.len() > whole).map(|(call, _)| call.clone()).collect()
    }

    pub(super) fn at_step_limit(&self) -> bool {
        self.history.steps_of_turn().count() >= self.limits.max_steps
    }
}
