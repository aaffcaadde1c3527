//! The loop, as a value without I/O.
//!
//! A [`Run`] says what it [needs](Run::need): a decision, a text or a tool call. Its driver fetches
//! that, hands it over, and records the [events](Run::take_events) before it asks again. The same
//! replies always give the same run.

mod choosing;
pub(crate) mod driver;
pub(crate) mod excerpt;
pub(crate) mod grounding;
pub(crate) mod history;
mod names;
mod outcome;
mod questions;
mod writing;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::history::{Attempt, History, Problem};
pub(crate) use self::outcome::{Limits, Outcome, check_request};
pub use self::outcome::{Models, Status, Summary};
pub(crate) use self::questions::COMPLETE;
use self::questions::Primers;
use crate::ModelError;
use crate::catalog::{Catalog, Menu};
use crate::decide::{Pick, Request};
use crate::tools::{Call, Output};
use crate::trace::Event;
use crate::write::Assignment;

/// A budget is halved when a model finds its input too large, down to this.
const MIN_BUDGET: usize = 1_000;

pub(crate) struct Run {
    request: String,
    catalog: Arc<Catalog>,
    menu: Menu,
    primers: Primers,
    limits: Limits,
    budgets: Budgets,
    history: History,
    phase: Phase,
    /// The latest pick of an action, for a stop to report.
    last_pick: Option<Pick>,
    /// The writer's reply behind the latest attempt, for it to repair.
    last_draft: Option<String>,
    repeats: usize,
    events: Vec<Event>,
}

/// How many bytes of results each model is shown.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Budgets {
    pub(crate) decider: usize,
    pub(crate) writer: usize,
}

/// What a run is waiting for.
pub(crate) enum Need<'a> {
    Decision(&'a Request),
    Text(&'a Assignment),
    Execution(&'a Call),
    Nothing(&'a Outcome),
}

#[derive(Clone)]
enum Phase {
    /// `first` is the unsure pick at which this is a second look.
    Choosing {
        request: Request,
        first: Option<Pick>,
    },
    Writing {
        assignment: Assignment,
        attempt: Attempt,
    },
    Approving {
        request: Request,
        attempt: Attempt,
    },
    /// Only an approval leads here, and it carries the very call that was approved.
    Executing(Attempt),
    Done(Outcome),
}

/// The next phase, as `Err` where it cuts the step short.
type Next<T = Phase> = Result<T, Box<Phase>>;

impl Run {
    pub(crate) fn new(request: &str, catalog: Arc<Catalog>, menu: Menu, limits: Limits, budgets: Budgets) -> Self {
        let mut run = Self {
            request: request.to_owned(),
            primers: Primers::new(&catalog, &menu),
            catalog,
            menu,
            limits,
            budgets,
            history: History::default(),
            phase: Phase::Done(Outcome::new(Status::Error, "")),
            last_pick: None,
            last_draft: None,
            repeats: 0,
            events: Vec::new(),
        };
        run.phase = run.choose(None);
        run
    }

    pub(crate) fn need(&self) -> Need<'_> {
        match &self.phase {
            Phase::Choosing { request, .. } | Phase::Approving { request, .. } => Need::Decision(request),
            Phase::Writing { assignment, .. } => Need::Text(assignment),
            Phase::Executing(attempt) => Need::Execution(&attempt.call),
            Phase::Done(outcome) => Need::Nothing(outcome),
        }
    }

    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Takes the output of the call that was needed.
    pub(crate) fn observed(&mut self, output: Output) {
        let Phase::Executing(attempt) = self.phase.clone() else { return };
        self.events.push(Event::observation(&attempt.call, &output));
        let cut = self.shortened();
        self.history.push(attempt, Ok(output));
        self.last_draft = None;
        self.announce_cuts(cut);
        self.phase = self.choose(None);
    }

    /// The most bytes of one result that both models see whole.
    fn whole(&self) -> usize {
        excerpt::share(&self.history.texts(), self.budgets.decider.min(self.budgets.writer))
    }

    /// The steps whose results a model sees only in part.
    fn shortened(&self) -> Vec<Call> {
        let whole = self.whole();
        self.history.steps().filter(|(_, output)| output.text.len() > whole).map(|(call, _)| call.clone()).collect()
    }

    fn announce_cuts(&mut self, known: Vec<Call>) {
        for call in self.shortened().into_iter().filter(|call| !known.contains(call)) {
            let call = crate::text::shorten(&call.to_string(), 200);
            let message = format!("the result of {call} is long, so the models see only the passages that fit best");
            self.events.push(Event::Notice { message });
        }
    }

    /// Tells the run that its time is up.
    pub(crate) fn expired(&mut self) {
        let seconds = self.limits.timeout_seconds;
        self.phase = self.stop(Status::Limit, &format!("the time limit of {seconds} s ran out. Raise --timeout."));
    }

    fn choose(&self, first: Option<Pick>) -> Phase {
        Phase::Choosing { request: self.choosing_request(first.as_ref()), first }
    }

    fn approve(&self, attempt: Attempt) -> Phase {
        Phase::Approving { request: self.approval_request(&attempt), attempt }
    }

    /// Validates a complete call and puts it up for approval.
    fn propose(&mut self, attempt: Attempt) -> Phase {
        let call = &attempt.call;
        if let Err(cause) = self.menu.actions[&call.action].validate(&call.arguments) {
            return self.set_back(attempt, Problem::InvalidValue, Some(cause));
        }
        self.events.push(Event::Proposal(call.clone()));
        if self.history.steps().any(|(done, _)| done == call) {
            self.repeats += 1;
            return self.set_back(attempt, Problem::Repeated, None);
        }
        self.approve(attempt)
    }

    /// Records a failed attempt, and returns to the decider unless there have been too many.
    fn set_back(&mut self, attempt: Attempt, problem: Problem, detail: Option<String>) -> Phase {
        let action = attempt.call.action.clone();
        self.events.push(Event::Setback { action, problem: problem.clone(), detail });
        self.history.push(attempt, Err(problem.clone()));
        let attempts = self.history.setbacks().count();
        if self.repeats > 1 {
            self.stop(Status::Stalled, "the run kept proposing calls that it had already made.")
        } else if attempts >= self.limits.max_attempts {
            self.stop(Status::Limit, &format!("{attempts} attempts in a row failed. In the last, {problem}."))
        } else {
            self.choose(None)
        }
    }

    /// Halves a budget after a model refused its input, or says how the run ends instead.
    fn shrink(&mut self, error: &ModelError, role: &str, budget: usize) -> Next<usize> {
        let shown = budget.min(self.history.texts().iter().map(|text| text.len()).sum());
        match error {
            ModelError::Failed(cause) => {
                Err(Phase::Done(Outcome::new(Status::Error, format!("the {role} failed: {cause}"))).into())
            }
            ModelError::TooLarge if shown > MIN_BUDGET => {
                let message = format!("the input is too large for the {role}, so it is shown less of the results");
                self.events.push(Event::Notice { message });
                Ok(shown / 2)
            }
            ModelError::TooLarge => {
                let why = format!("the input is too large for the {role}. Shorten the request.");
                Err(self.stop(Status::Limit, &why).into())
            }
        }
    }

    fn at_step_limit(&self) -> bool {
        self.history.steps().count() >= self.limits.max_steps
    }

    /// A bounded stop: why, what was done, and the decider's best options.
    fn stop(&self, status: Status, why: &str) -> Phase {
        let call = |(call, output): (&Call, &Output)| {
            let call = crate::text::shorten(&call.to_string(), 200);
            if output.ok { call } else { format!("{call}, which failed") }
        };
        let done: Vec<_> = self.history.steps().map(call).collect();
        let done = if done.is_empty() { "nothing".into() } else { done.join("; ") };
        let mut response = format!("Stopped: {why}\nDone: {done}.");
        if let Some(pick) = &self.last_pick {
            let best: Vec<_> = pick.best(3).iter().map(|(key, p)| format!("{key} ({p:.2})")).collect();
            response += &format!("\nBest options: {}.", best.join(", "));
        }
        Phase::Done(Outcome { status, response, sources: self.history.sources() })
    }
}

#[cfg(test)]
mod tests;
