//! Turns a trace into a case that needs no server.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::calls::Wanted;
use super::recorded::{Answered, Recorded};
use super::values::Table;
use crate::Status;
use crate::catalog::LIST_QUERY;
use crate::record::{Event, Observation, Record, Start};
use crate::servers::Bundled;
use crate::text::terminal::{printable_json, visible};
use crate::text::{shorten, words};
use crate::tools::{Call, Inventory};

const NAME_WORDS: usize = 6;
const QUOTED_BYTES: usize = 300;
const GUIDE: &str = "\
# The checks of this case say what the run did. Change them to what it should have done.
# A call that has no [[case.recorded.result]] fails the case, so add one for each call that a good run makes.
# The results are whole, so look for anything private before you share this.
";

#[derive(Default)]
struct Turn {
    request: String,
    ending: Option<(Status, String)>,
    calls: Vec<Wanted>,
    consents: Option<Vec<Wanted>>,
}

#[derive(Default)]
struct Reader {
    turns: Vec<Turn>,
    recorded: Recorded,
    servers: Inventory,
    /// By `SERVER.TOOL`, as the trace holds them.
    recipes: IndexMap<String, Value>,
}

pub(crate) fn case(start: &Start, records: &[Record]) -> Result<String> {
    let mut reader = Reader::default();
    let (mut extras, mut policy) = (start.extras.clone(), start.policy.clone());
    reader.turns.push(Turn { request: start.request.clone(), ..Turn::default() });
    for Record { event, .. } in records {
        if let Event::Resume(resume) = event {
            extras.update(resume.extras.clone());
            policy = resume.policy.clone();
            reader.turns.extend(resume.reply.clone().map(|request| Turn { request, ..Turn::default() }));
        }
        reader.note(event);
    }
    ensure!(
        !reader.servers.is_empty(),
        "the run ended before any server was up, so there is nothing to make a case of"
    );
    let schema = extras.schema.and_then(|schema| schema.as_object().cloned()).map(Table);
    reader.recorded =
        Recorded { instructions: extras.instructions, files: extras.files, schema, policy, ..reader.recorded };
    reader.note_servers();
    reader.text()
}

impl Reader {
    fn note(&mut self, event: &Event) {
        let Some(turn) = self.turns.last_mut() else { return };
        match event {
            Event::Setup { servers, catalog, .. } => {
                self.servers.extend(servers.clone());
                self.recipes.extend(catalog["recipes"].as_object().cloned().unwrap_or_default());
            }
            Event::Consent { held, granted: Some(granted) } => {
                let mut calls: Vec<_> = held.set().map(|(_, arguments)| arguments).collect();
                if calls.is_empty() {
                    calls.push(held.arguments());
                }
                let call = |arguments| Wanted::exactly(&Call { action: held.action().to_owned(), arguments });
                turn.consents.get_or_insert_default().extend(calls.into_iter().filter(|_| *granted).cloned().map(call));
            }
            Event::Observation(seen) => {
                let recipe = self.recipes.get(&seen.call.action).unwrap_or(&Value::Null);
                if seen.ok {
                    turn.calls.push(match recipe["risk"] == "read" {
                        true => Wanted::Any(seen.call.action.clone()),
                        false => Wanted::exactly(&seen.call),
                    });
                }
                if recipe["expires"] == true || !is_worked_out(&seen.call.action) {
                    self.recorded.results.push(answered(seen));
                }
            }
            Event::Summary(summary) => turn.ending = Some((summary.status, summary.response.clone())),
            _ => {}
        }
    }

    /// With the settings under which its tools get the recipes that they had.
    fn note_servers(&mut self) {
        let drafted = || self.recipes.iter().filter(|(_, recipe)| recipe["drafted"] == true);
        self.recorded.auto_recipes = drafted().any(|(_, recipe)| recipe["risk"] != "read");
        for (name, offer) in &mut self.servers {
            offer.tools.retain(|tool| !is_worked_out(&format!("{name}.{}", tool.name)));
            for tool in &offer.tools {
                let key = format!("{name}.{}", tool.name);
                let is_a_drafted_read =
                    self.recipes.get(&key).is_some_and(|it| it["drafted"] == true && it["risk"] == "read");
                if is_a_drafted_read && !(self.recorded.auto_recipes && tool.hints.read_only == Some(true)) {
                    self.recorded.read.push(key);
                }
            }
            if !offer.tools.is_empty() {
                self.recorded.servers.insert(name.clone(), offer.clone().into());
            }
        }
    }

    fn text(self) -> Result<String> {
        #[derive(Serialize)]
        struct Whole {
            case: IndexMap<&'static str, Recorded>,
        }
        let mut text = GUIDE.to_owned();
        for (number, Turn { request, ending, calls, consents }) in self.turns.iter().enumerate() {
            if number == 0 {
                let name: Vec<_> = words(request).into_iter().take(NAME_WORDS).collect();
                text += &format!("[[case]]\nname = {}\n", toml::Value::from(name.join("-")));
            } else {
                text += "\n[[case.turn]]\n";
            }
            text += &format!("request = {}\n", toml::Value::from(request.as_str()));
            if let Some((status, response)) = ending {
                text += &format!("# It said: {}\n", visible(&shorten(response, QUOTED_BYTES)));
                if ![Status::Error, Status::Interrupted].contains(status) {
                    text += &format!("status = \"{status}\"\n");
                }
            }
            text += &list("calls", calls)?;
            if let Some(consents) = consents {
                text += &list("consents", consents)?;
            }
        }
        text += "\n";
        text += &toml::to_string(&Whole { case: [("recorded", self.recorded)].into() })?;
        // TOML has the same escapes as JSON, and has used them already for all but the marks that reorder a line.
        Ok(printable_json(text.trim_end()))
    }
}

/// Whether jevex works the result out by itself, so that any such call can be made again.
fn is_worked_out(action: &str) -> bool {
    action == LIST_QUERY || Bundled::Math.has(action) || Bundled::Calendar.has(action)
}

fn answered(seen: &Observation) -> Answered {
    let (tool, arguments) = (seen.call.action.clone(), Some(Table(seen.call.arguments.clone())));
    if let Some(list) = &seen.rows {
        let records: Vec<_> = list.records.iter().map(|record| Value::from(record.clone()).to_string()).collect();
        let text = Some(format!("[\n{}\n]", records.join(",\n")));
        return Answered { tool, arguments, text, whole_list: true, ..Answered::default() };
    }
    let notes = serde_json::json!(seen.notes).as_object().cloned().filter(|_| !seen.notes.is_empty()).map(Table);
    let (text, error, sources) = (seen.result.clone(), seen.error.clone(), seen.sources.clone());
    Answered { tool, arguments, text, error, whole_list: false, sources, notes }
}

fn list(key: &str, calls: &[Wanted]) -> Result<String> {
    let mut lines = String::new();
    for call in calls {
        lines += &format!("\n    {},", toml::Value::try_from(call)?);
    }
    Ok(format!("{key} = [{lines}{}]\n", if lines.is_empty() { "" } else { "\n" }))
}
