//! What a compiled query calls in place of SQLite's own arithmetic, comparisons and conversions.

use std::cmp::Ordering;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bigdecimal::{BigDecimal, ToPrimitive, Zero};
use chrono::NaiveDateTime;
use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::{ToSql, Value, ValueRef};
use rusqlite::{Connection, Error};
use wildmatch::WildMatchPattern;

use super::data::MAX_CELL_BYTES;
use super::numbers::{self, Stored};
use crate::servers::documents::tables::cells::{self, Period, key};
use crate::text::figures::{self, Amount};
use crate::text::formula::{Exact, Function};
use crate::text::{fold, shorten, tokens};

/// A median keeps all of its values.
const MAX_MEDIAN_VALUES: usize = 3_000_000;

pub(super) type Pattern = WildMatchPattern<'%', '_'>;
type Called<T> = Result<T, Error>;

/// Set once any result had more digits than could be kept.
#[derive(Clone, Default)]
pub(super) struct Rounding(Arc<AtomicBool>);

impl Rounding {
    pub(super) fn happened(&self) -> bool {
        self.0.load(Relaxed)
    }

    fn keep(&self, number: &BigDecimal) -> Called<Option<Stored>> {
        let (stored, is_exact) = numbers::stored(number);
        self.0.fetch_or(!is_exact, Relaxed);
        match stored {
            Stored::Double(double) if !double.is_finite() => Err(fault("A result is too large.")),
            _ => Ok(Some(stored)),
        }
    }

    fn quotient(&self, above: &BigDecimal, below: &BigDecimal) -> Called<Option<Stored>> {
        if below.is_zero() {
            return Err(fault("A number cannot be divided by zero. Leave out the rows in which the divisor is 0."));
        }
        // An exact division takes a hundred digits, which is slow.
        let near = above.to_f64().zip(below.to_f64()).map_or(f64::NAN, |(above, below)| above / below);
        match cells::decimal(near) {
            Some(short) if &short * below == *above => self.keep(&short),
            Some(_) => {
                self.0.store(true, Relaxed);
                Ok(Some(Stored::Double(near)))
            }
            None => Err(fault("A result is too large.")),
        }
    }
}

fn fault(words: impl Into<String>) -> Error {
    Error::UserFunctionError(words.into().into())
}

pub(super) fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Integer(whole) => Value::Integer(whole),
        ValueRef::Real(double) => Value::Real(double),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    }
}

fn number(call: &Context, at: usize) -> Called<Option<BigDecimal>> {
    let Ok(text) = call.get_raw(at).as_str() else { return Ok(numbers::decimal(call.get_raw(at))) };
    let value = Amount::of(text).and_then(|it| it.value(it.digits.mark().unwrap_or('.')));
    value.map(Some).ok_or_else(|| fault(format!("\"{}\" is not a number.", shorten(text, MAX_CELL_BYTES))))
}

fn text(call: &Context, at: usize) -> Option<String> {
    let value = call.get_raw(at);
    value.as_str().ok().map(str::to_owned).or_else(|| Some(numbers::decimal(value)?.normalized().to_plain_string()))
}

fn day(call: &Context, at: usize) -> Called<Option<NaiveDateTime>> {
    let Some(text) = text(call, at) else { return Ok(None) };
    match cells::day(&text, None) {
        Some((day, None)) => Ok(Some(day.and_time(cells::time(&text).unwrap_or_default()))),
        _ => Err(fault(format!("\"{}\" is not one day. Write it as 2031-04-23.", shorten(&text, MAX_CELL_BYTES)))),
    }
}

/// "Unpaid" does not mention "paid".
pub(super) fn mentions(text: &str, word: &str) -> bool {
    let text = fold(&key(text));
    text.match_indices(word).any(|(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphabetic()))
}

/// The order in which people sort: without case, and 9th before 10th.
fn naturally(a: &str, b: &str) -> Ordering {
    let (a, b) = (key(a), key(b));
    let parts = |text: &str| {
        // Jan comes before Feb.
        if let Some(period) = Period::of(text, None).filter(|_| text.starts_with(char::is_alphabetic)) {
            return vec![(0, 0, period.start())];
        }
        let part = |it: &crate::text::Token| match it.is_digits() {
            true => (0, it.text.trim_start_matches('0').len(), it.text.trim_start_matches('0').to_owned()),
            false => (1, 0, it.text.to_owned()),
        };
        tokens(&fold(text)).iter().map(part).collect::<Vec<_>>()
    };
    if a == b { Ordering::Equal } else { parts(&a).cmp(&parts(&b)).then(a.cmp(&b)) }
}

fn scalar<T: ToSql>(
    database: &Connection,
    name: &str,
    work: impl Fn(&Context) -> Called<T> + Send + 'static,
) -> Called<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    database.create_scalar_function(name, -1, flags, move |call| work(call))
}

pub(super) fn register(database: &Connection, rounding: &Rounding) -> Called<()> {
    register_arithmetic(database, rounding)?;
    database.create_collation("alike", |a, b| key(a).cmp(&key(b)))?;
    database.create_collation("naturally", naturally)?;
    scalar(database, "as_text", |call| Ok(text(call, 0)))?;
    scalar(database, "as_day", |call| Ok(day(call, 0)?.map(|day| cells::moment(day.date(), Some(day.time())))))?;
    scalar(database, "to_lower", |call| Ok(text(call, 0).map(|text| text.to_lowercase())))?;
    scalar(database, "to_upper", |call| Ok(text(call, 0).map(|text| text.to_uppercase())))?;
    scalar(database, "mentions", |call| {
        Ok(text(call, 0).zip(text(call, 1)).map(|(text, word)| mentions(&text, &word)))
    })?;
    scalar(database, "is_like", |call| {
        Ok(text(call, 0).zip(text(call, 1)).map(|(text, pattern)| Pattern::new(&fold(&pattern)).matches(&fold(&text))))
    })?;
    scalar(database, "written_day", |call| {
        let (Some(form), Some(day)) = (text(call, 0), day(call, 1)?) else { return Ok(None) };
        let mut written = String::new();
        write!(written, "{}", day.and_utc().format(&form))
            .map_err(|_| fault(format!("\"{form}\" is no form of a day.")))?;
        Ok(Some(written))
    })?;
    let flags = FunctionFlags::SQLITE_UTF8;
    database.create_scalar_function("first", -1, flags, |call| Ok(call.get_arg(0)))?;
    database.create_aggregate_function("only", 2, flags, Only)?;
    for (name, gives) in
        [("exact_sum", Function::Sum), ("exact_avg", Function::Mean), ("exact_median", Function::Median)]
    {
        database.create_window_function(name, 1, flags, Adding { gives, rounding: rounding.clone() })?;
    }
    Ok(())
}

fn register_arithmetic(database: &Connection, rounding: &Rounding) -> Called<()> {
    type Operation = fn(&Rounding, BigDecimal, BigDecimal) -> Called<Option<Stored>>;
    let operations: [(&str, Operation); 5] = [
        ("plus", |it, a, b| it.keep(&(a + b))),
        ("minus", |it, a, b| it.keep(&(a - b))),
        ("times", |it, a, b| it.keep(&(a * b))),
        ("divided", |it, a, b| it.quotient(&a, &b)),
        ("remainder", |it, a, b| if b.is_zero() { it.quotient(&a, &b) } else { it.keep(&(a % b)) }),
    ];
    for (name, operation) in operations {
        let own = rounding.clone();
        scalar(database, name, move |call| {
            number(call, 0)?.zip(number(call, 1)?).map_or(Ok(None), |(a, b)| operation(&own, a, b))
        })?;
    }
    for function in [Function::Abs, Function::Round, Function::Floor, Function::Ceil, Function::Power, Function::Sqrt] {
        let own = rounding.clone();
        scalar(database, &format!("exact_{function:?}"), move |call| {
            let arguments = (0..call.len()).map(|at| Ok(number(call, at)?.map(Exact::of)));
            let Some(arguments) = arguments.collect::<Called<_>>()? else { return Ok(None) };
            let value = function.apply(arguments).map_err(fault)?;
            own.0.fetch_or(value.is_rounded(), Relaxed);
            own.keep(&value.decimal())
        })?;
    }
    let (own, other) = (rounding.clone(), rounding.clone());
    scalar(database, "as_number", move |call| number(call, 0)?.map_or(Ok(None), |number| own.keep(&number)))?;
    // A cast of "5th" or "12 boxes" is meant to give the number.
    scalar(database, "leading_number", move |call| {
        let leading = |text: String| figures::find(&text).into_iter().find(|it| it.span.start == 0)?.sizes().next();
        let number = number(call, 0).or_else(|fault| text(call, 0).and_then(leading).map(Some).ok_or(fault))?;
        number.map_or(Ok(None), |number| other.keep(&number))
    })
}

struct Adding {
    gives: Function,
    rounding: Rounding,
}

#[derive(Default)]
struct Added {
    sum: BigDecimal,
    count: u64,
    /// Only for a median.
    all: Vec<BigDecimal>,
}

impl Aggregate<Added, Option<Stored>> for Adding {
    fn init(&self, _: &mut Context) -> Called<Added> {
        Ok(Added::default())
    }

    fn step(&self, call: &mut Context, added: &mut Added) -> Called<()> {
        let Some(number) = number(call, 0)? else { return Ok(()) };
        added.count += 1;
        added.sum += &number;
        if self.gives == Function::Median {
            added.all.push(number);
        }
        if added.all.len() > MAX_MEDIAN_VALUES {
            return Err(fault(format!("A median may take at most {MAX_MEDIAN_VALUES} values.")));
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, mut added: Option<Added>) -> Called<Option<Stored>> {
        self.value(added.as_mut())
    }
}

impl WindowAggregate<Added, Option<Stored>> for Adding {
    fn value(&self, added: Option<&mut Added>) -> Called<Option<Stored>> {
        let Some(Added { sum, count, all }) = added.filter(|it| it.count > 0) else { return Ok(None) };
        match self.gives {
            Function::Mean => self.rounding.quotient(sum, &(*count).into()),
            Function::Median => {
                all.sort();
                self.rounding.keep(&(&all[(all.len() - 1) / 2] + &all[all.len() / 2]).half())
            }
            _ => self.rounding.keep(sum),
        }
    }

    fn inverse(&self, call: &mut Context, added: &mut Added) -> Called<()> {
        let Some(number) = number(call, 0)? else { return Ok(()) };
        added.count -= 1;
        added.sum -= &number;
        if let Some(at) = added.all.iter().position(|it| *it == number) {
            added.all.remove(at);
        }
        Ok(())
    }
}

/// The one value of several rows, where SQLite would take any. Its second argument is the complaint.
struct Only;

impl Aggregate<Option<Value>, Option<Value>> for Only {
    fn init(&self, _: &mut Context) -> Called<Option<Value>> {
        Ok(None)
    }

    fn step(&self, call: &mut Context, known: &mut Option<Value>) -> Called<()> {
        let own = call.get_raw(0);
        if ValueRef::from(&*known.get_or_insert_with(|| owned(own))) == own {
            Ok(())
        } else {
            Err(fault(call.get::<String>(1)?))
        }
    }

    fn finalize(&self, _: &mut Context, known: Option<Option<Value>>) -> Called<Option<Value>> {
        Ok(known.flatten())
    }
}
