//! The embedded model: llama.cpp in this process, as decider and as writer.

mod chat;
mod convert;
mod copying;
mod decide;
mod engine;
mod fit;
mod grammar;
mod hub;
mod native;
mod note;
mod prefixes;
mod session;
mod store;
mod survey;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::OnceCell;

use self::engine::{Engine, Role};
pub(crate) use self::session::Speed;
use self::store::Source;
use crate::progress::Progress;
use crate::{Assignment, Decider, Draft, ModelError, Reply, Request, Writer};

/// Reading a prompt takes most of a CPU's time, so this model is shown less than a hosted one.
const BUDGET_BYTES: usize = 5_000;
const OPTION_LIMIT: usize = 64;

/// A chat model that runs in this process. Clones share one copy of the weights.
///
/// The first use of a repository downloads it to the user's cache folder: 6.2 GB for the
/// default, SmolLM3-3B, which becomes a file of 1.8 GB. Later uses need no network.
#[derive(Clone)]
pub struct Embedded {
    source: Source,
    progress: Progress,
    engine: Arc<OnceCell<Engine>>,
}

impl Default for Embedded {
    fn default() -> Self {
        Self::new()
    }
}

impl Embedded {
    /// The default model.
    pub fn new() -> Self {
        Self::with_model(store::DEFAULT_REPOSITORY)
    }

    /// Another model: a chat GGUF file, a folder of safetensors, or a Hugging Face repository
    /// as `OWNER/NAME` or `OWNER/NAME:PART_OF_A_FILE_NAME`.
    pub fn with_model(path_or_repository: &str) -> Self {
        Self { source: Source::new(path_or_repository), progress: Arc::new(|_| {}), engine: Arc::default() }
    }

    pub(crate) fn reporting(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// The GGUF file, if it needs neither fetching nor converting first.
    pub(crate) fn file(&self) -> Result<Option<PathBuf>, ModelError> {
        Ok(Some(self.source.file().map_err(failed)?).filter(|file| file.is_file()))
    }

    /// One turn of native tool calling, for the baselines of an evaluation.
    pub(crate) async fn complete(&self, body: Value, limit: u32) -> Result<(Draft, Value), ModelError> {
        self.engine().await?.run(Role::Writer, move |session| native::complete(session, &body, limit)).await
    }

    /// Measures what `llama-bench` measures, through the code that serves runs.
    pub(crate) async fn speed(&self) -> Result<Speed, ModelError> {
        self.engine().await?.run(Role::Writer, |session| session.speed()).await
    }

    async fn engine(&self) -> Result<&Engine, ModelError> {
        let start = async || {
            let file = self.source.provide(&self.progress).await.map_err(failed)?;
            Engine::start(file, self.progress.clone()).await
        };
        self.engine.get_or_try_init(start).await
    }
}

/// Keeps a [`ModelError`] as it is, and puts any other error into words.
fn failed(error: anyhow::Error) -> ModelError {
    error.downcast().unwrap_or_else(|error| ModelError::Failed(format!("{error:#}")))
}

#[async_trait::async_trait]
impl Decider for Embedded {
    fn name(&self) -> String {
        format!("{}{}", self.source, crate::model::EMBEDDED)
    }

    fn budget(&self) -> usize {
        BUDGET_BYTES
    }

    fn option_limit(&self) -> usize {
        OPTION_LIMIT
    }

    async fn prepare(&self) -> Result<(), ModelError> {
        self.engine().await.map(drop)
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let request = request.clone();
        let aside = request.primer.as_ref().is_some_and(|primer| primer.aside);
        let role = if aside { Role::DeciderAside } else { Role::Decider };
        self.engine().await?.run(role, move |session| decide::answer(session, &request)).await
    }
}

#[async_trait::async_trait]
impl Writer for Embedded {
    fn name(&self) -> String {
        Decider::name(self)
    }

    fn budget(&self) -> usize {
        BUDGET_BYTES
    }

    async fn prepare(&self) -> Result<(), ModelError> {
        Decider::prepare(self).await
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let assignment = assignment.clone();
        self.engine().await?.run(Role::Writer, move |session| write::draft(session, &assignment)).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A tensor that was converted wrongly leaves a model that knows nothing.
    #[tokio::test]
    #[ignore = "fetches a model of 270 MB"]
    async fn a_converted_model_still_knows_its_capitals() {
        let model = Embedded::with_model("HuggingFaceTB/SmolLM2-135M-Instruct");
        for (country, city) in [("France", "Paris"), ("Japan", "Tokyo")] {
            let message = json!({ "role": "user", "content": format!("What is the capital of {country}?") });
            let (draft, _) = model.complete(json!({ "messages": [message] }), 16).await.unwrap();
            assert!(draft.text.contains(city), "{}", draft.text);
        }
    }
}
