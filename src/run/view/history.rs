//! What a run has done, and the view of it that each model gets.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::excerpt;
use super::questions::READ_THROUGH;
use super::reading::Reading;
use super::sets::Series;
use crate::catalog::{Action, Menu, Recipe, Risk};
use crate::decide::pack::{DeciderPack, Problems};
use crate::record::{Noted, Problem};
use crate::servers::List;
use crate::text::{fill, shorten};
use crate::tools::{Call, Output};
use crate::write::Field;

/// An earlier call's arguments are shown up to this size. The call under approval is never cut.
const MAX_ARGUMENT_BYTES: usize = 600;

/// An action that the decider chose, with as many arguments as it has so far.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub(crate) call: Call,
    /// The tool as it was when it was chosen. A finishing action has none.
    pub(crate) action: Option<Arc<Action>>,
    /// The arguments that are the writer's to write.
    pub(crate) written: Vec<String>,
    /// Whether an optional value was left out that may have been meant.
    pub(crate) is_trimmed: bool,
    pub(crate) note: Option<String>,
    /// The writer's notes on its result, for the present request.
    pub(crate) reading: Reading,
    /// The rows for each of which it is to be called, until its other arguments are known.
    pub(crate) rows: Option<Arc<List>>,
    /// Those calls, from then on.
    pub(crate) series: Option<Series>,
}

impl Attempt {
    pub(crate) fn new(key: &str, menu: &Menu) -> Self {
        let call = Call { action: key.to_owned(), arguments: Map::new() };
        Self {
            call,
            action: menu.actions.get(key).cloned(),
            written: Default::default(),
            is_trimmed: false,
            note: None,
            reading: Reading::default(),
            rows: Default::default(),
            series: None,
        }
    }

    /// Its result, or the notes that stand in for that.
    pub(crate) fn shown<'a>(&'a self, output: &'a Output) -> &'a str {
        self.reading.text().unwrap_or(&output.text)
    }

    pub(crate) fn recipe(&self) -> Option<&Recipe> {
        self.action.as_deref().map(|action| &action.recipe)
    }

    pub(crate) fn field(&self, argument: &str) -> Option<&Field> {
        self.recipe()?.slots.get(argument)?.field()
    }

    pub(crate) fn is_write(&self) -> bool {
        self.recipe().is_some_and(|recipe| recipe.risk != Risk::Read)
    }

    /// Whether it is a write that may have had its effect.
    fn changed_things(&self, output: &Output) -> bool {
        self.is_write() && (output.ok || !output.from_tool)
    }
}

impl Problem {
    fn words(&self, pack: &Problems) -> String {
        match self {
            Self::NoCandidate => pack.no_candidate.clone(),
            Self::InvalidValue => pack.invalid_value.clone(),
            Self::ToolCall => pack.tool_call.clone(),
            Self::UngroundedValue => pack.ungrounded_value.clone(),
            Self::AmbiguousDate(date) => fill(&pack.ambiguous_date, &[("date", date)]),
            Self::Repeated => pack.repeated.clone(),
            Self::Incomplete => pack.incomplete.clone(),
            Self::UngroundedText => pack.ungrounded_text.clone(),
            Self::Unconfirmed => pack.unconfirmed.clone(),
            Self::PartOnly => pack.part_only.clone(),
            Self::Rejected => pack.rejected.clone(),
            Self::Missing(argument) => fill(&pack.missing, &[("argument", argument)]),
            Self::Declined => pack.declined.clone(),
            Self::Changed => pack.changed.clone(),
        }
    }
}

#[derive(Default)]
pub(crate) struct History {
    entries: Vec<(Attempt, Result<Output, Problem>)>,
    /// How many steps belong to earlier turns.
    earlier: usize,
    /// A call that failed before this many entries may be tried again.
    retriable: usize,
    /// The sources of steps that the models no longer see.
    forgotten: HashSet<String>,
    /// How often a call that had been made was proposed again.
    pub(crate) repeats: usize,
}

impl History {
    pub(crate) fn push(&mut self, attempt: Attempt, outcome: Result<Output, Problem>) {
        self.repeats += usize::from(matches!(outcome, Err(Problem::Repeated)));
        self.entries.push((attempt, outcome));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn executed(&self) -> impl DoubleEndedIterator<Item = (&Attempt, &Output)> {
        self.entries.iter().filter_map(|(attempt, outcome)| Some((attempt, outcome.as_ref().ok()?)))
    }

    /// The executed calls.
    pub(crate) fn steps(&self) -> impl DoubleEndedIterator<Item = (&Call, &Output)> {
        self.executed().map(|(attempt, output)| (&attempt.call, output))
    }

    pub(crate) fn steps_of_turn(&self) -> impl Iterator<Item = (&Call, &Output)> {
        self.steps().skip(self.earlier)
    }

    /// For a run that the user has sent on, perhaps after mending what failed.
    pub(crate) fn forget_failures(&mut self) {
        self.entries.truncate(self.entries.len() - self.setbacks().count());
        (self.retriable, self.repeats) = (self.entries.len(), 0);
    }

    /// Keeps only the last `most` steps, and gives whether there were more.
    pub(crate) fn begin_turn(&mut self, most: usize) -> bool {
        self.entries.retain(|(_, outcome)| outcome.is_ok());
        let dropped = self.entries.len().saturating_sub(most);
        let outputs = self.entries.drain(..dropped).filter_map(|(_, outcome)| outcome.ok());
        self.forgotten.extend(outputs.flat_map(|output| output.sources));
        (self.earlier, self.retriable) = (self.entries.len(), self.retriable.min(self.entries.len()));
        dropped > 0
    }

    /// Drops each read that `has_expired`, and each later calculation, which may rest on it. It gives their number.
    pub(crate) fn expire(&mut self, has_expired: impl Fn(&Call) -> bool) -> usize {
        let (earlier, mut dropped) = (self.earlier, 0);
        for (at, (attempt, outcome)) in std::mem::take(&mut self.entries).into_iter().enumerate() {
            let calculates =
                || attempt.call.arguments.keys().any(|name| attempt.field(name).is_some_and(Field::takes_facts));
            match outcome {
                Ok(output) if !attempt.is_write() && (has_expired(&attempt.call) || (dropped > 0 && calculates())) => {
                    self.forgotten.extend(output.sources);
                    self.earlier -= usize::from(at < earlier);
                    dropped += 1;
                }
                outcome => self.entries.push((attempt, outcome)),
            }
        }
        self.retriable = self.retriable.saturating_sub(dropped);
        dropped
    }

    /// The lists that were fetched since the last write to their server.
    pub(crate) fn lists(&self) -> Vec<Arc<List>> {
        let mut lists = Vec::new();
        for (attempt, output) in self.executed() {
            let Some(action) = &attempt.action else { continue };
            // Some calls of a set may have been made although the set has failed.
            if attempt.changed_things(output) || (attempt.is_write() && action.recipe.each.is_some()) {
                lists.retain(|(server, _)| *server != &action.server);
            }
            lists.extend(output.rows.iter().filter(|_| !action.queries_lists).map(|list| (&action.server, list)));
        }
        lists.into_iter().map(|(_, list)| list.clone()).collect()
    }

    /// The reads that gave a result.
    pub(crate) fn reads(&self) -> impl Iterator<Item = (&Attempt, &Output)> {
        self.numbered_reads().map(|(_, attempt, output)| (attempt, output))
    }

    /// The same, each with its place among the steps.
    pub(super) fn numbered_reads(&self) -> impl Iterator<Item = (usize, &Attempt, &Output)> {
        let reads = self.executed().enumerate().filter(|(_, (attempt, output))| output.ok && !attempt.is_write());
        reads.map(|(step, (attempt, output))| (step, attempt, output))
    }

    pub(super) fn is_of_turn(&self, step: usize) -> bool {
        step >= self.earlier
    }

    pub(super) fn reading(&self, step: usize) -> Option<&Reading> {
        self.executed().nth(step).map(|(attempt, _)| &attempt.reading)
    }

    pub(crate) fn add_notes(&mut self, noted: Noted) {
        let step = self.entries.iter_mut().filter(|(_, outcome)| outcome.is_ok()).nth(noted.step);
        let is_whole = step.is_some_and(|(attempt, _)| attempt.reading.add(noted));
        // A part that failed earlier is no failure in a row, and a text that was read through meets the objection.
        self.entries.retain(|(attempt, outcome)| match outcome {
            Err(Problem::PartOnly) => !is_whole,
            outcome => outcome.is_ok() || attempt.call.action != READ_THROUGH,
        });
        self.retriable = self.retriable.min(self.entries.len());
    }

    /// They were taken for the user's earlier words.
    pub(crate) fn forget_notes(&mut self) {
        self.entries.iter_mut().for_each(|(attempt, _)| attempt.reading = Reading::default());
    }

    /// Every source that the run has met, seen still or not.
    pub(crate) fn all_sources(&self) -> impl Iterator<Item = &String> {
        self.reads().flat_map(|(_, output)| &output.sources).chain(&self.forgotten)
    }

    /// The steps of this turn whose results still hold: the last write and those after it, latest first.
    pub(crate) fn current(&self) -> impl Iterator<Item = (&Call, &Output)> {
        let after = self.executed().rev().take_while(|(attempt, output)| !attempt.changed_things(output)).count();
        self.steps().rev().take((after + 1).min(self.steps_of_turn().count()))
    }

    /// Whether the call has been made with nothing changed since.
    pub(crate) fn has_made(&self, call: &Call) -> bool {
        let is_tried_anew =
            || self.entries.iter().skip(self.retriable).any(|(it, got)| it.call == *call && got.is_ok());
        let mut same = self.current().filter(|(done, _)| *done == call);
        // A read whose server was down has told nothing, so it gets one more try.
        match (same.next(), same.next()) {
            (None, _) => false,
            (Some((_, output)), _) if output.ok => true,
            (Some((_, output)), None) if !output.from_tool && !self.is_write(call) => false,
            _ => is_tried_anew(),
        }
    }

    fn is_write(&self, call: &Call) -> bool {
        self.executed().any(|(attempt, _)| attempt.call == *call && attempt.is_write())
    }

    pub(crate) fn was_declined(&self, call: &Call) -> bool {
        self.entries.iter().any(|(attempt, outcome)| attempt.call == *call && matches!(outcome, Err(Problem::Declined)))
    }

    pub(crate) fn has_declined_read(&self) -> bool {
        self.entries.iter().any(|(attempt, outcome)| !attempt.is_write() && matches!(outcome, Err(Problem::Declined)))
    }

    /// The assignment of the value that an attempt since the last step lacked.
    pub(crate) fn missing(&self) -> Option<String> {
        self.setbacks().find_map(|(attempt, problem)| match problem {
            Problem::Missing(argument) => Some(attempt.field(argument)?.assignment.clone()),
            _ => None,
        })
    }

    /// The failed attempts since the last step, latest first.
    pub(crate) fn setbacks(&self) -> impl Iterator<Item = (&Attempt, &Problem)> {
        let latest = self.entries.iter().rev();
        latest.map_while(|(attempt, outcome)| Some((attempt, outcome.as_ref().err()?)))
    }

    /// The values that results have offered in a list, latest first.
    pub(crate) fn offers<'a>(&'a self, list: &str) -> impl Iterator<Item = &'a str> {
        self.steps().rev().filter_map(move |(_, output)| output.notes.offers.get(list)).flatten().map(String::as_str)
    }

    /// Whether results have offered all that a tool waits for.
    pub(crate) fn has_offers_for(&self, recipe: &Recipe) -> bool {
        recipe.awaited_lists().all(|list| self.offers(list).next().is_some())
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        self.executed().map(|(attempt, output)| attempt.shown(output)).collect()
    }

    /// Adds the steps and any call under approval to the decider's state.
    pub(crate) fn describe(
        &self,
        state: &mut Map<String, Value>,
        proposal: Option<&Attempt>,
        (request, budget): (&str, usize),
        pack: &DeciderPack,
    ) {
        let labels = &pack.labels;
        let opening = |Attempt { call, note, .. }: &Attempt, limit: usize| {
            let mut entry = Map::new();
            if let Some(note) = note {
                entry.insert(labels.note.clone(), json!(note));
            }
            entry.insert(labels.action.clone(), json!(call.action));
            let shown = |(name, value): (&String, &Value)| match value.to_string() {
                long if long.len() > limit => (name.clone(), json!(shorten(&long, limit))),
                _ => (name.clone(), value.clone()),
            };
            if !call.arguments.is_empty() {
                entry.insert(labels.arguments.clone(), call.arguments.iter().map(shown).collect());
            }
            entry
        };
        let mut texts = excerpt::fit(&self.texts(), budget, request, &pack.marks.omitted).into_iter();
        let mut steps = Vec::new();
        for (attempt, outcome) in &self.entries {
            let mut entry = opening(attempt, MAX_ARGUMENT_BYTES);
            // Shown an invented figure, or the note that led to it, a decider goes on as if it were a result.
            if let Err(Problem::UngroundedValue | Problem::UngroundedText) = outcome {
                entry.retain(|label, _| *label == labels.action);
            }
            match outcome {
                Ok(_) if attempt.reading.text().is_some() => {
                    let notes = format!("{}\n{}", pack.marks.notes, texts.next().unwrap_or_default());
                    entry.insert(labels.result.clone(), notes.into())
                }
                Ok(Output { ok: true, .. }) => entry.insert(labels.result.clone(), json!(texts.next())),
                Ok(_) => entry.insert(labels.error.clone(), json!(texts.next())),
                Err(problem) => entry.insert(labels.problem.clone(), json!(problem.words(&pack.problems))),
            };
            steps.push(Value::Object(entry));
        }
        state.insert(labels.steps.clone(), steps.into());
        if let Some(call) = proposal {
            state.insert(labels.proposal.clone(), opening(call, usize::MAX).into());
        }
    }

    /// The steps whose output is content, which the writer may see.
    pub(super) fn content(&self) -> impl Iterator<Item = (&Action, &Attempt, &Output)> {
        self.executed().filter_map(|(attempt, output)| {
            let action = attempt.action.as_deref()?;
            (output.ok || (output.from_tool && action.recipe.shows_errors())).then_some((action, attempt, output))
        })
    }

    /// The most bytes of one result that the writer sees whole.
    pub(crate) fn writers_share(&self, budget: usize) -> usize {
        excerpt::share(&self.content().map(|(_, attempt, output)| attempt.shown(output)).collect::<Vec<_>>(), budget)
    }

    /// The calls of this turn that gave a result.
    pub(super) fn successes(&self) -> impl Iterator<Item = &Attempt> {
        self.executed().skip(self.earlier).filter(|(_, output)| output.ok).map(|(attempt, _)| attempt)
    }

    /// How often an action has failed so in this turn.
    pub(crate) fn failures(&self, key: &str, problem: &Problem) -> usize {
        let latest = self.entries.iter().skip(self.retriable);
        latest
            .filter(|(attempt, outcome)| attempt.call.action == key && outcome.as_ref().err() == Some(problem))
            .count()
    }

    pub(crate) fn has_read_outside(&self) -> bool {
        self.content().any(|(it, ..)| it.recipe.open_world && it.recipe.risk == Risk::Read)
    }

    pub(crate) fn sources(&self) -> Vec<String> {
        let all = self.steps().filter(|(_, output)| output.ok).flat_map(|(_, output)| &output.sources);
        all.cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}
