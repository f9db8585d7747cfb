//! The low-level client: one session, over a connection that comes back by itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabwire_protocol::methods::{
    self, ConfigureSession, Configured, FinalizeTabs, Method, Ping, Secret, SetSecrets, Settings,
    Timeout,
};
use tabwire_protocol::{ErrorKind, InstanceId, RpcError, SessionId, frame, json};
use tabwire_socket::notes;
use tabwire_socket::transport::Stream;
use tokio::sync::{Mutex, broadcast};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use crate::connection::{Connection, Outcome};
use crate::discovery::{self, Finder};
use crate::profiles::{begins_session, choose_profile, ends_session};
use crate::relay::{self, Relay};
use crate::standing::Standing;
use crate::{Error, Notification, Notifications, Options, page};

/// These have no deadline of their own, but wait for the user as long as `timeoutMs` says.
const MAY_AWAIT_APPROVAL: [&str; 5] = [
    methods::ClaimUserTab::NAME,
    methods::GetUserHistory::NAME,
    methods::ReadClipboard::NAME,
    methods::ReadClipboardText::NAME,
    methods::SetFileChooserFiles::NAME,
];

const QUEUED_NOTIFICATIONS: usize = 1024;
const RECONNECT_ATTEMPTS: usize = 8;
const GREETING_TIME: Duration = Duration::from_secs(5);

/// Lets the extension's own timeout, which names the cause, arrive before ours.
const REPLY_GRACE: Duration = Duration::from_millis(500);

/// Calls methods in one session. Clones share the connection, and calls may overlap.
///
/// When the host restarts, the client waits for it and reconnects to the same profile. A call
/// that was in flight fails with [`ErrorKind::OutcomeUnknown`] and is not
/// sent again.
#[derive(Clone, Debug)]
pub struct Client {
    link: Arc<Link>,
    _keeper: Arc<Keeper>,
    timeout: Duration,
}

#[derive(Debug)]
struct Link {
    options: Options,
    turn_id: String,
    next_id: AtomicU64,
    events: broadcast::Sender<Notification>,
    current: Mutex<(Route, Arc<Connection>)>,
    standing: Standing,
}

/// The way to a host.
#[derive(Debug)]
enum Route {
    Socket(Finder),
    Relay(Relay),
}

impl Route {
    async fn connect(
        &mut self,
        events: &broadcast::Sender<Notification>,
    ) -> Result<Connection, Error> {
        match self {
            Self::Socket(finder) => {
                let (input, output) = tokio::io::split(finder.connect().await?);
                Ok(Connection::start(input, output, events.clone()))
            }
            Self::Relay(relay) => relay.connect(events.clone()).await,
        }
    }
}

/// The task that reconnects while no call does, so that notifications resume.
#[derive(Debug)]
struct Keeper(JoinHandle<()>);

impl Drop for Keeper {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Serialize)]
struct Scoped<'a, P> {
    session_id: &'a SessionId,
    turn_id: &'a str,
    #[serde(flatten)]
    params: P,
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
        let client = Self::dial(options).await?;
        if !secrets.is_empty() {
            client.set_secrets(secrets).await?;
        }
        if let Some(settings) = settings {
            client.configure_session(*settings).await?;
        }
        Ok(client)
    }

    /// Connects with no regard to where the session began.
    pub(crate) async fn dial(options: Options) -> Result<Self, Error> {
        let (events, _) = broadcast::channel(QUEUED_NOTIFICATIONS);
        let mut route = match options.via.clone() {
            Some(command) => Route::Relay(Relay::new(command, &options)),
            None => Route::Socket(Finder::new(options.clone())),
        };
        let connection = route.connect(&events).await?;
        let timeout = options.timeout;
        let link = Arc::new(Link {
            options,
            turn_id: uuid::Uuid::new_v4().to_string(),
            next_id: AtomicU64::new(1),
            events,
            current: Mutex::new((route, Arc::new(connection))),
            standing: Standing::default(),
        });
        let keeper = Keeper(tokio::spawn(Arc::clone(&link).keep_connected()));
        Ok(Self { link, _keeper: Arc::new(keeper), timeout })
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
        params.entry("session_id").or_insert_with(|| json!(self.session_id()));
        params.entry("turn_id").or_insert_with(|| json!(self.link.turn_id));
        if MAY_AWAIT_APPROVAL.contains(&method) {
            params.entry("timeoutMs").or_insert_with(|| json!(Timeout::from(self.timeout)));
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
        if begins_session(method)
            && let (Some(folder), Some(instance)) = (folders().first(), self.instance().await)
        {
            // Without the note, the host still knows the session for as long as its browser runs.
            let _ = notes::write(folder, &session, instance);
        }
        let result = self.exchange(method, &params).await?;
        if ends_session(method, &params) {
            folders().iter().for_each(|folder| notes::remove(folder, &session));
        }
        Ok(result)
    }

    /// Closes the connection, which makes the host give up the waits of the calls in flight. They
    /// fail with [`ErrorKind::OutcomeUnknown`], and the next call reconnects.
    pub async fn interrupt(&self) {
        self.link.current.lock().await.1.close().await;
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
        let asked = match (method.strip_prefix(page::PREFIX), params.get("timeoutMs")) {
            (Some(tool), _) => page::calls::longest_time(tool, params),
            (None, Some(asked)) => {
                Duration::from_millis(Timeout::from(asked.clone()).millis().into())
            }
            (None, None) => Duration::ZERO,
        };
        let result = self.link.send(method, params, self.timeout.max(asked)).await?;
        if params["session_id"] == self.session_id().0 {
            self.link.standing.note(method, params);
        }
        Ok(result)
    }

    /// Registers the values that `<secret>name</secret>` stands for, in place of the session's
    /// earlier ones. This client registers them again whenever it reconnects.
    pub async fn set_secrets(&self, secrets: Vec<Secret>) -> Result<(), Error> {
        let params = json!(self.link.scoped(SetSecrets { secrets }));
        self.exchange(SetSecrets::NAME, &params).await.map(drop)
    }

    /// Replaces the settings of the session's tabs, and saves what the earlier ones recorded.
    /// Relative paths start at this process's working folder. This client gives the settings
    /// again whenever it reconnects.
    pub async fn configure_session(&self, settings: Settings) -> Result<Configured, Error> {
        let mut params = json!(self.link.scoped(ConfigureSession { settings: settings.into() }));
        for name in Settings::PATHS {
            let Value::String(path) = &mut params["settings"][name] else { continue };
            if self.link.options.via.is_some() {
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
        if may_have_files
            || MAY_AWAIT_APPROVAL.contains(&M::NAME)
            || begins_session(M::NAME)
            || M::NAME == FinalizeTabs::NAME
        {
            return decode(M::NAME, self.request(M::NAME, json!(params)).await?);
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

impl Link {
    async fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, Error> {
        let (id, frame) = self.encode(method, params)?;
        let timed_out =
            |_| Error::Timeout { what: format!("the reply to {method}"), after: timeout };
        let mut deadline = None;
        let result = loop {
            let connection = self.connection().await?;
            // The wait for a host has its own limit, so the call's time starts after it.
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + timeout + REPLY_GRACE);
            let exchange = timeout_at(deadline, connection.exchange(id, Arc::clone(&frame)));
            match exchange.await.map_err(timed_out)? {
                Outcome::Replied(result) => break result,
                Outcome::NotSent => connection.closed().await,
            }
        };
        if id == 1
            && let Route::Socket(finder) = &mut self.current.lock().await.0
        {
            finder.confirm_instance();
        }
        json::from_str_lossy(result?.get())
            .map_err(|cause| Error::Reply { method: method.to_owned(), cause: cause.to_string() })
    }

    fn scoped<P>(&self, params: P) -> Scoped<'_, P> {
        Scoped { session_id: &self.options.session_id, turn_id: &self.turn_id, params }
    }

    fn encode(
        &self,
        method: &str,
        params: &impl Serialize,
    ) -> Result<(u64, Arc<Vec<u8>>), RpcError> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":"#, json!(method));
        let frame = frame::encode(&[head.as_bytes(), json::to_text(params).as_bytes(), b"}"]);
        Ok((id, Arc::new(frame.map_err(|_| RpcError::message_too_large())?)))
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let (route, connection) = &mut *self.current.lock().await;
        if connection.is_closed() {
            *connection = Arc::new(self.reconnect(route).await?);
            let _ = self.events.send(Notification::Reconnected);
        }
        Ok(Arc::clone(connection))
    }

    /// A dying host still accepts for a moment, so no call is risked before a ping has come back.
    /// The ping also names the session, which makes its notifications flow again.
    async fn reconnect(&self, route: &mut Route) -> Result<Connection, Error> {
        for _ in 0..RECONNECT_ATTEMPTS {
            let connection = route.connect(&self.events).await?;
            let (id, ping) = self.encode(Ping::NAME, &self.scoped(Ping {}))?;
            match timeout_at(Instant::now() + GREETING_TIME, connection.exchange(id, ping)).await {
                Ok(Outcome::NotSent) => {}
                Ok(Outcome::Replied(Err(error))) if error.kind() == ErrorKind::OutcomeUnknown => {}
                Ok(Outcome::Replied(_)) | Err(_) => {
                    return self.restore(&connection).await.map(|()| connection);
                }
            }
        }
        Err(Error::NoBrowser("the host keeps closing the connection".to_owned()))
    }

    /// A new host knows nothing of the session's secrets, and would send them unmasked.
    async fn restore(&self, connection: &Connection) -> Result<(), Error> {
        for (method, params) in self.standing.calls() {
            let (id, frame) = self.encode(method, &params)?;
            match timeout_at(Instant::now() + self.options.timeout, connection.exchange(id, frame))
                .await
            {
                Ok(Outcome::Replied(outcome)) => drop(outcome?),
                _ => return Err(Error::NoBrowser(format!("the host did not take {method} again"))),
            }
        }
        Ok(())
    }

    async fn keep_connected(self: Arc<Self>) {
        let mut pace = tokio::time::interval(Duration::from_millis(500));
        pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let connection = Arc::clone(&self.current.lock().await.1);
            connection.closed().await;
            pace.tick().await;
            if self.events.receiver_count() > 0 {
                let _ = self.connection().await;
            }
        }
    }
}
