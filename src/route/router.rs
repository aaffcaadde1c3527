//! The router: one decision a turn, and for each conversation a route that only widens.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lru::LruCache;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::asking::{self, Asking, Failure};
use super::breaker::Breaker;
use super::floor::Floor;
use super::turn::Said;
use super::{CONVERSATIONS, Turn};
use crate::base::error::fault;
use crate::base::lock::locked;
use crate::catalog::Catalog;
use crate::decide::router_pack::RouterPack;
use crate::{Decider, Error};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_millis(1_500);
/// Subagents may share a conversation, and then their turns interleave.
const TURNS_REMEMBERED: usize = 16;
const REMEMBERED_BYTES: usize = 400;

/// Decides which tools each turn keeps. It never fails: on any doubt a route keeps them all.
pub struct Router {
    decider: Option<Arc<dyn Decider>>,
    pub(crate) pack: RouterPack,
    pub(crate) floor: Floor,
    pub(crate) threshold: f64,
    pub(crate) timeout: Duration,
    breaker: Mutex<Breaker>,
    conversations: Mutex<LruCache<u64, Arc<tokio::sync::Mutex<Conversation>>>>,
}

/// Sets up a [`Router`].
#[must_use]
pub struct RouterBuilder {
    decider: Option<Arc<dyn Decider>>,
    catalog: Option<PathBuf>,
    threshold: f64,
    timeout: Duration,
    keep: Vec<String>,
    needs: Vec<(String, String)>,
}

/// Which tools a turn keeps. Both lists follow the order of its tools.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Route {
    /// Whether each tool stays.
    pub kept: Vec<bool>,
    /// The highest probability that each has had in the conversation, or 1 for one that must stay.
    pub probabilities: Vec<f64>,
    /// Why every tool stays, if no decision stands behind that.
    pub fail_open: Option<Cause>,
    /// More about that cause, for a person.
    pub detail: Option<String>,
    /// Whether an earlier request had decided this turn.
    pub cached: bool,
    /// Whether it keeps more than the conversation's last route did, which costs the prompt cache once.
    pub widened: bool,
    /// The time that this request spent on asking the decider.
    pub latency: Duration,
    pub(crate) tokens: u64,
}

/// Why a route keeps every tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The decider did not reply in time.
    Timeout,
    /// It could not be reached, refused, or sent a reply that is partial or cannot be used.
    DeciderError,
    /// It failed three times in a row, and is left alone for a while.
    BreakerOpen,
    /// No tool would have stayed.
    EmptyRoute,
    /// The turn has no text to decide on.
    NoRequest,
    /// There is no decider.
    NoDecider,
    /// The provider ties its model's reasoning to the tool list, so a dropped tool could never come back.
    SignedReasoning,
    /// The provider keeps the first tool list for a whole thread, so a dropped tool could never come back.
    Thread,
}

impl Route {
    /// One that is settled without a decider.
    pub(crate) fn fixed(kept: Vec<bool>, failure: Option<Failure>) -> Self {
        let ((fail_open, detail), probabilities) =
            (failure.unzip(), kept.iter().map(|kept| f64::from(*kept)).collect());
        let (cached, latency) = (fail_open.is_none(), Duration::ZERO);
        Self { kept, probabilities, fail_open, detail, cached, widened: false, latency, tokens: 0 }
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Default)]
struct Conversation {
    /// They only rise, so the route only widens.
    scores: Vec<f64>,
    decided: VecDeque<u64>,
    /// How many tools its last route kept.
    kept: Option<usize>,
    /// For callers that send no history.
    last_request: String,
    /// Requests that waited for a decision share its failure. Later ones try again.
    failed: Option<(Instant, Failure)>,
}

impl RouterBuilder {
    pub(crate) fn new(decider: Option<Arc<dyn Decider>>) -> Self {
        Self {
            decider,
            catalog: Default::default(),
            threshold: 0.3,
            timeout: DEFAULT_TIMEOUT,
            keep: Vec::new(),
            needs: Default::default(),
        }
    }

    /// The probability from which on a tool stays, 0.3 by default.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// The longest wait for a decision, 1.5 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Adds a name, or a pattern with `*`, to the tools that always stay.
    pub fn keep(mut self, name: impl Into<String>) -> Self {
        self.keep.push(name.into());
        self
    }

    /// Keeps `needed` wherever `tool` stays.
    pub fn needs(mut self, tool: impl Into<String>, needed: impl Into<String>) -> Self {
        self.needs.push((tool.into(), needed.into()));
        self
    }

    /// A folder whose router pack overrides the bundled one.
    pub fn catalog(self, folder: impl Into<PathBuf>) -> Self {
        Self { catalog: Some(folder.into()), ..self }
    }

    /// Checks the settings and loads the pack.
    pub fn build(self) -> Result<Router, Error> {
        if !(0.0..=1.0).contains(&self.threshold) {
            return Err(fault!(Settings, "the threshold must be from 0 to 1, such as 0.3"));
        }
        let mut pack = Catalog::load(self.catalog.as_deref())?.router;
        pack.floor.extend(self.keep);
        self.needs.into_iter().for_each(|(tool, needed)| pack.needs.entry(tool).or_default().push(needed));
        Ok(Router {
            decider: self.decider,
            floor: Floor::of(&pack),
            pack,
            threshold: self.threshold,
            timeout: self.timeout,
            breaker: Mutex::default(),
            conversations: Mutex::new(LruCache::new(CONVERSATIONS)),
        })
    }
}

impl Router {
    /// Starts setting up a router that asks `decider`.
    pub fn builder(decider: impl Decider + 'static) -> RouterBuilder {
        RouterBuilder::new(Some(Arc::new(decider)))
    }

    /// The route of a turn. Requests of one turn share a decision, even when they come at once.
    pub async fn route(&self, turn: &Turn) -> Route {
        let (arrived, tools) = (Instant::now(), &turn.catalogue.tools);
        let threshold = turn.threshold.unwrap_or(self.threshold);
        let shared = self.conversation(turn);
        let mut conversation = shared.lock().await;
        self.raise_required(turn, &mut conversation.scores);
        let cached = conversation
            .decided
            .iter()
            .take(if turn.is_numbered { TURNS_REMEMBERED } else { 1 })
            .any(|id| *id == turn.id);
        let enough = if turn.is_thorough { 1.0 } else { threshold };
        let (mut latency, mut tokens) = (Duration::ZERO, 0);
        let failure = match &turn.said {
            _ if cached || conversation.scores.iter().all(|score| *score >= enough) => None,
            Said::Nothing if !conversation.decided.is_empty() => None,
            Said::Nothing | Said::Unreadable => Some((Cause::NoRequest, "there is no text to decide on".into())),
            Said::Text(request) => match &conversation.failed {
                Some((at, failure)) if *at > arrived => Some(failure.clone()),
                _ => {
                    let began = Instant::now();
                    let decided = self.decide(turn, request, &mut conversation).await;
                    if !matches!(decided, Err((Cause::NoDecider | Cause::BreakerOpen, _))) {
                        (latency, tokens) = (began.elapsed(), *decided.as_ref().unwrap_or(&0));
                    }
                    conversation.failed = decided.clone().err().map(|failure| (Instant::now(), failure));
                    decided.err()
                }
            },
        };
        let probabilities = conversation.scores.clone();
        let mut kept: Vec<_> = probabilities.iter().map(|score| *score >= threshold).collect();
        let is_empty = kept.contains(&false) && !tools.iter().zip(&kept).any(|(tool, kept)| *kept && !tool.is_deferred);
        let (fail_open, detail) =
            failure.or(is_empty.then(|| (Cause::EmptyRoute, "no tool would stay".into()))).unzip();
        let count = kept.iter().filter(|kept| **kept).count();
        let widened = fail_open.is_none() && conversation.kept.replace(count).is_some_and(|before| before < count);
        if fail_open.is_some() {
            kept.fill(true);
        }
        // These tools have now been sent, and a route only ever widens. A conversation that has had none may still get one.
        if fail_open == Some(Cause::EmptyRoute)
            || (fail_open.is_some() && conversation.kept.is_some() && !turn.is_thorough)
        {
            conversation.scores.fill(1.0);
        }
        Route { kept, probabilities, fail_open, detail, cached, widened, latency, tokens }
    }

    /// Keeps every tool for the rest of a conversation.
    pub(crate) async fn give_up(&self, turn: &Turn) {
        self.conversation(turn).lock().await.scores.fill(1.0);
    }

    pub(crate) fn decider_name(&self) -> Option<String> {
        self.decider.as_ref().map(|decider| decider.name())
    }

    fn conversation(&self, turn: &Turn) -> Arc<tokio::sync::Mutex<Conversation>> {
        let new = || Conversation { scores: self.floor.scores(&turn.catalogue.tools), ..Conversation::default() };
        locked(&self.conversations).get_or_insert(turn.key(), || Arc::new(new().into())).clone()
    }

    fn raise_required(&self, turn: &Turn, scores: &mut [f64]) {
        let required: HashSet<_> = turn.required.iter().map(String::as_str).collect();
        let mut has_risen = false;
        for (tool, score) in turn.catalogue.tools.iter().zip(&mut *scores).filter(|(_, score)| **score < 1.0) {
            if tool.names().any(|name| required.contains(name)) {
                (*score, has_risen) = (1.0, true);
            }
        }
        if has_risen {
            self.floor.spread(&turn.catalogue.tools, scores);
        }
    }

    /// Gives the tokens that the decider read.
    async fn decide(&self, turn: &Turn, request: &str, conversation: &mut Conversation) -> Result<u64, Failure> {
        let decider = self.decider.as_deref().ok_or((Cause::NoDecider, "no decider is set".into()))?;
        if !locked(&self.breaker).admits(Instant::now()) {
            return Err((Cause::BreakerOpen, "the decider has failed three times in a row".into()));
        }
        let remembered = Some(&conversation.last_request).filter(|it| turn.earlier.is_empty() && !it.is_empty());
        let state = asking::state(remembered.map_or(&turn.earlier, std::slice::from_ref), request);
        let (pack, tools) = (&self.pack, &turn.catalogue.tools);
        let asking = Asking { decider, pack, tools, scores: &conversation.scores, state };
        let late = |_| Err((Cause::Timeout, format!("the decider took more than {} ms", self.timeout.as_millis())));
        let answers = tokio::time::timeout(self.timeout, asking.all()).await.unwrap_or_else(late);
        locked(&self.breaker).record(answers.is_ok(), Instant::now());
        let answers = answers?;
        for (at, p) in &answers.probabilities {
            conversation.scores[*at] = conversation.scores[*at].max(*p);
        }
        self.floor.spread(tools, &mut conversation.scores);
        conversation.last_request = asking::abridged(request, REMEMBERED_BYTES);
        conversation.decided.truncate(TURNS_REMEMBERED - 1);
        conversation.decided.push_front(turn.id);
        Ok(answers.tokens)
    }
}
