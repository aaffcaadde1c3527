//! The figures of the evidence, each with its sign, scale, unit, labels and place.

use bigdecimal::BigDecimal;
use serde_json::Value;

use super::context::in_context;
use super::spans::without_list_marker;
use super::{Evidence, Support};
use crate::text::figures::Unit;
use crate::text::{STEM_LETTERS, fold, tokens};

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
    /// The length of a list, a constant, or what a word such as "both" implies.
    Count,
    /// With the currencies that it may be in.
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
        let known = self.figures.len();
        self.figures.extend(in_context(text, rest).into_iter().map(|(_, seen)| Seen { material, ..seen }));
        self.units.extend(self.figures[known..].iter().filter_map(|seen| seen.unit));
        let words = tokens(text);
        let named =
            words.iter().map(|word| word.text).chain(text.matches(['$', '€', '£', '¥', '%'])).filter_map(Unit::of);
        self.units.extend(named);
        self.units.sort_by_key(|unit| unit.name);
        self.units.dedup();
        for (count, line) in list_lengths(text) {
            self.figures.push(Seen {
                line: line.to_owned(),
                ..Seen::bare(count.into(), Sort::Count, "items in a list", material)
            });
        }
    }

    /// Whether any figure is just `value`, with its scale or without.
    pub(super) fn has_number(&self, value: &BigDecimal) -> bool {
        self.figures.iter().any(|seen| seen.as_operand(value, false).is_some())
    }
}

/// The number of items in each list or table, with its first line.
pub(super) fn list_lengths(text: &str) -> Vec<(u64, &str)> {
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
