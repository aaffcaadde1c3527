//! Lists, searches and reads the documents of one folder, and queries its tables.

mod edition;
mod folder;
mod formats;
mod reply;
mod search;
mod shelf;
mod tables;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

pub(crate) use self::edition::Edition;
use self::folder::Folder;
pub(crate) use self::formats::isolation::extract;
use self::formats::{Content, Format};
use self::reply::Reply;
use self::shelf::Shelf;
use self::tables::query::Query;
use self::tables::{Table, collection};
use super::notes::Place;
use super::{Bundled, introduction};
use crate::text::fold;

/// More would not fit a reply.
const MAX_READ_MB: usize = 8;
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
pub(super) struct Documents(Arc<Shelf>);

#[tool_router]
impl Documents {
    pub(super) fn open(path: &Path, extractor: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self(Arc::new(Shelf::new(Folder::open(path)?, extractor))))
    }

    /// List the names of the user's documents.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_documents(&self) -> Result<String, String> {
        let (listing, mut reply) = (self.0.folder.list()?, Reply::default());
        for name in &listing.documents {
            reply.say(&format!("- {name}"));
        }
        if reply.is_empty() {
            reply.say("The folder has no documents.");
        }
        reply.name_skipped("Not served", &listing.skipped);
        Ok(reply.into_text())
    }

    /// Search all of the user's documents for words, and return the best passages.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn search_documents(&self, Parameters(search): Parameters<Search>) -> Result<CallToolResult, String> {
        search::search(&self.0, &search.query).map(Into::into)
    }

    /// Read one of the user's documents.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn read_document(&self, Parameters(name): Parameters<Name>) -> Result<CallToolResult, String> {
        let (name, content) = self.content(&name.name)?;
        let mut reply = Reply::default();
        for section in &content.sections {
            let Err(fault) = Table::of(&name, &content, section).and_then(|table| table.describe(&mut reply)) else {
                continue;
            };
            check_length(&name, &content)?;
            if let Place::Row(_) = section.place {
                reply.begin(&format!("[{} is not read as a table: {fault}]", Table::name(&name, section)));
            }
            reply.quote(&Table::name(&name, section), &content.text[section.span.clone()], section.place.clone());
        }
        Ok(reply.into())
    }

    /// Filter, group, sort or total the rows of a table exactly. A pattern such as invoices/* is a table with a row for each file.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn query_table(&self, Parameters(query): Parameters<Query>) -> Result<CallToolResult, String> {
        let listing = self.0.folder.list()?;
        if query.table.contains('*') && !listing.documents.contains(&query.table) {
            let table = Table::of_files(&self.0, &query.table, &listing.documents, &listing.skipped)?;
            return query.run(&table).map(Into::into);
        }
        let in_workbook = |at: &usize| Format::of(&query.table[..*at]) == Some(Format::Xlsx);
        let split = query.table.match_indices('#').map(|(at, _)| at).find(in_workbook);
        let (file, sheet) =
            split.map_or((&*query.table, None), |at| (&query.table[..at], Some(fold(&query.table[at + 1..]))));
        let (name, content) = self.content(file)?;
        let section = match content.sections.as_slice() {
            [only] => only,
            all => all.iter().find(|it| it.sheet.as_deref().map(fold) == sheet).ok_or_else(|| {
                let names: Vec<_> = all.iter().map(|section| Table::name(&name, section)).collect();
                format!("{name} has {} sheets with cells. Name one: {}.", all.len(), names.join(", "))
            })?,
        };
        let table = Table::of(&name, &content, section).map_err(|cause| format!("Cannot query {name}: {cause}."))?;
        query.run(&table).map(Into::into)
    }

    /// The listed name that `name` stands for, and that document.
    fn content(&self, name: &str) -> Result<(String, Arc<Content>), String> {
        let name = self.0.folder.resolve(name)?;
        let content = self.0.open(&name).map_err(|cause| format!("Cannot read {name}: {cause}."))?;
        Ok((name, content))
    }
}

fn check_length(name: &str, content: &Content) -> Result<(), String> {
    match content.text.len() > MAX_READ_MB << 20 {
        true => Err(format!("Cannot read {name} whole: its text is larger than {MAX_READ_MB} MB. Search it instead.")),
        false => Ok(()),
    }
}

#[tool_handler]
impl ServerHandler for Documents {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources().build();
        introduction(Bundled::Documents, capabilities)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let documents = self.0.folder.list().map(|listing| listing.documents).unwrap_or_default();
        let may_have_tables = documents.len() >= collection::MIN_FILES
            || documents.iter().filter_map(|name| Format::of(name)).any(Format::may_be_a_table);
        let mut tools = Self::tool_router().list_all();
        tools.retain(|tool| may_have_tables || tool.name != "query_table");
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let listing = self.0.folder.list().map_err(|cause| ErrorData::internal_error(cause, None))?;
        let resources = listing.documents.iter().map(|name| resource(name)).collect();
        Ok(ListResourcesResult::with_all_items(resources))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let name = percent_decode_str(request.uri.trim_start_matches(SCHEME)).decode_utf8_lossy();
        let text = self.content(&name).and_then(|(name, it)| check_length(&name, &it).map(|()| it.text.clone()));
        let text = text.map_err(|cause| ErrorData::resource_not_found(cause, None))?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, &request.uri)]).into())
    }
}

fn resource(name: &str) -> Resource {
    Resource::new(format!("{SCHEME}{}", utf8_percent_encode(name, ESCAPED)), name)
}
