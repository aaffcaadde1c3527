//! Gives the writer its assignments, and checks what comes back.

use serde_json::Value;

use super::view::history::Attempt;
use super::{Next, Phase, Run};
use crate::ModelError;
use crate::catalog::Misfit;
use crate::ground::{Evidence, Fault, names_a_place};
use crate::record::{Event, Outcome, Problem, Status};
use crate::text::fill;
use crate::write::{Assignment, Draft, Field, Repair, SECOND_TRY_TOKENS, Task, Unusable, values};

impl Run {
    pub(super) fn write_values(&self, attempt: Attempt) -> Phase {
        let phrases = &self.view.catalog.writer.repairs;
        let latest = self.view.history.setbacks().next();
        let same_action = latest.filter(|(failed, _)| failed.call.action == attempt.call.action);
        let phrase = same_action.map(|(_, problem)| match problem {
            Problem::UngroundedValue | Problem::AmbiguousDate(_) => &phrases.ungrounded_value,
            Problem::Rejected | Problem::Declined | Problem::Missing(_) | Problem::Changed => &phrases.unsuitable,
            _ => &phrases.form,
        });
        let phrase =
            phrase.map(|phrase| self.step.complaint.iter().chain([phrase]).cloned().collect::<Vec<_>>().join(" "));
        let mut assignment = self.view.assignment_for(Task::Values(self.view.fields(&attempt)), &attempt);
        assignment.repair = self.step.last_draft.as_ref().zip(phrase).map(|(text, phrase)| Repair::new(text, &phrase));
        Phase::Writing { assignment, attempt }
    }

    pub(super) fn write_prose(&self, task: Task, attempt: Attempt) -> Next {
        let failed_already = |(failed, problem): (&Attempt, &Problem)| {
            failed.call.action == attempt.call.action && *problem == Problem::UngroundedText
        };
        let why = "the writer's text held a figure, name, quotation or link that the results do not.";
        if !self.view.history.setbacks().any(failed_already) {
            let repair = self.step.unconfirmed.clone().filter(|_| matches!(task, Task::Answer));
            let mut assignment = Assignment { repair, ..self.view.assignment(task) };
            if let (Task::Answer, Some(form)) = (&assignment.task, &self.view.form) {
                assignment.task = Task::Record(form.fields.clone());
            }
            return Ok(Phase::Writing { assignment, attempt });
        }
        // One more step might have given that figure.
        Err(if self.view.at_step_limit() { self.out_of_steps() } else { self.stop(Status::Ungrounded, why) })
    }

    /// Takes the reply to the text that was needed.
    pub(crate) fn written(&mut self, draft: Result<Draft, ModelError>) {
        let (mut assignment, attempt) = match self.phase.clone() {
            Phase::Writing { assignment, attempt } => (assignment, attempt),
            Phase::Noting(wave) => return self.phase = self.noted(wave, draft),
            _ => return,
        };
        self.events.push(Event::writer_call(&assignment, &draft));
        self.phase = match draft {
            Ok(draft) => self.check_draft(assignment, attempt, &draft),
            Err(error) => match self.shrink(&error, "writer", self.view.budgets.writer) {
                Ok(budget) => {
                    self.view.budgets.writer = budget;
                    assignment.material = self.view.assignment_for(assignment.task.clone(), &attempt).material;
                    Phase::Writing { assignment, attempt }
                }
                Err(stop) => Phase::Done(stop),
            },
        };
    }

    fn check_draft(&mut self, mut assignment: Assignment, attempt: Attempt, draft: &Draft) -> Phase {
        // A tool call names a tool, so it is never shown back to the writer.
        self.step.last_draft = Some(draft.content().unwrap_or_default().to_owned());
        match (draft.content(), &assignment.task) {
            (Ok(text), Task::Values(fields)) => self.take_values(text, fields, &assignment, attempt),
            (Ok(text), Task::Record(_)) => self.take_record(text, assignment, attempt),
            (Ok(text), _) => self.take_prose(text, assignment, attempt),
            (Err(Unusable::ToolCall), _) => self.set_back(attempt, Problem::ToolCall, None),
            (Err(Unusable::Unsure), _) => {
                self.step.last_pick = None;
                let why = "the writer read the request in ways that disagree. Say more exactly what you mean.";
                Phase::Done(
                    self.unfinished()
                        .unwrap_or_else(|| self.stop(Status::Uncertain, why).because(crate::Reason::Doubt)),
                )
            }
            (Err(Unusable::StrayReasoning), _) => {
                self.set_back(attempt, Problem::InvalidValue, Some("it holds a stray think tag".into()))
            }
            (Err(Unusable::Short), _) if assignment.max_tokens < SECOND_TRY_TOKENS => {
                assignment.max_tokens = SECOND_TRY_TOKENS;
                Phase::Writing { assignment, attempt }
            }
            (Err(Unusable::Short), _) => {
                let why = format!(
                    "the writer's reply was empty or cut off, even with room for {SECOND_TRY_TOKENS} tokens. \
                     Ask for less, or use a model that reasons less."
                );
                Phase::Done(self.stop(Status::Limit, &why))
            }
        }
    }

    fn take_values(&mut self, text: &str, fields: &[Field], assignment: &Assignment, mut attempt: Attempt) -> Phase {
        let values = match values::parse(text, fields) {
            Ok(values) => values,
            Err(cause) => return self.set_back(attempt, Problem::InvalidValue, Some(cause)),
        };
        let evidence = Evidence::of(assignment);
        let mut fault = None;
        for ((name, field), written) in attempt.written.clone().into_iter().zip(fields).zip(values) {
            let given = written.clone().and_then(|value| evidence.given(field, value));
            let default = attempt.action.as_ref().and_then(|action| action.parameters.get(&name)?.default.as_ref());
            if written != given && written.as_ref() != default {
                attempt.is_trimmed |=
                    !written.as_ref().and_then(Value::as_str).is_some_and(|it| evidence.is_placeholder(it));
                self.notice(format!(
                    "part or all of what the writer put for `{name}` is left out, since nobody gave it"
                ));
            }
            let mut value = match (given.or(field.default.clone()), default) {
                (Some(value), _) => value,
                _ if field.local && self.is_of_a_place() => {
                    return self.set_back(attempt, Problem::Missing(name), None);
                }
                _ if field.optional => continue,
                _ if field.nullable => Value::Null,
                (None, Some(default)) => default.clone(),
                (None, None) => return self.set_back(attempt, Problem::Missing(name), None),
            };
            if field.grounded && !value.is_null() {
                fault = fault.or(evidence.check_value(field, &value).err());
            }
            if let Value::String(text) = &mut value {
                text.push_str(&field.suffix);
            }
            attempt.call.arguments.insert(name, value);
        }
        self.view.keep_form(&mut attempt);
        // Code has figures of its own, so after one retry a person decides.
        if self.view.history.failures(&attempt.call.action, &Problem::UngroundedValue) == 0 {
            fault = fault.or_else(|| self.view.fault_in_file(&attempt));
        }
        let Some(fault) = fault else { return self.propose(attempt) };
        let complaint = self.complaint(&fault);
        let next = match fault {
            Fault::AmbiguousDate(date) => self.set_back(attempt, Problem::AmbiguousDate(date), None),
            Fault::Ungrounded(figure) | Fault::Misread { written: figure, .. } => {
                self.set_back(attempt, Problem::UngroundedValue, Some(figure))
            }
            Fault::Malformed(cause) => self.set_back(attempt, Problem::InvalidValue, Some(cause)),
        };
        self.step.complaint = Some(complaint);
        next
    }

    /// Whether the request names a place, and the user has yet to be asked about it.
    fn is_of_a_place(&self) -> bool {
        names_a_place(&self.view.conversation.present_request()) && !self.view.conversation.was_asked()
    }

    fn complaint(&self, fault: &Fault) -> String {
        let phrases = &self.view.catalog.writer.repairs;
        match fault {
            Fault::Ungrounded(figure) | Fault::AmbiguousDate(figure) => fill(&phrases.not_given, &[("figure", figure)]),
            Fault::Misread { written, given } => fill(&phrases.misread, &[("figure", written), ("given", given)]),
            Fault::Malformed(cause) => cause.clone(),
        }
    }

    /// An answer in the shape of the user's schema. Once it has that shape, it is checked as any other is.
    fn take_record(&mut self, text: &str, mut assignment: Assignment, attempt: Attempt) -> Phase {
        let Some(form) = &self.view.form else { return self.take_prose(text, assignment, attempt) };
        match values::parse(text, &form.fields).map_err(Misfit::Invalid).and_then(|values| form.filled(values)) {
            Ok(value) => self.take_prose(&value.to_string(), assignment, attempt),
            Err(Misfit::Missing(label)) => self.set_back(attempt, Problem::Missing(label), None),
            Err(Misfit::Invalid(cause)) if assignment.repair.is_some() => {
                self.set_back(attempt, Problem::InvalidValue, Some(cause))
            }
            Err(Misfit::Invalid(cause)) => {
                assignment.repair =
                    Some(Repair::new(text, &format!("{cause} {}", self.view.catalog.writer.repairs.form)));
                Phase::Writing { assignment, attempt }
            }
        }
    }

    fn take_prose(&mut self, text: &str, mut assignment: Assignment, attempt: Attempt) -> Phase {
        let is_question = matches!(assignment.task, Task::Clarify(_));
        // Marks around a whole question do not make it a quotation.
        let bare = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let text = bare.filter(|bare| is_question && !bare.contains('"')).unwrap_or(text);
        let fault = match Evidence::of(&assignment).check_text(text) {
            // A question may well offer both readings of a date.
            Err(fault) if !(is_question && matches!(fault, Fault::AmbiguousDate(_))) => fault,
            _ if is_question => {
                return Phase::Done(Outcome {
                    sources: self.view.history.sources(),
                    ..Outcome::new(Status::Clarify, text)
                });
            }
            _ => return self.conclude(text, attempt),
        };
        let complaint = self.complaint(&fault);
        let figure = fault.into_words();
        if assignment.repair.is_some() {
            return self.set_back(attempt, Problem::UngroundedText, Some(figure));
        }
        self.notice(format!("\"{figure}\" is not in the request or the results, so the text is written again"));
        assignment.repair =
            Some(Repair::new(text, &format!("{complaint} {}", self.view.catalog.writer.repairs.ungrounded_text)));
        Phase::Writing { assignment, attempt }
    }
}
