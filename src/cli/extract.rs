//! `jevex extract`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use indexmap::IndexMap;
use wildmatch::WildMatch;

use super::arguments::{DeciderKind, Place, Shared, WriterKind};
use super::console::{Console, print, print_json, progress_mark};
use super::pacing::{self, Pacing};
use super::settings::Settings;
use super::{ERROR, STOPPED, SUCCESS, input, signals};
use crate::catalog::Form;
use crate::extract::{Extraction, Extractor, Found, Layout, State};
use crate::servers::{Origins, Reader};
use crate::text::{digest, spoken};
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
    let (origins, extractor) = (settings.with_folder()?.origins()?, extractor(&settings, console)?);
    ensure!(!origins.is_empty(), "there is nothing to read. Name a folder with --documents DIR");
    let (layout, writer) = (Layout::new(&extractor.form.fields)?, extractor.writer.clone());
    let has_prices = pacing.has_prices(prices::lists_writer(&writer.name()))?;
    let reader = Reader::open(&origins, std::env::current_exe().ok())?;
    let (names, skipped) = chosen(&reader, &origins, &files, &own)?;
    let (mut extraction, total) =
        (Extraction::open(reader, names.clone(), extractor, &out, prices.writer)?, names.len());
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
    let skipped = skipped.iter().map(|(name, cause)| (name.as_str(), Found::failed(State::Unreadable, cause.clone())));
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

fn extractor(settings: &Settings, console: &Console) -> Result<Extractor> {
    let (extras, pack) = (settings.builder.extras()?, settings.builder.kit()?.catalog.writer.clone());
    let form = Form::new(&extras.schema.clone().unwrap_or_default()).map_err(|cause| anyhow!(cause))?;
    ensure!(
        form.is_record,
        "the schema must describe one file's record, with \"type\": \"object\" and its \"properties\""
    );
    let writer = settings.writer(console.progress())?.writer();
    console.tell(&format!("writer: {}", writer.name()));
    let identity =
        serde_json::json!([extras.schema, extras.instructions, pack.version, writer.name(), writer.budget()]);
    Ok(Extractor { writer, form, pack, instructions: extras.instructions, identity: digest(identity.to_string()) })
}

/// The documents that match, and the other files that do, each with why it cannot be read. `own` are this command's files.
fn chosen(
    reader: &Reader,
    origins: &Origins,
    patterns: &[String],
    own: &[PathBuf],
) -> Result<(Vec<String>, IndexMap<String, String>)> {
    let folder = origins.folder.as_deref().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    let own: Vec<_> =
        own.iter().filter_map(|path| Some(path.canonicalize().ok()?.strip_prefix(&folder).ok()?.to_owned())).collect();
    let globs: Vec<_> = patterns
        .iter()
        .map(|it| WildMatch::new_case_insensitive(&it.trim_start_matches("./").replace("**/", "*")))
        .collect();
    let is_chosen = |name: &String| {
        let matches =
            |glob: &WildMatch| glob.matches(name) || name.rsplit_once('/').is_some_and(|(_, last)| glob.matches(last));
        (globs.is_empty() || globs.iter().any(matches)) && !own.iter().any(|path| Path::new(name).starts_with(path))
    };
    let (mut names, skipped) = reader.list().map_err(|cause| anyhow!(cause))?;
    let split = |entry: &String| {
        // The system's own error ends in brackets too.
        let (at, _) = entry.rmatch_indices(" (").nth(usize::from(entry.ends_with("))")))?;
        Some((entry[..at].to_owned(), entry[at + 2..entry.len() - 1].to_owned()))
    };
    let skipped: IndexMap<_, _> = skipped
        .iter()
        .filter_map(split)
        .filter(|(name, cause)| is_chosen(name) || name.ends_with('/') || cause.contains("folders deep"))
        .collect();
    names.retain(is_chosen);
    ensure!(
        !names.is_empty() || !skipped.is_empty(),
        if patterns.is_empty() {
            "the folder has no files"
        } else {
            "no file matches --files. A pattern is a path inside the folder, such as '2031/*.pdf'"
        }
    );
    Ok((names, skipped))
}
