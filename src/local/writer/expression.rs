//! A formula or a query, after some working. Where the model wavered, its other way is followed too.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::catalog::profile::writer::WriterProfile;
use crate::local::scorer::{Chat, Model, Until, Written};
use crate::text::formula::Formula;
use crate::text::{figures, fold, quoted};
use crate::{Assignment, Shape};

const WORKING_TOKENS: usize = 140;
const EXPRESSION_TOKENS: usize = 160;
/// Each further reading takes seconds.
const MAX_FORKS: usize = 2;
/// It has every operator that a model may want. Kept from one, the model would write another in its place.
const ARITHMETIC: &str = r#"root ::= (" " | [-−–+*/^×÷·x().,%$€£¥0-9] | function "(")+ "\n"?
function ::= "max" | "min" | "abs" | "round" | "sqrt" | "floor" | "ceil""#;

pub(super) struct Reading {
    pub(super) working: String,
    pub(super) expression: Written,
    /// Whether another reading that it nearly took gives something else.
    pub(super) is_unsure: bool,
}

struct Page<'a> {
    chat: Chat<'a>,
    given: &'a str,
    shape: Shape,
    lead: &'a str,
}

pub(super) fn write(
    model: &mut Model<'_>,
    assignment: &Assignment,
    shape: Shape,
    profile: &WriterProfile,
) -> Result<Reading> {
    let words = if shape == Shape::Formula { &profile.formula } else { &profile.query };
    let given = format!("{}\n\n{}", assignment.content(), words.task);
    let page = Page {
        chat: Chat::new(assignment.instructions(), &words.examples, &[]),
        given: &given,
        shape,
        lead: &words.lead,
    };
    let opening = format!("{}:", profile.note);
    let (working, forks) = page.working(model, &opening)?;
    if let Some(text) = query_for_a_change(&working).filter(|_| shape == Shape::Sql) {
        return Ok(Reading { working, expression: Written { text, ..Written::default() }, is_unsure: false });
    }
    let mut expression = page.expression(model, &working, "")?;
    // In a formula the figures are settled in the working. A query's own words settle it.
    let mut forks = if shape == Shape::Formula { forks } else { std::mem::take(&mut expression.forks) };
    forks.retain(|fork| {
        profile.doubt.is_some_and(|bar| fork.share >= bar) && (shape == Shape::Sql || fork.text.contains('\n'))
    });
    forks.sort_by(|a, b| b.share.total_cmp(&a.share));
    let mut is_unsure = false;
    for fork in forks.iter().take(MAX_FORKS) {
        let other = match shape {
            Shape::Formula => page
                .working(model, &format!("{opening}{}", fork.text))
                .and_then(|(it, _)| page.expression(model, &it, ""))?,
            _ => page.expression(model, &working, &fork.text)?,
        };
        is_unsure = disagrees(&expression.text, &other.text, shape);
        if is_unsure {
            break;
        }
    }
    Ok(Reading { working, expression, is_unsure })
}

impl Page<'_> {
    fn working(&self, model: &mut Model<'_>, start: &str) -> Result<(String, Vec<crate::local::scorer::Fork>)> {
        let written = model.write(
            &Chat { turns: &[self.given, start], ..self.chat },
            Until::Before(&format!("\n{}", self.lead)),
            WORKING_TOKENS,
        )?;
        Ok((format!("{start}{}", written.whole), written.forks))
    }

    /// `start` is what it has of the expression so far.
    fn expression(&self, model: &mut Model<'_>, working: &str, start: &str) -> Result<Written> {
        let turns = [self.given, &format!("{}\n{}{start}", working.trim_end(), self.lead)];
        let until = if self.shape == Shape::Formula { Until::Matched(ARITHMETIC, None) } else { Until::Before("\n") };
        let written = model.write(&Chat { turns: &turns, ..self.chat }, until, EXPRESSION_TOKENS)?;
        let text = match self.shape {
            Shape::Formula => with_its_steps(with_plain_figures(&written.text, self.given), working),
            _ => format!("{}{start}{}", self.lead, written.whole).trim().trim_end_matches(';').to_owned(),
        };
        Ok(Written { text, ..written })
    }
}

/// Asked for a change, it writes that in SQL and takes the query for an afterthought. The rows of its statement are the
/// ones that are wanted.
fn query_for_a_change(working: &str) -> Option<String> {
    let rows = working.match_indices('\n').find_map(|(at, _)| crate::text::sql::rows_changed_by(&working[at..]))?;
    Some(format!("SELECT * FROM {rows}"))
}

/// It copies a figure as it stands, commas and all. Where a function could take the comma to part its arguments, the
/// digits are one figure only if `given` has them so.
fn with_plain_figures(formula: &str, given: &str) -> String {
    let has_function = formula.contains(|c: char| c.is_alphabetic() && c != 'x');
    let parts: Vec<_> = formula.split(',').collect();
    let mut text = parts[0].to_owned();
    for pair in parts.windows(2) {
        let before = pair[0].rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let after = pair[1].split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let is_inside = !before.is_empty() && (!has_function || given.contains(&format!("{before},{after}")));
        text += match after.len() {
            0 => ",",
            _ if !is_inside => ", ",
            3 => "",
            _ => ".",
        };
        text += pair[1];
    }
    text
}

/// Puts each sum that it did in its `working` in the place of its result, which nobody gave and which may be wrong.
fn with_its_steps(mut formula: String, working: &str) -> String {
    for line in working.lines().rev() {
        let mut sides = line.rsplit([':', '=']).map(|side| with_plain_figures(side.trim().trim_end_matches('.'), ""));
        let (Some(result), Some(step)) = (sides.next(), sides.next()) else { continue };
        let (Ok(Formula::Number(result)), Ok(Formula::Sum(_) | Formula::Product(_)), Ok(whole)) =
            (Formula::parse(&result), Formula::parse(&step), Formula::parse(&formula))
        else {
            continue;
        };
        let (mut parts, mut spans) = (vec![&whole], Vec::new());
        while let Some(part) = parts.pop() {
            match part {
                Formula::Number(it) if it.value == result.value && !it.is_percent && !result.is_percent => {
                    spans.push(it.span.clone())
                }
                other => parts.extend(other.parts()),
            }
        }
        // They were found from the last to the first.
        for span in spans {
            let is_all = span.len() == formula.len();
            formula.replace_range(span, &if is_all { step.clone() } else { format!("({step})") });
        }
    }
    formula
}

/// A query that only shows fewer columns of the same rows says nothing else.
fn disagrees(own: &str, other: &str, shape: Shape) -> bool {
    let (Some(gist_of_own), Some(gist_of_other)) = (gist(own, shape), gist(other, shape)) else { return false };
    let [rows, other_rows] = [own, other].map(|query| query.split_once(" FROM ").map(|(_, rows)| rows));
    gist_of_own != gist_of_other && !(rows.is_some() && rows == other_rows && gist_of_other.is_subset(&gist_of_own))
}

/// What two readings must share to be the same: a formula's value, or a query's conditions and direction.
fn gist(text: &str, shape: Shape) -> Option<BTreeSet<String>> {
    if shape == Shape::Formula {
        return Some([Formula::parse(text).ok()?.value().ok()?.to_string()].into());
    }
    crate::text::sql::parse(text).ok()?;
    let names = quoted(text).into_iter().map(|span| fold(text[span].trim_matches('%')));
    let numbers = figures::find(text).into_iter().map(|figure| text[figure.span].to_owned()).filter(|it| it != "1");
    let ways = [("DESC", "MAX("), ("SUM(", "SUM("), ("AVG(", "AVG("), ("COUNT(", "COUNT(")].into_iter();
    Some(
        names
            .chain(numbers)
            .chain(ways.filter(|(a, b)| text.contains(a) || text.contains(b)).map(|it| it.0.to_owned()))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_parts_arguments_unless_it_was_copied_with_a_figure() {
        for (written, expected) in [
            ("1,200,000 / 1,000 + 2,5", "1200000 / 1000 + 2.5"),
            ("max(1,200.5, 3)", "max(1200.5, 3)"),
            ("round(10/3,2)", "round(10/3, 2)"),
            ("max(5,100)", "max(5, 100)"),
        ] {
            assert_eq!(with_plain_figures(written, "It rose from 5 to 100, and then to 1,200.5."), expected);
        }
    }

    #[test]
    fn a_sum_done_in_the_working_is_done_again_by_code() {
        let working = "Wanted: share\nboth: $900 + 350 = 1,240\neach: 1240 / 4 = 310.\nrent: 900";
        assert_eq!(
            with_its_steps("310 * 2 + 310 - 900".into(), working),
            "(($900 + 350) / 4) * 2 + (($900 + 350) / 4) - 900"
        );
    }

    #[test]
    fn a_change_in_the_working_gives_the_query_its_rows() {
        for (statement, query) in [
            ("UPDATE \"t\" SET a = ' WHERE ' WHERE b < 3;", Some("SELECT * FROM \"t\" WHERE b < 3")),
            ("DELETE FROM t\nWHERE b = 'x'", Some("SELECT * FROM t WHERE b = 'x'")),
            ("Update is a column.", None),
        ] {
            assert_eq!(query_for_a_change(&format!("Wanted: these.\n{statement}")).as_deref(), query);
        }
    }

    #[test]
    fn two_readings_agree_if_they_come_to_the_same() {
        let agree = |a, b, shape| !disagrees(a, b, shape);
        assert!(agree("198 + 270", "270 + 198", Shape::Formula) && !agree("198 + 270", "198 + 15", Shape::Formula));
        assert!(!agree("198 - 270", "270 - 198", Shape::Formula));
        let highest = r#"SELECT "A" FROM "t" ORDER BY "B" DESC LIMIT 1"#;
        let bare = r#"SELECT "B" FROM "t" ORDER BY "B" DESC LIMIT 1"#;
        assert!(agree(highest, bare, Shape::Sql) && !agree(bare, highest, Shape::Sql));
        assert!(
            agree(highest, r#"SELECT "A", MAX("B") FROM "t""#, Shape::Sql)
                && !agree(highest, r#"SELECT "A", MIN("B") FROM "t""#, Shape::Sql)
        );
    }
}
