//! Rebuilds a run by handing today's loop the replies that its trace holds.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Need, Run};
use crate::catalog::{Catalog, Menu};
use crate::text::shorten;
use crate::trace::{Event, Exchange, Record, Resume, Start};
use crate::{ModelError, Status, Summary};

const SHOWN_BYTES: usize = 200;

/// What the loop made of a trace.
#[derive(Default)]
pub(crate) struct Replayed {
    /// `None` if the trace ends before its servers were up. It holds the events that the trace still lacks.
    pub(crate) run: Option<Run>,
    /// The first record that the loop would not write today.
    pub(crate) difference: Option<String>,
    /// The first record after which the loop would act differently, so that the rest could not be handed to it.
    pub(crate) parting: Option<String>,
}

struct Replay<'a> {
    start: &'a Start,
    resume: Option<&'a Resume>,
    /// What the loop has put out, and the trace has yet to show.
    expected: VecDeque<Event>,
    run: Option<Run>,
}

pub(crate) fn replay(start: &Start, records: &[Record]) -> Replayed {
    let (mut replay, mut replayed) =
        (Replay { start, resume: None, expected: VecDeque::new(), run: None }, Replayed::default());
    for (number, Record { event, .. }) in (1..).zip(records) {
        let place = |what: String| format!("record {number} ({}): {what}", kind(event));
        match replay.take(event) {
            Ok(difference) => replayed.difference = replayed.difference.or(difference.map(place)),
            Err(parting) => {
                replayed.parting = Some(place(parting));
                replayed.difference = replayed.difference.or(replayed.parting.clone());
                return replayed;
            }
        }
    }
    replayed.run = replay.run.map(|run| Run { events: replay.expected.into(), ..run });
    replayed
}

impl<'a> Replay<'a> {
    /// Gives a difference that leaves the course of the run as it was, or fails with one that does not.
    fn take(&mut self, event: &'a Event) -> Result<Option<String>, String> {
        match event {
            Event::Start(_) | Event::Shadow(_) | Event::Notice { .. } | Event::Unknown => return Ok(None),
            Event::Resume(resume) => self.resume = Some(resume),
            Event::Setup { servers, catalog, budgets } => {
                let catalog = Arc::new(Catalog::recorded(catalog)?);
                let policy = self.resume.map(|it| &it.policy).or(self.run.as_ref().map(|run| &run.guard.policy));
                let policy = policy.unwrap_or(&self.start.policy).clone();
                let menu = Menu::new(&catalog, servers, |action| policy.denies(action));
                let new = |menu| Run::new(self.start, catalog.clone(), menu, *budgets);
                match (self.resume.take(), &mut self.run) {
                    (Some(resume), run) => {
                        run.get_or_insert_with(|| new(Menu::default())).resumed(resume, catalog.clone(), menu, *budgets)
                    }
                    (None, Some(run)) => run.relisted(catalog.clone(), menu),
                    (None, none) => *none = Some(new(menu)),
                }
                self.collect();
            }
            Event::Summary(summary) => return Ok(self.ending(summary)),
            _ => return self.step(event),
        }
        Ok(None)
    }

    fn step(&mut self, event: &Event) -> Result<Option<String>, String> {
        let run = self
            .run
            .as_mut()
            .ok_or("no `setup` comes before it. A baseline's trace has none, and cannot be verified")?;
        if self.expected.is_empty() {
            match (event, run.need()) {
                (Event::DeciderCall { outcome, .. }, Need::Decision(_)) => run.decided(result(outcome)),
                (Event::WriterCall { outcome, .. }, Need::Text(_)) => run.written(result(outcome)),
                (Event::Consent { granted, .. }, Need::Consent(_)) => run.consented(*granted),
                (Event::Observation(seen), Need::Execution(..)) => run.observed(seen.output()),
                (_, need) => return Err(format!("today's loop {need} instead")),
            }
            self.collect();
        }
        let own = self.expected.pop_front().ok_or("today's loop writes nothing here")?;
        let difference = first_difference("", &json!(event), &json!(own));
        let is_only_wording = matches!(
            event,
            Event::DeciderCall { .. }
                | Event::WriterCall { .. }
                | Event::Decision { .. }
                | Event::Setback { .. }
                | Event::Consent { .. }
        );
        match difference {
            Some(difference) if !is_only_wording || kind(event) != kind(&own) => Err(difference),
            difference => Ok(difference),
        }
    }

    /// Notices are for people, and some come from outside the loop.
    fn collect(&mut self) {
        let events = self.run.iter_mut().flat_map(Run::take_events);
        self.expected.extend(events.filter(|event| !matches!(event, Event::Notice { .. })));
    }

    fn ending(&self, summary: &Summary) -> Option<String> {
        match self.run.as_ref()?.need() {
            Need::Nothing(own)
                if own.status == summary.status || !matches!(summary.status, Status::Error | Status::Interrupted) =>
            {
                let shown =
                    |status, response, sources| json!({ "status": status, "response": response, "sources": sources });
                first_difference(
                    "",
                    &shown(summary.status, &summary.response, &summary.sources),
                    &shown(own.status, &own.response, &own.sources),
                )
            }
            // The clock, a signal or a failure ended it from outside the loop.
            _ if summary.status.may_go_on() => None,
            need => Some(format!("today's loop {need} instead")),
        }
    }
}

fn result<T: Clone>(exchange: &Exchange<T>) -> Result<T, ModelError> {
    match exchange {
        Exchange::Reply(reply) => Ok(reply.clone()),
        Exchange::TooLarge(_) => Err(ModelError::TooLarge),
        Exchange::Error(cause) => Err(ModelError::Failed(cause.clone())),
    }
}

fn kind(event: &Event) -> &'static str {
    match event {
        Event::Start(_) => "start",
        Event::Resume(_) => "resume",
        Event::Setup { .. } => "setup",
        Event::DeciderCall { .. } => "decider_call",
        Event::WriterCall { .. } => "writer_call",
        Event::Decision { .. } => "decision",
        Event::Shadow(_) => "shadow",
        Event::Proposal(_) => "proposal",
        Event::Consent { .. } => "consent",
        Event::Observation(_) => "observation",
        Event::Setback { .. } => "setback",
        Event::Notice { .. } => "notice",
        Event::Summary(_) => "summary",
        Event::Unknown => "unknown",
    }
}

fn first_difference(path: &str, recorded: &Value, own: &Value) -> Option<String> {
    match (recorded, own) {
        _ if recorded == own => None,
        (Value::Object(a), Value::Object(b)) => a
            .keys()
            .chain(b.keys())
            .find_map(|key| first_difference(&format!("{path}/{key}"), &recorded[key], &own[key])),
        (Value::Array(a), Value::Array(b)) => {
            (0..a.len().max(b.len())).find_map(|at| first_difference(&format!("{path}/{at}"), &recorded[at], &own[at]))
        }
        _ => {
            let [recorded, own] = [recorded, own].map(Value::to_string);
            let shared = recorded.bytes().zip(own.bytes()).take_while(|(a, b)| a == b).count();
            let start = recorded.floor_char_boundary(shared.saturating_sub(SHOWN_BYTES / 4));
            let shown =
                |text: &str| format!("{}{}", if start > 0 { "[…]" } else { "" }, shorten(&text[start..], SHOWN_BYTES));
            Some(format!("at {path} the trace has {}, and today's loop {}", shown(&recorded), shown(&own)))
        }
    }
}

impl std::fmt::Display for Need<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Decision(_) => f.write_str("asks the decider"),
            Self::Text(_) => f.write_str("asks the writer"),
            Self::Consent(held) => write!(f, "asks for consent to {}", held.call.action),
            Self::Execution(_, call) => write!(f, "calls {}", call.action),
            Self::Nothing(outcome) => write!(f, "has ended as `{}`", outcome.status),
        }
    }
}
