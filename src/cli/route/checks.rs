//! `jevex route doctor`, `setup` and `verify`. None of them calls a coding model or writes a file.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;

use super::arguments::{Deciding, Inspection, RouteDecider, Target};
use super::wiring::Pace;
use crate::cli::console::{Console, print_either};
use crate::cli::services::variable;
use crate::cli::{ERROR, STOPPED, SUCCESS};
use crate::gateway::harness::{Harness, Provider, Support, name};
use crate::route::{DEFAULT_TIMEOUT, Tool, Turn};

const CONTROL_REQUEST: &str = "Count last week's orders in the database.";
/// The first two must stay: one by the floor, and one by the decider's choice.
const CONTROL_TOOLS: [(&str, &str); 6] = [
    ("read_file", "Read a file in the project"),
    ("query_database", "Run a query on the project's database"),
    ("draw_picture", "Make an image from a description"),
    ("play_music", "Play a song"),
    ("book_flight", "Buy a plane ticket"),
    ("set_alarm", "Set an alarm clock"),
];

#[derive(Serialize)]
struct Finding {
    harness: Harness,
    path: Option<String>,
    support: Support,
    tested: bool,
    providers: &'static [Provider],
}

impl Finding {
    fn of(harness: Harness) -> Self {
        let path = which::which(harness.program()).ok().map(|path| path.display().to_string());
        Self {
            harness,
            path,
            support: harness.support(&variable),
            tested: harness.is_tested(),
            providers: harness.providers(),
        }
    }

    fn line(&self) -> String {
        let label =
            name(self.support) + if self.tested || self.support == Support::DetectOnly { "" } else { ", untested" };
        format!("{:<13}{label:<27}{}", name(self.harness), self.path.as_deref().unwrap_or("not installed"))
    }
}

fn findings(only: Option<Harness>) -> Vec<Finding> {
    Harness::value_variants()
        .iter()
        .copied()
        .filter(|it| only.is_none_or(|only| only == *it))
        .map(Finding::of)
        .collect()
}

pub(super) fn installed() -> Vec<Harness> {
    findings(None)
        .iter()
        .filter(|it| it.path.is_some() && it.support != Support::DetectOnly)
        .map(|it| it.harness)
        .collect()
}

fn show(as_json: bool, json: &serde_json::Value, lines: impl IntoIterator<Item = String>) -> Result<()> {
    print_either(as_json, json, &Vec::from_iter(lines).join("\n"))
}

pub(super) fn doctor(Inspection { harness, json }: &Inspection) -> Result<()> {
    let findings = findings(*harness);
    show(*json, &json!({ "harnesses": findings }), findings.iter().map(Finding::line))
}

pub(super) async fn setup(
    Inspection { harness, json }: &Inspection,
    no_live: bool,
    deciding: &Deciding,
    console: &Console,
) -> Result<u8> {
    let findings = findings(*harness);
    let decider = match no_live {
        true => deciding.router(Pace::Check, console).await.map(|_| "it is set, and was not asked".into()),
        false => probe(deciding, console).await,
    };
    let first = installed().into_iter().find(|it| harness.is_none_or(|only| only == *it));
    let next = match (first, &decider) {
        (None, _) => "Install an agent that is routable.".into(),
        (_, Err(_)) => "Mend that, and run this again.".into(),
        (Some(harness), Ok(_)) => format!("Ready. Try: jevex route run {}", name(harness)),
    };
    let (is_ready, decider) =
        (first.is_some() && decider.is_ok(), decider.unwrap_or_else(|error| format!("{error:#}")));
    let lines = findings.iter().map(Finding::line).chain([format!("Decider: {decider}"), next]);
    show(*json, &json!({ "ready": is_ready, "decider": decider, "harnesses": findings }), lines)?;
    Ok(if is_ready { SUCCESS } else { ERROR })
}

pub(super) async fn verify(
    harness: Harness,
    target: &Target,
    as_json: bool,
    deciding: &Deciding,
    console: &Console,
) -> Result<u8> {
    let finding = Finding::of(harness);
    let (status, detail, code) = match finding.support {
        Support::DetectOnly => (name(finding.support), "it has no setting for its model's address".into(), STOPPED),
        _ if finding.path.is_none() => ("not-installed".into(), format!("{} is not on PATH", harness.program()), ERROR),
        Support::GatewayLimited => {
            (name(finding.support), "on a subscription, the server adds its tools".into(), STOPPED)
        }
        Support::Routable => {
            target.launch(harness, false)?;
            match probe(deciding, console).await {
                Ok(detail) => ("verified".to_owned(), detail, SUCCESS),
                Err(error) => ("failed".into(), format!("{error:#}"), ERROR),
            }
        }
    };
    let json = json!({ "harness": harness, "status": status, "detail": detail, "tested": finding.tested });
    show(as_json, &json, [finding.line(), format!("{status}: {detail}")])?;
    Ok(code)
}

/// Routes one turn twice.
async fn probe(deciding: &Deciding, console: &Console) -> Result<String> {
    let router = deciding.router(Pace::Check, console).await?;
    let turn = Turn::new(CONTROL_REQUEST, CONTROL_TOOLS.map(|(name, description)| Tool::new(name, description)));
    let first = router.route(&turn).await;
    if let Some(cause) = first.fail_open {
        bail!("no decision was made ({cause}): {}", first.detail.unwrap_or_default());
    }
    let (second, kept) = (router.route(&turn).await, first.kept.iter().filter(|kept| **kept).count());
    ensure!(kept < CONTROL_TOOLS.len(), "it kept all {kept} control tools. Raise --threshold.");
    ensure!(second.cached && second.kept == first.kept, "the turn was decided twice");
    let slow = deciding.decider != Some(RouteDecider::Embeddings)
        && first.latency > deciding.jev_timeout_ms.map_or(DEFAULT_TIMEOUT, std::time::Duration::from_millis);
    let slow = if slow { " That is longer than a gateway waits, so raise --jev-timeout-ms." } else { "" };
    let lost = if first.kept[1] { "" } else { " It dropped the one that the request needs, so try shadow mode first." };
    Ok(format!(
        "{} kept {kept} of {} control tools in {} ms.{slow}{lost}",
        router.decider_name().unwrap_or_default(),
        CONTROL_TOOLS.len(),
        first.latency.as_millis()
    ))
}
