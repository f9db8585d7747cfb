//! Admitting a client. A browser starts with a tab, and clients count on one: some set up only the
//! tabs that they find. So a session with no tab gets a first one.

use tabwire_protocol::methods::Tab;
use tabwire_protocol::{RpcError, TabId, TargetId};

use super::sessions::Scope;
use super::tabs::{BLANK, Step, Waiter};
use super::{ClientId, Effect, Emulator};

#[derive(Debug, Default)]
pub struct FirstTab {
    /// Joining clients wait for it meanwhile.
    is_opening: bool,
    /// It is here for as long as no client has used it.
    unused: Option<TabId>,
}

impl Emulator {
    pub(super) fn admit_to_browser(&mut self, client: ClientId) {
        if self.first_tab.is_opening {
            self.tab_list.waiters.push(Waiter::Joining(client, None));
        } else if self.targets.is_empty() && self.clients.contains_key(&client) {
            self.first_tab.is_opening = true;
            self.create_tab_then(Step::CreatedFirst(client));
        } else {
            self.effects.push_back(Effect::Admit(client));
        }
    }

    pub(super) fn admit_to_page(&mut self, client: ClientId, page: &TargetId) {
        let found = self.find(page);
        let root = self.clients.get(&client).and_then(|root| self.sessions.get_mut(root));
        let (Some(Scope::Real(address)), Some(root)) = (found, root) else {
            return self
                .dismiss(client, "The session has no such page. /json/list names its pages.");
        };
        root.scope = Scope::Real(address.clone());
        self.open(&address);
        self.effects.push_back(Effect::Admit(client));
    }

    pub(super) fn on_first_tab(&mut self, client: ClientId, outcome: Result<Tab, RpcError>) {
        match outcome {
            Ok(tab) => {
                self.first_tab.unused = Some(tab.id);
                self.poll(Some(Waiter::AfterFirstTab(client)));
            }
            Err(error) => {
                self.first_tab.is_opening = false;
                self.dismiss(client, &error.to_string());
            }
        }
    }

    pub(super) fn admit_after_first_tab(&mut self, client: ClientId) {
        self.first_tab.is_opening = false;
        self.effects.push_back(Effect::Admit(client));
        self.release_tabs_if_no_clients();
    }

    /// Notes a command that may put something into a blank page.
    pub(super) fn note_use(&mut self, tab: TabId, method: &str) {
        let starts = [
            "DOM.set",
            "Input.",
            "Page.navigate",
            "Page.setDoc",
            "Runtime.call",
            "Runtime.evaluate",
        ];
        let is_use = |first: &mut TabId| {
            *first == tab && starts.iter().any(|start| method.starts_with(start))
        };
        self.first_tab.unused.take_if(is_use);
    }

    pub(super) fn close_unused_first_tab(&mut self) {
        if let Some(tab) = self.first_tab.unused.take()
            && self.page(tab).is_some_and(|page| page.info.url == BLANK && !page.is_hidden)
        {
            self.discard(tab);
            self.remove_target(&tab.into());
        }
    }
}
