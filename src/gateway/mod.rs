//! Routing for other programs: the proxy and its wire formats, the service, launch profiles, logs and reports.

pub(crate) mod bench;
mod codex;
pub(crate) mod harness;
pub(crate) mod log;
mod mcp;
mod metrics;
mod own_upstream;
pub(crate) mod proxy;
pub(crate) mod report;
pub(crate) mod service;
pub(crate) mod thresholds;
mod wire;

pub(crate) use self::mcp::serve_stdio;

pub(crate) const TOKEN_VARIABLE: &str = "JEVEX_ROUTE_TOKEN";

/// Whether a route is applied, or only worked out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    /// Send every tool, and record what would have been dropped
    Shadow,
    /// Send only the tools that the route keeps
    Enforce,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}
