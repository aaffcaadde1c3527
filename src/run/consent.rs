//! What stands between the decider's approval and a call: the policy, and a person.

use super::history::{Attempt, Problem};
use super::{Phase, Run, Status};
use crate::policy::Held;
use crate::trace::Event;

impl Run {
    pub(super) fn admit(&mut self, attempt: Attempt) -> Phase {
        let objection = if attempt.is_write() { self.objection(&attempt) } else { None };
        let held = self.guard.hold(&self.menu.actions[&attempt.call.action], &attempt.call, objection);
        match held.map(|held| held.showing(self.change(&attempt))) {
            None => Phase::Executing(attempt),
            Some(held) if self.guard.is_dry_run() => self.unanswered(held, attempt),
            Some(_) if self.history.was_declined(&attempt.call) => self.set_back(attempt, Problem::Declined, None),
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
        let why = match self.guard.is_dry_run() {
            true => format!("this is a dry run. The next call would be:\n{held}"),
            false => format!(
                "a person must approve this call, because {}. To be asked, run it with stdin and stderr on a terminal, through `jevex resume` if it has a trace.\n{held}",
                held.reason
            ),
        };
        self.events.push(Event::Consent { held, granted: None });
        (self.last_pick, self.held) = (None, Some(attempt));
        self.stop(Status::NeedsApproval, &why)
    }
}
