//! What a worker does. Any of it may be begun again on another worker.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jevex::extract::{Extractor, Found};
use jevex::{Agent, Order, Reason, Record, Standing, Status, TraceSink};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use temporalio_client::{ActivityIdentifier, RpcOptions, UntypedWorkflow};
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::task::JoinSet;

use crate::output::say;
use crate::store::Store;
use crate::workflows::Job;

/// The answer to a heartbeat is also what brings a cancellation.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

pub struct Activities {
    pub agent: Agent,
    pub store: Store,
}

/// The place at which a run holds a call.
#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub after: usize,
    pub digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    List { schema: Value, patterns: Vec<String> },
    Read { schema: Value, file: String },
}

#[activities]
impl Activities {
    /// Takes a run from its trace to its next ending.
    #[activity(name = "jevex.advance")]
    pub async fn advance(
        self: Arc<Self>,
        ctx: ActivityContext,
        job: Job<Order>,
    ) -> Result<Option<Hold>, ActivityError> {
        let _heart = heart(&ctx);
        self.carry_out(&ctx, job).await.map_err(|error| failure(&ctx, &error))
    }

    /// Gives up an order. It takes the trace's next piece, which shuts out a worker that wakes up later.
    #[activity(name = "jevex.close")]
    pub async fn close(self: Arc<Self>, ctx: ActivityContext, job: Job<Order>) -> Result<(), ActivityError> {
        self.end_trace(id_of(&ctx), job).await.map_err(|error| failure(&ctx, &error))
    }

    #[activity(name = "jevex.extract")]
    pub async fn extract(self: Arc<Self>, ctx: ActivityContext, job: Job<Errand>) -> Result<String, ActivityError> {
        let _heart = heart(&ctx);
        tokio::select! {
            name = self.run_errand(id_of(&ctx), job) => name.map_err(|error| failure(&ctx, &error)),
            () = ctx.cancelled() => Err(ActivityError::cancelled()),
        }
    }
}

impl Activities {
    fn check_store(&self, identity: &str) -> Result<()> {
        ensure!(self.store.identity == identity, "a worker has another store; give every command the same --store");
        Ok(())
    }

    /// A worker would otherwise answer its share of the runs without those tools.
    pub async fn check_servers(&self) -> Result<()> {
        self.agent.start_servers().await?;
        let outages = self.agent.outages();
        ensure!(outages.is_empty(), outages.join("\n"));
        Ok(())
    }

    async fn carry_out(&self, ctx: &ActivityContext, job: Job<Order>) -> Result<Option<Hold>> {
        self.check_store(&job.store)?;
        let (id, records) = (id_of(ctx), self.store.records(id_of(ctx)).await?);
        self.check_servers().await?;
        // In this order, whoever takes the run over from here on shuts this worker out.
        check_still_wanted(ctx).await?;
        let pieces = self.store.pieces(id, records.len());
        if let Some(work) = job.task.open(&self.agent, records, pieces)? {
            let summary = work.run_until(ctx.cancelled()).await?;
            ensure!(summary.status != Status::Interrupted && summary.reason != Some(Reason::Trace), summary.response);
            say(&format!("{id}: {}", summary.status));
            if summary.status != Status::NeedsApproval {
                return Ok(None);
            }
        }
        let records = self.store.records(id).await?;
        Ok(Standing::of(id, &records)?.pending.map(|pending| Hold { after: records.len(), digest: pending.digest }))
    }

    async fn end_trace(&self, id: &str, job: Job<Order>) -> Result<()> {
        self.check_store(&job.store)?;
        let records = self.store.records(id).await?;
        let mut pieces = self.store.pieces(id, records.len());
        match records.last() {
            // A run that never began gets a trace that says so, and from which it can go on.
            None => {
                if let Some(work) = job.task.open(&self.agent, records, pieces)? {
                    let summary = work.run_until(std::future::ready(())).await?;
                    ensure!(summary.reason != Some(Reason::Trace), summary.response);
                }
            }
            Some(last) if last.summary().is_some() && records.len() > job.task.after => {}
            Some(last) => pieces.append(&Record::of_summary(Standing::of(id, &records)?.summary, last.ms()), 0)?,
        }
        Ok(())
    }

    async fn run_errand(&self, id: &str, job: Job<Errand>) -> Result<String> {
        self.check_store(&job.store)?;
        match job.task {
            Errand::List { schema, patterns } => {
                let (name, files) =
                    (format!("lists/{id}.json"), Extractor::new(&self.agent, &schema)?.files(&patterns, &[])?);
                self.store.write(&name, &files).await?;
                Ok(name)
            }
            Errand::Read { schema, file } => {
                let extractor = Extractor::new(&self.agent, &schema)?;
                let key = extractor.key(&file);
                let name = format!("fields/{key}.json");
                if !self.store.read(&name).await?.is_some_and(|found: Found| found.is_final()) {
                    let found = extractor.extract(&file).await;
                    ensure!(extractor.key(&file) == key, "the file changed while it was read");
                    self.store.write(&name, &found).await?;
                }
                Ok(name)
            }
        }
    }
}

fn id_of(ctx: &ActivityContext) -> &str {
    ctx.info().workflow_id.as_deref().unwrap_or_default()
}

/// It beats until it is dropped, in a task of its own, since a run blocks while the store takes a record.
fn heart(ctx: &ActivityContext) -> JoinSet<()> {
    let (ctx, mut heart) = (ctx.clone(), JoinSet::new());
    heart.spawn(async move {
        while ctx.record_heartbeat(()).await.is_ok() {
            tokio::time::sleep(HEARTBEAT).await;
        }
    });
    heart
}

/// A worker that was paused may find work that it was handed long ago, and any worker may get a run before the
/// workflow has dealt with its cancellation.
async fn check_still_wanted(ctx: &ActivityContext) -> Result<()> {
    let (client, this_try) = (ctx.client(), ActivityIdentifier::from_task_token(ctx.info().task_token.clone().into()));
    let beat = client.get_async_activity_handle(this_try).heartbeat(None::<()>, RpcOptions::default()).await;
    beat.context("Temporal does not confirm that the run is still this worker's")?;
    let workflow = client.get_workflow_handle::<UntypedWorkflow>(id_of(ctx)).describe(Default::default()).await?;
    ensure!(!workflow.into_raw().workflow_extended_info.is_some_and(|it| it.cancel_requested), "it was cancelled");
    Ok(())
}

fn failure(ctx: &ActivityContext, error: &anyhow::Error) -> ActivityError {
    let message = format!("{error:#}");
    say(&format!("{}: {message}", id_of(ctx)));
    // For what no other worker would do better.
    let last_try = |message: String| ActivityError::application(ApplicationFailure::non_retryable(message));
    match error.downcast_ref().map(jevex::Error::reason) {
        _ if ctx.is_cancelled() => ActivityError::cancelled(),
        Some(Reason::Documents) => last_try(format!("{message} Give each worker --documents DIR.")),
        Some(Reason::Request | Reason::Settings) => last_try(message),
        _ => ActivityError::application(ApplicationFailure::new(message)),
    }
}
