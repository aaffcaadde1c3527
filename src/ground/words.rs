//! The words of an answer that code can check: links, addresses, quotations and names.

use std::collections::HashSet;

use super::{Evidence, weekdays};
use crate::text::figures::{Unit, scale_of};
use crate::text::{STEM_LETTERS, Token, dates, fold, tokens};

/// The commonest words of some languages, which tell them apart.
const COMMON: [&str; 7] = [
    "der die das und ist sind nicht ein eine den dem mit von zu fur auf wird werden betragt am im",
    "the and is are of to for with was were not it that this by be must",
    "le la les et est sont des du une pour dans pas au aux",
    "el la los las y es son del una por para con al",
    "il lo gli e sono della che di una per con non",
    "os as e sao do da dos uma para com nao",
    "het een en zijn van niet voor met op",
];
const GERMAN: usize = 0;
const ENGLISH: usize = 1;
/// The beginnings of words that ask for new wording, or announce it.
const COMPOSING: &str = "translat draft suggest propos compos rewrit reword rephras subject english \
                         ubersetz entwurf entwirf vorschl betreff formulier tradu redig redact";
const TITLES: [&str; 6] = ["Mr", "Mrs", "Ms", "Dr", "Prof", "Herr"];

fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>()[]\"`".contains(c))
        .filter_map(|word| Some(&word[word.find("http").filter(|_| word.contains("://")).or(word.find("www."))?..]))
        .map(|link| link.trim_end_matches(['.', ',', ';', ':', '!', '?', '/', '*', '\'']))
}

fn quotations(text: &str) -> impl Iterator<Item = &str> {
    let parts: Vec<_> = text.split(['"', '“', '”', '„', '«', '»']).collect();
    let closed = parts.len() - 1;
    parts.into_iter().take(closed).skip(1).step_by(2)
}

/// Letters and digits alone, so that a quotation may differ in case and punctuation.
pub(super) fn plain_words(text: &str) -> String {
    fold(text).chars().filter(|c| c.is_alphanumeric()).collect()
}

fn addresses(text: &str) -> impl Iterator<Item = &str> {
    linkify::LinkFinder::new()
        .kinds(&[linkify::LinkKind::Email])
        .links(text)
        .map(|link| link.as_str())
        .collect::<Vec<_>>()
        .into_iter()
}

/// Its place in [`COMMON`].
fn language(text: &str) -> Option<usize> {
    let folded = fold(text);
    let words = tokens(&folded);
    let count = |row: &&str| words.iter().filter(|word| row.split(' ').any(|known| known == word.text)).count();
    COMMON
        .iter()
        .map(count)
        .enumerate()
        .rev()
        .filter(|(_, count)| *count > 0)
        .max_by_key(|(_, count)| *count)
        .map(|(at, _)| at)
}

/// What parts thousands in the language of `text`, if that is known.
pub(super) fn grouping_marks(text: &str) -> &'static [char] {
    match language(text) {
        Some(GERMAN) => &['.'],
        Some(ENGLISH) => &[','],
        _ => &[],
    }
}

pub(super) fn composes(text: &str) -> bool {
    let folded = fold(text);
    let words = tokens(&folded);
    let writes_a_text = |pair: &[Token]| {
        ["write", "schreib", "schreibe"].contains(&pair[0].text)
            && pair[1..].iter().any(|it| ["email", "mail", "letter", "reply", "message", "brief"].contains(&it.text))
    };
    words.iter().any(|word| COMPOSING.split_whitespace().any(|start| word.text.starts_with(start)))
        || words.windows(4).any(writes_a_text)
}

fn is_capitalised(word: &Token) -> bool {
    word.text.starts_with(char::is_uppercase) && word.text.chars().skip(1).any(char::is_lowercase)
}

fn opens_sentence(word: &Token) -> bool {
    word.span.start == word.gap.len() || word.gap.contains(|c| !" ,;-–'’&/".contains(c))
}

/// Whether a text says where something is, as "in Germany" and "in the UK" do.
pub(crate) fn names_a_place(text: &str) -> bool {
    let words: Vec<_> = tokens(text).into_iter().filter(|word| word.text != "the").collect();
    let is_name = |word: &Token| {
        word.text.starts_with(char::is_uppercase)
            && dates::month_of(word).is_none()
            && weekdays::named(word.text).is_none()
            && word.text.len() > 1
    };
    words
        .windows(2)
        .any(|pair| ["in", "for", "en", "au", "em", "na", "im"].contains(&&*fold(pair[0].text)) && is_name(&pair[1]))
}

impl Evidence {
    pub(super) fn strange_address<'a>(&self, text: &'a str) -> Option<&'a str> {
        let link = links(text).find(|link| !links(&self.text).any(|seen| seen == *link));
        link.or_else(|| addresses(text).find(|own| !addresses(&self.text).any(|seen| seen.eq_ignore_ascii_case(own))))
    }

    /// One that is given as the source's own words, and is not. A translation or a suggestion is none.
    pub(super) fn strange_quotation<'a>(&self, text: &'a str) -> Option<&'a str> {
        let words = plain_words(&self.text);
        let is_new = |quote: &&str| {
            let lead =
                text[..quote.as_ptr().addr() - text.as_ptr().addr()].trim_end_matches(['"', '“', '„', '«', '\n']);
            !words.contains(&plain_words(quote))
                && !composes(lead.lines().last().unwrap_or_default())
                && !self.is_translated(quote)
        };
        quotations(text).find(is_new)
    }

    fn is_translated(&self, text: &str) -> bool {
        let material = self.text.strip_suffix(&self.request).unwrap_or(&self.text);
        language(text).zip(language(material)).is_some_and(|(own, seen)| own != seen)
    }

    /// A capitalised word amid a sentence that nothing in the evidence begins like.
    pub(super) fn strange_name<'a>(&self, text: &'a str) -> Option<&'a str> {
        let folded = fold(&self.text);
        let stem = |word: &str| word.chars().take(STEM_LETTERS).collect::<String>();
        let seen: HashSet<_> =
            tokens(&folded).iter().flat_map(|word| [stem(word.text), stem(word.text.trim_end_matches('s'))]).collect();
        let is_known = |word: &Token| match dates::month_of(word) {
            Some(month) if self.months.contains(&month) => true,
            _ => {
                let own = fold(word.text);
                [&*own, own.trim_end_matches('s')].iter().any(|it| seen.contains(&stem(it)))
                    || TITLES.contains(&word.text)
                    || Unit::of(word.text).is_some()
                    || scale_of(word.text).is_some()
                    || weekdays::named(word.text).is_some()
            }
        };
        // German gives every noun a capital, and a translation has its own names for countries.
        let needs_pair = language(text) == Some(GERMAN) || self.is_translated(text);
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            // What stands before a colon is a heading of the writer's own.
            let line = line
                .split_once(':')
                .filter(|(heading, _)| heading.split_whitespace().count() <= 5)
                .map_or(line, |(_, rest)| rest);
            let words = tokens(line);
            let is_strange = |word: &Token| is_capitalised(word) && !opens_sentence(word) && !is_known(word);
            for (at, word) in words.iter().enumerate().filter(|(_, word)| is_strange(word)) {
                if !needs_pair || dates::month_of(word).is_some() || words.get(at + 1).is_some_and(is_strange) {
                    return Some(word.text);
                }
            }
        }
        None
    }
}
