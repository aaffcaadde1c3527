//! The embedded model as writer.

mod expression;
mod grammar;
mod notes;
mod rounding;

use anyhow::{Error, Result};

use super::alone::NOTE_TOKENS;
use super::copying::Copying;
use super::scorer::{Chat, Model, Scorer, Stored, Until, Written};
use crate::catalog::profile::writer::WriterProfile;
use crate::ground::Evidence;
use crate::run::view::excerpt;
use crate::text::{fill, indent, shorten};
use crate::write::{Basis, Wording};
use crate::{Assignment, Draft, Field, Shape, Task};

const CURRENCY_SIGNS: [char; 4] = ['$', '€', '£', '¥'];
const LEAD_BYTES: usize = 300;
/// Of the documents, this much is read again for an answer that states a result.
const REREAD_BYTES: usize = 400;

pub(super) fn draft(scorer: &mut dyn Scorer, assignment: &Assignment) -> Result<Draft> {
    let mut model = Model::new(scorer);
    let profile = model.profile().writer(assignment.embedded()).map_err(Error::msg)?;
    let (working, written, is_unsure) = match &assignment.task {
        Task::Values(fields)
            if let [Field { shape: shape @ (Shape::Formula | Shape::Sql), list: false, .. }] = **fields =>
        {
            let reading = expression::write(&mut model, assignment, shape, &profile)?;
            (reading.working, reading.expression, reading.is_unsure)
        }
        Task::Values(fields) => {
            values(&mut model, assignment, fields, &profile).map(|(working, it)| (working, it, false))?
        }
        Task::Answer => (String::new(), answer(&mut model, assignment, &profile)?, false),
        Task::Notes => (String::new(), notes::write(&mut model, assignment, &profile.notes)?, false),
        Task::Record(fields) => (String::new(), record(&mut model, assignment, fields, &profile)?, false),
        // With so little to go on, a question would borrow an example's subject.
        Task::Clarify(_) => {
            let turns = [&*assignment.prompt(), ""];
            let chat = Chat::new(assignment.instructions(), &[], &turns);
            (String::new(), model.write(&chat, Until::EndOfTurn, assignment.max_tokens as usize)?, false)
        }
    };
    // As reasoning the working reaches the trace, and is never taken for a value.
    let text = if working.is_empty() { written.text } else { format!("<think>{working}</think>{}", written.text) };
    let (usage, shown) = model.finish();
    let finish_reason = Some(if written.cut_off { "length" } else { "stop" }.to_owned());
    Ok(Draft { finish_reason, shown, is_unsure, ..Draft::new(text, usage) })
}

/// With the working that came before them.
fn values(
    model: &mut Model<'_>,
    assignment: &Assignment,
    fields: &[Field],
    words: &WriterProfile,
) -> Result<(String, Written)> {
    let has_operands = fields.iter().any(|field| field.grounded && field.shape != Shape::Text);
    if !has_operands && fields.iter().any(|field| field.shape != Shape::Keywords) {
        return Ok((String::new(), copy(model, assignment, fields, words)?));
    }
    let examples = if has_operands { &words.figure_examples } else { &words.text_examples };
    let (given, chat) = (assignment.prompt(), Chat::new(assignment.instructions(), examples, &[]));
    let (mut working, mut opening) = (String::new(), String::new());
    if has_operands && !words.note.is_empty() {
        let label = format!("{}:", words.note);
        working = model.write(&Chat { turns: &[&given, &label], ..chat }, Until::Before("\n"), NOTE_TOKENS)?.text;
        opening = format!("{label} {working}\n");
        // Said again just before the value, the task outweighs the note's last words.
        if let [only] = fields {
            opening += &fill(&words.value_lead, &[("assignment", &only.assignment)]);
        }
    }
    let (chat, rules) = (Chat { turns: &[&given, &opening], ..chat }, grammar::for_values(fields));
    Ok((working, model.write(&chat, Until::Matched(&rules, None), assignment.max_tokens as usize)?))
}

fn answer(model: &mut Model<'_>, assignment: &Assignment, words: &WriterProfile) -> Result<Written> {
    // Said again just before the text, the request outweighs a document's orders.
    let lead = fill(&words.answer_lead, &[("request", &indent(&shorten(&assignment.request, LEAD_BYTES)))]);
    let turns = [&*around_its_result(assignment).prompt(), &lead];
    // The examples would hold it to one sentence.
    let examples = if assignment.has_notes() { &[] } else { &words.answer_examples[..] };
    let mut written = model.write(
        &Chat::new(assignment.instructions(), examples, &turns),
        Until::EndOfTurn,
        assignment.max_tokens as usize,
    )?;
    // It gives a bare amount a currency by habit, and keeps that when it is told not to.
    if !assignment.content().contains(CURRENCY_SIGNS) && !Evidence::of(assignment).names_a_currency() {
        written.text = written.text.replace(CURRENCY_SIGNS, "");
    }
    if let Some(result) =
        assignment.material.last().filter(|it| matches!(it.basis, Basis::Calculation(_) | Basis::Query))
    {
        written.text = rounding::mended(&written.text, &result.text, &assignment.content());
    }
    Ok(written)
}

fn record(model: &mut Model<'_>, assignment: &Assignment, fields: &[Field], words: &WriterProfile) -> Result<Written> {
    let turns = [&*assignment.prompt(), ""];
    let chat = Chat::new(assignment.instructions(), &words.record_examples, &turns);
    let copying = words.leanings.and_then(|leanings| Copying::of(assignment, fields, leanings));
    model.write(&chat, Until::Matched(&grammar::for_record(fields), copying.as_ref()), assignment.max_tokens as usize)
}

/// Once a result is there, reading the documents again takes long and offers other figures. A second try sees all.
fn around_its_result(assignment: &Assignment) -> Assignment {
    let mut shown = assignment.clone();
    let has_result = shown.material.last().is_some_and(|it| matches!(it.basis, Basis::Calculation(_) | Basis::Query));
    if !has_result || shown.repair.is_some() {
        return shown;
    }
    shown.material.retain(|item| !matches!(item.basis, Basis::Failure(_)));
    let texts: Vec<_> = assignment.material.iter().filter(|it| it.basis == Basis::Read).map(|it| &*it.text).collect();
    let mut excerpts =
        excerpt::fit(&texts, REREAD_BYTES, &assignment.request, &assignment.pack.layout.omitted).into_iter();
    let (evidence, field) = (Evidence::of(assignment), Field::new("", "", Shape::Formula));
    for item in &mut shown.material {
        match &item.basis {
            Basis::Read => item.text = excerpts.next().unwrap_or_default(),
            // The labels say what unit the result has.
            Basis::Calculation(Some(formula))
                if let Ok(meaning) = evidence.check_value(&field, &formula.as_str().into()) =>
            {
                item.caption = item.caption.replace(formula, &meaning.text);
            }
            _ => {}
        }
    }
    shown
}

/// Values that are copied, not worked out. A small model copies best when the task comes first and the request last.
fn copy(model: &mut Model<'_>, assignment: &Assignment, fields: &[Field], profile: &WriterProfile) -> Result<Written> {
    let is_alone = assignment.material.is_empty() && assignment.repair.is_none() && assignment.wishes.is_empty();
    let mut shown = assignment.clone();
    if fields.iter().all(|field| field.grounded) {
        // Its own earlier words in a caption are no evidence, yet it would copy them first.
        for item in &mut shown.material {
            item.caption.clone_from(&item.checked_caption);
        }
    }
    let given = if is_alone { shown.request } else { shown.content() };
    let words = &profile.copied;
    let lines = Wording { line: &words.field, shapes: &words.shapes }.lines(fields);
    let (task, turns) = (fill(&words.task, &[("fields", &lines)]), [&*given, &words.lead]);
    let chat = Chat { stored: Stored::Nothing, ..Chat::new(&task, &[], &turns) };
    let copying = profile.leanings.and_then(|leanings| Copying::of(assignment, fields, leanings));
    model.write(&chat, Until::Matched(&grammar::for_record(fields), copying.as_ref()), assignment.max_tokens as usize)
}
