//! The words of an answer that code can check: links, addresses and quotations.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Evidence, weekdays};
use crate::text::{Token, WordTable, dates, fold, quoted, tokens};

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
/// Verbs that ask for a text in the writer's own words.
const DRAFTING: [&str; 10] =
    ["draft", "compose", "suggest", "propose", "rewrite", "reword", "entwirf", "formuliere", "redige", "redacta"];
const WRITING: [&str; 3] = ["write", "schreib", "schreibe"];
const LETTERS: [&str; 6] = ["email", "mail", "letter", "reply", "message", "brief"];
/// The beginnings of words before a quotation that is none of the source's.
const NOT_QUOTING: &str = "translat suggest propos subject english mean ubersetz betreff tradu not";

fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>()[]\"`".contains(c))
        .filter_map(|word| Some(&word[word.find("http").filter(|_| word.contains("://")).or(word.find("www."))?..]))
        .map(|link| link.trim_end_matches(['.', ',', ';', ':', '!', '?', '/', '*', '\'']))
}

fn quotations(text: &str) -> impl Iterator<Item = &str> {
    let is_marked = |span: &Range<usize>| !text[..span.start].ends_with(['\'', '‘', '‚']);
    quoted(text).into_iter().filter(is_marked).map(|span| &text[span])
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
    static TABLE: LazyLock<WordTable> = LazyLock::new(|| WordTable::of(COMMON));
    let mut counts = [0; COMMON.len()];
    for word in tokens(&fold(text)) {
        for row in TABLE.rows(word.text) {
            counts[*row] += 1;
        }
    }
    let most = counts.into_iter().max().filter(|most| *most > 0)?;
    counts.iter().position(|count| *count == most)
}

/// What parts thousands in the language of `text`, if that is known.
pub(super) fn grouping_marks(text: &str) -> &'static [char] {
    match language(text) {
        Some(GERMAN) => &['.'],
        Some(ENGLISH) => &[','],
        _ => &[],
    }
}

/// Whether one of its sentences begins as such an order does.
pub(super) fn asks_for_a_draft(request: &str) -> bool {
    let orders = |sentence: &str| {
        let words: Vec<_> = tokens(sentence)
            .iter()
            .map(|it| it.text)
            .skip_while(|it| ["please", "now", "can", "could", "you", "bitte"].contains(it))
            .collect();
        words.first().is_some_and(|verb| {
            DRAFTING.contains(verb) || (WRITING.contains(verb) && words.iter().take(5).any(|it| LETTERS.contains(it)))
        })
    };
    fold(request).replace(" and ", ".").split(['.', ',', ':', '\n', '?', '!']).any(orders)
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
        let link = links(text)
            .find(|link| !links(&self.text).any(|seen| seen == *link || link.strip_prefix("https://") == Some(seen)));
        link.or_else(|| addresses(text).find(|own| !addresses(&self.text).any(|seen| seen.eq_ignore_ascii_case(own))))
    }

    /// One that is given as the source's own words, and is not. A translation or a suggestion is none.
    pub(super) fn strange_quotation<'a>(&self, text: &'a str) -> Option<&'a str> {
        let words = plain_words(&self.verbatim);
        let is_new = |quote: &&str| {
            let lead =
                fold(text[..quote.as_ptr().addr() - text.as_ptr().addr()].trim_end_matches(['"', '“', '„', '«', '\n']));
            let lead = format!(
                "{} {}",
                lead.rsplit(". ").next().and_then(|it| it.lines().next_back()).unwrap_or_default(),
                if lead.ends_with('(') { "mean" } else { "" }
            );
            let is_own = tokens(&lead).iter().any(|word| {
                NOT_QUOTING
                    .split(' ')
                    .any(|start| word.text.starts_with(start) && (start != "not" || word.text == start))
            });
            let is_true = quote.replace("...", "…").split('…').all(|part| words.contains(&plain_words(part)));
            !is_true && !is_own && !self.is_translated(quote) && !fold(&self.request).contains("translat")
        };
        quotations(text).find(is_new)
    }

    /// Of a text too short to tell, that is the language of what it was written from.
    pub(super) fn is_german(&self, text: &str) -> bool {
        language(text).or_else(|| language(&self.text)) == Some(GERMAN)
    }

    pub(super) fn is_translated(&self, text: &str) -> bool {
        let material = self.text.strip_suffix(&self.request).unwrap_or(&self.text);
        language(text).zip(language(material)).is_some_and(|(own, seen)| own != seen)
    }
}
