//! The arguments that the decider picks: their candidates, their questions, and what its picks mean.

use indexmap::IndexMap;
use serde_json::Value;

use super::choosing::read;
use super::history::{Attempt, Problem};
use super::names::Names;
use super::observed::FOLDER;
use super::questions::NONE;
use super::{Next, Phase, Run};
use crate::catalog::{Action, Candidates, Choice, Slot};
use crate::decide::{Pick, Question, Reply, Request};
use crate::servers::text::passages::Ranking;
use crate::text::{fill, spoken};

pub(super) const WRITE: &str = "(write)";
/// With both ways out, a Choice of this many suits every System One host.
const MAX_OBSERVED: usize = 24;

/// By key, each value with the words around it.
type Options = IndexMap<String, (Value, Option<String>)>;

fn slot_id(action: &str, slot: &str) -> String {
    format!("{action}:{slot}")
}

impl Run {
    /// A slot's options, each keyed by its own value.
    pub(super) fn candidates(&self, key: &str, slot: &str, choice: &Choice, names: &Names) -> Options {
        let action = &self.menu.actions[key];
        let whole = self.whole();
        let seen = self
            .history
            .current()
            .filter(|(call, output)| call.action == key && output.ok && output.text.len() <= whole);
        let seen: Vec<_> = seen.filter(|_| choice.once).filter_map(|(call, _)| call.arguments.get(slot)).collect();
        let bare = |value: Value| (value, None);
        let (values, most): (Box<dyn Iterator<Item = _>>, _) = match choice.from {
            Candidates::Schema => (Box::new(action.parameters[slot].closed_set().into_iter().map(bare)), usize::MAX),
            Candidates::Resources => (Box::new(names[&*action.server].iter().map(|&it| bare(it.into()))), usize::MAX),
            Candidates::Offers => {
                (Box::new(self.offered(&choice.list).into_iter().map(move |it| bare(it.into()))), MAX_OBSERVED)
            }
            Candidates::Urls | Candidates::Paths | Candidates::Hashes | Candidates::Ids => {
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
        let mut ranking = Ranking::new(&self.request);
        all.iter().for_each(|value| ranking.add(&[value], *value));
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

    /// One for each slot that has a candidate.
    pub(super) fn slot_questions(&self, key: &str, names: &Names) -> Vec<(String, Question)> {
        let words = &self.catalog.decider.slot;
        let ask = |(name, choice): (&String, &Choice)| {
            let candidates = Some(self.candidates(key, name, choice, names)).filter(|all| !all.is_empty())?;
            let none =
                if choice.has_way_out() || choice.from == Candidates::Schema { &words.unstated } else { &words.none };
            let write = choice.write.as_ref().map(|_| (WRITE, &words.write));
            let ways_out = write.into_iter().chain([(NONE, none)]).map(|(key, text)| (key.into(), Some(text.clone())));
            let options = candidates.into_iter().map(|(key, (_, context))| (key, context)).chain(ways_out);
            let instructions = fill(&words.instructions, &[("action", key), ("question", &choice.question)]);
            let mut question = Question::choice(instructions, options);
            (question.cue, question.hint) = (Some(name.clone()), Some(choice.question.clone()));
            // A small model cannot tell the two ways out apart, and the writer can still say that nobody gave it.
            question.premature.extend(write.map(|_| NONE.to_owned()));
            question.needs = choice.needs.as_ref().map(|needed| (slot_id(key, needed), NONE.to_owned()));
            Some((slot_id(key, name), question))
        };
        self.menu.actions.get(key).into_iter().flat_map(|action| action.recipe.choices()).filter_map(ask).collect()
    }

    /// Sets the fixed and chosen arguments, and leaves the rest to the writer.
    pub(super) fn fill(&mut self, request: &Request, reply: &Reply, mut attempt: Attempt) -> Next {
        let key = attempt.call.action.clone();
        let questions = self.slot_questions(&key, &self.shortlists());
        if questions.iter().any(|(id, _)| !request.questions.contains_key(id)) {
            return Ok(self.pick_slots(attempt));
        }
        let action = self.menu.actions[&key].clone();
        for (name, slot) in &action.recipe.slots {
            let choice = match slot {
                _ if slot.needs().is_some_and(|needed| !attempt.call.arguments.contains_key(needed)) => continue,
                Slot::Choice(choice) => choice,
                Slot::Written(_) => {
                    attempt.written.push(name.clone());
                    continue;
                }
                Slot::Fixed { value } => {
                    attempt.call.arguments.insert(name.clone(), value.clone());
                    continue;
                }
            };
            let mut offered = self.candidates(&key, name, choice, &self.shortlists());
            let picked = match offered.is_empty() {
                true => choice.write.as_ref().map_or(NONE, |_| WRITE).to_owned(),
                false => self.picked(request, reply, &mut attempt, name, choice)?,
            };
            let value = match offered.swap_remove(&picked) {
                Some((value, _)) => value,
                None if picked == WRITE => {
                    attempt.written.push(name.clone());
                    continue;
                }
                None if choice.optional => continue,
                None if choice.nullable => Value::Null,
                None if choice.from == Candidates::Resources => {
                    attempt.call.arguments.insert(name.clone(), picked.into());
                    return Ok(self.set_back(attempt, Problem::NoCandidate, None));
                }
                None => match &action.parameters[name].default {
                    Some(default) => default.clone(),
                    None => return Ok(self.set_back(attempt, Problem::Missing(name.clone()), None)),
                },
            };
            attempt.call.arguments.insert(name.clone(), value);
        }
        if attempt.written.is_empty() {
            self.last_draft = None;
            return Ok(self.propose(attempt));
        }
        Ok(self.write_values(attempt))
    }

    /// Asks about the slots of one action, where there were too many to ask with the action itself.
    pub(super) fn pick_slots(&self, attempt: Attempt) -> Phase {
        let questions = self.slot_questions(&attempt.call.action, &self.shortlists()).into_iter().collect();
        Phase::Picking { request: self.aside_request(questions, Some(&attempt)), attempt }
    }

    fn picked(
        &mut self,
        request: &Request,
        reply: &Reply,
        attempt: &mut Attempt,
        name: &str,
        choice: &Choice,
    ) -> Next<String> {
        let key = &attempt.call.action.clone();
        let id = slot_id(key, name);
        let pick = read(request, reply, &id)?;
        self.record(&id, &pick, None);
        let default = self.menu.actions[key].parameters[name].default.as_ref().map(spoken);
        let gate = match pick.choice.as_str() {
            // Leaving out a filter changes what a call means, so that must be clearly likelier than any one value.
            NONE if choice.optional => pick.against_rival(default.as_deref()),
            // Leaving it out would come to the same.
            value if choice.optional && default.as_deref() == Some(value) => pick.joined_with(NONE),
            _ => Pick::clone(&pick),
        };
        if pick.choice == NONE && choice.optional && attempt.is_write() {
            attempt.is_trimmed |= !self.limits.is_sure(&gate);
            return Ok(pick.choice);
        }
        self.require_confidence(&gate, &format!("`{name}` for {key}"))?;
        Ok(pick.choice)
    }
}
