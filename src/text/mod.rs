//! Reading text as people write it, and putting it into shape.

pub(crate) mod dates;
pub(crate) mod figures;
pub(crate) mod formula;
pub(crate) mod passages;
pub(crate) mod sql;
mod strings;
pub(crate) mod terminal;
mod terms;
mod word_table;

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub(crate) use self::strings::*;
pub(crate) use self::word_table::WordTable;

/// Words count as the same if they share this many first letters, in any language.
pub(crate) const STEM_LETTERS: usize = 5;

/// Lower case without accents, for comparing what people would call the same word.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
            _ => folded.extend(c.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase)),
        }
    }
    folded
}

/// A run of digits or of letters.
#[derive(Debug, Clone)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    /// What stands between the previous token and this one.
    pub(crate) gap: &'a str,
    pub(crate) span: Range<usize>,
}

impl Token<'_> {
    pub(crate) fn is_digits(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_letter = |c: char| c.is_alphabetic() || is_combining_mark(c);
    let mut tokens = Vec::new();
    let mut end = 0;
    while let Some(skip) = text[end..].find(|c: char| c.is_ascii_digit() || is_letter(c)) {
        let start = end + skip;
        let rest = &text[start..];
        let digits = rest.starts_with(|c: char| c.is_ascii_digit());
        let length =
            rest.find(|c: char| if digits { !c.is_ascii_digit() } else { !is_letter(c) }).unwrap_or(rest.len());
        let gap = &text[end..start];
        end = start + length;
        tokens.push(Token { text: &rest[..length], gap, span: start..end });
    }
    tokens
}
