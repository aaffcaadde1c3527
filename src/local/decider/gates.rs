//! Rare actions, each of which is asked about on a page of its own. In a brief they would cost every run their examples.

use anyhow::Result;
use serde_json::Value;

use crate::Request;
use crate::catalog::profile::decider::DeciderProfile;
use crate::local::alone;
use crate::local::scorer::Model;
use crate::run::view::questions::{ACTION, READ_THROUGH};
use crate::text::{indent, shorten};

const MAX_REQUEST_BYTES: usize = 600;

/// The first such action on offer that the model wants, with its probability.
pub(super) fn wanted<'a>(
    model: &mut Model<'_>,
    profile: &'a DeciderProfile,
    request: &Request,
) -> Result<Option<(&'a str, f64)>> {
    let options = request.questions.get(ACTION).map(|question| question.options()).unwrap_or_default();
    for key in profile.gates.keys().filter(|key| options.contains(&key.as_str())) {
        let yes = wants(model, profile, key, &super::check::last_line(request))?;
        if yes >= 0.5 {
            return Ok(Some((key, yes)));
        }
    }
    Ok(None)
}

/// Passages settle a request unless it wants a text read through.
pub(super) fn is_settled(
    model: &mut Model<'_>,
    profile: &DeciderProfile,
    request: &str,
    is_of_notes: bool,
) -> Result<f64> {
    match is_of_notes {
        true => {
            let gist = model.profile().writer(&Value::Null).map_err(anyhow::Error::msg)?.notes.gist;
            alone::ask(model, &gist, &[("request", &indent(&shorten(request, MAX_REQUEST_BYTES)))])
        }
        false => Ok(1.0 - wants(model, profile, READ_THROUGH, request)?),
    }
}

fn wants(model: &mut Model<'_>, profile: &DeciderProfile, key: &str, request: &str) -> Result<f64> {
    let request = indent(&shorten(request, MAX_REQUEST_BYTES));
    profile.gates.get(key).map_or(Ok(0.0), |gate| alone::ask(model, gate, &[("request", &request)]))
}
