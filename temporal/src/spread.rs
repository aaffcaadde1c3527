//! Work with many parts. Each part is a workflow of its own, named `NAME.PART`, so Temporal's queue spreads them.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt, stream};
use jevex::Row;
use jevex::extract::{Files, Found, Layout, State, read_schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::activities::Errand;
use crate::arguments::{Format, fresh_id};
use crate::fleet::{Fleet, cause};
use crate::output::{Exit, View, print, print_json, say};
use crate::runs::Run;
use crate::workflows::Extract;

/// How many parts a client starts or looks at side by side. It does not limit the workers.
const AT_ONCE: usize = 16;
const LIST_LAG: Duration = Duration::from_secs(2);

/// A line of a batch's output.
#[derive(Serialize)]
struct Reported<'a> {
    line: usize,
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    view: View<'a>,
}

pub async fn batch(fleet: &Fleet, name: &str, file: &Path) -> Result<Exit> {
    let rows = Row::read_all(file)?;
    let run_of = |row: &Row| Run { fleet, id: format!("{name}.{}", row.key) };
    let firsts = stream::iter(rows.iter().filter(|row| row.copy_of.is_none()));
    let begun = firsts.map(async |row| run_of(row).begin(&row.request).await).buffered(AT_ONCE);
    let reused = begun.try_collect::<Vec<_>>().await?.into_iter().filter(|is_begun| !is_begun).count();
    say(&format!(
        "The rows are on the queue `{}`. They go on without this command, until `cancel {name}`.",
        fleet.queue
    ));
    fleet.has_workers(&fleet.queue).await?;
    let mut endings =
        stream::iter(&rows).map(async |row| (row, run_of(row).ending_of(&row.request).await)).buffered(AT_ONCE);
    let mut exit = Exit::Success;
    while let Some((row, ended)) = endings.next().await {
        let (run, ended) = (run_of(row), ended?);
        let view = View::new(&run.id, Some(&ended));
        exit = exit.max(view.exit());
        print_json(&Reported { line: row.line, id: row.id.as_deref(), view })?;
    }
    if reused > 0 {
        say(&format!("{reused} of the results come from an earlier command. A new --id runs every row anew."));
    }
    Ok(exit)
}

pub async fn extract(fleet: &Fleet, schema: &Path, patterns: Vec<String>, format: Format) -> Result<Exit> {
    let (schema, name) = (read_schema(schema)?, fresh_id());
    let layout = Layout::new(&schema)?;
    say(&format!(
        "The files go on the queue `{}`. They go on without this command, until `cancel {name}`.",
        fleet.queue
    ));
    fleet.has_workers(&fleet.queue).await?;
    let Files { names, skipped, .. } = list(fleet, &format!("{name}.files"), &schema, patterns).await?;
    let id_of = |at: usize| format!("{name}.{at}");
    let begin = async |(at, file): (usize, &String)| {
        start(fleet, &id_of(at), Errand::Read { schema: schema.clone(), file: file.clone() }).await
    };
    stream::iter(names.iter().enumerate()).map(begin).buffered(AT_ONCE).try_collect::<()>().await?;
    let found = async |at: usize| match result(fleet, &id_of(at)).await? {
        Ok(object) => stored(fleet, &object).await,
        Err(cause) => Ok(Found::failed(State::Error, cause)),
    };
    let read = stream::iter(0..names.len()).map(found).buffered(AT_ONCE);
    let all = read.chain(stream::iter(skipped.values().cloned().map(Ok)));
    let (mut all, mut exit) = (stream::iter(names.iter().chain(skipped.keys())).zip(all), Exit::Success);
    if format == Format::Csv {
        print(&layout.header()?)?;
    }
    while let Some((file, found)) = all.next().await {
        let found = found?;
        match format {
            Format::Jsonl => print_json(&layout.record(file, &found))?,
            Format::Csv => print(&layout.row(file, &found)?)?,
        }
        exit = exit.max(match found.status {
            State::Ok => Exit::Success,
            State::Error => Exit::Error,
            _ => Exit::Stopped,
        });
    }
    Ok(exit)
}

/// Cancels the parts of a batch or an extraction, and gives how many were open.
pub async fn cancel(fleet: &Fleet, name: &str) -> Result<usize> {
    let (prefix, mut told) = (format!("{name}."), HashSet::new());
    // Its command may still be queueing parts, and Temporal's list is a moment behind.
    for round in 0.. {
        let mut parts = fleet.open_workflows().await?;
        parts.retain(|part| part.id.starts_with(&prefix) && told.insert(part.id.clone()));
        if parts.is_empty() && round > 0 {
            break;
        }
        stream::iter(&parts).map(|part| fleet.cancel(&part.id)).buffered(AT_ONCE).try_collect::<()>().await?;
        tokio::time::sleep(LIST_LAG).await;
    }
    Ok(told.len())
}

/// The workers have the documents, and the client need not.
async fn list(fleet: &Fleet, id: &str, schema: &Value, patterns: Vec<String>) -> Result<Files> {
    start(fleet, id, Errand::List { schema: schema.clone(), patterns }).await?;
    let object = result(fleet, id).await?.map_err(|cause| anyhow!(cause))?;
    let files = stored(fleet, &object).await?;
    fleet.store.remove(&object).await?;
    Ok(files)
}

async fn start(fleet: &Fleet, id: &str, errand: Errand) -> Result<()> {
    fleet.client.start_workflow(Extract::run, fleet.job(errand), fleet.options(id)).await?;
    Ok(())
}

/// The name of an errand's result in the store, or why it has none.
async fn result(fleet: &Fleet, id: &str) -> Result<Result<String, String>> {
    match fleet.client.get_workflow_handle::<Extract>(id).get_result(Default::default()).await {
        Ok(object) => Ok(Ok(object)),
        Err(error) => cause(error).map(Err),
    }
}

async fn stored<T: DeserializeOwned>(fleet: &Fleet, object: &str) -> Result<T> {
    fleet.store.read(object).await?.with_context(|| format!("{object} is missing from the store"))
}
