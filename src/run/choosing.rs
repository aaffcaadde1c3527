//! Acts on the decider's replies. No other code picks an action or approves a call.

use super::discovery::Pool;
use super::history::{Attempt, Problem};
use super::questions::{
    ACTION, ACTION_REVERSED, ANSWER, APPROVAL, CLARIFY, COMPLETE, EXECUTE, SECOND_LOOK_OPTIONS, UNSUPPORTED,
};
use super::{Need, Next, Outcome, Phase, Run, Status};
use crate::ModelError;
use crate::decide::{Pick, Reply, Request};
use crate::trace::Event;
use crate::write::Task;

impl Run {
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
            (Err(error), phase) => self.shrink(&error, "decider", self.budgets.decider).map(|budget| {
                self.budgets.decider = budget;
                self.reasked(phase)
            }),
        };
        self.phase = next.unwrap_or_else(|phase| *phase);
    }

    fn chosen(&mut self, request: &Request, reply: &Reply, mut pool: Option<Pool>, is_second_look: bool) -> Next {
        let mut pick = read(request, reply, ACTION)?;
        if is_second_look {
            pick = pick.averaged(&read(request, reply, ACTION_REVERSED)?);
        }
        self.record(ACTION, &pick, reply.note.clone());
        self.last_pick = Some(pick.clone());
        if self.at_step_limit() && pick.choice != ANSWER {
            return Ok(self.out_of_steps());
        }
        let stands = self.is_settled(&pick) && self.limits.is_sure(&pick);
        if let Some(pool) = pool.take_if(|pool| !stands && !pool.rest.is_empty()) {
            return Ok(self.widen(pool, &pick));
        }
        if !self.limits.is_sure(&pick) && !is_second_look && pick.probabilities.len() > SECOND_LOOK_OPTIONS {
            return Ok(self.choose_among(pool, Some(pick)));
        }
        self.require_confidence(&pick, "what to do next")?;
        let attempt = self.attempt(&pick.choice, reply.note.clone());
        match pick.choice.as_str() {
            ANSWER => self.finish(request, reply, attempt),
            CLARIFY => Ok(self
                .unfinished()
                .unwrap_or_else(|| self.write_prose(Task::Clarify(self.history.missing()), attempt))),
            UNSUPPORTED => Ok(self.unfinished().unwrap_or_else(|| self.give_up())),
            _ => self.fill(request, reply, attempt),
        }
    }

    fn finish(&mut self, request: &Request, reply: &Reply, attempt: Attempt) -> Next {
        if request.questions.contains_key(COMPLETE) {
            let check = read(request, reply, COMPLETE)?;
            self.record(COMPLETE, &check, None);
            if check.probability("yes") < self.catalog.decider.completion.threshold {
                return Ok(self.set_back(attempt, Problem::Incomplete, None));
            }
        }
        self.close(request, reply, attempt)
    }

    fn give_up(&self) -> Phase {
        match self.history.setbacks().next() {
            Some((_, Problem::Repeated)) => {
                self.stop(Status::Stalled, "the only call that seemed useful had already been made.")
            }
            Some((_, problem @ Problem::AmbiguousDate(_))) => {
                self.stop(Status::Unsupported, &format!("{problem}. Give it with the month as a word."))
            }
            Some((_, Problem::Declined)) => {
                self.stop(Status::Unsupported, "you declined the call that the request needs.")
            }
            _ if !self.made.is_empty() => {
                self.stop(Status::Unfinished, "the tools at hand cannot do the rest of what was asked.")
            }
            _ => self.stop(Status::Unsupported, "the tools and documents at hand cannot answer this request."),
        }
    }

    fn judged(&mut self, request: &Request, reply: &Reply, attempt: Attempt) -> Next {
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
        if self.limits.is_sure(pick) {
            return Ok(());
        }
        self.last_pick = Some(pick.clone());
        let why = format!(
            "the decider is unsure about {about} (confidence {:.2}, below {}). Be more specific, or lower --min-confidence.",
            pick.confidence.unwrap_or_default(),
            self.limits.min_confidence
        );
        Err(self.stop(Status::Uncertain, &why).into())
    }
}

pub(super) fn read(request: &Request, reply: &Reply, id: &str) -> Next<Pick> {
    reply.pick(id, &request.questions[id]).map_err(|fault| {
        Phase::Done(Outcome::new(Status::Error, format!("the decider broke its contract: {fault}"))).into()
    })
}
