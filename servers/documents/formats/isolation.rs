//! Keeps a parser's failure to its own file.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;

use super::Format;
use crate::servers::documents::document::Document;

pub(in super::super) const FAILED: &str = "it is damaged, or too complex to read";
/// The parsers bound their recursion. This leaves room for the deepest that they allow.
const STACK_BYTES: usize = 256 << 20;

/// With jevex's own `program` to run it in, a parser's time and memory are bounded too. The outer error is the
/// machine's, and may pass.
pub(in super::super) fn parse(
    format: Format,
    bytes: &[u8],
    program: Option<&Path>,
) -> Result<Result<Document, String>, String> {
    let unstarted = |error| format!("its reader did not start: {error}");
    let Some(program) = program else {
        return std::thread::scope(|scope| {
            let reader =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || format.parse(bytes));
            Ok(reader.map_err(unstarted)?.join().unwrap_or_else(|_| Err(FAILED.into())))
        });
    };
    let run = || {
        let mut input = tempfile::tempfile()?;
        input.write_all(bytes)?;
        input.rewind()?;
        Command::new(program).args(["__extract", &serde_json::to_string(&format)?]).stdin(input).output()
    };
    Ok(serde_json::from_slice(&run().map_err(unstarted)?.stdout).unwrap_or_else(|_| Err(FAILED.into())))
}

/// The child's side.
pub(crate) fn extract(format: &str) -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        for (resource, most) in [(Resource::Cpu, 20), (Resource::Data, 2 << 30), (Resource::Core, 0)] {
            // A lower limit may be in force already.
            let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
        }
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    io::stdout().write_all(&serde_json::to_vec(&serde_json::from_str::<Format>(format)?.parse(&bytes))?)
}
