//! Puts the gate into a tab and takes it out, with no moment at which nothing stops a write.

use futures_util::future::join_all;
use tabwire_protocol::cdp::runtime::RunIfWaitingForDebugger;
use tabwire_protocol::cdp::{fetch, network, page};
use tabwire_protocol::json::to_text;
use tabwire_protocol::{CdpSessionId, SessionId, TabId};

use super::requests::DEAD_URL;
use crate::debugger::{Answer, Script, WORLD, hold_children};
use crate::state::interception::{Requests, Stage, intercept_writes};
use crate::state::writes::Tool;
use crate::{Backend, Browser, CdpTarget, Lock, Result};

/// After this, the tab's next command switches the gate on.
const START_MS: u32 = 2_000;

/// How long a popup gets to make its request again.
const REPEAT_MS: u32 = 5_000;

const DRAIN_ROUNDS: usize = 3;

impl<B: Browser> Backend<B> {
    /// Whether the gate is on or off in the tab, as its session's limits want it.
    pub(crate) fn is_gate_in_order(&self, tab: TabId) -> bool {
        self.read(|state| {
            state.gate_stage(tab) == if state.is_gated(tab) { Stage::On } else { Stage::Off }
        })
    }

    /// Switches the gate on or off in an attached tab. It is safe to drop this, and to begin again.
    pub async fn update_gate(&'static self, tab: TabId) -> Result<()> {
        if self.is_gate_in_order(tab) || self.read(|state| state.attachment(tab).is_none()) {
            return Ok(());
        }
        if !self.read(|state| state.is_gated(tab)) {
            self.stop_gate(tab).await;
            return Ok(());
        }
        self.suspend_gate(tab).await?;
        self.write(|state| {
            state.writes.of(tab).may_have_sockets = state.pages.top(tab) != Some("");
            if state.durable.writes.key.is_empty() {
                state.durable.writes.key = B::random_id();
            }
        });
        let mut answers = Vec::new();
        for target in self.read(|state| state.cdp_targets(tab)) {
            match target.child {
                Some(_) => self.track_frame(tab, self.gate_target(&target)),
                None => answers = self.gate_target(&target),
            }
        }
        self.bypass_workers(tab);
        join_all(answers).await.into_iter().collect::<Result<()>>()?;
        self.resume_gate(tab).await
    }

    /// The browser's request filter holds meanwhile, so nothing need wait for a page that is busy.
    pub(crate) fn update_gate_soon(&'static self, tab: TabId) {
        if !self.is_gate_in_order(tab) {
            B::spawn(async move {
                let _order = self.lock(Lock::Commands(tab)).await;
                B::timeout(START_MS, self.update_gate(tab)).await;
            });
        }
    }

    /// Has the browser's request filter stop all of the tab's writes.
    pub async fn suspend_gate(&'static self, tab: TabId) -> Result<()> {
        let before = self.update_attachment(tab, |tab| {
            std::mem::replace(&mut tab.interception.stage, Stage::Partial)
        });
        B::update_request_rules(self).await?;
        let has_orphans = self.write(|state| {
            let requests = &mut state.writes.get_mut(tab)?.requests;
            Some(std::mem::take(&mut requests.may_have_orphans) && !state.is_users_turn(tab))
        });
        // Nothing lists them, so only the page can give them up.
        if has_orphans == Some(true) {
            B::timeout(START_MS, self.send(&tab.into(), page::StopLoading {})).await;
        }
        if B::SHARES_INTERCEPTION && before == Some(Stage::On) {
            drain::<B, _>(|command| self.send(&tab.into(), command)).await;
        }
        Ok(())
    }

    /// For a tab that is about to close. What its pages send as they go belongs to no tab, so no rule
    /// can tell it from the user's own writes to that site.
    pub async fn seal_pages(&'static self, tab: TabId) {
        let targets = self.read(|state| state.cdp_targets(tab));
        let seal = |target| self.install_script(target, Script::SEAL_PAGE);
        B::timeout(START_MS, join_all(targets.iter().map(seal))).await;
    }

    /// Leaves the writes to the gate again, once it is in all of the tab's frames.
    pub(crate) async fn resume_gate(&'static self, tab: TabId) -> Result<()> {
        self.until_frames_are_set_up(tab).await;
        self.update_attachment(tab, |tab| {
            // A new attachment has nothing of this in it.
            if tab.interception.stage == Stage::Partial {
                tab.interception.stage = Stage::On;
            }
        });
        B::update_request_rules(self).await
    }

    /// For the tab's own CDP session, and for that of each cross-site frame.
    pub(crate) fn gate_target(&'static self, target: &CdpTarget) -> Vec<Answer> {
        let (key, is_users_turn) = self
            .read(|state| (to_text(&state.durable.writes.key), state.is_users_turn(target.tab)));
        let mut answers = vec![
            self.command(target, Script::SEAL_PAGE.in_each_document(Some(WORLD), &key)),
            self.command(target, Script::CONFINE_PAGE.in_each_document(None, &key)),
            self.switch_scripts_in(target, !is_users_turn),
        ];
        if B::SHARES_INTERCEPTION {
            let wanted = intercept_writes(self.clients_interception(target).as_ref());
            answers.push(self.command(target, wanted));
            answers.push(self.command(target, hold_children()));
        }
        answers
    }

    /// A frame or a worker waits at its start until the gate is in it.
    pub(crate) fn gate_child(&'static self, parent: &CdpTarget, id: CdpSessionId, is_frame: bool) {
        let (stage, client_waits) = self.read(|state| {
            let attachment = state.attachment(parent.tab);
            let client = attachment.and_then(|tab| tab.client_settings(parent.child.as_ref()));
            (state.gate_stage(parent.tab), client.is_some_and(|client| client.holds_children))
        });
        let child = CdpTarget { tab: parent.tab, child: Some(id) };
        match stage {
            Stage::Off => {}
            _ if is_frame => self.track_frame(child.tab, self.gate_target(&child)),
            // Its requests pass through its page, but only it tells of its sockets.
            _ if B::SHARES_INTERCEPTION => self.set_bypass(&child, true),
            _ => {}
        }
        // Children still wait after the gate has left the tab.
        if !client_waits && self.read(|state| state.writes.get(child.tab).is_some()) {
            drop(self.send(&child, RunIfWaitingForDebugger {}));
        }
    }

    /// A form has opened a popup, whose request the browser's filter stopped before the gate was there.
    pub fn repeat_under_gate(&'static self, session: SessionId, tab: TabId) {
        self.write(|state| state.writes.of(tab).is_repeating = true);
        B::spawn(async move {
            B::warn_on_error(self.attach_for(&session, tab).await);
            B::timeout(REPEAT_MS, async {
                self.repeat_request(tab).await;
                self.until_repeated(tab).await;
            })
            .await;
            self.write(|state| state.writes.get_mut(tab).map(|tab| tab.is_repeating = false));
        });
    }

    pub(crate) async fn until_repeated(&self, tab: TabId) {
        self.until(|state| state.writes.get(tab).is_none_or(|tab| !tab.is_repeating).then_some(()))
            .await;
    }

    /// Comes before we detach, since Chrome then sends whatever waits in `Fetch`.
    pub(crate) async fn close_gate(&'static self, tab: TabId) {
        if self.read(|state| state.gate_stage(tab)) != Stage::Off {
            B::warn_on_error(self.suspend_gate(tab).await);
            self.switch_scripts(tab, false);
            self.end_parked(tab);
        }
    }

    /// For a tab that a worker had attached to before Chrome stopped it.
    pub fn take_over_requests(&'static self, tab: TabId) {
        self.end_parked(tab);
        if self.read(|state| state.gate_stage(tab)) != Stage::Off {
            self.write(|state| state.writes.of(tab).requests.may_have_orphans = true);
        }
    }

    pub(crate) fn end_parked(&'static self, tab: TabId) {
        let is_idle = self.read(|state| {
            state.attachment(tab).is_none_or(|tab| tab.interception.parked.is_empty())
        });
        if is_idle {
            return;
        }
        let parked =
            self.update_attachment(tab, |tab| std::mem::take(&mut tab.interception.parked));
        for (child, request_id) in parked.into_iter().flatten() {
            self.write(|state| state.writes.of(tab).requests.parked.remove(&request_id));
            let error_reason = "Aborted".to_owned();
            drop(
                self.send(
                    &CdpTarget { tab, child },
                    fetch::FailRequest { request_id, error_reason },
                ),
            );
        }
    }

    /// The attachment has ended, and with it every request that waited there.
    pub(crate) fn forget_requests(&self, tab: TabId) {
        self.write(|state| state.writes.get_mut(tab).map(|tab| tab.requests = Requests::default()));
    }

    /// The user has typed or clicked in the tab. What it sends is theirs until a client acts there.
    pub fn begin_users_turn(&'static self, tab: TabId) {
        if self.read(|state| state.is_gated(tab) && !state.durable.writes.users_turn.contains(&tab))
        {
            self.write(|state| {
                state.durable.writes.users_turn.insert(tab);
                state.durable.writes.scripted.remove(&tab);
                let writes = state.writes.of(tab);
                (writes.may_have_sockets, writes.cause.tool) = (true, Tool::None);
            });
            self.switch_scripts(tab, false);
        }
    }

    pub fn end_users_turn(&'static self, tab: TabId) {
        if self.read(|state| state.durable.writes.users_turn.contains(&tab)) {
            self.write(|state| state.durable.writes.users_turn.remove(&tab));
            self.switch_scripts(tab, true);
        }
    }

    /// They stay on in a page where a client's script may still run, until the user comes to it.
    pub fn switch_scripts(&'static self, tab: TabId, is_on: bool) {
        if !is_on && self.read(|state| state.durable.writes.scripted.contains(&tab)) {
            return;
        }
        for target in self.read(|state| state.cdp_targets(tab)) {
            drop(self.switch_scripts_in(&target, is_on));
        }
        if !is_on {
            B::signal_pages(self, tab, self.switch_event(false));
        }
    }

    fn switch_scripts_in(&'static self, target: &CdpTarget, is_on: bool) -> Answer {
        let event = to_text(&self.switch_event(is_on));
        self.command(target, Script::SIGNAL.in_each_document(Some(WORLD), &event))
    }

    fn switch_event(&self, is_on: bool) -> String {
        self.read(|state| {
            format!("{}:{}", state.durable.writes.key, if is_on { "on" } else { "off" })
        })
    }

    pub(super) fn clients_interception(&self, target: &CdpTarget) -> Option<fetch::Enable> {
        self.read(|state| {
            state.attachment(target.tab)?.interception.client(target.child.as_ref()).cloned()
        })
    }

    async fn stop_gate(&'static self, tab: TabId) {
        // The user may just have answered a question by raising the level.
        if self
            .read(|state| state.writes.get(tab).is_some_and(|tab| !tab.requests.parked.is_empty()))
        {
            return;
        }
        self.update_attachment(tab, |tab| tab.interception.stage = Stage::Off);
        self.forget_requests(tab);
        self.write(|state| state.durable.writes.scripted.remove(&tab));
        self.switch_scripts(tab, false);
        let targets = self.read(|state| state.cdp_targets(tab));
        for target in targets.iter().filter(|_| B::SHARES_INTERCEPTION) {
            drop(match self.clients_interception(target) {
                Some(wanted) => self.command(target, wanted),
                None => self.command(target, fetch::Disable {}),
            });
        }
        B::warn_on_error(B::update_request_rules(self).await);
    }
}

/// Waits for the requests that are on their way to the gate through Chrome's network service. A
/// question to that service comes back behind them.
pub async fn drain<B: Browser, F: Future>(send: impl Fn(network::GetCookies) -> F) {
    let rounds = async {
        for _ in 0..DRAIN_ROUNDS {
            send(network::GetCookies { urls: vec![DEAD_URL.to_owned()] }).await;
        }
    };
    B::timeout(START_MS, rounds).await;
}
