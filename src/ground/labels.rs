//! What a figure is a figure of: its row and column in a table, or else the words around it.

use std::ops::Range;

use crate::text::figures::{Amount, Marks, is_year};

const MAX_HEADER_ROWS: usize = 4;
const WORDS_OF_SUBJECT: usize = 4;
const WORDS_BEFORE: usize = 8;
const WORDS_AFTER: usize = 4;
/// No label needs more of a long line than this.
const REACH_BYTES: usize = 200;

/// A cell of a table, below its header.
pub(super) struct Cell {
    pub(super) span: Range<usize>,
    pub(super) label: String,
    /// What its row, its column or the header as a whole says of it.
    pub(super) marks: Marks,
    /// A year or a price for each share has no scale, whatever a heading says.
    pub(super) is_unscaled: bool,
}

type Row<'a> = Vec<(Range<usize>, &'a str)>;

/// The cells of every table whose rows are lines between bars, in order.
pub(super) fn cells(text: &str) -> Vec<Cell> {
    let (mut cells, mut table, mut start) = (Vec::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n').chain([""]) {
        if !line.trim_start().starts_with('|') {
            cells.extend(labelled(&std::mem::take(&mut table)));
        } else if line.contains(|c: char| !"|-: \r\n".contains(c)) {
            table.push(row(line, start));
        }
        start += line.len();
    }
    cells
}

fn row(line: &str, start: usize) -> Row<'_> {
    let bars: Vec<_> = line
        .match_indices('|')
        .map(|(at, _)| at)
        .filter(|at| !line[..*at].ends_with('\\'))
        .chain([line.len()])
        .collect();
    bars.windows(2).map(|pair| (start + pair[0] + 1..start + pair[1], line[pair[0] + 1..pair[1]].trim())).collect()
}

fn is_amount(text: &str) -> bool {
    Amount::of(text).is_some_and(|it| it.value('.').is_none_or(|value| value != 0 || !text.contains("000")))
        && !is_year(text)
}

fn labelled(rows: &[Row]) -> Vec<Cell> {
    let can_head = |(at, row): &(usize, &Row)| {
        let (first, rest) = (row.first().map_or("", |it| it.1), || row.iter().skip(1).map(|it| it.1));
        let goes_on = first.is_empty()
            || first.starts_with('(')
            || rest().all(|it| it.is_empty() || is_year(it) || Marks::of_heading(it).unit.is_some());
        !rest().any(is_amount) && (*at == 0 || (goes_on && (first.starts_with('(') || rest().any(|it| !it.is_empty()))))
    };
    let (header, body) = rows.split_at(rows.iter().enumerate().take(MAX_HEADER_ROWS).take_while(can_head).count());
    let whole = header.iter().flatten().map(|it| Marks::of_heading(it.1).scale).max().unwrap_or(0);
    let corner = header
        .iter()
        .find_map(|row| Marks::of_heading(row.first()?.1).unit)
        .filter(|unit| unit.is_currency && whole > 0);
    let heading = |at: usize| {
        let parts: indexmap::IndexSet<_> = (0..header.len()).filter_map(|level| spanning(header, level, at)).collect();
        let heading = Vec::from_iter(parts).join(" ");
        (Marks::of_heading(&heading), heading)
    };
    let headings: Vec<_> = (0..body.iter().map(Vec::len).max().unwrap_or(0)).map(heading).collect();
    let (mut cells, mut section) = (Vec::new(), "");
    for row in body {
        let name = row
            .iter()
            .map(|it| it.1)
            .find(|it| it.contains(char::is_alphabetic) && !is_amount(it))
            .or(row.first().map(|it| it.1));
        let name = name.unwrap_or_default();
        if row.iter().skip(1).all(|it| it.1.is_empty()) {
            section = name.trim_end_matches(':');
        }
        let is_repeated = || body.iter().filter(|other| other.first().is_some_and(|it| it.1 == name)).nth(1).is_some();
        let own = if name.is_empty() || (!section.is_empty() && is_repeated()) {
            format!("{section} {name}")
        } else {
            name.into()
        };
        let of_row = Marks::of_heading(name);
        for ((span, text), (of_column, heading)) in row.iter().zip(&headings).filter(|((_, text), _)| *text != name) {
            let parts: Vec<_> = [own.trim(), heading].into_iter().filter(|it| !it.is_empty()).collect();
            let is_rate = |text: &str| {
                text.split(|c: char| !c.is_alphabetic())
                    .any(|word| ["per", "eps", "je"].contains(&&*word.to_lowercase()))
            };
            let is_unscaled =
                is_year(text) || is_rate(&own) || is_rate(section) || (is_rate(heading) && of_column.scale == 0);
            let scale = [of_row.scale, of_column.scale, whole].into_iter().find(|it| *it > 0).filter(|_| !is_unscaled);
            let marks = Marks {
                scale: scale.unwrap_or(0),
                unit: of_row.unit.or(of_column.unit).or(corner.filter(|_| scale.is_some())),
                ..Marks::default()
            };
            cells.push(Cell { span: span.clone(), label: parts.join(", "), marks, is_unscaled });
        }
    }
    cells
}

/// A name in an upper row holds for the empty cells to its right, where the names below it would else be alike.
fn spanning<'a>(header: &[Row<'a>], level: usize, at: usize) -> Option<&'a str> {
    let below = header.get(level + 1).and_then(|row| Some((row, row.get(at)?.1))).filter(|(_, own)| !own.is_empty());
    let spans = below.is_some_and(|(row, own)| row.iter().filter(|it| it.1 == own).count() > 1);
    let cells = header[level].get(if spans { 1.min(at) } else { at }..=at)?;
    cells.iter().rev().map(|it| it.1).find(|text| !text.is_empty())
}

/// The words of the same sentence before `span`, and those after it.
pub(super) fn around<'a>(text: &'a str, span: &Range<usize>) -> [Vec<&'a str>; 2] {
    let before = &text[text.ceil_char_boundary(span.start.saturating_sub(REACH_BYTES))..span.start];
    let after = &text[span.end..text.floor_char_boundary(span.end + REACH_BYTES)];
    let before = before.rsplit(['\n', ';', '|']).next().and_then(|it| it.rsplit(". ").next()).unwrap_or_default();
    let after = after.split(['\n', ';', '|']).next().and_then(|it| it.split(". ").next()).unwrap_or_default();
    let words = |text: &'a str| text.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    let mut leading: Vec<_> = words(before).collect();
    // The first words of a sentence tend to name its subject.
    leading.drain(
        WORDS_OF_SUBJECT.min(leading.len())
            ..leading.len().saturating_sub(WORDS_BEFORE).max(WORDS_OF_SUBJECT.min(leading.len())),
    );
    [leading, words(after).take(WORDS_AFTER).collect()]
}

/// The line that holds `span`, or of a long one the part around it.
pub(super) fn line_at(text: &str, span: &Range<usize>) -> String {
    let (low, high) = (
        text.ceil_char_boundary(span.start.saturating_sub(REACH_BYTES)),
        text.floor_char_boundary(span.end + REACH_BYTES),
    );
    let start = text[low..span.start].rfind('\n').map_or(low, |at| low + at + 1);
    text[start..text[span.end..high].find('\n').map_or(high, |at| span.end + at)].trim().to_owned()
}
