//! The workers as a client sees them: Temporal, its queue and the store.

use anyhow::{Context, Result, anyhow};
use futures::TryStreamExt;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::{
    Client, ClientOptions, Connection, NamespacedClient, UntypedWorkflow, WorkflowStartOptions, tonic,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use crate::arguments::Place;
use crate::output::say;
use crate::store::Store;
use crate::workflows::{Job, WAITING};

const STORE_VARIABLE: &str = "JEVEX_STORE";

pub struct Fleet {
    pub client: Client,
    pub store: Store,
    pub queue: String,
    dead_after: u64,
}

/// A workflow that has not ended.
pub struct Open {
    pub id: String,
    pub queue: String,
    pub is_waiting: bool,
}

impl Fleet {
    pub async fn connect(Place { store, queue, dead_after }: Place, may_begin: bool) -> Result<Self> {
        let store = store.or(std::env::var(STORE_VARIABLE).ok()).filter(|store| !store.is_empty());
        let store = store.with_context(|| format!("say where the traces lie, with --store or {STORE_VARIABLE}"))?;
        let settings = ClientOptions::load_from_config(Default::default());
        let (connection, options) = settings.map_err(|error| anyhow!("cannot use Temporal's settings: {error}"))?;
        let connection = Connection::connect(connection).await.map_err(|error| {
            anyhow!("cannot reach Temporal: {}. Start it, or set TEMPORAL_ADDRESS", anyhow!(error).root_cause())
        })?;
        Ok(Self {
            client: Client::new(connection, options)?,
            store: Store::open(&store, may_begin).await?,
            queue,
            dead_after,
        })
    }

    pub fn job<T>(&self, task: T) -> Job<T> {
        Job { store: self.store.identity.clone(), dead_after: self.dead_after, task }
    }

    pub fn options(&self, id: &str) -> WorkflowStartOptions {
        WorkflowStartOptions::new(self.queue.clone(), id).build()
    }

    /// Temporal's list can be a moment behind.
    pub async fn open_workflows(&self) -> Result<Vec<Open>> {
        let query = "ExecutionStatus = 'Running' AND WorkflowType IN ('jevex.run', 'jevex.extract')";
        let (mut listed, mut open) = (self.client.list_workflows(query, Default::default()), Vec::new());
        while let Some(workflow) = listed.try_next().await? {
            let (id, queue) = (workflow.id().to_owned(), workflow.task_queue().to_owned());
            open.push(Open { id, queue, is_waiting: workflow.memo().contains_key(WAITING) });
        }
        Ok(open)
    }

    /// Says so if the work on `queue` has nobody to take it. Temporal remembers a worker for some minutes.
    pub async fn has_workers(&self, queue: &str) -> Result<bool> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: queue.to_owned(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Workflow.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let pollers = self.client.clone().describe_task_queue(tonic::Request::new(request)).await?.into_inner().pollers;
        if pollers.is_empty() {
            say(&format!(
                "The queue `{queue}` has no worker. This takes effect once `jevex-temporal worker` runs on it."
            ));
        }
        Ok(!pollers.is_empty())
    }

    /// One that has ended is left as it is.
    pub async fn cancel(&self, id: &str) -> Result<()> {
        match self.client.get_workflow_handle::<UntypedWorkflow>(id).cancel(Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// It gives `false` if a workflow of that id is open.
pub fn started<T>(start: Result<T, WorkflowStartError>) -> Result<bool> {
    match start {
        Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
        start => Ok(start.map(|_| true)?),
    }
}

/// Why a workflow has no result. Trouble in asking Temporal stays an error.
pub fn cause(error: WorkflowGetResultError) -> Result<String> {
    match error {
        WorkflowGetResultError::Failed(failure) => {
            let mut cause = &*failure;
            while let Some(deeper) = cause.cause() {
                cause = deeper;
            }
            Ok(cause.failure().message.clone())
        }
        WorkflowGetResultError::Cancelled { .. } | WorkflowGetResultError::Terminated { .. } => {
            Ok("it was cancelled".into())
        }
        error => Err(error.into()),
    }
}

/// With what to do, if it is Temporal that has failed.
pub fn described(error: &anyhow::Error) -> String {
    let is_temporal = error.chain().any(|cause| cause.is::<tonic::Status>());
    if !is_temporal && !error.is::<WorkflowInteractionError>() && !error.is::<WorkflowGetResultError>() {
        return format!("{error:#}");
    }
    format!(
        "Temporal failed: {}. Work that it had taken is kept, so `show` the run once it is back",
        error.root_cause()
    )
}
