//! The thread that owns the model. Each role has a context of its own there.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, mpsc};

use anyhow::{Context, Result, anyhow};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use tokio::sync::oneshot;

use super::failed;
use super::prefixes::Prefixes;
use super::session::Session;
use crate::ModelError;
use crate::progress::Progress;

/// llama.cpp may be set up only once in a process.
static BACKEND: LazyLock<Result<LlamaBackend, String>> = LazyLock::new(|| {
    llama_cpp_2::send_logs_to_tracing(llama_cpp_2::LogOptions::default().with_logs_enabled(false));
    LlamaBackend::init().map_err(|error| error.to_string())
});

#[derive(Clone, Copy)]
pub(super) enum Role {
    Decider,
    /// The decider, for a request that would otherwise push its record out of memory.
    DeciderAside,
    Writer,
}

/// For each role. With the default model a token takes 72 KB.
const CONTEXT_TOKENS: u32 = 6_144;

type Job = Box<dyn FnOnce(Result<&mut Session<'_>>) + Send>;

/// The thread ends, and frees the model, when this is dropped.
pub(super) struct Engine(mpsc::Sender<(Role, Job)>);

impl Engine {
    pub(super) async fn start(file: PathBuf, progress: Progress) -> Result<Self, ModelError> {
        let (jobs, queue) = mpsc::channel::<(Role, Job)>();
        let (loaded, wait) = oneshot::channel();
        std::thread::spawn(move || {
            let (backend, model) = match load(&file) {
                Ok(both) => both,
                Err(error) => return drop(loaded.send(Err(failed(error)))),
            };
            drop(loaded.send(Ok(())));
            let mut sessions = [None, None, None];
            for (role, job) in queue {
                job(match &mut sessions[role as usize] {
                    Some(session) => Ok(session),
                    none => {
                        let prefixes = Prefixes::of(&file, progress.clone());
                        Session::new(backend, &model, CONTEXT_TOKENS, prefixes).map(|new| none.insert(new))
                    }
                });
            }
        });
        wait.await.map_err(|_| stopped())?.map(|()| Self(jobs))
    }

    /// Runs `work` in a role's context. Dropping the future stops the work at its next batch.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        role: Role,
        work: impl FnOnce(&mut Session<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T, ModelError> {
        let (reply, wait) = oneshot::channel();
        let waiting = std::sync::Arc::new(());
        let caller = std::sync::Arc::downgrade(&waiting);
        let job: Job = Box::new(move |session| {
            drop(reply.send(session.and_then(|session| work(session.begin(caller)))));
        });
        self.0.send((role, job)).map_err(|_| stopped())?;
        wait.await.map_err(|_| stopped())?.map_err(failed)
    }
}

fn load(file: &Path) -> Result<(&'static LlamaBackend, LlamaModel)> {
    let backend = BACKEND.as_ref().map_err(|error| anyhow!("cannot start llama.cpp: {error}"))?;
    // llama.cpp repacks the weights for the CPU, so a mapped file would count twice in memory.
    let settings = LlamaModelParams::default().with_use_mmap(false);
    let model = LlamaModel::load_from_file(backend, file, &settings)
        .ok()
        .with_context(|| format!("cannot load {}. It must be a whole GGUF file that fits in memory", file.display()))?;
    Ok((backend, model))
}

fn stopped() -> ModelError {
    ModelError::Failed("the embedded model stopped unexpectedly".into())
}
