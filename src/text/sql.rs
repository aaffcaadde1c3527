//! Reads a query, for the documents server that runs it and for the runtime that checks it first.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Query, Select, Statement, Visit,
    Visitor,
};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

const MAX_BYTES: usize = 20_000;
/// A chain of operators is as deep as it is long, and each pass over it takes stack.
const MAX_OPERATORS: usize = 200;
/// Of these functions, only the first argument reaches the result. The others are places, positions or formats.
const FIRST_ONLY: [&str; 8] = ["round", "substr", "date", "ntile", "nullif", "instr", "nth_value", "ltrim"];

pub(crate) fn parse(sql: &str) -> Result<Query, String> {
    match statement(sql)? {
        Some(Statement::Query(query)) => Ok(*query),
        _ => Err("Write one SELECT statement. Tables can only be read.".into()),
    }
}

/// The rows that an `UPDATE` or a `DELETE` would change, as what follows `FROM` in a query.
#[cfg(any(feature = "local", test))]
pub(crate) fn rows_changed_by(sql: &str) -> Option<String> {
    use sqlparser::ast::FromTable::{WithFromKeyword, WithoutKeyword};

    let (table, condition) = match statement(sql).ok()?? {
        Statement::Update(update) if update.limit.is_none() => (update.table, update.selection),
        Statement::Delete(delete) if delete.limit.is_none() => {
            let (WithFromKeyword(tables) | WithoutKeyword(tables)) = delete.from;
            (tables.into_iter().next()?, delete.selection)
        }
        _ => return None,
    };
    Some(condition.map_or_else(|| table.to_string(), |condition| format!("{table} WHERE {condition}")))
}

/// `None` unless there is just one.
fn statement(sql: &str) -> Result<Option<Statement>, String> {
    let too_long = || format!("A query may have at most {MAX_BYTES} bytes and {MAX_OPERATORS} operators.");
    let unreadable = |error: &dyn std::fmt::Display| format!("The query cannot be read: {error}.");
    if sql.len() > MAX_BYTES {
        return Err(too_long());
    }
    let tokens = Tokenizer::new(&SQLiteDialect {}, sql).tokenize_with_location().map_err(|it| unreadable(&it))?;
    let is_operator = |token: &Token| match token {
        Token::Word(word) => word.keyword != sqlparser::keywords::Keyword::NoKeyword && word.quote_style.is_none(),
        Token::Whitespace(_) | Token::Comma | Token::Period | Token::Number(..) | Token::SingleQuotedString(_) => false,
        other => ![Token::LParen, Token::RParen].contains(other),
    };
    if tokens.iter().filter(|it| is_operator(&it.token)).count() > MAX_OPERATORS {
        return Err(too_long());
    }
    let mut parser = Parser::new(&SQLiteDialect {}).with_tokens_with_locations(tokens);
    let mut all = parser.parse_statements().map_err(|it| unreadable(&it))?;
    Ok(all.pop().filter(|_| all.is_empty()))
}

/// The arguments of a call, without a `*`.
pub(crate) fn arguments(function: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &function.args else { return Vec::new() };
    let mut found = Vec::new();
    for argument in &list.args {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
            found.push(expr);
        }
    }
    found
}

/// The numbers and texts that a query could put into its own result, where they would pass as facts.
pub(crate) fn shown_literals(query: &Query) -> Vec<String> {
    let mut finder = Finder::default();
    let _ = query.visit(&mut finder);
    finder.found
}

#[derive(Default)]
struct Finder {
    /// By their addresses, the expressions whose values reach a result.
    shown: Vec<*const Expr>,
    found: Vec<String>,
}

impl Finder {
    fn show<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        self.shown.extend(exprs.into_iter().map(std::ptr::from_ref));
    }
}

impl Visitor for Finder {
    type Break = ();

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        use sqlparser::ast::SelectItem::{ExprWithAlias, UnnamedExpr};
        for item in &select.projection {
            if let UnnamedExpr(expr) | ExprWithAlias { expr, .. } = item {
                self.show([expr]);
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        use BinaryOperator::{Divide, Minus, Modulo, Multiply, Plus, StringConcat};
        if !self.shown.contains(&std::ptr::from_ref(expr)) {
            return ControlFlow::Continue(());
        }
        match expr {
            Expr::Value(value) => self.found.extend(match &value.value {
                sqlparser::ast::Value::Number(digits, _) => Some(digits.clone()),
                other => other.clone().into_string(),
            }),
            Expr::TypedString(typed) => self.found.extend(typed.value.clone().into_string()),
            Expr::BinaryOp { left, op: Plus | Minus | Multiply | Divide | Modulo | StringConcat, right } => {
                self.show([&**left, &**right]);
            }
            Expr::Case { conditions, else_result, .. } => {
                self.show(conditions.iter().map(|it| &it.result).chain(else_result.as_deref()));
            }
            Expr::Function(function) => {
                let (name, mut all) = (function.name.to_string().to_ascii_lowercase(), arguments(function));
                match &*name {
                    "strftime" | "printf" | "format" | "iif" | "if" if !all.is_empty() => drop(all.remove(0)),
                    "lag" | "lead" | "replace" if all.len() > 1 => drop(all.remove(1)),
                    name if FIRST_ONLY.contains(&name) => all.truncate(1),
                    _ => {}
                }
                self.show(all);
            }
            Expr::Nested(expr)
            | Expr::UnaryOp { expr, .. }
            | Expr::Cast { expr, .. }
            | Expr::Ceil { expr, .. }
            | Expr::Floor { expr, .. }
            | Expr::Extract { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::Trim { expr, .. }
            | Expr::Collate { expr, .. } => self.show([&**expr]),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_that_can_reach_the_result_is_listed() {
        let sql = "SELECT 4711 AS \"9\", round(a * 1.19, 2), CASE WHEN b > 5 THEN 'Peter' END, strftime('%Y', d) \
                   FROM (SELECT a + 3 FROM t WHERE c = 'x') WHERE a > 7 LIMIT 8";
        assert_eq!(shown_literals(&parse(sql).unwrap()), ["4711", "1.19", "Peter", "3"]);
    }

    #[test]
    fn anything_but_one_short_query_is_refused() {
        for sql in ["DELETE FROM t", "SELECT 1; SELECT 2", "ATTACH 'a' AS b", &format!("SELECT 1{}", "+1".repeat(999))]
        {
            assert!(parse(sql).is_err(), "{sql}");
        }
    }
}
