//! Cuts text into passages and ranks them for a query, by BM25.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use memchr::memmem::FinderRev;
use unicode_segmentation::UnicodeSegmentation;

use super::terms::Terms;

/// The most bytes in a passage: a few paragraphs, or a short table.
const PASSAGE_BYTES: usize = 700;
/// Breaks from the widest down, each with how many of its bytes end a passage.
static BREAKS: LazyLock<[(FinderRev<'_>, usize); 6]> = LazyLock::new(|| {
    [("\n#", 1), ("\n\n", 2), ("\n", 1), (". ", 2), ("。", 3), (" ", 1)]
        .map(|(mark, kept)| (FinderRev::new(mark), kept))
});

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
        let has_heading = memchr::memchr(b'#', window.as_bytes()).is_some();
        let cut = BREAKS[usize::from(!has_heading)..]
            .iter()
            .filter_map(|(mark, kept)| Some(mark.rfind(window)? + kept))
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

/// The first part of `text` that has at most `bytes`. It ends with a sentence or a record if it can, since a PDF breaks
/// its lines and pages anywhere.
pub(crate) fn first_part(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let window = &text[..text.floor_char_boundary(bytes.max(char::MAX_LEN_UTF8))];
    let after = |mark: &&str| Some(window.rfind(mark)? + mark.len()).filter(|end| *end > bytes / 2);
    &window[..[".\n", "|\n", "。", "},", ". ", "\n\n", "\n", " "].iter().find_map(after).unwrap_or(window.len())]
}

/// The sentences, rows and items of a text, whatever lines they are broken into.
pub(crate) fn sentences(text: &str) -> Vec<Range<usize>> {
    let (mut joined, mut is_open) = (String::with_capacity(text.len()), false);
    for line in text.split_inclusive('\n') {
        let goes_on = line.starts_with(char::is_alphanumeric) || line.starts_with('(');
        if goes_on && is_open {
            joined.replace_range(joined.len() - 1.., " ");
        }
        joined += line;
        is_open = !line.trim().is_empty() && !line.starts_with(['#', '|']);
    }
    let sentences = joined.split_sentence_bound_indices().filter(|(_, sentence)| !sentence.trim().is_empty());
    let within =
        |(start, sentence): (usize, &str)| split(sentence).into_iter().map(move |it| start + it.start..start + it.end);
    sentences.flat_map(within).collect()
}

/// Ranks passages in one pass, and keeps only those that share a word with the query.
pub(crate) struct Ranking<T> {
    query: Arc<Terms>,
    buffer: Vec<u8>,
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
        Self::of(Terms::of(text).into())
    }

    fn of(query: Arc<Terms>) -> Self {
        Self { holders: vec![0; query.count], query, buffer: Vec::new(), passages: 0, words: 0, matches: Vec::new() }
    }

    /// An empty ranking for the same query, for another thread to fill.
    pub(crate) fn sibling<U>(&self) -> Ranking<U> {
        Ranking::of(self.query.clone())
    }

    pub(crate) fn followed_by(mut self, sibling: Self) -> Self {
        self.holders.iter_mut().zip(sibling.holders).for_each(|(own, more)| *own += more);
        self.matches.extend(sibling.matches);
        Self { passages: self.passages + sibling.passages, words: self.words + sibling.words, ..self }
    }

    /// Counts one passage, made of `parts`.
    pub(crate) fn add(&mut self, parts: &[&str], item: T) {
        let mut counts: Vec<(usize, u32)> = Vec::new();
        let mut count = |index: usize| match counts.iter_mut().find(|(seen, _)| *seen == index) {
            Some((_, count)) => *count += 1,
            None => {
                counts.push((index, 1));
                self.holders[index] += 1;
            }
        };
        let words = parts.iter().map(|part| self.query.scan(part, &mut self.buffer, &mut count) as u32).sum();
        self.passages += 1;
        self.words += u64::from(words);
        if !counts.is_empty() {
            self.matches.push(Match { item, words, counts });
        }
    }

    /// As [`best`](Self::best), with scores that can be set beside others: about 1 for a passage that has every word.
    pub(crate) fn shares(self) -> Vec<(f64, T)> {
        let whole: f64 = (0..self.holders.len()).map(|index| self.rarity(index)).sum();
        let mut ranked = self.best();
        ranked.iter_mut().for_each(|(score, _)| *score /= whole);
        ranked
    }

    fn rarity(&self, index: usize) -> f64 {
        let holders = f64::from(self.holders[index]);
        ((f64::from(self.passages) - holders + 0.5) / (holders + 0.5)).ln_1p()
    }

    /// The matching items with their scores, best first, and in their own order on a tie.
    pub(crate) fn best(self) -> Vec<(f64, T)> {
        const SATURATION: f64 = 1.2;
        const LENGTH_WEIGHT: f64 = 0.75;
        let rarities: Vec<_> = (0..self.holders.len()).map(|index| self.rarity(index)).collect();
        let average = self.words as f64 / f64::from(self.passages);
        let score = |found: &Match<T>| -> f64 {
            let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * f64::from(found.words) / average;
            let weigh = |&(index, count): &(usize, u32)| {
                let count = f64::from(count);
                rarities[index] * count * (SATURATION + 1.0) / (count + SATURATION * length)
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
