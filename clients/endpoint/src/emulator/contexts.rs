//! Browser contexts. An extension cannot make one, so they are refused unless the user has chosen
//! contexts that share the profile. Such a context is only a set of tabs.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;
use tabwire_protocol::TabId;
use tabwire_protocol::methods::Done;

use super::calls::Then;
use super::message::{Caller, Command, Failure, Reply};
use super::tabs::{closing, has_gone};
use super::{ClientId, Emulator, Outcome};

/// The id of the default context, which is the profile.
const DEFAULT_ID: &str = "7AB00000000000000000000000000000";

const MAX_CONTEXTS: usize = 1024;

/// Whether clients may make contexts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ContextMode {
    /// They may not, since none would be isolated.
    #[default]
    Refused,
    /// They may, and each has the user's cookies and storage.
    Shared,
}

#[derive(Debug, Default)]
pub struct Contexts {
    mode: ContextMode,
    /// Each with the client that it ends with, if any.
    open: IndexMap<String, Option<ClientId>>,
    /// The tabs that are not in the default context.
    pub members: HashMap<TabId, String>,
}

/// A context whose tabs are being closed, one after another.
#[derive(Debug)]
pub struct Disposal {
    id: String,
    /// There is none when a client has left.
    caller: Option<Caller>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Options {
    dispose_on_detach: bool,
    proxy_server: Option<String>,
    origins_with_universal_network_access: Vec<String>,
}

impl Contexts {
    pub fn new(mode: ContextMode) -> Self {
        Self { mode, ..Self::default() }
    }

    pub fn ids(&self) -> Vec<String> {
        self.open.keys().cloned().collect()
    }

    pub fn id_of(&self, tab: TabId) -> &str {
        self.members.get(&tab).map_or(DEFAULT_ID, String::as_str)
    }

    /// The context that a command names. `None` is the default one.
    pub fn resolve(&self, named: Option<&str>) -> Result<Option<String>, Failure> {
        match named {
            None | Some(DEFAULT_ID) => Ok(None),
            Some(id) if self.open.contains_key(id) => Ok(Some(id.to_owned())),
            Some(id) => {
                Err(Failure::invalid(format!("Failed to find browser context for id {id}")))
            }
        }
    }
}

/// A script takes its own context to be empty and disposable, and what it changes is the user's.
pub fn require_no_profile_change(method: &str) -> Result<(), Failure> {
    let (domain, name) = method.split_once('.').unwrap_or_default();
    let starts = ["clear", "delete", "remove", "setCookie"];
    let is_storage = ["CacheStorage", "Network", "Storage"].contains(&domain);
    if method != "Page.deleteCookie"
        && !(is_storage && starts.iter().any(|start| name.starts_with(start)))
    {
        return Ok(());
    }
    Err(Failure::refused(
        "This context shares the user's profile, so it cannot be given cookies or a storage state, \
         or be cleared. To change the user's own cookies, use the default context.",
    ))
}

impl Emulator {
    pub(super) fn create_context(&mut self, command: &Command<'_>) -> Result<(), Failure> {
        if self.contexts.mode == ContextMode::Refused {
            return Err(Failure::refused(
                "An extension cannot make browser contexts. Use the default one: \
                 browser.contexts()[0] in Playwright, browser.defaultBrowserContext() in Puppeteer. \
                 Or run `tabwire serve-cdp --shared-contexts`, whose contexts are not isolated: \
                 they have the user's cookies and storage.",
            ));
        }
        let options: Options = command.read()?;
        if options.proxy_server.is_some_and(|server| !server.is_empty())
            || !options.origins_with_universal_network_access.is_empty()
        {
            return Err(Failure::refused(
                "A context shares the user's profile, so it can have no proxy, client certificates \
                 or network rights of its own.",
            ));
        }
        if self.contexts.open.len() >= MAX_CONTEXTS {
            return Err(Failure::refused(format!("{MAX_CONTEXTS} contexts are open. Close some.")));
        }
        let id = format!("7AB{:029X}", self.next_id());
        let owner = options.dispose_on_detach.then_some(command.caller.client);
        self.contexts.open.insert(id.clone(), owner);
        self.reply(command.caller, &Reply::BrowserContextId(id));
        Ok(())
    }

    pub(super) fn dispose_context(&mut self, caller: Caller, id: &str) -> Result<(), Failure> {
        let id = self.contexts.resolve(Some(id))?;
        let id =
            id.ok_or_else(|| Failure::refused("The default context is the user's profile."))?;
        self.close_next_member(Disposal { id, caller: Some(caller) });
        Ok(())
    }

    pub(super) fn dispose_contexts_of(&mut self, client: ClientId) {
        for (id, owner) in self.contexts.open.clone() {
            if owner == Some(client) {
                self.close_next_member(Disposal { id, caller: None });
            }
        }
    }

    pub(super) fn resume_disposal(&mut self, disposal: Disposal, tab: TabId, outcome: Outcome<'_>) {
        match (outcome.err().filter(|error| !has_gone(error)), disposal.caller) {
            (Some(error), Some(caller)) => return self.relay_reply(caller, Err(error)),
            (Some(error), None) => {
                self.contexts.members.remove(&tab);
                self.warn(format!("Tab {tab} stays open after its context has ended: {error}"));
            }
            (None, _) => self.remove_target(&tab.into()),
        }
        self.close_next_member(disposal);
    }

    fn close_next_member(&mut self, disposal: Disposal) {
        let member = self.contexts.members.iter().find(|(_, id)| **id == disposal.id);
        if let Some((&tab, _)) = member {
            return self.calls.push(closing(tab), Then::Disposal(disposal, tab));
        }
        self.contexts.open.shift_remove(&disposal.id);
        let context = Some(disposal.id);
        self.sessions.values_mut().for_each(|session| drop(session.downloads.remove(&context)));
        if let Some(caller) = disposal.caller {
            self.reply(caller, &Done {});
        }
    }
}
