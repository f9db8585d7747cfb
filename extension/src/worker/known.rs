//! Reads which sites the profile holds something of the user's for, and keeps that true.

use serde::Deserialize;
use serde_json::json;
use tabwire_backend::state::Millis;
use tabwire_backend::state::known::{Known, cookie_host, host_of};
use tabwire_backend::state::pages::TOP;
use tabwire_backend::{Lock, Payload, Runtime};
use tabwire_protocol::cdp::network::RequestWillBeSent;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::state::{State, backend, read, write};
use crate::chrome::storage::Slot;
use crate::chrome::web_navigation::Navigation;
use crate::chrome::{self, NO_OPTIONS, Opaque, from_js, runtime, tabs};
use crate::time::{self, Chrome};

const MODELS_HOSTS: Slot = Slot::on_disk("modelsHosts");
const MAX_HISTORY_ITEMS: usize = 200_000;
const SAVE_DELAY_MS: u32 = 200;

/// Events tell of new sites. Only reading the profile again shows those that the user has cleared.
const SURVEY_LIFETIME: Millis = 600_000.0;

#[derive(Deserialize)]
struct Cookie {
    domain: String,
}

#[derive(Deserialize)]
struct CookieChange {
    cookie: Cookie,
    removed: bool,
}

#[derive(Deserialize)]
struct Located {
    url: String,
}

pub async fn restore() {
    let mut known = Known::default();
    known.models_hosts = MODELS_HOSTS.load().await.unwrap_or_default();
    let has_model = write(|State { durable, .. }| {
        durable.limits.known = Some(known);
        durable.sessions.ids().any(|session| durable.limits.is_model(session))
    });
    if has_model {
        survey().await;
    }
}

/// If the profile cannot be read, every site counts as the user's.
pub async fn survey() {
    let _reading = backend().lock(Lock::Browser("known sites")).await;
    if read(|state| state.browser.surveyed_at).is_none_or(|at| Chrome::now() - at > SURVEY_LIFETIME)
    {
        Chrome::warn_on_error(read_profile().await);
    }
}

async fn read_profile() -> Result<(), RpcError> {
    // Only now, so that a user who runs no model does not pay for each cookie.
    if !read(|state| state.browser.listens_for_cookies) {
        let listener = runtime::listener(|change| {
            if let Ok(CookieChange { cookie, removed: false }) = from_js(change) {
                let host = cookie_host(&cookie.domain);
                change_known(|known| host.map(|host| known.note_cookie(host, Chrome::now())));
            }
        });
        chrome::listen("cookies.onChanged", &listener)?;
        write(|state| state.browser.listens_for_cookies = true);
    }
    let search = json!({ "text": "", "startTime": 0, "maxResults": MAX_HISTORY_ITEMS });
    let visits: Vec<Located> = chrome::call("history.search", (search,)).await?;
    let open = tabs::all().await?;
    // Last, since a cookie that is set before its answer is noted nowhere else.
    let cookies: Vec<Cookie> = chrome::call("cookies.getAll", (NO_OPTIONS,)).await?;
    let visited = visits.iter().filter_map(|visit| host_of(&visit.url));
    let hosts = visited.chain(cookies.iter().filter_map(|cookie| cookie_host(&cookie.domain)));
    // A history that is cut short would make the user's older sites look new.
    if visits.len() < MAX_HISTORY_ITEMS {
        change_known(|known| known.survey(hosts));
    }
    open.iter().for_each(|tab| note_users_tab(tab.id));
    write(|state| state.browser.surveyed_at = Some(Chrome::now()));
    Ok(())
}

pub fn on_started(navigation: &Navigation) {
    if is_models(navigation.tab_id) {
        note_models_visit(&navigation.url);
        note_loading(navigation, true);
    }
}

pub fn on_committed(navigation: &Navigation) {
    let Navigation { tab_id: tab, url, .. } = navigation;
    if is_models(*tab) {
        note_models_visit(url);
    } else if navigation.frame_id == TOP && read(|state| is_users_doing(state, *tab)) {
        let stays = read(|state| host_of(state.pages.top(*tab)?)) == host_of(url);
        note_users_page(*tab, url, stays);
    }
    note_loading(navigation, false);
}

pub fn on_failed(navigation: &Navigation) {
    note_loading(navigation, false);
}

/// A redirect, an image or a script leaves cookies too.
pub fn on_request(tab: TabId, params: &Opaque) {
    if let Some(sent) = is_models(tab).then(|| params.read::<RequestWillBeSent>().ok()).flatten() {
        note_models_visit(&sent.request.url);
    }
}

/// The user may have signed in with no new page, in a tab that a model opened.
pub fn note_users_tab(tab: TabId) {
    let top = read(|state| {
        let is_users = state.tab(tab).is_none_or(|owned| owned.is_handed_off)
            || state.owner(tab).is_some_and(|owner| state.questions.awaits_help(&owner));
        state.pages.get(tab).filter(|_| is_users)?.top.clone()
    });
    top.inspect(|url| note_users_page(tab, url, true));
}

/// With `stays`, the tab's session keeps the site that it was already on.
fn note_users_page(tab: TabId, url: &str, stays: bool) {
    let Some(host) = host_of(url) else { return };
    let staying = read(|state| {
        let keeps = |owner: &SessionId| {
            stays && state.is_model(owner) && state.access(owner).verdict(url).is_open()
        };
        state.owner(tab).filter(keeps)
    });
    if let Some(session) = staying {
        write(|state| state.approve_shown(&session, tab));
    }
    if change_known(|known| known.note_users_visit(&host)) {
        save_soon();
    }
}

fn note_models_visit(url: &str) {
    if host_of(url).is_some_and(|host| change_known(|known| known.note_models_visit(&host))) {
        save_soon();
    }
}

fn note_loading(navigation: &Navigation, is_loading: bool) {
    if navigation.frame_id == TOP {
        change_known(|known| known.note_loading(navigation.tab_id, is_loading, Chrome::now()));
    }
}

fn is_models(tab: TabId) -> bool {
    read(|state| state.is_models_tab(tab) && !is_users_doing(state, tab))
}

fn change_known<T>(change: impl FnOnce(&mut Known) -> T) -> T {
    write(|state| change(state.durable.limits.known.get_or_insert_default()))
}

fn save_soon() {
    if !write(|state| std::mem::replace(&mut state.browser.are_hosts_unsaved, true)) {
        time::after(SAVE_DELAY_MS, async {
            write(|state| state.browser.are_hosts_unsaved = false);
            Chrome::warn_on_error(
                change_known(|known| MODELS_HOSTS.save(&known.models_hosts)).await,
            );
        });
    }
}

/// Whether what happens in a tab now is the user's doing.
fn is_users_doing(state: &State, tab: TabId) -> bool {
    let Some(owned) = state.tab(tab) else { return true };
    let is_driven = state.activity.has_call(tab)
        || state.activity.was_acted_on(tab, Chrome::now())
        || state.pages.get(tab).is_some_and(|page| page.is_opening);
    state.questions.awaits_help(&owned.session)
        || (!is_driven && (owned.is_taken_over || state.browser.focus.is_in_front(tab, None)))
}
