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

pub(crate) mod asking;
mod breaker;
#[cfg(feature = "embeddings")]
mod embeddings;
pub(crate) mod floor;
pub(crate) mod router;
pub(crate) mod turn;

#[cfg(feature = "embeddings")]
pub use self::embeddings::Embeddings;
pub(crate) use self::router::DEFAULT_TIMEOUT;
pub use self::router::{Cause, Route, Router, RouterBuilder};
pub use self::turn::{Tool, Turn};

/// The conversations that are remembered. The one unused for longest makes room.
pub(crate) const CONVERSATIONS: std::num::NonZeroUsize = std::num::NonZeroUsize::MIN.saturating_add(2_047);
