//! Checks that the tool which the model picked is one for the request.
//!
//! Among options, a small model takes the nearest tool, however far that is. Shown one tool and the
//! request alone, it can tell whether they match.

use anyhow::Result;

use super::chat::Chat;
use super::session::Session;
use crate::decide::Fit;
use crate::decide::pack::Check;
use crate::text::{fill, indent};

/// The cheap check comes first, and a later one only settles what that leaves open.
pub(super) fn passes(session: &mut Session<'_>, checks: &[Check], fit: &Fit, option: &str) -> Result<bool> {
    let (request, Some((tool, is_strict))) = (&fit.request, fit.tools.get(option)) else { return Ok(true) };
    for check in checks.iter().filter(|check| *is_strict || !check.strict) {
        let question = fill(&check.question, &[("request", &indent(request)), ("tool", &indent(tool))]);
        let prompt = Chat::new(&check.instructions, &check.examples).prompt(session.model, &[&question, ""])?;
        session.turn_page();
        let yes = session.weigh(&prompt, &["Yes".into(), "No".into()])?[0];
        session.turn_page();
        if yes >= check.accept || yes < check.reject {
            return Ok(yes >= check.accept);
        }
    }
    Ok(true)
}
