//! What shells, `man` and editors need to know of jevex. All of it is made from the types.

use std::path::Path;

use anyhow::{Context, Result};
use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;
use schemars::generate::SchemaSettings;

use super::arguments::Arguments;
use super::console::{Console, print};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Document {
    /// A file of recipes
    Recipes,
    /// The cases of an evaluation
    Suite,
    /// The settings file
    Settings,
}

pub(super) fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "jevex", &mut script);
    print(String::from_utf8(script)?.trim_end())
}

pub(super) fn man(folder: Option<&Path>, console: &Console) -> Result<()> {
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Arguments::command()).render(&mut page)?;
        return print(String::from_utf8(page)?.trim_end());
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    console.tell(&format!("The pages are in {}", folder.display()));
    Ok(())
}

pub(super) fn schema(document: Document) -> Result<()> {
    // The editors' TOML tools know no later draft.
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = match document {
        Document::Recipes => generator.into_root_schema_for::<crate::catalog::RecipeFile>(),
        Document::Suite => generator.into_root_schema_for::<crate::eval::SuiteFile>(),
        Document::Settings => generator.into_root_schema_for::<super::settings_file::File>(),
    };
    let name = document.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default();
    schema.insert("title".into(), format!("jevex {name}").into());
    print(&serde_json::to_string_pretty(&schema)?)
}
