//! `jevex trust`: which folders' `.env` may choose where the user's text goes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::console::print;
use super::dotenv;
use super::services::{DECIDER_VARIABLES, WRITER_VARIABLES};
use crate::base::files::{create_private_folder, read_file, replace_file};
use crate::text::terminal::visible;

/// By folder, the addresses that the user has seen and accepted.
type Trusted = BTreeMap<String, Vec<String>>;

fn file() -> Result<PathBuf> {
    Ok(dirs::config_dir().context("there is no home folder")?.join("jevex/trusted.json"))
}

fn read() -> Result<Trusted> {
    let file = file()?;
    let parse = || Ok::<_, anyhow::Error>(serde_json::from_str(&read_file(&file)?)?);
    if file.exists() { parse().with_context(|| format!("cannot read {}", file.display())) } else { Ok(Trusted::new()) }
}

fn here() -> Result<String> {
    Ok(std::env::current_dir()?.canonicalize()?.display().to_string())
}

/// Whether the user has accepted this address for the working folder.
pub(super) fn covers(address: &str) -> bool {
    let known = read().ok().zip(here().ok()).and_then(|(mut trusted, here)| trusted.remove(&here));
    known.is_some_and(|addresses| addresses.iter().any(|known| known == address))
}

pub(super) fn run(revoke: bool) -> Result<()> {
    let (mut trusted, here) = (read()?, here()?);
    let message = if revoke {
        trusted.remove(&here);
        format!("The addresses in the .env of {here} are ignored.")
    } else {
        let given = dotenv::read(Path::new(".env"), &[DECIDER_VARIABLES[1], WRITER_VARIABLES[1]])?;
        let mut addresses: Vec<_> = given.values().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect();
        addresses.sort();
        addresses.dedup();
        ensure!(!addresses.is_empty(), "there is no .env here that names an address, so there is nothing to trust");
        let message = format!("In {here}, jevex now sends requests and what it reads to {}.", addresses.join(" and "));
        trusted.insert(here, addresses);
        message
    };
    let (file, json) = (file()?, serde_json::to_vec_pretty(&trusted)?);
    create_private_folder(&file.with_file_name(""))
        .and_then(|()| replace_file(&file, &json))
        .with_context(|| format!("cannot write {}", file.display()))?;
    print(&visible(&message))
}
