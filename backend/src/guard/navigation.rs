//! Follows where tabs go, and explains or repeats the navigations that the policy has stopped.

use std::time::Duration;

use tabwire_protocol::cdp::page::Reload;
use tabwire_protocol::policy::{Outcome, Site};
use tabwire_protocol::watch::{Review, ReviewTab};
use tabwire_protocol::{SessionId, TabId};

use super::approvals::unanswered;
use crate::policy::{Access, Verdict};
use crate::state::State;
use crate::state::pages::{FrameId, NavigationStatus, TOP};
use crate::state::questions::Subject;
use crate::{Backend, Browser, Result};

/// Chrome's error for a request that a rule has stopped.
pub const BLOCKED_BY_CLIENT: &str = "net::ERR_BLOCKED_BY_CLIENT";

/// How long a page that a link led to waits for the user's approval.
const APPROVAL_TIMEOUT: Duration = Duration::from_secs(300);

impl<B: Browser> Backend<B> {
    /// A frame of any tab shows a new document. `is_fresh` means that no page began the navigation.
    pub fn on_committed(&'static self, tab: TabId, frame: FrameId, url: &str, is_fresh: bool) {
        let found = self.write(|state| {
            state.pages.of(tab).commit(frame, url, is_fresh);
            if frame == TOP && state.durable.writes.scripted.contains(&tab) {
                state.durable.writes.scripted.remove(&tab);
            }
            let session = state.owner(tab)?;
            let access = state.access(&session);
            let verdict = (!access.is_unrestricted()).then(|| access.verdict(url));
            if frame != TOP {
                state.pages.of(tab).add_frame(url);
            } else if !Access::follows_creator(url) {
                state.durable.limits.note_visit(&session, tab, Site::parse(url).as_ref());
                // A yes to a model is for its session, wherever this tab has gone.
                state.questions.withdraw(|open| {
                    !open.is_for_model
                        && matches!(open.subject, Subject::Visit(held, _) if held == tab)
                });
            }
            if frame == TOP && url != "about:blank" {
                state.durable.downloads.popup_showed_page(tab);
            }
            Some((session, verdict))
        });
        let Some((session, verdict)) = found else { return };
        if frame == TOP {
            self.announce_site(tab);
        }
        if let (Some(Verdict::Warn(site)), TOP) = (verdict, frame) {
            let warning = format!(
                "{site} is not on the user's allow list, and unlisted sites get this warning"
            );
            self.write(|state| state.pages.of(tab).warn(warning));
            self.audit(&session, "navigation", Some(site.to_string()), Outcome::Warned);
        }
        self.cut_off_if_blocked(tab);
    }

    /// The browser has stopped a request for a page or a frame. Returns whether the limits of the
    /// tab's session are the reason.
    pub fn on_request_blocked(&'static self, tab: TabId, frame: FrameId, url: &str) -> bool {
        let Some(session) = self.read(|state| state.owner(tab)) else { return false };
        let site = Site::parse(url).map(|site| site.to_string());
        let verdict = self.read(|state| state.access(&session).verdict(url));
        let is_closed = !verdict.is_open();
        if frame != TOP {
            if let Err(refusal) = verdict.without_asking() {
                self.write(|state| {
                    state.pages.of(tab).warn(format!("a frame was not loaded: {refusal}"))
                });
                self.audit(&session, "frame", site, Outcome::Blocked);
            }
            return is_closed;
        }
        self.announce_site(tab);
        let status = match verdict {
            Verdict::Deny(refusal) => {
                self.audit(&session, "navigation", site, Outcome::Blocked);
                Some(NavigationStatus::Refused(refusal))
            }
            Verdict::Ask(site) => Some(NavigationStatus::Asking(site)),
            Verdict::Allow | Verdict::Warn(_) => None,
        };
        let unfollowed = self.write(|state| {
            let page = state.pages.of(tab);
            page.stopped_url = Some(url.to_owned());
            // A `Page.navigate` that is under way deals with its own redirects.
            page.status = status.filter(|_| page.navigating == 0);
            page.status.clone()
        });
        if let Some(NavigationStatus::Asking(site)) = unfollowed {
            B::spawn(self.ask_and_repeat(session, tab, site));
        }
        is_closed
    }

    pub(crate) async fn review(&self, session: &SessionId, call: ReviewTab) -> Result<Review> {
        let tab = call.tab_id;
        B::timeout(call.timeout_ms.millis(), self.until_repeated(tab)).await;
        let asking = |state: &State<B::State>| match state.pages.get(tab)?.status.as_ref()? {
            NavigationStatus::Asking(site) if state.permit_page(session, tab).is_ok() => {
                Some(site.clone())
            }
            _ => None,
        };
        B::timeout(
            call.timeout_ms.millis(),
            self.until(|state| asking(state).is_none().then_some(())),
        )
        .await;
        if let Some(site) = self.read(asking) {
            return Err(unanswered(&Subject::Visit(tab, site.into())).with_hint(
                "tell the user that a question is waiting; if they approve it in the tabwire popup, the tab loads the page",
            ));
        }
        self.write(|state| {
            state.durable.sessions.require(session, tab)?;
            let permitted = state.permit_page(session, tab);
            let page = state.pages.of(tab);
            let warnings = page.warnings.drain(..).collect();
            match page.status.take() {
                Some(NavigationStatus::Refused(refusal)) => Err(refusal),
                status => permitted.map(|()| Review { warnings, is_repeated: status.is_some() }),
            }
        })
    }

    /// On Chrome's error page, this makes the same request again, form data and all.
    pub async fn repeat_request(&'static self, tab: TabId) {
        if self.read(|state| state.attachment(tab).is_some()) {
            // Unlike the browser's own reload, this does not ask whether to send a form again.
            B::warn_on_error(self.send(&tab.into(), Reload::default()).await);
        } else {
            B::warn_on_error(B::reload(self, tab).await);
        }
    }

    async fn ask_and_repeat(&'static self, session: SessionId, tab: TabId, site: Site) {
        let subject = Subject::Visit(tab, site.clone().into());
        let mut outcome = B::ask_user(self, &session, subject, APPROVAL_TIMEOUT.into()).await;
        if outcome.is_ok() {
            outcome = B::update_request_rules(self).await;
        }
        let status = self.read(|state| state.pages.get(tab)?.status.clone());
        if !matches!(status, Some(NavigationStatus::Asking(asked)) if asked == site) {
            return;
        }
        let is_approved = outcome.is_ok();
        self.write(|state| {
            state.pages.of(tab).status = Some(
                outcome.map_or_else(NavigationStatus::Refused, |()| NavigationStatus::Repeated),
            )
        });
        if is_approved {
            self.repeat_request(tab).await;
        }
    }
}
