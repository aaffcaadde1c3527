//! The stops of a run, in words.

use super::view::changes::{Miss, in_short};
use super::view::coverage::Cause;
use super::{Need, Run};
use crate::Reason;
use crate::catalog::Risk;
use crate::record::{Outcome, Problem, Status};
use crate::text::shorten;

const MAX_ERROR_BYTES: usize = 300;

impl Run {
    /// A bounded stop: why, what was done, and the decider's best options.
    pub(super) fn stop(&self, status: Status, why: &str) -> Outcome {
        let mut done = Vec::new();
        for (call, output) in self.view.history.steps_of_turn() {
            let fate = match (output.ok, output.from_tool) {
                (true, _) => "",
                (false, true) => ", which failed",
                (false, false) => ", which got no reply",
            };
            done.push(in_short(call) + fate);
        }
        let done = if done.is_empty() { "nothing".into() } else { done.join("; ") };
        let mut response = format!("Stopped: {why}\nDone: {done}.");
        if let Some(write) = &self.view.changes.unanswered {
            response += &format!("\nUnknown: whether {} took effect.", write.call.action);
        }
        if let Some(pick) = &self.step.last_pick {
            let best: Vec<_> = pick.best(3).iter().map(|(key, p)| format!("{key} ({p:.2})")).collect();
            response += &format!("\nBest options: {}.", best.join(", "));
        }
        Outcome { sources: self.view.history.sources(), ..Outcome::new(status, response) }
    }

    /// The stop of a run whose time is up. Its need stays, for it to be resumed.
    pub(crate) fn expiry(&self) -> Outcome {
        let mut why = format!("the time limit of {} s ran out.", self.view.limits.timeout_seconds);
        if let Need::Execution(action, call) = self.need()
            && action.recipe.risk != Risk::Read
        {
            why += &format!(" Whether {} took effect is unknown.", call.action);
        }
        self.stop(Status::Limit, &why).because(Reason::TimeLimit)
    }

    pub(super) fn out_of_steps(&self) -> Outcome {
        let why = format!("the step limit of {} was reached.", self.view.limits.max_steps);
        self.stop(Status::Limit, &why).because(Reason::StepLimit)
    }

    /// The stop of a run with a write that missed, if it has one.
    pub(super) fn unfinished(&self) -> Option<Outcome> {
        let (call, miss) = self.view.changes.first_miss_of_request()?;
        let call = in_short(call);
        let why = match miss {
            Miss::Failed => format!("the work is unfinished, since {call} failed."),
            Miss::Declined => format!("the work is unfinished, since you declined {call}."),
            Miss::Unsent => format!("the work is unfinished, since {call} was not sent."),
            Miss::Unknown => format!("the work may be unfinished. Whether {call} took effect is unknown."),
        };
        Some(self.stop(Status::Unfinished, &why))
    }

    pub(super) fn give_up(&self) -> Outcome {
        let is_cut = self.view.coverage().iter().any(|it| it.cause == Cause::Cut && it.is_of_turn);
        match self.view.history.setbacks().next() {
            Some((_, Problem::PartOnly)) => self.unread_stop(),
            _ if is_cut && self.view.catalog.decider.settled.threshold > 0.0 => self.unread_stop(),
            Some((_, Problem::Repeated)) => {
                self.stop(Status::Stalled, "the only call that seemed useful had already been made.")
            }
            Some((_, problem @ Problem::AmbiguousDate(_))) => {
                self.stop(Status::Unsupported, &format!("{problem}. Give it with the month as a word."))
            }
            Some((_, Problem::Declined)) => {
                self.stop(Status::Unsupported, "you declined the call that the request needs.")
            }
            _ if !self.view.changes.made.is_empty() => {
                self.stop(Status::Unfinished, "the tools at hand cannot do the rest of what was asked.")
            }
            _ => {
                let why = format!("the tools and documents at hand cannot answer this request. {}", self.lack());
                self.stop(Status::Unsupported, &why)
            }
        }
    }

    /// What would have been needed, as far as code can tell.
    fn lack(&self) -> String {
        let (history, mut lacks) = (&self.view.history, indexmap::IndexSet::new());
        for (_, output) in history.steps_of_turn() {
            lacks.extend(output.notes.unread.iter().map(|unread| format!("This could not be read: {unread}.")));
            if !output.ok {
                lacks.insert(shorten(output.text.trim(), MAX_ERROR_BYTES));
            }
        }
        let absent = self.view.absent_files().into_iter();
        lacks.extend(absent.map(|name| format!("{name} is not among the documents, or its format is not read.")));
        for (_, problem) in history.setbacks() {
            if let Problem::Missing(value) = problem {
                lacks.insert(format!("Nothing gives a value for `{value}`."));
            }
        }
        match history.steps_of_turn().next() {
            _ if !lacks.is_empty() => Vec::from_iter(lacks).join(" "),
            Some(_) => "The decider finds that no result states what is asked.".into(),
            None => "The decider finds no tool for it.".into(),
        }
    }
}
