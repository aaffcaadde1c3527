//! The dates of the evidence, and the check of a date or a month.

use super::seen::{Seen, Sort, stems};
use super::spans::without_dates;
use super::{Evidence, Fault, Support, labels};
use crate::text::dates::{self, Day, Mention};
use crate::text::figures::Figure;
use crate::text::tokens;

pub(super) struct SeenDay {
    pub(super) mention: Mention,
    written: String,
    pub(super) support: Support,
}

impl Evidence {
    /// Gives `text` with its dates blanked.
    pub(super) fn read_days(&mut self, text: &str, material: Option<usize>) -> String {
        let (mentions, rest) = without_dates(text);
        for mention in mentions {
            let (written, line) = (text[mention.span.clone()].to_owned(), labels::line_at(text, &mention.span));
            let label = labels::around(text, &mention.span)[0].join(" ");
            // "Jan 18" may as well be a month and its figure.
            let figure = written.ends_with(|c: char| c.is_ascii_digit()).then_some(mention.day.day as i32);
            let number =
                mention.day.year.or(figure).map(|number| Seen::bare(number.into(), Sort::Stated, &label, material));
            self.figures.extend(number.map(|number| Seen { line: line.clone(), ..number }));
            self.months.extend([mention.day].into_iter().chain(mention.other_reading).map(|day| day.month));
            let support =
                Support { spelled: written.clone(), label: label.trim_end_matches(':').to_owned(), material, line };
            // In "25 and 26 December" the month holds for both.
            if let Some(day) = day_before(&text[..mention.span.start]).filter(|day| *day < mention.day.day) {
                let earlier =
                    Mention { span: mention.span.clone(), day: Day { day, ..mention.day }, other_reading: None };
                self.days.push(SeenDay { mention: earlier, written: String::new(), support: support.clone() });
            }
            self.days.push(SeenDay { mention, written, support });
        }
        let words = tokens(&rest);
        self.months.extend(words.iter().filter_map(dates::month_of));
        let is_year_and_month = |pair: &&[crate::text::Token]| {
            ["-", "/", "."].contains(&pair[1].gap) && pair.iter().any(|it| it.text.len() == 4)
        };
        let has_numbered_months = words.iter().any(|word| word.text.eq_ignore_ascii_case("month"));
        let numbers = words.windows(2).filter(|pair| has_numbered_months || is_year_and_month(pair)).flatten();
        self.months.extend(numbers.filter_map(|word| word.text.parse::<u32>().ok()));
        rest
    }

    /// Of the dates that bear out `claim`, which stands in `text`, it gives the one whose words fit best.
    pub(super) fn check_date(&self, claim: &Mention, text: &str) -> Result<&SeenDay, Fault> {
        let (written, wanted) =
            (&text[claim.span.clone()], stems(&format!("{} {}", labels::line_at(text, &claim.span), self.request)));
        let mut days = Vec::from_iter(&self.days);
        days.sort_by_cached_key(|it| {
            std::cmp::Reverse(stems(&it.support.label).iter().filter(|stem| wanted.contains(stem)).count())
        });
        let same = |seen: Day, claim: Day| {
            (seen.month, seen.day) == (claim.month, claim.day)
                && match (seen.year, claim.year) {
                    (Some(seen), Some(claim)) => seen == claim,
                    // A document often gives its year once, in the title.
                    (None, Some(claim)) => self.has_number(&claim.into()),
                    (_, None) => true,
                }
        };
        let mut fault = Fault::Ungrounded(written.to_owned());
        for known in days {
            let seen = &known.mention;
            match seen.other_reading {
                _ if known.written == written => return Ok(known),
                None if same(seen.day, claim.day) => return Ok(known),
                None if claim.other_reading.is_some_and(|day| same(seen.day, day)) => return Ok(known),
                Some(other) if same(seen.day, claim.day) || same(other, claim.day) => {
                    fault = Fault::AmbiguousDate(known.written.clone());
                }
                _ => {}
            }
        }
        Err(fault)
    }

    /// Whether a figure is the day of a given date: as in "the 7th", or before a month that code cannot read.
    pub(super) fn is_a_day(&self, figure: &Figure, text: &str) -> bool {
        let year = text[figure.span.end..].trim_start_matches('.').split_whitespace().nth(1).unwrap_or_default();
        let is_ordinal = ["st", "nd", "rd", "th"].contains(&&*figure.next);
        self.days.iter().map(|it| it.mention.day).any(|day| {
            figure.readings == [bigdecimal::BigDecimal::from(day.day)]
                && (is_ordinal || day.year.is_some_and(|n| year.starts_with(&n.to_string())))
        })
    }
}

fn day_before(text: &str) -> Option<u32> {
    let text = [" and ", " und ", " to "].iter().find_map(|word| text.strip_suffix(word))?;
    text.rsplit([' ', '\n', '(']).next()?.trim_end_matches('.').parse().ok()
}
