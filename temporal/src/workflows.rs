//! What Temporal keeps of a run: its orders, and the digest of a call that waits. The trace has all else.
//!
//! Temporal replays this code on histories that earlier versions made, so a change to its steps needs `ctx.patched`.

use std::time::Duration;

use jevex::{Order, Step};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, LocalActivityOptions, MemoValue, SyncWorkflowContext,
    WorkflowCancellationToken, WorkflowContext, WorkflowContextView, WorkflowResult,
};

use crate::activities::{Activities, Errand};

/// The memo that holds the digest of the call that waits. Unlike a query, it can be read while no worker is up.
pub const WAITING: &str = "digest";
pub const NOT_WAITING: &str = "no call with this digest is waiting; look at the run again";
const TRIES: u32 = 10;
/// A run has limits of its own, and Temporal wants one too.
const LONGEST: Duration = Duration::from_secs(7 * 24 * 3_600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Job<T> {
    /// The identity of the store. A worker with another would find no trace, and do everything again.
    pub store: String,
    /// A worker that is silent for so many seconds is given up for dead.
    pub dead_after: u64,
    pub task: T,
}

impl<T> Job<T> {
    fn options(&self) -> ActivityOptions {
        ActivityOptions::with_start_to_close_timeout(LONGEST)
            .heartbeat_timeout(Duration::from_secs(self.dead_after))
            .retry_policy(retries(TRIES))
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            // Otherwise the worker that has the workflow would keep its work too, ahead of those that are idle.
            .do_not_eagerly_execute(true)
            .build()
    }
}

fn retries(tries: u32) -> RetryPolicy {
    RetryPolicy::builder().maximum_attempts(tries).maximum_interval(Duration::from_secs(60)).build()
}

#[derive(Serialize, Deserialize)]
pub struct Consent {
    pub digest: String,
    pub granted: bool,
}

/// Takes a run to its next ending at which no call waits.
#[workflow]
#[derive(Default)]
pub struct Run {
    waiting: Option<String>,
    granted: bool,
}

#[workflow_methods]
impl Run {
    #[run(name = "jevex.run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, mut job: Job<Order>) -> WorkflowResult<()> {
        loop {
            let held = match ctx.execute_activity(Activities::advance, job.clone(), job.options()).await {
                Ok(Some(held)) => held,
                Ok(None) => return Ok(()),
                Err(error) => {
                    let options = LocalActivityOptions::builder()
                        .start_to_close_timeout(Duration::from_secs(60))
                        .retry_policy(retries(3))
                        .cancellation_token(WorkflowCancellationToken::new())
                        .build();
                    // If the store is what has failed, the first error says so.
                    let _ = ctx.execute_local_activity(Activities::close, job, options).await;
                    return Err(error.into());
                }
            };
            ctx.upsert_memo([(WAITING, Some(MemoValue::new(held.digest.clone())))])?;
            ctx.state_mut(|run| run.waiting = Some(held.digest));
            ctx.wait_condition(|run| run.waiting.is_none()).await?;
            ctx.upsert_memo([(WAITING, None)])?;
            let step = if ctx.state(|run| run.granted) { Step::Approve } else { Step::Decline };
            job.task = Order { after: held.after, step };
        }
    }

    #[update_validator(consent)]
    fn check_consent(
        &self,
        _: &WorkflowContextView,
        consent: &Consent,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        if self.waiting.as_ref() == Some(&consent.digest) { Ok(()) } else { Err(NOT_WAITING.into()) }
    }

    #[update]
    pub fn consent(&mut self, _: &mut SyncWorkflowContext<Self>, consent: Consent) {
        (self.waiting, self.granted) = (None, consent.granted);
    }
}

/// One part of an extraction. It gives the name of its result in the store.
#[workflow]
#[derive(Default)]
pub struct Extract;

#[workflow_methods]
impl Extract {
    #[run(name = "jevex.extract")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, job: Job<Errand>) -> WorkflowResult<String> {
        Ok(ctx.execute_activity(Activities::extract, job.clone(), job.options()).await?)
    }
}
