//! One case on one arm, once.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cache::{Cached, ReplyCache};
use super::calls::{Consents, Executed};
use super::case::Case;
use super::{Arm, Evaluation, baseline};
use crate::agent::toolbox::Kit;
use crate::base::lock::locked;
use crate::decide::Pick;
use crate::policy::Policy;
use crate::record::{Event, Record};
use crate::run::{CHECK, CLAIM, COMPLETE, DONE, SETTLED};
use crate::text::{digest, shorten};
use crate::tools::Call;
use crate::{Error, Limits, Session, Status, Summary, TraceFile};

const ERROR_BYTES: usize = 300;

pub(super) struct Trial<'a> {
    pub(super) case: &'a Case,
    pub(super) arm: Arm,
    repeat: u32,
    /// It changes with all that could change the run, but not with the case's checks.
    pub(super) key: String,
}

/// What a trial did. Scoring needs nothing else.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Transcript {
    pub(super) key: String,
    pub(super) arm: Arm,
    pub(super) repeat: u32,
    /// Its path inside the output folder.
    pub(super) trace: String,
    /// How its last turn ended.
    pub(super) summary: Summary,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Summary>,
    pub(super) calls: Vec<Executed>,
    /// The decisions that `--min-confidence` governs.
    pub(super) decisions: Vec<Pick>,
    /// Unknown if any reply came from the cache.
    pub(super) seconds: Option<f64>,
    #[serde(default)]
    lacked_a_server: bool,
    /// The calls for which its case had no recorded result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unrecorded: Vec<Call>,
}

/// What scoring needs of a run's events.
#[derive(Default)]
struct Seen {
    calls: Vec<Executed>,
    decisions: Vec<Pick>,
    turn: usize,
}

impl Seen {
    fn note(&mut self, event: &Event, limits: Limits) {
        match event {
            Event::Resume(_) => self.turn += 1,
            Event::Observation(seen) => self.calls.push(Executed {
                action: seen.call.action.clone(),
                arguments: seen.call.arguments.clone(),
                ok: seen.ok,
                from_tool: seen.from_tool,
                error: seen.error.as_deref().map(|error| shorten(error, ERROR_BYTES)),
                is_write: false,
                turn: self.turn,
            }),
            Event::Summary(summary) => {
                for call in &mut self.calls {
                    call.is_write |= summary.writes.iter().any(|write| write.action == call.action);
                }
            }
            Event::Decision { question, pick, .. }
                if ![CHECK, COMPLETE, DONE, SETTLED].contains(&&**question)
                    && !question.starts_with(CLAIM)
                    && pick.confidence.is_some() =>
            {
                // A run goes on after an unsure pick only if a second look replaced it.
                self.decisions.pop_if(|earlier| !limits.is_sure(earlier));
                self.decisions.push(pick.clone());
            }
            _ => {}
        }
    }
}

impl Transcript {
    /// How each turn ended.
    pub(super) fn endings(&self) -> impl Iterator<Item = &Summary> {
        self.earlier.iter().chain([&self.summary])
    }

    /// The first one.
    pub(super) fn request(&self) -> &str {
        &self.earlier.first().unwrap_or(&self.summary).request
    }

    /// Whether a model or a server failed, which says nothing about accuracy.
    pub(super) fn met_a_failure(&self) -> bool {
        matches!(self.summary.status, Status::Error | Status::Interrupted)
            || self.lacked_a_server
            || self.calls.iter().any(|call| !call.from_tool)
    }
}

impl<'a> Trial<'a> {
    pub(super) fn new(case: &'a Case, arm: Arm, repeat: u32, surroundings: &[&String]) -> Self {
        let turns: Vec<_> = case.turns().map(|turn| (&turn.request, &turn.consents)).collect();
        let reset = case.setting.reset.as_ref().map(|reset| &reset.command);
        let key = digest(json!([turns, case.recorded, reset, arm, repeat, surroundings]).to_string())[..16].to_owned();
        Self { case, arm, repeat, key }
    }

    pub(super) async fn run(&self, evaluation: &Evaluation, folder: &Path) -> Result<Transcript> {
        if let Some(reset) = &self.case.setting.reset {
            reset.run().await.with_context(|| self.case.setting.place.clone())?;
        }
        let cache = Arc::new(ReplyCache::new(
            evaluation.cache.clone(),
            &[&evaluation.build, &evaluation.models_settings],
            self.repeat,
        ));
        let writer = Arc::new(Cached { model: evaluation.writer.clone(), cache: cache.clone() });
        let decider = Cached { model: evaluation.decider.clone(), cache: cache.clone() };
        let agent = evaluation.builder_for(self.case)?.decider(decider).writer(writer.clone()).build()?;
        let (trace, seen) = (self.unused_name(folder), Arc::new(Mutex::new(Seen::default())));
        let (noted, limits) = (seen.clone(), evaluation.limits);
        let watch = move |record: &Record| locked(&noted).note(&record.event, limits);
        let (case, file, began) = (self.case, TraceFile::create(folder.join(&trace))?, Instant::now());
        let endings = match self.arm {
            Arm::Jevex => converse(agent.session().trace(file).on_event(watch), case).await,
            arm @ (Arm::Native | Arm::Compact) => {
                Ok(baseline::run(&agent, &*writer, arm == Arm::Compact, case, file, Box::new(watch)).await)
            }
        };
        let Seen { calls, decisions, .. } = std::mem::take(&mut *locked(&seen));
        let lacked_a_server = !agent.outages().is_empty();
        let seconds = (!cache.was_hit()).then(|| began.elapsed().as_secs_f64());
        agent.close().await;
        let mut earlier = endings?;
        let summary = earlier.pop().context("the case has no turn")?;
        Ok(Transcript {
            key: self.key.clone(),
            arm: self.arm,
            repeat: self.repeat,
            trace,
            summary,
            earlier,
            calls,
            decisions,
            seconds,
            lacked_a_server,
            unrecorded: agent.toolbox().unrecorded(),
        })
    }

    /// The trace of an earlier try stays.
    fn unused_name(&self, folder: &Path) -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let case: String = self.case.name.chars().take(40).map(safe).collect();
        let name = |n: u32| format!("traces/{}-{case}-{}-{n}.jsonl", self.arm, &self.key[..6]);
        (1..).map(name).find(|name| !folder.join(name).exists()).unwrap_or_default()
    }
}

/// How each turn ended, up to the first in which a model or a server failed.
async fn converse(mut session: Session, case: &Case) -> Result<Vec<Summary>, Error> {
    let (mut endings, has_person) = (Vec::new(), case.turns().any(|turn| turn.consents.is_some()));
    for turn in case.turns() {
        if has_person {
            session = session.consent(Consents(turn.consents.clone()));
        }
        endings.push(session.ask(&turn.request).await?);
        if endings.last().is_some_and(|ending| ending.status == Status::Error) {
            break;
        }
    }
    Ok(endings)
}

/// All that an arm's runs depend on, apart from their cases.
pub(super) fn setup(evaluation: &Evaluation, arm: Arm) -> String {
    let own = match arm {
        Arm::Jevex => json!([evaluation.decider.name(), evaluation.kit.catalog, evaluation.limits]),
        Arm::Native | Arm::Compact => {
            let tools =
                evaluation.kit.catalog.recipes.iter().map(|(key, recipe)| (key, &recipe.risk, recipe.open_world));
            json!([baseline::INSTRUCTIONS, baseline::REMINDER, tools.collect::<Vec<_>>()])
        }
    };
    let limits = (evaluation.limits.max_steps, evaluation.limits.timeout_seconds);
    digest(json!([evaluation.build, evaluation.writer.name(), evaluation.models_settings, limits, own]).to_string())
}

/// It changes with the servers and the policy, where they are not the default.
pub(super) fn servers(kit: &Kit, case: &Case) -> Option<String> {
    let declared = kit.declared.iter().chain(&case.setting.servers);
    let declared: Vec<_> = declared.map(|(name, server)| (name, server.as_ref().map(|it| it.fingerprint()))).collect();
    let is_default = declared.is_empty() && kit.policy == Policy::default();
    let words = baseline::GENERAL_INSTRUCTIONS;
    let reads = kit.reads.join(" ");
    (!is_default || !reads.is_empty())
        .then(|| digest(json!([declared, kit.policy, kit.drafts, words]).to_string() + &reads))
}
