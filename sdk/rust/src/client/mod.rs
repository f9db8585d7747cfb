//! The low-level client: the calls of one session.

mod link;
mod replay;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabwire_files::save::Existing;
use tabwire_protocol::json::to_value;
use tabwire_protocol::methods::{
    ConfigureSession, Configured, Facts, Method, RestrictSession, Secret, SessionUse, SetSecrets,
    Settings, Timeout, facts,
};
use tabwire_protocol::policy::{Allowance, WriteLevel};
use tabwire_protocol::{ErrorKind, InstanceId, RpcError, SessionId};
use tabwire_socket::notes;
use tabwire_socket::transport::Stream;
use tokio::task::JoinSet;

use self::link::{Link, Route};
use crate::profiles::choose_profile;
use crate::{Error, Notifications, Options, calls, discovery, relay};

/// Calls methods in one session. Clones share the connection, and calls may overlap.
///
/// When the host restarts, the client waits for it and reconnects to the same profile. A call
/// that was in flight fails with [`ErrorKind::OutcomeUnknown`] and is not
/// sent again.
#[derive(Clone, Debug)]
pub struct Client {
    link: Arc<Link>,
    _reconnector: Arc<JoinSet<()>>,
    timeout: Duration,
}

impl Client {
    /// Finds a host and connects. It fails at once if no browser runs, or if it is not clear which
    /// profile to use.
    pub async fn connect(mut options: Options) -> Result<Self, Error> {
        if options.via.is_none() && options.socket.is_none() && options.instance.is_none() {
            options.instance =
                choose_profile(&options).await?.map(|choice| choice.profile.instance);
        }
        if let Some(home) = &options.home {
            options.file_roots = options.file_roots.map(|roots| roots.with_data_dir(home));
        }
        let secrets = std::mem::take(&mut options.secrets);
        let settings = options.settings.take();
        let Options { is_for_model, is_read_only, .. } = options;
        let client = Self::dial(options).await?;
        if !secrets.is_empty() {
            client.set_secrets(secrets).await?;
        }
        if let Some(settings) = settings {
            client.configure_session(*settings).await?;
        }
        if is_read_only {
            client.restrict_writes(WriteLevel::Deny).await?;
        }
        if is_for_model {
            client.become_model(true).await?;
        }
        Ok(client)
    }

    /// Makes the session a model's, which has fewer rights than a program's.
    pub async fn restrict_to_model(&self) -> Result<(), Error> {
        self.become_model(false).await
    }

    async fn become_model(&self, bind: bool) -> Result<(), Error> {
        self.restrict(RestrictSession { model: Some(true), bind: Some(bind), ..Default::default() })
            .await
    }

    /// Lowers what the session may send. It cannot be undone.
    pub async fn restrict_writes(&self, level: WriteLevel) -> Result<(), Error> {
        self.restrict(RestrictSession { writes: Some(level), ..Default::default() }).await
    }

    /// Replaces the list of the only writes that the session may make, or with `None` removes it.
    pub async fn restrict_endpoints(&self, endpoints: Option<Vec<Allowance>>) -> Result<(), Error> {
        let any_endpoint = endpoints.is_none().then_some(true);
        self.restrict(RestrictSession { endpoints, any_endpoint, ..Default::default() }).await
    }

    async fn restrict(&self, call: RestrictSession) -> Result<(), Error> {
        self.exchange(RestrictSession::NAME, &to_value(&self.link.scoped(call))).await.map(drop)
    }

    /// What a capture that is saved on this side of a relay does to a file of its name.
    pub(crate) fn existing_files(&self) -> Existing {
        if self.link.replay.is_model() { Existing::Keep } else { Existing::ReplaceSameKind }
    }

    /// Connects with no regard to where the session began.
    pub(crate) async fn dial(options: Options) -> Result<Self, Error> {
        let timeout = options.timeout;
        let (link, reconnector) = Link::open(options).await?;
        Ok(Self { link, _reconnector: Arc::new(reconnector), timeout })
    }

    /// The session that this client works in.
    pub fn session_id(&self) -> &SessionId {
        &self.link.options.session_id
    }

    /// A client on the same connection and session, whose calls have another timeout.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout: Options::default().timeout(timeout).timeout, ..self.clone() }
    }

    /// Subscribes to the session's notifications. They flow once the first call is answered.
    pub fn notifications(&self) -> Notifications {
        Notifications(self.link.events.subscribe())
    }

    /// Calls any method. `session_id` and `turn_id` are added to `params` unless they are there.
    /// It waits at least as long as the method itself may take.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Error> {
        let mut params = match params {
            Value::Object(params) => params,
            Value::Null => serde_json::Map::new(),
            _ => return Err(RpcError::invalid_params("params must be a JSON object").into()),
        };
        params.entry("session_id").or_insert_with(|| to_value(self.session_id()));
        params.entry("turn_id").or_insert_with(|| to_value(&self.link.turn_id));
        if facts(method).is_some_and(|facts| facts.may_ask_user) {
            params.entry("timeoutMs").or_insert_with(|| to_value(&Timeout::from(self.timeout)));
        }
        let mut params = Value::Object(params);
        if let Some(roots) = &self.link.options.file_roots {
            roots.confine(method, &mut params, self.link.options.via.is_some())?;
        }
        if self.link.options.via.is_some() {
            return relay::request_with_files(self, method, params).await;
        }
        let session = SessionId(params["session_id"].as_str().unwrap_or_default().to_owned());
        let folders = || discovery::folders(&self.link.options).unwrap_or_default();
        if calls::opens_session(method)
            && let (Some(folder), Some(instance)) = (folders().first(), self.instance().await)
        {
            // Without the note, the host still knows the session for as long as its browser runs.
            let _ = notes::write(folder, &session, instance);
        }
        let result = self.exchange(method, &params).await?;
        if calls::closes_session(method, &params) {
            folders().iter().for_each(|folder| notes::remove(folder, &session));
        }
        Ok(result)
    }

    /// Closes the connection, which makes the host give up the waits of the calls in flight. They
    /// fail with [`ErrorKind::OutcomeUnknown`], and the next call reconnects.
    pub async fn interrupt(&self) {
        self.link.current.lock().await.1.close().await;
    }

    /// A client in the same session, with the same rights, on a connection of its own.
    /// [`interrupt`](Self::interrupt) on one leaves the other's calls alone.
    pub async fn fork(&self) -> Result<Self, Error> {
        // This gives a host that has restarted the session's settings again.
        self.ping().await?;
        let fork = Self::dial(self.link.options.clone()).await?;
        for (method, params) in self.link.replay.calls() {
            // Giving the settings twice would end their recordings.
            if method != ConfigureSession::NAME {
                fork.exchange(method, &params).await?;
            }
        }
        Ok(fork.with_timeout(self.timeout))
    }

    /// Opens a further connection to the same host, for a caller that writes its own frames. That
    /// keeps replies and events in their order, and payloads unparsed.
    pub async fn open_stream(&self) -> Result<Stream, Error> {
        // This waits for a host that restarts, and passes over one that is dying.
        self.ping().await?;
        match &mut self.link.current.lock().await.0 {
            Route::Socket(finder) => finder.connect().await,
            Route::Relay(_) => {
                Err(RpcError::new(ErrorKind::Unsupported, "A relay carries one connection").into())
            }
        }
    }

    /// Sends `params` as they are.
    pub(crate) async fn exchange(&self, method: &str, params: &Value) -> Result<Value, Error> {
        let timeout = self.timeout.max(calls::longest_time(method, params));
        let result = self.link.send(method, params, timeout).await?;
        if params["session_id"] == self.session_id().0 {
            self.link.replay.note(method, params);
        }
        Ok(result)
    }

    /// Registers the values that `<secret>name</secret>` stands for, in place of the session's
    /// earlier ones. This client registers them again whenever it reconnects.
    pub async fn set_secrets(&self, secrets: Vec<Secret>) -> Result<(), Error> {
        let params = to_value(&self.link.scoped(SetSecrets { secrets }));
        self.exchange(SetSecrets::NAME, &params).await.map(drop)
    }

    /// Replaces the settings of the session's tabs, and saves what the earlier ones recorded.
    /// Relative paths start at this process's working folder. This client gives the settings
    /// again whenever it reconnects.
    pub async fn configure_session(&self, settings: Settings) -> Result<Configured, Error> {
        let call = ConfigureSession { settings: settings.into() };
        let mut params = to_value(&self.link.scoped(call));
        for files in calls::files(ConfigureSession::NAME, &params) {
            let Some(path) = files.paths(&mut params).pop() else { continue };
            if self.link.options.via.is_some() {
                let name = files.kind.pointer().trim_start_matches("/settings/");
                let message = format!(
                    "The setting {name} would save on the browser's machine, and not on this one"
                );
                return Err(RpcError::new(ErrorKind::Unsupported, message).into());
            }
            *path = crate::methods::absolute(std::path::Path::new(path))?;
        }
        decode(ConfigureSession::NAME, self.exchange(ConfigureSession::NAME, &params).await?)
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(crate) async fn call<M: Method + Serialize>(&self, params: M) -> Result<M::Output, Error> {
        let may_have_files =
            self.link.options.via.is_some() || self.link.options.file_roots.is_some();
        let is_plain = |facts: &Facts| !facts.may_ask_user && facts.session == SessionUse::Uses;
        if may_have_files || !facts(M::NAME).is_some_and(is_plain) {
            return decode(M::NAME, self.request(M::NAME, to_value(&params)).await?);
        }
        self.link.send(M::NAME, &self.link.scoped(params), self.timeout).await
    }

    /// The profile of a local host, once that has said.
    pub(crate) async fn instance(&self) -> Option<InstanceId> {
        match &mut self.link.current.lock().await.0 {
            Route::Socket(finder) => {
                finder.confirm_instance();
                finder.instance()
            }
            Route::Relay(_) => None,
        }
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf, RpcError> {
        self.link
            .options
            .data_dir()
            .map_err(|cause| RpcError::new(ErrorKind::File, cause.to_string()))
    }
}

pub(crate) fn decode<T: DeserializeOwned>(method: &str, result: Value) -> Result<T, Error> {
    serde_json::from_value(result)
        .map_err(|cause| Error::Reply { method: method.to_owned(), cause: cause.to_string() })
}
