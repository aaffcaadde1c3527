//! Links each figure of an answer to the line that it came from.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::run::figures;
use crate::run::grounding::figure_spans;
use crate::servers::text::passages::Ranking;
use crate::terminal::printable;
use crate::trace::{Event, Record};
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

/// The response, with a link on each figure that has a source.
pub(super) fn linked(summary: &Summary, before: &[Record]) -> Vec<Piece> {
    pieces(&summary.response, origins(summary, before).into_iter().map(|(span, origin)| (span, anchor(origin))))
}

/// The result at record `at`, with a target on each line that an answer links to.
pub(super) fn anchored(records: &[Record], at: usize, text: &str) -> Vec<Piece> {
    let answers = (at..records.len()).filter_map(|end| Some(origins(records[end].summary()?, &records[..end])));
    let cited: BTreeSet<_> =
        answers.flatten().filter_map(|(_, origin)| origin).filter(|it| it.0 == at).map(|it| it.1).collect();
    let start = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
    let lines = text.lines().enumerate().filter(|(number, _)| cited.contains(number));
    pieces(text, lines.map(|(number, line)| (start(line)..start(line) + line.len(), anchor(Some((at, number))))))
}

/// A figure comes from the request, or else from the latest result that holds it, and there from the line that best fits the answer.
fn origins(summary: &Summary, before: &[Record]) -> Vec<(Range<usize>, Origin)> {
    let text = &summary.response;
    let find = |span: Range<usize>| {
        let wanted = figures(&text[span.clone()]);
        let holds = |line: &str| figures(line).iter().any(|seen| wanted.iter().any(|it| is_same(it, seen)));
        let in_result = |(at, record): (usize, &Record)| {
            let Event::Observation(seen) = &record.event else { return None };
            let lines: Vec<_> = seen.text().lines().enumerate().filter(|(_, line)| holds(line)).collect();
            let mut ranking = Ranking::new(text);
            lines.iter().for_each(|(number, line)| ranking.add(&[line], *number));
            Some((at, ranking.best().first().map_or(lines.first()?.0, |(_, number)| *number)))
        };
        let origin =
            if holds(&summary.request) { None } else { Some(before.iter().enumerate().rev().find_map(in_result)?) };
        Some((span, origin))
    };
    figure_spans(text).into_iter().filter(|_| summary.status == Status::Answer).filter_map(find).collect()
}

/// An answer may round what a result gave.
fn is_same(stated: &str, seen: &str) -> bool {
    let rounded = || {
        let (stated, seen): (bigdecimal::BigDecimal, bigdecimal::BigDecimal) =
            (stated.parse().ok()?, seen.parse().ok()?);
        Some(seen.with_scale_round(stated.fractional_digit_count(), bigdecimal::RoundingMode::HalfUp) == stated)
    };
    stated == seen || rounded() == Some(true)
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
