//! The back end's [`Browser`], over a CDP connection.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tabwire_backend::state::Millis;
use tabwire_backend::state::attachment::Attachment;
use tabwire_backend::state::questions::Subject;
use tabwire_backend::state::sessions::{Disposition, OwnedTab};
use tabwire_backend::state::strip::is_internal_url;
use tabwire_backend::{
    Backend, Browser, CdpTarget, Ending, Payload, Result, Runtime, TabInfo, TargetInfo, Urgency,
};
use tabwire_protocol::cdp::browser::{GetVersion, Version};
use tabwire_protocol::cdp::{CdpError, page};
use tabwire_protocol::link::{LocalFile, ToHost};
use tabwire_protocol::methods::{
    AnyCall, Backends, Capabilities, Done, Info, InfoMetadata, Keep, KeepStatus, Timeout,
};
use tabwire_protocol::{ErrorKind, InstanceId, RpcError, SessionId, TabId, VERSION};
use url::Url;

use crate::cdp::wire::Raw;
use crate::connection::{Cdp, Connection, Local};

type Shared = &'static Backend<Cdp>;

impl Runtime for Cdp {
    fn now() -> Millis {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0
    }

    async fn sleep(millis: u32) {
        tokio::time::sleep(Duration::from_millis(millis.into())).await;
    }

    fn spawn(task: impl Future<Output = ()> + 'static) {
        tokio::task::spawn_local(task);
    }

    fn random_id() -> String {
        uuid::Uuid::new_v4().to_string()
    }

    fn warn(error: &RpcError) {
        // The message may quote a page, so it stays out of the log.
        tracing::warn!(kind = %error.kind(), "work that no call awaited has failed");
    }
}

impl Browser for Cdp {
    const KIND: Backends = Backends::Cdp;
    const SHARES_INTERCEPTION: bool = false;
    type Payload = Raw;
    type State = Local;

    fn send_to_host(&self, item: ToHost<Raw>, _: Urgency) {
        self.push_to_host(&item);
    }

    async fn connect_on_demand(backend: Shared) {
        Connection(backend).dial_if_idle().await;
    }

    fn require_connection(backend: Shared) -> Result<()> {
        let Some(cause) = backend.read(|state| state.browser.outage.clone()) else { return Ok(()) };
        let message = format!("The browser {} is not connected: {cause}", backend.browser.instance);
        Err(RpcError::new(ErrorKind::Detached, message)
            .with_hint("nothing was sent; a later call has tabwire dial it again"))
    }

    async fn answer(
        backend: Shared,
        session: &SessionId,
        call: AnyCall<Raw>,
        _: Timeout,
    ) -> Result<Option<Raw>> {
        let (connection, done) = (Connection(backend), |()| Raw::of(&Done {}));
        Ok(Some(match call {
            AnyCall::Ping(_) => {
                connection.dial_if_idle().await;
                Self::require_connection(backend)?;
                connection.ask(GetVersion {}).await.map(|_| Raw::of(&"pong"))?
            }
            AnyCall::GetInfo(_) => Raw::of(&info(backend)),
            AnyCall::IsolateSession(call) => done(connection.isolate(session, call).await?),
            AnyCall::ResetContext(_) => done(connection.reset_context(session).await?),
            _ => return Ok(None),
        }))
    }

    async fn create_tab(backend: Shared, session: &SessionId) -> Result<TabId> {
        Connection(backend).open_tab(session).await
    }

    async fn tabs(backend: Shared, ids: Vec<TabId>) -> Result<Vec<TabInfo>> {
        let targets = if ids.is_empty() { Vec::new() } else { Self::targets(backend).await? };
        let describe = |id| {
            let target = targets.iter().find(|target| target.tab_id == Some(id))?;
            Some(TabInfo { id, title: target.title.clone(), url: target.url.clone() })
        };
        Ok(ids.into_iter().filter_map(describe).collect())
    }

    async fn close_tabs(backend: Shared, _: &SessionId, tabs: Vec<TabId>) -> Vec<Result<()>> {
        vec![Connection(backend).close(&tabs).await]
    }

    async fn put_away(backend: Shared, tab: TabId, _: OwnedTab, _: Disposition) -> Result<()> {
        Connection(backend).leave_open(tab);
        Ok(())
    }

    async fn before_finalize(
        backend: Shared,
        session: &SessionId,
        keep: &[Keep],
    ) -> Result<Vec<TabId>> {
        let delivers = keep.iter().any(|kept| kept.status == Some(KeepStatus::Deliverable));
        if delivers && Connection(backend).is_isolated(session) {
            let message =
                "A tab cannot be delivered out of an isolated context, which ends with its session";
            return Err(RpcError::new(ErrorKind::Unsupported, message)
                .with_hint("keep it as a handoff; nothing was changed"));
        }
        Ok(Vec::new())
    }

    async fn on_ended(backend: Shared, session: &SessionId, ending: Ending) -> Result<()> {
        // If this fails the context stays, and with it the cookies, for another try.
        Connection(backend).save_cookies(session).await?;
        if ending == Ending::Turn || backend.read(|state| state.durable.sessions.has_tabs(session))
        {
            return Ok(());
        }
        Connection(backend).end_context(session).await
    }

    async fn attach(backend: Shared, tab: TabId) -> Result<Attachment> {
        Connection(backend).open_shared(tab).await
    }

    async fn detach(backend: Shared, tab: TabId) -> Result<()> {
        Connection(backend).close_shared(tab).await;
        Ok(())
    }

    fn send_cdp(
        backend: Shared,
        target: &CdpTarget,
        method: &str,
        params: &Raw,
    ) -> impl Future<Output = Result<Raw>> + use<> {
        let answer = Connection(backend).route_command(target, method, params);
        async { answer?.raw().await }
    }

    async fn targets(backend: Shared) -> Result<Vec<TargetInfo>> {
        Connection(backend).describe_targets().await
    }

    /// From the browser's own pages a client could reach any tab, or end the browser.
    fn check_destination(url: &str) -> Result<()> {
        let url = Url::parse(url).map_err(|_| CdpError::new("Cannot navigate to invalid URL"))?;
        if !is_internal_url(url.as_str()) || url.scheme() == "javascript" {
            return Ok(());
        }
        let message = format!("A session opens only web pages, and none of {}:", url.scheme());
        Err(RpcError::new(ErrorKind::PageRestricted, message))
    }

    async fn leave_page(backend: Shared, tab: TabId) -> Result<()> {
        Connection(backend)
            .load_privately(tab, page::Navigate { url: "about:blank".to_owned() })
            .await
    }

    async fn reload(backend: Shared, tab: TabId) -> Result<()> {
        Connection(backend).load_privately(tab, page::Reload {}).await
    }

    async fn before_wake(backend: Shared, tab: TabId) -> Result<()> {
        backend
            .until(|state| {
                state.browser.tabs.get(&tab).is_none_or(|tab| !tab.is_unsettled).then_some(Ok(()))
            })
            .await
    }

    async fn reads_paths(backend: Shared, files: &[LocalFile]) -> Result<bool> {
        Connection(backend).shares_files(files).await
    }

    async fn update_request_rules(backend: Shared) -> Result<()> {
        Connection(backend).apply_limits().await;
        Ok(())
    }

    async fn enforce_policy(backend: Shared, tab: TabId) -> Result<()> {
        Connection(backend).require_interception(tab).await
    }

    async fn ask_user(
        backend: Shared,
        session: &SessionId,
        subject: Subject,
        _: Timeout,
    ) -> Result<()> {
        Connection(backend).answer_for_nobody(session, &subject)
    }
}

fn info(backend: Shared) -> Info {
    let Version { product, user_agent } = backend.read(|state| state.browser.version.clone());
    let browser_version = product.split_once('/').unwrap_or_default().1.to_owned();
    Info {
        name: product,
        version: VERSION.to_owned(),
        r#type: InstanceId::CDP.to_owned(),
        capabilities: Capabilities::served(),
        metadata: InfoMetadata {
            extension_id: String::new(),
            extension_instance_id: backend.browser.instance.clone(),
            native_host_name: String::new(),
            build: String::new(),
            user_agent,
            browser_version,
        },
    }
}
