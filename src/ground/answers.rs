//! Checks each figure, date, time, name, quotation and link in an answer.

use std::ops::Range;

use chrono::Datelike;

use super::context::in_context;
use super::meaning::Claim;
use super::records::{Piece, pieces};
use super::seen::list_lengths;
use super::spans::{blanked, without_dates, without_emphasis, without_list_marker};
use super::words::asks_for_a_draft;
use super::{Evidence, Fault, Support, times, weekdays};
use crate::text::figures::{self, Figure, Force};
use crate::text::{dates, fold, tokens};

/// After these words, or before those, a number is about the answer itself.
const NUMBERED: [&str; 5] = ["step", "line", "row", "option", "schritt"];
const OF_ITSELF: [&str; 3] = ["decimal", "decimals", "nachkommastellen"];

impl Evidence {
    /// Gives where its figures and dates were seen.
    pub(crate) fn check_text(&self, text: &str) -> Result<Vec<Support>, Fault> {
        let (text, is_draft) = (without_emphasis(text), asks_for_a_draft(&self.request));
        let strange = |found: Option<&str>| found.map_or(Ok(()), |words| Err(Fault::Ungrounded(words.to_owned())));
        let mut supports = Vec::new();
        for piece in pieces(&text) {
            let (Piece::Prose(text) | Piece::Cell(text) | Piece::Heading(text)) = &piece;
            strange(self.strange_address(text))?;
            if matches!(piece, Piece::Heading(_)) && !text.starts_with(|c: char| c.is_ascii_digit()) {
                continue;
            }
            // A draft may propose a day or a subject line. Its amounts and dates are facts all the same.
            if !is_draft {
                strange(self.strange_quotation(text).or_else(|| self.strange_weekday(text)))?;
            }
            self.check_figures(text, is_draft, &mut supports)?;
            strange(self.strange_name(text, matches!(piece, Piece::Cell(_)), is_draft))?;
        }
        Ok(indexmap::IndexSet::<_>::from_iter(supports).into_iter().collect())
    }

    /// The figures and dates alone, for a text that may be code or may name things of its own. A small number
    /// in words, with no unit, is part of its wording.
    pub(crate) fn check_its_figures(&self, text: &str) -> Result<(), Fault> {
        let is_draft = asks_for_a_draft(&self.request);
        pieces(&without_emphasis(text)).iter().try_for_each(|piece| match piece {
            Piece::Prose(text) | Piece::Cell(text) => {
                let is_wording = |it: &Figure| {
                    it.marks == Default::default()
                        && !text[it.span.clone()].contains(char::is_numeric)
                        && it.readings.iter().all(|n| *n <= 12)
                };
                let wording = figures::find(text).into_iter().filter(is_wording).map(|it| it.span);
                self.check_figures(&blanked(text, wording), is_draft, &mut Vec::new())
            }
            Piece::Heading(_) => Ok(()),
        })
    }

    /// That of a date beside it is no news.
    fn strange_weekday<'a>(&self, text: &'a str) -> Option<&'a str> {
        let own: Vec<_> = dates::find(text)
            .iter()
            .filter_map(|it| Some(it.day.date()?.weekday().num_days_from_monday() as usize))
            .collect();
        let is_new =
            |word: &&str| weekdays::named(word).is_some_and(|day| !self.weekdays.contains(&day) && !own.contains(&day));
        tokens(text).iter().map(|it| it.text).find(is_new)
    }

    fn check_figures(&self, whole: &str, is_draft: bool, supports: &mut Vec<Support>) -> Result<(), Fault> {
        let lines = whole.lines().map(|line| without_list_marker(line.trim_start_matches('#')));
        let text = lines.collect::<Vec<_>>().join("\n");
        let (mentions, rest) = without_dates(&text);
        for mention in mentions {
            supports.push(self.check_date(&mention, &text)?.support.clone());
        }
        let times = times::find(&rest, false);
        let is_given =
            |time: &&times::Time| is_draft || time.readings.iter().any(|minutes| self.times.contains(minutes));
        // Without am or pm it may be a score or a duration, and then its numbers are checked.
        if let Some(time) = times.iter().find(|time| !is_given(time) && time.names_half) {
            return Err(Fault::Ungrounded(rest[time.span.clone()].to_owned()));
        }
        let known = times.iter().filter(is_given).map(|time| time.span.clone()).chain(self.known_codes(&rest));
        let rest = blanked(&rest, known);
        for claim in in_context(&text, &rest).into_iter().map(|read| Claim::new(read, &text)) {
            let figure = claim.figure();
            // A numeral of another language has other meanings too, unless a unit follows.
            if figure.force == Force::Hint || (figure.force == Force::Numeral && figure.marks.unit.is_none()) {
                continue;
            }
            let is_proposed = is_draft && figure.marks.unit.is_some_and(|unit| ["min", "h"].contains(&unit.name));
            match self.supporting(&claim) {
                _ if is_about_itself(figure, &rest, whole) => {}
                Some(seen) => supports.push(seen.support()),
                None if is_proposed || self.is_a_day(figure, &rest) || self.has_each_part(figure) => {}
                None => {
                    let written = rest[figure.span.clone()].to_owned();
                    return Err(match self.resembling(figure) {
                        Some(seen) => Fault::Misread { written, given: seen.spelled() },
                        None => Fault::Ungrounded(written),
                    });
                }
            }
        }
        Ok(())
    }

    /// Numbers side by side, as in a version or a list. With a unit they are one amount.
    fn has_each_part(&self, figure: &Figure) -> bool {
        let is_one_amount = !figure.readings.is_empty() && (figure.marks.unit.is_some() || figure.marks.scale > 0);
        !figure.parts.is_empty() && !is_one_amount && figure.parts.iter().all(|part| self.has_number(part))
    }

    /// Where words such as a shortened hash stand, whose digits are no figures.
    fn known_codes(&self, text: &str) -> Vec<Range<usize>> {
        let words = tokens(text);
        let codes = words.chunk_by(|_, next| next.gap.is_empty()).filter(|parts| parts.len() > 2);
        let spans = codes.map(|parts| parts[0].span.start..parts[parts.len() - 1].span.end);
        spans.filter(|span| self.text.contains(&text[span.clone()])).collect()
    }
}

/// Whether it numbers a step, or announces how many points follow.
fn is_about_itself(figure: &Figure, text: &str, whole: &str) -> bool {
    let (before, after) = (&text[..figure.span.start], text[figure.span.end..].lines().next().unwrap_or_default());
    let is_numbered = before
        .split_whitespace()
        .next_back()
        .is_some_and(|word| NUMBERED.contains(&&*fold(word.trim_start_matches('('))));
    let announces = after.trim_end().ends_with(':')
        && list_lengths(whole).iter().any(|(count, _)| figure.readings.iter().any(|it| it == count));
    let is_small = figure.marks == Default::default() && figure.readings.iter().all(|it| it.is_integer() && *it < 100);
    is_small && (is_numbered || announces || OF_ITSELF.contains(&&*figure.next))
}
