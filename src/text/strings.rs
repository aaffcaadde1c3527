//! Small operations on text that several modules share.

use std::ops::Range;

use heck::ToSnakeCase;
use serde_json::Value;

/// Replaces each `{name}` that `value` knows. It takes one pass, so a value stays text.
pub(crate) fn fill_with(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([value.as_str(), rest]),
            None => filled.extend(["{", part]),
        }
    }
    filled
}

pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    fill_with(template, |name| values.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned()))
}

/// A value as a person would write it: text unquoted, and a list as `1, 2 and 3`.
pub(crate) fn spoken(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(spoken).collect();
            let last = items.pop().unwrap_or_default();
            if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
        }
        other => other.to_string(),
    }
}

/// At most `bytes` of `text`, with a mark if that is not all.
pub(crate) fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}[…]", &text[..text.floor_char_boundary(bytes)])
}

/// Puts a space before every line but the first, and drops blank lines. A space costs a model
/// almost no tokens, since it joins the next word.
pub(crate) fn indent(text: &str) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n ")
}

/// Where a text has something between quotation marks or backticks.
pub(crate) fn quoted(text: &str) -> Vec<Range<usize>> {
    const PAIRS: [(&str, &str); 6] =
        [("\"“”„", "\"“”"), ("`", "`"), ("'‘‚", "'’‘"), ("«»", "«»"), ("「", "」"), ("『", "』")];
    // Within or after a word, a single mark is an apostrophe, and a double one stands for inches.
    let is_in_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{3000}');
    let (mut spans, mut at) = (Vec::new(), 0);
    let mut unclosed = [false; PAIRS.len()];
    while let Some(mark) = text[at..].chars().next() {
        let follows_word = is_in_word(text[..at].chars().next_back());
        at += mark.len_utf8();
        let pair = PAIRS.iter().position(|(opening, _)| opening.contains(mark));
        let Some(pair) = pair.filter(|pair| !follows_word && !unclosed[*pair]) else { continue };
        let mut closers = text[at..].match_indices(|c| PAIRS[pair].1.contains(c));
        let is_apostrophe = |end: usize| mark_is_single(mark) && is_in_word(text[end..].chars().next());
        match closers.find(|(length, closer)| !is_apostrophe(at + length + closer.len())) {
            Some((length, closer)) => {
                spans.push(at..at + length);
                at += length + closer.len();
            }
            None => unclosed[pair] = true,
        }
    }
    spans
}

fn mark_is_single(mark: char) -> bool {
    "'‘‚".contains(mark)
}

/// `text` exactly as it is, between two lines of more backticks than it has in a row, so that it cannot end its own block.
pub(crate) fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}{}{fence}", if text.ends_with('\n') { "" } else { "\n" })
}

/// The lower-case words of an identifier such as `repo_path` or `pageURL`.
pub(crate) fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split_terminator('_').map(str::to_owned).collect()
}

/// The number of the line that holds the byte at `offset`.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// An error with all its causes, on one line.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}

pub(crate) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_template() {
        assert_eq!(fill("{a} {b} {c} {", &[("a", "{b}"), ("b", "2")]), "{b} 2 {c} {");
    }
}
