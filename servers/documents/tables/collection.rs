//! Files of one form, such as invoices, as a table with a row for each file.
//!
//! Code copies each cell from a labelled line of its own file, so no model writes or retypes one.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::cells::{self, Figure};
use super::{Table, records};
use crate::servers::documents::shelf::Shelf;
use crate::text::fold;

/// Fewer files than this are quickly read one by one.
pub(in super::super) const MIN_FILES: usize = 6;
/// A longer file is no form.
const MAX_FILE_BYTES: usize = 50_000;
const MAX_LABEL_WORDS: usize = 4;
const MAX_VALUE_BYTES: usize = 120;
const MAX_COLUMNS: usize = 20;
/// Two files with fewer fields may agree by chance.
const MIN_FIELDS_OF_A_COPY: usize = 3;

/// By its folded spelling, each label with its value. A label with two different values has none.
#[derive(Default)]
pub(in super::super) struct Fields(IndexMap<String, (String, Option<String>)>);

impl Fields {
    pub(in super::super) fn of(text: &str) -> Self {
        let mut fields = Self::default();
        for (label, value) in text.lines().filter(|_| text.len() <= MAX_FILE_BYTES).flat_map(labelled) {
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
            let is_value = |text: &str| Figure::of(text).is_some() || cells::day(text, None).is_some();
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

/// The pattern, such as `invoices/*`, that covers every file of the same form as `sample`, if there are enough.
pub(in super::super) fn pattern(shelf: &Shelf, documents: &[String], sample: &Fields) -> Option<String> {
    let is_alike = |name: &&String| shelf.open(name).is_ok_and(|content| Fields::of(&content.text).are_like(sample));
    let alike: Vec<_> = documents.par_iter().filter(is_alike).collect();
    // The names are sorted, so the first and the last share the least.
    let (first, last) = (alike.first().filter(|_| alike.len() >= MIN_FILES)?, alike.last()?);
    let shared: String = first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    // A whole folder, so that a file there that cannot be read is named, whatever it is called.
    Some(match shared.rfind('/') {
        Some(end) => format!("{}*", &shared[..=end]),
        None => "*".into(),
    })
}

impl Table<'_> {
    /// The files that match `pattern`. `unserved` are those of the folder that are no documents.
    pub(in super::super) fn of_files(
        shelf: &Shelf,
        pattern: &str,
        documents: &[String],
        unserved: &[String],
    ) -> Result<Self, String> {
        let matcher = wildmatch::WildMatch::new_case_insensitive(pattern);
        let read = |name: &'_ String| (name.clone(), shelf.open(name).map(|content| Fields::of(&content.text)));
        let files: Vec<_> = documents.par_iter().filter(|name| matcher.matches(name)).map(read).collect();
        let mut labels = IndexMap::new();
        for (key, (label, _)) in files.iter().flat_map(|(_, fields)| fields).flat_map(|fields| &fields.0) {
            labels.entry(key).or_insert((label, 0)).1 += 1;
        }
        let most = labels
            .values()
            .map(|(_, count)| *count)
            .max()
            .ok_or(format!("No file like {pattern} has labelled lines."))?;
        labels.retain(|_, (_, count)| 5 * *count >= most);
        labels.sort_by_key(|_, (_, count)| 2 * *count < most);
        labels.truncate(MAX_COLUMNS);
        let usual: Vec<_> = labels.iter().filter(|(_, (_, count))| 2 * count >= most).map(|(key, _)| *key).collect();
        let mut unused: Vec<_> = unserved.iter().filter(|entry| matcher.matches(entry)).cloned().collect();
        let mut rows = vec![["file"].into_iter().chain(labels.values().map(|it| &**it.0)).map(str::to_owned).collect()];
        let mut originals = std::collections::HashMap::new();
        for (name, fields) in &files {
            match fields {
                Ok(Fields(fields))
                    if 2 * usual.iter().filter(|key| fields.contains_key(**key)).count() >= usual.len() =>
                {
                    let cells =
                        labels.keys().map(|key| fields.get(*key).and_then(|it| it.1.clone()).unwrap_or_default());
                    let cells: Vec<_> = cells.collect();
                    let may_be_a_copy = cells.iter().filter(|cell| !cell.is_empty()).count() >= MIN_FIELDS_OF_A_COPY;
                    match *originals.entry(cells.clone()).or_insert(name) {
                        original if original != name && may_be_a_copy => {
                            unused.push(format!("{name} (the same values as {original})"))
                        }
                        _ => rows.push([name.clone()].into_iter().chain(cells).collect()),
                    }
                }
                Ok(_) => unused.push(format!("{name} (another form)")),
                Err(cause) => unused.push(format!("{name} ({cause})")),
            }
        }
        let header = csv::StringRecord::from(Vec::clone(&rows[0]));
        let text = records::written(rows.into_iter(), b'\t').into();
        Ok(Self {
            name: pattern.to_owned(),
            text,
            separator: b'\t',
            header,
            top: 1,
            may_have_totals: false,
            unused_files: Some(unused),
        })
    }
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
        assert_eq!(Fields::of("Total: 1\nTOTAL: 2").0["total"].1, None);
    }
}
