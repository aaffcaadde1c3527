//! A suite: a file of cases.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::case::Case;
use super::reset::Reset;
use crate::agent::toolbox::Kit;
use crate::base::files::{named_in, parse_toml, read_file};
use crate::text::{fold, line_of};
use crate::tools::config;

const FORMAT: i64 = 1;
/// With its number, the name of a case that has none.
pub(super) const UNNAMED: &str = "case-";

pub(crate) struct Suite {
    pub(super) name: String,
    pub(super) labels: Option<String>,
    pub(super) cases: Vec<Case>,
}

/// The cases that `jevex eval` runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SuiteFile {
    /// The version of this file's format, which is 1.
    #[serde(rename = "format")]
    _format: Option<i64>,
    /// Who wrote the expected results.
    labels: Option<String>,
    /// The folder of documents, relative to this file.
    documents: Option<PathBuf>,
    /// A shell command that runs in this file's folder before each case.
    reset: Option<String>,
    #[serde(default)]
    #[schemars(with = "Vec<Case>")]
    case: Vec<Spanned<Case>>,
}

impl Suite {
    /// `documents` replaces the suite's own folder.
    pub(crate) fn read(path: &Path, documents: Option<&Path>, kit: &Kit) -> Result<Self> {
        let name = path.display();
        let text = read_file(path).with_context(|| format!("cannot read the suite {name}"))?;
        let file: SuiteFile = parse_toml(&text, FORMAT).map_err(|cause| anyhow!("{name}: {cause}"))?;
        ensure!(!file.case.is_empty(), "line 1 of {name}: the suite has no cases; add a [[case]] with a request");
        let documents = documents.map(PathBuf::from).or(file.documents.map(|folder| named_in(path, &folder)));
        let around = Around { path, documents, reset: file.reset, kit };
        let (mut cases, mut names) = (Vec::new(), HashSet::new());
        for (spanned, number) in file.case.into_iter().zip(1..) {
            let place = format!("the case at line {} of {name}", line_of(&text, spanned.span().start));
            let mut case = spanned.into_inner();
            if case.name.is_empty() {
                case.name = format!("{UNNAMED}{number}");
            }
            around.settle(&mut case).and_then(|()| case.complete()).with_context(|| place.clone())?;
            ensure!(names.insert(case.name.clone()), "{place}: another case is named \"{}\"", case.name);
            case.setting.place = place;
            cases.push(case);
        }
        Ok(Self { name: path.file_name().unwrap_or_default().display().to_string(), labels: file.labels, cases })
    }

    pub(crate) fn filtered(mut self, filters: &[String]) -> Result<Self> {
        let matches = |case: &Case, filter: &String| {
            [&case.name, &case.request].into_iter().chain(&case.tags).any(|text| fold(text).contains(&fold(filter)))
        };
        self.cases.retain(|case| filters.is_empty() || filters.iter().any(|filter| matches(case, filter)));
        ensure!(!self.cases.is_empty(), "no case matches --filter");
        Ok(self)
    }

    /// Whether a case would spoil another that ran beside it.
    pub(crate) fn resets(&self) -> bool {
        self.cases.iter().any(|case| case.setting.reset.is_some())
    }
}

/// What the cases of one suite share.
struct Around<'a> {
    path: &'a Path,
    documents: Option<PathBuf>,
    reset: Option<String>,
    kit: &'a Kit,
}

impl Around<'_> {
    fn settle(&self, case: &mut Case) -> Result<()> {
        if let Some(recorded) = &case.recorded {
            ensure!(
                case.documents.is_none() && case.mcp_config.is_none() && case.reset.is_none(),
                "a recorded case starts no server, so remove `documents`, `mcp_config` and `reset`, or else `recorded`"
            );
            return recorded.recording().map(drop);
        }
        let beside = |path: &Path| named_in(self.path, path);
        case.mcp_config = case.mcp_config.as_deref().map(beside);
        case.setting.servers = case.mcp_config.as_deref().map(config::read).transpose()?.unwrap_or_default();
        let declared = self.kit.declared.clone().into_iter().chain(case.setting.servers.clone()).collect();
        let kit = Kit { declared, ..self.kit.clone() };
        kit.check(|_| false)?;
        let named = case.documents.as_deref().map(beside).or(self.documents.clone());
        // Without other servers, a missing folder would fail every case and hide the cause.
        let usual = beside("documents".as_ref());
        case.setting.folder = kit.documents(named.as_deref().or(kit.declared.is_empty().then_some(&usual)), &usual)?;
        let command = case.reset.clone().or(self.reset.clone()).filter(|command| !command.trim().is_empty());
        case.setting.reset = command.map(|command| Reset { command, folder: beside(".".as_ref()) });
        Ok(())
    }
}
