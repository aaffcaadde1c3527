//! One `SELECT`: its results, groups and order.

use sqlparser::ast::{
    BinaryOperator, Distinct, Expr, GroupByExpr, OrderByExpr, OrderBySort, Select, SelectItem,
    SelectItemQualifiedWildcardKind,
};

use super::aggregates::{self, Calls};
use super::names::Scope;
use super::queries::Block;
use super::{Compiled, Compiler, Term, quoted, unsupported};
use crate::servers::documents::tables::cells::Kind;
use crate::servers::documents::tables::sql::watch::Site;
use crate::servers::documents::tables::sql::written;
use crate::text::fold;

impl Compiler<'_> {
    pub(super) fn select(&mut self, select: &Select, order: &[OrderByExpr], is_sealed: bool) -> Compiled<Block> {
        let is_plain =
            select.top.is_none() && select.into.is_none() && select.qualify.is_none() && select.sort_by.is_empty();
        let (true, GroupByExpr::Expressions(keys, _), None | Some(Distinct::All | Distinct::Distinct)) =
            (is_plain, &select.group_by, &select.distinct)
        else {
            return unsupported("TOP, INTO, QUALIFY, DISTINCT ON or GROUP BY ALL");
        };
        self.scopes.push(Scope { is_sealed, windows: select.named_window.clone(), ..Scope::default() });
        let mut rest = self.from(&select.from)?;
        let mut exprs = Vec::new();
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { expr, alias } = item {
                self.scope().aliases.push((fold(&alias.value), expr.clone()));
            }
            if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item {
                exprs.push(expr);
            }
        }
        if let Some(condition) = &select.selection {
            self.scope().is_filtering = true;
            rest += &format!(" WHERE {}", self.condition(condition)?);
            self.scope().is_filtering = false;
        }
        let calls = Calls::in_all(exprs.iter().copied().chain(&select.having).chain(order.iter().map(|it| &it.expr)));
        let mut is_distinct = select.distinct == Some(Distinct::Distinct);
        let mut groups = Vec::new();
        for key in keys {
            let numbered = key.to_string().parse::<usize>().ok().filter(|_| exprs.len() == select.projection.len());
            let key = numbered.and_then(|at| exprs.get(at.checked_sub(1)?)).map_or(key, |expr| expr);
            groups.push(self.group(key)?);
        }
        let mut is_grouped = !keys.is_empty() || !calls.aggregates.is_empty();
        // As groups, distinct rows keep their origins.
        if is_distinct && !is_grouped && !calls.has_window {
            groups = self.outputs(select)?.into_iter().map(|(_, term)| term).collect();
            (is_distinct, is_grouped) = (false, true);
        }
        if is_grouped {
            let has_loose = exprs.len() < select.projection.len() || self.has_loose(&exprs, &groups)?;
            self.scope().names_a_row = has_loose && aggregates::is_lone_extreme(&calls);
            rest += &self.grouping(&groups, select.having.as_ref())?;
        } else if select.having.is_some() {
            return Err("HAVING needs GROUP BY. Use WHERE for single rows.".into());
        }
        let outputs = self.outputs(select)?;
        let block = self.assemble(outputs, &rest, order, is_distinct);
        self.scopes.pop();
        block
    }

    /// A check of an unreadable cell comes last, so that it spares the rows that are left out anyway.
    pub(super) fn condition(&mut self, condition: &Expr) -> Compiled<String> {
        let (mut pending, mut parts) = (vec![condition], Vec::new());
        while let Some(expr) = pending.pop() {
            match expr {
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**right, left]),
                _ => parts.push(self.truth(expr)?.sql),
            }
        }
        parts.sort_by_key(|sql| sql.contains("cell("));
        Ok(parts.join(" AND "))
    }

    fn group(&mut self, key: &Expr) -> Compiled {
        let term = match key {
            Expr::Identifier(name)
                if self.is_of_rows(key)
                    && let Some(term) = self.alias(&name.value)? =>
            {
                term
            }
            _ => self.term(key)?,
        };
        // In SQLite that is a way to make quarters or bands, since it drops the rest.
        if ["divided(", "plus(divided(", "times(divided("].iter().any(|start| term.sql.starts_with(start)) {
            return Err("A division keeps its rest here. To group by it, put it in floor(), or use quarter().".into());
        }
        Ok(term)
    }

    /// Whether one of `exprs` is a value of single rows that is not grouped by.
    fn has_loose(&mut self, exprs: &[&Expr], groups: &[Term]) -> Compiled<bool> {
        for expr in exprs {
            if self.is_of_rows(expr)
                && let term = self.term(expr)?
                && term.is_local
                && groups.iter().all(|it| it.sql != term.sql)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn grouping(&mut self, groups: &[Term], having: Option<&Expr>) -> Compiled<String> {
        let mut keys = Vec::new();
        for group in groups.iter().filter(|group| group.literal.is_none()) {
            self.check_labelled(group)?;
            keys.push(self.maybe_empty(group));
        }
        if let [Term { cell: Some(cell), kind: Some(Kind::Text), .. }] = groups
            && let loaded = &self.data.loaded[cell.loaded]
            && !loaded.has_gaps
        {
            self.data.sources[loaded.source].stored_by = Some(cell.loaded);
        }
        let keys = if keys.is_empty() { String::new() } else { format!(" GROUP BY {}", keys.join(", ")) };
        let scope = self.scope();
        scope.groups = Some(groups.iter().map(|group| group.sql.clone()).collect());
        let site = Site { is_picked: scope.is_picked, is_joined: scope.is_joined, ..Site::default() };
        let (site, condition) = (self.site(site), having.map_or(Ok("1".into()), |it| self.condition(it))?);
        Ok(format!("{keys} HAVING first({condition}, witness(1, {site}{}))", self.rows()))
    }

    /// The origins of the rows that the innermost select reads, each after a comma.
    pub(super) fn rows(&mut self) -> String {
        self.scope().relations.iter().flat_map(|it| &it.rows).map(|row| format!(", {row}")).collect()
    }

    fn outputs(&mut self, select: &Select) -> Compiled<Vec<(String, Term)>> {
        let mut outputs = Vec::new();
        for item in &select.projection {
            let table = match item {
                SelectItem::ExprWithAlias { expr, alias } => {
                    outputs.push((alias.value.clone(), self.term(expr)?));
                    continue;
                }
                SelectItem::UnnamedExpr(expr) => {
                    let name = match expr {
                        Expr::Identifier(name) => name.value.clone(),
                        Expr::CompoundIdentifier(parts) if let Some(name) = parts.last() => name.value.clone(),
                        other => other.to_string(),
                    };
                    outputs.push((name, self.term(expr)?));
                    continue;
                }
                SelectItem::Wildcard(_) => None,
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                    Some(fold(&written(name)))
                }
                other => return unsupported(other),
            };
            for at in 0..self.scope().relations.len() {
                if table.as_ref().is_none_or(|name| self.scope().relations[at].names.contains(name)) {
                    let all = self.all_of(at)?;
                    outputs.extend(all.into_iter().map(|(name, term)| (name, self.of_group(term))));
                }
            }
        }
        if outputs.is_empty() { Err("The query selects no column.".into()) } else { Ok(outputs) }
    }

    /// A value of single rows, where the select has groups. SQLite would take it from any row of each.
    pub(super) fn of_group(&mut self, term: Term) -> Term {
        let Scope { groups: Some(groups), names_a_row, .. } = self.scope() else { return term };
        if !term.is_local || groups.contains(&term.sql) || *names_a_row {
            return term;
        }
        let complaint =
            format!("{0} differs among the rows that are put together. Group by {0}, or leave it out.", term.label);
        let (sql, origin) = (format!("only({}, {})", term.raw(), quoted(&complaint)), term.origin.clone());
        let mut term = self.found_at(term, sql, origin);
        if let Some(cell) = &mut term.cell {
            cell.mention = None;
        }
        term
    }

    /// `rest` is all from `FROM` to `HAVING`.
    pub(super) fn assemble(
        &mut self,
        mut outputs: Vec<(String, Term)>,
        rest: &str,
        order: &[OrderByExpr],
        is_distinct: bool,
    ) -> Compiled<Block> {
        let is_grouped = self.scope().groups.is_some();
        let keys = self.keys(&outputs, order, !is_grouped && !is_distinct)?;
        let mut columns = Vec::new();
        for (at, (_, term)) in outputs.iter_mut().enumerate() {
            if is_distinct {
                *term = self.found_at(term.clone(), self.maybe_empty(term), None);
            }
            columns.push(format!("{} AS c{at}, {} AS o{at}", term.raw(), term.origin_or_null()));
        }
        let scope = self.scope();
        let rows: Vec<_> =
            scope.relations.iter().flat_map(|it| &it.rows).filter(|_| !is_grouped && !is_distinct).collect();
        columns.extend(rows.iter().enumerate().map(|(at, row)| format!("{row} AS r{at}")));
        columns.extend(keys.iter().enumerate().map(|(at, key)| format!("{key} AS k{at}")));
        let mut sql = format!("SELECT {}{}{rest}", if is_distinct { "DISTINCT " } else { "" }, columns.join(", "));
        for (at, key) in order.iter().enumerate() {
            sql += &format!("{} k{at}{}", if at == 0 { " ORDER BY" } else { "," }, direction(key));
        }
        let mut block = Block::of(sql, outputs);
        (block.rows, block.keys) = (rows.len(), keys.len());
        (block.is_joined, block.is_picked) = (scope.is_joined && !is_grouped, scope.is_picked);
        Ok(block)
    }

    fn keys(&mut self, outputs: &[(String, Term)], order: &[OrderByExpr], ranks_rows: bool) -> Compiled<Vec<String>> {
        let (mut keys, mut minds) = (Vec::new(), Vec::new());
        for OrderByExpr { expr, .. } in order {
            let output = match expr {
                Expr::Identifier(name) => outputs.iter().find(|(own, _)| fold(own) == fold(&name.value)),
                _ => expr.to_string().parse::<usize>().ok().and_then(|at| outputs.get(at.checked_sub(1)?)),
            };
            let term = output.map_or_else(|| self.term(expr), |(_, term)| Ok(term.clone()))?;
            minds.extend(&term.reads);
            keys.push(match term.kind {
                Some(Kind::Number | Kind::Date) if ranks_rows && keys.is_empty() && term.origin.is_some() => {
                    self.watched(&term, minds.clone())
                }
                _ => sortable(&term),
            });
        }
        Ok(keys)
    }

    /// For a value that is set against those of all other rows.
    pub(super) fn watched(&mut self, term: &Term, minds: Vec<(usize, usize)>) -> String {
        let site = Site { is_picked: self.scope().is_picked, minds, ..Site::default() };
        let rows = if self.scope().groups.is_none() { self.rows() } else { String::new() };
        format!("watch({}, {}, {}{rows})", term.sql, self.own_site(site), term.origin_or_null())
    }
}

pub(super) fn sortable(term: &Term) -> String {
    if term.is(Kind::Text) { format!("{} COLLATE naturally", term.sql) } else { term.sql.clone() }
}

/// An empty cell is not the lowest value.
pub(super) fn direction(key: &OrderByExpr) -> String {
    let way = if key.options.sort == Some(OrderBySort::Desc) { " DESC" } else { "" };
    format!("{way} NULLS {}", if key.options.nulls_first == Some(true) { "FIRST" } else { "LAST" })
}
