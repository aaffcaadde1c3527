//! What the command prints: results on stdout, and all else on stderr.

use std::io::{self, Write};
use std::process::ExitCode;

use jevex::{Status, printable, printable_json};
use serde::Serialize;

use crate::runs::Ended;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Stopped,
    Error,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Error => 1,
            Exit::Stopped => 2,
        })
    }
}

#[derive(Serialize)]
pub struct View<'a> {
    run: &'a str,
    /// For a run that has no summary to say it.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
    #[serde(flatten)]
    ended: Option<&'a Ended>,
}

impl<'a> View<'a> {
    pub fn new(run: &'a str, ended: Option<&'a Ended>) -> Self {
        let status = match ended {
            None => Some("running"),
            Some(Ended { standing: None, .. }) => Some("error"),
            Some(_) => None,
        };
        Self { run, status, ended }
    }

    pub fn exit(&self) -> Exit {
        match self.ended {
            None => Exit::Stopped,
            Some(Ended { standing: Some(standing), failure: None, .. }) => match standing.summary.status {
                Status::Answer | Status::Clarify => Exit::Success,
                Status::Error => Exit::Error,
                _ => Exit::Stopped,
            },
            Some(_) => Exit::Error,
        }
    }

    /// Prints it, and tells a person of a call that waits.
    pub fn show(&self) -> io::Result<Exit> {
        print_json(self)?;
        if let Some(pending) = self.ended.and_then(|ended| ended.standing.as_ref()?.pending.as_ref()) {
            say(&format!("{}\nTo send it: jevex-temporal approve {} {}", pending.text, self.run, pending.digest));
        }
        Ok(self.exit())
    }
}

pub fn print(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(&printable_json(&serde_json::to_string(value)?))
}

/// A server's words may be among these, and must not steer the terminal.
pub fn say(words: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(words));
}
