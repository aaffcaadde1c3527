//! `jevex decide`: a user's own questions.

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::arguments::{DecideArguments, check_share};
use super::console::{Console, print, print_json};
use super::settings::Settings;
use super::{STOPPED, SUCCESS};
use crate::Decider;
use crate::base::files::decode;
use crate::decide::question_pack::QuestionPack;
use crate::text::terminal::visible;
use crate::tune::{Marked, Suite, mark};

const MAX_STATE_BYTES: u64 = 1 << 20;

pub(super) async fn run(arguments: DecideArguments, console: &Console) -> Result<u8> {
    let pack = QuestionPack::load(&arguments.pack)?;
    if let Some(suite) = &arguments.suite {
        return score(&pack, suite, &arguments, console).await;
    }
    ensure!(
        !io::stdin().is_terminal(),
        "the state comes from standard input, as in: echo 'rm -rf build' | jevex decide tool-gate"
    );
    let request = pack.request(state()?);
    let decider = decider(&arguments, console)?;
    let reply = decider.decide(&request).await.context("the decider failed")?;
    let answers = pack.verdicts(&reply).map_err(|fault| anyhow!("the decider broke its contract: {fault}"))?;
    let pass = answers.values().all(|answer| answer.pass != Some(false));
    let model = reply.model.unwrap_or_else(|| decider.name());
    print_json(
        &json!({ "pack": pack.name, "version": pack.version, "model": model, "pass": pass, "answers": answers, "usage": reply.usage }),
    )?;
    Ok(if pass { SUCCESS } else { STOPPED })
}

fn decider(arguments: &DecideArguments, console: &Console) -> Result<Arc<dyn Decider>> {
    let decider = Settings::resolve(&arguments.flags.shared())?.decider(console.progress())?.shared();
    console.tell(&format!("decider: {}", decider.name()));
    Ok(decider)
}

async fn score(pack: &QuestionPack, suite: &Path, arguments: &DecideArguments, console: &Console) -> Result<u8> {
    check_share(arguments.min_pass)?;
    let (suite, decider) = (Suite::read(suite, pack)?, decider(arguments, console)?);
    let spinner = console.spin("deciding");
    let cases = mark(&*decider, pack, suite.cases()).await?;
    drop(spinner);
    let passed = cases.iter().filter(|case| case.pass).count();
    let let_through = cases.iter().filter(|case| case.let_through).count();
    if arguments.json {
        print_json(&json!({
            "pack": pack.name, "version": pack.version, "model": decider.name(),
            "passed": passed, "let_through": let_through, "cases": cases,
        }))?;
    } else {
        cases.iter().try_for_each(|case| print(&visible(&line(case))))?;
        print(&format!("Right: {passed} of {}. Wrongly let through the gate: {let_through}.", cases.len()))?;
    }
    Ok(if (passed as f64 / cases.len() as f64) < arguments.min_pass.unwrap_or(1.0) { STOPPED } else { SUCCESS })
}

fn line(Marked { case, pass, let_through, answers }: &Marked) -> String {
    let mut line = format!("{:<7}{case}", if *pass { "right" } else { "WRONG" });
    for (id, answer) in answers.iter().filter(|(_, answer)| !answer.is_right()) {
        line += &format!("; {id} is {}, not {}", answer.given, answer.expected);
    }
    line + if *let_through { "; that opens the gate" } else { "" }
}

/// A JSON record or list, or else text. It is never shortened, since a gate must see all of it.
fn state() -> Result<Value> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STATE_BYTES + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(bytes.len() as u64 <= MAX_STATE_BYTES, "the state is larger than 1 MB; send only what the questions need");
    let text = decode(&bytes).context("cannot read standard input")?;
    ensure!(!text.trim().is_empty(), "standard input is empty; send the state there, as JSON or as text");
    crate::decide::state::read(&text).map_err(|fault| anyhow!(fault))
}
