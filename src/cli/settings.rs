//! Settings, resolved once: flags, then the environment, then `.env`, then the settings file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{DeciderKind, Shared, WriterKind};
use super::console::Console;
use super::roles::{HostedDecider, Role, Roles, StandIn};
use super::services::{DECIDER_VARIABLES, JEV_MODEL_VARIABLE, Service, WRITER_VARIABLES, seconds, variable};
use super::{dotenv, input, login, search_model};
use crate::base::files::read_file;
use crate::base::progress::{Progress, Update};
use crate::telemetry::{Detail, Telemetry};
use crate::trace::Archive;
use crate::{Agent, AgentBuilder, ChatDecider, Jev, Limits, OpenAi, Policy, ValueRule};

const KIND_VARIABLE: &str = "JEVEX_DECIDER";
const DECIDER_ADVICE: &str = "TYPESAFE_API_KEY, or OPENAI_API_KEY with --decider openai";
const COLLECTOR_VARIABLES: [&str; 2] = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
const MIN_BYTES: usize = 500;
const TRACES_MB: u64 = 500;

pub(super) struct Settings {
    /// The folder of documents, if one was named.
    documents: Option<PathBuf>,
    /// False to go on with a run that had no folder.
    pub(super) reads_documents: bool,
    pub(super) limits: Limits,
    /// With all but the models, the limits and the folder.
    pub(super) builder: AgentBuilder,
    /// The settings file, if there is one.
    pub(super) file: Option<PathBuf>,
    /// `None` is the embedded model.
    decider: Option<Service>,
    pub(super) decider_kind: Option<DeciderKind>,
    writer: Option<Service>,
    model: Option<String>,
    pub(super) search_model: Option<String>,
    /// How many bytes of results the decider and the writer are shown.
    max_bytes: [Option<usize>; 2],
    pub(super) catalog: Option<PathBuf>,
    pub(super) route: Routing,
    otel: Option<Detail>,
    /// `None` without a home folder.
    pub(super) archive: Option<Archive>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Routing {
    /// The probability below which a tool is dropped.
    pub(super) threshold: Option<f64>,
    /// The longest wait for a route.
    pub(super) jev_timeout_ms: Option<u64>,
    /// The tools that are never dropped.
    pub(super) keep: Vec<String>,
    /// For a tool, those that are kept with it.
    pub(super) needs: HashMap<String, Vec<String>>,
}

/// The settings file. Its paths are relative to itself.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    /// The folder of documents.
    documents: Option<PathBuf>,
    /// What both models are told.
    instructions: String,
    /// A folder of recipes and packs.
    catalog: Option<PathBuf>,
    /// The embedded model.
    model: Option<String>,
    /// The model that searches by meaning.
    search_model: Option<String>,
    /// The most calls that a run may execute.
    max_steps: Option<usize>,
    /// The confidence below which a run stops, from 0 to 1.
    min_confidence: Option<f64>,
    /// The longest that a run may take, in seconds.
    timeout: Option<f64>,
    /// A JSON file of MCP servers.
    mcp_config: Option<PathBuf>,
    /// More servers by name, with the keys of an MCP config.
    servers: serde_json::Map<String, serde_json::Value>,
    /// The longest wait for a server, in seconds.
    server_timeout: Option<f64>,
    /// Whether a tool without a recipe gets a drafted one.
    auto_recipes: bool,
    /// Whether the decider checks each sentence of an answer.
    check_claims: Option<bool>,
    /// The patterns of the tools that may write your own values unattended.
    allow: Vec<String>,
    /// The patterns of the tools that are never offered.
    deny: Vec<String>,
    /// The patterns of the tools that are taken for reads.
    read: Vec<String>,
    /// What else counts as your own value.
    rule: Vec<ValueRule>,
    /// The folder in which traces are kept.
    traces: Option<PathBuf>,
    /// The size past which the oldest traces are removed.
    traces_mb: Option<u64>,
    /// What is sent to OTEL_EXPORTER_OTLP_ENDPOINT, where that is set.
    otel: Option<Detail>,
    decider: Service,
    writer: Service,
    route: Routing,
}

impl Settings {
    pub(super) fn resolve(flags: &Shared) -> Result<Self> {
        let own = dirs::config_dir().map(|folder| folder.join("jevex/config.toml")).filter(|path| path.exists());
        let path = flags.place.config.clone().or(own);
        let file = path.as_deref().map(File::read).transpose()?.unwrap_or_default();
        let dotenv = dotenv::read(
            Path::new(".env"),
            &[&DECIDER_VARIABLES[..], &WRITER_VARIABLES, &[KIND_VARIABLE, JEV_MODEL_VARIABLE]].concat(),
        )?;
        let defaults = Limits::default();
        let limits = flags.limits_over(Limits {
            max_steps: file.max_steps.unwrap_or(defaults.max_steps),
            min_confidence: file.min_confidence.unwrap_or(defaults.min_confidence),
            timeout_seconds: file.timeout.unwrap_or(defaults.timeout_seconds),
            check_claims: file.check_claims,
            ..defaults
        })?;
        let mut builder = file.builder(flags, path.as_deref())?;
        for name in [DECIDER_VARIABLES[0], WRITER_VARIABLES[0]] {
            builder = builder.secret(&std::env::var(name).unwrap_or_default());
            builder = builder.secret(dotenv.get(name).map_or("", String::as_str));
        }
        for service in [&file.decider, &file.writer] {
            builder = builder.secret(service.api_key.as_deref().unwrap_or_default());
        }
        let max_bytes = [file.decider.max_bytes, file.writer.max_bytes];
        ensure!(max_bytes.iter().flatten().all(|bytes| *bytes >= MIN_BYTES), "max_bytes must be at least {MIN_BYTES}");
        let decider_kind = flags.decider.map_or_else(|| decider_kind(&dotenv), |kind| Ok(Some(kind)))?;
        let writer = |hosted| file.writer.clone().resolve(WRITER_VARIABLES, OpenAi::BASE_URL, &dotenv, hosted);
        let decider = match decider_kind {
            Some(DeciderKind::Openai) => file.decider.for_chat(|| writer(Some(true)))?,
            kind => file.decider.resolve(
                DECIDER_VARIABLES,
                Jev::BASE_URL,
                &dotenv,
                kind.map(|it| it == DeciderKind::Jev),
            )?,
        };
        let traces = file.traces.or_else(|| Some(crate::base::files::state_folder()?.join("traces")));
        let has_collector = COLLECTOR_VARIABLES.into_iter().any(|name| variable(name).is_some());
        ensure!(
            has_collector || flags.otel.is_none(),
            "--otel needs a collector's address in {}",
            COLLECTOR_VARIABLES[0]
        );
        Ok(Self {
            otel: flags.otel.or(file.otel).filter(|_| has_collector),
            builder,
            max_bytes,
            archive: traces
                .map(|folder| Archive::new(folder, file.traces_mb.unwrap_or(TRACES_MB).saturating_mul(1 << 20))),
            documents: flags.place.documents.clone().or(file.documents),
            reads_documents: !flags.place.documents.as_ref().is_some_and(|path| path.is_file()),
            limits,
            file: path,
            decider,
            decider_kind,
            writer: writer(flags.writer.map(|kind| kind == WriterKind::Openai))?,
            model: flags.model.clone().or(file.model),
            search_model: flags.place.search_model.clone().or(file.search_model),
            catalog: flags.place.catalog.clone().or(file.catalog),
            route: file.route,
        })
    }

    pub(super) fn roles(&self, progress: Progress) -> Result<Roles> {
        for service in self.decider.iter().chain(&self.writer) {
            service.warn(&progress);
        }
        let embedded = StandIn::new(self.model.as_deref(), progress.clone());
        let roles = Roles {
            decider: embedded.unless(self.hosted_decider()?, self.max_bytes[0], DECIDER_ADVICE)?,
            writer: self.writer_or(&embedded)?,
        };
        if self.decider_kind.is_none() && roles.fetches_a_decider_alone() {
            let hint = "The embedded model has to be fetched to decide. To let your writer's model decide instead, add --decider openai.";
            progress(Update::Notice(hint));
        }
        Ok(roles)
    }

    fn hosted_decider(&self) -> Result<Option<HostedDecider>> {
        let client = |service: &Service| match self.decider_kind {
            Some(DeciderKind::Openai) => service.openai().map(ChatDecider::new).map(HostedDecider::Chat),
            _ => service.jev().map(HostedDecider::Jev),
        };
        self.decider.as_ref().map(client).transpose()
    }

    /// It names its models on stderr.
    pub(super) async fn agent(&self, shadow: Option<&Path>, console: &Console) -> Result<Agent> {
        let roles = self.roles(console.progress())?;
        console.tell(&roles.to_string());
        let mut builder = self.ready(&roles, console).await?;
        let has_documents = !builder.origins()?.is_empty();
        if let Some(pack) = shadow {
            builder = builder.shadow(pack);
        }
        let agent = builder.build()?;
        if !has_documents && agent.policy().servers.is_empty() && self.builder.kit()?.declared.is_empty() {
            console.say("No documents are read. To ask about a folder, name it with --documents.");
        }
        Ok(agent)
    }

    pub(super) async fn ready(&self, roles: &Roles, console: &Console) -> Result<AgentBuilder> {
        let mut builder = self.with_folder()?;
        if !builder.origins()?.is_empty() {
            builder = self.searching(builder, console).await?;
        }
        Ok(self.watched(builder, console)?.decider(roles.decider()).writer(roles.writer()).limits(self.limits))
    }

    /// Has the runs of `builder` sent as spans, if that is asked for.
    pub(super) fn watched(&self, builder: AgentBuilder, console: &Console) -> Result<AgentBuilder> {
        let Some(detail) = self.otel else { return Ok(builder) };
        let is_named = variable("OTEL_SERVICE_NAME").is_some();
        Ok(builder.watcher(Telemetry::new(detail, is_named, console.progress())?))
    }

    pub(super) fn with_writer_model(mut self, model: Option<String>) -> Self {
        if let (Some(service), Some(model)) = (&mut self.writer, model) {
            service.set_model(model);
        }
        self
    }

    /// All that shapes the models' replies, apart from their names.
    pub(super) fn of_models(&self) -> String {
        let sampling =
            [&self.decider, &self.writer].map(|service| service.as_ref().map(|it| (it.temperature, &it.extra)));
        let extras = self.builder.extras().unwrap_or_default().digest();
        serde_json::json!([self.max_bytes, sampling, self.search_model]).to_string() + &extras
    }

    pub(super) fn prune_traces(&self) {
        if let Some(archive) = &self.archive {
            archive.prune();
        }
    }

    pub(super) fn has_hosted_decider(&self) -> bool {
        self.decider.is_some()
    }

    /// For a command that needs no writer.
    pub(super) fn decider(&self, progress: Progress) -> Result<Role<HostedDecider>> {
        if let Some(service) = &self.decider {
            service.warn(&progress);
        }
        StandIn::new(self.model.as_deref(), progress).unless(self.hosted_decider()?, None, DECIDER_ADVICE)
    }

    /// For one that needs no decider.
    pub(super) fn writer(&self, progress: Progress) -> Result<Role<OpenAi>> {
        if let Some(service) = &self.writer {
            service.warn(&progress);
        }
        self.writer_or(&StandIn::new(self.model.as_deref(), progress))
    }

    fn writer_or(&self, embedded: &StandIn) -> Result<Role<OpenAi>> {
        embedded.unless(self.writer.as_ref().map(Service::openai).transpose()?, self.max_bytes[1], WRITER_VARIABLES[0])
    }

    fn folder(&self) -> Result<Option<PathBuf>> {
        if !self.reads_documents {
            return Ok(None);
        }
        Ok(self.builder.kit()?.documents(self.documents.as_deref(), Path::new("documents"))?)
    }

    /// Gives `builder` the model that searches by meaning, which comes with the embedded one unless it is named.
    pub(super) async fn searching(&self, builder: AgentBuilder, console: &Console) -> Result<AgentBuilder> {
        let model = match &self.search_model {
            Some(name) => search_model::named(name, console).await?,
            None if self.decider.is_none() || self.writer.is_none() => search_model::usual(console).await,
            None => None,
        };
        let progress = console.progress();
        Ok(model.into_iter().fold(builder.on_progress(move |update| progress(update)), AgentBuilder::search_model))
    }

    pub(super) fn with_folder(&self) -> Result<AgentBuilder> {
        let builder = self.builder.clone();
        Ok(match self.folder()? {
            Some(folder) => builder.documents(folder),
            None => builder,
        })
    }
}

fn decider_kind(dotenv: &HashMap<String, String>) -> Result<Option<DeciderKind>> {
    let named = std::env::var(KIND_VARIABLE).ok().or_else(|| dotenv.get(KIND_VARIABLE).cloned());
    let kind = named.filter(|name| !name.trim().is_empty()).map(|name| DeciderKind::from_str(name.trim(), true));
    kind.transpose().map_err(|_| anyhow!("{KIND_VARIABLE} must be jev, openai or local"))
}

impl Shared {
    pub(super) fn limits_over(&self, base: Limits) -> Result<Limits> {
        let limits = Limits {
            max_steps: self.max_steps.unwrap_or(base.max_steps),
            min_confidence: self.min_confidence.unwrap_or(base.min_confidence),
            timeout_seconds: self.timeout.unwrap_or(base.timeout_seconds),
            check_claims: (self.check_claims != self.no_check_claims)
                .then_some(self.check_claims)
                .or(base.check_claims),
            ..base
        };
        limits.check()?;
        Ok(limits)
    }
}

impl File {
    /// Servers and patterns from flags add to those of the file at `path`.
    fn builder(&self, flags: &Shared, path: Option<&Path>) -> Result<AgentBuilder> {
        let (place, program) = (&flags.place, std::env::current_exe());
        let mut builder =
            Agent::builder().servers_program(program.context("cannot find this program, to start its servers")?);
        if let Some(folder) = place.catalog.as_ref().or(self.catalog.as_ref()) {
            builder = builder.catalog(folder);
        }
        if let Some(path) = path {
            builder = builder.mcp_servers(self.servers.clone(), path);
        }
        for file in self.mcp_config.iter().chain(&place.mcp_config) {
            builder = builder.mcp_config(file);
        }
        ensure!(
            !input::is_named(&place.file),
            "this command cannot take a document from standard input; give --file PATH"
        );
        for file in place.documents.iter().filter(|path| path.is_file()).chain(&place.file) {
            builder = builder.file(file);
        }
        for text in [&self.instructions].into_iter().chain(&flags.instructions) {
            builder = builder.instructions(text);
        }
        if let Some(path) = &flags.schema {
            builder = builder.schema(crate::extract::read_schema(path)?);
        }
        let listed = |list: &[String]| -> Vec<_> {
            list.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        };
        let allow = [listed(&self.allow), listed(&flags.allow)].concat();
        builder = builder.policy(Policy {
            allow,
            deny: listed(&self.deny),
            dry_run: flags.dry_run,
            servers: listed(&place.servers),
            rules: self.rule.clone(),
        });
        for pattern in [listed(&self.read), listed(&place.read)].concat() {
            builder = builder.read(pattern);
        }
        builder = builder.login_advice(login::advice(place));
        for pattern in listed(&place.deny) {
            builder = builder.deny(pattern);
        }
        if let Some(wait) = seconds(place.server_timeout.or(self.server_timeout))? {
            builder = builder.server_timeout(wait);
        }
        if place.auto_recipes || self.auto_recipes {
            builder = builder.auto_recipes();
        }
        builder.kit()?;
        Ok(builder)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = read_file(path).with_context(|| format!("cannot read the settings in {}", path.display()))?;
        // The parser's full message would show the line, which may hold a key.
        let mut file: Self = toml::from_str(&text).map_err(|error| {
            let line = crate::text::line_of(&text, error.span().unwrap_or_default().start);
            anyhow!("line {line} of {}: {}", path.display(), error.message())
        })?;
        let beside = |name: &Path| crate::base::files::named_in(path, name);
        file.documents = file.documents.as_deref().map(beside);
        file.traces = file.traces.as_deref().map(beside);
        file.catalog = file.catalog.as_deref().map(beside);
        file.mcp_config = file.mcp_config.as_deref().map(beside);
        // A folder may be the server's own, so only `~` is known here.
        for folder in file.rule.iter_mut().filter_map(|rule| rule.under.as_mut()).filter(|it| it.starts_with('~')) {
            *folder = beside(Path::new(folder)).display().to_string();
        }
        for name in [&mut file.model, &mut file.search_model].into_iter().flatten() {
            let path = beside(Path::new(name));
            if path.exists() {
                *name = path.display().to_string();
            }
        }
        Ok(file)
    }
}
