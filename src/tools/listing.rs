//! What a server offers.

use std::collections::HashSet;

use indexmap::IndexMap;
use rmcp::ServiceError;
use rmcp::model::{ListToolsRequest, PaginatedRequestParams, Tool};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::server::Service;
use crate::text::{shorten, spoken};

const MAX_NAME_BYTES: usize = 100;
const MAX_PAGES: usize = 1_000;
const MAX_TOOLS: usize = 10_000;
const MAX_RESOURCES: usize = 100_000;

/// What each server offers, by its name.
pub(crate) type Inventory = IndexMap<String, Offer>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Offer {
    /// The name that the server gives itself.
    pub(crate) announced: String,
    pub(crate) tools: Vec<ToolInfo>,
    pub(crate) resources: Vec<String>,
    /// The folders that the user named in the server's command.
    pub(crate) folders: Vec<String>,
    /// The tools that its config keeps from any agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) excluded: Vec<String>,
    /// Whether it says that its tools may change.
    #[serde(skip)]
    pub(crate) may_change: bool,
    /// Why a list may be incomplete.
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolInfo {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
    #[serde(default)]
    pub(crate) hints: Hints,
}

/// A server's own claims about a tool.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hints {
    pub(crate) read_only: Option<bool>,
    pub(crate) destructive: Option<bool>,
    pub(crate) open_world: Option<bool>,
}

impl Hints {
    pub(crate) fn say_it_writes(&self) -> bool {
        self.read_only == Some(false) || (self.read_only.is_none() && self.destructive == Some(true))
    }
}

impl From<Tool> for ToolInfo {
    fn from(tool: Tool) -> Self {
        let hints = tool.annotations.as_ref().map(|claims| Hints {
            read_only: claims.read_only_hint,
            destructive: claims.destructive_hint,
            open_world: claims.open_world_hint,
        });
        Self {
            schema: tool.schema_as_json_value(),
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
            hints: hints.unwrap_or_default(),
        }
    }
}

/// A server that `is_needed` is needed whole, with its resources.
pub(super) async fn offer(service: &Service, is_needed: bool) -> Result<Offer, ServiceError> {
    let info = service.peer_info();
    let announced = info.as_ref().and_then(|info| info.server_info.as_ref()).map(|server| server.name.clone());
    let may_change = info.as_ref().and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true);
    let mut offer = Offer { announced: announced.unwrap_or_default(), may_change, ..Offer::default() };
    let tools = |params| async move {
        // Read one by one, so that a malformed tool does not cost the others.
        let request = ListToolsRequest { params, ..ListToolsRequest::default() };
        let page = serde_json::json!(service.send_request(request.into()).await?);
        let tools = page["tools"].as_array().ok_or(ServiceError::UnexpectedResponse)?.iter().map(|tool| {
            let name = spoken(&tool["name"]);
            let fault = |error| format!("its tool `{}` is malformed: {error}", shorten(&name, MAX_NAME_BYTES));
            (name.clone(), Tool::deserialize(tool).map_err(fault))
        });
        Ok((tools.collect(), page["nextCursor"].as_str().map(str::to_owned)))
    };
    for tool in all_pages("tools", MAX_TOOLS, tools, &mut offer.warnings).await? {
        match tool {
            Ok(tool) => offer.tools.push(tool.into()),
            Err(fault) => offer.warnings.push(fault),
        }
    }
    if info.is_some_and(|info| info.capabilities.resources.is_some()) {
        let resources = |cursor| async move {
            let page = service.list_resources(cursor).await?;
            Ok((page.resources.into_iter().map(|item| (item.name.clone(), item.name)).collect(), page.next_cursor))
        };
        match all_pages("resources", MAX_RESOURCES, resources, &mut offer.warnings).await {
            Ok(names) => offer.resources = names,
            Err(error) if is_needed => return Err(error),
            Err(error) => offer.warnings.push(format!("its resources cannot be listed: {error}")),
        }
    }
    Ok(offer)
}

/// Items by name, and the cursor of the next page.
type Page<T> = (Vec<(String, T)>, Option<String>);

/// The first item of each name. A list that would never end is cut, with a warning.
async fn all_pages<T, Reply: Future<Output = Result<Page<T>, ServiceError>>>(
    what: &str,
    most: usize,
    page: impl Fn(Option<PaginatedRequestParams>) -> Reply,
    warnings: &mut Vec<String>,
) -> Result<Vec<T>, ServiceError> {
    let (mut items, mut cursors, mut next) = (IndexMap::new(), HashSet::new(), None);
    loop {
        let (found, cursor) = page(next).await?;
        found.into_iter().for_each(|(name, item)| _ = items.entry(name).or_insert(item));
        if items.len() > most {
            items.truncate(most);
            warnings.push(format!("its list of {what} is past the limit, so only the first {most} are known"));
            break;
        }
        let Some(cursor) = cursor else { break };
        if !cursors.insert(cursor.clone()) || cursors.len() >= MAX_PAGES {
            warnings.push(format!("its list of {what} does not end, so only the first {} are known", items.len()));
            break;
        }
        next = Some(PaginatedRequestParams::default().with_cursor(Some(cursor)));
    }
    Ok(items.into_values().collect())
}
