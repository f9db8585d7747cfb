//! Where the user was, so that they can be put back when a page pushes itself to the front.

use std::collections::{HashMap, VecDeque};

use tabwire_protocol::TabId;

use super::{Millis, WindowId, push_bounded};

const REMEMBERED: usize = 8;

/// Chrome reports a page's push and the change of tab apart, in either order, within this time.
const PUSH_TIME: Millis = 1_000.0;

#[derive(Debug, Default)]
pub struct Focus {
    /// Each window's active tabs, oldest first.
    tabs: HashMap<WindowId, VecDeque<(TabId, Millis)>>,
    /// The focused windows, oldest first. `None` is another program.
    windows: VecDeque<(Option<WindowId>, Millis)>,
    pushers: HashMap<TabId, Millis>,
}

impl Focus {
    /// Records a change of tab. `true` means that a page caused it, and it is to be undone.
    pub fn tab_activated(&mut self, window: WindowId, tab: TabId, now: Millis) -> bool {
        self.pushers.retain(|_, since| now - *since < PUSH_TIME);
        let is_push = self.pushers.contains_key(&tab);
        if !is_push {
            push_bounded(self.tabs.entry(window).or_default(), REMEMBERED, (tab, now));
        }
        is_push
    }

    pub fn window_focused(&mut self, window: Option<WindowId>, now: Millis) {
        push_bounded(&mut self.windows, REMEMBERED, (window, now));
    }

    /// A page is pushing `tab` to the front, so its coming there just now was not the user's wish.
    pub fn note_push(&mut self, tab: TabId, now: Millis) {
        self.pushers.insert(tab, now);
        for visits in self.tabs.values_mut() {
            visits.retain(|(visited, since)| *visited != tab || now - since >= PUSH_TIME);
        }
    }

    /// The tab that the user last chose in `window`.
    pub fn users_tab(&self, window: WindowId) -> Option<TabId> {
        self.tabs.get(&window)?.back().map(|(tab, _)| *tab)
    }

    /// Whether the user was looking at `tab` before `newcomer` appeared.
    pub fn was_in_front(&self, tab: TabId, newcomer: TabId) -> bool {
        self.tabs.values().any(|visits| {
            visits.iter().map(|(visited, _)| *visited).rfind(|visited| *visited != newcomer)
                == Some(tab)
        })
    }

    /// Where the focus was before a push at `pushed_at` brought it to `window`: in another window,
    /// or with `None` in another program. The outer `None` means that nothing was taken.
    pub fn taken_from(&self, window: WindowId, pushed_at: Millis) -> Option<Option<WindowId>> {
        let (focused, since) = self.windows.back()?;
        if *focused != Some(window) || pushed_at - since >= PUSH_TIME {
            return None;
        }
        // Between two of its windows, Chrome reports for a moment that none has the focus.
        let is_gap = |focused: &Option<WindowId>, from: &Millis| {
            focused.is_none() && since - from < PUSH_TIME
        };
        let mut earlier = self.windows.iter().rev().skip(1);
        let (before, _) = earlier.find(|(focused, from)| !is_gap(focused, from))?;
        (*before != Some(window)).then_some(*before)
    }

    pub fn forget_tab(&mut self, tab: TabId) {
        self.tabs.retain(|_, visits| {
            visits.retain(|(visited, _)| *visited != tab);
            !visits.is_empty()
        });
    }
}
