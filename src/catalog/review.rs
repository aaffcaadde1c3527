//! What a person needs to review recipes: drafts to read, and what is wrong with those in use.

use serde::Serialize;

use super::leaks::Names;
use super::{Catalog, Closed, FORMAT, Menu, Recipe, draft};
use crate::Error;
use crate::base::error::fault;
use crate::text::terminal::{printable_json, visible};
use crate::tools::{Hints, Inventory, ToolInfo};

const GUIDE: &str = "\
# Drafted from what the server says about itself. Review it, then keep it in your --catalog folder.
#
# - `risk`, `open_world` and `private` decide what runs unattended. They are the server's claims, or
#   the cautious default where it makes none.
# - `description` and `question` are for the decider. Shorter is better.
# - `caption`, `label` and `assignment` are for the writer, and must name no tool.
# - Delete a tool that should stay closed, and an optional slot that should never be sent.
# - Add `free = true` to a slot of a write that may carry any words, such as a message's body.
";

/// The table in which a file keeps what the server said.
pub(crate) const DEFINITIONS: &str = "definitions";

/// A file of recipes for every tool of `server`.
pub(crate) fn drafts(server: &str, inventory: &Inventory) -> Result<String, Error> {
    let (names, tools) = (Names::of(inventory), &inventory[server].tools);
    let mut file = format!("{GUIDE}format = {FORMAT}\nserver = {}\n", toml::Value::from(server));
    for tool in tools {
        file += &section(server, tool, &names)?;
    }
    // TOML has escaped the control characters. This leaves those that reorder a line, whose escapes JSON shares.
    Ok(printable_json(&format!("{file}\n{}", definitions(tools))))
}

pub(super) fn section(server: &str, tool: &ToolInfo, names: &Names) -> Result<String, Error> {
    #[derive(Serialize)]
    struct One<'a> {
        tool: indexmap::IndexMap<&'a str, Recipe>,
    }
    let one = One { tool: [(&*tool.name, draft::recipe(server, tool, names))].into() };
    let table = toml::to_string(&one).map_err(|error| fault!(Catalog, "cannot draft {}: {error}", tool.name))?;
    let claims = if tool.hints == Hints::default() { "makes no claims about its risk" } else { "states its risk" };
    Ok(format!("\n# {}: the server {claims}.\n{table}", visible(&tool.name)))
}

pub(super) fn definitions(tools: &[ToolInfo]) -> String {
    let all: toml::Table = tools.iter().map(|it| (it.name.clone(), serde_json::json!(it).to_string().into())).collect();
    format!(
        "[{DEFINITIONS}]\n# What the server said at the review. Only `jevex catalog draft --update` reads this.\n{all}"
    )
    .trim_end()
    .to_owned()
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) faults: Vec<String>,
    pub(crate) remarks: Vec<String>,
}

/// `is_expected` says whether a server that does not run is absent on purpose.
pub(crate) fn findings(
    catalog: &Catalog,
    menu: &Menu,
    inventory: &Inventory,
    is_expected: impl Fn(&str) -> bool,
) -> Findings {
    let (mut found, names) = (Findings::default(), Names::of(inventory));
    for (key, why) in &menu.closed {
        match why {
            Closed::Misfit(_) | Closed::BadSchema(_) => found.faults.push(format!("{key}: {why}")),
            Closed::NoRecipe => found.remarks.push(format!("{key}: {why}")),
            Closed::NoServer if catalog.own.contains(key) => match key.split_once('.') {
                Some((server, _)) if !is_expected(server) => found.faults.push(format!(
                    "{key}: there is no server `{server}`. Correct its name, give its --mcp-config, or check only others with --servers"
                )),
                _ => found.remarks.push(format!("{key}: {why}")),
            },
            Closed::NoServer | Closed::Denied | Closed::Excluded => {}
        }
    }
    for (key, action) in &menu.actions {
        if action.recipe.outdated {
            let now = draft::fingerprint(&action.tool);
            found.faults.push(format!(
                "{key}: the tool has changed since its review. Read it again, then set reviewed = \"{now}\""
            ));
        }
        let leaks = names.leaked_by(&action.server, &action.tool, &action.recipe);
        found.faults.extend(leaks.iter().map(|leak| format!("{key}: its recipe shows the writer \"{leak}\"")));
        let unsent = action
            .parameters
            .keys()
            .filter(|name| catalog.own.contains(key) && !action.recipe.slots.contains_key(*name));
        found.remarks.extend(unsent.map(|name| format!("{key}: the optional argument `{name}` has no slot")));
    }
    let pack = serde_json::json!(catalog.writer).to_string();
    crate::tools::pieces(&pack, &mut |_, text| {
        found.faults.extend(names.in_text(text).iter().map(|leak| format!("the writer's pack holds \"{leak}\"")));
    });
    found
}
