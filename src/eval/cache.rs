//! Replies on disk, by endpoint, model, repeat and whole prompt.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::text::digest;
use crate::write::ToolCaller;
use crate::{Assignment, Decider, Draft, ModelError, Reply, Request, Writer};

/// One run's view of the cache. Without a folder it keeps nothing.
pub(super) struct ReplyCache {
    folder: Option<PathBuf>,
    /// The program's digest, the models' settings and the number of the repeat.
    salt: Value,
    hit: AtomicBool,
}

impl ReplyCache {
    pub(super) fn new(folder: Option<PathBuf>, setup: &[&String], repeat: u32) -> Self {
        Self { folder, salt: json!([setup, repeat]), hit: AtomicBool::new(false) }
    }

    pub(super) fn was_hit(&self) -> bool {
        self.hit.load(Ordering::Relaxed)
    }

    /// A hosted model's name includes its endpoint.
    async fn reply<T: Serialize + DeserializeOwned>(
        &self,
        model: String,
        prompt: Value,
        ask: impl Future<Output = Result<T, ModelError>>,
    ) -> Result<T, ModelError> {
        let Some(folder) = &self.folder else { return ask.await };
        let path = folder.join(digest(json!([self.salt, model, prompt]).to_string()) + ".json");
        if let Some(reply) = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            self.hit.store(true, Ordering::Relaxed);
            return Ok(reply);
        }
        let reply = ask.await?;
        let stored = store(folder, &path, &reply);
        stored
            .map_err(|error| ModelError::Failed(format!("cannot write to the cache {}: {error}", folder.display())))?;
        Ok(reply)
    }
}

fn store(folder: &Path, path: &Path, reply: &impl Serialize) -> std::io::Result<()> {
    crate::base::files::create_private_folder(folder)?;
    crate::base::files::replace_file(path, &serde_json::to_vec(reply)?)
}

pub(super) struct Cached<Model: ?Sized> {
    pub(super) model: Arc<Model>,
    pub(super) cache: Arc<ReplyCache>,
}

#[async_trait::async_trait]
impl Decider for Cached<dyn Decider> {
    fn name(&self) -> String {
        self.model.name()
    }

    fn budget(&self) -> usize {
        self.model.budget()
    }

    fn option_limit(&self) -> usize {
        self.model.option_limit()
    }

    fn withhold(&self) -> Vec<crate::Rule> {
        self.model.withhold()
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        self.cache.reply(self.name(), json!(request), self.model.decide(request)).await
    }
}

#[async_trait::async_trait]
impl Writer for Cached<dyn ToolCaller> {
    fn name(&self) -> String {
        self.model.name()
    }

    fn budget(&self) -> usize {
        self.model.budget()
    }

    fn at_once(&self) -> usize {
        self.model.at_once()
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        // The rest of the pack is in the messages, or else it has no say in this reply.
        let Assignment { material, task, max_tokens, .. } = assignment;
        let prompt = json!([assignment.messages(), material, task, max_tokens, assignment.embedded()]);
        self.cache.reply(self.name(), prompt, self.model.write(assignment)).await
    }
}

#[async_trait::async_trait]
impl ToolCaller for Cached<dyn ToolCaller> {
    async fn turn(&self, body: &Value, limit: u32) -> Result<(Draft, Value), ModelError> {
        self.cache.reply(self.name(), json!([body, limit]), self.model.turn(body, limit)).await
    }
}
