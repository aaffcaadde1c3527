//! What stands between the decider's approval and a call: the policy, and a person.

use super::view::history::Attempt;
use super::{Phase, Run};
use crate::Reason;
use crate::policy::Held;
use crate::record::{Event, Problem, Status};

impl Run {
    pub(super) fn admit(&mut self, attempt: Attempt) -> Phase {
        match self.hold(&attempt) {
            Some(held) if self.view.guard.is_dry_run() => self.unanswered(held, attempt),
            _ if self.view.history.was_declined(&attempt.call) => self.set_back(attempt, Problem::Declined, None),
            None => Phase::Executing(attempt),
            Some(held) => Phase::Confirming { held, attempt },
        }
    }

    pub(super) fn hold(&self, attempt: &Attempt) -> Option<Held> {
        let (guard, action) = (&self.view.guard, &self.view.menu.actions[&attempt.call.action]);
        let objection = |attempt: &Attempt| if attempt.is_write() { self.view.objection(attempt) } else { None };
        let Some(series) = &attempt.series else {
            return guard
                .hold(action, &attempt.call, objection(attempt))
                .map(|it| it.showing(self.view.change(attempt)));
        };
        let objection = series.items.iter().find_map(|item| objection(&attempt.single(&item.call)));
        guard.hold_set(action, (&attempt.call, &series.items), objection, series.is_rest)
    }

    /// Takes a person's answer, or `None` if there is nobody to ask.
    pub(crate) fn consented(&mut self, answer: Option<bool>) {
        let Phase::Confirming { held, attempt } = self.phase.clone() else { return };
        let Some(granted) = answer else {
            self.phase = self.unanswered(held, attempt);
            return;
        };
        self.events.push(Event::Consent { held, granted: Some(granted) });
        self.phase = if granted { Phase::Executing(attempt) } else { self.set_back(attempt, Problem::Declined, None) };
    }

    fn unanswered(&mut self, held: Held, attempt: Attempt) -> Phase {
        let calls = if attempt.series.is_some() { ["calls", "these calls"] } else { ["call", "this call"] };
        let why = match self.view.guard.is_dry_run() {
            true => format!("this is a dry run. The next {} would be:\n{held}", calls[0]),
            false => format!("a person must approve {}, because {}.\n{held}", calls[1], held.reason),
        } + &held.hint();
        self.events.push(Event::Consent { held, granted: None });
        (self.step.last_pick, self.step.held) = (None, Some(attempt));
        let stop = self.stop(Status::NeedsApproval, &why);
        Phase::Done(stop.because(if self.view.guard.is_dry_run() { Reason::DryRun } else { Reason::NoConsent }))
    }
}
