//! Whether this machine has room for a model, which is better known before its download than after.

use std::path::Path;

use anyhow::{Result, ensure};

/// For its contexts and for a conversion, beside the weights.
const WORKING_BYTES: u64 = 1_500_000_000;

/// `disk` is all that `folder` will hold at its fullest, and `model` the size of the GGUF file.
pub(super) fn check(folder: &Path, disk: u64, model: u64) -> Result<()> {
    let sizes = std::fs::read_dir(folder)?.flatten().filter_map(|file| Some(file.metadata().ok()?.len()));
    let memory = llama_cpp_2::list_llama_ggml_backend_devices().iter().map(|it| it.memory_total as u64).sum();
    compare(folder, [disk.saturating_sub(sizes.sum()), free_disk(folder)], [model + WORKING_BYTES, memory])
}

/// Each pair is what is needed and what is there. A machine that reports no memory does not know.
fn compare(folder: &Path, disk: [u64; 2], memory: [u64; 2]) -> Result<()> {
    let gigabytes = |bytes: u64| format!("{:.1} GB", bytes as f64 / 1e9);
    ensure!(
        memory[0] <= memory[1] || memory[1] == 0,
        "this model needs about {} of memory, and this machine has {}. Use a smaller or a hosted model",
        gigabytes(memory[0]),
        gigabytes(memory[1])
    );
    ensure!(
        disk[0] <= disk[1],
        "this model needs {} more in {}, and {} are free. Make room, or put the cache folder on another disk",
        gigabytes(disk[0]),
        folder.display(),
        gigabytes(disk[1])
    );
    Ok(())
}

#[cfg(unix)]
fn free_disk(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_disk(_: &Path) -> u64 {
    u64::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_cannot_fit_is_refused_with_what_it_lacks() {
        let (folder, huge) = (tempfile::tempdir().unwrap(), 1 << 55);
        check(folder.path(), 1_000, 1_000).unwrap();
        assert!(check(folder.path(), 1_000, huge).unwrap_err().to_string().contains("GB of memory"));
        #[cfg(unix)]
        assert!(check(folder.path(), huge, 1_000).unwrap_err().to_string().contains("Make room"));
    }
}
