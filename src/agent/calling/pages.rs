//! Fetches every page of a list. A list is whole or an error, since a count of a part would be wrong.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Caller, QUOTED_BYTES};
use crate::catalog::Action;
use crate::catalog::repeating::Listing;
use crate::servers::List;
use crate::text::{digest, shorten};
use crate::tools::{Call, Output, json};

const MAX_MB: usize = 32;

type Record = Map<String, Value>;

struct Page {
    records: Vec<Record>,
    /// The field that the recipe calls `next`.
    next: Option<Value>,
}

impl Caller<'_> {
    pub(super) async fn list(&self, action: &Action, listing: &Listing, first: &Call) -> Result<Output, Box<Output>> {
        let failed = |cause: String| Box::new(Output::refusal(&format!("The list cannot be read whole: {cause}.")));
        let (mut call, mut records, mut seen, mut bytes) = (first.clone(), IndexMap::new(), HashSet::new(), 0);
        let start =
            listing.argument().and_then(|name| first.arguments.get(name).or(action.parameters[name].default.as_ref()));
        let (start, mut fetched) = (start.and_then(Value::as_u64).map(|start| start as usize), 0);
        // Where nothing says whether the first page was number 0 or 1, page 1 is fetched to see.
        let is_probing = start.is_none() && listing.page.as_ref().is_some_and(|name| action.accepts(name, &0.into()));
        let mut most = listing.max_pages;
        for number in 1.. {
            let output = self.send(action, &call).await;
            if !output.ok || output.is_unanswered {
                return Err(Box::new(Output { ok: false, ..output }));
            }
            let page = Page::read(&output.text, listing).map_err(failed)?;
            let count = page.records.len();
            (bytes, fetched) = (bytes + output.text.len(), fetched + count);
            if !seen.insert(digest(serde_json::json!([page.records, page.next]).to_string())) {
                if !(is_probing && number == 2) {
                    return Err(failed(format!("page {number} repeats an earlier one")));
                }
                most += 1;
            } else {
                add(&mut records, page.records, listing).map_err(failed)?;
            }
            let goes_on = match listing.next {
                _ if output.is_whole_list => break,
                Some(_) => page.next.as_ref().is_some_and(json::leads_on),
                None => listing.argument().is_some() && count > 0,
            };
            if !goes_on && output.notes.has_more {
                return Err(failed("it has more pages, and its recipe does not say how they follow".into()));
            }
            // Only an empty page shows that the one before it was the last.
            if (number > most && (goes_on || count > 0)) || bytes > MAX_MB << 20 {
                return Err(failed(format!(
                    "it has more than {} pages or {MAX_MB} MB. Ask for fewer records",
                    listing.max_pages
                )));
            }
            let Some(argument) = listing.argument().filter(|_| goes_on) else { break };
            let value = match (&listing.page, &listing.offset) {
                (Some(_), _) => (start.unwrap_or(usize::from(!is_probing)) + number).into(),
                (_, Some(_)) => (start.unwrap_or(0) + fetched).into(),
                _ => page.next.unwrap_or_default(),
            };
            call.arguments.insert(argument.clone(), value);
        }
        let Listing { name: kind, id, title, .. } = listing.clone();
        let list = List { name: self.free_name(&kind), kind, id, title, records: records.into_values().collect() };
        let (text, notes) = list.describe().map_err(failed)?;
        let (sources, rows) = (vec![list.name.clone()], Some(list.into()));
        Ok(Output { ok: true, from_tool: true, text, sources, notes, rows, ..Output::default() })
    }

    fn free_name(&self, kind: &str) -> String {
        let mut names = [kind.to_owned()].into_iter().chain((2..).map(|number| format!("{kind}_{number}")));
        names.find(|name| self.lists.iter().all(|list| list.name != *name)).unwrap_or_default()
    }
}

/// A record comes twice if the list has grown between two pages.
fn add(all: &mut IndexMap<String, Record>, records: Vec<Record>, listing: &Listing) -> Result<(), String> {
    for record in records {
        let key = match &listing.id {
            Some(id) => List::field(&record, id).ok_or(format!("a record has no `{id}`"))?.to_string(),
            None => all.len().to_string(),
        };
        if all.get(&key).is_some_and(|known| *known != record) {
            return Err(format!("two records that differ have the id {key}"));
        }
        all.insert(key, record);
    }
    Ok(())
}

impl Page {
    fn read(text: &str, listing: &Listing) -> Result<Self, String> {
        let unfit = || {
            format!(
                "its result is no list of records in JSON, or its recipe must name them with `records`: {}",
                shorten(text, QUOTED_BYTES)
            )
        };
        let values = json::values(text).ok_or_else(unfit)?;
        let around = if let [Value::Object(only)] = values.as_slice() { Some(only) } else { None };
        let next = around.zip(listing.next.as_ref()).and_then(|(around, field)| List::field(around, field)).cloned();
        let items = match (around, values.as_slice()) {
            (Some(around), alone) => inside(around, alone, listing).ok_or_else(unfit)?,
            (None, [Value::Array(items)]) => items,
            // Some servers send each record as a text of its own.
            (None, several) => several,
        };
        let records = items.iter().map(|item| item.as_object().cloned()).collect::<Option<_>>().ok_or_else(unfit)?;
        Ok(Self { records, next })
    }
}

/// The records in a result that is one record. It may be the only one of its list, and is then `alone`.
fn inside<'a>(around: &'a Record, alone: &'a [Value], listing: &Listing) -> Option<&'a [Value]> {
    let lists: Vec<_> = around.values().filter_map(Value::as_array).collect();
    let has =
        |record: &Record, field: &Option<String>| field.as_ref().is_none_or(|it| List::field(record, it).is_some());
    let is_record = |record: &Record| has(record, &listing.id);
    let is_content = |(key, value): (&String, &Value)| {
        listing.id.is_none()
            && listing.next.as_ref() != Some(key)
            && value.as_str().is_some_and(|text| !text.is_empty())
    };
    match (&listing.records, lists.as_slice()) {
        (Some(field), _) if let Some(found) = List::field(around, field) => Some(found.as_array()?),
        // An empty list is often sent as null, or not at all.
        (Some(field), _) => (around.is_empty() || around.contains_key(field)).then_some(&[]),
        _ if listing.id.is_some() && is_record(around) => {
            // A board has an id as well as its cards, so either could be meant.
            let mut inner = lists.iter().copied().flatten().filter_map(Value::as_object);
            (!inner.any(|record| is_record(record) && has(record, &listing.title))).then_some(alone)
        }
        // A lone record may have an empty list of its own, such as its labels.
        (None, [only]) => (!only.is_empty() || !around.iter().any(is_content)).then_some(only),
        (None, _) => around.is_empty().then_some(&[]),
    }
}
