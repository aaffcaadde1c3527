//! The figures of the evidence, each with its sign, scale, unit, labels and place.

use std::ops::Range;

use bigdecimal::BigDecimal;
use serde_json::Value;

use super::spans::without_list_marker;
use super::{Evidence, Support, labels, words};
use crate::text::figures::{self, Figure, Marks, Sign, Unit};
use crate::text::formula::Formula;
use crate::text::{STEM_LETTERS, fold, shorten, tokens};

const MAX_LABEL_BYTES: usize = 120;

#[derive(Debug, Clone, Default)]
pub(super) struct Seen {
    /// Each reading, without sign and scale.
    pub(super) values: Vec<BigDecimal>,
    pub(super) written: String,
    /// It has none if it may be either, as a number in brackets amid words may.
    pub(super) is_negative: Option<bool>,
    pub(super) scale: Scale,
    pub(super) unit: Option<Unit>,
    pub(super) sort: Sort,
    pub(super) label: String,
    pub(super) material: Option<usize>,
    pub(super) line: String,
}

/// A power of ten, by how surely it holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Scale {
    #[default]
    None,
    /// It stands with the digits.
    Own(u32),
    /// A heading gives it. The bare digits may be quoted, but not as an amount of money.
    Heading(u32),
    /// Any of these may hold, or none.
    Perhaps(Vec<u32>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Sort {
    #[default]
    Stated,
    /// The length of a list.
    Count,
    /// With the currencies of its operands.
    Calculated(Vec<Unit>),
    /// One amount over another, and so no percentage until it is multiplied.
    Share,
}

impl Seen {
    pub(super) fn bare(value: BigDecimal, sort: Sort, label: &str, material: Option<usize>) -> Self {
        let (written, label) = (value.to_plain_string(), label.to_owned());
        Self { values: vec![value], written, is_negative: Some(false), sort, label, material, ..Self::default() }
    }

    /// Each scale with which it may be restated.
    pub(super) fn scales(&self) -> Vec<u32> {
        match &self.scale {
            Scale::None => vec![0],
            Scale::Own(scale) => vec![*scale],
            Scale::Heading(scale) => vec![*scale, 0],
            Scale::Perhaps(scales) => [&[0], &scales[..]].concat(),
        }
    }

    /// In full, and without its labels.
    pub(super) fn spelled(&self) -> String {
        let scale = match self.scale {
            Scale::Own(scale) | Scale::Heading(scale) => match scale {
                3 => " thousand".into(),
                6 => " million".into(),
                9 => " billion".into(),
                other => format!("e{other}"),
            },
            Scale::None | Scale::Perhaps(_) => String::new(),
        };
        let unit = self.unit.map(|unit| format!("{}{}", if unit == Unit::PERCENT { "" } else { " " }, unit.name));
        format!(
            "{}{}{scale}{}",
            if self.is_negative == Some(true) { "-" } else { "" },
            self.written,
            unit.unwrap_or_default()
        )
    }

    pub(super) fn support(&self) -> Support {
        Support { spelled: self.spelled(), label: self.label.clone(), material: self.material, line: self.line.clone() }
    }

    /// How many of the words of its label have their stems among `stems`.
    pub(super) fn shares(&self, stems: &[String]) -> usize {
        self::stems(&self.label).iter().filter(|stem| stems.contains(stem)).count()
    }
}

pub(super) fn stems(text: &str) -> Vec<String> {
    tokens(&fold(text))
        .iter()
        .filter(|it| it.text.len() > 2)
        .map(|it| it.text.chars().take(STEM_LETTERS).collect())
        .collect()
}

impl Evidence {
    /// `rest` is `text` with its dates blanked.
    pub(super) fn read_figures(&mut self, text: &str, rest: &str, material: Option<usize>) {
        let (cells, (noted, is_sure)) = (labels::cells(text), noted_scale(text));
        let grouping = words::grouping_marks(text);
        for figure in figures::find(rest) {
            let at = cells.partition_point(|cell| cell.span.end < figure.span.end);
            let cell = cells.get(at).filter(|cell| cell.span.start <= figure.span.start);
            let [before, after] = labels::around(text, &figure.span);
            let heading = cell.map_or_else(|| Marks::of_heading(&before.join(" ")), |cell| cell.marks);
            let is_alone = cell.is_some_and(|cell| figures::Amount::of(text[cell.span.clone()].trim()).is_some());
            let is_labelled = is_alone || before.last().is_some_and(|word| word.ends_with(':'));
            let unit = figure.marks.unit.or(heading.unit.filter(|_| is_labelled));
            let scale = match (figure.marks.scale, heading.scale) {
                (own @ 1.., _) => Scale::Own(own),
                // 1.2m may be metres or millions.
                _ if unit.is_some_and(|unit| unit.name == "m") => Scale::Perhaps(vec![6]),
                _ if figure.marks.unit.is_some_and(|unit| !unit.is_currency) => Scale::None,
                (_, scale @ 1..) if is_labelled && (is_sure || noted == 0) => Scale::Heading(scale),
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
            let Figure { readings, parts, unlikely, .. } = figure;
            let mut values: Vec<_> =
                readings.into_iter().chain(unlikely.filter(|_| !matches!(scale, Scale::Own(_)))).collect();
            // 6,259 is no decimal in English, nor under a heading that gives a scale.
            if written.contains(grouping) || (written.contains(',') && matches!(scale, Scale::Heading(_))) {
                values.truncate(1);
            }
            values.extend(parts);
            self.figures.push(Seen {
                values,
                written,
                is_negative,
                scale,
                unit,
                sort: Sort::Stated,
                label,
                material,
                line,
            });
            self.units.extend(unit);
        }
        let words = tokens(text);
        let named =
            words.iter().map(|word| word.text).chain(text.matches(['$', '€', '£', '¥', '%'])).filter_map(Unit::of);
        self.units.extend(named.chain(cells.iter().filter_map(|cell| cell.marks.unit)));
        self.units.sort_by_key(|unit| unit.name);
        self.units.dedup();
        for (count, line) in list_lengths(text) {
            self.figures.push(Seen {
                line: line.to_owned(),
                ..Seen::bare(count.into(), Sort::Count, "items in a list", material)
            });
        }
    }

    /// A result has no marks of its own, and takes what it may from its operands.
    pub(super) fn read_result(&mut self, caption: &str, text: &str, formula: Option<&str>, material: usize) {
        let parsed = formula.and_then(|text| Formula::parse(text).ok());
        let (known, amount) =
            (self.figures.len(), parsed.as_ref().and_then(|it| self.amount(it).ok()).unwrap_or_default());
        self.read(caption, Some(material));
        let (mut scales, mut units) = (Vec::new(), Vec::new());
        // Its caption repeats the operands bare, which must not vouch for them without their marks.
        for operand in self.figures.split_off(known) {
            let same: Vec<_> =
                self.figures.iter().filter(|it| it.values.iter().any(|it| operand.values.contains(it))).collect();
            scales.extend(same.iter().flat_map(|it| it.scales()));
            units.extend(same.iter().filter_map(|it| it.unit).filter(|unit| unit.is_currency));
            if same.is_empty() {
                self.figures.push(Seen { sort: Sort::Count, ..operand });
            }
        }
        let known = self.figures.len();
        self.read(text, Some(material));
        for result in self.figures[known..].iter_mut().filter(|it| it.unit.is_none() && it.scale == Scale::None) {
            result.sort = if amount.is_share { Sort::Share } else { Sort::Calculated(units.clone()) };
            result.scale = amount.scale.clone().unwrap_or_else(|| Scale::Perhaps(scales.clone()));
            result.values.drain(..result.values.len().saturating_sub(1));
            (result.unit, result.label) = (amount.unit, shorten(caption, MAX_LABEL_BYTES));
        }
    }

    /// Whether any figure is just `value`, with its scale or without.
    pub(super) fn has_number(&self, value: &BigDecimal) -> bool {
        self.figures.iter().any(|seen| seen.as_operand(value, false).is_some())
    }
}

/// The scale that a note such as "(in thousands)" gives to the tables of a text, and whether it makes no exception.
fn noted_scale(text: &str) -> (u32, bool) {
    let words = tokens(text);
    let notes = words.windows(2).filter(|pair| pair[0].text.eq_ignore_ascii_case("in")).map(|pair| pair[1].span.start);
    let note = |start: usize| {
        let span: Range<usize> = start..text.floor_char_boundary(start + 40);
        let note = text[span].split(['\n', '.', ')', '|']).next().unwrap_or_default();
        let first = note.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        (Marks::of_heading(&first).scale, !note.to_lowercase().contains("except"))
    };
    let found: Vec<_> = notes.map(note).filter(|(scale, _)| *scale > 0).collect();
    found.first().map_or((0, true), |(scale, _)| (*scale, found.iter().all(|it| *it == (*scale, true))))
}

/// The number of items in each list or table, with its first line.
fn list_lengths(text: &str) -> Vec<(u64, &str)> {
    let is_item = |line: &&str| {
        let line = line.trim_start();
        ["- ", "* ", "• ", "|"].iter().any(|mark| line.starts_with(mark)) || without_list_marker(line) != line
    };
    let (lines, mut lengths): (Vec<_>, _) = (text.lines().collect(), Vec::new());
    for list in lines.split(|line| !is_item(line)).filter(|list| !list.is_empty()) {
        let rule = list.get(1).is_some_and(|row| row.contains("--") && row.trim_start().starts_with('|'));
        lengths.push((list.len() - usize::from(list[0].trim_start().starts_with('|')) - usize::from(rule), list[0]));
    }
    for line in &lines {
        let items = line
            .split_once(": ")
            .map_or(Vec::new(), |(_, list)| list.split(", ").flat_map(|it| it.split(" and ")).collect());
        lengths.extend(
            (items.len() > 1 && items.iter().all(|it| it.split(' ').count() <= 4)).then_some((items.len(), *line)),
        );
    }
    lengths.extend(serde_json::from_str::<Vec<Value>>(text).map(|items| (items.len(), "")));
    lengths.into_iter().map(|(count, line)| (count as u64, line)).collect()
}
