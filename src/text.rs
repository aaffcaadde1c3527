//! Small operations on text that several modules share.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Reads a user's text file, in UTF-8 or whatever its byte-order mark names.
pub(crate) fn read_file(path: &Path) -> io::Result<String> {
    decode(&std::fs::read(path)?)
}

pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("its encoding is not UTF-8; save it as UTF-8")),
    }
}

/// Writes a file whole or not at all, for its owner alone to read.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device such as /dev/stdout is written to, and not replaced.
    if path.metadata().is_ok_and(|about| !about.is_file()) || path.is_symlink() {
        return std::fs::write(path, bytes);
    }
    let mut partial = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    partial.write_all(bytes)?;
    Ok(partial.persist(path).map(drop)?)
}

/// Where a path leads that a user wrote in `file`: under their home if it begins with `~`, or else beside the file.
pub(crate) fn named_in(file: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => file.with_file_name("").join(path),
    }
}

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

pub(crate) fn steers(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

/// Escapes the characters with which outside text could steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// The same on one line, and with invisible characters escaped too, for text that a person must judge.
pub(crate) fn visible(text: &str) -> String {
    let is_hidden = |c: char| c.is_control() || (!c.is_ascii() && c.escape_debug().len() > 1);
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Where a text has something between double quotation marks or backticks.
pub(crate) fn quoted(text: &str) -> Vec<Range<usize>> {
    let marks: Vec<_> = text.match_indices(['"', '“', '”', '„', '`']).collect();
    marks.chunks_exact(2).map(|pair| pair[0].0 + pair[0].1.len()..pair[1].0).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_template() {
        assert_eq!(fill("{a} {b} {c} {", &[("a", "{b}"), ("b", "2")]), "{b} 2 {c} {");
    }

    #[test]
    fn terminal_escapes_become_text() {
        assert_eq!(printable("a\x1b[2J\r\u{202e}é\n"), "a\\u{1b}[2J\\r\\u{202e}é\n");
    }
}
