//! Fetches a sentence-embedding model once, into the cache folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::bert::FILES;
use crate::base::error::{Error, fault};
use crate::base::files::cache_folder;
use crate::base::hub::{Hub, is_repository, lock};
use crate::base::progress::{Progress, Update};

/// The model that searches by meaning, unless another is named. It knows some fifty languages.
pub const SEARCH_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// The revision that was evaluated.
const REVISION: &str = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42";

/// The folder of a sentence-embedding model of the BERT family. `name` is a folder, or a Hugging Face repository,
/// which is fetched the first time.
pub async fn fetch_search_model(
    name: &str,
    show: impl Fn(Update<'_>) + Send + Sync + 'static,
) -> Result<PathBuf, Error> {
    provide(name, Arc::new(show)).await.map_err(|error| fault!(Settings, "{error:#}"))
}

async fn provide(name: &str, progress: Progress) -> Result<PathBuf> {
    let is_whole = |folder: &Path| FILES.iter().all(|file| folder.join(file).is_file());
    let lacks = || format!("{name} is no model to search with: it must hold {}", FILES.join(", "));
    if Path::new(name).exists() || !is_repository(name) {
        ensure!(is_whole(Path::new(name)), lacks());
        return Ok(std::path::absolute(name)?);
    }
    let folder = cache_folder()?.join("models").join(name.replace('/', "--"));
    if is_whole(&folder) {
        return Ok(folder);
    }
    let hub = Hub::new(name, if name == SEARCH_MODEL { REVISION } else { "main" })?;
    let mut entries = hub.list().await?;
    entries.retain(|entry| FILES.contains(&entry.path.as_str()));
    ensure!(entries.len() == FILES.len(), lacks());
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let _lock = lock(&folder.join("lock"), &progress).await?;
    let size = entries.iter().map(|entry| entry.size).sum::<u64>() as f64 / 1e9;
    let address = &hub.address;
    progress(Update::Notice(&format!(
        "First use: fetching {name} ({size:.2} GB) from {address}, to search by meaning."
    )));
    for entry in &entries {
        hub.download(entry, &folder, &progress).await?;
    }
    Ok(folder)
}
