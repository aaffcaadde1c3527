//! `jevex-temporal worker`.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use jevex::Agent;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::activities::{Activities, HEARTBEAT};
use crate::fleet::Fleet;
use crate::output::say;
use crate::workflows::{Extract, Run};

const HOSTED_JOBS: usize = 32;
/// For the steps of workflows, each of which takes a moment.
const OTHER_SLOTS: usize = 100;
/// At a stop, runs get this long to end here. The others go on elsewhere.
const GRACE: Duration = Duration::from_secs(8);
/// How long the next step of a workflow waits for the worker that had the last one.
const STICKY_WAIT: Duration = Duration::from_secs(2);

pub async fn run(fleet: Fleet, jobs: Option<u16>, flags: Vec<OsString>) -> Result<()> {
    let mut builder = jevex::flags::agent(flags).await?;
    for name in ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "TEMPORAL_API_KEY"] {
        builder = builder.secret(&std::env::var(name).unwrap_or_default());
    }
    let agent = builder.build()?;
    let served = serve(fleet, &agent, jobs).await;
    agent.close().await;
    served
}

async fn serve(Fleet { client, store, queue, .. }: Fleet, agent: &Agent, jobs: Option<u16>) -> Result<()> {
    let activities = Activities { agent: agent.clone(), store };
    activities.check_servers().await?;
    let jobs = jobs.map_or(if agent.models().has_embedded() { 1 } else { HOSTED_JOBS }, usize::from);
    let slots = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(jobs))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS));
    let options = WorkerOptions::new(queue.clone())
        .register_workflow::<Run>()?
        .register_workflow::<Extract>()?
        .register_activities(activities)
        .tuner(slots.build())
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .sticky_queue_schedule_to_start_timeout(STICKY_WAIT)
        .graceful_shutdown_period(GRACE);
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, client, options.build())?;
    let (shut_down, stop) = (worker.shutdown_handle(), stop_signal()?);
    say(&format!("Working on the queue `{queue}`, {jobs} at once."));
    let mut working = std::pin::pin!(worker.run());
    tokio::select! {
        ended = &mut working => return Ok(ended?),
        () = stop => shut_down(),
    }
    Ok(working.await?)
}

fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut termination = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut termination = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = termination.recv() => {}
        }
    })
}
