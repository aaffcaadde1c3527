//! The `jevex` command.

mod arguments;
mod catalog;
mod console;
mod doctor;
mod dotenv;
mod eval;
mod roles;
mod route;
mod settings;
mod signals;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use self::arguments::{Arguments, CatalogCommand, Command, RunArguments, TraceCommand};
use self::console::{Console, print};
use self::settings::Settings;
use crate::trace::{self, Event, Record, show};
use crate::{Status, run};

const SUCCESS: u8 = 0;
const ERROR: u8 = 1;
const STOPPED: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs the command with this process's arguments.
pub fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            return ExitCode::from(if usage.print().is_err() || usage.use_stderr() { ERROR } else { SUCCESS });
        }
    };
    let console = Console::new();
    let serve = || {
        let command = arguments.command()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let status = runtime.block_on(execute(command, &console));
        // After Ctrl-C a conversion may still be running, and nobody wants to wait for it.
        runtime.shutdown_background();
        status
    };
    ExitCode::from(serve().unwrap_or_else(|error| {
        console.say(&format!("error: {error:#}"));
        if error.is::<signals::Interrupted>() { INTERRUPTED } else { ERROR }
    }))
}

async fn execute(command: Command, console: &Console) -> Result<u8> {
    match command {
        Command::Run(arguments) => return answer(arguments, console).await,
        Command::Eval(arguments) => return eval::run(arguments, console).await,
        Command::Route(command) => return route::run(command, console).await,
        Command::Doctor { speed, shared } => return doctor::run(&shared, speed, console).await,
        Command::Tools(place) => tools::list(&place, console).await?,
        Command::Catalog(CatalogCommand::Draft { server, place }) => catalog::draft(&server, place, console).await?,
        Command::Catalog(CatalogCommand::Check(place)) => catalog::check(&place).await?,
        Command::Trace(TraceCommand::Show { file, full }) => print(&show::run(&trace::read(&file)?, full))?,
        Command::Server { name, documents } => {
            name.serve(&documents, std::env::current_exe().ok(), rmcp::transport::stdio()).await?
        }
        Command::Extract { format } => crate::servers::extract(&format)?,
    }
    Ok(SUCCESS)
}

async fn answer(arguments: RunArguments, console: &Console) -> Result<u8> {
    let request = arguments.request()?;
    run::check_request(request)?;
    let settings = Settings::resolve(&arguments.shared)?;
    let roles = settings.roles(console.progress())?;
    console.say(&roles.to_string());
    let agent = roles.agent(settings.toolbox()?, settings.limits, console.person());
    let interrupt = signals::interruption()?;
    let mut ms = 0;
    let mut watch = |record: &Record| {
        ms = record.ms;
        show::line(&record.event).iter().for_each(|line| console.say(line));
    };
    let spinner = console.spin("working");
    let summary = agent.run_watched(request, arguments.trace.as_deref(), &mut watch, interrupt).await;
    drop(spinner);
    agent.close().await;
    let summary = summary?;
    console.say(&show::usage(&summary));
    let status = match summary.status {
        Status::Answer | Status::Clarify => SUCCESS,
        Status::Error => ERROR,
        Status::Interrupted => INTERRUPTED,
        _ => STOPPED,
    };
    match status {
        ERROR => console.say(&format!("error: {}", summary.response)),
        INTERRUPTED => console.say(&summary.response),
        _ if !arguments.json => print(&show::response(&summary))?,
        _ => {}
    }
    if arguments.json {
        print(&serde_json::to_string(&Record { v: trace::FORMAT, event: Event::Summary(summary), ms })?)?;
    }
    Ok(status)
}
