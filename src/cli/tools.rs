//! `jevex tools`.

use anyhow::{Result, bail};
use serde_json::json;

use super::arguments::{Place, Shared};
use super::console::{Console, print};
use super::settings::Settings;
use super::signals;
use crate::agent::toolbox::Opened;
use crate::catalog::{Candidates, Recipe, Risk, Slot};
use crate::text::spoken;
use crate::text::terminal::printable;
use crate::write::Field;

pub(super) async fn list(place: &Place, console: &Console) -> Result<()> {
    inspect(&settings(place)?, |opened| {
        for (notice, reason) in &opened.notices {
            console.say(&super::advice::with_advice(notice, *reason));
        }
        let mut lines = Vec::new();
        for (key, action) in &opened.menu.actions {
            lines.push(format!("{key}{}: {}", risk(&action.recipe), action.recipe.description));
            lines.extend(repeats(&action.recipe).map(|words| format!("    ({words})")));
            lines.extend(action.recipe.slots.iter().map(|(name, slot)| format!("    {name}: {}", describe(slot))));
        }
        let runs = |key: &str| {
            place.servers.is_empty() || key.split_once('.').is_some_and(|it| opened.inventory.contains_key(it.0))
        };
        let closed = opened.menu.closed.iter().filter(|(key, _)| runs(key));
        lines.extend(closed.map(|(key, why)| format!("{key} is not offered: {why}")));
        print(&printable(&lines.join("\n")))?;
        Ok(opened.check_recipes()?)
    })
    .await
}

pub(super) fn settings(place: &Place) -> Result<Settings> {
    Settings::resolve(&Shared { place: place.clone(), ..Shared::default() })
}

/// Starts the servers, looks at what they offer, and stops them.
pub(super) async fn inspect<T>(settings: &Settings, look: impl FnOnce(&Opened<'_>) -> Result<T>) -> Result<T> {
    let (toolbox, interrupt) = (settings.with_folder()?.toolbox()?, signals::interruption()?);
    let found = tokio::select! {
        opened = toolbox.open() => opened.map_err(Into::into).and_then(|opened| look(&opened)),
        () = interrupt => bail!(signals::Interrupted),
    };
    toolbox.close().await;
    found
}

fn risk(recipe: &Recipe) -> &'static str {
    match recipe.risk {
        Risk::Read if recipe.open_world => " (open read)",
        Risk::Read => "",
        Risk::Write => " (write)",
        Risk::Destructive => " (destructive)",
    }
}

fn repeats(recipe: &Recipe) -> impl Iterator<Item = String> {
    let list = recipe.list.as_ref().map(|list| format!("its result is the table {}", list.name));
    let wait = recipe.wait.as_ref().map(|wait| format!("it is repeated while the job is {}", wait.states.join(" or ")));
    let each = recipe.each.as_ref().map(|each| format!("it can be applied to rows of {}", each.list));
    [list, wait, each].into_iter().flatten()
}

fn describe(slot: &Slot) -> String {
    let optional = |is: bool| if is { "optional, " } else { "" };
    match slot {
        Slot::Fixed { value } => format!("fixed at {value}"),
        Slot::Choice(choice) => {
            let among = match choice.from {
                Candidates::Resources => "the server's resources".into(),
                Candidates::Schema => "the schema's values".into(),
                Candidates::Offers => format!("the {} that a result offers", choice.list),
                observed => format!("the {} seen", spoken(&json!(observed))),
            };
            let way_out = if choice.write.is_some() { ", or written" } else { "" };
            format!("{}chosen among {among}{way_out}", optional(choice.optional))
        }
        Slot::Written(Field { shape, list, free, assignment, optional: is_optional, .. }) => {
            let (list, free) = (if *list { "list of " } else { "" }, if *free { ", free" } else { "" });
            format!("{}written ({list}{}{free}), {assignment}", optional(*is_optional), spoken(&json!(shape)))
        }
    }
}
