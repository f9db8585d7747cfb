//! Service workers and shared workers, which belong to a site and to no tab. One gets the block
//! lists of the sessions that have shown its site, for as long as it runs.

use std::collections::BTreeSet;

use tabwire_backend::state::sessions::OwnedTab;
use tabwire_protocol::cdp::fetch::{self, RequestPaused};
use tabwire_protocol::cdp::target::TargetInfo;
use tabwire_protocol::policy::{Pattern, Site};
use tabwire_protocol::{CdpSessionId, SessionId, TabId};

use super::requests::{BARE_NETWORK, block_request};
use super::sockets;
use crate::connection::{Connection, State};

pub const KINDS: [&str; 2] = ["service_worker", "shared_worker"];

#[derive(Debug)]
pub struct Worker {
    info: TargetInfo,
    sessions: BTreeSet<SessionId>,
    block: Vec<Pattern>,
    /// A gated tab that shows its site, as whose writes its own count.
    gated_tab: Option<TabId>,
}

impl Connection {
    pub fn on_worker_attached(self, session: &CdpSessionId, info: TargetInfo) {
        let worker = Worker { info, sessions: BTreeSet::new(), block: Vec::new(), gated_tab: None };
        self.write(|state| state.browser.workers.insert(session.clone(), worker));
        self.guard_workers();
    }

    /// For when the limits, the workers or the sites in the sessions' tabs have changed.
    pub fn guard_workers(self) {
        let changes: Vec<_> = self.read(|state| {
            let each = state
                .browser
                .workers
                .iter()
                .map(|(id, worker)| (id, worker, users_of(state, worker)));
            each.filter_map(|(id, worker, sessions)| {
                let block: Vec<_> = sessions
                    .iter()
                    .flat_map(|session| state.access(session).site_filter().block)
                    .collect();
                let gated_tab = tabs_showing(state, worker)
                    .map(|(tab, _)| tab)
                    .find(|tab| state.is_gated(*tab));
                (block != worker.block || gated_tab != worker.gated_tab).then(|| {
                    (id.clone(), Worker { info: worker.info.clone(), sessions, block, gated_tab })
                })
            })
            .collect()
        });
        for (session, worker) in changes {
            let writes =
                worker.gated_tab.and_then(|tab| self.read(|state| state.write_filter(tab)));
            drop(self.send_via(&session, fetch::Enable::default()));
            drop(self.send_via(&session, BARE_NETWORK));
            drop(self.send_via(&session, sockets::offline_rules(&worker.block, writes.as_ref())));
            if worker.info.r#type == "shared_worker" {
                drop(self.send_via(&session, sockets::guard_script(&worker.block)));
            }
            self.write(|state| state.browser.workers.insert(session, worker));
        }
    }

    pub fn judge_workers_request(self, session: &CdpSessionId, paused: RequestPaused) {
        let objection = self.read(|state| {
            block_request(&state.browser.workers.get(session)?.block, &paused.request.url)
        });
        let gated_tab = self.read(|state| state.browser.workers.get(session)?.gated_tab);
        let objection = objection.or_else(|| self.write_objection(true, gated_tab?, &paused));
        self.release_request(Some(session), paused.request_id, objection);
    }
}

fn users_of(state: &State, worker: &Worker) -> BTreeSet<SessionId> {
    tabs_showing(state, worker)
        .map(|(_, owned)| &owned.session)
        .chain(&worker.sessions)
        .cloned()
        .collect()
}

fn tabs_showing<'a>(
    state: &'a State,
    worker: &Worker,
) -> impl Iterator<Item = (TabId, &'a OwnedTab)> {
    let site = Site::parse(&worker.info.url).map(|site| site.to_string());
    let isolator = state.browser.session_in(worker.info.browser_context_id.as_ref());
    state.durable.sessions.all_tabs().filter(move |(tab, owned)| {
        let mut shown =
            state.pages.get(*tab).into_iter().flat_map(|page| page.top.iter().chain(&page.frames));
        // A worker from a `data:` URL names no site, so it could be any tab's.
        state.browser.isolator_of(&owned.session) == isolator
            && site.as_ref().is_none_or(|site| shown.any(|url| url == site))
    })
}
