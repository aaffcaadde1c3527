//! Lists, searches and reads the `.md` and `.txt` files of one folder.

mod folder;

use std::io;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    Annotations, CallToolResult, ContentBlock, ListResourcesResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, Role, ServerCapabilities, ServerConfig,
};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

use self::folder::Folder;
pub(crate) use self::folder::is_document;
use super::text::passages::{self, Ranking};
use super::{Bundled, introduction};

const MAX_HITS: usize = 5;
/// A passage that scores below this share of the best one is noise.
const MIN_SHARE_OF_BEST: f64 = 0.4;
const MAX_SKIPPED_NAMED: usize = 20;
const SCHEME: &str = "document:///";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A few words that the passage is likely to contain.
    #[schemars(length(min = 1))]
    query: String,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    /// The document's path inside the folder.
    name: String,
}

#[derive(Clone)]
pub(super) struct Documents(Arc<Folder>);

#[tool_router]
impl Documents {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(Folder::open(path)?)))
    }

    /// List the names of the user's documents.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_documents(&self) -> Result<String, String> {
        let listing = self.0.list()?;
        let mut lines: Vec<_> = listing.documents.iter().map(|name| format!("- {name}")).collect();
        if lines.is_empty() {
            lines.push("The folder has no documents.".into());
        }
        lines.extend(notice("Not served", &listing.skipped));
        Ok(lines.join("\n"))
    }

    /// Search all of the user's documents for words, and return the best passages.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn search_documents(&self, Parameters(search): Parameters<Search>) -> Result<CallToolResult, String> {
        let mut listing = self.0.list()?;
        let mut ranking = Ranking::new(&search.query);
        for name in &listing.documents {
            match self.0.read(name) {
                Ok(text) => {
                    for passage in passages::split(&text) {
                        ranking.add(&[name, &text[passage.clone()]], (name, passage));
                    }
                }
                Err(cause) => listing.skipped.insert(0, format!("{name} ({cause})")),
            }
        }
        let ranked = ranking.best();
        let floor = ranked.first().map_or(0.0, |(best, _)| best * MIN_SHARE_OF_BEST);
        let mut parts = Vec::new();
        let mut sources: Vec<&str> = Vec::new();
        for (_, (name, passage)) in ranked.iter().take(MAX_HITS).filter(|hit| hit.0 >= floor) {
            let text = self.read(name)?;
            let part = if passage.len() < text.len() { "part of " } else { "" };
            let passage = text.get(passage.clone()).ok_or(format!("{name} has just changed."))?;
            parts.push(format!("From {part}{name}:\n{}", passage.trim()));
            if !sources.contains(&name.as_str()) {
                sources.push(name);
            }
        }
        match ranked.len() - parts.len() {
            0 if parts.is_empty() => parts.push("No document has these words.".into()),
            0 => {}
            weaker => parts.push(format!("[Weaker matches left out: {weaker}]")),
        }
        parts.extend(notice("Not searched", &listing.skipped));
        Ok(with_sources(parts.join("\n\n"), &sources))
    }

    /// Read one of the user's documents.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn read_document(&self, Parameters(name): Parameters<Name>) -> Result<CallToolResult, String> {
        let name = self.0.resolve(&name.name)?;
        Ok(with_sources(self.read(&name)?, &[&name]))
    }

    fn read(&self, name: &str) -> Result<String, String> {
        self.0.read(name).map_err(|cause| format!("Cannot read {name}: {cause}."))
    }
}

#[tool_handler]
impl ServerHandler for Documents {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources().build();
        introduction(Bundled::Documents, capabilities)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let listing = self.0.list().map_err(|cause| ErrorData::internal_error(cause, None))?;
        let resources = listing.documents.iter().map(|name| resource(name)).collect();
        Ok(ListResourcesResult::with_all_items(resources))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let name = percent_decode_str(request.uri.trim_start_matches(SCHEME)).decode_utf8_lossy();
        let text = self.0.resolve(&name).and_then(|name| self.read(&name));
        let text = text.map_err(|cause| ErrorData::resource_not_found(cause, None))?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, &request.uri)]).into())
    }
}

fn resource(name: &str) -> Resource {
    Resource::new(format!("{SCHEME}{}", utf8_percent_encode(name, ESCAPED)), name)
}

fn with_sources(text: String, sources: &[&str]) -> CallToolResult {
    let for_the_user = Annotations::default().with_audience(vec![Role::User]);
    let link = |name: &&str| ContentBlock::ResourceLink(resource(name).with_annotations(for_the_user.clone()));
    let links = sources.iter().map(link);
    CallToolResult::success([ContentBlock::text(text)].into_iter().chain(links).collect())
}

fn notice(label: &str, skipped: &[String]) -> Option<String> {
    let named = skipped[..skipped.len().min(MAX_SKIPPED_NAMED)].join("; ");
    match skipped.len() {
        0 => None,
        1..=MAX_SKIPPED_NAMED => Some(format!("[{label}: {named}]")),
        all => Some(format!("[{label}: {named}; and {} more]", all - MAX_SKIPPED_NAMED)),
    }
}
