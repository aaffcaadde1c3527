//! Keeps the tokens of one server in a file that only its owner can read.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use rmcp::transport::auth::{
    AuthError, AuthorizationMetadata, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};

use crate::base::files::{create_private_folder, private, read_file, replace_file, state_folder};
use crate::base::secrets;
use crate::text::digest;

#[derive(Clone)]
pub(super) struct Store {
    /// Its files differ in their endings.
    stem: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    #[serde(flatten)]
    pub(super) credentials: StoredCredentials,
    /// A refresh needs it, if the server gave one when jevex registered.
    #[serde(default)]
    pub(super) client_secret: Option<String>,
    /// Where they were issued. Some servers say that only when they turn a request away.
    pub(super) metadata: AuthorizationMetadata,
}

impl Store {
    /// Tokens belong to an address, so that none goes to another server of the same name.
    pub(super) fn of(url: &str) -> io::Result<Self> {
        let folder = state_folder().ok_or_else(|| io::Error::other("there is no folder for logins; set HOME"))?;
        Ok(Self { stem: folder.join("logins").join(&digest(url)[..32]) })
    }

    pub(super) fn read(&self) -> io::Result<Option<Saved>> {
        let text = match read_file(&self.stem.with_extension("json")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text?,
        };
        // A damaged file is no login, and the next one replaces it.
        Ok(serde_json::from_str(&text).ok().inspect(Saved::keep_secret))
    }

    pub(super) fn write(&self, saved: &Saved) -> io::Result<()> {
        saved.keep_secret();
        replace_file(&self.path("json")?, &serde_json::to_vec(saved)?)
    }

    /// It gives whether there was such a file.
    pub(super) fn remove(&self, ending: &str) -> io::Result<bool> {
        match std::fs::remove_file(self.stem.with_extension(ending)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    /// What the server last said when it turned a request away. It names the scopes that the next login needs.
    pub(super) fn challenge(&self) -> Option<String> {
        read_file(&self.stem.with_extension("challenge")).ok()
    }

    pub(super) fn keep_challenge(&self, challenge: &str) -> io::Result<()> {
        replace_file(&self.path("challenge")?, challenge.as_bytes())
    }

    /// A refresh token may serve only once, so one process at a time may change the tokens.
    pub(super) async fn lock(&self) -> io::Result<File> {
        let file = private().create(true).append(true).open(self.path("lock")?)?;
        tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
    }

    fn path(&self, ending: &str) -> io::Result<PathBuf> {
        self.stem.parent().map(create_private_folder).transpose()?;
        Ok(self.stem.with_extension(ending))
    }
}

impl Saved {
    fn keep_secret(&self) {
        let tokens = serde_json::json!(self.credentials.token_response);
        let tokens = ["access_token", "refresh_token", "id_token"].map(|name| tokens[name].as_str());
        tokens.into_iter().chain([self.client_secret.as_deref()]).flatten().for_each(secrets::hide_everywhere);
    }
}

fn failed(error: io::Error) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait::async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map_err(failed)?.map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        // After a logout, a refresh that was under way must not bring the login back.
        let Some(saved) = self.read().map_err(failed)? else { return Err(AuthError::AuthorizationRequired) };
        self.write(&Saved { credentials, ..saved }).map_err(failed)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove("json").map(drop).map_err(failed)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.lock().await.map_err(failed)?)))
    }
}
