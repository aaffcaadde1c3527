//! Gathers letters into lines, and cuts each line into phrases where a wide gap or a ruled line parts it.

use std::collections::BTreeMap;
use std::fmt;

use hayro_interpret::kurbo::{Affine, Rect};
use unicode_bidi::ParagraphBidiInfo;
use unicode_normalization::UnicodeNormalization;

use super::super::marks;
use super::page::{Letter, Page};

/// The gaps from which on a word, a phrase and a line begin.
const SPACE: f64 = 0.15;
const GAP: f64 = 0.9;
const LINE: f64 = 0.4;
/// A mark that is raised or lowered has at most this many letters.
const MARK_LETTERS: usize = 8;

#[derive(Clone)]
pub(super) struct Phrase {
    pub(super) text: String,
    pub(super) left: f64,
    pub(super) right: f64,
}

#[derive(Clone)]
pub(super) struct Line {
    pub(super) phrases: Vec<Phrase>,
    pub(super) baseline: f64,
    pub(super) size: f64,
}

/// The lines that run in one direction, from the top, with the ruled lines as they lie for them.
pub(super) struct Layer {
    pub(super) lines: Vec<Line>,
    pub(super) rules: Vec<Rect>,
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Plain,
    Raised,
    Lowered,
    Struck,
}

/// Letters that were drawn one after the other, on one baseline and at one size.
struct Run<'a> {
    letters: &'a [Letter],
    look: Look,
    /// Those of the line that it belongs to.
    baseline: f64,
    size: f64,
}

/// The page's main text comes first, then any that is turned, such as a watermark.
pub(super) fn of(page: &Page) -> Vec<Layer> {
    let mut turns = BTreeMap::<i32, Vec<Run>>::new();
    let goes_on = |a: &Letter, b: &Letter| {
        let is_level = (a.baseline - b.baseline).abs() < 0.1 * a.size && (a.size - b.size).abs() < 0.05 * a.size;
        is_level && a.turn == b.turn && b.left >= a.left && b.left - a.right < GAP * a.size
    };
    for letters in page.letters.chunk_by(goes_on) {
        let Letter { baseline, size, turn, .. } = letters[0];
        turns.entry(turn).or_default().push(Run { letters, look: Look::Plain, baseline, size });
    }
    let mut turns: Vec<_> = turns.into_iter().collect();
    turns.sort_by_cached_key(|(_, runs)| std::cmp::Reverse(runs.iter().map(|run| run.letters.len()).sum::<usize>()));
    let layer = |(turn, mut runs): (i32, Vec<Run>)| {
        let upright = Affine::rotate(-f64::from(turn).to_radians());
        let rules = page.rules.iter().filter(|_| turn % 90 == 0).map(|rule| upright.transform_rect_bbox(*rule));
        let rules: Vec<_> = rules.collect();
        attach_marks(&mut runs);
        let (mut lines, mut rest) = (Vec::new(), runs.as_slice());
        while let [first, ..] = rest {
            let is_level = |run: &&Run| run.baseline - first.baseline <= LINE * run.size.min(first.size);
            let level;
            (level, rest) = rest.split_at(rest.iter().take_while(is_level).count().max(1));
            lines.extend(line(level, &rules));
        }
        Layer { lines, rules }
    };
    turns.into_iter().map(layer).collect()
}

impl Run<'_> {
    fn ends(&self) -> (f64, f64) {
        (self.letters[0].left, self.letters[self.letters.len() - 1].right)
    }

    /// How this run looks beside `text`, if it is a mark on it.
    fn mark_on(&self, text: &Self) -> Option<Look> {
        let ((left, right), (start, end)) = (self.ends(), text.ends());
        let touches = left < end + 0.35 * text.size && right > start - 0.35 * text.size;
        let is_smaller = self.size < 0.9 * text.size;
        // At the same size, only what follows the text and rises above it is a mark.
        let may_rise = is_smaller || (self.size < 1.05 * text.size && left >= end - 0.1 * text.size);
        match (text.baseline - self.baseline) / text.size {
            0.18..0.7 if touches && may_rise => Some(Look::Raised),
            -0.45..-0.08 if touches && is_smaller => Some(Look::Lowered),
            _ => None,
        }
    }
}

/// Puts each footnote mark, exponent and index on the line of its text, and sorts the runs from the top.
fn attach_marks(runs: &mut [Run]) {
    const NEAR: usize = 200;
    runs.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut marks = Vec::new();
    for (at, run) in runs.iter().enumerate().filter(|(_, run)| run.letters.len() <= MARK_LETTERS) {
        let is_near = |other: &&Run| (other.baseline - run.baseline).abs() < 2.0 * run.size;
        let below = runs[at + 1..].iter().take_while(is_near).take(NEAR);
        let mut near = below.chain(runs[..at].iter().rev().take_while(is_near).take(NEAR));
        marks.extend(near.find_map(|text| Some((at, run.mark_on(text)?, text.baseline, text.size))));
    }
    for (at, look, baseline, size) in marks {
        runs[at] = Run { letters: runs[at].letters, look, baseline, size };
    }
    runs.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
}

fn line(runs: &[Run], rules: &[Rect]) -> Option<Line> {
    let (baseline, size) = runs.iter().max_by_key(|run| run.letters.len()).map(|run| (run.baseline, run.size))?;
    let middle = baseline - 0.3 * size;
    let crossing: Vec<_> =
        rules.iter().filter(|rule| rule.y0 < middle + 0.17 * size && rule.y1 > middle - 0.17 * size).collect();
    let mut letters = Vec::new();
    for run in runs {
        // Letters that are spaced out part words only by a still wider gap.
        let gaps = run.letters.windows(2).map(|pair| pair[1].left - pair[0].right);
        let usual = if run.letters.len() > 2 { gaps.fold(f64::MAX, f64::min).clamp(0.0, 0.5 * run.size) } else { 0.0 };
        for (at, letter) in run.letters.iter().enumerate() {
            let centre = letter.left.midpoint(letter.right);
            let is_struck = crossing.iter().any(|rule| rule.height() < 1.0 && (rule.x0..rule.x1).contains(&centre));
            let space = SPACE * run.size + if at > 0 { usual } else { 0.0 };
            letters.push((letter, if is_struck { Look::Struck } else { run.look }, space));
        }
    }
    letters.sort_by(|a, b| a.0.left.total_cmp(&b.0.left));
    // Each phrase as its stretches of one look.
    let (mut phrases, mut last, mut has_space) =
        (Vec::<(Vec<(Look, String)>, f64, f64)>::new(), None::<&Letter>, false);
    for (letter, look, space) in letters {
        if letter.text.trim().is_empty() {
            has_space |= last.is_some_and(|last| letter.left > last.left.midpoint(last.right));
            continue;
        }
        // Bold type is sometimes made by printing twice.
        if last.is_some_and(|last| last.text == letter.text && letter.left - last.left < 0.5 * (last.right - last.left))
        {
            continue;
        }
        let gap = last.map_or(f64::MAX, |last| letter.left - last.right);
        let is_ruled = |rule: &&Rect| {
            rule.width() < 1.0 && gap > 0.25 * size && (letter.left - gap..letter.left).contains(&rule.x0)
        };
        if gap > GAP * letter.size.max(size) || crossing.iter().any(is_ruled) {
            phrases.push((Vec::new(), letter.left, letter.right));
        }
        let (stretches, _, right) = phrases.last_mut()?;
        if let Some((_, text)) = stretches.last_mut().filter(|_| has_space || gap > space) {
            text.push(' ');
        }
        match stretches.last_mut() {
            Some((known, text)) if *known == look => *text += &letter.text,
            _ => stretches.push((look, letter.text.clone())),
        }
        (*right, last, has_space) = (letter.right.max(*right), Some(letter), false);
    }
    let phrases = phrases.into_iter().map(|(stretches, left, right)| Phrase { text: written(stretches), left, right });
    Some(Line { phrases: phrases.collect(), baseline, size }).filter(|line| !line.phrases.is_empty())
}

fn written(stretches: Vec<(Look, String)>) -> String {
    let mut shown = String::new();
    for (look, text) in stretches {
        let (words, space) = text.split_at(text.trim_end().len());
        shown += &match look {
            Look::Plain => words.to_owned(),
            Look::Raised => marks::raised(words),
            Look::Lowered => marks::lowered(words),
            Look::Struck => marks::struck(words),
        };
        shown += space;
    }
    if shown.is_ascii() {
        return shown;
    }
    // A script that runs from the right is drawn in reverse, which the same reordering undoes.
    let ordered = ParagraphBidiInfo::new(&shown, None).reorder_line(0..shown.len());
    let mut plain = String::new();
    for c in ordered.chars() {
        // Ligatures, and the joined forms of Arabic letters.
        if ('\u{fb00}'..='\u{fefe}').contains(&c) { plain.extend(c.nfkc()) } else { plain.push(c) }
    }
    plain
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.phrases.iter().map(|phrase| &*phrase.text).collect::<Vec<_>>().join("\t"))
    }
}
