//! Runs the real binary, with its real servers, against scripted models on loopback.
#![cfg(unix)]

mod bad_input;
mod batches;
mod catalog;
mod chat_decider;
mod contract;
mod deciding;
mod discovery;
mod drafts;
mod edits;
#[cfg(feature = "local")]
mod embedded;
mod evaluation;
mod evidence;
mod explaining;
mod extracting;
mod file_formats;
mod folders;
mod formats;
mod freshness;
mod input;
mod invariants;
mod jobs;
mod keeping;
mod library;
mod limits;
mod long_documents;
mod official_servers;
mod policy;
mod restrictions;
mod resuming;
mod routing;
mod samples;
mod secrets;
mod server_faults;
mod servers;
mod settings;
mod standin;
mod tables;
mod terminal;
mod tools;
mod world;
mod writer;
mod writes;
