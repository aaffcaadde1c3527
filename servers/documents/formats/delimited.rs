//! Text whose cells are split by commas, semicolons, tabs or bars.

use std::borrow::Cow;

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::servers::documents::grid::{Grid, Head};

/// On a tie the last wins, since a comma also stands in numbers and names.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// The separator is sought in this many rows.
const HEAD_ROWS: usize = 60;

pub(super) fn read(text: &str) -> Result<Grid, String> {
    let declared = text.lines().next().and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let separator = declared.filter(u8::is_ascii).or_else(|| separator(text));
    let text = without_spaces_before_quotes(text, separator.unwrap_or(b','));
    let (mut rows, mut record) = (reader(&text, separator.unwrap_or(0)), StringRecord::new());
    let (mut grid, mut last, mut is_broken) = (Grid::default(), 0, false);
    grid.separator = separator;
    // Text in memory, with rows of any length, leaves the reader no error.
    while rows.read_record(&mut record).unwrap_or_default() {
        let end = rows.position();
        let number = end.line() as u32 - u32::from(text[..end.byte() as usize].ends_with('\n'));
        if declared.is_some() && number == 1 {
            continue;
        }
        let breaks = memchr::memchr_iter(b'\n', record.as_slice().as_bytes()).count() as u32;
        let first = number.saturating_sub(breaks);
        if breaks > 0 && record.iter().any(|cell| cell.contains('\n') && cell.bytes().next() == separator) {
            return Err(format!(
                "row {first} has a lone quotation mark, which takes in the next row; write its value out"
            ));
        }
        for cell in &record {
            // A spreadsheet keeps the zeros of ="0123".
            grid.push(cell.strip_prefix("=\"").and_then(|it| it.strip_suffix('"')).unwrap_or(cell), None);
        }
        if grid.end_row(Head::new(number, last > 0 && first > last + 1)) {
            (last, is_broken) = (number, breaks > 0 && record.iter().any(|cell| cell.trim_end().contains('\n')));
        }
    }
    if is_broken && text.matches('"').count() % 2 == 1 {
        return Err(format!(
            "a quotation mark above row {last} is never closed, and takes in the rows below; close it"
        ));
    }
    Ok(grid)
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The one that splits the most rows in a row. A file of one column has none.
fn separator(text: &str) -> Option<u8> {
    let head = &text[..text.floor_char_boundary(1 << 18)];
    let splitting = |separator: u8| {
        let head = without_spaces_before_quotes(head, separator);
        let rows = reader(&head, separator).into_records().flatten();
        let rows = rows.filter(|row| row.iter().any(|cell| !cell.trim().is_empty())).take(HEAD_ROWS);
        let splits: Vec<_> = rows.map(|row| is_split(&row, separator)).collect();
        let longest = splits.split(|split| split.is_none()).max_by_key(|run| run.len()).unwrap_or_default();
        let after_first = splits.iter().skip_while(|split| split.is_none()).count();
        // Commas that only ever stand between digits are those of numbers.
        let holds = longest.contains(&Some(true))
            && longest.len() >= splits.len().min(2)
            && 2 * splits.iter().flatten().count() > after_first;
        holds.then_some((longest.len(), separator))
    };
    SEPARATORS.into_iter().filter_map(splitting).max_by_key(|(rows, _)| *rows).map(|(_, separator)| separator)
}

/// `None` if the separator does not split this row. `false` if it might as well be a mark of numbers.
fn is_split(row: &StringRecord, separator: u8) -> Option<bool> {
    let is_digit = |c: char| c.is_ascii_digit();
    let in_numbers = separator == b','
        && row
            .iter()
            .zip(row.iter().skip(1))
            .all(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit));
    let has_rival = in_numbers && row.as_slice().contains([';', '\t', '|']);
    (row.len() > 1 && !has_rival).then_some(!in_numbers)
}

/// People type `"a", "b"`, but a quotation mark counts only at the very start of a cell.
fn without_spaces_before_quotes(text: &str, separator: u8) -> Cow<'_, str> {
    if memchr::memmem::find(text.as_bytes(), b" \"").is_none() {
        return text.into();
    }
    let (mut clean, mut is_quoted, mut cell) = (String::with_capacity(text.len()), false, 0);
    let mut has_just_closed = false;
    for c in text.chars() {
        let was_closed = std::mem::take(&mut has_just_closed);
        if c == '"' && (is_quoted || was_closed) {
            (has_just_closed, is_quoted) = (is_quoted, !is_quoted);
        } else if c == '"' && clean[cell..].bytes().all(|byte| byte == b' ') {
            clean.truncate(cell);
            is_quoted = true;
        }
        clean.push(c);
        if !is_quoted && (c == '\n' || c == char::from(separator)) {
            cell = clean.len();
        }
    }
    clean.into()
}
