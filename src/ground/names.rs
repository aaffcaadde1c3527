//! Finds a name in an answer that the evidence does not have.

use std::collections::HashSet;

use super::{Evidence, weekdays};
use crate::text::figures::{Unit, scale_of};
use crate::text::{Token, dates, fold, tokens};

const TITLES: [&str; 7] = ["Mr", "Mrs", "Ms", "Dr", "Prof", "Herr", "Frau"];
/// Words that get a capital in headings, terms and letters, and name nobody.
const PLAIN: &str = "a about account added address after agreement all amount and annual answer assets average balance based before best \
    both cash category change clause company contract cost count current customer date day dear deposit description details \
    difference discount document due each early end english expenses fee final first fiscal for from german gross growth ihnen ihr \
    income increase invoice item key kind landlord last late lease line loss madam margin missing monthly name net new no none \
    not note notice number of on open order other overall overview paid part payment percentage period points price product \
    profit quantity quarter rate regards rent report result revenue sales section see service sie sincerely sir source start \
    statement status subject subtotal summary table tax team tenant terms thank the this to total type unit unknown unpaid value \
    with year yes your";
/// A word may have an ending that is this much longer or shorter, as European has beside Europe.
const ENDING_LETTERS: usize = 3;

fn is_capitalised(word: &Token) -> bool {
    word.text.starts_with(char::is_uppercase) && word.text.chars().skip(1).any(char::is_lowercase)
}

fn opens_sentence(word: &Token) -> bool {
    word.span.start == word.gap.len() || word.gap.contains(" - ") || word.gap.contains(|c| !" ,-'’&/".contains(c))
}

impl Evidence {
    /// A name is a capitalised word amid a sentence, or in a value that stands by itself.
    pub(super) fn strange_name<'a>(&self, text: &'a str, is_cell: bool, is_draft: bool) -> Option<&'a str> {
        let folded = fold(&self.text);
        let seen: HashSet<_> = tokens(&folded).iter().map(|word| word.text).chain(PLAIN.split_whitespace()).collect();
        // German gives every noun a capital, and a translation has its own names for countries.
        let needs_pair = is_draft || self.is_german(text) || self.is_translated(text);
        let lines: Vec<_> = text.lines().collect();
        for (at, line) in lines.iter().enumerate() {
            let is_header =
                line.starts_with('#') || (line.contains('|') && lines.get(at + 1).is_some_and(|it| it.contains("--")));
            // What stands before a colon, or in the first cell of a row, is a heading of the writer's own.
            let heading = line.split_once(':').filter(|(heading, _)| heading.split_whitespace().count() <= 5);
            let (line, is_value) = heading.map_or((*line, is_cell), |(_, rest)| (rest, true));
            for (column, part) in line.split('|').enumerate().filter(|_| !is_header) {
                let words = tokens(part);
                let stands_alone = (is_value || column > 1) && words.len() <= 3 && words.iter().all(is_capitalised);
                let is_strange = |word: &Token| {
                    is_capitalised(word) && (stands_alone || !opens_sentence(word)) && !self.knows(word, &seen)
                };
                for (at, word) in
                    words.iter().enumerate().filter(|(at, word)| is_strange(word) && !spells_out(&words, *at, &seen))
                {
                    let is_titled = at > 0 && TITLES.contains(&words[at - 1].text);
                    if !needs_pair
                        || is_titled
                        || dates::month_of(word).is_some()
                        || words.get(at + 1).is_some_and(is_strange)
                    {
                        return Some(word.text);
                    }
                }
            }
        }
        None
    }

    fn knows(&self, word: &Token, seen: &HashSet<&str>) -> bool {
        let own = fold(word.text);
        let is_alike = |other: &&str| {
            let shared = own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            shared >= 4
                && own.len().max(other.len()) - shared <= ENDING_LETTERS
                && own.len().min(other.len()) - shared <= 1
        };
        dates::month_of(word).is_some_and(|month| self.months.contains(&month))
            || seen.contains(&*own)
            || seen.iter().any(is_alike)
            || TITLES.contains(&word.text)
            || Unit::of(word.text).is_some()
            || scale_of(word.text).is_some()
            || weekdays::named(word.text).is_some()
    }
}

/// Whether the word `at` is one of three or more whose initials were seen, as in Value Added Tax.
fn spells_out(words: &[Token], at: usize, seen: &HashSet<&str>) -> bool {
    let initials = |run: &[Token]| fold(&run.iter().filter_map(|word| word.text.chars().next()).collect::<String>());
    let mut runs = (at.saturating_sub(3)..=at)
        .flat_map(|start| [3, 4].map(|length| start..start + length))
        .filter(|run| run.contains(&at));
    runs.any(|run| words.get(run).is_some_and(|run| run.iter().all(is_capitalised) && seen.contains(&*initials(run))))
}
