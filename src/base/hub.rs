//! Downloads from a Hugging Face repository, resuming where an earlier try stopped.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{ExponentialBuilder, Retryable};
use reqwest::{Client, Response, StatusCode};
use serde::Deserialize;

use super::files::{digest_of, read_file};
use super::progress::{Progress, Update};

pub(crate) struct Hub {
    pub(crate) address: String,
    repository: String,
    revision: String,
    token: Option<String>,
    client: Client,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Entry {
    pub(crate) path: String,
    #[serde(default)]
    pub(crate) size: u64,
    pub(crate) lfs: Option<LargeFile>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct LargeFile {
    /// The SHA-256 of the file.
    oid: String,
}

impl Hub {
    pub(crate) fn new(repository: &str, revision: &str) -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let client = Client::builder()
            .user_agent(concat!("jevex/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            // A mirror may fetch a large file whole before it sends the first byte.
            .read_timeout(Duration::from_secs(300))
            .build()?;
        // Where `hf auth login` keeps it.
        let saved_token = || {
            let cache =
                variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cache")));
            let home = variable("HF_HOME").map(PathBuf::from).or_else(|| Some(cache?.join("huggingface")))?;
            Some(read_file(&home.join("token")).ok()?.trim().to_owned()).filter(|token| !token.is_empty())
        };
        let address = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()).trim_end_matches('/').into();
        Ok(Self {
            address,
            repository: repository.into(),
            revision: revision.into(),
            token: variable("HF_TOKEN").or_else(saved_token),
            client,
        })
    }

    pub(crate) async fn list(&self) -> Result<Vec<Entry>> {
        let Self { address, repository, revision, .. } = self;
        let list = async || self.get(&format!("api/models/{repository}/tree/{revision}"), 0).await?.json().await;
        list().await.with_context(|| {
            format!(
                "cannot list {repository} at {address}. Check its name and the network, set HF_TOKEN if it is \
                 private, or name a model on this machine"
            )
        })
    }

    pub(crate) async fn download(&self, entry: &Entry, folder: &Path, progress: &Progress) -> Result<()> {
        let (whole, partial) = (folder.join(&entry.path), folder.join(format!("{}.download", entry.path)));
        if whole.is_file() {
            return Ok(());
        }
        let status =
            |error: &anyhow::Error| Some(error.downcast_ref::<reqwest::Error>()?.status().map(|it| it.as_u16()));
        let may_pass = |error: &anyhow::Error| matches!(status(error), Some(None | Some(408 | 429 | 500..)));
        let resume = || self.resume(entry, &partial, progress);
        if let Err(error) = resume.retry(ExponentialBuilder::new().with_max_times(4)).when(may_pass).await {
            let advice = match status(&error).flatten() {
                Some(401 | 403) => "accept the model's terms on its page, and set HF_TOKEN",
                _ => "run again to resume",
            };
            return Err(error.context(format!("cannot fetch {}; {advice}", entry.path)));
        }
        let (file, expected) = (partial.clone(), entry.clone());
        if !tokio::task::spawn_blocking(move || is_intact(&file, &expected)).await?? {
            fs::remove_file(&partial)?;
            bail!("{} arrived damaged; run again to fetch it afresh", entry.path);
        }
        Ok(fs::rename(partial, whole)?)
    }

    async fn resume(&self, entry: &Entry, partial: &Path, progress: &Progress) -> Result<()> {
        let mut file = OpenOptions::new().create(true).append(true).open(partial)?;
        let mut done = file.metadata()?.len();
        if done >= entry.size {
            return Ok(());
        }
        let mut response =
            self.get(&format!("{}/resolve/{}/{}", self.repository, self.revision, entry.path), done).await?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            done = 0;
        }
        let task = format!("Fetching {}", entry.path);
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk)?;
            done += chunk.len() as u64;
            progress(Update::Bytes { task: &task, done, total: entry.size });
        }
        Ok(())
    }

    async fn get(&self, path: &str, from: u64) -> reqwest::Result<Response> {
        let mut request = self.client.get(format!("{}/{path}", self.address));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if from > 0 {
            request = request.header("range", format!("bytes={from}-"));
        }
        // A signed download address is long, and no business of the error's reader.
        request.send().await.and_then(Response::error_for_status).map_err(reqwest::Error::without_url)
    }
}

/// Keeps two processes from fetching one model. The lock dies with its process.
pub(crate) async fn lock(path: &Path, progress: &Progress) -> Result<File> {
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    if file.try_lock().is_ok() {
        return Ok(file);
    }
    progress(Update::Notice("Another jevex is fetching this model. Waiting for it."));
    Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
}

/// Whether `text` has the form OWNER/NAME.
pub(crate) fn is_repository(text: &str) -> bool {
    text.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}

pub(crate) fn is_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn is_intact(path: &Path, entry: &Entry) -> io::Result<bool> {
    let (size, digest) = (fs::metadata(path)?.len(), digest_of(path)?);
    Ok(size == entry.size && entry.lfs.as_ref().is_none_or(|large| large.oid == digest))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use wiremock::matchers::header;
    use wiremock::{Mock, MockServer, ResponseTemplate};

    use super::*;
    use crate::text::digest;

    async fn resumed_with(rest: &str) -> (Result<()>, tempfile::TempDir) {
        resumed_after(None, rest).await
    }

    async fn resumed_after(refusal: Option<u16>, rest: &str) -> (Result<()>, tempfile::TempDir) {
        let server = MockServer::start().await;
        if let Some(status) = refusal {
            let refuse = Mock::given(header("range", "bytes=3-")).respond_with(ResponseTemplate::new(status));
            refuse.up_to_n_times(1).mount(&server).await;
        }
        let reply = ResponseTemplate::new(206).set_body_string(rest);
        Mock::given(header("range", "bytes=3-")).respond_with(reply).mount(&server).await;
        let hub = Hub { address: server.uri(), token: None, ..Hub::new("a/b", "main").unwrap() };
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("w.download"), "abc").unwrap();
        let entry = Entry { path: "w".into(), size: 6, lfs: Some(LargeFile { oid: digest("abcdef") }) };
        (hub.download(&entry, folder.path(), &(Arc::new(|_: Update<'_>| {}) as Progress)).await, folder)
    }

    #[tokio::test]
    async fn an_interrupted_download_goes_on_from_its_last_byte() {
        let (result, folder) = resumed_with("def").await;
        result.unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("w")).unwrap(), "abcdef");
    }

    #[tokio::test]
    async fn a_busy_hub_is_asked_again_and_a_gated_file_names_the_token() {
        resumed_after(Some(429), "def").await.0.unwrap();
        assert!(resumed_after(Some(401), "def").await.0.unwrap_err().to_string().contains("HF_TOKEN"));
    }

    #[tokio::test]
    async fn a_damaged_download_is_not_kept() {
        let (result, folder) = resumed_with("xyz").await;
        assert!(result.unwrap_err().to_string().contains("damaged"));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
