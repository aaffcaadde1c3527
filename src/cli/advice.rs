//! What to do about a stop or an error, in the command's own terms. The library names no flag.

use crate::Reason;

pub(super) fn advice(reason: Option<Reason>) -> Option<&'static str> {
    Some(match reason? {
        Reason::StepLimit => "Raise --max-steps.",
        Reason::TimeLimit => "Raise --timeout.",
        Reason::Doubt => "Be more specific, or lower --min-confidence.",
        Reason::NoConsent => {
            "To be asked, run it with stdin and stderr on a terminal, through `jevex resume` if it has a trace. \
             With --allow SERVER.TOOL, that tool may write your own values unattended."
        }
        Reason::Documents => "Name a folder with --documents DIR.",
        Reason::Denial => "`jevex tools` lists them.",
        Reason::MissingServer => "Give its --mcp-config again.",
        Reason::NoRecipes => {
            "Add --auto-recipes, or review what `jevex catalog draft SERVER` prints with the same --mcp-config."
        }
        Reason::Outdated => "`jevex catalog draft SERVER --update` shows how, and brings the recipe up to date.",
        _ => return None,
    })
}

pub(super) fn with_advice(text: &str, reason: Option<Reason>) -> String {
    advice(reason).map_or_else(|| text.to_owned(), |advice| format!("{text} {advice}"))
}
