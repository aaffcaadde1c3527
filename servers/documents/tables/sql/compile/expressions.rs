//! Each kind of expression, and arithmetic.

use sqlparser::ast::{BinaryOperator, CaseWhen, CeilFloorKind, DateTimeField, Expr, InTarget, UnaryOperator, Value};

use super::aggregates::Calls;
use super::{Compiled, Compiler, Term, quoted, unsupported};
use crate::servers::documents::tables::cells::Kind;
use crate::servers::documents::tables::sql::sorts::{By, Sorting};

/// Some expressions repeat their parts, so nesting them could double the text again and again.
const MAX_BYTES: usize = 200_000;

impl Compiler<'_> {
    pub(super) fn term(&mut self, expr: &Expr) -> Compiled {
        let mut term = if self.scope().groups.is_some() && self.is_of_rows(expr) {
            let groups = self.scope().groups.take();
            let term = self.compile(expr)?;
            self.scope().groups = groups;
            self.of_group(term)
        } else {
            self.compile(expr)?
        };
        // What is worked out by its currency may be in any other.
        let sortings = term.measure.filter(|_| term.cell.is_none()).map(|at| &self.data.loaded[at]);
        let is_read = |(source, it): (usize, &Sorting)| {
            it.by == By::Unit
                && it.is_mixed()
                && it.column.as_ref().is_some_and(|(at, _)| term.reads.contains(&(source, *at)))
        };
        term.has_unit &= !sortings.is_some_and(|it| it.sortings.iter().any(|own| is_read((it.source, own))));
        if term.sql.len() > MAX_BYTES { Err("The query is nested too deeply.".into()) } else { Ok(term) }
    }

    /// Whether it has no aggregate, not even by way of an alias.
    pub(super) fn is_of_rows(&mut self, expr: &Expr) -> bool {
        let calls = Calls::in_all([expr]);
        let is_named = |(alias, _): &&(String, Expr)| calls.names.contains(alias);
        let aliased = Calls::in_all(self.scope().aliases.iter().filter(is_named).map(|(_, expr)| expr));
        [calls, aliased].iter().all(|it| it.aggregates.is_empty() && !it.has_window)
    }

    fn compile(&mut self, expr: &Expr) -> Compiled {
        let not = |term: Term, is_negated: bool| {
            if is_negated { Term::test(format!("NOT {}", term.sql), &[&term]) } else { term }
        };
        let whole = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        match expr {
            Expr::Identifier(name) => self.named(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(parts) => self.named(parts),
            Expr::Value(value) => literal(&value.value),
            Expr::TypedString(typed) => literal(&typed.value.value),
            Expr::Nested(inner) => self.term(inner).map(|it| match it.cell.is_some() || it.literal.is_some() {
                true => it,
                false => Term { label: format!("({})", it.label), ..it },
            }),
            Expr::Collate { expr, .. } | Expr::UnaryOp { op: UnaryOperator::Plus, expr } => self.term(expr),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => self.negated(expr),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } | Expr::IsFalse(expr) => Ok(not(self.truth(expr)?, true)),
            Expr::IsTrue(expr) => self.truth(expr),
            Expr::IsNotTrue(expr) => {
                self.truth(expr).map(|it| Term::test(format!("NOT coalesce({}, 0)", it.sql), &[&it]))
            }
            Expr::BinaryOp { left, op, right } => self.operation(left, op, right),
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                let term = self.term(inner)?;
                Ok(not(self.is_empty(&term)?, matches!(expr, Expr::IsNotNull(_))))
            }
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                let (left, right) = (self.term(left)?, self.term(right)?);
                self.compare(&left, if matches!(expr, Expr::IsDistinctFrom(..)) { "IS NOT" } else { "IS" }, &right)
            }
            Expr::Between { expr, negated, low, high } => {
                let (value, low, high) = (self.term(expr)?, self.term(low)?, self.term(high)?);
                let (above, below) = (self.compare(&value, ">=", &low)?, self.compare(&value, "<=", &high)?);
                Ok(not(Term::test(format!("{} AND {}", above.sql, below.sql), &[&above, &below]), *negated))
            }
            Expr::In { expr, target: InTarget::List(items), negated, .. } => self.is_listed(expr, items, *negated),
            Expr::In { expr, target: InTarget::Subquery(query), negated, .. } => {
                let value = self.term(expr)?;
                Ok(not(self.is_among(&value, query)?, *negated))
            }
            Expr::Like { negated, expr, pattern, escape_char: None, any: false }
            | Expr::ILike { negated, expr, pattern, escape_char: None, any: false } => {
                let (text, pattern) = (self.term(expr)?, self.term(pattern)?);
                Ok(not(self.is_like(&text, &pattern, !negated)?, *negated))
            }
            Expr::Exists { subquery, negated } => {
                let sql = self.query(subquery, false)?.cut(0).sql;
                Ok(not(Term::test(format!("EXISTS ({sql})"), &[]), *negated))
            }
            Expr::Subquery(query) => self.single_value(query),
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::Cast { expr, data_type, .. } => self.cast(expr, &data_type.to_string()),
            Expr::Function(function) => self.function(function),
            Expr::Extract { field, expr, .. } => self.call(&field.to_string().to_lowercase(), &[expr]),
            Expr::Ceil { expr, field } if *field == whole => self.call("ceil", &[expr]),
            Expr::Floor { expr, field } if *field == whole => self.call("floor", &[expr]),
            Expr::Substring { expr, substring_from: Some(from), substring_for, .. } => {
                self.call("substr", &[&**expr, from].into_iter().chain(substring_for.as_deref()).collect::<Vec<_>>())
            }
            Expr::Trim { expr, trim_where: None, trim_what: None, trim_characters } => {
                self.call("trim", &[&**expr].into_iter().chain(trim_characters.iter().flatten()).collect::<Vec<_>>())
            }
            other => unsupported(other),
        }
    }

    /// SQLite takes any text for false.
    pub(super) fn truth(&mut self, expr: &Expr) -> Compiled {
        let term = self.term(expr)?;
        match term.kind {
            Some(Kind::Text | Kind::Date) => Err(format!("{} is no condition. Compare it with a value.", term.label)),
            _ => Ok(term),
        }
    }

    fn negated(&mut self, expr: &Expr) -> Compiled {
        let term = self.term(expr)?;
        let term = self.as_number(&term)?;
        let negated = Term::of(format!("(- {})", term.sql), Kind::Number, format!("-{}", term.label), &[&term]);
        Ok(Term { literal: term.literal.as_ref().map(|digits| format!("-{digits}")), ..negated.measured_as(&term) })
    }

    fn operation(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Compiled {
        use BinaryOperator::{
            And, Divide, Eq, Gt, GtEq, Lt, LtEq, Minus, Modulo, Multiply, NotEq, Or, Plus, StringConcat,
        };
        if let And | Or = operator {
            let (left, right) = (self.truth(left)?, self.truth(right)?);
            return Ok(Term::test(format!("{} {operator} {}", left.sql, right.sql), &[&left, &right]));
        }
        let (left, right) = (self.term(left)?, self.term(right)?);
        match operator {
            Eq | NotEq | Lt | LtEq | Gt | GtEq => self.compare(&left, &operator.to_string(), &right),
            StringConcat => self.joined(&[left, right]),
            Plus | Minus if left.is(Kind::Date) || right.is(Kind::Date) => self.days(&left, operator, &right),
            Plus => self.arithmetic(&left, "plus", &right),
            Minus => self.arithmetic(&left, "minus", &right),
            Multiply => self.arithmetic(&left, "times", &right),
            Divide => self.arithmetic(&left, "divided", &right),
            Modulo => self.arithmetic(&left, "remainder", &right),
            other => unsupported(other),
        }
    }

    pub(super) fn arithmetic(&mut self, left: &Term, name: &str, right: &Term) -> Compiled {
        let (left, right) = (self.as_number(left)?, self.as_number(right)?);
        let words = match name {
            "divided" => "divided by",
            "remainder" => "modulo",
            other => other,
        };
        let (sql, label) =
            (format!("{name}({}, {})", left.sql, right.sql), format!("{} {words} {}", left.label, right.label));
        let amount = [&left, &right]
            .into_iter()
            .max_by_key(|it| (it.has_unit, it.origin.is_some(), std::ptr::eq(*it, &left)))
            .unwrap_or(&left);
        let mut term = Term::of(sql, Kind::Number, label, &[&left, &right]).measured_as(amount);
        let is_share = |term: &Term| self.unit_of(term).is_some_and(|unit| unit == "%");
        match (name, self.unit_of(&left).zip(self.unit_of(&right))) {
            ("plus" | "minus", Some((a, b))) if a != b => {
                return Err(format!(
                    "{} is in {a} and {} in {b}, so they cannot be put together.",
                    left.label, right.label
                ));
            }
            ("plus" | "minus", _) => term.places = left.places.max(right.places),
            ("times", _) => {
                term.has_unit &=
                    left.has_unit != right.has_unit && !is_share(amount) && !self.is_converted(&left, &right);
                term.places = left.places.max(right.places);
            }
            _ => (term.has_unit, term.places) = (left.has_unit && right.literal.is_some() && !is_share(&left), 0),
        }
        // A cell of 15% holds 15, as it is shown.
        for (share, other) in
            [(&left, &right), (&right, &left)].into_iter().filter(|(it, _)| it.cell.is_some() && is_share(it))
        {
            let is_factor =
                if name == "times" { other.literal.is_none() } else { other.literal.as_deref() == Some("1") };
            if is_factor && !self.has_hundred {
                return Err(format!("{} counts as it is shown, so 15% is 15. Divide it by 100.", share.label));
            }
        }
        Ok(term)
    }

    /// Whether an amount in several currencies is multiplied by a column of another table, as by a rate.
    fn is_converted(&self, left: &Term, right: &Term) -> bool {
        let is_mixed = |term: &Term| {
            term.measure
                .is_some_and(|at| self.data.loaded[at].sortings.iter().any(|it| it.by == By::Unit && it.is_mixed()))
        };
        let source = |term: &Term| term.reads.first().map(|it| it.0);
        (is_mixed(left) || is_mixed(right)) && source(left).zip(source(right)).is_some_and(|(a, b)| a != b)
    }

    /// The unit of all its values, if they have one.
    pub(super) fn unit_of(&self, term: &Term) -> Option<&str> {
        let units =
            self.data.loaded[term.measure.filter(|_| term.has_unit)?].sortings.iter().find(|it| it.by == By::Unit)?;
        Some(&units.sorts.first().filter(|_| !units.is_mixed())?.name)
    }

    fn days(&mut self, left: &Term, operator: &BinaryOperator, right: &Term) -> Compiled {
        let label = format!("{} {operator} {}", left.label, right.label);
        if right.is(Kind::Number) {
            let sql = format!("as_day(datetime(julianday({}) {operator} {}))", left.sql, right.sql);
            return Ok(Term::of(sql, Kind::Date, label, &[left, right]));
        }
        if *operator == BinaryOperator::Plus {
            return Err("Only a number of days can be added to a date, and it comes second.".into());
        }
        let sql = format!("divided(unixepoch(as_day({})) - unixepoch(as_day({})), 86400)", left.sql, right.sql);
        Ok(Term::of(sql, Kind::Number, format!("Days from {} to {}", right.label, left.label), &[left, right]))
    }

    /// A text is converted, or the query fails. SQLite would take it for 0.
    pub(super) fn as_number(&mut self, term: &Term) -> Compiled {
        let column = term.cell.as_ref().and_then(|cell| self.data.loaded[cell.loaded].column.as_ref());
        match (term.kind, column) {
            (Some(Kind::Number) | None, _) => Ok(term.clone()),
            (Some(Kind::Date), _) => Err(format!("{} holds dates, and not numbers.", term.label)),
            (_, Some(column)) if column.kind == Kind::Text => Err(match column.values.first() {
                None => format!("{} holds no values.", column.name),
                Some(value) => format!("Most cells of {} are not numbers. One is \"{value}\".", column.name),
            }),
            _ => Ok(Term::of(format!("as_number({})", term.sql), Kind::Number, term.label.clone(), &[term])),
        }
    }

    fn case(&mut self, operand: Option<&Expr>, conditions: &[CaseWhen], otherwise: Option<&Expr>) -> Compiled {
        let operand = operand.map(|it| self.term(it)).transpose()?;
        let mut branches = Vec::new();
        for CaseWhen { condition, result } in conditions {
            let test = match &operand {
                Some(operand) => self.term(condition).and_then(|value| self.compare(operand, "=", &value))?,
                None => self.truth(condition)?,
            };
            branches.push((test, self.term(result)?));
        }
        let otherwise = otherwise.map_or_else(|| literal(&Value::Null), |it| self.term(it))?;
        Ok(choice(&branches, &otherwise))
    }
}

/// Each branch is a condition and its value.
pub(super) fn choice(branches: &[(Term, Term)], otherwise: &Term) -> Term {
    let tests: String = branches.iter().map(|(test, value)| format!("WHEN {} THEN {} ", test.sql, value.sql)).collect();
    let values: Vec<_> = branches.iter().map(|(_, value)| value).chain([otherwise]).collect();
    let tests_too: Vec<_> = branches.iter().map(|(test, _)| test).chain(values.iter().copied()).collect();
    one_of(format!("(CASE {tests}ELSE {} END)", otherwise.sql), &values, &tests_too)
}

/// A term that is one of `values`, and is made from `parts`.
pub(super) fn one_of(sql: String, values: &[&Term], parts: &[&Term]) -> Term {
    let mut kinds = values.iter().filter_map(|it| it.kind);
    let first = kinds.next().unwrap_or(Kind::Number);
    let kind = if kinds.all(|kind| kind == first) { first } else { Kind::Text };
    let named = values.iter().find(|it| it.literal.is_none() && it.kind.is_some());
    let term = Term::of(sql, kind, named.map_or("Case".into(), |it| it.label.clone()), parts);
    match named.filter(|_| kind == Kind::Number) {
        Some(amount) => term.measured_as(amount),
        None => term,
    }
}

pub(super) fn literal(value: &Value) -> Compiled {
    let (sql, kind, text) = match value {
        Value::Null => return Ok(Term { sql: "NULL".into(), label: "Nothing".into(), ..Term::default() }),
        Value::Boolean(truth) => (u8::from(*truth).to_string(), Kind::Number, truth.to_string()),
        Value::Number(digits, _) if digits.parse::<f64>().is_ok_and(f64::is_finite) => {
            (digits.clone(), Kind::Number, digits.clone())
        }
        Value::SingleQuotedString(text) => (quoted(text), Kind::Text, text.clone()),
        other => return unsupported(other),
    };
    Ok(Term { literal: Some(text.clone()), ..Term::of(sql, kind, text, &[]) })
}
