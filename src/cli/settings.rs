//! Settings, resolved once: flags, then the environment, then `.env`, then the settings file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use serde::Deserialize;

use super::arguments::{DeciderKind, Shared, WriterKind};
use super::console::Console;
use super::dotenv;
use super::roles::{HostedDecider, Role, Roles, StandIn};
use super::services::{DECIDER_VARIABLES, Service, WRITER_VARIABLES, seconds};
use crate::catalog::Catalog;
use crate::files::read_file;
use crate::policy::Policy;
use crate::progress::{Progress, Update};
use crate::run::{Limits, Shadow};
use crate::toolbox::{Kit, Toolbox};
use crate::tools::{Deadlines, config};
use crate::trace::Archive;
use crate::{Agent, ChatDecider, Jev, OpenAi};

const KIND_VARIABLE: &str = "JEVEX_DECIDER";
const DECIDER_ADVICE: &str = "TYPESAFE_API_KEY, or OPENAI_API_KEY with --decider openai";
const TRACES_MB: u64 = 500;

pub(super) struct Settings {
    /// The folder of documents, if one was named.
    documents: Option<PathBuf>,
    /// False to go on with a run that had no folder.
    pub(super) reads_documents: bool,
    pub(super) limits: Limits,
    pub(super) kit: Kit,
    /// The settings file, if there is one.
    pub(super) file: Option<PathBuf>,
    /// `None` is the embedded model.
    decider: Option<Service>,
    decider_kind: Option<DeciderKind>,
    writer: Option<Service>,
    model: Option<String>,
    pub(super) catalog: Option<PathBuf>,
    pub(super) route: Routing,
    /// `None` without a home folder.
    pub(super) archive: Option<Archive>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Routing {
    pub(super) threshold: Option<f64>,
    pub(super) jev_timeout_ms: Option<u64>,
    pub(super) keep: Vec<String>,
    pub(super) needs: HashMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    documents: Option<PathBuf>,
    catalog: Option<PathBuf>,
    model: Option<String>,
    max_steps: Option<usize>,
    min_confidence: Option<f64>,
    timeout: Option<f64>,
    mcp_config: Option<PathBuf>,
    servers: serde_json::Map<String, serde_json::Value>,
    server_timeout: Option<f64>,
    auto_recipes: bool,
    check_claims: Option<bool>,
    allow: Vec<String>,
    deny: Vec<String>,
    traces: Option<PathBuf>,
    traces_mb: Option<u64>,
    decider: Service,
    writer: Service,
    route: Routing,
}

impl Settings {
    pub(super) fn resolve(flags: &Shared) -> Result<Self> {
        let own = dirs::config_dir().map(|folder| folder.join("jevex/config.toml")).filter(|path| path.exists());
        let path = flags.place.config.clone().or(own);
        let file = path.as_deref().map(File::read).transpose()?.unwrap_or_default();
        let dotenv =
            dotenv::read(Path::new(".env"), &[&DECIDER_VARIABLES[..], &WRITER_VARIABLES, &[KIND_VARIABLE]].concat())?;
        let defaults = Limits::default();
        let limits = flags.limits_over(Limits {
            max_steps: file.max_steps.unwrap_or(defaults.max_steps),
            min_confidence: file.min_confidence.unwrap_or(defaults.min_confidence),
            timeout_seconds: file.timeout.unwrap_or(defaults.timeout_seconds),
            check_claims: file.check_claims,
            ..defaults
        })?;
        let mut kit = file.kit(flags, path.as_deref())?;
        for name in [DECIDER_VARIABLES[0], WRITER_VARIABLES[0]] {
            kit.keys.add(&std::env::var(name).unwrap_or_default());
            kit.keys.add(dotenv.get(name).map_or("", String::as_str));
        }
        for service in [&file.decider, &file.writer] {
            kit.keys.add(service.api_key.as_deref().unwrap_or_default());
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
        let traces = file.traces.or_else(|| Some(crate::files::state_folder()?.join("traces")));
        Ok(Self {
            kit,
            archive: traces
                .map(|folder| Archive::new(folder, file.traces_mb.unwrap_or(TRACES_MB).saturating_mul(1 << 20))),
            documents: flags.place.documents.clone().or(file.documents),
            reads_documents: true,
            limits,
            file: path,
            decider,
            decider_kind,
            writer: writer(flags.writer.map(|kind| kind == WriterKind::Openai))?,
            model: flags.model.clone().or(file.model),
            catalog: flags.place.catalog.clone().or(file.catalog),
            route: file.route,
        })
    }

    pub(super) fn roles(&self, progress: Progress) -> Result<Roles> {
        self.decider.iter().chain(&self.writer).for_each(|service| service.warn(&progress));
        let embedded = StandIn::new(self.model.as_deref(), progress.clone());
        let roles = Roles {
            decider: embedded.unless(self.hosted_decider()?, DECIDER_ADVICE)?,
            writer: embedded.unless(self.writer.as_ref().map(Service::openai).transpose()?, WRITER_VARIABLES[0])?,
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
    pub(super) fn agent(&self, shadow: Option<&Path>, console: &Console) -> Result<Agent> {
        let roles = self.roles(console.progress())?;
        console.say(&roles.to_string());
        let toolbox = self.toolbox()?;
        if toolbox.folder.is_none() && self.kit.declared.is_empty() && self.kit.policy.servers.is_empty() {
            console.say("No documents are read. To ask about a folder, name it with --documents.");
        }
        Ok(Agent {
            decider: roles.decider(),
            writer: roles.writer(),
            toolbox,
            limits: self.limits,
            person: console.person(),
            shadow: shadow.map(|pack| Shadow::load(pack, &self.kit.catalog)).transpose()?,
        })
    }

    pub(super) fn with_writer_model(mut self, model: Option<String>) -> Self {
        self.writer.iter_mut().zip(model).for_each(|(service, model)| service.set_model(model));
        self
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
        self.decider.iter().for_each(|service| service.warn(&progress));
        StandIn::new(self.model.as_deref(), progress).unless(self.hosted_decider()?, DECIDER_ADVICE)
    }

    /// With the bundled servers as children of this program.
    pub(super) fn toolbox(&self) -> Result<Toolbox> {
        self.kit.check()?;
        let program = std::env::current_exe().context("cannot find this program, to start its servers")?;
        let folder =
            self.reads_documents.then(|| self.kit.documents(self.documents.as_deref(), Path::new("documents")));
        Ok(self.kit.of_children(folder.transpose()?.flatten(), &program))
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
    fn kit(&self, flags: &Shared, path: Option<&Path>) -> Result<Kit> {
        let place = &flags.place;
        let mut declared =
            path.map(|path| config::declare(self.servers.clone(), &Default::default(), path)).unwrap_or_default();
        for file in self.mcp_config.iter().chain(&place.mcp_config) {
            declared.extend(config::read(file)?);
        }
        let listed = |lists: &[&Vec<String>]| {
            lists.iter().copied().flatten().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        };
        let (allow, deny) = (listed(&[&self.allow, &flags.allow]), listed(&[&self.deny, &place.deny]));
        let wait = seconds(place.server_timeout.or(self.server_timeout))?;
        Ok(Kit {
            catalog: Arc::new(Catalog::load(place.catalog.as_ref().or(self.catalog.as_ref()).map(PathBuf::as_path))?),
            policy: Policy { allow, deny, dry_run: flags.dry_run, servers: listed(&[&place.servers]) },
            drafts: place.auto_recipes || self.auto_recipes,
            deadlines: wait.map_or_else(Deadlines::default, |wait| Deadlines { start: wait, call: wait }),
            declared,
            own_denials: listed(&[&place.deny]),
            keys: Default::default(),
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let text = read_file(path).with_context(|| format!("cannot read the settings in {}", path.display()))?;
        // The parser's full message would show the line, which may hold a key.
        let mut file: Self = toml::from_str(&text).map_err(|error| {
            let line = crate::text::line_of(&text, error.span().unwrap_or_default().start);
            anyhow!("line {line} of {}: {}", path.display(), error.message())
        })?;
        let beside = |name: &Path| crate::files::named_in(path, name);
        file.documents = file.documents.as_deref().map(beside);
        file.traces = file.traces.as_deref().map(beside);
        file.catalog = file.catalog.as_deref().map(beside);
        file.mcp_config = file.mcp_config.as_deref().map(beside);
        let model_file = file.model.as_ref().map(|model| beside(Path::new(model))).filter(|model| model.exists());
        file.model = model_file.map(|model| model.display().to_string()).or(file.model);
        Ok(file)
    }
}
