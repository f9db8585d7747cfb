//! WebSockets, whose messages the gate cannot judge. So the opening of one is the question.
//!
//! The debugger cannot hold a socket. The browser's request filter refuses it, and a yes lets the
//! page's next try through.

use tabwire_protocol::cdp::runtime::{CallFunctionOn, Evaluate, QueryObjects, ReleaseObjectGroup};
use tabwire_protocol::policy::{Outcome, WriteVerdict, request};
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::verdicts::{Pending, nobody_to_ask};
use crate::debugger::Script;
use crate::policy::Ruling;
use crate::{Backend, Browser, CdpTarget, Result};

const GROUP: &str = "tabwire-sockets";

/// A frame that hangs must not hold up the whole tab.
const FRAME_MS: u32 = 2_000;

impl<B: Browser> Backend<B> {
    /// A page of a gated tab tries to open a socket.
    pub fn on_socket(&'static self, tab: TabId, url: &str) {
        let Some(socket) = self.pending_socket(tab, url) else { return };
        let refusal = match self.ruling(&socket) {
            Ruling::Send => {
                self.audit_write(&socket, Outcome::Allowed);
                return self.report(&socket, WriteVerdict::Sent, None);
            }
            Ruling::Stop(refusal) => refusal,
            Ruling::Ask if !B::SHARES_INTERCEPTION => nobody_to_ask(&socket.change),
            // Pages try again and again, and one question is enough, also after a no.
            Ruling::Ask if self.is_asking_about(&socket) => return,
            Ruling::Ask if self.has_stopped(&socket) => {
                RpcError::new(ErrorKind::Declined, "the user has not allowed it")
            }
            Ruling::Ask => return B::spawn(self.ask_about_new_socket(socket)),
        };
        self.audit_write(&socket, Outcome::Blocked);
        self.conclude(&socket, Err(refusal));
    }

    /// Comes before an action. A socket that was open before the gate came could carry it, and to
    /// close one of the user's could cost them their work.
    pub(crate) async fn admit_open_sockets(&'static self, tab: TabId, millis: u32) -> Result<()> {
        let is_due = self.read(|state| {
            state.writes.get(tab).is_some_and(|tab| tab.may_have_sockets)
                && state.dialog(tab).is_none()
        });
        if !is_due {
            return Ok(());
        }
        for target in self.read(|state| state.cdp_targets(tab)) {
            let urls = match target.child {
                None => self.open_sockets(&target).await?,
                Some(_) => B::timeout(FRAME_MS, self.open_sockets(&target))
                    .await
                    .and_then(Result::ok)
                    .unwrap_or_default(),
            };
            for socket in urls.iter().filter_map(|url| self.pending_socket(tab, url)) {
                self.admit_open_socket(socket, millis).await?;
            }
        }
        self.write(|state| state.writes.of(tab).may_have_sockets = false);
        Ok(())
    }

    async fn admit_open_socket(&'static self, socket: Pending, millis: u32) -> Result<()> {
        let site = socket.change.endpoint.site().clone();
        let refusal = match self.ruling(&socket) {
            Ruling::Send => return Ok(()),
            Ruling::Stop(refusal) => refusal,
            Ruling::Ask if !B::SHARES_INTERCEPTION => nobody_to_ask(&socket.change),
            Ruling::Ask => {
                let (sender, answer) = tokio::sync::oneshot::channel();
                if !self.is_asking_about(&socket) {
                    // The question outlasts the call, so that a slow answer serves the next try.
                    B::spawn(
                        async move { drop(sender.send(self.ask_about_socket(&socket).await)) },
                    );
                }
                match B::timeout(millis, async { answer.await.ok() }).await.flatten() {
                    Some(Ok(())) => return Ok(()),
                    Some(Err(refusal)) => refusal,
                    None => RpcError::new(ErrorKind::Unanswered, "the user has not answered yet")
                        .with_hint(
                            "tell the user that a question is waiting in tabwire, and try again",
                        ),
                }
            }
        };
        let message = format!(
            "The page has an open WebSocket to {site}, which could carry a change, so nothing was done: {}",
            refusal.message()
        );
        Err(RpcError::new(refusal.kind(), message).with_hint(match refusal.kind() {
            ErrorKind::Unanswered => refusal.hint().unwrap_or_default(),
            _ => "reading works here; to act, open the page in a new tab, where it gets no socket",
        }))
    }

    async fn ask_about_new_socket(&'static self, socket: Pending) {
        self.report(&socket, WriteVerdict::Held, None);
        match self.ask_about_socket(&socket).await {
            Err(refusal) => _ = self.conclude(&socket, Err(refusal)),
            Ok(()) => {
                let why = "the user has allowed it now; reload if the page does not connect again";
                self.report(
                    &socket,
                    WriteVerdict::Stopped,
                    Some(RpcError::new(ErrorKind::Blocked, why)),
                );
            }
        }
    }

    async fn ask_about_socket(&'static self, socket: &Pending) -> Result<()> {
        let Pending { session, change, .. } = socket;
        let key = (session.clone(), change.endpoint.clone());
        if !self.write(|state| state.writes.asked_sockets.insert(key.clone())) {
            return Err(RpcError::new(ErrorKind::Unanswered, "the user is being asked about it"));
        }
        let answer = self.ask_about(socket).await;
        self.write(|state| {
            state.writes.asked_sockets.remove(&key);
            answer.map(|()| state.durable.writes.allow_socket(session, &change.endpoint))
        })?;
        B::update_request_rules(self).await
    }

    fn is_asking_about(&self, socket: &Pending) -> bool {
        let key = (socket.session.clone(), socket.change.endpoint.clone());
        self.read(|state| state.writes.asked_sockets.contains(&key))
    }

    fn has_stopped(&self, socket: &Pending) -> bool {
        self.read(|state| {
            let mut stopped = state.writes.stopped();
            stopped.any(|it| it.session == socket.session && it.endpoint == socket.change.endpoint)
        })
    }

    fn pending_socket(&self, tab: TabId, url: &str) -> Option<Pending> {
        Some(Pending {
            id: B::random_id(),
            session: self.read(|state| state.owner(tab).filter(|_| !state.is_users_turn(tab)))?,
            tab,
            source: tab,
            change: request::socket(url)?,
            origin: None,
            network_id: None,
            // A page opens its sockets as it likes, so a refusal is no action's failure.
            is_background: true,
            is_beacon: false,
            is_for_opening: false,
        })
    }

    async fn open_sockets(&'static self, target: &CdpTarget) -> Result<Vec<String>> {
        let object_group = Some(GROUP.to_owned());
        let expression = "WebSocket.prototype".to_owned();
        let prototype =
            Evaluate { expression, object_group: object_group.clone(), ..Default::default() };
        let prototype_object_id =
            self.send(target, prototype).await?.result.object_id.unwrap_or_default();
        let found = self.send(target, QueryObjects { prototype_object_id, object_group }).await?;
        let listing = CallFunctionOn {
            object_id: found.objects.object_id,
            ..Script::LIST_OPEN_SOCKETS.call([])
        };
        let urls = self.call_script(target, listing).await;
        drop(self.send(target, ReleaseObjectGroup { object_group: GROUP.to_owned() }));
        Ok(serde_json::from_value(urls?).unwrap_or_default())
    }
}
