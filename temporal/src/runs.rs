//! One run, as a client sees it. Temporal says whether it is in progress, and its trace says all else.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jevex::{Order, Record, Session, Standing, Status, Step, Trace};
use serde::Serialize;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowUpdateError};
use temporalio_client::{Client, WorkflowExecutionDescription, WorkflowExecutionStatus, WorkflowHandle};

use crate::fleet::{Fleet, cause, started};
use crate::workflows::{self, Consent, NOT_WAITING, WAITING};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Run<'a> {
    pub fleet: &'a Fleet,
    pub id: String,
}

/// A run that is not in progress.
#[derive(Serialize)]
pub struct Ended {
    /// `None` if it never began.
    #[serde(flatten)]
    pub standing: Option<Standing>,
    /// Why its last order was not carried out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(skip)]
    records: Vec<Record>,
}

enum Phase {
    Working,
    /// For a consent to this digest.
    Waiting(String),
    Closed,
    Failed(String),
}

impl Run<'_> {
    /// Begins the run, or goes on with one that was cut off. It gives `false` if its trace already has an ending.
    pub async fn begin(&self, request: &str) -> Result<bool> {
        Session::check(request)?;
        let records = self.fleet.store.records(&self.id).await?;
        let after = records.len();
        let step = if records.is_empty() {
            Step::Say(request.to_owned())
        } else {
            let (standing, is_latest) = self.standing_of(request, records)?;
            let is_cut_off = matches!(standing.summary.status, Status::Error | Status::Interrupted);
            if !is_latest || !(is_cut_off || standing.pending.is_some()) {
                return Ok(false);
            }
            Step::GoOn
        };
        self.start(Order { after, step }).await?;
        Ok(true)
    }

    /// Waits for the ending of the run's first request, which must be this one.
    pub async fn ending_of(&self, request: &str) -> Result<Ended> {
        let mut ended = self.ending(None).await?;
        if !ended.records.is_empty() {
            let (standing, is_latest) = self.standing_of(request, std::mem::take(&mut ended.records))?;
            if !is_latest {
                (ended.standing, ended.failure) = (Some(standing), None);
            }
        }
        Ok(ended)
    }

    /// With whether `request` is still the latest, since a person may have gone on to another.
    fn standing_of(&self, request: &str, records: Vec<Record>) -> Result<(Standing, bool)> {
        let mut standing = Standing::of(&self.id, &records)?;
        let pieces = self.fleet.store.pieces(&self.id, records.len());
        let trace = Trace::new(records, pieces)?;
        ensure!(trace.turns().next() == Some(request), "the run {} has another request; choose a new --id", self.id);
        let Some(own) = trace.before_another_request() else { return Ok((standing, true)) };
        (standing.summary, standing.pending) = (own, None);
        Ok((standing, false))
    }

    /// Without words, it goes on after a stop.
    pub async fn reply(&self, words: Option<String>) -> Result<Ended> {
        words.as_deref().map(Session::check).transpose()?;
        let busy = || format!("the run {} is in progress, or waits for a consent; `show` it, or `cancel` it", self.id);
        ensure!(matches!(self.phase().await?, Phase::Closed | Phase::Failed(_)), busy());
        let records = self.trace().await?;
        let status = Standing::of(&self.id, &records)?.summary.status;
        ensure!(words.is_some() || status.may_go_on(), "the run has ended as `{status}`; give it a `reply`");
        let order = Order { after: records.len(), step: words.clone().map_or(Step::GoOn, Step::Say) };
        let after = order.after;
        ensure!(self.start(order).await?, busy());
        self.has_workers().await?;
        let ended = self.ending(None).await?;
        if let Some(words) = words.filter(|_| ended.failure.is_none()) {
            // Someone else's whole turn may have come between the reading and the start.
            let is_taken = ended.records.iter().skip(after).any(|record| record.to_json()["reply"] == words.as_str());
            ensure!(is_taken, "another reply came first; `show` the run, and reply again");
        }
        Ok(ended)
    }

    pub async fn consent(&self, digest: String, granted: bool) -> Result<Ended> {
        // The workflow checks it too. Here a wrong name or store is found before anything is sent.
        let pending = self.look().await?.and_then(|ended| ended.standing?.pending);
        ensure!(pending.is_some_and(|pending| pending.digest == digest), NOT_WAITING);
        self.has_workers().await?;
        let consent = Consent { digest: digest.clone(), granted };
        match self.handle().execute_update(workflows::Run::consent, consent, Default::default()).await {
            Ok(()) => self.ending(Some(&digest)).await,
            Err(WorkflowUpdateError::Failed(_) | WorkflowUpdateError::NotFound(_)) => bail!(NOT_WAITING),
            Err(error) => Err(error.into()),
        }
    }

    /// Where it stands once a cancellation has taken effect, or now if no worker can see to that.
    pub async fn once_cancelled(&self) -> Result<Option<Ended>> {
        if self.has_workers().await? {
            let _ = self.handle().get_result(Default::default()).await;
        }
        self.look().await
    }

    /// It is true of a run that needs none.
    pub async fn has_workers(&self) -> Result<bool> {
        match self.describe().await?.filter(|it| it.status() == WorkflowExecutionStatus::Running) {
            Some(workflow) => self.fleet.has_workers(workflow.task_queue()).await,
            None => Ok(true),
        }
    }

    /// `None` while it is in progress.
    pub async fn look(&self) -> Result<Option<Ended>> {
        let phase = self.phase().await?;
        if matches!(phase, Phase::Working) {
            return Ok(None);
        }
        let records = if matches!(phase, Phase::Failed(_)) {
            self.fleet.store.records(&self.id).await?
        } else {
            self.trace().await?
        };
        let mut standing = if records.is_empty() { None } else { Some(Standing::of(&self.id, &records)?) };
        let (waiting, failure) = match phase {
            Phase::Waiting(digest) => (Some(digest), None),
            Phase::Failed(failure) => (None, Some(failure)),
            Phase::Working | Phase::Closed => (None, None),
        };
        if let Some(Standing { pending, .. }) = &mut standing {
            pending.take_if(|_| waiting.is_none());
            // The consent has come between the two looks.
            if pending.as_ref().map(|pending| &pending.digest) != waiting.as_ref() {
                return Ok(None);
            }
        }
        Ok(Some(Ended { standing, failure, records }))
    }

    pub async fn trace(&self) -> Result<Vec<Record>> {
        let records = self.fleet.store.records(&self.id).await?;
        ensure!(!records.is_empty(), "the store has no trace of a run {}", self.id);
        Ok(records)
    }

    /// Waits for an ending other than the one at which the digest `answered` was held.
    async fn ending(&self, answered: Option<&str>) -> Result<Ended> {
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(ended) = self.look().await? {
                let pending = ended.standing.as_ref().and_then(|standing| standing.pending.as_ref());
                if pending.is_none_or(|pending| Some(&*pending.digest) != answered) {
                    return Ok(ended);
                }
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn start(&self, order: Order) -> Result<bool> {
        let (job, options) = (self.fleet.job(order), self.fleet.options(&self.id));
        started(self.fleet.client.start_workflow(workflows::Run::run, job, options).await)
    }

    async fn phase(&self) -> Result<Phase> {
        let Some(described) = self.describe().await? else { return Ok(Phase::Closed) };
        Ok(match described.status() {
            WorkflowExecutionStatus::Running => described.memo().get(WAITING)?.map_or(Phase::Working, Phase::Waiting),
            WorkflowExecutionStatus::Completed => Phase::Closed,
            _ => match self.handle().get_result(Default::default()).await {
                Ok(()) => Phase::Closed,
                Err(error) => Phase::Failed(cause(error)?),
            },
        })
    }

    /// Temporal forgets a workflow some days after its end.
    async fn describe(&self) -> Result<Option<WorkflowExecutionDescription>> {
        match self.handle().describe(Default::default()).await {
            Err(WorkflowInteractionError::NotFound(_)) => Ok(None),
            described => Ok(Some(described?)),
        }
    }

    fn handle(&self) -> WorkflowHandle<Client, workflows::Run> {
        self.fleet.client.get_workflow_handle(self.id.clone())
    }
}
