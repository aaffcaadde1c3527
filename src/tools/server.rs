//! Where a server is, and how to reach it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::child_process::process_wrap::tokio::CommandWrap;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};

use super::client::Client;
use super::login::{self, Login, Registration};
use super::mending::Mending;
use super::restrictions::ToolFilter;
use super::stderr::Tail;
use crate::base::files::named_in;
use crate::base::lock::locked;
use crate::base::secrets::Secrets;
use crate::servers::{Bundled, Setup};
use crate::text::causes;

/// All that a child inherits. Keys are not among these.
const INHERITED: &str = "PATH HOME USER LOGNAME LANG LC_ALL TZ TMPDIR LD_LIBRARY_PATH XDG_CACHE_HOME \
                         SYSTEMROOT TEMP PATHEXT USERPROFILE APPDATA LOCALAPPDATA \
                         COMSPEC SYSTEMDRIVE WINDIR PROGRAMFILES HOMEDRIVE HOMEPATH USERNAME";

/// After these comes the folder of a server's own code or model.
const LAUNCHER_FLAGS: [&str; 8] =
    ["--search-model", "--directory", "--project", "--prefix", "--from", "--with", "--with-editable", "-C"];

pub(super) type Service = RunningService<RoleClient, Client>;
type Stream = (Box<dyn AsyncRead + Send + Sync + Unpin>, Box<dyn AsyncWrite + Send + Sync + Unpin>);

/// An MCP server of the caller's own. Its tools are offered once they have recipes.
#[derive(Clone)]
pub struct Server {
    location: Location,
    /// Whether a run must fail without it.
    pub(super) is_needed: bool,
}

#[derive(Clone)]
enum Location {
    Declared(Box<Declared>),
    /// Empty once it has been used.
    Stream(Arc<Mutex<Option<Stream>>>),
    InProcess(Bundled, Setup),
}

/// A server as settings describe it, which can be reached any number of times.
#[derive(Debug, Clone)]
pub(crate) struct Declared {
    pub(super) route: Route,
    /// Its keys, which no text may show.
    pub(super) secrets: Secrets,
    /// Every other value of its entry. An error may not show these either, though a result may hold the same words.
    pub(super) settings: Secrets,
    pub(super) filter: ToolFilter,
}

#[derive(Debug, Clone)]
pub(super) enum Route {
    Child {
        program: OsString,
        arguments: Vec<OsString>,
        variables: Vec<(String, String)>,
        folder: Option<PathBuf>,
    },
    Http {
        url: String,
        headers: HashMap<HeaderName, HeaderValue>,
        oauth: Registration,
    },
    /// What is wrong with its entry.
    Unusable(String),
}

impl Server {
    /// A program to start, which speaks MCP over stdio. It gets a minimal environment.
    pub fn command<A: Into<OsString>>(program: impl Into<OsString>, arguments: impl IntoIterator<Item = A>) -> Self {
        let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        let (mut secrets, settings, filter) = <(Secrets, _, _)>::default();
        secrets.add_arguments(&arguments.iter().map(|word| word.display().to_string()).collect::<Vec<_>>());
        let route = Route::Child { program: program.into(), arguments, variables: Vec::new(), folder: None };
        Self::needed(Location::Declared(Declared { route, secrets, settings, filter }.into()))
    }

    /// A server that is already running at the other end of a stream.
    pub fn stream(
        reader: impl AsyncRead + Send + Sync + Unpin + 'static,
        writer: impl AsyncWrite + Send + Sync + Unpin + 'static,
    ) -> Self {
        Self::needed(Location::Stream(Arc::new(Mutex::new(Some((Box::new(reader), Box::new(writer)))))))
    }

    pub(crate) fn in_process(server: Bundled, setup: Setup) -> Self {
        Self::needed(Location::InProcess(server, setup))
    }

    fn needed(location: Location) -> Self {
        Self { location, is_needed: true }
    }

    /// One of the many in a user's settings. A run goes on without it.
    pub(crate) fn declared(server: Declared) -> Self {
        Self { location: Location::Declared(server.into()), is_needed: false }
    }

    pub(super) fn declaration(&self) -> Option<&Declared> {
        match &self.location {
            Location::Declared(server) => Some(server),
            Location::Stream(_) | Location::InProcess(..) => None,
        }
    }

    /// The same server for another start, unless it can be reached only once.
    pub(super) fn again(&self) -> Option<Self> {
        (!matches!(self.location, Location::Stream(_))).then(|| self.clone())
    }

    /// The folders among its command's arguments, as absolute paths.
    pub(super) fn folders(&self) -> Vec<String> {
        let Some(Declared { route: Route::Child { arguments, folder, .. }, .. }) = self.declaration() else {
            return Vec::new();
        };
        let words = arguments.iter().filter_map(|word| word.to_str());
        let words: Vec<_> =
            words.flat_map(|word| word.splitn(if word.starts_with("--") { 2 } else { 1 }, '=')).collect();
        let values = words
            .iter()
            .zip([&""].into_iter().chain(&words))
            .filter(|(_, flag)| !LAUNCHER_FLAGS.contains(flag))
            .map(|it| it.0);
        let paths = values
            .filter(|value| !value.is_empty())
            // No shell has expanded a `~`, so the server does.
            .map(|value| folder.as_deref().unwrap_or(Path::new("")).join(named_in(Path::new(""), Path::new(value))));
        let folders = paths.filter(|path| path.is_dir()).filter_map(|path| std::path::absolute(path).ok());
        folders.filter_map(|path| path.to_str().map(str::to_owned)).collect()
    }

    pub(super) async fn connect(self, stderr: &Tail) -> Result<Service, String> {
        let service = match self.location {
            Location::Declared(server) => server.connect(stderr).await?,
            Location::Stream(stream) => {
                let stream = locked(&stream).take().ok_or("its stream already serves another agent")?;
                Client::default().serve(stream).await.map_err(|error| causes(&error))?
            }
            Location::InProcess(server, setup) => {
                let (ours, theirs) = tokio::io::duplex(1 << 16);
                let stderr = stderr.clone();
                // The tools block on files, so they stay off the caller's runtime.
                std::thread::spawn(move || {
                    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
                    let serve = server.serve(setup, tokio::io::split(theirs));
                    if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serve)) {
                        stderr.push(error.to_string().as_bytes());
                    }
                });
                Client::default().serve(ours).await.map_err(|error| causes(&error))?
            }
        };
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(service)
    }
}

impl Declared {
    /// A program gets `initialize` first: a new one refuses it at once, while an old one may meet `server/discover`
    /// with silence or by exiting. A remote server gets the newer greeting first, as the protocol asks.
    async fn connect(&self, stderr: &Tail) -> Result<Service, String> {
        let (preferred_versions, is_remote) = (vec![ProtocolVersion::LATEST], matches!(self.route, Route::Http { .. }));
        let (first, second) = match is_remote {
            true => (
                ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
                ClientLifecycleMode::Initialize,
            ),
            false => (ClientLifecycleMode::Initialize, ClientLifecycleMode::Discover { preferred_versions }),
        };
        let mut refusal = match self.greet(first, stderr).await? {
            Ok(service) => return Ok(service),
            Err(refusal) => refusal,
        };
        let turned_away = |error: &ClientInitializeError| match error {
            ClientInitializeError::TransportError { error, .. } => login::refusal(self, &*error.error),
            _ => None,
        };
        if let Some(cause) = turned_away(&refusal) {
            return Err(cause);
        }
        if is_remote || matches!(refusal, ClientInitializeError::JsonRpcError(_)) {
            match self.greet(second, stderr).await? {
                Ok(service) => return Ok(service),
                Err(error) if let Some(cause) = turned_away(&error) => return Err(cause),
                Err(error) if is_remote => refusal = error,
                Err(_) => {}
            }
        }
        Err(match refusal {
            _ if refusal.is_authorization_required() => login::WANTED.into(),
            ClientInitializeError::TransportError { error, .. } => causes(&*error.error),
            _ => causes(&refusal),
        })
    }

    async fn greet(
        &self,
        lifecycle: ClientLifecycleMode,
        stderr: &Tail,
    ) -> Result<Result<Service, ClientInitializeError>, String> {
        match &self.route {
            Route::Child { program, arguments, variables, folder } => {
                // On Windows, `npx` is `npx.cmd`.
                let found = cfg!(windows).then(|| rmcp::transport::which_command(program).ok()).flatten();
                let mut command = found.unwrap_or_else(|| tokio::process::Command::new(program));
                let inherited = INHERITED.split_whitespace().filter_map(|name| Some((name, std::env::var_os(name)?)));
                command.args(arguments).env_clear().envs(inherited).envs(variables.iter().cloned()).kill_on_drop(true);
                if let Some(folder) = folder {
                    if !folder.is_dir() {
                        return Err(format!("its `cwd`, {}, is no folder", folder.display()));
                    }
                    command.current_dir(folder);
                }
                let mut command = CommandWrap::from(command);
                command.wrap(Mending);
                // The child gets a process group of its own, so Ctrl-C reaches jevex alone, which stops it in order.
                let (child, pipe) = TokioChildProcess::builder(command)
                    .stderr(Stdio::piped())
                    .spawn()
                    .map_err(|error| format!("cannot run {}: {error}", program.display()))?;
                if let Some(pipe) = pipe {
                    stderr.follow(pipe, child.id());
                }
                Ok(Client::default().serve_with_lifecycle(child, lifecycle).await)
            }
            Route::Http { url, headers, .. } => {
                let config =
                    StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers.clone());
                if let Ok(login) = Login::to(self)
                    && let Some(client) =
                        login.client().await.map_err(|error| format!("its login failed: {error:#}"))?
                {
                    let transport = StreamableHttpClientTransport::with_client(client, config);
                    return Ok(Client::default().serve_with_lifecycle(transport, lifecycle).await);
                }
                let transport = StreamableHttpClientTransport::from_config(config);
                Ok(Client::default().serve_with_lifecycle(transport, lifecycle).await)
            }
            Route::Unusable(cause) => Err(cause.clone()),
        }
    }
}
