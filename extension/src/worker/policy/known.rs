//! Reads which sites the profile holds something of the user's for, and keeps that true.

use std::cell::Cell;

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::policy::Site;
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::fence;
use super::navigation::Navigation;
use crate::chrome::storage::Slot;
use crate::chrome::{self, Opaque, from_js, runtime, tabs};
use crate::state::Millis;
use crate::state::known::{Known, cookie_host, host_of};
use crate::state::pages::TOP;
use crate::time;
use crate::worker::locks::{self, Key};
use crate::worker::{Worker, update, warn_on_error, with};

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

#[derive(Deserialize)]
struct RequestSent {
    request: Located,
}

thread_local! {
    static SURVEYED_AT: Cell<Option<Millis>> = const { Cell::new(None) };
    static IS_LISTENING: Cell<bool> = const { Cell::new(false) };
    static IS_DIRTY: Cell<bool> = const { Cell::new(false) };
}

pub async fn restore() {
    let mut known = Known::default();
    known.models_hosts = MODELS_HOSTS.load().await.unwrap_or_default();
    let has_model = with(|Worker { durable, .. }| {
        durable.limits.known = Some(known);
        durable.sessions.ids().any(|session| durable.limits.is_model(session))
    });
    if has_model {
        survey().await;
    }
}

/// If the profile cannot be read, every site counts as the user's.
pub async fn survey() {
    let _turn = locks::take(Key::KnownSites).await;
    if SURVEYED_AT.get().is_none_or(|at| time::now() - at > SURVEY_LIFETIME) {
        warn_on_error(read_profile().await);
    }
}

async fn read_profile() -> Result<(), RpcError> {
    // Only now, so that a user who runs no model does not pay for each cookie.
    if !IS_LISTENING.get() {
        let listener = runtime::listener(|change| {
            if let Ok(CookieChange { cookie, removed: false }) = from_js(change) {
                let host = cookie_host(&cookie.domain);
                change_known(|known| host.map(|host| known.note_cookie(host, time::now())));
            }
        });
        chrome::listen("cookies.onChanged", &listener)?;
        IS_LISTENING.set(true);
    }
    let search = json!({ "text": "", "startTime": 0, "maxResults": MAX_HISTORY_ITEMS });
    let visits: Vec<Located> = chrome::call("history.search", (search,)).await?;
    let open = tabs::all().await?;
    // Last, since a cookie that is set before its answer is noted nowhere else.
    let cookies: Vec<Cookie> = chrome::call("cookies.getAll", (json!({}),)).await?;
    let visited = visits.iter().filter_map(|visit| host_of(&visit.url));
    let hosts = visited.chain(cookies.iter().filter_map(|cookie| cookie_host(&cookie.domain)));
    change_known(|known| known.survey(hosts));
    open.iter().for_each(|tab| note_users_tab(tab.id));
    SURVEYED_AT.set(Some(time::now()));
    Ok(())
}

/// For before a verdict.
pub fn settle() {
    change_known(|known| known.settle(time::now()));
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
    } else if navigation.frame_id == TOP && with(|worker| worker.is_users_hand(*tab)) {
        let stays = with(|worker| host_of(worker.pages.get(*tab)?.top.as_ref()?)) == host_of(url);
        note_users_page(*tab, url, stays);
    }
    note_loading(navigation, false);
}

pub fn on_failed(navigation: &Navigation) {
    note_loading(navigation, false);
}

/// A redirect, an image or a script leaves cookies too.
pub fn on_request(tab: TabId, params: &Opaque) {
    if let Some(sent) = is_models(tab).then(|| params.read::<RequestSent>().ok()).flatten() {
        note_models_visit(&sent.request.url);
    }
}

/// The user may have signed in with no new page, in a tab that a model opened.
pub fn note_users_tab(tab: TabId) {
    let top = with(|worker| {
        let is_users = worker.durable.sessions.tab(tab).is_none_or(|owned| owned.is_handed_off)
            || worker.owner(tab).is_some_and(|owner| worker.questions.awaits_help(&owner));
        worker.pages.get(tab).filter(|_| is_users)?.top.clone()
    });
    top.inspect(|url| note_users_page(tab, url, true));
}

/// The user has given the session this tab as it is.
pub fn approve_shown(session: &SessionId, tab: TabId) {
    update(|Worker { durable, pages, .. }| {
        let site = pages.get(tab).and_then(|page| Site::parse(page.top.as_ref()?));
        if let Some(site) = site.filter(|_| durable.limits.gate(session).guarded().is_some()) {
            durable.limits.approve_site(session, tab, site.into());
        }
    });
}

/// With `stays`, the tab's session keeps the site that it was already on.
fn note_users_page(tab: TabId, url: &str, stays: bool) {
    let Some(host) = host_of(url) else { return };
    let keeper = with(|worker| {
        let keeps = |owner: &SessionId| {
            stays
                && worker.durable.limits.is_model(owner)
                && worker.gate(owner).verdict(url).is_open()
        };
        worker.owner(tab).filter(keeps)
    });
    keeper.inspect(|session| approve_shown(session, tab));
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
        change_known(|known| known.note_loading(navigation.tab_id, is_loading, time::now()));
    }
}

fn is_models(tab: TabId) -> bool {
    with(|worker| {
        worker.owner(tab).is_some_and(|owner| worker.durable.limits.is_model(&owner))
            && !worker.is_users_hand(tab)
    })
}

fn change_known<T>(change: impl FnOnce(&mut Known) -> T) -> T {
    let (result, has_changed) = with(|worker| {
        let known = worker.durable.limits.known.get_or_insert_default();
        let before = known.revision();
        (change(known), known.revision() != before)
    });
    if has_changed {
        fence::settle_soon();
    }
    result
}

fn save_soon() {
    if !IS_DIRTY.replace(true) {
        time::after(SAVE_DELAY_MS, async {
            IS_DIRTY.set(false);
            let saving = change_known(|known| MODELS_HOSTS.save(&known.models_hosts));
            warn_on_error(saving.await);
        });
    }
}

impl Worker {
    /// Whether what happens in a tab now is the user's doing.
    fn is_users_hand(&self, tab: TabId) -> bool {
        let Some(owned) = self.durable.sessions.tab(tab) else { return true };
        let is_driven = self.activity.has_call(tab)
            || self.activity.was_acted_on(tab, time::now())
            || self.pages.get(tab).is_some_and(|page| page.is_opening);
        self.questions.awaits_help(&owned.session)
            || (!is_driven && (owned.is_taken_over || self.focus.is_in_front(tab, None)))
    }
}
