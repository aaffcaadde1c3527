//! Judges one call, or one set of calls, by a policy.

use super::hints::{MAX_RULES, Settings};
use super::origin::{Basis, Leaf, Origin, Tracer};
use super::repeats::Gist;
use super::rules::{Facts, Spent};
use super::wishes::Wishes;
use super::words::UserWords;
use super::{Guard, Held, Policy, links, matches};
use crate::catalog::{Action, Risk};
use crate::text::terminal::visible;
use crate::tools::Call;

pub(super) struct Case<'a> {
    pub(super) guard: &'a Guard,
    pub(super) action: &'a Action,
    pub(super) calls: Vec<&'a Call>,
    /// The loop's own reason to hold a write.
    pub(super) objection: Option<String>,
    /// Whether they are the rest of a set. A call of it that is in doubt was about another row.
    pub(super) is_begun: bool,
}

impl<'a> Case<'a> {
    pub(super) fn hold(&self, whole: &Call) -> Option<Held> {
        let (policy, risk) = (&self.guard.policy, self.action.recipe.risk);
        if risk == Risk::Read && !self.action.recipe.open_world {
            return None;
        }
        let reason = self.check(policy).err()?;
        let leaves = self.traced(policy, &mut |_, _| {}).concat();
        let origin = |name: &String| {
            let own = leaves.iter().filter(|leaf| leaf.argument == name);
            (name.clone(), own.map(|leaf| leaf.origin(risk)).max().unwrap_or(Origin::Outside))
        };
        let origins = whole.arguments.keys().map(origin).collect();
        Some(Held {
            reason,
            call: whole.clone(),
            origins,
            change: None,
            items: Vec::new(),
            settings: self.hint(&whole.action),
        })
    }

    /// The parts of each call, with the rules applied. `left` sees each that no rule covers.
    fn traced(&self, policy: &Policy, left: &mut dyn FnMut(&Leaf<'_>, &Facts<'_>)) -> Vec<Vec<Leaf<'a>>> {
        let (Guard { words, fields, .. }, mut spent, mut all) = (self.guard, self.guard.spent.clone(), Vec::new());
        for call in &self.calls {
            let mut leaves = self.guard.leaves(self.action, call);
            for leaf in leaves.iter_mut().filter(|leaf| leaf.is_foreign(self.action.recipe.risk)) {
                let facts = Facts { words, fields, spent: &spent };
                match policy.rules.iter().any(|rule| rule.covers((&call.action, self.action), leaf, &facts)) {
                    true => leaf.basis = Basis::Ruled,
                    false => left(leaf, &facts),
                }
                spent.extend(Spent::by(call, leaf));
            }
            all.push(leaves);
        }
        all
    }

    fn check(&self, policy: &Policy) -> Result<(), String> {
        let mut earlier = Vec::new();
        for (call, leaves) in self.calls.iter().zip(self.traced(policy, &mut |_, _| {})) {
            if self.action.recipe.risk == Risk::Read {
                self.check_open_read(policy, call, &leaves)?;
                continue;
            }
            if self.guard.in_doubt.contains(&call.action) && !self.is_begun {
                return Err("an earlier call of this tool may have taken effect".into());
            }
            let gist = Gist::of(self.action, call);
            if self.guard.written.iter().any(|made| made.is_like(&gist)) {
                return Err("the run has made this call, or one much like it, before".into());
            }
            if earlier.iter().any(|other| gist.is_like(other)) {
                return Err("two calls of the set are much alike".into());
            }
            earlier.push(gist);
            self.check_write(policy, call, &leaves)?;
        }
        Ok(())
    }

    /// Settings are only suggested once they have been tried.
    fn hint(&self, key: &str) -> Option<String> {
        let (policy, recipe) = (&self.guard.policy, &self.action.recipe);
        let mut added = Settings::default();
        let passes = |added: &Settings| {
            let (allow, rules) = ([&*policy.allow, &added.allow].concat(), [&*policy.rules, &added.rule].concat());
            self.check(&Policy { allow, rules, dry_run: false, ..policy.clone() }).is_ok()
        };
        if passes(&added) {
            return None;
        }
        self.traced(policy, &mut |leaf, facts| {
            let is_covered = added.rule.iter().any(|rule| rule.covers((key, self.action), leaf, facts));
            if !is_covered && added.rule.len() <= MAX_RULES {
                added.rule_for(key, leaf, facts);
            }
        });
        if !passes(&added) {
            added.allow.push(key.to_owned());
        }
        let settings = toml::to_string(&added).ok().filter(|_| added.rule.len() <= MAX_RULES && passes(&added));
        let may_be_a_read = recipe.drafted && recipe.risk != Risk::Read && !self.action.tool.hints.say_it_writes();
        let read = may_be_a_read.then(|| format!("# Or, if it only reads: read = [{}]", toml::Value::from(key)));
        let lines: Vec<_> = settings.iter().map(|it| it.trim()).chain(read.as_deref()).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// A turn that lends a call a value lends it its restrictions too, unless a later turn says otherwise.
    fn wishes_about(&self, call: &Call) -> Wishes {
        let lends = |turn: &str| {
            let tracer = Tracer { words: &UserWords::new(&[turn]), wishes: &Wishes::new(turn), action: self.action };
            tracer.leaves(call).iter().any(|leaf| leaf.basis == Basis::Typed)
        };
        let turns = &self.guard.turns;
        let lenders: Vec<_> = turns.iter().map(String::as_str).filter(|turn| lends(turn)).collect();
        match turns.first() {
            Some(latest) if !lenders.is_empty() => Wishes::new(&format!("{latest}\n{}", lenders.join("\n"))),
            _ => Wishes::new(&turns.join("\n")),
        }
    }

    fn check_write(&self, policy: &Policy, call: &Call, leaves: &[Leaf<'_>]) -> Result<(), String> {
        let (key, risk) = (&call.action, self.action.recipe.risk);
        if self.action.recipe.outdated {
            return Err("the tool has changed since its recipe was reviewed".into());
        }
        if let Some(objection) = &self.objection {
            return Err(objection.clone());
        }
        check_permission(policy, call, leaves.iter().find(|leaf| leaf.is_foreign(risk)))?;
        self.guard.wishes.check(self.action, call)?;
        self.wishes_about(call).check(self.action, call)?;
        if policy.allow.contains(key) {
            Ok(())
        } else if risk == Risk::Destructive {
            Err(format!("it is destructive, so {key} must be allowed by its exact name"))
        } else if leaves.iter().any(|leaf| leaf.basis == Basis::Typed || leaf.is_free) {
            Ok(())
        } else {
            Err(format!("it takes no value from you, so {key} must be allowed by its exact name"))
        }
    }

    fn check_open_read(&self, policy: &Policy, call: &Call, leaves: &[Leaf<'_>]) -> Result<(), String> {
        let mut telling = Vec::new();
        for leaf in leaves.iter().filter(|leaf| leaf.basis != Basis::Given) {
            let text = leaf.value.as_str().filter(|_| !leaf.is_listed);
            match text {
                Some(text) if leaf.is_url || links::is_address(text) => {
                    self.check_link(policy, call, text, matches!(leaf.basis, Basis::Typed | Basis::Ruled))?;
                    continue;
                }
                Some(text) => links::find(text).try_for_each(|link| self.check_link(policy, call, link, false))?,
                None => {}
            }
            // A figure or a pick can carry a secret as well as a word can.
            if text.is_some() || leaf.basis != Basis::Typed {
                telling.push(leaf);
            }
        }
        if telling.is_empty() || !self.guard.readings.are_secret_from_tool(&call.action) {
            return Ok(());
        }
        // A list of picks spells any text.
        let spells = |leaf: &&Leaf<'_>| {
            !leaf.is_free && (leaf.basis == Basis::Other || (leaf.basis == Basis::Picked && leaf.is_in_list))
        };
        check_permission(policy, call, telling.into_iter().find(spells))
            .map_err(|reason| format!("it sends text out after the run read something private, and {reason}"))
    }

    fn check_link(&self, policy: &Policy, call: &Call, link: &str, is_users: bool) -> Result<(), String> {
        let Guard { words, links, readings, .. } = self.guard;
        if is_users || words.contains_link(link) {
            return Ok(());
        }
        links.check(link)?;
        if !readings.are_secret_from_link(link) || links.is_only_way_on(link) {
            return Ok(());
        }
        check_permission(policy, call, None)
            .map_err(|reason| format!("its choice of link could give away what the run read in private, and {reason}"))
    }
}

fn check_permission(policy: &Policy, call: &Call, outside: Option<&Leaf<'_>>) -> Result<(), String> {
    if policy.dry_run {
        return Err("this is a dry run".into());
    }
    if let Some(leaf) = outside {
        return Err(format!("`{}` holds a value that is not in your request", visible(leaf.argument)));
    }
    if !policy.allow.iter().any(|pattern| matches(pattern, &call.action)) {
        return Err(format!("{} is not allowed to run unattended", visible(&call.action)));
    }
    Ok(())
}
