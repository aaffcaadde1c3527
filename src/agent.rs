//! The facade: an agent holds models, servers, a catalog and limits, and runs requests.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::catalog::Catalog;
use crate::error::fault;
use crate::policy::{Person, Policy};
use crate::run::{Limits, Shadow};
use crate::session::Session;
use crate::toolbox::{Kit, Toolbox, check_folder};
use crate::tools::{Deadlines, config};
use crate::trace::{Observer, Start, Versions};
use crate::{Decider, Error, Models, Server, Summary, Writer};

/// Runs requests. Its servers start with the first one and serve all that follow.
pub struct Agent {
    pub(crate) decider: Arc<dyn Decider>,
    pub(crate) writer: Arc<dyn Writer>,
    pub(crate) toolbox: Toolbox,
    pub(crate) limits: Limits,
    pub(crate) person: Option<Arc<dyn Person>>,
    pub(crate) shadow: Option<Shadow>,
}

/// Sets up an [`Agent`].
#[derive(Default)]
#[must_use]
pub struct AgentBuilder {
    decider: Option<Arc<dyn Decider>>,
    writer: Option<Arc<dyn Writer>>,
    documents: Option<PathBuf>,
    catalog: Option<PathBuf>,
    servers: IndexMap<String, Server>,
    mcp_config: Option<PathBuf>,
    drafts: bool,
    policy: Policy,
    limits: Limits,
}

impl AgentBuilder {
    /// The model that chooses and approves. The default is the embedded one.
    pub fn decider(mut self, decider: impl Decider + 'static) -> Self {
        self.decider = Some(Arc::new(decider));
        self
    }

    /// The model that writes. The default is the embedded one.
    pub fn writer(mut self, writer: impl Writer + 'static) -> Self {
        self.writer = Some(Arc::new(writer));
        self
    }

    /// The folder that the documents server reads. Without one, that server does not run.
    pub fn documents(mut self, folder: impl Into<PathBuf>) -> Self {
        self.documents = Some(folder.into());
        self
    }

    /// A folder of recipes and packs that add to the bundled ones or override them.
    pub fn catalog(mut self, folder: impl Into<PathBuf>) -> Self {
        self.catalog = Some(folder.into());
        self
    }

    /// Adds a server, or replaces the bundled one of that name.
    pub fn server(mut self, name: impl Into<String>, server: Server) -> Self {
        self.servers.insert(name.into(), server);
        self
    }

    /// Adds the servers of an `mcpServers` JSON file. A run goes on without one of these that fails.
    pub fn mcp_config(mut self, file: impl Into<PathBuf>) -> Self {
        self.mcp_config = Some(file.into());
        self
    }

    /// Drafts a recipe for each tool that has none, trusting what its server says about it.
    pub fn auto_recipes(mut self) -> Self {
        self.drafts = true;
        self
    }

    /// Lets tools that match, as in `mail.send` or `mail.*`, write values from the request. Any
    /// other write ends the run as [`Status::NeedsApproval`](crate::Status::NeedsApproval).
    pub fn allow(mut self, pattern: impl Into<String>) -> Self {
        self.policy.allow.push(pattern.into());
        self
    }

    /// Never offers the tools that match. A run fails if none does, since that is likely a slip.
    pub fn deny(mut self, pattern: impl Into<String>) -> Self {
        self.policy.deny.push(pattern.into());
        self
    }

    /// The most calls that a run may execute, 12 by default.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.limits.max_steps = steps;
        self
    }

    /// The confidence below which a run stops as [`Status::Uncertain`](crate::Status::Uncertain), 0.35 by default.
    pub fn min_confidence(mut self, confidence: f64) -> Self {
        self.limits.min_confidence = confidence;
        self
    }

    /// Whether the decider checks each sentence of an answer. By default it does after a read from the outside world.
    pub fn check_claims(mut self, check: bool) -> Self {
        self.limits.check_claims = Some(check);
        self
    }

    /// The longest that a run may take once its models are ready, 15 minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout_seconds = timeout.as_secs_f64();
        self
    }

    /// Checks the settings and loads the catalog. Nothing starts yet.
    pub fn build(self) -> Result<Agent, Error> {
        self.limits.check()?;
        if let Some(name) = self.servers.keys().find(|name| name.is_empty() || name.contains('.')) {
            return Err(fault!("the server name \"{name}\" must not be empty or hold a dot"));
        }
        let folder = self.documents.as_deref().map(check_folder).transpose()?;
        let kit = Kit {
            catalog: Arc::new(Catalog::load(self.catalog.as_deref())?),
            own_denials: self.policy.deny.clone(),
            policy: self.policy,
            drafts: self.drafts,
            deadlines: Deadlines::default(),
            declared: self.mcp_config.as_deref().map(config::read).transpose()?.unwrap_or_default(),
            keys: Default::default(),
        };
        let toolbox = kit.toolbox(folder, |server, folder| Server::in_process(server, folder.into()), self.servers);
        let (decider, writer) = match (self.decider, self.writer) {
            (Some(decider), Some(writer)) => (decider, writer),
            #[cfg(feature = "local")]
            (decider, writer) => {
                let embedded = Arc::new(crate::Embedded::new());
                (decider.unwrap_or(embedded.clone()), writer.unwrap_or(embedded))
            }
            #[cfg(not(feature = "local"))]
            _ => return Err(fault!("give a decider and a writer, or build with the `local` feature")),
        };
        Ok(Agent { decider, writer, toolbox, limits: self.limits, person: None, shadow: None })
    }
}

impl Agent {
    /// Starts setting up an agent.
    pub fn builder() -> AgentBuilder {
        AgentBuilder::default()
    }

    /// Runs one request. Only an empty or oversized request is an `Err`: any other ending,
    /// a model's failure included, is a summary with its [`Status`](crate::Status).
    pub async fn run(&self, request: &str) -> Result<Summary, Error> {
        self.run_watched(request, None, &mut |_| {}, std::future::pending()).await
    }

    /// The same, and writes the run's trace to a new file.
    pub async fn run_traced(&self, request: &str, trace: impl AsRef<Path>) -> Result<Summary, Error> {
        self.run_watched(request, Some(trace.as_ref()), &mut |_| {}, std::future::pending()).await
    }

    /// Stops the servers, and waits until their processes are gone.
    pub async fn close(self) {
        self.toolbox.close().await;
    }

    pub(crate) async fn run_watched(
        &self,
        request: &str,
        trace: Option<&Path>,
        observer: Observer<'_>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<Summary, Error> {
        Ok(Session::begin(self, request, trace, observer, interrupt).await?.1)
    }

    pub(crate) fn start(&self, request: &str) -> Start {
        Start {
            request: request.to_owned(),
            limits: self.limits,
            folder: self.toolbox.folder.as_ref().map(|folder| folder.display().to_string()),
            documents: self.toolbox.folder.as_deref().map(|folder| crate::servers::Edition::of(folder).digest),
            policy: self.toolbox.kit.policy.clone(),
            versions: Versions::of(&self.toolbox.kit.catalog),
            models: Models { decider: self.decider.name(), writer: self.writer.name() },
            time: chrono::Utc::now(),
        }
    }
}
