//! Work that the service has accepted for a run, and how it is done once, however often it is begun.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Mutex;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::record::Event;
use crate::{Agent, Error, Held, Person, Record, Session, Status, Summary, Trace, TraceFile};

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    /// The request that is being worked on.
    pub(super) request: String,
    /// How many records the trace had. Those that follow show how much of the order is done.
    pub(super) after: usize,
    pub(super) step: Step,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// A first request, or a reply.
    Say(String),
    /// It holds all that the person was shown.
    Approve(Value),
    Decline,
    GoOn,
}

pub(super) struct Work {
    session: Session,
    step: Step,
}

impl Order {
    pub(super) fn first(request: String) -> Self {
        Self { step: Step::Say(request.clone()), request, after: 0 }
    }

    /// What is left to do, if anything.
    pub(super) fn open(self, agent: &Agent, path: &Path) -> Result<Option<Work>, Error> {
        if self.after == 0 && !has_a_record(path) {
            // A crash may have left the beginning of one.
            let _ = std::fs::remove_file(path);
            return Ok(Some(Work { session: agent.session().trace(TraceFile::create(path)?), step: self.step }));
        }
        let trace = Trace::open(path)?;
        let since = trace.records().get(self.after..).unwrap_or_default();
        if since.last().and_then(Record::summary).is_some_and(|summary| summary.status != Status::Interrupted) {
            return Ok(None);
        }
        let is_taken = since.iter().any(|record| match self.step {
            // A write that may have gone out on this consent must not go out on it again.
            Step::Approve(_) => matches!(record.event, Event::Consent { .. }),
            // A `resume` takes effect with the `setup` that follows it.
            _ => matches!(record.event, Event::Start(_) | Event::Setup { .. }),
        });
        Ok(Some(Work { session: agent.restore(trace)?, step: if is_taken { Step::GoOn } else { self.step } }))
    }
}

fn has_a_record(path: &Path) -> bool {
    std::fs::read(path).map_or_else(|error| error.kind() != ErrorKind::NotFound, |bytes| bytes.contains(&b'\n'))
}

impl Work {
    pub(super) async fn run(
        self,
        observer: impl FnMut(&Record) + Send + 'static,
        cancel: impl Future<Output = ()>,
    ) -> Result<Summary, Error> {
        let mut session = self.session.on_event(observer);
        match self.step {
            Step::Say(words) => session.ask_until(&words, cancel).await,
            Step::Approve(held) => session.consent(Approver(Mutex::new(Some(held)))).resume_until(cancel).await,
            Step::Decline => session.decline_until(cancel).await,
            Step::GoOn => session.resume_until(cancel).await,
        }
    }
}

/// A person who has approved one call, once.
struct Approver(Mutex<Option<Value>>);

#[async_trait]
impl Person for Approver {
    async fn consents(&self, held: &Held) -> Option<bool> {
        (self.0.lock().ok()?.take()? == json!(held)).then_some(true)
    }
}
