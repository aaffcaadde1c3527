//! The check of an answer, as three small questions on pages of their own.

use anyhow::Result;

use crate::catalog::profile::decider::{DeciderProfile, Stated};
use crate::ground::spelled_like;
use crate::local::alone;
use crate::local::scorer::{Chat, Model};
use crate::text::{fenced, fill, indent, spoken};
use crate::{Request, Topic};

/// The decider's note is one short line, and so no second reading of a longer answer, such as a list.
const MAX_NOTED_BYTES: usize = 400;
const MAX_REQUEST_BYTES: usize = 300;
/// Reading more of the results a third time would take too long.
const MAX_RESULT_BYTES: usize = 2_000;

/// The least of the model's probabilities. Once one is below a half, the rest cannot matter.
pub(super) fn confirms(
    model: &mut Model<'_>,
    profile: &DeciderProfile,
    request: &Request,
    topic: &Topic,
) -> Result<f64> {
    let Topic::Answer { text, stated, note, is_from_prose } = topic else { return Ok(1.0) };
    let (asked, answer, mut yes) = (last_line(request), indent(text), 1.0_f64);
    if let Some((_, found)) = note
        .as_ref()
        .filter(|_| text.len() <= MAX_NOTED_BYTES && text.lines().count() <= 2)
        .and_then(|note| note.split_once("= "))
    {
        // The model cannot tell that 2.2018 and 2.20% are one figure.
        yes = alone::ask(
            model,
            &profile.check,
            &[("request", &asked), ("found", &spelled_like(found, text)), ("answer", &answer)],
        )?;
    }
    // Of several figures, some may rightly be of other things.
    if let ([figure], 0.5..) = (stated.as_slice(), yes) {
        yes = yes.min(alone::ask(model, &profile.figure, &[("request", &asked), ("figure", &indent(figure))])?);
    }
    let steps = request.state()[&request.about().steps_key].as_array().into_iter().flatten();
    let results: Vec<_> = steps.filter_map(|step| step.as_object()?.values().next_back().map(spoken)).collect();
    if *is_from_prose && yes >= 0.5 && results.concat().len() <= MAX_RESULT_BYTES {
        yes = yes.min(is_stated(model, &profile.stated, &asked, &results.join("\n"))?);
    }
    Ok(yes)
}

fn is_stated(model: &mut Model<'_>, words: &Stated, request: &str, results: &str) -> Result<f64> {
    let turns = [&*fill(&words.question, &[("results", &fenced(results.trim())), ("request", request)]), &words.cue];
    let absent = model.chance(&Chat::new(&words.instructions, &words.examples, &turns).alone(), &words.absent)?;
    Ok((1.0 - absent) / (1.0 - absent + absent * words.prior))
}

/// Of a conversation, that is the latest request.
pub(super) fn last_line(request: &Request) -> String {
    let text = spoken(&request.state()[&request.about().request_key]);
    let line = text.trim().lines().next_back().unwrap_or_default();
    line[line.ceil_char_boundary(line.len().saturating_sub(MAX_REQUEST_BYTES))..].to_owned()
}
