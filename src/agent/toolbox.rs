//! The servers of an agent, and the tools that they offer each run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use futures::future::RemoteHandle;
use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::Mutex;

use super::listing::{Fitted, Listing};
use crate::base::error::fault;
use crate::base::progress::Progress;
use crate::base::secrets::Secrets;
use crate::catalog::{Catalog, Closed, Menu, Risk};
use crate::policy::{self, Policy};
use crate::servers::{Bundled, Origins};
use crate::tools::config::Declarations;
use crate::tools::recording::{Playback, Recording};
use crate::tools::{Call, Connections, Deadlines, Inventory};
use crate::{Error, Reason, Server};

/// The settings that a toolbox is made from.
#[derive(Clone)]
pub(crate) struct Kit {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) policy: Policy,
    /// Whether a tool without a recipe gets a drafted one.
    pub(crate) drafts: bool,
    /// The servers for which that holds in any case.
    pub(crate) drafted_servers: Vec<String>,
    /// The patterns of the tools that the user has declared reads.
    pub(crate) reads: Vec<String>,
    /// What to tell a user whose `{server}` wants a login.
    pub(crate) login_advice: String,
    pub(crate) deadlines: Deadlines,
    pub(crate) declared: Declarations,
    /// The denials that were given for this very run, unlike those that serve for any.
    pub(crate) own_denials: Vec<String>,
    /// The models' keys, which a server may come across in a file.
    pub(crate) keys: Secrets,
    pub(crate) progress: Option<Progress>,
    /// What stands in for the documents and the declared servers.
    pub(crate) recording: Arc<Recording>,
}

impl Kit {
    pub(crate) fn bundled() -> Result<Self, Error> {
        Ok(Self {
            catalog: Catalog::load(None)?.into(),
            policy: Policy::default(),
            drafts: false,
            drafted_servers: Vec::new(),
            reads: Vec::new(),
            login_advice: String::new(),
            deadlines: Deadlines::default(),
            declared: Declarations::default(),
            own_denials: Vec::new(),
            keys: Secrets::default(),
            progress: None,
            recording: Arc::default(),
        })
    }

    /// Checks the list of servers. `is_own` knows those that are neither bundled nor declared.
    pub(crate) fn check(&self, is_own: impl Fn(&str) -> bool) -> Result<(), Error> {
        for name in
            self.policy.servers.iter().filter(|name| !is_own(name) && !self.recording.servers.contains_key(*name))
        {
            match self.declared.get(name) {
                Some(None) => return Err(fault!(Settings, "the server `{name}` is disabled in its config")),
                None if !Bundled::is_named(name) => {
                    let known = Bundled::ALL.map(Bundled::name).into_iter().chain(self.declared.keys().map(|it| &**it));
                    return Err(fault!(
                        Settings,
                        "there is no server `{name}`; choose among {}",
                        known.collect::<Vec<_>>().join(", ")
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn runs(&self, server: &str) -> bool {
        self.policy.servers.is_empty() || self.policy.servers.iter().any(|name| name == server)
    }

    /// The documents folder, if that server runs. One that nobody `named` need not exist.
    pub(crate) fn documents(&self, named: Option<&Path>, usual: &Path) -> Result<Option<PathBuf>, Error> {
        let server = Bundled::Documents.name();
        let is_optional = named.is_none() && self.policy.servers.is_empty();
        if !self.runs(server) || self.declared.contains_key(server) || (is_optional && !usual.is_dir()) {
            return Ok(None);
        }
        check_folder(named.unwrap_or(usual)).map(Some)
    }

    pub(crate) fn toolbox(
        &self,
        origins: Origins,
        reach: impl Fn(Bundled, &Origins) -> Server,
        own: IndexMap<String, Server>,
    ) -> Toolbox {
        let bundled = Bundled::ALL.into_iter().filter(|server| *server != Bundled::Documents || !origins.is_empty());
        let mut servers: IndexMap<_, _> = bundled.map(|it| (it.name().to_owned(), reach(it, &origins))).collect();
        let declared = self.declared.iter().filter_map(|(name, server)| Some((name.clone(), server.clone()?)));
        servers.extend(declared.map(|(name, server)| (name, Server::declared(server))).chain(own));
        servers.retain(|name, _| self.runs(name));
        let mut servers = Connections::new(servers, self.deadlines, self.keys.clone());
        (servers.progress, servers.login_advice) = (self.progress.clone(), self.login_advice.clone());
        servers.playback = Playback::new(self.recording.clone());
        Toolbox {
            kit: self.clone(),
            origins,
            servers: servers.into(),
            starting: Mutex::default(),
            latest: Mutex::default(),
        }
    }
}

/// Servers that start when they are first needed.
pub(crate) struct Toolbox {
    pub(crate) kit: Kit,
    pub(crate) origins: Origins,
    servers: Arc<Connections>,
    /// As a task, a start outlives a run that is interrupted, and serves the next one.
    starting: Mutex<Option<RemoteHandle<()>>>,
    latest: Mutex<Option<Listing>>,
}

/// What the servers offer at one moment.
pub(crate) struct Opened<'a> {
    pub(crate) servers: &'a Connections,
    pub(crate) revision: usize,
    pub(crate) inventory: Inventory,
    pub(crate) catalog: Arc<Catalog>,
    pub(super) recorded: Arc<Value>,
    pub(crate) menu: Menu,
    /// The servers that serve nothing.
    pub(crate) failures: Vec<String>,
    /// Those, and whatever else a user would miss.
    pub(crate) notices: Vec<(String, Option<Reason>)>,
}

impl Toolbox {
    /// Asks the servers afresh what they offer, since files and tools come and go.
    pub(crate) async fn open(&self) -> Result<Opened<'_>, Error> {
        self.start().await;
        let (asked, servers) = (Instant::now(), &*self.servers);
        let mut latest = self.latest.lock().await;
        // Runs that have waited here side by side share the next listing, which is as fresh as one of their own.
        let listing = match &*latest {
            Some(listing) if listing.began > asked => listing.clone(),
            last => Listing::take(servers, &self.kit, last.as_ref()).await,
        };
        *latest = Some(listing.clone());
        drop(latest);
        let Listing { revision, failures, fitted, .. } = listing;
        let Fitted { inventory, catalog, recorded, menu, .. } = &*fitted?;
        let mut notices: Vec<_> = failures.iter().map(|failure| (failure.clone(), Some(Reason::Server))).collect();
        notices.extend(self.notices(inventory, menu));
        Ok(Opened {
            servers,
            revision,
            inventory: inventory.clone(),
            catalog: catalog.clone(),
            recorded: recorded.clone(),
            menu: menu.clone(),
            failures,
            notices,
        })
    }

    /// The same as [`open`](Self::open), unless a recipe or a denial has a slip with which no run may begin.
    pub(crate) async fn open_checked(&self) -> Result<Opened<'_>, Error> {
        let opened = self.open().await?;
        opened.check_recipes()?;
        self.check_denials(&opened)?;
        Ok(opened)
    }

    async fn start(&self) {
        let mut starting = self.starting.lock().await;
        let begin = || {
            let servers = self.servers.clone();
            let (task, handle) = async move { servers.start().await }.remote_handle();
            tokio::spawn(task);
            handle
        };
        starting.get_or_insert_with(begin).await;
        *starting = None;
    }

    /// A denial that misses its tool by a slip would leave that tool on offer.
    pub(crate) fn check_denials(&self, Opened { inventory, menu, .. }: &Opened<'_>) -> Result<(), Error> {
        let is_mistyped = |pattern: &str| match pattern.split_once('.') {
            None => true,
            Some((server, tool)) => {
                let is_elsewhere = || menu.actions.keys().any(|key| key.split_once('.').is_some_and(|it| it.1 == tool));
                inventory.contains_key(server) || is_elsewhere()
            }
        };
        // Some servers add tools after a login. A name that is like none of today's may be one of those.
        let may_come = |pattern: &str| {
            let Some((offer, tool)) =
                pattern.split_once('.').and_then(|(server, tool)| Some((inventory.get(server)?, tool)))
            else {
                return false;
            };
            let tool = tool.to_lowercase().replace('*', "");
            let is_like = |known: String| {
                known.contains(&tool) || tool.contains(&known) || strsim::levenshtein(&known, &tool) <= 3
            };
            offer.may_change && !offer.tools.iter().map(|known| known.name.to_lowercase()).any(is_like)
        };
        for pattern in self.kit.policy.deny.iter().filter(|it| self.is_idle(it, inventory, menu) && !may_come(it)) {
            if self.kit.own_denials.contains(pattern) || (is_mistyped(pattern) && !pattern.starts_with('*')) {
                return Err(fault!(
                    Denial,
                    "the denial {pattern} matches no tool, so it would stop nothing. Write SERVER.TOOL or 'SERVER.*'."
                ));
            }
        }
        Ok(())
    }

    /// Whether a pattern matches no tool. One for a server that sits this run out, or for a bundled tool that does, is no slip.
    fn is_idle(&self, pattern: &str, inventory: &Inventory, menu: &Menu) -> bool {
        let is_absent = |server: &str| !inventory.contains_key(server) && self.kit.declared.contains_key(server);
        let mut known = menu.actions.keys().chain(menu.closed.keys()).chain(self.kit.catalog.recipes.keys());
        !pattern.split_once('.').is_some_and(|(server, _)| is_absent(server))
            && !known.any(|key| policy::matches(pattern, key))
    }

    fn notices(&self, inventory: &Inventory, menu: &Menu) -> Vec<(String, Option<Reason>)> {
        let (Kit { declared, policy, .. }, mut notices) = (&self.kit, Vec::new());
        for (name, _) in declared.iter().filter(|(name, server)| server.is_none() && self.kit.runs(name)) {
            notices.push((format!("the server `{name}` is disabled in its config"), None));
        }
        for (name, offer) in inventory {
            notices.extend(offer.warnings.iter().map(|warning| (format!("the server `{name}`: {warning}"), None)));
            let is_bare = |tool: &str| matches!(menu.closed.get(&format!("{name}.{tool}")), Some(Closed::NoRecipe));
            if !offer.tools.is_empty() && offer.tools.iter().all(|tool| is_bare(&tool.name)) {
                notices.push((format!("no tool of `{name}` has a recipe."), Some(Reason::NoRecipes)));
            }
        }
        for (key, why) in menu.closed.iter().filter(|(_, why)| matches!(why, Closed::BadSchema(_) | Closed::Misfit(_)))
        {
            notices.push((format!("{key} is not offered: {why}"), None));
        }
        for (key, _) in menu.actions.iter().filter(|(_, action)| action.recipe.outdated) {
            notices.push((format!("{key} has changed since its recipe was reviewed."), Some(Reason::Outdated)));
        }
        let ruled = policy.rules.iter().flat_map(|rule| [&rule.tool].into_iter().chain(&rule.from));
        let patterns = policy.allow.iter().chain(&policy.deny).chain(&self.kit.reads).chain(ruled);
        for pattern in patterns.filter(|it| self.is_idle(it, inventory, menu)) {
            notices.push((format!("the pattern {pattern} matches no tool; write SERVER.TOOL or 'SERVER.*'"), None));
        }
        for key in
            self.kit.reads.iter().filter(|key| menu.actions.get(*key).is_some_and(|it| it.recipe.risk != Risk::Read))
        {
            notices.push((
                format!("{key} is not taken for a read, since its server or its recipe says that it writes"),
                None,
            ));
        }
        for rule in &policy.rules {
            let name = rule.argument.split('.').next().unwrap_or_default();
            if menu.actions.get(&rule.tool).is_some_and(|action| !action.parameters.contains_key(name)) {
                notices.push((format!("a rule names `{name}`, which is no argument of {}", rule.tool), None));
            }
        }
        notices
    }

    /// Why each server that is down is so.
    pub(crate) fn failures(&self) -> Vec<String> {
        self.servers.failures()
    }

    /// The calls for which the recording had no result.
    pub(crate) fn unrecorded(&self) -> Vec<Call> {
        self.servers.playback.missed()
    }

    pub(crate) async fn close(&self) {
        *self.starting.lock().await = None;
        self.servers.close().await;
    }
}

impl Opened<'_> {
    /// A user's own recipe that does not fit is an error. Any other only closes its tool.
    pub(crate) fn check_recipes(&self) -> Result<(), Error> {
        let mut own = self.menu.closed.iter().filter(|(key, _)| self.catalog.own.contains(*key));
        match own.find(|(_, why)| matches!(why, Closed::Misfit(_))) {
            Some((key, why)) => Err(fault!(Catalog, "{key} cannot be used: {why}. Mend the recipe.")),
            None => Ok(()),
        }
    }
}

/// The absolute path of a documents folder.
pub(crate) fn check_folder(folder: &Path) -> Result<PathBuf, Error> {
    std::fs::read_dir(folder)
        .and_then(|_| std::path::absolute(folder))
        .map_err(|error| fault!(Documents, "cannot open the documents folder {}: {error}.", folder.display()))
}

/// The same for a document that is given by itself.
pub(crate) fn check_file(file: &Path) -> Result<PathBuf, Error> {
    let check = || match file.metadata()? {
        about if about.is_file() => std::fs::File::open(file).and_then(|_| std::path::absolute(file)),
        about if about.is_dir() => Err(std::io::Error::other("it is a folder")),
        _ => Err(std::io::Error::other("it is no plain file")),
    };
    check().map_err(|error| fault!(Settings, "cannot open the file {}: {error}.", file.display()))
}
