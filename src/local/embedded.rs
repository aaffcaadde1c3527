//! The embedded model's public face.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::engine::store::{self, Source};
use super::engine::{Engine, Role, Speed, failed};
use super::{RULES, decider, writer};
use crate::base::progress::Progress;
use crate::{Assignment, Decider, Draft, ModelError, Reply, Request, Rule, Stage, Update, Writer};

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
    budget: usize,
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
        Self {
            source: Source::new(path_or_repository),
            progress: Arc::new(|_| {}),
            budget: BUDGET_BYTES,
            engine: Arc::default(),
        }
    }

    /// Tells `report` of slow work, such as the download.
    #[must_use]
    pub fn on_progress(self, report: impl Fn(Update<'_>) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(report), ..self }
    }

    /// Sets how many bytes of results it is shown, 5,000 by default. Its context holds 6,144 tokens.
    #[must_use]
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { budget: bytes, ..self }
    }

    /// The GGUF file, if it needs neither fetching nor converting first.
    pub(crate) fn file(&self) -> Result<Option<PathBuf>, ModelError> {
        Ok(Some(self.source.file().map_err(failed)?).filter(|file| file.is_file()))
    }

    /// Measures what `llama-bench` measures, through the code that serves runs.
    pub(crate) async fn speed(&self) -> Result<Speed, ModelError> {
        self.engine().await?.run(Role::Writer, |session| session.speed()).await
    }

    async fn engine(&self) -> Result<&Engine, ModelError> {
        let start = async || {
            super::engine::check_cpu().map_err(failed)?;
            let file = self.source.provide(&self.progress).await.map_err(failed)?;
            Engine::start(file, self.progress.clone()).await
        };
        self.engine.get_or_try_init(start).await
    }
}

#[async_trait::async_trait]
impl Decider for Embedded {
    fn name(&self) -> String {
        format!("{}{}", self.source, crate::model::EMBEDDED)
    }

    fn budget(&self) -> usize {
        self.budget
    }

    fn option_limit(&self) -> usize {
        OPTION_LIMIT
    }

    fn withhold(&self) -> Vec<Rule> {
        RULES.concat()
    }

    async fn prepare(&self) -> Result<(), ModelError> {
        self.engine().await.map(drop)
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let request = request.clone();
        let role = if request.about().stage == Stage::Approval { Role::DeciderAside } else { Role::Decider };
        self.engine().await?.run(role, move |session| decider::answer(session, &request)).await
    }
}

#[async_trait::async_trait]
impl Writer for Embedded {
    fn name(&self) -> String {
        Decider::name(self)
    }

    fn budget(&self) -> usize {
        self.budget
    }

    async fn prepare(&self) -> Result<(), ModelError> {
        Decider::prepare(self).await
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let assignment = assignment.clone();
        self.engine().await?.run(Role::Writer, move |session| writer::draft(session, &assignment)).await
    }
}

#[cfg(feature = "cli")]
#[async_trait::async_trait]
impl crate::write::ToolCaller for Embedded {
    async fn turn(&self, body: &serde_json::Value, limit: u32) -> Result<(Draft, serde_json::Value), ModelError> {
        let body = body.clone();
        self.engine()
            .await?
            .run(Role::Writer, move |session| super::engine::native::complete(session, &body, limit))
            .await
    }
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::write::ToolCaller;

    /// A tensor that was converted wrongly leaves a model that knows nothing.
    #[tokio::test]
    #[ignore = "fetches a model of 270 MB"]
    async fn a_converted_model_still_knows_its_capitals() {
        let model = Embedded::with_model("HuggingFaceTB/SmolLM2-135M-Instruct");
        for (country, city) in [("France", "Paris"), ("Japan", "Tokyo")] {
            let message = json!({ "role": "user", "content": format!("What is the capital of {country}?") });
            let (draft, _) = model.turn(&json!({ "messages": [message] }), 16).await.unwrap();
            assert!(draft.text.contains(city), "{}", draft.text);
        }
    }

    #[tokio::test]
    #[ignore = "fetches a model of 270 MB"]
    async fn dropping_the_model_waits_for_its_thread() {
        let held_by_the_thread = Arc::new(());
        let witness = held_by_the_thread.clone();
        let model =
            Embedded::with_model("HuggingFaceTB/SmolLM2-135M-Instruct").on_progress(move |_| drop(witness.clone()));
        model.turn(&json!({ "messages": [{ "role": "user", "content": "Hello" }] }), 1).await.unwrap();
        drop(model);
        assert_eq!(Arc::strong_count(&held_by_the_thread), 1);
    }

    #[derive(serde::Deserialize)]
    struct Cases {
        done: Vec<Vec<String>>,
        undone: Vec<Vec<String>>,
    }

    #[tokio::test]
    #[ignore = "fetches a model of 6.2 GB"]
    #[expect(clippy::print_stdout, reason = "it reports a measurement")]
    async fn the_default_model_tells_done_from_undone() {
        let cases: Cases = toml::from_str(include_str!("../../tests/scenarios/done.toml")).unwrap();
        let (model, question) = (Embedded::new(), crate::Question::noul(""));
        let threshold = crate::catalog::Catalog::load(None).unwrap().decider.done.threshold;
        for has_writes in [false, true] {
            for (is_done, all) in [(true, &cases.done), (false, &cases.undone)] {
                let (mut right, mut count) = (0, 0);
                for case in all.iter().filter(|case| (case.len() > 1) == has_writes) {
                    let mut request = Request::new("".into(), []);
                    let topic = crate::Topic::Done { request: case[0].clone(), writes: case[1..].to_vec() };
                    request.ask("done", question.clone(), crate::Context::of(topic));
                    let yes = model.decide(&request).await.unwrap().pick("done", &question).unwrap().probability("yes");
                    println!("{yes:.2} {case:?}");
                    (right, count) = (right + usize::from((yes >= threshold) == is_done), count + 1);
                }
                println!("With writes: {has_writes}. Done: {is_done}. Right: {right} of {count}.");
                assert!(2 * right > count);
            }
        }
    }
}
