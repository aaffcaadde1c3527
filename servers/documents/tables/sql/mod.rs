//! The one engine for queries on tables.
//!
//! A query is never run as it was written. It is compiled into another, which holds only what the compiler knows,
//! on a database that holds only the columns that it needs. What SQL would get wrong in silence is mended or refused.

mod compile;
mod coverage;
mod data;
mod engine;
mod functions;
mod numbers;
pub(super) mod outcome;
mod sorts;
mod watch;

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, GroupByExpr, Ident, ObjectName, Query, SelectItem, SetExpr, TableFactor, TableWithJoins, Visit, Visitor,
};

use self::compile::Compiler;
use self::data::Data;
use self::outcome::Outcome;
use super::Table;

pub(in super::super) struct Statement(Query);

impl Statement {
    pub(in super::super) fn parse(sql: &str) -> Result<Self, String> {
        crate::text::sql::parse(sql).map(Self)
    }

    /// The tables that it reads, as it names them.
    pub(in super::super) fn tables(&self) -> Vec<String> {
        let mut names = Names::default();
        let _ = self.0.visit(&mut names);
        names.read.retain(|name| !names.own.iter().any(|own| own.eq_ignore_ascii_case(name)));
        names.read.into_iter().collect()
    }

    /// Its table, if each row of its result is a row of that table.
    pub(in super::super) fn rows_of(&self) -> Option<String> {
        let (SetExpr::Select(select), None) = (&*self.0.body, &self.0.with) else { return None };
        let [TableWithJoins { relation: TableFactor::Table { name, .. }, joins }] = select.from.as_slice() else {
            return None;
        };
        let is_plain = |item: &SelectItem| column_of(item).is_some() || is_wildcard(item);
        let is_grouped = !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
        let merges_rows = is_grouped || select.distinct.is_some() || select.having.is_some();
        (joins.is_empty() && !merges_rows && select.projection.iter().all(is_plain)).then(|| written(name))
    }

    /// Adds a column to such a result, unless it has it.
    pub(in super::super) fn show(&mut self, column: &str) {
        let SetExpr::Select(select) = &mut *self.0.body else { return };
        let shows = |item| is_wildcard(item) || column_of(item).is_some_and(|name| name.eq_ignore_ascii_case(column));
        if !select.projection.iter().any(shows) {
            select.projection.push(SelectItem::UnnamedExpr(Expr::Identifier(Ident::with_quote('"', column))));
        }
    }

    /// Each table comes with its name in the statement.
    pub(in super::super) fn run(&self, tables: &[(&str, &Table)]) -> Result<Outcome, String> {
        if tables.is_empty() {
            return Err("The query reads no table. Name one in double quotes, as in FROM \"orders.csv\".".into());
        }
        engine::run(Compiler::new(Data::of(tables)?).plan(&self.0)?)
    }
}

#[derive(Default)]
struct Names {
    read: indexmap::IndexSet<String>,
    /// Those that a `WITH` gives.
    own: Vec<String>,
}

impl Visitor for Names {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.own.extend(query.with.iter().flat_map(|with| &with.cte_tables).map(|it| it.alias.name.value.clone()));
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        self.read.insert(written(name));
        ControlFlow::Continue(())
    }
}

fn is_wildcard(item: &SelectItem) -> bool {
    matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
}

fn column_of(item: &SelectItem) -> Option<&str> {
    let (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item else { return None };
    match expr {
        Expr::Identifier(name) => Some(&name.value),
        Expr::CompoundIdentifier(parts) => Some(&parts.last()?.value),
        _ => None,
    }
}

/// Without quotes, `orders.csv` is parsed as two names.
fn written(name: &ObjectName) -> String {
    name.0.iter().filter_map(|part| Some(&*part.as_ident()?.value)).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests;
