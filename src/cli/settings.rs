//! Settings, resolved once: flags, then the environment, then `.env`, then the settings file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;

use super::arguments::{DeciderKind, Shared, WriterKind};
use super::console::Console;
use super::roles::{HostedDecider, Role, Roles, StandIn};
use super::services::{DECIDER_VARIABLES, JEV_MODEL_VARIABLE, Service, WRITER_VARIABLES, variable};
use super::settings_file::{File, Routing};
use super::{dotenv, search_model};
use crate::base::progress::{Progress, Update};
use crate::telemetry::{Detail, Telemetry};
use crate::trace::Archive;
use crate::{Agent, AgentBuilder, ChatDecider, Jev, Limits, OpenAi};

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
    decider_bytes: Option<usize>,
    writer_bytes: Option<usize>,
    pub(super) catalog: Option<PathBuf>,
    pub(super) route: Routing,
    otel: Option<Detail>,
    /// `None` without a home folder.
    pub(super) archive: Option<Archive>,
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
        let (decider_bytes, writer_bytes) = (file.decider.max_bytes, file.writer.max_bytes);
        for bytes in [decider_bytes, writer_bytes] {
            ensure!(bytes.is_none_or(|bytes| bytes >= MIN_BYTES), "max_bytes must be at least {MIN_BYTES}");
        }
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
            decider_bytes,
            writer_bytes,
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
            decider: embedded.unless(self.hosted_decider()?, self.decider_bytes, DECIDER_ADVICE)?,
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
        serde_json::json!([[self.decider_bytes, self.writer_bytes], sampling, self.search_model]).to_string() + &extras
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
        embedded.unless(self.writer.as_ref().map(Service::openai).transpose()?, self.writer_bytes, WRITER_VARIABLES[0])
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
        let builder = builder.on_progress(move |update| progress(update));
        Ok(match model {
            Some(model) => builder.search_model(model),
            None => builder,
        })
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
