//! Hands today's loop the replies that a trace holds, and compares what it does with what was recorded.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Need, Run};
use crate::catalog::{Catalog, Menu};
use crate::record::{Budgets, Event, Exchange, Record, Resume, Start};
use crate::text::shorten;
use crate::tools::Inventory;
use crate::{About, ModelError, Status, Summary};

const SHOWN_BYTES: usize = 200;

pub(super) struct Replay<'a> {
    pub(super) start: &'a Start,
    /// It takes effect with the next `setup`.
    pub(super) resume: Option<&'a Resume>,
    /// What the loop has put out, and the trace has yet to show.
    pub(super) expected: VecDeque<Event>,
    pub(super) run: Option<Run>,
    /// The last `setup`, and what was made of it. In a chat, most repeat it.
    known: Option<(&'a Inventory, &'a Value, Arc<Catalog>, Menu)>,
}

/// The first record that the loop would not write today.
pub(crate) fn first_difference(start: &Start, records: &[Record]) -> Option<String> {
    let mut replay = Replay::new(start);
    (1..).zip(records).find_map(|(number, Record { event, .. })| {
        let difference = replay.take(event).unwrap_or_else(Some)?;
        Some(format!("record {number} ({}): {difference}", event.kind()))
    })
}

impl<'a> Replay<'a> {
    pub(super) fn new(start: &'a Start) -> Self {
        Self { start, resume: None, expected: VecDeque::new(), run: None, known: None }
    }

    /// What a `setup` offered, under the policy of its time.
    pub(super) fn tools_of(&mut self, setup: &'a Event) -> Result<(Arc<Catalog>, Menu, Budgets), String> {
        let Event::Setup { servers, catalog: recorded, budgets } = setup else { return Err("it is no `setup`".into()) };
        let before = self.run.as_ref().map_or(&self.start.policy, |run| &run.view.guard.policy);
        let policy = self.resume.map_or(before, |resume| &resume.policy);
        if let Some((_, _, catalog, menu)) =
            self.known.as_ref().filter(|known| (known.0, known.1, before) == (servers, &**recorded, policy))
        {
            return Ok((catalog.clone(), menu.clone(), budgets.clone()));
        }
        let catalog = Arc::new(Catalog::recorded(recorded)?);
        let menu = Menu::new(&catalog, servers, |action| policy.denies(action));
        self.known = Some((servers, recorded, catalog.clone(), menu.clone()));
        Ok((catalog, menu, budgets.clone()))
    }

    /// Gives a difference that leaves the course of the run as it was, or fails with one that does not.
    pub(super) fn take(&mut self, event: &'a Event) -> Result<Option<String>, String> {
        match event {
            Event::Start(_)
            | Event::Shadow(_)
            | Event::Asking(_)
            | Event::Sending(_)
            | Event::Notice { .. }
            | Event::Unknown => {}
            Event::Resume(resume) => self.resume = Some(resume),
            Event::Setup { .. } => {
                let (catalog, menu, budgets) = self.tools_of(event)?;
                let new = |menu| Run::new(self.start, catalog.clone(), menu, budgets.clone());
                match (self.resume.take(), &mut self.run) {
                    (Some(resume), run) => run.get_or_insert_with(|| new(Menu::default())).resumed(
                        resume,
                        catalog.clone(),
                        menu,
                        budgets.clone(),
                    ),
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
                (Event::WriterCall { outcome, .. }, Need::Text(_) | Need::Notes(_)) => run.written(result(outcome)),
                (Event::Consent { granted, .. }, Need::Consent(_)) => run.consented(*granted),
                (Event::Observation(seen), Need::Execution(..)) => run.observed(seen.output()),
                (_, need) => return Err(format!("today's loop {need} instead")),
            }
            self.collect();
        }
        let mut own = self.expected.pop_front().ok_or("today's loop writes nothing here")?;
        // What a trace does not state cannot differ.
        if let (Event::DeciderCall { request: recorded, .. }, Event::DeciderCall { request, .. }) = (event, &mut own)
            && recorded.about == About::default()
        {
            request.about = About::default();
        }
        let difference = difference_at("", &json!(event), &json!(own));
        let is_only_wording = matches!(
            event,
            Event::DeciderCall { .. }
                | Event::WriterCall { .. }
                | Event::Decision { .. }
                | Event::Setback { .. }
                | Event::Consent { .. }
        );
        match difference {
            Some(difference) if !is_only_wording || event.kind() != own.kind() => Err(difference),
            difference => Ok(difference),
        }
    }

    /// Notices are for people, and some come from outside the loop.
    fn collect(&mut self) {
        let events = self.run.as_mut().map(Run::take_events).unwrap_or_default();
        self.expected.extend(events.into_iter().filter(|event| !matches!(event, Event::Notice { .. })));
    }

    fn ending(&self, summary: &Summary) -> Option<String> {
        match self.run.as_ref()?.need() {
            Need::Nothing(own)
                if own.status == summary.status || !matches!(summary.status, Status::Error | Status::Interrupted) =>
            {
                let shown =
                    |status, response, sources| json!({ "status": status, "response": response, "sources": sources });
                difference_at(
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

fn difference_at(path: &str, recorded: &Value, own: &Value) -> Option<String> {
    match (recorded, own) {
        _ if recorded == own => None,
        (Value::Object(a), Value::Object(b)) => {
            a.keys().chain(b.keys()).find_map(|key| difference_at(&format!("{path}/{key}"), &recorded[key], &own[key]))
        }
        (Value::Array(a), Value::Array(b)) => {
            (0..a.len().max(b.len())).find_map(|at| difference_at(&format!("{path}/{at}"), &recorded[at], &own[at]))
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
            Self::Text(_) | Self::Notes(_) => f.write_str("asks the writer"),
            Self::Consent(held) => write!(f, "asks for consent to {}", held.call.action),
            Self::Execution(_, call) => write!(f, "calls {}", call.action),
            Self::Nothing(outcome) => write!(f, "has ended as `{}`", outcome.status),
        }
    }
}
