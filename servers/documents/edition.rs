//! Tells whether a folder's documents are still those that a run saw.

use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::origins::Origins;

pub(crate) struct Edition {
    /// It changes when a document comes, goes or changes.
    pub(crate) digest: String,
    pub(crate) last_change: Option<SystemTime>,
}

impl Edition {
    pub(crate) fn of(origins: &Origins) -> Self {
        let (mut hash, mut last_change, folder) = (Sha256::new(), None, Folder::open(origins).ok());
        let listing = folder.as_ref().and_then(|folder| folder.list().ok()).unwrap_or_default();
        for name in listing.documents {
            let about = folder.as_ref().and_then(|folder| folder.stamp(&name).ok());
            last_change = last_change.max(about.and_then(|(_, time)| time));
            hash.update(format!("{name:?} {about:?}"));
        }
        Self { digest: hex::encode(&hash.finalize()[..8]), last_change }
    }
}
