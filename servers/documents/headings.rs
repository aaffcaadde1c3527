//! The headings of a text. A PDF has no marks for them, so in every format they are known by their form.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::fold;

const MAX_BYTES: usize = 90;
const MAX_WORDS: usize = 10;
/// A line that comes more often is a running head.
const MAX_REPEATS: usize = 2;
/// That of a heading with neither a mark nor a number.
const PLAIN_LEVEL: usize = 1;

static NUMBERED: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(r"^(?:§+ ?|\w{4,12} )?([0-9]{1,3}(?:\.[0-9]{1,3})*|[IVX]{1,5}|[A-Z]\b)(?:[.):]| [-–—])?(?: +(.+))?$")
});

pub(super) struct Heading<'a> {
    pub(super) title: &'a str,
    pub(super) level: usize,
    /// From its own line to the next heading that is not below it.
    pub(super) span: Range<usize>,
}

pub(super) fn find(text: &str) -> Vec<Heading<'_>> {
    let (mut marked, mut others, mut start, mut is_code) = (Vec::new(), Vec::new(), 0, false);
    let (mut lines, mut before) = (text.split_inclusive('\n').peekable(), "");
    while let Some(line) = lines.next() {
        let (title, span) = (line.trim(), start..text.len());
        start += line.len();
        let is_listed = follows(std::mem::replace(&mut before, title), title)
            || lines.peek().is_some_and(|next| follows(title, next.trim()));
        is_code ^= title.starts_with("```");
        match title.split_once("# ").filter(|(marks, _)| marks.chars().all(|c| c == '#')) {
            _ if is_code => {}
            Some((marks, title)) => marked.push(Heading { title: title.trim(), level: marks.len() + 1, span }),
            // A sentence that a line break cuts goes on in lower case.
            None if lines.peek().is_some_and(|next| next.starts_with(char::is_lowercase)) => {}
            None if is_listed => {}
            None => others.extend(level_of(title).map(|level| Heading { title, level, span })),
        }
    }
    let mut counts = HashMap::<_, usize>::new();
    others.iter().for_each(|heading| *counts.entry(heading.title).or_default() += 1);
    others.retain(|heading| counts[heading.title] <= MAX_REPEATS);
    let (mut headings, mut open) = (if marked.len() > 1 { marked } else { others }, Vec::<usize>::new());
    for at in 0..headings.len() {
        while let Some(earlier) = open.pop_if(|earlier| headings[*earlier].level >= headings[at].level) {
            headings[earlier].span.end = headings[at].span.start;
        }
        open.push(at);
    }
    headings
}

/// Whether two lines are numbered one after the other, as in a list or a table of contents.
fn follows(first: &str, second: &str) -> bool {
    let number = |line: &str| line.split_once(' ')?.0.trim_end_matches(['.', ')']).parse::<u16>().ok().map(u32::from);
    number(first).is_some_and(|first| number(second) == Some(first + 1))
}

/// A heading is short, ends in no stop, and is numbered or all in capitals.
fn level_of(line: &str) -> Option<usize> {
    let is_short = line.len() <= MAX_BYTES && line.split_whitespace().count() <= MAX_WORDS;
    if !is_short || line.ends_with(['.', ',', ';', '|']) || line.starts_with(char::is_lowercase) {
        return None;
    }
    if let Some(found) = NUMBERED.as_ref().ok()?.captures(line) {
        let (number, title) = (found.get(1)?, found.get(2));
        let is_page = ["page ", "seite ", "pagina "].iter().any(|word| fold(line).starts_with(word));
        let is_article = number.start() == 0 && !line.starts_with(|c: char| c.is_ascii_digit()) && !line.contains('.');
        if !is_page && !is_article && title.map_or(number.start() > 0, |it| it.as_str().starts_with(char::is_uppercase))
        {
            return Some(number.as_str().split('.').count());
        }
    }
    let capitals = line.chars().filter(|c| c.is_uppercase()).count();
    (capitals > 3 && 2 * capitals > line.chars().count() && !line.contains(char::is_lowercase)).then_some(PLAIN_LEVEL)
}

/// Those that `wanted` may mean: by the whole title, by its number, or else by some of its words.
pub(super) fn named<'a, 'b>(headings: &'a [Heading<'b>], wanted: &str) -> Vec<&'a Heading<'b>> {
    let words = |text: &str| {
        let folded = fold(text);
        let words = folded.split(|c: char| !c.is_alphanumeric() && c != '.').map(|word| word.trim_matches('.'));
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    let is_number = |word: &&String| word.starts_with(|c: char| c.is_ascii_digit());
    let wanted = words(wanted);
    let number = wanted.last().filter(is_number).filter(|_| wanted.len() <= 2);
    let passing = |test: &dyn Fn(&[String]) -> bool| {
        Some(Vec::from_iter(headings.iter().filter(|it| test(&words(it.title))))).filter(|found| !found.is_empty())
    };
    passing(&|title| title == wanted)
        .or_else(|| passing(&|title| number.is_some() && title.iter().take(2).find(is_number) == number))
        .or_else(|| passing(&|title| !wanted.is_empty() && title.windows(wanted.len()).any(|run| run == wanted)))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONTRACT: &str = "ACME LTD\n1. Term\nIt runs a year.\n1.1 Renewal\n30 Days pass before\nit renews.\nPage 1\n\
                            ACME LTD\nA Party must\nArticle 2 Fees\n1. Pay monthly\n2. Keep receipts\nSCHEDULE\nNone.\nACME LTD\n";

    #[test]
    fn headings_are_known_by_their_form_and_hold_those_below_them() {
        let found = find(CONTRACT);
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| it.title)),
            ["1. Term", "1.1 Renewal", "Article 2 Fees", "SCHEDULE"]
        );
        assert_eq!(found[0].span.end, found[2].span.start);
        let marked = find("# A\n1. Buy milk\n```\n# a comment\n```\n## B\n");
        assert_eq!(Vec::from_iter(marked.iter().map(|it| (it.title, it.level))), [("A", 1), ("B", 2)]);
    }

    #[test]
    fn a_section_is_named_by_its_title_its_number_or_its_words() {
        let found = find(CONTRACT);
        for (wanted, title) in
            [("1. term", "1. Term"), ("section 1", "1. Term"), ("1.1", "1.1 Renewal"), ("fees", "Article 2 Fees")]
        {
            assert_eq!(Vec::from_iter(named(&found, wanted).iter().map(|it| it.title)), [title]);
        }
    }
}
