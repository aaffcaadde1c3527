//! `jevex catalog`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::arguments::Place;
use super::console::{Console, print};
use super::tools;
use crate::base::files::{read_file, replace_file};
use crate::catalog::review;
use crate::catalog::update::{self, Update};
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

/// Rewrites the server's file, which is `named` or else found in the catalog folder.
pub(super) async fn update(server: &str, named: Option<PathBuf>, place: Place, console: &Console) -> Result<()> {
    let settings = tools::settings(&Place { servers: vec![server.to_owned()], ..place })?;
    let path = named.map_or_else(|| file_of(server, settings.catalog.as_deref()), Ok)?;
    let name = path.display().to_string();
    let old = read_file(&path).with_context(|| format!("cannot read {name}"))?;
    let (line_end, old) = (if old.contains("\r\n") { "\r\n" } else { "\n" }, old.replace("\r\n", "\n"));
    ensure!(update::server_of(&old).as_deref() == Some(server), "{name} holds no recipes for `{server}`");
    let Update { text, news } = tools::inspect(&settings, |opened| {
        let offer = opened.inventory.get(server).context("the server is not running")?;
        // A tool that could not be listed would be taken for gone.
        let gap = offer.warnings.iter().find(|warning| !warning.contains("resources"));
        ensure!(
            gap.is_none() && !offer.tools.is_empty(),
            "nothing is changed, since {}",
            gap.map_or("the server lists no tool", |it| it)
        );
        update::updated(&old, server, &opened.inventory, &opened.catalog)
            .map_err(|cause| anyhow!("{name} is left as it is: {cause}"))
    })
    .await?;
    news.iter().try_for_each(|line| print(&printable(line)))?;
    let is_filled = |line: &&str| !line.trim().is_empty();
    if text.lines().filter(is_filled).eq(old.lines().filter(is_filled)) {
        return print(&printable(&format!("{name} is up to date.")));
    }
    let recipes = |text: &str| {
        text.split(&format!("\n[{}]", review::DEFINITIONS)).next().unwrap_or(text).trim().to_owned() + "\n"
    };
    let (before, after) = (recipes(&old), recipes(&text));
    let diff = similar::TextDiff::from_lines(&before, &after).unified_diff().header(&name, &name).to_string();
    let write = || {
        let (path, mode) = (path.canonicalize()?, path.metadata()?.permissions());
        replace_file(&path, text.replace('\n', line_end).as_bytes())?;
        std::fs::set_permissions(&path, mode)
    };
    write().with_context(|| format!("cannot write {name}"))?;
    print(&printable(diff.trim_end()))?;
    console
        .say(&format!("{name} is updated, and its tools now count as reviewed. Read the changes before the next run."));
    Ok(())
}

fn file_of(server: &str, folder: Option<&Path>) -> Result<PathBuf> {
    let folder = folder.context("name the folder of your recipes with --catalog, or their file with --update=FILE")?;
    let is_its = |path: &PathBuf| read_file(path).is_ok_and(|text| update::server_of(&text).as_deref() == Some(server));
    match Vec::from_iter(crate::catalog::files_in(folder)?.into_iter().filter(is_its)).as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!("{} has no recipes for `{server}`; draft them without --update", folder.display()),
        [first, ..] => bail!("several files have recipes for `{server}`; name one, as in --update={}", first.display()),
    }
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
        ensure!(
            count == 0,
            "mend what is marked FIX. `jevex catalog draft SERVER --update` shows what a server has changed"
        );
        print(&format!("{} recipes fit their tools, and show the writer no tool's name.", opened.menu.actions.len()))
    })
    .await
}
