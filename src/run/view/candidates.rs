//! The values among which the decider picks an argument.

use indexmap::IndexMap;
use serde_json::Value;

use super::View;
use super::names::Names;
use super::observed::FOLDER;
use crate::catalog::{Action, Candidates, Choice};
use crate::text::passages::Ranking;
use crate::text::spoken;

/// The option that leaves a value to the writer.
pub(crate) const WRITE: &str = "(write)";
/// With both ways out, a Choice of this many suits every System One host.
const MAX_OBSERVED: usize = 24;

/// By key, each value with the words around it.
type Options = IndexMap<String, (Value, Option<String>)>;

pub(crate) fn slot_id(action: &str, slot: &str) -> String {
    format!("{action}:{slot}")
}

impl View {
    /// A slot's options, each keyed by its own value.
    pub(crate) fn candidates(&self, key: &str, slot: &str, choice: &Choice, names: &Names) -> Options {
        let (action, seen) = (&self.menu.actions[key], self.seen_whole(key, slot, choice));
        let bare = |value: Value| (value, None);
        let (values, most): (Box<dyn Iterator<Item = _>>, _) = match choice.from {
            Candidates::Schema => (Box::new(action.parameters[slot].closed_set().into_iter().map(bare)), usize::MAX),
            Candidates::Resources => (Box::new(names[&*action.server].iter().map(|&it| bare(it.into()))), usize::MAX),
            Candidates::Offers => {
                (Box::new(self.offered(&choice.list).into_iter().map(move |it| bare(it.into()))), MAX_OBSERVED)
            }
            Candidates::Pages | Candidates::Urls | Candidates::Paths | Candidates::Hashes | Candidates::Ids => {
                (Box::new(self.observed_for(action, slot, choice)), MAX_OBSERVED)
            }
        };
        let mut options = Options::new();
        for (value, context) in values.filter(|(value, _)| !seen.contains(&value)) {
            options.entry(spoken(&value)).or_insert((value, context));
            if options.len() == most {
                break;
            }
        }
        options
    }

    /// What results have offered in a list, latest first. Of too many, those that share the request's words lead.
    fn offered(&self, list: &str) -> Vec<&str> {
        let all: Vec<_> = self.history.offers(list).collect();
        if all.len() <= MAX_OBSERVED {
            return all;
        }
        let mut ranking = Ranking::new(self.request());
        for value in &all {
            ranking.add(&[value], *value);
        }
        ranking.best().into_iter().map(|(_, value)| value).chain(all).collect()
    }

    /// Each as the text or the number that the schema wants.
    fn observed_for<'a>(
        &'a self,
        action: &'a Action,
        slot: &'a str,
        choice: &Choice,
    ) -> impl Iterator<Item = (Value, Option<String>)> + use<'a> {
        let (kind, takes_folders) = (choice.from, choice.from == Candidates::Paths && !choice.file);
        let folders = action.folders.iter().filter(move |_| takes_folders).map(|folder| (folder, None));
        let found = self
            .observed
            .best(kind)
            .filter(move |(text, context)| {
                takes_folders || !(context.starts_with(FOLDER) || action.folders.contains(text))
            })
            .map(|(text, context)| (text, Some(context).filter(|it| !it.is_empty() && *it != text)));
        folders.chain(found).filter_map(move |(text, context)| {
            let forms = [Some(text.as_str().into()), text.parse().ok().map(Value::Number)];
            Some((forms.into_iter().flatten().find(|value| action.accepts(slot, value))?, context.cloned()))
        })
    }
}
