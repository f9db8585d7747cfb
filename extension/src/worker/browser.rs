//! The back end's [`Browser`], over `chrome.*`.

use futures_util::future::{Either, ready};
use tabwire_backend::policy::cdp::is_paste;
use tabwire_backend::state::attachment::Attachment;
use tabwire_backend::state::questions::Subject;
use tabwire_backend::state::sessions::{Disposition, Origin, OwnedTab};
use tabwire_backend::{
    Backend, Browser, CdpTarget, Draft, Ending, Payload, Result, Runtime, TabInfo, TargetInfo,
    Urgency, beyond_relay,
};
use tabwire_protocol::cdp::Command;
use tabwire_protocol::cdp::input::InsertText;
use tabwire_protocol::cdp::page::AddScriptToEvaluateOnNewDocument;
use tabwire_protocol::link::{LocalFile, ToHost};
use tabwire_protocol::methods::{
    AnyCall, Backends, Capabilities, Done, Info, InfoMetadata, Keep, Timeout,
};
use tabwire_protocol::watch::LendTab;
use tabwire_protocol::{
    EXTENSION_ID, ErrorKind, NATIVE_HOST_NAME, RpcError, SessionId, TabId, VERSION,
};

use super::state::{Local, read, write};
use super::{
    attach, claim, clipboard, close, control, diversion, focus, foreign_frames, groups, history,
    known, navigation, new_tabs, opening, outbox, persist, presence, request_rules, status, tabs,
};
use crate::chrome::debugger::{self, debuggee};
use crate::chrome::scripting::ContentScript;
use crate::chrome::{self, Opaque, runtime};
use crate::time::Chrome;

/// The name by which Open Browser Use scripts know this kind of back end.
const COMPATIBLE_NAME: &str = "Open Browser Use Chrome";

type Worker = &'static Backend<Chrome>;

impl Browser for Chrome {
    const KIND: Backends = Backends::Extension;
    const LENDS_ORIGIN: bool = true;
    type Payload = Opaque;
    type State = Local;

    fn send_to_host(&self, item: ToHost<Opaque>, urgency: Urgency) {
        outbox::send(item, urgency);
    }

    async fn answer(
        _: Worker,
        session: &SessionId,
        call: AnyCall<Opaque>,
        timeout: Timeout,
    ) -> Result<Option<Opaque>> {
        let done = |()| Opaque::of(&Done {});
        Ok(Some(match call {
            AnyCall::Ping(_) => Opaque::of(&"pong"),
            AnyCall::GetInfo(_) => Opaque::of(&info().await),
            AnyCall::GetUserTabs(_) => Opaque::of(&tabs::list_all(session).await?),
            AnyCall::GetUserHistory(search) => Opaque::of(&history::search(session, search).await?),
            AnyCall::ClaimUserTab(call) => {
                Opaque::of(&claim::claim(session, call.tab_id, timeout).await?)
            }
            AnyCall::ReadClipboardText(call) => {
                Opaque::of(&clipboard::read_text(session, call.tab_id).await?)
            }
            AnyCall::ReadClipboard(call) => {
                Opaque::of(&clipboard::read(session, call.tab_id).await?)
            }
            AnyCall::WriteClipboardText(call) => done(clipboard::write_text(session, call).await?),
            AnyCall::WriteClipboard(call) => done(clipboard::write(session, call).await?),
            AnyCall::ExecuteUnhandledCommand(call) => {
                let command = call.r#type.as_deref().unwrap_or("undefined");
                let message = format!("{COMPATIBLE_NAME} does not support command \"{command}\"");
                return Err(RpcError::new(ErrorKind::Unsupported, message));
            }
            _ => return Ok(None),
        }))
    }

    async fn save(_: Worker) -> Result<()> {
        persist::save().await
    }

    async fn create_tab(_: Worker, session: &SessionId) -> Result<TabId> {
        new_tabs::create(session).await
    }

    async fn tabs(_: Worker, ids: Vec<TabId>) -> Result<Vec<TabInfo>> {
        tabs::describe(ids).await
    }

    async fn close_tabs(_: Worker, session: &SessionId, tabs: Vec<TabId>) -> Vec<Result<()>> {
        close::close_all(session, tabs).await
    }

    async fn put_away(
        _: Worker,
        tab: TabId,
        was: OwnedTab,
        disposition: Disposition,
    ) -> Result<()> {
        match was.origin {
            _ if disposition == Disposition::Deliver => groups::deliver(tab).await,
            _ if was.group.is_none() => Ok(()),
            Origin::Claimed(home) => claim::return_home(tab, &home).await,
            Origin::Made => chrome::run("tabs.ungroup", (tab,)).await,
        }
    }

    async fn before_finalize(_: Worker, session: &SessionId, _: &[Keep]) -> Result<Vec<TabId>> {
        Ok(tabs::drop_strays(session)
            .await?
            .iter()
            .filter(|tab| tab.active)
            .map(|tab| tab.id)
            .collect())
    }

    async fn on_ended(_: Worker, session: &SessionId, ending: Ending) -> Result<()> {
        // A session with no tabs may be one whose handoff the browser has restored, still unclaimed.
        if ending == (Ending::Task { had_tabs: true }) {
            groups::record_handoff(session).await
        } else {
            Ok(())
        }
    }

    async fn on_renamed(_: Worker, session: &SessionId) -> Result<()> {
        groups::retitle(session).await
    }

    async fn attach(_: Worker, tab: TabId) -> Result<Attachment> {
        debugger::attach(&debuggee(&tab.into())).await.map(|()| Attachment::bare())
    }

    async fn attach_with_recovery(_: Worker, session: &SessionId, tab: TabId) -> Result<()> {
        attach::with_recovery(session, tab).await
    }

    async fn detach(_: Worker, tab: TabId) -> Result<()> {
        attach::detach(tab).await
    }

    fn on_detached(_: Worker, tab: TabId, is_lost: bool, has_leftovers: bool) {
        attach::on_detached(tab, is_lost, has_leftovers);
    }

    fn send_cdp(
        _: Worker,
        target: &CdpTarget,
        method: &str,
        params: &Opaque,
    ) -> impl Future<Output = Result<Opaque>> + use<> {
        if method == "Page.bringToFront" {
            write(|state| state.browser.focus.note_request(target.tab, Chrome::now()));
        }
        let send = |method, params: &Opaque| {
            Either::Left(debugger::send(&debuggee(target), method, params))
        };
        match (method == "Input.dispatchKeyEvent")
            .then(|| pasted_copy(target.tab, params))
            .flatten()
        {
            None => send(method, params),
            Some(Ok(text)) => send(InsertText::METHOD, &Opaque::of(&InsertText { text })),
            Some(Err(lost)) => Either::Right(ready(Err(lost))),
        }
    }

    async fn targets(_: Worker) -> Result<Vec<TargetInfo>> {
        let mut opening = opening::tabs();
        let mut targets = debugger::targets().await?;
        opening.extend(opening::tabs());
        targets.retain(|target| target.tab_id.is_none_or(|tab| !opening.contains(&tab)));
        Ok(targets)
    }

    fn check_destination(url: &str) -> Result<()> {
        attach::check_destination(url)
    }

    async fn leave_page(_: Worker, tab: TabId) -> Result<()> {
        attach::leave_page(tab).await
    }

    async fn reload(_: Worker, tab: TabId) -> Result<()> {
        attach::reload(tab).await
    }

    fn page_scripts(_: Worker) -> Vec<AddScriptToEvaluateOnNewDocument> {
        diversion::scripts()
    }

    async fn before_wake(_: Worker, tab: TabId) -> Result<()> {
        attach::until_settled(tab).await?;
        attach::refuse_own_origin(tab).await?;
        foreign_frames::wake(tab).await;
        Ok(())
    }

    fn signal_pages(_: Worker, tab: TabId, event: String) {
        Chrome::spawn(async move { ContentScript::Signal.inject(tab, &event).await });
    }

    fn on_rest(_: Worker, tab: TabId) {
        foreign_frames::rest(tab);
    }

    async fn reads_paths(_: Worker, files: &[LocalFile]) -> Result<bool> {
        let has_access: bool = chrome::call("extension.isAllowedFileSchemeAccess", [(); 0]).await?;
        let Some((kind, what)) = beyond_relay(files).filter(|_| !has_access) else {
            return Ok(has_access);
        };
        Err(RpcError::new(kind, format!("Uploading {what} needs access to file URLs"))
            .with_hint("turn on \"Allow access to file URLs\" for tabwire at chrome://extensions"))
    }

    async fn update_request_rules(_: Worker) -> Result<()> {
        request_rules::update().await
    }

    async fn enforce_policy(_: Worker, tab: TabId) -> Result<()> {
        navigation::survey_frames(tab).await?;
        request_rules::update().await
    }

    async fn find_users_sites(_: Worker) {
        known::survey().await;
    }

    async fn ask_user(
        worker: Worker,
        session: &SessionId,
        subject: Subject,
        timeout: Timeout,
    ) -> Result<()> {
        let outcome = worker
            .await_answer(session, &subject, timeout, || status::announce_question(&subject))
            .await;
        status::publish();
        outcome
    }

    async fn lend_tab(_: Worker, session: &SessionId, call: LendTab) -> Result<()> {
        control::lend(session, call).await
    }

    fn is_in_front(_: Worker, tab: TabId) -> bool {
        read(|state| state.browser.focus.is_in_front(tab, None))
    }

    fn on_raised(_: Worker, tab: TabId) {
        Chrome::spawn(focus::undo_push(tab));
    }

    async fn before_input(_: Worker, tab: TabId) {
        presence::announce_action(tab).await;
    }

    async fn press_takes_keyboard(_: Worker, tab: TabId) -> bool {
        focus::is_atop_unfocused_window(tab).await && super::diversion::is_user_busy().await
    }

    async fn loses_draft(_: Worker, tab: TabId, action: Draft) -> Option<bool> {
        presence::loses_draft(tab, action).await
    }
}

/// What a page of the tab's session has copied, if this is the key that pastes.
fn pasted_copy(tab: TabId, key: &Opaque) -> Option<Result<String>> {
    let session =
        read(|state| state.owner(tab).filter(|session| state.durable.sessions.has_copy(session)))?;
    key.read().is_ok_and(|key| is_paste(&key)).then(|| clipboard::copy_of(&session))?
}

async fn info() -> Info {
    Info {
        name: COMPATIBLE_NAME.to_owned(),
        version: VERSION.to_owned(),
        r#type: "extension".to_owned(),
        capabilities: Capabilities::served(),
        metadata: InfoMetadata {
            extension_id: EXTENSION_ID.to_owned(),
            extension_instance_id: read(|state| state.browser.instance.clone()),
            native_host_name: NATIVE_HOST_NAME.to_owned(),
            build: runtime::running_build(),
            user_agent: runtime::user_agent(),
            browser_version: runtime::browser_version().await.unwrap_or_default(),
        },
    }
}
