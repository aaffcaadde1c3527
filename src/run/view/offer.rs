//! Every rule by which code withholds an option. A request names each one that applied, so the trace does too.

use std::cell::LazyCell;

use indexmap::IndexMap;
use serde_json::Value;

use super::View;
use super::names::{Names, TABLES};
use super::questions::{ANSWER, FINISHING};
use crate::catalog::{Action, Candidates, Choice, Risk};
use crate::decide::{NONE, Rule, UNSUPPORTED};
use crate::ground::Evidence;
use crate::record::Problem;
use crate::servers::Bundled;
use crate::servers::notes::Place;
use crate::text::spoken;
use crate::tools::Output;
use crate::write::{Field, Task};

pub(crate) type Withheld = IndexMap<String, Rule>;

impl View {
    /// The actions that are not offered now, each with the first rule that says so.
    pub(crate) fn withheld_actions(&self, names: &Names) -> Withheld {
        let evidence = LazyCell::new(|| Evidence::of(&self.assignment(Task::Answer)));
        let (is_unread, is_outline) = (!self.unread(names).is_empty(), self.has_only_an_outline());
        let at_step_limit = self.at_step_limit();
        let applies = |rule: Rule, key: &str, tool: Option<&Action>| match (rule, tool) {
            (Rule::JustFailed, _) => self.has_just_failed(key),
            (Rule::FileUnread, _) => is_unread && takes_facts(key, tool),
            (Rule::OutlineOnly, _) => is_outline && (key == UNSUPPORTED || takes_facts(key, tool)),
            (Rule::FailedTwice, _) => self.has_failed_twice(key),
            (_, None) | (Rule::SeenWhole | Rule::WriteInstead, _) => false,
            (Rule::StepLimit, Some(_)) => at_step_limit,
            (Rule::AlreadyAnswered, Some(tool)) => self.has_answered(key, tool),
            (Rule::NoCandidates, Some(tool)) => {
                self.lacks_candidates(key, tool, names, |it| !it.has_way_out())
                    || (tool.queries_lists && self.history.lists().is_empty())
                    || files_taken(tool) > names.get(&*tool.server).map_or(0, Vec::len).max(1)
            }
            (Rule::NoFigure, Some(tool)) => {
                always_written(tool).any(|field| field.grounded && !evidence.could_fill(field))
            }
            (Rule::ReadFirst, Some(tool)) => self.should_read_first(tool, is_unread),
            (Rule::TwoFiles, Some(tool)) => self.lacks_a_pair(key, tool, names),
            (Rule::SingleStep, Some(tool)) => self.is_single_step(tool),
            (Rule::LookFirst, Some(tool)) => self.could_look_first(key, tool, names),
            (Rule::UnnamedFile, Some(tool)) => self.would_guess_a_file(tool, names),
        };
        let always = [Rule::StepLimit, Rule::JustFailed, Rule::AlreadyAnswered, Rule::NoCandidates];
        let tools = self.menu.actions.iter().map(|(key, tool)| (key.as_str(), Some(&**tool)));
        let mut withheld = Withheld::new();
        for (key, tool) in tools.chain(FINISHING.map(|key| (key, None))) {
            if let Some(rule) = always.iter().chain(self.optional_rules()).find(|rule| applies(**rule, key, tool)) {
                withheld.insert(key.to_owned(), *rule);
            }
        }
        withheld
    }

    /// The same for the options of a slot.
    pub(crate) fn withheld_values(&self, key: &str, slot: &str, choice: &Choice) -> Withheld {
        let seen = self.seen_whole(key, slot, choice);
        let mut withheld: Withheld = seen.into_iter().map(|value| (spoken(value), Rule::SeenWhole)).collect();
        if choice.write.is_some() && self.optional_rules().contains(&Rule::WriteInstead) {
            withheld.insert(NONE.to_owned(), Rule::WriteInstead);
        }
        withheld
    }

    /// The values of a `once` slot whose results both models have seen whole.
    pub(crate) fn seen_whole(&self, key: &str, slot: &str, choice: &Choice) -> Vec<&Value> {
        if !choice.once {
            return Vec::new();
        }
        let whole = self.whole();
        let seen = self.history.current().filter(|(call, got)| {
            call.action == key && got.ok && got.text.len() <= whole && got.notes.lengths.is_empty()
        });
        seen.filter_map(|(call, _)| call.arguments.get(slot)).collect()
    }

    fn optional_rules(&self) -> &[Rule] {
        self.catalog.decider.action.withhold.as_ref().unwrap_or(&self.budgets.withhold)
    }

    /// Whether a rule keeps a tool away for good, so that it is not even listed.
    pub(crate) fn is_out_of_view(&self, tool: &Action) -> bool {
        self.optional_rules().contains(&Rule::SingleStep) && self.is_single_step(tool)
    }

    fn is_single_step(&self, tool: &Action) -> bool {
        tool.recipe
            .step_of
            .as_ref()
            .is_some_and(|whole| self.menu.actions.contains_key(&format!("{}.{whole}", tool.server)))
    }

    /// Whether a tool would look past a named file that `is_unread`, or query tables of which none has been seen.
    fn should_read_first(&self, tool: &Action, is_unread: bool) -> bool {
        let lacks_table = tool.recipe.takes_sql() && self.history.offers(TABLES).next().is_none();
        Bundled::Documents.name() == tool.server
            && (lacks_table || (is_unread && tool.recipe.written().next().is_some()))
    }

    fn lacks_a_pair(&self, key: &str, tool: &Action, names: &Names) -> bool {
        files_taken(tool) > 1
            && (self.named(names).len() < 2 || self.history.steps_of_turn().any(|(call, _)| call.action == key))
    }

    fn has_just_failed(&self, key: &str) -> bool {
        self.history.setbacks().next().is_some_and(|(attempt, problem)| {
            attempt.call.action == key
                && matches!(
                    problem,
                    Problem::Repeated | Problem::NoCandidate | Problem::Missing(_) | Problem::Incomplete
                )
        })
    }

    fn has_answered(&self, key: &str, tool: &Action) -> bool {
        tool.recipe.takes_no_values() && self.history.current().any(|(call, output)| call.action == key && output.ok)
    }

    fn lacks_candidates(&self, key: &str, tool: &Action, names: &Names, counts: fn(&Choice) -> bool) -> bool {
        tool.recipe.choices().any(|(name, it)| counts(it) && self.candidates(key, name, it, names).is_empty())
    }

    /// A table's outline names some of its values. A model would answer with the first, or give up for want of the rest.
    fn has_only_an_outline(&self) -> bool {
        self.history.steps_of_turn().last().is_some_and(|(_, Output { notes, .. })| {
            notes.has_tables() && notes.parts.iter().all(|part| notes.is_outline && matches!(part.place, Place::Row(_)))
        })
    }

    fn has_failed_twice(&self, key: &str) -> bool {
        let failed = self.history.setbacks().filter(|(attempt, _)| attempt.call.action == key);
        // A text is written twice before it counts as failed.
        let tries = |(_, problem): (_, &Problem)| match problem {
            Problem::UngroundedValue | Problem::Rejected => 1,
            Problem::UngroundedText | Problem::PartOnly => 2,
            _ => 0,
        };
        // A search between two rejections does not make the same call any better.
        failed.map(tries).sum::<usize>() > 1 || self.history.failures(key, &Problem::Rejected) > 2
    }

    fn could_look_first(&self, key: &str, tool: &Action, names: &Names) -> bool {
        let is_untried_look = |(key, other): (&String, &std::sync::Arc<Action>)| {
            other.server == tool.server
                && other.recipe.is_a_look_around()
                && self.history.steps().all(|(call, _)| call.action != *key)
        };
        tool.recipe.risk == Risk::Read
            && self.lacks_candidates(key, tool, names, |it| !it.optional && !it.nullable && it.write.is_some())
            && self.menu.actions.iter().any(is_untried_look)
    }

    fn would_guess_a_file(&self, tool: &Action, names: &Names) -> bool {
        self.history.is_empty()
            && tool.recipe.choices().any(|(_, choice)| choice.from == Candidates::Resources)
            && names.get(&*tool.server).is_some_and(|shown| shown.len() < self.menu.resources[&tool.server].len())
            && self.named(names).is_empty()
    }
}

/// Whether an action answers or calculates, and so must wait for the facts.
fn takes_facts(key: &str, tool: Option<&Action>) -> bool {
    tool.map_or(key == ANSWER, |tool| always_written(tool).any(Field::takes_facts))
}

fn files_taken(tool: &Action) -> usize {
    tool.recipe.choices().filter(|(_, choice)| choice.from == Candidates::Resources && !choice.has_way_out()).count()
}

fn always_written(tool: &Action) -> impl Iterator<Item = &Field> {
    tool.recipe.written().map(|(_, field)| field).filter(|field| field.needs.is_none())
}
