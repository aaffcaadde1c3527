//! Takes a set of calls from its proposal to its last result.

use super::view::changes::Miss;
use super::view::history::Attempt;
use super::{Phase, Run, Step};
use crate::catalog::UNKNOWN_EFFECT;
use crate::record::{Event, Problem};
use crate::servers::List;
use crate::tools::{Call, Output};

impl Run {
    /// The call that is needed, if it is one of a set.
    pub(crate) fn next_of_set(&self) -> Option<&Call> {
        let Phase::Executing(attempt) = &self.phase else { return None };
        attempt.series.as_ref()?.next()
    }

    pub(super) fn propose_set(&mut self, attempt: Attempt, rows: &List) -> Phase {
        let mut items = match self.view.items(&attempt, rows) {
            Ok(items) => items,
            Err(cause) => return self.set_back(attempt, Problem::InvalidValue, Some(cause)),
        };
        let count = items.len();
        items.retain(|item| !self.view.changes.sent.contains(&item.call));
        if items.is_empty() || self.view.history.has_made(&attempt.over(&items).call) {
            return self.set_back(attempt, Problem::Repeated, None);
        }
        if items.len() < count {
            self.notice(format!("{} calls of the set have been sent before, and are left out", count - items.len()));
        }
        let attempt = attempt.over(&items);
        self.events.push(Event::Set { items });
        self.approve(attempt)
    }

    /// Takes the output of the set's next call.
    pub(super) fn go_on_with_set(&mut self, mut attempt: Attempt, output: Output) -> Phase {
        self.add_item(&mut attempt, output);
        match &attempt.series {
            Some(series) if series.is_over(attempt.is_write()) => {
                let left = self.view.add_set(&attempt, series).len();
                if left > 0 {
                    self.notice(format!("after what has failed, the last {left} of the set are not sent"));
                    self.abandon_set(&attempt);
                }
                self.step = Step::default();
                self.choose()
            }
            _ => Phase::Executing(attempt),
        }
    }

    /// The writes that a set leaves once it has begun are work undone.
    pub(super) fn abandon_set(&mut self, attempt: &Attempt) {
        let Some(series) = attempt.series.as_ref().filter(|it| it.is_rest || !it.outputs.is_empty()) else { return };
        for item in series.items.iter().skip(series.outputs.len()).filter(|_| attempt.is_write()) {
            self.view.changes.miss(&attempt.single(&item.call), Miss::Unsent);
        }
    }

    fn add_item(&mut self, attempt: &mut Attempt, output: Output) {
        let Some(call) = attempt.series.as_ref().and_then(|series| series.next()) else { return };
        self.view.note_effect(&attempt.single(call), &output);
        if let Some(series) = &mut attempt.series {
            series.outputs.push(output.clone().into());
        }
    }

    /// Makes a finished step of what an interrupted set has sent, and a set by itself of the rest.
    /// A write that `is_in_doubt` counts as sent, so it is never made twice.
    pub(super) fn cut_set(&mut self, is_in_doubt: bool) {
        let Phase::Executing(mut attempt @ Attempt { series: Some(_), .. }) = self.phase.clone() else { return };
        if let Some(call) = self.next_of_set().filter(|_| is_in_doubt) {
            self.notice(format!("whether {call} took effect is unknown, so it is not sent again"));
            self.add_item(&mut attempt, Output { text: UNKNOWN_EFFECT.into(), ..Output::default() });
        }
        let Some(series) = attempt.series.as_ref().filter(|series| !series.outputs.is_empty()) else { return };
        // Reads are simply made again.
        let rest = if attempt.is_write() { self.view.add_set(&attempt, series) } else { &series.items };
        let mut next = attempt.over(rest);
        if let Some(series) = &mut next.series {
            series.is_rest = true;
        }
        self.phase = if rest.is_empty() { self.choose() } else { Phase::Executing(next) };
    }
}
