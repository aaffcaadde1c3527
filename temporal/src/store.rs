//! The folder or S3 bucket that all machines share. Each record of a trace is an object of its own there, under its number.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt};
use jevex::{Record, TraceSink};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use serde::Serialize;
use serde::de::DeserializeOwned;

const READS_AT_ONCE: usize = 16;
const NO_STORE: &str = "there is none there; give the --store that the workers have";

#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// The same on every machine that has this store, whatever its path there.
    pub identity: String,
}

impl Store {
    /// Only a command that `may_begin` work makes a store where there is none.
    pub async fn open(place: &str, may_begin: bool) -> Result<Self> {
        let open = async {
            let mut store = Self { objects: objects_at(place, may_begin)?, identity: String::new() };
            store.identity = store.identify(may_begin).await?;
            anyhow::Ok(store)
        };
        open.await.with_context(|| format!("cannot use the store {place}"))
    }

    /// Some S3 servers ignore the condition on which every trace relies, so this tries it.
    async fn identify(&self, may_begin: bool) -> Result<String> {
        let (path, fresh) = (Path::from("identity"), uuid::Uuid::new_v4().to_string());
        if may_begin && self.create(&path, fresh.clone().into()).await? {
            let is_replaced = self.create(&path, fresh.into()).await?;
            ensure!(!is_replaced, "it replaces an object despite `If-None-Match`, so a write could happen twice");
        }
        Ok(String::from_utf8(self.bytes(&path).await?.context(NO_STORE)?)?)
    }

    /// It gives `false` if the object exists.
    async fn create(&self, path: &Path, bytes: Vec<u8>) -> object_store::Result<bool> {
        match self.objects.put_opts(path, bytes.into(), PutMode::Create.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            result => result.map(|_| true),
        }
    }

    async fn bytes(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.objects.get(path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?.into())),
        }
    }

    /// The trace of a run, which is empty until the run has begun.
    pub async fn records(&self, run: &str) -> Result<Vec<Record>> {
        let listed: Vec<_> = self.objects.list(Some(&Path::from_iter(["runs", run]))).try_collect().await?;
        // A listing may miss a piece that is made meanwhile, so only its highest number counts.
        let numbers = listed.iter().filter_map(|it| it.location.filename()?.strip_suffix(".json")?.parse().ok());
        let read = |number| async move {
            let path = piece(run, number);
            self.read(path.as_ref()).await?.with_context(|| format!("{path} is missing from the store"))
        };
        futures::stream::iter(1..=numbers.max().unwrap_or(0)).map(read).buffered(READS_AT_ONCE).try_collect().await
    }

    /// Takes the records that follow the first `count`.
    pub fn pieces(&self, run: &str, count: usize) -> Pieces {
        Pieces { store: self.clone(), run: run.to_owned(), count, failure: None }
    }

    pub async fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(bytes) = self.bytes(&name.into()).await? else { return Ok(None) };
        serde_json::from_slice(&bytes).with_context(|| format!("cannot read {name} in the store"))
    }

    pub async fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.objects.put(&name.into(), serde_json::to_vec(value)?.into()).await?;
        Ok(())
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        Ok(self.objects.delete(&name.into()).await?)
    }
}

fn objects_at(place: &str, may_begin: bool) -> Result<Arc<dyn ObjectStore>> {
    match place.split_once("://") {
        Some(("s3", rest)) => {
            let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
            Ok(Arc::new(PrefixStore::new(AmazonS3Builder::from_env().with_bucket_name(bucket).build()?, prefix)))
        }
        Some(_) => bail!("give a folder, or an address such as s3://BUCKET/PREFIX"),
        None if !may_begin && !std::path::Path::new(place).is_dir() => bail!(NO_STORE),
        None => {
            let mut folder = std::fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(place)?;
            Ok(Arc::new(LocalFileSystem::new_with_prefix(place)?.with_fsync(true)))
        }
    }
}

fn piece(run: &str, number: usize) -> Path {
    Path::from_iter(["runs", run, &format!("{number:08}.json")])
}

/// Goes on with one trace. Of two workers that do so, only one can make the next piece, and the other's run ends there.
pub struct Pieces {
    store: Store,
    run: String,
    count: usize,
    /// After one failure nothing more is kept, not even a summary: the run is left for the next try to go on with.
    failure: Option<String>,
}

impl Pieces {
    /// `claim` gives whether the next piece was still free.
    fn next(&mut self, claim: impl AsyncFnOnce(&Store, Path) -> object_store::Result<bool>) -> io::Result<()> {
        if self.failure.is_none() {
            let claimed = claim(&self.store, piece(&self.run, self.count + 1));
            self.failure = match tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(claimed)) {
                Ok(true) => None,
                Ok(false) => Some("another worker has taken the run over".into()),
                Err(error) => Some(error.to_string()),
            };
        }
        self.failure.clone().map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }
}

impl TraceSink for Pieces {
    fn append(&mut self, record: &Record, _: usize) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        self.next(async |store, path| store.create(&path, line).await)?;
        self.count += 1;
        Ok(())
    }

    /// A piece lasts once it is made. This is the last look before a write goes out.
    fn sync(&mut self) -> io::Result<()> {
        self.next(async |store, path| match store.objects.head(&path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(true),
            found => found.map(|_| false),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn notice(message: &str) -> Record {
        serde_json::from_value(json!({ "v": 1, "kind": "notice", "message": message })).unwrap()
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_worker_that_was_overtaken_can_neither_record_nor_send() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().to_str().unwrap(), true).await.unwrap();
        let (mut sender, mut recorder) = (store.pieces("run", 0), store.pieces("run", 1));
        sender.append(&notice("first"), 0).unwrap();
        sender.sync().unwrap();
        store.pieces("run", 1).append(&notice("second"), 0).unwrap();

        assert!(sender.sync().unwrap_err().to_string().contains("another worker"));
        assert!(recorder.append(&notice("late"), 0).is_err());
        let kept = store.records("run").await.unwrap();
        assert_eq!(Vec::from_iter(kept.iter().map(|it| it.to_json()["message"].take())), ["first", "second"]);
        assert!(store.records("ru").await.unwrap().is_empty());

        std::fs::remove_file(folder.path().join("runs/run/00000001.json")).unwrap();
        assert!(store.records("run").await.unwrap_err().to_string().contains("00000001.json is missing"));
    }
}
