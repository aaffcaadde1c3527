//! Acts on the decider's replies. No other code picks an action or approves a call.

use super::view::history::Attempt;
use super::view::questions::{
    ACTION, ACTION_REVERSED, ANSWER, APPROVAL, CLARIFY, EXECUTE, READ_THROUGH, SECOND_LOOK_OPTIONS,
};
use super::view::shortlist::Pool;
use super::{Need, Next, Phase, Run};
use crate::decide::{Pick, Reply, Request, UNSUPPORTED};
use crate::record::{Event, Outcome, Problem, Status};
use crate::write::Task;
use crate::{ModelError, Reason};

impl Run {
    pub(super) fn choose(&self) -> Phase {
        self.choose_among(None, None)
    }

    pub(super) fn choose_among(&self, mut pool: Option<Pool>, first: Option<Pick>) -> Phase {
        Phase::Choosing { request: self.view.choosing_request(&mut pool, first.as_ref()), pool, first }
    }

    /// Takes the reply to the decision that was needed.
    pub(crate) fn decided(&mut self, reply: Result<Reply, ModelError>) {
        let Need::Decision(request) = self.need() else { return };
        self.events.push(Event::DeciderCall { request: request.clone(), outcome: (&reply).into() });
        let next = match (reply, self.phase.clone()) {
            (Ok(reply), Phase::Choosing { request, pool, first }) => {
                self.chosen(&request, &reply, pool, first.is_some())
            }
            (Ok(reply), Phase::Sifting { request, pool }) => self.sifted(&request, &reply, pool),
            (Ok(reply), Phase::Picking { request, attempt }) => self.fill(&request, &reply, attempt),
            (Ok(reply), Phase::Approving { request, attempt }) => self.judged(&request, &reply, attempt),
            (Ok(reply), Phase::Closing { request, attempt }) => self.close(&request, &reply, attempt),
            (Ok(reply), Phase::Checking { request, text, attempt }) => self.checked(&request, &reply, &text, attempt),
            (Ok(_), phase) => Ok(phase),
            (Err(error), phase) => self.refused(&error, phase),
        };
        self.phase = next.unwrap_or_else(Phase::Done);
    }

    fn refused(&mut self, error: &ModelError, phase: Phase) -> Next {
        if matches!(error, ModelError::TooLarge) && self.offer_fewer_tools(&phase) {
            return Ok(self.choose());
        }
        self.view.budgets.decider = self.shrink(error, "decider", self.view.budgets.decider)?;
        Ok(self.reasked(phase))
    }

    fn chosen(&mut self, request: &Request, reply: &Reply, mut pool: Option<Pool>, is_second_look: bool) -> Next {
        let mut pick = read(request, reply, ACTION)?;
        if is_second_look {
            pick = pick.averaged(&read(request, reply, ACTION_REVERSED)?);
        }
        self.record(ACTION, &pick, reply.note.clone());
        self.step.last_pick = Some(pick.clone());
        if self.view.at_step_limit() && ![ANSWER, READ_THROUGH].contains(&&*pick.choice) {
            return Err(self.out_of_steps());
        }
        let is_sure = self.view.limits.is_sure(&pick);
        let stands = is_sure && self.is_settled(&pick);
        if let Some(pool) = pool.take_if(|pool| !stands && !pool.rest.is_empty()) {
            return Ok(self.widen(pool, &pick));
        }
        if !is_sure && !is_second_look && pick.probabilities.len() > SECOND_LOOK_OPTIONS {
            return Ok(self.choose_among(pool, Some(pick)));
        }
        self.require_confidence(&pick, "what to do next")?;
        let attempt = self.view.attempt(&pick.choice, reply.note.clone());
        match (pick.choice.as_str(), self.unfinished()) {
            (ANSWER, _) => self.close(request, reply, attempt),
            (READ_THROUGH, _) => Ok(self.read_through(attempt)),
            (CLARIFY | UNSUPPORTED, Some(stop)) => Err(stop),
            (CLARIFY, None) => self.write_prose(Task::Clarify(self.view.history.missing()), attempt),
            (UNSUPPORTED, None) => Err(self.give_up()),
            _ => self.fill(request, reply, attempt),
        }
    }

    fn judged(&mut self, request: &Request, reply: &Reply, attempt: Attempt) -> Next {
        if let Some(next) = self.unsettled(request, reply, &attempt)? {
            return Ok(next);
        }
        let pick = read(request, reply, APPROVAL)?;
        self.record(APPROVAL, &pick, None);
        self.require_confidence(&pick, &format!("whether to run {}", attempt.call.action))?;
        Ok(match pick.choice.as_str() {
            EXECUTE => self.admit(attempt),
            _ => self.set_back(attempt, Problem::Rejected, None),
        })
    }

    pub(super) fn record(&mut self, question: &str, pick: &Pick, note: Option<String>) {
        self.events.push(Event::Decision { question: question.to_owned(), pick: pick.clone(), note });
    }

    pub(super) fn require_confidence(&mut self, pick: &Pick, about: &str) -> Next<()> {
        if self.view.limits.is_sure(pick) {
            return Ok(());
        }
        self.step.last_pick = Some(pick.clone());
        let (confidence, bar) = (pick.confidence.unwrap_or_default(), self.view.limits.min_confidence);
        let why = format!("the decider is unsure about {about} (confidence {confidence:.2}, below {bar}).");
        Err(self.stop(Status::Uncertain, &why).because(Reason::Doubt))
    }
}

pub(super) fn read(request: &Request, reply: &Reply, id: &str) -> Next<Pick> {
    reply.pick(id, &request.questions[id]).map_err(|fault| {
        Outcome::new(Status::Error, format!("the decider broke its contract: {fault}")).because(Reason::Model)
    })
}

/// Whether the question `id` has yet to be put by itself. A decider may answer only the questions of the
/// action that it put first, and after a second look that need not be the one that won.
pub(super) fn is_open(request: &Request, reply: &Reply, id: &str) -> bool {
    !request.questions.contains_key(id) || (request.context(id).branch.is_some() && !reply.answers.contains_key(id))
}
