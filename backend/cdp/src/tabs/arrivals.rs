//! Whose a new tab is.
//!
//! Chrome holds each new tab until we let it run, so a popup is set up before its first request.
//! A link opened with a modifier or the middle button is the exception: its tab names no opener,
//! and its request is not held with it. That request is caught for the whole browser instead, and
//! known by the URL that a session's page has just asked for.

use std::collections::VecDeque;

use tabwire_backend::state::Millis;
use tabwire_backend::state::sessions::Origin;
use tabwire_backend::{Result, Runtime, auto_attach_to};
use tabwire_protocol::cdp::fetch::{self, RequestPaused};
use tabwire_protocol::cdp::runtime::RunIfWaitingForDebugger;
use tabwire_protocol::cdp::target::{
    AttachToTarget, AttachedToTarget, DetachFromTarget, GetTargetInfo, TargetInfo,
};
use tabwire_protocol::cdp::{Empty, page};
use tabwire_protocol::{CdpSessionId, SessionId, TabId, TargetId};

use super::Tab;
use super::routes::{Role, Route};
use crate::connection::{Cdp, Connection, State};
use crate::policy::workers;

const LINK_LIFETIME: Millis = 10_000.0;
const MAX_LINKS_PER_TAB: usize = 64;

/// The longest that a popup is held for its set-up.
const HOLD_MS: u32 = 5_000;

/// The links that sessions' pages have asked to open in a new tab, and that have not shown up.
#[derive(Debug, Default)]
pub struct PendingLinks {
    asked: VecDeque<(TabId, String, Millis)>,
    /// Whether the requests for all of the browser's pages come to us.
    is_listening: bool,
}

impl PendingLinks {
    pub fn note(&mut self, tab: TabId, url: &str) {
        // Both of a tab's sessions report it.
        let url = url.split('#').next().unwrap_or(url);
        self.asked.retain(|(other, same, at)| {
            Cdp::now() - at < LINK_LIFETIME && (*other, same.as_str()) != (tab, url)
        });
        // A page that asks without end must not push out the links of another.
        if self.asked.iter().filter(|(other, ..)| *other == tab).count() >= MAX_LINKS_PER_TAB {
            let oldest = self.asked.iter().position(|(other, ..)| *other == tab);
            oldest.and_then(|index| self.asked.remove(index));
        }
        self.asked.push_back((tab, url.to_owned(), Cdp::now()));
    }

    fn position(&self, fits: impl Fn(TabId, &str) -> bool) -> Option<usize> {
        self.asked
            .iter()
            .position(|(tab, url, at)| Cdp::now() - at < LINK_LIFETIME && fits(*tab, url))
    }
}

/// The tab whose link a new, empty tab with no opener stands for.
fn take_link(state: &mut State, new: &TargetInfo, fits: impl Fn(&str) -> bool) -> Option<TabId> {
    let isolator = state.browser.session_in(new.browser_context_id.as_ref());
    let may_open =
        |tab| state.owner(tab).is_some_and(|owner| state.browser.isolator_of(&owner) == isolator);
    let is_new = new.r#type == "page" && new.url.is_empty() && new.opener_id.is_none();
    let index = state.browser.links.position(|tab, url| is_new && fits(url) && may_open(tab))?;
    state.browser.links.asked.remove(index).map(|(tab, ..)| tab)
}

impl Connection {
    /// Takes up the tabs that outlived a dropped connection, and from now on hears of new ones.
    pub async fn resume_tabs(self) -> Result<()> {
        self.watch_targets().await?;
        let gone: Vec<_> = self.read(|state| {
            state
                .browser
                .tabs
                .iter()
                .filter(|(_, tab)| tab.private.is_none())
                .map(|(id, _)| *id)
                .collect()
        });
        gone.into_iter().for_each(|tab| self.forget_tab(tab));
        Ok(())
    }

    /// A worker that we are attached to never stops, so workers are left alone unless a limit concerns them.
    pub fn watch_targets(self) -> impl Future<Output = Result<Empty>> {
        let watches_workers = self.read(|State { durable, .. }| {
            durable.limits.blocks_any_site() || durable.limits.gates_any_writes()
        });
        let kinds: Vec<_> =
            workers::KINDS.into_iter().filter(|_| watches_workers).chain(["page"]).collect();
        self.ask(auto_attach_to(&kinds, true))
    }

    /// Puts a tab into a session, unless it is there. Its private session comes with [`Self::on_attached`].
    pub fn enrol(self, session: &SessionId, target_id: TargetId) -> Result<TabId> {
        let (id, is_new) = self.register(session, &target_id)?;
        if is_new {
            drop(self.ask(AttachToTarget { target_id, flatten: true }));
        }
        Ok(id)
    }

    pub fn on_attached(self, attached: AttachedToTarget) {
        let AttachedToTarget { session_id, target_info: info, waiting_for_debugger } = attached;
        if workers::KINDS.contains(&info.r#type.as_str()) {
            self.on_worker_attached(&session_id, info);
            return drop(self.send_via(&session_id, RunIfWaitingForDebugger {}));
        }
        let known = self.tab_with(&info.target_id);
        let popup = if known.is_none() { self.adopt(&info) } else { None };
        let tab = known.or(popup);
        tab.inspect(|tab| self.take_private_session(*tab, &session_id, &info));
        // The sessions that we ask for are announced here too, and those must stay.
        let is_foreign = tab.is_none()
            && (waiting_for_debugger || self.read(|state| state.browser.outage.is_some()));
        Cdp::spawn(async move {
            if let Some(popup) = popup.filter(|_| info.opener_id.is_some()) {
                self.attach_early(popup).await;
            }
            if waiting_for_debugger {
                // Detaching before the page has heard this would leave it waiting.
                Cdp::timeout(HOLD_MS, self.send_via(&session_id, RunIfWaitingForDebugger {})).await;
            }
            if is_foreign {
                drop(self.ask(DetachFromTarget { session_id }));
            }
        });
    }

    /// From now on, a page's request anywhere in the browser waits a round trip for us.
    pub fn listen_for_links(self) -> Option<impl Future<Output = Result<Empty>>> {
        let was_listening =
            self.write(|state| std::mem::replace(&mut state.browser.links.is_listening, true));
        (!was_listening).then(|| self.ask(fetch::Enable::for_documents()))
    }

    /// A request for a page or a frame, in any tab of the browser.
    pub async fn on_any_request(self, paused: RequestPaused) {
        let (frame, url) = (TargetId(paused.frame_id.clone()), paused.request.url.as_str());
        if self.read(|state| state.browser.links.position(|_, link| link == url).is_some())
            && let Ok(described) = self.ask(GetTargetInfo { target_id: Some(frame.clone()) }).await
            && let Some(opener) =
                self.write(|state| take_link(state, &described.target_info, |link| link == url))
            && let Some(session) = self.read(|state| state.owner(opener))
            && let Ok(tab) = self.enrol(&session, frame.clone())
        {
            self.update_tab(tab, |tab| tab.is_unsettled = true);
            Cdp::warn_on_error(self.adopt_popup(&session, opener, tab, Some("")));
            self.attach_early(tab).await;
        }
        self.judge_request(None, self.tab_with(&frame), paused);
    }

    /// For a popup that waits to run, and answers nothing until it does.
    async fn attach_early(self, tab: TabId) {
        let Some(session) = self.read(|state| state.owner(tab)) else { return };
        if let Some(Ok(())) = Cdp::timeout(HOLD_MS, self.attach(&session, tab)).await {
            drop(self.prepare(&tab.into()));
        }
    }

    fn adopt(self, info: &TargetInfo) -> Option<TabId> {
        let (session, opener) = self.write(|state| {
            let named = info.opener_id.as_ref().and_then(|opener| state.browser.tab_with(opener));
            // Such as a blob: URL, for which there will be no request to know it by.
            let opener = named.or_else(|| take_link(state, info, |url| !url.starts_with("http")));
            // In a tab that was handed off, what no client asked for is the user's.
            let opener = opener.filter(|tab| {
                state.is_driven(*tab) || state.activity.was_acted_on(*tab, Cdp::now())
            });
            let session = opener.and_then(|opener| state.owner(opener));
            Some((session.or(state.browser.session_in(info.browser_context_id.as_ref()))?, opener))
        })?;
        let (tab, _) = self.register(&session, &info.target_id).ok()?;
        if let Some(opener) = opener {
            Cdp::warn_on_error(self.adopt_popup(&session, opener, tab, Some("")));
        }
        Some(tab)
    }

    fn register(self, session: &SessionId, target: &TargetId) -> Result<(TabId, bool)> {
        self.write(|state| {
            if let Some(known) = state.browser.tab_with(target) {
                return state.permit(session, known).map(|()| (known, false));
            }
            state.browser.last_tab = state.browser.last_tab.checked_add(1).unwrap_or(1);
            let id = TabId(state.browser.last_tab);
            state.durable.sessions.add_tab(session, id, Origin::Made)?;
            state.browser.tabs.insert(id, Tab { target: target.clone(), ..Tab::default() });
            state.activity.end_call(id, Cdp::now());
            Ok((id, true))
        })
    }

    /// Makes a session the tab's private one, unless it has one.
    fn take_private_session(self, tab: TabId, session: &CdpSessionId, info: &TargetInfo) {
        if self.update_tab(tab, |tab| *tab.private.get_or_insert(session.clone()) == *session)
            != Some(true)
        {
            return;
        }
        self.write(|state| {
            state
                .browser
                .routes
                .add(session.clone(), Route { tab, role: Role::Private, parent: None });
            state.pages.of(tab).show(&info.url);
        });
        self.announce_site(tab);
        drop(self.send_via(session, page::Enable {}));
        self.intercept(session);
    }
}
