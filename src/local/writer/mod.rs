//! The embedded model as writer.

mod grammar;

use anyhow::{Error, Result};

use super::copying::Copying;
use super::note;
use super::scorer::{Chat, Model, Scorer, Stored, Until, Written};
use crate::catalog::profile::Example;
use crate::catalog::profile::writer::WriterProfile;
use crate::text::{fill, indent, shorten};
use crate::write::Wording;
use crate::{Assignment, Draft, Field, Material, Shape, Task};

const LEAD_BYTES: usize = 300;
const RECAP_RESULTS: usize = 3;
const RECAP_BYTES: usize = 24;
const SIGNS: [(&str, char); 3] = [("GBP", '£'), ("EUR", '€'), ("USD", '$')];

pub(super) fn draft(scorer: &mut dyn Scorer, assignment: &Assignment) -> Result<Draft> {
    let mut model = Model::new(scorer);
    let profile = model.profile().writer(assignment.embedded()).map_err(Error::msg)?;
    let Written { text, cut_off } = write(&mut model, assignment, &profile)?;
    let (usage, shown) = model.finish();
    let finish_reason = Some(if cut_off { "length" } else { "stop" }.to_owned());
    Ok(Draft { finish_reason, shown, ..Draft::new(text, usage) })
}

fn write(model: &mut Model<'_>, assignment: &Assignment, words: &WriterProfile) -> Result<Written> {
    let given = assignment.prompt();
    let (examples, note, rules) = match &assignment.task {
        Task::Values(fields) if fields.iter().all(|field| field.shape == Shape::Keywords) => {
            (&words.text_examples, "", Some(grammar::for_values(fields)))
        }
        Task::Values(fields) if fields.iter().any(|field| field.grounded && field.shape != Shape::Text) => {
            (&words.figure_examples, &*words.note, Some(grammar::for_values(fields)))
        }
        Task::Values(fields) => return copy(model, assignment, fields, words),
        Task::Answer => (&words.answer_examples, "", None),
        // With so little to go on, a question would borrow an example's subject.
        Task::Clarify(_) => (&Vec::new(), "", None),
    };
    let chat = Chat::new(assignment.instructions(), examples, &[]);
    let (mut opening, mut reasoning) = (String::new(), String::new());
    if !note.is_empty() {
        // Without a recap, the model begins its working afresh at each step.
        let results = latest_results(assignment);
        let recap = |item: &Material| fill(&words.recap, &[("caption", &indent(&item.caption)), ("text", &item.text)]);
        opening = format!("{}{note}:", results.iter().map(recap).collect::<String>());
        let done: Vec<_> = results.iter().map(|item| item.caption.as_str()).collect();
        let working = note::write(model, &Chat { turns: &[&given, &opening], ..chat }, &words.first, &done)?;
        opening += &format!(" {working}\n");
        // As reasoning it reaches the trace, and is never taken for a value.
        reasoning = format!("<think>{working}</think>");
    }
    // Said again just before the text, the task outweighs a document's orders and the note's last words.
    opening += &match &assignment.task {
        Task::Values(fields) if fields.len() == 1 && !note.is_empty() => {
            fill(&words.value_lead, &[("assignment", &fields[0].assignment)])
        }
        Task::Answer => fill(&words.answer_lead, &[("request", &indent(&shorten(&assignment.request, LEAD_BYTES)))]),
        _ => String::new(),
    };
    let until = rules.as_deref().map_or(Until::EndOfTurn, |rules| Until::Matched(rules, None));
    let written = model.write(&Chat { turns: &[&given, &opening], ..chat }, until, assignment.max_tokens as usize)?;
    let text = reasoning + &without_borrowed_units(written.text, examples, &given);
    Ok(Written { text, ..written })
}

/// A figure that was given without a currency tends to get that of the examples.
fn without_borrowed_units(mut text: String, examples: &[Example], given: &str) -> String {
    for word in examples.iter().flat_map(|example| example.reply.split(|c: char| !c.is_alphabetic())) {
        let is_code = word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_uppercase());
        let has_its_sign = SIGNS.iter().any(|(code, sign)| *code == word && given.contains(*sign));
        if is_code && !has_its_sign && !given.contains(word) {
            text = text.replace(&format!(" {word}"), "");
        }
    }
    text
}

/// Values that are copied, not worked out. A small model copies best when the task comes first and the request last.
fn copy(model: &mut Model<'_>, assignment: &Assignment, fields: &[Field], profile: &WriterProfile) -> Result<Written> {
    let is_alone = assignment.material.is_empty() && assignment.repair.is_none();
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

/// The latest results that are a bare figure or date.
fn latest_results(assignment: &Assignment) -> &[Material] {
    let is_short = |item: &&Material| item.text.len() <= RECAP_BYTES && !item.text.contains('\n');
    let count = assignment.material.iter().rev().take(RECAP_RESULTS).take_while(is_short).count();
    &assignment.material[assignment.material.len() - count..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_currency_that_nobody_gave_is_dropped() {
        let examples = [Example { given: String::new(), reply: "A: It costs 2 GBP.".into() }];
        for (given, expected) in [
            ("Sum: 5", "It is 5."),
            ("Sum: 5 GBP", "It is 5 GBP."),
            ("Sum: £5", "It is 5 GBP."),
            ("Sum: $5", "It is 5."),
            ("Sum: 5 €", "It is 5."),
        ] {
            assert_eq!(without_borrowed_units("It is 5 GBP.".into(), &examples, given), expected);
        }
    }
}
