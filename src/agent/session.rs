//! A run together with its trace, through any number of stops and turns.

use std::future::pending;
use std::sync::Arc;

use super::driver::Driver;
use super::{Agent, Trace};
use crate::base::error::fault;
use crate::record::{Event, Observation, Outcome, Resume, Start, check_request};
use crate::run::Run;
use crate::run::rebuild::rebuild;
use crate::trace::{Recorder, interruption};
use crate::{Error, Limits, Person, Record, Status, Summary, TraceSink};

/// One conversation with an [`Agent`]. It borrows nothing, so it can move to another task and wait there.
///
/// Each call goes on to the run's next ending, and gives that as a [`Summary`]. An `Err` means that nothing
/// has happened. If the session is dropped in the middle of a call, its trace still ends in a summary.
#[must_use]
pub struct Session {
    agent: Agent,
    limits: Limits,
    person: Option<Arc<dyn Person>>,
    recorder: Recorder,
    /// `None` until the first request.
    start: Option<Start>,
    /// `None` until the servers have been up.
    run: Option<Run>,
    /// How it last ended, unless it was cut off.
    ended: Option<Status>,
    /// A reply that a crash kept from taking effect. Going on without it would give the previous answer again.
    unheard: Option<String>,
    /// What it read from documents of which its trace has no digest.
    undated: Vec<Observation>,
}

impl Session {
    pub(super) fn new(agent: Agent) -> Self {
        let recorder = agent.watched(Recorder::default());
        Self {
            limits: agent.limits(),
            agent,
            person: None,
            recorder,
            start: None,
            run: None,
            ended: None,
            unheard: None,
            undated: Vec::new(),
        }
    }

    pub(super) fn restore(agent: Agent, trace: Trace) -> Result<Self, Error> {
        if !agent.policy().is_as_strict_as(&trace.restrictions()) {
            return Err(fault!(
                Restriction,
                "the run was under a denial, a dry run or a list of servers that this agent lacks"
            ));
        }
        let run =
            rebuild(&trace.start, &trace.records).map_err(|it| fault!(Trace, "the trace cannot be resumed: {it}"))?;
        let (ended, unheard) = match trace.unheard() {
            Some(resume) => (resume.after, resume.reply.clone()),
            None => (trace.summary().map(|summary| summary.status), None),
        };
        let undated = trace.undated_reads();
        let recorder = agent.watched(Recorder::after(&trace.start, &trace.records, trace.sink));
        Ok(Self { recorder, start: Some(trace.start), run, ended, unheard, undated, ..Self::new(agent) })
    }

    /// Keeps each record from now on in `sink`, such as a [`TraceFile`](crate::TraceFile). An earlier sink stays
    /// too, since a trace that missed a write would offer it again.
    pub fn trace(mut self, sink: impl TraceSink + 'static) -> Self {
        self.recorder.sinks.push(Box::new(sink));
        self
    }

    /// Shows `observer` each record once it is in the trace, and before the run's next effect.
    pub fn on_event(mut self, observer: impl FnMut(&Record) + Send + 'static) -> Self {
        self.recorder.observer = Some(Box::new(observer));
        self
    }

    /// Asks `person` about each call that may not run unattended.
    pub fn consent(mut self, person: impl Person + 'static) -> Self {
        self.person = Some(Arc::new(person));
        self
    }

    /// Limits of its own, in place of the agent's.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Whether [`ask`](Self::ask) would take these words.
    pub fn check(words: &str) -> Result<(), Error> {
        check_request(words)
    }

    /// Takes the user's next words: the first request, a reply to a question, or another request.
    pub async fn ask(&mut self, words: &str) -> Result<Summary, Error> {
        self.ask_until(words, pending()).await
    }

    /// The same, but it ends as `interrupted` once `cancel` resolves. The session can go on after that.
    pub async fn ask_until(&mut self, words: &str, cancel: impl Future<Output = ()>) -> Result<Summary, Error> {
        Self::check(words)?;
        self.go_on(Some(words), false, cancel).await
    }

    /// Goes on without new words: after a crash, an interruption, a limit, or a call that waits for consent.
    pub async fn resume(&mut self) -> Result<Summary, Error> {
        self.resume_until(pending()).await
    }

    /// The same, until `cancel` resolves.
    pub async fn resume_until(&mut self, cancel: impl Future<Output = ()>) -> Result<Summary, Error> {
        self.go_on(None, false, cancel).await
    }

    /// Says no to the call with which the run has ended as `needs_approval`, and goes on until `cancel` resolves.
    /// That holds even if today's policy would let the call run without asking.
    pub async fn decline_until(&mut self, cancel: impl Future<Output = ()>) -> Result<Summary, Error> {
        self.go_on(None, true, cancel).await
    }

    async fn go_on(
        &mut self,
        words: Option<&str>,
        declined: bool,
        cancel: impl Future<Output = ()>,
    ) -> Result<Summary, Error> {
        self.limits.check()?;
        let unheard = self.unheard.clone();
        let words = words.or(unheard.as_deref());
        let (start, resume) = match (self.start.clone(), words) {
            (Some(start), _) => (start, Some(self.resumption(words, declined).await?)),
            (None, Some(request)) => (Start { limits: self.limits, ..self.agent.start(request) }, None),
            (None, None) => return Err(fault!(Request, "there is nothing to resume, since nothing has been asked")),
        };
        (self.start, self.ended, self.unheard) = (Some(start.clone()), None, None);
        let work = async {
            if resume.is_none() {
                self.recorder.record(Event::Start(start.clone()))?;
            }
            let mut driver =
                Driver { agent: &self.agent.0, person: self.person.as_deref(), recorder: &mut self.recorder };
            driver.drive(&start, &mut self.run, resume).await
        };
        let mut outcome = tokio::select! {
            biased;
            outcome = work => outcome.unwrap_or_else(Outcome::from),
            () = cancel => interruption(),
        };
        if let Some(write) = self.recorder.ledger.in_flight().filter(|_| outcome.status != Status::Limit) {
            outcome.response += &format!(" Whether {} took effect is unknown.", write.action);
        }
        let summary = self.recorder.finish(outcome);
        self.ended = Some(summary.status);
        Ok(summary)
    }

    /// The terms on which the run goes on. A slip in them must leave the trace as it is.
    async fn resumption(&mut self, reply: Option<&str>, declined: bool) -> Result<Resume, Error> {
        let toolbox = self.agent.toolbox();
        let opened = toolbox.open().await?;
        toolbox.check_denials(&opened)?;
        let waiting = self.run.as_ref().and_then(Run::waiting_call).and_then(|call| call.action.split_once('.'));
        if let Some((server, tool)) =
            waiting.filter(|it| reply.is_none() && !declined && !opened.inventory.contains_key(it.0))
        {
            return Err(fault!(MissingServer, "the run waits on {server}.{tool}, and that server is not running."));
        }
        let Start { documents, extras, policy, models, time, .. } = self.agent.start("");
        let mut same_reads = !self.undated.is_empty();
        for seen in std::mem::take(&mut self.undated) {
            same_reads = same_reads
                && opened.menu.actions.contains_key(&seen.call.action)
                && opened.servers.call(&seen.call, None).await.text == seen.text();
        }
        let (reply, in_doubt) = (reply.map(str::to_owned), self.recorder.ledger.is_in_doubt());
        Ok(Resume {
            reply,
            declined,
            after: self.ended,
            in_doubt,
            documents,
            same_reads,
            extras,
            limits: self.limits,
            policy,
            models,
            time,
        })
    }
}
