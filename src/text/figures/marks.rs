//! What stands around a number's digits: its sign, its scale and its unit.

use super::units::{Unit, scale_of};

/// Japanese accounts mark a loss with a triangle.
const MINUS: [char; 5] = ['-', '−', '–', '▲', '△'];
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\u{2009}'];
const SIGNS: &str = "$€£¥₹₽₩₺₪₴฿₫₦₱%‰円元";
/// No more marks than this stand on one side, as in `(-US$`.
const MAX_MARKS: usize = 5;
const MAX_WORD_LETTERS: usize = 16;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Sign {
    #[default]
    Plain,
    Minus,
    /// A loss in accounts, and an aside in a sentence.
    Brackets,
    /// `CR` and `DR`. Which is the negative one depends on the other amounts.
    Credit,
    Debit,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    pub(crate) sign: Sign,
    /// A power of ten.
    pub(crate) scale: u32,
    pub(crate) unit: Option<Unit>,
}

/// Reads marks outwards from the digits, until only other text is left on each side.
pub(super) struct Reader<'a> {
    pub(super) before: &'a str,
    pub(super) after: &'a str,
    pub(super) marks: Marks,
    /// The unit as it is written.
    pub(super) unit: &'a str,
    /// In a cell, nothing belongs to a neighbour.
    is_alone: bool,
    is_open: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn read(before: &'a str, after: &'a str, is_alone: bool) -> Self {
        let mut reader = Self { before, after, marks: Marks::default(), unit: "", is_alone, is_open: false };
        for _ in 0..MAX_MARKS {
            let Some(rest) = reader.leading() else { break };
            reader.before = rest;
        }
        // "12,-" is a whole price.
        let whole = [",--", ".--", ",-", ".-", ",–", ".–"].iter().find_map(|mark| after.strip_prefix(mark));
        reader.after = whole.filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(after);
        for _ in 0..MAX_MARKS {
            let Some(rest) = reader.trailing() else { break };
            reader.after = rest;
        }
        // A bracket that is never closed is no mark.
        if reader.is_open {
            reader.before = before;
        }
        reader
    }

    fn leading(&mut self) -> Option<&'a str> {
        let text = self.before.trim_end_matches(SPACES);
        let is_tight = text.len() == self.before.len();
        if let Some(rest) = text.strip_suffix(MINUS) {
            // 10-20 is a range, and INV-12 a name.
            let joins = rest.ends_with(|c: char| c.is_alphanumeric() || "%-/)".contains(c) || SIGNS.contains(c))
                && currency_ending(rest, false).is_none();
            (!joins && (is_tight || self.is_alone) && self.marks.sign == Sign::Plain).then_some(())?;
            self.marks.sign = Sign::Minus;
            return Some(rest);
        }
        if let Some(rest) = ["minus", "negative"].iter().find_map(|word| text.strip_suffix(word))
            && [" is ", " was ", " of ", " to ", ": "].iter().any(|lead| rest.ends_with(lead))
        {
            self.marks.sign = Sign::Minus;
            return Some(rest);
        }
        if let Some(rest) = text.strip_suffix('(').filter(|_| !self.is_open) {
            self.is_open = true;
            return Some(rest);
        }
        if let Some(rest) = text.strip_suffix('+') {
            return Some(rest);
        }
        let (rest, unit) = currency_ending(text, is_tight).filter(|_| self.marks.unit.is_none())?;
        (self.marks.unit, self.unit) = (Some(unit), &text[rest.len()..]);
        Some(rest)
    }

    fn trailing(&mut self) -> Option<&'a str> {
        let text = self.after.trim_start_matches(SPACES);
        if let Some(rest) = text.strip_prefix(')').filter(|_| self.is_open) {
            self.is_open = false;
            if self.marks.sign == Sign::Plain {
                self.marks.sign = Sign::Brackets;
            }
            return Some(rest);
        }
        if self.is_alone
            && self.marks.sign == Sign::Plain
            && let Some(rest) = text.strip_prefix(MINUS)
        {
            self.marks.sign = Sign::Minus;
            return Some(rest);
        }
        // As in "30-day" and "5 US dollars".
        let joined = self.after.strip_prefix('-').filter(|rest| !self.is_alone && rest.starts_with(char::is_lowercase));
        let text = joined.or(text.strip_prefix("US ")).unwrap_or(text);
        let (word, mut rest) = text.split_at(word_length(text)?);
        // The $ of "2031 $5" leads the next figure.
        (!rest.starts_with(|c: char| c.is_ascii_digit())).then_some(())?;
        if self.is_alone && word.starts_with(char::is_alphabetic) {
            rest = rest.strip_prefix('.').unwrap_or(rest);
        }
        let is_money = self.marks.unit.is_some_and(|unit| unit.is_currency) || starts_with_currency(rest);
        // Beside money, m is no metre.
        let short_scale = [("m", 6), ("mm", 6), ("b", 9)].iter().find(|it| is_money && word.eq_ignore_ascii_case(it.0));
        if let Some(scale) = short_scale.map(|it| it.1).or_else(|| scale_of(word)).filter(|_| self.marks.scale == 0) {
            self.marks.scale = scale;
        } else if let Some(unit) =
            word.strip_prefix('T').filter(|code| ["EUR", "CHF", "USD"].contains(code)).and_then(Unit::of)
        {
            // German accounts write thousands of euros as TEUR.
            (self.marks.scale, self.marks.unit, self.unit) = (3, Some(unit), word);
        } else if ["CR", "Cr", "DR", "Dr"].contains(&word) && self.is_alone && self.marks.sign == Sign::Plain {
            self.marks.sign = if word.starts_with('C') { Sign::Credit } else { Sign::Debit };
        } else {
            let unit = Unit::of(&word.replace(' ', "").replace("cento", "cent"))?;
            // In "$5 CAD" the code says more than the sign.
            let says_more = unit.is_currency && self.marks.unit.is_some_and(|known| known.is_currency);
            (self.marks.unit.is_none() || says_more).then_some(())?;
            (self.marks.unit, self.unit) = (Some(unit), word);
        }
        Some(rest)
    }
}

/// The text before the currency that it ends with. One that follows a number belongs to that, unless it leans away.
fn currency_ending(text: &str, leans_away: bool) -> Option<(&str, Unit)> {
    let signed = text.strip_suffix(|c: char| SIGNS.contains(c)).or(text.strip_suffix('.')).unwrap_or(text);
    let letters = signed.chars().rev().take(MAX_WORD_LETTERS).take_while(|c| c.is_alphabetic());
    let rest = &signed[..signed.len() - letters.map(char::len_utf8).sum::<usize>()];
    // A full stop ends a sentence, unless the currency is always written with one.
    let is_stopped = text.ends_with('.') && !["Fr.", "Rs.", "kr."].contains(&&text[rest.len()..]);
    let unit = Unit::of(&text[rest.len()..]).filter(|unit| unit.is_currency && !is_stopped)?;
    let follows_number = rest.trim_end_matches(SPACES).ends_with(|c: char| c.is_ascii_digit());
    (!follows_number || leans_away).then_some((rest, unit))
}

fn starts_with_currency(text: &str) -> bool {
    let text = text.trim_start_matches(SPACES);
    word_length(text).and_then(|length| Unit::of(&text[..length])).is_some_and(|unit| unit.is_currency)
}

/// The bytes of the word or sign with which `text` begins.
fn word_length(text: &str) -> Option<usize> {
    if let Some(words) = ["per cento", "per cent", "por ciento", "pour cent"].iter().find(|it| text.starts_with(**it)) {
        return (!text[words.len()..].starts_with(char::is_alphabetic)).then_some(words.len());
    }
    let is_letter = |c: &char| (c.is_alphabetic() || "°²³".contains(*c)) && !SIGNS.contains(*c);
    let letters: usize = text.chars().take(MAX_WORD_LETTERS).take_while(is_letter).map(char::len_utf8).sum();
    let sign = text[letters..].chars().next().filter(|c| SIGNS.contains(*c) && (letters == 0 || *c == '$'));
    Some(letters + sign.map_or(0, char::len_utf8)).filter(|length| *length > 0)
}
