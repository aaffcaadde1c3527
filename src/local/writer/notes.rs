//! Notes on a part of a long text. Asked to write them, a small model copies the whole part.

use anyhow::Result;

use crate::Assignment;
use crate::catalog::profile::writer::NoteWords;
use crate::local::alone;
use crate::local::scorer::{Chat, Model, Until, Written};
use crate::text::{indent, on_one_line, passages, shorten};

const MAX_REQUEST_BYTES: usize = 600;
const GIST_TOKENS: usize = 120;

/// For a summary it sums the part up. For anything else it is asked about each sentence, and code copies those it wants.
pub(super) fn write(model: &mut Model<'_>, assignment: &Assignment, words: &NoteWords) -> Result<Written> {
    let request = indent(&shorten(assignment.request.lines().next_back().unwrap_or_default(), MAX_REQUEST_BYTES));
    let mut notes = Vec::new();
    if alone::ask(model, &words.gist, &[("request", &request)])? >= 0.5 {
        let turns = [&*format!("{}\n\n{}", assignment.content(), words.summary), ""];
        let written = model.write(&Chat::new(assignment.instructions(), &[], &turns), Until::EndOfTurn, GIST_TOKENS)?;
        let mut sentences = passages::sentences(&written.text);
        sentences.truncate(sentences.len().saturating_sub(usize::from(written.cut_off)));
        notes.extend(sentences.into_iter().map(|span| written.text[span].trim().to_owned()));
    } else {
        for text in assignment.material.iter().map(|item| &item.text) {
            // A list of headings states nothing.
            let text = text
                .split_once("]\n\n")
                .filter(|(line, _)| line.starts_with('[') && !line.contains('\n'))
                .map_or(&**text, |(_, rest)| rest);
            for span in passages::sentences(text) {
                let sentence = on_one_line(&text[span]);
                let values = [("request", &*request), ("sentence", &sentence)];
                if sentence.contains(char::is_alphabetic)
                    && alone::in_turn(model, &words.sentence, &values)? >= words.bar
                {
                    notes.push(sentence);
                }
            }
        }
    }
    Ok(Written { text: notes.join("\n"), ..Written::default() })
}
