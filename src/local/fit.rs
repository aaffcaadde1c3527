//! Checks that the tool which the model picked is one for the request.
//!
//! Among options, a small model takes the nearest tool, however far that is. Shown one tool and the
//! request alone, it can tell whether they match.

use anyhow::Result;
use indexmap::IndexMap;

use super::chat::Chat;
use super::session::Session;
use crate::decide::pack::Check;
use crate::decide::{Fit, Pick};
use crate::text::{fill, indent};

const MAX_CHECKED: usize = 3;
/// A less likely option does not inherit the choice.
const MIN_HEIR: f64 = 0.05;

/// Takes the probability from the leading tools that do not fit, and gives it to the next option or the way out.
pub(super) fn apply(
    session: &mut Session<'_>,
    checks: &[Check],
    fit: &Fit,
    probabilities: &mut IndexMap<String, f64>,
) -> Result<()> {
    let (pick, mut freed, mut heir) = (Pick::likeliest(probabilities.clone()), 0.0, &*fit.way_out);
    for (at, (key, p)) in pick.best(MAX_CHECKED).into_iter().enumerate() {
        if at > 0 && p < MIN_HEIR {
            break;
        }
        match fit.tools.get(key) {
            Some(tool) if !fits(session, checks, &fit.request, tool)? => {
                freed += probabilities.insert(key.into(), 0.0).unwrap_or(p)
            }
            _ => {
                heir = key;
                break;
            }
        }
    }
    probabilities.get_mut(heir).into_iter().for_each(|p| *p += freed);
    Ok(())
}

/// The cheap check comes first, and a later one only settles what that leaves open.
fn fits(
    session: &mut Session<'_>,
    checks: &[Check],
    request: &str,
    (tool, is_strict): &(String, bool),
) -> Result<bool> {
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
