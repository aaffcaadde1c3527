//! The embedded model as writer.

use anyhow::Result;

use super::chat::Chat;
use super::grammar;
use super::session::{Session, Until};
use crate::write::Task;
use crate::{Assignment, Draft};

const NOTE_TOKENS: usize = 64;

pub(super) fn draft(session: &mut Session<'_>, assignment: &Assignment) -> Result<Draft> {
    let words = &assignment.pack.embedded;
    let (given, model) = (assignment.prompt(), session.model);
    let (examples, rules) = match &assignment.task {
        Task::Values(fields) => (&words.value_examples, Some(grammar::for_values(fields))),
        Task::Answer | Task::Clarify => (&words.prose_examples, None),
    };
    let chat = Chat { instructions: assignment.instructions(), examples };
    let (mut opening, mut reasoning) = (String::new(), String::new());
    if rules.is_some() && !words.note.is_empty() {
        let prompt = chat.prompt(model, &[&given, &format!("{}:", words.note)])?;
        let note = session.write(&prompt, Until::EndOfLine, NOTE_TOKENS)?.text;
        opening = format!("{}: {note}\n", words.note);
        // As reasoning it reaches the trace, and is never taken for a value.
        reasoning = format!("<think>{note}</think>");
    }
    let until = rules.as_deref().map_or(Until::EndOfTurn, Until::EndOfGrammar);
    let written = session.write(&chat.prompt(model, &[&given, &opening])?, until, assignment.max_tokens as usize)?;
    let finish_reason = Some(if written.cut_off { "length" } else { "stop" }.to_owned());
    Ok(Draft { finish_reason, ..Draft::new(reasoning + &written.text, session.usage()) })
}
