//! Finds the words of a query in a text, whatever their case, accents and endings.

use aho_corasick::{AhoCorasick, Input, MatchKind};
use indexmap::IndexSet;

use super::{STEM_LETTERS, fold};

pub(super) struct Terms {
    /// It has no patterns only past its own limit of billions of states.
    patterns: Option<AhoCorasick>,
    /// For each pattern, the number of its term.
    numbers: Vec<usize>,
    pub(super) count: usize,
}

impl Terms {
    pub(super) fn of(query: &str) -> Self {
        let mut spaced_query = Vec::new();
        spaced(query, &mut spaced_query);
        let terms: IndexSet<_> =
            String::from_utf8_lossy(&spaced_query).split_whitespace().flat_map(spellings).collect();
        let numbers = terms.iter().enumerate().flat_map(|(number, all)| all.iter().map(move |_| number)).collect();
        let patterns = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(terms.iter().flatten()).ok();
        Self { patterns, numbers, count: terms.len() }
    }

    /// Tells `found` the number of each term that `text` holds, and gives its length in words. `buffer` is spare room.
    pub(super) fn scan(&self, text: &str, buffer: &mut Vec<u8>, mut found: impl FnMut(usize)) -> usize {
        spaced(text, buffer);
        let mut at = 0;
        // Neighbours share a space or a character, so each search begins inside the last match.
        while let Some(hit) = self.patterns.as_ref().and_then(|all| all.find(Input::new(buffer).range(at..))) {
            found(self.numbers[hit.pattern().as_usize()]);
            at = hit.start() + 1;
        }
        let starts = buffer
            .iter()
            .zip(&buffer[1..])
            .map(|(before, byte)| u32::from((*before == b' ') & (*byte != b' ') | (*byte >= 0xe3)));
        starts.sum::<u32>() as usize
    }
}

/// The folded text with a space at each end, and for everything but letters and digits.
fn spaced(text: &str, buffer: &mut Vec<u8>) {
    buffer.clear();
    buffer.push(b' ');
    if text.is_ascii() {
        buffer.extend(text.bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte | 0x20 } else { b' ' }));
    } else {
        let mut was_unspaced = false;
        for c in fold(text).chars().map(|c| if c.is_alphanumeric() { c } else { ' ' }) {
            if std::mem::replace(&mut was_unspaced, is_unspaced(c)) != is_unspaced(c) {
                buffer.push(b' ');
            }
            buffer.extend(c.encode_utf8(&mut [0; 4]).bytes());
        }
    }
    buffer.push(b' ');
}

/// Thai, Lao, Khmer, kana and Han, which put no space between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The terms of one word, each as the patterns that stand for it.
fn spellings(word: &str) -> Vec<Vec<String>> {
    let letters: Vec<_> = word.chars().collect();
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
    match singular.chars().count() {
        _ if word.starts_with(is_unspaced) => {
            letters.windows(letters.len().min(2)).map(|pair| vec![pair.iter().collect()]).collect()
        }
        _ if word.contains(|c: char| c.is_ascii_digit()) => vec![vec![format!(" {word} ")]],
        STEM_LETTERS.. => vec![vec![format!(" {}", letters[..STEM_LETTERS].iter().collect::<String>())]],
        ..3 => vec![vec![format!(" {word} ")]],
        _ => vec![vec![format!(" {singular} "), format!(" {singular}s ")]],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_in_any_script_and_never_inside_another() {
        for (query, text, hits) in [
            ("fees", "A FEE, fees; coffee", 2),
            ("Kündigung", "KUNDIGUNGSFRIST", 1),
            ("доставка", "Срок доставки", 1),
            ("会议时间", "下次会议的时间是PM3", 2),
            ("a a 12", "a a 120 12", 3),
        ] {
            let mut found = 0;
            Terms::of(query).scan(text, &mut Vec::new(), |_| found += 1);
            assert_eq!(found, hits, "{query}");
        }
    }
}
