//! Links each figure of an answer to the line that it came from.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use bigdecimal::BigDecimal;

use crate::ground::{figure_spans, figures};
use crate::record::{Event, Record};
use crate::text::passages::Ranking;
use crate::text::terminal::printable;
use crate::{Status, Summary};

/// A run of text, which may be a link or a link's target.
#[derive(Clone)]
pub(super) struct Piece {
    pub(super) text: String,
    pub(super) anchor: Option<String>,
}

/// A record and a line of its result, or `None` for the request.
type Origin = Option<(usize, usize)>;

fn anchor(origin: Origin) -> String {
    origin.map_or("request".into(), |(record, line)| format!("r{record}-{line}"))
}

/// Where the figures of each answer came from. Each result is read once, however many answers follow it.
#[derive(Default)]
pub(super) struct Links {
    /// By the record of the summary.
    answers: HashMap<usize, Vec<(Range<usize>, Origin)>>,
    /// By the record of the result.
    cited: HashMap<usize, BTreeSet<usize>>,
}

/// The lines of a text on which each figure stands.
#[derive(Default)]
struct Index<'a> {
    lines: Vec<&'a str>,
    numbers: BTreeMap<BigDecimal, Vec<usize>>,
    days: HashMap<String, Vec<usize>>,
}

impl Links {
    pub(super) fn of(records: &[Record]) -> Self {
        let (mut links, mut results) = (Self::default(), Vec::new());
        for (at, record) in records.iter().enumerate() {
            match &record.event {
                Event::Observation(seen) => results.push((at, seen.text(), OnceCell::new())),
                Event::Summary(summary) if summary.status == Status::Answer => {
                    let origins = origins(summary, &results);
                    for (result, line) in origins.iter().filter_map(|(_, origin)| *origin) {
                        links.cited.entry(result).or_default().insert(line);
                    }
                    links.answers.insert(at, origins);
                }
                _ => {}
            }
        }
        links
    }

    /// The response at record `at`, with a link on each figure that has a source.
    pub(super) fn answer(&self, at: usize, text: &str) -> Vec<Piece> {
        pieces(text, self.answers.get(&at).into_iter().flatten().map(|(span, origin)| (span.clone(), anchor(*origin))))
    }

    /// The result at record `at`, with a target on each line that an answer links to.
    pub(super) fn result(&self, at: usize, text: &str) -> Vec<Piece> {
        let start = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
        let lines = text.lines().enumerate().filter(|(n, _)| self.cited.get(&at).is_some_and(|all| all.contains(n)));
        pieces(text, lines.map(|(number, line)| (start(line)..start(line) + line.len(), anchor(Some((at, number))))))
    }
}

/// A figure comes from the request, or else from the latest result that holds it, and there from the line that best fits the answer.
fn origins<'a>(summary: &Summary, results: &[(usize, &'a str, OnceCell<Index<'a>>)]) -> Vec<(Range<usize>, Origin)> {
    let (text, request) = (&summary.response, Index::of(&summary.request));
    let find = |span: Range<usize>| {
        let wanted = figures(&text[span.clone()]);
        if !request.lines_with(&wanted).is_empty() {
            return Some((span, None));
        }
        let origin = results.iter().rev().find_map(|(at, result, index)| {
            let index = index.get_or_init(|| Index::of(result));
            let lines = index.lines_with(&wanted);
            let (first, mut ranking) = (*lines.first()?, Ranking::new(text));
            for number in lines {
                ranking.add(&[index.lines[number]], number);
            }
            Some((*at, ranking.best().first().map_or(first, |(_, number)| *number)))
        })?;
        Some((span, Some(origin)))
    };
    figure_spans(text).into_iter().filter_map(find).collect()
}

impl<'a> Index<'a> {
    fn of(text: &'a str) -> Self {
        let mut index = Self { lines: text.lines().collect(), ..Self::default() };
        for (number, line) in text.lines().enumerate() {
            for figure in figures(line) {
                match figure.parse() {
                    Ok(value) => index.numbers.entry(value).or_default().push(number),
                    Err(_) => index.days.entry(figure).or_default().push(number),
                }
            }
        }
        index
    }

    /// An answer may round what a result gave.
    fn lines_with(&self, wanted: &BTreeSet<String>) -> BTreeSet<usize> {
        let mut lines = BTreeSet::new();
        for figure in wanted {
            let Ok(stated) = figure.parse::<BigDecimal>() else {
                lines.extend(self.days.get(figure).into_iter().flatten());
                continue;
            };
            let half = BigDecimal::new(5.into(), stated.fractional_digit_count() + 1);
            lines.extend(self.numbers.range(&stated - &half..&stated + &half).flat_map(|(_, lines)| lines));
        }
        lines
    }
}

/// `marks` are in order, and do not overlap.
fn pieces(text: &str, marks: impl Iterator<Item = (Range<usize>, String)>) -> Vec<Piece> {
    let piece = |span: Range<usize>, anchor| Piece { text: printable(&text[span].replace("\r\n", "\n")), anchor };
    let (mut all, mut done) = (Vec::new(), 0);
    for (span, anchor) in marks {
        all.extend([piece(done..span.start, None), piece(span.clone(), Some(anchor))]);
        done = span.end;
    }
    all.push(piece(done..text.len(), None));
    all
}
