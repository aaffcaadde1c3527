//! Keeps the names of tools and servers out of the words that the writer reads.

use std::collections::HashSet;
use std::ops::Range;

use super::Recipe;
use crate::servers::Bundled;
use crate::tools::{Inventory, ToolInfo};

/// A name has at most this many runs of letters and digits.
const MAX_NAME_WORDS: usize = 8;
/// A shorter description may be an everyday phrase.
const MIN_DESCRIPTION_BYTES: usize = 20;

pub(crate) struct Names {
    /// Those of several words, such as `read_file`, which never stand in a text by chance.
    compound: HashSet<String>,
    /// Those of one word, each with its server. They count only in that server's own recipes.
    plain: HashSet<(String, String)>,
}

impl Names {
    pub(crate) fn of(inventory: &Inventory) -> Self {
        Self::among(
            inventory.iter().flat_map(|(server, offer)| offer.tools.iter().map(move |tool| (&**server, &*tool.name))),
        )
    }

    /// Each tool comes with its server.
    pub(crate) fn among<'a>(tools: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut names = Self { compound: HashSet::new(), plain: HashSet::new() };
        for (server, name) in tools.flat_map(|(server, tool)| [(server, tool), (server, server)]) {
            if crate::text::words(name).len() > 1 {
                names.compound.insert(name.to_ascii_lowercase());
            } else if !Bundled::is_named(server) {
                names.plain.insert((server.to_owned(), name.to_ascii_lowercase()));
            }
        }
        names
    }

    /// Where names stand in `text`, in order and apart.
    fn find(&self, server: &str, text: &str) -> Vec<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let start = |word: &str| word.as_ptr().addr() - lower.as_ptr().addr();
        let words: Vec<_> = words.map(|word| start(word)..start(word) + word.len()).collect();
        let mut found: Vec<Range<usize>> = Vec::new();
        for (at, first) in words.iter().enumerate() {
            if found.last().is_some_and(|last| last.end > first.start) {
                continue;
            }
            let mut spans = words[at..].iter().take(MAX_NAME_WORDS).rev().map(|last| first.start..last.end);
            let is_plain = || self.plain.contains(&(server.to_owned(), lower[first.clone()].to_owned()));
            let longest = spans.find(|span| self.compound.contains(&lower[span.clone()]));
            found.extend(longest.or_else(|| is_plain().then(|| first.clone())));
        }
        found
    }

    /// `text` with `stand_in` for each name.
    pub(crate) fn remove(&self, server: &str, text: &str, stand_in: &str) -> String {
        let mut text = text.to_owned();
        self.find(server, &text).into_iter().rev().for_each(|span| text.replace_range(span, stand_in));
        text
    }

    /// Each name or description that a recipe would show the writer.
    pub(crate) fn leaked_by(&self, server: &str, tool: &ToolInfo, recipe: &Recipe) -> Vec<String> {
        let caption = recipe.caption_for(&serde_json::Map::new());
        let fields = recipe.slots.values().filter_map(|slot| slot.field()).flat_map(|field| field.with_parts());
        let texts = fields.flat_map(|field| [&field.label, &field.assignment]).chain([&caption, &recipe.standing]);
        let descriptions = [&tool.description, &recipe.description].map(|text| text.trim().trim_end_matches('.'));
        let mut leaks = indexmap::IndexSet::new();
        for text in texts {
            leaks.extend(self.find(server, text).into_iter().map(|span| text[span].to_owned()));
            let quoted = descriptions.iter().filter(|it| it.len() >= MIN_DESCRIPTION_BYTES && text.contains(**it));
            leaks.extend(quoted.map(|description| (*description).to_owned()));
        }
        leaks.into_iter().collect()
    }

    /// The names in text that belongs to no server, such as the writer's pack.
    pub(crate) fn in_text<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.find("", text).into_iter().map(|span| &text[span]).collect()
    }
}
