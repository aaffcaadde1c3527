//! A document as its words alone, so that neither its format nor its line and page breaks make a difference.

use std::collections::{BTreeSet, HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use crate::servers::documents::document::Document;
use crate::servers::notes::Place;

/// Running heads and page numbers stand within this many lines of a page's top or bottom.
const EDGE_LINES: usize = 2;

pub(super) struct Line {
    pub(super) text: String,
    pub(super) source: String,
    pub(super) place: Place,
}

pub(super) struct Word {
    pub(super) text: String,
    pub(super) line: usize,
    /// It keeps the bar that begins a row from being taken for one that ends a cell.
    opens_row: bool,
}

pub(super) struct Words {
    pub(super) lines: Vec<Line>,
    pub(super) words: Vec<Word>,
    /// What stands at the edge of most pages, without the page's number.
    pub(super) running: BTreeSet<String>,
}

impl Line {
    pub(super) fn is_row(&self) -> bool {
        self.text.starts_with('|')
    }
}

impl Word {
    /// The same in any typography. A hyphen amid letters may be no more than a line break.
    pub(super) fn key(&self) -> String {
        let letters: Vec<_> = self.text.nfkc().filter(|c| *c != '\u{ad}').collect();
        let is_letter = |at: usize| letters.get(at).is_some_and(|c| c.is_alphabetic());
        let plain = |(at, c): (usize, &char)| match c {
            '-' | '‐' if is_letter(at.wrapping_sub(1)) && is_letter(at + 1) => None,
            '‘' | '’' => Some('\''),
            '“' | '”' | '„' => Some('"'),
            '‐' | '–' | '—' | '−' => Some('-'),
            c => Some(*c),
        };
        self.opens_row.then_some('\n').into_iter().chain(letters.iter().enumerate().filter_map(plain)).collect()
    }

    pub(super) fn ends_sentence(&self) -> bool {
        let bare = self.text.trim_end_matches(['"', '”', ')']);
        // The number of a clause ends in a stop too.
        bare.ends_with(['.', '!', '?', '。']) && (bare.len() > 5 || bare.contains(char::is_alphabetic))
    }
}

impl Words {
    pub(super) fn of(name: &str, document: &Document) -> Self {
        let mut lines = lines(name, document);
        let running = take_running(&mut lines);
        let mut words = Vec::<Word>::new();
        for (at, line) in lines.iter().enumerate() {
            // In a sheet, the column in which a value stands is part of what it says.
            let is_sheet = matches!(line.place, Place::Row(_));
            for (n, text) in line.text.split_whitespace().enumerate() {
                // A dash amid a sentence may come to begin a line.
                let is_bullet = text.chars().all(|c| "-–—•·▪◦\u{f0b7}".contains(c) || (n == 0 && "#*+>".contains(c)));
                let is_rule = text.chars().all(|c| "|-:=_*".contains(c)) && (text.len() > 2 || text == "|");
                match words.last_mut() {
                    _ if !is_sheet && (is_bullet || is_rule) => {}
                    Some(last) if n == 0 && is_broken(&last.text, text) => last.text += text,
                    _ => words.push(Word { text: text.replace("**", ""), line: at, opens_row: is_sheet && n == 0 }),
                }
            }
        }
        Self { lines, words, running }
    }
}

fn is_broken(start: &str, rest: &str) -> bool {
    start.strip_suffix(['-', '‐', '\u{ad}']).is_some_and(|it| it.ends_with(char::is_alphanumeric))
        && rest.starts_with(char::is_alphanumeric)
}

fn lines(name: &str, document: &Document) -> Vec<Line> {
    let mut lines = Vec::new();
    for section in &document.sections {
        let mut add = |text: String, place| lines.push(Line { text, source: section.name(name), place });
        match document.grids(section) {
            Ok(grids @ [_, ..]) if section.is_sheet() => grids
                .iter()
                .flat_map(|grid| grid.rows())
                .for_each(|row| add(row.to_string(), Place::Row(row.head.number as usize))),
            _ => (0..)
                .zip(document.text_of(section).lines())
                .for_each(|(n, line)| add(line.trim().to_owned(), section.place.after(n))),
        }
    }
    lines
}

fn take_running(lines: &mut Vec<Line>) -> BTreeSet<String> {
    let (mut edges, mut start, mut pages) = (HashMap::<_, Vec<usize>>::new(), 0, 0);
    for page in lines.chunk_by(|a, b| (&a.source, &a.place) == (&b.source, &b.place)) {
        if let Some(number) = page[0].place.page() {
            pages += 1;
            let at_edge = |(n, _): &(usize, _)| *n < EDGE_LINES || n + EDGE_LINES >= page.len();
            for (n, line) in page.iter().enumerate().filter(at_edge) {
                let forms = BTreeSet::from([line.text.clone(), without_page(&line.text, number)]);
                forms.into_iter().for_each(|form| edges.entry(form).or_default().push(start + n));
            }
        }
        start += page.len();
    }
    // On a lone page, only a bare number is known for what it is.
    let is_a_number = |form: &str| ["#", "Page #", "Page # of #", "- # -", "# / #"].contains(&form);
    let count_pages = |found: &[usize]| found.chunk_by(|a, b| lines[*a].place == lines[*b].place).count();
    edges.retain(|form, found| is_a_number(form) || (count_pages(found) > 1 && 2 * count_pages(found) > pages));
    let taken: HashSet<_> = edges.values().flatten().collect();
    let mut numbers = 0..;
    lines.retain(|_| numbers.next().is_some_and(|at| !taken.contains(&at)));
    edges.into_keys().filter(|form| !is_a_number(form)).collect()
}

/// With a mark for the number of the page, and for the count of pages after it.
fn without_page(line: &str, page: usize) -> String {
    let (mut words, page): (Vec<_>, _) = (line.split_whitespace().collect(), page.to_string());
    if let Some(at) = words.iter().rposition(|word| *word == page || word.starts_with(&format!("{page}/"))) {
        // On the last page, the count is the same number.
        let at = if at >= 2 && words[at - 2] == page { at - 2 } else { at };
        words[at] = "#";
        if let Some(count) = words.get_mut(at + 2).filter(|word| word.parse::<usize>().is_ok()) {
            *count = "#";
        }
    }
    words.join(" ")
}
