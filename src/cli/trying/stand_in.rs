//! Plays both models for one call, and prints what each of them reads.

use std::sync::{Mutex, OnceLock};

use serde_json::{Map, Value};

use crate::base::lock::locked;
use crate::catalog::Recipe;
use crate::cli::console::print;
use crate::decide::{NONE, UNSUPPORTED};
use crate::run::view::candidates::WRITE;
use crate::run::view::questions::{ACTION, ANSWER, APPROVAL, EXECUTE};
use crate::text::terminal::printable;
use crate::text::{fill_with, spoken};
use crate::{
    Assignment, Decider, Draft, ModelError, Prompt, Question, QuestionKind, Reply, Request, Task, Tokens, Topic, Writer,
};

const NAME: &str = "none (a recipe is tried)";

#[derive(Default)]
pub(super) struct StandIn {
    aim: OnceLock<Aim>,
    /// `None` until the tool has been chosen.
    fate: Mutex<Option<Fate>>,
}

struct Aim {
    key: String,
    recipe: Recipe,
    values: Map<String, Value>,
    may_call: bool,
}

#[derive(Clone, Default)]
pub(super) enum Fate {
    #[default]
    Open,
    Made,
    Failed,
    /// Why no decider could come to this call.
    Barred(String),
}

impl StandIn {
    pub(super) fn aim(&self, key: &str, recipe: Recipe, values: Map<String, Value>, may_call: bool) {
        self.aim.get_or_init(|| Aim { key: key.to_owned(), recipe, values, may_call });
    }

    pub(super) fn fate(&self) -> Fate {
        locked(&self.fate).clone().unwrap_or_default()
    }

    /// Takes note of how the call came out.
    pub(super) fn observe(&self, ok: bool) {
        *locked(&self.fate) = Some(if ok { Fate::Made } else { Fate::Failed });
    }

    fn aimed(&self) -> Result<&Aim, ModelError> {
        self.aim.get().ok_or_else(|| ModelError::Failed("no tool is being tried".into()))
    }

    fn bar(&self, why: String) {
        *locked(&self.fate) = Some(Fate::Barred(why));
    }

    /// The tool once, and then an ending.
    fn action<'a>(&self, aim: &'a Aim, request: &Request, question: &Question) -> &'a str {
        let earlier = locked(&self.fate).clone();
        match earlier {
            None if question.options().contains(&&*aim.key) => {
                *locked(&self.fate) = Some(Fate::Open);
                return &aim.key;
            }
            None => self.bar(match request.context(ACTION).withheld.get(&aim.key) {
                Some(rule) => format!("the tool is withheld from the decider for this request ({rule})."),
                None => "the tool is only offered after another tool's result.".into(),
            }),
            Some(Fate::Made) => return ANSWER,
            Some(_) => {}
        }
        UNSUPPORTED
    }

    fn slot(&self, aim: &Aim, name: &str, question: &Question) -> String {
        let options = question.options();
        let given = aim.values.get(name).map(spoken);
        let wishes = match &given {
            Some(value) => [value.as_str(), WRITE],
            None if aim.may_call => [NONE, NONE],
            // Any value will do to show what the writer reads.
            None => [WRITE, options.first().copied().unwrap_or(NONE)],
        };
        let picked = wishes.into_iter().find(|wish| options.contains(wish));
        if picked.is_none() {
            self.bar(format!("the decider is not offered {} for `{name}`.", given.as_deref().unwrap_or(NONE)));
        }
        picked.unwrap_or(NONE).to_owned()
    }
}

#[async_trait::async_trait]
impl Decider for StandIn {
    fn name(&self) -> String {
        NAME.into()
    }

    /// So that the tool is always among the options.
    fn option_limit(&self) -> usize {
        u32::MAX as usize
    }

    async fn decide(&self, request: &Request) -> Result<Reply, ModelError> {
        let aim = self.aimed()?;
        let is_first = locked(&self.fate).is_none();
        let (mut reply, mut action, mut shown) = (Reply::new(Tokens::new(0, 0)), "", Vec::new());
        for (id, question) in request.questions() {
            let context = request.context(id);
            if context.branch.as_ref().is_some_and(|branch| branch != action) {
                continue;
            }
            let choice = match &context.topic {
                _ if question.kind() == QuestionKind::Noul => {
                    reply = reply.with_noul(id, 1.0);
                    continue;
                }
                Topic::Action { .. } => {
                    action = self.action(aim, request, question);
                    action.to_owned()
                }
                Topic::Slot { name, .. } => self.slot(aim, name, question),
                _ if id == APPROVAL && aim.may_call && matches!(self.fate(), Fate::Open) => EXECUTE.into(),
                _ if id == APPROVAL => {
                    question.options().into_iter().find(|it| *it != EXECUTE).unwrap_or_default().into()
                }
                _ => question.options().first().copied().unwrap_or_default().into(),
            };
            let options = question.options();
            let choice = options.iter().find(|it| **it == choice).or(options.last()).copied().unwrap_or_default();
            reply = reply.with_choice(id, options.iter().map(|option| (*option, f64::from(*option == choice))));
            if id != ACTION || is_first {
                shown.push(described(question, choice));
            }
        }
        let state = format!("{:#}", request.state());
        match action {
            "" if shown.is_empty() => {}
            "" => show("The decider reads", &format!("{state}\n\n{}", shown.join("\n\n")))?,
            _ if is_first => {
                show("The decider reads, to choose an action", &format!("{state}\n\n{}", shown.join("\n\n")))?
            }
            _ if aim.may_call => show("The decider reads, at its next step", &state)?,
            _ => {}
        }
        Ok(reply)
    }
}

#[async_trait::async_trait]
impl Writer for StandIn {
    fn name(&self) -> String {
        NAME.into()
    }

    async fn write(&self, assignment: &Assignment) -> Result<Draft, ModelError> {
        let (aim, read) = (self.aimed()?, Prompt::transcript(&[Prompt::new(assignment.messages())]));
        let Task::Values(fields) = assignment.task() else {
            if assignment.repair().is_none() {
                show("The writer reads, to answer", &read)?;
            }
            return Ok(Draft::new("The call was made.", Tokens::new(0, 0)));
        };
        show("The writer reads, to write values", &read)?;
        let mut record: Map<_, _> = fields.iter().map(|field| (field.label.clone(), Value::Null)).collect();
        for (name, value) in &aim.values {
            let Some(field) = aim.recipe.slots.get(name).and_then(|slot| slot.field()) else { continue };
            let label = fill_with(&field.label, |name| field.needs.as_ref().and(aim.values.get(name)).map(spoken));
            record.entry(label).and_modify(|written| *written = value.clone());
        }
        Ok(Draft::new(Value::Object(record).to_string(), Tokens::new(0, 0)))
    }
}

/// A question, with a mark on the option that was picked.
fn described(question: &Question, choice: &str) -> String {
    let mut lines = vec![question.instructions().to_owned()];
    for (option, about) in question.described() {
        let (mark, about) = (if option == choice { '>' } else { ' ' }, about.map(|it| format!(": {it}")));
        lines.push(format!("{mark} {option}{}", about.unwrap_or_default()));
    }
    lines.join("\n")
}

fn show(title: &str, text: &str) -> Result<(), ModelError> {
    let lines: Vec<_> = text.lines().map(|line| format!("  | {line}").trim_end().to_owned()).collect();
    print(&printable(&format!("{title}:\n{}\n", lines.join("\n"))))
        .map_err(|error| ModelError::Failed(error.to_string()))
}
