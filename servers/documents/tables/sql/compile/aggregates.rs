//! The functions of many rows: aggregates and windows.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use indexmap::IndexSet;
use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArguments, NamedWindowExpr, Query, Visit, Visitor, WindowFrameBound,
    WindowFrameUnits, WindowType,
};

use super::expressions::{choice, one_of};
use super::selects::{direction, sortable};
use super::{Compiled, Compiler, Term, unsupported};
use crate::servers::documents::tables::cells::Kind;
use crate::servers::documents::tables::sql::sorts::Sorting;
use crate::servers::documents::tables::sql::watch::Site;
use crate::text::fold;
use crate::text::sql::arguments;

const AGGREGATES: [&str; 9] = ["count", "sum", "total", "avg", "median", "min", "max", "group_concat", "string_agg"];
const RANKS: [&str; 6] = ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile"];
const NEIGHBOURS: [&str; 5] = ["lag", "lead", "first_value", "last_value", "nth_value"];

/// What some expressions call and name, outside their inner queries.
#[derive(Default)]
pub(super) struct Calls {
    pub(super) aggregates: IndexSet<String>,
    pub(super) has_window: bool,
    pub(super) names: Vec<String>,
    depth: usize,
}

impl Calls {
    pub(super) fn in_all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut calls = Self::default();
        for expr in exprs {
            let _ = expr.visit(&mut calls);
        }
        calls
    }
}

impl Visitor for Calls {
    type Break = ();

    fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            _ if self.depth > 0 => {}
            Expr::Identifier(name) => self.names.push(fold(&name.value)),
            Expr::Function(function) if function.over.is_some() => self.has_window = true,
            Expr::Function(function) if is_aggregate(function) => drop(self.aggregates.insert(fold(&expr.to_string()))),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

pub(super) fn is_lone_extreme(calls: &Calls) -> bool {
    calls.aggregates.len() == 1 && ["min(", "max("].iter().any(|start| calls.aggregates[0].starts_with(start))
}

fn name_of(function: &Function) -> String {
    function.name.to_string().to_ascii_lowercase()
}

fn is_aggregate(function: &Function) -> bool {
    let name = name_of(function);
    AGGREGATES.contains(&&*name) && !(["min", "max"].contains(&&*name) && arguments(function).len() > 1)
}

impl Compiler<'_> {
    pub(super) fn function(&mut self, function: &Function) -> Compiled {
        if name_of(function) == "current_date" {
            return Ok(self.today());
        }
        let FunctionArguments::List(list) = &function.args else { return unsupported(function) };
        if !list.clauses.is_empty() || !function.within_group.is_empty() || function.null_treatment.is_some() {
            return unsupported(function);
        }
        let is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        if let Some(window) = &function.over {
            return self.window(function, window, is_distinct);
        }
        if !is_aggregate(function) {
            return self.call(&name_of(function), &arguments(function));
        }
        let Some(groups) = self.scope().groups.take() else {
            return Err(format!("{function} cannot stand there. Put it in an inner query, or after HAVING."));
        };
        let (mut term, value) = self.aggregate(function, is_distinct)?;
        self.scope().groups = Some(groups);
        let name = name_of(function);
        let adds = ["sum", "total", "avg", "median"].contains(&&*name);
        let is_of_one_table = value.reads.iter().all(|it| it.0 == value.reads[0].0);
        let (scope, mut minds) = (self.scope(), value.reads.clone());
        let extreme = scope.names_a_row.then_some(if name == "min" { Ordering::Less } else { Ordering::Greater });
        let counts_once = adds && scope.is_joined && is_of_one_table && !is_distinct && value.origin.is_some();
        let sortings = value.measure.map_or(&[][..], |at| &self.data.loaded[at].sortings);
        // What is multiplied by a rate has no currency any more.
        minds.extend(
            sortings
                .iter()
                .filter(|_| value.is_looked_up && !value.has_unit)
                .filter_map(|it| Some((value.reads.first()?.0, it.column.as_ref()?.0))),
        );
        let may_mix = value.origin.is_some() && (value.measure.is_none() || sortings.iter().any(Sorting::is_mixed));
        let site = self.site(Site { adds, counts_once, minds, extreme, ..Site::default() });
        if term.origin.is_some() && (may_mix || counts_once) || extreme.is_some() {
            let witness = format!("witness({}, {site}, {})", value.sql, value.origin_or_null());
            (term.sql, term.origin) = (format!("first({}, {witness})", term.sql), term.origin.map(|_| witness));
        }
        Ok(term)
    }

    /// The call, and the value that it takes from each row.
    fn aggregate(&mut self, function: &Function, is_distinct: bool) -> Compiled<(Term, Term)> {
        let (name, distinct) = (name_of(function), if is_distinct { "DISTINCT " } else { "" });
        let terms = arguments(function).iter().map(|it| self.term(it)).collect::<Compiled<Vec<_>>>()?;
        let mut value = match (&*name, terms.as_slice()) {
            ("count", []) => Term::of("1".into(), Kind::Number, "rows".into(), &[]),
            // What stands in a cell counts, readable or not.
            ("count", [Term { cell: Some(cell), .. }]) if self.data.loaded[cell.loaded].has_flaws => {
                self.as_text(&terms[0])?
            }
            ("count", [only]) if only.label == "Condition" => {
                return Err("COUNT of a condition counts every row. Put it after WHERE.".into());
            }
            ("count", [only]) => Term { sql: self.maybe_empty(only), ..only.clone() },
            ("min" | "max", [only]) => only.clone(),
            ("group_concat" | "string_agg", [text, ..]) => self.as_text(text)?,
            (_, [only]) => self.as_number(only)?,
            _ => return unsupported(function),
        };
        if let Some(filter) = &function.filter {
            value = choice(&[(self.truth(filter)?, value)], &Term { sql: "NULL".into(), ..Term::default() });
        }
        let (own, label) = (&value.sql, &value.label);
        let (sql, kind, label) = match &*name {
            "count" if terms.is_empty() => (format!("count({own})"), Kind::Number, "Count".into()),
            "count" => (
                format!("count({distinct}{own})"),
                Kind::Number,
                format!("Count of {}{label}", if is_distinct { "different " } else { "" }),
            ),
            "sum" | "total" => (format!("exact_sum({distinct}{own})"), Kind::Number, format!("Sum of {label}")),
            "avg" => (format!("exact_avg({distinct}{own})"), Kind::Number, format!("Average {label}")),
            "median" => (format!("exact_median({distinct}{own})"), Kind::Number, format!("Median {label}")),
            "min" => {
                (format!("min({})", sortable(&value)), value.kind.unwrap_or(Kind::Number), format!("Lowest {label}"))
            }
            "max" => {
                (format!("max({})", sortable(&value)), value.kind.unwrap_or(Kind::Number), format!("Highest {label}"))
            }
            _ if is_distinct => (format!("group_concat(DISTINCT {own})"), Kind::Text, label.clone()),
            _ => (
                format!("group_concat({own}, {})", terms.get(1).map_or("', '", |it| &it.sql)),
                Kind::Text,
                label.clone(),
            ),
        };
        // A window goes right after the call, so no collation may.
        let mut term = Term { sql, ..Term::of(String::new(), kind, label, &[&value]) };
        if kind == Kind::Number && name != "count" {
            term = term.measured_as(&value);
            term.places = if ["avg", "median"].contains(&&*name) { 0 } else { term.places };
        }
        Ok((term, value))
    }

    fn window(&mut self, function: &Function, window: &WindowType, is_distinct: bool) -> Compiled {
        let spec = match window {
            WindowType::WindowSpec(spec) => Some(spec.clone()),
            WindowType::NamedWindow(name) => self.scope().windows.iter().find_map(|it| match &it.1 {
                NamedWindowExpr::WindowSpec(spec) if it.0.value.eq_ignore_ascii_case(&name.value) => Some(spec.clone()),
                _ => None,
            }),
        };
        let Some(spec) = spec.filter(|it| it.window_name.is_none() && !is_distinct) else {
            return unsupported(function);
        };
        let partitions = spec.partition_by.iter().map(|it| self.term(it)).collect::<Compiled<Vec<_>>>()?;
        let minds: Vec<_> = partitions.iter().flat_map(|it| it.reads.clone()).collect();
        let mut over = String::new();
        for (at, term) in partitions.iter().enumerate() {
            over += &format!("{} {}", if at == 0 { "PARTITION BY" } else { "," }, self.maybe_empty(term));
        }
        for (at, key) in spec.order_by.iter().enumerate() {
            let term = self.term(&key.expr)?;
            let is_range = spec.window_frame.as_ref().is_some_and(|frame| frame.units == WindowFrameUnits::Range);
            let sql = if is_range && term.is(Kind::Date) {
                format!("julianday({})", term.sql)
            } else if term.has_unit {
                self.watched(&term, minds.clone())
            } else {
                sortable(&term)
            };
            over += &format!("{} {sql}{}", if at == 0 { " ORDER BY" } else { "," }, direction(key));
        }
        if let Some(frame) = &spec.window_frame {
            let end = frame.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow);
            over += &format!(" {} BETWEEN {} AND {}", frame.units, bound(&frame.start_bound)?, bound(end)?);
        }
        let name = name_of(function);
        if is_aggregate(function) {
            let (term, value) = self.aggregate(function, false)?;
            let watched = if term.origin.is_some() {
                self.watched(&value, [minds, value.reads.clone()].concat())
            } else {
                value.sql.clone()
            };
            let call = term.sql.replacen(&format!("({}", value.sql), &format!("({watched}"), 1);
            return Ok(Term { sql: format!("{call} OVER ({over})"), ..term });
        }
        let terms = arguments(function).iter().map(|it| self.term(it)).collect::<Compiled<Vec<_>>>()?;
        let sql = format!(
            "({name}({}) OVER ({over}))",
            terms.iter().map(|it| self.maybe_empty(it)).collect::<Vec<_>>().join(", ")
        );
        match terms.first() {
            _ if RANKS.contains(&&*name) => Ok(Term::of(sql, Kind::Number, "Rank".into(), &[])),
            Some(value) if NEIGHBOURS.contains(&&*name) => {
                Ok(Term { label: format!("{} of another row", value.label), ..one_of(sql, &[value], &[value]) })
            }
            _ => unsupported(function),
        }
    }
}

fn bound(bound: &WindowFrameBound) -> Compiled<String> {
    match bound {
        WindowFrameBound::Preceding(Some(count)) | WindowFrameBound::Following(Some(count))
            if count.to_string().parse::<u32>().is_err() =>
        {
            unsupported(bound)
        }
        _ => Ok(bound.to_string()),
    }
}
