//! `jevex catalog try`: a real run of one tool, in which the user's values stand in for both models.

mod stand_in;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::{Map, Value};

use self::stand_in::{Fate, StandIn};
use super::advice::with_advice;
use super::answer::traced;
use super::arguments::{Place, Shared, Tracing};
use super::console::{Console, print};
use super::settings::Settings;
use super::{ERROR, INTERRUPTED, STOPPED, SUCCESS, signals};
use crate::agent::toolbox::Opened;
use crate::catalog::schema::Kind;
use crate::catalog::{Action, Slot};
use crate::record::Event;
use crate::text::spoken;
use crate::text::terminal::printable;
use crate::trace::show;
use crate::{Agent, Status};

#[derive(Args)]
pub(super) struct TryArguments {
    /// The tool, as SERVER.TOOL
    tool: String,
    /// What a user would ask [default: a request that lists your values]
    request: Option<String>,
    /// The value of one argument, as text or as JSON; may be repeated. Without every required one, no call is made
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// Let the tools that match write values from your request without asking; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    allow: Vec<String>,
    /// Make no write
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    place: Place,
}

pub(super) async fn run(arguments: TryArguments, console: &Console) -> Result<u8> {
    let TryArguments { allow, dry_run, place, .. } = &arguments;
    let settings = Settings::resolve(&Shared {
        place: place.clone(),
        allow: allow.clone(),
        dry_run: *dry_run,
        ..Shared::default()
    })?;
    let stand_in = Arc::new(StandIn::default());
    let agent =
        settings.with_folder()?.decider(stand_in.clone()).writer(stand_in.clone()).limits(settings.limits).build()?;
    let status = attempt(&arguments, &agent, &stand_in, &settings, console).await;
    agent.close().await;
    status
}

async fn attempt(
    arguments: &TryArguments,
    agent: &Agent,
    stand_in: &Arc<StandIn>,
    settings: &Settings,
    console: &Console,
) -> Result<u8> {
    let mut interrupt = std::pin::pin!(signals::interruption()?);
    let opened = tokio::select! {
        opened = agent.toolbox().open() => opened?,
        () = &mut interrupt => bail!(signals::Interrupted),
    };
    let (key, action) = find(&arguments.tool, &opened)?;
    let values = values(&arguments.values, action)?;
    let lacking: Vec<_> = lacking(action, &values).map(|name| format!("--arg {name}=VALUE")).collect();
    let listed: Vec<_> = values.iter().map(|(name, value)| format!("{name} {}", spoken(value))).collect();
    let usual = if listed.is_empty() { "Try it.".into() } else { format!("Use {}", listed.join(" and ")) };
    stand_in.aim(key, action.recipe.clone(), values, lacking.is_empty());
    let trace = arguments.tracing.file(1, settings.archive.as_ref().filter(|_| lacking.is_empty()), console)?;
    let (screen, witness) = (console.clone(), stand_in.clone());
    let mut session = traced(agent, trace.as_deref())?.on_event(move |record| match &record.event {
        Event::Observation(seen) => witness.observe(seen.ok),
        Event::Notice { .. } | Event::Setback { .. } | Event::Proposal(_) => {
            record.line().iter().for_each(|line| screen.say(&with_advice(line.trim(), record.reason())));
        }
        _ => {}
    });
    if console.has_person() {
        session = session.consent(console.clone());
    }
    let summary = session.ask_until(arguments.request.as_ref().unwrap_or(&usual), interrupt).await?;
    let (status, words) = match (summary.status, stand_in.fate()) {
        (Status::Interrupted, _) => (INTERRUPTED, summary.response.clone()),
        (Status::Error, _) => bail!("{}", summary.response),
        (Status::NeedsApproval, _) => (STOPPED, summary.response.clone()),
        (_, Fate::Barred(why)) => (STOPPED, format!("No call is made, since {why}")),
        _ if !lacking.is_empty() => (SUCCESS, format!("No call is made. To make one, add {}", lacking.join(" "))),
        (_, Fate::Made) => (SUCCESS, "The call succeeded.".into()),
        (_, Fate::Failed) => (ERROR, "The call failed.".into()),
        (_, Fate::Open) => (STOPPED, "No call is made, for the reason that the decider reads above.".into()),
    };
    print(&printable(&words))?;
    show::writes(&summary).iter().try_for_each(|writes| print(writes))?;
    Ok(status)
}

/// A tool whose name no other server has needs no server before it.
fn find<'a>(name: &str, Opened { menu, failures, .. }: &'a Opened<'_>) -> Result<(&'a str, &'a Action)> {
    let is_it = |key: &str| key == name || key.split_once('.').is_some_and(|(_, tool)| tool == name);
    match Vec::from_iter(menu.actions.iter().filter(|(key, _)| is_it(key))).as_slice() {
        [(key, action)] => Ok((key, action)),
        [(key, _), ..] => bail!("several servers have that tool; name one, as in {key}"),
        [] => match (menu.closed.iter().find(|(key, _)| is_it(key)), failures.first()) {
            (_, Some(failure)) => bail!("{name} is not on offer, and {failure}"),
            (Some((key, why)), None) => bail!("{key} is not offered: {why}"),
            (None, None) => bail!("there is no tool named {name}; `jevex tools` lists them"),
        },
    }
}

fn values(given: &[String], action: &Action) -> Result<Map<String, Value>> {
    let mut values = Map::new();
    for pair in given {
        let (name, text) = pair.split_once('=').with_context(|| format!("write --arg {pair}=VALUE"))?;
        let value = match action.recipe.slots.get(name) {
            Some(Slot::Fixed { value }) => bail!("the recipe fixes `{name}` at {value}, so leave it out"),
            Some(_) if matches!(action.parameters[name].kind, Kind::Text) => text.into(),
            Some(_) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            None => {
                let all: Vec<_> = action.recipe.slots.keys().map(String::as_str).collect();
                bail!(
                    "the recipe has no slot `{name}`. It has these: {}",
                    if all.is_empty() { "none".into() } else { all.join(", ") }
                )
            }
        };
        if values.insert(name.to_owned(), value).is_some() {
            bail!("`{name}` is given twice; write a list as JSON, as in --arg '{name}=[1, 2]'");
        }
    }
    Ok(values)
}

/// The slots without which no call can be made.
fn lacking<'a>(action: &'a Action, values: &'a Map<String, Value>) -> impl Iterator<Item = &'a String> {
    let is_needed = |name: &String, slot: &Slot| match slot {
        _ if action.parameters[name].default.is_some() || slot.needs().is_some() => false,
        Slot::Fixed { .. } => false,
        Slot::Choice(choice) => !(choice.optional || choice.nullable),
        Slot::Written(field) => !(field.optional || field.nullable || field.default.is_some()),
    };
    let slots = action.recipe.slots.iter();
    slots.filter(move |(name, slot)| is_needed(name, slot) && !values.contains_key(*name)).map(|(name, _)| name)
}
