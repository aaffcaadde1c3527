//! The labelled values of a form, such as an invoice's `Total: 12 EUR`.

use indexmap::IndexMap;

use super::cells::is_value;
use crate::servers::documents::formats::marks::unmarked;
use crate::text::fold;

/// A longer file is no form.
const MAX_FILE_BYTES: usize = 50_000;
const MAX_LABEL_WORDS: usize = 4;
const MAX_VALUE_BYTES: usize = 120;

/// By its folded spelling, each label with its value. A label with two different values has none.
#[derive(Default)]
pub(in super::super) struct Fields(pub(super) IndexMap<String, (String, Option<String>)>);

impl Fields {
    pub(in super::super) fn of(text: &str) -> Self {
        let mut fields = Self::default();
        let lines: Vec<_> = text.lines().take_while(|_| text.len() <= MAX_FILE_BYTES).map(unmarked).collect();
        for (label, value) in lines.iter().flat_map(|line| labelled(line)) {
            let (_, known) = fields.0.entry(fold(label)).or_insert_with(|| (label.into(), Some(value.into())));
            known.take_if(|known| known != value);
        }
        fields
    }

    pub(in super::super) fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// Whether it has most of the other's labels.
    pub(in super::super) fn are_like(&self, other: &Self) -> bool {
        let shared = other.0.keys().filter(|label| self.0.contains_key(*label)).count();
        shared > 1 && 2 * shared >= other.0.len()
    }
}

/// `Total: 12`, a table's row of a label and a value, or `Total 12`.
fn labelled(line: &str) -> Vec<(&str, &str)> {
    fn bare(text: &str) -> &str {
        text.trim_start_matches(['#', '•', ' ']).trim_start_matches("- ").trim_matches([' ', '*', '_', ':', '"', ','])
    }
    let cells = line.split(['\t', '|', '│']).flat_map(|cell| cell.split("   ")).filter(|cell| !bare(cell).is_empty());
    let cells: Vec<_> = cells.collect();
    let pairs: Vec<_> =
        cells.iter().filter_map(|cell| cell.split_once(':')).filter(|it| !bare(it.1).is_empty()).collect();
    let pairs = match cells.as_slice() {
        _ if pairs.iter().any(|(label, _)| !label.ends_with(char::is_numeric)) => pairs,
        [label, value] => vec![(*label, *value)],
        [only] if let Some(pair) = [" – ", " — ", " - ", "..."].iter().find_map(|mark| only.split_once(mark)) => {
            vec![(pair.0, pair.1.trim_start_matches('.'))]
        }
        [only] => {
            let splits = only.match_indices(' ').take(MAX_LABEL_WORDS + 1).map(|(at, _)| only.split_at(at));
            splits
                .filter(|(_, value)| value.trim().starts_with(|c: char| !c.is_lowercase()) && is_value(bare(value)))
                .take(1)
                .collect()
        }
        _ => Vec::new(),
    };
    let is_label = |label: &str| label.starts_with(char::is_alphabetic) && label.split(' ').count() <= MAX_LABEL_WORDS;
    let pairs = pairs.into_iter().map(|(label, value)| (bare(label), bare(value)));
    pairs.filter(|(label, value)| is_label(label) && value.len() <= MAX_VALUE_BYTES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_labelled_value_is_found_in_any_layout() {
        for line in [
            "Total due: 1,200.50 EUR",
            "- **Total due:** 1,200.50 EUR",
            "| Total due | 1,200.50 EUR |",
            "Total due:\t1,200.50 EUR",
            "Total due 1,200.50 EUR",
            "Total due – 1,200.50 EUR",
            "Total due ....... 1,200.50 EUR",
        ] {
            assert_eq!(labelled(line), [("Total due", "1,200.50 EUR")], "{line}");
        }
        assert_eq!(labelled("Date: 2 May\tTime: 12:30"), [("Date", "2 May"), ("Time", "12:30")]);
        assert!(labelled("We thank you for your order of 12").is_empty());
        assert_eq!(Fields::of("Total [struck out: 9] 12").0["total"].1.as_deref(), Some("12"));
        assert_eq!(Fields::of("Total: 1\nTOTAL: 2").0["total"].1, None);
    }
}
