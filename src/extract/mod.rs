//! Takes the same fields from each of many files. There is no choice to make, so only the writer and code take part.

mod extractor;
mod file;
mod output;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};

pub use self::extractor::{Extractor, Files, read_schema};
pub use self::file::{Found, State};
pub use self::output::Layout;
use crate::Usage;
use crate::base::files::create_private_folder;
use crate::base::journal::Journal;
use crate::batch::{Bounds, Halt, Pace};
use crate::trace::prices::Price;

/// A line of the journal.
#[derive(Serialize, Deserialize)]
struct Ended {
    key: String,
    file: String,
    #[serde(flatten)]
    found: Found,
    usage: Usage,
    /// What the writer wrote, before any check.
    replies: Vec<String>,
}

pub(crate) struct Extraction {
    extractor: Extractor,
    /// Each name with its key.
    files: Vec<(String, String)>,
    journal: Journal,
    found: HashMap<String, Found>,
    /// Of each try so far, with whether it was finished.
    costs: Vec<(Option<f64>, bool)>,
    price: Price,
}

impl Extraction {
    pub(crate) fn open(names: &[String], extractor: Extractor, folder: &Path, price: Price) -> Result<Self> {
        let open = || create_private_folder(folder).and_then(|()| Journal::open::<Ended>(&folder.join("files.jsonl")));
        let (journal, ended) = open().with_context(|| format!("cannot use the output folder {}", folder.display()))?;
        let files = names.iter().map(|name| (name.clone(), extractor.key(name))).collect();
        let costs = ended.iter().map(|it| (price.cost(it.usage.tokens), it.found.is_final())).collect();
        let found = ended.into_iter().map(|it| (it.key, it.found)).collect();
        Ok(Self { extractor, files, journal, found, costs, price })
    }

    /// Of all files so far, in this command and earlier ones. Unknown if a provider reported no tokens.
    pub(crate) fn spent(&self) -> Option<f64> {
        self.costs.iter().map(|(cost, _)| *cost).sum()
    }

    /// How many files an earlier command has finished.
    pub(crate) fn reused(&self) -> usize {
        self.results().filter(|(_, found)| found.is_final()).count()
    }

    /// Reads the files that are not finished. `watch` gets each with how many are done, and how many there are.
    pub(crate) async fn run(
        &mut self,
        Bounds { jobs, cap }: Bounds,
        interrupt: impl Future<Output = ()>,
        mut watch: impl FnMut(&str, &Found, (usize, usize)),
    ) -> Result<Option<Halt>> {
        let mut pending: Vec<_> =
            self.files.iter().filter(|(_, key)| !self.found.get(key).is_some_and(Found::is_final)).collect();
        // Files that always fail must not keep the others from their turn.
        pending.sort_by_key(|(_, key)| self.found.contains_key(key));
        let finished = self.costs.iter().filter_map(|(cost, is_final)| cost.filter(|_| *is_final));
        let (mut pace, mut interrupt) = (Pace::new(cap, self.spent(), finished), std::pin::pin!(interrupt));
        let (mut waiting, mut running) = (pending.iter(), FuturesUnordered::new());
        for done in 1..=pending.len() {
            while running.len() < jobs
                && pace.halt(running.len()).is_none()
                && let Some((name, key)) = waiting.next()
            {
                running.push(self.extractor.read(name).map(move |ended| (name, key, ended)));
            }
            let next = tokio::select! {
                biased;
                () = &mut interrupt => return Ok(Some(Halt::Interrupted)),
                next = running.next() => next,
            };
            let Some((name, key, (found, usage, replies))) = next else { return Ok(pace.halt(0)) };
            let cost = self.price.cost(usage.tokens);
            pace.spend(cost);
            match found.status {
                State::Error if !self.found.contains_key(key) => pace.failed(),
                _ if found.is_final() && usage.calls > 0 => pace.passed(cost),
                _ => {}
            }
            self.costs.push((cost, found.is_final()));
            let ended = Ended { key: key.clone(), file: name.clone(), found, usage, replies };
            self.journal.add(&ended).context("cannot write to the output folder")?;
            watch(name, &ended.found, (done, pending.len()));
            self.found.insert(ended.key, ended.found);
        }
        Ok(None)
    }

    /// Each file, in the order of their names.
    pub(crate) fn results(&self) -> impl Iterator<Item = (&str, Found)> {
        self.files.iter().map(|(name, key)| (name.as_str(), self.found.get(key).cloned().unwrap_or_default()))
    }
}
