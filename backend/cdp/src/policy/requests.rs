//! Holds a tab's requests in the browser until the policy has had its say.

use futures_util::future::join_all;
use tabwire_backend::policy::Verdict;
use tabwire_backend::state::interception::intercept_writes;
use tabwire_backend::state::pages::{SUBFRAME, TOP};
use tabwire_backend::state::push_bounded;
use tabwire_backend::{Result, Runtime, Script, WORLD, auto_attach_to, drain, race};
use tabwire_protocol::cdp::browser::GetVersion;
use tabwire_protocol::cdp::fetch::{self, RequestPaused};
use tabwire_protocol::cdp::{ChromeError, Empty, network};
use tabwire_protocol::policy::request::method_of;
use tabwire_protocol::policy::{Pattern, Site};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, TabId};

use super::{sockets, unapproved};
use crate::cdp::wire::plain;
use crate::connection::{Cdp, Connection};
use crate::tabs::routes::{Role, Route};

const MAX_PASSED: usize = 64;

/// A page that hangs is closed all the same.
const SEAL_MS: u32 = 1_000;

/// For its events we have no use, so Chrome need keep nothing.
pub const BARE_NETWORK: network::Enable = network::Enable {
    max_total_buffer_size: Some(1),
    max_resource_buffer_size: Some(1),
    max_post_data_size: Some(1),
};

impl Connection {
    /// Gives the browser the limits that hold now, unless it has them.
    pub async fn apply_limits(self) {
        let (before, now) = self.write(|state| {
            let limits = &state.durable.limits;
            let now = (limits.revision(), limits.blocks_any_site() || limits.gates_any_writes());
            (state.browser.applied_limits.replace(now), now)
        });
        if before == Some(now) {
            return;
        }
        for session in self.read(|state| state.browser.routes.private_sessions()) {
            if !self.intercept(&session) {
                drop(self.send_via(&session, fetch::Disable {}));
                drop(self.send_via(&session, network::Disable {}));
            }
        }
        if before.is_some_and(|(_, blocks)| blocks) != now.1 {
            drop(self.watch_targets());
        }
        self.guard_workers();
        // The browser takes commands in order, so its answer to one more shows that it has them.
        let _ = self.ask(GetVersion {}).await;
    }

    /// Which sockets a tab may open depends on the site that it shows.
    pub fn update_socket_rules(self, tab: TabId) {
        let Some(writes) = self.read(|state| state.write_filter(tab)) else { return };
        let block = self.read(|state| Some(state.access(&state.owner(tab)?).site_filter().block));
        let rules = sockets::offline_rules(&block.unwrap_or_default(), Some(&writes));
        for session in self.private_sessions_of(tab) {
            drop(self.send_via(&session, rules.clone()));
        }
    }

    /// Comes before a tab closes, since Chrome then sends whatever waits for a verdict.
    pub async fn seal(self, tab: TabId) {
        let Some(root) =
            self.private_session(tab).ok().filter(|_| self.read(|state| state.is_gated(tab)))
        else {
            return;
        };
        let script = Script::SEAL_PAGE.in_each_document(Some(WORLD), "");
        let sealed = self
            .private_sessions_of(tab)
            .into_iter()
            .map(|session| self.send_via(&session, script.clone()));
        Cdp::timeout(SEAL_MS, join_all(sealed)).await;
        drain::<Cdp, _>(|command| self.send_via(&root, command)).await;
    }

    fn private_sessions_of(self, tab: TabId) -> Vec<CdpSessionId> {
        self.read(|state| {
            let mut sessions = state.browser.routes.private_sessions();
            sessions
                .retain(|id| state.browser.routes.get(id).is_some_and(|route| route.tab == tab));
            sessions
        })
    }

    /// Refuses a tab whose requests the browser does not hold.
    pub async fn require_interception(self, tab: TabId) -> Result<()> {
        let settled = self.until(|state| match state.browser.tabs.get(&tab) {
            Some(tab) if tab.private.is_none() || tab.pending_rules > 0 => None,
            tab => Some(tab.and_then(|tab| tab.fault.clone())),
        });
        settled.await.map_or(Ok(()), Err)
    }

    /// Has a private session, or a child of one, hold requests. Returns whether its tab has limits.
    pub fn intercept(self, session: &CdpSessionId) -> bool {
        let limited = self.read(|state| {
            let Route { tab, role, .. } = *state.browser.routes.get(session)?;
            let access = state.access(&state.tab(tab)?.session);
            let writes = state.write_filter(tab);
            (access.limits_sites() || writes.is_some())
                .then(|| (tab, role, access.site_filter().block, writes))
        });
        let Some((tab, role, block, writes)) = limited else { return false };
        drop(self.send_via(session, BARE_NETWORK));
        let cutting = self.send_via(session, sockets::offline_rules(&block, writes.as_ref()));
        drop(self.send_via(session, auto_attach_to(&["iframe", "worker"], true)));
        // A worker's other requests pass through its page.
        if role == Role::Worker {
            return true;
        }
        // A page that a service worker answers makes no request.
        drop(self.send_via(session, network::SetBypassServiceWorker { bypass: true }));
        let patterns = match (block.is_empty(), &writes) {
            (false, _) => fetch::Enable::default(),
            (true, Some(_)) => intercept_writes(None),
            (true, None) => fetch::Enable::for_documents(),
        };
        self.confirm_rule(tab, self.send_via(session, patterns));
        self.listen_for_links().into_iter().for_each(|answer| self.confirm_rule(tab, answer));
        // No warning could make up for a socket that carries writes.
        if writes.is_some() {
            self.confirm_rule(tab, cutting);
            return true;
        }
        Cdp::spawn(async move {
            if cutting.await.is_err_and(|error| is_refusal(&error)) && !block.is_empty() {
                let warning = "this browser is too old to keep WebSockets from blocked sites";
                self.write(|state| {
                    state.tab(tab).is_some().then(|| state.pages.of(tab).warn(warning.to_owned()))
                });
            }
        });
        true
    }

    /// Chrome has the command, but a gateway in front of it may refuse it, and then the tab is closed to clients.
    fn confirm_rule(self, tab: TabId, answer: impl Future<Output = Result<Empty>> + 'static) {
        self.update_tab(tab, |tab| tab.pending_rules += 1);
        // A busy page holds back Chrome's success. A refusal comes before the next command's answer.
        let next = self.ask(GetVersion {});
        Cdp::spawn(async move {
            let mut answer = std::pin::pin!(answer);
            let early =
                race(async { Some(answer.as_mut().await) }, async { next.await.ok().and(None) })
                    .await;
            self.update_tab(tab, |tab| tab.pending_rules = tab.pending_rules.saturating_sub(1));
            let outcome = if let Some(outcome) = early { outcome } else { answer.await };
            if let Some(error) = outcome.err().filter(is_refusal) {
                let fault = RpcError::new(
                    ErrorKind::Blocked,
                    format!("This browser cannot enforce the site policy: {}", plain(&error)),
                );
                self.update_tab(tab, |tab| tab.fault = Some(fault));
                self.cut_off(tab, "blocked").await;
            }
        });
    }

    pub fn judge_request(
        self,
        via: Option<&CdpSessionId>,
        tab: Option<TabId>,
        paused: RequestPaused,
    ) {
        let objection = tab.and_then(|tab| {
            self.objection(tab, &paused)
                .or_else(|| self.write_objection(via.is_some(), tab, &paused))
        });
        self.release_request(via, paused.request_id, objection);
    }

    /// A page's request comes here twice: from its tab's private session, and then from the browser's.
    pub(super) fn write_objection(
        self,
        is_first: bool,
        tab: TabId,
        paused: &RequestPaused,
    ) -> Option<&'static str> {
        let (request, is_page) = (&paused.request, paused.resource_type == "Document");
        method_of(&request.method, &request.headers)
            .filter(|_| self.read(|state| state.is_gated(tab)))?;
        let key = format!("{:?} {}", paused.network_id, request.url);
        let has_passed = self.write(|state| {
            let passed = &mut state.browser.passed_writes;
            passed
                .iter()
                .position(|other| !is_first && *other == key)
                .and_then(|at| passed.remove(at))
        });
        if has_passed.is_none() && !self.admits_request(tab, paused) {
            return Some(if is_page { "Aborted" } else { "BlockedByClient" });
        }
        if is_first && is_page {
            self.write(|state| push_bounded(&mut state.browser.passed_writes, MAX_PASSED, key));
        }
        None
    }

    /// Lets a request go, or ends it with the `objection` as its error.
    pub(super) fn release_request(
        self,
        via: Option<&CdpSessionId>,
        request_id: String,
        objection: Option<&str>,
    ) {
        let wire = &self.browser.wire;
        match objection {
            Some(reason) => {
                drop(wire.command(
                    via,
                    fetch::FailRequest { request_id, error_reason: reason.to_owned() },
                ))
            }
            None => drop(wire.command(via, fetch::ContinueRequest { request_id })),
        }
    }

    fn objection(self, tab: TabId, paused: &RequestPaused) -> Option<&'static str> {
        let (session, url) = (self.read(|state| state.owner(tab))?, &paused.request.url);
        if paused.resource_type != "Document" {
            return block_request(
                &self.read(|state| state.access(&session).site_filter().block),
                url,
            );
        }
        let refusal = match self.read(|state| state.access(&session).verdict(url)) {
            Verdict::Allow | Verdict::Warn(_) => return None,
            Verdict::Ask(site) => unapproved(site),
            Verdict::Deny(refusal) => refusal,
        };
        if self.read(|state| {
            state.browser.tabs.get(&tab).is_none_or(|tab| tab.target.0 != paused.frame_id)
        }) {
            self.on_request_blocked(tab, SUBFRAME, url);
            return Some("BlockedByClient");
        }
        self.on_request_blocked(tab, TOP, url);
        self.write(|state| {
            let opener = state.tab(tab)?.opener.filter(|opener| state.tab(*opener).is_some())?;
            state
                .pages
                .of(opener)
                .warn(format!("a page in the new tab {tab} was refused: {refusal}"));
            Some(())
        });
        // For this reason alone Chrome shows no error page, and the tab stays where it is.
        Some("Aborted")
    }
}

pub(super) fn block_request(block: &[Pattern], url: &str) -> Option<&'static str> {
    let site = Site::parse(url)?;
    block.iter().any(|rule| rule.holds(&site)).then_some("BlockedByClient")
}

/// As against the end of the session or of the connection, with which the requests end too.
fn is_refusal(error: &RpcError) -> bool {
    error.kind() == ErrorKind::Cdp
        && !error.is(ChromeError::NoSession)
        && !error.is(ChromeError::Navigated)
}
