//! Asks the decider whether an answer is true to the results, and is just what was asked.

use indexmap::IndexSet;
use unicode_segmentation::UnicodeSegmentation;

use super::choosing::read;
use super::view::coverage::Cause;
use super::view::history::Attempt;
use super::view::questions::{ANSWER, CHECK, CLAIM};
use super::{Next, Phase, Run};
use crate::decide::{Context, Question, Reply, Request, Topic};
use crate::record::{Outcome, Problem, Status};
use crate::servers::Bundled;
use crate::servers::notes::Place;
use crate::text::{fill, indent};
use crate::tools::{Call, Output};
use crate::write::Repair;

/// The decider is shown this many of an answer's figures with their labels.
const MAX_EVIDENCE: usize = 40;
/// Every System One host takes this many questions. A longer answer is checked several sentences at a time.
const MAX_CLAIMS: usize = 60;

/// Pieces that make up `text`, each with at least one word where it has any.
fn claims(text: &str) -> Vec<String> {
    let mut sentences: Vec<String> = Vec::new();
    for piece in text.split_sentence_bounds() {
        let has_words = |text: &str| text.contains(char::is_alphabetic);
        match sentences.last_mut() {
            Some(last) if !has_words(last) || !piece.contains(char::is_alphanumeric) => last.push_str(piece),
            _ => sentences.push(piece.to_owned()),
        }
    }
    sentences.chunks(sentences.len().div_ceil(MAX_CLAIMS).max(1)).map(<[String]>::concat).collect()
}

impl Run {
    /// Takes a text whose figures are grounded.
    pub(super) fn conclude(&self, text: &str, attempt: Attempt) -> Phase {
        let (pack, wanted, mut questions) = (&self.view.catalog.decider, self.view.limits.check_claims, Vec::new());
        if pack.check.threshold > 0.0 && wanted != Some(false) {
            let (history, note) = (&self.view.history, attempt.note.clone());
            let is_prose = |(call, output): (&Call, &Output)| {
                Bundled::Documents.has(&call.action)
                    && !output.notes.has_tables()
                    && output.notes.parts.iter().any(|it| !matches!(it.place, Place::Whole(_)))
            };
            let is_from_prose = history.steps_of_turn().next().is_some() && history.steps().all(is_prose);
            let topic = Topic::Answer { text: text.to_owned(), stated: self.view.stated(text), note, is_from_prose };
            questions.push((CHECK.to_owned(), Question::noul(&pack.check.instructions), Context::of(topic)));
        }
        if wanted.unwrap_or_else(|| self.view.history.has_read_outside()) {
            for (n, claim) in claims(text).iter().enumerate() {
                let asked = fill(&pack.claims.instructions, &[("sentence", &indent(claim.trim()))]);
                questions.push((format!("{CLAIM}{n}"), Question::noul(asked), Context::default()));
            }
        }
        if questions.is_empty() {
            return self.answer(text.to_owned());
        }
        let mut request = self.view.aside_request(questions, None);
        if request.questions.contains_key(CHECK) {
            let evidence: Vec<_> =
                self.view.supports(text).iter().take(MAX_EVIDENCE).map(ToString::to_string).collect();
            request.state[&pack.labels.answer] = text.into();
            request.state[&pack.labels.evidence] = evidence.into();
        }
        Phase::Checking { request, text: text.to_owned(), attempt }
    }

    /// An answer that fails goes back to the loop. The second that fails stops the run.
    pub(super) fn checked(&mut self, request: &Request, reply: &Reply, text: &str, attempt: Attempt) -> Next {
        let (catalog, sentences, mut doubted, mut is_confirmed) =
            (self.view.catalog.clone(), claims(text), Vec::new(), true);
        for id in request.questions.keys() {
            let pick = read(request, reply, id)?;
            self.record(id, &pick, None);
            match id.strip_prefix(CLAIM).and_then(|n| sentences.get(n.parse::<usize>().ok()?)) {
                Some(sentence) => {
                    if pick.probability("yes") < catalog.decider.claims.threshold {
                        doubted.push(sentence.trim());
                    }
                }
                None => is_confirmed = pick.probability("yes") >= catalog.decider.check.threshold,
            }
        }
        let phrases = &catalog.writer.repairs;
        self.step.unconfirmed = Some(match doubted.is_empty() {
            true if is_confirmed => return Ok(self.answer(text.to_owned())),
            true => Repair::new(text, &phrases.unanswered),
            false => Repair::new(&doubted.join(" "), &phrases.unsupported),
        });
        let next = self.set_back(attempt, Problem::Unconfirmed, None);
        if self.view.history.failures(ANSWER, &Problem::Unconfirmed) < 2 {
            return Ok(next);
        }
        self.step.last_pick = None;
        Err(self.stop(
            Status::Ungrounded,
            "twice the decider could not confirm that the answer is what was asked and what the results say.",
        ))
    }

    fn answer(&self, mut response: String) -> Phase {
        let evidence = self.view.citations(&response);
        // With nothing to cite, it can only say that the documents do not tell.
        let unread: IndexSet<_> =
            self.view.history.steps_of_turn().flat_map(|(_, output)| output.notes.unread.clone()).collect();
        if !unread.is_empty() && self.view.changes.made.is_empty() && evidence.iter().all(|it| it.place.is_none()) {
            let why = format!(
                "no answer was found, and it may be in what could not be read: {}.",
                Vec::from_iter(unread).join("; ")
            );
            return Phase::Done(self.stop(Status::Unfinished, &why));
        }
        let sources: IndexSet<_> = evidence.iter().map(|citation| citation.source.clone()).collect();
        let (is_data, mut coverage) = (self.view.form.is_some(), self.view.coverage());
        coverage.retain(|it| it.cause != Cause::Search && (it.is_of_turn || sources.contains(&it.name)));
        if self.view.history.has_declined_read() {
            // JSON has no room for the warning.
            if is_data {
                return Phase::Done(
                    self.stop(Status::Unfinished, "you declined a step, so the answer may lack something."),
                );
            }
            let words = &self.view.catalog.writer.undone;
            response += &format!("\n\n{}: {}", words.caption, words.declined);
        }
        Phase::Done(Outcome {
            sources: sources.into_iter().collect(),
            evidence,
            is_data,
            read_in_part: coverage.into_iter().map(|it| it.words).collect(),
            ..Outcome::new(Status::Answer, response)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_make_up_the_text_and_a_list_marker_is_none() {
        assert_eq!(
            claims("It costs 1.50 EUR.\n\n1. Pay first. 2. Go"),
            ["It costs 1.50 EUR.\n\n", "1. Pay first. ", "2. Go"]
        );
        let long = "Yes. ".repeat(1_000);
        assert!(claims(&long).len() <= MAX_CLAIMS && claims(&long).concat() == long);
    }
}
