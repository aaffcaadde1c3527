//! The thread that owns the model. Each role has a context of its own there.

mod chat;
mod convert;
mod load;
#[cfg(feature = "cli")]
pub(super) mod native;
mod prefixes;
mod room;
mod session;
pub(super) mod store;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use tokio::sync::oneshot;

pub(super) use self::load::check_cpu;
use self::prefixes::Prefixes;
use self::session::Session;
pub(crate) use self::session::Speed;
use crate::ModelError;
use crate::base::progress::Progress;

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
type Queue = mpsc::Sender<(Role, Job)>;

/// Dropping it waits until the thread has freed the model. llama.cpp's Metal back end aborts a process that exits sooner.
pub(super) struct Engine {
    /// `None` only while it is dropped.
    running: Option<(Queue, JoinHandle<()>)>,
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            // A panic there has been reported to whoever waited for that job.
            let _ = thread.join();
        }
    }
}

impl Engine {
    pub(super) async fn start(file: PathBuf, progress: Progress) -> Result<Self, ModelError> {
        let (jobs, queue) = mpsc::channel::<(Role, Job)>();
        let (loaded, wait) = oneshot::channel();
        let thread = std::thread::spawn(move || {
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
        let engine = Self { running: Some((jobs, thread)) };
        wait.await.map_err(|_| stopped())?.map(|()| engine)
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
        let (jobs, _) = self.running.as_ref().ok_or_else(stopped)?;
        jobs.send((role, job)).map_err(|_| stopped())?;
        wait.await.map_err(|_| stopped())?.map_err(failed)
    }
}

fn load(file: &Path) -> Result<(&'static LlamaBackend, LlamaModel)> {
    let backend = BACKEND.as_ref().map_err(|error| anyhow!("cannot start llama.cpp: {error}"))?;
    let model = load::load(backend, file)
        .with_context(|| format!("cannot load {}. It must be a whole GGUF file that fits in memory", file.display()))?;
    Ok((backend, model))
}

fn stopped() -> ModelError {
    ModelError::Failed("the embedded model stopped unexpectedly".into())
}

/// Keeps a [`ModelError`] as it is, and puts any other error into words.
pub(super) fn failed(error: anyhow::Error) -> ModelError {
    error.downcast().unwrap_or_else(|error| ModelError::Failed(format!("{error:#}")))
}
