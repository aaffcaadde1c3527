//! Runs a compiled query on a database of its own, in memory and within limits.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rayon::prelude::*;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Null, Value as Sql};
use rusqlite::{Connection, Error, ErrorCode, Row};

use super::compile::{Cut, Plan};
use super::data::{Data, Origin, Value};
use super::functions::{self, Rounding, owned};
use super::numbers::Stored;
use super::outcome::{Found, MAX_ROWS, Outcome};
use super::watch::{self, Ledger};
use crate::base::lock::locked;
use crate::servers::documents::tables::cells::moment;

const MAX_SECONDS: u64 = if cfg!(test) { 3 } else { 20 };
/// For SQLite as a whole, and so for all queries that run at once.
const MAX_MB: usize = 512;
const MAX_TEXT_BYTES: i32 = 1 << 20;
/// Each statement has a cost of its own, so one inserts about this many values.
const VALUES_AT_ONCE: usize = 400;

pub(super) fn run(mut plan: Plan) -> Result<Outcome, String> {
    let ledger = Arc::new(Mutex::new(Ledger::new(&plan.data, std::mem::take(&mut plan.sites))));
    let rounding = Rounding::default();
    let found = open(&mut plan.data, &ledger, &rounding).and_then(|database| fetch(&database, &plan, &ledger));
    let mut ledger = std::mem::take(&mut *locked(&ledger));
    match (found, ledger.fault.take()) {
        (_, Some(fault)) => Err(fault.words(&plan.data)),
        (Ok(found), None) => Ok(Outcome::of(&plan, found, &ledger, rounding.happened())),
        (Err(error), None) => Err(words(&error)),
    }
}

fn words(error: &Error) -> String {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::OperationInterrupted), _) => {
            format!("The query took more than {MAX_SECONDS} seconds. Join its tables on a column, or read fewer rows.")
        }
        (Some(ErrorCode::OutOfMemory | ErrorCode::TooBig), _) => {
            format!("The query needs more than {MAX_MB} MB, or makes a text of over 1 MB. Have it read fewer rows.")
        }
        // The whole error would show the compiled query, which nobody wrote.
        (_, Error::SqlInputError { msg, .. }) => format!("The query is not valid: {msg}."),
        _ => error.to_string(),
    }
}

fn open(data: &mut Data, ledger: &Arc<Mutex<Ledger>>, rounding: &Rounding) -> Result<Connection, Error> {
    let mut database = Connection::open_in_memory()?;
    database.pragma_update(None, "temp_store", "MEMORY")?;
    database.pragma_update(None, "journal_mode", "OFF")?;
    database.pragma_update(None, "hard_heap_limit", (MAX_MB << 20) as i64)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    database.execute_batch("BEGIN")?;
    (0..data.sources.len()).try_for_each(|source| fill(&database, data, source))?;
    database.execute_batch("COMMIT")?;
    data.loaded.iter_mut().for_each(|loaded| loaded.values = Vec::new());
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)?;
    functions::register(&database, rounding)?;
    watch::register(&database, ledger)?;
    // The compiler writes nothing else, so this only guards against a fault in it.
    database.authorizer(Some(|asked: AuthContext| match asked.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } => Authorization::Allow,
        _ => Authorization::Deny,
    }))?;
    let end = Instant::now() + Duration::from_secs(MAX_SECONDS);
    database.progress_handler(1_000, Some(move || Instant::now() > end))?;
    Ok(database)
}

fn fill(database: &Connection, data: &Data, source: usize) -> Result<(), Error> {
    let columns: Vec<_> =
        data.loaded.iter().enumerate().filter(|(_, it)| it.source == source && it.column.is_some()).collect();
    let names: String = columns.iter().map(|(id, _)| format!(", v{id}")).collect();
    let key = data.sources[source].stored_by;
    database.execute_batch(&match key {
        Some(key) => format!("CREATE TABLE t{source} (r INTEGER{names}, PRIMARY KEY (v{key}, r)) WITHOUT ROWID"),
        None => format!("CREATE TABLE t{source} (r INTEGER PRIMARY KEY{names})"),
    })?;
    let order = match key {
        Some(key) => by_group(&data.loaded[key].values),
        None => Vec::from_iter(0..data.sources[source].rows.len() as u32),
    };
    let (row, width) = (format!("(?{})", ", ?".repeat(columns.len())), columns.len() + 1);
    let insert =
        |rows: usize| database.prepare(&format!("INSERT INTO t{source} VALUES {}", vec![&*row; rows].join(", ")));
    let most = VALUES_AT_ONCE.div_ceil(width);
    let (mut statement, mut values) = (insert(most)?, Vec::new());
    for rows in order.chunks(most) {
        if rows.len() < most {
            statement = insert(rows.len())?;
        }
        // Rows in the order of their groups lie far apart. In a loop of its own, the CPU fetches many at once.
        values.clear();
        for row in rows {
            values.push(Value::Number(Stored::Whole(i64::from(*row) + 1), 0, None));
            values.extend(columns.iter().map(|(_, it)| it.values[*row as usize]));
        }
        for (place, value) in (1..).zip(&values) {
            match *value {
                Value::Empty | Value::Flawed => statement.raw_bind_parameter(place, Null),
                Value::Number(number, ..) => statement.raw_bind_parameter(place, number),
                Value::Day(day, time) => statement.raw_bind_parameter(place, moment(day, time)),
                Value::Text(text) => statement.raw_bind_parameter(place, text),
            }?;
        }
        statement.raw_execute()?;
    }
    Ok(())
}

/// The rows in the order of their texts. Groups are usually few, so only they are sorted.
fn by_group(values: &[Value<'_>]) -> Vec<u32> {
    let mut groups = IndexMap::<_, u32, RandomState>::default();
    let mut group_of = Vec::with_capacity(values.len());
    for value in values {
        let entry = groups.entry(if let Value::Text(text) = value { *text } else { "" });
        group_of.push(entry.index() as u32);
        *entry.or_default() += 1;
    }
    let mut sorted: Vec<_> = groups.keys().copied().zip(0_u32..).collect();
    sorted.par_sort_unstable();
    // Each group's count becomes the place of its next row.
    let mut start = 0;
    for (_, group) in sorted {
        start += std::mem::replace(&mut groups[group as usize], start);
    }
    let mut order = vec![0; values.len()];
    for (row, group) in (0..).zip(group_of) {
        order[groups[group as usize] as usize] = row;
        groups[group as usize] += 1;
    }
    order
}

fn values(row: &Row, places: std::ops::Range<usize>) -> Result<Vec<Sql>, Error> {
    places.map(|at| row.get_ref(at).map(owned)).collect()
}

fn fetch(database: &Connection, plan: &Plan, ledger: &Mutex<Ledger>) -> Result<Found, Error> {
    let (mut found, mut last) = (Found::default(), None);
    let (shown, Cut { sql, keys, limit }) = (2 * plan.outputs.len(), &plan.main);
    let mut statement = database.prepare(sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let count = found.rows.len() + found.more;
        if limit.is_some_and(|limit| count >= limit) {
            if keys.is_empty() || last != Some(values(row, keys.clone())?) {
                break;
            }
            found.tied.push(values(row, 0..shown)?);
            continue;
        }
        for at in shown..keys.start {
            if let Some(Origin { loaded, row }) = row.get::<_, Option<i64>>(at)?.map(Origin::of) {
                locked(ledger).uses[loaded].rows[row] = true;
            }
        }
        if count < MAX_ROWS {
            found.rows.push(values(row, 0..shown)?)
        } else {
            found.more += 1
        }
        if *limit == Some(count + 1) {
            last = Some(values(row, keys.clone())?);
        }
    }
    for Cut { sql, keys, limit } in &plan.inner {
        // One that leans on an outer row cannot be run alone.
        let (Ok(mut statement), Some(limit @ 1..)) = (database.prepare(sql), limit) else { continue };
        let all = statement.query_map([], |row| values(row, keys.clone()))?.collect::<Result<Vec<_>, _>>()?;
        found.has_inner_tie |= all.get(*limit).is_some_and(|next| *next == all[limit - 1]);
    }
    Ok(found)
}
