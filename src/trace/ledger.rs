//! What became of each write, read from a run's events. No model has a say in it.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use crate::record::{Event, Limits, READMITTED, Resume, Status, Write, WriteOutcome};
use crate::text::shorten;
use crate::tools::Call;

/// The trace has every value whole.
const VALUE_BYTES: usize = 200;

/// The writes of the present request.
#[derive(Default, Clone)]
pub(crate) struct Ledger {
    /// The tools that write.
    pub(crate) tools: HashSet<String>,
    proposal: Option<Write>,
    /// The approved write that has no result yet.
    open: Option<Write>,
    /// The writes of a set that has been proposed, and then those of it that are approved and have not gone out.
    set: VecDeque<Write>,
    queue: VecDeque<Write>,
    /// Whether the open write is one of a set, and so is never taken up again.
    is_of_set: bool,
    /// Whether a `resume` has doubted a write, and has not yet taken effect with its `setup`.
    is_doubt_pending: bool,
    closed: Vec<Write>,
    /// How many of them a summary has listed.
    reported: usize,
    /// Whether one of an earlier request may have happened.
    wrote_before: bool,
    limits: Limits,
}

impl Ledger {
    pub(crate) fn writes(&self) -> Vec<Write> {
        self.closed.iter().chain(&self.open).chain(&self.queue).cloned().collect()
    }

    /// In any request of the run.
    pub(super) fn may_have_written(&self) -> bool {
        self.wrote_before || self.closed.iter().chain(&self.open).any(Write::may_have_happened)
    }

    /// The write that may be on its way. A call goes out as soon as its approval or its consent is in the trace.
    pub(crate) fn in_flight(&self) -> Option<&Write> {
        self.open.as_ref().filter(|write| write.outcome == WriteOutcome::Unknown)
    }

    /// Whether the run has yet to learn that a write may have gone out.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.is_doubt_pending || self.in_flight().is_some()
    }

    /// For a write that is known not to have gone out after all.
    pub(super) fn call_off(&mut self) {
        self.mark(WriteOutcome::Held);
    }

    pub(super) fn note(&mut self, event: &Event) {
        match event {
            Event::Start(start) => self.limits = start.limits,
            Event::Setup { catalog, .. } => {
                let recipes = catalog["recipes"].as_object().into_iter().flatten();
                self.tools = recipes.filter(|(_, it)| it["risk"] != "read").map(|(key, _)| key.clone()).collect();
                self.is_doubt_pending = false;
            }
            Event::Proposal(call) => {
                (self.proposal, self.set) = (self.tools.contains(&call.action).then(|| entry(call)), VecDeque::new());
            }
            Event::Set { items } => {
                let writes = items.iter().filter(|item| self.tools.contains(&item.call.action));
                self.set = writes.map(|item| Write { outcome: WriteOutcome::Held, ..entry(&item.call) }).collect();
                self.proposal = None;
            }
            Event::Sending(call) if self.tools.contains(&call.action) => {
                let write = Write { outcome: WriteOutcome::Held, ..entry(call) };
                self.queue.pop_front_if(|next| *next == write);
                (self.open, self.is_of_set) = (Some(entry(call)), true);
            }
            Event::Decision { question, pick, .. } if question == "approval" && pick.choice == "execute" => {
                self.open = self.proposal.take().filter(|_| self.limits.is_sure(pick));
                self.queue = self.set.drain(..).filter(|_| self.limits.is_sure(pick)).collect();
                self.is_of_set = false;
            }
            Event::Asking(_) | Event::Consent { granted: None, .. } => self.mark(WriteOutcome::Held),
            Event::Consent { granted: Some(true), .. } => self.mark(WriteOutcome::Unknown),
            Event::Consent { granted: Some(false), .. } => {
                self.mark(WriteOutcome::Declined);
                self.closed.extend(self.open.take());
                self.closed
                    .extend(self.queue.drain(..).map(|write| Write { outcome: WriteOutcome::Declined, ..write }));
            }
            Event::Notice { message, .. } if message.starts_with(READMITTED) => self.mark(WriteOutcome::Unknown),
            Event::Observation(seen) if self.open.take().is_some() || self.tools.contains(&seen.call.action) => {
                let outcome = match (seen.ok, seen.from_tool) {
                    (true, _) => WriteOutcome::Made,
                    (false, true) => WriteOutcome::Failed,
                    (false, false) => WriteOutcome::Unknown,
                };
                let waiting = Write { outcome: WriteOutcome::Held, ..entry(&seen.call) };
                match self.closed.iter_mut().skip(self.reported).find(|write| **write == waiting) {
                    Some(write) => write.outcome = outcome,
                    None => self.closed.push(Write { outcome, ..waiting }),
                }
            }
            // The run has turned to something else.
            Event::Setback { .. } | Event::DeciderCall { .. } => {
                self.open = None;
                // What a set has left undone stays on the list.
                self.closed.extend(self.queue.drain(..).filter(|_| self.is_of_set));
            }
            Event::Resume(resume) => self.resumed(resume),
            Event::Summary(_) => self.reported = self.closed.len() + usize::from(self.open.is_some()),
            _ => {}
        }
    }

    fn resumed(&mut self, resume: &Resume) {
        if resume.in_doubt && !std::mem::replace(&mut self.is_doubt_pending, true) {
            self.closed.extend(self.open.clone().map(|write| Write { outcome: WriteOutcome::Unknown, ..write }));
        }
        if let Some(write) = self.open.take_if(|_| self.is_of_set).filter(|_| !resume.in_doubt) {
            self.queue.push_front(Write { outcome: WriteOutcome::Held, ..write });
        }
        self.mark(WriteOutcome::Held);
        (self.wrote_before, self.limits) = (self.may_have_written(), resume.limits);
        if resume.reply.is_some() {
            (self.open, self.queue) = (None, VecDeque::new());
        }
        if resume.reply.is_some() && resume.after != Some(Status::Clarify) {
            // What a crash kept from every summary stays for the next one.
            self.closed.drain(..std::mem::take(&mut self.reported).min(self.closed.len()));
        }
    }

    fn mark(&mut self, outcome: WriteOutcome) {
        if let Some(write) = &mut self.open {
            write.outcome = outcome;
        }
    }
}

fn entry(call: &Call) -> Write {
    let shown = |(name, value): (&String, &Value)| match crate::text::spoken(value) {
        long if long.len() > VALUE_BYTES => (name.clone(), shorten(&long, VALUE_BYTES).into()),
        _ => (name.clone(), value.clone()),
    };
    let arguments = call.arguments.iter().map(shown).collect();
    Write { action: call.action.clone(), arguments, outcome: WriteOutcome::Unknown }
}
