//! `jevex catalog`.

use anyhow::{Context, Result, ensure};

use super::arguments::Place;
use super::console::{Console, print};
use super::tools;
use crate::catalog::review;
use crate::servers::Bundled;
use crate::text::terminal::printable;

pub(super) async fn draft(server: &str, place: Place, console: &Console) -> Result<()> {
    let place = Place { servers: vec![server.to_owned()], ..place };
    tools::inspect(&tools::settings(&place)?, |opened| {
        let offer = opened.inventory.get(server).context("the server is not running")?;
        for warning in &offer.warnings {
            console.say(warning);
        }
        print(&review::drafts(server, &opened.inventory)?)
    })
    .await
}

pub(super) async fn check(place: &Place) -> Result<()> {
    let settings = tools::settings(place)?;
    let declared = &settings.builder.kit()?.declared;
    let is_expected =
        |server: &str| !place.servers.is_empty() || declared.contains_key(server) || Bundled::is_named(server);
    tools::inspect(&settings, |opened| {
        let findings = review::findings(&opened.catalog, &opened.menu, &opened.inventory, is_expected);
        let faults = opened.failures.iter().chain(&findings.faults).map(|fault| format!("FIX  {fault}"));
        let lines: Vec<_> = faults.chain(findings.remarks.iter().map(|remark| format!("note {remark}"))).collect();
        let count = opened.failures.len() + findings.faults.len();
        lines.iter().try_for_each(|line| print(&printable(line)))?;
        ensure!(count == 0, "mend what is marked FIX. `jevex catalog draft SERVER` shows what a server offers now");
        print(&format!("{} recipes fit their tools, and show the writer no tool's name.", opened.menu.actions.len()))
    })
    .await
}
