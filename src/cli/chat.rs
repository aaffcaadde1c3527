//! `jevex chat`: one session, whose models and servers stay up between turns.

use std::io::{self, BufRead, IsTerminal};

use anyhow::{Context, Result};
use futures::FutureExt;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::answer::{Clock, attended, present, traced};
use super::arguments::{ChatArguments, Tracing};
use super::console::Console;
use super::settings::Settings;
use super::{INTERRUPTED, SUCCESS, signals};
use crate::trace::Archive;
use crate::{Agent, Session, Status};

const HELP: &str = "Type a request. /new forgets the conversation, Ctrl-C stops a turn, and /quit or Ctrl-D ends.";

/// Without a terminal, lines are read as they are.
struct Prompt(Option<DefaultEditor>);

pub(super) async fn run(arguments: ChatArguments, console: &Console) -> Result<u8> {
    let settings = Settings::resolve(&arguments.shared)?;
    let agent = settings.agent(None, console).await?;
    let status = tokio::select! {
        status = converse(&agent, &arguments.tracing, settings.archive.as_ref(), console) => status,
        () = signals::termination()? => Ok(INTERRUPTED),
    };
    agent.close().await;
    settings.prune_traces();
    status
}

async fn converse(agent: &Agent, tracing: &Tracing, archive: Option<&Archive>, console: &Console) -> Result<u8> {
    let editing = Config::builder().auto_add_history(true).build();
    let mut prompt = Prompt(io::stdin().is_terminal().then(|| DefaultEditor::with_config(editing)).transpose()?);
    if prompt.0.is_some() {
        console.say(HELP);
    }
    for number in 1.. {
        let trace = tracing.file(number, archive, console)?;
        let mut kept = None;
        loop {
            let line = prompt.next().await?;
            let line = match line.as_deref().map(|line| line.trim_start_matches('\u{feff}').trim()) {
                None | Some("/quit" | "/exit") => return Ok(SUCCESS),
                Some("") => continue,
                Some("/new") => break,
                Some(line) if line.strip_prefix('/').is_some_and(|word| word.chars().all(char::is_alphabetic)) => {
                    console.say(HELP);
                    continue;
                }
                Some(line) => line,
            };
            if let Err(error) = Session::check(line) {
                console.say(&format!("error: {error}"));
                continue;
            }
            let (spinner, interrupt) = (console.spin("working"), signals::interruption()?);
            let mut session = match kept.take() {
                Some(session) => session,
                None => attended(traced(agent, trace.as_deref())?, console, &Clock::default()),
            };
            let summary = session.ask_until(line, interrupt).await?;
            kept = Some(session);
            drop(spinner);
            let is_over = summary.status == Status::Interrupted && prompt.0.is_none();
            present(summary, 0, false, console)?;
            if is_over {
                return Ok(INTERRUPTED);
            }
        }
    }
    Ok(SUCCESS)
}

impl Prompt {
    /// `None` at the end of the input.
    async fn next(&mut self) -> Result<Option<String>> {
        let Some(mut editor) = self.0.take() else {
            let line = tokio::task::spawn_blocking(|| io::stdin().lock().lines().next().transpose());
            return tokio::select! {
                line = line => line?.context("cannot read standard input"),
                error = signals::interruption()?.map(|()| signals::Interrupted) => Err(error.into()),
            };
        };
        let (line, editor) = tokio::task::spawn_blocking(move || (editor.readline("> "), editor)).await?;
        self.0 = Some(editor);
        match line {
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            line => Ok(Some(line?)),
        }
    }
}
