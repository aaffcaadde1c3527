//! Evaluation: runs a suite on each arm, scores it by code, and reports what it cost.

mod baseline;
mod cache;
mod calibration;
mod output;
mod report;
mod results;
mod score;
mod statistics;
mod suite;
mod trial;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures::StreamExt;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

pub(crate) use self::output::Output;
use self::results::Results;
pub(crate) use self::score::Scored;
pub(crate) use self::statistics::sign_test;
use self::suite::Case;
pub(crate) use self::suite::Suite;
use self::trial::{Run, Trial};
use crate::agent::toolbox::Kit;
use crate::record::Limits;
use crate::servers::{Edition, Origins};
use crate::write::ToolCaller;
use crate::{AgentBuilder, Decider};

/// A way of running a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Arm {
    /// The decider chooses and the writer writes
    Jevex,
    /// The writer's model calls tools itself, with their full schemas
    Native,
    /// The same, with trimmed schemas and results cut as jevex cuts them
    Compact,
}

impl std::fmt::Display for Arm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub(crate) struct Evaluation {
    pub(crate) suite: Suite,
    pub(crate) arms: IndexSet<Arm>,
    pub(crate) repeat: u32,
    pub(crate) jobs: usize,
    /// Whether no stored run is reused.
    pub(crate) is_fresh: bool,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) decider: Arc<dyn Decider>,
    pub(crate) writer: Arc<dyn ToolCaller>,
    /// For each case's agent, and what that comes to.
    pub(crate) builder: AgentBuilder,
    pub(crate) kit: Kit,
    pub(crate) limits: Limits,
    /// The digest of this program. A run or a reply is reused only by the code that made it.
    pub(crate) build: String,
    /// What the models' names do not say of them, such as a temperature.
    pub(crate) models_settings: String,
}

pub(crate) struct Reuse {
    pub(crate) reused: usize,
    pub(crate) ran: usize,
}

impl Evaluation {
    fn builder_for(&self, case: &Case) -> AgentBuilder {
        let mut builder = self.builder.clone().limits(self.limits);
        if let Some(file) = &case.mcp_config {
            builder = builder.mcp_config(file);
        }
        if let Some(folder) = &case.folder {
            builder = builder.documents(folder);
        }
        builder
    }

    /// A check on a mistyped tool could never fail. Only its own server knows a tool that is not bundled.
    pub(crate) async fn check_servers(&self) -> Result<()> {
        let mut known = HashMap::new();
        for case in &self.suite.cases {
            for tool in
                case.calls.iter().chain(&case.forbidden_calls).filter(|it| !self.kit.catalog.recipes.contains_key(*it))
            {
                if !known.contains_key(&case.mcp_config) {
                    let toolbox = self.builder_for(case).toolbox()?;
                    let menu = toolbox.open().await.map(|opened| opened.menu);
                    toolbox.close().await;
                    known.insert(&case.mcp_config, menu.with_context(|| case.place.clone())?);
                }
                let menu = &known[&case.mcp_config];
                let exists = menu.actions.contains_key(tool) || menu.closed.contains_key(tool);
                ensure!(exists, "{}: there is no tool named {tool}; `jevex tools` lists them", case.place);
            }
        }
        Ok(())
    }

    /// Whether a stored run is what a new one would be. Nothing tells when an outside server or the date has changed.
    fn stands(&self, case: &Case, run: &Run) -> bool {
        let mut declared = self.kit.declared.iter().chain(&case.servers);
        let has_outside_server = declared.any(|(name, server)| server.is_some() && self.kit.runs(name));
        let read_a_clock =
            run.calls.iter().any(|call| self.kit.catalog.recipes.get(&call.action).is_some_and(|it| it.expires));
        let is_timed = run.seconds.is_some() || self.cache.is_some();
        is_timed && !(self.is_fresh || has_outside_server || read_a_clock || run.met_a_failure())
    }

    /// Runs whatever `output` lacks, and gives how many runs it reused too. `watch` sees each new run, with
    /// how many are done of how many.
    pub(crate) async fn run(
        &self,
        output: &mut Output,
        watch: impl Fn(&Scored, usize, usize),
    ) -> Result<(Results, Reuse)> {
        let trials = self.trials();
        let is_stored = |trial: &Trial<'_>| output.latest(&trial.key).is_some_and(|run| self.stands(trial.case, run));
        let pending: Vec<_> = trials.iter().filter(|trial| !is_stored(trial)).collect();
        let reuse = Reuse { reused: trials.len() - pending.len(), ran: pending.len() };
        // Loading a model is not part of any case's time.
        if pending.iter().any(|trial| trial.arm == Arm::Jevex) {
            self.decider.prepare().await.map_err(|error| anyhow!("the decider is not ready: {error}"))?;
        }
        if !pending.is_empty() {
            self.writer.prepare().await.map_err(|error| anyhow!("the writer is not ready: {error}"))?;
        }
        let folder = output.folder().to_owned();
        let run = async |trial: &Trial<'_>| trial.run(self, &folder).await.map(|run| Scored::new(trial.case, run));
        let mut runs = futures::stream::iter(&pending).map(|trial| run(trial)).buffer_unordered(self.jobs).enumerate();
        while let Some((done, scored)) = runs.next().await {
            let scored = scored?;
            output.keep(&scored.run)?;
            watch(&scored, done + 1, pending.len());
        }
        let score = |trial: &Trial<'_>| Some(Scored::new(trial.case, output.latest(&trial.key)?.clone()));
        Ok((Results::new(self, trials.iter().filter_map(score).collect(), output.prices().clone()), reuse))
    }

    /// Arm by arm, so that the embedded model keeps each arm's prompt in memory.
    fn trials(&self) -> Vec<Trial<'_>> {
        let mut folders = HashMap::new();
        let mut trials = Vec::new();
        for arm in &self.arms {
            let setup = trial::setup(self, *arm);
            for (repeat, case) in (1..=self.repeat).flat_map(|n| self.suite.cases.iter().map(move |case| (n, case))) {
                let contents = folders.entry(&case.folder).or_insert_with(|| {
                    case.folder.as_deref().map(|it| Edition::of(&Origins::folder(it)).digest).unwrap_or_default()
                });
                let servers = trial::servers(&self.kit, case);
                let surroundings: Vec<_> = [&setup, &*contents].into_iter().chain(&servers).collect();
                trials.push(Trial::new(case, *arm, repeat, &surroundings));
            }
        }
        trials
    }
}
