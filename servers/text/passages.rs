//! Cuts text into passages and ranks them for a query, by BM25.

use std::collections::HashMap;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::fold;

/// The most bytes in a passage: a few paragraphs, or a short table.
const PASSAGE_BYTES: usize = 700;
/// Words count as the same if they share this many first letters, in any language.
const STEM_LETTERS: usize = 5;

/// Consecutive ranges that cover `text`, cut at the widest break that is near.
pub(crate) fn split(text: &str) -> Vec<Range<usize>> {
    split_within(text, PASSAGE_BYTES)
}

/// The same, with passages of at most `bytes`.
pub(crate) fn split_within(text: &str, bytes: usize) -> Vec<Range<usize>> {
    let bytes = bytes.clamp(char::MAX_LEN_UTF8, PASSAGE_BYTES);
    let mut passages = Vec::new();
    let mut start = 0;
    while text.len() - start > bytes {
        let window = &text[start..text.floor_char_boundary(start + bytes)];
        let cut = [("\n#", 1), ("\n\n", 2), ("\n", 1), (". ", 2), ("。", 3), (" ", 1)]
            .iter()
            .filter_map(|(mark, kept)| Some(window.rfind(mark)? + kept))
            .find(|cut| *cut > bytes / 3)
            .unwrap_or(window.len());
        passages.push(start..start + cut);
        start += cut;
    }
    if start < text.len() {
        passages.push(start..text.len());
    }
    passages
}

fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(['_', '.', '\'', '’']).flat_map(str::unicode_words).map(|word| {
        let word = fold(word);
        if word.contains(|c: char| c.is_ascii_digit()) {
            return word;
        }
        let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&word);
        singular.chars().take(STEM_LETTERS).collect()
    })
}

/// Ranks passages in one pass, and keeps only those that share a word with the query.
pub(crate) struct Ranking<T> {
    query: HashMap<String, usize>,
    /// For each query term, the number of passages that hold it.
    holders: Vec<u32>,
    passages: u32,
    words: u64,
    matches: Vec<Match<T>>,
}

struct Match<T> {
    item: T,
    words: u32,
    counts: Vec<(usize, u32)>,
}

impl<T> Ranking<T> {
    pub(crate) fn new(text: &str) -> Self {
        let mut query = HashMap::new();
        for term in terms(text) {
            let next = query.len();
            query.entry(term).or_insert(next);
        }
        Self { holders: vec![0; query.len()], query, passages: 0, words: 0, matches: Vec::new() }
    }

    /// Counts one passage, made of `parts`.
    pub(crate) fn add(&mut self, parts: &[&str], item: T) {
        let mut counts: Vec<(usize, u32)> = Vec::new();
        let mut words = 0;
        for term in parts.iter().flat_map(|part| terms(part)) {
            words += 1;
            let Some(&index) = self.query.get(&term) else { continue };
            match counts.iter_mut().find(|(seen, _)| *seen == index) {
                Some((_, count)) => *count += 1,
                None => {
                    counts.push((index, 1));
                    self.holders[index] += 1;
                }
            }
        }
        self.passages += 1;
        self.words += u64::from(words);
        if !counts.is_empty() {
            self.matches.push(Match { item, words, counts });
        }
    }

    /// The matching items with their scores, best first, and in their own order on a tie.
    pub(crate) fn best(self) -> Vec<(f64, T)> {
        const SATURATION: f64 = 1.2;
        const LENGTH_WEIGHT: f64 = 0.75;
        let total = f64::from(self.passages);
        let average = self.words as f64 / total;
        let score = |found: &Match<T>| -> f64 {
            let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * f64::from(found.words) / average;
            let weigh = |&(index, count): &(usize, u32)| {
                let (holders, count) = (f64::from(self.holders[index]), f64::from(count));
                let rarity = ((total - holders + 0.5) / (holders + 0.5)).ln_1p();
                rarity * count * (SATURATION + 1.0) / (count + SATURATION * length)
            };
            found.counts.iter().map(weigh).sum()
        };
        let mut ranked: Vec<_> = self.matches.into_iter().map(|m| (score(&m), m.item)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_cover_any_text_exactly() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["word ", "é", "語", "。", "\n", "\n\n", "\n# ", ". ", "xxxxxxxxxx"];
        for _ in 0..200 {
            let kinds = random.usize(1..=pieces.len());
            let text: String = (0..random.usize(..900)).map(|_| pieces[random.usize(..kinds)]).collect();
            let passages = split(&text);
            assert!(passages.iter().all(|passage| (1..=PASSAGE_BYTES).contains(&passage.len())));
            assert_eq!(passages.into_iter().map(|range| &text[range]).collect::<String>(), text);
        }
    }

    #[test]
    fn rare_words_outrank_common_ones_whatever_their_case_or_ending() {
        let mut ranking = Ranking::new("the cafe fees");
        for text in ["the hall", "the CAFÉ fee", "the yard", "nothing"] {
            ranking.add(&[text], text);
        }
        let order: Vec<_> = ranking.best().into_iter().map(|(_, text)| text).collect();
        assert_eq!(order, ["the CAFÉ fee", "the hall", "the yard"]);
    }
}
