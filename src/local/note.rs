//! The line of working that the model writes before it chooses or writes.

use anyhow::Result;

use super::scorer::{Chat, Model, Until};
use crate::text::fill;

const TOKENS: usize = 64;
const STRONG: [&str; 5] = ["×", "x", "*", "/", "÷"];
const WEAK: [&str; 3] = ["+", "-", "−"];

/// A small model writes a formula well, but loses its way in one of several operations. So `first`
/// is added to such a note, with the operation that arithmetic puts first, of those not named in `done`.
pub(super) fn write(model: &mut Model<'_>, chat: &Chat<'_>, first: &str, done: &[&str]) -> Result<String> {
    let note = model.write(chat, Until::Found(end), TOKENS)?.text;
    Ok(with_first_operation(&note, first, done).unwrap_or(note))
}

fn with_first_operation(note: &str, wording: &str, done: &[&str]) -> Option<String> {
    let (name, rest) = note.split_at(note.rfind('=').map_or(0, |at| at + 1));
    let formula = rest.split(". ").next()?.trim_end_matches('.');
    let words: Vec<_> = formula.split_whitespace().collect();
    let terms: Vec<_> = words.split(|word| WEAK.contains(word)).collect();
    // Brackets mostly mean an average, which is one call.
    if terms.len() < 2 || formula.contains('(') || wording.is_empty() {
        return None;
    }
    // One call adds any number of terms, and a model that starts on two of them forgets the rest.
    if words.iter().all(|word| *word == "+" || is_figure(word)) {
        return Some(format!("{name}{formula}."));
    }
    let mut operations: Vec<_> =
        terms.iter().copied().filter(|term| term.iter().any(|word| STRONG.contains(word))).collect();
    if operations.is_empty() && terms.len() > 2 && !words.contains(&"+") {
        operations.push(&words[..terms[0].len() + 1 + terms[1].len()]);
    }
    let is_new = |operation: &String| done.iter().all(|caption| figures(caption) != figures(operation));
    let first = operations.iter().map(|words| words.join(" ")).find(is_new)?;
    Some(format!("{name}{formula}{}", fill(wording, &[("operation", &first)])))
}

fn figures(text: &str) -> Vec<&str> {
    let words = text.split_whitespace().map(|word| word.trim_end_matches(','));
    let mut figures: Vec<_> = words.filter(is_figure).collect();
    figures.sort_unstable();
    figures
}

fn is_figure(word: &&str) -> bool {
    word.trim_start_matches('(').starts_with(|c: char| c.is_ascii_digit())
}

/// Where a note ends: with its line, or before the result of a sum. A result that the model
/// worked out itself would tempt it to skip the calculation.
fn end(text: &str) -> Option<usize> {
    let is_sum = |side: &str| {
        let words: Vec<_> = side.split_whitespace().collect();
        let is_operator = |word| STRONG.contains(word) || WEAK.contains(word);
        words.windows(2).any(|pair| is_operator(&pair[0]) && is_figure(&pair[1]))
            && words.iter().copied().filter(is_figure).count() > 1
    };
    let after_a_sum = |at: &usize| text[..*at].rsplit('=').next().is_some_and(is_sum);
    text.match_indices('=').map(|(at, _)| at).find(after_a_sum).into_iter().chain(text.find('\n')).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_ends_with_its_line_or_before_the_result_of_a_sum() {
        let note = |text: &'static str| end(text).map(|end| text[..end].trim());
        assert_eq!(note("cost = 4 × rate = 4 × 58 = 2"), Some("cost = 4 × rate = 4 × 58"));
        assert_eq!(note("day = 2031-05-16. Done.\naction"), Some("day = 2031-05-16. Done."));
        assert_eq!(note("cost of 2 ferries and 4 nights ="), None);
    }

    #[test]
    fn a_formula_of_several_operations_is_told_its_first() {
        for (note, expected) in [
            ("cost = 6.5 + 4 × 58 GBP.", Some("cost = 6.5 + 4 × 58 GBP > 4 × 58 GBP")),
            ("cost = 2 * 31 + 4 * 58. First 31 + 4.", Some("cost = 2 * 31 + 4 * 58 > 2 * 31")),
            ("3 × 9 + 4 × 58", Some("3 × 9 + 4 × 58 > 4 × 58")),
            ("3 × 9 + 232", None),
            ("99 - 31 - 6", Some("99 - 31 - 6 > 99 - 31")),
            ("cost = 31 + 58 + 6. First 31 + 58.", Some("cost = 31 + 58 + 6.")),
            ("cost = 2 × 4 × 58.", None),
            ("mean = (18 + 21) / 2.", None),
            ("", None),
        ] {
            assert_eq!(with_first_operation(note, " > {operation}", &["Product of 9, 3"]).as_deref(), expected);
        }
    }
}
