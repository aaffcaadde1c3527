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
    /// Whether no space stands before it.
    pub(super) is_glued: bool,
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
        // A ligature is its letters, but 10² is not 102.
        let spelled = |c: char| if c.is_numeric() { vec![c] } else { c.nfkc().collect() };
        let letters: Vec<_> = self.text.nfc().filter(|c| *c != '\u{ad}').flat_map(spelled).collect();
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
        bare == "。" || (bare.ends_with(['.', '!', '?']) && (bare.len() > 5 || bare.contains(char::is_alphabetic)))
    }
}

impl Words {
    pub(super) fn of(name: &str, document: &Document) -> Self {
        let mut lines = lines(name, document);
        let running = take_running(&mut lines);
        let mut words = Vec::<Word>::new();
        for (at, line) in lines.iter().enumerate() {
            let is_sheet = matches!(line.place, Place::Row(_));
            let texts: Vec<_> = line.text.split_whitespace().collect();
            for (n, text) in texts.iter().copied().enumerate() {
                match words.last_mut() {
                    _ if !is_sheet && is_layout(&texts, n) => {}
                    Some(last) if n == 0 && is_broken(&last.text, text) => last.text += text,
                    _ => words.extend(pieces(&text.replace("**", "")).enumerate().map(|(piece, text)| Word {
                        text: text.to_owned(),
                        line: at,
                        is_glued: piece > 0,
                        opens_row: is_sheet && n == 0,
                    })),
                }
            }
        }
        Self { lines, words, running }
    }
}

/// A line may break after a slash or a dash, and anywhere in a script without spaces.
fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| {
        ('\u{2e80}'..'\u{a000}').contains(&c) || ('\u{e00}'..'\u{f00}').contains(&c) || "/—，：；（）".contains(c)
    };
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let piece;
        (piece, rest) = rest.split_at(if stands_alone(first) {
            first.len_utf8()
        } else {
            rest.find(stands_alone).unwrap_or(rest.len())
        });
        Some(piece)
    })
}

/// Whether a word of a line is a bullet, a rule or a table's bar.
fn is_layout(line: &[&str], at: usize) -> bool {
    let is_made_of = |marks: &str| line[at].chars().all(|c| marks.contains(c));
    match line[at] {
        // An empty cell says in which column the next value stands.
        "|" => at == 0 || line[at - 1] != "|",
        word if line[0].starts_with('|') => word.len() > 2 && is_made_of("|-:"),
        "-" | "–" if at > 0 && line.get(at + 1).is_some_and(|next| next.starts_with(|c: char| c.is_ascii_digit())) => {
            false
        }
        // A dash amid a sentence may come to begin a line.
        word => {
            is_made_of("-–—•·▪◦\u{f0b7}") || (at == 0 && is_made_of("#*")) || (word.len() > 2 && is_made_of("|-:=_*"))
        }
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
                .for_each(|row| add(row.within(&(0..row.extent())).to_string(), Place::Row(row.head.number as usize))),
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
                forms(&line.text, number).into_iter().for_each(|form| edges.entry(form).or_default().push(start + n));
            }
        }
        start += page.len();
    }
    // On a lone page, only a bare number is known for what it is.
    let is_a_number = |form: &str| ["#", "Page #", "Page # of #", "- # -", "# / #"].contains(&form);
    let count_pages = |found: &[usize]| found.chunk_by(|a, b| lines[*a].place == lines[*b].place).count();
    edges.retain(|(form, offset), found| {
        (is_a_number(form) && *offset == 0) || (count_pages(found) > 1 && 2 * count_pages(found) > pages)
    });
    let described = |((form, _), found): (&(String, isize), &Vec<usize>)| {
        let own: HashSet<_> = found.iter().filter_map(|at| lines[*at].place.page()).collect();
        let lacking: Vec<_> = (2..=pages).filter(|page| !own.contains(page)).map(|page| page.to_string()).collect();
        if lacking.is_empty() { form.clone() } else { format!("{form} (not on page {})", lacking.join(", ")) }
    };
    let running = edges.iter().filter(|((form, _), _)| !is_a_number(form)).map(described).collect();
    let taken: HashSet<_> = edges.values().flatten().collect();
    let mut numbers = 0..;
    lines.retain(|_| numbers.next().is_some_and(|at| !taken.contains(&at)));
    running
}

/// A line as it stands, and with a mark for each number that may be the page's. A cover shifts those numbers, so each
/// form comes with how far its number is from `page`.
fn forms(line: &str, page: usize) -> Vec<(String, isize)> {
    let (line, mut forms) = (line.replace('/', " / "), Vec::new());
    let words: Vec<_> = line.split_whitespace().collect();
    forms.push((words.join(" "), 0));
    for (at, word) in words.iter().enumerate() {
        let Ok(number @ 0..10_000) = word.parse::<isize>() else { continue };
        let mut marked = words.clone();
        marked[at] = "#";
        if let [joint, count, ..] = &mut marked[at + 1..]
            && ["of", "/", "von", "de", "sur", "di", "van"].contains(joint)
            && count.parse::<usize>().is_ok()
        {
            *count = "#";
        }
        forms.push((marked.join(" "), number - page as isize));
    }
    forms
}
