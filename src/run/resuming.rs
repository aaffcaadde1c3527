//! Takes a run up again: after an interruption, a stop, or the user's next words.

use std::sync::Arc;

use super::view::changes::Miss;
use super::view::history::Attempt;
use super::{Phase, Run, Step};
use crate::catalog::{Catalog, Menu, Recipe};
use crate::decide::Request;
use crate::record::{Budgets, Event, Problem, READMITTED, Resume};
use crate::servers::Bundled;
use crate::tools::{Call, Output};

/// The models see this many results from before the latest turn.
const EARLIER_STEPS: usize = 12;

impl Run {
    /// The call that waits for a consent or a result.
    pub(crate) fn waiting_call(&self) -> Option<&Call> {
        self.waiting().map(|attempt| &attempt.call)
    }

    fn waiting(&self) -> Option<&Attempt> {
        match &self.phase {
            Phase::Executing(attempt) | Phase::Confirming { attempt, .. } => Some(attempt),
            _ => self.step.held.as_ref(),
        }
    }

    /// Goes on under today's tools, limits and policy. No earlier consent counts.
    pub(crate) fn resumed(&mut self, resume: &Resume, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) {
        self.cut_set(resume.in_doubt);
        let (waiting, had_same_tools) = (self.waiting().cloned(), self.view.knows(&menu));
        let declined = waiting.as_ref().filter(|_| resume.declined).and_then(|attempt| self.hold(attempt));
        let is_intact = self.take_up(resume, catalog, menu, budgets);
        self.phase = match (waiting, self.phase.clone()) {
            _ if resume.reply.is_some() => self.choose(),
            (Some(attempt), _) if resume.declined => {
                self.events.extend(declined.map(|held| Event::Consent { held, granted: Some(false) }));
                self.set_back(attempt, Problem::Declined, None)
            }
            (Some(attempt), _) if self.has_changed(&attempt) => self.set_back(attempt, Problem::Changed, None),
            (Some(attempt), _)
                if is_intact || resume.in_doubt || attempt.series.as_ref().is_some_and(|it| it.is_rest) =>
            {
                self.notice(format!("{READMITTED}{}", attempt.call));
                self.admit(attempt)
            }
            (None, Phase::Done(ending)) if resume.after.is_none() || !ending.status.may_go_on() => Phase::Done(ending),
            (None, Phase::Done(_)) => self.begin_again(),
            _ if !is_intact => self.choose(),
            (_, phase) => {
                let phase = self.under_new_tools(phase, had_same_tools);
                self.reasked(phase)
            }
        };
    }

    /// All of resuming but the next phase. It gives whether every result still holds.
    pub(super) fn take_up(&mut self, resume: &Resume, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) -> bool {
        if let Some(attempt) = self.waiting().cloned().filter(|it| resume.in_doubt && it.series.is_none()) {
            self.view.guard.doubt(&attempt.call);
            self.view.changes.miss(&attempt, Miss::Unknown);
            self.view.changes.unanswered = Some(attempt);
        }
        let was_waiting = self.step.held.take().is_some() || self.waiting().is_some();
        (self.view.limits, self.view.budgets, self.view.guard.policy) = (resume.limits, budgets, resume.policy.clone());
        self.view.extend(resume.extras.clone());
        let is_intact = self.expire(resume, &catalog);
        match &resume.reply {
            Some(reply) => self.hear(reply, &catalog),
            None if !was_waiting && resume.after.is_some() && matches!(self.phase, Phase::Done(_)) => {
                self.forget_failures();
            }
            None => {}
        }
        self.view.equip(catalog, menu);
        is_intact
    }

    /// Drops the results that may have stopped being true while the run stood still.
    fn expire(&mut self, resume: &Resume, catalog: &Catalog) -> bool {
        let before = std::mem::replace(&mut self.view.documents, resume.documents.clone());
        let have_changed = before != self.view.documents && !resume.same_reads;
        let has_expired = |call: &Call| {
            (have_changed && Bundled::Documents.has(&call.action))
                || catalog.recipes.get(&call.action).is_some_and(|recipe| recipe.expires)
        };
        let dropped = self.view.history.expire(has_expired);
        if dropped > 0 {
            let cause = if have_changed { "the documents have changed" } else { "time has passed" };
            self.notice(format!("{cause}, so {dropped} of the results no longer count"));
        }
        dropped == 0
    }

    /// Takes the tools that the servers offer now.
    pub(crate) fn relisted(&mut self, catalog: Arc<Catalog>, menu: Menu) {
        let had_same_tools = self.view.knows(&menu);
        self.view.equip(catalog, menu);
        if self.waiting().is_some_and(|attempt| self.has_changed(attempt)) {
            self.cut_set(false);
        }
        self.phase = self.under_new_tools(self.phase.clone(), had_same_tools);
    }

    /// A change to the tool in hand voids all that was decided about it.
    fn under_new_tools(&mut self, phase: Phase, had_same_tools: bool) -> Phase {
        match phase {
            Phase::Choosing { .. } | Phase::Sifting { .. } if !had_same_tools => self.choose(),
            Phase::Picking { attempt, .. }
            | Phase::Writing { attempt, .. }
            | Phase::Approving { attempt, .. }
            | Phase::Confirming { attempt, .. }
            | Phase::Executing(attempt)
                if self.has_changed(&attempt) =>
            {
                self.set_back(attempt, Problem::Changed, None)
            }
            phase => phase,
        }
    }

    /// The recipe counts too, since its fixed values pass for the user's.
    fn has_changed(&self, attempt: &Attempt) -> bool {
        let [then, now] = [attempt.action.as_ref(), self.view.menu.actions.get(&attempt.call.action)];
        // What the writer is shown has no bearing on a call that is already written.
        let bearing = |it: &Recipe| Recipe {
            errors_are_content: None,
            step_of: None,
            standing: String::new(),
            drafted: false,
            ..it.clone()
        };
        let [then, now] = [then, now].map(|action| action.map(|it| serde_json::json!([it.tool, bearing(&it.recipe)])));
        then != now
    }

    /// The same phase, in the words of the present packs and within the present budgets.
    pub(super) fn reasked(&self, phase: Phase) -> Phase {
        match phase {
            Phase::Choosing { pool, first, .. } => self.choose_among(pool, first),
            Phase::Sifting { pool, .. } => self.sift(pool),
            Phase::Picking { attempt, .. } => self.pick_slots(attempt),
            Phase::Approving { attempt, .. } => self.approve(attempt),
            Phase::Closing { attempt, .. } => self.ask_before_closing(attempt).unwrap_or_else(Phase::Done),
            // As a run that is rebuilt from its trace does.
            Phase::Noting(_) => self.choose(),
            Phase::Checking { text, attempt, .. } => self.conclude(&text, attempt),
            Phase::Writing { mut assignment, attempt } => {
                assignment.pack = self.view.catalog.writer.clone();
                Phase::Writing { assignment, attempt }
            }
            phase @ (Phase::Confirming { .. } | Phase::Executing(_) | Phase::Done(_)) => phase,
        }
    }

    pub(super) fn begin_again(&mut self) -> Phase {
        self.forget_failures();
        self.choose()
    }

    fn forget_failures(&mut self) {
        self.view.history.forget_failures();
        self.step = Step::default();
    }

    /// The decision that is needed, as the decider pack of `candidate` would put it.
    pub(crate) fn reworded(&mut self, candidate: &Catalog) -> Option<Request> {
        let mut catalog = Catalog::clone(&self.view.catalog);
        catalog.decider = candidate.decider.clone();
        let own = std::mem::replace(&mut self.view.catalog, catalog.into());
        let phase = self.reasked(self.phase.clone());
        self.view.catalog = own;
        phase.request().cloned()
    }

    fn hear(&mut self, reply: &str, catalog: &Catalog) {
        let ending = if let Phase::Done(ending) = &self.phase { Some(ending) } else { None };
        if self.view.conversation.hear(reply, ending, &catalog.writer.conversation) {
            self.view.changes.begin_request();
        }
        self.view.history.forget_notes();
        if let Some(attempt) = self.view.changes.unanswered.take() {
            self.notice(format!("whether {} took effect is unknown", attempt.call));
            self.view
                .history
                .push(attempt, Ok(Output { text: crate::catalog::UNKNOWN_EFFECT.into(), ..Output::default() }));
        }
        // Only the user's own words can permit a write.
        self.view.guard.hear(&self.view.conversation.typed(), &self.view.conversation.present_request());
        self.view.observed.hear(reply);
        if self.view.history.begin_turn(EARLIER_STEPS) {
            self.notice(format!("the models now see only the last {EARLIER_STEPS} earlier results"));
        }
        self.forget_failures();
    }
}
