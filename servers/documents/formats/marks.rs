//! How text that is raised, struck out or only a comment is written, so that it joins no figure beside it.

use std::borrow::Cow;

const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻";
const LOWERED: &str = "₀₁₂₃₄₅₆₇₈₉₊₋";
const STRUCK: &str = "[struck out: ";
pub(super) const COMMENT: &str = "[comment: ";
const NOTE: &str = "[note ";

fn shifted(text: &str, forms: &str) -> Option<String> {
    let form = |c: char| forms.chars().nth("0123456789+-".find(if c == '−' { '-' } else { c })?);
    text.chars().map(|c| if c == ' ' { Some(c) } else { form(c) }).collect()
}

pub(super) fn raised(text: &str) -> String {
    match shifted(text, RAISED) {
        Some(small) => small,
        // Endings such as "th", and signs such as "*".
        None if !text.contains(|c: char| c.is_ascii_digit()) && text.trim().chars().count() != 1 => text.to_owned(),
        None if !text.contains(char::is_alphanumeric) => text.to_owned(),
        None => format!("^({text})"),
    }
}

pub(super) fn lowered(text: &str) -> String {
    shifted(text, LOWERED).unwrap_or_else(|| text.to_owned())
}

pub(super) fn struck(text: &str) -> String {
    if text.trim().is_empty() {
        return text.to_owned();
    }
    let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    format!("{}{STRUCK}{}]{}", &text[..start], &text[start..end], &text[end..])
}

pub(super) fn comment(text: &str) -> String {
    format!(" {COMMENT}{}]", text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub(super) fn note(number: usize) -> String {
    format!("{NOTE}{number}]")
}

/// Joins the lines of a cell. A bare space would make one number of two.
pub(super) fn join(text: &mut String, line: &str) {
    let (line, is_digit) = (line.trim(), |c: char| c.is_ascii_digit());
    if !text.is_empty() && !line.is_empty() {
        text.push_str(if text.ends_with(is_digit) && line.starts_with(is_digit) { "; " } else { " " });
    }
    text.push_str(line);
}

/// What a cell says without its asides and footnote marks.
pub(in super::super) fn unmarked(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| matches!(byte, b'[' | b'^' | b'*' | b'~' | 0x80..)) {
        return text.into();
    }
    // East Asian keyboards type digits and signs at full width.
    let narrow =
        |c: char| char::from_u32(u32::from(c).wrapping_sub(0xfee0)).filter(char::is_ascii_graphic).unwrap_or(c);
    let mut rest: String = text.chars().map(|c| if c == '￥' { '¥' } else { narrow(c) }).collect();
    for (open, close) in [(STRUCK, "]"), (COMMENT, "]"), (NOTE, "]"), ("^(", ")"), ("~~", "~~")] {
        let mut from = 0;
        while let Some(start) = rest[from..].find(open).map(|at| from + at)
            && let Some(length) = rest[start + open.len()..].find(close)
        {
            let end = start + open.len() + length + close.len();
            // A space keeps the neighbours apart, and two would part a line into cells.
            let (before, after) =
                (rest[..start].trim_end_matches(' ').len(), rest.len() - rest[end..].trim_start_matches(' ').len());
            rest.replace_range(before..after, " ");
            from = before;
        }
    }
    let bare = rest.trim_end_matches(|c: char| RAISED.contains(c) || "*†‡ ".contains(c));
    // 10⁶ and m² are no footnotes.
    let is_power = rest[bare.len()..].starts_with(|c| RAISED.contains(c))
        && ["10", "m"]
            .iter()
            .any(|base| bare.strip_suffix(base).is_some_and(|it| !it.ends_with(char::is_alphanumeric)));
    // Nor are the cents of a price such as $19⁹⁹.
    let is_cents = bare.ends_with(|c: char| c.is_ascii_digit())
        && rest[bare.len()..].chars().filter(|c| RAISED.contains(*c)).count() > 1;
    if is_power || is_cents { rest.trim() } else { bare.trim() }.to_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_read_without_its_marks() {
        for (marked, bare) in [
            (format!("{}950", struck("900 ")), "950"),
            (format!("740{}", raised("1")), "740"),
            (format!("740{}{}", raised("a"), comment("or 800")), "740"),
            (format!("12 EUR{}*", note(3)), "12 EUR"),
            ("￥１２．５".into(), "¥12.5"),
            (format!("10{}", raised("6")), "10⁶"),
            (format!("3{} May", raised("rd")), "3rd May"),
        ] {
            assert_eq!(unmarked(&marked), bare);
        }
    }
}
