//! What the decider's picks of arguments mean.

use serde_json::Value;

use super::choosing::{is_open, read};
use super::view::history::Attempt;
use super::view::{WRITE, sets, slot_id};
use super::{Next, Phase, Run};
use crate::catalog::{Candidates, Choice, Slot};
use crate::decide::{Context, NONE, Pick, Reply, Request, Topic};
use crate::record::Problem;
use crate::text::spoken;
use crate::write::Field;

impl Run {
    /// Sets the fixed and chosen arguments, and leaves the rest to the writer.
    pub(super) fn fill(&mut self, request: &Request, reply: &Reply, mut attempt: Attempt) -> Next {
        let key = attempt.call.action.clone();
        let questions = self.view.slot_questions(&key, &self.view.shortlists());
        let may_be_skipped = |id: &str, context: &Context| {
            let is_conditional =
                matches!(context.topic, Topic::Slot { needs: Some(_), .. }) || context.unless_each.is_some();
            request.questions.contains_key(id) && is_conditional
        };
        if questions.iter().any(|(id, _, context)| is_open(request, reply, id) && !may_be_skipped(id, context)) {
            return Ok(self.pick_slots(attempt));
        }
        let action = self.view.menu.actions[&key].clone();
        if let Some(rows) = self.view.rows_for(&action).map(|(_, rows)| rows.clone()) {
            let id = sets::question_id(&key);
            let pick = read(request, reply, &id)?;
            self.record(&id, &pick, None);
            self.require_confidence(&pick, &format!("whether {key} is for every row"))?;
            attempt.rows = (pick.choice == sets::EACH).then_some(rows);
        }
        let from_rows = action.recipe.each.as_ref().filter(|_| attempt.rows.is_some());
        for (name, slot) in &action.recipe.slots {
            let choice = match slot {
                _ if from_rows.is_some_and(|each| each.arguments.contains_key(name)) => continue,
                _ if slot.needs().is_some_and(|needed| !attempt.call.arguments.contains_key(needed)) => continue,
                Slot::Written(Field { needs: Some(needed), needs_value: Some(value), .. })
                    if attempt.call.arguments[needed] != *value =>
                {
                    continue;
                }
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
            let mut offered = self.view.candidates(&key, name, choice, &self.view.shortlists());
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
            self.step.last_draft = None;
            return Ok(self.propose(attempt));
        }
        Ok(self.write_values(attempt))
    }

    /// Asks about the slots of one action, where they were not answered with the action itself.
    pub(super) fn pick_slots(&self, attempt: Attempt) -> Phase {
        let questions = self.view.slot_questions(&attempt.call.action, &self.view.shortlists());
        Phase::Picking { request: self.view.aside_request(questions, Some(&attempt)), attempt }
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
        let default = self.view.menu.actions[key].parameters[name].default.as_ref().map(spoken);
        let gate = match pick.choice.as_str() {
            // Leaving out a filter changes what a call means, so that must be clearly likelier than any one value.
            NONE if choice.optional => pick.against_rival(default.as_deref()),
            // Leaving it out would come to the same.
            value if choice.optional && default.as_deref() == Some(value) => pick.joined_with(NONE),
            _ => Pick::clone(&pick),
        };
        if pick.choice == NONE && choice.optional && attempt.is_write() {
            attempt.is_trimmed |= !self.view.limits.is_sure(&gate);
            return Ok(pick.choice);
        }
        self.require_confidence(&gate, &format!("`{name}` for {key}"))?;
        Ok(pick.choice)
    }
}
