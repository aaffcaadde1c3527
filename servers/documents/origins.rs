//! Which documents a run has: those of a folder, and single files from anywhere.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Origins {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) files: Vec<PathBuf>,
}

impl Origins {
    pub(crate) fn folder(folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), files: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.folder.is_none() && self.files.is_empty()
    }

    /// Each single file by its own name, with as many of its folders as tell it from the others.
    pub(crate) fn named_files(&self) -> Vec<(String, &Path)> {
        let mut named = Vec::new();
        for file in &self.files {
            let steps: Vec<_> = file.iter().filter(|step| *step != "/").collect();
            let is_own = |first: &usize| {
                let ending: PathBuf = steps[*first..].iter().collect();
                self.files.iter().all(|other| other == file || !other.ends_with(&ending))
            };
            let first = (0..steps.len()).rev().find(is_own).unwrap_or(0);
            let name: Vec<_> = steps[first..].iter().map(|step| step.to_string_lossy()).collect();
            named.push((name.join("/"), file.as_path()));
        }
        named
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_one_name_keep_the_folders_that_tell_them_apart() {
        let files = ["/a/v1/msa.pdf", "/a/v2/msa.pdf", "/b/note.md"].map(PathBuf::from).into();
        let origins = Origins { folder: None, files };
        let names: Vec<_> = origins.named_files().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["v1/msa.pdf", "v2/msa.pdf", "note.md"]);
    }
}
