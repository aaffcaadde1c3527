//! The fields of one file, each checked against that file.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Extractor;
use crate::ground::{Fault, Source};
use crate::servers::notes::Notes;
use crate::text::passages::first_part;
use crate::text::{fill, fold};
use crate::write::{SECOND_TRY_TOKENS, Unusable, values};
use crate::{Assignment, Field, ModelError, Repair, Task, Usage};

const MAX_PARTS: usize = 400;
/// A part is halved when the model finds it too large, down to this.
const MIN_PART_BYTES: usize = 1_000;
/// Where parts disagree, this much on each side of each value is read again.
const AROUND_BYTES: usize = 300;

/// What became of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// Each value passed its check, or is absent.
    Ok,
    /// A value is null because it failed its check.
    Flagged,
    /// The file cannot be read.
    Unreadable,
    /// The model failed.
    Error,
    /// It has not been read yet.
    #[default]
    Pending,
}

/// The fields of one file. A [`Layout`](super::Layout) prints them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    /// What became of the file.
    pub status: State,
    /// By field. One that is absent or flagged has no value.
    pub values: Map<String, Value>,
    /// Where each value stands.
    pub places: IndexMap<String, String>,
    /// Why each flagged field has no value.
    pub flags: IndexMap<String, String>,
    /// Why there are no values at all.
    pub error: Option<String>,
}

/// What one part says of a field: a value with the bytes at which it stands, or why the writer's cannot be used.
type Said = Option<Result<(Value, Vec<usize>), String>>;

struct Job<'a> {
    extractor: &'a Extractor,
    name: &'a str,
    usage: Usage,
    replies: Vec<String>,
}

impl Found {
    /// A result with no values.
    pub fn failed(status: State, cause: String) -> Self {
        Self { status, error: Some(cause), ..Self::default() }
    }

    /// Whether another try would give nothing more.
    pub fn is_final(&self) -> bool {
        matches!(self.status, State::Ok | State::Flagged)
    }
}

impl Extractor {
    /// With what the writer used, and what it wrote.
    pub(super) async fn read(&self, name: &str) -> (Found, Usage, Vec<String>) {
        let reader = self.reader.clone();
        let (own, mut job) =
            (name.to_owned(), Job { extractor: self, name, usage: Usage::default(), replies: Vec::new() });
        let opened = tokio::task::spawn_blocking(move || reader.read(&own)).await;
        let found = match opened.unwrap_or_else(|error| Err(error.to_string())) {
            Ok((text, notes)) => {
                job.read(&text, &notes).await.unwrap_or_else(|error| Found::failed(State::Error, error.to_string()))
            }
            Err(cause) => Found::failed(State::Unreadable, cause),
        };
        (found, job.usage, job.replies)
    }
}

impl Job<'_> {
    async fn read(&mut self, text: &str, notes: &Notes) -> Result<Found, ModelError> {
        let (fields, mut bytes) = (&self.extractor.form.fields, self.extractor.writer.budget());
        if text.len() > MAX_PARTS * bytes {
            let cause = format!("Its text is longer than {} KB. Split it.", MAX_PARTS * bytes / 1_000);
            return Ok(Found::failed(State::Unreadable, cause));
        }
        let (mut said, mut start) = (vec![Vec::new(); fields.len()], 0);
        while !text[start..].trim().is_empty() {
            let part = start..start + first_part(&text[start..], bytes).len();
            match self.ask(fields, text, std::slice::from_ref(&part)).await {
                Err(ModelError::TooLarge) if part.len() > MIN_PART_BYTES => bytes = part.len() / 2,
                all => {
                    said.iter_mut().zip(all?).for_each(|(known, new)| known.extend(new));
                    start = part.end;
                }
            }
        }
        let mut found = Found::default();
        for (field, said) in fields.iter().zip(said) {
            let label = field.label.clone();
            let settled = self.settle(field, said, text, bytes).await?;
            if !notes.unread.is_empty() && (settled.is_none() || field.list) {
                found.flags.insert(label.clone(), format!("not all of the file was read: {}", notes.unread.join("; ")));
            }
            match settled {
                Some(Ok((value, spots))) => {
                    let places: IndexSet<_> = spots.iter().flat_map(|at| self.place(text, notes, *at)).collect();
                    if !places.is_empty() {
                        found.places.insert(label.clone(), Vec::from_iter(places).join(", "));
                    }
                    found.values.insert(label, value);
                }
                Some(Err(cause)) => drop(found.flags.insert(label, cause)),
                None => {}
            }
        }
        Ok(Found { status: if found.flags.is_empty() { State::Ok } else { State::Flagged }, ..found })
    }

    fn place(&self, text: &str, notes: &Notes, at: usize) -> Option<String> {
        let (part, line) = notes.spots(text, at).pop()?;
        let sheet = part.source.strip_prefix(self.name).and_then(|rest| rest.strip_prefix('#'));
        Some(sheet.map(|sheet| format!("{sheet} ")).unwrap_or_default() + &part.place.after(line).to_string())
    }

    /// One value from what each part said. Where they disagree, the writer sees their passages side by side.
    async fn settle(
        &mut self,
        field: &Field,
        said: Vec<Result<(Value, Vec<usize>), String>>,
        text: &str,
        bytes: usize,
    ) -> Result<Said, ModelError> {
        let mut said = match said.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(said) if said.len() > 1 => said,
            one => return Ok(one.map(|mut said| said.pop()).transpose()),
        };
        let spots: Vec<_> = said.iter().flat_map(|(_, spots)| spots.clone()).collect();
        if field.list {
            let items = said.iter().filter_map(|(value, _)| value.as_array()).flatten().cloned();
            return Ok(Some(Ok((items.collect(), spots))));
        }
        if said.iter().all(|(value, _)| fold(&value.to_string()) == fold(&said[0].0.to_string())) {
            return Ok(Some(Ok(said.remove(0))));
        }
        let around = |at: &usize| {
            text.ceil_char_boundary(at.saturating_sub(AROUND_BYTES))..text.floor_char_boundary(at + AROUND_BYTES)
        };
        let passages: Vec<_> = spots.iter().map(around).collect();
        let disagree = Some(Err("the parts of the file give different values".to_owned()));
        if passages.len() < said.len() || passages.len() * 2 * AROUND_BYTES > bytes {
            return Ok(disagree);
        }
        Ok(self.ask(std::slice::from_ref(field), text, &passages).await?.pop().flatten().or(disagree))
    }

    /// What the `spans` of the text say of each field.
    async fn ask(&mut self, fields: &[Field], text: &str, spans: &[Range<usize>]) -> Result<Vec<Said>, ModelError> {
        let Extractor { pack, instructions, form, .. } = self.extractor;
        let mut assignment =
            Assignment::with_pack(pack.layout.extraction.clone(), Task::Record(fields.to_vec()), pack.clone());
        assignment.wishes.clone_from(instructions);
        let whole = fill(&pack.layout.file, &[("name", self.name)]);
        for span in spans {
            let is_whole = span.len() == text.len();
            let caption = if is_whole { whole.clone() } else { fill(&pack.layout.part, &[("caption", &whole)]) };
            assignment = assignment.with_material(&caption, &text[span.clone()]);
        }
        let (start, end) =
            (spans.iter().map(|it| it.start).min().unwrap_or(0), spans.iter().map(|it| it.end).max().unwrap_or(0));
        let source = Source::new(&text[start..end]);
        let check = |(field, written): (&Field, Result<Option<Value>, String>)| {
            let value = match written {
                Ok(value) => value.filter(|value| !source.is_placeholder(value))?,
                Err(cause) => return Some(Err(cause)),
            };
            Some(match source.find(field, &value) {
                Ok(spots) if form.allows(&field.label, &value) => {
                    Ok((value, spots.iter().map(|at| start + at).collect()))
                }
                Ok(_) => Err("the writer's value does not fit the schema".to_owned()),
                Err(Fault::AmbiguousDate(date)) => Err(format!("the date {date} could be day first or month first")),
                Err(_) => Err("the writer's value is not in the file".to_owned()),
            })
        };
        Ok(fields.iter().zip(self.write(assignment, fields).await?).map(check).collect())
    }

    /// A reply that is cut off or is no record gets a second try.
    async fn write(
        &mut self,
        mut assignment: Assignment,
        fields: &[Field],
    ) -> Result<Vec<Result<Option<Value>, String>>, ModelError> {
        for _ in 0..2 {
            let draft = self.extractor.writer.write(&assignment).await;
            self.usage.count(draft.as_ref().ok().map(|draft| draft.usage));
            let draft = draft?;
            self.replies.push(draft.text.clone());
            match draft.content().map(|text| (text, values::parse_each(text, fields))) {
                Ok((_, Ok(values))) => return Ok(values),
                Err(Unusable::Short) => assignment.max_tokens = SECOND_TRY_TOKENS,
                // A tool call names a tool, so it is never shown back to the writer.
                other => {
                    let previous = other.map_or("", |(text, _)| text);
                    assignment.repair = Some(Repair::new(previous, &assignment.pack.repairs.form));
                }
            }
        }
        Err(ModelError::Failed("twice the writer's reply was no whole record".into()))
    }
}
