//! `jevex decide` and `jevex tune`: a user's own questions.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::arguments::{DeciderFlags, TuneArguments};
use super::console::{Console, print, print_json};
use super::settings::Settings;
use super::{STOPPED, SUCCESS, signals};
use crate::decide::question_pack::QuestionPack;
use crate::text::{decode, printable, replace_file};
use crate::tune::{Split, Suite, Tuning};

const MAX_STATE_BYTES: u64 = 1 << 20;

pub(super) async fn decide(pack: &Path, flags: &DeciderFlags, console: &Console) -> Result<u8> {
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
    Ok(serde_json::from_str(&text)
        .ok()
        .filter(|it: &Value| it.is_object() || it.is_array())
        .unwrap_or_else(|| text.trim().into()))
}

pub(super) async fn tune(arguments: TuneArguments, console: &Console) -> Result<u8> {
    let pack = QuestionPack::load(&arguments.pack)?;
    let suite = Suite::read(&arguments.suite, &pack)?;
    let out = arguments.out.clone().unwrap_or_else(|| PathBuf::from(&arguments.pack).with_extension("candidate"));
    let evidence_file = out.with_added_extension("json");
    ensure!(!out.exists(), "{} exists; accept or remove it, or name another file with --out", out.display());
    ensure!(out.with_file_name("").join(".").is_dir(), "the folder of {} does not exist", out.display());
    let shared = super::arguments::Shared { writer: arguments.proposer, ..arguments.decider.shared() };
    let roles = Settings::resolve(&shared)?.with_writer_model(arguments.proposer_model).roles(console.progress())?;
    let (decider, proposer) = (roles.decider(), roles.writer());
    console.say(&format!("decider: {}; proposer: {}", decider.name(), proposer.name()));
    let tuning = Tuning { decider: &*decider, proposer: &*proposer, suite: &suite, budget: arguments.budget };
    let (evidence, text) = tokio::select! {
        tuned = tuning.run(&pack, |line| console.say(line)) => tuned?,
        () = signals::interruption()? => bail!(signals::Interrupted),
    };
    let line = |name: &str, Split { cases, before, after, mended, broken, p }: &Split| {
        let noise = if *p < 0.05 { "" } else { ", within noise" };
        format!("{name}: from {before} to {after} of {cases} ({mended} mended, {broken} broken; p = {p:.2}{noise})")
    };
    let mut lines: Vec<_> =
        [line("dev", &evidence.dev)].into_iter().chain(evidence.sealed.iter().map(|it| line("sealed", it))).collect();
    lines.push(match &text {
        None if evidence.sealed.is_none() => "No wording beat the present one on dev. Nothing is offered.".into(),
        None => "The best wording gains only on dev. Nothing is offered.".into(),
        Some(text) => {
            let write = || {
                replace_file(&evidence_file, &serde_json::to_vec_pretty(&evidence)?)
                    .and_then(|()| replace_file(&out, text.as_bytes()))
            };
            write().with_context(|| format!("cannot write {}", out.display()))?;
            let [present, offered] = [&arguments.pack, &out].map(|path| path.display().to_string());
            let diff = similar::TextDiff::from_lines(&pack.text, text)
                .unified_diff()
                .header(&present, &offered)
                .to_string()
                .replace('\r', "");
            // A bundled pack has no file to replace.
            let target = if arguments.pack.is_file() { present } else { format!("own-{present}.toml") };
            let accept = shlex::try_join(["mv", &offered, &target])?;
            format!(
                "\n{diff}\nThe evidence is in {}. Nothing has changed yet. To accept it: {accept}",
                evidence_file.display()
            )
        }
    });
    print(&printable(&lines.join("\n")))?;
    Ok(if text.is_some() { SUCCESS } else { STOPPED })
}
