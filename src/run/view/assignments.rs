//! What the writer is given.

use serde_json::Value;

use super::changes::Miss;
use super::history::Attempt;
use super::{View, excerpt};
use crate::catalog::{Action, Names};
use crate::ground::{Evidence, Meaning};
use crate::text::{fill, fill_with, shorten, spoken};
use crate::tools::Output;
use crate::write::{Assignment, Basis, Field, Material, SECOND_TRY_TOKENS, Shape, Task};

const MAX_FAILED_BYTES: usize = 2_000;

impl View {
    pub(crate) fn assignment(&self, task: Task) -> Assignment {
        let pack = &self.catalog.writer;
        let warning = self.warning().filter(|_| matches!(task, Task::Answer));
        let mut assignment = Assignment { material: self.material(), ..self.bare_assignment(task) };
        if assignment.has_notes() {
            assignment.max_tokens = SECOND_TRY_TOKENS;
        }
        match warning {
            Some(text) => assignment.with_material(&pack.undone.caption, text),
            None => assignment,
        }
    }

    pub(super) fn bare_assignment(&self, task: Task) -> Assignment {
        let bare = Assignment::with_pack(self.request().to_owned(), task, self.catalog.writer.clone());
        Assignment { wishes: self.extras.instructions.clone(), ..bare }
    }

    /// With the standing content of the attempt's tool.
    pub(crate) fn assignment_for(&self, task: Task, attempt: &Attempt) -> Assignment {
        let mut assignment = self.assignment(task);
        if let Some(recipe) = attempt.recipe().filter(|recipe| !recipe.standing.is_empty()) {
            assignment.material.insert(0, Material::new(&self.catalog.writer.layout.standing, recipe.standing.trim()));
        }
        assignment
    }

    /// The writer's view: content under captions, and nothing of how it was obtained.
    fn material(&self) -> Vec<Material> {
        let texts: Vec<_> = self.history.content().map(|(_, attempt, output)| attempt.shown(output)).collect();
        let shown = excerpt::fit(&texts, self.budgets.writer, self.request(), &self.catalog.writer.layout.omitted);
        let mut material = Vec::new();
        for ((action, attempt, output), text) in self.history.content().zip(shown) {
            let item = self.material_of(attempt, output, text);
            material.push(if output.ok { item } else { self.as_failure(action, attempt, item) });
        }
        material
    }

    /// `text` is what the writer is shown of the result.
    pub(super) fn material_of(&self, attempt: &Attempt, output: &Output, text: String) -> Material {
        let Attempt { call, written, reading, .. } = attempt;
        let Some(recipe) = attempt.recipe() else { return Material::new("", &text) };
        // The policy has checked each URL that an open tool took.
        let is_checked = |field: &Field| field.takes_facts() || (field.shape == Shape::Url && recipe.open_world);
        let (mut checked, mut unchecked) = (call.arguments.clone(), call.arguments.clone());
        checked.retain(|name, _| !written.contains(name) || attempt.field(name).is_some_and(is_checked));
        unchecked.retain(|name, _| !checked.contains_key(name));
        let shaped = |shape| {
            checked.iter().find(|(name, _)| attempt.field(name).is_some_and(|it| it.grounded && it.shape == shape))
        };
        let mut caption = recipe.caption_for(&call.arguments);
        let basis = match (shaped(Shape::Formula), shaped(Shape::Number).or(shaped(Shape::Date))) {
            _ if !output.ok => Basis::Failure(spoken(&unchecked.values().cloned().collect())),
            _ if reading.text().is_some() => {
                caption = fill(&self.catalog.writer.layout.notes, &[("caption", &caption)]);
                Basis::Notes(reading.notes.iter().filter_map(|note| output.text.get(note.sentence.clone())).collect())
            }
            _ if recipe.takes_sql() => Basis::Query,
            (None, None) => Basis::Read,
            (formula, _) => Basis::Calculation(formula.map(|(_, text)| spoken(text))),
        };
        Material { caption, checked_caption: recipe.caption_for(&checked), text, basis }
    }

    /// An error stands beside the values that caused it, and names no tool.
    fn as_failure(&self, action: &Action, attempt: &Attempt, item: Material) -> Material {
        let layout = &self.catalog.writer.layout;
        let values =
            attempt.written.iter().filter_map(|name| attempt.call.arguments.get(name)).cloned().collect::<Vec<_>>();
        let caption = match values.is_empty() {
            true => fill(&layout.failed, &[("caption", &item.caption)]),
            false => {
                fill(&layout.failed_values, &[("values", &shorten(&spoken(&Value::Array(values)), MAX_FAILED_BYTES))])
            }
        };
        let names =
            Names::among(self.menu.actions.keys().chain(self.menu.closed.keys()).filter_map(|key| key.split_once('.')));
        let description = Some(action.tool.description.trim()).filter(|it| !it.is_empty());
        let text = description.map_or(item.text.clone(), |it| item.text.replace(it, &layout.unnamed));
        Material { caption, text: names.remove(&action.server, &text, &layout.unnamed), ..item }
    }

    /// What each checked value of an attempt stands for.
    pub(crate) fn meanings(&self, attempt: &Attempt, evidence: &Evidence) -> Vec<Meaning> {
        let meaning = |(name, value): (&String, &Value)| {
            evidence.check_value(attempt.field(name).filter(|it| it.grounded)?, value).ok()
        };
        attempt.call.arguments.iter().filter_map(meaning).collect()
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
            Some(Miss::Failed | Miss::Unsent) => Some(&words.failed),
            Some(Miss::Unknown) => Some(&words.unknown),
            Some(Miss::Declined) => Some(&words.declined),
            None => self.history.has_declined_read().then_some(&words.declined),
        }
    }
}
