//! The output folder. Each run is kept as it ends, so an evaluation resumes wherever it stopped.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::report;
use super::results::Results;
use super::trial::Run;
use crate::files::replace_file;
use crate::journal::Journal;
use crate::prices::{self, Prices};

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
        let foreign =
            ["results.json", "report.html"].into_iter().find(|name| folder.join(name).exists() && !journal.exists());
        ensure!(
            foreign.is_none(),
            "it holds a {} that jevex did not write; choose another",
            foreign.unwrap_or_default()
        );
        fs::create_dir_all(folder.join("traces"))?;
        let (journal, runs) = Journal::open::<Run>(&journal)?;
        let runs = runs.into_iter().map(|run| (run.key.clone(), run)).collect();
        let table = folder.join("prices.toml");
        if !table.exists() {
            fs::write(&table, prices::TABLE)?;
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
        let (json, html) = (serde_json::to_vec_pretty(results)?, report::html(results)?);
        replace_file(&self.folder.join("results.json"), &json)
            .and_then(|()| replace_file(&page, html.as_bytes()))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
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
