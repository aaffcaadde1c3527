//! Python functions as an MCP server, so that they pass the same checks as any other tool.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jevex::Server;
use pyo3::prelude::*;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::runner::Runner;

pub(crate) struct Functions {
    pub(crate) tools: Vec<Tool>,
    /// Takes a tool's name, its arguments as JSON and a [`Reply`]. The function runs on a thread of Python's own,
    /// since Python may end while it runs.
    pub(crate) start: Py<PyAny>,
}

impl Functions {
    pub(crate) fn server(self, runner: &Runner) -> Server {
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
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (arguments, (sender, outcome)) = (Value::from(request.arguments.unwrap_or_default()), oneshot::channel());
        let call = (&*request.name, arguments.to_string(), Reply(Some(sender).into()));
        Python::attach(|py| self.start.call1(py, call).map(drop).map_err(|error| error.to_string()))
            .map_err(|cause| ErrorData::internal_error(cause, None))?;
        let Some(Ok((worked, text))) = context.ct.run_until_cancelled(outcome).await else {
            return Err(ErrorData::internal_error("the function was cancelled", None));
        };
        let content = vec![ContentBlock::text(text)];
        Ok(if worked { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }
}

/// The way back for one call.
#[pyclass(frozen)]
pub(crate) struct Reply(Mutex<Option<oneshot::Sender<(bool, String)>>>);

impl Reply {
    fn sender(&self) -> MutexGuard<'_, Option<oneshot::Sender<(bool, String)>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Reply {
    fn send(&self, worked: bool, text: String) {
        if let Some(sender) = self.sender().take() {
            // The run may have stopped waiting.
            let _ = sender.send((worked, text));
        }
    }

    /// The call's effect then counts as unknown.
    fn give_up(&self) {
        *self.sender() = None;
    }

    fn is_unwanted(&self) -> bool {
        self.sender().as_ref().is_none_or(oneshot::Sender::is_closed)
    }
}
