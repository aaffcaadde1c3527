//! `jevex route`.

mod arguments;
mod checks;
mod launch;
mod launchers;
mod report;
mod wiring;

use std::net::SocketAddr;

use anyhow::{Context, Result};

use self::arguments::BenchArguments;
pub(super) use self::arguments::{RouteCommand, Serving};
use self::wiring::Pace;
use super::console::{Console, print_either};
use super::services::variable;
use super::{SUCCESS, signals};
use crate::access::Access;
use crate::gateway::bench::Scenarios;
use crate::gateway::{TOKEN_VARIABLE, serve_stdio};

pub(super) async fn run(command: RouteCommand, console: &Console) -> Result<u8> {
    match command {
        RouteCommand::Run(arguments) => return launch::run(arguments, console).await,
        RouteCommand::Setup { inspection, no_live, deciding } => {
            return checks::setup(&inspection, no_live, &deciding, console).await;
        }
        RouteCommand::Verify { harness, target, json, deciding } => {
            return checks::verify(harness, &target, json, &deciding, console).await;
        }
        RouteCommand::Gateway { upstream, host, port, proxy } => {
            let access = Access::new(SocketAddr::new(host, port), variable(TOKEN_VARIABLE), TOKEN_VARIABLE)?;
            let (listener, stop) = (access.listen().await?, signals::interruption()?);
            let gateway = proxy.gateway(&upstream, access, console.progress(), console).await?;
            console.say(&format!(
                "Listening on http://{} in {} mode, for {upstream}",
                listener.local_addr()?,
                proxy.mode
            ));
            gateway.serve(listener, stop).await;
            console.say(&gateway.log.totals().describe(None));
        }
        RouteCommand::Serve { host, port, serving } => {
            let in_environment =
                variable("PORT").map_or(Ok(8080), |port| port.parse()).context("PORT must be a number");
            let access = Access::new(
                SocketAddr::new(host, port.map_or(in_environment, Ok)?),
                variable(TOKEN_VARIABLE),
                TOKEN_VARIABLE,
            )?;
            let service = serving.service(console).await?;
            let (listener, stop) = (access.listen().await?, signals::interruption()?);
            console.say(&format!("Listening on http://{}", listener.local_addr()?));
            service.serve(listener, access, stop).await;
        }
        RouteCommand::Mcp(serving) => serve_stdio(serving.service(console).await?).await?,
        RouteCommand::Report(arguments) => report::run(&arguments)?,
        RouteCommand::Bench(arguments) => bench(arguments, console).await?,
        RouteCommand::Doctor(inspection) => checks::doctor(&inspection)?,
        RouteCommand::Env { harness, target, port, json } => launch::environment(harness, &target, port, json)?,
        RouteCommand::Enable(arguments) => launchers::enable(&arguments, console)?,
        RouteCommand::Status(launchers) => launchers::status(&launchers)?,
        RouteCommand::Disable(launchers) => launchers::disable(&launchers)?,
    }
    Ok(SUCCESS)
}

async fn bench(arguments: BenchArguments, console: &Console) -> Result<()> {
    let mut scenarios = Scenarios::read(arguments.scenarios.as_deref(), arguments.tools.as_deref())?;
    scenarios.conversations.truncate(arguments.limit.map_or(usize::MAX, Into::into));
    let router = arguments.deciding.router(Pace::Check, console).await?;
    let scores = tokio::select! {
        scores = scenarios.score(&router, arguments.out.as_deref(), |line| console.tell(line)) => scores?,
        () = signals::interruption()? => anyhow::bail!(signals::Interrupted),
    };
    print_either(arguments.json, &scores, &scores.to_string())
}
