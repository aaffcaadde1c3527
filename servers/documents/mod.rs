//! Lists, searches, reads and compares the documents of one folder, and queries its tables.

mod comparison;
mod document;
mod edition;
mod folder;
mod formats;
mod grid;
mod headings;
mod lists;
mod origins;
mod queries;
mod reader;
mod reading;
mod reply;
mod search;
mod shelf;
mod tables;

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, ListResourcesResult, PaginatedRequestParams, ProgressNotificationParam, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

pub(crate) use self::edition::Edition;
use self::folder::Folder;
pub(crate) use self::formats::isolation::extract;
pub(crate) use self::lists::List;
pub(crate) use self::origins::Origins;
pub(crate) use self::reader::Reader;
use self::reading::{Wanted, check_length};
use self::reply::Reply;
use self::search::meaning::Meaning;
use self::shelf::Shelf;
use self::tables::query::Query;
use super::{Bundled, Setup, introduction};

/// How often a slow call says how far it has come.
const PROGRESS: Duration = Duration::from_millis(400);
const SCHEME: &str = "document:///";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A few words that the passage is likely to contain.
    #[schemars(length(min = 1))]
    query: String,
    /// The one document to search, if not all.
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// The path of the earlier document.
    first: String,
    /// The path of the later one.
    second: String,
}

#[derive(Deserialize, JsonSchema)]
struct Sql {
    /// The query. Tables and columns stand in double quotes, and `row` is a row's place in its table.
    sql: String,
}

#[derive(Clone)]
pub(super) struct Documents {
    shelf: Arc<Shelf>,
    meaning: Option<Arc<Meaning>>,
}

type Context = RequestContext<RoleServer>;

#[tool_router]
impl Documents {
    pub(super) fn open(Setup { origins, parser, search_model }: Setup) -> io::Result<Self> {
        let meaning = search_model.map(|model| Meaning::new(model, &origins.folder.clone().unwrap_or_default()).into());
        Ok(Self { shelf: Shelf::new(Folder::open(&origins)?, parser).into(), meaning })
    }

    /// List the names of the user's documents.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_documents(&self) -> Result<String, String> {
        let (listing, mut reply) = (self.shelf.folder.list()?, Reply::default());
        for name in &listing.documents {
            reply.say(&format!("- {name}"));
        }
        match listing.documents.len() {
            0 => reply.say("The folder has no documents."),
            1 => {}
            count => reply.say(&format!("[{count} documents]")),
        }
        reply.name_skipped("Not served", &Vec::from_iter(listing.skipped.iter().map(ToString::to_string)));
        Ok(reply.into_parts().0)
    }

    /// Search all of the user's documents for words, and return the best passages.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn search_documents(
        &self,
        Parameters(search): Parameters<Search>,
        context: Context,
    ) -> Result<CallToolResult, String> {
        let Search { query, name } = search;
        self.slowly(context, move |it| search::search(&it.shelf, it.meaning.as_deref(), &query, name.as_deref())).await
    }

    /// Read one of the user's documents: all of it, some pages, or a section.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn read_document(&self, Parameters(wanted): Parameters<Wanted>) -> Result<CallToolResult, String> {
        reading::read(&self.shelf, &wanted).map(Into::into)
    }

    /// List every difference between the texts of two documents, with its places.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn compare_documents(
        &self,
        Parameters(pair): Parameters<Pair>,
        context: Context,
    ) -> Result<CallToolResult, String> {
        self.slowly(context, move |it| comparison::compare(&it.shelf, &pair.first, &pair.second)).await
    }

    /// Filter, group, sort or total the rows of a table exactly. A pattern such as invoices/* is a table with a row for each file.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn query_table(
        &self,
        Parameters(query): Parameters<Query>,
        context: Context,
    ) -> Result<CallToolResult, String> {
        self.slowly(context, move |it| queries::built(&it.shelf, &query)).await
    }

    /// Run one SQLite SELECT on the tables of the documents, such as SELECT "Region", SUM("Amount") FROM "orders.csv" GROUP BY 1.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn query_sql(&self, Parameters(query): Parameters<Sql>, context: Context) -> Result<CallToolResult, String> {
        self.slowly(context, move |it| queries::written(&it.shelf, &query.sql)).await
    }

    /// Does `work` on another thread, and meanwhile tells the client how many files have been read.
    async fn slowly(
        &self,
        context: Context,
        work: impl FnOnce(&Self) -> Result<Reply, String> + Send + 'static,
    ) -> Result<CallToolResult, String> {
        self.shelf.expect(0);
        let (this, mut told) = (self.clone(), 0);
        let mut working = tokio::task::spawn_blocking(move || work(&this));
        loop {
            if let Ok(done) = tokio::time::timeout(PROGRESS, &mut working).await {
                return done.map_err(|error| error.to_string())?.map(Into::into);
            }
            let (done, total) = self.shelf.progress();
            if let Some(token) = context.meta.get_progress_token().filter(|_| done > told && done < total) {
                told = done;
                let said = ProgressNotificationParam::new(token, done as f64).with_total(total as f64);
                let _ = context.peer.notify_progress(said).await;
            }
        }
    }
}

static TOOLS: LazyLock<ToolRouter<Documents>> = LazyLock::new(Documents::tool_router);

#[tool_handler(router = TOOLS)]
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
        let listing = self.shelf.folder.list().map_err(|cause| ErrorData::internal_error(cause, None))?;
        let resources = listing.documents.iter().map(|name| resource(name)).collect();
        Ok(ListResourcesResult::with_all_items(resources))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let name = percent_decode_str(request.uri.trim_start_matches(SCHEME)).decode_utf8_lossy();
        let text =
            self.shelf.named(&name).and_then(|(name, it)| check_length(&name, it.text.len()).map(|()| it.text.clone()));
        let text = text.map_err(|cause| ErrorData::resource_not_found(cause, None))?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, &request.uri)]).into())
    }
}

fn resource(name: &str) -> Resource {
    Resource::new(format!("{SCHEME}{}", utf8_percent_encode(name, ESCAPED)), name)
}
