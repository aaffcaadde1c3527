//! What a sheet's formulas tell: which rows are totals, and which results were never worked out.

use super::super::plot::{Plot, Position};
use super::position;
use crate::servers::documents::grid::Value;

const UNSAVED: &str = "[a formula with no saved result; open the file in a spreadsheet program and save it]";

/// Notes each formula in its plot. A program that `saves_zeros` leaves the working to whoever opens the file.
pub(super) fn note(plot: &mut Plot, formulas: &[(Position, String)], saves_zeros: bool) -> Result<(), String> {
    let is_zero = |at: Position| plot.get(at).is_some_and(|it| matches!(it.1, Some(Value::Number(0.0, _))));
    let are_all_zero = saves_zeros && formulas.iter().all(|(at, _)| is_zero(*at));
    for (at, formula) in formulas {
        if are_all_zero {
            plot.put(*at, UNSAVED.into(), None)?;
        }
        if sums_other_rows(formula, *at) {
            plot.totals.insert(at.0);
        }
    }
    Ok(())
}

pub(super) fn note_unsaved(plot: &mut Plot, at: Position) -> Result<(), String> {
    if plot.get(at).is_none() { plot.put(at, UNSAVED.into(), None) } else { Ok(()) }
}

/// Whether it is nothing but a sum or a statistic over its own column.
fn sums_other_rows(formula: &str, (row, column): Position) -> bool {
    let formula = formula.trim_start_matches("of:").trim_start_matches('=').to_ascii_uppercase();
    let Some((function, arguments)) = formula.strip_suffix(')').and_then(|it| it.split_once('(')) else { return false };
    let range = arguments.rsplit([',', ';']).next().unwrap_or_default();
    let ends = range.split_once(':').and_then(|(first, last)| position(first).zip(position(last)));
    match function {
        "SUBTOTAL" => true,
        "SUM" | "AVERAGE" | "MEDIAN" => {
            ends.is_some_and(|(first, last)| [first.1, last.1] == [column; 2] && !(first.0..=last.0).contains(&row))
        }
        _ => false,
    }
}
