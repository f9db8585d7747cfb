//! The low-level client: one session, over a connection that comes back by itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabwire_protocol::methods::{Method, Ping, Timeout};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, frame, json};
use tokio::sync::{Mutex, broadcast};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use crate::connection::{Connection, Outcome};
use crate::discovery::Finder;
use crate::{Error, Notification, Notifications, Options, page};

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
    session_id: SessionId,
    turn_id: String,
    next_id: AtomicU64,
    events: broadcast::Sender<Notification>,
    current: Mutex<(Finder, Arc<Connection>)>,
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
    /// Finds a host and connects. With no browser running, it fails at once.
    pub async fn connect(options: Options) -> Result<Self, Error> {
        let (events, _) = broadcast::channel(QUEUED_NOTIFICATIONS);
        let mut finder = Finder::new(options.clone());
        let connection = Connection::start(finder.connect().await?, events.clone());
        let link = Arc::new(Link {
            session_id: options.session_id,
            turn_id: uuid::Uuid::new_v4().to_string(),
            next_id: AtomicU64::new(1),
            events,
            current: Mutex::new((finder, Arc::new(connection))),
        });
        let keeper = Keeper(tokio::spawn(Arc::clone(&link).keep_connected()));
        Ok(Self { link, _keeper: Arc::new(keeper), timeout: options.timeout })
    }

    /// The session that this client works in.
    pub fn session_id(&self) -> &SessionId {
        &self.link.session_id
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
        params.entry("session_id").or_insert_with(|| json!(self.link.session_id));
        params.entry("turn_id").or_insert_with(|| json!(self.link.turn_id));
        let params = Value::Object(params);
        let asked = match (method.strip_prefix(page::PREFIX), params.get("timeoutMs")) {
            (Some(tool), _) => page::calls::longest_time(tool, &params),
            (None, Some(asked)) => {
                Duration::from_millis(Timeout::from(asked.clone()).millis().into())
            }
            (None, None) => Duration::ZERO,
        };
        self.link.send(method, &params, self.timeout.max(asked)).await
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(crate) async fn call<M: Method + Serialize>(&self, params: M) -> Result<M::Output, Error> {
        self.link.call(params, self.timeout).await
    }
}

impl Link {
    async fn call<M: Method + Serialize>(
        &self,
        params: M,
        timeout: Duration,
    ) -> Result<M::Output, Error> {
        self.send(M::NAME, &self.scoped(params), timeout).await
    }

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
        if id == 1 {
            self.current.lock().await.0.confirm_instance();
        }
        json::from_str_lossy(result?.get())
            .map_err(|cause| Error::Reply { method: method.to_owned(), cause: cause.to_string() })
    }

    fn scoped<P>(&self, params: P) -> Scoped<'_, P> {
        Scoped { session_id: &self.session_id, turn_id: &self.turn_id, params }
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
        let (finder, connection) = &mut *self.current.lock().await;
        if connection.is_closed() {
            *connection = Arc::new(self.reconnect(finder).await?);
            let _ = self.events.send(Notification::Reconnected);
        }
        Ok(Arc::clone(connection))
    }

    /// A dying host still accepts for a moment, so no call is risked before a ping has come back.
    /// The ping also names the session, which makes its notifications flow again.
    async fn reconnect(&self, finder: &mut Finder) -> Result<Connection, Error> {
        for _ in 0..RECONNECT_ATTEMPTS {
            let connection = Connection::start(finder.connect().await?, self.events.clone());
            let (id, ping) = self.encode(Ping::NAME, &self.scoped(Ping {}))?;
            match timeout_at(Instant::now() + GREETING_TIME, connection.exchange(id, ping)).await {
                Ok(Outcome::NotSent) => {}
                Ok(Outcome::Replied(Err(error))) if error.kind() == ErrorKind::OutcomeUnknown => {}
                Ok(Outcome::Replied(_)) | Err(_) => return Ok(connection),
            }
        }
        Err(Error::NoBrowser("the host keeps closing the connection".to_owned()))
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
