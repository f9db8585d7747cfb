//! Follows where tabs go, and explains or repeats the navigations that the fence has stopped.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::policy::{Gate, Outcome, Site, Verdict};
use tabwire_protocol::watch::{Review, ReviewTab};
use tabwire_protocol::{RpcError, SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{announce_site, audit, enforce, fence};
use crate::chrome::debugger::{at, send};
use crate::chrome::{self, tabs};
use crate::state::Millis;
use crate::state::pages::{FrameId, Ruling, TOP};
use crate::state::questions::Subject;
use crate::state::strip::ChromeTab;
use crate::time;
use crate::worker::{approvals, until, update, wake_waiters, warn_on_error, with};

pub const STOPPED_BY_FENCE: &str = "net::ERR_BLOCKED_BY_CLIENT";

/// A new tab that has not begun to load by then is not a popup of a session's page.
const NEWBORN_TIME: Millis = 1_000.0;

/// The longest that a new tab's first request is taken to be on its way.
const FIRST_REQUEST_TIME: Millis = 60_000.0;

/// How long a page that a link led to waits for the user's approval.
const ASKING_TIME: std::time::Duration = std::time::Duration::from_secs(300);

/// A frame's navigation, as `chrome.webNavigation` reports it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Navigation {
    pub tab_id: TabId,
    pub frame_id: FrameId,
    pub url: String,
    document_lifecycle: Option<String>,
    pub transition_type: Option<String>,
    #[serde(default)]
    pub transition_qualifiers: Vec<String>,
    pub error: Option<String>,
}

impl Navigation {
    /// Whether its page is on screen, and not one that Chrome renders ahead.
    pub fn is_shown(&self) -> bool {
        self.document_lifecycle.as_deref().is_none_or(|state| state == "active")
    }
}

/// Learns what the tabs show now.
pub async fn survey() {
    let open = tabs::all().await.unwrap_or_default();
    with(|worker| open.iter().for_each(|tab| worker.pages.of(tab.id).show(&tab.url)));
}

pub fn on_tab_created(tab: &ChromeTab) {
    with(|worker| {
        let is_adopted = worker.owner(tab.id).is_some();
        let page = worker.pages.of(tab.id);
        page.top.get_or_insert_default();
        page.born_at = Some(time::now());
        page.newborn_since = page.born_at.filter(|_| !is_adopted);
    });
}

/// Until its first page comes, a popup has its opener's rights. Any frame there may be the opener.
pub fn on_opened(opener: TabId, tab: TabId) {
    with(|worker| {
        let top = worker.pages.of(opener).top.clone();
        let page = worker.pages.of(tab);
        (page.top, page.is_opening) = (top, true);
    });
    settle_owner(tab);
}

/// Chrome tells of a popup's opener before it tells of its first navigation.
pub fn on_started(navigation: &Navigation) {
    settle_owner(navigation.tab_id);
}

pub fn settle_newborns() {
    let now = time::now();
    let old: Vec<_> = with(|worker| {
        let pages = worker.pages.all();
        let old =
            pages.filter(|(_, page)| page.newborn_since.is_some_and(|at| now - at > NEWBORN_TIME));
        old.map(|(tab, _)| tab).collect()
    });
    old.into_iter().for_each(settle_owner);
}

pub fn on_committed(navigation: &Navigation) {
    let Navigation { tab_id: tab, frame_id: frame, url, .. } = navigation;
    if !navigation.is_shown() {
        return;
    }
    let is_fresh = navigation.transition_type.as_deref() == Some("typed")
        && !navigation.transition_qualifiers.iter().any(|kind| kind == "forward_back");
    let owner = with(|worker| {
        worker.pages.of(*tab).commit(*frame, url, is_fresh);
        worker.owner(*tab)
    });
    let Some(session) = owner else { return };
    let verdict = with(|worker| {
        let gate = worker.gate(&session);
        let verdict = (!gate.is_unrestricted()).then(|| gate.verdict(url));
        if *frame == TOP && !Gate::follows_creator(url) {
            worker.durable.limits.note_visit(&session, *tab, Site::parse(url).as_ref());
            worker
                .questions
                .withdraw(|open| matches!(open.subject, Subject::Visit(held, _) if held == *tab));
        } else if *frame != TOP {
            worker.pages.of(*tab).add_frame(url);
        }
        verdict
    });
    if *frame == TOP {
        announce_site(*tab);
    }
    if let (Some(Verdict::Warn(site)), TOP) = (&verdict, *frame) {
        let warning =
            format!("{site} is not on the user's allow list, and unlisted sites get this warning");
        with(|worker| worker.pages.of(*tab).warn(warning));
        audit(&session, "navigation", Some(site.to_string()), Outcome::Warned);
    }
    enforce(*tab);
    if verdict.is_some() {
        wake_waiters();
        fence::settle_soon();
    }
}

pub fn on_failed(navigation: Navigation) {
    let Navigation { tab_id: tab, frame_id: frame, url, error, .. } = navigation;
    if error.as_deref() != Some(STOPPED_BY_FENCE) {
        return;
    }
    let owner = with(|worker| {
        worker.pages.of(tab).stop(frame);
        worker.owner(tab)
    });
    let Some(session) = owner else { return repeat_if_caught(tab, frame, &url) };
    let site = Site::parse(&url).map(|site| site.to_string());
    let verdict = with(|worker| worker.gate(&session).verdict(&url));
    if frame != TOP {
        if let Err(refusal) = verdict.without_asking() {
            with(|worker| worker.pages.of(tab).warn(format!("a frame was not loaded: {refusal}")));
            audit(&session, "frame", site, Outcome::Blocked);
        }
        return;
    }
    announce_site(tab);
    let ruling = match verdict {
        Verdict::Deny(refusal) => {
            audit(&session, "navigation", site, Outcome::Blocked);
            Some(Ruling::Refused(refusal))
        }
        Verdict::Ask(site) => Some(Ruling::Asking(site)),
        // Another session's rules for popups stopped it, or another extension did.
        Verdict::Allow | Verdict::Warn(_) => {
            repeat_if_caught(tab, frame, &url);
            None
        }
    };
    let is_followed = update(|worker| {
        let page = worker.pages.of(tab);
        page.stopped_url = Some(url);
        page.ruling = ruling.clone().filter(|_| page.navigating == 0);
        page.navigating > 0
    });
    if let (Some(Ruling::Asking(site)), false) = (ruling, is_followed) {
        spawn_local(ask_and_repeat(session, tab, site));
    }
}

pub async fn review(session: &SessionId, call: ReviewTab) -> Result<Review, RpcError> {
    let tab = call.tab_id;
    let ruled = until(|worker| {
        let permitted =
            worker.permit(session, tab).and_then(|()| worker.require_unsealed(session, tab));
        let page = worker.pages.of(tab);
        if permitted.is_ok() && matches!(page.ruling, Some(Ruling::Asking(_))) {
            return None;
        }
        let warnings = page.warnings.drain(..).collect();
        Some(match page.ruling.take() {
            Some(Ruling::Refused(refusal)) => Err(refusal),
            ruling => permitted.map(|()| Review { warnings, is_repeated: ruling.is_some() }),
        })
    });
    time::within(call.timeout_ms.millis(), ruled).await.unwrap_or_else(|| {
        match with(|worker| worker.pages.of(tab).ruling.clone()) {
            Some(Ruling::Asking(site)) => {
                Err(approvals::unanswered(&Subject::Visit(tab, site.into()))
                    .with_hint("tell the user that a question is waiting; if they approve it in the tabwire popup, the tab loads the page"))
            }
            _ => Ok(Review::default()),
        }
    })
}

/// The tab is on Chrome's error page, whose reload makes the same request again, form data and all.
async fn ask_and_repeat(session: SessionId, tab: TabId, site: Site) {
    let subject = Subject::Visit(tab, site.clone().into());
    let mut outcome = approvals::ask(&session, subject, Timeout::from(ASKING_TIME)).await;
    let is_current = || {
        with(
            |worker| matches!(&worker.pages.of(tab).ruling, Some(Ruling::Asking(asked)) if *asked == site),
        )
    };
    if outcome.is_ok() {
        outcome = fence::settle().await;
    }
    if !is_current() {
        return;
    }
    let is_approved = outcome.is_ok();
    let ruling = outcome.map_or_else(Ruling::Refused, |()| Ruling::Repeated);
    update(|worker| worker.pages.of(tab).ruling = Some(ruling));
    if is_approved {
        reload(tab).await;
    }
}

async fn reload(tab: TabId) {
    match with(|worker| worker.attachment(tab).is_some()) {
        // Unlike `tabs.reload`, this does not ask whether to send a form again.
        true => warn_on_error(send(&at(tab, None), "Page.reload", json!({})).await),
        false => warn_on_error(chrome::run("tabs.reload", (tab,)).await),
    }
}

/// The rules for popups also catch a new tab of the user's or of a freer session's.
fn repeat_if_caught(tab: TabId, frame: FrameId, url: &str) {
    let is_our_doing = with(|worker| {
        let born_at = worker.pages.of(tab).born_at.take_if(|_| frame == TOP);
        let mut gates = worker.durable.sessions.ids().map(|session| worker.gate(session));
        born_at.is_some_and(|at| time::now() - at < FIRST_REQUEST_TIME)
            && gates.any(|gate| !gate.verdict(url).is_open())
    });
    if is_our_doing {
        settle_owner(tab);
        spawn_local(async move {
            warn_on_error(fence::settle().await);
            reload(tab).await;
        });
    }
}

fn settle_owner(tab: TabId) {
    if with(|worker| worker.pages.of(tab).newborn_since.take()).is_some() {
        fence::note_known_tab();
    }
}
