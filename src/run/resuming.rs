//! Takes a run up again: after an interruption, a stop, or the user's next words.

use std::sync::Arc;

use super::history::{Attempt, Problem};
use super::{Budgets, Need, Phase, Run, Status};
use crate::catalog::{Catalog, Menu, Risk};
use crate::text::{fill, indent, shorten};
use crate::tools::{Call, Output};
use crate::trace::{Event, Resume};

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
    /// Whether a write may have been sent, with no result on record.
    pub(crate) fn is_in_doubt(&self) -> bool {
        // A call goes out only once the events before it are in the trace.
        self.events.is_empty() && matches!(self.need(), Need::Execution(action, _) if action.recipe.risk != Risk::Read)
    }

    /// The call that waits for a consent or a result.
    pub(crate) fn waiting_call(&self) -> Option<&Call> {
        match &self.phase {
            Phase::Executing(attempt) | Phase::Confirming { attempt, .. } => Some(&attempt.call),
            _ => self.held.as_ref().map(|attempt| &attempt.call),
        }
    }

    /// Goes on under today's tools, limits and policy. No earlier consent counts.
    pub(crate) fn resumed(&mut self, resume: &Resume, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) {
        if let (true, Phase::Executing(attempt)) = (resume.in_doubt, &self.phase) {
            self.guard.doubt(&attempt.call);
            self.unanswered_write = Some(attempt.clone());
        }
        (self.limits, self.budgets, self.guard.policy) = (resume.limits, budgets, resume.policy.clone());
        self.relisted(catalog, menu);
        let (phase, held) = (self.phase.clone(), self.held.take());
        self.phase = match (&resume.reply, phase, held) {
            (Some(reply), ..) => self.hear(reply),
            (None, Phase::Executing(attempt) | Phase::Confirming { attempt, .. }, _)
            | (None, Phase::Done(_), Some(attempt)) => match self.has_changed(&attempt) {
                true => self.set_back(attempt, Problem::Changed, None),
                false => {
                    self.events.push(Event::Notice { message: format!("the approved call is {}", attempt.call) });
                    self.admit(attempt)
                }
            },
            (None, Phase::Done(ending), None) if resume.after.is_some() && ending.status.may_go_on() => {
                self.begin_again()
            }
            (None, phase, _) => self.reasked(phase),
        };
    }

    /// Takes the tools that the servers offer now. A change to the tool in hand voids all that was decided about it.
    pub(crate) fn relisted(&mut self, catalog: Arc<Catalog>, menu: Menu) {
        let is_same = self.knows(&menu);
        self.equip(catalog, menu);
        self.phase = match self.phase.clone() {
            Phase::Choosing { .. } | Phase::Sifting { .. } if !is_same => self.choose(),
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
        };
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
            Phase::Checking { text, attempt, .. } => self.conclude(&text, attempt),
            Phase::Writing { mut assignment, attempt } => {
                assignment.pack = self.catalog.writer.clone();
                Phase::Writing { assignment, attempt }
            }
            phase @ (Phase::Confirming { .. } | Phase::Executing(_) | Phase::Done(_)) => phase,
        }
    }

    fn begin_again(&mut self) -> Phase {
        self.history.forget_setbacks();
        (self.repeats, self.last_draft, self.last_pick, self.doubted) = (0, None, None, None);
        self.choose()
    }

    fn hear(&mut self, reply: &str) -> Phase {
        // The text of a stop names tools, which the writer must not see.
        let after = match &self.phase {
            Phase::Done(ending) if matches!(ending.status, Status::Answer | Status::Clarify) => {
                Some((ending.status, ending.response.clone()))
            }
            _ => None,
        };
        self.turns.push(Turn { text: reply.to_owned(), after });
        self.turns.drain(..self.turns.len().saturating_sub(TURNS_SHOWN));
        let words = &self.catalog.writer.conversation;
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
        self.guard.hear(reply);
        self.observed.hear(reply);
        if self.history.begin_turn(EARLIER_STEPS) {
            self.events.push(Event::Notice {
                message: format!("the models now see only the last {EARLIER_STEPS} earlier results"),
            });
        }
        let menu = std::mem::take(&mut self.menu);
        self.equip(self.catalog.clone(), menu);
        self.begin_again()
    }
}
