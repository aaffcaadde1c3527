//! Checks each figure, date, time, name, quotation and link in an answer.

use std::ops::Range;

use super::records::{Piece, pieces};
use super::spans::{blanked, without_dates, without_list_marker};
use super::words::composes;
use super::{Evidence, Fault, Support, labels, times, weekdays};
use crate::text::figures::{self, Figure, Force, with_plain_digits};
use crate::text::tokens;

impl Evidence {
    /// Gives where its figures and dates were seen.
    pub(crate) fn check_text(&self, text: &str) -> Result<Vec<Support>, Fault> {
        let (text, is_draft) = (with_plain_digits(text), composes(&self.request));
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
                let is_new = |word: &&str| weekdays::named(word).is_some_and(|day| !self.weekdays.contains(&day));
                strange(self.strange_quotation(text).or_else(|| tokens(text).iter().map(|it| it.text).find(is_new)))?;
            }
            self.check_figures(text, is_draft, &mut supports)?;
            strange(self.strange_name(text).filter(|_| !is_draft))?;
        }
        Ok(indexmap::IndexSet::<_>::from_iter(supports).into_iter().collect())
    }

    fn check_figures(&self, text: &str, is_draft: bool, supports: &mut Vec<Support>) -> Result<(), Fault> {
        let text = text.lines().map(without_list_marker).collect::<Vec<_>>().join("\n");
        let (mentions, rest) = without_dates(&text);
        for mention in mentions {
            supports.push(self.check_date(&mention, &text[mention.span.clone()])?.support.clone());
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
        for figure in figures::find(&rest).into_iter().filter(|figure| figure.force == Force::Claim) {
            let line = labels::line_at(&text, &figure.span);
            let is_proposed = is_draft && figure.marks.unit.is_some_and(|unit| ["min", "h"].contains(&unit.name));
            match self.supporting(&figure, &line) {
                Some(seen) => supports.push(seen.support()),
                None if is_proposed || self.is_a_day(&figure, &rest) || self.has_each_part(&figure) => {}
                None => {
                    let written = rest[figure.span.clone()].to_owned();
                    return Err(match self.resembling(&figure) {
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
