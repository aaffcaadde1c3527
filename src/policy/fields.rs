//! What the fields of a run's results hold, for the rules that trust one.

use std::collections::{HashMap, VecDeque};
use std::sync::OnceLock;

use serde_json::Value;

use crate::text::spoken;
use crate::tools::{Call, Output, json};

/// Enough for the reads of one set. An older result vouches for nothing.
const KEPT: usize = 256;

#[derive(Default)]
pub(super) struct Fields(VecDeque<Read>);

struct Read {
    call: Call,
    content: String,
    /// Each value, with the fields that hold it. Most runs never ask.
    values: OnceLock<HashMap<String, Vec<String>>>,
}

impl Fields {
    pub(super) fn add(&mut self, call: &Call, output: &Output) {
        let content = output.content();
        if content.trim_end().ends_with(['}', ']']) {
            self.0.push_front(Read { call: call.clone(), content: content.into_owned(), values: OnceLock::new() });
            self.0.truncate(KEPT);
        }
    }

    /// Each read and field that holds just this value, the latest first.
    pub(super) fn holding(&self, value: &Value) -> impl Iterator<Item = (&Call, &str)> {
        let value = matches!(value, Value::String(_) | Value::Number(_)).then(|| spoken(value));
        self.0.iter().flat_map(move |read| {
            let fields = value.as_ref().and_then(|value| read.values.get_or_init(|| read.index()).get(value));
            fields.into_iter().flatten().map(move |field| (&read.call, field.as_str()))
        })
    }
}

impl Read {
    fn index(&self) -> HashMap<String, Vec<String>> {
        let mut index = HashMap::<_, Vec<String>>::new();
        for value in json::values(&self.content).unwrap_or_default() {
            json::fields(&value, "", &mut |field, value| {
                let known = index.entry(spoken(value)).or_default();
                if !known.iter().any(|it| it == field) {
                    known.push(field.to_owned());
                }
            });
        }
        index
    }
}
