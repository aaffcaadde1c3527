//! The `jevex` command.

mod advice;
mod answer;
mod arguments;
mod batch;
mod cache;
mod catalog;
mod chat;
mod console;
mod decide;
mod describe;
mod doctor;
mod dotenv;
mod eval;
mod extract;
pub mod flags;
mod input;
mod inquiry;
mod keeping;
mod login;
mod pacing;
mod resume;
mod roles;
mod route;
mod search_model;
mod serve;
mod services;
mod settings;
mod settings_file;
mod signals;
mod slips;
mod tools;
mod trace;
mod trust;
mod trying;
mod tune;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tokio::runtime::Builder;

use self::arguments::{Arguments, CatalogCommand, Command};
use self::console::Console;

const SUCCESS: u8 = 0;
const ERROR: u8 = 1;
const STOPPED: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs the command with this process's arguments. A program that calls it when its first argument is `server` or
/// `parse` can be its own [`servers_program`](crate::AgentBuilder::servers_program).
pub fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            return ExitCode::from(if usage.print().is_err() || usage.use_stderr() { ERROR } else { SUCCESS });
        }
    };
    let console = Console::new(arguments.quiet);
    let serve = || {
        let command = arguments.chosen()?;
        // Only a service has enough runs at once to keep more than one core busy.
        let is_service = matches!(command, Command::Serve(_));
        let runtime = if is_service { Builder::new_multi_thread() } else { Builder::new_current_thread() }
            .enable_all()
            .build()?;
        let status = runtime.block_on(execute(command, &console));
        // After Ctrl-C a conversion may still be running, and nobody wants to wait for it.
        runtime.shutdown_background();
        status
    };
    ExitCode::from(serve().unwrap_or_else(|error| {
        let reason = error.chain().find_map(|cause| cause.downcast_ref()).map(crate::Error::reason);
        console.say(&advice::with_advice(&format!("error: {error:#}"), reason));
        if error.is::<signals::Interrupted>() { INTERRUPTED } else { ERROR }
    }))
}

async fn execute(command: Command, console: &Console) -> Result<u8> {
    match command {
        Command::Run(arguments) => return answer::run(arguments, console).await,
        Command::Resume(arguments) => return resume::run(arguments, console).await,
        Command::Chat(arguments) => return chat::run(arguments, console).await,
        Command::Batch(arguments) => return batch::run(arguments, console).await,
        Command::Extract(arguments) => return extract::run(arguments, console).await,
        Command::Decide(arguments) => return decide::run(arguments, console).await,
        Command::Tune(arguments) => return tune::run(arguments, console).await,
        Command::Eval(arguments) => return eval::run(arguments, console).await,
        Command::Serve(arguments) => serve::over_http(arguments, console).await?,
        Command::Route(command) => return route::run(command, console).await,
        Command::Doctor { speed, shared } => return doctor::run(&shared, speed, console).await,
        Command::Trust { revoke } => trust::run(revoke)?,
        Command::Login { no_browser, remote } => login::begin(&remote, !no_browser, console).await?,
        Command::Logout(remote) => login::end(&remote, console).await?,
        Command::Tools(place) => tools::list(&place, console).await?,
        Command::Catalog(CatalogCommand::Draft { server, update, place }) => match update {
            Some(file) => catalog::update(&server, file, place, console).await?,
            None => catalog::draft(&server, place, console).await?,
        },
        Command::Catalog(CatalogCommand::Try(arguments)) => return trying::run(arguments, console).await,
        Command::Catalog(CatalogCommand::Check(place)) => catalog::check(&place).await?,
        Command::Trace(command) => return trace::run(command, console),
        Command::Cache { command } => cache::run(command)?,
        Command::Completions { shell } => describe::completions(shell)?,
        Command::Man { out } => describe::man(out.as_deref(), console)?,
        Command::Schema { file } => describe::schema(file)?,
        Command::Server(arguments) => serve::over_stdio(arguments, console).await?,
        Command::Parse { format } => crate::servers::extract(&format)?,
    }
    Ok(SUCCESS)
}
