//! Serves the host's agent loop, which needs to know more of a tab than clients do.

use tabwire_protocol::watch::{TabNews, WatchTab, Watched};
use tabwire_protocol::{RpcError, SessionId};

use super::attach_for;
use crate::chrome::Opaque;
use crate::worker::{outbox, takeover, update, with};

pub async fn watch(session: &SessionId, call: WatchTab) -> Result<Option<Watched>, RpcError> {
    with(|worker| worker.require_active(session).and(worker.gate(session).policy().map(drop)))?;
    let (tabs, current) = with(|worker| {
        let sessions = &worker.durable.sessions;
        let tabs: Vec<_> = sessions.tabs_of(session).map(|(tab, _)| tab).collect();
        let current = sessions.current(session).filter(|tab| tabs.contains(tab));
        // A call that was meant for a tab that has gone must not land in one of the user's.
        let made = sessions.tabs_of(session).find(|(_, tab)| !tab.is_claimed()).map(|(id, _)| id);
        let first = tabs.first().copied().filter(|_| sessions.current(session).is_none());
        (tabs, current.or(made).or(first))
    });
    let Some(tab) = call.tab_id.or(current) else { return Ok(None) };
    with(|worker| worker.permit(session, tab))?;
    takeover::admit_tool(tab, call.intent, call.wait_ms).await?;
    if call.select {
        update(|worker| worker.durable.sessions.set_current(session, Some(tab)));
    }
    let obstacle = attach_for(session, tab).await.err();
    let is_restricted = with(|worker| !worker.gate(session).is_unrestricted());
    let mut watched = Watched {
        tab_id: tab,
        tabs,
        is_fresh: true,
        obstacle,
        is_restricted,
        is_model: with(|worker| worker.durable.limits.is_model(session)),
        ..Watched::default()
    };
    with(|worker| {
        let Some(attachment) = worker.attachment(tab) else { return };
        watched.is_fresh = !std::mem::replace(&mut attachment.is_watched, true);
        watched.dialog = attachment.dialog.as_ref().map(|dialog| dialog.kind.clone());
        watched.frames = (attachment.frames())
            .filter_map(|child| Some((attachment.target_of(child)?.clone(), child.clone())))
            .collect();
    });
    Ok(Some(watched))
}

pub fn tell(session: &SessionId, news: &TabNews<Opaque>) {
    outbox::notify(Some(session.clone()), news);
}
