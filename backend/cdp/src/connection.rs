//! The back end over one CDP connection, and what only that knows.

use std::collections::{HashMap, VecDeque};
use std::ops::Deref;
use std::path::PathBuf;
use std::rc::Rc;

use tabwire_backend::{Backend, Result, Runtime, not_attached};
use tabwire_protocol::cdp::Command;
use tabwire_protocol::cdp::browser::Version;
use tabwire_protocol::{CdpSessionId, InstanceId, SessionId, TabId, TargetId};

use crate::cdp::wire::Wire;
use crate::contexts::Context;
use crate::files::downloads::Running;
use crate::policy::workers::Worker;
use crate::queue::Queue;
use crate::tabs::Tab;
use crate::tabs::arrivals::PendingLinks;
use crate::tabs::routes::Routes;
use crate::upkeep::Demand;

pub type State = tabwire_backend::state::State<Local>;

/// A browser that has only a CDP address.
pub struct Cdp {
    pub instance: InstanceId,
    /// Whether every session has a browser context of its own.
    pub isolates: bool,
    pub chosen_downloads: Option<PathBuf>,
    pub wire: Rc<Wire>,
    /// The frames on their way to the host.
    pub to_host: Queue<Vec<u8>>,
}

#[derive(Default)]
pub struct Local {
    pub tabs: HashMap<TabId, Tab>,
    pub last_tab: i32,
    pub routes: Routes,
    pub links: PendingLinks,
    pub workers: HashMap<CdpSessionId, Worker>,
    /// The writes that a private session has let go, and that the browser will ask about again.
    pub passed_writes: VecDeque<String>,
    /// The revision of the limits that the browser has been given, and whether they concern workers.
    pub applied_limits: Option<(u64, bool)>,
    pub contexts: HashMap<SessionId, Context>,
    pub running: HashMap<String, Running>,
    pub version: Version,
    /// Why there is no connection, until one is fully set up.
    pub outage: Option<String>,
    pub demand: Demand,
}

#[derive(Clone, Copy)]
pub struct Connection(pub &'static Backend<Cdp>);

impl Deref for Connection {
    type Target = &'static Backend<Cdp>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Connection {
    pub fn new(instance: InstanceId, isolates: bool, chosen_downloads: Option<PathBuf>) -> Self {
        let local = Local {
            // An id that a client has from an earlier run must not name one of this run's tabs.
            last_tab: (Cdp::now() / 10.0 % 1e9) as i32,
            outage: Some("it has not been dialled".to_owned()),
            ..Local::default()
        };
        let browser = Cdp {
            instance,
            isolates,
            chosen_downloads,
            wire: Rc::default(),
            to_host: Queue::default(),
        };
        Self(Backend::start(browser, local))
    }

    /// Sends a command to the browser as a whole.
    pub fn ask<C: Command>(self, command: C) -> impl Future<Output = Result<C::Reply>> + use<C> {
        self.browser.wire.command(None, command)
    }

    /// Sends a command through a session of our own.
    pub fn send_via<C: Command>(
        self,
        session: &CdpSessionId,
        command: C,
    ) -> impl Future<Output = Result<C::Reply>> + use<C> {
        self.browser.wire.command(Some(session), command)
    }

    /// The tab's session that only we use.
    pub fn private_session(self, tab: TabId) -> Result<CdpSessionId> {
        self.read(|state| state.browser.tabs.get(&tab)?.private.clone())
            .ok_or_else(|| not_attached(tab))
    }

    pub fn update_tab<T>(self, tab: TabId, change: impl FnOnce(&mut Tab) -> T) -> Option<T> {
        self.write(|state| state.browser.tabs.get_mut(&tab).map(change))
    }

    pub fn tab_with(self, target: &TargetId) -> Option<TabId> {
        self.read(|state| state.browser.tab_with(target))
    }

    pub fn is_headless(self) -> bool {
        self.read(|state| {
            let version = &state.browser.version;
            version.product.starts_with("Headless") || version.user_agent.contains("Headless")
        })
    }
}

impl Local {
    pub fn tab_with(&self, target: &TargetId) -> Option<TabId> {
        self.tabs.iter().find(|(_, tab)| tab.target == *target).map(|(id, _)| *id)
    }
}
