//! What an extraction works with: a schema, a writer and the files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::Found;
use crate::base::error::fault;
use crate::base::files::read_file;
use crate::catalog::Form;
use crate::servers::{Origins, Reader};
use crate::text::digest;
use crate::write::pack::WriterPack;
use crate::{Agent, Error, Writer};

/// Takes the fields of a schema from one file after another.
pub struct Extractor {
    pub(super) writer: Arc<dyn Writer>,
    pub(super) form: Form,
    pub(super) pack: Arc<WriterPack>,
    pub(super) instructions: String,
    pub(super) reader: Arc<Reader>,
    folder: Option<PathBuf>,
    /// A digest of all that shapes a result, apart from its file.
    identity: String,
}

/// The files of an extraction.
#[derive(serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Files {
    /// The documents, in the order of their names.
    pub names: Vec<String>,
    /// The other files, each with why it cannot be read.
    pub skipped: IndexMap<String, Found>,
}

/// Reads a file that holds a JSON Schema.
pub fn read_schema(path: &Path) -> Result<Value, Error> {
    let read = || std::io::Result::Ok(serde_json::from_str(&read_file(path)?)?);
    read().map_err(|error| fault!(Settings, "cannot read the JSON Schema in {}: {error}", path.display()))
}

pub(super) fn form_of(schema: &Value) -> Result<Form, Error> {
    let form = Form::new(schema).map_err(|cause| fault!(Settings, "{cause}"))?;
    if !form.is_record {
        return Err(fault!(
            Settings,
            "the schema must describe one file's record, with \"type\": \"object\" and its \"properties\""
        ));
    }
    Ok(form)
}

impl Extractor {
    /// With the writer, the documents and the instructions of `agent`.
    pub fn new(agent: &Agent, schema: &Value) -> Result<Self, Error> {
        let (toolbox, instructions) = (agent.toolbox(), agent.extras().instructions.clone());
        let pack = toolbox.kit.catalog.writer.clone();
        Self::of_parts(schema, agent.writer(), pack, instructions, &toolbox.origins, agent.servers_program())
    }

    /// Parsers run in `program`.
    pub(crate) fn of_parts(
        schema: &Value,
        writer: Arc<dyn Writer>,
        pack: Arc<WriterPack>,
        instructions: String,
        origins: &Origins,
        program: Option<PathBuf>,
    ) -> Result<Self, Error> {
        let form = form_of(schema)?;
        if origins.is_empty() {
            return Err(fault!(Documents, "there is nothing to read."));
        }
        let reader = Arc::new(Reader::open(origins, program).map_err(|error| fault!(Documents, "{error}."))?);
        let identity = digest(json!([schema, instructions, pack.version, writer.name(), writer.budget()]).to_string());
        Ok(Self { writer, form, pack, instructions, reader, folder: origins.folder.clone(), identity })
    }

    /// The files whose path or name matches one of `patterns`, or all if there is none, apart from what lies in `except`.
    pub fn files(&self, patterns: &[String], except: &[PathBuf]) -> Result<Files, Error> {
        let folder = self.folder.as_deref().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
        let inside = |path: &PathBuf| Some(path.canonicalize().ok()?.strip_prefix(&folder).ok()?.to_owned());
        let except: Vec<_> = except.iter().filter_map(inside).collect();
        let globs: Vec<_> = patterns
            .iter()
            .map(|it| WildMatch::new_case_insensitive(&it.trim_start_matches("./").replace("**/", "*")))
            .collect();
        let is_chosen = |name: &String| {
            let matches = |glob: &WildMatch| {
                glob.matches(name) || name.rsplit_once('/').is_some_and(|(_, last)| glob.matches(last))
            };
            (globs.is_empty() || globs.iter().any(matches))
                && !except.iter().any(|path| Path::new(name).starts_with(path))
        };
        let (mut names, others) = self.reader.list().map_err(|cause| fault!(Settings, "{cause}"))?;
        names.retain(is_chosen);
        let mut skipped = IndexMap::new();
        // A folder that was not opened may hold files that match.
        for other in others.into_iter().filter(|other| other.is_folder || is_chosen(&other.path)) {
            skipped.insert(other.path, Found::failed(super::State::Unreadable, other.cause));
        }
        if !names.is_empty() || !skipped.is_empty() {
            Ok(Files { names, skipped })
        } else if patterns.is_empty() {
            Err(fault!(Settings, "the folder has no files"))
        } else {
            Err(fault!(Settings, "no file matches. A pattern is a path inside the folder, such as '2031/*.pdf'"))
        }
    }

    /// A name under which to keep a file's result. It changes with the file, the schema, the instructions and the model.
    pub fn key(&self, name: &str) -> String {
        digest(format!("{name:?} {} {}", self.reader.digest(name), self.identity))[..32].to_owned()
    }

    /// The fields of one file.
    pub async fn extract(&self, name: &str) -> Found {
        match self.writer.prepare().await {
            Ok(()) => self.read(name).await.0,
            Err(error) => Found::failed(super::State::Error, format!("the writer is not ready: {error}")),
        }
    }
}
