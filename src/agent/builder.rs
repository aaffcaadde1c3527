//! Sets up an agent.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::shadow::Shadow;
use super::toolbox::{Kit, Toolbox, check_file, check_folder};
use super::{Agent, Parts, Watcher};
use crate::base::error::fault;
use crate::catalog::Form;
use crate::record::Extras;
use crate::servers::{Bundled, Origins, Setup};
use crate::tools::recording::Recording;
use crate::tools::{Deadlines, config};
use crate::{Decider, Error, Limits, Policy, Server, ValueRule, Writer};

const MAX_INSTRUCTION_BYTES: usize = 8 * 1024;

/// Sets up an [`Agent`]. Files are read as they are named, and [`build`](Self::build) reports the first fault.
#[derive(Clone)]
#[must_use]
pub struct AgentBuilder {
    decider: Option<Arc<dyn Decider>>,
    writer: Option<Arc<dyn Writer>>,
    documents: Origins,
    instructions: Vec<String>,
    schema: Option<Value>,
    servers: IndexMap<String, Server>,
    program: Option<PathBuf>,
    search_model: Option<PathBuf>,
    shadow: Option<PathBuf>,
    watcher: Option<Arc<dyn Watcher>>,
    limits: Limits,
    kit: Result<Kit, Error>,
}

impl Default for AgentBuilder {
    fn default() -> Self {
        Self {
            decider: None,
            writer: None,
            documents: Origins::default(),
            instructions: Vec::new(),
            schema: None,
            servers: IndexMap::new(),
            program: None,
            search_model: None,
            shadow: None,
            watcher: None,
            limits: Limits::default(),
            kit: Kit::bundled(),
        }
    }
}

impl AgentBuilder {
    /// The model that chooses and approves. The default is the embedded one.
    pub fn decider(mut self, decider: impl Decider + 'static) -> Self {
        self.decider = Some(Arc::new(decider));
        self
    }

    pub(crate) fn watcher(mut self, watcher: impl Watcher + 'static) -> Self {
        self.watcher = Some(Arc::new(watcher));
        self
    }

    /// The model that writes. The default is the embedded one.
    pub fn writer(mut self, writer: impl Writer + 'static) -> Self {
        self.writer = Some(Arc::new(writer));
        self
    }

    /// The folder that the documents server reads. Without one, and without a [file](Self::file), that server does not run.
    pub fn documents(mut self, folder: impl Into<PathBuf>) -> Self {
        self.documents.folder = Some(folder.into());
        self
    }

    /// One more document, under its own name. Each request is taken to be about it.
    pub fn file(mut self, file: impl Into<PathBuf>) -> Self {
        self.documents.files.push(file.into());
        self
    }

    /// Adds to what both models are told, in every turn. It replaces none of the built-in instructions.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.instructions.push(text.into().trim().to_owned());
        self
    }

    /// Makes each answer JSON that fits this JSON Schema. [`Summary::data`](crate::Summary::data) holds it as a value.
    pub fn schema(mut self, schema: Value) -> Self {
        self.schema = Some(schema);
        self
    }

    /// Searches documents by meaning too, with the sentence-embedding model in this folder.
    /// [`fetch_search_model`](crate::fetch_search_model) gives one.
    #[cfg(feature = "embeddings")]
    pub fn search_model(mut self, folder: impl Into<PathBuf>) -> Self {
        self.search_model = Some(folder.into());
        self
    }

    /// Tells `show` how far a slow first pass over the documents has come.
    pub fn on_progress(self, show: impl Fn(crate::Update<'_>) + Send + Sync + 'static) -> Self {
        self.setting(|kit| kit.progress = Some(Arc::new(show)))
    }

    /// A folder of recipes and packs that add to the bundled ones or override them.
    pub fn catalog(self, folder: impl Into<PathBuf>) -> Self {
        self.changing(|kit| Arc::make_mut(&mut kit.catalog).add_folder(&folder.into()))
    }

    /// The same for the text of one such file.
    pub fn catalog_text(self, toml: &str) -> Self {
        self.changing(|kit| Arc::make_mut(&mut kit.catalog).add(toml).map_err(|cause| fault!(Catalog, "{cause}")))
    }

    /// A pack that is asked beside each decision. Its answers are traced, and never acted on.
    pub fn shadow(mut self, pack: impl Into<PathBuf>) -> Self {
        self.shadow = Some(pack.into());
        self
    }

    /// Adds a server, or replaces the bundled one of that name. A run fails without it.
    pub fn server(mut self, name: impl Into<String>, server: Server) -> Self {
        self.servers.insert(name.into(), server);
        self
    }

    /// Adds the servers of an `mcpServers` JSON file. A run goes on without one of these that fails.
    pub fn mcp_config(self, file: impl Into<PathBuf>) -> Self {
        self.changing(|kit| config::read(&file.into()).map(|servers| kit.declared.extend(servers)))
    }

    /// The same for entries of that form, by name. Their relative paths are read as if they stood in `file`.
    pub fn mcp_servers(self, entries: Map<String, Value>, file: impl AsRef<Path>) -> Self {
        self.setting(|kit| kit.declared.extend(config::declare(entries, &Value::Null, file.as_ref())))
    }

    /// Runs the bundled servers and their parsers as children of this `jevex` program, and not in this process.
    pub fn servers_program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = Some(program.into());
        self
    }

    /// The longest wait for a server. By default that is 30 seconds for a start and 60 for a call.
    pub fn server_timeout(self, wait: Duration) -> Self {
        self.setting(|kit| kit.deadlines = Deadlines { start: wait, call: wait })
    }

    /// Hides a key in whatever a server says, so that no model and no trace gets it.
    pub fn secret(self, key: &str) -> Self {
        self.setting(|kit| kit.keys.add(key))
    }

    /// Drafts a recipe for each tool that has none, trusting what its server says about it.
    pub fn auto_recipes(self) -> Self {
        self.setting(|kit| kit.drafts = true)
    }

    /// The same for one server, such as one that is part of your own program.
    pub fn draft_recipes(self, server: impl Into<String>) -> Self {
        self.setting(|kit| kit.drafted_servers.push(server.into()))
    }

    /// Declares the tools that match to be reads, and drafts their recipes. A reviewed recipe stands, and so does a
    /// server's own word that a tool writes.
    pub fn read(self, pattern: impl Into<String>) -> Self {
        self.setting(|kit| kit.reads.push(pattern.into()))
    }

    /// Lets more values count as the user's own. Their tool must still be [allowed](Self::allow).
    pub fn rule(self, rule: ValueRule) -> Self {
        self.changing(|kit| rule.check().map(|()| kit.policy.rules.push(rule)))
    }

    /// The sentence that follows when a server wants a login. `{server}` stands for its name.
    pub fn login_advice(self, advice: impl Into<String>) -> Self {
        self.setting(|kit| kit.login_advice = advice.into())
    }

    /// Lets tools that match, as in `mail.send` or `mail.*`, write values from the request. Any
    /// other write is put to the session's [`Person`](crate::Person), or ends the run as `needs_approval`.
    pub fn allow(self, pattern: impl Into<String>) -> Self {
        self.setting(|kit| kit.policy.allow.push(pattern.into()))
    }

    /// Never offers the tools that match. A run fails if none does, since that is likely a slip.
    pub fn deny(self, pattern: impl Into<String>) -> Self {
        let pattern = pattern.into();
        self.setting(|kit| {
            kit.policy.deny.push(pattern.clone());
            kit.own_denials.push(pattern);
        })
    }

    /// Adds a standing policy to what is allowed and denied. Its denials may name servers that this agent lacks, and
    /// its list of servers can only narrow an earlier one.
    pub fn policy(self, Policy { allow, deny, dry_run, servers, rules }: Policy) -> Self {
        rules.into_iter().fold(self, Self::rule).changing(|Kit { policy, .. }| {
            policy.allow.extend(allow);
            policy.deny.extend(deny);
            policy.dry_run |= dry_run;
            if policy.servers.is_empty() {
                policy.servers = servers;
            } else if !servers.is_empty() {
                policy.servers.retain(|name| servers.contains(name));
                if policy.servers.is_empty() {
                    return Err(fault!(Settings, "two policies have no server in common"));
                }
            }
            Ok(())
        })
    }

    /// All the limits at once.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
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

    /// Checks the settings. Nothing starts yet.
    pub fn build(self) -> Result<Agent, Error> {
        self.limits.check()?;
        let (toolbox, extras) = (self.toolbox()?, self.extras()?);
        let shadow = self.shadow.map(|pack| Shadow::load(&pack, &toolbox.kit.catalog)).transpose()?;
        let (decider, writer) = match (self.decider, self.writer) {
            (Some(decider), Some(writer)) => (decider, writer),
            #[cfg(feature = "local")]
            (decider, writer) => {
                let embedded = Arc::new(crate::Embedded::new());
                (decider.unwrap_or(embedded.clone()), writer.unwrap_or(embedded))
            }
            #[cfg(not(feature = "local"))]
            _ => return Err(fault!(Settings, "give a decider and a writer, or build with the `local` feature")),
        };
        Ok(Agent(Arc::new(Parts {
            decider,
            writer,
            toolbox,
            extras,
            limits: self.limits,
            servers_program: self.program,
            shadow,
            watcher: self.watcher,
        })))
    }

    /// What is allowed and denied so far.
    pub fn standing_policy(&self) -> Result<&Policy, Error> {
        Ok(&self.kit()?.policy)
    }

    /// Puts a recording in the place of the documents and of every declared server.
    pub(crate) fn recording(mut self, recording: Recording) -> Self {
        self.documents = Origins::default();
        self.setting(|kit| {
            let is_here = |name: &String| recording.servers.contains_key(name) || Bundled::is_named(name);
            kit.policy.servers.retain(is_here);
            (kit.declared, kit.own_denials) = Default::default();
            kit.recording = Arc::new(recording);
        })
    }

    pub(crate) fn kit(&self) -> Result<&Kit, Error> {
        self.kit.as_ref().map_err(Error::clone)
    }

    pub(crate) fn extras(&self) -> Result<Extras, Error> {
        let instructions = self.instructions.join("\n").trim().to_owned();
        if instructions.len() > MAX_INSTRUCTION_BYTES {
            return Err(fault!(Settings, "the instructions are longer than 8 KB; put long text in a document"));
        }
        self.schema.as_ref().map(Form::new).transpose().map_err(|cause| fault!(Settings, "{cause}"))?;
        let mut files = self.kit()?.recording.files.clone();
        files.extend(self.origins()?.files.iter().map(|file| file.display().to_string()));
        Ok(Extras { instructions, schema: self.schema.clone(), files })
    }

    /// With absolute paths, each of which can be opened.
    pub(crate) fn origins(&self) -> Result<Origins, Error> {
        let files: IndexSet<_> = self.documents.files.iter().map(|file| check_file(file)).collect::<Result<_, _>>()?;
        let folder = self.documents.folder.as_deref().map(check_folder).transpose()?;
        Ok(Origins { folder, files: files.into_iter().collect() })
    }

    /// The servers alone, for a look at them that needs no model.
    pub(crate) fn toolbox(&self) -> Result<Toolbox, Error> {
        let kit = self.kit()?;
        if let Some(name) = self.servers.keys().find(|name| name.is_empty() || name.contains('.')) {
            return Err(fault!(Settings, "the server name \"{name}\" must not be empty or hold a dot"));
        }
        kit.check(|name| self.servers.contains_key(name))?;
        let origins = self.origins()?;
        let server = Bundled::Documents.name();
        if !origins.files.is_empty() && (!kit.runs(server) || kit.declared.contains_key(server)) {
            return Err(fault!(
                Settings,
                "a file is read by the bundled server `documents`, which is not part of this run"
            ));
        }
        let reach = |server: Bundled, origins: &Origins| {
            let setup = Setup { origins: origins.clone(), parser: None, search_model: self.search_model.clone() };
            match &self.program {
                Some(program) => Server::command(program, server.arguments(&setup)),
                None => Server::in_process(server, setup),
            }
        };
        Ok(kit.toolbox(origins, reach, self.servers.clone()))
    }

    fn changing(mut self, change: impl FnOnce(&mut Kit) -> Result<(), Error>) -> Self {
        self.kit = self.kit.and_then(|mut kit| change(&mut kit).map(|()| kit));
        self
    }

    fn setting(mut self, set: impl FnOnce(&mut Kit)) -> Self {
        if let Ok(kit) = &mut self.kit {
            set(kit);
        }
        self
    }
}
