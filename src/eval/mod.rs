//! Evaluation: runs a suite on each arm, scores it by code, and reports what it cost.

mod baseline;
mod cache;
mod calibration;
mod calls;
mod case;
mod compare;
mod compare_report;
pub(crate) mod from_trace;
mod junit;
mod output;
mod recorded;
mod report;
mod reset;
mod results;
mod score;
mod statistics;
mod suite;
mod trial;
mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::StreamExt;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use self::case::Case;
pub(crate) use self::compare::Comparison;
pub(crate) use self::output::Output;
use self::results::Results;
pub(crate) use self::score::Scored;
pub(crate) use self::statistics::{NOISE, sign_test};
pub(crate) use self::suite::{Suite, SuiteFile};
use self::trial::{Transcript, Trial};
pub(crate) use self::values::as_json;
use crate::agent::toolbox::Kit;
use crate::catalog::{Closed, Menu};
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
    fn builder_for(&self, case: &Case) -> Result<AgentBuilder> {
        let mut builder = self.builder.clone().limits(self.limits);
        if let Some(recorded) = &case.recorded {
            return recorded.over(builder);
        }
        if let Some(file) = &case.mcp_config {
            builder = builder.mcp_config(file);
        }
        if let Some(folder) = &case.setting.folder {
            builder = builder.documents(folder);
        }
        Ok(builder)
    }

    /// A check on a mistyped tool or argument could never fail. Only its own server knows those.
    pub(crate) async fn check_servers(&self) -> Result<()> {
        let mut known = HashMap::new();
        for case in &self.suite.cases {
            let is_known =
                |call: &calls::Wanted| call.arguments().is_none() && self.kit.catalog.recipes.contains_key(call.tool());
            if case.recorded.is_none() && case.named_calls().all(is_known) {
                continue;
            }
            let (place, setting) = (&case.setting.place, &case.setting);
            let key = (&case.mcp_config, &setting.folder, case.recorded.as_ref().map(|_| place));
            let (menu, failures) = match known.entry(key) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.menu_of(case).await.with_context(|| place.clone())?),
            };
            check_calls(case, menu, failures).with_context(|| place.clone())?;
        }
        Ok(())
    }

    /// With what is wrong with each server that is down.
    async fn menu_of(&self, case: &Case) -> Result<(Menu, Vec<String>)> {
        if let Some(reset) = &case.setting.reset {
            reset.run().await?;
        }
        let toolbox = self.builder_for(case)?.toolbox()?;
        let opened = toolbox.open().await.map(|opened| (opened.menu, opened.failures));
        toolbox.close().await;
        Ok(opened?)
    }

    /// Whether a stored run is what a new one would be. Nothing tells when an outside server or the date has changed.
    fn stands(&self, case: &Case, run: &Transcript) -> bool {
        let mut declared = self.kit.declared.iter().chain(&case.setting.servers);
        let has_outside_server = case.setting.reset.is_some()
            || (case.recorded.is_none() && declared.any(|(name, server)| server.is_some() && self.kit.runs(name)));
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
        let (mut trials, mut keys) = (Vec::new(), IndexSet::new());
        for arm in &self.arms {
            let setup = trial::setup(self, *arm);
            for (repeat, case) in (1..=self.repeat).flat_map(|n| self.suite.cases.iter().map(move |case| (n, case))) {
                let contents = folders.entry(&case.setting.folder).or_insert_with(|| {
                    case.setting
                        .folder
                        .as_deref()
                        .map(|it| Edition::of(&Origins::folder(it)).digest)
                        .unwrap_or_default()
                });
                let servers = trial::servers(&self.kit, case);
                let surroundings: Vec<_> = [&setup, &*contents].into_iter().chain(&servers).collect();
                let mut trial = Trial::new(case, *arm, repeat, &surroundings);
                // Two cases that ask the same may still meet a server in two states.
                if !keys.insert(trial.key.clone()) {
                    trial = Trial::new(case, *arm, repeat, &[&surroundings[..], &[&case.name]].concat());
                }
                trials.push(trial);
            }
        }
        trials
    }
}

fn check_calls(case: &Case, menu: &Menu, failures: &[String]) -> Result<()> {
    for result in case.recorded.iter().flat_map(|recorded| &recorded.results) {
        let server = result.tool.split_once('.').unwrap_or_default().0;
        let is_bare = matches!(menu.closed.get(&result.tool), Some(Closed::NoRecipe));
        ensure!(
            !is_bare || menu.actions.values().any(|action| action.server == server),
            "no tool of `{server}` has a recipe; give the --catalog that the recorded run had"
        );
    }
    for call in case.named_calls() {
        let tool = call.tool();
        let Some(action) = menu.actions.get(tool) else {
            match failures.first() {
                _ if menu.closed.contains_key(tool) => continue,
                Some(failure) => bail!("{tool} is not on offer, and {failure}"),
                None => bail!("there is no tool named {tool}; `jevex tools` lists them"),
            }
        };
        let mut names = call.arguments().into_iter().flat_map(|arguments| arguments.keys());
        if let Some(name) = names.find(|name| !action.parameters.contains_key(*name)) {
            let all: Vec<_> = action.parameters.keys().map(String::as_str).collect();
            bail!("{tool} has no argument `{name}`. It has these: {}", all.join(", "));
        }
    }
    Ok(())
}
