//! Where a model comes from, and where its GGUF file is kept.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use tokio::task::spawn_blocking;

use super::convert::{self, convert};
use super::room;
use crate::base::files::cache_folder;
use crate::base::hub::{Entry, Hub, is_repository, is_word, lock};
use crate::base::progress::{Progress, Update};
use crate::text::digest;

pub(crate) const DEFAULT_REPOSITORY: &str = "HuggingFaceTB/SmolLM3-3B";
/// The revision that was evaluated.
const DEFAULT_REVISION: &str = "fcdab600285a1a9288ed2b08a38e2499bb9cca79";
/// Small enough for a laptop, and fast on a CPU.
const PREFERRED_GGUFS: [&str; 3] = ["q4_k_m", "q4_0", "q8_0"];

#[derive(Clone)]
pub(crate) enum Source {
    /// A GGUF file, or a folder of safetensors.
    Path(PathBuf),
    /// `part` picks among a repository's GGUF files.
    Repository { name: String, part: Option<String> },
}

impl Source {
    pub(crate) fn new(text: &str) -> Self {
        let (name, part) = text.split_once(':').map_or((text, None), |(name, part)| (name, Some(part)));
        if is_repository(name) && part.is_none_or(is_word) && !is_gguf(name) && !Path::new(text).exists() {
            Self::Repository { name: name.to_owned(), part: part.map(str::to_lowercase) }
        } else {
            Self::Path(text.into())
        }
    }

    /// Where the GGUF file is, or will be.
    pub(crate) fn file(&self) -> Result<PathBuf> {
        let name = match self {
            Self::Path(file) if file.is_file() => return Ok(file.clone()),
            Self::Path(folder) if folder.is_dir() => identity(folder),
            Self::Path(path) => {
                bail!("there is no model at {}. Name a GGUF file, or a repository as OWNER/NAME", path.display())
            }
            Self::Repository { .. } => self.to_string().replace(['/', ':'], "--"),
        };
        Ok(cache_folder()?.join("models").join(name + ".gguf"))
    }

    /// The GGUF file, fetched and converted first if need be.
    pub(crate) async fn provide(&self, progress: &Progress) -> Result<PathBuf> {
        let file = self.file()?;
        if file.is_file() {
            return Ok(file);
        }
        let work = file.with_extension("partial");
        fs::create_dir_all(&work).with_context(|| format!("cannot create {}", work.display()))?;
        let _lock = lock(&file.with_extension("lock"), progress).await?;
        if !file.is_file() {
            let fetched = match self {
                Self::Path(folder) => folder.clone(),
                Self::Repository { name, part } => fetch(name, part.as_deref(), &work, progress).await?,
            };
            let mut made = fetched.clone();
            if fetched.is_dir() {
                made = work.join("converted.gguf");
                let (made, progress) = (made.clone(), progress.clone());
                spawn_blocking(move || convert(&fetched, &made, &progress))
                    .await?
                    .context("cannot convert the model")?;
            }
            fs::rename(made, &file)?;
        }
        let _ = fs::remove_dir_all(work);
        Ok(file)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Traces and caches must tell two files of one name apart.
            Self::Path(path) => {
                write!(f, "{}@{}", path.file_name().unwrap_or(path.as_os_str()).display(), &identity(path)[..8])
            }
            Self::Repository { name, part: None } => name.fmt(f),
            Self::Repository { name, part: Some(part) } => write!(f, "{name}:{part}"),
        }
    }
}

/// A name that changes when the file or folder does.
pub(super) fn identity(path: &Path) -> String {
    let about = fs::metadata(path).ok().map(|about| (about.len(), about.modified().ok()));
    digest(format!("{:?} {about:?}", path.canonicalize().ok()))[..16].to_owned()
}

/// Downloads into `folder`, and returns the GGUF file, or the folder if it needs converting.
async fn fetch(name: &str, part: Option<&str>, folder: &Path, progress: &Progress) -> Result<PathBuf> {
    let hub = Hub::new(name, if name == DEFAULT_REPOSITORY { DEFAULT_REVISION } else { "main" })?;
    let wanted = choose(hub.list().await?, part).with_context(|| format!("cannot use {name}"))?;
    let gguf = wanted.iter().find(|entry| is_gguf(&entry.path));
    let bytes = wanted.iter().map(|entry| entry.size).sum::<u64>();
    match gguf {
        Some(_) => room::check(folder, bytes, bytes)?,
        None => room::check(folder, bytes + bytes / 3, bytes / 3)?,
    }
    let size = bytes as f64 / 1e9;
    let then = if gguf.is_some() { "" } else { " It is then converted to a file of about a third that size." };
    progress(Update::Notice(&format!(
        "First use: fetching {name} ({size:.2} GB) from {} into {}.{then} If you interrupt this, it resumes next time.",
        hub.address,
        folder.parent().unwrap_or(folder).display()
    )));
    let (weights, settings): (Vec<_>, Vec<_>) = wanted.iter().partition(|entry| convert::is_weights(&entry.path));
    for entry in settings {
        hub.download(entry, folder, progress).await?;
    }
    if gguf.is_none() {
        convert::check(folder)?;
    }
    for entry in weights {
        hub.download(entry, folder, progress).await?;
    }
    Ok(gguf.map_or(folder.to_owned(), |entry| folder.join(&entry.path)))
}

/// One GGUF file, or else all that a conversion needs.
fn choose(mut entries: Vec<Entry>, part: Option<&str>) -> Result<Vec<Entry>> {
    entries.retain(|entry| Path::new(&entry.path).file_name() == Some(entry.path.as_ref()));
    entries.sort_by_key(|entry| entry.size);
    let is_whole =
        |entry: &&Entry| is_gguf(&entry.path) && !entry.path.contains("-of-0") && !entry.path.contains("mmproj");
    let gguf = |part: &str| entries.iter().filter(is_whole).find(|entry| entry.path.to_lowercase().contains(part));
    if let Some(part) = part {
        return Ok(vec![
            gguf(part).with_context(|| format!("it has no GGUF file with \"{part}\" in its name"))?.clone(),
        ]);
    }
    if let Some(entry) = PREFERRED_GGUFS.into_iter().chain([""]).find_map(gguf) {
        return Ok(vec![entry.clone()]);
    }
    if !entries.iter().any(|entry| convert::is_weights(&entry.path)) {
        bail!("it has neither a GGUF file nor safetensors");
    }
    entries.retain(|entry| convert::is_weights(&entry.path) || convert::SETTINGS.contains(&entry.path.as_str()));
    Ok(entries)
}

fn is_gguf(name: &str) -> bool {
    name.to_lowercase().ends_with(".gguf")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &[&str], part: Option<&str>) -> Result<Vec<String>> {
        let entries = names.iter().map(|name| Entry { path: (*name).into(), size: 1, lfs: None }).collect();
        Ok(choose(entries, part)?.into_iter().map(|entry| entry.path).collect())
    }

    #[test]
    fn a_repository_gives_one_gguf_or_what_a_conversion_needs() {
        let ggufs = ["m-F16.gguf", "m-Q4_K_M.gguf", "../m-Q5_0.gguf", "model.safetensors"];
        assert_eq!(chosen(&ggufs, None).unwrap(), ["m-Q4_K_M.gguf"]);
        assert_eq!(chosen(&ggufs, Some("f16")).unwrap(), ["m-F16.gguf"]);
        assert!(chosen(&ggufs, Some("q5_0")).is_err());
        let plain = ["README.md", "config.json", "model.safetensors"];
        assert_eq!(chosen(&plain, None).unwrap(), ["config.json", "model.safetensors"]);
    }

    #[test]
    fn a_missing_file_is_not_taken_for_a_repository() {
        for path in ["models/chat.gguf", "./a/b", "../b", "/a/b", "a/b/c", "chat"] {
            assert!(Source::new(path).file().unwrap_err().to_string().contains("there is no model at"), "{path}");
        }
    }
}
