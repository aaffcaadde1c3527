//! Puts lines into reading order, where prose runs down one column and then the next.

use std::collections::HashMap;

use hayro_interpret::kurbo::Rect;

use super::lines::Line;

const MIN_LINES: usize = 3;
/// Prose has at least this many letters on most of its lines.
const PROSE_LETTERS: usize = 16;
const MAX_GUTTERS_TRIED: usize = 4;
const MAX_DEPTH: usize = 8;

/// Stretches of lines, each of which is read from its top.
pub(super) fn in_order(lines: Vec<Line>, rules: &[Rect]) -> Vec<Vec<Line>> {
    let mut stretches = Vec::new();
    split(lines, rules, 0, &mut stretches);
    stretches
}

fn split(lines: Vec<Line>, rules: &[Rect], depth: usize, stretches: &mut Vec<Vec<Line>>) {
    for gutter in gutters(&lines).into_iter().filter(|_| depth < MAX_DEPTH) {
        let crosses = |line: &Line| line.phrases.iter().any(|phrase| phrase.left < gutter && phrase.right > gutter);
        let mut start = 0;
        for band in lines.split(crosses) {
            let end = start + band.len();
            let [left, right] = [true, false].map(|is_left| side(band, gutter, is_left));
            if is_prose(&left) && is_prose(&right) && !is_ruled(band, gutter, rules) {
                for part in [lines[..start].to_vec(), left, right, lines[end..].to_vec()] {
                    split(part, rules, depth + 1, stretches);
                }
                return;
            }
            start = end + 1;
        }
    }
    stretches.push(lines);
}

/// Just before the places at which many phrases begin, away from the left edge.
fn gutters(lines: &[Line]) -> Vec<f64> {
    let phrases = || lines.iter().flat_map(|line| line.phrases.iter().map(|phrase| (phrase.left, line.size)));
    let edge = phrases().map(|(left, _)| left).fold(f64::MAX, f64::min);
    let mut starts = HashMap::<i64, usize>::new();
    for (left, _) in phrases().filter(|(left, size)| left - edge > 6.0 * size) {
        *starts.entry(left.floor() as i64).or_default() += 1;
    }
    let mut starts: Vec<_> = starts.into_iter().filter(|(_, count)| *count >= 2).collect();
    starts.sort_by_key(|(left, count)| (std::cmp::Reverse(*count), *left));
    starts.into_iter().take(MAX_GUTTERS_TRIED).map(|(left, _)| left as f64 - 2.0).collect()
}

fn side(band: &[Line], gutter: f64, is_left: bool) -> Vec<Line> {
    let mut lines = band.to_vec();
    lines.iter_mut().for_each(|line| line.phrases.retain(|phrase| (phrase.left < gutter) == is_left));
    lines.retain(|line| !line.phrases.is_empty());
    lines
}

/// The lines of prose are long, and many go on with the sentence of the line above. A table's cells start afresh.
fn is_prose(lines: &[Line]) -> bool {
    let firsts = || lines.iter().map(|line| &line.phrases[0].text);
    let is_long = |text: &&String| text.len() >= PROSE_LETTERS && (text.matches(' ').count() >= 2 || !text.is_ascii());
    let goes_on = |text: &&String| text.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase());
    lines.len() >= MIN_LINES
        && 2 * firsts().filter(is_long).count() > lines.len()
        && 4 * firsts().filter(goes_on).count() >= lines.len()
}

/// Whether level lines run between its rows and across the gutter, as in a table.
fn is_ruled(band: &[Line], gutter: f64, rules: &[Rect]) -> bool {
    let is_parted = |pair: &&[Line]| {
        rules.iter().any(|it| {
            it.height() < 1.0
                && it.x0 < gutter
                && it.x1 > gutter
                && (pair[0].baseline..pair[1].baseline).contains(&it.y0)
        })
    };
    let parted = band.windows(2).filter(is_parted).count();
    parted >= 2 && 8 * parted >= band.len()
}
