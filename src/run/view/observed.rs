//! The URLs, paths, hashes and ids that a run has seen, for the decider to pick instead of anyone retyping.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;
use url::Url;

use crate::catalog::Candidates;
use crate::policy::links;
use crate::text::passages::Ranking;
use crate::text::{Token, fold, quoted, shorten, tokens};
use crate::tools::pieces;

const KINDS: [Candidates; 5] =
    [Candidates::Pages, Candidates::Urls, Candidates::Paths, Candidates::Hashes, Candidates::Ids];
/// Of each kind, from each text.
const KEPT: usize = 48;
/// Of each kind, this many are ranked in one text. The writer reaches the rest.
const MAX_FOUND: usize = 20_000;
const MAX_VALUE_BYTES: usize = 2_000;
const CONTEXT_BYTES: usize = 160;
/// The context of a path begins so if it is known to be a folder.
pub(crate) const FOLDER: &str = "[DIR]";
const ID_ENDINGS: [&str; 7] = ["id", "uuid", "guid", "key", "number", "slug", "ts"];
const PAGE_WORDS: [&str; 8] = ["page", "pages", "p", "pp", "seite", "seiten", "pagina", "paginas"];

/// Values with the words around them.
pub(crate) type Found = IndexMap<String, String>;

/// For each kind, what each text holds: the request first, then the results in their order.
pub(crate) struct Observed(HashMap<Candidates, Vec<Found>>);

impl Observed {
    pub(crate) fn new(request: &str) -> Self {
        Self(KINDS.map(|kind| (kind, vec![find(kind, request, None, request)])).into())
    }

    /// The user's later words lead their earlier ones.
    pub(crate) fn hear(&mut self, reply: &str) {
        for (kind, texts) in &mut self.0 {
            let earlier = std::mem::replace(&mut texts[0], find(*kind, reply, None, reply));
            texts[0].extend(earlier);
        }
    }

    /// `source` is the page or folder that the result came from.
    pub(crate) fn add(
        &mut self,
        result: &str,
        source: Option<&str>,
        request: &str,
        is_used: impl Fn(Candidates) -> bool,
    ) {
        for (kind, texts) in self.0.iter_mut().filter(|(kind, _)| is_used(**kind)) {
            texts.push(find(*kind, result, source, request));
        }
    }

    pub(crate) fn in_request(&self, kind: Candidates) -> impl Iterator<Item = &String> {
        self.0.get(&kind).into_iter().flat_map(|texts| texts[0].keys())
    }

    pub(crate) fn in_results(&self, kind: Candidates) -> impl Iterator<Item = &String> {
        self.0.get(&kind).into_iter().flat_map(|texts| &texts[1..]).flat_map(Found::keys)
    }

    /// Those of the request, then the best of each result in turn, from the latest back.
    pub(crate) fn best(&self, kind: Candidates) -> impl Iterator<Item = (&String, &String)> {
        let texts = self.0.get(&kind).map(Vec::as_slice).unwrap_or_default();
        let in_turn = (0..KEPT).flat_map(|rank| texts.iter().skip(1).rev().filter_map(move |it| it.get_index(rank)));
        texts.first().into_iter().flatten().chain(in_turn)
    }
}

fn find(kind: Candidates, text: &str, source: Option<&str>, request: &str) -> Found {
    let page = source.and_then(|source| Url::parse(source).ok());
    let folder = source.filter(|_| page.is_none()).map(|folder| folder.trim_end_matches('/'));
    let mut found = Found::new();
    if let (Candidates::Paths, Some(folder), Ok(tree)) = (kind, folder, serde_json::from_str(text)) {
        walk_tree(&tree, folder, &mut found);
    }
    let is_tree = !found.is_empty();
    if kind == Candidates::Paths && text == request {
        let spans = quoted(text).into_iter().map(|span| &text[span]);
        found.extend(spans.filter(|span| is_path(span)).map(|path| (path.to_owned(), String::new())));
    }
    pieces(text, &mut |key, piece| {
        let words = || piece.split(|c: char| c.is_whitespace() || "\"'`<>()[]{},;|=“”‘’".contains(c));
        let words = || words().map(|word| word.trim_end_matches(['.', ':', '?', '!']));
        let values: Vec<String> = match kind {
            Candidates::Urls => links::on_page(piece, page.as_ref()).collect(),
            Candidates::Pages if text == request => pages(&tokens(&fold(piece))),
            Candidates::Pages => Vec::new(),
            Candidates::Paths if is_tree => Vec::new(),
            Candidates::Paths => match (folder, piece.strip_prefix("[FILE] ").or(piece.strip_prefix("[DIR] "))) {
                (Some(folder), Some(entry)) => vec![format!("{folder}/{entry}")],
                // A line or a JSON text that is one path may hold spaces.
                _ if piece.starts_with('/') && is_path(piece) && text != request => vec![piece.trim_end().into()],
                _ => words().filter(|word| is_path(word)).map(Into::into).collect(),
            },
            Candidates::Hashes => words().filter(|word| is_hash(word)).map(Into::into).collect(),
            _ if names_an_id(key.name) && !piece.contains(' ') => vec![piece.into()],
            _ => ids(&words().filter(|word| !word.is_empty()).collect::<Vec<_>>()),
        };
        let room = MAX_FOUND.saturating_sub(found.len());
        for value in values.into_iter().filter(|value| (1..=MAX_VALUE_BYTES).contains(&value.len())).take(room) {
            found.entry(value).or_insert_with(|| key.context(piece, CONTEXT_BYTES));
        }
    });
    if found.is_empty() {
        return found;
    }
    let mut ranking = Ranking::new(request);
    found.iter().enumerate().for_each(|(at, (value, context))| ranking.add(&[&value.replace('/', " "), context], at));
    let order = ranking.best().into_iter().map(|(_, at)| at).take(KEPT).chain(0..KEPT);
    let ranked: Found = order.filter_map(|at| found.get_index(at)).map(|(a, b)| (a.clone(), b.clone())).collect();
    ranked.into_iter().take(KEPT).map(|(value, context)| (value, shorten(&context, CONTEXT_BYTES))).collect()
}

/// Entries with a `name` and perhaps `children`, as file servers list a folder.
fn walk_tree(entries: &Value, folder: &str, found: &mut Found) {
    for entry in entries.as_array().into_iter().flatten().filter(|entry| entry["type"].is_string()) {
        let Some(name) = entry["name"].as_str() else { continue };
        let path = format!("{folder}/{name}");
        found.insert(path.clone(), if entry["type"] == "directory" { FOLDER.into() } else { String::new() });
        walk_tree(&entry["children"], &path, found);
    }
}

fn is_path(word: &str) -> bool {
    let is_ending =
        |ending: &str| (1..=5).contains(&ending.len()) && ending.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_file = word.rsplit_once('.').is_some_and(|(stem, ending)| stem.len() != 1 && is_ending(ending));
    (is_file || word.contains('/'))
        && word.contains(char::is_alphabetic)
        && !word.contains("://")
        && !word.contains('@')
}

/// Each list of numbers after a word for pages, as in `2,4-9`.
fn pages(words: &[Token]) -> Vec<String> {
    let list = |mut rest: &[Token]| {
        let mut list = rest.split_off_first().filter(|first| first.is_digits())?.text.to_owned();
        loop {
            let (mark, used) = match rest {
                [next, ..] if next.is_digits() && ["-", "–"].contains(&next.gap.trim()) => ("-", 0),
                [next, ..] if next.is_digits() && next.gap.trim() == "," => (",", 0),
                [word, next, ..] if next.is_digits() && ["to", "through", "bis", "a"].contains(&word.text) => ("-", 1),
                [word, next, ..] if next.is_digits() && ["and", "und", "et", "y"].contains(&word.text) => (",", 1),
                _ => return Some(list),
            };
            list.extend([mark, rest[used].text]);
            rest = &rest[used + 1..];
        }
    };
    (0..words.len())
        .filter(|at| PAGE_WORDS.contains(&words[*at].text))
        .filter_map(|at| list(&words[at + 1..]))
        .collect()
}

fn is_hash(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_hex = (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
}

fn names_an_id(name: &str) -> bool {
    crate::text::words(name).pop().is_some_and(|last| ID_ENDINGS.contains(&&*last))
}

/// Words that mix letters and digits, and numbers that follow `#` or a label such as "id".
fn ids(words: &[&str]) -> Vec<String> {
    let id = |(at, word): (usize, &&str)| {
        let bare = word.trim_start_matches('#');
        let is_labelled = bare != *word || (at > 0 && names_an_id(words[at - 1]));
        let is_mixed = bare.len() > 2 && bare.contains(|c: char| c.is_ascii_alphabetic());
        let is_plain = bare.chars().all(|c| c.is_ascii_alphanumeric() || "-_:.".contains(c));
        (is_plain && bare.contains(|c: char| c.is_ascii_digit()) && (is_labelled || is_mixed)).then(|| bare.to_owned())
    };
    words.iter().enumerate().filter_map(id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_found_in_text_and_in_json() {
        let tree = r#"[{"name": "src", "type": "directory", "children": [{"name": "a b.rs", "type": "file"}]}]"#;
        for (kind, text, source, expected) in [
            (Candidates::Paths, "See docs/a.md, e.g. notes.txt. Not 3.14 or a@b.org.", None, "docs/a.md|notes.txt"),
            (Candidates::Paths, "[DIR] src\n[FILE] Read me", Some("/r/"), "/r/src|/r/Read me"),
            (Candidates::Paths, tree, Some("/r"), "/r/src|/r/src/a b.rs"),
            (Candidates::Hashes, "Commit: 9fceb02d\nIn 20310423, a decade", None, "9fceb02d"),
            (Candidates::Ids, r#"[{"userId": 41, "age": 30}, {"id": "abc", "on": "T-88"}]"#, None, "41|abc|T-88"),
            (Candidates::Ids, "Ticket #12, order id: 7, 3 items", None, "12|7"),
            (
                Candidates::Urls,
                "[a](/x) and <https://b.example/y>.",
                Some("http://a.example"),
                "https://b.example/y|http://a.example/x",
            ),
        ] {
            assert_eq!(find(kind, text, source, "").into_keys().collect::<Vec<_>>().join("|"), expected);
        }
    }

    #[test]
    fn pages_come_from_the_request_alone() {
        let request = "Sum up pages 2, 4 to 9 and 12, and p. 30 in 5 lines.";
        assert_eq!(Vec::from_iter(find(Candidates::Pages, request, None, request).into_keys()), ["2,4-9,12", "30"]);
        assert!(find(Candidates::Pages, "Page 3", None, request).is_empty());
    }

    #[test]
    fn among_thousands_the_one_that_the_request_describes_is_kept() {
        let record = |n| serde_json::json!({ "id": n, "title": if n == 2_500 { "broken kettle" } else { "other" } });
        let result = (0..5_000).map(record).collect::<Value>().to_string();
        assert_eq!(find(Candidates::Ids, &result, None, "Close the kettle ticket").first().unwrap().0, "2500");
    }
}
