//! OAuth logins to remote servers. A run only uses and refreshes one; making one takes a person.

mod store;

use std::error::Error;

use anyhow::{Context, Result};
use reqwest::StatusCode;
use reqwest::redirect::{Attempt, Policy};
use rmcp::transport::auth::{
    AuthClient, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest, AuthorizationSession,
    CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
};
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError};
use serde::Deserialize;

use self::store::{Saved, Store};
use super::server::{Declared, Route};

/// Ends the message of a server that has turned a request away.
pub(super) const WANTED: &str = "it wants a login";
const MAX_REDIRECTS: usize = 10;

/// The `oauth` table of a server's entry. Most servers need none of it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Registration {
    pub(super) client_id: Option<String>,
    pub(super) client_secret: Option<String>,
    client_metadata_url: Option<String>,
    /// A list, or one text with spaces.
    scopes: serde_json::Value,
    pub(crate) callback_port: u16,
}

/// The login to one server.
pub(crate) struct Login<'a> {
    url: &'a str,
    pub(crate) registration: &'a Registration,
    store: Store,
}

/// A login that waits for its person.
pub(crate) struct Pending {
    session: AuthorizationSession,
    /// The earlier login stays until this one has worked.
    tokens: InMemoryCredentialStore,
    client_secret: Option<String>,
    metadata: AuthorizationMetadata,
    store: Store,
}

impl<'a> Login<'a> {
    pub(crate) fn to(server: &'a Declared) -> Result<Self> {
        match &server.route {
            Route::Http { headers, .. } if headers.contains_key(&reqwest::header::AUTHORIZATION) => {
                anyhow::bail!("its entry has an Authorization header, which serves in place of a login")
            }
            Route::Http { url, oauth, .. } => Ok(Self { url, registration: oauth, store: Store::of(url)? }),
            Route::Child { .. } => anyhow::bail!("it is a program, and only a server with a `url` takes a login"),
            Route::Unusable(cause) => anyhow::bail!("{cause}"),
        }
    }

    /// `redirect` is where the person's browser is sent afterwards.
    pub(crate) async fn begin(&self, redirect: &str) -> Result<Pending> {
        let (mut manager, tokens) = (AuthorizationManager::new(self.url).await?, InMemoryCredentialStore::new());
        manager.set_credential_store(tokens.clone());
        let found = manager.resolve_metadata_from_challenge(self.store.challenge().as_deref()).await?.metadata;
        let Registration { mut client_id, mut client_secret, client_metadata_url, .. } = self.registration.clone();
        let takes_url = found.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
        let scopes = self.scopes(&mut manager, found.clone()).await?;
        let mut request = AuthorizationRequest::new(redirect).with_scopes(&scopes).with_initial_scope_selection();
        match client_metadata_url.filter(|_| takes_url) {
            _ if client_id.is_some() => {}
            Some(url) => request = request.with_client_metadata_url(url),
            // The session would register too, but keep the secret to itself.
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("jevex", redirect, &scopes).await;
                let client =
                    client.context("jevex cannot register there; give `oauth.clientId` in the server's entry")?;
                (client_id, client_secret) = (Some(client.client_id), client.client_secret);
            }
        }
        (request.client_id, request.client_secret) = (client_id, client_secret.clone());
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        Ok(Pending { session, tokens, client_secret, metadata: found, store: self.store.clone() })
    }

    /// Those that the server asks for. Where it wants more than a login has, that login's stay.
    async fn scopes(&self, manager: &mut AuthorizationManager, found: AuthorizationMetadata) -> Result<Vec<String>> {
        let issuer = found.issuer.clone();
        manager.set_metadata(found);
        let given = crate::text::spoken(&self.registration.scopes).replace(',', " ");
        let mut scopes: indexmap::IndexSet<_> = match self.registration.scopes.is_null() {
            true => manager.select_initial_scopes(&[]).await.into_iter().collect(),
            false => given.split_whitespace().map(str::to_owned).collect(),
        };
        let earlier =
            self.store.read()?.filter(|it| self.store.challenge().is_some() && it.credentials.issuer == issuer);
        scopes.extend(earlier.into_iter().flat_map(|saved| saved.credentials.granted_scopes));
        Ok(scopes.into_iter().collect())
    }

    /// It gives whether there was a login.
    pub(crate) async fn end(&self) -> Result<bool> {
        let _lock = self.store.lock().await?;
        self.store.remove("challenge")?;
        Ok(self.store.remove("json")?)
    }

    /// A client that sends the stored token and refreshes it, if there is one.
    pub(super) async fn client(&self) -> Result<Option<AuthClient<reqwest::Client>>> {
        let Some(Saved { credentials, client_secret, metadata }) = self.store.read()? else { return Ok(None) };
        let mut manager = AuthorizationManager::new(self.url).await?;
        manager.set_credential_store(self.store.clone());
        manager.set_metadata(metadata);
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let Some(secret) = self.registration.client_secret.clone().or(client_secret) {
            manager
                .configure_client(OAuthClientConfig::new(credentials.client_id, self.url).with_client_secret(secret))?;
        }
        // As the transport's own client does. A token must not follow a redirect to another host.
        let follow = |next: Attempt<'_>| {
            let keeps_body = matches!(next.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            let is_same = next.previous().iter().all(|earlier| earlier.origin() == next.url().origin());
            if keeps_body && is_same && next.previous().len() <= MAX_REDIRECTS { next.follow() } else { next.stop() }
        };
        let client = reqwest::Client::builder().pool_max_idle_per_host(0).redirect(Policy::custom(follow)).build()?;
        Ok(Some(AuthClient::new(client, manager)))
    }
}

impl Pending {
    /// The page at which the person logs in.
    pub(crate) fn url(&self) -> &str {
        self.session.get_authorization_url()
    }

    /// Takes the address to which the browser was sent.
    pub(crate) async fn finish(self, redirected: &str) -> Result<()> {
        self.session.handle_callback_url(redirected).await?;
        let credentials = self.tokens.load().await?.context("the server gave no token")?;
        let _lock = self.store.lock().await?;
        self.store.write(&Saved { credentials, client_secret: self.client_secret, metadata: self.metadata })?;
        Ok(self.store.remove("challenge").map(drop)?)
    }
}

/// Why `server` turned a request away, if that is what `error` says. Its demand is kept for the next login.
pub(super) fn refusal(server: &Declared, error: &(dyn Error + 'static)) -> Option<String> {
    let challenge = std::iter::successors(Some(error), |it| (*it).source()).find_map(|cause| {
        let unknown = cause.downcast_ref::<AuthRequiredError>().map(|it| &it.www_authenticate_header);
        unknown.or(cause.downcast_ref::<InsufficientScopeError>().map(|it| &it.www_authenticate_header))
    })?;
    let Ok(login) = Login::to(server) else { return Some("it refuses the token in its `headers`".into()) };
    // Without it, the login asks the server afresh.
    let _ = login.store.keep_challenge(challenge);
    Some(WANTED.into())
}
