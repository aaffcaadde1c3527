//! Comparisons that convert or fail, where SQLite would call a number and a text unequal.

use sqlparser::ast::Expr;

use super::{Compiled, Compiler, Term};
use crate::servers::documents::tables::cells::Kind;

impl Compiler<'_> {
    pub(super) fn compare(&mut self, left: &Term, operator: &str, right: &Term) -> Compiled {
        let is_equality = !["<", "<=", ">", ">="].contains(&operator);
        if left.literal.is_some() && right.literal.is_none() {
            let turned: String = operator
                .chars()
                .map(|c| match c {
                    '<' if !is_equality => '>',
                    '>' if !is_equality => '<',
                    other => other,
                })
                .collect();
            return self.compare(right, &turned, left);
        }
        if let Some(written) = &right.literal
            && let Some(term) = self.against_literal(left, operator, written)?
        {
            return Ok(term);
        }
        let has_flaws = |term: &Term| term.cell.as_ref().is_some_and(|cell| self.data.loaded[cell.loaded].has_flaws);
        if let Some((a, b)) = self.unit_of(left).zip(self.unit_of(right)).filter(|(a, b)| a != b) {
            return Err(format!("{} is in {a} and {} in {b}, so they cannot be compared.", left.label, right.label));
        }
        let are_cells = left.cell.is_some() && right.cell.is_some();
        let (left, right) = match (left.kind, right.kind) {
            // In SQL, nothing equals NULL.
            (None, _) if is_equality => return self.is_empty(right).map(|it| unless(it, operator)),
            (_, None) if is_equality => return self.is_empty(left).map(|it| unless(it, operator)),
            // Keys match by their spelling.
            (a, b) if are_cells && is_equality && (a != b || has_flaws(left) || has_flaws(right)) => {
                (self.as_text(left)?, self.as_text(right)?)
            }
            (a, b) if a == b || a.is_none() || b.is_none() => (left.clone(), right.clone()),
            (Some(Kind::Date), _) | (_, Some(Kind::Date)) => (as_day(left), as_day(right)),
            _ => (self.as_number(left)?, self.as_number(right)?),
        };
        let sql = match left.kind {
            // A check around a key would keep a join from using an index.
            _ if are_cells && operator == "=" => format!("{} = {}", left.raw(), right.raw()),
            Some(Kind::Text) if !is_equality => format!("{} COLLATE naturally {operator} {}", left.sql, right.sql),
            _ => format!("{} {operator} {}", left.sql, right.sql),
        };
        Ok(Term::test(sql, &[&left, &right]))
    }

    pub(super) fn is_empty(&mut self, term: &Term) -> Compiled {
        let Some(cell) =
            term.cell.as_ref().filter(|cell| self.data.loaded[cell.loaded].has_flaws && cell.mention.is_some())
        else {
            return Ok(Term::test(format!("{} IS NULL", self.maybe_empty(term)), &[term]));
        };
        let raw = cell.raw.clone();
        Ok(Term::test(format!("{raw} IS NULL AND {} IS NULL", self.as_text(term)?.raw()), &[term]))
    }

    pub(super) fn is_listed(&mut self, expr: &Expr, items: &[Expr], is_negated: bool) -> Compiled {
        let (value, mut tests) = (self.term(expr)?, Vec::new());
        for item in items {
            let item = self.term(item)?;
            tests.push(self.compare(&value, if is_negated { "<>" } else { "=" }, &item)?.sql);
        }
        tests.push(u8::from(is_negated).to_string());
        Ok(Term::test(tests.join(if is_negated { " AND " } else { " OR " }), &[&value]))
    }
}

pub(super) fn is_unequal(operator: &str) -> bool {
    ["<>", "IS NOT"].contains(&operator)
}

/// `test`, or for an operator of inequality its opposite.
pub(super) fn unless(test: Term, operator: &str) -> Term {
    if is_unequal(operator) { Term::test(format!("NOT {}", test.sql), &[&test]) } else { test }
}

pub(super) fn as_day(term: &Term) -> Term {
    if term.is(Kind::Date) {
        term.clone()
    } else {
        Term::of(format!("as_day({})", term.sql), Kind::Date, term.label.clone(), &[term])
    }
}
