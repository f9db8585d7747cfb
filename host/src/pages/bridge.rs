//! A client of the router inside the host. A session's agent loop and its settings each have one.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::to_raw_value;
use tabwire_page::{Backend, Reply, Session};
use tabwire_protocol::cdp::{self, Command};
use tabwire_protocol::envelope::RequestId;
use tabwire_protocol::frame::{Decoder, Frame};
use tabwire_protocol::link::{LocalFile, ToExtension};
use tabwire_protocol::methods::{
    CreateTab, DownloadPath, ExecuteCdp, GetTabs, ListSessions, Method, SessionTab,
    SetFileChooserFiles, Settings, Tab, Target, Timeout, WaitForFileChooser,
};
use tabwire_protocol::notifications::{
    CdpEvent, DownloadChange, DownloadStatus, EventsDropped, Notify as _, Progress,
};
use tabwire_protocol::steps::StepReport;
use tabwire_protocol::watch::{
    AdmitToTab, CheckUrl, Entry, LendTab, Review, ReviewTab, TabEvent, WatchTab, Watched,
};
use tabwire_protocol::{
    CdpSessionId, DownloadId, ErrorKind, RpcError, SessionId, TabId, json, page,
};
use tabwire_secrets::Vault;
use tokio::sync::{Notify, oneshot};
use tokio::task::spawn_local;

use super::ref_numbers;
use crate::hub::Hub;
use crate::router::{ClientCall, ConnectionId, Output, Subject, extension_gone};
use crate::uploads;

/// The chooser has opened already, so the extension has it or will never have it.
const CHOOSER_TIME: Duration = Duration::from_secs(2);

const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);

/// A tab, or one of its cross-site frames.
pub type CdpTarget = (TabId, Option<CdpSessionId>);

pub enum Notification {
    Tab(TabEvent<Value>),
    Download(DownloadChange),
    EventsDropped(u64),
}

type Waiter = oneshot::Sender<Result<Value, RpcError>>;

#[derive(Clone)]
pub struct Bridge(Rc<Link>);

struct Link {
    hub: Rc<Hub>,
    session: SessionId,
    connection: ConnectionId,
    wake: Rc<Notify>,
    last_id: Cell<u64>,
    /// None once it is closed.
    waiting: RefCell<Option<HashMap<u64, Waiter>>>,
}

/// A reply or a notification.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Option<u64>,
    result: Value,
    error: Option<RpcError>,
    method: String,
    params: Value,
}

impl Bridge {
    pub fn open(hub: &Rc<Hub>, session: &SessionId) -> Self {
        let (connection, wake) = hub.connect(|router| router.connect_watcher(session.clone()));
        let (hub, session) = (Rc::clone(hub), session.clone());
        Self(Rc::new(Link {
            hub,
            session,
            connection,
            wake,
            last_id: Cell::new(0),
            waiting: RefCell::new(Some(HashMap::new())),
        }))
    }

    pub fn close(&self) {
        self.0.hub.disconnect(self.0.connection);
        self.0.waiting.take();
    }

    pub fn hub(&self) -> &Hub {
        &self.0.hub
    }

    pub fn session(&self) -> &SessionId {
        &self.0.session
    }

    /// Listens on behalf of an agent loop, which learns of a download only once its file has moved.
    pub async fn forward_events(self, session: Rc<Session>) {
        let forward = |notification| match notification {
            Notification::Tab(TabEvent::Download { tab, change })
                if change.status == DownloadStatus::Complete
                    && let Some(settings) =
                        self.hub().settings.moving_downloads(self.session()) =>
            {
                let session = Rc::clone(&session);
                spawn_local(async move {
                    let change = settings.with_moved_file(change).await;
                    session.on_event(TabEvent::Download { tab, change });
                });
            }
            Notification::Tab(event) => session.on_event(event),
            Notification::EventsDropped(count) => session.lose_events(count),
            Notification::Download(_) => {}
        };
        self.clone().listen(forward).await;
    }

    /// Hands replies to their calls, and notifications to `on_notification`.
    pub async fn listen(self, on_notification: impl Fn(Notification)) {
        let mut decoder = Decoder::default();
        loop {
            match self.0.hub.update(|router| router.take_output(self.0.connection)) {
                Output::Nothing => self.0.wake.notified().await,
                Output::Finished => return self.close(),
                Output::Bytes(bytes) => {
                    let mut rest = bytes.as_slice();
                    while let Some(Frame::Body(body)) = decoder.decode(&mut rest) {
                        if let Some(notification) = self.receive(&String::from_utf8_lossy(&body)) {
                            on_notification(notification);
                        }
                    }
                }
            }
        }
    }

    fn receive(&self, text: &str) -> Option<Notification> {
        let message = json::from_str_lossy(text).unwrap_or_else(|_| {
            // A script's value may be nested more deeply than the parser goes.
            let error = Some(RpcError::new(ErrorKind::Cdp, "the answer is nested too deeply"));
            Message {
                id: json::from_str_lossy::<OnlyId>(text).ok().map(|only| only.id),
                error,
                ..Message::default()
            }
        });
        let Message { id, result, error, method, params } = message;
        if let Some(waiter) = id.and_then(|id| self.0.waiting.borrow_mut().as_mut()?.remove(&id)) {
            let _ = waiter.send(error.map_or(Ok(result), Err));
        }
        Some(match method.as_str() {
            CdpEvent::<()>::NAME => Notification::Tab(TabEvent::Cdp(decode(params)?)),
            TabEvent::<()>::NAME => Notification::Tab(decode(params)?),
            DownloadChange::NAME => Notification::Download(decode(params)?),
            EventsDropped::NAME => {
                Notification::EventsDropped(decode::<EventsDropped>(params)?.count)
            }
            _ => return None,
        })
    }

    fn call_raw(
        &self,
        method: &str,
        params: &impl Serialize,
        tab: Option<TabId>,
        files: Vec<LocalFile>,
    ) -> Reply<Value> {
        let link = &self.0;
        let id = link.last_id.get() + 1;
        link.last_id.set(id);
        let (waiter, answer) = oneshot::channel();
        if let (Ok(params), Some(waiting)) = (to_raw_value(params), &mut *link.waiting.borrow_mut())
        {
            let call = ClientCall {
                method,
                params: &params,
                session: Some(link.session.clone()),
                tab,
                files,
                subject: None,
            };
            link.hub.update(|router| router.call(link.connection, Some(RequestId::from(id)), call));
            waiting.insert(id, waiter);
        }
        answer.map(|answer| answer.unwrap_or_else(|_| Err(extension_gone()))).boxed_local()
    }

    pub fn call<M: Method<Output: 'static> + Serialize>(&self, params: M) -> Reply<M::Output> {
        typed(M::NAME, self.call_raw(M::NAME, &params, None, Vec::new()))
    }

    /// The command leaves at once, whether or not its reply is awaited.
    pub fn command<C: Command>(&self, (tab, child): &CdpTarget, command: C) -> Reply<C::Reply> {
        let target = Target { tab_id: Some(*tab), session_id: child.clone(), target_id: None };
        let params = serde_json::to_value(command).unwrap_or_default();
        typed(C::METHOD, self.send(target, C::METHOD, params, COMMAND_TIMEOUT))
    }

    /// The session's tabs, with those that it has handed off.
    pub async fn session_tabs(&self) -> Result<Vec<SessionTab>, RpcError> {
        let sessions = self.call(ListSessions {}).await?;
        let own = sessions.into_iter().filter(|session| session.id == self.0.session);
        Ok(own.flat_map(|session| session.tabs).collect())
    }
}

/// Reads an event's parameters. The parser's complaint may quote a page, so it stays out of the log.
pub fn decode<T: DeserializeOwned>(params: Value) -> Option<T> {
    let skipped = |_| tracing::warn!(event = type_name::<T>(), "skipped an unreadable event");
    serde_json::from_value(params).map_err(skipped).ok()
}

fn typed<T: DeserializeOwned + 'static>(method: &'static str, answer: Reply<Value>) -> Reply<T> {
    let unfit = move |cause| {
        let message = format!("The extension's answer to {method} does not fit: {cause}");
        RpcError::new(ErrorKind::VersionMismatch, message)
    };
    async move { serde_json::from_value(answer.await?).map_err(unfit) }.boxed_local()
}

/// Withdraws the request for the user's help when its caller stops waiting.
struct LendGuard(Bridge, TabId);

impl Drop for LendGuard {
    fn drop(&mut self) {
        let withdrawal = LendTab { tab_id: self.1, message: None, timeout_ms: Timeout::default() };
        drop(self.0.call(withdrawal));
    }
}

#[derive(Deserialize)]
struct OnlyId {
    id: u64,
}

impl Backend for Bridge {
    fn send(&self, target: Target, method: &str, params: Value, timeout: Duration) -> Reply<Value> {
        let tab = target.tab_id;
        let call = ExecuteCdp {
            target: Some(target),
            method: method.to_owned(),
            command_params: Some(params),
            timeout_ms: timeout.into(),
        };
        let bridge = self.clone();
        let send = move || bridge.call_raw(ExecuteCdp::<Value>::NAME, &call, tab, Vec::new());
        let closed = tab.filter(|_| method == cdp::page::Close::METHOD);
        let settings = closed.and_then(|_| self.hub().settings.get(self.session()));
        let Some((tab, tracing)) =
            closed.zip(settings.filter(|it| it.settings.trace_path.is_some()))
        else {
            return send();
        };
        async move { tracing.recorder.before_closing(tab).await }
            .then(move |()| send())
            .boxed_local()
    }

    fn watch(&self, tab: WatchTab) -> Reply<Option<Watched>> {
        let (answer, link) = (self.call(tab), Rc::clone(&self.0));
        async move {
            let Some(mut watched) = answer.await? else { return Ok(None) };
            link.hub.settings.prepare(&link.session, &mut watched).await?;
            Ok(Some(watched))
        }
        .boxed_local()
    }

    fn tabs(&self) -> Reply<Vec<Tab>> {
        self.call(GetTabs {})
    }

    fn create_tab(&self) -> Reply<TabId> {
        self.call(CreateTab {}).map_ok(|tab| tab.id).boxed_local()
    }

    fn check_files(&self, paths: Vec<String>) -> Reply<()> {
        uploads::inspect(paths).map_ok(drop).boxed_local()
    }

    fn choose_files(&self, tab_id: TabId, files: Vec<String>) -> Reply<()> {
        let bridge = self.clone();
        async move {
            let local = uploads::inspect(files.clone()).await?;
            let wait = WaitForFileChooser { tab_id, timeout_ms: CHOOSER_TIME.into() };
            let file_chooser_id = bridge.call(wait).await?.file_chooser_id;
            let choice = SetFileChooserFiles { file_chooser_id, files };
            bridge.call_raw(SetFileChooserFiles::NAME, &choice, None, local).await.map(drop)
        }
        .boxed_local()
    }

    fn download_path(&self, download_id: DownloadId, timeout: Duration) -> Reply<Option<String>> {
        let id = download_id.clone();
        let saving = self.call(DownloadPath { download_id, timeout_ms: timeout.into() });
        let settings = self.hub().settings.moving_downloads(self.session());
        async move {
            Ok(match (saving.await?.path, settings) {
                (Some(path), Some(settings)) => Some(settings.final_path(id, path).await),
                (path, _) => path,
            })
        }
        .boxed_local()
    }

    fn review(&self, tab_id: TabId, timeout: Duration) -> Reply<Review> {
        self.call(ReviewTab { tab_id, timeout_ms: timeout.into() })
    }

    fn lend_tab(&self, tab_id: TabId, message: String, timeout: Duration) -> Reply<()> {
        let lend = LendTab { tab_id, message: Some(message), timeout_ms: timeout.into() };
        let (answer, guard) = (self.call(lend), LendGuard(self.clone(), tab_id));
        answer.map_ok(drop).inspect(|_| drop(guard)).boxed_local()
    }

    fn admit(&self, tab_id: TabId, entry: Entry) -> Reply<()> {
        self.call(AdmitToTab { tab_id, entry }).map_ok(drop).boxed_local()
    }

    fn check_url(&self, url: String) -> Reply<()> {
        self.call(CheckUrl { url }).map_ok(drop).boxed_local()
    }

    fn reserve_refs(&self) -> Range<u64> {
        ref_numbers::reserve(&self.0.session)
    }

    fn secrets(&self) -> Option<Rc<Vault>> {
        self.0.hub.read(|router| router.secrets(&self.0.session))
    }

    fn settings(&self) -> Option<Rc<Settings>> {
        self.hub().settings.get(self.session()).map(|it| Rc::clone(&it.settings))
    }

    fn progress(&self, progress: Progress) {
        let params = json::to_text(&progress);
        self.hub().update(|router| router.notify_clients(self.session(), Progress::NAME, &params));
    }

    fn report_step(&self, step: StepReport) {
        let item = ToExtension::Step(self.0.session.clone(), step);
        self.0.hub.update(|router| router.send_to_extension(&item));
    }

    fn record(&self, tool: &str, url: &str, verdict: &str) {
        let subject = Subject::of(&format!("{}{tool}", page::PREFIX)).at(url);
        self.0.hub.update(|router| {
            router.record(Some(self.0.session.clone()), subject, verdict.to_owned())
        });
    }
}
