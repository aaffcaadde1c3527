//! Today's date, date arithmetic and weekdays.

use chrono::{Local, NaiveDate, TimeDelta};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;

use super::text::dates;
use super::{Bundled, introduction};

#[derive(Deserialize, JsonSchema)]
struct Day {
    /// A date, such as 2031-04-23 or 23 April 2031.
    date: String,
}

#[derive(Deserialize, JsonSchema)]
struct Shift {
    /// The date to count from.
    date: String,
    /// Days to add; negative for an earlier date.
    days: i64,
}

#[derive(Deserialize, JsonSchema)]
struct Span {
    /// The earlier date.
    start: String,
    /// The later date.
    end: String,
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

    /// Give the date a number of days after or before a date.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add_days(&self, Parameters(shift): Parameters<Shift>) -> Result<String, String> {
        let date = read(&shift.date)?;
        TimeDelta::try_days(shift.days)
            .and_then(|days| date.checked_add_signed(days))
            .map(|date| date.to_string())
            .ok_or_else(|| format!("{} days from {date} is outside the calendar.", shift.days))
    }

    /// Count the days from one date to another.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn days_between(&self, Parameters(span): Parameters<Span>) -> Result<String, String> {
        Ok((read(&span.end)? - read(&span.start)?).num_days().to_string())
    }

    /// Give the day of the week of a date.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn weekday(&self, Parameters(day): Parameters<Day>) -> Result<String, String> {
        Ok(read(&day.date)?.format("%A").to_string())
    }
}

#[tool_handler]
impl ServerHandler for Calendar {
    fn get_info(&self) -> ServerConfig {
        introduction(Bundled::Calendar, ServerCapabilities::builder().enable_tools().build())
    }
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
