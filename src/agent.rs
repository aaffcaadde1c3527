//! The facade: an agent holds models, servers, a catalog and limits, and runs requests.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use tokio::sync::OnceCell;

use crate::catalog::{Catalog, Closed, Menu};
use crate::error::fault;
use crate::run::{Budgets, Limits, Outcome, Run, check_request, driver};
use crate::servers::Bundled;
use crate::tools::{Connections, Inventory};
use crate::trace::{Event, Observer, Recorder, Start, TraceFile, Versions, interruption};
use crate::{Decider, Error, Models, Server, Status, Summary, Writer};

/// Runs requests. Its servers start with the first one and serve all that follow.
pub struct Agent {
    pub(crate) decider: Arc<dyn Decider>,
    pub(crate) writer: Arc<dyn Writer>,
    pub(crate) toolbox: Toolbox,
    pub(crate) limits: Limits,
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

    /// The most calls that a run may execute, 12 by default.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.limits.max_steps = steps;
        self
    }

    /// The confidence below which a run stops as [`Status::Uncertain`], 0.35 by default.
    pub fn min_confidence(mut self, confidence: f64) -> Self {
        self.limits.min_confidence = confidence;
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
        let bundled = Bundled::ALL.into_iter().filter(|s| *s != Bundled::Documents || folder.is_some());
        let mut servers: IndexMap<_, _> = bundled
            .map(|server| (server.name().into(), Server::in_process(server, folder.clone().unwrap_or_default())))
            .collect();
        servers.extend(self.servers);
        let toolbox = Toolbox::new(Arc::new(Catalog::load(self.catalog.as_deref())?), folder, servers);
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
        Ok(Agent { decider, writer, toolbox, limits: self.limits })
    }
}

impl Agent {
    /// Starts setting up an agent.
    pub fn builder() -> AgentBuilder {
        AgentBuilder::default()
    }

    /// Runs one request. Only an empty or oversized request is an `Err`: any other ending,
    /// a model's failure included, is a summary with its [`Status`].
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
        check_request(request)?;
        let start = self.start(request);
        let mut recorder = Recorder::new(&start, trace.map(TraceFile::create).transpose()?, observer);
        let outcome = tokio::select! {
            biased;
            outcome = self.work(start, &mut recorder) => outcome,
            () = interrupt => Ok(interruption()),
        };
        Ok(recorder.finish(outcome.unwrap_or_else(|error| Outcome::new(Status::Error, error.0))))
    }

    pub(crate) fn start(&self, request: &str) -> Start {
        Start {
            request: request.to_owned(),
            limits: self.limits,
            folder: self.toolbox.folder.as_ref().map(|folder| folder.display().to_string()),
            versions: Versions::of(&self.toolbox.catalog),
            models: Models { decider: self.decider.name(), writer: self.writer.name() },
            time: chrono::Utc::now(),
        }
    }

    async fn work(&self, start: Start, recorder: &mut Recorder<'_>) -> Result<Outcome, Error> {
        let request = start.request.clone();
        recorder.record(Event::Start(start))?;
        let (connections, servers, menu) = self.toolbox.open().await?;
        for (key, closed) in &menu.closed {
            match closed {
                Closed::Misfit(_) => return Err(fault!("{key} cannot be used: {closed}. Mend the recipe.")),
                Closed::BadSchema(_) | Closed::Risky => {
                    recorder.record(Event::Notice { message: format!("{key} is not offered: {closed}") })?;
                }
                Closed::NoRecipe | Closed::NoServer => {}
            }
        }
        let catalog = self.toolbox.catalog.clone();
        let budgets = Budgets { decider: self.decider.budget(), writer: self.writer.budget() };
        recorder.record(Event::Setup { servers, catalog: serde_json::json!(catalog), budgets })?;
        self.decider.prepare().await.map_err(|error| fault!("the decider is not ready: {error}"))?;
        self.writer.prepare().await.map_err(|error| fault!("the writer is not ready: {error}"))?;
        let run = Run::new(&request, catalog, menu, self.limits, budgets);
        driver::drive(run, &*self.decider, &*self.writer, connections, recorder).await
    }
}

/// Servers that start when they are first needed, and the catalog that says how to use them.
pub(crate) struct Toolbox {
    pub(crate) catalog: Arc<Catalog>,
    folder: Option<PathBuf>,
    waiting: Mutex<Option<IndexMap<String, Server>>>,
    running: OnceCell<Result<Connections, String>>,
}

impl Toolbox {
    pub(crate) fn new(catalog: Arc<Catalog>, folder: Option<PathBuf>, servers: IndexMap<String, Server>) -> Self {
        Self { catalog, folder, waiting: Mutex::new(Some(servers)), running: OnceCell::new() }
    }

    /// The bundled servers, each as a child that runs `program server NAME`.
    pub(crate) fn of_children(catalog: Arc<Catalog>, folder: PathBuf, program: &Path) -> Self {
        let child = |server: Bundled| {
            let arguments = ["server".as_ref(), server.name().as_ref(), "--documents".as_ref(), folder.as_os_str()];
            (server.name().to_owned(), Server::command(program, arguments))
        };
        let servers = Bundled::ALL.map(child).into();
        Self::new(catalog, Some(folder), servers)
    }

    /// Asks the servers afresh what they offer, since files come and go between runs.
    pub(crate) async fn open(&self) -> Result<(&Connections, Inventory, Menu), Error> {
        let start = async || {
            let servers = self.waiting.lock().unwrap_or_else(PoisonError::into_inner).take();
            Connections::start(servers.ok_or("the servers were stopped while they started")?).await
        };
        let connections = self.running.get_or_init(start).await.as_ref().map_err(|e| Error(e.clone()))?;
        let inventory = connections.inventory().await.map_err(Error)?;
        let menu = Menu::new(&self.catalog, &inventory);
        Ok((connections, inventory, menu))
    }

    pub(crate) async fn close(self) {
        if let Some(Ok(connections)) = self.running.into_inner() {
            connections.close().await;
        }
    }
}

/// The absolute path of a documents folder.
pub(crate) fn check_folder(folder: &Path) -> Result<PathBuf, Error> {
    std::fs::read_dir(folder).and_then(|_| std::path::absolute(folder)).map_err(|error| {
        fault!("cannot open the documents folder {}: {error}. Name a folder with --documents DIR.", folder.display())
    })
}
