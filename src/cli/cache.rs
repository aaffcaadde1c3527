//! `jevex cache`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Subcommand, ValueEnum};
use indicatif::DecimalBytes;

use super::console::print;
use crate::base::files::cache_folder;
use crate::text::terminal::printable;

#[derive(Subcommand)]
pub(super) enum CacheCommand {
    /// Empty the caches that are quick to fill again, or those that you name
    Clean {
        /// [default: documents, prefixes and tools]
        parts: Vec<Part>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Part {
    /// The text of PDF and Office files, and what search has worked out
    Documents,
    /// What the embedded model has read of its standing prompts
    Prefixes,
    /// The vectors of the tools that were routed
    Tools,
    /// The models that were fetched or converted
    Models,
    /// Copies of standard input, without which those runs cannot be resumed
    Stdin,
}

pub(super) fn run(command: Option<CacheCommand>) -> Result<()> {
    let Some(CacheCommand::Clean { mut parts }) = command else {
        print(&printable(&format!("The caches are in {}", cache_folder()?.display())))?;
        for part in Part::value_variants() {
            let (name, folder) = part.place()?;
            let about = part.to_possible_value().and_then(|it| it.get_help().map(ToString::to_string));
            print(&format!("{name:<10}{:>10}  {}", size(&folder).to_string(), about.unwrap_or_default()))?;
        }
        return Ok(());
    };
    if parts.is_empty() {
        parts = vec![Part::Documents, Part::Prefixes, Part::Tools];
    }
    for part in parts {
        let (name, folder) = part.place()?;
        let freed = size(&folder);
        empty(&folder).with_context(|| format!("cannot empty {}", folder.display()))?;
        print(&format!("{name:<10}{:>10}  removed", freed.to_string()))?;
    }
    Ok(())
}

impl Part {
    fn place(self) -> Result<(String, PathBuf)> {
        let name = self.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
        let folder = cache_folder()?.join(&name);
        Ok((name, folder))
    }
}

fn size(folder: &Path) -> DecimalBytes {
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    DecimalBytes(entries.filter_map(|entry| entry.metadata().ok()).filter(|it| it.is_file()).map(|it| it.len()).sum())
}

/// A link is not followed, since what it leads to may be another program's too.
fn empty(folder: &Path) -> std::io::Result<()> {
    match std::fs::remove_dir_all(folder) {
        _ if !folder.exists() => Ok(()),
        result => result,
    }
}
