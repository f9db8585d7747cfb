//! Which tabs the session has, and opening and closing them.
//!
//! The socket has no event for a tab that is opened, claimed, released or retitled. So the tabs
//! are polled while a client is connected, and at once when an event hints at a change.

use std::collections::HashSet;
use std::mem::{replace, take};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use tabwire_protocol::cdp::target::{Described, GetTargetInfo, TargetInfo};
use tabwire_protocol::cdp::{Command, page};
use tabwire_protocol::methods::{
    CreateTab, ExecuteCdp, ListSessions, SessionSummary, Tab, Timeout,
};
use tabwire_protocol::{ErrorKind, RpcError, TabId, TargetId, json};

use super::calls::{Call, Then};
use super::message::{Caller, NOTHING, Reply};
use super::page::{is_data_url, require_data_url_loaded};
use super::popups::Start;
use super::sessions::Scope;
use super::targets::{Address, Filter, Target};
use super::{ClientId, Emulator, Outcome, read};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const FAST_POLL_INTERVAL: Duration = Duration::from_millis(15);

/// How many fast polls look for a popup. Chrome may have blocked it.
const POPUP_POLLS: u8 = 40;

/// How long a page has to answer one of our own commands.
const ANSWER_MS: u32 = 30_000;

pub const BLANK: &str = "about:blank";

#[derive(Debug, Default)]
pub struct TabList {
    pub with_dialog: HashSet<TabId>,
    /// The tabs that are being created or described, and that clients do not know of yet.
    pending: HashSet<TabId>,
    /// How many `createTab` calls are unanswered.
    creating: usize,
    /// How many new tabs have yet to answer `Target.getTargetInfo`, which names their opener.
    describing: usize,
    /// They wait for those answers, but no longer than until the next tick.
    pub waiters: Vec<Waiter>,
    polls_in_flight: usize,
    fast_polls: u8,
    /// Whether the tabs have been polled since the first of the present clients came.
    is_current: bool,
}

/// Who needs the tabs as they are now.
#[derive(Debug)]
pub enum Waiter {
    Joining(ClientId, Option<TargetId>),
    /// It is joining, and a first tab has been opened for it.
    AfterFirstTab(ClientId),
    GetTargets(Caller, Filter),
}

/// What a new tab is for.
#[derive(Debug)]
pub enum Purpose {
    Page {
        url: String,
        context: Option<String>,
    },
    /// A command for the whole profile, which Chrome takes only through a tab.
    BrowserCommand {
        method: String,
        params: String,
    },
}

#[derive(Debug)]
pub enum Step {
    /// With the tabs that were known when it began.
    Polled(Vec<TabId>, Option<Waiter>),
    /// With the tabs that a poll did not find.
    Missed(Vec<TabId>, Option<Waiter>),
    Described(TabId, Box<TargetInfo>),
    Probed(TabId, Box<TargetInfo>),
    CreatedFirst(ClientId),
    Created(Caller, Purpose),
    Loaded(Caller, TabId),
    LoadedData(Caller, TabId),
    Identified(Caller, TabId),
    RanCommand(Caller, TabId),
    Discarded(TabId),
    /// With the result to reply.
    Closed(Caller, TabId, Reply),
}

/// The socket's `Target.getTargets`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    target_infos: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    id: TargetId,
    r#type: String,
    title: String,
    url: String,
    attached: bool,
    tab_id: Option<TabId>,
}

impl Listing {
    /// The oldest tab is first.
    pub fn into_tabs(self) -> IndexMap<TabId, TargetInfo> {
        let pages = self.target_infos.into_iter().filter(|listed| listed.r#type == "page");
        let pages = pages.filter_map(|Listed { id, r#type, title, url, tab_id, .. }| {
            let info = TargetInfo { target_id: id, r#type, title, url, ..TargetInfo::default() };
            Some((tab_id?, info))
        });
        let mut tabs: IndexMap<_, _> = pages.collect();
        tabs.sort_keys();
        tabs
    }
}

impl Emulator {
    /// How long after the last [`Self::tick`] the next is due.
    pub fn tick_interval(&self) -> Option<Duration> {
        let is_due = !self.clients.is_empty() && self.tab_list.polls_in_flight == 0;
        is_due.then_some(match self.tab_list.fast_polls {
            0 => POLL_INTERVAL,
            _ => FAST_POLL_INTERVAL,
        })
    }

    pub fn tick(&mut self) {
        if self.tab_list.fast_polls == 0 {
            self.serve_waiters();
        }
        self.tab_list.fast_polls = self.tab_list.fast_polls.saturating_sub(1);
        self.poll(None);
    }

    pub(super) fn poll(&mut self, waiter: Option<Waiter>) {
        self.tab_list.polls_in_flight += 1;
        let listing = ExecuteCdp::<()> {
            target: None,
            method: ExecuteCdp::<()>::GET_TARGETS.to_owned(),
            command_params: None,
            timeout_ms: Timeout::default(),
        };
        self.calls.push(Call::of(&listing).urgent(), Then::Tabs(Step::Polled(self.tabs(), waiter)));
    }

    pub(super) fn poll_soon(&mut self) {
        self.tab_list.fast_polls = self.tab_list.fast_polls.max(1);
    }

    pub(super) fn expect_popup(&mut self) {
        self.tab_list.fast_polls = POPUP_POLLS;
    }

    pub(super) fn is_unknown(&self, tab: TabId) -> bool {
        !self.targets.contains_key(&Address::from(tab)) && !self.tab_list.pending.contains(&tab)
    }

    pub(super) fn create_tab(&mut self, caller: Caller, purpose: Purpose) {
        self.create_tab_then(Step::Created(caller, purpose));
    }

    pub(super) fn create_tab_then(&mut self, step: Step) {
        self.tab_list.creating += 1;
        self.calls.push(Call::of(&CreateTab {}), Then::Tabs(step));
    }

    pub(super) fn close_tab(&mut self, caller: Caller, tab: TabId, result: Reply) {
        self.calls.push(closing(tab), Then::Tabs(Step::Closed(caller, tab, result)));
    }

    pub(super) fn release_tabs_if_no_clients(&mut self) {
        if self.clients.is_empty() {
            self.tab_list.is_current = false;
            self.close_unused_first_tab();
            self.tabs().into_iter().for_each(|tab| self.release_tab(tab));
        }
    }

    pub(super) fn resume_tabs(&mut self, step: Step, outcome: Outcome<'_>) {
        match step {
            Step::Polled(known, waiter) => self.on_polled(known, waiter, outcome),
            Step::Missed(tabs, waiter) => self.on_missed(&tabs, waiter, outcome),
            Step::Described(tab, listed) => {
                let described = outcome.ok().and_then(read::<Described>);
                let info = described.map_or(*listed, |own| own.target_info);
                if !self.probe_popup(tab, &info) {
                    self.on_described(tab, info, Start::Running, outcome);
                }
            }
            Step::Probed(tab, info) => {
                let start = self.read_probe(tab, outcome);
                self.on_described(tab, *info, start, outcome);
            }
            Step::CreatedFirst(client) => {
                self.tab_list.creating -= 1;
                self.on_first_tab(client, parse(outcome));
            }
            Step::Created(caller, purpose) => {
                self.tab_list.creating -= 1;
                match parse::<Tab>(outcome) {
                    Ok(tab) => self.on_created(caller, tab.id, purpose),
                    Err(error) => self.relay_reply(caller, Err(&error)),
                }
            }
            Step::LoadedData(caller, tab) => match outcome.map(require_data_url_loaded) {
                Ok(Err(failure)) => {
                    self.discard(tab);
                    self.fail(caller, &failure);
                }
                _ => self.resume_tabs(Step::Loaded(caller, tab), outcome),
            },
            Step::Loaded(caller, tab) => match outcome {
                Err(error) if error.kind() != ErrorKind::Timeout => {
                    self.discard_and_reply(caller, tab, outcome)
                }
                _ => self.ask(tab, &GetTargetInfo::default(), Step::Identified(caller, tab)),
            },
            Step::Identified(caller, tab) => match parse(outcome) {
                Ok(Described { target_info }) => {
                    let result = Reply::TargetId(target_info.target_id.clone());
                    self.tab_list.pending.remove(&tab);
                    // Playwright looks the page up as soon as it has the reply.
                    self.adopt(tab, target_info, true, Start::Running);
                    self.reply(caller, &result);
                }
                Err(error) => self.discard_and_reply(caller, tab, Err(&error)),
            },
            Step::RanCommand(caller, tab) => self.discard_and_reply(caller, tab, outcome),
            Step::Discarded(tab) => {
                self.tab_list.pending.remove(&tab);
                self.contexts.members.remove(&tab);
            }
            Step::Closed(caller, tab, result) => match outcome {
                Err(error) if error.kind() != ErrorKind::NoSuchTab => {
                    self.relay_reply(caller, outcome)
                }
                _ => {
                    self.reply(caller, &result);
                    self.remove_target(&tab.into());
                }
            },
        }
    }

    fn on_polled(&mut self, known: Vec<TabId>, waiter: Option<Waiter>, outcome: Outcome<'_>) {
        let (missed, waiter) = match parse(outcome) {
            Ok(listing) => (self.reconcile(known, listing), waiter),
            Err(error) => {
                match waiter {
                    Some(Waiter::GetTargets(caller, _)) => self.relay_reply(caller, Err(&error)),
                    Some(Waiter::Joining(client, _)) => self.dismiss(client, &error.to_string()),
                    Some(Waiter::AfterFirstTab(client)) => {
                        self.on_first_tab(client, Err(error.clone()))
                    }
                    None => {}
                }
                (if error.kind() == ErrorKind::Stopped { known } else { Vec::new() }, None)
            }
        };
        if missed.is_empty() {
            return self.end_poll(waiter);
        }
        let call = Call::of(&ListSessions {}).urgent();
        self.calls.push(call, Then::Tabs(Step::Missed(missed, waiter)));
    }

    /// A tab that is off limits is not listed, but has not closed: its client can still leave the site.
    fn on_missed(&mut self, tabs: &[TabId], waiter: Option<Waiter>, outcome: Outcome<'_>) {
        if let Ok(sessions) = parse::<Vec<SessionSummary>>(outcome) {
            let own = sessions.iter().find(|own| Some(&own.id) == self.browser_session.as_ref());
            for &tab in tabs {
                let is_kept = own.is_some_and(|own| own.tabs.iter().any(|kept| kept.id == tab));
                if !is_kept {
                    self.remove_target(&tab.into());
                } else if !self.sessions.values().any(|session| session.is_in(tab)) {
                    self.release_tab(tab);
                    self.remove_target(&tab.into());
                } else if self.page(tab).is_some_and(|page| !replace(&mut page.is_hidden, true)) {
                    // It may just be closing.
                    self.poll_soon();
                }
            }
        }
        self.end_poll(waiter);
    }

    fn end_poll(&mut self, waiter: Option<Waiter>) {
        self.tab_list.polls_in_flight -= 1;
        self.tab_list.waiters.extend(waiter);
        if self.tab_list.describing == 0 {
            self.serve_waiters();
        }
    }

    /// Returns the known tabs that are not listed.
    fn reconcile(&mut self, mut known: Vec<TabId>, listing: Listing) -> Vec<TabId> {
        let detached = listing.target_infos.iter().filter(|listed| !listed.attached);
        let detached: Vec<_> = detached.filter_map(|listed| listed.tab_id).collect();
        let listed = listing.into_tabs();
        self.tab_list.with_dialog.retain(|tab| listed.contains_key(tab) || !known.contains(tab));
        for &tab in &known {
            // A tab that Chrome has discarded comes back as another target.
            let id = self.id_of(&Scope::Real(tab.into()));
            if listed.get(&tab).is_some_and(|info| Some(&info.target_id) != id.as_ref()) {
                self.remove_target(&tab.into());
            }
        }
        known.retain(|tab| !listed.contains_key(tab));
        for (tab, info) in listed {
            if self.is_unknown(tab) {
                self.on_new_tab(tab, info);
            } else if let Some(page) = self.page(tab) {
                let was_hidden = take(&mut page.is_hidden);
                // The events of an open page are newer than any poll.
                let takes_url =
                    (!page.is_open || page.is_lost) && !page.awaits_page && !info.url.is_empty();
                self.change_target(&tab.into(), |own| {
                    own.title = info.title;
                    if takes_url {
                        own.url = info.url;
                    }
                });
                self.check_attachment(tab, !detached.contains(&tab));
                if was_hidden {
                    self.attach_automatically(&tab.into());
                }
            }
        }
        self.tab_list.is_current = !self.clients.is_empty();
        known
    }

    fn on_new_tab(&mut self, tab: TabId, listed: TargetInfo) {
        if self.tab_list.creating > 0 {
            // It may be the one that is being created.
            return self.poll_soon();
        }
        if !self.tab_list.is_current {
            return self.adopt(tab, listed, false, Start::Running);
        }
        self.tab_list.fast_polls = self.tab_list.fast_polls.min(1);
        self.tab_list.pending.insert(tab);
        self.tab_list.describing += 1;
        self.ask(tab, &GetTargetInfo::default(), Step::Described(tab, Box::new(listed)));
    }

    fn on_described(&mut self, tab: TabId, info: TargetInfo, start: Start, outcome: Outcome<'_>) {
        self.tab_list.describing -= 1;
        self.tab_list.pending.remove(&tab);
        let opener = info.opener_id.as_ref().and_then(|opener| self.find(opener)?.address());
        if let Some(opener) = &opener {
            self.warn_of_missed_setup(opener.tab, tab, start);
        }
        // A tab that the debugger cannot enter is still the session's.
        if !outcome.is_err_and(has_gone) {
            let context = opener.and_then(|own| self.contexts.members.get(&own.tab).cloned());
            self.contexts.members.extend(context.map(|context| (tab, context)));
            self.adopt(tab, info, true, start);
        }
        if self.tab_list.describing == 0 {
            self.serve_waiters();
        }
    }

    fn adopt(&mut self, tab: TabId, mut info: TargetInfo, is_attached: bool, start: Start) {
        let (is_paused, awaits_page) = (start != Start::Running, start == Start::BeforePage);
        if awaits_page {
            // What it shows meanwhile is no page of its own.
            (info.url, info.title) = Default::default();
        } else if info.url.is_empty() {
            // Puppeteer waits until a page has one.
            BLANK.clone_into(&mut info.url);
        }
        // Clients must not learn of an opener outside the session.
        if info.opener_id.as_ref().is_none_or(|opener| self.find(opener).is_none()) {
            (info.opener_id, info.opener_frame_id) = (None, None);
        }
        self.add_target(
            tab.into(),
            Target { info, is_attached, is_paused, awaits_page, ..Target::default() },
        );
        self.release_tabs_if_no_clients();
    }

    fn serve_waiters(&mut self) {
        for waiter in take(&mut self.tab_list.waiters) {
            match waiter {
                Waiter::GetTargets(caller, filter) => self.list_targets(caller, &filter),
                Waiter::Joining(client, None) => self.admit_to_browser(client),
                Waiter::AfterFirstTab(_) if self.tab_list.describing > 0 => {
                    self.tab_list.waiters.push(waiter);
                }
                Waiter::AfterFirstTab(client) => self.admit_after_first_tab(client),
                Waiter::Joining(client, Some(page)) => self.admit_to_page(client, &page),
            }
        }
    }

    /// A page is announced once it has its URL, so that a refusal leaves no trace.
    fn on_created(&mut self, caller: Caller, tab: TabId, purpose: Purpose) {
        self.tab_list.pending.insert(tab);
        if let Purpose::Page { context: Some(context), .. } = &purpose {
            if let Err(ended) = self.contexts.resolve(Some(context)) {
                self.discard(tab);
                return self.fail(caller, &ended);
            }
            self.contexts.members.insert(tab, context.clone());
        }
        match purpose {
            Purpose::Page { url, .. } if url.is_empty() || url == BLANK => {
                self.resume_tabs(Step::Loaded(caller, tab), Ok(NOTHING));
            }
            Purpose::Page { url, .. } => {
                let step = if is_data_url(&url) { Step::LoadedData } else { Step::Loaded };
                self.ask(tab, &page::Navigate { url }, step(caller, tab))
            }
            Purpose::BrowserCommand { method, params } => {
                let call = Call::cdp_within(ANSWER_MS, &tab.into(), &method, &params);
                self.calls.push(call, Then::Tabs(Step::RanCommand(caller, tab)));
            }
        }
    }

    fn ask(&mut self, tab: TabId, command: &impl Command, step: Step) {
        self.calls.push(timed(tab, command), Then::Tabs(step));
    }

    /// Closes a tab that clients are not to see.
    pub(super) fn discard(&mut self, tab: TabId) {
        self.tab_list.pending.insert(tab);
        self.calls.push(closing(tab), Then::Tabs(Step::Discarded(tab)));
    }

    fn discard_and_reply(&mut self, caller: Caller, tab: TabId, outcome: Outcome<'_>) {
        self.discard(tab);
        self.relay_reply(caller, outcome);
    }
}

fn timed<C: Command>(tab: TabId, command: &C) -> Call {
    Call::cdp_within(ANSWER_MS, &tab.into(), C::METHOD, &json::to_text(command))
}

pub fn closing(tab: TabId) -> Call {
    timed(tab, &page::Close {}).urgent()
}

pub fn has_gone(error: &RpcError) -> bool {
    matches!(error.kind(), ErrorKind::NoSuchTab | ErrorKind::NotInSession)
}

fn parse<T: serde::de::DeserializeOwned>(outcome: Outcome<'_>) -> Result<T, RpcError> {
    let unexpected = || RpcError::new(ErrorKind::Browser, "The browser's reply was unreadable");
    read(outcome.map_err(Clone::clone)?).ok_or_else(unexpected)
}
