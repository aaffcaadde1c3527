//! Keeps a run from ending as a success while a change that was asked for is not made.

use std::collections::{BTreeMap, HashSet};

use super::choosing::read;
use super::history::Attempt;
use super::{Next, Phase, Run, Status};
use crate::catalog::{Closed, Risk};
use crate::decide::pack::{Alone, DeciderPack};
use crate::decide::{Criteria, Question, Reply, Request};
use crate::policy::plain;
use crate::text::{fill, indent, shorten};
use crate::write::{Material, Task};

pub(crate) const DONE: &str = "done";
const CALL_BYTES: usize = 200;

/// Why a write is not known to have been made.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Miss {
    Failed,
    Declined,
    Unknown,
}

/// The writes that missed, and that no later one has made good. Each has the number of its request.
#[derive(Default)]
pub(super) struct Misses {
    all: Vec<(Attempt, Miss, usize)>,
    request: usize,
}

impl Misses {
    pub(super) fn add(&mut self, attempt: &Attempt, miss: Miss) {
        self.all.push((attempt.clone(), miss, self.request));
    }

    /// A write makes good an earlier one that was aimed at the same thing with much the same words.
    pub(super) fn made(&mut self, attempt: &Attempt) {
        self.all.retain(|(missed, ..)| !is_retry(missed, attempt));
    }

    /// The writer is reminded of a miss for as many requests as it `remembers`.
    pub(super) fn begin_request(&mut self, remembers: usize) {
        self.request += 1;
        self.all.retain(|(.., request)| request + remembers > self.request);
    }

    fn of_request(&self) -> impl Iterator<Item = (&Attempt, Miss)> {
        self.all.iter().filter(|(.., request)| *request == self.request).map(|(attempt, miss, _)| (attempt, *miss))
    }
}

fn is_retry(missed: &Attempt, made: &Attempt) -> bool {
    let values = |attempt: &Attempt, are_free: bool| -> BTreeMap<String, String> {
        let own =
            attempt.call.arguments.iter().filter(|(name, _)| attempt.field(name).is_some_and(|it| it.free) == are_free);
        own.map(|(name, value)| (name.clone(), plain(value, are_free))).collect()
    };
    let (aim, texts) = (values(missed, false), [values(missed, true), values(made, true)]);
    if aim != values(made, false) {
        return false;
    }
    if missed.call.action != made.call.action {
        // Two tools of one server may both put free words into the same place, as an edit and a rewrite do.
        let server = |attempt: &Attempt| attempt.action.as_ref().map(|action| action.server.clone());
        return server(missed) == server(made) && !aim.is_empty() && texts.iter().all(|text| !text.is_empty());
    }
    if aim.is_empty() {
        return texts[0] == texts[1];
    }
    // Other words for the same place are another write, as two edits of one file are.
    let [before, now] = texts.each_ref().map(|text| {
        let words = text.values().flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
        words.filter(|word| !word.is_empty()).collect::<HashSet<_>>()
    });
    3 * before.intersection(&now).count() >= 2 * before.len().min(now.len())
}

/// Whether the writes that were `made` are all that `request` asks for.
fn question(pack: &DeciderPack, request: &str, made: &[String]) -> Question {
    let (template, alone) = match made {
        [] => (&pack.done.without_writes, &pack.embedded.done.without_writes),
        _ => (&pack.done.after_writes, &pack.embedded.done.after_writes),
    };
    let values = [("request", &*indent(request)), ("writes", &made.join("; "))];
    let alone = Alone { question: fill(&alone.question, &values), ..alone.clone() };
    Question { alone: Some(alone), ..Question::new(fill(template, &values), Criteria::Noul {}) }
}

impl Run {
    /// The stop of a run with a write that missed, if it has one.
    pub(super) fn unfinished(&self) -> Option<Phase> {
        let (attempt, miss) = self.misses.of_request().next()?;
        let call = shorten(&attempt.call.to_string(), CALL_BYTES);
        let why = match miss {
            Miss::Failed => format!("the work is unfinished, since {call} failed."),
            Miss::Declined => format!("the work is unfinished, since you declined {call}."),
            Miss::Unknown => format!("the work may be unfinished. Whether {call} took effect is unknown."),
        };
        Some(self.stop(Status::Unfinished, &why))
    }

    /// What the writer is told of a miss in an earlier request, so that it does not report that write as made.
    pub(super) fn reminder(&self) -> Option<Material> {
        let words = &self.catalog.writer.undone;
        let text = match self.misses.all.last().map(|(_, miss, _)| miss) {
            Some(Miss::Failed) => &words.failed,
            Some(Miss::Unknown) => &words.unknown,
            Some(Miss::Declined) => &words.declined,
            None if self.history.has_declined_read() => &words.declined,
            None => return None,
        };
        Some(Material { caption: words.caption.clone(), checked_caption: words.caption.clone(), text: text.clone() })
    }

    /// Code cannot know which writes a request asks for, so where any tool writes, the decider is asked.
    pub(super) fn done_question(&self) -> Option<Question> {
        let is_known = |key: &String| {
            self.menu.actions.contains_key(key) || matches!(self.menu.closed.get(key), Some(Closed::Denied))
        };
        self.catalog.recipes.iter().find(|(key, recipe)| recipe.risk != Risk::Read && is_known(key))?;
        let made: Vec<_> = self.made.iter().map(|call| shorten(&call.to_string(), CALL_BYTES)).collect();
        Some(question(&self.catalog.decider, &self.present_request(), &made))
    }

    /// Goes on from the decider's choice to answer.
    pub(super) fn close(&mut self, request: &Request, reply: &Reply, attempt: Attempt) -> Next {
        if let Some(stop) = self.unfinished() {
            return Ok(stop);
        }
        if !request.questions.contains_key(DONE) {
            return Ok(self.write_prose(Task::Answer, attempt));
        }
        // A decider may answer only the questions of the action that it put first itself.
        if !reply.answers.contains_key(DONE) && request.questions.len() > 1 {
            return Ok(self.ask_if_done(attempt));
        }
        let pick = read(request, reply, DONE)?;
        self.record(DONE, &pick, None);
        if pick.probability("yes") >= self.catalog.decider.done.threshold {
            return Ok(self.write_prose(Task::Answer, attempt));
        }
        self.last_pick = None;
        let why = "the decider finds that the request asks for a change that has not been made.";
        let advice = if self.at_step_limit() { " The step limit was reached, so raise --max-steps." } else { "" };
        Ok(self.stop(Status::Unfinished, &format!("{why}{advice}")))
    }

    pub(super) fn ask_if_done(&self, attempt: Attempt) -> Phase {
        match self.done_question() {
            Some(question) => {
                Phase::Closing { request: self.aside_request([(DONE.to_owned(), question)].into(), None), attempt }
            }
            None => self.write_prose(Task::Answer, attempt),
        }
    }
}

#[cfg(all(test, feature = "local"))]
mod tests {
    use super::*;
    use crate::catalog::Catalog;
    use crate::{Decider, Embedded};

    #[derive(serde::Deserialize)]
    struct Cases {
        done: Vec<Vec<String>>,
        undone: Vec<Vec<String>>,
    }

    #[tokio::test]
    #[ignore = "fetches a model of 6.2 GB"]
    #[expect(clippy::print_stdout, reason = "it reports a measurement")]
    async fn the_default_model_tells_done_from_undone() {
        let cases: Cases = toml::from_str(include_str!("../../tests/scenarios/done.toml")).unwrap();
        let (pack, model) = (Catalog::load(None).unwrap().decider, Embedded::new());
        for has_writes in [false, true] {
            for (is_done, all) in [(true, &cases.done), (false, &cases.undone)] {
                let (mut right, mut count) = (0, 0);
                for case in all.iter().filter(|case| (case.len() > 1) == has_writes) {
                    let request =
                        Request::new("".into(), [(DONE.into(), question(&pack, &case[0], &case[1..]))].into());
                    let reply = model.decide(&request).await.unwrap();
                    let yes = reply.pick(DONE, &request.questions[DONE]).unwrap().probability("yes");
                    println!("{yes:.2} {case:?}");
                    (right, count) = (right + usize::from((yes >= pack.done.threshold) == is_done), count + 1);
                }
                println!("With writes: {has_writes}. Done: {is_done}. Right: {right} of {count}.");
                assert!(2 * right > count);
            }
        }
    }
}
