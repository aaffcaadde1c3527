//! What stands between the decider's approval and a call: the policy, and a person.

use super::view::history::Attempt;
use super::{Phase, Run};
use crate::Reason;
use crate::policy::Held;
use crate::record::{Event, Problem, Status};

impl Run {
    pub(super) fn admit(&mut self, attempt: Attempt) -> Phase {
        let objection = if attempt.is_write() { self.view.objection(&attempt) } else { None };
        let held = self.view.guard.hold(&self.view.menu.actions[&attempt.call.action], &attempt.call, objection);
        match held.map(|held| held.showing(self.view.change(&attempt))) {
            None => Phase::Executing(attempt),
            Some(held) if self.view.guard.is_dry_run() => self.unanswered(held, attempt),
            Some(_) if self.view.history.was_declined(&attempt.call) => self.set_back(attempt, Problem::Declined, None),
            Some(held) => Phase::Confirming { held, attempt },
        }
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
        let why = match self.view.guard.is_dry_run() {
            true => format!("this is a dry run. The next call would be:\n{held}"),
            false => format!("a person must approve this call, because {}.\n{held}", held.reason),
        };
        self.events.push(Event::Consent { held, granted: None });
        (self.step.last_pick, self.step.held) = (None, Some(attempt));
        let stop = self.stop(Status::NeedsApproval, &why);
        Phase::Done(stop.because(if self.view.guard.is_dry_run() { Reason::DryRun } else { Reason::NoConsent }))
    }
}
