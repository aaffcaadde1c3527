//! Runs behind an address: their folder and their queue, the HTTP API, the page, and the MCP tool `ask`.

mod api;
mod events;
mod folder;
mod mcp;
mod page;
mod refusal;
mod runs;

pub(crate) use self::api::{Doors, over_http};
pub(crate) use self::mcp::over_stdio;
pub(crate) use self::runs::{Bounds, Runs};
