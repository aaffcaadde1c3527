//! Work that has been accepted for a run, and how it is done once, however often it is begun.

use std::sync::Mutex;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::fault;
use crate::record::Event;
use crate::{Agent, Error, Held, Person, Record, Session, Status, Summary, Trace, TraceSink};

/// What a run is to do next. A queue may hand it out again after a crash, since the trace shows how much of it is done.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    /// How many records the trace had when the order was given.
    pub after: usize,
    /// What is to be done from there.
    pub step: Step,
}

/// What an [`Order`] asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Take a first request, or a reply.
    Say(String),
    /// Send the call that the run held at that point, once. Any other call is held anew.
    Approve,
    /// Leave that call unsent.
    Decline,
    /// Go on without new words.
    GoOn,
}

/// What is left of an [`Order`].
#[must_use]
pub struct Work {
    session: Session,
    step: Step,
}

impl Order {
    /// The work that is left, or `None` if the run has since come to an ending of its own. `records` is the whole
    /// trace, which is empty for a new run, and `sink` gets the records that follow.
    pub fn open(
        self,
        agent: &Agent,
        records: Vec<Record>,
        sink: impl TraceSink + 'static,
    ) -> Result<Option<Work>, Error> {
        let Some((before, since)) = records.split_at_checked(self.after) else {
            return Err(fault!(Trace, "the trace has lost records, so what the run has done is unknown"));
        };
        if records.is_empty() {
            return Ok(Some(Work { session: agent.session().trace(sink), step: self.step }));
        }
        if since.iter().filter_map(Record::summary).any(|summary| summary.status != Status::Interrupted) {
            return Ok(None);
        }
        let is_taken = since.iter().any(|record| match self.step {
            // A write that may have gone out on this consent must not go out on it again.
            Step::Approve => matches!(record.event, Event::Consent { .. }),
            // A `resume` takes effect with the `setup` that follows it.
            _ => matches!(record.event, Event::Start(_) | Event::Setup { .. }),
        });
        let step = if is_taken { Step::GoOn } else { self.step };
        let approved = before.iter().rev().find_map(Record::held).filter(|_| matches!(step, Step::Approve));
        let approver = approved.map(|held| Approver(Mutex::new(Some(json!(held)))));
        let mut session = agent.restore(Trace::new(records, sink)?)?;
        if let Some(approver) = approver {
            session = session.consent(approver);
        }
        Ok(Some(Work { session, step }))
    }
}

impl Work {
    /// As [`Session::on_event`].
    pub fn on_event(self, observer: impl FnMut(&Record) + Send + 'static) -> Self {
        Self { session: self.session.on_event(observer), ..self }
    }

    /// Goes on to the run's next ending, which is `interrupted` once `cancel` resolves.
    pub async fn run_until(mut self, cancel: impl Future<Output = ()>) -> Result<Summary, Error> {
        match self.step {
            Step::Say(words) => self.session.ask_until(&words, cancel).await,
            Step::Decline => self.session.decline_until(cancel).await,
            Step::Approve | Step::GoOn => self.session.resume_until(cancel).await,
        }
    }
}

/// A person who has approved one call, once. It holds all that they were shown.
struct Approver(Mutex<Option<Value>>);

#[async_trait]
impl Person for Approver {
    async fn consents(&self, held: &Held) -> Option<bool> {
        (self.0.lock().ok()?.take()? == json!(held)).then_some(true)
    }
}
