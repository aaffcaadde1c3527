//! A yes-or-no question on a page of its own.

use anyhow::Result;

use super::scorer::{Chat, Model, Until};
use crate::catalog::profile::decider::Alone;
use crate::text::fill;

pub(super) const NOTE_TOKENS: usize = 48;

/// Gives the probability of yes, and leaves the page that the model had before it.
pub(super) fn ask(model: &mut Model<'_>, alone: &Alone, values: &[(&str, &str)]) -> Result<f64> {
    weigh(model, alone, Chat::new(&alone.instructions, &alone.examples, &[]).alone(), values)
}

/// The same for one of many in a row, which keep their common beginning.
pub(super) fn in_turn(model: &mut Model<'_>, alone: &Alone, values: &[(&str, &str)]) -> Result<f64> {
    weigh(model, alone, Chat::new(&alone.instructions, &alone.examples, &[]), values)
}

fn weigh(model: &mut Model<'_>, alone: &Alone, chat: Chat<'_>, values: &[(&str, &str)]) -> Result<f64> {
    let (question, mut opening) = (fill(&alone.question, values), String::new());
    if let Some([note, cue]) = &alone.labels {
        let turns = [&*question, &format!("{note}:")];
        let written = model.write(&Chat { turns: &turns, ..chat }, Until::Before("\n"), NOTE_TOKENS)?;
        opening = format!("{note}: {}\n{cue}:", written.text);
    }
    Ok(model.weigh(&Chat { turns: &[&question, &opening], ..chat }, &alone.replies)?[0])
}
