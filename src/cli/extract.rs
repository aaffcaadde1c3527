//! `jevex extract`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use indexmap::IndexMap;

use super::arguments::{DeciderKind, Place, Shared, WriterKind};
use super::console::{Console, print, print_json, progress_mark};
use super::pacing::{self, Pacing};
use super::settings::Settings;
use super::{ERROR, STOPPED, SUCCESS, input, signals};
use crate::extract::{Extraction, Extractor, Files, Found, Layout, State};
use crate::text::spoken;
use crate::trace::prices;

#[derive(Args)]
pub(super) struct ExtractArguments {
    /// A JSON Schema of one record, whose descriptions say what each field is
    schema: PathBuf,
    /// The folder of documents [default: documents, unless --file is given]
    #[arg(long, value_name = "DIR")]
    documents: Option<PathBuf>,
    /// Only the files whose path or name matches, as in '*.pdf'; may be repeated
    #[arg(long, value_name = "GLOB")]
    files: Vec<String>,
    /// One more document; may be repeated. `-` is standard input
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// The form of the output
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// The folder for progress. Files that it holds are not read again [default: SCHEMA.out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pacing: Pacing,
    /// Add this to what the writer is told; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Vec<String>,
    /// Who writes [default: openai if it has a key or an address]
    #[arg(long)]
    writer: Option<WriterKind>,
    /// The embedded model: a chat GGUF file, a folder of safetensors, or a Hugging Face repository
    #[arg(long, value_name = "PATH_OR_REPO")]
    model: Option<String>,
    /// A folder with a writer pack of your own
    #[arg(long, value_name = "DIR")]
    catalog: Option<PathBuf>,
    /// The settings file [default: jevex/config.toml in your configuration folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// One JSON record on each line
    #[value(alias = "json")]
    Jsonl,
    Csv,
}

pub(super) async fn run(arguments: ExtractArguments, console: &Console) -> Result<u8> {
    let ExtractArguments {
        schema,
        documents,
        files,
        mut file,
        format,
        out,
        pacing,
        instructions,
        writer,
        model,
        catalog,
        config,
    } = arguments;
    let ((bounds, prices), out) = (pacing.read()?, out.unwrap_or_else(|| schema.with_added_extension("out")));
    let (_stdin, reads_folder) = (input::borrow_stdin(&mut file)?, documents.is_some() || file.is_empty());
    let place = Place { documents, file, catalog, config, ..Place::default() };
    let (decider, own) = (Some(DeciderKind::Local), [schema.clone(), out.clone()]);
    let mut settings = Settings::resolve(&Shared {
        place,
        instructions,
        schema: Some(schema),
        decider,
        writer,
        model,
        ..Shared::default()
    })?;
    settings.reads_documents &= reads_folder;
    let (origins, extras) = (settings.with_folder()?.origins()?, settings.builder.extras()?);
    let (schema, pack) = (extras.schema.unwrap_or_default(), settings.builder.kit()?.catalog.writer.clone());
    let (layout, writer) = (Layout::new(&schema)?, settings.writer(console.progress())?.writer());
    console.tell(&format!("writer: {}", writer.name()));
    let program = std::env::current_exe().ok();
    let extractor = Extractor::of_parts(&schema, writer.clone(), pack, extras.instructions, &origins, program)?;
    let has_prices = pacing.has_prices(prices::lists_writer(&writer.name()))?;
    let Files { names, skipped } = extractor.files(&files, &own)?;
    let (mut extraction, total) = (Extraction::open(&names, extractor, &out, prices.writer)?, names.len());
    let (reused, mut interrupt) = (extraction.reused(), std::pin::pin!(signals::interruption()?));
    if reused < total {
        tokio::select! {
            ready = writer.prepare() => ready.context("the writer is not ready")?,
            () = &mut interrupt => return Err(signals::Interrupted.into()),
        }
    }
    let began = Instant::now();
    let watch = |name: &str, found: &Found, (done, total)| {
        let cause = found.error.iter().chain(found.flags.keys()).cloned().collect::<Vec<_>>().join(", ");
        let (mark, colon) = (progress_mark(began, done, total), if cause.is_empty() { "" } else { ": " });
        console.tell(&format!("{mark} {name}: {}{colon}{cause}", word(found.status)));
    };
    let (halt, mut counts) = (extraction.run(bounds, interrupt, watch).await?, IndexMap::<_, usize>::new());
    if format == Format::Csv {
        print(&layout.header()?)?;
    }
    let skipped = skipped.iter().map(|(name, found)| (name.as_str(), found.clone()));
    for (name, found) in extraction.results().chain(skipped) {
        *counts.entry(found.status).or_default() += 1;
        if format == Format::Csv {
            print(&layout.row(name, &found)?)
        } else {
            print_json(&layout.record(name, &found))
        }?;
    }
    if reused > 0 {
        console
            .say(&format!("{reused} of the results come from an earlier command. A new --out reads every file anew."));
    }
    let counted: Vec<_> = counts.iter().map(|(status, count)| format!("{count} {}", word(*status))).collect();
    let spent = pacing::cost(extraction.spent().filter(|_| has_prices), &prices.currency);
    console.tell(&format!("{}, for {spent}. The writer's replies are in {}", counted.join(", "), out.display()));
    let (status, advice) = match halt {
        Some(halt) => pacing::halted(halt, "file"),
        None if counts.contains_key(&State::Error) => {
            (ERROR, "error: some files failed. The same command tries them again.".into())
        }
        None if counts.keys().all(|status| *status == State::Ok) => return Ok(SUCCESS),
        None => (STOPPED, "Stopped short: the records that are not `ok` lack values. Each says why.".into()),
    };
    console.say(&advice);
    Ok(status)
}

fn word(status: State) -> String {
    spoken(&serde_json::json!(status))
}
