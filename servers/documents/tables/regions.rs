//! Where the tables of a grid begin and end. They may stand below each other or side by side, with titles between.

use std::ops::Range;

use super::Table;
use super::cells::{self, Kind};
use super::header::{self, can_head, has_value, is_year};
use crate::servers::documents::grid::{Grid, Row};

/// A header is sought in this many rows.
const HEAD_ROWS: usize = 60;
/// What stands under a header is judged by this many rows.
const FIRST_ROWS: usize = 5;
const MAX_TITLES: usize = 3;
const MAX_TABLES: usize = 1_000;

/// They have no names yet.
pub(super) fn tables(grid: &Grid) -> Vec<Table<'_>> {
    if let Some(top) = grid.rows().next().filter(|_| grid.holds_records) {
        return vec![Table { body: grid.rows().skip(1).collect(), ..headed(grid, &[], &[top], top.len()) }];
    }
    side_by_side(grid).unwrap_or_else(|| stacked(grid, grid.rows().collect()))
}

fn side_by_side(grid: &Grid) -> Option<Vec<Table<'_>>> {
    let width = grid.rows().take(HEAD_ROWS).map(Row::extent).max()?;
    let is_empty = |column: &usize| grid.rows().all(|row| row.cell(*column).text.is_empty());
    let edges: Vec<_> = (0..width).filter(|column| *column > 1 && is_empty(column)).take(FIRST_ROWS).collect();
    let starts = [0].into_iter().chain(edges.iter().map(|edge| edge + 1));
    let bands: Vec<Range<_>> =
        starts.zip(edges.iter().copied().chain([usize::MAX])).map(|(start, end)| start..end).collect();
    let bands = if bands.len() > 1 { bands } else { repeated(grid, width)? };
    let mut found = Vec::new();
    for band in bands.iter().filter(|band| !band.is_empty()) {
        let (mut rows, mut is_apart) = (Vec::new(), false);
        for mut row in grid.rows().map(|row| row.within(band)) {
            row.head.follows_gap |= std::mem::replace(&mut is_apart, row.extent() == 0);
            if !is_apart {
                rows.push(row);
            }
        }
        found.push(Some(stacked(grid, rows)).filter(|tables| !tables.is_empty())?);
    }
    // An empty column may also just be a space within one table. Each of several has labels and values of its own.
    let is_whole = |table: &Table| {
        table
            .body
            .first()
            .is_some_and(|row| cells::kind(row.cell(0)) != Some(Kind::Number) && row.extent() > 1 && has_value(*row))
    };
    let shape = |table: &Table| (table.top.head.number, table.body.len());
    let (first, second) = (&found.first()?[0], &found.get(1)?[0]);
    let shares_a_name = second.names.iter().any(|name| header::find(&first.names, &name.whole).is_some());
    let are_apart = found.iter().all(|tables| is_whole(&tables[0])) && (shape(first) != shape(second) || shares_a_name);
    are_apart.then(|| found.into_iter().flatten().collect())
}

/// The bands of a list that is printed in several columns, each under the same header.
fn repeated(grid: &Grid, width: usize) -> Option<Vec<Range<usize>>> {
    let top =
        grid.rows().take(HEAD_ROWS).find(|row| row.filled().count() == width).filter(|row| can_head(*row, None))?;
    let repeats = |step: &usize| {
        width.is_multiple_of(*step) && (*step..width).all(|at| top.cell(at).text == top.cell(at - step).text)
    };
    let step = (2..=width / 2).find(repeats)?;
    Some((0..width).step_by(step).map(|start| start..start + step).collect())
}

fn stacked<'a>(grid: &'a Grid, mut rows: Vec<Row<'a>>) -> Vec<Table<'a>> {
    let (mut tables, mut rest, mut bodies) = (Vec::new(), rows.as_slice(), Vec::new());
    let declared = grid.has_header.then_some(0);
    while let Some(start) = first_header(rest).or(declared.filter(|_| tables.is_empty() && !rest.is_empty())) {
        let (above, below) = rest.split_at(start);
        let (top, below) = below.split_at(header::height(below));
        let body;
        (body, rest) = below.split_at(if tables.len() < MAX_TABLES { length(top[0], below) } else { below.len() });
        let width = top.iter().chain(body.iter().take(FIRST_ROWS)).map(|row| row.extent()).max().unwrap_or_default();
        let width = width.min(top.iter().map(|row| row.len()).max().unwrap_or_default());
        bodies.push(rows.len() - below.len()..rows.len() - rest.len());
        tables.push(headed(grid, above, top, width));
    }
    // A table near the top takes the rows themselves, so that a long one is not copied.
    for (table, body) in tables.iter_mut().zip(bodies).rev() {
        rows.truncate(body.end);
        if body.start > HEAD_ROWS {
            table.body = rows.split_off(body.start);
        } else {
            let above = rows.drain(..body.start).collect();
            table.body = std::mem::replace(&mut rows, above);
        }
    }
    tables
}

/// A table that has no body yet.
fn headed<'a>(grid: &'a Grid, above: &[Row<'a>], top: &[Row<'a>], width: usize) -> Table<'a> {
    Table {
        name: String::new(),
        grid,
        above: above.to_vec(),
        top: top[0],
        header_end: top[top.len() - 1].head.number,
        names: header::names(top, width),
        body: Vec::new(),
        around: "",
        span: None,
        places: None,
        files: None,
    }
}

fn heads(rows: &[Row], at: usize) -> bool {
    rows.get(at).is_some_and(|row| can_head(*row, rows.get(at + 1).copied()))
}

fn first_header(rows: &[Row]) -> Option<usize> {
    let rows = &rows[..rows.len().min(HEAD_ROWS)];
    let start = (0..rows.len()).find(|at| heads(rows, *at) && !is_title(&rows[*at..]))?;
    // Rows of words amid data that has no header.
    let is_data = |row: &&Row| row.filled().count() >= rows[start].extent().max(2) && has_value(**row);
    let is_amid = !rows[start].head.follows_gap && rows[..start].iter().filter(is_data).count() >= 2;
    (!is_amid).then_some(start)
}

/// Whether the first of these rows, though it could be a header, only leads up to one.
fn is_title(rows: &[Row]) -> bool {
    let (row, extent) = (rows[0], rows[0].extent());
    let is_data = |at: usize| rows.get(at).is_some_and(|row| has_value(*row) && !heads(rows, at));
    if row.filled().nth(1).is_none() {
        let names_the_amounts = extent == 2 && is_data(1) && rows[1].extent() == 2;
        return !names_the_amounts
            && rows[1..].iter().any(|row| row.filled().nth(1).is_some())
            && (1..rows.len()).any(|at| heads(rows, at));
    }
    // A title may be as wide as a narrow table, and then stands apart from it.
    if rows.get(1).is_some_and(|next| next.head.follows_gap) && heads(rows, 1) && is_data(2) {
        return true;
    }
    let Some(wider) = rows.iter().position(|other| other.extent() > extent).filter(|at| heads(rows, *at)) else {
        return false;
    };
    let below = &rows[wider + 1..rows.len().min(wider + 1 + FIRST_ROWS)];
    let is_apart = rows[wider].head.follows_gap;
    let leads = 2 * below.iter().filter(|other| other.extent() > extent).count() > below.len()
        && (is_apart || is_data(wider + 1) || rows[wider].extent() > extent + 1);
    let has_number = |row: &&Row| row.filled().any(|cell| cells::kind(cell) == Some(Kind::Number));
    let is_own_table = is_apart && wider > 2 && 2 * rows[1..wider].iter().filter(has_number).count() > wider;
    // The upper row of a header ends where its last heading begins.
    leads && !is_own_table && header::height(rows) <= wider
}

/// How many of these rows belong to the header `top`, before another table begins.
fn length(top: Row, rows: &[Row]) -> usize {
    let first = &rows[..rows.len().min(FIRST_ROWS)];
    let holds_values = |column: &usize| {
        let count =
            first.iter().filter(|row| cells::kind(row.cell(*column)).is_some_and(|kind| kind != Kind::Text)).count();
        count > 0 && (cells::kind(first[0].cell(*column)) != Some(Kind::Text) || 2 * count > first.len())
    };
    let valued: Vec<_> = (0..top.len()).filter(holds_values).collect();
    let mut gaps = 0;
    let repeats_a_name = |row: Row| {
        valued.first().is_some_and(|at| !top.cell(*at).text.is_empty() && row.cell(*at).text == top.cell(*at).text)
    };
    for gap in (1..rows.len()).filter(|at| rows[*at].head.follows_gap || repeats_a_name(rows[*at])) {
        gaps += 1;
        let is_line = |row: &&Row| row.filled().nth(1).is_none() && top.extent() > 1;
        let titles = &rows[gap..gap + rows[gap..].iter().take(MAX_TITLES).take_while(is_line).count()];
        let at = gap + titles.len();
        let (Some(row), Some(next)) = (rows.get(at).filter(|_| heads(rows, at)), rows.get(at + 1)) else { continue };
        // Where every row stands apart, a gap tells nothing.
        let is_telling = 2 * gaps <= gap || !next.head.follows_gap;
        let is_new = if row.filled().map(|cell| cell.text).eq(top.filled().map(|cell| cell.text)) {
            // A header is repeated on each page of a printout. Under a title of its own it begins something else.
            let is_page = |title: &Row| {
                title.filled().any(|it| ["page", "seite"].iter().any(|word| it.text.to_lowercase().contains(word)))
            };
            !titles.is_empty() && !titles.iter().any(is_page)
        } else if valued.is_empty() {
            is_telling && (row.extent() > top.extent() || (has_value(*next) && !heads(rows, at + 1)))
        } else {
            let under =
                || valued.iter().map(|column| (*column, row.cell(*column))).filter(|it| cells::kind(it.1).is_some());
            let is_usual = |(column, cell)| {
                is_year(cell)
                    && (!is_telling
                        || rows[gap.saturating_sub(HEAD_ROWS)..gap].iter().any(|row| is_year(row.cell(column))))
            };
            has_value(*next)
                && !under().any(is_usual)
                && (under().next().is_some() || (is_telling && row.extent() != top.extent()))
        };
        if is_new && row.filled().nth(1).is_some() {
            return gap;
        }
    }
    rows.len()
}
