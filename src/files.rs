//! Reading and writing users' files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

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

/// Parses a TOML file of ours. Its `format` is looked at first, since a newer file may have keys that are unknown here.
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, known_format: i64) -> Result<T, String> {
    let explain = |error: toml::de::Error| error.to_string().trim_end().to_owned();
    let table: toml::Table = toml::from_str(text).map_err(explain)?;
    if table.get("format").and_then(toml::Value::as_integer).is_some_and(|format| format != known_format) {
        return Err(format!("this jevex reads format = {known_format}; upgrade jevex to read this file"));
    }
    toml::from_str(text).map_err(explain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_file_asks_for_an_upgrade_whatever_else_it_holds() {
        let read = parse_toml::<std::collections::HashMap<String, i64>>;
        assert!(read("format = 2\nnew = 'key'", 1).unwrap_err().contains("upgrade"));
        assert!(read("format = 1\nnew = 'key'", 1).unwrap_err().contains("line 2"));
    }
}
