//! Enforces the site policy, in three layers. [`screening`] refuses commands, [`fence`] has Chrome
//! stop requests, and a tab that shows a forbidden page all the same is sealed: no session can
//! attach to it.

pub mod fence;
pub mod known;
pub mod models;
pub mod navigation;
pub mod screening;

use serde_json::json;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::methods::RestrictSession;
use tabwire_protocol::policy::{Gate, Outcome, Site, Standing, Verdict};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{Worker, debugger, outbox, persist, update, warn_on_error, with};
use crate::chrome;
use crate::state::pages::{Frame, Seal};
use crate::state::questions::Subject;
use crate::state::strip::ChromeTab;

pub fn set(standing: Standing) {
    update(|Worker { durable, questions, .. }| {
        durable.limits.set_standing(standing);
        // "Always allow" on a stale question would undo the block.
        questions.withdraw(|open| {
            let (gate, Subject::Visit(_, site)) =
                (durable.limits.gate(&open.session), &open.subject)
            else {
                return false;
            };
            gate.policy().is_ok() && matches!(gate.verdict(&site.to_string()), Verdict::Deny(_))
        });
    });
    spawn_local(async { warn_on_error(apply().await) });
}

pub async fn restrict(session: &SessionId, lists: RestrictSession) -> Result<(), RpcError> {
    if lists.model == Some(true) {
        known::survey().await;
    }
    let given: Vec<_> = with(|Worker { durable, activity, .. }| {
        let was_model = durable.limits.is_model(session);
        durable.restrict(session, &lists, activity)?;
        // The user's own program has put these into the session.
        let tabs = durable.sessions.tabs_of(session).filter(|_| !was_model);
        Ok::<_, RpcError>(tabs.map(|(tab, _)| tab).collect())
    })?;
    given.into_iter().for_each(|tab| known::approve_shown(session, tab));
    apply().await.and(persist::save().await)
}

/// Before a command of a fenced session leaves: the tab's frames are known, and Chrome has the rules.
pub async fn prepare(tab: TabId) -> Result<(), RpcError> {
    known::settle();
    survey(tab).await?;
    fence::settle().await
}

/// Lets go of a tab at once if it has come to show what its session may not use.
pub fn enforce(tab: TabId) {
    let is_sealed = with(|worker| {
        let owner = worker.owner(tab).filter(|_| worker.attachment(tab).is_some());
        owner.is_some_and(|session| worker.seal(&session, tab).is_some())
    });
    if is_sealed {
        super::wake_waiters();
        spawn_local(debugger::cut_off(tab, "blocked"));
    }
}

pub fn audit(session: &SessionId, action: &str, site: Option<String>, verdict: Outcome) {
    let (session, action) = (session.clone(), action.to_owned());
    outbox::send_soon(ToHost::Verdict { session, action, site, verdict });
}

/// Tells the audit log whose page a session's tab shows.
pub fn announce_site(tab: TabId) {
    let site = with(|worker| Site::parse(worker.pages.get(tab)?.top.as_ref()?));
    outbox::send_soon(ToHost::Site { tab, site: site.map(|site| site.to_string()) });
}

async fn apply() -> Result<(), RpcError> {
    let tabs: Vec<_> = with(|worker| {
        let tabs = worker.durable.sessions.all_tabs();
        tabs.map(|(tab, owned)| (tab, worker.gate(&owned.session).is_fenced())).collect()
    });
    let settled = fence::settle().await;
    for (tab, is_fenced) in tabs {
        if is_fenced {
            warn_on_error(survey(tab).await);
        }
        enforce(tab);
        announce_site(tab);
        debugger::bypass_workers(tab);
    }
    settled
}

/// Chrome tells of no frame that goes, nor of those that come back with a cached page.
async fn survey(tab: TabId) -> Result<(), RpcError> {
    let is_known = with(|worker| {
        let is_sealed = worker.owner(tab).is_some_and(|owner| worker.seal(&owner, tab).is_some());
        std::mem::replace(&mut worker.pages.of(tab).is_surveyed, true) && !is_sealed
    });
    if is_known {
        return Ok(());
    }
    let frames: Result<Option<Vec<Frame>>, _> =
        chrome::call("webNavigation.getAllFrames", (json!({ "tabId": tab }),)).await;
    with(|worker| match &frames {
        Ok(frames) => worker.pages.of(tab).survey(frames.as_deref().unwrap_or_default()),
        Err(_) => worker.pages.of(tab).is_surveyed = false,
    });
    enforce(tab);
    frames.map(drop)
}

impl Worker {
    pub(super) fn gate(&self, session: &SessionId) -> Gate<'_> {
        self.durable.limits.gate(session)
    }

    pub(super) fn seal(&self, session: &SessionId, tab: TabId) -> Option<Seal> {
        let (gate, page) = (self.gate(session), self.pages.get(tab)?);
        let is_file = || page.top.as_ref().is_some_and(|top| top.starts_with("file:"));
        let is_claimed = || self.durable.sessions.tab(tab).is_some_and(|tab| tab.is_claimed());
        (gate.is_fenced() || is_file()).then(|| page.seal(&gate, is_claimed()))?
    }

    pub(super) fn require_unsealed(&self, session: &SessionId, tab: TabId) -> Result<(), RpcError> {
        let (shown, way_out, cause) = match self.seal(session, tab) {
            None => return Ok(()),
            Some(Seal::Page(cause)) => ("a page", "work in another tab", cause),
            Some(Seal::Frame(cause)) => ("a frame", "reload it to be rid of the frame", cause),
        };
        let message = format!("Tab {tab} shows {shown} that cannot be used. {}", cause.message());
        let hint = format!("{way_out}, or {}", cause.hint().unwrap_or_default());
        Err(RpcError::new(ErrorKind::Blocked, message).with_hint(hint))
    }

    /// The verdict on what a tab shows. With no list, that is what any tab may be listed as.
    pub(super) fn verdict_on(&self, session: &SessionId, tab: &ChromeTab) -> Verdict {
        self.verdict_by(&self.gate(session), tab)
    }

    fn verdict_by(&self, gate: &Gate<'_>, tab: &ChromeTab) -> Verdict {
        match self.pages.deciding(tab.id, &tab.url) {
            Some(url) => gate.verdict(url),
            None if !gate.is_fenced() || self.owner(tab.id).is_some() => Verdict::Allow,
            None => Verdict::Deny(
                RpcError::new(
                    ErrorKind::Blocked,
                    "It is not known which site made that tab's page",
                )
                .with_hint("while sites are limited, use a tab that shows a web address"),
            ),
        }
    }

    /// A model sees the tabs that it could ask for.
    pub(super) fn may_list(&self, session: &SessionId, tab: &ChromeTab) -> bool {
        let gate = self.gate(session).without_model();
        !gate.is_fenced() || self.verdict_by(&gate, tab).is_open()
    }
}
