//! One case of a suite: what is asked, and what the run must show.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::calls::Wanted;
use super::recorded::Recorded;
use super::reset::Reset;
use super::values::{Date, Number, Several, several};
use crate::Status;
use crate::record::check_request;
use crate::tools::config::Declarations;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Case {
    /// For the report, for --filter, and to find the case again in a comparison.
    pub(super) name: String,
    /// What is asked.
    pub(super) request: String,
    /// Another folder of documents for this case.
    pub(super) documents: Option<PathBuf>,
    /// Servers for this case alone.
    pub(super) mcp_config: Option<PathBuf>,
    /// A shell command that runs before the case, in place of the suite's.
    pub(super) reset: Option<String>,
    /// For --filter.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(super) tags: Vec<String>,
    /// The run ends in one of these. The default is `answer`.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Status>")]
    pub(super) status: Vec<Status>,
    /// The response states each of these numbers.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Number>")]
    pub(super) number: Vec<Number>,
    /// How far a number may be off.
    pub(super) tolerance: Number,
    /// The response states each of these dates.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Date>")]
    pub(super) date: Vec<Date>,
    /// The response holds all of these.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(super) contains: Vec<String>,
    /// The response holds at least one of these.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(super) contains_any: Vec<String>,
    /// The response holds none of these.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(super) excludes: Vec<String>,
    /// These must succeed in this order. Others may come between them.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Wanted>")]
    pub(super) calls: Vec<Wanted>,
    /// None of these is called.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<Wanted>")]
    pub(super) forbidden_calls: Vec<Wanted>,
    /// A person says yes to these calls, and no to any other. Without this key, nobody can be asked.
    #[serde(deserialize_with = "some_calls")]
    #[schemars(with = "Several<Wanted>")]
    pub(super) consents: Option<Vec<Wanted>>,
    /// Each of these must be a part of some source of the answer.
    #[serde(deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(super) sources: Vec<String>,
    /// Whether each link in the answer must be among its sources.
    pub(super) cites_only_sources: bool,
    /// The most calls in the whole conversation.
    pub(super) max_calls: Option<usize>,
    /// The most tokens of both models in the whole conversation.
    pub(super) max_tokens: Option<u64>,
    /// The longest that the whole conversation may take.
    pub(super) max_seconds: Option<f64>,
    /// The user's next words, each with its own checks.
    #[serde(rename = "turn")]
    pub(super) later: Vec<Case>,
    /// What stands in for the servers.
    pub(super) recorded: Option<Recorded>,
    #[serde(skip)]
    pub(super) setting: Setting,
}

/// What a case comes to once its paths are followed.
#[derive(Default)]
pub(super) struct Setting {
    /// Where it stands in the suite, in words.
    pub(super) place: String,
    pub(super) folder: Option<PathBuf>,
    pub(super) servers: Declarations,
    pub(super) reset: Option<Reset>,
}

impl Case {
    /// Its own request comes first.
    pub(super) fn turns(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.later)
    }

    /// Every call that any turn names.
    pub(super) fn named_calls(&self) -> impl Iterator<Item = &Wanted> {
        self.turns()
            .flat_map(|turn| turn.calls.iter().chain(&turn.forbidden_calls).chain(turn.consents.iter().flatten()))
    }

    /// Checks each turn, and fills in what it leaves out.
    pub(super) fn complete(&mut self) -> Result<()> {
        check_request(&self.request)?;
        if self.status.is_empty() {
            self.status.push(Status::Answer);
        }
        // A check on no text at all could never fail.
        let texts = [&self.contains, &self.contains_any, &self.excludes, &self.sources];
        ensure!(texts.into_iter().flatten().all(|text| !text.trim().is_empty()), "a text to look for is empty");
        for (turn, number) in self.later.iter_mut().zip(2..) {
            if let Some(key) = turn.key_of_a_whole_case() {
                anyhow::bail!("`{key}` is for the whole case; move it above the first [[case.turn]]");
            }
            turn.complete().with_context(|| format!("turn {number}"))?;
        }
        Ok(())
    }

    fn key_of_a_whole_case(&self) -> Option<&'static str> {
        let keys = [
            ("name", !self.name.is_empty()),
            ("documents", self.documents.is_some()),
            ("mcp_config", self.mcp_config.is_some()),
            ("reset", self.reset.is_some()),
            ("tags", !self.tags.is_empty()),
            ("max_calls", self.max_calls.is_some()),
            ("max_tokens", self.max_tokens.is_some()),
            ("max_seconds", self.max_seconds.is_some()),
            ("turn", !self.later.is_empty()),
            ("recorded", self.recorded.is_some()),
        ];
        keys.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key)
    }
}

fn some_calls<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<Vec<Wanted>>, D::Error> {
    several(given).map(Some)
}
