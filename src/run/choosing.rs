//! Acts on the decider's replies. No other code picks an action or approves a call.

use serde_json::Map;

use super::history::{Attempt, Problem};
use super::questions::{
    ACTION, ACTION_REVERSED, ANSWER, APPROVAL, CLARIFY, COMPLETE, EXECUTE, SECOND_LOOK_OPTIONS, UNSUPPORTED, slot_id,
};
use super::{Next, Outcome, Phase, Run, Status};
use crate::ModelError;
use crate::catalog::Slot;
use crate::decide::{Pick, Reply, Request};
use crate::tools::Call;
use crate::trace::Event;
use crate::write::Task;

impl Run {
    /// Takes the reply to the decision that was needed.
    pub(crate) fn decided(&mut self, reply: Result<Reply, ModelError>) {
        let phase = self.phase.clone();
        let (Phase::Choosing { request, .. } | Phase::Approving { request, .. }) = &phase else { return };
        self.events.push(Event::DeciderCall { request: request.clone(), outcome: (&reply).into() });
        let next = match (reply, phase) {
            (Ok(reply), Phase::Choosing { request, first }) => self.chosen(&request, &reply, first.is_some()),
            (Ok(reply), Phase::Approving { request, attempt }) => self.judged(&request, &reply, attempt),
            (Ok(_), phase) => Ok(phase),
            (Err(error), phase) => self.shrink(&error, "decider", self.budgets.decider).map(|budget| {
                self.budgets.decider = budget;
                match phase {
                    Phase::Approving { attempt, .. } => self.approve(attempt),
                    _ => self.choose(None),
                }
            }),
        };
        self.phase = next.unwrap_or_else(|phase| *phase);
    }

    fn chosen(&mut self, request: &Request, reply: &Reply, is_second_look: bool) -> Next {
        let mut pick = read(request, reply, ACTION)?;
        if is_second_look {
            pick = pick.averaged(&read(request, reply, ACTION_REVERSED)?);
        }
        self.record(ACTION, &pick, reply.note.clone());
        self.last_pick = Some(pick.clone());
        if self.at_step_limit() && pick.choice != ANSWER {
            let why = format!("the limit of {} steps was reached. Raise --max-steps.", self.limits.max_steps);
            return Ok(self.stop(Status::Limit, &why));
        }
        if !self.is_sure(&pick) && !is_second_look && pick.probabilities.len() > SECOND_LOOK_OPTIONS {
            return Ok(self.choose(Some(pick)));
        }
        self.require_confidence(&pick, "what to do next")?;
        let call = Call { action: pick.choice.clone(), arguments: Map::new() };
        // The first note only sorts the request. In the record, later notes would imitate it.
        let attempt = Attempt { call, note: reply.note.clone().filter(|_| !self.history.is_empty()) };
        match pick.choice.as_str() {
            ANSWER => self.finish(request, reply, attempt),
            CLARIFY => Ok(self.write_prose(Task::Clarify, attempt)),
            UNSUPPORTED => Ok(self.give_up()),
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
        Ok(self.write_prose(Task::Answer, attempt))
    }

    fn give_up(&self) -> Phase {
        match self.history.setbacks().next() {
            Some((_, Problem::Repeated)) => {
                self.stop(Status::Stalled, "the only call that seemed useful had already been made.")
            }
            Some((_, problem @ Problem::AmbiguousDate(_))) => {
                self.stop(Status::Unsupported, &format!("{problem}. Give it with the month as a word."))
            }
            _ => self.stop(Status::Unsupported, "the tools and documents at hand cannot answer this request."),
        }
    }

    /// Sets the fixed and chosen arguments, and leaves the rest to the writer.
    fn fill(&mut self, request: &Request, reply: &Reply, mut attempt: Attempt) -> Next {
        let key = attempt.call.action.clone();
        let recipe = self.menu.actions[&key].recipe.clone();
        for (name, slot) in &recipe.slots {
            let value = match slot {
                Slot::Written(_) => continue,
                Slot::Fixed { value } => value.clone(),
                Slot::Choice { .. } => {
                    let id = slot_id(&key, name);
                    let pick = read(request, reply, &id)?;
                    self.record(&id, &pick, None);
                    self.require_confidence(&pick, &format!("`{name}` for {key}"))?;
                    let mut offered = self.candidates(&key, &self.menu.actions[&key], name, &self.shortlists());
                    let Some(value) = offered.swap_remove(&pick.choice) else {
                        attempt.call.arguments.insert(name.clone(), pick.choice.into());
                        return Ok(self.set_back(attempt, Problem::NoCandidate, None));
                    };
                    value
                }
            };
            attempt.call.arguments.insert(name.clone(), value);
        }
        let fields: Vec<_> = recipe.written().map(|(_, field)| field.clone()).collect();
        if fields.is_empty() {
            self.last_draft = None;
            return Ok(self.propose(attempt));
        }
        Ok(self.write_values(fields, attempt))
    }

    fn judged(&mut self, request: &Request, reply: &Reply, attempt: Attempt) -> Next {
        let pick = read(request, reply, APPROVAL)?;
        self.record(APPROVAL, &pick, None);
        self.require_confidence(&pick, &format!("whether to run {}", attempt.call.action))?;
        Ok(match pick.choice.as_str() {
            EXECUTE => Phase::Executing(attempt),
            _ => self.set_back(attempt, Problem::Rejected, None),
        })
    }

    fn record(&mut self, question: &str, pick: &Pick, note: Option<String>) {
        self.events.push(Event::Decision { question: question.to_owned(), pick: pick.clone(), note });
    }

    fn is_sure(&self, pick: &Pick) -> bool {
        // Recomputing loses the last bits, which must not sink a pick that is exactly on the bar.
        pick.confidence + 1e-9 >= self.limits.min_confidence
    }

    fn require_confidence(&mut self, pick: &Pick, about: &str) -> Next<()> {
        if self.is_sure(pick) {
            return Ok(());
        }
        self.last_pick = Some(pick.clone());
        let why = format!(
            "the decider is unsure about {about} (confidence {:.2}, below {}). Be more specific, or lower --min-confidence.",
            pick.confidence, self.limits.min_confidence
        );
        Err(self.stop(Status::Uncertain, &why).into())
    }
}

fn read(request: &Request, reply: &Reply, id: &str) -> Next<Pick> {
    reply.pick(id, &request.questions[id]).map_err(|fault| {
        Phase::Done(Outcome::new(Status::Error, format!("the decider broke its contract: {fault}"))).into()
    })
}
