//! Remembers what one run has seen and done, as far as the policy goes by it.

use std::collections::HashSet;

use super::case::Case;
use super::fields::Fields;
use super::links::Links;
use super::origin::{Basis, Leaf, Tracer};
use super::privacy::Readings;
use super::repeats::Gist;
use super::rules::Spent;
use super::wishes::Wishes;
use super::words::UserWords;
use super::{Held, Policy};
use crate::catalog::{Action, Risk, Slot};
use crate::tools::{Call, Item, Output};
use crate::write::Shape;

pub(crate) struct Guard {
    pub(crate) policy: Policy,
    pub(super) words: UserWords,
    pub(super) wishes: Wishes,
    /// The user's turns in sight, the latest first.
    pub(super) turns: Vec<String>,
    pub(super) links: Links,
    pub(super) readings: Readings,
    /// The actions with a write whose outcome is unknown.
    pub(super) in_doubt: HashSet<String>,
    pub(super) written: Vec<Gist>,
    pub(super) spent: Vec<Spent>,
    pub(super) fields: Fields,
}

impl Guard {
    pub(crate) fn new(policy: Policy, request: &str) -> Self {
        Self {
            policy,
            words: UserWords::new(&[request]),
            wishes: Wishes::new(request),
            turns: Vec::new(),
            links: Links::new(request),
            readings: Readings::default(),
            in_doubt: HashSet::new(),
            written: Vec::new(),
            spent: Vec::new(),
            fields: Fields::default(),
        }
    }

    /// Takes the user's `turns` that the models still see, and the part of them that is the present request.
    /// Older words stop being the user's, since no model can know any more what was said of them.
    pub(crate) fn hear(&mut self, turns: &[&str], request: &str) {
        (self.words, self.wishes) = (UserWords::new(turns), Wishes::new(request));
        self.turns = turns.iter().rev().map(|turn| (*turn).to_owned()).collect();
        self.links.hear(&turns.join("\n"));
    }

    /// Takes note of a write whose outcome is unknown.
    pub(crate) fn doubt(&mut self, call: &Call) {
        self.in_doubt.insert(call.action.clone());
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.policy.dry_run
    }

    pub(crate) fn is_users(&self, text: &str) -> bool {
        self.words.contains(text)
    }

    /// `None` if the call may run unattended. `objection` is the loop's own reason to hold a write.
    pub(crate) fn hold(&self, action: &Action, call: &Call, objection: Option<String>) -> Option<Held> {
        Case { guard: self, action, calls: vec![call], objection, is_begun: false }.hold(call)
    }

    /// The same for a set, which `whole` sums up. It runs unattended only if each of its calls would, one after another.
    pub(crate) fn hold_set(
        &self,
        action: &Action,
        (whole, items): (&Call, &[Item]),
        objection: Option<String>,
        is_begun: bool,
    ) -> Option<Held> {
        let case =
            Case { guard: self, action, calls: items.iter().map(|item| &item.call).collect(), objection, is_begun };
        Some(Held { items: items.to_vec(), ..case.hold(whole)? })
    }

    /// Takes note of an executed call.
    pub(crate) fn observe(&mut self, action: &Action, call: &Call, output: &Output) {
        let is_write = action.recipe.risk != Risk::Read;
        if is_write && !output.from_tool {
            self.doubt(call);
        }
        let leaves = self.leaves(action, call);
        if is_write && (output.ok || !output.from_tool) {
            self.written.push(Gist::of(action, call));
            self.spent.extend(leaves.iter().filter_map(|leaf| Spent::by(call, leaf)));
        }
        if !is_write && output.ok {
            self.fields.add(call, output);
        }
        let knew_private = self.readings.has_private();
        self.readings.add(action, call, &leaves);
        // A tool that reads private data can join it to the models' words, though they have not seen it.
        let has_private = if is_write { knew_private } else { self.readings.has_private() };
        for leaf in leaves.iter().filter(|leaf| leaf.basis == Basis::Other) {
            if let Some(text) = leaf.value.as_str() {
                self.links.distrust(text, has_private, is_write || may_compute(action, leaf.argument, text));
            }
        }
        if output.ok {
            self.links.observe(&output.content(), action.recipe.sources(&call.arguments).first().copied());
        }
    }

    pub(super) fn leaves<'a>(&self, action: &Action, call: &'a Call) -> Vec<Leaf<'a>> {
        Tracer { words: &self.words, wishes: &self.wishes, action }.leaves(call)
    }
}

/// Words, names and paths come back as they are. Anything else may be a query that splices a link from private data.
fn may_compute(action: &Action, argument: &str, text: &str) -> bool {
    let is_inert = match action.recipe.slots.get(argument) {
        Some(Slot::Choice(choice)) => choice.write.is_none(),
        Some(Slot::Written(field)) => field.shape == Shape::Keywords,
        _ => false,
    };
    !is_inert && text.contains(|c: char| !c.is_alphanumeric() && !" -_./:@,?".contains(c))
}
