//! Results as JUnit XML, which CI systems show.

use askama::Template;

use super::results::Results;
use super::score::{Scored, Verdict};
use crate::text::terminal::printable;

#[derive(Template)]
#[template(path = "junit.xml")]
struct Report<'a> {
    results: &'a Results,
    /// The runs of each arm.
    arms: Vec<Vec<&'a Scored>>,
}

pub(super) fn xml(results: &Results) -> askama::Result<String> {
    let of = |arm| results.runs.iter().filter(|scored| scored.run.arm == arm).collect();
    let text = Report { results, arms: results.arms.iter().map(|totals| of(totals.arm)).collect() }.render()?;
    // XML has no way to write these, nor most control characters.
    Ok(printable(&text.replace("\r\n", "\n")).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

impl Scored {
    /// The element that says what went wrong, if anything did.
    fn element(&self) -> Option<&'static str> {
        match self.verdict {
            Verdict::Pass => None,
            Verdict::ProviderFailure => Some("error"),
            _ => Some("failure"),
        }
    }
}
