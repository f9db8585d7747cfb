//! Who owns which tab. Only this record says so: a group or its title proves nothing.

use std::collections::VecDeque;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tabwire_protocol::methods::{Keep, KeepStatus};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use super::strip::Home;
use super::{GroupId, push_bounded};

/// The group title that Open Browser Use scripts expect of a session with no name.
pub const DEFAULT_TITLE: &str = "Task - OBU";

const MAX_SESSIONS: usize = 1024;
const MAX_FORMER_TABS: usize = 256;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sessions {
    sessions: IndexMap<SessionId, Session>,
    /// In the order in which they joined.
    tabs: IndexMap<TabId, OwnedTab>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Session {
    name: Option<String>,
    current: Option<TabId>,
    former: VecDeque<FormerTab>,
    /// Whether one of its pages has copied text, which stands in for the user's clipboard.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_copy: bool,
}

/// An id that a client may still hold.
#[derive(Debug, Serialize, Deserialize)]
struct FormerTab {
    id: TabId,
    replaced_by: Option<TabId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnedTab {
    pub session: SessionId,
    pub origin: Origin,
    /// The group that we put it in, unless another extension has moved it since.
    pub group: Option<GroupId>,
    pub is_handed_off: bool,
    /// The tab whose page opened it.
    pub opener: Option<TabId>,
    /// Whether the user has typed or clicked in it, and has not handed it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_taken_over: bool,
    /// Whether they have taken it to a page that no tool has read yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_moved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// Made by the session, or opened by one of its tabs.
    Made,
    /// The user's own, with the place that it came from.
    Claimed(Home),
}

impl OwnedTab {
    pub fn is_claimed(&self) -> bool {
        matches!(self.origin, Origin::Claimed(_))
    }

    /// Whether it may hold work of the user's.
    pub fn is_users(&self) -> bool {
        self.is_claimed() || self.is_taken_over
    }
}

/// What `finalizeTabs` does with a tab.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disposition {
    Close,
    GiveBack,
    HandOff,
    Deliver,
}

impl Sessions {
    pub fn ids(&self) -> impl Iterator<Item = &SessionId> {
        self.sessions.keys()
    }

    pub fn tab(&self, tab: TabId) -> Option<&OwnedTab> {
        self.tabs.get(&tab)
    }

    pub fn tab_mut(&mut self, tab: TabId) -> Option<&mut OwnedTab> {
        self.tabs.get_mut(&tab)
    }

    pub fn all_tabs(&self) -> impl DoubleEndedIterator<Item = (TabId, &OwnedTab)> {
        self.tabs.iter().map(|(id, tab)| (*id, tab))
    }

    pub fn tabs_of<'a>(
        &'a self,
        session: &'a SessionId,
    ) -> impl DoubleEndedIterator<Item = (TabId, &'a OwnedTab)> {
        self.all_tabs().filter(move |(_, tab)| tab.session == *session)
    }

    pub fn has_tabs(&self, session: &SessionId) -> bool {
        self.tabs_of(session).next().is_some()
    }

    pub fn ids_of(&self, session: &SessionId) -> Vec<TabId> {
        self.tabs_of(session).map(|(tab, _)| tab).collect()
    }

    pub fn name(&self, session: &SessionId) -> Option<&str> {
        self.sessions.get(session)?.name.as_deref()
    }

    pub fn title(&self, session: &SessionId) -> &str {
        self.name(session).unwrap_or(DEFAULT_TITLE)
    }

    pub fn current(&self, session: &SessionId) -> Option<TabId> {
        self.sessions.get(session)?.current
    }

    /// Starts the session if it is new. At the limit, the oldest one without tabs makes room.
    pub fn open(&mut self, session: &SessionId) -> Result<(), RpcError> {
        if self.sessions.len() >= MAX_SESSIONS && !self.sessions.contains_key(session) {
            let empty = self.ids().position(|id| !self.has_tabs(id));
            empty.and_then(|index| self.sessions.shift_remove_index(index)).ok_or_else(|| {
                RpcError::new(
                    ErrorKind::LimitExceeded,
                    format!("{MAX_SESSIONS} sessions have tabs"),
                )
                .with_hint("end some with `tabwire sessions --close-abandoned`")
            })?;
        }
        self.sessions.entry(session.clone()).or_default();
        Ok(())
    }

    pub fn rename(&mut self, session: &SessionId, name: Option<&str>) -> Result<(), RpcError> {
        self.open(session)?;
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        self.sessions.entry(session.clone()).or_default().name = name.map(str::to_owned);
        Ok(())
    }

    pub fn set_current(&mut self, session: &SessionId, tab: Option<TabId>) {
        if let Some(session) = self.sessions.get_mut(session) {
            session.current = tab;
        }
    }

    pub fn has_copy(&self, session: &SessionId) -> bool {
        self.sessions.get(session).is_some_and(|session| session.has_copy)
    }

    pub fn set_has_copy(&mut self, session: &SessionId, has_copy: bool) {
        if let Some(session) = self.sessions.get_mut(session) {
            session.has_copy = has_copy;
        }
    }

    /// Adds a tab to a session. Adding it to its own session again changes nothing.
    pub fn add_tab(
        &mut self,
        session: &SessionId,
        tab: TabId,
        origin: Origin,
    ) -> Result<(), RpcError> {
        if let Some(other) = self.tab(tab).map(|owned| &owned.session).filter(|id| *id != session) {
            let message = format!("Tab {tab} is already part of browser session {other}");
            return Err(RpcError::new(ErrorKind::NotInSession, message)
                .with_hint("it can be claimed once that session has finalized its tabs"));
        }
        self.open(session)?;
        let owned = OwnedTab {
            session: session.clone(),
            origin,
            group: None,
            is_handed_off: false,
            opener: None,
            is_taken_over: false,
            has_moved: false,
        };
        self.tabs.entry(tab).or_insert(owned);
        Ok(())
    }

    pub(super) fn remove_tab(&mut self, tab: TabId) -> Option<OwnedTab> {
        let owned = self.tabs.shift_remove(&tab)?;
        self.retire(&owned.session, FormerTab { id: tab, replaced_by: None });
        Some(owned)
    }

    /// Chrome gives a tab a new id when it discards it.
    pub fn replace_tab(&mut self, old: TabId, new: TabId) {
        self.homes_mut().for_each(|home| home.replace_neighbour(old, new));
        let Some((index, _, owned)) = self.tabs.shift_remove_full(&old) else { return };
        self.retire(&owned.session, FormerTab { id: old, replaced_by: Some(new) });
        self.tabs.insert_before(index, new, owned);
    }

    /// A user's group that had vanished is back, under a new id.
    pub fn replace_home_group(&mut self, old: GroupId, new: GroupId) {
        let groups = self.homes_mut().filter_map(|home| home.group.as_mut());
        groups.filter(|group| group.id == old).for_each(|group| group.id = new);
    }

    /// The tab, if the session owns it.
    pub fn require(&self, session: &SessionId, tab: TabId) -> Result<&OwnedTab, RpcError> {
        self.tab(tab).filter(|owned| owned.session == *session).ok_or_else(|| {
            let hint = match self.former(session, tab).map(|former| former.replaced_by) {
                Some(Some(new)) => return discarded(tab, new),
                Some(None) => "it was closed, released, or dragged out of the group by the user",
                None => "use a tab from getTabs, or claim this one with claimUserTab",
            };
            let message = format!("Tab {tab} is not part of browser session {session}");
            RpcError::new(ErrorKind::NotInSession, message).with_hint(hint)
        })
    }

    /// Decides each tab's disposition, latest first, so that claims are undone in reverse.
    pub fn plan(
        &self,
        session: &SessionId,
        keep: &[Keep],
        in_front: &[TabId],
    ) -> Result<Vec<(TabId, Disposition)>, RpcError> {
        let mut kept = IndexMap::new();
        for Keep { tab_id, status } in keep {
            if self.require(session, *tab_id).is_ok() {
                kept.insert(*tab_id, *status);
            } else if let Some(former) = self.former(session, *tab_id) {
                kept.extend(former.replaced_by.map(|new| (new, *status)));
            } else {
                let message = format!("finalizeTabs cannot keep unknown tab {tab_id}");
                return Err(RpcError::new(ErrorKind::NotInSession, message)
                    .with_hint("keep only tabs from getTabs; nothing was changed"));
            }
        }
        let disposition =
            |id: TabId, tab: &OwnedTab| match (kept.get(&id).copied().flatten(), &tab.origin) {
                (Some(KeepStatus::Handoff), _) => Disposition::HandOff,
                // Joining the deliverables would cost the user's own tab its pin or its group.
                (Some(_), Origin::Claimed(home)) if home.is_pinned || home.group.is_some() => {
                    Disposition::GiveBack
                }
                (Some(KeepStatus::Deliverable), _) => Disposition::Deliver,
                // The user has taken the handoff up, and may be typing in it.
                (None, Origin::Made) if tab.is_handed_off && in_front.contains(&id) => {
                    Disposition::GiveBack
                }
                (None, Origin::Made) if tab.is_taken_over => Disposition::GiveBack,
                (None, Origin::Made) => Disposition::Close,
                (None, Origin::Claimed(_)) => Disposition::GiveBack,
            };
        Ok(self.tabs_of(session).rev().map(|(id, tab)| (id, disposition(id, tab))).collect())
    }

    /// Drops the session, name and all, unless it still has a tab.
    pub fn end_if_empty(&mut self, session: &SessionId) {
        if !self.has_tabs(session) {
            self.sessions.shift_remove(session);
        }
    }

    fn former(&self, session: &SessionId, tab: TabId) -> Option<&FormerTab> {
        self.sessions.get(session)?.former.iter().rfind(|former| former.id == tab)
    }

    fn retire(&mut self, session: &SessionId, tab: FormerTab) {
        let Some(session) = self.sessions.get_mut(session) else { return };
        let pointers = session.former.iter_mut().map(|former| &mut former.replaced_by);
        // A current tab that has gone stays on record, so that no claimed one takes its place.
        let current = tab.replaced_by.map(|_| &mut session.current);
        for pointer in pointers.chain(current).filter(|id| **id == Some(tab.id)) {
            *pointer = tab.replaced_by;
        }
        push_bounded(&mut session.former, MAX_FORMER_TABS, tab);
    }

    fn homes_mut(&mut self) -> impl Iterator<Item = &mut Home> {
        self.tabs.values_mut().filter_map(|tab| match &mut tab.origin {
            Origin::Claimed(home) => Some(home),
            Origin::Made => None,
        })
    }
}

fn discarded(old: TabId, new: TabId) -> RpcError {
    RpcError::new(ErrorKind::NoSuchTab, format!("Chrome discarded tab {old}; it is now tab {new}"))
        .with_hint("use the new id, and the page loads again")
}
