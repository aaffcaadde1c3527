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
// The command's helpers stand beside the types that they help with.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod access;
mod agent;
mod base;
#[cfg(feature = "cli")]
mod batch;
mod catalog;
#[cfg(feature = "cli")]
mod cli;
mod decide;
mod embed;
#[cfg(feature = "cli")]
mod eval;
#[cfg(feature = "cli")]
mod explain;
#[cfg(feature = "cli")]
pub mod extract;
#[cfg(feature = "cli")]
mod gateway;
mod ground;
#[cfg(any(feature = "local", test))]
mod local;
mod model;
mod policy;
mod record;
pub mod route;
mod run;
#[cfg(feature = "cli")]
mod serve;
#[path = "../servers/mod.rs"]
mod servers;
#[cfg(feature = "cli")]
mod telemetry;
mod text;
mod tools;
mod trace;
#[cfg(feature = "cli")]
mod tune;
mod write;

/// The attribute with which to implement [`Decider`], [`Writer`] and [`Person`].
pub use async_trait::async_trait;

pub use self::agent::{Agent, AgentBuilder, Order, Session, Step, Trace, Work};
pub use self::base::error::{Error, Reason};
pub use self::base::progress::Update;
#[cfg(feature = "cli")]
pub use self::batch::Row;
#[cfg(feature = "cli")]
pub use self::cli::flags;
#[cfg(feature = "cli")]
pub use self::cli::main as run_command;
pub use self::decide::{
    About, ActionInfo, ChatDecider, Context, Decider, Jev, Question, QuestionKind, Reply, Request, Rule, Stage, Topic,
};
#[cfg(feature = "embeddings")]
pub use self::embed::{SEARCH_MODEL, fetch_search_model};
#[cfg(feature = "local")]
pub use self::local::Embedded;
pub use self::model::{Message, ModelError, Prompt, Tokens, Usage};
pub use self::policy::{Held, Person, Policy, ValueRule};
pub use self::record::{Citation, Limits, Models, Record, Status, Summary, Write, WriteOutcome};
pub use self::text::terminal::{printable, printable_json};
pub use self::tools::{Inquiry, Server};
pub use self::trace::{Pending, Standing, TraceFile, TraceSink};
pub use self::write::{Assignment, Draft, Field, Material, OpenAi, Repair, Shape, Task, Writer};
