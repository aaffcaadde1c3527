//! Finds times of day in running text, so that 14:30 can vouch for 2:30 pm.

use std::ops::Range;

use crate::text::{Token, tokens};

const NOON: u32 = 12 * 60;

pub(super) struct Time {
    pub(super) span: Range<usize>,
    /// Minutes since midnight. `2:30` has two readings.
    pub(super) readings: Vec<u32>,
}

pub(super) fn find(text: &str) -> Vec<Time> {
    let tokens = tokens(text);
    (0..tokens.len()).filter_map(|at| time_at(&tokens[at..])).collect()
}

fn time_at(tokens: &[Token]) -> Option<Time> {
    let below = |token: &Token, limit: u32| token.text.parse::<u32>().ok().filter(|n| *n < limit);
    let first = tokens.first().filter(|first| first.gap != ":")?;
    let hour = below(first, 24)?;
    let minutes = tokens.get(1).filter(|next| next.gap == ":" && next.text.len() == 2).and_then(|next| below(next, 60));
    let last = usize::from(minutes.is_some());
    let half = tokens.get(last + 1).map(|word| word.text.to_ascii_lowercase());
    let stated = hour * 60 + minutes.unwrap_or(0);
    let readings = match half.as_deref() {
        Some("am") if hour <= 12 => vec![stated % NOON],
        Some("pm") if hour <= 12 => vec![stated % NOON + NOON],
        _ if minutes.is_none() => return None,
        _ if hour < 12 && !first.text.starts_with('0') => vec![stated, stated + NOON],
        _ => vec![stated],
    };
    Some(Time { span: first.span.start..tokens[last].span.end, readings })
}
