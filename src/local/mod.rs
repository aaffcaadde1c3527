//! The embedded model: llama.cpp in this process, as decider and as writer.
//!
//! `decider` and `writer` turn requests and assignments into prompts for a [`scorer::Scorer`]. `engine` is the real
//! one, and tests have a fake, so they run without llama.cpp.

#![cfg_attr(not(feature = "local"), allow(dead_code))]

mod alone;
mod copying;
mod decider;
#[cfg(feature = "local")]
mod embedded;
#[cfg(feature = "local")]
mod engine;
mod scorer;
#[cfg(all(test, feature = "local"))]
mod spoiled_tests;
#[cfg(test)]
mod tests;
mod writer;

#[cfg(feature = "local")]
pub use self::embedded::Embedded;
use crate::Rule;

/// It writes a whole formula or query well, and loses its way in a chain of single steps.
const RULES: [&[Rule]; 2] = [&[Rule::SingleStep, Rule::ReadFirst, Rule::TwoFiles], &Rule::FOR_SMALL_MODELS];
