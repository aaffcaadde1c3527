//! Parts an answer into prose and the cells of its JSON or CSV, whose commas and quotation marks are no prose.

use serde_json::Value;

pub(super) enum Piece {
    Prose(String),
    Cell(String),
    /// A key or a column's name, which the writer may choose.
    Heading(String),
}

pub(super) fn pieces(text: &str) -> Vec<Piece> {
    let (mut pieces, mut rest, mut prose) = (Vec::new(), text, String::new());
    while let Some(start) = rest.find(['{', '[']) {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        // "[12]" and "[1,200]" are as likely prose.
        let value = values
            .next()
            .and_then(Result::ok)
            .filter(|it| text.trim().len() == values.byte_offset() || it.to_string().contains('"'));
        prose += &rest[..start + usize::from(value.is_none())];
        rest = &rest[start + value.as_ref().map_or(1, |_| values.byte_offset())..];
        value.iter().for_each(|value| add_json(value, &mut pieces));
    }
    prose += rest;
    let (lines, mut kept): (Vec<_>, _) = (prose.lines().collect(), String::new());
    let mut at = 0;
    while at < lines.len() {
        let separator = [',', ';', '\t'].into_iter().find(|it| is_record(lines[at], *it));
        let rows = separator.map_or(Vec::new(), |it| rows(&lines[at..], it));
        for (n, row) in rows.iter().enumerate() {
            let is_header = n == 0 && rows.len() > 1 && !lines[at].contains(|c: char| c.is_ascii_digit());
            pieces.extend(row.iter().cloned().map(if is_header { Piece::Heading } else { Piece::Cell }));
        }
        kept.extend([if rows.is_empty() { lines[at] } else { "" }, "\n"]);
        at += rows.len().max(1);
    }
    pieces.insert(0, Piece::Prose(kept));
    pieces
}

fn add_json(value: &Value, pieces: &mut Vec<Piece>) {
    match value {
        Value::Object(entries) => {
            for (key, value) in entries {
                pieces.push(Piece::Heading(key.clone()));
                add_json(value, pieces);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| add_json(item, pieces)),
        Value::String(text) => pieces.push(Piece::Cell(text.clone())),
        Value::Number(number) => pieces.push(Piece::Cell(number.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

/// In prose, a comma has a space after it or digits on both sides.
fn is_record(line: &str, separator: char) -> bool {
    let parts: Vec<_> = line.trim().split(separator).collect();
    let is_tight = |pair: &[&str]| {
        let (before, after) = (pair[0].chars().next_back(), pair[1].chars().next());
        let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
        after.is_some_and(|c| c.is_alphanumeric() || (c == '"' && pair[1].len() > 1 && !pair[1][1..].starts_with(' ')))
            && !(is_digit(before) && is_digit(after))
    };
    parts.windows(2).any(is_tight)
}

/// The leading lines that have as many cells as the first.
fn rows(lines: &[&str], separator: char) -> Vec<Vec<String>> {
    let cells = |line: &&str| {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).delimiter(separator as u8).from_reader(line.trim().as_bytes());
        Some(reader.records().next()?.ok()?.iter().map(str::to_owned).collect::<Vec<_>>())
    };
    let width = lines.first().and_then(cells).map(|row| row.len());
    lines.iter().map_while(cells).take_while(|row| Some(row.len()) == width).collect()
}
