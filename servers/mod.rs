//! The bundled MCP servers. Of `src/` they import `text`, so that both sides read figures alike, and plumbing.
//! The runtime reaches their tools over MCP alone.

mod calendar;
mod documents;
mod math;
pub(crate) mod notes;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use self::documents::{Edition, List, Origins, Reader, extract};

/// One of the servers that ship with jevex.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Bundled {
    /// List, search, read and compare the documents of one folder, and query its tables
    Documents,
    /// Exact decimal arithmetic
    Math,
    /// Today's date, date arithmetic and weekdays
    Calendar,
}

/// What the documents server works with.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) origins: Origins,
    /// jevex's own program, in which parsers then run.
    pub(crate) parser: Option<PathBuf>,
    /// The folder of the model that searches by meaning.
    pub(crate) search_model: Option<PathBuf>,
}

impl Bundled {
    /// Whether `action`, as `SERVER.TOOL`, is one of its tools.
    pub(crate) fn has(self, action: &str) -> bool {
        action.split('.').next() == Some(self.name())
    }

    pub(crate) const ALL: [Self; 3] = [Self::Documents, Self::Math, Self::Calendar];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::Math => "math",
            Self::Calendar => "calendar",
        }
    }

    pub(crate) fn is_named(name: &str) -> bool {
        Self::ALL.iter().any(|server| server.name() == name)
    }

    /// The arguments with which jevex's own program serves it.
    pub(crate) fn arguments(self, setup: &Setup) -> Vec<OsString> {
        let mut arguments = vec!["server".into(), self.name().into()];
        if self == Self::Documents {
            if let Some(folder) = &setup.origins.folder {
                arguments.extend(["--documents".into(), folder.into()]);
            }
            for file in &setup.origins.files {
                arguments.extend(["--file".into(), file.into()]);
            }
            if let Some(model) = &setup.search_model {
                arguments.extend(["--search-model".into(), model.into()]);
            }
        }
        arguments
    }

    /// Serves one client until it hangs up.
    pub(crate) async fn serve<R, W>(self, setup: Setup, stream: (R, W)) -> io::Result<()>
    where
        R: AsyncRead + Send + Unpin + 'static,
        W: AsyncWrite + Send + Unpin + 'static,
    {
        match self {
            Self::Documents => serve(documents::Documents::open(setup)?, stream).await,
            Self::Math => serve(math::Math, stream).await,
            Self::Calendar => serve(calendar::Calendar, stream).await,
        }
    }
}

/// Serves MCP until the client leaves.
pub(crate) async fn serve<R, W>(handler: impl ServerHandler, stream: (R, W)) -> io::Result<()>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    let service = handler.serve(stream).await.map_err(io::Error::other)?;
    service.waiting().await.map_err(io::Error::other)?;
    Ok(())
}

fn introduction(server: Bundled, capabilities: ServerCapabilities) -> ServerConfig {
    let name = format!("jevex-{}", server.name());
    ServerConfig::new(capabilities).with_server_info(Implementation::new(name, env!("CARGO_PKG_VERSION")))
}
