//! The door: an [`Agent`] holds models, servers and limits, and a [`Session`] is one run on it.

mod builder;
mod calling;
mod driver;
mod listing;
mod order;
mod session;
mod shadow;
mod stored;
pub(crate) mod toolbox;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::builder::AgentBuilder;
pub(crate) use self::calling::Caller;
pub use self::order::{Order, Step, Work};
pub use self::session::Session;
use self::shadow::Shadow;
pub use self::stored::Trace;
use self::toolbox::Toolbox;
use crate::record::{Extras, Start, Versions};
use crate::servers::Edition;
use crate::trace::Recorder;
use crate::{Decider, Error, Limits, Models, Policy, Summary, TraceFile, TraceSink, Writer};

/// Runs requests. Its servers start with the first one and serve all that follow. Clones share them.
#[derive(Clone)]
pub struct Agent(Arc<Parts>);

struct Parts {
    decider: Arc<dyn Decider>,
    writer: Arc<dyn Writer>,
    toolbox: Toolbox,
    extras: Extras,
    limits: Limits,
    servers_program: Option<PathBuf>,
    shadow: Option<Shadow>,
    watcher: Option<Arc<dyn Watcher>>,
}

/// Sees the records of each session of an agent.
pub(crate) trait Watcher: Send + Sync {
    fn sink(&self) -> Box<dyn TraceSink>;

    /// Passes on what it still holds. It may block.
    fn flush(&self);
}

impl Agent {
    /// Starts setting up an agent.
    pub fn builder() -> AgentBuilder {
        AgentBuilder::default()
    }

    /// Runs one request. Only an empty or oversized request is an `Err`: any other ending,
    /// a model's failure included, is a summary with its [`Status`](crate::Status).
    pub async fn run(&self, request: &str) -> Result<Summary, Error> {
        self.session().ask(request).await
    }

    /// The same, and writes the run's trace to a new file.
    pub async fn run_traced(&self, request: &str, trace: impl AsRef<Path>) -> Result<Summary, Error> {
        Session::check(request)?;
        self.session().trace(TraceFile::create(trace)?).ask(request).await
    }

    /// A new conversation, with events, consent, replies and cancellation.
    pub fn session(&self) -> Session {
        Session::new(self.clone())
    }

    /// The conversation that a trace holds, to go on with under this agent's models, limits and policy.
    /// It fails if that policy lacks one of the trace's [restrictions](Trace::restrictions).
    pub fn restore(&self, trace: Trace) -> Result<Session, Error> {
        Session::restore(self.clone(), trace)
    }

    /// The names of its models.
    pub fn models(&self) -> Models {
        Models { decider: self.0.decider.name(), writer: self.0.writer.name() }
    }

    /// The limits of each run.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// What is allowed and denied.
    pub fn policy(&self) -> &Policy {
        &self.0.toolbox.kit.policy
    }

    /// The absolute path of the documents folder, if it has one.
    pub fn documents(&self) -> Option<&Path> {
        self.0.toolbox.origins.folder.as_deref()
    }

    /// Starts the servers now, and not with the first request. It fails on a slip in a recipe or a denial.
    pub async fn start_servers(&self) -> Result<(), Error> {
        self.0.toolbox.open_checked().await.map(drop)
    }

    /// Why each server that is down is so.
    pub fn outages(&self) -> Vec<String> {
        self.0.toolbox.failures()
    }

    /// Stops the servers, and waits until their processes are gone.
    pub async fn close(&self) {
        self.0.toolbox.close().await;
        if let Some(watcher) = self.0.watcher.clone() {
            let _ = tokio::task::spawn_blocking(move || watcher.flush()).await;
        }
    }

    fn watched(&self, mut recorder: Recorder) -> Recorder {
        recorder.sinks.extend(self.0.watcher.as_ref().map(|watcher| watcher.sink()));
        recorder
    }

    pub(crate) fn toolbox(&self) -> &Toolbox {
        &self.0.toolbox
    }

    pub(crate) fn writer(&self) -> Arc<dyn Writer> {
        self.0.writer.clone()
    }

    pub(crate) fn servers_program(&self) -> Option<PathBuf> {
        self.0.servers_program.clone()
    }

    pub(crate) fn extras(&self) -> &Extras {
        &self.0.extras
    }

    pub(crate) fn edition(&self) -> Option<Edition> {
        Some(&self.0.toolbox.origins).filter(|origins| !origins.is_empty()).map(Edition::of)
    }

    pub(crate) fn start(&self, request: &str) -> Start {
        Start {
            request: request.to_owned(),
            limits: self.limits(),
            folder: self.documents().map(|folder| folder.display().to_string()),
            documents: self.edition().map(|edition| edition.digest),
            extras: self.extras().clone(),
            policy: self.policy().clone(),
            versions: Versions::of(&self.0.toolbox.kit.catalog),
            models: self.models(),
            time: chrono::Utc::now(),
        }
    }
}
