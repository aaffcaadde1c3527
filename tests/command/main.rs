//! Runs the real binary, with its real servers, against scripted models on loopback.
#![cfg(unix)]

mod bad_input;
mod catalog;
#[cfg(feature = "local")]
mod embedded;
mod evaluation;
mod folders;
mod formats;
mod invariants;
mod library;
mod limits;
mod samples;
mod settings;
mod tools;
mod world;
mod writer;
