//! What stands after `FROM`.

use sqlparser::ast::{JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};

use super::names::{Columns, Relation};
use super::queries::Block;
use super::{Compiled, Compiler, unsupported};
use crate::servers::documents::tables::cells::Kind;
use crate::servers::documents::tables::sql::data::Origin;
use crate::servers::documents::tables::sql::written;
use crate::text::fold;

impl Compiler<'_> {
    pub(super) fn from(&mut self, tables: &[TableWithJoins]) -> Compiled<String> {
        let mut sql = String::new();
        for table in tables {
            sql += if sql.is_empty() { " FROM " } else { ", " };
            sql += &self.relation(&table.relation)?;
            for join in &table.joins {
                let (kind, constraint) = match &join.join_operator {
                    JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => ("", on),
                    JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => ("LEFT", on),
                    JoinOperator::Right(on) | JoinOperator::RightOuter(on) => ("RIGHT", on),
                    JoinOperator::FullOuter(on @ JoinConstraint::On(_)) => ("FULL", on),
                    _ => return unsupported(join),
                };
                if kind == "RIGHT" && matches!(constraint, JoinConstraint::Using(_)) {
                    return unsupported(join);
                }
                sql += &format!(" {kind} JOIN {} ON {}", self.relation(&join.relation)?, self.constraint(constraint)?);
            }
        }
        let scope = self.scope();
        scope.is_joined |= scope.relations.len() > 1;
        Ok(sql)
    }

    fn constraint(&mut self, constraint: &JoinConstraint) -> Compiled<String> {
        let names = match constraint {
            JoinConstraint::On(condition) => return self.condition(condition),
            JoinConstraint::None => return Ok("1".into()),
            JoinConstraint::Using(names) => names,
            _ => return unsupported("a join that does not name its columns"),
        };
        let (depth, last, mut all) = (self.scopes.len() - 1, self.scope().relations.len() - 1, Vec::new());
        for name in names.iter().map(written) {
            let mut sides = Vec::new();
            for at in 0..=last {
                sides.extend(self.column_of(depth, at, &name)?.filter(|_| at == last || sides.is_empty()));
            }
            let [left, right] = sides.as_slice() else { return Err(format!("Not both tables have \"{name}\".")) };
            all.push(self.compare(left, "=", right)?.sql);
            self.scope().shared.push(fold(&name));
        }
        Ok(all.join(" AND "))
    }

    fn relation(&mut self, factor: &TableFactor) -> Compiled<String> {
        let (name, alias) = match factor {
            TableFactor::Table { name, alias, args: None, sample: None, .. } => (written(name), alias.as_ref()),
            TableFactor::Derived { subquery, alias, lateral: false, sample: None } => {
                let block = self.apart(|it| it.query(subquery, false))?;
                return Ok(self.inner_table(&block, &Vec::from_iter(alias)));
            }
            other => return unsupported(other),
        };
        if let Some(at) = self.named.iter().rposition(|it| it.alias.name.value.eq_ignore_ascii_case(&name)) {
            // It sees only those before it, so none can name itself.
            let hidden = self.named.split_off(at);
            let block = self.apart(|it| it.query(&hidden[0].query, false))?;
            let sql = self.inner_table(&block, &[&hidden[0].alias].into_iter().chain(alias).collect::<Vec<_>>());
            self.named.extend(hidden);
            return Ok(sql);
        }
        let source = self.data.sources.iter().position(|it| it.name == name);
        let source = source.ok_or_else(|| format!("\"{name}\" is made from itself, which a query cannot do."))?;
        let (mention, whole) = (self.mentions.len(), fold(&name));
        self.mentions.push((source, Vec::new()));
        let names = match alias {
            Some(alias) => vec![fold(&alias.name.value)],
            None => vec![whole.split('.').next().unwrap_or_default().to_owned(), whole],
        };
        let sql = format!("m{mention}");
        let rows = vec![Origin::sql(source, &sql)];
        self.scope().relations.push(Relation { names, columns: Columns::Table(mention), rows });
        Ok(sql)
    }

    /// A table that is made by a query cannot see the tables beside it.
    fn apart(&mut self, compile: impl FnOnce(&mut Self) -> Compiled<Block>) -> Compiled<Block> {
        let beside = self.scopes.pop();
        let block = compile(self);
        self.scopes.extend(beside);
        block
    }

    /// Of its `aliases`, the last names it.
    pub(super) fn inner_table(&mut self, block: &Block, aliases: &[&TableAlias]) -> String {
        self.selects += 1;
        let own = format!("i{}", self.selects);
        let mut columns = Vec::new();
        for (at, (name, term)) in block.outputs.iter().enumerate() {
            let renamed = aliases.iter().rev().find_map(|alias| alias.columns.get(at));
            let (raw, origin) = (format!("{own}.c{at}"), term.origin.as_ref().map(|_| format!("{own}.o{at}")));
            let mut term = self.found_at(term.clone(), raw, origin);
            match &mut term.cell {
                Some(cell) => cell.mention = None,
                None if term.kind == Some(Kind::Text) => term.sql = format!("({} COLLATE alike)", term.sql),
                None => {}
            }
            term.is_looked_up &= block.rows > 0;
            columns.push((renamed.map_or(name, |it| &it.name.value).clone(), term));
        }
        let names = aliases.last().map(|alias| fold(&alias.name.value)).into_iter().collect();
        let rows = (0..block.rows).map(|at| format!("{own}.r{at}")).collect();
        let sql = self.limited(block);
        let scope = self.scope();
        scope.relations.push(Relation { names, columns: Columns::Inner(columns), rows });
        scope.is_joined |= block.is_joined;
        scope.is_picked |= block.is_picked;
        format!("({sql}) AS {own}")
    }
}
