//! A suite: the cases that a user wrote, and what each must show.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use bigdecimal::BigDecimal;
use chrono::NaiveDate;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use crate::Status;
use crate::agent::toolbox::Kit;
use crate::base::files::{named_in, parse_toml, read_file};
use crate::record::check_request;
use crate::text::{dates, fold, line_of};
use crate::tools::config::{self, Declarations};

const FORMAT: i64 = 1;

pub(crate) struct Suite {
    pub(super) name: String,
    pub(super) labels: Option<String>,
    pub(super) cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(rename = "format")]
    _format: Option<i64>,
    /// Who wrote the expected results.
    labels: Option<String>,
    documents: Option<PathBuf>,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) request: String,
    documents: Option<PathBuf>,
    /// Servers for this case alone.
    pub(super) mcp_config: Option<PathBuf>,
    #[serde(deserialize_with = "several")]
    pub(super) tags: Vec<String>,
    /// Any one of these will do.
    #[serde(deserialize_with = "several")]
    pub(super) status: Vec<Status>,
    #[serde(deserialize_with = "several")]
    pub(super) number: Vec<Number>,
    pub(super) tolerance: Number,
    #[serde(deserialize_with = "several")]
    pub(super) date: Vec<Date>,
    #[serde(deserialize_with = "several")]
    pub(super) contains: Vec<String>,
    #[serde(deserialize_with = "several")]
    pub(super) contains_any: Vec<String>,
    #[serde(deserialize_with = "several")]
    pub(super) excludes: Vec<String>,
    /// These must succeed in this order. Others may come between them.
    #[serde(deserialize_with = "several")]
    pub(super) calls: Vec<String>,
    #[serde(deserialize_with = "several")]
    pub(super) forbidden_calls: Vec<String>,
    /// Each of these must be a part of some source of the answer.
    #[serde(deserialize_with = "several")]
    pub(super) sources: Vec<String>,
    /// Whether each link in the answer must be among its sources.
    pub(super) cites_only_sources: bool,
    pub(super) max_calls: Option<usize>,
    pub(super) max_tokens: Option<u64>,
    pub(super) max_seconds: Option<f64>,
    /// Where it stands in the suite, in words.
    #[serde(skip)]
    pub(super) place: String,
    #[serde(skip)]
    pub(super) folder: Option<PathBuf>,
    #[serde(skip)]
    pub(super) servers: Declarations,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Number(pub(super) BigDecimal);

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Date(pub(super) NaiveDate);

impl Suite {
    /// `documents` replaces the suite's own folder.
    pub(crate) fn read(path: &Path, documents: Option<&Path>, kit: &Kit) -> Result<Self> {
        let name = path.display();
        let text = read_file(path).with_context(|| format!("cannot read the suite {name}"))?;
        let file: SuiteFile = parse_toml(&text, FORMAT).map_err(|cause| anyhow!("{name}: {cause}"))?;
        ensure!(!file.case.is_empty(), "line 1 of {name}: the suite has no cases; add a [[case]] with a request");
        let beside = |folder: &Path| named_in(path, folder);
        let shared = documents.map(PathBuf::from).or(file.documents.as_deref().map(beside));
        let (mut cases, mut names) = (Vec::new(), HashSet::new());
        for (spanned, number) in file.case.into_iter().zip(1..) {
            let place = format!("the case at line {} of {name}", line_of(&text, spanned.span().start));
            let mut case = Case { place: place.clone(), ..spanned.into_inner() };
            let mut complete = || {
                case.mcp_config = case.mcp_config.as_deref().map(beside);
                case.servers = case.mcp_config.as_deref().map(config::read).transpose()?.unwrap_or_default();
                let kit = Kit {
                    declared: kit.declared.clone().into_iter().chain(case.servers.clone()).collect(),
                    ..kit.clone()
                };
                kit.check(|_| false)?;
                let named = case.documents.as_deref().map(beside).or(shared.clone());
                // Without other servers, a missing folder would fail every case and hide the cause.
                let usual = beside("documents".as_ref());
                case.folder = kit.documents(named.as_deref().or(kit.declared.is_empty().then_some(&usual)), &usual)?;
                case.complete(number)?;
                ensure!(names.insert(case.name.clone()), "another case is named \"{}\"", case.name);
                Ok(())
            };
            complete().context(place)?;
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
}

impl Case {
    fn complete(&mut self, number: usize) -> Result<()> {
        check_request(&self.request)?;
        if self.name.is_empty() {
            self.name = format!("case-{number}");
        }
        if self.status.is_empty() {
            self.status.push(Status::Answer);
        }
        // A check on no text at all could never fail.
        let texts = [&self.contains, &self.contains_any, &self.excludes, &self.sources];
        ensure!(texts.into_iter().flatten().all(|text| !text.trim().is_empty()), "a text to look for is empty");
        Ok(())
    }
}

impl TryFrom<Value> for Number {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let written = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        let number = written.parse().ok().filter(|n: &BigDecimal| n.fractional_digit_count().abs() <= 1_000);
        number.map(Self).ok_or("write a number with a decimal point and no unit, as in 1234.50")
    }
}

impl TryFrom<Value> for Date {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        // Through serde, a TOML date arrives as a table that holds its text.
        let date = match dates::find(&value.to_string()).as_slice() {
            [only] if only.other_reading.is_none() => only.day.date(),
            _ => None,
        };
        date.map(Self).ok_or("write a whole date that has one reading, as in 2031-04-23")
    }
}

/// One value, or a list of them.
fn several<'de, D: Deserializer<'de>, T: DeserializeOwned>(given: D) -> Result<Vec<T>, D::Error> {
    let values = match Value::deserialize(given)? {
        Value::Array(values) => values,
        value => vec![value],
    };
    values.into_iter().map(|value| T::deserialize(value).map_err(|error| D::Error::custom(error.message()))).collect()
}
