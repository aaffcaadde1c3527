//! The vectors of passages. A thread of low priority makes them, and a search waits for it only briefly.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::base::lock::locked;
use crate::base::store::Store;
use crate::embed::{self, Embedder, Vector};
use crate::text::digest;

/// How long a search waits for passages that have no vectors yet.
const WAIT: Duration = Duration::from_secs(3);

type Key = [u8; 16];

pub(in super::super) struct Meaning {
    model: PathBuf,
    /// The name under which the vectors of this folder and this model are stored.
    name: String,
    wait: Duration,
    loaded: OnceLock<Result<Arc<Shared>, String>>,
}

struct Shared {
    embedder: Box<dyn Embedder>,
    store: Store,
    name: String,
    state: Mutex<State>,
    idle: Condvar,
}

#[derive(Default)]
struct State {
    vectors: HashMap<Key, Vector>,
    wanted: VecDeque<(Key, String)>,
    is_working: bool,
}

impl Meaning {
    pub(in super::super) fn new(model: PathBuf, folder: &Path) -> Self {
        let weights = model.join("model.safetensors").metadata().ok().map(|about| (about.len(), about.modified().ok()));
        let name = digest(format!("{:?} {:?} {weights:?}", folder.canonicalize().ok(), model.canonicalize().ok()))
            + "-vectors";
        Self { model, name, wait: WAIT, loaded: OnceLock::new() }
    }

    #[cfg(test)]
    pub(super) fn of(embedder: Box<dyn Embedder>, store: Store, wait: Duration) -> Self {
        let loaded = Shared::new(embedder, store, "vectors".into()).into();
        Self { model: PathBuf::new(), name: String::new(), wait, loaded }
    }

    /// How alike each text is to the query, where its vector is ready. Earlier texts get theirs first.
    pub(super) fn likeness(&self, query: &str, texts: Vec<String>) -> Result<Vec<Option<f64>>, String> {
        let load = || Shared::new(embed::load(&self.model)?, Store::usual("documents"), self.name.clone());
        let shared = self.loaded.get_or_init(load).as_ref().map_err(String::clone)?;
        let query = shared.embedder.embed(query)?;
        let keys: Vec<Key> =
            texts.iter().map(|text| Sha256::digest(text).first_chunk().copied().unwrap_or_default()).collect();
        let mut state = locked(&shared.state);
        state.wanted = keys.iter().copied().zip(texts).filter(|(key, _)| !state.vectors.contains_key(key)).collect();
        if !state.wanted.is_empty() && !state.is_working {
            // A pool of its own, so that all of the model's threads give way to other work.
            let pool =
                rayon::ThreadPoolBuilder::new().start_handler(|_| give_way()).build().map_err(|it| it.to_string())?;
            let worker = Arc::downgrade(shared);
            pool.spawn(move || while worker.upgrade().is_some_and(|shared| shared.embed_next()) {});
            state.is_working = true;
        }
        let waited = shared.idle.wait_timeout_while(state, self.wait, |state| state.is_working);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        Ok(keys.iter().map(|key| Some(state.vectors.get(key)?.likeness(&query))).collect())
    }
}

impl Shared {
    fn new(embedder: Box<dyn Embedder>, store: Store, name: String) -> Result<Arc<Self>, String> {
        let (stored, mut state) = (store.get(&name).unwrap_or_default(), State::default());
        let records = stored.chunks_exact(size_of::<Key>() + embedder.embed("a")?.0.len());
        // A record that was cut short would shift all that follow it.
        if !records.remainder().is_empty() {
            store.put(&name, &stored[..stored.len() - records.remainder().len()]);
        }
        for (key, values) in records.filter_map(<[u8]>::split_first_chunk) {
            state.vectors.insert(*key, Vector::from_bytes(values));
        }
        Ok(Arc::new(Self { embedder, store, name, state: Mutex::new(state), idle: Condvar::new() }))
    }

    /// Gives whether there may be more to do.
    fn embed_next(&self) -> bool {
        let mut state = locked(&self.state);
        let Some((key, text)) = state.wanted.pop_front() else {
            state.is_working = false;
            self.idle.notify_all();
            return false;
        };
        let is_new = !state.vectors.contains_key(&key);
        drop(state);
        if is_new && let Ok(vector) = self.embedder.embed(&text) {
            let record: Vec<_> = key.into_iter().chain(vector.bytes()).collect();
            self.store.append(&self.name, &record);
            locked(&self.state).vectors.insert(key, vector);
        }
        true
    }
}

/// Only Linux gives each thread a priority of its own.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(19);
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, channel};

    use super::*;

    /// It gives each passage its vector only once the test lets it.
    struct Held(Mutex<Receiver<()>>);

    impl Embedder for Held {
        fn embed(&self, text: &str) -> Result<Vector, String> {
            if text.len() > 1 {
                locked(&self.0).recv().map_err(|error| error.to_string())?;
            }
            Ok(Vector::of(&['a', 'b'].map(|letter| text.matches(letter).count() as f32)))
        }
    }

    #[test]
    fn a_slow_model_holds_up_no_search_and_its_work_is_kept_for_the_next_run() {
        let folder = tempfile::tempdir().unwrap();
        let start = |wait| {
            let (go, held) = channel();
            (go, Meaning::of(Box::new(Held(held.into())), Store::new(Some(folder.path().into()), 1 << 20), wait))
        };
        let ask = |meaning: &Meaning| meaning.likeness("a", vec!["aa".into(), "bb".into()]).unwrap();
        let (go, mut meaning) = start(Duration::ZERO);
        assert_eq!(ask(&meaning), [None, None]);
        (0..3).for_each(|_| go.send(()).unwrap());
        meaning.wait = Duration::MAX;
        assert_eq!(ask(&meaning), [Some(1.0), Some(0.0)]);
        assert_eq!(ask(&start(Duration::ZERO).1), [Some(1.0), Some(0.0)]);
    }
}
