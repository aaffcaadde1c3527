//! Keeps a parser's failure to its own file.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;

use super::{Content, Format};

const FAILED: &str = "it is damaged, or too complex to read";

/// With jevex's own `program` to run it in, this also survives a parser that overflows its stack,
/// exhausts memory or never ends. Without one it survives a panic. The outer error is the machine's, and may pass.
pub(in super::super) fn parse(
    format: Format,
    bytes: &[u8],
    program: Option<&Path>,
) -> Result<Result<Content, String>, String> {
    let Some(program) = program else {
        return Ok(std::panic::catch_unwind(|| format.parse(bytes)).unwrap_or_else(|_| Err(FAILED.into())));
    };
    let run = || {
        let mut input = tempfile::tempfile()?;
        input.write_all(bytes)?;
        input.rewind()?;
        Command::new(program).args(["__extract", &serde_json::to_string(&format)?]).stdin(input).output()
    };
    let output = run().map_err(|error| format!("its reader did not start: {error}"))?;
    Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Err(FAILED.into())))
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
