//! Which model, if any, searches documents by meaning.

use std::path::PathBuf;

use anyhow::Result;

use super::console::Console;
use crate::embed::{SEARCH_MODEL, fetch_search_model};

/// The folder of the model that a flag or a setting names, fetched first if need be.
pub(super) async fn named(name: &str, console: &Console) -> Result<Option<PathBuf>> {
    let name = match name {
        "none" => return Ok(None),
        "default" => SEARCH_MODEL,
        name => name,
    };
    let progress = console.progress();
    Ok(Some(fetch_search_model(name, move |update| progress(update)).await?))
}

/// The one that comes with the embedded model. Nobody asked for it, so a run goes on without it.
pub(super) async fn usual(console: &Console) -> Option<PathBuf> {
    let fetched = named("default", console).await;
    fetched.inspect_err(|error| console.say(&format!("Documents are searched by words alone: {error:#}."))).ok()?
}
