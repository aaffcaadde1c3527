//! Rewrites the text of an RTF file as it looks, as `runs` does for Microsoft's other formats.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::super::marks;
use super::runs::{Height, Look};

/// A control word with its number, a control symbol, a brace, or text.
static PIECE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s-u)(?:\\\*)?\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+").ok());

#[derive(Clone, Copy, Default)]
struct Group {
    look: Look,
    is_comment: bool,
    /// Whether it holds data, such as a picture or the table of fonts.
    is_data: bool,
}

pub(super) fn reveal(source: &[u8]) -> Vec<u8> {
    let (mut shown, mut outer, mut group, mut at) = (Vec::new(), Vec::new(), Group::default(), 0);
    while let Some(found) = PIECE.as_ref().and_then(|piece| piece.captures_at(source, at)) {
        let mut piece = found.get_match().as_bytes();
        let number = found.get(2).and_then(|number| str::from_utf8(number.as_bytes()).ok()?.parse::<i64>().ok());
        at = found.get_match().end();
        let word = found.get(1).map_or(&b""[..], |word| word.as_bytes());
        match (word, piece) {
            (b"", b"{") => {
                outer.push(group);
                group.is_comment = false;
            }
            (b"", b"}") => {
                if group.is_comment {
                    shown.push(b']');
                }
                group = outer.pop().unwrap_or_default();
            }
            (b"annotation", _) => {
                group = Group { is_comment: true, ..Group::default() };
                shown.extend(format!(" {}", marks::COMMENT).bytes());
                continue;
            }
            (b"bin", _) => {
                at = at.saturating_add(number.unwrap_or(0).max(0) as usize).min(source.len());
                piece = &source[found.get_match().start()..at];
            }
            (b"v", _) => group.look.is_hidden = number != Some(0),
            (b"super" | b"up", _) if number != Some(0) => group.look.height = Height::Raised,
            (b"sub" | b"dn", _) if number != Some(0) => group.look.height = Height::Lowered,
            (b"nosupersub" | b"up" | b"dn" | b"super" | b"sub", _) => group.look.height = Height::Level,
            (b"plain" | b"footnote", _) => group.look = Look::default(),
            (b"pict" | b"fonttbl" | b"stylesheet" | b"listtable" | b"fldinst", _) => group.is_data = true,
            _ if group.is_data => {}
            (b"" | b"u", _) if group.look.is_hidden && piece != b"\\*" => continue,
            (b"", [first, ..]) if *first != b'\\' && group.look.height != Height::Level && piece.is_ascii() => {
                let text = String::from_utf8_lossy(piece).replace(['\r', '\n'], "");
                let text =
                    if group.look.height == Height::Raised { marks::raised(&text) } else { marks::lowered(&text) };
                let spell = |c: char| if c.is_ascii() { c.into() } else { format!("\\u{}?", u32::from(c)) };
                shown.extend(format!("{{\\uc1 {}}}", text.chars().map(spell).collect::<String>()).bytes());
                continue;
            }
            _ => {}
        }
        shown.extend(piece);
    }
    shown
}
