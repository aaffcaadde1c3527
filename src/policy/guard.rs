//! Applies a policy to one run, and remembers what that run has seen and done.

use std::collections::HashSet;

use super::links::{self, Links};
use super::origin::{Basis, Leaf, Origin, Tracer};
use super::privacy::Readings;
use super::repeats::Gist;
use super::wishes::Wishes;
use super::words::UserWords;
use super::{Held, Policy, matches};
use crate::catalog::{Action, Risk, Slot};
use crate::text::terminal::visible;
use crate::tools::{Call, Output};
use crate::write::Shape;

pub(crate) struct Guard {
    pub(crate) policy: Policy,
    words: UserWords,
    wishes: Wishes,
    /// The user's turns in sight, the latest first.
    turns: Vec<String>,
    links: Links,
    readings: Readings,
    /// The actions with a write whose outcome is unknown.
    in_doubt: HashSet<String>,
    written: Vec<Gist>,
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
        let (leaves, risk) = (self.leaves(action, call), action.recipe.risk);
        let verdict = match risk {
            Risk::Read if action.recipe.open_world => self.check_open_read(call, &leaves),
            Risk::Read => Ok(()),
            Risk::Write | Risk::Destructive => self.check_write(action, call, &leaves, objection),
        };
        let origin = |name: &String| {
            let own = leaves.iter().filter(|leaf| leaf.argument == name);
            (name.clone(), own.map(|leaf| leaf.origin(risk)).max().unwrap_or(Origin::Outside))
        };
        let reason = verdict.err()?;
        Some(Held { reason, call: call.clone(), origins: call.arguments.keys().map(origin).collect(), change: None })
    }

    /// Takes note of an executed call.
    pub(crate) fn observe(&mut self, action: &Action, call: &Call, output: &Output) {
        let is_write = action.recipe.risk != Risk::Read;
        if is_write && !output.from_tool {
            self.doubt(call);
        }
        if is_write && output.ok {
            self.written.push(Gist::of(action, call));
        }
        let leaves = self.leaves(action, call);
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
            self.links.observe(&output.text, action.recipe.sources(&call.arguments).first().copied());
        }
    }

    fn leaves<'a>(&self, action: &Action, call: &'a Call) -> Vec<Leaf<'a>> {
        Tracer { words: &self.words, wishes: &self.wishes, action }.leaves(call)
    }

    /// A turn that lends a call a value lends it its restrictions too, unless a later turn says otherwise.
    fn wishes_about(&self, action: &Action, call: &Call) -> Wishes {
        let lends = |turn: &str| {
            let tracer = Tracer { words: &UserWords::new(&[turn]), wishes: &Wishes::new(turn), action };
            tracer.leaves(call).iter().any(|leaf| leaf.basis == Basis::Typed)
        };
        let lenders: Vec<_> = self.turns.iter().map(String::as_str).filter(|turn| lends(turn)).collect();
        match self.turns.first() {
            Some(latest) if !lenders.is_empty() => Wishes::new(&format!("{latest}\n{}", lenders.join("\n"))),
            _ => Wishes::new(&self.turns.join("\n")),
        }
    }

    fn check_write(
        &self,
        action: &Action,
        call: &Call,
        leaves: &[Leaf<'_>],
        objection: Option<String>,
    ) -> Result<(), String> {
        let (key, risk) = (&call.action, action.recipe.risk);
        if self.in_doubt.contains(key) {
            return Err("an earlier call of this tool may have taken effect".into());
        }
        let gist = Gist::of(action, call);
        if self.written.iter().any(|earlier| earlier.is_like(&gist)) {
            return Err("the run has made this call, or one much like it, before".into());
        }
        if let Some(objection) = objection {
            return Err(objection);
        }
        let outside = leaves.iter().find(|leaf| leaf.origin(risk) == Origin::Outside && !leaf.is_free);
        self.check_permission(call, outside)?;
        self.wishes.check(action, call)?;
        self.wishes_about(action, call).check(action, call)?;
        if self.policy.allow.contains(key) {
            Ok(())
        } else if risk == Risk::Destructive {
            Err(format!("it is destructive, so {key} must be allowed by its exact name"))
        } else if leaves.iter().any(|leaf| leaf.basis == Basis::Typed || leaf.is_free) {
            Ok(())
        } else {
            Err(format!("it takes no value from you, so {key} must be allowed by its exact name"))
        }
    }

    fn check_permission(&self, call: &Call, outside: Option<&Leaf<'_>>) -> Result<(), String> {
        if self.policy.dry_run {
            return Err("this is a dry run".into());
        }
        if let Some(leaf) = outside {
            return Err(format!("`{}` holds a value that is not in your request", visible(leaf.argument)));
        }
        if !self.policy.allow.iter().any(|pattern| matches(pattern, &call.action)) {
            return Err(format!("{} is not allowed to run unattended", visible(&call.action)));
        }
        Ok(())
    }

    fn check_open_read(&self, call: &Call, leaves: &[Leaf<'_>]) -> Result<(), String> {
        let mut telling = Vec::new();
        for leaf in leaves.iter().filter(|leaf| leaf.basis != Basis::Given) {
            let text = leaf.value.as_str().filter(|_| !leaf.is_listed);
            match text {
                Some(text) if leaf.is_url || links::is_address(text) => {
                    self.check_link(call, text, leaf.basis == Basis::Typed)?;
                    continue;
                }
                Some(text) => links::find(text).try_for_each(|link| self.check_link(call, link, false))?,
                None => {}
            }
            // A figure or a pick can carry a secret as well as a word can.
            if text.is_some() || leaf.basis != Basis::Typed {
                telling.push(leaf);
            }
        }
        if telling.is_empty() || !self.readings.are_secret_from_tool(&call.action) {
            return Ok(());
        }
        // A list of picks spells any text.
        let spells = |leaf: &&Leaf<'_>| {
            !leaf.is_free && (leaf.basis == Basis::Other || (leaf.basis == Basis::Picked && leaf.is_in_list))
        };
        self.check_permission(call, telling.into_iter().find(spells))
            .map_err(|reason| format!("it sends text out after the run read something private, and {reason}"))
    }

    fn check_link(&self, call: &Call, link: &str, is_typed: bool) -> Result<(), String> {
        if is_typed || self.words.contains_link(link) {
            return Ok(());
        }
        self.links.check(link)?;
        if !self.readings.are_secret_from_link(link) || self.links.is_only_way_on(link) {
            return Ok(());
        }
        self.check_permission(call, None)
            .map_err(|reason| format!("its choice of link could give away what the run read in private, and {reason}"))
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
