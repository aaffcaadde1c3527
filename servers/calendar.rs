//! Today's date, date arithmetic and weekdays.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chrono::{Datelike, Local, Months, NaiveDate, TimeDelta};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};

use super::{Bundled, introduction};
use crate::text::dates;

#[derive(Deserialize, JsonSchema)]
struct Day {
    /// A date, such as 2031-04-23 or 23 April 2031.
    date: String,
}

#[derive(Deserialize, JsonSchema)]
struct Shift {
    /// The date to count from.
    date: String,
    /// How many of the unit to add; negative for an earlier date.
    days: i64,
    #[serde(default)]
    unit: Unit,
    /// Dates that are no working days. None is known otherwise.
    #[serde(default)]
    holidays: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Span {
    /// The earlier date.
    start: String,
    /// The later date.
    end: String,
    #[serde(default)]
    unit: Unit,
    /// Dates that are no working days. None is known otherwise.
    #[serde(default)]
    holidays: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Unit {
    #[default]
    Days,
    #[serde(rename = "working days")]
    WorkingDays,
    Months,
    Years,
}

#[derive(Clone)]
pub(super) struct Calendar;

#[tool_router]
impl Calendar {
    /// Give today's date.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn today(&self) -> String {
        Local::now().date_naive().to_string()
    }

    /// Give the date a number of days, working days, months or years after or before a date.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add_days(&self, Parameters(shift): Parameters<Shift>) -> Result<String, String> {
        let (date, count) = (read(&shift.date)?, shift.days);
        let moved = match shift.unit {
            Unit::Days => TimeDelta::try_days(count).and_then(|days| date.checked_add_signed(days)),
            Unit::WorkingDays => add_working_days_around(date, count, &holidays(&shift.holidays)?),
            Unit::Months => add_months(date, count),
            Unit::Years => add_months(date, count.saturating_mul(12)),
        };
        moved
            .map(|date| date.to_string())
            .ok_or_else(|| format!("A step of {count} from {date} is outside the calendar."))
    }

    /// Count the days, working days, months or years from one date to another.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn days_between(&self, Parameters(span): Parameters<Span>) -> Result<String, String> {
        let (start, end) = (read(&span.start)?, read(&span.end)?);
        let (sign, first, last) = if start <= end { ("", start, end) } else { ("-", end, start) };
        let count = match span.unit {
            Unit::Days => (last - first).num_days().to_string(),
            Unit::WorkingDays => {
                let holidays = holidays(&span.holidays)?;
                let lost = holidays.iter().filter(|day| first < **day && **day <= last).count() as i64;
                match working_days_until(last) - working_days_until(first) - lost {
                    // People count both ways.
                    count if is_working_day(first) && !holidays.contains(&first) => {
                        format!("{count} ({} with the first day)", count + 1)
                    }
                    count => count.to_string(),
                }
            }
            Unit::Months => whole_periods(first, last, 1),
            Unit::Years => whole_periods(first, last, 12),
        };
        Ok(format!("{sign}{count}"))
    }

    /// Give the day of the week of a date.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn weekday(&self, Parameters(day): Parameters<Day>) -> Result<String, String> {
        Ok(read(&day.date)?.format("%A").to_string())
    }
}

static TOOLS: LazyLock<ToolRouter<Calendar>> = LazyLock::new(Calendar::tool_router);

#[tool_handler(router = TOOLS)]
impl ServerHandler for Calendar {
    fn get_info(&self) -> ServerConfig {
        introduction(Bundled::Calendar, ServerCapabilities::builder().enable_tools().build())
    }
}

/// A day that the new month lacks becomes its last.
fn add_months(date: NaiveDate, count: i64) -> Option<NaiveDate> {
    let months = Months::new(count.unsigned_abs().try_into().ok()?);
    if count < 0 { date.checked_sub_months(months) } else { date.checked_add_months(months) }
}

/// How many periods of `months` fit between two dates, and the days that are left.
fn whole_periods(first: NaiveDate, last: NaiveDate, months: i64) -> String {
    let month = |date: NaiveDate| i64::from(date.year()) * 12 + i64::from(date.month());
    let left = |count: i64| add_months(first, count * months).map_or(0, |reached| (last - reached).num_days());
    let most = (month(last) - month(first)) / months;
    let count = most - i64::from(left(most) < 0);
    match left(count) {
        0 => count.to_string(),
        1 => format!("{count} (and 1 day)"),
        days => format!("{count} (and {days} days)"),
    }
}

fn is_working_day(date: NaiveDate) -> bool {
    date.weekday().number_from_monday() <= 5
}

/// The working days of the common era, which began on a Monday, up to and with `date`.
fn working_days_until(date: NaiveDate) -> i64 {
    let days = i64::from(date.num_days_from_ce());
    days.div_euclid(7) * 5 + days.rem_euclid(7).min(5)
}

fn add_working_days(date: NaiveDate, count: i64) -> Option<NaiveDate> {
    if count == 0 {
        return Some(date);
    }
    // Going back from a weekend, Friday is the first step.
    let start = working_days_until(date) + i64::from(count < 0 && !is_working_day(date));
    let before = start.checked_add(count)?.checked_sub(1)?;
    let days = before.div_euclid(5).checked_mul(7)?.checked_add(before.rem_euclid(5) + 1)?;
    NaiveDate::from_num_days_from_ce_opt(days.try_into().ok()?)
}

/// Each holiday on the way costs one more working day.
fn add_working_days_around(date: NaiveDate, count: i64, holidays: &BTreeSet<NaiveDate>) -> Option<NaiveDate> {
    let mut end = add_working_days(date, count)?;
    let mut ahead: Vec<_> = holidays.iter().filter(|day| (**day).cmp(&date) == count.cmp(&0) && count != 0).collect();
    ahead.sort_by_key(|day| (**day - date).abs());
    for holiday in ahead {
        if (*holiday - date).abs() <= (end - date).abs() {
            end = add_working_days(end, count.signum())?;
        }
    }
    Some(end)
}

/// Those that fall on a weekday.
fn holidays(dates: &[String]) -> Result<BTreeSet<NaiveDate>, String> {
    dates.iter().map(|text| read(text)).filter(|day| day.as_ref().map_or(true, |day| is_working_day(*day))).collect()
}

fn read(text: &str) -> Result<NaiveDate, String> {
    let mentions = dates::find(text);
    let [mention] = mentions.as_slice() else {
        return Err(format!("\"{text}\" is not one date. Write it as 2031-04-23 or 23 April 2031."));
    };
    let whole = |day: dates::Day| day.date().ok_or_else(|| format!("\"{text}\" has no year. Add the year."));
    let date = whole(mention.day)?;
    match mention.other_reading {
        None => Ok(date),
        Some(other) => Err(format!(
            "\"{text}\" is ambiguous: it may be {} or {}. Write the month as a word.",
            date.format("%-d %B %Y"),
            whole(other)?.format("%-d %B %Y"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holiday_is_no_working_day() {
        let day = |n| NaiveDate::from_ymd_opt(2031, 12, n).unwrap();
        let holidays = holidays(&["2031-12-25", "26 December 2031", "2031-12-27"].map(String::from)).unwrap();
        for (start, count, end) in [(22, 2, 24), (22, 3, 29), (29, -1, 24), (25, 1, 29), (25, 0, 25)] {
            assert_eq!(add_working_days_around(day(start), count, &holidays), Some(day(end)));
        }
    }

    #[test]
    fn working_days_agree_with_counting_one_by_one() {
        for date in NaiveDate::from_ymd_opt(2031, 12, 22).unwrap().iter_days().take(14) {
            let later = date.iter_days().skip(1).filter(|day| is_working_day(*day));
            let earlier =
                std::iter::successors(date.pred_opt(), NaiveDate::pred_opt).filter(|day| is_working_day(*day));
            for (count, (later, earlier)) in (1..=16).zip(later.zip(earlier)) {
                assert_eq!(
                    (add_working_days(date, count), add_working_days(date, -count)),
                    (Some(later), Some(earlier))
                );
                assert_eq!(working_days_until(later) - working_days_until(date), count);
            }
        }
    }
}
