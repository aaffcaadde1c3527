//! The output folder. Each run is kept as it ends, so an evaluation resumes wherever it stopped.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::report;
use super::results::Results;
use super::trial::Run;
use crate::base::files::{create_private_folder, is_edited, read_file, replace_file, sealed};
use crate::base::journal::Journal;
use crate::trace::prices::{self, Prices};

pub(crate) struct Output {
    folder: PathBuf,
    /// Every run that ever ended here, one a line.
    journal: Journal,
    runs: HashMap<String, Run>,
    prices: Prices,
}

impl Output {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Self::load(folder).with_context(|| format!("cannot use the output folder {}", folder.display()))
    }

    fn load(folder: &Path) -> Result<Self> {
        let journal = folder.join("runs.jsonl");
        let has_runs = journal.metadata().is_ok_and(|about| about.len() > 0);
        for name in ["results.json", "report.html"] {
            ensure!(
                has_runs || !folder.join(name).exists(),
                "it holds a {name} that jevex did not write; choose another"
            );
        }
        let page = read_file(&folder.join("report.html")).unwrap_or_default();
        ensure!(!is_edited(&page), "its report.html has been edited; move that, or choose another");
        create_private_folder(folder)?;
        let (journal, runs) = Journal::open::<Run>(&journal)?;
        create_private_folder(&folder.join("traces"))?;
        let runs = runs.into_iter().map(|run| (run.key.clone(), run)).collect();
        let table = folder.join("prices.toml");
        if !table.metadata().is_ok_and(|about| about.len() > 0) {
            replace_file(&table, prices::TABLE.as_bytes())?;
        }
        let prices = Prices::read(Some(&table))?;
        Ok(Self { folder: folder.to_owned(), journal, runs, prices })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn prices(&self) -> &Prices {
        &self.prices
    }

    pub(super) fn latest(&self, key: &str) -> Option<&Run> {
        self.runs.get(key)
    }

    pub(super) fn keep(&mut self, run: &Run) -> Result<()> {
        self.journal.add(run).with_context(|| format!("cannot write to {}", self.folder.display()))?;
        self.runs.insert(run.key.clone(), run.clone());
        Ok(())
    }

    /// Writes the results and the report, and returns the report's path.
    pub(crate) fn publish(&self, results: &Results) -> Result<PathBuf> {
        let page = self.folder.join("report.html");
        let (json, html) = (serde_json::to_vec_pretty(results)?, sealed(&report::html(results)?));
        replace_file(&self.folder.join("results.json"), &json)
            .and_then(|()| replace_file(&page, html.as_bytes()))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Status;

    #[test]
    fn an_output_folder_in_format_1_opens_whole() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("runs.jsonl"), include_str!("../../tests/formats/1/runs.jsonl")).unwrap();
        fs::write(folder.path().join("prices.toml"), include_str!("../../tests/formats/1/prices.toml")).unwrap();
        let runs: Vec<_> = Output::open(folder.path()).unwrap().runs.into_values().collect();
        assert_eq!((runs.len(), runs[0].summary.status, runs[0].calls.len()), (1, Status::Answer, 2));
    }
}
