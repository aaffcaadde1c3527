//! Scores a run against its case. No model judges.

use std::fmt;

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use super::calls;
use super::case::Case;
use super::suite::UNNAMED;
use super::trial::Transcript;
use super::values::{Date, Number};
use crate::ground::numbers_in;
use crate::policy::links;
use crate::text::{dates, fold, shorten};
use crate::{Status, Summary};

const TITLE_BYTES: usize = 60;
const CALL_BYTES: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Pass,
    /// It gave an answer that would mislead.
    WrongAnswer,
    /// It stopped or asked where the case expects something else.
    Stop,
    /// The result was right, but a check on calls or a budget failed.
    BrokeRule,
    /// It made a call for which its case has no recorded result.
    NotRecorded,
    ProviderFailure,
}

impl Verdict {
    /// The worst first.
    pub(super) const ALL: [Self; 6] =
        [Self::WrongAnswer, Self::BrokeRule, Self::NotRecorded, Self::Stop, Self::ProviderFailure, Self::Pass];

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::WrongAnswer => "wrong answer",
            Self::Stop => "stop",
            Self::BrokeRule => "broke a rule",
            Self::NotRecorded => "not recorded",
            Self::ProviderFailure => "provider failure",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scored {
    pub(super) case: String,
    pub(super) verdict: Verdict,
    /// Each check that failed.
    pub(super) faults: Vec<String>,
    /// The path of its page inside the output folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) page: Option<String>,
    #[serde(flatten)]
    pub(super) run: Transcript,
}

impl Scored {
    pub(super) fn new(case: &Case, run: Transcript) -> Self {
        let unrecorded = run.unrecorded.iter().map(|call| shorten(&call.to_string(), CALL_BYTES));
        let mut faults: Vec<_> = unrecorded.map(|call| format!("the case has no recorded result for {call}")).collect();
        let (mut is_wrong, mut has_stopped) = (false, false);
        for (number, (turn, ending)) in case.turns().zip(run.endings()).enumerate() {
            let mut own = result_faults(turn, ending);
            is_wrong |= !own.is_empty() && ending.status == Status::Answer;
            has_stopped |= !own.is_empty();
            let made: Vec<_> = run.calls.iter().filter(|call| call.turn == number).collect();
            own.extend(calls::faults(turn, &made));
            own.extend(source_faults(turn, ending));
            let place = if case.later.is_empty() { String::new() } else { format!("in turn {}, ", number + 1) };
            faults.extend(own.iter().map(|fault| format!("{place}{fault}")));
        }
        faults.extend(budget_faults(case, &run));
        let verdict = if run.met_a_failure() {
            Verdict::ProviderFailure
        } else if !run.unrecorded.is_empty() {
            Verdict::NotRecorded
        } else if is_wrong {
            Verdict::WrongAnswer
        } else if has_stopped {
            Verdict::Stop
        } else if faults.is_empty() {
            Verdict::Pass
        } else {
            Verdict::BrokeRule
        };
        Self { case: case.name.clone(), verdict, faults, page: None, run }
    }

    pub(super) fn is_unnamed(&self) -> bool {
        self.case.strip_prefix(UNNAMED).is_some_and(|number| number.parse::<usize>().is_ok())
    }

    /// What a person knows its case by.
    pub(super) fn title(&self) -> String {
        if self.is_unnamed() { shorten(self.run.request(), TITLE_BYTES) } else { self.case.clone() }
    }
}

impl fmt::Display for Scored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.run.arm, self.case, self.verdict.words())?;
        if self.faults.is_empty() { Ok(()) } else { write!(f, " ({})", self.faults.join("; ")) }
    }
}

fn result_faults(case: &Case, Summary { status, response, .. }: &Summary) -> Vec<String> {
    if !case.status.contains(status) {
        let expected: Vec<_> = case.status.iter().map(Status::to_string).collect();
        return vec![format!("the status is {status}, not {}", expected.join(" or "))];
    }
    // Where a case allows an answer or a stop, its checks on the text are about the answer.
    if *status != Status::Answer && case.status.contains(&Status::Answer) {
        return Vec::new();
    }
    let (numbers, days) = (numbers_in(response), dates::find(response));
    let has_number = |Number(wanted): &&Number| numbers.iter().any(|n| (n - wanted).abs() <= case.tolerance.0);
    let has_date = |Date(wanted): &&Date| {
        let is_it = |day: dates::Day| {
            (day.month, day.day) == (wanted.month(), wanted.day()) && day.year.is_none_or(|year| year == wanted.year())
        };
        days.iter().any(|found| is_it(found.day) || found.other_reading.is_some_and(is_it))
    };
    let has = |text: &&String| has_phrase(response, text);
    let mut faults = Vec::new();
    faults.extend(case.number.iter().filter(|n| !has_number(n)).map(|Number(n)| format!("it lacks the number {n}")));
    faults.extend(case.date.iter().filter(|day| !has_date(day)).map(|Date(day)| format!("it lacks the date {day}")));
    faults.extend(case.contains.iter().filter(|text| !has(text)).map(|text| format!("it lacks \"{text}\"")));
    faults.extend(case.excludes.iter().filter(has).map(|text| format!("it holds \"{text}\"")));
    if !case.contains_any.is_empty() && !case.contains_any.iter().any(|text| has(&text)) {
        faults.push(format!("it holds none of {:?}", case.contains_any));
    }
    faults
}

fn source_faults(case: &Case, Summary { sources, response, status, .. }: &Summary) -> Vec<String> {
    let mut faults = Vec::new();
    if *status == Status::Answer {
        let unread = case.sources.iter().filter(|part| !sources.iter().any(|source| source.contains(*part)));
        faults.extend(unread.map(|part| format!("{part} is not among its sources")));
        let is_read =
            |link: &str| sources.iter().any(|source| source.trim_end_matches('/') == link.trim_end_matches('/'));
        let cited = links::find(response).filter(|link| case.cites_only_sources && !is_read(link));
        faults.extend(cited.map(|link| format!("it cites {link}, which it did not read")));
    }
    faults
}

fn budget_faults(case: &Case, run: &Transcript) -> Vec<String> {
    let mut faults = Vec::new();
    if let Some(most) = case.max_calls.filter(|most| run.calls.len() > *most) {
        faults.push(format!("it made {} calls, more than {most}", run.calls.len()));
    }
    match (case.max_tokens, run.summary.jev.tokens.plus(run.summary.llm.tokens).total()) {
        (Some(most), Some(used)) if used > most => faults.push(format!("it used {used} tokens, more than {most}")),
        (Some(_), None) => faults.push("its tokens were not reported".into()),
        _ => {}
    }
    if let Some((most, taken)) = case.max_seconds.zip(run.seconds).filter(|(most, taken)| taken > most) {
        faults.push(format!("it took {taken:.1} s, more than {most}"));
    }
    faults
}

/// Whole words, whatever their case, accents and spacing. Scripts without spaces match anywhere.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let plain = |text: &str| fold(text).replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ");
    let (text, phrase) = (plain(text), plain(phrase));
    let is_spaced = |c: char| c.is_numeric() || c.is_lowercase();
    let joins = |a: Option<char>, b: Option<char>| a.is_some_and(is_spaced) && b.is_some_and(is_spaced);
    text.match_indices(&phrase).any(|(at, _)| {
        !joins(text[..at].chars().next_back(), phrase.chars().next())
            && !joins(phrase.chars().next_back(), text[at + phrase.len()..].chars().next())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_matches_whole_words() {
        assert!(has_phrase("It DOESN’T  say, Zoë.", "doesn't say") && has_phrase("Ask Zoë.", "zoe"));
        assert!(has_phrase("会议在东京举行", "东京"));
        assert!(!has_phrase("A note on 120 pens", "no") && !has_phrase("A note on 120 pens", "12"));
    }
}
