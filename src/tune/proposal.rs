//! The proposer reads failed decisions and rewords a pack. It sees the `dev` cases only, and never serves a run.

use anyhow::{Context, Result, anyhow};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::json;
use toml_edit::{DocumentMut, Item};

use super::Candidate;
use super::suite::Case;
use crate::decide::question_pack::{Asked, QuestionPack};
use crate::text::{fill, indent, shorten, spoken};
use crate::write::ToolCaller;

const WORDS: &str = include_str!("../../catalog/proposer.toml");
const CASES_SHOWN: usize = 6;
const STATE_BYTES: usize = 600;
const MAX_TEXT_BYTES: usize = 600;
const REPLY_TOKENS: u32 = 1_000;
const MAX_OPTIONS_A_ROUND: usize = 4;

#[derive(Deserialize)]
struct Words {
    option: String,
    instructions: String,
    missed: String,
    met: String,
}

pub(super) struct Proposer<'a> {
    pub(super) model: &'a dyn ToolCaller,
    pub(super) dev: &'a [Case],
}

impl Proposer<'_> {
    /// `parent` with one question reworded. Rounds take turns among the questions that fail, and between
    /// options and instructions.
    pub(super) async fn reword(&self, parent: &Candidate, round: usize) -> Result<Option<QuestionPack>> {
        let words: Words = toml::from_str(WORDS)?;
        let failing: IndexSet<_> = parent
            .answers
            .iter()
            .flat_map(|marked| marked.answers.iter().filter(|(_, it)| !it.is_right()))
            .map(|(id, _)| id)
            .collect();
        let Some(id) = failing.get_index(round % failing.len().max(1)).copied() else { return Ok(None) };
        let (asked, turn) = (&parent.pack.questions[id], round / failing.len());
        let mut cases: Vec<_> = self
            .dev
            .iter()
            .zip(&parent.answers)
            .filter_map(|(case, it)| Some((case, case.expected.get(id)?, it.answers.get(id)?)))
            .collect();
        let shift = turn * CASES_SHOWN / 2 % cases.len();
        cases.rotate_left(shift);
        cases.sort_by_key(|(.., answer)| answer.is_right());
        let state = |case: &Case| indent(&shorten(&spoken(&case.state), STATE_BYTES));
        let mut document: DocumentMut = parent.pack.text.parse()?;
        let question = &mut document["question"][id];
        if matches!(asked, Asked::Noul { .. }) || turn % 3 == 2 {
            let line = |(case, expected, answer): &(&Case, &String, &super::scoring::Answer)| {
                let values = [("state", &*state(case)), ("expected", expected), ("given", &answer.given)];
                fill(if answer.is_right() { &words.met } else { &words.missed }, &values)
            };
            let shown =
                cases.iter().take(CASES_SHOWN).chain(cases.iter().skip(CASES_SHOWN).rev().take(CASES_SHOWN / 2));
            let shown = shown.map(line).collect::<Vec<_>>().join("\n");
            let prompt = fill(&words.instructions, &[("instructions", asked.instructions()), ("cases", &shown)]);
            self.rewrite(&mut question["instructions"], &prompt).await?;
        } else {
            let missed: IndexSet<_> = cases
                .iter()
                .filter(|(.., answer)| !answer.is_right())
                .flat_map(|(_, expected, answer)| [*expected, &answer.given])
                .collect();
            for option in missed.into_iter().take(MAX_OPTIONS_A_ROUND) {
                let list = |belongs: bool, most: usize| {
                    let own = cases.iter().filter(|(_, expected, answer)| {
                        (*expected == option) == belongs && (belongs || answer.given == *option)
                    });
                    own.take(most).map(|(case, ..)| format!("- {}\n", state(case))).collect::<String>()
                };
                let text = match (asked, option.parse::<usize>()) {
                    (Asked::Score { .. }, Ok(level)) => &mut question["levels"][level],
                    _ => &mut question["options"][option],
                };
                let (own, others) = (list(true, CASES_SHOWN), list(false, CASES_SHOWN / 3));
                let values = [
                    ("instructions", asked.instructions()),
                    ("text", text.as_str().unwrap_or_default()),
                    ("own", &own),
                    ("others", &others),
                ];
                let prompt = fill(&words.option, &values);
                if !own.is_empty() {
                    self.rewrite(text, &prompt).await?;
                }
            }
        }
        QuestionPack::parse(document.to_string())
            .map(Some)
            .map_err(|cause| anyhow!("the reworded pack is broken: {cause}"))
    }

    /// A reply that is no short text leaves the wording as it was.
    async fn rewrite(&self, item: &mut Item, prompt: &str) -> Result<()> {
        let body = json!({ "messages": [{ "role": "user", "content": prompt.trim() }], "temperature": 1 });
        let (draft, _) = self.model.turn(&body, REPLY_TOKENS).await.context("the proposer failed")?;
        let line = draft
            .content()
            .ok()
            .and_then(|text| text.lines().map(str::trim).find(|line| !line.is_empty() && !line.ends_with(':')));
        let text = line
            .map(|line| line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(line))
            .filter(|text| (1..=MAX_TEXT_BYTES).contains(&text.len()));
        if let Some(text) = text {
            set_text(item, text);
        }
        Ok(())
    }
}

/// It keeps the comments around the value.
pub(super) fn set_text(item: &mut Item, text: &str) {
    let mut value = toml_edit::Value::from(text);
    if let Some(old) = item.as_value() {
        value.decor_mut().clone_from(old.decor());
    }
    *item = Item::Value(value);
}
