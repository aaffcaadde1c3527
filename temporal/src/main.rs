//! jevex on many machines. Temporal hands out the work, notices a dead worker and waits for consent, and a run's
//! trace stays its only state.

#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used))]

mod activities;
mod arguments;
mod fleet;
mod output;
mod runs;
mod spread;
mod store;
mod worker;
mod workflows;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use self::arguments::{Arguments, Command, Named, Verdict, fresh_id};
use self::fleet::Fleet;
use self::output::{Exit, View, print_json, say};
use self::runs::Run;

fn main() -> ExitCode {
    // A worker starts the bundled servers and their parsers as children of this program.
    if std::env::args_os().nth(1).is_some_and(|word| word == "server" || word == "parse") {
        return jevex::run_command();
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            return if usage.print().is_err() || usage.use_stderr() { Exit::Error } else { Exit::Success }.into();
        }
    };
    let serve = || tokio::runtime::Runtime::new()?.block_on(execute(arguments));
    let exit = serve().unwrap_or_else(|error| {
        say(&format!("error: {}", fleet::described(&error)));
        Exit::Error
    });
    exit.into()
}

async fn execute(Arguments { place, command }: Arguments) -> Result<Exit> {
    let may_begin = matches!(
        command,
        Command::Worker { .. } | Command::Run { .. } | Command::Batch { .. } | Command::Extract { .. }
    );
    let fleet = Fleet::connect(place, may_begin).await?;
    let run = |id: &str| Run { fleet: &fleet, id: id.to_owned() };
    let (id, ended) = match command {
        Command::Worker { jobs, flags } => return worker::run(fleet, jobs, flags).await.map(|()| Exit::Success),
        Command::Batch { file, id } => return spread::batch(&fleet, &id, &file).await,
        Command::Extract { schema, files, format } => return spread::extract(&fleet, &schema, files, format).await,
        Command::Waiting => return print_waiting(&fleet).await,
        Command::Show(Named { run: id }) => return Ok(View::new(&id, run(&id).look().await?.as_ref()).show()?),
        Command::Trace(Named { run: id }) => {
            run(&id).trace().await?.iter().try_for_each(print_json)?;
            return Ok(Exit::Success);
        }
        Command::Cancel(Named { run: id }) => {
            fleet.cancel(&id).await?;
            match spread::cancel(&fleet, &id).await? {
                0 => drop(View::new(&id, run(&id).once_cancelled().await?.as_ref()).show()?),
                parts => say(&format!("{parts} parts of {id} are told to stop.")),
            }
            return Ok(Exit::Success);
        }
        Command::Run { request, id } => {
            let run = run(&id.unwrap_or_else(fresh_id));
            if run.begin(&request).await? {
                say(&format!("The run {} is queued. It goes on without this command.", run.id));
                run.has_workers().await?;
            } else {
                say("This result comes from an earlier command. A new --id runs the request anew.");
            }
            (run.id.clone(), run.ending_of(&request).await?)
        }
        Command::Approve(Verdict { named, digest }) => {
            (named.run.clone(), run(&named.run).consent(digest, true).await?)
        }
        Command::Decline(Verdict { named, digest }) => {
            (named.run.clone(), run(&named.run).consent(digest, false).await?)
        }
        Command::Reply { named, words } => (named.run.clone(), run(&named.run).reply(Some(words)).await?),
        Command::Resume(named) => (named.run.clone(), run(&named.run).reply(None).await?),
    };
    Ok(View::new(&id, Some(&ended)).show()?)
}

async fn print_waiting(fleet: &Fleet) -> Result<Exit> {
    let mut exit = Exit::Success;
    for open in fleet.open_workflows().await?.into_iter().filter(|open| open.is_waiting && open.queue == fleet.queue) {
        let run = Run { fleet, id: open.id };
        match run.look().await {
            Ok(Some(ended)) if ended.standing.as_ref().is_some_and(|it| it.pending.is_some()) => {
                View::new(&run.id, Some(&ended)).show()?;
            }
            Ok(_) => {}
            Err(error) => {
                say(&format!("error: {}", fleet::described(&error)));
                exit = Exit::Error;
            }
        }
    }
    Ok(exit)
}
