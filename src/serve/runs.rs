//! The runs of a service: what it accepts for each, the queue, and the way to a stop.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};

use super::folder::{Accepted, Folder, Id};
use super::refusal::Refusal;
use crate::base::error::fault;
use crate::base::lock::locked;
use crate::text::shorten;
use crate::{Agent, Error, Order, Session, Standing, Status, Step, Trace};

/// At a stop, runs get this long to end by themselves. It is less than their callers' connections get.
const GRACE: Duration = Duration::from_secs(8);
/// How many of the runs that need nobody are listed.
const LISTED: usize = 50;
const LISTED_BYTES: usize = 200;
const RUNNING: &str = "running";

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) jobs: usize,
    pub(crate) queue: usize,
}

pub(crate) struct Runs {
    agent: Agent,
    folder: Folder,
    bounds: Bounds,
    slots: Semaphore,
    is_stopping: watch::Sender<bool>,
    known: Mutex<Known>,
}

/// Nothing here but `failures` is lost with the process: the folder has the rest.
#[derive(Default)]
struct Known {
    /// The runs that wait for a slot or have one.
    active: HashMap<Id, Active>,
    /// Every run, the latest last.
    listed: IndexMap<Id, Listed>,
    /// Why the last order of a run could not begin.
    failures: HashMap<Id, String>,
}

struct Active {
    request: String,
    is_cancelled: watch::Sender<bool>,
    /// It changes with each record, and closes once the run is no longer active.
    records: watch::Sender<()>,
}

#[derive(Clone, Serialize)]
pub(super) struct Listed {
    id: Id,
    request: String,
    status: String,
    #[serde(skip)]
    is_waiting: bool,
}

impl Runs {
    /// Takes up the work that the folder still holds.
    pub(crate) async fn open(agent: Agent, path: &Path, bounds: Bounds) -> Result<Arc<Self>, Error> {
        // A slip in the settings is for whoever starts the service to see, and not for its first caller.
        agent.start_servers().await?;
        let (folder, slots) = (Folder::open(path)?, Semaphore::new(bounds.jobs.min(Semaphore::MAX_PERMITS)));
        let runs = Arc::new(Self {
            agent,
            folder,
            bounds,
            slots,
            is_stopping: watch::Sender::new(false),
            known: Mutex::default(),
        });
        let unreadable = |error| fault!(Trace, "cannot read the runs in {}: {error}", path.display());
        for id in runs.folder.ids(".jsonl").map_err(unreadable)? {
            runs.list_as_it_stands(&mut runs.known(), &id);
        }
        for id in runs.folder.ids(".order").map_err(unreadable)? {
            runs.begin(&mut runs.known(), &id, runs.folder.order(&id).map_err(unreadable)?);
        }
        Ok(runs)
    }

    /// Begins a run, unless `key` has begun it before. It gives whether the run is new.
    pub(super) fn ask(self: &Arc<Self>, request: String, key: Option<&str>) -> Result<(Id, bool), Refusal> {
        Session::check(&request).map_err(Refusal::invalid)?;
        let (id, mut known) = (key.map_or_else(Id::fresh, Id::of), self.known());
        let records = crate::trace::read(&self.trace(&id)).unwrap_or_default();
        let traced = crate::trace::start_of(&records).ok().map(|start| &start.request);
        let first = traced.or(known.active.get(&id).map(|active| &active.request));
        match first {
            Some(first) if *first == request => Ok((id, false)),
            Some(_) => Err(Refusal::invalid("this Idempotency-Key was sent with another request; use a new key")),
            None => {
                let order = Order { after: 0, step: Step::Say(request.clone()) };
                self.accept(&mut known, &id, Accepted { request, order }).map(|()| (id, true))
            }
        }
    }

    /// Without words, it goes on after a stop.
    pub(super) fn reply(self: &Arc<Self>, id: &Id, words: Option<String>) -> Result<(), Refusal> {
        words.as_deref().map(Session::check).transpose().map_err(Refusal::invalid)?;
        let mut known = self.known();
        let Standing { summary, pending } = self.at_rest(&known, id)?;
        if words.is_none() && (pending.is_some() || !summary.status.may_go_on()) {
            return Err(Refusal::conflict(format!("the run has ended as `{}`; send a `reply`", summary.status)));
        }
        let request = words.clone().filter(|_| summary.status != Status::Clarify).unwrap_or(summary.request);
        let order = Order { after: self.records_to_go_on_from(id)?, step: words.map_or(Step::GoOn, Step::Say) };
        self.accept(&mut known, id, Accepted { request, order })
    }

    pub(super) fn consent(self: &Arc<Self>, id: &Id, digest: &str, granted: bool) -> Result<(), Refusal> {
        let mut known = self.known();
        let Standing { summary, pending } = self.at_rest(&known, id)?;
        if pending.is_none_or(|pending| pending.digest != digest) {
            return Err(Refusal::conflict("no call with this digest is waiting; look at the run again"));
        }
        let step = if granted { Step::Approve } else { Step::Decline };
        let order = Order { after: self.records_to_go_on_from(id)?, step };
        self.accept(&mut known, id, Accepted { request: summary.request, order })
    }

    /// It returns once the run has ended.
    pub(super) async fn cancel(&self, id: &Id) -> Result<(), Refusal> {
        let was_active = self.known().active.get(id).map(|active| active.is_cancelled.send_replace(true)).is_some();
        if !was_active && self.standing(id)?.pending.is_some() {
            return Err(Refusal::conflict("the run waits for a consent; decline the call instead"));
        }
        self.ended(id).await;
        Ok(())
    }

    pub(super) async fn ended(&self, id: &Id) {
        if let Some(mut records) = self.watch(id) {
            while records.changed().await.is_ok() {}
        }
    }

    /// `None` unless the run is active.
    pub(super) fn watch(&self, id: &Id) -> Option<watch::Receiver<()>> {
        self.known().active.get(id).map(|active| active.records.subscribe())
    }

    pub(super) fn view(&self, id: &Id) -> Result<Value, Refusal> {
        let known = self.known();
        if let Some(active) = known.active.get(id) {
            return Ok(json!({ "id": id, "request": active.request, "status": RUNNING }));
        }
        let failure = known.failures.get(id);
        let mut view = match (self.standing(id), failure) {
            (Err(Refusal::Missing), Some(failure)) => return Err(std::io::Error::other(failure.clone()).into()),
            (standing, _) => json!(standing?),
        };
        view["id"] = json!(id);
        if let Some(failure) = failure {
            view["failure"] = json!(failure);
        }
        Ok(view)
    }

    /// Each run that waits for a consent, and then the latest of the others.
    pub(super) fn list(&self) -> Vec<Listed> {
        let known = self.known();
        let held = known.listed.values().rev().filter(|run| run.is_waiting);
        held.chain(known.listed.values().rev().filter(|run| !run.is_waiting).take(LISTED)).cloned().collect()
    }

    pub(super) fn trace(&self, id: &Id) -> PathBuf {
        self.folder.trace(id)
    }

    pub(super) fn standing(&self, id: &Id) -> Result<Standing, Refusal> {
        Standing::read(&self.folder.trace(id))
            .map_err(|error| if error.kind() == ErrorKind::NotFound { Refusal::Missing } else { error.into() })
    }

    /// Takes no more work, and waits for the runs in progress. What is left undone stays in the folder.
    pub(super) async fn stop(&self) {
        self.is_stopping.send_replace(true);
        let active: Vec<_> = self.known().active.keys().cloned().collect();
        for id in active {
            self.ended(&id).await;
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        locked(&self.known)
    }

    fn at_rest(&self, known: &Known, id: &Id) -> Result<Standing, Refusal> {
        if known.active.contains_key(id) {
            return Err(Refusal::conflict("the run is in progress; wait for its ending, or cancel it"));
        }
        self.standing(id)
    }

    /// The caller should hear now if the run cannot go on under this service.
    fn records_to_go_on_from(&self, id: &Id) -> Result<usize, Refusal> {
        let trace = Trace::open(self.folder.trace(id)).map_err(Refusal::conflict)?;
        let count = trace.records().len();
        self.agent.restore(trace).map(|_| count).map_err(Refusal::conflict)
    }

    fn accept(self: &Arc<Self>, known: &mut Known, id: &Id, order: Accepted) -> Result<(), Refusal> {
        if *self.is_stopping.borrow() || known.active.len() >= self.bounds.jobs.saturating_add(self.bounds.queue) {
            return Err(Refusal::Busy);
        }
        self.folder.keep_order(id, &order)?;
        self.begin(known, id, order);
        Ok(())
    }

    fn begin(self: &Arc<Self>, known: &mut Known, id: &Id, Accepted { request, order }: Accepted) {
        let (is_cancelled, records) = (watch::Sender::new(false), watch::Sender::new(()));
        let active = Active { request: request.clone(), is_cancelled: is_cancelled.clone(), records: records.clone() };
        known.failures.remove(id);
        known.list(id, &request, RUNNING.to_owned(), false);
        known.active.insert(id.clone(), active);
        let (runs, id) = (self.clone(), id.clone());
        tokio::spawn(async move {
            let done = runs.work(&id, order, &is_cancelled, records.clone()).await;
            let mut known = runs.known();
            known.active.remove(&id);
            runs.list_as_it_stands(&mut known, &id);
            if let Err(error) = &done {
                known.failures.insert(id.clone(), error.to_string());
            }
            if done.unwrap_or(false) || *is_cancelled.borrow() {
                // If it stays, the next start finds it done.
                let _ = runs.folder.remove_order(&id);
            }
        });
    }

    /// It gives whether the order is done with, or is left for the next start.
    async fn work(
        &self,
        id: &Id,
        order: Order,
        is_cancelled: &watch::Sender<bool>,
        records: watch::Sender<()>,
    ) -> Result<bool, Error> {
        let _slot = tokio::select! {
            biased;
            // A new run goes on, to get a trace that says that it was cancelled.
            () = raised(is_cancelled) => if order.after == 0 && !self.trace(id).exists() { None } else { return Ok(true) },
            () = raised(&self.is_stopping) => return Ok(false),
            slot = self.slots.acquire() => slot.ok(),
        };
        let (file, so_far) = self.folder.open_trace(id, &order)?;
        let Some(work) = order.open(&self.agent, so_far, file)? else { return Ok(true) };
        let cancel = async {
            let grace_is_over = async {
                raised(&self.is_stopping).await;
                tokio::time::sleep(GRACE).await;
            };
            tokio::select! {
                () = raised(is_cancelled) => {}
                () = grace_is_over => {}
            }
        };
        let summary = work.on_event(move |_| records.send_replace(())).run_until(cancel).await?;
        Ok(summary.status != Status::Interrupted)
    }

    fn list_as_it_stands(&self, known: &mut Known, id: &Id) {
        match self.standing(id) {
            Ok(Standing { summary, pending }) => {
                known.list(id, &summary.request, summary.status.to_string(), pending.is_some())
            }
            Err(_) => drop(known.listed.shift_remove(id)),
        }
    }
}

impl Known {
    fn list(&mut self, id: &Id, request: &str, status: String, is_waiting: bool) {
        self.listed.shift_remove(id);
        self.listed
            .insert(id.clone(), Listed { id: id.clone(), request: shorten(request, LISTED_BYTES), status, is_waiting });
    }
}

async fn raised(flag: &watch::Sender<bool>) {
    // It cannot fail while the sender lives.
    let _ = flag.subscribe().wait_for(|is_raised| *is_raised).await;
}
