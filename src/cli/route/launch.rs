//! `jevex route run` and `env`. The harness keeps its standard output, its signals and its exit status.

use std::net::Ipv4Addr;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::FutureExt;
use serde_json::json;
use tokio::process::Command;

use super::arguments::{RunArguments, Target};
use super::wiring::state_folder;
use crate::access::Access;
use crate::cli::ERROR;
use crate::cli::console::{Console, print, print_json};
use crate::cli::services::variable;
use crate::gateway::TOKEN_VARIABLE;
use crate::gateway::harness::{Harness, Launch, Support, name};

impl Target {
    pub(super) fn launch(&self, harness: Harness, inserts_key: bool) -> Result<Launch<'_>> {
        Ok(Launch::new(
            harness,
            self.provider,
            self.model.as_deref(),
            self.upstream.as_deref(),
            inserts_key,
            &variable,
        )?)
    }
}

pub(super) async fn run(
    RunArguments { harness, target, port, proxy, arguments }: RunArguments,
    console: &Console,
) -> Result<u8> {
    let launch = target.launch(harness, proxy.upstream_key_env.is_some())?;
    let program = which::which(harness.program())
        .ok()
        .with_context(|| format!("{} is not installed, or not on PATH", harness.program()))?;
    let access = Access::new((Ipv4Addr::LOCALHOST, port).into(), None, TOKEN_VARIABLE)?;
    let listener = access.listen().await?;
    // The terminal is the harness's while it runs. The totals give each cause of a fail-open.
    let gateway = proxy.gateway(&launch.upstream, access, Arc::new(|_| {}), console).await?;
    let folder = tempfile::tempdir()?;
    let plan = launch.plan(&format!("http://{}", listener.local_addr()?), folder.path(), &arguments)?;
    plan.files.iter().try_for_each(|(path, text)| crate::base::files::replace_file(path.as_ref(), text.as_bytes()))?;
    if harness.support(&variable) == Support::GatewayLimited && !launch.inserts_key {
        console
            .say("On a subscription, Codex gets its built-in tools from the server, where no gateway can trim them.");
    }
    if harness == Harness::Claude && launch.upstream.trim_end_matches('/') == "https://api.anthropic.com" {
        console.say("Behind any gateway, Claude Code turns Remote Control off and may assume a window of 200,000 tokens. A model name that ends in [1m] asks for the large one.");
    }
    let mut command = Command::new(program);
    for secret in ["TYPESAFE_API_KEY", TOKEN_VARIABLE].into_iter().chain(proxy.upstream_key_env.as_deref()) {
        command.env_remove(secret);
    }
    command.args(plan.with(arguments)).envs(plan.variables);
    let (done, stop) = tokio::sync::oneshot::channel::<()>();
    let harness_run = supervise(command).inspect(|_| drop(done));
    let (status, ()) = tokio::join!(harness_run, gateway.serve(listener, stop.map(drop)));
    let status = status.with_context(|| format!("cannot run {}", harness.program()))?;
    let totals = gateway.log.totals();
    console.tell(&match totals.requests {
        0 => format!(
            "jevex: no request came through the gateway, which stood in for {}. Check --provider.",
            name(launch.provider)
        ),
        _ => format!("jevex route, in {} mode\n{}", proxy.mode, totals.describe(None)),
    });
    Ok(exit_code(status))
}

#[cfg(unix)]
async fn supervise(mut command: Command) -> std::io::Result<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    use tokio::signal::unix::{SignalKind, signal};

    // A terminal sends Ctrl-C to the harness itself. Elsewhere it gets a group of its own, and each signal once, from here.
    let has_terminal = std::fs::File::open("/dev/tty").is_ok();
    if !has_terminal {
        command.process_group(0);
    }
    let kinds = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];
    let mut listeners =
        kinds.iter().map(|kind| signal(SignalKind::from_raw(kind.as_raw()))).collect::<Result<Vec<_>, _>>()?;
    let mut child = command.spawn()?;
    let pid = child.id().and_then(|id| Pid::from_raw(id as i32));
    loop {
        let kind = tokio::select! {
            status = child.wait() => return status,
            (_, at, _) = futures::future::select_all(listeners.iter_mut().map(|it| it.recv().boxed())) => kinds[at],
        };
        // It may have ended meanwhile.
        let _ = match pid {
            Some(pid) if !has_terminal => kill_process_group(pid, kind),
            Some(pid) if kind != Signal::INT && kind != Signal::QUIT => kill_process(pid, kind),
            _ => Ok(()),
        };
    }
}

#[cfg(windows)]
async fn supervise(mut command: Command) -> std::io::Result<ExitStatus> {
    let _left_to_the_harness = tokio::signal::windows::ctrl_c()?;
    command.status().await
}

/// As a shell gives it.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(ERROR)
}

pub(super) fn environment(harness: Harness, target: &Target, port: u16, as_json: bool) -> Result<()> {
    let (launch, folder) = (target.launch(harness, false)?, state_folder()?);
    let plan = launch.plan(&format!("http://127.0.0.1:{port}"), &folder, &[])?;
    let gateway =
        ["jevex", "route", "gateway", "--upstream", &launch.upstream, "--port", &port.to_string()].map(str::to_owned);
    if as_json {
        return print_json(&json!({ "gateway": gateway, "program": harness.program(), "plan": plan }));
    }
    let comment = |words: String| format!("#   {}", crate::text::terminal::visible(&words));
    let mut lines = vec!["# Start the gateway:".into(), comment(shlex::try_join(gateway.iter().map(String::as_str))?)];
    for (path, text) in &plan.files {
        lines.push(shlex::try_join(["mkdir", "-p", &folder.to_string_lossy()])?);
        lines.push(format!("printf %s {} > {}", shlex::try_quote(text)?, shlex::try_quote(path)?));
    }
    for (name, value) in &plan.variables {
        lines.push(format!("export {name}={}", shlex::try_quote(value)?));
    }
    let command = shlex::try_join([&harness.program()].into_iter().chain(&plan.arguments).map(String::as_str))?;
    lines.extend(["# Then run:".into(), comment(command)]);
    print(&lines.join("\n"))
}
