//! How an attempt ends: with a result, or with a setback.

use super::view::changes::{Miss, in_short};
use super::view::history::Attempt;
use super::{Next, Phase, Run, Step};
use crate::record::{Event, Outcome, Problem, Status};
use crate::tools::Output;
use crate::{ModelError, Reason};

/// A budget is halved when a model finds its input too large, down to this.
const MIN_BUDGET: usize = 1_000;

impl Run {
    /// Takes the output of the call that was needed.
    pub(crate) fn observed(&mut self, output: Output) {
        let Phase::Executing(attempt) = self.phase.clone() else { return };
        self.events.push(Event::observation(self.next_of_set().unwrap_or(&attempt.call), &output));
        if attempt.series.is_some() {
            return self.phase = self.go_on_with_set(attempt, output);
        }
        let known = self.view.shortened();
        self.add_result(attempt, output);
        for call in self.view.shortened().iter().filter(|call| !known.contains(call)) {
            let call = in_short(call);
            self.notice(format!("the result of {call} is long, so the models see only the passages that fit best"));
        }
        self.phase = self.choose();
    }

    pub(super) fn add_result(&mut self, attempt: Attempt, output: Output) {
        self.view.note_effect(&attempt, &output);
        self.view.remember(attempt, output);
        self.step = Step { last_pick: self.step.last_pick.take(), ..Step::default() };
    }

    /// Validates a complete call and puts it up for approval.
    pub(super) fn propose(&mut self, attempt: Attempt) -> Phase {
        if let Some(rows) = attempt.rows.clone() {
            return self.propose_set(attempt, &rows);
        }
        let call = &attempt.call;
        if let Err(cause) = self.view.menu.actions[&call.action].validate(&call.arguments) {
            return self.set_back(attempt, Problem::InvalidValue, Some(cause));
        }
        self.events.push(Event::Proposal(call.clone()));
        if self.view.history.has_made(call) {
            return self.set_back(attempt, Problem::Repeated, None);
        }
        self.approve(attempt)
    }

    pub(super) fn approve(&self, attempt: Attempt) -> Phase {
        Phase::Approving { request: self.view.approval_request(&attempt), attempt }
    }

    /// Records a failed attempt, and returns to the decider unless there have been too many.
    pub(super) fn set_back(&mut self, attempt: Attempt, problem: Problem, detail: Option<String>) -> Phase {
        if problem == Problem::Changed {
            self.abandon_set(&attempt);
        }
        let action = attempt.call.action.clone();
        self.events.push(Event::Setback { action, problem: problem.clone(), detail });
        self.add_setback(attempt, problem);
        self.next_step()
    }

    pub(super) fn add_setback(&mut self, attempt: Attempt, problem: Problem) {
        if problem == Problem::Declined && attempt.is_write() {
            self.view.changes.miss(&attempt, Miss::Declined);
        }
        self.step.complaint = None;
        self.view.history.push(attempt, Err(problem));
    }

    pub(super) fn next_step(&self) -> Phase {
        let history = &self.view.history;
        let Some((_, problem)) = history.setbacks().next() else { return self.choose() };
        let attempts = history.setbacks().count();
        let (status, why) = if history.repeats > 1 {
            (Status::Stalled, "the run kept proposing calls that it had already made.".to_owned())
        } else if attempts >= self.view.limits.max_attempts {
            (Status::Limit, format!("{attempts} attempts in a row failed. In the last, {problem}."))
        } else {
            return self.choose();
        };
        Phase::Done(self.unfinished().unwrap_or_else(|| self.stop(status, &why)))
    }

    /// Halves a budget after a model refused its input, or says how the run ends instead.
    pub(super) fn shrink(&mut self, error: &ModelError, role: &str, budget: usize) -> Next<usize> {
        let shown = budget.min(self.view.history.texts().iter().map(|text| text.len()).sum());
        let reason = match error {
            ModelError::TooLarge if shown > MIN_BUDGET => {
                self.notice(format!("the input is too large for the {role}, so it is shown less of the results"));
                return Ok(shown / 2);
            }
            ModelError::TooLarge => {
                return Err(
                    self.stop(Status::Limit, &format!("the input is too large for the {role}. Shorten the request."))
                );
            }
            ModelError::Unavailable(_) => Reason::ModelUnavailable,
            ModelError::Failed(_) => Reason::Model,
        };
        Err(Outcome::new(Status::Error, format!("the {role} failed: {error}")).because(reason))
    }
}
