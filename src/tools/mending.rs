//! Mends a child's lines before they are parsed. A line that cannot be parsed is dropped, and its call would time out.

use std::borrow::Cow;
use std::io;
#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::transport::child_process::process_wrap::tokio::{CommandWrap, CommandWrapper};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use super::json::with_exact_numbers;

/// Its group is half of a character. A server makes one when it cuts a text in the middle of an emoji.
static ESCAPE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|\\\\").ok());

/// Puts itself between a child and its transport, which still starts and stops the child.
#[derive(Debug)]
pub(super) struct Mending;

impl CommandWrapper for Mending {
    fn post_spawn(&mut self, _: &mut Command, child: &mut Child, _: &CommandWrap) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        #[cfg(unix)]
        let writer = tokio::net::unix::pipe::Sender::from_owned_fd(writer.into())?;
        #[cfg(windows)]
        let writer = tokio::fs::File::from_std(Owned::from(writer).into());
        if let Some(own) = child.stdout.replace(ChildStdout::from_std(Owned::from(reader).into())?) {
            tokio::spawn(pass_on(own, writer));
        }
        Ok(())
    }
}

async fn pass_on(child: ChildStdout, mut transport: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut child = BufReader::new(child);
    loop {
        let mut line = Vec::new();
        if (&mut child).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        transport.write_all(mended(&String::from_utf8_lossy(&line)).as_bytes()).await?;
        transport.flush().await?;
    }
}

fn mended(line: &str) -> Cow<'_, str> {
    let mut line = Cow::from(line);
    if let Some(escape) = (line.contains("\\ud") || line.contains("\\uD")).then(|| ESCAPE.as_ref()).flatten() {
        let whole = |found: &Captures<'_>| if found.get(1).is_some() { "\u{fffd}" } else { &found[0] }.to_owned();
        line = escape.replace_all(&line, whole).into_owned().into();
    }
    // In a schema, a long number must stay a number.
    if line.contains("\"structuredContent\"") && !line.contains("\"inputSchema\"") {
        line = with_exact_numbers(&line).into_owned().into();
    }
    line
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_half_a_character_is_replaced() {
        assert_eq!(
            super::mended(r"\ud83d\ude00 \\ud83d \ud83d! \uDE00"),
            "\\ud83d\\ude00 \\\\ud83d \u{fffd}! \u{fffd}"
        );
    }
}
