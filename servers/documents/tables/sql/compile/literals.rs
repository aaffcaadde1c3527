//! A literal in a condition is read as its column's cells are. A text that no cell holds is a slip, and no true zero.

use super::comparisons::{is_unequal, unless};
use super::{Compiled, Compiler, Term, quoted};
use crate::servers::documents::reply::listed;
use crate::servers::documents::tables::cells::{self, Kind, Period, key};
use crate::servers::documents::tables::column::Column;
use crate::servers::documents::tables::sql::data::{MAX_CELL_BYTES, Value, is_blank};
use crate::servers::documents::tables::sql::functions::{Pattern, mentions};
use crate::servers::documents::tables::sql::numbers::Stored;
use crate::text::figures::Amount;
use crate::text::{fold, shorten};

const MAX_VALUES_NAMED: usize = 20;
const MAX_NEAR_NAMED: usize = 3;
/// Only so many texts are weighed by their likeness, which is slow.
const MAX_WEIGHED: usize = 20_000;

impl Compiler<'_> {
    /// `None` if the two are compared as any others are.
    pub(super) fn against_literal(&mut self, term: &Term, operator: &str, written: &str) -> Compiled<Option<Term>> {
        let (written, is_equality) = (written.trim(), !["<", "<=", ">", ">="].contains(&operator));
        let column = term.cell.as_ref().and_then(|cell| self.data.loaded[cell.loaded].column.clone());
        let (name, order) = (&term.label, column.as_ref().and_then(|it| it.order));
        let number = number(written, column.as_ref());
        let test = |sql: String| Ok(Some(Term::test(sql, &[term])));
        match term.kind {
            _ if is_equality && is_blank(written) && column.is_some() => {
                Ok(Some(unless(self.is_empty(term)?, operator)))
            }
            Some(Kind::Date)
                if let Some(((day, None), time)) = cells::day(written, order).zip(cells::time(written)) =>
            {
                test(format!("{} {operator} '{}'", term.sql, cells::moment(day, Some(time))))
            }
            Some(Kind::Date) if let Some(period) = Period::of(written, order) => {
                test(in_period(&term.sql, operator, &period))
            }
            Some(Kind::Number)
                if let Some((number, unit)) = number.clone()
                    && !(is_equality && column.as_ref().is_some_and(Column::holds_codes)) =>
            {
                match (self.unit_of(term), unit) {
                    (Some("%"), None) if number.starts_with("0.") && !self.has_fractions(term) => Err(format!(
                        "{name} counts as it is shown, so 15% is 15. Compare it with such a number, not {written}."
                    )),
                    (own, Some(unit)) if term.has_unit && own != Some(unit) => {
                        Err(format!("Not all of {name} is in {unit}, so it cannot be compared with {written}."))
                    }
                    _ => test(format!("{} {operator} ({number})", term.sql)),
                }
            }
            _ if is_equality && column.is_some() => {
                let text = self.as_text(term)?;
                self.is_text(&text, written, operator).map(Some)
            }
            // A month is "03" or "3", as one pleases.
            Some(Kind::Text)
                if column.is_none()
                    && written.len() <= 2
                    && let Ok(number) = written.parse::<u8>() =>
            {
                test(format!("ltrim({}, '0') COLLATE naturally {operator} ltrim('{number}', '0')", term.sql))
            }
            Some(Kind::Text) if number.is_some() && column.as_ref().is_some_and(|it| it.kind == Kind::Text) => {
                Err(format!("{name} holds text, which is neither above nor below a value."))
            }
            Some(Kind::Date) => Err(format!(
                "{name} holds dates. Compare it with a day, a month or a year, such as 23 April 2031, not \"{written}\"."
            )),
            Some(Kind::Number) if term.literal.is_none() && !["true", "false"].contains(&written) => {
                Err(format!("{name} holds numbers, and \"{written}\" is not one."))
            }
            _ => Ok(None),
        }
    }

    /// Whether its column has a value below one.
    fn has_fractions(&self, term: &Term) -> bool {
        let is_fraction = |it: &Value| matches!(it, Value::Number(Stored::Double(number), ..) if number.abs() < 1.0);
        term.measure.is_some_and(|at| self.data.loaded[at].values.iter().any(is_fraction))
    }

    fn is_text(&mut self, term: &Term, written: &str, operator: &str) -> Compiled {
        let Some(cell) = &term.cell else {
            return Ok(Term::test(format!("{} {operator} {}", term.sql, quoted(written)), &[term]));
        };
        let (loaded, wanted) = (&self.data.loaded[cell.loaded], key(written));
        // People often leave out accents.
        let alike: Vec<_> = loaded.texts.iter().copied().filter(|text| fold(&key(text)) == fold(&wanted)).collect();
        let spelled = match (alike.iter().find(|text| key(text) == wanted), alike.as_slice()) {
            (Some(only), _) | (None, [only]) => Some(*only),
            (None, [a, b, ..]) => {
                return Err(format!("\"{written}\" may be \"{a}\" or \"{b}\". Spell it as {} does.", term.label));
            }
            (None, []) => None,
        };
        let value = spelled.map_or_else(|| format!("{} COLLATE alike", quoted(written)), quoted);
        let begins_so = |text: &&&str| key(text).strip_prefix(&wanted).is_some_and(|rest| rest.starts_with([' ', ',']));
        let near: Vec<_> =
            loaded.texts.iter().filter(begins_so).take(MAX_NEAR_NAMED).map(|text| format!("\"{text}\"")).collect();
        let (empty, source) = (
            loaded.values.iter().take(self.data.sources[loaded.source].data).filter(|it| **it == Value::Empty).count(),
            loaded.source,
        );
        let wanted = spelled.map_or(wanted, key);
        self.check_held(term, written, !is_unequal(operator), &|text| key(text) == wanted)?;
        if !is_unequal(operator) {
            let remarks = &mut self.data.sources[source].remarks;
            if !near.is_empty() {
                remarks.insert(format!("not counted: {} {}", term.label, near.join(", ")));
            }
            if empty > 0 {
                remarks.insert(format!("{} is empty in {empty}", term.label));
            }
        }
        // An empty status is not "paid", though SQL would not say so.
        let own = if cell.is_changed { &cell.raw } else { &term.sql };
        Ok(of_a_row(term, format!("{own} {} {value}", if is_unequal(operator) { "IS NOT" } else { "IS" }), &[term]))
    }

    pub(super) fn is_like(&mut self, term: &Term, pattern: &Term, is_wanted: bool) -> Compiled {
        let written = pattern.literal.as_deref().unwrap_or_default();
        // A pattern that holds a whole day or month means it, however the cells spell that.
        let bare = written.trim_matches(['%', ' ', '-']);
        if term.is(Kind::Date)
            && bare.contains(char::is_alphabetic)
            && let Some(period) = Period::of(bare, None)
        {
            return Ok(Term::test(in_period(&term.sql, "=", &period), &[term]));
        }
        // A date is stored as 2031-04-23, whatever its cell says.
        let is_stored_day = term.is(Kind::Date)
            && written.split('-').next().is_some_and(|year| year.trim_end_matches('%').parse::<u16>().is_ok());
        if term.is(Kind::Date) && !is_stored_day && term.cell.as_ref().is_none_or(|cell| cell.mention.is_none()) {
            return Err(format!("{} holds dates. Compare it with a day, a month or a year.", term.label));
        }
        let text = if is_stored_day { term.clone() } else { self.as_text(term)? };
        if pattern.literal.is_some() && !is_stored_day {
            let matcher = Pattern::new(&fold(written));
            self.check_held(&text, written, is_wanted, &|text| matcher.matches(&fold(text)))?;
        }
        Ok(of_a_row(term, format!("coalesce(is_like({}, {}), 0)", text.sql, pattern.sql), &[term, pattern]))
    }

    pub(super) fn mentions(&mut self, term: &Term, written: &str) -> Compiled {
        let (text, word) = (self.as_text(term)?, fold(&key(written)));
        self.check_held(&text, written, true, &|text| mentions(text, &word))?;
        Ok(Term::test(format!("coalesce(mentions({}, {}), 0)", text.sql, quoted(&word)), &[term]))
    }

    /// A total is never added in, but where it `is_wanted` it can be asked for by its label.
    fn check_held(&mut self, term: &Term, written: &str, is_wanted: bool, fits: &dyn Fn(&str) -> bool) -> Compiled<()> {
        let Some(cell) = &term.cell else { return Ok(()) };
        self.check_labelled(term)?;
        self.scope().is_picked = true;
        let is_filtering = self.scope().is_filtering;
        let loaded = &self.data.loaded[cell.loaded];
        if loaded.texts.iter().any(|text| fits(text)) {
            return Ok(());
        }
        let totals = self.data.sources[loaded.source].data..loaded.values.len();
        let totals: Vec<_> =
            totals.filter(|row| matches!(loaded.values[*row], Value::Text(text) if fits(text))).collect();
        match cell.mention {
            _ if !totals.is_empty() && !is_wanted => {}
            Some(mention) if !totals.is_empty() && is_filtering => self.mentions[mention].1.extend(totals),
            _ if !totals.is_empty() => {
                return Err(format!(
                    "\"{written}\" is a row of totals, which is left out. To look it up, name it after WHERE."
                ));
            }
            _ => return Err(self.nearest(cell.loaded, written, fits)),
        }
        Ok(())
    }

    fn nearest(&self, loaded: usize, written: &str, fits: &dyn Fn(&str) -> bool) -> String {
        let (loaded, wanted) = (&self.data.loaded[loaded], fold(written.trim_matches('%')));
        let name = loaded.column.as_ref().map_or("", |column| &column.name);
        let mut texts: Vec<_> = loaded
            .texts
            .iter()
            .take(MAX_WEIGHED)
            .map(|text| shorten(&text.replace('\n', " "), MAX_CELL_BYTES))
            .collect();
        let mut words = format!(
            "No {name} is \"{written}\". It holds {}.",
            if texts.is_empty() { "nothing".into() } else { texts.join(", ") }
        );
        if texts.len() > MAX_VALUES_NAMED {
            let likeness = |text: &str| f64::from(text.contains(&wanted)) + strsim::sorensen_dice(text, &wanted);
            texts.sort_by_cached_key(|text| (-1e6 * likeness(&fold(text))) as i64);
            words = format!(
                "No {name} is \"{written}\". The nearest are {}.",
                listed(&texts[..MAX_NEAR_NAMED], MAX_NEAR_NAMED, ", ")
            );
        }
        let columns = self.data.sources[loaded.source].census.columns.iter();
        let holder = columns.filter(|it| Some(it.at) != loaded.at()).find(|it| it.values.iter().any(|text| fits(text)));
        words + &holder.map(|column| format!(" The column {} holds it.", column.name)).unwrap_or_default()
    }

    /// A first column may name each group once, as merged cells do once they are saved as text.
    pub(super) fn check_labelled(&self, term: &Term) -> Compiled<()> {
        let Some(loaded) = term.cell.as_ref().map(|cell| &self.data.loaded[cell.loaded]) else { return Ok(()) };
        let Some(Column { at: 0, kind: Kind::Text, name, .. }) = &loaded.column else { return Ok(()) };
        let rows = self.data.sources[loaded.source].data;
        let count = loaded.values.iter().take(rows).filter(|it| **it != Value::Empty).count();
        if count > 0 && count == loaded.texts.len() && 3 * count <= 2 * rows {
            return Err(format!(
                "{name} is empty in many rows, which may belong to a {name} above or below. Fill it in each row."
            ));
        }
        Ok(())
    }
}

/// Where a join has found no row, a test of its cell is neither true nor false.
fn of_a_row(cell: &Term, test: String, parts: &[&Term]) -> Term {
    match cell.origin.as_ref().filter(|_| cell.is_looked_up) {
        Some(origin) => Term::test(format!("CASE WHEN {origin} IS NOT NULL THEN {test} END"), parts),
        None => Term::test(test, parts),
    }
}

/// With its unit. In a request 5,000 is five thousand, whatever the column's own spelling.
fn number(written: &str, column: Option<&Column>) -> Option<(String, Option<&'static str>)> {
    if let Some(seconds) = cells::seconds(written) {
        return Some((seconds.to_string(), None));
    }
    let (amount, usual) =
        (Amount::of(written)?, column.and_then(|it| it.mark).filter(|_| !written.contains(',')).unwrap_or('.'));
    Some((
        amount.value(amount.digits.mark().unwrap_or(usual))?.to_plain_string(),
        amount.marks.unit.map(|unit| unit.name),
    ))
}

fn in_period(day: &str, operator: &str, period: &Period) -> String {
    let day = format!("substr({day}, 1, 10)");
    let (first, last) = match period {
        Period::Month(month) => return format!("CAST(substr({day}, 6, 2) AS INTEGER) {operator} {month}"),
        Period::Days(days) => (days.start(), days.end()),
    };
    match operator {
        "<" | ">=" => format!("{day} {operator} '{first}'"),
        ">" | "<=" => format!("{day} {operator} '{last}'"),
        _ => format!("{day} {}BETWEEN '{first}' AND '{last}'", if is_unequal(operator) { "NOT " } else { "" }),
    }
}
