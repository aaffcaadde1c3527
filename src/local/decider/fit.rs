//! Checks that the tool which the model picked is one for the request.
//!
//! Among options, a small model takes the nearest tool, however far that is. Shown one tool and the
//! request alone, it can tell whether they match.

use anyhow::Result;
use indexmap::IndexMap;

use crate::catalog::profile::decider::Check;
use crate::decide::{Pick, UNSUPPORTED};
use crate::local::scorer::{Chat, Model};
use crate::text::{fill, indent, spoken};
use crate::{ActionInfo, Request};

const MAX_MISFITS: usize = 3;

/// Has the model `weigh` the options, and again without each leading tool that it then finds unfit.
/// The ways to end the run always stay.
pub(super) fn choose(
    model: &mut Model<'_>,
    request: &Request,
    checks: &[Check],
    mut options: Vec<String>,
    weigh: impl Fn(&mut Model<'_>, &[String]) -> Result<Pick>,
) -> Result<Pick> {
    let tool = |key: &str| request.about().actions.iter().find(|action| action.key == key && !action.ends);
    let first = weigh(model, &options)?;
    let (mut pick, mut misfits) = (first.clone(), Vec::new());
    while let Some(leader) = tool(&pick.choice) {
        // A read that needs no value may be a first look around, but it gains nothing by another tool's failure.
        let is_spared = !leader.writes && !leader.takes_values && misfits.is_empty();
        if is_spared || passes(model, request, checks, leader)? {
            break;
        }
        options.retain(|key| *key != leader.key);
        misfits.push(&leader.key);
        if misfits.len() == MAX_MISFITS || options.iter().all(|key| tool(key).is_none()) {
            return Ok(nothing_fits(first.probabilities, &misfits));
        }
        pick = weigh(model, &options)?;
    }
    Ok(pick)
}

/// The model has said which tools are nearest, and that they do not do it. So their weight is that of `unsupported`.
fn nothing_fits(mut probabilities: IndexMap<String, f64>, misfits: &[&String]) -> Pick {
    let freed: f64 = misfits.iter().filter_map(|key| probabilities.shift_remove(*key)).sum();
    *probabilities.entry(UNSUPPORTED.to_owned()).or_default() += freed;
    Pick::likeliest(probabilities)
}

/// The cheap check comes first, and a later one only settles what that leaves open.
fn passes(model: &mut Model<'_>, request: &Request, checks: &[Check], tool: &ActionInfo) -> Result<bool> {
    let about = request.about();
    let tools: Vec<_> = about.actions.iter().filter(|action| !action.ends).collect();
    let is_strict = tools.len() == 1 || (tool.writes && tools.iter().any(|other| !other.writes));
    let wish = indent(&spoken(&request.state()[&about.request_key]));
    for check in checks.iter().filter(|check| is_strict || !check.strict) {
        let question = fill(&check.question, &[("request", &wish), ("tool", &indent(&tool.description))]);
        let turns = [&*question, ""];
        let chat = Chat::new(&check.instructions, &check.examples, &turns).alone();
        let yes = model.weigh(&chat, &["Yes".into(), "No".into()])?[0];
        if yes >= check.accept || yes < check.reject {
            return Ok(yes >= check.accept);
        }
    }
    Ok(true)
}
