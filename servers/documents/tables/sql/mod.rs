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

use sqlparser::ast::{ObjectName, Query, Visit, Visitor};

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

/// Without quotes, `orders.csv` is parsed as two names.
fn written(name: &ObjectName) -> String {
    name.0.iter().filter_map(|part| Some(&*part.as_ident()?.value)).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests;
