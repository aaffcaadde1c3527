//! An agent runtime in which a [`Decider`] picks every action and approves every exact call, a
//! [`Writer`] that never sees tool metadata writes values and prose, and code does the rest.
//!
//! ```no_run
//! use jevex::{Agent, Jev, OpenAi};
//!
//! # async fn example(jev_key: &str, openai_key: &str) -> Result<(), jevex::Error> {
//! let agent = Agent::builder()
//!     .decider(Jev::new("https://api.typesafe.ai", Some(jev_key), "jev-latest")?)
//!     .writer(OpenAi::new("https://api.openai.com/v1", Some(openai_key), "gpt-4.1-mini")?)
//!     .documents("documents")
//!     .build()?;
//! let summary = agent.run("Read prices.md. How much do three notebooks cost?").await?;
//! println!("{}: {}", summary.status, summary.response);
//! agent.close().await;
//! # Ok(())
//! # }
//! ```

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used))]
#![deny(missing_docs, clippy::print_stdout, clippy::print_stderr)]

mod agent;
mod batch;
mod catalog;
mod cli;
mod decide;
mod driver;
mod error;
mod eval;
mod explain;
mod files;
mod http;
mod journal;
#[cfg(feature = "local")]
mod local;
mod lock;
mod model;
mod policy;
mod prices;
mod progress;
pub mod route;
mod run;
mod secrets;
#[path = "../servers/mod.rs"]
mod servers;
mod session;
mod terminal;
mod text;
mod toolbox;
mod tools;
mod trace;
mod tune;
mod write;

/// The attribute with which to implement [`Decider`] and [`Writer`].
pub use async_trait::async_trait;

pub use self::agent::{Agent, AgentBuilder};
#[doc(hidden)]
pub use self::cli::main as run_command;
pub use self::decide::{ChatDecider, Decider, Jev, Question, QuestionKind, Reply, Request};
pub use self::error::Error;
#[cfg(feature = "local")]
pub use self::local::Embedded;
pub use self::model::{ModelError, Tokens, Usage};
pub use self::run::{Citation, Models, Status, Summary};
pub use self::tools::Server;
pub use self::trace::{Write, WriteOutcome};
pub use self::write::{Assignment, Draft, OpenAi, Writer};
