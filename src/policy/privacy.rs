//! What a run has read that must not leave unasked, by where it may still go.

use std::collections::HashSet;

use super::links::{self, Site};
use super::origin::{Basis, Leaf};
use crate::catalog::{Action, Slot};
use crate::tools::Call;

const PERSONAL: [&str; 16] = [
    "mail",
    "email",
    "gmail",
    "mailbox",
    "inbox",
    "message",
    "chat",
    "slack",
    "calendar",
    "contact",
    "drive",
    "note",
    "account",
    "workspace",
    "private",
    "personal",
];

#[derive(PartialEq, Eq, Hash)]
enum Reading {
    Private,
    /// A page of this machine or its network. Following a link to the same site tells nobody else of it.
    Page(Site),
    /// What an open tool found for a query. It may have searched the web or a mailbox, so only that tool may hear of it.
    Found(String),
    /// The same, of a tool that says it searches what is the user's. The choice of a link must not tell of it either.
    Personal(String),
}

#[derive(Default)]
pub(super) struct Readings(HashSet<Reading>);

impl Readings {
    pub(super) fn add(&mut self, action: &Action, call: &Call, leaves: &[Leaf<'_>]) {
        let recipe = &action.recipe;
        let texts = leaves.iter().filter_map(|leaf| Some((leaf, leaf.value.as_str()?)));
        let addresses: Vec<_> = texts.filter(|(leaf, text)| leaf.is_url || links::is_address(text)).collect();
        let is_query = |leaf: &Leaf<'_>| {
            let is_written = matches!(recipe.slots.get(leaf.argument), Some(Slot::Written(_)));
            is_written && leaf.value.is_string() && !leaf.is_listed && leaf.basis != Basis::Given
        };
        self.0.extend(addresses.iter().filter_map(|(_, address)| links::private_site(address)).map(Reading::Page));
        self.0.extend(match recipe.private {
            Some(private) => private.then_some(Reading::Private),
            None if !recipe.open_world => Some(Reading::Private),
            None if !addresses.is_empty() => None,
            None if !leaves.iter().any(is_query) => Some(Reading::Private),
            None if is_personal(action) => Some(Reading::Personal(call.action.clone())),
            None => Some(Reading::Found(call.action.clone())),
        });
    }

    pub(super) fn has_private(&self) -> bool {
        self.0.iter().any(|reading| !matches!(reading, Reading::Found(_)))
    }

    /// Whether text sent through this tool could tell something that it does not know.
    pub(super) fn are_secret_from_tool(&self, action: &str) -> bool {
        self.0
            .iter()
            .any(|reading| !matches!(reading, Reading::Found(tool) | Reading::Personal(tool) if tool == action))
    }

    /// Whether the choice of this link could tell something that its site does not know.
    pub(super) fn are_secret_from_link(&self, link: &str) -> bool {
        self.0.iter().any(|reading| match reading {
            Reading::Private | Reading::Personal(_) => true,
            Reading::Page(site) => links::private_site(link).as_ref() != Some(site),
            Reading::Found(_) => false,
        })
    }
}

fn is_personal(action: &Action) -> bool {
    let about = format!("{} {} {}", action.server, action.tool.name, action.tool.description);
    crate::text::words(&about).iter().any(|word| PERSONAL.contains(&word.trim_end_matches('s')))
}
