//! Asks the decider whether the results support each sentence of an answer.

use unicode_segmentation::UnicodeSegmentation;

use super::choosing::read;
use super::view::citations;
use super::view::history::Attempt;
use super::view::questions::CLAIM;
use super::writing::repair;
use super::{Next, Phase, Run};
use crate::decide::{Context, Question, Reply, Request};
use crate::record::{Outcome, Status};
use crate::text::{fill, indent};
use crate::write::Task;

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
        if !self.view.limits.check_claims.unwrap_or_else(|| self.view.history.has_read_outside()) {
            return self.answer(text.to_owned());
        }
        let question = |(n, claim): (usize, &String)| {
            let asked = fill(&self.view.catalog.decider.claims.instructions, &[("sentence", &indent(claim.trim()))]);
            (format!("{CLAIM}{n}"), Question::noul(asked), Context::default())
        };
        let request = self.view.aside_request(claims(text).iter().enumerate().map(question).collect(), None);
        Phase::Checking { request, text: text.to_owned(), attempt }
    }

    /// An unsupported sentence is written again once, and then marked.
    pub(super) fn checked(&mut self, request: &Request, reply: &Reply, text: &str, attempt: Attempt) -> Next {
        let catalog = self.view.catalog.clone();
        let (mut marked, mut doubted) = (String::new(), Vec::new());
        for (id, claim) in request.questions.keys().zip(claims(text)) {
            let pick = read(request, reply, id)?;
            self.record(id, &pick, None);
            let (sentence, space) = claim.split_at(claim.trim_end().len());
            let is_doubted = pick.probability("yes") < catalog.decider.claims.threshold;
            marked.extend([sentence, if is_doubted { &catalog.decider.claims.mark } else { "" }, space]);
            if is_doubted {
                doubted.push(sentence.to_owned());
            }
        }
        if doubted.is_empty() || self.step.doubted.is_some() {
            return Ok(self.answer(marked));
        }
        self.notice("the results do not support every sentence, so the answer is written again");
        self.step.doubted = Some(marked);
        let mut assignment = self.view.assignment(Task::Answer);
        assignment.repair = Some(repair(&doubted.join(" "), &catalog.writer.repairs.unsupported));
        Ok(Phase::Writing { assignment, attempt })
    }

    pub(super) fn answer(&self, mut response: String) -> Phase {
        let request = self.view.conversation.typed().pop().unwrap_or_default();
        let evidence = citations::of(&self.view.history, request, &response);
        let sources: indexmap::IndexSet<_> = evidence.iter().map(|citation| citation.source.clone()).collect();
        if self.view.history.has_declined_read() {
            let words = &self.view.catalog.writer.undone;
            response += &format!("\n\n{}: {}", words.caption, words.declined);
        }
        Phase::Done(Outcome {
            sources: sources.into_iter().collect(),
            evidence,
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
