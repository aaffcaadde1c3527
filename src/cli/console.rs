//! Output: results on stdout, and on stderr live progress for a terminal or plain lines for a pipe.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{DecimalBytes, HumanDuration, ProgressBar, ProgressStyle};

use super::inquiry;
use crate::base::lock::locked;
use crate::base::progress::{Progress, Update};
use crate::text::terminal::{printable, printable_json};
use crate::{Held, Inquiry, Person};

/// A smaller task ends before anyone wonders about it.
const MIN_REPORTED_BYTES: u64 = 20_000_000;

pub(super) fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "{text}").and_then(|()| out.flush()).context("cannot write to standard output")
}

/// One line of JSON. The characters that JSON allows but that could steer a terminal are escaped too.
pub(super) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&printable_json(&serde_json::to_string(value)?))
}

/// What a command found, as JSON for a program or as text for a person.
pub(super) fn print_either(as_json: bool, json: &impl serde::Serialize, text: &str) -> Result<()> {
    if as_json { print_json(json) } else { print(&printable(text)) }
}

/// How far work has come, and how long the rest should take.
pub(super) fn progress_mark(began: Instant, done: usize, total: usize) -> String {
    let left = began.elapsed().mul_f64((total - done) as f64 / done as f64);
    let left = if done < total { format!(", about {} left", HumanDuration(left)) } else { String::new() };
    format!("[{done}/{total}{left}]")
}

#[derive(Clone)]
pub(super) struct Console(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_quiet: bool,
    /// The live line, on a terminal.
    spinner: Option<ProgressBar>,
    /// The last task and the tenth of it that a pipe was told of.
    reported: (String, u64),
}

/// Takes the live line away when it is dropped.
pub(super) struct Spinning<'a>(&'a Console);

impl Console {
    pub(super) fn new(is_quiet: bool) -> Self {
        Self(Arc::new(Mutex::new(State { is_quiet, ..State::default() })))
    }

    /// Says how the work goes, unless the user has asked for quiet.
    pub(super) fn tell(&self, line: &str) {
        if !self.state().is_quiet {
            self.say(line);
        }
    }

    /// Writes a line to stderr. If nobody reads it, the work still goes on.
    pub(super) fn say(&self, line: &str) {
        let write = || drop(writeln!(io::stderr(), "{}", printable(line)));
        match &self.state().spinner {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    pub(super) fn spin(&self, activity: &'static str) -> Spinning<'_> {
        if !self.state().is_quiet {
            self.state().spinner = new_spinner(activity.to_owned());
        }
        Spinning(self)
    }

    /// Whether the user is at a terminal. A pipe's text is no one's consent.
    pub(super) fn has_person(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// What the user types after `prompt`.
    pub(super) async fn line(&self, prompt: &str) -> Option<String> {
        let spinner = self.state().spinner.take();
        if let Some(spinner) = &spinner {
            spinner.finish_and_clear();
        }
        // Only keys that are typed after the question answer it.
        #[cfg(unix)]
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush).ok()?;
        write!(io::stderr(), "{prompt}").ok()?;
        #[cfg(unix)]
        until_line_is_typed().await;
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.ok()??.ok()?;
        self.state().spinner = spinner.and_then(|old| new_spinner(old.prefix()));
        Some(line.trim().to_owned())
    }

    pub(super) fn progress(&self) -> Progress {
        let console = self.clone();
        Arc::new(move |update| match update {
            Update::Notice(sentence) => console.say(sentence),
            Update::Bytes { task, done, total } if total >= MIN_REPORTED_BYTES => {
                console.advance(task, done, total, DecimalBytes(total))
            }
            Update::Files { done, total } => {
                console.advance("Reading the documents", done, total, format!("{total} files"))
            }
            Update::Bytes { .. } => {}
        })
    }

    fn advance(&self, task: &str, done: u64, total: u64, whole: impl std::fmt::Display) {
        let line = format!("{task}: {}% of {whole}", done * 100 / total);
        let mut state = self.state();
        let tenth = (task.to_owned(), done * 10 / total);
        if let Some(spinner) = &state.spinner {
            spinner.set_message(if done < total { printable(&line) } else { String::new() });
        } else if state.reported != tenth {
            state.reported = tenth;
            drop(state);
            self.tell(&line);
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        locked(&self.0)
    }
}

#[async_trait::async_trait]
impl Person for Console {
    async fn consents(&self, held: &Held) -> Option<bool> {
        let calls = if held.set().len() > 0 { ["These calls need", "them"] } else { ["This call needs", "it"] };
        self.say(&format!("{}\n{} your consent, because {}:\n{held}", held.hint(), calls[0], held.reason()));
        Some(inquiry::is_yes(&self.line(&format!("Run {}? [y/N] ", calls[1])).await?))
    }

    async fn answers(&self, inquiry: &Inquiry) -> Option<serde_json::Map<String, serde_json::Value>> {
        inquiry::put(self, inquiry).await
    }
}

/// Unlike a read, this wait can be called off, and then takes no keys from a chat's next line.
#[cfg(unix)]
async fn until_line_is_typed() {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    let stdin = io::stdin();
    // A signal is no line.
    let is_silent = || {
        matches!(
            poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())),
            Ok(0) | Err(rustix::io::Errno::INTR)
        )
    };
    while is_silent() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

fn new_spinner(activity: String) -> Option<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {prefix} {wide_msg}").ok();
    let spinner =
        ProgressBar::new_spinner().with_style(style.filter(|_| io::stderr().is_terminal())?).with_prefix(activity);
    spinner.enable_steady_tick(Duration::from_millis(150));
    Some(spinner)
}

impl Drop for Spinning<'_> {
    fn drop(&mut self) {
        if let Some(spinner) = self.0.state().spinner.take() {
            spinner.finish_and_clear();
        }
    }
}
