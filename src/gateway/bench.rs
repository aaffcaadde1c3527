//! Scores routes on labelled conversations, beside a word search that keeps as many tools.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::wire;
use crate::Error;
use crate::base::error::fault;
use crate::base::files::read_file;
use crate::base::journal::Journal;
use crate::route::turn::Catalogue;
use crate::route::{Cause, Router, Turn};
use crate::text::digest;
use crate::text::passages::Ranking;

const BUNDLED: &str = include_str!("../../catalog/routing-scenarios.json");

pub(crate) struct Scenarios {
    catalogue: Arc<Catalogue>,
    pub(crate) conversations: Vec<Conversation>,
}

/// A file of scenarios, or one line of a file of conversations.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Part {
    tools: Vec<Box<RawValue>>,
    scenarios: Vec<Part>,
    id: String,
    turns: Vec<Labelled>,
    request: Option<String>,
    required: Option<Vec<String>>,
}

pub(crate) struct Conversation {
    id: String,
    turns: Vec<Labelled>,
}

#[derive(Debug, Deserialize)]
struct Labelled {
    request: String,
    required: Vec<String>,
}

/// A line of the journal: one conversation's probabilities after each turn.
#[derive(Serialize, Deserialize)]
struct Decided {
    key: String,
    probabilities: Vec<Vec<f64>>,
}

#[derive(Default, Serialize)]
pub(crate) struct Score {
    turns: usize,
    /// The turns that kept every required tool.
    complete_turns: usize,
    required: usize,
    required_kept: usize,
    tools: usize,
    dropped: usize,
    missed: Vec<String>,
}

#[derive(Default, Serialize)]
pub(crate) struct Scores {
    decider: String,
    threshold: f64,
    routed: Score,
    bm25: Score,
}

impl Scenarios {
    /// The bundled ones, unless a file is named.
    pub(crate) fn read(file: Option<&Path>, tools: Option<&Path>) -> Result<Self, Error> {
        let text =
            |path: &Path| read_file(path).map_err(|error| fault!(Settings, "cannot read {}: {error}", path.display()));
        let name = file.map_or("the bundled scenarios".into(), |file| file.display().to_string());
        let parts = file.map_or(Ok(BUNDLED.into()), text)?;
        let parts = serde_json::Deserializer::from_str(&parts).into_iter::<Part>().collect::<Result<Vec<_>, _>>();
        let (mut definitions, mut conversations) = (Vec::new(), Vec::new());
        for mut part in parts.map_err(|error| fault!(Settings, "{name}: {error}"))? {
            definitions.append(&mut part.tools);
            for Part { id, mut turns, request, required, .. } in
                std::mem::take(&mut part.scenarios).into_iter().chain([part])
            {
                if let Some(request) = request {
                    turns.push(Labelled {
                        request,
                        required: required.ok_or_else(|| fault!(Settings, "{name}: \"{id}\" lacks `required`"))?,
                    });
                }
                if !turns.is_empty() {
                    conversations.push(Conversation { id, turns });
                }
            }
        }
        if let Some(path) = tools {
            definitions = serde_json::from_str(&text(path)?)
                .map_err(|error| fault!(Settings, "{} is no list of tools: {error}", path.display()))?;
        }
        let catalogue = Catalogue::new(definitions.iter().map(|tool| wire::described(tool)).collect());
        let mut required = conversations.iter().flat_map(|it| &it.turns).flat_map(|turn| &turn.required);
        match required.find(|needed| catalogue.tools.iter().all(|tool| tool.name != **needed)) {
            _ if conversations.is_empty() => {
                Err(fault!(Settings, "{name} holds no `scenarios`, and no conversation with `turns`"))
            }
            _ if definitions.is_empty() => {
                Err(fault!(Settings, "{name} holds no `tools`; name a list of them with --tools"))
            }
            Some(unknown) => Err(fault!(Settings, "{name} requires \"{unknown}\", which is not among the tools")),
            None => Ok(Self { catalogue, conversations }),
        }
    }

    /// Conversations that `journal` holds already are not asked again. `watch` hears of each that is done.
    pub(crate) async fn score(
        &self,
        router: &Router,
        journal: Option<&Path>,
        mut watch: impl FnMut(&str),
    ) -> Result<Scores, Error> {
        let unwritable = |error| fault!(Settings, "cannot use the file of --out: {error}");
        let (mut journal, stored) = journal.map(Journal::open::<Decided>).transpose().map_err(unwritable)?.unzip();
        let mut stored: HashMap<_, _> = stored.into_iter().flatten().map(|it| (it.key, it.probabilities)).collect();
        let decider = router.decider_name().unwrap_or_default();
        let setting = digest(format!("{decider} {:?} {:?}", router.pack, self.catalogue.tools));
        let mut scores = Scores { decider, threshold: router.threshold, ..Scores::default() };
        for (number, conversation) in self.conversations.iter().enumerate() {
            let key = digest(format!("{setting} {:?}", conversation.turns));
            let is_whole = |all: &Vec<Vec<f64>>| {
                all.len() == conversation.turns.len() && all.iter().all(|it| it.len() == self.catalogue.tools.len())
            };
            let probabilities = match stored.remove(&key).filter(is_whole) {
                Some(probabilities) => probabilities,
                None => {
                    let decided = Decided { key, probabilities: self.decide(router, number).await? };
                    journal.iter_mut().try_for_each(|journal| journal.add(&decided)).map_err(unwritable)?;
                    decided.probabilities
                }
            };
            self.judge(router, conversation, &probabilities, &mut scores);
            watch(&format!("[{}/{}] {}", number + 1, self.conversations.len(), conversation.id));
        }
        Ok(scores)
    }

    /// It sends what the service does for a `conversation_id`. Every turn is asked, so that the results serve any threshold.
    async fn decide(&self, router: &Router, number: usize) -> Result<Vec<Vec<f64>>, Error> {
        let mut all = Vec::new();
        for Labelled { request, .. } in &self.conversations[number].turns {
            let turn = Turn::of(request, self.catalogue.clone()).conversation(&number.to_string());
            let route = router.route(&Turn { is_thorough: true, ..turn }).await;
            // A route that fails open keeps every tool, and would pass for perfect recall.
            if let Some(cause) = route.fail_open.filter(|cause| *cause != Cause::EmptyRoute) {
                return Err(fault!(Settings, "no decision was made ({cause}): {}", route.detail.unwrap_or_default()));
            }
            all.push(route.probabilities);
        }
        Ok(all)
    }

    fn judge(
        &self,
        router: &Router,
        Conversation { id, turns }: &Conversation,
        probabilities: &[Vec<f64>],
        scores: &mut Scores,
    ) {
        let tools = &self.catalogue.tools;
        let mut searched: Vec<_> = router.floor.scores(tools).iter().map(|score| *score >= 1.0).collect();
        let count = |kept: &[bool]| kept.iter().filter(|kept| **kept).count();
        for (number, (turn, probabilities)) in (1..).zip(turns.iter().zip(probabilities)) {
            let routed: Vec<_> = probabilities.iter().map(|p| *p >= router.threshold).collect();
            let mut ranking = Ranking::new(&turn.request);
            tools
                .iter()
                .enumerate()
                .filter(|(at, _)| !searched[*at])
                .for_each(|(at, it)| ranking.add(&[&it.name, &it.description], at));
            // The search may widen its route to the size of the decider's.
            let room = count(&routed).saturating_sub(count(&searched));
            ranking.best().into_iter().take(room).for_each(|(_, at)| searched[at] = true);
            for (score, kept) in [(&mut scores.routed, &routed), (&mut scores.bm25, &searched)] {
                // An empty route fails open.
                let stays = |at: usize| kept[at] || count(kept) == 0;
                let is_lost =
                    |name: &&String| !tools.iter().enumerate().any(|(at, tool)| tool.name == **name && stays(at));
                let lost: Vec<_> =
                    turn.required.iter().filter(is_lost).map(|name| format!("{id} turn {number}: {name}")).collect();
                (score.turns, score.complete_turns) =
                    (score.turns + 1, score.complete_turns + usize::from(lost.is_empty()));
                (score.required, score.required_kept) =
                    (score.required + turn.required.len(), score.required_kept + turn.required.len() - lost.len());
                (score.tools, score.dropped) =
                    (score.tools + tools.len(), score.dropped + (0..tools.len()).filter(|at| !stays(*at)).count());
                score.missed.extend(lost);
            }
        }
    }
}

impl std::fmt::Display for Scores {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        let share = |part, whole| format!("{part}/{whole} ({:.0}%)", percent(part, whole));
        writeln!(f, "{}, at threshold {}", self.decider, self.threshold)?;
        write!(f, "{:<8}{:>26}{:>20}{:>16}", "", "Turns with every tool", "Recall", "Tools dropped")?;
        for (name, it) in [("Decider", &self.routed), ("BM25", &self.bm25)] {
            let (turns, recall) = (share(it.complete_turns, it.turns), share(it.required_kept, it.required));
            write!(f, "\n{name:<8}{turns:>26}{recall:>20}{:>15.1}%", percent(it.dropped, it.tools))?;
        }
        self.routed.missed.iter().try_for_each(|miss| write!(f, "\nLost in {miss}"))
    }
}
