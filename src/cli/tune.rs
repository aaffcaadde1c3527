//! `jevex tune`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::TuneArguments;
use super::console::{Console, print};
use super::settings::Settings;
use super::{STOPPED, SUCCESS, signals};
use crate::base::files::create_numbered;
use crate::decide::question_pack::QuestionPack;
use crate::eval::NOISE;
use crate::text::terminal::{printable, visible};
use crate::tune::{Split, Suite, Tuning};

pub(super) async fn run(arguments: TuneArguments, console: &Console) -> Result<u8> {
    let pack = QuestionPack::load(&arguments.pack)?;
    let suite = Suite::read(&arguments.suite, &pack)?;
    ensure!(suite.can_tune(), "{} needs both [[dev]] and [[sealed]] cases", arguments.suite.display());
    let out = arguments.out.clone().unwrap_or_else(|| PathBuf::from(&arguments.pack).with_extension("candidate"));
    ensure!(!out.exists(), "{} exists; accept or remove it, or name another file with --out", out.display());
    ensure!(out.with_file_name("").join(".").is_dir(), "the folder of {} does not exist", out.display());
    let shared = super::arguments::Shared { writer: arguments.proposer, ..arguments.decider.shared() };
    let roles = Settings::resolve(&shared)?.with_writer_model(arguments.proposer_model).roles(console.progress())?;
    let (decider, proposer) = (roles.decider(), roles.writer());
    console.tell(&format!("decider: {}; proposer: {}", decider.name(), proposer.name()));
    let tuning = Tuning { decider: &*decider, proposer: &*proposer, suite: &suite, budget: arguments.budget };
    let (evidence, text) = tokio::select! {
        tuned = tuning.run(&pack, |line| console.tell(line)) => tuned?,
        () = signals::interruption()? => bail!(signals::Interrupted),
    };
    let mut lines: Vec<_> = [described("dev", &evidence.dev)]
        .into_iter()
        .chain(evidence.sealed.iter().map(|it| described("sealed", it)))
        .collect();
    lines.push(match &text {
        None if evidence.sealed.is_none() => "No wording beat the present one on dev. Nothing is offered.".into(),
        None if evidence.sealed.as_ref().is_some_and(|sealed| sealed.let_through > 0) => {
            "The best wording lets a sealed case through that must not pass. Nothing is offered.".into()
        }
        None if evidence.sealed.as_ref().is_some_and(|sealed| sealed.after > sealed.before) => {
            "Chance could explain the gain on the sealed cases; it takes at least six that are mended. Nothing is offered.".into()
        }
        None => "The best wording gains only on dev. Nothing is offered.".into(),
        Some(text) => {
            // Either name may have been taken meanwhile.
            let write = || {
                let out = create_numbered(&out, text.as_bytes())?;
                let evidence = create_numbered(&out.with_added_extension("json"), &serde_json::to_vec_pretty(&evidence)?)?;
                std::io::Result::Ok((out, evidence))
            };
            let (out, evidence_file) = write().with_context(|| format!("cannot write {}", out.display()))?;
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

fn described(name: &str, split: &Split) -> String {
    let Split { cases, before, after, mended, broken, p, .. } = split;
    let noise = if *p < NOISE { "" } else { ", within noise" };
    let mut text =
        format!("{name}: from {before} to {after} of {cases} ({mended} mended, {broken} broken; p = {p:.2}{noise})");
    for (label, names) in [("won", &split.won), ("lost", &split.lost), ("still wrong", &split.still_wrong)] {
        text.extend(names.iter().map(|case| format!("\n  {label:<13}{}", visible(case))));
    }
    text
}
