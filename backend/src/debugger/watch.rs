//! Serves the host's agent loop, which needs to know more of a tab than clients do.

use tabwire_protocol::SessionId;
use tabwire_protocol::watch::{Intent, WatchTab, Watched};

use crate::{Backend, Browser, Result};

impl<B: Browser> Backend<B> {
    pub(crate) async fn watch(
        &'static self,
        session: &SessionId,
        call: WatchTab,
    ) -> Result<Option<Watched>> {
        let (tabs, current) = self.read(|state| {
            state.require_active(session)?;
            state.access(session).policy()?;
            let sessions = &state.durable.sessions;
            let tabs = sessions.ids_of(session);
            let current = sessions.current(session).filter(|tab| tabs.contains(tab));
            // A call that was meant for a tab that has gone must not land in one of the user's.
            let made =
                sessions.tabs_of(session).find(|(_, tab)| !tab.is_claimed()).map(|(id, _)| id);
            let first = tabs.first().copied().filter(|_| sessions.current(session).is_none());
            Result::<_>::Ok((tabs, current.or(made).or(first)))
        })?;
        let Some(tab) = call.tab_id.or(current) else { return Ok(None) };
        self.read(|state| state.permit(session, tab))?;
        self.admit_tool(tab, call.intent, call.wait_ms).await?;
        self.begin_tool(tab, &call).await?;
        if call.select {
            self.write(|state| state.durable.sessions.set_current(session, Some(tab)));
        }
        let obstacle = self.attach_for(session, tab).await.err();
        if call.intent == Intent::Act && obstacle.is_none() {
            self.admit_action(tab, call.wait_ms).await?;
        }
        let watched = self.read(|state| {
            let attachment = state.attachment(tab);
            let frames = attachment.into_iter().flat_map(|attachment| {
                attachment
                    .frames()
                    .filter_map(|child| Some((attachment.target_of(child)?.clone(), child.clone())))
            });
            Watched {
                tab_id: tab,
                tabs,
                is_fresh: attachment.is_none_or(|attachment| !attachment.is_watched),
                frames: frames.collect(),
                dialog: state.dialog(tab).map(|dialog| dialog.kind.clone()),
                obstacle,
                is_restricted: !state.access(session).is_unrestricted(),
                is_model: state.is_model(session),
                is_gated: state.is_gated(tab),
            }
        });
        if watched.is_fresh {
            self.update_attachment(tab, |tab| tab.is_watched = true);
        }
        Ok(Some(watched))
    }
}
