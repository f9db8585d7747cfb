//! Where a claimed tab came from, and where that place is now.

use serde::{Deserialize, Deserializer, Serialize};
use tabwire_protocol::TabId;
use tabwire_protocol::cdp::page::ERROR_PAGE_URL;

use super::{GroupId, Millis, WindowId};
use crate::is_blank;

const MAX_NEIGHBOURS: usize = 64;

/// A tab as Chrome describes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChromeTab {
    pub id: TabId,
    pub window_id: WindowId,
    pub index: usize,
    #[serde(default, deserialize_with = "real_group")]
    pub group_id: Option<GroupId>,
    #[serde(default)]
    pub active: bool,
    #[serde(default)]
    pub pinned: bool,
    #[serde(default)]
    pub highlighted: bool,
    #[serde(default)]
    pub discarded: bool,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub url: String,
    pub pending_url: Option<String>,
    pub status: Option<String>,
    pub last_accessed: Option<Millis>,
    split_view_id: Option<i64>,
}

impl ChromeTab {
    /// Whether it shows one of the browser's own pages, or an extension's.
    pub fn is_internal(&self) -> bool {
        is_internal_url(&self.url) || self.pending_url.as_deref().is_some_and(is_internal_url)
    }

    /// Whether it is one half of a split view. Grouping it would take the other half along.
    pub fn is_split(&self) -> bool {
        self.split_view_id.is_some_and(|id| id >= 0)
    }

    /// Whether a navigation has begun, and its page has not yet taken the place of this one.
    pub fn is_between_pages(&self) -> bool {
        let is_leaving =
            self.pending_url.is_some() || matches!(self.url.as_str(), "" | "about:blank");
        is_leaving && self.status.as_deref() == Some("loading")
    }

    /// Whether it is a blank page that has been given a title.
    pub fn is_written_blank(&self) -> bool {
        self.url == "about:blank" && !["", "about:blank"].contains(&self.title.as_str())
    }

    pub fn is_loaded(&self) -> bool {
        self.status.as_deref() == Some("complete") && !self.discarded
    }
}

/// Whether a URL, as Chrome has normalised it, is not of the web.
pub fn is_internal_url(url: &str) -> bool {
    let url = url.strip_prefix("blob:").unwrap_or(url);
    let of_the_web = ["http:", "https:", "file:", "data:", "null/"];
    let is_empty =
        ["", ERROR_PAGE_URL].contains(&url.split('#').next().unwrap_or_default()) || is_blank(url);
    !is_empty && !of_the_web.iter().any(|start| url.starts_with(start))
}

/// A tab group as Chrome describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub id: GroupId,
    #[serde(default)]
    pub title: String,
    pub color: String,
    pub collapsed: bool,
}

/// A claimed tab's place. It is kept as neighbours, since an index shifts when other tabs move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub window: WindowId,
    pub is_pinned: bool,
    pub group: Option<Group>,
    /// The tabs to its left, nearest first.
    left: Vec<TabId>,
}

impl Home {
    /// The place of `tab` in `strip`, the tabs of its window in order.
    pub fn of(tab: &ChromeTab, strip: &[ChromeTab], group: Option<Group>) -> Self {
        let left = strip.iter().rev().filter(|other| other.index < tab.index).map(|other| other.id);
        let left = left.take(MAX_NEIGHBOURS).collect();
        Self { window: tab.window_id, is_pinned: tab.pinned, group, left }
    }

    pub(super) fn replace_neighbour(&mut self, old: TabId, new: TabId) {
        self.left.iter_mut().filter(|id| **id == old).for_each(|id| *id = new);
    }

    /// The index to move the tab to, among `others`: the rest of the window's tabs, in order.
    /// A tab that `is_displaced` is away from its own place, and so marks none.
    pub fn index_among(
        &self,
        others: &[&ChromeTab],
        is_displaced: impl Fn(TabId) -> bool,
    ) -> usize {
        let position = |id: &TabId| others.iter().position(|tab| tab.id == *id);
        let neighbours = self.left.iter().filter(|id| !is_displaced(**id));
        let index = neighbours.filter_map(position).next().map_or(0, |found| found + 1);

        let pinned = others.iter().filter(|tab| tab.pinned).count();
        if self.is_pinned {
            return index.min(pinned);
        }
        let is_fellow = |tab: &&ChromeTab| {
            self.group.as_ref().is_some_and(|group| tab.group_id == Some(group.id))
        };
        if let (Some(first), Some(last)) =
            (others.iter().position(is_fellow), others.iter().rposition(is_fellow))
        {
            return index.clamp(first, last + 1);
        }
        // A tab that is put between two of a group joins that group.
        let splits_group =
            |index: &usize| match index.checked_sub(1).and_then(|left| others.get(left..=*index)) {
                Some([left, right]) => left.group_id.is_some() && left.group_id == right.group_id,
                _ => false,
            };
        (index.max(pinned)..=others.len())
            .find(|index| !splits_group(index))
            .unwrap_or(others.len())
    }
}

fn real_group<'de, D: Deserializer<'de>>(json: D) -> Result<Option<GroupId>, D::Error> {
    Ok(Option::<GroupId>::deserialize(json)?.filter(|group| group.0 >= 0))
}
