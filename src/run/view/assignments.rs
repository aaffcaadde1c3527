//! What the writer is given.

use super::View;
use super::changes::Miss;
use super::history::Attempt;
use crate::text::{fill_with, spoken};
use crate::write::{Assignment, Field, Task};

impl View {
    pub(crate) fn assignment(&self, task: Task) -> Assignment {
        let pack = &self.catalog.writer;
        let material = self.history.material(self.request(), self.budgets.writer, &pack.layout.omitted);
        let warning = self.warning().filter(|_| matches!(task, Task::Answer));
        let assignment =
            Assignment { material, ..Assignment::with_pack(self.request().to_owned(), task, pack.clone()) };
        match warning {
            Some(text) => assignment.with_material(&pack.undone.caption, text),
            None => assignment,
        }
    }

    /// The fields that the writer is to write for an attempt, in terms of what has been picked.
    pub(crate) fn fields(&self, attempt: &Attempt) -> Vec<Field> {
        let assigned = |field: &Field| {
            let picked = |name: &str| {
                let default = || attempt.action.as_ref()?.parameters.get(name)?.default.as_ref();
                field.needs.as_ref().and(attempt.call.arguments.get(name).or_else(default)).map(spoken)
            };
            let [label, assignment] = [&field.label, &field.assignment].map(|text| fill_with(text, picked));
            Field { label, assignment, ..field.clone() }
        };
        attempt.written.iter().filter_map(|name| attempt.field(name)).map(assigned).collect()
    }

    /// What the writer is told of a miss in an earlier request, so that it does not report that write as made.
    fn warning(&self) -> Option<&str> {
        let words = &self.catalog.writer.undone;
        match self.changes.latest_miss() {
            Some(Miss::Failed) => Some(&words.failed),
            Some(Miss::Unknown) => Some(&words.unknown),
            Some(Miss::Declined) => Some(&words.declined),
            None => self.history.has_declined_read().then_some(&words.declined),
        }
    }
}
