//! Python functions as an MCP server, so that they pass the same checks as any other tool.

use std::sync::Arc;

use jevex::Server;
use pyo3::prelude::*;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::runner::Runner;

pub(crate) struct Functions {
    pub(crate) tools: Vec<Tool>,
    /// Takes a tool's name and its arguments as JSON, and gives whether it worked, and its text.
    pub(crate) call: Arc<Py<PyAny>>,
}

impl Functions {
    pub(crate) fn start(self, runner: &Runner) -> Server {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        runner.handle.spawn(async {
            // Its client reports whatever goes wrong.
            if let Ok(running) = self.serve(ours).await {
                let _ = running.waiting().await;
            }
        });
        let (reader, writer) = tokio::io::split(theirs);
        Server::stream(reader, writer)
    }
}

impl ServerHandler for Functions {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (call, arguments) = (self.call.clone(), Value::from(request.arguments.unwrap_or_default()).to_string());
        let work = move || Python::attach(|py| call.call1(py, (&*request.name, arguments))?.extract(py));
        let failed = |error: &dyn std::fmt::Display| ErrorData::internal_error(error.to_string(), None);
        let outcome: PyResult<(bool, String)> = tokio::task::spawn_blocking(work).await.map_err(|it| failed(&it))?;
        let (worked, text) = outcome.map_err(|it| failed(&it))?;
        let content = vec![ContentBlock::text(text)];
        Ok(if worked { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }
}
