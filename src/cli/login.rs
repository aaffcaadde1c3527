//! `jevex login` and `jevex logout`.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::extract::State;
use axum::http::Uri;
use axum::routing::get;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;

use super::arguments::{Place, Remote};
use super::console::Console;
use super::{signals, tools};
use crate::tools::config::Declared;
use crate::tools::login::Login;

const PATIENCE: Duration = Duration::from_secs(600);
/// Time for the page to reach the browser before the process ends.
const FAREWELL: Duration = Duration::from_millis(100);

/// The command that logs in to `{server}`, with the files in which this one found its servers.
pub(super) fn advice(place: &Place) -> String {
    let files =
        place.config.iter().map(|it| ("--config", it)).chain(place.mcp_config.iter().map(|it| ("--mcp-config", it)));
    let flags =
        files.map(|(flag, path)| format!(" {flag} {}", shlex::try_quote(&path.to_string_lossy()).unwrap_or_default()));
    format!("Run `jevex login {{server}}{}`.", flags.collect::<String>())
}

pub(super) async fn begin(remote: &Remote, has_browser: bool, console: &Console) -> Result<()> {
    let (server, interrupt) = (declared(remote)?, signals::interruption()?);
    tokio::select! {
        done = log_in(&server, has_browser, console) => done.with_context(|| format!("cannot log in to `{}`", remote.server))?,
        () = interrupt => bail!(signals::Interrupted),
    }
    console.say(&format!("You are logged in to `{}`.", remote.server));
    Ok(())
}

pub(super) async fn end(remote: &Remote, console: &Console) -> Result<()> {
    let (name, server) = (&remote.server, declared(remote)?);
    let login = Login::to(&server).with_context(|| format!("cannot log out of `{name}`"))?;
    console.say(&match login.end().await? {
        true => format!("The login to `{name}` is deleted from this machine. Its own site can revoke the access too."),
        false => format!("There is no login to `{name}`."),
    });
    Ok(())
}

fn declared(Remote { server, mcp_config, config }: &Remote) -> Result<Declared> {
    let settings =
        tools::settings(&Place { mcp_config: mcp_config.clone(), config: config.clone(), ..Place::default() })?;
    match settings.builder.kit()?.declared.get(&server.replace('.', "-")) {
        Some(Some(declared)) => Ok(declared.clone()),
        Some(None) => bail!("the server `{server}` is disabled in its config"),
        None => bail!("there is no server `{server}`. Name its file with --mcp-config"),
    }
}

async fn log_in(server: &Declared, has_browser: bool, console: &Console) -> Result<()> {
    let login = Login::to(server)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, login.registration.callback_port)).await;
    let listener = listener.context("its `oauth.callbackPort` cannot be listened on")?;
    let redirect = Url::parse(&format!("http://{}/callback", listener.local_addr()?))?;
    let pending = login.begin(redirect.as_str()).await?;
    // The address is the server's, and the system would open any other kind with some program.
    let page = Url::parse(pending.url()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let page = page.context("the server names no web page to log in at")?;
    console.say(&format!(
        "Log in at this address:\n\n{page}\n\nIf your browser is on another machine, its last page will fail to load. \
         Paste that page's address here."
    ));
    let (sender, mut addresses) = mpsc::unbounded_channel();
    let pages = axum::Router::new().route("/callback", get(called_back)).with_state(sender.clone());
    tokio::spawn(axum::serve(listener, pages).into_future());
    if !has_browser || console.has_person() {
        tokio::spawn(read_pasted(sender));
    }
    if has_browser {
        let page = page.to_string();
        // If none opens, the address is on the screen.
        tokio::task::spawn_blocking(move || webbrowser::open(&page));
    }
    let returned = async {
        while let Some(address) = addresses.recv().await {
            // Any page in the browser could call this port, but only the right one knows the state.
            match redirect.join(address.trim()) {
                Ok(url) if parameter(&url, "state") == parameter(&page, "state") => return Some(url),
                _ => console.say("That address does not belong to this login. Paste all of it."),
            }
        }
        None
    };
    let returned = tokio::time::timeout(PATIENCE, returned).await.ok().flatten();
    let returned = returned.context("nobody logged in within ten minutes")?;
    tokio::time::sleep(FAREWELL).await;
    if let Some(error) = parameter(&returned, "error") {
        bail!("the server says: {}", parameter(&returned, "error_description").unwrap_or(error));
    }
    pending.finish(returned.as_str()).await
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

async fn called_back(State(addresses): State<mpsc::UnboundedSender<String>>, uri: Uri) -> &'static str {
    let _ = addresses.send(uri.to_string());
    "You can close this page. Your terminal says whether the login has worked."
}

async fn read_pasted(addresses: mpsc::UnboundedSender<String>) {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let _ = addresses.send(line);
    }
}
