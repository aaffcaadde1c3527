//! Finds the lines whose phrases stand in columns, follows such a table across pages, and gives each phrase its cell.

use std::collections::HashMap;
use std::ops::Range;

use hayro_interpret::kurbo::Rect;

use super::super::marks;
use super::columns;
use super::lines::{Layer, Line, Phrase};
use super::page::Page;
use crate::servers::documents::grid::{Grid, Head};
use crate::servers::documents::tables::cells::is_value;

/// The farthest that a table's first two rows lie apart, and how much farther than usual any later ones do.
const FIRST_PITCH: f64 = 4.0;
const MORE_PITCH: f64 = 1.8;
/// The share of a page, at its top and its foot, that holds running heads.
const MARGIN: f64 = 0.1;
const MAX_COLUMNS: usize = 64;

pub(super) enum Block {
    Text(Line),
    Rows(Rows),
    /// Rows that have become a part of a table.
    Part {
        table: usize,
        part: usize,
    },
}

/// Each row as its lines.
pub(super) type Rows = Vec<Vec<Line>>;

/// Its parts, of which each page has one.
pub(super) struct Table(Vec<Rows>);

pub(super) struct Written {
    pub(super) grid: Grid,
    /// The rows of each part.
    pub(super) parts: Vec<Range<usize>>,
}

pub(super) fn blocks(page: &Page, layers: Vec<Layer>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for Layer { lines, rules } in layers {
        for mut lines in columns::in_order(lines, &rules) {
            lines.iter_mut().for_each(join_list_mark);
            let mut rest = lines.as_slice();
            while let [first, others @ ..] = rest {
                let mut rows = rows(&rest[..table_length(rest, page)], &rules);
                // A last line that has joined no cell is text.
                rows.pop_if(|row| matches!(row.as_slice(), [line] if line.phrases.len() == 1));
                if rows.is_empty() {
                    blocks.push(Block::Text(first.clone()));
                    rest = others;
                } else {
                    rest = &rest[rows.iter().map(Vec::len).sum()..];
                    blocks.push(Block::Rows(rows));
                }
            }
        }
    }
    blocks
}

/// A bullet or a clause's number stands apart from its text, and makes no column.
fn join_list_mark(line: &mut Line) {
    if let [mark, text] = line.phrases.as_slice()
        && mark.text.chars().count() <= 6
        && (mark.text.ends_with(['.', ')']) || !mark.text.contains(char::is_alphanumeric))
        && text.left - mark.right < 3.0 * line.size
        && !is_value(&text.text)
    {
        line.phrases =
            vec![Phrase { text: format!("{} {}", mark.text, text.text), left: mark.left, right: text.right }];
    }
}

fn overlap(a: &Phrase, b: &Phrase) -> f64 {
    a.right.min(b.right) - a.left.max(b.left)
}

/// Whether a phrase reaches over several of those of `line`.
fn spans(phrase: &Phrase, line: &Line) -> bool {
    line.phrases.iter().filter(|other| overlap(phrase, other) > 0.0).nth(1).is_some()
}

fn has_value(line: &Line) -> bool {
    line.phrases.iter().any(|phrase| is_value(&phrase.text))
}

/// How many of these lines, from the first, make a table.
fn table_length(lines: &[Line], page: &Page) -> usize {
    let (mut widest, mut pitch, mut length) = (&lines[0], 0.0_f64, 1);
    if !(2..=MAX_COLUMNS).contains(&widest.phrases.len()) {
        return 0;
    }
    for (at, line) in lines.iter().enumerate().skip(1) {
        let step = line.baseline - lines[at - 1].baseline;
        let farthest = if pitch > 0.0 { (MORE_PITCH * pitch).max(2.6 * line.size) } else { FIRST_PITCH * line.size };
        let is_alone = line.phrases.len() == 1;
        if step > farthest || line.phrases.len() > MAX_COLUMNS || (is_alone && spans(&line.phrases[0], widest)) {
            break;
        }
        // At the end of a table, a lone phrase belongs to it only as the rest of a cell.
        let is_rest = length == at && step < 1.35 * line.size && step < 0.95 * pitch && !is_in_margin(line, page);
        if !is_alone || is_rest {
            length = at + 1;
        }
        pitch = pitch.max(step);
        if line.phrases.len() > widest.phrases.len() {
            widest = line;
        }
    }
    length
}

/// Gathers the lines of cells that wrap.
fn rows(lines: &[Line], rules: &[Rect]) -> Rows {
    let is_ruled = |above: &Line, below: &Line| {
        let (x, between) = (below.phrases[0].left + 1.0, above.baseline..below.baseline - 0.5 * below.size);
        rules.iter().any(|rule| rule.height() < 1.0 && rule.x0 <= x && rule.x1 >= x && between.contains(&rule.y0))
    };
    let ruled: Vec<_> = lines.windows(2).map(|pair| is_ruled(&pair[0], &pair[1])).collect();
    // Rules only under the header and above the totals part no rows.
    let parts_all = ruled.iter().filter(|is| **is).count() > 2;
    let edge = lines.iter().map(|line| line.phrases[0].left).fold(f64::MAX, f64::min);
    let mut rows: Rows = lines.iter().take(1).map(|line| vec![line.clone()]).collect();
    // The lines of one cell lie closer together than rows do, however the cells are aligned.
    let steps: Vec<_> = lines.windows(2).map(|pair| pair[1].baseline - pair[0].baseline).collect();
    let pitch = steps.iter().copied().fold(0.0, f64::max);
    let most = lines.iter().map(|line| line.phrases.len()).max().unwrap_or_default();
    for ((line, step), is_ruled) in lines.iter().skip(1).zip(steps).zip(ruled) {
        let count = rows.len();
        let row = &mut rows[count - 1];
        let clash =
            |a: &Phrase, b: &Phrase| overlap(a, b) > 0.0 && (is_value(&a.text) || (count == 1 && is_value(&b.text)));
        let clashes =
            row.iter().flat_map(|above| &above.phrases).any(|above| line.phrases.iter().any(|own| clash(above, own)));
        let is_partial = line.phrases.len() < most || row.iter().all(|above| above.phrases.len() < most);
        let is_tight = step < 0.85 * pitch && step < 1.3 * line.size && is_partial;
        // Where all lines are evenly spaced, only its look tells the rest of a cell.
        let first = &line.phrases[0];
        let is_rest = !has_value(line)
            && line.phrases.len() < row[0].phrases.len()
            && (first.left > edge + line.size || first.text.starts_with(char::is_lowercase))
            && step < 1.45 * line.size;
        if !is_ruled && !clashes && (is_tight || is_rest || parts_all) {
            row.push(line.clone());
        } else {
            rows.push(vec![line.clone()]);
        }
    }
    rows
}

fn is_in_margin(line: &Line, page: &Page) -> bool {
    !(MARGIN..1.0 - MARGIN).contains(&(line.baseline / page.frame.height()))
}

/// Makes tables of the rows of all pages, and leaves a [`Block::Part`] in the place of each.
pub(super) fn join(pages: &mut [Vec<Block>], frames: &[Page]) -> Vec<Table> {
    let mut repeats = HashMap::<String, usize>::new();
    for block in pages.iter().flatten() {
        if let Block::Text(line) = block {
            *repeats.entry(line.to_string()).or_default() += 1;
        }
    }
    let (mut tables, mut last_page, mut has_text_between) = (Vec::<Table>::new(), 0, false);
    // Whether a line since the last table says that it goes on.
    let mut says_so = false;
    for (number, (blocks, page)) in pages.iter_mut().zip(frames).enumerate() {
        for block in blocks {
            if let Block::Rows(rows) = block {
                let (rows, count) = (std::mem::take(rows), tables.len());
                let is_next_page = number == last_page + 1;
                let is_near = is_next_page || (number == last_page && !has_text_between);
                let is_repeated = |table: &Table| table.0[0][0][0].to_string() == rows[0][0].to_string();
                let goes_on = |table: &&mut Table| {
                    (is_near && table.is_continued_by(&rows))
                        || (is_next_page && !has_text_between && is_repeated(table))
                };
                *block = if let Some(table) = tables.last_mut().filter(goes_on) {
                    table.0.push(rows);
                    Block::Part { table: count - 1, part: table.0.len() - 1 }
                } else if let [only] = rows.as_slice()
                    && let [line] = only.as_slice()
                {
                    Block::Text(line.clone())
                } else {
                    tables.push(Table(vec![rows]));
                    Block::Part { table: count, part: 0 }
                };
            }
            match block {
                Block::Text(line) => {
                    let text = line.to_string();
                    let is_furniture = is_in_margin(line, page)
                        && ["page", "seite"].iter().any(|word| text.to_lowercase().contains(word))
                        || !text.contains(char::is_alphabetic)
                        || line.baseline > (1.0 - MARGIN) * page.frame.height()
                        || repeats.get(&text).is_some_and(|count| *count > 1);
                    says_so |= ["continued", "cont.", "fortsetzung", "(suite)"]
                        .iter()
                        .any(|word| text.to_lowercase().contains(word));
                    has_text_between = !says_so && (has_text_between || !is_furniture);
                }
                _ => (last_page, has_text_between, says_so) = (number, false, false),
            }
        }
    }
    tables
}

impl Table {
    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.0.iter().flatten().flatten()
    }

    /// Whether these rows have no header, and their values stand under this table's.
    fn is_continued_by(&self, rows: &Rows) -> bool {
        let known: Vec<_> = self.0[0].iter().chain(&self.0[self.0.len() - 1]).flatten().collect();
        let most = known.iter().map(|line| line.phrases.len()).max().unwrap_or_default();
        let fits = |phrase: &Phrase| {
            let mut above = known.iter().flat_map(|line| &line.phrases);
            above.any(|other| overlap(phrase, other) > 0.0 && is_value(&other.text) == is_value(&phrase.text))
        };
        let (first, has_values) = (&rows[0][0], known.iter().any(|line| has_value(line)));
        has_value(first) == has_values
            && first.phrases.len() <= most
            && first.phrases.iter().all(fits)
            && (has_values || rows.len() > 1)
    }

    /// From the left, the extent of each column.
    fn columns(&self) -> Vec<Phrase> {
        let mut widest: Vec<_> = self.lines().collect();
        widest.sort_by_key(|line| std::cmp::Reverse(line.phrases.len()));
        let mut columns = Vec::<Phrase>::new();
        for line in widest {
            let mut taken = Vec::new();
            // A line that fills every column needs no overlap: a heading on the left may stand over figures on the right.
            let is_full = line.phrases.len() == columns.len();
            for (at, phrase) in line.phrases.iter().enumerate() {
                let touched: Vec<_> = (0..columns.len()).filter(|at| overlap(phrase, &columns[*at]) > 0.0).collect();
                let at = match touched.as_slice() {
                    [] if is_full => at,
                    [only] if !taken.contains(only) => *only,
                    [] => {
                        columns.push(phrase.clone());
                        columns.len() - 1
                    }
                    _ => continue,
                };
                taken.push(at);
                (columns[at].left, columns[at].right) =
                    (columns[at].left.min(phrase.left), columns[at].right.max(phrase.right));
            }
        }
        columns.sort_by(|a, b| a.left.total_cmp(&b.left));
        self.under_their_headings(columns)
    }

    /// Joins a column of nothing but a heading with a neighbour that has none.
    fn under_their_headings(&self, mut columns: Vec<Phrase>) -> Vec<Phrase> {
        let holds = |column: &Phrase, wanted: bool| {
            let lines = self.lines().filter(|line| has_value(line) == wanted);
            lines.flat_map(|line| &line.phrases).any(|phrase| overlap(phrase, column) > 0.0)
        };
        let is_named =
            |column: &Phrase| self.0[0][0].iter().flat_map(|it| &it.phrases).any(|it| overlap(it, column) > 0.0);
        for step in [1, -1] {
            let mut at = 0;
            while at < columns.len() {
                let other = at.checked_add_signed(step).filter(|other| *other < columns.len());
                let is_bare = is_named(&columns[at]) && !holds(&columns[at], true);
                if let Some(other) =
                    other.filter(|other| is_bare && holds(&columns[*other], true) && !is_named(&columns[*other]))
                {
                    let (first, second) = (at.min(other), at.max(other));
                    columns[first].right = columns.remove(second).right;
                }
                at += 1;
            }
        }
        columns
    }

    pub(super) fn rows(&self) -> Written {
        let (columns, mut grid, mut parts) = (self.columns(), Grid::default(), Vec::new());
        for part in &self.0 {
            let start = grid.rows().len();
            for row in part {
                let mut cells = vec![String::new(); columns.len()];
                for phrase in row.iter().flat_map(|line| &line.phrases) {
                    let at = columns.iter().position(|column| overlap(phrase, column) > 0.0).unwrap_or_default();
                    marks::join(&mut cells[at], &phrase.text);
                }
                cells.iter().for_each(|cell| grid.push(cell, None));
                let number = grid.rows().len() as u32 + 1;
                grid.end_row(Head::new(number, false));
            }
            parts.push(start..grid.rows().len());
        }
        Written { grid, parts }
    }
}
