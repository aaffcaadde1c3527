//! The loop, as a value without I/O.
//!
//! A [`Run`] says what it [needs](Run::need): a decision, a text, a consent or a call. Its driver fetches
//! that, hands it over, and records the [events](Run::take_events) before it asks again. The same
//! replies always give the same run.

mod choosing;
mod citations;
mod claims;
mod consent;
mod discovery;
mod edits;
pub(crate) mod excerpt;
pub(crate) mod grounding;
pub(crate) mod history;
mod limits;
mod names;
mod observed;
mod outcome;
mod primers;
mod questions;
pub(crate) mod rebuild;
pub(crate) mod replay;
mod resuming;
mod shadow;
mod slots;
mod unfinished;
mod writing;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::citations::Citation;
pub(crate) use self::citations::figures;
pub(crate) use self::claims::CLAIM;
use self::discovery::Pool;
use self::history::{Attempt, History, Problem};
pub(crate) use self::limits::{Limits, check_request};
use self::observed::Observed;
pub(crate) use self::outcome::Outcome;
pub use self::outcome::{Models, Status, Summary};
use self::primers::Primers;
pub(crate) use self::questions::COMPLETE;
use self::resuming::Turn;
pub(crate) use self::shadow::Shadow;
pub(crate) use self::unfinished::DONE;
use self::unfinished::{Miss, Misses};
use crate::ModelError;
use crate::catalog::{Action, Catalog, Menu, Risk};
use crate::decide::{Pick, Request};
use crate::policy::{Guard, Held};
use crate::tools::{Call, Output};
use crate::trace::{Event, Start};
use crate::write::Assignment;

/// A budget is halved when a model finds its input too large, down to this.
const MIN_BUDGET: usize = 1_000;

pub(crate) struct Run {
    /// The latest turns, as the models read them.
    request: String,
    turns: Vec<Turn>,
    catalog: Arc<Catalog>,
    menu: Menu,
    primers: Primers,
    /// Every action, by its words in common with the request. Empty if one Choice takes them all.
    ranked: Vec<String>,
    guard: Guard,
    observed: Observed,
    pub(crate) limits: Limits,
    pub(crate) budgets: Budgets,
    history: History,
    phase: Phase,
    /// The latest pick of an action, for a stop to report.
    last_pick: Option<Pick>,
    /// The writer's reply behind the latest attempt, for it to repair.
    last_draft: Option<String>,
    /// An answer with its unsupported sentences marked, in case its rewriting fails.
    doubted: Option<String>,
    /// The call that ended the run for want of a consent.
    held: Option<Attempt>,
    /// A write that may have been sent before the run was cut off.
    unanswered_write: Option<Attempt>,
    /// The writes that the present request has made, and those that missed.
    made: Vec<Call>,
    misses: Misses,
    /// The digest of the documents from which the results were read.
    documents: Option<String>,
    repeats: usize,
    events: Vec<Event>,
}

/// How many bytes of results each model is shown, and how many actions the decider weighs at once.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Budgets {
    pub(crate) decider: usize,
    pub(crate) writer: usize,
    #[serde(default = "option_limit")]
    pub(crate) options: usize,
}

fn option_limit() -> usize {
    crate::decide::OPTION_LIMIT
}

/// What a run is waiting for.
pub(crate) enum Need<'a> {
    Decision(&'a Request),
    Text(&'a Assignment),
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
            Self::Writing { .. } | Self::Confirming { .. } | Self::Executing(_) | Self::Done(_) => None,
        }
    }
}

/// The next phase, as `Err` where it cuts the step short.
type Next<T = Phase> = Result<T, Box<Phase>>;

impl Run {
    pub(crate) fn new(start: &Start, catalog: Arc<Catalog>, menu: Menu, budgets: Budgets) -> Self {
        let mut run = Self {
            request: start.request.clone(),
            turns: vec![Turn { text: start.request.clone(), after: None }],
            primers: Primers::new(&catalog, &Menu::default(), &History::default(), None),
            ranked: Vec::new(),
            guard: Guard::new(start.policy.clone(), &start.request),
            observed: Observed::new(&start.request),
            catalog: catalog.clone(),
            menu: Menu::default(),
            limits: start.limits,
            budgets,
            history: History::default(),
            phase: Phase::Done(Outcome::new(Status::Error, "")),
            last_pick: None,
            last_draft: None,
            doubted: None,
            held: None,
            unanswered_write: None,
            made: Vec::new(),
            misses: Misses::default(),
            documents: start.documents.clone(),
            repeats: 0,
            events: Vec::new(),
        };
        run.equip(catalog, menu);
        run.phase = run.choose();
        run
    }

    fn equip(&mut self, catalog: Arc<Catalog>, menu: Menu) {
        let is_flat = self.fits_one_choice(menu.actions.len());
        self.ranked = if is_flat { Vec::new() } else { discovery::ranked(&menu, &self.request) };
        self.primers = Primers::new(&catalog, &menu, &self.history, (!is_flat).then_some(&[]));
        (self.catalog, self.menu) = (catalog, menu);
    }

    /// Whether `menu` has the very tools that the run knows.
    pub(crate) fn knows(&self, menu: &Menu) -> bool {
        let is_known =
            |(key, new): (&String, &Arc<Action>)| self.menu.actions.get(key).is_some_and(|it| it.tool == new.tool);
        self.menu.actions.len() == menu.actions.len() && menu.actions.iter().all(is_known)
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
            Phase::Executing(attempt) => Need::Execution(&self.menu.actions[&attempt.call.action], &attempt.call),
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
        self.add_result(attempt, output);
        self.announce_cuts(cut);
        self.phase = self.choose();
    }

    fn add_result(&mut self, attempt: Attempt, output: Output) {
        let action = &self.menu.actions[&attempt.call.action];
        self.guard.observe(action, &attempt.call, &output);
        if output.ok {
            let source = action.recipe.sources(&attempt.call.arguments).first().copied();
            let is_used =
                |kind| self.menu.actions.values().any(|it| it.recipe.choices().any(|(_, it)| it.from == kind));
            self.observed.add(&output.text, source, &self.request, is_used);
        }
        self.unanswered_write.take_if(|earlier| earlier.call == attempt.call);
        match (attempt.is_write(), output.ok, output.from_tool) {
            (false, ..) => {}
            (true, true, _) => {
                self.misses.made(&attempt);
                self.made.push(attempt.call.clone());
            }
            (true, false, true) => self.misses.add(&attempt, Miss::Failed),
            (true, false, false) => self.misses.add(&attempt, Miss::Unknown),
        }
        let has_offers = !output.notes.offers.is_empty();
        self.history.push(attempt, Ok(output));
        if has_offers {
            let menu = std::mem::take(&mut self.menu);
            self.equip(self.catalog.clone(), menu);
        }
        self.last_draft = None;
    }

    fn attempt(&self, key: &str, note: Option<String>) -> Attempt {
        // The first note only sorts the request. In the record, later notes would imitate it.
        Attempt { note: note.filter(|_| !self.history.is_empty()), ..Attempt::new(key, &self.menu) }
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

    /// The stop of a run whose time is up. Its need stays, for it to be resumed.
    pub(crate) fn expiry(&self) -> Outcome {
        let seconds = self.limits.timeout_seconds;
        let mut why = format!("the time limit of {seconds} s ran out. Raise --timeout.");
        if let Need::Execution(action, call) = self.need()
            && action.recipe.risk != Risk::Read
        {
            why += &format!(" Whether {} took effect is unknown.", call.action);
        }
        self.stopped(Status::Limit, &why)
    }

    fn choose(&self) -> Phase {
        self.choose_among(self.pool(), None)
    }

    fn choose_among(&self, pool: Option<Pool>, first: Option<Pick>) -> Phase {
        Phase::Choosing { request: self.choosing_request(pool.as_ref(), first.as_ref()), pool, first }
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
        if self.history.has_made(call) {
            return self.set_back(attempt, Problem::Repeated, None);
        }
        self.approve(attempt)
    }

    /// Records a failed attempt, and returns to the decider unless there have been too many.
    fn set_back(&mut self, attempt: Attempt, problem: Problem, detail: Option<String>) -> Phase {
        let action = attempt.call.action.clone();
        self.events.push(Event::Setback { action, problem: problem.clone(), detail });
        self.add_setback(attempt, problem);
        self.next_step()
    }

    fn add_setback(&mut self, attempt: Attempt, problem: Problem) {
        self.repeats += usize::from(problem == Problem::Repeated);
        if problem == Problem::Declined && attempt.is_write() {
            self.misses.add(&attempt, Miss::Declined);
        }
        self.history.push(attempt, Err(problem));
    }

    fn next_step(&self) -> Phase {
        let Some((_, problem)) = self.history.setbacks().next() else { return self.choose() };
        let attempts = self.history.setbacks().count();
        if self.repeats > 1 {
            let why = "the run kept proposing calls that it had already made.";
            self.unfinished().unwrap_or_else(|| self.stop(Status::Stalled, why))
        } else if attempts >= self.limits.max_attempts {
            let why = format!("{attempts} attempts in a row failed. In the last, {problem}.");
            self.unfinished().unwrap_or_else(|| self.stop(Status::Limit, &why))
        } else {
            self.choose()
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
        self.history.steps_of_turn().count() >= self.limits.max_steps
    }

    fn out_of_steps(&self) -> Phase {
        self.stop(
            Status::Limit,
            &format!("the step limit of {} was reached. Raise --max-steps.", self.limits.max_steps),
        )
    }

    fn stop(&self, status: Status, why: &str) -> Phase {
        Phase::Done(self.stopped(status, why))
    }

    /// A bounded stop: why, what was done, and the decider's best options.
    fn stopped(&self, status: Status, why: &str) -> Outcome {
        let call = |(call, output): (&Call, &Output)| {
            let call = crate::text::shorten(&call.to_string(), 200);
            if output.ok {
                call
            } else {
                format!("{call}, which {}", if output.from_tool { "failed" } else { "got no reply" })
            }
        };
        let done: Vec<_> = self.history.steps_of_turn().map(call).collect();
        let done = if done.is_empty() { "nothing".into() } else { done.join("; ") };
        let mut response = format!("Stopped: {why}\nDone: {done}.");
        response.extend(
            self.unanswered_write.iter().map(|it| format!("\nUnknown: whether {} took effect.", it.call.action)),
        );
        if let Some(pick) = &self.last_pick {
            let best: Vec<_> = pick.best(3).iter().map(|(key, p)| format!("{key} ({p:.2})")).collect();
            response += &format!("\nBest options: {}.", best.join(", "));
        }
        Outcome { sources: self.history.sources(), ..Outcome::new(status, response) }
    }
}

#[cfg(test)]
mod tests;
