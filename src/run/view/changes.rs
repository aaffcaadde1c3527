//! The writes that a run has made, and those that missed.

use std::collections::{BTreeMap, HashSet};

use super::conversation::TURNS_SHOWN;
use super::history::Attempt;
use crate::policy::plain;
use crate::text::shorten;
use crate::tools::{Call, Output};

const CALL_BYTES: usize = 200;

/// Why a write is not known to have been made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Miss {
    Failed,
    Declined,
    /// Its set ended before its turn.
    Unsent,
    Unknown,
}

#[derive(Default)]
pub(crate) struct Changes {
    /// For the present request.
    pub(crate) made: Vec<Call>,
    /// Each call for the present request that has had its effect, or may have.
    pub(crate) sent: Vec<Call>,
    /// Those that no later write has made good, each with the number of its request.
    missed: Vec<(Attempt, Miss, usize)>,
    request: usize,
    /// A write that may have been sent before the run was cut off.
    pub(crate) unanswered: Option<Attempt>,
}

/// A call in one line of a message.
pub(crate) fn in_short(call: &Call) -> String {
    shorten(&call.to_string(), CALL_BYTES)
}

impl Changes {
    pub(crate) fn miss(&mut self, attempt: &Attempt, miss: Miss) {
        self.missed.push((attempt.clone(), miss, self.request));
    }

    pub(crate) fn note_result(&mut self, attempt: &Attempt, output: &Output) {
        self.unanswered.take_if(|earlier| earlier.call == attempt.call);
        if !attempt.is_write() {
            return;
        }
        if output.ok || !output.from_tool {
            self.sent.push(attempt.call.clone());
        }
        if output.ok {
            // It makes good an earlier one that was aimed at the same thing with much the same words.
            self.missed.retain(|(missed, ..)| !is_retry(missed, attempt));
            self.made.push(attempt.call.clone());
        } else {
            self.miss(attempt, if output.from_tool { Miss::Failed } else { Miss::Unknown });
        }
    }

    /// A miss is remembered for as long as the models see its request.
    pub(crate) fn begin_request(&mut self) {
        self.request += 1;
        self.made.clear();
        self.sent.clear();
        self.missed.retain(|(.., request)| request + TURNS_SHOWN > self.request);
    }

    pub(crate) fn first_miss_of_request(&self) -> Option<(&Call, Miss)> {
        self.missed.iter().find(|(.., request)| *request == self.request).map(|(it, miss, _)| (&it.call, *miss))
    }

    pub(crate) fn latest_miss(&self) -> Option<Miss> {
        self.missed.last().map(|(_, miss, _)| *miss)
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
