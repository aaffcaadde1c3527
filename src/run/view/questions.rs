//! What the decider is asked.

use indexmap::IndexSet;
use serde_json::Map;

use super::View;
use super::candidates::{WRITE, slot_id};
use super::changes::in_short;
use super::coverage::{Cause, in_words};
use super::history::Attempt;
use super::names::Names;
use super::sets;
use super::shortlist::{OPTIONS, Pool};
use crate::catalog::{Candidates, Closed, Risk};
use crate::decide::{About, ActionInfo, Context, NONE, Pick, Question, Request, Stage, Topic, UNSUPPORTED};
use crate::ground::Evidence;
use crate::text::{fill, indent};
use crate::write::Task;

pub(crate) const ACTION: &str = "action";
pub(crate) const ACTION_REVERSED: &str = "action_reversed";
pub(crate) const APPROVAL: &str = "approval";
pub(crate) const COMPLETE: &str = "complete";
pub(crate) const DONE: &str = "done";
pub(crate) const SETTLED: &str = "settled";
pub(crate) const CHECK: &str = "check";
pub(crate) const CLAIM: &str = "claim#";
pub(crate) const READ_THROUGH: &str = "read_through";
pub(crate) const ANSWER: &str = "answer";
pub(crate) const CLARIFY: &str = "clarify";
pub(crate) const EXECUTE: &str = "execute";
const REJECT: &str = "reject";

pub(crate) const FINISHING: [&str; 3] = [ANSWER, CLARIFY, UNSUPPORTED];

pub(crate) const SECOND_LOOK_OPTIONS: usize = 3;
/// With the action and the completion check, every System One host takes this many in one request.
const MAX_SLOT_QUESTIONS: usize = 60;

/// A question with its id.
pub(crate) type Asked = (String, Question, Context);

impl View {
    /// The action, and with it every question that depends on the action alone. After an unsure
    /// `first` pick it asks about the best few, in both orders, since order sways a model.
    /// Without a `pool` it makes one, if there are too many tools.
    pub(crate) fn choosing_request(&self, pool: &mut Option<Pool>, first: Option<&Pick>) -> Request {
        let (pack, names) = (&self.catalog.decider, self.shortlists());
        let (withheld, unread) = (self.withheld_actions(&names), self.unread(&names));
        *pool = pool.take().or_else(|| self.pool(&withheld));
        let stage = match unread.is_empty() {
            _ if self.history.is_empty() => Stage::Opening,
            true => Stage::Working,
            false => Stage::Reading,
        };
        let mut request = self.bare_request(stage, None);
        if stage == Stage::Reading {
            request.state[&pack.labels.unread] = unread.into();
        }
        request.about.actions = self.actions_in_view(pool.as_ref().map_or(&[], |pool| &pool.shown));
        let offered = request.about.actions.iter().filter(|action| !withheld.contains_key(&action.key));
        let mut action = Question::choice(
            &pack.action.instructions,
            offered.map(|it| (it.key.clone(), Some(it.description.clone()))),
        );
        if let Some(count) = pool.as_ref().map(|pool| pool.rest.len()).filter(|count| *count > 0) {
            action.instructions += &format!(" {}", fill(&pack.discovery.partial, &[("count", &count.to_string())]));
        }
        if let Some(first) = first {
            action = action.among(first.best(SECOND_LOOK_OPTIONS).iter().map(|(key, _)| *key));
        }
        let topic = Topic::Action { label: pack.labels.action.clone() };
        request.ask(ACTION, action.clone(), Context { withheld, ..Context::of(topic) });
        if first.is_some() {
            request.ask(ACTION_REVERSED, action.among(action.options().into_iter().rev()), Context::default());
        }
        let tools = action.options().into_iter().filter_map(|key| self.menu.actions.get(key));
        let slots_ride_along = tools.flat_map(|tool| tool.recipe.choices()).count() <= MAX_SLOT_QUESTIONS;
        for key in action.options() {
            let follow_ups = match key {
                ANSWER => self.closing_questions(),
                _ if slots_ride_along => self.slot_questions(key, &names),
                _ => Vec::new(),
            };
            for (id, question, context) in follow_ups {
                request.ask(id, question, Context { branch: Some(key.to_owned()), ..context });
            }
        }
        request
    }

    /// One for each slot that has a candidate.
    pub(crate) fn slot_questions(&self, key: &str, names: &Names) -> Vec<Asked> {
        let Some(action) = self.menu.actions.get(key) else { return Vec::new() };
        let (words, mut asked) = (&self.catalog.decider.slot, Vec::new());
        asked.extend(self.set_question(key, action));
        let each = action.recipe.each.as_ref().filter(|_| !asked.is_empty());
        for (name, choice) in action.recipe.choices() {
            let candidates = self.candidates(key, name, choice, names);
            if candidates.is_empty() {
                continue;
            }
            let mut options: Vec<_> = candidates.into_iter().map(|(key, (_, around))| (key, around)).collect();
            if choice.write.is_some() {
                options.push((WRITE.to_owned(), Some(words.write.clone())));
            }
            let withheld = self.withheld_values(key, name, choice);
            if !withheld.contains_key(NONE) {
                let may_be_unstated = choice.has_way_out() || choice.from == Candidates::Schema;
                options
                    .push((NONE.to_owned(), Some(if may_be_unstated { &words.unstated } else { &words.none }.clone())));
            }
            // A required slot takes its default or null instead, and then this one is still filled.
            let is_optional =
                |needed: &&String| action.recipe.choices().any(|(it, choice)| it == *needed && choice.optional);
            let needs = choice.needs.as_ref().filter(is_optional).map(|needed| slot_id(key, needed));
            let topic = Topic::Slot { name: name.clone(), question: choice.question.clone(), needs };
            let instructions = fill(&words.instructions, &[("action", key), ("question", &choice.question)]);
            let unless_each = each.filter(|it| it.arguments.contains_key(name)).map(|_| sets::question_id(key));
            let context = Context { withheld, unless_each, ..Context::of(topic) };
            asked.push((slot_id(key, name), Question::choice(instructions, options), context));
        }
        asked
    }

    /// What must be so before an answer is written.
    pub(crate) fn closing_questions(&self) -> Vec<Asked> {
        let (pack, mut asked) = (&self.catalog.decider, Vec::new());
        // The check holds an answer back once a step at most, and never when nothing more can run.
        let was_held = self.history.setbacks().any(|(attempt, _)| attempt.call.action == ANSWER);
        if pack.completion.threshold > 0.0 && !self.at_step_limit() && !was_held {
            asked.push((COMPLETE.to_owned(), Question::noul(&pack.completion.instructions), Context::default()));
        }
        // Code cannot know which writes a request asks for, so where any tool writes, the decider is asked.
        let is_known = |key: &String| {
            self.menu.actions.contains_key(key) || matches!(self.menu.closed.get(key), Some(Closed::Denied))
        };
        if self.catalog.recipes.iter().any(|(key, recipe)| recipe.risk != Risk::Read && is_known(key)) {
            let request = self.conversation.present_request();
            let writes: Vec<_> = self.changes.made.iter().map(in_short).collect();
            let template = if writes.is_empty() { &pack.done.without_writes } else { &pack.done.after_writes };
            let question =
                Question::noul(fill(template, &[("request", &indent(&request)), ("writes", &writes.join("; "))]));
            asked.push((DONE.to_owned(), question, Context::of(Topic::Done { request, writes })));
        }
        asked.extend(self.settling_question());
        asked
    }

    fn settling_question(&self) -> Option<Asked> {
        let (words, mut coverage) = (&self.catalog.decider.settled, self.coverage());
        coverage.retain(|it| it.cause != Cause::Asked);
        let is_of_notes = coverage.iter().all(|it| it.cause == Cause::Shortened);
        let asked = if is_of_notes { &words.of_notes } else { &words.instructions };
        let question = Question::noul(fill(asked, &[("read", &in_words(&coverage))]));
        let topic = Topic::Settled { request: self.conversation.present_request(), is_of_notes };
        (words.threshold > 0.0 && !coverage.is_empty()).then(|| (SETTLED.to_owned(), question, Context::of(topic)))
    }

    /// One Choice for each group of the pool's next tools.
    pub(crate) fn sifting_request(&self, pool: &Pool) -> Request {
        let words = &self.catalog.decider.discovery;
        let question = |(n, group): (usize, &[String])| {
            let tools = group.iter().filter_map(|key| self.menu.actions.get_key_value(key));
            let tools = tools.map(|(key, action)| (key.clone(), Some(action.recipe.description.clone())));
            let way_out = (NONE.to_owned(), Some(words.none.clone()));
            (format!("tools#{n}"), Question::choice(&words.instructions, tools.chain([way_out])), Context::default())
        };
        let groups = pool.rest[..self.batch().min(pool.rest.len())].chunks(OPTIONS - 1);
        self.aside_request(groups.enumerate().map(question).collect(), None)
    }

    /// Questions that are not about which action comes next. `chosen` is that action, if it is known.
    pub(crate) fn aside_request(&self, questions: Vec<Asked>, chosen: Option<&Attempt>) -> Request {
        let mut request = self.bare_request(Stage::Aside, None);
        request.about.actions = self.actions_in_view(&[]);
        if let Some(Attempt { call, .. }) = chosen {
            request.state[&self.catalog.decider.labels.action] = call.action.as_str().into();
        }
        for (id, question, context) in questions {
            request.ask(id, question, context);
        }
        request
    }

    pub(crate) fn approval_request(&self, attempt: &Attempt) -> Request {
        let pack = &self.catalog.decider;
        let options = [(EXECUTE, &pack.approval.execute), (REJECT, &pack.approval.reject)];
        let options = options.map(|(key, text)| (key.to_owned(), Some(text.clone())));
        let mut request = self.bare_request(Stage::Approval, Some(attempt));
        let meanings = self.meanings(attempt, &Evidence::of(&self.assignment(Task::Answer)));
        let labelled: Vec<_> = meanings.iter().filter(|it| !it.operands.is_empty()).map(|it| &*it.text).collect();
        if !labelled.is_empty() {
            request.state[&pack.labels.proposal][&pack.labels.meaning] = labelled.join("; ").into();
        }
        if let Some((series, action)) = attempt.series.as_ref().zip(attempt.action.as_ref()) {
            let (proposal, query) = (&mut request.state[&pack.labels.proposal], self.rows_for(action));
            if let Some((query, _)) = query {
                proposal[&pack.labels.rows] = query.arguments.values().cloned().collect();
            }
            proposal[&pack.labels.each] = series.items.iter().map(|item| item.name.as_str()).collect();
        }
        let topic = Topic::Approval { label: pack.labels.verdict.clone() };
        request.ask(APPROVAL, Question::choice(&pack.approval.instructions, options), Context::of(topic));
        // A summary that is written somewhere is as much an answer as one that is shown.
        let is_free = |name: &String| attempt.field(name).is_some_and(|field| field.free);
        if attempt.is_write()
            && (attempt.written.iter().any(is_free)
                || attempt.recipe().is_some_and(|it| it.writes_a_file() && it.written().next().is_some()))
            && let Some((id, question, context)) = self.settling_question()
        {
            request.ask(id, question, context);
        }
        request
    }

    /// Every action, or of too many those that are `shown`. A tool that waits for a result's offers stays out until then.
    fn actions_in_view(&self, shown: &[String]) -> Vec<ActionInfo> {
        let mut actions = Vec::new();
        for (key, action) in &self.menu.actions {
            let recipe = &action.recipe;
            if (self.fits_one_choice() || shown.contains(key))
                && self.history.has_offers_for(recipe)
                && !self.is_out_of_view(action)
            {
                actions.push(ActionInfo {
                    key: key.clone(),
                    description: recipe.description.clone(),
                    ends: false,
                    writes: recipe.risk != Risk::Read,
                    takes_values: recipe.written().any(|(_, field)| !field.optional),
                });
            }
        }
        let words = &self.catalog.decider.action;
        if !words.read_through.is_empty() && self.cut_results().next().is_some() {
            actions.push(ActionInfo {
                key: READ_THROUGH.into(),
                description: words.read_through.clone(),
                ..Default::default()
            });
        }
        for (key, text) in FINISHING.into_iter().zip([&words.answer, &words.clarify, &words.unsupported]) {
            actions.push(ActionInfo {
                key: key.to_owned(),
                description: text.clone(),
                ends: true,
                ..Default::default()
            });
        }
        actions
    }

    /// The state, with no question yet.
    fn bare_request(&self, stage: Stage, proposal: Option<&Attempt>) -> Request {
        let pack = &self.catalog.decider;
        let mut state = Map::new();
        let names = self.shortlists();
        let named = self.named(&names);
        // The names come first, so that a prompt cache keeps them from one request to the next.
        for (server, mut shown) in names {
            let left_out = self.menu.resources[server].len() - shown.len();
            let mark = fill(&pack.marks.more_names, &[("count", &left_out.to_string())]);
            if left_out > 0 {
                shown.push(&mark);
            }
            state.insert(server.to_owned(), shown.into());
        }
        if !self.extras.instructions.is_empty() {
            state.insert(pack.labels.instructions.clone(), self.extras.instructions.as_str().into());
        }
        state.insert(pack.labels.request.clone(), self.request().into());
        if !named.is_empty() {
            state.insert(pack.labels.named.clone(), named.into());
        }
        self.history.describe(&mut state, proposal, (self.request(), self.budgets.decider), pack);
        let servers: IndexSet<_> = self.menu.actions.values().map(|action| &action.server).collect();
        let about = About {
            stage,
            request_key: pack.labels.request.clone(),
            steps_key: pack.labels.steps.clone(),
            servers: servers.into_iter().cloned().collect(),
            is_shortlist: !self.fits_one_choice(),
            embedded: pack.embedded.clone(),
            ..About::default()
        };
        Request { about, ..Request::new(state.into(), []) }
    }
}
