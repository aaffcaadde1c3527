//! Answers System One questions with a chat model's own probabilities.

mod briefs;
mod check;
mod fit;
mod gates;
mod page;

use anyhow::{Error, Result};

use self::briefs::Briefing;
use self::page::Page;
use super::alone;
use super::scorer::{Model, Scorer};
use crate::catalog::profile::decider::DeciderProfile;
use crate::decide::{Answer, NONE, Pick};
use crate::run::view::sets::EACH;
use crate::text::indent;
use crate::{Reply, Request, Topic};

pub(super) fn answer(scorer: &mut dyn Scorer, request: &Request) -> Result<Reply> {
    let mut model = Model::new(scorer);
    let (profile, own) = (model.profile(), &request.about().embedded);
    let reply = answer_in_turn(&mut model, request, &profile.decider(own).map_err(Error::msg)?)?;
    let (usage, shown) = model.finish();
    Ok(Reply { usage, shown, profile: Some(profile.name.to_owned()), ..reply })
}

/// Each question costs time, so one whose answer will not be used is skipped.
fn answer_in_turn(model: &mut Model<'_>, request: &Request, profile: &DeciderProfile) -> Result<Reply> {
    let briefing = Briefing::new(profile, request.about());
    let mut page = Page::new(request, &briefing);
    let gated = gates::wanted(model, profile, request)?;
    let mut reply = Reply { note: if gated.is_none() { page.note(model)? } else { None }, ..Reply::default() };
    let mut taken = None;
    for (id, question) in request.questions() {
        let context = request.context(id);
        let has_value =
            |id: &str| matches!(reply.answers.get(id), Some(Answer::Choice { choice, .. }) if choice != NONE);
        let is_each = |id| matches!(reply.answers.get(id), Some(Answer::Choice { choice, .. }) if choice == EACH);
        let pick = match &context.topic {
            _ if context.unless_each.as_ref().is_some_and(is_each) => continue,
            _ if context.branch.is_some() && context.branch != taken => continue,
            Topic::Slot { needs: Some(earlier), .. } if !has_value(earlier) => continue,
            Topic::Action { label } if let Some(wanted) = gated => page.ask_beside(model, question, label, wanted)?,
            Topic::Settled { request, is_of_notes } => {
                yes_or_no(gates::is_settled(model, profile, request, *is_of_notes)?)
            }
            Topic::Done { request, writes } => ask_if_done(model, profile, request, writes)?,
            topic @ Topic::Answer { .. } => yes_or_no(check::confirms(model, profile, request, topic)?),
            topic => page.ask(model, question, topic)?,
        };
        taken.get_or_insert_with(|| pick.choice.clone());
        reply.answers.insert(id.to_owned(), Answer::of(question, pick));
    }
    Ok(reply)
}

fn ask_if_done(model: &mut Model<'_>, profile: &DeciderProfile, request: &str, writes: &[String]) -> Result<Pick> {
    let words = if writes.is_empty() { &profile.done.without_writes } else { &profile.done.after_writes };
    alone::ask(model, words, &[("request", &indent(request)), ("writes", &writes.join("; "))]).map(yes_or_no)
}

fn yes_or_no(yes: f64) -> Pick {
    Pick::likeliest([("yes".to_owned(), yes), ("no".to_owned(), 1.0 - yes)].into())
}
