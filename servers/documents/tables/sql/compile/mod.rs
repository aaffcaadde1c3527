//! Compiles a query into one that SQLite cannot get wrong in silence.
//!
//! Nothing of the original text is passed on: names become those of loaded columns, and literals are quoted anew.

mod aggregates;
mod calls;
mod comparisons;
mod expressions;
mod literals;
mod names;
mod queries;
mod relations;
mod selects;
mod term;

use std::ops::Range;

use sqlparser::ast::{Cte, Query};

use self::names::Scope;
pub(super) use self::term::Term;
use super::coverage::MAX_OTHERS_NAMED;
use super::data::Data;
use super::outcome::MAX_TIED;
use super::watch::Site;
use crate::servers::documents::reply::listed;

type Compiled<T = Term> = Result<T, String>;

pub(super) struct Plan<'a> {
    pub(super) data: Data<'a>,
    pub(super) sites: Vec<Site>,
    /// Its columns are each output's value and origin, then the origins of its rows, then its keys.
    pub(super) main: Cut,
    pub(super) outputs: Vec<Term>,
    /// Whether its rows are those of the tables, and no groups.
    pub(super) lists_rows: bool,
    /// The inner queries that a limit cuts.
    pub(super) inner: Vec<Cut>,
}

/// A query that gives more rows than its `limit`, so that a tie shows in its `keys`.
pub(super) struct Cut {
    pub(super) sql: String,
    pub(super) keys: Range<usize>,
    pub(super) limit: Option<usize>,
}

pub(super) struct Compiler<'a> {
    data: Data<'a>,
    /// From the outermost select inwards.
    scopes: Vec<Scope>,
    /// Each is compiled where it is used.
    named: Vec<Cte>,
    /// For each mention of a table: its source, and the rows of totals that a condition asks for.
    mentions: Vec<(usize, Vec<usize>)>,
    sites: Vec<Site>,
    inner: Vec<Cut>,
    selects: usize,
    /// Whether the query may turn a percentage into a share.
    has_hundred: bool,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(data: Data<'a>) -> Self {
        Self {
            data,
            scopes: Vec::new(),
            named: Default::default(),
            mentions: Default::default(),
            sites: Default::default(),
            inner: Vec::new(),
            selects: Default::default(),
            has_hundred: false,
        }
    }

    pub(super) fn plan(mut self, query: &Query) -> Compiled<Plan<'a>> {
        self.has_hundred = ["100", "0.01"].iter().any(|number| query.to_string().contains(number));
        let block = self.query(query, false)?;
        for table in self.data.sources.iter().map(|it| it.table).filter(|_| self.sites.iter().any(|it| it.adds)) {
            if let Some(unread) = table.files.map(|files| &files.unread).filter(|it| !it.is_empty()) {
                let unread = listed(unread, MAX_OTHERS_NAMED, ", ");
                return Err(format!("A total of {} would lack what could not be read: {unread}.", table.name));
            }
        }
        // Any other use of a table may rely on the order of its rows.
        if self.mentions.len() > 1 {
            self.data.sources.iter_mut().for_each(|source| source.stored_by = None);
        }
        let view = |(at, (source, totals)): (usize, &(usize, Vec<usize>))| {
            let (data, totals) =
                (self.data.sources[*source].data, totals.iter().map(|row| format!(" OR r = {}", row + 1)));
            format!(
                "m{at} AS NOT MATERIALIZED (SELECT * FROM t{source} WHERE +r <= {data}{})",
                totals.collect::<String>()
            )
        };
        let views = self.mentions.iter().enumerate().map(view).collect::<Vec<_>>().join(", ");
        let mut main = block.cut(MAX_TIED);
        for cut in self.inner.iter_mut().chain([&mut main]).filter(|_| !views.is_empty()) {
            cut.sql = format!("WITH {views} {}", cut.sql);
        }
        let (lists_rows, outputs) = (block.rows > 0, block.outputs.into_iter().map(|(_, term)| term).collect());
        Ok(Plan { data: self.data, sites: self.sites, main, outputs, lists_rows, inner: self.inner })
    }

    /// Equal sites share a number, so that SQLite works out a repeated aggregate once.
    fn site(&mut self, site: Site) -> usize {
        self.sites.iter().position(|known| *known == site).unwrap_or_else(|| self.own_site(site))
    }

    fn own_site(&mut self, site: Site) -> usize {
        self.sites.push(site);
        self.sites.len() - 1
    }
}

fn unsupported<T>(what: impl std::fmt::Display) -> Compiled<T> {
    Err(format!("A query cannot have {}. Write it in plainer SQL.", crate::text::shorten(&what.to_string(), 100)))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace('\0', ""))
}
