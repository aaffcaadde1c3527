//! Finds a word among the rows of a fixed table, as each word of each text must be.

use std::collections::HashMap;

/// A row is folded words with a space between them, such as the names of one month.
pub(crate) struct WordTable(HashMap<&'static str, Vec<usize>, foldhash::fast::FixedState>);

impl WordTable {
    pub(crate) fn of(rows: impl IntoIterator<Item = &'static str>) -> Self {
        let mut table = Self(HashMap::default());
        for (at, row) in rows.into_iter().enumerate() {
            for word in row.split(' ') {
                let rows = table.0.entry(word).or_default();
                rows.push(at);
                rows.dedup();
            }
        }
        table
    }

    /// Each row that holds a word which is folded already.
    pub(crate) fn rows(&self, folded: &str) -> &[usize] {
        self.0.get(folded).map_or(&[], Vec::as_slice)
    }

    /// The first row that holds `word`, in any case and with any accents.
    pub(crate) fn row_of(&self, word: &str) -> Option<usize> {
        self.rows(&super::fold(word)).first().copied()
    }
}
