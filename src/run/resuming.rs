//! Takes a run up again: after an interruption, a stop, or the user's next words.

use std::sync::Arc;

use super::history::{Attempt, Problem};
use super::unfinished::Miss;
use super::{Budgets, Phase, Run, Status};
use crate::catalog::{Catalog, Menu};
use crate::servers::Bundled;
use crate::text::{fill, indent, shorten};
use crate::tools::{Call, Output};
use crate::trace::{Event, READMITTED, Resume};

/// The models see this many of the user's turns, and this many results from before the latest.
const TURNS_SHOWN: usize = 3;
const EARLIER_STEPS: usize = 12;
const RESPONSE_BYTES: usize = 400;

/// One message of the user, and how the run met the one before.
pub(super) struct Turn {
    pub(super) text: String,
    pub(super) after: Option<(Status, String)>,
}

impl Run {
    /// The call that waits for a consent or a result.
    pub(crate) fn waiting_call(&self) -> Option<&Call> {
        self.waiting().map(|attempt| &attempt.call)
    }

    fn waiting(&self) -> Option<&Attempt> {
        match &self.phase {
            Phase::Executing(attempt) | Phase::Confirming { attempt, .. } => Some(attempt),
            _ => self.held.as_ref(),
        }
    }

    /// Goes on under today's tools, limits and policy. No earlier consent counts.
    pub(crate) fn resumed(&mut self, resume: &Resume, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) {
        let (waiting, had_same_tools) = (self.waiting().cloned(), self.knows(&menu));
        let is_intact = self.take_up(resume, catalog, menu, budgets);
        self.phase = match (waiting, self.phase.clone()) {
            _ if resume.reply.is_some() => self.choose(),
            (Some(attempt), _) if self.has_changed(&attempt) => self.set_back(attempt, Problem::Changed, None),
            (Some(attempt), _) if is_intact || resume.in_doubt => {
                self.events.push(Event::Notice { message: format!("{READMITTED}{}", attempt.call) });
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
        if let Some(attempt) = self.waiting().cloned().filter(|_| resume.in_doubt) {
            self.guard.doubt(&attempt.call);
            self.misses.add(&attempt, Miss::Unknown);
            self.unanswered_write = Some(attempt);
        }
        let was_waiting = self.held.take().is_some() || self.waiting().is_some();
        (self.limits, self.budgets, self.guard.policy) = (resume.limits, budgets, resume.policy.clone());
        let is_intact = self.expire(resume, &catalog);
        match &resume.reply {
            Some(reply) => self.hear(reply, &catalog),
            None if !was_waiting && resume.after.is_some() && matches!(self.phase, Phase::Done(_)) => {
                self.forget_failures();
            }
            None => {}
        }
        self.equip(catalog, menu);
        is_intact
    }

    /// Drops the results that may have stopped being true while the run stood still.
    fn expire(&mut self, resume: &Resume, catalog: &Catalog) -> bool {
        let before = std::mem::replace(&mut self.documents, resume.documents.clone());
        let have_changed = before != self.documents && !resume.same_reads;
        let has_expired = |call: &Call| {
            (have_changed && Bundled::Documents.has(&call.action))
                || catalog.recipes.get(&call.action).is_some_and(|recipe| recipe.expires)
        };
        let dropped = self.history.expire(has_expired);
        if dropped > 0 {
            let cause = if have_changed { "the documents have changed" } else { "time has passed" };
            self.events
                .push(Event::Notice { message: format!("{cause}, so {dropped} of the results no longer count") });
        }
        dropped == 0
    }

    /// Takes the tools that the servers offer now.
    pub(crate) fn relisted(&mut self, catalog: Arc<Catalog>, menu: Menu) {
        let had_same_tools = self.knows(&menu);
        self.equip(catalog, menu);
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
        let [then, now] = [attempt.action.as_ref(), self.menu.actions.get(&attempt.call.action)];
        let [then, now] = [then, now].map(|action| action.map(|it| serde_json::json!([it.tool, it.recipe])));
        then != now
    }

    /// The same phase, in the words of the present packs and within the present budgets.
    pub(super) fn reasked(&self, phase: Phase) -> Phase {
        match phase {
            Phase::Choosing { pool, first, .. } => self.choose_among(pool, first),
            Phase::Sifting { pool, .. } => self.sift(pool),
            Phase::Picking { attempt, .. } => self.pick_slots(attempt),
            Phase::Approving { attempt, .. } => self.approve(attempt),
            Phase::Closing { attempt, .. } => self.ask_if_done(attempt),
            Phase::Checking { text, attempt, .. } => self.conclude(&text, attempt),
            Phase::Writing { mut assignment, attempt } => {
                assignment.pack = self.catalog.writer.clone();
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
        self.history.forget_failures();
        (self.repeats, self.last_draft, self.last_pick, self.doubted, self.held) = (0, None, None, None, None);
    }

    /// The latest request, with the replies to the questions that it raised.
    pub(super) fn present_request(&self) -> String {
        let is_a_reply = |turn: &Turn| matches!(turn.after, Some((Status::Clarify, _)));
        let start = self.turns.iter().rposition(|turn| !is_a_reply(turn)).unwrap_or(0);
        self.turns[start..].iter().map(|turn| turn.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn hear(&mut self, reply: &str, catalog: &Catalog) {
        // The text of a stop names tools, which the writer must not see.
        let after = match &self.phase {
            Phase::Done(ending) if matches!(ending.status, Status::Answer | Status::Clarify) => {
                Some((ending.status, ending.response.clone()))
            }
            _ => None,
        };
        let is_new_request = !matches!(after, Some((Status::Clarify, _)));
        self.turns.push(Turn { text: reply.to_owned(), after });
        self.turns.drain(..self.turns.len().saturating_sub(TURNS_SHOWN));
        let words = &catalog.writer.conversation;
        let later = self.turns[1..].iter().map(|Turn { text, after }| {
            let (template, response) = match after {
                Some((Status::Clarify, question)) => (&words.after_question, &**question),
                Some((_, answer)) => (&words.after_answer, &**answer),
                None => (&words.after_stop, ""),
            };
            fill(template, &[("response", &indent(&shorten(response, RESPONSE_BYTES))), ("request", text)])
        });
        self.request = [self.turns[0].text.clone()].into_iter().chain(later).collect::<Vec<_>>().join("\n");
        if let Some(attempt) = self.unanswered_write.take() {
            self.events.push(Event::Notice { message: format!("whether {} took effect is unknown", attempt.call) });
            self.history.push(attempt, Ok(Output { text: crate::catalog::UNKNOWN_EFFECT.into(), ..Output::default() }));
        }
        // Only the user's own words can permit a write.
        let (typed, request): (Vec<_>, _) =
            (self.turns.iter().map(|turn| turn.text.as_str()).collect(), self.present_request());
        self.guard.hear(&typed, &request);
        self.observed.hear(reply);
        if is_new_request {
            self.misses.begin_request(TURNS_SHOWN);
            self.made.clear();
        }
        if self.history.begin_turn(EARLIER_STEPS) {
            self.events.push(Event::Notice {
                message: format!("the models now see only the last {EARLIER_STEPS} earlier results"),
            });
        }
        self.forget_failures();
    }
}
