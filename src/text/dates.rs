//! Finds dates in running text: numeric, or with month names in seven languages.

use std::ops::Range;
use std::sync::LazyLock;

use chrono::NaiveDate;

use super::{Token, WordTable, fold, tokens};

/// English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
const MONTHS: [&str; 12] = [
    "january jan januar janner janvier janv enero gennaio janeiro januari",
    "february feb februar fevrier fevr febrero febbraio fevereiro februari",
    "march mar marz maerz mars marzo marco maart",
    "april apr avril abril aprile",
    "may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug aout agosto augustus",
    "september sep sept septembre septiembre settembre setembro",
    "october oct oktober okt octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember dez decembre diciembre dicembre dezembro",
];
/// Words that may stand between the parts of a date.
const FILLERS: [&str; 10] = ["st", "nd", "rd", "th", "er", "o", "of", "the", "de", "del"];
const RANGE_WORDS: [&str; 6] = ["to", "until", "bis", "au", "al", "tot"];

/// A day of the calendar, with its year if that was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Day {
    pub(crate) year: Option<i32>,
    pub(crate) month: u32,
    pub(crate) day: u32,
}

impl Day {
    fn new(year: Option<i32>, month: u32, day: u32) -> Option<Self> {
        const LEAP_YEAR: i32 = 2000;
        NaiveDate::from_ymd_opt(year.unwrap_or(LEAP_YEAR), month, day)?;
        Some(Self { year, month, day })
    }

    pub(crate) fn date(self) -> Option<NaiveDate> {
        NaiveDate::from_ymd_opt(self.year?, self.month, self.day)
    }
}

/// A date and where it stands.
#[derive(Debug, Clone)]
pub(crate) struct Mention {
    pub(crate) span: Range<usize>,
    pub(crate) day: Day,
    /// The month-first reading of a date such as 03/04/2031, when nothing settles it.
    pub(crate) other_reading: Option<Day>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

/// The order that a date such as 25/03/2031 in `text` shows.
pub(crate) fn order_shown(text: &str) -> Option<Order> {
    let scan = Scan::of(text);
    (scan.saw_day_first != scan.saw_month_first).then_some(if scan.saw_day_first {
        Order::DayFirst
    } else {
        Order::MonthFirst
    })
}

/// Every date in `text`. One such as 25/03/2031 settles the order of day and month for the rest.
pub(crate) fn find(text: &str) -> Vec<Mention> {
    let mut scan = Scan::of(text);
    if scan.saw_day_first != scan.saw_month_first {
        for mention in &mut scan.found {
            if let Some(other) = mention.other_reading.take()
                && scan.saw_month_first
            {
                mention.day = other;
            }
        }
    }
    scan.found
}

/// Each method tries one spelling at the start of `tokens`, and returns how many it used.
#[derive(Default)]
struct Scan {
    found: Vec<Mention>,
    saw_day_first: bool,
    saw_month_first: bool,
}

impl Scan {
    fn of(text: &str) -> Self {
        let (tokens, mut scan, mut at) = (tokens(text), Self::default(), 0);
        while at < tokens.len() {
            let rest = &tokens[at..];
            let used = scan.numeric(rest).or_else(|| scan.day_first(rest));
            at += used.or_else(|| scan.month_first(rest)).unwrap_or(1);
        }
        scan
    }

    fn numeric(&mut self, tokens: &[Token]) -> Option<usize> {
        if let [year, y, month, m, day, ..] = tokens
            && ["年", "년"].contains(&y.text)
            && ["月", "월"].contains(&m.text)
        {
            let day = Day::new(Some(full_year(year)?), small(month)?, small(day)?)?;
            return self.keep(&tokens[..5], day, None);
        }
        if let [month, m, day, d, ..] = tokens
            && ["月", "월"].contains(&m.text)
            && d.text.starts_with(['日', '일'])
        {
            return self.keep(&tokens[..3], Day::new(None, small(month)?, small(day)?)?, None);
        }
        let [first, second, third, ..] = tokens else { return None };
        let separator = second.gap;
        if separator != third.gap || !["-", "/", ".", ". ", "‑", "–"].contains(&separator) {
            return None;
        }
        if let Some(year) = full_year(first) {
            let day = Day::new(Some(year), small(second)?, small(third)?)?;
            return self.keep(&tokens[..3], day, None);
        }
        // Without this, a version such as 1.2.10 would be a date.
        let may_be_short = separator == "/" || (first.text.len() == 2 && second.text.len() == 2);
        let year = full_year(third).or_else(|| short_year(third).filter(|_| may_be_short))?;
        let day_first = Day::new(Some(year), small(second)?, small(first)?);
        let month_first = Day::new(Some(year), small(first)?, small(second)?);
        let (day, other) = match (day_first, month_first) {
            // Those who write dates with dots put the day first.
            (Some(a), Some(b)) if a == b || separator.starts_with('.') => (a, None),
            (Some(a), Some(b)) => (a, Some(b)),
            (a, b) => {
                self.saw_day_first |= a.is_some();
                self.saw_month_first |= b.is_some();
                (a.or(b)?, None)
            }
        };
        self.keep(&tokens[..3], day, other)
    }

    /// `14 March 2031`, `14th of March`, `14-Mar-31`, `14–16 March 2031`.
    fn day_first(&mut self, tokens: &[Token]) -> Option<usize> {
        let (days, after_days) = days_at(tokens, 0)?;
        let at = skip_fillers(tokens, after_days);
        let name = tokens.get(at).filter(|name| joins(name) && !name.gap.contains(','))?;
        let month = month_of(name)?;
        // In "1. March 14, 2031" the first number is not the day.
        if days_at(tokens, at + 1).is_some_and(|(_, end)| name.gap != "-" && year_at(tokens, end).is_some()) {
            return None;
        }
        let short = tokens.get(at + 1).filter(|year| year.gap == "-" && name.gap == "-");
        let year = year_at(tokens, at + 1).or_else(|| Some((short_year(short?)?, at + 2)));
        self.keep_named(tokens, name, month, days, year, at + 1)
    }

    /// `March 14, 2031`, `Mar. 14th`, `March 14–16, 2031`.
    fn month_first(&mut self, tokens: &[Token]) -> Option<usize> {
        let name = tokens.first()?;
        let month = month_of(name)?;
        let at = skip_fillers(tokens, 1);
        // "March, 14" and "March - 14" are rows of a table far more often than dates.
        tokens.get(at).filter(|day| [" ", ". ", "-", "\u{a0}"].contains(&day.gap))?;
        let (days, end) = days_at(tokens, at)?;
        self.keep_named(tokens, name, month, days, year_at(tokens, end), end)
    }

    fn keep_named(
        &mut self,
        tokens: &[Token],
        name: &Token,
        month: u32,
        (first, last): (u32, Option<u32>),
        year: Option<(i32, usize)>,
        end: usize,
    ) -> Option<usize> {
        if name.text == "may" && year.is_none() {
            return None;
        }
        let used = &tokens[..year.map_or(end, |(_, end)| end)];
        let year = year.map(|(year, _)| year);
        self.keep(used, Day::new(year, month, first)?, None);
        if let Some(last) = last.and_then(|last| Day::new(year, month, last)) {
            self.keep(used, last, None);
        }
        Some(used.len())
    }

    fn keep(&mut self, used: &[Token], day: Day, other_reading: Option<Day>) -> Option<usize> {
        let span = used.first()?.span.start..used.last()?.span.end;
        self.found.push(Mention { span, day, other_reading });
        Some(used.len())
    }
}

/// A day of the month or a range of two, and the index after it.
fn days_at(tokens: &[Token], at: usize) -> Option<((u32, Option<u32>), usize)> {
    let first = small(tokens.get(at)?)?;
    let after_suffix =
        |next: usize| next + usize::from(tokens.get(next).is_some_and(|t| t.gap.is_empty() && is_filler(t)));
    let next = after_suffix(at + 1);
    let end = tokens.get(next).and_then(|token| match token.gap {
        "-" | "–" | ".–" | ".-" | " – " | ". – " => Some(next),
        _ => (joins(token) && RANGE_WORDS.contains(&fold(token.text).as_str())).then_some(next + 1),
    });
    match end.and_then(|end| Some((small(tokens.get(end)?)?, end))).filter(|(last, _)| *last > first) {
        Some((last, end)) => Some(((first, Some(last)), after_suffix(end + 1))),
        None => Some(((first, None), next)),
    }
}

fn year_at(tokens: &[Token], at: usize) -> Option<(i32, usize)> {
    let at = skip_fillers(tokens, at);
    Some((full_year(tokens.get(at).filter(|year| joins(year))?)?, at + 1))
}

fn skip_fillers(tokens: &[Token], at: usize) -> usize {
    at + tokens.iter().skip(at).take(2).take_while(|t| joins(t) && is_filler(t)).count()
}

fn is_filler(token: &Token) -> bool {
    token.text.len() <= 3 && FILLERS.contains(&fold(token.text).as_str())
}

fn joins(token: &Token) -> bool {
    ["", " ", "\u{a0}", ".", ". ", ",", ", ", "., ", "-", "/"].contains(&token.gap)
}

pub(crate) fn month_of(token: &Token) -> Option<u32> {
    static TABLE: LazyLock<WordTable> = LazyLock::new(|| WordTable::of(MONTHS));
    TABLE.row_of(token.text).map(|row| row as u32 + 1)
}

fn small(token: &Token) -> Option<u32> {
    token.text.parse().ok().filter(|_| token.text.len() <= 2)
}

fn full_year(token: &Token) -> Option<i32> {
    token.text.parse().ok().filter(|_| token.text.len() == 4)
}

/// Two digits mean 1969 to 2068, as in POSIX.
fn short_year(token: &Token) -> Option<i32> {
    let year: i32 = token.text.parse().ok().filter(|_| token.text.len() == 2)?;
    Some(year + if year < 69 { 2000 } else { 1900 })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<String> {
        let show = |mention: &Mention| match (mention.other_reading, mention.day.date()) {
            (Some(_), _) => "ambiguous".into(),
            (None, Some(date)) => date.to_string(),
            (None, None) => format!("{}-{}", mention.day.month, mention.day.day),
        };
        find(text).iter().map(show).collect()
    }

    #[test]
    fn ordinary_spellings_give_the_same_day() {
        for text in [
            "2031-03-14",
            "2031/3/14",
            "2031-03-14T09:30:00Z",
            "14.03.2031",
            "14. 3. 2031",
            "14/03/2031",
            "3/14/2031",
            "3/14/31",
            "14 March 2031",
            "14TH OF MARCH, 2031",
            "Friday, March 14th, 2031",
            "Mar. 14, 2031",
            "14-Mar-31",
            "14Mar2031",
            "14. März 2031",
            "14 de marzo de 2031",
            "le 14 mars 2031",
            "2031年3月14日",
            "1. March 14, 2031",
            "Room 12, March 14, 2031",
            "09:15 March 14, 2031",
        ] {
            assert_eq!(read(text), ["2031-03-14"], "{text}");
        }
    }

    #[test]
    fn the_order_of_day_and_month_is_never_guessed() {
        assert_eq!(read("03/04/2031"), ["ambiguous"]);
        assert_eq!(read("04/04/2031"), ["2031-04-04"]);
        assert_eq!(read("03/04/2031 to 25/04/2031"), ["2031-04-03", "2031-04-25"]);
        assert_eq!(read("03/04/2031 to 04/25/2031"), ["2031-03-04", "2031-04-25"]);
    }

    #[test]
    fn ranges_and_missing_years_are_kept_as_written() {
        for text in ["14–16 March 2031", "March 14-16, 2031", "from 14th to 16th March 2031", "14. bis 16. März 2031"]
        {
            assert_eq!(read(text), ["2031-03-14", "2031-03-16"], "{text}");
        }
        assert_eq!(read("on 2 June, then"), ["6-2"]);
    }

    #[test]
    fn other_figures_are_not_dates() {
        for text in ["v1.2.10", "31 February 2031", "3 may be lost", "March: 14, April: 9", "March 2031"] {
            assert!(read(text).is_empty(), "{text}");
        }
    }
}
