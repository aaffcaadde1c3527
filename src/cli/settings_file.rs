//! The settings file, and the agent that it describes together with the flags.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::Shared;
use super::services::{Service, seconds};
use super::{input, login};
use crate::base::files::read_file;
use crate::telemetry::Detail;
use crate::{Agent, AgentBuilder, Policy, ValueRule};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Routing {
    /// The probability below which a tool is dropped.
    pub(super) threshold: Option<f64>,
    /// The longest wait for a route.
    pub(super) jev_timeout_ms: Option<u64>,
    /// The tools that are never dropped.
    pub(super) keep: Vec<String>,
    /// For a tool, those that are kept with it.
    pub(super) needs: HashMap<String, Vec<String>>,
}

/// The settings file. Its paths are relative to itself.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    /// The folder of documents.
    pub(super) documents: Option<PathBuf>,
    /// What both models are told.
    instructions: String,
    /// A folder of recipes and packs.
    pub(super) catalog: Option<PathBuf>,
    /// The embedded model.
    pub(super) model: Option<String>,
    /// The model that searches by meaning.
    pub(super) search_model: Option<String>,
    /// The most calls that a run may execute.
    pub(super) max_steps: Option<usize>,
    /// The confidence below which a run stops, from 0 to 1.
    pub(super) min_confidence: Option<f64>,
    /// The longest that a run may take, in seconds.
    pub(super) timeout: Option<f64>,
    /// A JSON file of MCP servers.
    mcp_config: Option<PathBuf>,
    /// More servers by name, with the keys of an MCP config.
    servers: serde_json::Map<String, serde_json::Value>,
    /// The longest wait for a server, in seconds.
    server_timeout: Option<f64>,
    /// Whether a tool without a recipe gets a drafted one.
    auto_recipes: bool,
    /// Whether the decider checks each sentence of an answer.
    pub(super) check_claims: Option<bool>,
    /// The patterns of the tools that may write your own values unattended.
    allow: Vec<String>,
    /// The patterns of the tools that are never offered.
    deny: Vec<String>,
    /// The patterns of the tools that are taken for reads.
    read: Vec<String>,
    /// What else counts as your own value.
    rule: Vec<ValueRule>,
    /// The folder in which traces are kept.
    pub(super) traces: Option<PathBuf>,
    /// The size past which the oldest traces are removed.
    pub(super) traces_mb: Option<u64>,
    /// What is sent to OTEL_EXPORTER_OTLP_ENDPOINT, where that is set.
    pub(super) otel: Option<Detail>,
    pub(super) decider: Service,
    pub(super) writer: Service,
    pub(super) route: Routing,
}

impl File {
    /// Servers and patterns from flags add to those of the file at `path`.
    pub(super) fn builder(&self, flags: &Shared, path: Option<&Path>) -> Result<AgentBuilder> {
        let (place, program) = (&flags.place, std::env::current_exe());
        let mut builder =
            Agent::builder().servers_program(program.context("cannot find this program, to start its servers")?);
        if let Some(folder) = place.catalog.as_ref().or(self.catalog.as_ref()) {
            builder = builder.catalog(folder);
        }
        if let Some(path) = path {
            builder = builder.mcp_servers(self.servers.clone(), path);
        }
        for file in self.mcp_config.iter().chain(&place.mcp_config) {
            builder = builder.mcp_config(file);
        }
        ensure!(
            !input::is_named(&place.file),
            "this command cannot take a document from standard input; give --file PATH"
        );
        for file in place.documents.iter().filter(|path| path.is_file()).chain(&place.file) {
            builder = builder.file(file);
        }
        for text in [&self.instructions].into_iter().chain(&flags.instructions) {
            builder = builder.instructions(text);
        }
        if let Some(path) = &flags.schema {
            builder = builder.schema(crate::extract::read_schema(path)?);
        }
        let listed = |list: &[String]| -> Vec<_> {
            list.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        };
        let allow = [listed(&self.allow), listed(&flags.allow)].concat();
        builder = builder.policy(Policy {
            allow,
            deny: listed(&self.deny),
            dry_run: flags.dry_run,
            servers: listed(&place.servers),
            rules: self.rule.clone(),
        });
        for pattern in [listed(&self.read), listed(&place.read)].concat() {
            builder = builder.read(pattern);
        }
        builder = builder.login_advice(login::advice(place));
        for pattern in listed(&place.deny) {
            builder = builder.deny(pattern);
        }
        if let Some(wait) = seconds(place.server_timeout.or(self.server_timeout))? {
            builder = builder.server_timeout(wait);
        }
        if place.auto_recipes || self.auto_recipes {
            builder = builder.auto_recipes();
        }
        builder.kit()?;
        Ok(builder)
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = read_file(path).with_context(|| format!("cannot read the settings in {}", path.display()))?;
        // The parser's full message would show the line, which may hold a key.
        let mut file: Self = toml::from_str(&text).map_err(|error| {
            let line = crate::text::line_of(&text, error.span().unwrap_or_default().start);
            anyhow!("line {line} of {}: {}", path.display(), error.message())
        })?;
        let beside = |name: &Path| crate::base::files::named_in(path, name);
        file.documents = file.documents.as_deref().map(beside);
        file.traces = file.traces.as_deref().map(beside);
        file.catalog = file.catalog.as_deref().map(beside);
        file.mcp_config = file.mcp_config.as_deref().map(beside);
        // A folder may be the server's own, so only `~` is known here.
        for folder in file.rule.iter_mut().filter_map(|rule| rule.under.as_mut()).filter(|it| it.starts_with('~')) {
            *folder = beside(Path::new(folder)).display().to_string();
        }
        for name in [&mut file.model, &mut file.search_model].into_iter().flatten() {
            let path = beside(Path::new(name));
            if path.exists() {
                *name = path.display().to_string();
            }
        }
        Ok(file)
    }
}
