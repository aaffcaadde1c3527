//! Reading and writing users' files.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

const SEAL: &str = "\n<!-- jevex ";

/// Reads a user's text file, in UTF-8 or whatever its byte-order mark names.
pub(crate) fn read_file(path: &Path) -> io::Result<String> {
    decode(&std::fs::read(path)?)
}

/// The one place where bytes become text.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, ..) if text.contains('\0') => {
            Err(io::Error::other("it holds NUL bytes, which no text does; save it as UTF-8"))
        }
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("its encoding is not UTF-8; save it as UTF-8")),
    }
}

/// The SHA-256 of a file of any size.
pub(crate) fn digest_of(path: &Path) -> io::Result<String> {
    let (mut reader, mut hash) = (BufReader::with_capacity(1 << 20, std::fs::File::open(path)?), Sha256::new());
    while let block @ [_, ..] = reader.fill_buf()? {
        let length = block.len();
        hash.update(block);
        reader.consume(length);
    }
    Ok(hex::encode(hash.finalize()))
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

/// The same for a file that must be new. If `path` is taken, it gets a number before its ending. It gives the name.
pub(crate) fn create_numbered(path: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    let mut partial = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    partial.write_all(bytes)?;
    let (mut name, mut number) = (path.to_owned(), 1);
    loop {
        match partial.persist_noclobber(&name) {
            Ok(_) => return Ok(name),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => partial = taken.file,
            Err(failure) => return Err(failure.error),
        }
        number += 1;
        name = path.with_extension(number.to_string()).with_added_extension(path.extension().unwrap_or_default());
    }
}

/// Options with which a new file is for its owner alone.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Each folder that it has to make is for its owner alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Where jevex keeps what it can fetch or work out again.
pub(crate) fn cache_folder() -> io::Result<PathBuf> {
    Ok(dirs::cache_dir().ok_or_else(|| io::Error::other("there is no cache folder; set HOME"))?.join("jevex"))
}

/// Where jevex keeps logs and traces.
pub(crate) fn state_folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("jevex"))
}

/// `page` with a last line by which jevex knows it again.
pub(crate) fn sealed(page: &str) -> String {
    format!("{page}{SEAL}{} -->\n", crate::text::digest(page))
}

/// Whether jevex wrote this page, and nobody has edited it.
fn is_sealed(page: &str) -> bool {
    page.rsplit_once(SEAL).is_some_and(|(content, _)| sealed(content) == page)
}

/// Whether writing a page to `path` would lose nothing of the user's.
pub(crate) fn is_replaceable(path: &Path) -> bool {
    !path.is_file() || read_file(path).is_ok_and(|page| page.is_empty() || is_sealed(&page))
}

/// Whether a page has a seal that no longer fits it.
pub(crate) fn is_edited(page: &str) -> bool {
    page.contains(SEAL) && !is_sealed(page)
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
