//! Has a long result read whole, and keeps a whole from being drawn from a part.

use super::choosing::read;
use super::view::coverage::in_words;
use super::view::history::Attempt;
use super::view::questions::SETTLED;
use super::{Next, Phase, Run};
use crate::ModelError;
use crate::decide::{Reply, Request};
use crate::record::{Event, Noted, Outcome, Problem, Status};
use crate::write::{Assignment, Draft, Ending};

/// The parts that the writer has been given side by side, and has yet to answer.
#[derive(Clone)]
pub(super) struct Wave {
    parts: Vec<Noted>,
    pub(super) assignments: Vec<Assignment>,
    /// It takes effect once every reply is in, so that none is lost.
    failure: Option<Failure>,
    attempt: Attempt,
}

#[derive(Clone)]
enum Failure {
    CutOff,
    Model(ModelError),
}

impl Run {
    pub(super) fn read_through(&self, attempt: Attempt) -> Phase {
        match self.view.next_parts() {
            Ok(parts) if parts.is_empty() => self.choose(),
            Ok(parts) => {
                let (parts, assignments) = parts.into_iter().unzip();
                Phase::Noting(Wave { parts, assignments, failure: None, attempt })
            }
            Err(why) => Phase::Done(self.stop(Status::Unfinished, &why)),
        }
    }

    /// Takes the reply to the first of the wave's assignments.
    pub(super) fn noted(&mut self, mut wave: Wave, draft: Result<Draft, ModelError>) -> Phase {
        let (mut noted, assignment) = (wave.parts.remove(0), wave.assignments.remove(0));
        self.events.push(Event::writer_call(&assignment, &draft));
        match draft.as_ref().map(notes_of) {
            Ok(Some(reply)) => {
                let failed = self.view.check_notes(&mut noted, &assignment, reply);
                self.events.push(Event::Notes(noted.clone()));
                if failed > 0 {
                    self.notice(format!(
                        "that part does not bear out {failed} of the notes, so its own words are kept"
                    ));
                }
                self.view.history.add_notes(noted);
            }
            Ok(None) => wave.failure = wave.failure.or(Some(Failure::CutOff)),
            Err(error) => wave.failure = Some(Failure::Model(error.clone())),
        }
        if !wave.parts.is_empty() {
            return Phase::Noting(wave);
        }
        match wave.failure {
            None => self.read_through(wave.attempt),
            Some(Failure::CutOff) => {
                self.set_back(wave.attempt, Problem::InvalidValue, Some("the notes were cut off".into()))
            }
            Some(Failure::Model(error)) => match self.shrink(&error, "writer", self.view.budgets.writer) {
                Ok(budget) => {
                    self.view.budgets.writer = budget;
                    self.read_through(wave.attempt)
                }
                Err(stop) => Phase::Done(stop),
            },
        }
    }

    /// Where the run goes instead, if the decider was asked about the parts that were read and finds them too few.
    pub(super) fn unsettled(&mut self, request: &Request, reply: &Reply, attempt: &Attempt) -> Next<Option<Phase>> {
        if !request.questions.contains_key(SETTLED) {
            return Ok(None);
        }
        let pick = read(request, reply, SETTLED)?;
        self.record(SETTLED, &pick, None);
        if pick.probability("yes") >= self.view.catalog.decider.settled.threshold {
            return Ok(None);
        }
        let is_second = self.view.history.failures(&attempt.call.action, &Problem::PartOnly) > 0;
        let next = self.set_back(attempt.clone(), Problem::PartOnly, None);
        if is_second { Err(self.unread_stop()) } else { Ok(Some(next)) }
    }

    pub(super) fn unread_stop(&self) -> Outcome {
        let read = in_words(&self.view.coverage());
        self.stop(Status::Unfinished, &format!("the run has read only {read}, which cannot settle the request."))
    }
}

/// With nothing to note, a model may write nothing.
fn notes_of(draft: &Draft) -> Option<&str> {
    let is_blank = draft.text.trim().is_empty() && !draft.called_tool && draft.ending() == Ending::Whole;
    draft.content().ok().or(is_blank.then_some(""))
}
