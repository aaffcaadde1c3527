//! Scores a run against its case. No model judges.

use std::fmt;

use chrono::Datelike;
use serde::Serialize;

use super::suite::{Case, Date, Number};
use super::trial::Run;
use crate::ground::numbers_in;
use crate::policy::links;
use crate::text::{dates, fold};
use crate::{Status, Summary};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Pass,
    /// It gave an answer that would mislead.
    WrongAnswer,
    /// It stopped or asked where the case expects something else.
    Stop,
    /// The result was right, but a check on calls or a budget failed.
    BrokeRule,
    ProviderFailure,
}

impl Verdict {
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::WrongAnswer => "wrong answer",
            Self::Stop => "stop",
            Self::BrokeRule => "broke a rule",
            Self::ProviderFailure => "provider failure",
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Scored {
    pub(super) case: String,
    pub(super) verdict: Verdict,
    /// Each check that failed.
    pub(super) faults: Vec<String>,
    #[serde(flatten)]
    pub(super) run: Run,
}

impl Scored {
    pub(super) fn new(case: &Case, run: Run) -> Self {
        let (mut faults, broken) = (result_faults(case, &run.summary), rule_faults(case, &run));
        let verdict = match run.summary.status {
            _ if run.met_a_failure() => Verdict::ProviderFailure,
            _ if faults.is_empty() && broken.is_empty() => Verdict::Pass,
            _ if faults.is_empty() => Verdict::BrokeRule,
            Status::Answer => Verdict::WrongAnswer,
            _ => Verdict::Stop,
        };
        faults.extend(broken);
        Self { case: case.name.clone(), verdict, faults, run }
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

fn rule_faults(case: &Case, run: &Run) -> Vec<String> {
    let mut faults = Vec::new();
    let mut succeeded = run.calls.iter().filter(|call| call.ok);
    let missing = case.calls.iter().find(|wanted| !succeeded.any(|call| call.action == **wanted));
    faults.extend(missing.map(|action| format!("{action} was not called in its turn")));
    let made = |action: &&String| run.calls.iter().any(|call| call.action == **action);
    faults.extend(case.forbidden_calls.iter().filter(made).map(|action| format!("{action} was called")));
    let Summary { sources, response, status, .. } = &run.summary;
    if *status == Status::Answer {
        let unread = case.sources.iter().filter(|part| !sources.iter().any(|source| source.contains(*part)));
        faults.extend(unread.map(|part| format!("{part} is not among its sources")));
        let is_read =
            |link: &str| sources.iter().any(|source| source.trim_end_matches('/') == link.trim_end_matches('/'));
        let cited = links::find(response).filter(|link| case.cites_only_sources && !is_read(link));
        faults.extend(cited.map(|link| format!("it cites {link}, which it did not read")));
    }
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
