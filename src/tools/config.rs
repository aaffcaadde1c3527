//! Servers as people already declare them: the `mcpServers` JSON of Claude, Cursor and VS Code.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use jsonc_parser::ParseOptions;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::login::Registration;
use super::restrictions::{self, ToolFilter};
pub(crate) use super::server::Declared;
use super::server::Route;
use crate::Error;
use crate::base::error::fault;
use crate::base::files::{named_in, read_file};
use crate::base::secrets::Secrets;
use crate::text::{digest, spoken};

/// Servers by name. `None` is one that its config turns off.
pub(crate) type Declarations = IndexMap<String, Option<Declared>>;

/// Of other clients' own keys, only the restrictions count. None of them grants a permission here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    #[serde(rename = "type", alias = "transport")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<Value>,
    env: Map<String, Value>,
    env_file: Option<String>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Map<String, Value>,
    oauth: Value,
}

pub(crate) fn read(path: &Path) -> Result<Declarations, Error> {
    let name = path.display();
    let text = read_file(path).map_err(|error| fault!(Settings, "cannot read the MCP config {name}: {error}"))?;
    let syntax = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let file: Value =
        jsonc_parser::parse_to_serde_value(&text, &syntax).map_err(|error| fault!(Settings, "{name}: {error}"))?;
    let tables = [&file["mcpServers"], &file["servers"], &file["mcp"]["servers"], &file["mcp.servers"]];
    if !tables.iter().any(|table| table.is_object()) {
        return Err(fault!(Settings, "{name} names no server; list them under \"mcpServers\" or \"servers\""));
    }
    Ok(declare(tables.into_iter().filter_map(Value::as_object).flat_map(Map::clone).collect(), &file, path))
}

/// The entries stand in `file`, whose content is `around`. A faulty one becomes a server that fails with its cause.
pub(crate) fn declare(entries: Map<String, Value>, around: &Value, file: &Path) -> Declarations {
    let mut declarations = Declarations::new();
    for (name, mut entry) in entries {
        if let Some(entry) = entry.as_object_mut() {
            entry.retain(|_, value| !value.is_null());
        }
        let mut reader = Reader { file, secrets: Secrets::default(), settings: Secrets::default(), own: Vec::new() };
        let route = match (restrictions::cannot_be_kept(&entry), Entry::deserialize(&entry)) {
            (Some(cause), _) => Err(cause),
            // The parser's message would show the value, which may be a key.
            (None, Err(_)) => Err(FORM.to_owned()),
            (None, Ok(entry)) => reader.route(entry),
        };
        let (route, filter) = (route.unwrap_or_else(Route::Unusable), ToolFilter::of(&name, &entry, around));
        let server = Declared { route, secrets: reader.secrets, settings: reader.settings, filter };
        let is_on = !restrictions::is_turned_off(&name, &entry, around);
        // A dot divides the server from the tool in an action's name.
        declarations.insert(name.replace('.', "-"), is_on.then_some(server));
    }
    declarations
}

const FORM: &str = "in its entry `command` and `url` must be text, `args` a list, and `env` and `headers` objects";

impl Declared {
    /// It changes with the command or the address.
    pub(crate) fn fingerprint(&self) -> String {
        digest(match &self.route {
            Route::Http { url, .. } => url.clone(),
            other => format!("{other:?}"),
        })
    }
}

struct Reader<'a> {
    file: &'a Path,
    secrets: Secrets,
    settings: Secrets,
    /// The entry's own variables, which its arguments may name.
    own: Vec<(String, String)>,
}

impl Reader<'_> {
    fn route(&mut self, entry: Entry) -> Result<Route, String> {
        let kind = entry.kind.as_deref().unwrap_or_default().to_lowercase();
        match (&entry.command, &entry.url) {
            _ if kind == "sse" => {
                Err("it uses the retired SSE transport; give its Streamable HTTP address, which often ends in /mcp"
                    .into())
            }
            (Some(command), url) if url.is_none() || !kind.contains("http") => self.child(command, &entry),
            (_, Some(url)) => self.http(url, &entry),
            _ => Err("its entry has neither `command` nor `url`".into()),
        }
    }

    fn child(&mut self, command: &str, entry: &Entry) -> Result<Route, String> {
        self.own = entry.env_file.as_ref().map(|name| self.env_file(name)).transpose()?.unwrap_or_default();
        let stated = self.table(&entry.env)?;
        self.own.extend(stated);
        let command = self.expand(command)?;
        let mut words = entry.args.iter().map(|word| self.expand(&spoken(word))).collect::<Result<Vec<_>, _>>()?;
        let mut program = command.clone();
        // Cursor takes a whole command line here.
        if words.is_empty() && !Path::new(&command).exists() {
            let line = if cfg!(windows) { command.replace('\\', "\\\\") } else { command };
            let mut line =
                shlex::split(&line).ok_or("its `command` has a quotation mark that is not closed")?.into_iter();
            program = line.next().unwrap_or_default();
            words.extend(line);
        }
        let folder = entry.cwd.as_ref().map(|folder| self.path(folder)).transpose()?;
        // VS Code and Cursor start a server in the workspace.
        let folder = folder.or_else(|| self.editors_workspace());
        self.secrets.add_arguments(&words);
        let arguments = words.into_iter().map(Into::into).collect();
        Ok(Route::Child { program: program.into(), arguments, variables: self.own.clone(), folder })
    }

    fn http(&mut self, url: &str, entry: &Entry) -> Result<Route, String> {
        let url = url::Url::parse(&self.expand(url)?).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.ok_or("its `url` must begin with http:// or https://")?;
        self.secrets.add_setting("", url.as_str());
        self.settings.add(url.query().unwrap_or_default());
        let header = |(name, value): (String, String)| {
            let both = name.parse().ok().zip(value.trim().parse().ok());
            both.ok_or(format!("its header \"{name}\" holds a character that HTTP does not allow"))
        };
        let headers = self.table(&entry.headers)?.into_iter().map(header).collect::<Result<_, _>>()?;
        let oauth = entry.oauth.as_object().map(Registration::deserialize).transpose();
        let mut oauth = oauth
            .map_err(|_| "in its `oauth`, `callbackPort` must be a number and the client's values text")?
            .unwrap_or_default();
        for value in [&mut oauth.client_id, &mut oauth.client_secret].into_iter().flatten() {
            *value = self.expand(value)?;
        }
        self.secrets.add(oauth.client_secret.as_deref().unwrap_or_default());
        Ok(Route::Http { url: url.into(), headers, oauth })
    }

    fn table(&mut self, entries: &Map<String, Value>) -> Result<Vec<(String, String)>, String> {
        let expand = |(name, value): (&String, &Value)| {
            let value = self.expand(&braced(&spoken(value)))?;
            self.remember(name, &value);
            Ok((name.clone(), value))
        };
        entries.iter().filter(|(_, value)| !value.is_null()).map(expand).collect()
    }

    fn env_file(&mut self, name: &str) -> Result<Vec<(String, String)>, String> {
        let text = read_file(&self.path(name)?).map_err(|error| format!("cannot read its envFile: {error}"))?;
        let variables: Result<Vec<_>, _> = dotenvy::from_read_iter(text.as_bytes()).collect();
        let variables = variables.map_err(|_| "a line of its envFile is not NAME=value")?;
        for (name, value) in &variables {
            self.remember(name, value);
        }
        Ok(variables)
    }

    fn remember(&mut self, name: &str, value: &str) {
        self.secrets.add_setting(name, value);
        self.settings.add(value);
    }

    fn path(&mut self, name: &str) -> Result<PathBuf, String> {
        let name = self.expand(name)?;
        let beside = named_in(self.file, Path::new(&name));
        let in_workspace = self.editors_workspace().map(|folder| folder.join(name));
        Ok(in_workspace.filter(|path| path.exists() || !beside.exists()).unwrap_or(beside))
    }

    /// The project, if the file stands in an editor's folder there. The one in the user's home belongs to no project.
    fn editors_workspace(&self) -> Option<PathBuf> {
        let own = std::path::absolute(self.file).ok()?.parent()?.to_owned();
        self.workspace().filter(|folder| *folder != own && Some(folder) != dirs::home_dir().as_ref())
    }

    fn workspace(&self) -> Option<PathBuf> {
        let folder = std::path::absolute(self.file).ok()?.parent()?.to_owned();
        let is_editors = folder.ends_with(".vscode") || folder.ends_with(".cursor");
        if is_editors { folder.parent().map(Path::to_owned) } else { Some(folder) }
    }

    /// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`, in one pass.
    fn expand(&mut self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (inside, after))) =
            rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, value)| (name, Some(value)));
            let name = name.strip_prefix("env:").unwrap_or(name);
            let value = self.variable(name).filter(|value| !value.is_empty() || default.is_none());
            let missing = || match name.strip_prefix("input:") {
                Some(input) => {
                    format!("only VS Code can ask for the input `{input}`; write ${{env:NAME}} in its place")
                }
                None => format!("the variable {name} is not set"),
            };
            expanded.extend([before, value.as_deref().or(default).ok_or_else(missing)?]);
            self.remember(name, &value.unwrap_or_default());
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn variable(&self, name: &str) -> Option<String> {
        let path = match name {
            "userHome" => dirs::home_dir()?,
            "workspaceFolder" | "CLAUDE_PROJECT_DIR" => self.workspace()?,
            "workspaceFolderBasename" => self.workspace()?.file_name()?.into(),
            "/" | "pathSeparator" => std::path::MAIN_SEPARATOR_STR.into(),
            _ => {
                let own = self.own.iter().rfind(|(known, _)| known == name);
                return own.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok());
            }
        };
        path.to_str().map(str::to_owned)
    }
}

/// Gemini CLI's `$NAME` as `${NAME}`. Only a whole word in capitals counts, since a password may hold a dollar sign.
fn braced(value: &str) -> String {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    };
    let word = |word: &str| match word.strip_prefix('$').map(|rest| rest.split_at(rest.find('/').unwrap_or(rest.len())))
    {
        Some((name, path)) if is_name(name) => format!("${{{name}}}{path}"),
        _ => word.to_owned(),
    };
    value.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
