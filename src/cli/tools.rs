//! `jevex tools`.

use anyhow::{Result, bail};

use super::arguments::{Place, Shared};
use super::console::print;
use super::settings::Settings;
use crate::agent::check_folder;
use crate::catalog::{Candidates, Closed, Menu, Slot};
use crate::text::printable;

pub(super) async fn list(place: &Place) -> Result<()> {
    let menu = menu(&Settings::resolve(&Shared { place: place.clone(), ..Shared::default() })?).await?;
    let mut lines = Vec::new();
    for (key, action) in &menu.actions {
        lines.push(format!("{key}: {}", action.recipe.description));
        lines.extend(action.recipe.slots.iter().map(|(name, slot)| format!("    {name}: {}", describe(slot))));
    }
    lines.extend(menu.closed.iter().map(|(key, why)| format!("{key} is not offered: {why}")));
    print(&printable(&lines.join("\n")))?;
    if menu.closed.values().any(|why| matches!(why, Closed::Misfit(_))) {
        bail!("a recipe does not fit its server; mend it");
    }
    Ok(())
}

/// Starts the servers, asks what they offer, and stops them.
pub(super) async fn menu(settings: &Settings) -> Result<Menu> {
    let toolbox = settings.toolbox(check_folder(&settings.documents)?)?;
    let menu = toolbox.open().await.map(|(_, _, menu)| menu);
    toolbox.close().await;
    Ok(menu?)
}

fn describe(slot: &Slot) -> String {
    match slot {
        Slot::Fixed { value } => format!("fixed at {value}"),
        Slot::Choice { from: Candidates::Resources, .. } => "chosen among the server's resources".into(),
        Slot::Choice { from: Candidates::Schema, .. } => "chosen among the schema's values".into(),
        Slot::Written(field) => {
            let shape = crate::text::spoken(&serde_json::json!(field.shape));
            format!("written ({}{shape}), {}", if field.list { "list of " } else { "" }, field.assignment)
        }
    }
}
