//! Scripts such as `opencode-jev`. Only a file that holds nothing but its command is ever replaced or removed.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;

use super::arguments::{EnableArguments, Launchers};
use super::checks::installed;
use super::wiring::check_threshold;
use crate::cli::console::{Console, print_either};
use crate::gateway::harness::{Harness, name};

const HEAD: &str = "#!/bin/sh\n# Written by `jevex route enable`; `jevex route disable` removes it.\n";
const TAIL: &str = " -- \"$@\"\n";

#[derive(PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Enabled,
    Disabled,
    /// Another program's file has its name, or the user has added to it.
    Foreign,
}

fn state(path: &Path) -> State {
    match path.symlink_metadata() {
        Err(_) => State::Disabled,
        Ok(about) if about.is_file() && flags_in(path).is_some() => State::Enabled,
        Ok(_) => State::Foreign,
    }
}

/// The flags of a launcher that is still one command, each as `--name=value`.
fn flags_in(path: &Path) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(path).ok()?;
    let command = text.strip_prefix(HEAD)?.strip_prefix("exec ")?.strip_suffix(TAIL)?;
    let words = shlex::split(command)?;
    // Whatever only a shell understands would not survive being written again.
    if shlex::try_join(words.iter().map(String::as_str)).ok()? != command
        && command.contains(|c| "$`\n;&|<>#~*".contains(c))
    {
        return None;
    }
    let (mut flags, mut words) = (Vec::new(), words.into_iter().skip(4));
    while let Some(flag) = words.next() {
        flag.strip_prefix("--")?;
        flags.push(if flag.contains('=') { flag } else { format!("{flag}={}", words.next()?) });
    }
    Some(flags)
}

impl Launchers {
    fn folder(&self) -> Result<PathBuf> {
        let usual = || dirs::executable_dir().or_else(|| Some(dirs::home_dir()?.join(".local/bin")));
        self.bin_dir.clone().or_else(usual).context("there is no home folder; name a folder with --bin-dir")
    }

    /// Those that were named, or else `default`.
    fn paths(&self, default: &[Harness]) -> Result<Vec<(Harness, PathBuf)>> {
        let (folder, harnesses) = (self.folder()?, if self.harnesses.is_empty() { default } else { &self.harnesses });
        Ok(harnesses.iter().map(|harness| (*harness, folder.join(format!("{}-jev", name(harness))))).collect())
    }

    fn show(&self, paths: &[(Harness, PathBuf)]) -> Result<()> {
        let record = |(harness, path): &(Harness, PathBuf)| json!({ "harness": harness, "path": path.display().to_string(), "state": state(path) });
        let lines: Vec<_> =
            paths.iter().map(|(_, path)| format!("{:<10}{}", name(state(path)), path.display())).collect();
        print_either(
            self.json,
            &json!({ "launchers": paths.iter().map(record).collect::<Vec<_>>() }),
            &lines.join("\n"),
        )
    }
}

fn launchable() -> Vec<Harness> {
    Harness::value_variants().iter().copied().filter(|harness| !harness.providers().is_empty()).collect()
}

pub(super) fn enable(
    EnableArguments { launchers, target, mode, decider, threshold }: &EnableArguments,
    console: &Console,
) -> Result<()> {
    check_threshold(*threshold)?;
    let (folder, paths, program) = (launchers.folder()?, launchers.paths(&installed())?, std::env::current_exe()?);
    ensure!(!paths.is_empty(), "no agent that is routable is installed; `jevex route doctor` lists them");
    for (harness, path) in &paths {
        target.launch(*harness, false)?;
        ensure!(
            state(path) != State::Foreign,
            "{} is not jevex's, or has been edited; move it, or choose another --bin-dir",
            path.display()
        );
    }
    let flags = [
        ("mode", mode.map(|mode| mode.to_string())),
        ("decider", decider.and_then(|it| Some(it.to_possible_value()?.get_name().to_owned()))),
        ("threshold", threshold.map(|it| it.to_string())),
        ("provider", target.provider.map(name)),
        ("model", target.model.clone()),
        ("upstream", target.upstream.clone()),
    ];
    let flags: Vec<_> = flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))).collect();
    for (harness, path) in &paths {
        let start = [&*program.to_string_lossy(), "route", "run", &name(harness)].map(str::to_owned);
        let mut earlier = flags_in(path).unwrap_or_else(|| vec!["--mode=shadow".into()]);
        earlier.retain(|old| flags.iter().all(|new| new.split('=').next() != old.split('=').next()));
        let command = shlex::try_join(start.iter().chain(&earlier).chain(&flags).map(String::as_str))?;
        write_script(&folder, path, &format!("{HEAD}exec {command}{TAIL}"))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if !std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|known| known == folder) {
        console.say(&format!("Add {} to PATH to run them by name.", folder.display()));
    }
    launchers.show(&paths)
}

fn write_script(folder: &Path, path: &Path, text: &str) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755));
    let mut script = builder.tempfile_in(folder)?;
    script.write_all(text.as_bytes())?;
    Ok(script.persist(path).map(drop)?)
}

pub(super) fn status(launchers: &Launchers) -> Result<()> {
    launchers.show(&launchers.paths(&launchable())?)
}

pub(super) fn disable(launchers: &Launchers) -> Result<()> {
    let paths = launchers.paths(&launchable())?;
    for (_, path) in paths.iter().filter(|(_, path)| state(path) == State::Enabled) {
        std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    launchers.show(&paths)
}
