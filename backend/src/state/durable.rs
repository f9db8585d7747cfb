//! The part of the state that the extension stores.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tabwire_protocol::TabId;

use super::{attachment, choosers, downloads, exposure, holds, limits, sessions, writes};

/// What must outlive the service worker.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Durable {
    pub sessions: sessions::Sessions,
    pub attachments: HashMap<TabId, attachment::Attachment>,
    pub choosers: choosers::Choosers,
    pub downloads: downloads::Downloads,
    #[serde(skip_serializing_if = "limits::Limits::is_empty")]
    pub limits: limits::Limits,
    #[serde(skip_serializing_if = "exposure::Exposure::is_empty")]
    pub exposure: exposure::Exposure,
    #[serde(skip_serializing_if = "holds::Holds::is_empty")]
    pub holds: holds::Holds,
    #[serde(skip_serializing_if = "writes::DurableWrites::is_empty")]
    pub writes: writes::DurableWrites,
    /// The tab that the user has offered to any session, and the origin that it showed then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offered: Option<(TabId, String)>,
    /// The user has paused all sessions, or pressed Cancel on the debugging bar.
    pub is_paused: bool,
}

impl Durable {
    /// The debugger has left the tab, and with it went all that was set up through it.
    pub fn forget_attachment(&mut self, tab: TabId) -> Option<attachment::Attachment> {
        self.choosers.forget_tab(tab);
        self.attachments.remove(&tab)
    }

    /// Ends a handoff: the session drives the tab again, which needs all of our set-up.
    pub fn take_back(&mut self, tab: TabId) -> bool {
        let was_handed_off =
            self.sessions.tab_mut(tab).is_some_and(|tab| std::mem::take(&mut tab.is_handed_off));
        if let Some(attachment) = self.attachments.get_mut(&tab).filter(|_| was_handed_off) {
            attachment.is_prepared = false;
        }
        was_handed_off
    }

    /// The user is done in a tab that they had taken over, which needs all of our set-up again.
    pub fn hand_back(&mut self, tab: TabId) {
        let Some(owned) = self.sessions.tab_mut(tab).filter(|tab| tab.is_taken_over) else {
            return;
        };
        (owned.is_taken_over, owned.has_moved) = (false, false);
        self.attachments.get_mut(&tab).into_iter().for_each(|tab| tab.is_prepared = false);
    }

    /// Takes the tab out of its session.
    pub fn disown(&mut self, tab: TabId) -> Option<sessions::OwnedTab> {
        self.downloads.forget_tab(tab);
        self.writes.users_turn.remove(&tab);
        let owned = self.sessions.remove_tab(tab)?;
        self.limits.note_visit(&owned.session, tab, None);
        Some(owned)
    }
}
