//! The output folder. Each run is kept as it ends, so an evaluation resumes wherever it stopped.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::results::Results;
use super::trial::Transcript;
use super::{junit, report};
use crate::base::files::{create_private_folder, is_edited, is_replaceable, private, read_file, replace_file, sealed};
use crate::base::journal::Journal;
use crate::trace::prices::{self, Prices};
use crate::{explain, trace};

/// A file that says that the results beside it are those of an earlier evaluation.
pub(super) const UNFINISHED: &str = "unfinished";

pub(crate) struct Output {
    folder: PathBuf,
    /// Every run that ever ended here, one a line.
    journal: Journal,
    runs: HashMap<String, Transcript>,
    prices: Prices,
}

impl Output {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Self::load(folder).with_context(|| format!("cannot use the output folder {}", folder.display()))
    }

    /// So that no gate takes the folder's earlier results for those of an evaluation that does not end.
    pub(crate) fn outdate(folder: &Path) -> Result<()> {
        let (junit, mark) = (folder.join("junit.xml"), folder.join(UNFINISHED));
        if !folder.join("runs.jsonl").is_file() || !folder.join("results.json").is_file() {
            return Ok(());
        }
        if junit.is_file() && is_replaceable(&junit) {
            std::fs::remove_file(&junit)?;
        }
        private()
            .create(true)
            .append(true)
            .open(&mark)
            .map(drop)
            .with_context(|| format!("cannot write {}", mark.display()))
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
        let (journal, runs) = Journal::open::<Transcript>(&journal)?;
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

    pub(super) fn latest(&self, key: &str) -> Option<&Transcript> {
        self.runs.get(key)
    }

    pub(super) fn keep(&mut self, run: &Transcript) -> Result<()> {
        self.journal.add(run).with_context(|| format!("cannot write to {}", self.folder.display()))?;
        self.runs.insert(run.key.clone(), run.clone());
        Ok(())
    }

    /// Writes the results, the report and each run's page, and returns the report's path. `say` hears what it left.
    pub(crate) fn publish(&self, results: &mut Results, say: impl Fn(&str)) -> Result<PathBuf> {
        let (page, junit) = (self.folder.join("report.html"), self.folder.join("junit.xml"));
        let mut write = || {
            create_private_folder(&self.folder.join("pages"))?;
            for scored in &mut results.runs {
                scored.page = self.write_page(&scored.run)?;
            }
            replace_file(&self.folder.join("results.json"), &serde_json::to_vec_pretty(results)?)?;
            replace_file(&page, sealed(&report::html(results)?).as_bytes())?;
            match is_replaceable(&junit) {
                true => replace_file(&junit, sealed(&junit::xml(results)?).as_bytes())?,
                false => say(&format!("{} is not as jevex left it, so it is not written again.", junit.display())),
            }
            let mark = self.folder.join(UNFINISHED);
            if mark.metadata().is_ok_and(|about| about.len() == 0) {
                std::fs::remove_file(mark)?;
            }
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(page)
    }

    /// Gives its path inside the folder, unless the trace is gone.
    fn write_page(&self, run: &Transcript) -> Result<Option<String>> {
        let file = self.folder.join(&run.trace);
        let Ok(records) = trace::read(&file) else { return Ok(None) };
        let Ok(start) = trace::start_of(&records) else { return Ok(None) };
        let name = format!("pages/{}.html", file.file_stem().unwrap_or_default().display());
        if is_replaceable(&self.folder.join(&name)) {
            let page = explain::html(start, &records, &self.prices, true)?;
            replace_file(&self.folder.join(&name), sealed(&page).as_bytes())?;
        }
        Ok(Some(name))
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
