//! Reads each figure with what its cell, its headings and its sentence say of it. Evidence and answers are read alike.

use super::seen::{Scale, Seen, Sort};
use super::{labels, words};
use crate::text::figures::{self, Amount, Figure, Force, Marks, Sign};
use crate::text::{shorten, tokens};

pub(super) const MAX_LABEL_BYTES: usize = 120;
const NOTE_BYTES: usize = 60;

/// `rest` is `text` with whatever is no figure blanked.
pub(super) fn in_context(text: &str, rest: &str) -> Vec<(Figure, Seen)> {
    let (cells, (noted, is_sure), grouping) = (labels::cells(text), noted_scale(text), words::grouping_marks(text));
    let mut found = Vec::new();
    for figure in figures::find(rest) {
        let at = cells.partition_point(|cell| cell.span.end < figure.span.end);
        let cell = cells.get(at).filter(|cell| cell.span.start <= figure.span.start);
        let [before, after] = labels::around(text, &figure.span);
        let heading = cell.map_or_else(|| Marks::of_heading(&before.join(" ")), |cell| cell.marks);
        let is_alone = cell.is_some_and(|cell| Amount::of(text[cell.span.clone()].trim()).is_some());
        let is_labelled = is_alone || before.last().is_some_and(|word| word.ends_with(':'));
        let unit = figure.marks.unit.or(heading.unit.filter(|_| is_labelled));
        let scale = match (figure.marks.scale, heading.scale) {
            (own @ 1.., _) => Scale::Own(own),
            // 1.2m may be metres or millions.
            _ if unit.is_some_and(|unit| unit.name == "m") => Scale::Perhaps(vec![6]),
            _ if unit.is_some_and(|unit| !unit.is_currency && (figure.marks.unit.is_some() || unit.name == "%")) => {
                Scale::None
            }
            _ if cell.is_some_and(|cell| cell.is_unscaled) => Scale::None,
            (_, scale @ 1..) if is_labelled && is_sure => Scale::Heading(scale),
            (_, 0) if noted == 0 => Scale::None,
            (_, 0) if is_alone && is_sure => Scale::Heading(noted),
            (_, scale) => Scale::Perhaps(vec![scale, noted]),
        };
        let is_negative = match figure.marks.sign {
            Sign::Brackets if !is_labelled => None,
            sign => Some(sign != Sign::Plain),
        };
        let around =
            || format!("{} … {}", before.join(" "), after.join(" ")).trim_matches([' ', '…', ':', '.']).to_owned();
        let label = shorten(&cell.map_or_else(around, |cell| cell.label.clone()), MAX_LABEL_BYTES);
        let (written, line) = (text[figure.span.clone()].to_owned(), labels::line_at(text, &figure.span));
        let unlikely = figure.unlikely.iter().filter(|_| !matches!(scale, Scale::Own(_)));
        let mut values: Vec<_> = figure.readings.iter().chain(unlikely).cloned().collect();
        // 6,259 is no decimal in English, nor under a heading that gives a scale.
        if written.contains(grouping) || (written.contains(',') && matches!(scale, Scale::Heading(_))) {
            values.truncate(1);
        }
        values.extend(figure.parts.iter().cloned());
        let sort = if figure.force == Force::Hint { Sort::Count } else { Sort::Stated };
        found.push((figure, Seen { values, written, is_negative, scale, unit, sort, label, material: None, line }));
    }
    found
}

/// The scale that a note such as "(in thousands)" gives to the tables of a text, and whether code knows its exceptions.
fn noted_scale(text: &str) -> (u32, bool) {
    let words = tokens(text);
    let notes = words.windows(2).filter(|pair| pair[0].text.eq_ignore_ascii_case("in")).map(|pair| pair[1].span.start);
    let note = |start: usize| {
        let note = text[start..text.floor_char_boundary(start + NOTE_BYTES)]
            .split(['\n', '.', ')', '|'])
            .next()
            .unwrap_or_default();
        let first = note.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        (
            Marks::of_heading(&first).scale,
            note.to_lowercase().split_once("except").is_none_or(|(_, rest)| rest.trim_start().starts_with("per")),
        )
    };
    let found: Vec<_> = notes.map(note).filter(|(scale, _)| *scale > 0).collect();
    found.first().map_or((0, true), |(scale, _)| (*scale, found.iter().all(|it| *it == (*scale, true))))
}
