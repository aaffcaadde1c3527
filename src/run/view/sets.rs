//! One tool, applied to every row that a query has found.

use std::sync::Arc;

use serde_json::Value;

use super::View;
use super::candidates::slot_id;
use super::history::Attempt;
use super::questions::Asked;
use crate::catalog::Action;
use crate::catalog::repeating::Each;
use crate::decide::{Context, Question, Topic};
use crate::servers::List;
use crate::text::{fill, indent, on_one_line, shorten, spoken};
use crate::tools::{Call, Item, Output};

pub(crate) const EACH: &str = "(each)";
const ONE: &str = "(one)";
/// It stands where a slot's name does. No argument is called so, since it holds a space.
const FOR: &str = "for rows";
const NAME_BYTES: usize = 100;
/// Of what each write of a set reports, the models see this much.
const REPORT_BYTES: usize = 160;
/// After this many in a row, the rest would fail too.
const MAX_FAILURES: usize = 3;

/// The calls of a set, and the outputs of those that have been sent.
#[derive(Clone)]
pub(crate) struct Series {
    pub(crate) items: Arc<[Item]>,
    pub(crate) outputs: Vec<Arc<Output>>,
    /// Whether it is what an interruption has left of a longer one.
    pub(crate) is_rest: bool,
}

impl Series {
    pub(crate) fn next(&self) -> Option<&Call> {
        self.items.get(self.outputs.len()).map(|item| &item.call)
    }

    /// After a write that got no reply, no other goes out unasked.
    pub(crate) fn is_over(&self, is_write: bool) -> bool {
        self.next().is_none()
            || (is_write && self.outputs.last().is_some_and(|output| !output.from_tool))
            || self.outputs.iter().rev().take_while(|output| !output.ok).count() >= MAX_FAILURES
    }
}

pub(crate) fn question_id(key: &str) -> String {
    slot_id(key, FOR)
}

impl Attempt {
    /// The same attempt for these calls. Its own call then sums them up, with a list for each argument that a row gives.
    pub(crate) fn over(&self, items: &[Item]) -> Self {
        let mut call = items.first().map_or(&self.call, |item| &item.call).clone();
        for name in self.recipe().and_then(|recipe| recipe.each.as_ref()).iter().flat_map(|each| each.arguments.keys())
        {
            call.arguments
                .insert(name.clone(), items.iter().filter_map(|it| it.call.arguments.get(name)).cloned().collect());
        }
        let series = Series { items: items.into(), outputs: Vec::new(), is_rest: false };
        Self { call, series: Some(series), rows: None, ..self.clone() }
    }

    /// One call of its set, as an attempt by itself.
    pub(crate) fn single(&self, call: &Call) -> Self {
        Self { call: call.clone(), series: None, ..self.clone() }
    }
}

impl View {
    /// The latest query, if it found rows of the list that `action` can be applied to.
    pub(crate) fn rows_for(&self, action: &Action) -> Option<(&Call, &Arc<List>)> {
        let each = action.recipe.each.as_ref()?;
        let is_query = |attempt: &Attempt| attempt.action.as_ref().is_some_and(|it| it.queries_lists);
        let (query, output) = self.history.reads().filter(|(attempt, _)| is_query(attempt)).last()?;
        let rows = output.rows.as_ref().filter(|rows| rows.kind == each.list && !rows.records.is_empty())?;
        Some((&query.call, rows))
    }

    pub(super) fn set_question(&self, key: &str, action: &Action) -> Option<Asked> {
        let (words, count) = (&self.catalog.decider.set, self.rows_for(action)?.1.records.len().to_string());
        let [question, each] = [&words.question, &words.each].map(|text| fill(text, &[("count", &count)]));
        let instructions = fill(&self.catalog.decider.slot.instructions, &[("action", key), ("question", &question)]);
        let options = [(EACH.to_owned(), Some(each)), (ONE.to_owned(), Some(words.one.clone()))];
        let topic = Topic::Slot { name: FOR.into(), question, needs: None };
        Some((question_id(key), Question::choice(instructions, options), Context::of(topic)))
    }

    /// A call for each row, with the attempt's other arguments. Rows that come to the same call get one.
    pub(crate) fn items(&self, attempt: &Attempt, rows: &List) -> Result<Vec<Item>, String> {
        let action = &self.menu.actions[&attempt.call.action];
        let mut items = Vec::<Item>::new();
        for record in &rows.records {
            let named = [&rows.title, &rows.id].into_iter().flatten().find_map(|field| List::field(record, field));
            let name = shorten(&on_one_line(&named.map(spoken).unwrap_or_default()), NAME_BYTES);
            let mut call = attempt.call.clone();
            for (argument, field) in action.recipe.each.iter().flat_map(|Each { arguments, .. }| arguments) {
                let value = List::field(record, field).ok_or(format!("the row \"{name}\" has no `{field}`"))?;
                // A list may give an id as a number, and the tool take it as a text or in a list.
                let forms = [value.clone(), spoken(value).into(), Value::Array(vec![value.clone()])];
                let fitting = forms.into_iter().find(|form| action.accepts(argument, form));
                // First, since it is what tells one call from another in a list of them.
                call.arguments.shift_insert(0, argument.clone(), fitting.unwrap_or_else(|| value.clone()));
            }
            action.validate(&call.arguments)?;
            if !items.iter().any(|item| item.call == call) {
                items.push(Item { name, call });
            }
        }
        Ok(items)
    }

    /// Takes note of the calls of a set that have been sent, as one step. It gives the others.
    pub(crate) fn add_set<'a>(&mut self, attempt: &Attempt, series: &'a Series) -> &'a [Item] {
        let (sent, rest) = series.items.split_at(series.outputs.len());
        if sent.is_empty() {
            return rest;
        }
        let results = || sent.iter().zip(&series.outputs);
        let made: Vec<_> = results().filter(|(_, output)| output.ok).map(|(item, _)| item.clone()).collect();
        let words = &self.catalog.decider.set;
        let counts = [("done", made.len().to_string()), ("count", series.items.len().to_string())];
        let mut whole = Output::refusal(&fill(&words.outcome, &counts.each_ref().map(|(name, it)| (*name, &**it))));
        for (item, output) in results() {
            let text = if attempt.is_write() { shorten(&output.text, REPORT_BYTES) } else { output.text.clone() };
            let failed = if output.ok { String::new() } else { format!("{}: ", self.catalog.decider.labels.error) };
            whole.text += &format!("\n{}: {failed}{}", item.name, indent(&text));
            whole.sources.extend(output.sources.iter().cloned());
            whole.notes.unread.extend(output.notes.unread.iter().cloned());
            whole.notes.has_more |= output.notes.has_more;
            whole.from_tool &= output.from_tool;
        }
        // What some rows lack could change an answer about them all, so a set succeeds only as a whole.
        whole.ok = made.len() == sent.len() && (rest.is_empty() || attempt.is_write());
        if attempt.is_write() && !made.is_empty() {
            self.changes.made.retain(|call| !made.iter().any(|item| item.call == *call));
            self.changes.made.push(attempt.over(&made).call);
        }
        self.remember(Attempt { series: None, ..attempt.over(sent) }, whole);
        rest
    }
}
