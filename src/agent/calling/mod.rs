//! Makes one approved call, with all that its recipe says about it.

mod pages;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::catalog::repeating::Waiting;
use crate::catalog::{Action, Risk, UNKNOWN_EFFECT};
use crate::servers::List;
use crate::text::{fold, shorten, spoken, words};
use crate::tools::{Asker, Call, Connections, Output, json};

const QUOTED_BYTES: usize = 300;

pub(crate) struct Caller<'a> {
    pub(crate) servers: &'a Connections,
    /// Who takes a server's questions.
    pub(crate) asker: Option<&'a Asker>,
    /// The lists that the run holds.
    pub(crate) lists: Vec<Arc<List>>,
}

impl Caller<'_> {
    pub(crate) async fn execute(&self, action: &Action, call: &Call) -> Output {
        let recipe = &action.recipe;
        let mut output = match &recipe.list {
            _ if action.queries_lists => self.query(call).await,
            Some(listing) => self.list(action, listing, call).await.unwrap_or_else(|failure| *failure),
            None => self.send(action, call).await,
        };
        if output.is_unanswered && recipe.risk != Risk::Read {
            // It may have given up, or gone on without the answer.
            (output.ok, output.from_tool) = (false, false);
        } else if output.is_unanswered {
            output.notes.unread.push("what the server would have given after an answer to its question".into());
        }
        if output.ok {
            output.sources.extend(recipe.sources(&call.arguments).into_iter().map(str::to_owned));
        } else if !output.from_tool && recipe.risk != Risk::Read {
            output.text.extend(["\n", UNKNOWN_EFFECT]);
        }
        output
    }

    /// Once, or for as long as the recipe waits.
    async fn send(&self, action: &Action, call: &Call) -> Output {
        let began = Instant::now();
        loop {
            let output = self.servers.call(call, self.asker).await;
            let Some(wait) = action.recipe.wait.as_ref().filter(|wait| output.ok && is_under_way(wait, &output.text))
            else {
                return output;
            };
            if began.elapsed().as_secs_f64() + wait.seconds > wait.max_seconds {
                let last = shorten(&output.text, QUOTED_BYTES);
                return Output::refusal(&format!(
                    "It has not ended after {} s. It last said: {last}",
                    wait.max_seconds
                ));
            }
            sleep(Duration::from_secs_f64(wait.seconds)).await;
        }
    }

    async fn query(&self, call: &Call) -> Output {
        let (lists, sql) = (self.lists.clone(), call.arguments.get("sql").map(spoken).unwrap_or_default());
        let found = tokio::task::spawn_blocking(move || List::query(&lists, &sql)).await;
        match found.unwrap_or_else(|error| Err(error.to_string())) {
            Ok((text, notes, rows)) => {
                let sources = indexmap::IndexSet::<_>::from_iter(notes.parts.iter().map(|part| part.source.clone()));
                let (sources, rows) = (sources.into_iter().collect(), rows.map(Arc::new));
                Output { ok: true, from_tool: true, text, sources, notes, rows, ..Output::default() }
            }
            Err(cause) => Output::refusal(&cause),
        }
    }
}

fn is_under_way(wait: &Waiting, result: &str) -> bool {
    let Some(field) = &wait.field else {
        let spaced = |text: &str| format!(" {} ", words(text).join(" "));
        return wait.states.iter().any(|state| spaced(result).contains(&spaced(state)));
    };
    let values = json::values(result).unwrap_or_default();
    let state = values.iter().find_map(|value| List::field(value.as_object()?, field)).map(spoken);
    state.is_some_and(|state| wait.states.iter().any(|it| fold(it) == fold(&state)))
}
