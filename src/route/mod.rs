//! Tool routing: which of another agent's tools a turn may need.
//!
//! ```no_run
//! use jevex::Jev;
//! use jevex::route::{Router, Tool, Turn};
//!
//! # async fn example(key: &str) -> Result<(), jevex::Error> {
//! let router = Router::builder(Jev::new("https://api.typesafe.ai", Some(key), "jev-latest")?).build()?;
//! let tools = [Tool::new("bash", "Run a command"), Tool::new("image_gen", "Draw a picture")];
//! let route = router.route(&Turn::new("Run the tests", tools).conversation("session-1")).await;
//! println!("{:?}", route.kept);
//! # Ok(())
//! # }
//! ```

mod access;
mod asking;
pub(crate) mod bench;
mod breaker;
mod floor;
pub(crate) mod gateway;
pub(crate) mod harness;
pub(crate) mod log;
mod mcp;
mod metrics;
mod own_upstream;
pub(crate) mod report;
mod router;
pub(crate) mod service;
mod turn;
mod wire;

pub(crate) use self::access::{Access, TOKEN_VARIABLE};
pub(crate) use self::mcp::serve_stdio;
pub(crate) use self::router::DEFAULT_TIMEOUT;
pub use self::router::{Cause, Route, Router, RouterBuilder};
pub use self::turn::{Tool, Turn};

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

/// The conversations that are remembered. The one unused for longest makes room.
const CONVERSATIONS: std::num::NonZeroUsize = std::num::NonZeroUsize::MIN.saturating_add(2_047);
