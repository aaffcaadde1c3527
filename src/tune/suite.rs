//! Labelled states for a pack of questions, split into those that tuning sees and those that it does not.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use crate::base::files::{parse_toml, read_file};
use crate::decide::question_pack::{Asked, QuestionPack};
use crate::text::{line_of, shorten, spoken};

const FORMAT: i64 = 1;
const NAME_BYTES: usize = 60;

pub(crate) struct Suite {
    pub(super) dev: Vec<Case>,
    pub(super) sealed: Vec<Case>,
}

pub(crate) struct Case {
    /// Its own, or else its line and the start of its state.
    pub(super) name: String,
    pub(super) state: Value,
    /// By question: an option, `yes` or `no`, or the number of a level.
    pub(super) expected: IndexMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(rename = "format")]
    _format: Option<i64>,
    #[serde(rename = "labels")]
    _labels: Option<String>,
    #[serde(default, alias = "case")]
    dev: Vec<Spanned<Written>>,
    #[serde(default)]
    sealed: Vec<Spanned<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    state: toml::Value,
    expect: IndexMap<String, Value>,
}

impl Suite {
    pub(crate) fn read(path: &Path, pack: &QuestionPack) -> Result<Self> {
        let name = path.display();
        let text = read_file(path).with_context(|| format!("cannot read the suite {name}"))?;
        let file: SuiteFile = parse_toml(&text, FORMAT).map_err(|cause| anyhow!("{name}: {cause}"))?;
        ensure!(!(file.dev.is_empty() && file.sealed.is_empty()), "{name} has no cases; add a [[case]] with a state");
        let seen: HashMap<_, _> =
            file.dev.iter().map(|case| (case.get_ref().state.to_string(), case.span().start)).collect();
        if let Some(start) = file.sealed.iter().find_map(|case| seen.get(&case.get_ref().state.to_string())) {
            bail!(
                "the state at line {} of {name} is sealed too, which would flatter any candidate; remove one",
                line_of(&text, *start)
            );
        }
        let case = |case: Spanned<Written>| {
            let line = line_of(&text, case.span().start);
            case.into_inner().checked(pack, line).with_context(|| format!("the case at line {line} of {name}"))
        };
        Ok(Self {
            dev: file.dev.into_iter().map(case).collect::<Result<_>>()?,
            sealed: file.sealed.into_iter().map(case).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn can_tune(&self) -> bool {
        !self.dev.is_empty() && !self.sealed.is_empty()
    }

    pub(crate) fn cases(&self) -> impl Iterator<Item = &Case> {
        self.dev.iter().chain(&self.sealed)
    }
}

impl Written {
    fn checked(self, pack: &QuestionPack, line: usize) -> Result<Case> {
        ensure!(!self.expect.is_empty(), "it expects nothing");
        let expected = |(id, value): (String, Value)| {
            let options: Vec<String> =
                match pack.questions.get(&id).with_context(|| format!("the pack has no question `{id}`"))? {
                    Asked::Choice { options, .. } => options.keys().cloned().collect(),
                    Asked::Noul { .. } => vec!["yes".into(), "no".into()],
                    Asked::Score { levels, .. } => (0..levels.len()).map(|level| level.to_string()).collect(),
                };
            let written = value.as_bool().map_or_else(|| spoken(&value), |yes| if yes { "yes" } else { "no" }.into());
            let option = options
                .iter()
                .find(|it| **it == written)
                .or(options.iter().find(|it| it.eq_ignore_ascii_case(written.trim())));
            Ok((id, option.with_context(|| format!("\"{written}\" is none of {}", options.join(", ")))?.clone()))
        };
        let state = crate::eval::as_json(self.state);
        let state = if state.is_object() || state.is_array() { state } else { spoken(&state).into() };
        let name = self.name.unwrap_or_else(|| format!("line {line} ({})", shorten(&spoken(&state), NAME_BYTES)));
        Ok(Case { name, state, expected: self.expect.into_iter().map(expected).collect::<Result<_>>()? })
    }
}
