//! Reads a chat model's choice among lettered options.

use serde_json::Value;

const THOUGHT: [&str; 2] = ["<think>", "</think>"];
/// A letter that comes later than this follows words that have already settled it.
const OPENING_TOKENS: usize = 4;

pub(super) struct Reading {
    /// One for each option.
    pub(super) probabilities: Vec<f64>,
    /// False if the service gave no log-probabilities, so that all that is known is which letter was written.
    pub(super) is_weighed: bool,
}

pub(super) fn after_thinking(text: &str) -> &str {
    match text.rsplit_once(THOUGHT[1]) {
        Some((_, answer)) => answer.trim(),
        None if text.trim_start().starts_with(THOUGHT[0]) => "",
        None => text.trim(),
    }
}

/// `tokens` is the `logprobs.content` of the reply. `None` if nothing points to one of the `count` options.
pub(super) fn read(text: &str, tokens: &Value, count: usize) -> Option<Reading> {
    let written = written_letter(after_thinking(text)).filter(|at| *at < count);
    let tokens = tokens.as_array().map_or(&[][..], Vec::as_slice);
    let start = tokens.iter().rposition(|token| spelling(token).contains(THOUGHT[1])).map_or(0, |at| at + 1);
    let mut opening = tokens[start..].iter().filter(|token| !spelling(token).trim().is_empty()).take(OPENING_TOKENS);
    let token = opening.find(|token| written.is_none() || letter(spelling(token)) == written);
    match token.and_then(|token| weighed(&token["top_logprobs"], count)) {
        Some(probabilities) => Some(Reading { probabilities, is_weighed: true }),
        None => written.map(|written| Reading {
            probabilities: (0..count).map(|at| f64::from(at == written)).collect(),
            is_weighed: false,
        }),
    }
}

/// What the model would spend on other words is shared out evenly, so that it counts as doubt.
fn weighed(rivals: &Value, count: usize) -> Option<Vec<f64>> {
    // Some services list only the token that was written, with a made-up certainty.
    let rivals = rivals.as_array().filter(|rivals| rivals.len() > 1)?;
    let mut weights = vec![0.0; count];
    for rival in rivals {
        if let Some(weight) = letter(spelling(rival)).and_then(|at| weights.get_mut(at)) {
            *weight += rival["logprob"].as_f64().map_or(0.0, |log| log.min(0.0).exp());
        }
    }
    let total: f64 = weights.iter().sum();
    let share = (1.0 - total).max(0.0) / count as f64;
    (total > 0.0).then(|| weights.iter().map(|weight| (weight + share) / total.max(1.0)).collect())
}

/// The letter that opens a reply or follows a label such as `Answer:`. In "A good choice" it is a word, and none.
fn written_letter(text: &str) -> Option<usize> {
    let first = |text: &str| letter(text.trim_start().split(['.', ')', ':', ',', '\n']).next()?);
    first(text).or_else(|| first(text.split_once(':')?.1))
}

fn letter(token: &str) -> Option<usize> {
    match token.trim_matches(|c: char| !c.is_alphanumeric()).as_bytes() {
        [letter @ b'A'..=b'Z'] => Some(usize::from(letter - b'A')),
        _ => None,
    }
}

fn spelling(token: &Value) -> &str {
    token["token"].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn token(text: &str, rivals: &[(&str, f64)]) -> Value {
        let rivals: Vec<_> = rivals.iter().map(|(token, p)| json!({ "token": token, "logprob": p.ln() })).collect();
        json!({ "token": text, "top_logprobs": rivals })
    }

    #[test]
    fn a_written_letter_alone_is_a_pick_with_no_weight() {
        for text in ["B", " B.", "**B**", "(B) no", "Answer: B", "<think>A, or C?</think>\n\nB"] {
            let reading = read(text, &Value::Null, 3).unwrap();
            assert_eq!((reading.probabilities, reading.is_weighed), (vec![0.0, 1.0, 0.0], false), "{text}");
        }
        for text in ["", "D", "A good question", "<think>B", "Both"] {
            assert!(read(text, &Value::Null, 3).is_none(), "{text}");
        }
        assert!(!read("B", &json!([token("B", &[("B", 1.0)])]), 3).unwrap().is_weighed);
    }

    #[test]
    fn spellings_of_a_letter_add_up_and_other_words_count_as_doubt() {
        let answer = token("B", &[("B", 0.5), (" B", 0.1), ("A", 0.2), ("The", 0.15), ("Z", 0.05)]);
        let thought = token("A", &[("A", 0.9), ("B", 0.1)]);
        for (text, tokens) in [
            ("B", json!([answer])),
            ("B", json!([token("<think>", &[]), thought, token("</think>", &[]), token("\n", &[]), answer])),
            ("Answer: B", json!([token("Answer", &[]), token(":", &[]), answer])),
        ] {
            let reading = read(text, &tokens, 2).unwrap();
            assert!(reading.is_weighed && (reading.probabilities[1] - 0.7).abs() < 1e-9, "{tokens}");
        }
        let rambling = read("The state", &json!([token("The", &[("The", 0.98), ("A", 0.02)])]), 2).unwrap();
        assert!((rambling.probabilities[0] - 0.51).abs() < 1e-9);
    }
}
