//! `jevex doctor`. It spends no tokens, and fetches nothing unless asked to measure speed.

use anyhow::{Result, bail, ensure};

use super::arguments::Shared;
use super::console::{Console, print};
use super::roles::{HostedDecider, Role, Roles};
use super::settings::Settings;
use super::{ERROR, SUCCESS, tools};
use crate::Writer;
use crate::text::terminal::printable;

pub(super) async fn run(flags: &Shared, speed: bool, console: &Console) -> Result<u8> {
    let mut status = SUCCESS;
    let mut report = |topic: &str, finding: Result<String>| {
        status = if finding.is_ok() { status } else { ERROR };
        let (mark, text) = finding.map_or_else(|error| ("FIX", format!("{error:#}")), |text| ("ok", text));
        print(&printable(&format!("{mark:<4}{topic:<9}{}", text.replace('\n', "\n             "))))
    };
    let settings = match Settings::resolve(flags) {
        Ok(settings) => settings,
        Err(error) => return report("settings", Err(error)).map(|()| ERROR),
    };
    let file = settings.file.as_ref().map_or("no settings file".into(), |file| file.display().to_string());
    report("settings", Ok(file))?;
    report("servers", servers(&settings).await)?;
    match settings.roles(console.progress()) {
        Ok(roles) => {
            report("decider", decider(&roles).await)?;
            report("writer", writer(&roles).await)?;
            if speed {
                report("speed", embedded::speed(&roles).await)?;
            }
        }
        Err(error) => report("models", Err(error))?,
    }
    Ok(status)
}

async fn servers(settings: &Settings) -> Result<String> {
    let (tools, documents) = tools::inspect(settings, |opened| {
        opened.check_recipes()?;
        ensure!(opened.failures.is_empty(), opened.failures.join("\n"));
        Ok((opened.menu.actions.len(), opened.menu.resources.get("documents").map(Vec::len)))
    })
    .await?;
    let documents = documents.zip(settings.with_folder()?.toolbox()?.origins.folder);
    let documents = documents.map(|(count, folder)| format!("; {count} documents in {}", folder.display()));
    Ok(format!("{tools} tools on offer{}", documents.unwrap_or_default()))
}

fn answers(name: &str, is_listed: bool) -> String {
    format!("{name} answers{}", if is_listed { "" } else { ", but does not list that model. Check its name." })
}

async fn decider(roles: &Roles) -> Result<String> {
    let name = roles.decider().name();
    match &roles.decider {
        Role::Hosted(HostedDecider::Jev(client)) => Ok(client.check().await.map(|()| answers(&name, true))?),
        Role::Hosted(HostedDecider::Chat(client)) => Ok(answers(&name, client.check().await?)),
        #[cfg(feature = "local")]
        Role::Embedded(model) => embedded::check(model).await,
    }
}

async fn writer(roles: &Roles) -> Result<String> {
    match &roles.writer {
        Role::Hosted(client) => Ok(answers(&client.name(), client.check().await?)),
        #[cfg(feature = "local")]
        Role::Embedded(model) => embedded::check(model).await,
    }
}

#[cfg(feature = "local")]
mod embedded {
    use super::*;
    use crate::Decider;

    pub(super) async fn check(model: &crate::Embedded) -> Result<String> {
        let name = Decider::name(model);
        let Some(file) = model.file()? else { return Ok(format!("{name} will be fetched at first use")) };
        Decider::prepare(model).await?;
        Ok(format!("{name} loads from {}", file.display()))
    }

    pub(super) async fn speed(roles: &Roles) -> Result<String> {
        let ((Role::Embedded(model), _) | (_, Role::Embedded(model))) = (&roles.decider, &roles.writer) else {
            bail!("both roles are hosted; add --decider local to measure the embedded model");
        };
        let speed = model.speed().await?;
        Ok(format!("{:.1} prompt tokens/s, {:.1} written tokens/s", speed.prompt, speed.generation))
    }
}

#[cfg(not(feature = "local"))]
mod embedded {
    use super::*;

    pub(super) async fn speed(_: &Roles) -> Result<String> {
        bail!("this build has no embedded model; build with the `local` feature")
    }
}
