//! Notices that a service has cut a prompt to fit its window without saying so, as Ollama does.

use serde_json::Value;

/// No service has a window so small that it would keep fewer.
const MIN_KEPT_TOKENS: u64 = 1_024;

/// Whether `read` tokens are too few for the messages in `body`, with any tokenizer.
pub(super) fn is_cut(body: &Value, read: u64) -> bool {
    let texts = || body["messages"].as_array().into_iter().flatten().filter_map(|message| message["content"].as_str());
    let least: u64 = texts().map(least_tokens).sum();
    // What is kept is a window or half of one, so it is next to a power of two.
    let is_a_window = (8..20).any(|power| read.abs_diff(1 << power) <= 8);
    let usual = texts().map(|text| text.len() as u64).sum::<u64>() / 5;
    (read >= MIN_KEPT_TOKENS && 5 * read < 4 * least) || (is_a_window && read < least.max(usual))
}

/// Tokenizers split at least between words, punctuation and groups of three digits.
fn least_tokens(text: &str) -> u64 {
    let kind = |c: &char| (c.is_ascii_digit(), c.is_alphabetic());
    let mut count = 0;
    for word in text.split_whitespace() {
        let letters: Vec<_> = word.chars().collect();
        for run in letters.chunk_by(|a, b| kind(a) == kind(b)) {
            count += match run[0] {
                c if c.is_ascii_digit() || (c.is_alphabetic() && c >= '\u{3000}') => run.len().div_ceil(3),
                c if c.is_alphabetic() => run.len().div_ceil(12),
                // A mark may join the word after it, but not the one before.
                _ => usize::from(run.as_ptr_range().end == letters.as_ptr_range().end),
            };
        }
    }
    count as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_window_is_too_few_and_a_true_count_is_not() {
        // Each line takes at least 12 tokens.
        let text = "The rent for flat 12 is due in May, as agreed.\n".repeat(340);
        let body = serde_json::json!({ "messages": [{ "content": text }] });
        assert!(is_cut(&body, 2_050) && is_cut(&body, 3_000));
        assert!(!is_cut(&body, 4_420) && !is_cut(&body, 0));
    }
}
