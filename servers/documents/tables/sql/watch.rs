//! Looks on while a query runs. It learns which rows are used, and stops a result that would be wrong.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use foldhash::fast::RandomState;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error};

use super::data::{Data, MAX_CELL_BYTES, Origin, Value};
use super::sorts::{By, Sort, Sorting};
use crate::base::lock::locked;
use crate::servers::documents::tables::describe::spell;
use crate::servers::documents::tables::roles::Role;
use crate::text::shorten;

/// A place in a query at which rows are put together.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Site {
    pub(super) adds: bool,
    /// Whether it only fetches rows, and so may take any.
    pub(super) looks_up: bool,
    /// Whether a condition on a text picks its rows, so that one which may be a total is meant.
    pub(super) is_picked: bool,
    pub(super) is_joined: bool,
    /// Whether it adds up values of one table of a join, whose rows must then count once.
    pub(super) counts_once: bool,
    /// By source and place, the columns that the query itself takes into account here.
    pub(super) minds: Vec<(usize, usize)>,
    /// Which end of its values names a row.
    pub(super) extreme: Option<Ordering>,
}

pub(super) enum Fault {
    Flaw(Origin),
    Doubt(Origin),
    Repeat(Origin),
    Mixed(String),
}

/// What is known of one loaded column. That of a source's rows has the source's own place.
struct Facts {
    source: usize,
    /// The rows that have no readable value, or that may be totals.
    flawed: HashSet<usize, RandomState>,
    sortings: Vec<Sorting>,
}

#[derive(Default)]
pub(super) struct Use {
    pub(super) rows: Vec<bool>,
    /// By row, the loaded column in which it has nothing.
    pub(super) skipped: BTreeMap<usize, usize>,
    pub(super) is_repeated: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    facts: Vec<Facts>,
    sites: Vec<Site>,
    /// For each site that sees all rows as one group.
    groups: Vec<Group>,
    /// By source.
    pub(super) uses: Vec<Use>,
    pub(super) has_tie: bool,
    pub(super) fault: Option<Fault>,
}

#[derive(Default)]
struct Group {
    sorts: Vec<(By, Sort)>,
    /// With the place of the argument, since a table may be joined with itself.
    seen: HashSet<(usize, Origin), RandomState>,
    /// The first origin of a value.
    first: Option<i64>,
    /// The extreme so far, and whether two rows have it.
    best: Option<(rusqlite::types::Value, bool)>,
}

impl Ledger {
    pub(super) fn new(data: &Data, sites: Vec<Site>) -> Self {
        let adds = sites.iter().any(|site| site.adds);
        let mut ledger = Self { groups: sites.iter().map(|_| Group::default()).collect(), sites, ..Self::default() };
        for loaded in &data.loaded {
            let source = &data.sources[loaded.source];
            let is_flawed = |row: &usize| match loaded.at() {
                None => source.role(*row) == Role::Doubt,
                // A file that does not state a field may still belong to a total.
                Some(at) if adds && source.table.files.is_some() && source.row(*row).cell(at).text.is_empty() => true,
                Some(_) => loaded.values[*row] == Value::Flawed,
            };
            let flawed = (0..source.rows.len()).filter(is_flawed).collect();
            ledger.facts.push(Facts { source: loaded.source, flawed, sortings: loaded.sortings.clone() });
        }
        ledger.uses =
            data.sources.iter().map(|it| Use { rows: vec![false; it.rows.len()], ..Use::default() }).collect();
        ledger
    }

    fn fail(&mut self, fault: Fault) -> Error {
        self.fault.get_or_insert(fault);
        Error::InvalidQuery
    }

    /// A row with nothing in a column is left out and named. One with something else there could change the result.
    fn skip(&mut self, origin: Origin) -> Result<(), Error> {
        let facts = &self.facts[origin.loaded];
        if facts.flawed.contains(&origin.row) {
            return Err(self.fail(Fault::Flaw(origin)));
        }
        self.uses[facts.source].skipped.entry(origin.row).or_insert(origin.loaded);
        Ok(())
    }

    /// The arguments are a value, its site and any number of origins.
    fn see(&mut self, call: &Context, group: &mut Group) -> Result<(), Error> {
        let (value, site) = (call.get_raw(0), call.get::<u32>(1)? as usize);
        if value == ValueRef::Null {
            return Ok(());
        }
        if let Some(extreme) = self.sites[site].extreme {
            group.weigh(value, extreme)?;
        }
        for at in 2..call.len() {
            let ValueRef::Integer(packed) = call.get_raw(at) else { continue };
            let origin = Origin::of(packed);
            // Nought is nought in any currency.
            if origin.loaded < self.uses.len() || value != ValueRef::Integer(0) {
                group.first.get_or_insert(packed);
                self.join(site, group, at, origin).map_err(|fault| self.fail(fault))?;
            }
        }
        Ok(())
    }

    fn join(&mut self, site: usize, group: &mut Group, at: usize, origin: Origin) -> Result<(), Fault> {
        let (site, facts) = (&self.sites[site], &self.facts[origin.loaded]);
        if let Some(used) = self.uses.get_mut(origin.loaded) {
            used.rows[origin.row] = true;
            used.is_repeated |= site.is_joined && !used.is_repeated && !group.seen.insert((at, origin));
            if !site.looks_up && !site.is_picked && facts.flawed.contains(&origin.row) {
                return Err(Fault::Doubt(origin));
            }
        } else if site.counts_once && !group.seen.insert((at, origin)) {
            return Err(Fault::Repeat(origin));
        }
        for sorting in facts.sortings.iter().filter(|it| !site.looks_up && (site.adds || it.by != By::Direction)) {
            let is_minded = sorting.column.as_ref().is_some_and(|(at, _)| site.minds.contains(&(facts.source, *at)));
            let Some(own) = sorting.of(origin.row).filter(|_| !is_minded) else { continue };
            match group.sorts.iter().find(|(by, _)| *by == sorting.by) {
                None => group.sorts.push((sorting.by, own.clone())),
                Some((_, first)) if first.name.eq_ignore_ascii_case(&own.name) => {}
                Some((_, first)) => return Err(Fault::Mixed(sorting.complaint(&first.written, &own.written))),
            }
        }
        Ok(())
    }
}

impl Group {
    fn weigh(&mut self, value: ValueRef, extreme: Ordering) -> Result<(), Error> {
        let number = |value: ValueRef| value.as_i64().map(|it| it as f64).or(value.as_f64()).ok();
        let order = self.best.as_ref().map_or(extreme, |(best, _)| match (number(value), number(best.into())) {
            (Some(own), Some(best)) => own.total_cmp(&best),
            _ => value.as_bytes().ok().cmp(&ValueRef::from(best).as_bytes().ok()),
        });
        if order == extreme || order.is_eq() {
            self.best = Some((super::functions::owned(value), order.is_eq()));
        }
        Ok(())
    }
}

impl Fault {
    pub(super) fn words(self, data: &Data) -> String {
        let row_of = |origin: Origin| {
            let source = &data.sources[data.loaded[origin.loaded].source];
            (source, source.row(origin.row))
        };
        match self {
            Self::Flaw(origin) => data.flaw(origin),
            Self::Mixed(words) => words,
            Self::Doubt(origin) => {
                let (source, row) = row_of(origin);
                format!(
                    "Row {} of {} ({}) may be a total or a balance of other rows, or one more of them. Leave it out with a \
                     filter, label it Subtotal or Grand total, or move it among the others.",
                    row.head.number,
                    source.table.name,
                    shorten(&spell(row, &source.census.columns), MAX_CELL_BYTES)
                )
            }
            Self::Repeat(origin) => {
                let (source, row) = row_of(origin);
                format!(
                    "The join repeats {} of {}, so it would be added more than once. Group the other table first, use IN, or multiply by one of its columns.",
                    source.table.row_name(row),
                    source.table.name
                )
            }
        }
    }
}

/// Sees each group of rows, and gives the first origin of a value in it.
struct Witness(Arc<Mutex<Ledger>>);

impl Aggregate<Group, Option<i64>> for Witness {
    fn init(&self, _: &mut Context) -> Result<Group, Error> {
        Ok(Group::default())
    }

    fn step(&self, call: &mut Context, group: &mut Group) -> Result<(), Error> {
        locked(&self.0).see(call, group)
    }

    fn finalize(&self, _: &mut Context, group: Option<Group>) -> Result<Option<i64>, Error> {
        let Group { first, best, .. } = group.unwrap_or_default();
        locked(&self.0).has_tie |= best.is_some_and(|(_, is_tied)| is_tied);
        Ok(first)
    }
}

pub(super) fn register(database: &Connection, ledger: &Arc<Mutex<Ledger>>) -> Result<(), Error> {
    let (flags, for_cells, for_rows) = (FunctionFlags::SQLITE_UTF8, ledger.clone(), ledger.clone());
    database.create_aggregate_function("witness", -1, flags, Witness(ledger.clone()))?;
    database.create_scalar_function("cell", 2, flags, move |call| {
        if let (ValueRef::Null, ValueRef::Integer(origin)) = (call.get_raw(0), call.get_raw(1)) {
            locked(&for_cells).skip(Origin::of(origin))?;
        }
        Ok(call.get_arg(0))
    })?;
    database.create_scalar_function("watch", -1, flags, move |call| {
        let (ledger, site) = (&mut *locked(&for_rows), call.get::<u32>(1)? as usize);
        let mut group = std::mem::take(&mut ledger.groups[site]);
        ledger.see(call, &mut group)?;
        ledger.groups[site] = group;
        Ok(call.get_arg(0))
    })
}
