//! What the servers offer at one moment, and what the catalog makes of it.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use super::toolbox::Kit;
use crate::base::error::fault;
use crate::catalog::{Catalog, Menu};
use crate::tools::{Connections, Inventory};
use crate::{Error, policy};

#[derive(Clone)]
pub(super) struct Listing {
    /// When the servers were asked.
    pub(super) began: Instant,
    pub(super) revision: usize,
    /// The servers that serve nothing.
    pub(super) failures: Vec<String>,
    pub(super) fitted: Result<Arc<Fitted>, Error>,
}

pub(super) struct Fitted {
    /// As the servers gave it.
    offered: Inventory,
    pub(super) inventory: Inventory,
    pub(super) catalog: Arc<Catalog>,
    /// The catalog as a trace holds it.
    pub(super) recorded: Arc<Value>,
    pub(super) menu: Menu,
}

impl Listing {
    /// The servers nearly always offer what they did for the `last`, and then its fitting serves again.
    pub(super) async fn take(servers: &Connections, kit: &Kit, last: Option<&Self>) -> Self {
        let (began, revision) = (Instant::now(), servers.revision());
        let (offered, failures) = servers.inventory().await;
        let is_fatal = failures.iter().any(|failure| failure.is_fatal) || offered.is_empty();
        let failures: Vec<_> = failures.into_iter().map(|failure| failure.message).collect();
        let fitted = match last.map(|last| &last.fitted) {
            _ if is_fatal => Err(fault!(Server, "{}", failures.join("\n"))),
            Some(Ok(known)) if known.offered == offered => Ok(known.clone()),
            _ => Fitted::new(kit, offered).map(Arc::new),
        };
        Self { began, revision, failures, fitted }
    }
}

impl Fitted {
    fn new(kit: &Kit, offered: Inventory) -> Result<Self, Error> {
        let mut inventory = offered.clone();
        let is_drafted = |server: &String| kit.drafts || kit.drafted_servers.contains(server);
        let mut catalog = kit.catalog.fitted(&inventory, is_drafted)?;
        catalog.declare_reads(&inventory, |key| kit.reads.iter().any(|pattern| policy::matches(pattern, key)));
        catalog.add_list_query(&mut inventory)?;
        let mut menu = Menu::new(&catalog, &inventory, |action| kit.policy.denies(action));
        menu.close_false_reads();
        Ok(Self { offered, inventory, recorded: json!(catalog).into(), catalog: catalog.into(), menu })
    }
}
