//! A whole query: its `WITH`, its unions and its limit, and its use as a value.

use sqlparser::ast::{Expr, LimitClause, OrderByExpr, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier};

use super::names::Scope;
use super::{Compiled, Compiler, Cut, Term, quoted, unsupported};
use crate::servers::documents::tables::cells::Kind;
use crate::servers::documents::tables::sql::watch::Site;

/// A `WITH` is compiled at each use, so a short query could make very many.
const MAX_SELECTS: usize = 300;

/// A compiled query. Output N is `cN` with its origin `oN`, and then come the origins of its rows and its keys.
#[derive(Default)]
pub(super) struct Block {
    /// Without its limit.
    pub(super) sql: String,
    pub(super) outputs: Vec<(String, Term)>,
    pub(super) rows: usize,
    pub(super) keys: usize,
    pub(super) is_joined: bool,
    pub(super) is_picked: bool,
    limit: Option<usize>,
    offset: usize,
}

impl Block {
    /// With `extra` rows past its limit.
    pub(super) fn cut(&self, extra: usize) -> Cut {
        let start = 2 * self.outputs.len() + self.rows;
        let sql = match (self.limit, self.offset) {
            (None, 0) => self.sql.clone(),
            (limit, offset) => {
                format!("{} LIMIT {} OFFSET {offset}", self.sql, limit.map_or(-1, |it| (it + extra) as i64))
            }
        };
        Cut { sql, keys: start..start + self.keys, limit: self.limit }
    }

    pub(super) fn of(sql: String, outputs: Vec<(String, Term)>) -> Self {
        Self { sql, outputs, ..Self::default() }
    }

    fn only_output(&self) -> Compiled<&Term> {
        match self.outputs.as_slice() {
            [(_, only)] => Ok(only),
            _ => Err("An inner query that stands for a value must select one column.".into()),
        }
    }
}

impl Compiler<'_> {
    pub(super) fn query(&mut self, query: &Query, is_sealed: bool) -> Compiled<Block> {
        self.selects += 1;
        if self.selects > MAX_SELECTS {
            return Err("The query has too many inner queries.".into());
        }
        if query.fetch.is_some() || query.for_clause.is_some() || !query.locks.is_empty() {
            return unsupported("FETCH or FOR; use LIMIT");
        }
        let known = self.named.len();
        self.named.extend(query.with.iter().flat_map(|with| with.cte_tables.clone()));
        let order = match query.order_by.as_ref().map(|it| &it.kind) {
            Some(OrderByKind::Expressions(order)) => order.as_slice(),
            Some(OrderByKind::All(_)) => return unsupported("ORDER BY ALL"),
            None => &[],
        };
        let mut block = self.body(&query.body, order, is_sealed)?;
        self.named.truncate(known);
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|it| &it.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let count = |expr: &Expr| {
            expr.to_string()
                .parse::<u32>()
                .map(|it| it as usize)
                .or_else(|_| unsupported(format!("the limit {expr}; median() gives a median")))
        };
        (block.limit, block.offset) = (limit.map(count).transpose()?, offset.map_or(Ok(0), count)?);
        Ok(block)
    }

    fn body(&mut self, body: &SetExpr, order: &[OrderByExpr], is_sealed: bool) -> Compiled<Block> {
        let inner = match body {
            SetExpr::Select(select) => return self.select(select, order, is_sealed),
            SetExpr::Query(query) => self.query(query, is_sealed)?,
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let sides = [self.body(left, &[], is_sealed)?, self.body(right, &[], is_sealed)?];
                self.combined(&sides, *op, *set_quantifier == SetQuantifier::All)?
            }
            other => return unsupported(other),
        };
        self.scopes.push(Scope::default());
        let from = format!(" FROM {}", self.inner_table(&inner, &[]));
        let outputs = self.all_of(0)?;
        let block = self.assemble(outputs, &from, order, false);
        self.scopes.pop();
        block
    }

    fn combined(&mut self, sides: &[Block; 2], operator: SetOperator, keeps_all: bool) -> Compiled<Block> {
        let ([left, right], mut outputs) = (sides, Vec::new());
        if left.outputs.len() != right.outputs.len() {
            return Err(format!("Both sides of {operator} must have as many columns."));
        }
        for ((name, own), (_, other)) in left.outputs.iter().zip(&right.outputs) {
            if own.kind.zip(other.kind).is_some_and(|(own, other)| own != other) {
                return Err(format!(
                    "{} and {} hold different kinds of values. Cast one of them.",
                    own.label, other.label
                ));
            }
            let origin = own.origin.clone().or(other.origin.clone()).filter(|_| keeps_all);
            let (kind, has_unit, places) =
                (own.kind.or(other.kind), own.has_unit && keeps_all, own.places.min(other.places));
            outputs.push((
                name.clone(),
                Term { origin, kind, has_unit, places, label: own.label.clone(), ..Term::default() },
            ));
        }
        // Rows that are merged lose their origins, so they are checked now.
        let site = self.own_site(Site { looks_up: keeps_all, is_picked: true, ..Site::default() });
        let mut parts = Vec::new();
        for side in sides {
            self.scopes.push(Scope::default());
            let from = self.inner_table(side, &[]);
            let (rows, mut columns) = (self.rows(), Vec::new());
            let Some(super::names::Columns::Inner(terms)) =
                self.scopes.pop().and_then(|mut it| Some(it.relations.pop()?.columns))
            else {
                continue;
            };
            for (at, (_, term)) in terms.iter().enumerate() {
                let (origin, collation) =
                    (term.origin_or_null(), if term.is(Kind::Text) { " COLLATE alike" } else { "" });
                let kept = if keeps_all { origin } else { "NULL" };
                columns.push(format!(
                    "watch({}, {site}, {origin}{rows}){collation} AS c{at}, {kept} AS o{at}",
                    self.maybe_empty(term)
                ));
            }
            parts.push(format!("SELECT {} FROM {from}", columns.join(", ")));
        }
        Ok(Block::of(parts.join(&format!(" {operator}{} ", if keeps_all { " ALL" } else { "" })), outputs))
    }

    /// The SQL of an inner query, which is also noted for a look at its ties.
    pub(super) fn limited(&mut self, block: &Block) -> String {
        if block.keys > 0 && block.limit.is_some() {
            self.inner.push(block.cut(1));
        }
        block.cut(0).sql
    }

    /// SQLite would take the first of several rows.
    pub(super) fn single_value(&mut self, query: &Query) -> Compiled {
        let block = self.query(query, false)?;
        let (term, sql) = (block.only_output()?, self.limited(&block));
        let complaint =
            format!("An inner query gives more than one {}. Narrow it, or use IN or an aggregate.", term.label);
        let site = self.site(Site { looks_up: true, ..Site::default() });
        let rows: String = (0..block.rows).map(|at| format!(", r{at}")).collect();
        let value = format!("(SELECT first(only(c0, {}), witness(1, {site}{rows})) FROM ({sql}))", quoted(&complaint));
        let origin = term.origin.as_ref().map(|_| format!("(SELECT o0 FROM ({sql}))"));
        let mut term = self.found_at(Term { is_local: false, is_looked_up: true, ..term.clone() }, value, origin);
        match &mut term.cell {
            Some(cell) => cell.mention = None,
            None if term.kind == Some(Kind::Text) => term.sql = format!("({} COLLATE alike)", term.sql),
            None => {}
        }
        Ok(term)
    }

    /// One NULL would make `NOT IN` false for every row.
    pub(super) fn is_among(&mut self, value: &Term, query: &Query) -> Compiled {
        let block = self.query(query, true)?;
        let (inner, sql) = (block.only_output()?.clone(), self.limited(&block));
        let origin = inner.origin.as_ref().map(|_| "o0".to_owned());
        let mut inner = self.found_at(inner, "c0".into(), origin);
        if let Some(cell) = &mut inner.cell {
            cell.mention = None;
        }
        let (value, inner) = match value.kind == inner.kind {
            true => (value.clone(), inner),
            false => (self.as_text(value)?, self.as_text(&inner)?),
        };
        let (own, other) = (self.maybe_empty(&value), self.maybe_empty(&inner));
        Ok(Term::test(format!("coalesce({own} IN (SELECT {other} FROM ({sql})), 0)"), &[&value]))
    }
}
