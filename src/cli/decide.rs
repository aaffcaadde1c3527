//! `jevex decide`: a user's own questions.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::arguments::DeciderFlags;
use super::console::{Console, print_json};
use super::settings::Settings;
use super::{STOPPED, SUCCESS};
use crate::base::files::decode;
use crate::decide::question_pack::QuestionPack;

const MAX_STATE_BYTES: u64 = 1 << 20;

pub(super) async fn run(pack: &Path, flags: &DeciderFlags, console: &Console) -> Result<u8> {
    let pack = QuestionPack::load(pack)?;
    ensure!(
        !io::stdin().is_terminal(),
        "the state comes from standard input, as in: echo 'rm -rf build' | jevex decide tool-gate"
    );
    let request = pack.request(state()?);
    let decider = Settings::resolve(&flags.shared())?.decider(console.progress())?.shared();
    console.say(&format!("decider: {}", decider.name()));
    let reply = decider.decide(&request).await.context("the decider failed")?;
    let answers = pack.verdicts(&reply).map_err(|fault| anyhow!("the decider broke its contract: {fault}"))?;
    let pass = answers.values().all(|answer| answer.pass != Some(false));
    let model = reply.model.unwrap_or_else(|| decider.name());
    print_json(
        &json!({ "pack": pack.name, "version": pack.version, "model": model, "pass": pass, "answers": answers, "usage": reply.usage }),
    )?;
    Ok(if pass { SUCCESS } else { STOPPED })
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
