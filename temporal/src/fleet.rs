//! The workers as a client sees them: Temporal, its queue and the store.

use anyhow::{Context, Result, anyhow};
use futures::TryStreamExt;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{Client, ClientOptions, Connection, UntypedWorkflow, WorkflowStartOptions};

use crate::arguments::Place;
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
    pub is_waiting: bool,
}

impl Fleet {
    pub async fn connect(Place { store, queue, dead_after }: Place) -> Result<Self> {
        let store = store.or(std::env::var(STORE_VARIABLE).ok()).filter(|store| !store.is_empty());
        let store = store.with_context(|| format!("say where the traces lie, with --store or {STORE_VARIABLE}"))?;
        let settings = ClientOptions::load_from_config(Default::default());
        let (connection, options) = settings.map_err(|error| anyhow!("cannot use Temporal's settings: {error}"))?;
        let connection = Connection::connect(connection).await;
        let connection = connection.context("cannot reach Temporal; start it, or set TEMPORAL_ADDRESS")?;
        Ok(Self { client: Client::new(connection, options)?, store: Store::open(&store).await?, queue, dead_after })
    }

    pub fn job<T>(&self, task: T) -> Job<T> {
        Job { store: self.store.identity.clone(), dead_after: self.dead_after, task }
    }

    pub fn options(&self, id: &str) -> WorkflowStartOptions {
        WorkflowStartOptions::new(self.queue.clone(), id).build()
    }

    /// Those of this queue. Temporal's list can be a moment behind.
    pub async fn open_workflows(&self) -> Result<Vec<Open>> {
        let query = "ExecutionStatus = 'Running' AND WorkflowType IN ('jevex.run', 'jevex.extract')";
        let (mut listed, mut open) = (self.client.list_workflows(query, Default::default()), Vec::new());
        while let Some(workflow) = listed.try_next().await? {
            if workflow.task_queue() == self.queue {
                open.push(Open { id: workflow.id().to_owned(), is_waiting: workflow.memo().contains_key(WAITING) });
            }
        }
        Ok(open)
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
