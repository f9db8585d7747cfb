//! Making and listing a session's tabs, and keeping the record true as they come and go.

use tabwire_protocol::methods::{SessionSummary, SessionTab, Tab};
use tabwire_protocol::watch::TabEvent;
use tabwire_protocol::{SessionId, TabId};

use crate::policy::cdp::{HIDDEN_TITLE, HIDDEN_URL};
use crate::state::State;
use crate::state::downloads::Starter;
use crate::state::sessions::{Origin, OwnedTab};
use crate::{Backend, Browser, Result, TabInfo};

impl<B: Browser> Backend<B> {
    pub(crate) async fn create_tab(&'static self, session: &SessionId) -> Result<Tab> {
        let _layout = self.lock_layout(session).await;
        self.write(|state| {
            state.require_active(session).and_then(|()| state.durable.sessions.open(session))
        })?;
        let id = B::create_tab(self, session).await?;
        self.write(|state| {
            state.durable.sessions.set_current(session, Some(id));
            state.pages.of(id).top.get_or_insert_default();
        });
        if let Err(error) = B::save(self).await {
            B::close_tabs(self, session, vec![id]).await.into_iter().for_each(B::warn_on_error);
            return Err(error);
        }
        Ok(Tab { id, title: String::new(), url: String::new(), active: true })
    }

    /// The agent loop, which `is_inner`, gets the whole URL of a page that the session can read.
    pub(crate) async fn list_tabs(
        &'static self,
        session: &SessionId,
        is_inner: bool,
    ) -> Result<Vec<Tab>> {
        // The host asks right behind a `finalizeTabs`, and must have the answer before the next call.
        let _layout = self.lock_layout(session).await;
        let mut tabs =
            B::tabs(self, self.read(|state| state.durable.sessions.ids_of(session))).await?;
        Ok(self.read(|state| {
            tabs.retain(|tab| state.durable.sessions.require(session, tab.id).is_ok());
            let current = state.durable.sessions.current(session);
            let current =
                tabs.iter().find(|tab| Some(tab.id) == current).or(tabs.first()).map(|tab| tab.id);
            let describe = |TabInfo { id, title, url }| {
                let (title, url) = if !state.may_list(session, id, &url) {
                    (HIDDEN_TITLE.to_owned(), HIDDEN_URL.to_owned())
                } else if is_inner && state.verdict_on(session, id, &url).is_open() {
                    (title, url)
                } else {
                    state.listed(session, title, url)
                };
                Tab { id, active: Some(id) == current, title, url }
            };
            tabs.into_iter().map(describe).collect()
        }))
    }

    pub(crate) fn list_sessions(&self, asker: &SessionId) -> Vec<SessionSummary> {
        self.read(|State { durable, activity, .. }| {
            let summarize = |session: &SessionId| SessionSummary {
                id: session.clone(),
                name: durable.sessions.title(session).to_owned(),
                connected: activity.is_connected(session),
                idle_ms: activity.idle_time(session, B::now()) as u64,
                tabs: (durable.sessions.tabs_of(session))
                    .map(|(id, tab)| SessionTab {
                        id,
                        claimed: tab.is_claimed(),
                        handed_off: tab.is_handed_off,
                        taken_over: tab.is_taken_over,
                        attached: durable.attachments.contains_key(&id),
                    })
                    .collect(),
            };
            durable.visible_to(asker, durable.sessions.ids().map(summarize).collect())
        })
    }

    pub(crate) async fn rename(
        &'static self,
        session: &SessionId,
        name: Option<String>,
    ) -> Result<()> {
        let _layout = self.lock_layout(session).await;
        self.write(|state| state.durable.sessions.rename(session, name.as_deref()))?;
        B::on_renamed(self, session).await?;
        B::save(self).await
    }

    /// Adds a tab that a page has opened for `url`, which may turn out to be a download.
    pub fn adopt_popup(
        &self,
        session: &SessionId,
        opener: TabId,
        tab: TabId,
        url: Option<&str>,
    ) -> Result<()> {
        self.write(|state| {
            state.durable.sessions.add_tab(session, tab, Origin::Made)?;
            if let Some(owned) = state.durable.sessions.tab_mut(tab) {
                owned.opener = Some(opener);
            }
            if let Some(url) = url {
                let starter = Starter { session: session.clone(), tab: opener };
                state.durable.downloads.popup_opened(starter, tab, url);
            }
            state.pages.inherit(tab, opener);
            Result::<()>::Ok(())
        })?;
        self.notify(Some(session.clone()), &TabEvent::<()>::Opened { opener, tab });
        Ok(())
    }

    /// Takes a tab out of its session and leaves it where it is.
    pub async fn let_go(&'static self, tab: TabId) -> Result<()> {
        let was_gated = self.read(|state| state.writes.get(tab).is_some());
        self.end_parked(tab);
        self.disown(tab);
        if was_gated {
            self.switch_scripts(tab, false);
        }
        B::warn_on_error(B::update_request_rules(self).await);
        self.detach(tab).await
    }

    /// Any of the browser's tabs has closed.
    pub fn on_tab_closed(&'static self, tab: TabId) {
        if let Some(OwnedTab { session, opener, .. }) = self.read(|state| state.tab(tab).cloned()) {
            if let Some(opener) = opener {
                self.write(|state| {
                    let sessions = &mut state.durable.sessions;
                    if sessions.current(&session) == Some(tab)
                        && sessions.require(&session, opener).is_ok()
                    {
                        sessions.set_current(&session, Some(opener));
                    }
                    state.durable.downloads.popup_closed(tab, opener, B::now());
                });
            }
            self.notify(Some(session), &TabEvent::<()>::Closed { tab });
            self.on_attachment_lost(tab, "target_closed");
            self.disown(tab);
        }
        self.write(|state| {
            state.pages.forget(tab);
            state.durable.writes.scripted.remove(&tab);
            state.presence.forget_closed(tab);
            state.durable.limits.release_grants(|_, holder| holder == tab);
        });
    }

    fn disown(&self, tab: TabId) {
        self.write(|state| {
            state.questions.withdraw(|open| open.subject.tab() == Some(tab));
            state.writes.forget(tab);
            if state.presence.is_active(tab) {
                state.durable.writes.scripted.remove(&tab);
            }
            state.durable.disown(tab)
        });
    }
}
