//! The `.env` of the working folder, which may be a stranger's or another program's.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::base::files::read_file;

/// Stands in for `$` during parsing, so that the file cannot copy a key out of the environment.
const DOLLAR: &str = "\u{e000}";

/// The values that the file gives to `names`. Other lines are not even parsed.
pub(super) fn read(path: &Path, names: &[&str]) -> Result<HashMap<String, String>> {
    // A Python environment is often a folder of this name.
    if !path.is_file() {
        return Ok(HashMap::new());
    }
    let text = read_file(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut values = HashMap::new();
    for (line, number) in text.lines().zip(1..) {
        let name = line.split('=').next().and_then(|before| before.split_whitespace().last());
        if line.trim_start().starts_with('#') || !name.is_some_and(|name| names.contains(&name)) {
            continue;
        }
        // The parser's own error would show the line, and with it the key.
        let (name, value) =
            dotenvy::from_read_iter(line.replace('$', DOLLAR).as_bytes()).flatten().next().with_context(|| {
                format!("line {number} of {} is not NAME=value; put a value with spaces in quotes", path.display())
            })?;
        values.insert(name, value.replace(DOLLAR, "$"));
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Vec<(String, String)>> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(".env"), text)?;
        let mut values: Vec<_> = read(&folder.path().join(".env"), &["A", "B"])?.into_iter().collect();
        values.sort();
        Ok(values)
    }

    #[test]
    fn only_the_known_names_are_read_and_nothing_is_substituted() {
        let values =
            parsed("\u{feff}export A = \"x y\" # note\r\n# B=old\r\nOTHER=it's broken\r\nB=${PATH}\r\n").unwrap();
        assert_eq!(values, [("A".into(), "x y".into()), ("B".into(), "${PATH}".into())]);
    }

    #[test]
    fn a_broken_line_is_named_but_not_shown() {
        let message = parsed("\nA=secret 'key").unwrap_err().to_string();
        assert!(message.contains("line 2") && !message.contains("secret"), "{message}");
    }
}
