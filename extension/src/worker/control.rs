//! The user's hand on a session: answer, pause, stop, share a tab, and take one over.

use futures_util::future::{join, join_all};
use serde::Deserialize;
use tabwire_backend::policy::Verdict;
use tabwire_backend::state::holds::Hold;
use tabwire_backend::state::questions::Subject;
use tabwire_backend::state::strip::ChromeTab;
use tabwire_backend::{Browser, Result, Runtime};
use tabwire_protocol::link::ToHost;
use tabwire_protocol::watch::LendTab;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::state::{backend, read, write};
use super::{claim, host_calls, known, outbox, persist, pictures, presence, status};
use crate::chrome::runtime::{self, Port, listener};
use crate::chrome::{from_js, origin, tabs};
use crate::time::Chrome;
use crate::ui::model::{LinkStatus, Request};

#[derive(Deserialize)]
struct Sender {
    url: String,
    tab: Option<ChromeTab>,
}

pub fn on_popup_connected(port: Port) {
    // What follows is for the user alone, so only our pages are heard, and not in a session's tab.
    let is_users = |sender: Sender| {
        ["popup.html", "panel.html"].iter().any(|page| sender.url == runtime::url(page))
            && sender.tab.is_none_or(|tab| read(|state| state.tab(tab.id).is_none()))
    };
    if !from_js(port.sender()).is_ok_and(is_users) {
        return;
    }
    let page = port.clone();
    port.on_message().add_listener(&listener(move |request| {
        let (Ok(request), page) = (from_js(request), page.clone()) else { return };
        write(|state| state.browser.shown.complaint = None);
        Chrome::spawn(async move {
            carry_out(&page, request)
                .await
                .unwrap_or_else(|cause| status::complain(cause.to_string()));
            status::publish();
        });
    }));
    port.on_disconnect().add_listener(&listener(|closed| {
        let closed = Port::from(closed);
        write(|state| state.browser.shown.popups.retain(|port| *port != closed));
        pictures::set_viewer(&closed, false);
    }));
    write(|state| {
        state.browser.shown.popups.push(port);
        state.browser.shown.sent = None;
    });
    status::publish();
}

/// While the user has the tab, the session is paused, so it cannot watch what they type.
pub async fn lend(session: &SessionId, call: LendTab) -> Result<()> {
    let tab = call.tab_id;
    let Some(message) = call.message else {
        write(|state| {
            state.questions.withdraw(|open| {
                open.session == *session
                    && matches!(open.subject, Subject::Help(lent, _) if lent == tab)
            });
        });
        return Ok(());
    };
    read(|state| state.permit(session, tab))?;
    let asking = Chrome::ask_user(backend(), session, Subject::Help(tab, message), call.timeout_ms);
    let letting_go = async {
        presence::sync();
        backend().cut_off(tab, "paused").await;
        known::note_users_tab(tab);
    };
    join(asking, letting_go).await.0?;
    // Continue is a yes to the site that they have signed in to.
    write(|state| state.approve_shown(session, tab));
    presence::hand_back(tab);
    Ok(())
}

async fn carry_out(page: &Port, request: Request) -> Result<()> {
    match request {
        Request::PauseAll(is_paused) => {
            write(|state| state.durable.is_paused = is_paused);
            cut_off_paused().await;
        }
        Request::Hold(session, hold) => set_hold(&session, hold).await?,
        Request::Share(session) => share(session).await?,
        Request::Unshare => write(|state| state.durable.offered = None),
        Request::TakeOver(tab) => take_over(tab).await?,
        Request::HandBack(tab) => hand_back(tab).await?,
        Request::WatchPictures(is_watching) => pictures::set_viewer(page, is_watching),
        Request::CallHost(request) => host_calls::begin(page, request),
        Request::RevokeSite(session, site) => backend().revoke_site(&session, &site),
        Request::Show(tab) => show(tab).await?,
        Request::Answer(id, answer) => backend().on_answer(&id, answer),
        Request::AnswerWithLevel(id, answer, level) => {
            backend().on_answer_with_level(&id, answer, level)
        }
        Request::Edit(edit) if read(|state| state.browser.shown.link == LinkStatus::Connected) => {
            outbox::send_now(ToHost::EditPolicy(edit));
        }
        Request::Edit(_) => {
            return Err(RpcError::new(
                ErrorKind::Browser,
                "The change was not saved: there is no host.",
            ));
        }
    }
    Ok(())
}

/// The session is paused meanwhile, so that it can neither act nor watch what the user types.
async fn take_over(tab: TabId) -> Result<()> {
    let Some(session) = read(|state| state.owner(tab)) else { return Ok(()) };
    presence::take_over(tab);
    if read(|state| state.durable.holds.get(&session).is_none()) {
        set_hold(&session, Some(Hold::Paused)).await?;
        write(|state| state.browser.shown.paused_for.insert(tab));
    }
    show(tab).await
}

async fn hand_back(tab: TabId) -> Result<()> {
    presence::hand_back(tab);
    let paused =
        write(|state| state.browser.shown.paused_for.remove(&tab).then(|| state.owner(tab)));
    match paused.flatten() {
        Some(session) => set_hold(&session, None).await,
        None => Ok(()),
    }
}

async fn set_hold(session: &SessionId, hold: Option<Hold>) -> Result<()> {
    let is_stopped = hold == Some(Hold::Stopped);
    write(|state| {
        state.durable.holds.set(session, hold);
        let is_others =
            |tab: &TabId| state.durable.sessions.tab(*tab).is_some_and(|it| it.session != *session);
        state.browser.shown.paused_for.retain(is_others);
        state.questions.withdraw(|open| is_stopped && open.session == *session);
    });
    cut_off_paused().await;
    if is_stopped {
        backend().release_all(session).await?;
    }
    persist::save().await
}

/// Detaching is the one sure way to end all that a client has set up: scripts, interception, events.
async fn cut_off_paused() {
    let tabs: Vec<_> = read(|state| {
        let is_paused =
            |session| state.durable.is_paused || state.durable.holds.get(session).is_some();
        state
            .durable
            .sessions
            .all_tabs()
            .filter(|(_, owned)| is_paused(&owned.session))
            .map(|(tab, _)| tab)
            .collect()
    });
    join_all(tabs.into_iter().map(|tab| backend().cut_off(tab, "paused"))).await;
}

/// Gives the tab in front to a session, or else offers it to whichever claims it. That counts as approval.
async fn share(session: Option<SessionId>) -> Result<()> {
    let id = tabs::in_front().await?.id;
    let tab = claim::claimable(id).await?;
    let offer = Some((id, origin(&tab.url)));
    let Some(session) = session else {
        if let Verdict::Deny(refusal) =
            read(|state| state.verdict_on(&SessionId::default(), id, &tab.url))
        {
            return Err(refusal);
        }
        write(|state| state.durable.offered = offer);
        return Ok(());
    };
    let current = write(|state| {
        state.durable.offered = offer;
        state.durable.sessions.current(&session).filter(|current| state.tab(*current).is_some())
    });
    let claimed = claim::claim(&session, id, Default::default()).await;
    write(|state| {
        state.durable.offered = None;
        // An agent in the middle of its work would send its next navigation to the user's tab.
        if current.is_some() {
            state.durable.sessions.set_current(&session, current);
        }
    });
    claimed.map(drop)
}

async fn show(tab: TabId) -> Result<()> {
    write(|state| state.browser.focus.note_users_request(tab, Chrome::now()));
    tabs::activate(tab).await?;
    tabs::focus_window(tabs::get(tab).await?.window_id, true).await
}
