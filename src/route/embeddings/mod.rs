//! A decider for routing that needs no key: it compares a turn with each tool, by meaning and by words.

mod families;
mod weighing;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use rayon::prelude::*;
use serde_json::Value;

use self::families::Families;
use crate::base::error::fault;
use crate::base::lock::locked;
use crate::base::store::Store;
use crate::embed::{self, Embedder, Vector};
use crate::text::digest;
use crate::text::passages::sentences;
use crate::{ActionInfo, Decider, Error, ModelError, Reply, Request, Stage, Tokens, Topic};

const REMEMBERED: NonZeroUsize = NonZeroUsize::MIN.saturating_add(8_191);
/// Of a long text, so many sentences from each end are weighed by themselves.
const SENTENCES_AN_END: usize = 4;
/// The user's last request and the reply to it.
const EARLIER_TEXTS: usize = 2;

/// Routes tools on a sentence-embedding model. It answers no other question, so it cannot drive an agent.
#[derive(Clone)]
pub struct Embeddings(Arc<Parts>);

struct Parts {
    name: String,
    /// It changes with the model.
    edition: String,
    embedder: Box<dyn Embedder>,
    /// The vectors of tools. Those of requests never reach the disk.
    store: Store,
    recent: Mutex<LruCache<String, Vector>>,
}

impl Embeddings {
    /// Loads the model in `folder`. [`fetch_search_model`](crate::fetch_search_model) gives the one that it is calibrated on.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let embedder = embed::load(folder).map_err(|cause| fault!(Settings, "{cause}"))?;
        let name = folder.file_name().unwrap_or_default().display().to_string().replace("--", "/");
        Self::of(name, embedder, Store::usual("tools")).map_err(|cause| fault!(Settings, "{cause}"))
    }

    fn of(name: String, embedder: Box<dyn Embedder>, store: Store) -> Result<Self, String> {
        // No two models give one text the same vector.
        let edition = digest(embedder.embed("Which model is this?")?.bytes());
        Ok(Self(Arc::new(Parts { name, edition, embedder, store, recent: Mutex::new(LruCache::new(REMEMBERED)) })))
    }
}

#[async_trait::async_trait]
impl Decider for Embeddings {
    fn name(&self) -> String {
        format!("{} (embeddings)", self.0.name)
    }

    fn ranks_tools(&self) -> bool {
        true
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        if request.about.stage != Stage::Routing {
            return Err(ModelError::Failed("embeddings can only route tools".into()));
        }
        let (parts, tools, state) = (self.0.clone(), request.about.actions.clone(), request.state.clone());
        let weighed = tokio::task::spawn_blocking(move || parts.weigh(&tools, &state)).await;
        let chances = weighed.map_err(|error| error.to_string()).flatten().map_err(ModelError::Failed)?;
        let mut reply = Reply::new(Tokens::new(0, 0));
        for (id, _) in request.questions() {
            if let Topic::Tool { index } = request.context(id).topic
                && let Some(chance) = chances.get(index)
            {
                reply = reply.with_noul(id, *chance);
            }
        }
        Ok(reply)
    }
}

impl Parts {
    fn weigh(&self, tools: &[ActionInfo], state: &Value) -> Result<Vec<f64>, String> {
        let families = Families::of(tools);
        let vectors: Vec<_> = families.texts.par_iter().map(|text| self.of_tool(text)).collect::<Result<_, _>>()?;
        let request = state["request"].as_str().unwrap_or_default();
        let likeness = self.likeness(request, &vectors)?;
        let mut chances = weighing::chances(request, &likeness, &families);
        // "Yes, go ahead" is like no tool. What was said before it then says more.
        let best = |likeness: &[f64]| likeness.iter().copied().fold(f64::MIN, f64::max);
        for earlier in state["earlier"].as_array().into_iter().flatten().rev().take(EARLIER_TEXTS) {
            let text = earlier.as_str().unwrap_or_default();
            let text = ["assistant: ", "user: "].iter().find_map(|role| text.strip_prefix(role)).unwrap_or(text);
            let own = self.likeness(text, &vectors)?;
            if best(&own) > best(&likeness) {
                let more = weighing::chances(text, &own, &families);
                chances.iter_mut().zip(more).for_each(|(chance, more)| *chance = chance.max(more));
            }
        }
        Ok(chances)
    }

    /// For each tool, with the whole text or with the sentence of it that fits best.
    fn likeness(&self, text: &str, tools: &[Vector]) -> Result<Vec<f64>, String> {
        let mut parts: Vec<_> = sentences(text).into_iter().map(|span| text[span].trim()).collect();
        if parts.len() > 2 * SENTENCES_AN_END {
            parts.drain(SENTENCES_AN_END..parts.len() - SENTENCES_AN_END);
        }
        if parts.len() != 1 {
            parts.push(text);
        }
        let vector = |part: &&str| self.remembered(part, || self.embedder.embed(part));
        let parts: Vec<_> = parts.par_iter().map(vector).collect::<Result<_, _>>()?;
        Ok(tools.iter().map(|tool| parts.iter().map(|part| part.likeness(tool)).fold(-1.0, f64::max)).collect())
    }

    fn of_tool(&self, text: &str) -> Result<Vector, String> {
        self.remembered(text, || {
            let key = digest(format!("{}{text}", self.edition));
            if let Some(bytes) = self.store.get(&key).filter(|bytes| !bytes.is_empty()) {
                return Ok(Vector::from_bytes(&bytes));
            }
            self.embedder.embed(text).inspect(|vector| self.store.put(&key, &vector.bytes()))
        })
    }

    fn remembered(&self, text: &str, make: impl FnOnce() -> Result<Vector, String>) -> Result<Vector, String> {
        let key = digest(text);
        let known = locked(&self.recent).get(&key).cloned();
        known.map_or_else(|| make().inspect(|vector| drop(locked(&self.recent).put(key, vector.clone()))), Ok)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::route::{Router, Tool, Turn};

    const TOPICS: [&str; 4] = ["ship release deploy", "chat tell message", "picture draw logo", "sql query orders"];

    /// It has a dimension for each topic, and counts its calls.
    struct ByTopic(Arc<AtomicUsize>);

    impl Embedder for ByTopic {
        fn embed(&self, text: &str) -> Result<Vector, String> {
            self.0.fetch_add(1, Ordering::Relaxed);
            let has = |topic: &str| f32::from(topic.split(' ').any(|word| text.to_lowercase().contains(word)));
            Ok(Vector::of(
                &[TOPICS.map(has).as_slice(), &[0.1]].concat().iter().map(|it| it + 0.01).collect::<Vec<_>>(),
            ))
        }
    }

    fn router(folder: &Path, calls: &Arc<AtomicUsize>) -> Router {
        let store = Store::new(Some(folder.to_owned()), 1 << 20);
        Router::builder(Embeddings::of("topics".into(), Box::new(ByTopic(calls.clone())), store).unwrap())
            .build()
            .unwrap()
    }

    fn tools(fillers: usize) -> Vec<Tool> {
        let mut tools = vec![Tool::new("deploy", "Release it"), Tool::new("post", "Send a message")];
        tools.extend((0..fillers).map(|n| Tool::new(&format!("art_{n}"), &format!("Draw {n} {}", "x".repeat(480)))));
        tools.push(Tool::new("report", "Run SQL"));
        tools
    }

    #[tokio::test]
    async fn a_route_is_the_same_among_few_tools_and_many_and_a_bare_yes_takes_what_was_offered() {
        let folder = tempfile::tempdir().unwrap();
        let router = router(folder.path(), &Arc::default());
        for fillers in [17, 497] {
            let kept = async |turn: Turn| {
                Vec::from_iter((0..).zip(router.route(&turn).await.kept).filter(|it| it.1).map(|it| it.0))
            };
            assert_eq!(kept(Turn::new("Ship the build.", tools(fillers))).await, [0]);
            assert_eq!(kept(Turn::new("Ship the build. Count the orders.", tools(fillers))).await, [0, fillers + 2]);
            let yes =
                Turn::new("Yes, go ahead.", tools(fillers)).earlier("assistant: It works. Shall I tell the team?");
            assert!(kept(yes).await.contains(&1));
        }
    }

    #[tokio::test]
    async fn a_later_process_embeds_no_tool_again_and_no_request_is_stored() {
        let (folder, calls) = (tempfile::tempdir().unwrap(), Arc::default());
        for expected in [1 + 8 + 1, 1 + 1] {
            router(folder.path(), &calls).route(&Turn::new("Ship it", tools(5))).await;
            assert_eq!((calls.swap(0, Ordering::Relaxed), folder.path().read_dir().unwrap().count()), (expected, 8));
        }
    }
}
