//! The loop, as a value without I/O.
//!
//! A [`Run`] says what it [needs](Run::need): a decision, a text, a consent or a call. Its driver fetches
//! that, hands it over, and records the [events](Run::take_events) before it asks again. The same
//! replies always give the same run.
//!
//! What a run knows is its [`View`], which also words every question. The files here only move it from phase to phase.

mod checking;
mod choosing;
mod closing;
mod consent;
mod discovery;
mod endings;
mod noting;
pub(crate) mod rebuild;
pub(crate) mod replay;
mod resuming;
mod sets;
mod slots;
mod steps;
#[cfg(test)]
mod tests;
pub(crate) mod view;
mod writing;

use std::sync::Arc;

use self::noting::Wave;
use self::view::View;
use self::view::history::Attempt;
pub(crate) use self::view::questions::{APPROVAL, CHECK, CLAIM, COMPLETE, DONE, SETTLED};
use self::view::shortlist::Pool;
use crate::catalog::{Action, Catalog, Menu};
use crate::decide::{Pick, Request};
use crate::policy::Held;
use crate::record::{Budgets, Event, Outcome, Start, Status};
use crate::servers::List;
use crate::tools::Call;
use crate::write::{Assignment, Repair};

pub(crate) struct Run {
    view: View,
    phase: Phase,
    step: Step,
    events: Vec<Event>,
}

/// What a run keeps only from one result to the next.
#[derive(Default)]
struct Step {
    /// The latest pick of an action, for a stop to report.
    last_pick: Option<Pick>,
    /// The writer's reply behind the latest attempt, for it to repair.
    last_draft: Option<String>,
    /// What was wrong with that reply's values, for the writer.
    complaint: Option<String>,
    /// An answer that the decider did not confirm, for the writer to do better.
    unconfirmed: Option<Repair>,
    /// The call that ended the run for want of a consent.
    held: Option<Attempt>,
}

/// What a run is waiting for.
pub(crate) enum Need<'a> {
    Decision(&'a Request),
    Text(&'a Assignment),
    /// They may be written side by side, and are handed over in their order.
    Notes(&'a [Assignment]),
    Consent(&'a Held),
    Execution(&'a Action, &'a Call),
    Nothing(&'a Outcome),
}

#[derive(Clone)]
enum Phase {
    /// `first` is the unsure pick at which this is a second look.
    Choosing {
        request: Request,
        pool: Option<Pool>,
        first: Option<Pick>,
    },
    Sifting {
        request: Request,
        pool: Pool,
    },
    Picking {
        request: Request,
        attempt: Attempt,
    },
    Writing {
        assignment: Assignment,
        attempt: Attempt,
    },
    Noting(Wave),
    Approving {
        request: Request,
        attempt: Attempt,
    },
    /// It asks by itself whether every change has been made.
    Closing {
        request: Request,
        attempt: Attempt,
    },
    Checking {
        request: Request,
        text: String,
        attempt: Attempt,
    },
    Confirming {
        held: Held,
        attempt: Attempt,
    },
    /// Only an approval leads here, and it carries the very call that was approved.
    Executing(Attempt),
    Done(Outcome),
}

impl Phase {
    fn request(&self) -> Option<&Request> {
        match self {
            Self::Choosing { request, .. }
            | Self::Sifting { request, .. }
            | Self::Picking { request, .. }
            | Self::Closing { request, .. }
            | Self::Checking { request, .. }
            | Self::Approving { request, .. } => Some(request),
            Self::Writing { .. } | Self::Noting(_) | Self::Confirming { .. } | Self::Executing(_) | Self::Done(_) => {
                None
            }
        }
    }
}

/// The next phase, or the stop that cuts a step short.
type Next<T = Phase> = Result<T, Outcome>;

impl Run {
    pub(crate) fn new(start: &Start, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) -> Self {
        let (view, phase) = (View::new(start, catalog, menu, budgets), Phase::Done(Outcome::new(Status::Error, "")));
        let mut run = Self { view, phase, step: Step::default(), events: Vec::new() };
        run.phase = run.choose();
        run
    }

    pub(crate) fn need(&self) -> Need<'_> {
        match &self.phase {
            Phase::Choosing { request, .. }
            | Phase::Sifting { request, .. }
            | Phase::Picking { request, .. }
            | Phase::Closing { request, .. }
            | Phase::Checking { request, .. }
            | Phase::Approving { request, .. } => Need::Decision(request),
            Phase::Confirming { held, .. } => Need::Consent(held),
            Phase::Writing { assignment, .. } => Need::Text(assignment),
            Phase::Noting(wave) => Need::Notes(&wave.assignments),
            Phase::Executing(attempt) => Need::Execution(
                &self.view.menu.actions[&attempt.call.action],
                self.next_of_set().unwrap_or(&attempt.call),
            ),
            Phase::Done(outcome) => Need::Nothing(outcome),
        }
    }

    /// The lists that a query may read.
    pub(crate) fn lists(&self) -> Vec<Arc<List>> {
        self.view.history.lists()
    }

    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Whether `menu` has the very tools that the run knows.
    pub(crate) fn knows(&self, menu: &Menu) -> bool {
        self.view.knows(menu)
    }

    /// Those that it began with, less whatever a model has refused since.
    pub(crate) fn budgets(&self) -> Budgets {
        self.view.budgets.clone()
    }

    fn notice(&mut self, message: impl Into<String>) {
        self.events.push(Event::notice(message));
    }
}
