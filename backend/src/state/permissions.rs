//! Whether a session may work now, and in which tabs.

use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::State;
use super::pages::OffLimits;
use crate::Result;
use crate::policy::model::{bare_title, bare_url};
use crate::policy::{Access, Verdict};

impl<S> State<S> {
    /// Whether the user lets `session` work at all.
    pub fn require_active(&self, session: &SessionId) -> Result<()> {
        self.durable.holds.require_none(session)?;
        let message = if self.durable.is_paused {
            "The user has paused tabwire, or cancelled debugging. \
             Only the user can resume it, from the tabwire popup in the toolbar."
        } else if self.questions.awaits_help(session) {
            "The session is paused until the user has answered its ask_user."
        } else {
            return Ok(());
        };
        Err(RpcError::new(ErrorKind::Paused, message))
    }

    /// Whether `session` may act on `tab` now, whatever it shows.
    pub fn permit(&self, session: &SessionId, tab: TabId) -> Result<()> {
        self.require_active(session)?;
        self.durable.sessions.require(session, tab).map(drop)
    }

    /// Whether `session` may act on what `tab` shows now.
    pub fn permit_page(&self, session: &SessionId, tab: TabId) -> Result<()> {
        self.permit(session, tab).and_then(|()| self.require_allowed_page(session, tab))
    }

    /// What the tab shows that `session` may not use.
    pub fn off_limits(&self, session: &SessionId, tab: TabId) -> Option<OffLimits> {
        let (access, page) = (self.access(session), self.pages.get(tab)?);
        let is_file = || page.top.as_ref().is_some_and(|top| top.starts_with("file:"));
        let is_claimed = || self.tab(tab).is_some_and(|tab| tab.is_claimed());
        (access.limits_sites() || is_file()).then(|| page.off_limits(&access, is_claimed()))?
    }

    pub fn require_allowed_page(&self, session: &SessionId, tab: TabId) -> Result<()> {
        let (shown, way_out, cause) = match self.off_limits(session, tab) {
            None => return Ok(()),
            Some(OffLimits::Page(cause)) => ("a page", "work in another tab", cause),
            Some(OffLimits::Frame(cause)) => ("a frame", "reload it to be rid of the frame", cause),
        };
        let message = format!("Tab {tab} shows {shown} that cannot be used. {}", cause.message());
        let hint = format!("{way_out}, or {}", cause.hint().unwrap_or_default());
        Err(RpcError::new(ErrorKind::Blocked, message).with_hint(hint))
    }

    pub(crate) fn crash(&self, tab: TabId) -> Option<RpcError> {
        self.attachment(tab)?.is_crashed.then(|| {
            RpcError::new(ErrorKind::TabCrashed, format!("The page in tab {tab} has crashed"))
                .with_hint("Page.reload or Page.navigate brings it back")
        })
    }

    /// Why a call of `session` that waits on the tab's page must end now.
    pub(crate) fn interruption(&self, session: &SessionId, tab: TabId) -> Option<RpcError> {
        let refusal =
            || self.require_active(session).and_then(|()| self.require_allowed_page(session, tab));
        self.crash(tab).or_else(|| refusal().err())
    }

    pub(crate) fn is_interrupted(&self, tab: TabId) -> bool {
        self.tab(tab).is_some_and(|owned| self.interruption(&owned.session, tab).is_some())
    }

    /// The verdict on a tab that shows `url`.
    pub fn verdict_on(&self, session: &SessionId, tab: TabId, url: &str) -> Verdict {
        self.verdict_by(&self.access(session), tab, url)
    }

    /// A model sees the tabs that it could ask for.
    pub fn may_list(&self, session: &SessionId, tab: TabId, url: &str) -> bool {
        let access = self.access(session).without_model();
        !access.limits_sites() || self.verdict_by(&access, tab, url).is_open()
    }

    /// A title and a URL of the user's, as this session may see them in a list.
    pub fn listed(&self, session: &SessionId, title: String, url: String) -> (String, String) {
        if self.is_model(session) {
            (bare_title(&title, &url), bare_url(&url))
        } else {
            (title, url)
        }
    }

    /// The user has given the session this tab as it is.
    pub fn approve_shown(&mut self, session: &SessionId, tab: TabId) {
        if let Some(site) =
            self.pages.site(tab).filter(|_| self.access(session).guarded().is_some())
        {
            self.durable.limits.approve_site(session, tab, site.into());
        }
    }

    fn verdict_by(&self, access: &Access<'_>, tab: TabId, url: &str) -> Verdict {
        match self.pages.deciding(tab, url) {
            Some(url) => access.verdict(url),
            None if !access.limits_sites() || self.tab(tab).is_some() => Verdict::Allow,
            None => Verdict::Deny(
                RpcError::new(
                    ErrorKind::Blocked,
                    "It is not known which site made that tab's page",
                )
                .with_hint("while sites are limited, use a tab that shows a web address"),
            ),
        }
    }
}
