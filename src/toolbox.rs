//! The servers of an agent, and the tools that they offer each run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt};
use indexmap::IndexMap;
use tokio::sync::{Mutex, OnceCell};

use crate::catalog::{Catalog, Closed, Menu};
use crate::error::fault;
use crate::policy::{self, Policy};
use crate::servers::Bundled;
use crate::tools::config::Declarations;
use crate::tools::{Connections, Deadlines, Inventory};
use crate::{Error, Server};

/// The settings that a toolbox is made from.
#[derive(Clone)]
pub(crate) struct Kit {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) policy: Policy,
    /// Whether a tool without a recipe gets a drafted one.
    pub(crate) drafts: bool,
    pub(crate) deadlines: Deadlines,
    pub(crate) declared: Declarations,
    /// If any are named, only these servers run.
    pub(crate) only: Vec<String>,
}

impl Kit {
    pub(crate) fn check(&self) -> Result<(), Error> {
        for name in &self.only {
            match self.declared.get(name) {
                Some(None) => return Err(fault!("the server `{name}` is disabled in its entry")),
                None if !Bundled::is_named(name) => {
                    let known = Bundled::ALL.map(Bundled::name).into_iter().chain(self.declared.keys().map(|it| &**it));
                    return Err(fault!(
                        "there is no server `{name}`; choose among {}",
                        known.collect::<Vec<_>>().join(", ")
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn runs(&self, server: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|name| name == server)
    }

    /// The documents folder, if that server runs. Beside other servers, one that nobody `named` need not exist.
    pub(crate) fn documents(&self, named: Option<&Path>, usual: &Path) -> Result<Option<PathBuf>, Error> {
        let server = Bundled::Documents.name();
        let is_optional = named.is_none() && self.only.is_empty() && !self.declared.is_empty();
        if !self.runs(server) || self.declared.contains_key(server) || (is_optional && !usual.is_dir()) {
            return Ok(None);
        }
        check_folder(named.unwrap_or(usual)).map(Some)
    }

    /// With the bundled servers as children that run `program server NAME`.
    pub(crate) fn of_children(&self, folder: Option<PathBuf>, program: &Path) -> Toolbox {
        let child = |server: Bundled, folder: &Path| {
            let arguments = ["server".as_ref(), server.name().as_ref(), "--documents".as_ref(), folder.as_os_str()];
            Server::command(program, &arguments[..if server == Bundled::Documents { 4 } else { 2 }])
        };
        self.toolbox(folder, child, IndexMap::new())
    }

    pub(crate) fn toolbox(
        &self,
        folder: Option<PathBuf>,
        reach: impl Fn(Bundled, &Path) -> Server,
        own: IndexMap<String, Server>,
    ) -> Toolbox {
        let bundled = Bundled::ALL.into_iter().filter(|server| *server != Bundled::Documents || folder.is_some());
        let place = folder.as_deref().unwrap_or(Path::new(""));
        let mut servers: IndexMap<_, _> = bundled.map(|it| (it.name().to_owned(), reach(it, place))).collect();
        let declared = self.declared.iter().filter_map(|(name, server)| Some((name.clone(), server.clone()?)));
        servers.extend(declared.map(|(name, server)| (name, Server::declared(server))).chain(own));
        servers.retain(|name, _| self.runs(name));
        // As a task, the start outlives a run that is interrupted, and serves the next one.
        let (task, started) = Connections::start(servers, self.deadlines).remote_handle();
        let start = async move {
            tokio::spawn(task);
            started.await
        };
        Toolbox { kit: self.clone(), folder, start: Mutex::new(start.boxed()), running: OnceCell::new() }
    }
}

/// Servers that start when they are first needed.
pub(crate) struct Toolbox {
    pub(crate) kit: Kit,
    pub(crate) folder: Option<PathBuf>,
    start: Mutex<BoxFuture<'static, Connections>>,
    running: OnceCell<Connections>,
}

/// What the servers offer at one moment.
pub(crate) struct Opened<'a> {
    pub(crate) servers: &'a Connections,
    pub(crate) revision: usize,
    pub(crate) inventory: Inventory,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) menu: Menu,
    /// The servers that serve nothing.
    pub(crate) failures: Vec<String>,
    /// Those, and whatever else a user would miss.
    pub(crate) notices: Vec<String>,
}

impl Toolbox {
    /// Asks the servers afresh what they offer, since files and tools come and go.
    pub(crate) async fn open(&self) -> Result<Opened<'_>, Error> {
        let servers = self.running.get_or_init(|| async { self.start.lock().await.as_mut().await }).await;
        let revision = servers.revision();
        let (inventory, failures) = servers.inventory().await;
        let is_fatal = failures.iter().any(|failure| failure.is_fatal) || inventory.is_empty();
        let failures: Vec<_> = failures.into_iter().map(|failure| failure.message).collect();
        if is_fatal {
            return Err(Error(failures.join("\n")));
        }
        let catalog = Arc::new(self.kit.catalog.fitted(&inventory, self.kit.drafts)?);
        let menu = Menu::new(&catalog, &inventory, |action| self.kit.policy.denies(action));
        let notices = [failures.clone(), self.notices(&inventory, &menu)].concat();
        Ok(Opened { servers, revision, inventory, catalog, menu, failures, notices })
    }

    fn notices(&self, inventory: &Inventory, menu: &Menu) -> Vec<String> {
        let Kit { declared, policy, .. } = &self.kit;
        let disabled = declared.iter().filter(|(name, server)| server.is_none() && self.kit.runs(name));
        let mut notices: Vec<_> =
            disabled.map(|(name, _)| format!("the server `{name}` is disabled in its entry")).collect();
        for (name, offer) in inventory {
            notices.extend(offer.warnings.iter().map(|warning| format!("the server `{name}`: {warning}")));
            let is_bare = |tool: &str| matches!(menu.closed.get(&format!("{name}.{tool}")), Some(Closed::NoRecipe));
            if !offer.tools.is_empty() && offer.tools.iter().all(|tool| is_bare(&tool.name)) {
                notices.push(format!(
                    "no tool of `{name}` has a recipe. Add --auto-recipes, or review what `jevex catalog draft {name}` \
                     prints with the same --mcp-config"
                ));
            }
        }
        let broken = menu.closed.iter().filter(|(_, why)| matches!(why, Closed::BadSchema(_) | Closed::Misfit(_)));
        notices.extend(broken.map(|(key, why)| format!("{key} is not offered: {why}")));
        // A pattern for a server that sits this run out is no slip.
        let is_absent = |server: &str| !inventory.contains_key(server) && declared.contains_key(server);
        let is_idle = |pattern: &&String| {
            !pattern.split_once('.').is_some_and(|(server, _)| is_absent(server))
                && !menu.actions.keys().chain(menu.closed.keys()).any(|key| policy::matches(pattern, key))
        };
        let idle = policy.allow.iter().chain(&policy.deny).filter(is_idle);
        notices.extend(
            idle.map(|pattern| format!("the pattern {pattern} matches no tool; write SERVER.TOOL or 'SERVER.*'")),
        );
        notices
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.running.get().is_some_and(Connections::has_failures)
    }

    pub(crate) async fn close(self) {
        if let Some(connections) = self.running.into_inner() {
            connections.close().await;
        }
    }
}

impl Opened<'_> {
    /// A user's own recipe that does not fit is an error. Any other only closes its tool.
    pub(crate) fn check_recipes(&self) -> Result<(), Error> {
        let mut own = self.menu.closed.iter().filter(|(key, _)| self.catalog.own.contains(*key));
        match own.find(|(_, why)| matches!(why, Closed::Misfit(_))) {
            Some((key, why)) => Err(fault!("{key} cannot be used: {why}. Mend the recipe.")),
            None => Ok(()),
        }
    }
}

/// The absolute path of a documents folder.
pub(crate) fn check_folder(folder: &Path) -> Result<PathBuf, Error> {
    std::fs::read_dir(folder).and_then(|_| std::path::absolute(folder)).map_err(|error| {
        fault!("cannot open the documents folder {}: {error}. Name a folder with --documents DIR.", folder.display())
    })
}
