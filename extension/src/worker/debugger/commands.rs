//! `executeCdp`. Most commands pass straight through; this sorts out the ones that cannot.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::backend::commands::{adds_authenticator, is_release, is_rescue, is_script};
use tabwire_protocol::methods::{Done, ExecuteCdp, Target, Timeout};
use tabwire_protocol::policy::cdp;
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId};

use super::events::LEAVE_PROMPT_MS;
use super::{Use, attach, commits, on_lost, open_dialog, supervise, targets, wake, with_deadline};
use crate::chrome::Opaque;
use crate::chrome::debugger::{self, at, relay, send};
use crate::chrome::scripting::Script;
use crate::state::attachment::Wakefulness;
use crate::state::pages::Seal;
use crate::state::presence::is_departure;
use crate::state::strip::is_internal_url;
use crate::time;
use crate::worker::{clipboard, close, policy, presence, takeover, until, update, with};

/// How long a command that can revive a stuck page waits for that page to be set up.
pub const RESCUE_WAIT_MS: u32 = 1_000;

/// The `chrome://` pages that close, crash or freeze the whole browser.
const FATAL_PAGES: [&str; 5] =
    ["quit", "restart", "inducebrowser", "crash/browser", "uithreadhang"];

/// A client's command, with its target resolved.
pub struct Command<'a> {
    pub session: &'a SessionId,
    pub tab: TabId,
    pub child: Option<CdpSessionId>,
    pub method: &'a str,
    pub params: Opaque,
    /// Whether one of the host's tools sends it.
    pub is_inner: bool,
}

#[derive(Deserialize)]
struct Destination {
    url: String,
}

pub async fn execute(
    session: &SessionId,
    call: ExecuteCdp<Opaque>,
    is_inner: bool,
) -> Result<Opaque, RpcError> {
    if call.method == ExecuteCdp::<()>::GET_TARGETS {
        return Box::pin(targets::list(session, call.target)).await;
    }
    let (tab, child) = match call.target.unwrap_or_default() {
        Target { tab_id: Some(tab), session_id, target_id: None } => (tab, session_id),
        target => Box::pin(targets::resolve(session, target)).await?,
    };
    let params = call.command_params.unwrap_or_default();
    let mut command = Command { session, tab, child, method: &call.method, params, is_inner };
    with(|worker| worker.permit(session, tab))?;
    takeover::admit(&command)?;
    // Playwright marks each of its scripts as a gesture, also those that only look.
    let is_gesture = command.is_gesture()
        && !(is_script(command.method) && with(|worker| worker.is_taken_over(tab)));
    let used = if is_gesture { Use::drive(session, tab) } else { Use::begin(session, tab) }?;
    if is_script(command.method) {
        with(|worker| worker.activity.note_action(tab, time::now()));
    }
    if is_gesture && !is_rescue(command.method) {
        with(|worker| worker.pages.of(tab).has_gesture = true);
    }
    let is_models = || with(|worker| worker.durable.limits.is_model(session));
    if !(cdp::is_screened(command.method) || command.method == cdp::MOUSE_EVENT && is_models()) {
        return command.carry_out(&used, call.timeout_ms).await;
    }
    let run = async |command: &Command<'_>, timeout| command.carry_out(&used, timeout).await;
    Box::pin(policy::screening::screened(&mut command, &used, call.timeout_ms, run)).await
}

pub fn own_page_error() -> RpcError {
    RpcError::new(ErrorKind::PageRestricted, "A session cannot work in an extension's pages")
}

/// Refuses a URL that would put the client inside an extension, with all of its rights, or that
/// Chrome takes as an order to end the user's browser.
pub fn check_destination(url: &str) -> Result<(), RpcError> {
    let Ok(url) = web_sys::Url::new(url).map(|url| url.href().to_lowercase()) else {
        return Ok(());
    };
    if !is_internal_url(&url) || url.starts_with("javascript:") {
        return Ok(());
    }
    if url.contains("chrome-extension:") {
        return Err(own_page_error());
    }
    let page = url.split_once(':').map_or("", |(_, rest)| rest.trim_start_matches('/'));
    if FATAL_PAGES.iter().any(|fatal| page.starts_with(fatal)) {
        return Err(RpcError::new(
            ErrorKind::PageRestricted,
            format!("{url} would end the user's browser"),
        ));
    }
    Ok(())
}

impl Command<'_> {
    pub fn target(&self) -> Target {
        at(self.tab, self.child.as_ref())
    }

    pub fn forward(&self) -> impl Future<Output = Result<Opaque, RpcError>> + use<> {
        relay(&self.target(), self.method, &self.params)
    }

    async fn carry_out(&self, used: &Use<'_>, timeout: Timeout) -> Result<Opaque, RpcError> {
        if is_rescue(self.method) {
            Box::pin(with_deadline(self.tab, timeout, self.rescue(used))).await
        } else {
            supervise(self.tab, timeout, self.run(used)).await
        }
    }

    fn is_gesture(&self) -> bool {
        let has_gesture = || {
            js_sys::Reflect::get(&self.params.0, &"userGesture".into())
                .is_ok_and(|flag| flag.is_truthy())
        };
        self.method.starts_with("Input.")
            || is_rescue(self.method)
            || (is_script(self.method) && has_gesture())
    }

    async fn run(&self, used: &Use<'_>) -> Result<Opaque, RpcError> {
        if is_release(self.method) {
            return Box::pin(self.rescue_once(used)).await;
        }
        match self.run_once(used).await {
            // Chrome had dropped the attachment, so the command never left.
            Err(error)
                if debugger::was_not_attached(&error)
                    || debugger::is_blocked_by_extension(&error) =>
            {
                on_lost(self.tab, "target_closed");
                Box::pin(self.run_once(used)).await
            }
            outcome => outcome,
        }
    }

    async fn run_once(&self, used: &Use<'_>) -> Result<Opaque, RpcError> {
        let arrival = self.method.starts_with("Input.").then(time::now);
        let turn = used.ready().await?;
        if let Some(arrival) = arrival {
            Box::pin(self.until_it_takes_input(used)).await?;
            Box::pin(takeover::admit_input(self, arrival)).await?;
            if let Some(text) = self.pasted_copy() {
                let answer = send(&self.target(), "Input.insertText", json!({ "text": text }));
                drop(turn);
                return answer.await;
            }
        } else if self.is_gesture_in_front() {
            Box::pin(presence::announce_action(self.tab)).await;
        }
        if self.method.starts_with("Target.") {
            return Box::pin(targets::run(self, turn)).await;
        }
        if self.touches_our_setup() {
            return Box::pin(self.run_beside_our_setup()).await;
        }
        if matches!(self.method, "Runtime.disable" | "Network.disable" | "Log.disable") {
            with(|worker| worker.attachment(self.tab).map(|tab| tab.is_watched = false));
        }
        if matches!(self.method, "Runtime.enable" | "Log.enable") {
            super::flood::on_enable(self);
        }
        if adds_authenticator(self.method) {
            drop(wake::install_script(
                self.tab,
                self.child.as_ref(),
                Script::AnnounceAuthenticator,
            ));
        }
        if self.method == "Page.bringToFront" {
            with(|worker| worker.focus.note_wish(self.tab, time::now()));
        }
        let answer = takeover::forward(self);
        if self.method == "Network.disable" {
            with(|worker| worker.attachment(self.tab).map(|tab| tab.bypasses_workers = false));
            wake::bypass_workers(self.tab);
        }
        drop(turn);
        answer.await
    }

    fn is_gesture_in_front(&self) -> bool {
        with(|worker| worker.presence.is_watched(self.tab) && !worker.is_taken_over(self.tab))
            && self.is_gesture()
    }

    /// What a page of the session has copied, if this is the key that pastes.
    fn pasted_copy(&self) -> Option<String> {
        let is_key = self.method == "Input.dispatchKeyEvent";
        let copy = is_key.then(|| clipboard::copy_of(self.session)).flatten();
        copy.filter(|_| self.params.read().is_ok_and(|key| cdp::is_paste(&key)))
    }

    /// Where a page cannot take input, Chrome answers with success and drops it.
    async fn until_it_takes_input(&self, used: &Use<'_>) -> Result<(), RpcError> {
        let blocked = async {
            let advice = until(|worker| open_dialog(worker, self.tab)).await;
            Err(RpcError::new(ErrorKind::DialogOpen, format!("No input was sent: {advice}")))
        };
        let drawn = async {
            wake::until_drawn(self.tab).await;
            used.permit()
        };
        time::race(blocked, drawn).await
    }

    async fn rescue(&self, used: &Use<'_>) -> Result<Opaque, RpcError> {
        let is_navigation = self.method == "Page.navigate";
        if is_departure(self.method) {
            takeover::until_free_to_leave(self.tab).await?;
        }
        if self.method == "Page.close" {
            return self.close(used).await.map(|()| Opaque::of(&Done {}));
        }
        let destination =
            self.params.read().ok().filter(|_| is_navigation).map(|Destination { url }| url);
        let url = destination.unwrap_or_default();
        check_destination(&url)?;
        if self.leave_sealed_page(used, &url).await? {
            return Ok(Opaque::of(&Done {}));
        }
        match self.rescue_once(used).await {
            Err(error) if error.kind() == ErrorKind::Detached && url.starts_with("chrome:") => {
                let message = format!("The tab went to {url}, where Chrome lets no extension work");
                return Err(RpcError::new(ErrorKind::PageRestricted, message)
                    .with_hint("Page.navigate leaves it"));
            }
            Err(error) if debugger::was_not_attached(&error) => on_lost(self.tab, "target_closed"),
            // That the tab is sealed may have shown only now.
            Err(error) if error.kind() == ErrorKind::Blocked => {
                if self.leave_sealed_page(used, &url).await? {
                    return Ok(Opaque::of(&Done {}));
                }
            }
            Err(error)
                if is_navigation
                    && error.kind() == ErrorKind::PageRestricted
                    && !error.message().contains("navigate") =>
            {
                used.permit()?;
                attach::leave_restricted_page(self.tab).await?;
            }
            outcome => return outcome,
        }
        self.rescue_once(used).await
    }

    /// Takes a sealed tab off its page without the debugger, unless that page is the user's own
    /// business. Returns whether that was all that the command asked for.
    async fn leave_sealed_page(&self, used: &Use<'_>, url: &str) -> Result<bool, RpcError> {
        let (session, tab) = (self.session, self.tab);
        if with(|worker| worker.seal(session, tab)).is_some() {
            policy::prepare(tab).await?;
        }
        let Some(seal) = with(|worker| worker.seal(session, tab)) else { return Ok(false) };
        let is_users = with(|worker| {
            worker.durable.sessions.tab(tab).is_none_or(|tab| tab.is_claimed() || tab.is_handed_off)
        });
        let is_frame = matches!(seal, Seal::Frame(_));
        let is_reload = self.method == "Page.reload" && is_frame;
        let is_leaving = !url.is_empty() && self.child.is_none() && (is_frame || !is_users);
        if !is_reload && !is_leaving {
            return used.permit().map(|()| false);
        }
        attach::cut_off(tab, "blocked").await;
        if is_reload {
            attach::reload(tab).await?;
        } else {
            attach::leave_restricted_page(tab).await?;
            with(|worker| {
                let page = worker.pages.of(tab);
                (page.top, page.is_surveyed) = (Some(String::new()), false);
            });
        }
        policy::prepare(tab).await.map(|()| is_reload)
    }

    /// Chrome answers `Page.close` before it has asked the page, so success waits for the tab to go.
    async fn close(&self, used: &Use<'_>) -> Result<(), RpcError> {
        let tab = self.tab;
        policy::models::require_closable(self.session, tab)?;
        if with(|worker| worker.durable.sessions.tab(tab).is_some_and(|tab| !tab.is_claimed())) {
            return close::close_all(self.session, vec![tab]).await.into_iter().collect();
        }
        match self.rescue_once(used).await {
            Err(error) if error.kind() != ErrorKind::Detached => return Err(error),
            _ => {}
        }
        let gone = until(|worker| worker.owner(tab).is_none().then_some(()));
        time::within(LEAVE_PROMPT_MS + RESCUE_WAIT_MS, gone).await.ok_or_else(|| {
            RpcError::new(
                ErrorKind::Browser,
                format!("Tab {tab} is the user's, and its page asked to stay open"),
            )
            .with_hint("it may hold unsaved work; finalizeTabs gives it back")
        })
    }

    async fn rescue_once(&self, used: &Use<'_>) -> Result<Opaque, RpcError> {
        let turn = time::within(RESCUE_WAIT_MS, used.ready()).await;
        if !matches!(turn, Some(Ok(_))) {
            if with(|worker| worker.gate(self.session).is_fenced()) {
                policy::prepare(self.tab).await?;
            }
            attach::attach(self.session, self.tab).await?;
        }
        let is_navigation = self.child.is_none() && self.method.starts_with("Page.navigate");
        let commits = if is_navigation { commits::settled(self.tab).await } else { None };
        used.permit()?;
        takeover::admit(self)?;
        wake::bypass_workers(self.tab);
        let answer = self.forward();
        drop(turn);
        let answer = answer.await?;
        if is_navigation {
            commits::expect(self.tab, commits, &answer);
        }
        Ok(answer)
    }

    fn touches_our_setup(&self) -> bool {
        matches!(
            self.method,
            "Page.enable"
                | "Page.disable"
                | "Page.startScreencast"
                | "Page.stopScreencast"
                | "Page.setInterceptFileChooserDialog"
                | "Emulation.setFocusEmulationEnabled"
                | "DOM.setFileInputFiles"
        )
    }

    /// The client gets what it asked for, and whatever of ours that undoes is put back.
    async fn run_beside_our_setup(&self) -> Result<Opaque, RpcError> {
        let (tab, is_root) = (self.tab, self.child.is_none());
        let record_screencast = |is_running| {
            update(|worker| {
                worker
                    .attachment(tab)
                    .filter(|_| is_root)
                    .map(|tab| tab.has_client_screencast = is_running)
            });
        };
        let is_recording =
            with(|worker| worker.attachment(tab).is_some_and(|tab| tab.has_client_screencast));
        let takes_over = self.method == "Page.startScreencast" && is_root && !is_recording;
        if takes_over {
            send(&self.target(), "Page.stopScreencast", json!({})).await?;
            record_screencast(true);
        }
        let answer = self.forward().await;
        match (self.method, answer.is_ok()) {
            ("Page.enable", _) => {
                self.note_page_disabled(false);
                return answer;
            }
            ("DOM.setFileInputFiles", true) => {
                update(|worker| worker.durable.choosers.forget_unclaimed(tab));
                return answer;
            }
            ("Page.startScreencast", false) if takes_over => record_screencast(false),
            ("Page.stopScreencast", true) => record_screencast(false),
            ("Page.disable", true) => {
                record_screencast(false);
                self.note_page_disabled(true);
                drop(wake::prepare(tab, self.child.as_ref()));
            }
            _ => {}
        }
        update(|worker| worker.attachment(tab).map(|tab| tab.wakefulness = Wakefulness::Unknown));
        answer
    }

    fn note_page_disabled(&self, is_disabled: bool) {
        let has_changed = with(|worker| {
            let wishes = worker.attachment(self.tab)?.wishes(self.child.as_ref())?;
            Some(std::mem::replace(&mut wishes.has_disabled_page, is_disabled) != is_disabled)
        });
        if has_changed == Some(true) {
            crate::worker::changed();
        }
    }
}
