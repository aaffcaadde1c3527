//! Keeps a run from answering while a fact is missing, or a change that was asked for is not made.

use super::choosing::{is_open, read};
use super::view::history::Attempt;
use super::view::questions::{COMPLETE, DONE, SETTLED};
use super::{Next, Phase, Run};
use crate::Reason;
use crate::decide::{Reply, Request};
use crate::record::{Problem, Status};
use crate::write::Task;

impl Run {
    /// Goes on from the decider's choice to answer.
    pub(super) fn close(&mut self, request: &Request, reply: &Reply, attempt: Attempt) -> Next {
        if [COMPLETE, DONE, SETTLED].iter().any(|id| request.questions.contains_key(*id) && is_open(request, reply, id))
        {
            return self.ask_before_closing(attempt);
        }
        if !self.affirms(request, reply, COMPLETE, self.view.catalog.decider.completion.threshold)? {
            return Ok(self.set_back(attempt, Problem::Incomplete, None));
        }
        if let Some(stop) = self.unfinished() {
            return Err(stop);
        }
        if let Some(next) = self.unsettled(request, reply, &attempt)? {
            return Ok(next);
        }
        if self.affirms(request, reply, DONE, self.view.catalog.decider.done.threshold)? {
            return self.write_prose(Task::Answer, attempt);
        }
        self.step.last_pick = None;
        let why = "the decider finds that the request asks for a change that has not been made.";
        if self.view.at_step_limit() {
            return Err(self
                .stop(Status::Unfinished, &format!("{why} The step limit was reached."))
                .because(Reason::StepLimit));
        }
        Err(self.stop(Status::Unfinished, why))
    }

    pub(super) fn ask_before_closing(&self, attempt: Attempt) -> Next {
        let questions = self.view.closing_questions();
        if questions.is_empty() {
            return self.write_prose(Task::Answer, attempt);
        }
        Ok(Phase::Closing { request: self.view.aside_request(questions, None), attempt })
    }

    /// A question that was not asked stands in nobody's way.
    fn affirms(&mut self, request: &Request, reply: &Reply, id: &str, threshold: f64) -> Next<bool> {
        if !request.questions.contains_key(id) {
            return Ok(true);
        }
        let pick = read(request, reply, id)?;
        self.record(id, &pick, None);
        Ok(pick.probability("yes") >= threshold)
    }
}
