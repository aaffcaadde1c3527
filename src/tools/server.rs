//! Where a server is, and how to start and stop it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use crate::servers::Bundled;
use crate::text::causes;

/// All that a child inherits. Keys are not among these.
const INHERITED: [&str; 10] =
    ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "SYSTEMROOT", "TEMP", "LD_LIBRARY_PATH"];
const STDERR_TAIL_BYTES: usize = 1_000;

pub(super) type Service = RunningService<RoleClient, ClientConfig>;
type Stream = (Box<dyn AsyncRead + Send + Sync + Unpin>, Box<dyn AsyncWrite + Send + Sync + Unpin>);

/// An MCP server of the caller's own. Its tools are offered once they have recipes.
pub struct Server(Location);

enum Location {
    Child { program: OsString, arguments: Vec<OsString> },
    Stream(Stream),
    InProcess(Bundled, PathBuf),
}

impl Server {
    /// A program to start, which speaks MCP over stdio. It gets a minimal environment.
    pub fn command<A: Into<OsString>>(program: impl Into<OsString>, arguments: impl IntoIterator<Item = A>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self(Location::Child { program: program.into(), arguments })
    }

    /// A server that is already running at the other end of a stream.
    pub fn stream(
        reader: impl AsyncRead + Send + Sync + Unpin + 'static,
        writer: impl AsyncWrite + Send + Sync + Unpin + 'static,
    ) -> Self {
        Self(Location::Stream((Box::new(reader), Box::new(writer))))
    }

    pub(crate) fn in_process(server: Bundled, folder: PathBuf) -> Self {
        Self(Location::InProcess(server, folder))
    }

    pub(super) async fn connect(self, stderr: &Tail) -> Result<Service, String> {
        let us = Implementation::new("jevex", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let connected = match self.0 {
            Location::Child { program, arguments } => {
                let mut command = tokio::process::Command::new(&program);
                let inherited = INHERITED.iter().filter_map(|k| Some((k, std::env::var_os(k)?)));
                command.args(arguments).env_clear().envs(inherited).kill_on_drop(true);
                // Ctrl-C must reach jevex alone, which then stops its children in order.
                #[cfg(unix)]
                command.process_group(0);
                let (child, pipe) = TokioChildProcess::builder(command)
                    .stderr(Stdio::piped())
                    .spawn()
                    .map_err(|error| format!("cannot run {}: {error}", program.display()))?;
                if let Some(pipe) = pipe {
                    tokio::spawn(stderr.clone().follow(pipe));
                }
                client.serve(child).await
            }
            Location::Stream(stream) => client.serve(stream).await,
            Location::InProcess(server, folder) => {
                let (ours, theirs) = tokio::io::duplex(1 << 16);
                let stderr = stderr.clone();
                // The tools block on files, so they stay off the caller's runtime.
                std::thread::spawn(move || {
                    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
                    let serve = server.serve(&folder, tokio::io::split(theirs));
                    if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serve)) {
                        stderr.push(error.to_string().as_bytes());
                    }
                });
                client.serve(ours).await
            }
        };
        connected.map_err(|error| causes(&error))
    }
}

/// The last of what a server wrote to stderr.
#[derive(Clone, Default)]
pub(super) struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Tail {
    /// Keeps the pipe drained, since a full one would block the server.
    async fn follow(self, mut pipe: impl AsyncRead + Unpin) {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            self.push(&chunk[..length]);
        }
    }

    fn push(&self, bytes: &[u8]) {
        let mut tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }

    /// `message`, followed by the server's last words if it had any.
    pub(super) fn after(&self, message: String) -> String {
        let mut tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match String::from_utf8_lossy(tail.make_contiguous()).trim() {
            "" => message,
            words => format!("{message}; its last output was: {words}"),
        }
    }
}
