//! One tab's debugger attachment, which we and the clients share.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tabwire_protocol::{CdpSessionId, TabId, TargetId};

use super::interception::Interception;
use crate::CdpTarget;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attachment {
    /// Whether our own domains and scripts are in place.
    pub is_prepared: bool,
    #[serde(skip)]
    pub wakefulness: Wakefulness,
    /// Whether file choosers come to us, and not to the user.
    #[serde(skip)]
    pub intercepts_choosers: bool,
    /// Whether any navigation that began before we attached is over.
    #[serde(skip)]
    pub has_settled: bool,
    /// Whether the current page is known to have been drawn, before which it takes no input.
    #[serde(skip)]
    pub is_drawn: bool,
    /// Whether a blank page has come since the tab was last woken, which is when its origin is checked.
    #[serde(skip)]
    pub may_have_our_origin: bool,
    /// Whether it is passing through an error page, on its way to a blank one.
    #[serde(skip)]
    pub is_on_detour: bool,
    /// How many pages have come.
    #[serde(skip)]
    pub commits: u32,
    /// What `commits` was when a navigation began that Chrome has since answered with a page.
    #[serde(skip)]
    pub expects_page_after: Option<u32>,
    /// The navigations of ours that Chrome has yet to answer, also those that a caller has given up.
    #[serde(skip)]
    pub unanswered_navigations: u32,
    /// Whether the host's agent loop listens, and what it has switched on is still on.
    #[serde(skip)]
    pub is_watched: bool,
    /// Whether requests pass service workers by, as they must for the site policy.
    #[serde(skip)]
    pub bypasses_workers: bool,
    pub is_crashed: bool,
    pub dialog: Option<Dialog>,
    /// Chrome allows one screencast. A client's keeps the tab painting just as ours does.
    pub has_client_screencast: bool,
    /// Whether our screencast sends frames, for the user to watch.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_preview: bool,
    /// Chrome's number for the last screencast of ours that sent any.
    #[serde(skip)]
    pub preview_id: Option<i64>,
    /// Cross-site frames whose set-up is on its way.
    #[serde(skip)]
    pub frames_in_setup: u32,
    #[serde(skip)]
    pub console: super::console::Console,
    #[serde(skip_serializing_if = "Interception::is_unused")]
    pub interception: Interception,
    root: ClientSettings,
    children: IndexMap<CdpSessionId, Child>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Wakefulness {
    /// It paints and takes input.
    Awake,
    /// It has stopped painting, but still takes itself to be visible and focused.
    Dozing,
    /// It is hidden, like any other background tab.
    Asleep,
    /// Something may have changed behind our back: it must be woken, or put to sleep, afresh.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    pub kind: String,
    pub child: Option<CdpSessionId>,
}

impl Dialog {
    pub fn is_leave_prompt(&self) -> bool {
        self.kind == "beforeunload"
    }
}

/// What clients have asked of a CDP session, where we keep more switched on than that.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ClientSettings {
    pub auto_attach: bool,
    pub has_disabled_page: bool,
    /// Whether a new child waits for a client to let it run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_children: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Child {
    parent: Option<CdpSessionId>,
    target: TargetId,
    is_frame: bool,
    /// Clients hear nothing of a child that only we asked for.
    is_known_to_clients: bool,
    #[serde(rename = "wishes")]
    client_settings: ClientSettings,
}

impl Attachment {
    /// An attachment through which nothing has been sent.
    pub fn bare() -> Self {
        Self { wakefulness: Wakefulness::Asleep, ..Self::default() }
    }

    pub fn is_ready(&self) -> bool {
        self.is_prepared && self.wakefulness == Wakefulness::Awake && !self.may_have_our_origin
    }

    pub fn expects_page(&self) -> bool {
        self.expects_page_after == Some(self.commits)
    }

    pub fn client_settings(&self, child: Option<&CdpSessionId>) -> Option<ClientSettings> {
        child.map_or(Some(self.root), |child| Some(self.children.get(child)?.client_settings))
    }

    pub fn client_settings_mut(
        &mut self,
        child: Option<&CdpSessionId>,
    ) -> Option<&mut ClientSettings> {
        match child {
            Some(child) => self.children.get_mut(child).map(|child| &mut child.client_settings),
            None => Some(&mut self.root),
        }
    }

    /// Whether a client has asked for the children of a CDP session.
    pub fn clients_auto_attach(&self, child: Option<&CdpSessionId>) -> bool {
        self.client_settings(child).is_some_and(|settings| settings.auto_attach)
    }

    pub fn add_child(
        &mut self,
        parent: Option<CdpSessionId>,
        id: CdpSessionId,
        target: TargetId,
        is_frame: bool,
    ) {
        let is_known_to_clients = self.clients_auto_attach(parent.as_ref());
        let client_settings = ClientSettings::default();
        self.children
            .insert(id, Child { parent, target, is_frame, is_known_to_clients, client_settings });
    }

    /// Removes a child and those below it, for which Chrome sends no event of their own.
    pub fn remove_child(&mut self, id: &CdpSessionId) {
        let mut gone = vec![id.clone()];
        // Parents stand before their children.
        self.children.retain(|id, child| {
            let goes =
                gone.contains(id) || child.parent.as_ref().is_some_and(|id| gone.contains(id));
            gone.extend(goes.then(|| id.clone()));
            !goes
        });
        gone.iter().for_each(|child| self.interception.set_client(Some(child), None));
    }

    pub fn is_hidden(&self, child: &CdpSessionId) -> bool {
        self.children.get(child).is_some_and(|child| !child.is_known_to_clients)
    }

    /// Whether clients should hear of an event, which they would not if it exists only for us.
    pub fn is_for_clients(&self, child: Option<&CdpSessionId>, event: &str) -> bool {
        let settings = match child.and_then(|child| self.children.get(child)) {
            Some(child) if !child.is_known_to_clients => return false,
            Some(child) => &child.client_settings,
            None => &self.root,
        };
        if event.starts_with("Page.screencast") {
            return self.has_client_screencast;
        }
        !(settings.has_disabled_page && event.starts_with("Page."))
    }

    pub fn frames(&self) -> impl Iterator<Item = &CdpSessionId> {
        self.children.iter().filter(|(_, child)| child.is_frame).map(|(id, _)| id)
    }

    /// The tab's own CDP session, and then those of its cross-site frames.
    pub fn targets(&self, tab: TabId) -> Vec<CdpTarget> {
        let children = [None].into_iter().chain(self.frames().cloned().map(Some));
        children.map(|child| CdpTarget { tab, child }).collect()
    }

    pub fn target_of(&self, child: &CdpSessionId) -> Option<&TargetId> {
        self.children.get(child).map(|child| &child.target)
    }

    pub fn child_for(&self, target: &TargetId) -> Option<&CdpSessionId> {
        self.children.iter().find(|(_, child)| child.target == *target).map(|(id, _)| id)
    }
}
