//! Finds the wrong turns that show only some tokens after they were taken.

use super::{Copying, last_word};
use crate::text::fold;

impl Copying {
    /// Where the writer took a wrong turn, if `piece` shows that it did.
    pub(crate) fn false_start(&self, written: &str, piece: &str) -> Option<usize> {
        self.own_word(written, piece)
            .or_else(|| self.swallowed_value(written, piece))
            .or_else(|| self.padding(written, piece))
    }

    /// A word that began as a known one does and then went its own way, as a code often does.
    fn own_word(&self, written: &str, piece: &str) -> Option<usize> {
        let begun = last_word(written);
        let is_own = match piece.starts_with(char::is_alphabetic) {
            true => !self.is_known(&format!("{begun}{}", piece.trim_end_matches(|c: char| !c.is_alphabetic()))),
            false => !self.described.contains(&fold(begun)) && !self.is_given(&fold(begun)),
        };
        (is_own && !begun.is_empty() && self.is_known(begun)).then(|| written.len() - begun.len())
    }

    /// The end of an earlier text, which turns out to be a value of its own.
    fn swallowed_value(&self, written: &str, piece: &str) -> Option<usize> {
        let written = written.to_ascii_lowercase();
        let (earlier, text) = written.rsplit_once(": \"")?;
        earlier.find(&format!(" {text}\"")).filter(|_| piece.starts_with('"') && self.is_said_once(text))
    }

    /// The comma after a copied item, if it led to one of which nothing was given.
    fn padding(&self, written: &str, piece: &str) -> Option<usize> {
        let (_, list) = written.rsplit_once("[\"").filter(|(_, list)| !list.contains(']'))?;
        let (earlier, item) = list.rsplit_once("\", \"")?;
        let is_padding = piece.starts_with('"') && self.has_trace(earlier) && !self.has_trace(item);
        is_padding.then(|| written.len() - list.len() + earlier.len())
    }
}
