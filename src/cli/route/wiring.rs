//! Turns flags and settings into a router and a gateway.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::{Deciding, Proxy, RouteDecider, Serving};
use crate::Decider;
use crate::access::Access;
use crate::base::progress::Progress;
use crate::cli::arguments::{DeciderKind, Place, Shared};
use crate::cli::console::Console;
use crate::cli::search_model;
use crate::cli::services::variable;
use crate::cli::settings::Settings;
use crate::gateway::log::{Log, LogFile};
use crate::gateway::proxy::{Gateway, Pins, Upstream};
use crate::gateway::service::Service;
use crate::route::{Embeddings, Router, RouterBuilder};

const CHECK_TIMEOUT: Duration = Duration::from_secs(30);
/// The first turn on a new catalogue waits until each of its tools has a vector.
const EMBEDDINGS_TIMEOUT: Duration = Duration::from_secs(120);

/// Who waits for a decision.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// A live agent, which works on without one.
    Gateway,
    Service,
    /// A program that holds the router itself, and so takes embeddings if there is no key.
    Program,
    /// Nobody, so a slow reply still counts.
    Check,
}

pub(super) fn check_threshold(threshold: Option<f64>) -> Result<()> {
    ensure!(threshold.is_none_or(|it| (0.0..=1.0).contains(&it)), "--threshold must be from 0 to 1, such as 0.3");
    Ok(())
}

pub(super) fn state_folder() -> Result<PathBuf> {
    crate::base::files::state_folder().context("there is no home folder")
}

pub(super) fn default_log() -> Result<PathBuf> {
    Ok(state_folder()?.join("route.jsonl"))
}

impl Deciding {
    pub(super) async fn router(&self, pace: Pace, console: &Console) -> Result<Router> {
        let (catalog, config, search_model) = (self.catalog.clone(), self.config.clone(), self.search_model.clone());
        let kind = self.decider.map(|decider| match decider {
            RouteDecider::Jev => DeciderKind::Jev,
            RouteDecider::Openai => DeciderKind::Openai,
            RouteDecider::Embeddings => DeciderKind::Local,
        });
        let place = Place { catalog, config, search_model, ..Place::default() };
        let settings = Settings::resolve(&Shared { place, decider: kind, ..Shared::default() })?;
        let advice = "Add --decider embeddings, which needs no key, or set TYPESAFE_API_KEY or TYPESAFE_BASE_URL.";
        let embeds = settings.decider_kind == Some(DeciderKind::Local)
            || (pace == Pace::Program && !settings.has_hosted_decider());
        let (decider, timeout): (Option<Arc<dyn Decider>>, _) = if embeds {
            let name = settings.search_model.as_deref().filter(|name| *name != "none").unwrap_or("default");
            let folder = search_model::named(name, console).await?.context("name a model with --search-model")?;
            (Some(Arc::new(Embeddings::load(folder)?)), Some(EMBEDDINGS_TIMEOUT))
        } else if settings.has_hosted_decider() {
            (Some(settings.decider(console.progress())?.shared()), (pace == Pace::Check).then_some(CHECK_TIMEOUT))
        } else if pace == Pace::Gateway {
            console.say(&format!("There is no hosted decider, so every tool passes. {advice}"));
            (None, None)
        } else {
            bail!("there is no hosted decider. {advice}")
        };
        let own = settings.route;
        let timeout = self
            .jev_timeout_ms
            .or(own.jev_timeout_ms.filter(|_| timeout.is_none()))
            .map(Duration::from_millis)
            .or(timeout);
        let in_environment = variable("JEVEX_ROUTE_KEEP").unwrap_or_default();
        let keep = self.keep.iter().chain(&own.keep).map(String::as_str).chain(in_environment.split_terminator(','));
        let needs = own.needs.iter().flat_map(|(tool, all)| all.iter().map(move |needed| (tool, needed)));
        let builder = keep.fold(RouterBuilder::new(decider), RouterBuilder::keep);
        let mut builder = needs.fold(builder, |builder, (tool, needed)| builder.needs(tool, needed));
        if let Some(threshold) = self.threshold.or(own.threshold) {
            builder = builder.threshold(threshold);
        }
        if let Some(folder) = settings.catalog {
            builder = builder.catalog(folder);
        }
        if let Some(timeout) = timeout {
            builder = builder.timeout(timeout);
        }
        Ok(builder.build()?)
    }
}

impl Proxy {
    /// `notices` hears what happens while it serves.
    pub(super) async fn gateway(
        &self,
        upstream: &str,
        access: Access,
        notices: Progress,
        console: &Console,
    ) -> Result<Arc<Gateway>> {
        // Its name is not shown, in case it is the key itself.
        let unset = "the variable that --upstream-key-env names is not set";
        let key = self.upstream_key_env.as_deref().map(|name| variable(name).context(unset)).transpose()?;
        let upstream = Upstream::new(upstream, key, self.upstream_key_header.clone())?;
        let router = self.serving.deciding.router(Pace::Gateway, console).await?;
        let log = self.serving.log(notices, console)?;
        let pins = state_folder().ok().and_then(|folder| Pins::open(folder.join("pins")).ok());
        Ok(Gateway::new(router, self.mode, upstream, access, log, pins))
    }
}

impl Serving {
    pub(super) async fn service(&self, console: &Console) -> Result<Arc<Service>> {
        Ok(Service::new(self.deciding.router(Pace::Service, console).await?, self.log(console.progress(), console)?))
    }

    pub(in super::super) async fn in_program(&self, console: &Console) -> Result<Arc<Service>> {
        let log = match self.log {
            Some(_) => self.log(console.progress(), console)?,
            None => Log::new(None, console.progress()),
        };
        Ok(Service::new(self.deciding.router(Pace::Program, console).await?, log))
    }

    fn log(&self, notices: Progress, console: &Console) -> Result<Log> {
        let file = match &self.log {
            Some(path) => {
                Some(LogFile::open(path, true).with_context(|| format!("cannot open the log {}", path.display()))?)
            }
            None => open_default_log()
                .inspect_err(|error| console.say(&format!("No log is kept: {error:#}. Name one with --log.")))
                .ok(),
        };
        Ok(Log::new(file, notices))
    }
}

fn open_default_log() -> Result<LogFile> {
    std::fs::create_dir_all(state_folder()?)?;
    Ok(LogFile::open(&default_log()?, false)?)
}
