//! The part of a case that stands in for its servers.

use std::ops::Not;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::Table;
use crate::servers::Bundled;
use crate::tools::recording::{Recording, Reply};
use crate::tools::{Offer, Output};
use crate::{AgentBuilder, Policy};

/// A run's settings, servers and results, as `jevex trace case` prints them.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Recorded {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) instructions: String,
    /// The JSON Schema of an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) schema: Option<Table>,
    /// The documents that were given by themselves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) files: Vec<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) auto_recipes: bool,
    /// The tools that were declared reads.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) read: Vec<String>,
    /// What was allowed and denied.
    pub(super) policy: Policy,
    #[serde(rename = "result", skip_serializing_if = "Vec::is_empty")]
    pub(super) results: Vec<Answered>,
    #[serde(rename = "server")]
    pub(super) servers: IndexMap<String, Server>,
}

/// What one call gave.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Answered {
    /// As `SERVER.TOOL`.
    pub(super) tool: String,
    /// The call has exactly these. Without this key, any call of the tool gets the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) arguments: Option<Table>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
    /// In place of `text`, for a call that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    /// Whether the text holds the records of every page.
    #[serde(skip_serializing_if = "Not::not")]
    pub(super) whole_list: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) sources: Vec<String>,
    /// What the server said about its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) notes: Option<Table>,
}

/// What a server offered.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Server {
    /// The name that it gave itself.
    announced: String,
    /// The definition of each tool, as JSON.
    tools: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    folders: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excluded: Vec<String>,
}

impl From<Offer> for Server {
    fn from(Offer { announced, tools, resources, folders, excluded, .. }: Offer) -> Self {
        let tools = tools.iter().map(|tool| serde_json::json!(tool).to_string()).collect();
        Self { announced, tools, resources, folders, excluded }
    }
}

impl Server {
    fn offer(&self) -> Result<Offer> {
        Ok(Offer {
            announced: self.announced.clone(),
            tools: self.tools.iter().map(|tool| serde_json::from_str(tool)).collect::<Result<_, _>>()?,
            resources: self.resources.clone(),
            folders: self.folders.clone(),
            excluded: self.excluded.clone(),
            ..Offer::default()
        })
    }
}

impl Answered {
    fn reply(&self) -> Result<Reply> {
        let (ok, text) = match (&self.text, &self.error) {
            (Some(text), None) => (true, text.clone()),
            (None, Some(error)) => (false, error.clone()),
            _ => bail!("it needs either `text` or `error`"),
        };
        let mut output =
            Output { ok, sources: self.sources.clone(), is_whole_list: self.whole_list, ..Output::of(text) };
        if let Some(Table(notes)) = &self.notes {
            output.notes = serde_json::from_value(Value::Object(notes.clone())).context("its notes cannot be read")?;
        }
        let is_within = |span: &std::ops::Range<usize>| output.text.get(span.clone()).is_some();
        ensure!(output.notes.parts.iter().all(|it| is_within(&it.span)), "its notes do not fit its text; remove them");
        Ok(Reply { action: self.tool.clone(), arguments: self.arguments.clone().map(|it| it.0), output })
    }
}

impl Recorded {
    pub(super) fn recording(&self) -> Result<Recording> {
        let mut recording = Recording { files: self.files.clone(), ..Recording::default() };
        for (name, server) in &self.servers {
            let offer = server.offer().with_context(|| format!("a recorded tool of `{name}` cannot be read"))?;
            recording.servers.insert(name.clone(), offer);
        }
        for result in &self.results {
            let (server, tool) = result.tool.split_once('.').unwrap_or_default();
            let is_known = match recording.servers.get(server) {
                Some(offer) => offer.tools.iter().any(|it| it.name == tool),
                None => Bundled::is_named(server),
            };
            ensure!(is_known, "there is a result of \"{}\", which is no recorded tool", result.tool);
            recording.replies.push(result.reply().with_context(|| format!("a result of {}", result.tool))?);
        }
        Ok(recording)
    }

    /// Its settings add to those of `builder`, and its servers take the place of that one's.
    pub(super) fn over(&self, builder: AgentBuilder) -> Result<AgentBuilder> {
        let mut builder =
            builder.recording(self.recording()?).policy(self.policy.clone()).instructions(&self.instructions);
        if let Some(Table(schema)) = &self.schema {
            builder = builder.schema(Value::Object(schema.clone()));
        }
        if self.auto_recipes {
            builder = builder.auto_recipes();
        }
        Ok(self.read.iter().fold(builder, AgentBuilder::read))
    }
}
