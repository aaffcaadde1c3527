//! Finds times of day in running text, so that 14:30 can vouch for 2:30 pm.

use std::ops::Range;

use crate::text::{Token, tokens};

const NOON: u32 = 12 * 60;

pub(super) struct Time {
    pub(super) span: Range<usize>,
    /// Minutes since midnight. `2:30` has two readings.
    pub(super) readings: Vec<u32>,
    /// Whether it has am or pm.
    pub(super) names_half: bool,
}

/// With `takes_points`, 14.30 may be a time too.
pub(super) fn find(text: &str, takes_points: bool) -> Vec<Time> {
    let tokens = tokens(text);
    (0..tokens.len()).filter_map(|at| time_at(&tokens[at..], takes_points)).collect()
}

fn time_at(tokens: &[Token], takes_points: bool) -> Option<Time> {
    let below = |token: &Token, limit: u32| token.text.parse::<u32>().ok().filter(|n| *n < limit);
    let first = tokens.first().filter(|first| ![":", "."].contains(&first.gap))?;
    let hour = below(first, 24)?;
    let says_time = tokens.get(2).is_some_and(|word| ["uhr", "am", "pm"].contains(&&*word.text.to_ascii_lowercase()));
    if let [_, h, minutes, ..] = tokens
        && h.text == "h"
        && [h.gap, minutes.gap] == ["", ""]
    {
        return Some(Time {
            span: first.span.start..minutes.span.end,
            readings: vec![hour * 60 + below(minutes, 60)?],
            names_half: false,
        });
    }
    let is_minutes =
        |next: &&Token| next.text.len() == 2 && (next.gap == ":" || (next.gap == "." && (takes_points || says_time)));
    let minutes = tokens.get(1).filter(is_minutes).and_then(|next| below(next, 60));
    let last = usize::from(minutes.is_some());
    let dotted =
        tokens.get(last + 2).filter(|word| word.gap == "." && word.text.eq_ignore_ascii_case("m")).map_or("", |_| "m");
    let half = tokens.get(last + 1).map(|word| word.text.to_ascii_lowercase() + dotted);
    // "3 am Montag" is German.
    let is_german = minutes.is_none()
        && half.as_deref() == Some("am")
        && tokens.get(2).is_some_and(|it| it.gap == " " && !it.text.starts_with(char::is_lowercase));
    let names_half = hour <= 12 && !is_german && matches!(half.as_deref(), Some("am" | "pm"));
    let stated = hour * 60 + minutes.unwrap_or(0);
    let readings = match half.as_deref() {
        Some("am") if hour <= 12 => vec![stated % NOON],
        Some("pm") if hour <= 12 => vec![stated % NOON + NOON],
        Some("uhr") if minutes.is_none() => vec![stated],
        // The first of "2-4 pm".
        _ if minutes.is_none()
            && hour <= 12
            && matches!(tokens, [_, end, half, ..] if ["-", "–"].contains(&end.gap) && ["am", "pm"].contains(&&*half.text.to_ascii_lowercase())) =>
        {
            vec![stated % NOON, stated % NOON + NOON]
        }
        _ if minutes.is_none() => return None,
        _ if hour < 12 && !first.text.starts_with('0') => vec![stated, stated + NOON],
        _ => vec![stated],
    };
    Some(Time { span: first.span.start..tokens[last].span.end, readings, names_half })
}
