//! Rebuilds a run from the results that its trace holds, whichever release wrote it.
//!
//! Finished steps are facts, and are taken as they stand. Only the step that was under way goes through
//! today's loop, which gets the recorded replies for as long as it asks what they answer.

use std::collections::HashSet;

use super::replay::Replay;
use super::view::WRITE;
use super::view::history::Attempt;
use super::view::questions::ACTION;
use super::{Phase, Run};
use crate::catalog::Slot;
use crate::record::{Event, Outcome, Record, Start};
use crate::tools::{Call, Item};

/// `None` if the trace ends before its servers were up. The run holds any events that the trace still lacks.
pub(crate) fn rebuild(start: &Start, records: &[Record]) -> Result<Option<Run>, String> {
    let (finished, under_way) = records.split_at(finished_records(records));
    let (mut replay, mut latest) = (Replay::new(start), Latest::default());
    for (number, Record { event, .. }) in (1..).zip(finished) {
        latest.note(event);
        take_fact(&mut replay, &mut latest, event).map_err(|cause| format!("record {number}: {cause}"))?;
    }
    if let Some(run) = &mut replay.run {
        run.events.clear();
        if !is_amid_a_set(run) {
            run.phase = run.next_step();
        }
    }
    let mut is_following = true;
    for Record { event, .. } in under_way {
        latest.note(event);
        match (event, &mut replay.run) {
            (Event::Summary(summary), Some(run)) if !summary.status.may_go_on() => {
                run.phase = Phase::Done(Outcome::of(summary));
                replay.expected.clear();
            }
            (Event::Resume(resume), Some(run)) => {
                if resume.in_doubt && !is_following {
                    latest.take_as_sent(run);
                }
                replay.resume = Some(resume);
                replay.expected.clear();
            }
            // Its notes are not in the trace, so that part is read again.
            (Event::WriterCall { .. }, Some(Run { phase: Phase::Noting(_), .. })) => {}
            (Event::Setup { .. }, _) => {
                is_following |= replay.resume.is_some();
                replay.take(event)?;
            }
            _ if is_following => {
                is_following = replay.take(event).is_ok();
                if let (false, Some(run)) = (is_following, &mut replay.run) {
                    run.cut_set(false);
                    run.phase = run.begin_again();
                    replay.expected.clear();
                }
            }
            _ => {}
        }
    }
    let Some(mut run) = replay.run else { return Ok(None) };
    if !is_following && crate::trace::is_in_doubt(start, records) {
        latest.take_as_sent(&mut run);
    }
    run.events = replay.expected.into();
    Ok(Some(run))
}

/// How many records lead up to the last result, notes, setback or new turn.
fn finished_records(records: &[Record]) -> usize {
    let (mut count, mut has_reply) = (0, false);
    for (number, record) in (1..).zip(records) {
        match &record.event {
            Event::Observation(_) | Event::Notes(_) | Event::Setback { .. } => count = number,
            Event::Resume(resume) => has_reply = resume.reply.is_some(),
            Event::Setup { .. } if std::mem::take(&mut has_reply) => count = number,
            _ => {}
        }
    }
    count
}

fn take_fact<'a>(replay: &mut Replay<'a>, latest: &mut Latest, event: &'a Event) -> Result<(), String> {
    if let Event::Setup { .. } = event {
        let (catalog, menu, budgets) = replay.tools_of(event)?;
        let run =
            replay.run.get_or_insert_with(|| Run::new(replay.start, catalog.clone(), menu.clone(), budgets.clone()));
        let Some(resume) = replay.resume.take() else {
            if !run.knows(&menu) && is_amid_a_set(run) {
                run.relisted(catalog, menu);
            } else {
                run.view.equip(catalog, menu);
            }
            return Ok(());
        };
        if resume.in_doubt {
            latest.take_as_sent(run);
        }
        run.cut_set(resume.in_doubt);
        run.take_up(resume, catalog, menu, budgets);
        return Ok(());
    }
    match (event, &mut replay.run) {
        (Event::Resume(resume), _) => replay.resume = Some(resume),
        (Event::Sending(_), Some(run)) => latest.take_as_sent(run),
        (Event::Observation(seen), Some(run)) if latest.sending.take().is_some() => run.observed(seen.output()),
        (Event::Observation(seen), Some(run)) if run.view.menu.actions.contains_key(&seen.call.action) => {
            run.add_result(latest.attempt(run, &seen.call), seen.output());
        }
        (Event::Observation(_), _) => return Err("its tool is in no `setup`. A baseline's trace has none".into()),
        (Event::Notes(noted), Some(run)) => run.view.history.add_notes(noted.clone()),
        (Event::Setback { action, problem, .. }, Some(run)) => {
            let bare = Call { action: action.clone(), arguments: Default::default() };
            let call = latest.proposal.clone().filter(|call| call.action == *action).unwrap_or(bare);
            let (attempt, sent) = (latest.attempt(run, &call), &run.view.changes.sent);
            let rest: Vec<_> =
                latest.set.iter().filter(|it| it.call.action == *action && !sent.contains(&it.call)).cloned().collect();
            run.add_setback(if rest.is_empty() { attempt } else { attempt.over(&rest) }, problem.clone());
        }
        (Event::WriterCall { outcome, .. }, Some(run)) => {
            run.step.last_draft = outcome.reply().map(|draft| draft.content().unwrap_or_default().to_owned());
        }
        (Event::Summary(summary), Some(run)) if !is_amid_a_set(run) => run.phase = Phase::Done(Outcome::of(summary)),
        _ => {}
    }
    Ok(())
}

fn is_amid_a_set(run: &Run) -> bool {
    matches!(&run.phase, Phase::Executing(Attempt { series: Some(series), .. }) if !series.outputs.is_empty())
}

/// What the records say of the latest attempt.
#[derive(Default)]
struct Latest {
    note: Option<String>,
    /// The questions, as `SERVER.TOOL:SLOT`, at which the decider picked the value itself.
    picked: HashSet<String>,
    proposal: Option<Call>,
    set: Vec<Item>,
    /// The call of that set which has gone out, and has no result yet.
    sending: Option<Call>,
}

impl Latest {
    fn note(&mut self, event: &Event) {
        match event {
            Event::Decision { question, note, .. } if question == ACTION => {
                *self = Self { note: note.clone(), ..Self::default() };
            }
            Event::Decision { question, pick, .. } if pick.choice != WRITE => {
                self.picked.insert(question.clone());
            }
            Event::Proposal(call) => self.proposal = Some(call.clone()),
            Event::Set { items } => self.set.clone_from(items),
            Event::Sending(call) => self.sending = Some(call.clone()),
            _ => {}
        }
    }

    fn attempt(&self, run: &Run, call: &Call) -> Attempt {
        let mut attempt = Attempt { call: call.clone(), ..run.view.attempt(&call.action, self.note.clone()) };
        let is_written = |(name, slot): &(&String, &Slot)| {
            slot.field().is_some() && !self.picked.contains(&format!("{}:{name}", call.action))
        };
        let each = attempt.recipe().and_then(|recipe| recipe.each.as_ref()).filter(|_| !self.set.is_empty());
        let is_written =
            |it: &(&String, &Slot)| is_written(it) && !each.is_some_and(|each| each.arguments.contains_key(it.0));
        let slots = attempt.recipe().into_iter().flat_map(|recipe| &recipe.slots);
        attempt.written = slots.filter(is_written).map(|(name, _)| name.clone()).collect();
        attempt
    }

    /// Leaves the run where it was when its write went unanswered.
    fn take_as_sent(&self, run: &mut Run) {
        let at = self.set.iter().position(|item| Some(&item.call) == self.sending.as_ref());
        match (at, &self.proposal) {
            (Some(_), _) if is_amid_a_set(run) => {}
            (Some(at), _) => run.phase = Phase::Executing(self.attempt(run, &self.set[at].call).over(&self.set[at..])),
            (None, Some(call)) => run.phase = Phase::Executing(self.attempt(run, call)),
            (None, None) => {}
        }
    }
}
