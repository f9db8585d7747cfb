//! The methods about tabs and history.

use std::collections::BTreeSet;

use super::{Rules, params, wire};
use crate::{RpcError, TabId};

const MAX_QUERIES: usize = 32;

params! {
    CreateTab {}
    GetTabs {}
    GetUserTabs {}
    ClaimUserTab {
        /// A tab from `getUserTabs`.
        pub tab_id: TabId,
    }
    GetUserHistory {
        /// Words to look for in URLs and titles.
        pub query: Option<String>,
        /// The most entries to return. Zero or none means 100.
        pub limit: Option<u32>,
        /// The earliest visit, as a date string. Without it, all of the history is searched.
        pub from: Option<String>,
        /// The latest visit, as a date string.
        pub to: Option<String>,
        /// Up to 32 searches in place of `query`, whose results are merged.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub queries: Option<Vec<String>>,
    }
}

impl Rules for CreateTab {}
impl Rules for GetTabs {}
impl Rules for GetUserTabs {}
impl Rules for ClaimUserTab {}

impl Rules for GetUserHistory {
    const COMPLAINTS: &'static [(&'static str, &'static str)] = &[
        ("limit", "requires limit to be a positive integer"),
        ("from", "requires from to be a valid date"),
        ("to", "requires to to be a valid date"),
        ("queries", "requires queries to be a non-empty array of strings"),
        ("queries[]", "requires queries to be a non-empty array of strings"),
    ];

    fn validate(&self) -> Result<(), RpcError> {
        let complaint = match self.queries.as_ref().map(Vec::len) {
            Some(0) => "requires queries to be a non-empty array of strings".to_owned(),
            Some(count) if count > MAX_QUERIES => format!("takes at most {MAX_QUERIES} queries"),
            _ => return Ok(()),
        };
        Err(RpcError::invalid_params(format!("getUserHistory {complaint}")))
    }
}

impl GetUserHistory {
    /// The distinct searches. An empty one matches every page.
    pub fn searches(&self) -> BTreeSet<&str> {
        match &self.queries {
            Some(queries) => queries.iter().map(String::as_str).collect(),
            None => BTreeSet::from([self.query.as_deref().unwrap_or_default()]),
        }
    }
}

wire! {
    /// One of a session's tabs.
    #[cfg_attr(feature = "page", schemars(rename = "TabInfo"))]
    Tab {
        /// Its id.
        pub id: TabId,
        /// Its title.
        pub title: String,
        /// Its URL.
        pub url: String,
        /// Whether it is the session's current tab. This is not Chrome's active tab.
        pub active: bool,
    }

    /// Any tab in the browser.
    UserTab {
        /// Its id.
        pub id: TabId,
        /// Its title.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub title: Option<String>,
        /// Its URL.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub url: Option<String>,
        /// When it was last in front, in ISO 8601.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub last_opened: Option<String>,
        /// The title of its group.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tab_group: Option<String>,
        /// True for a tab that the user has offered to an agent, from the popup.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub shared: Option<bool>,
    }

    /// A page in the browsing history.
    HistoryEntry {
        /// Its URL.
        pub url: String,
        /// Its title.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub title: Option<String>,
        /// The last visit, in ISO 8601.
        pub date_visited: String,
    }
}
