//! The methods about the link and about whole sessions.

use std::collections::HashSet;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::check::too_long;
use super::{Rules, params, wire};
use crate::limits::MAX_NAME_BYTES;
use crate::policy::{Allowance, MAX_PATTERNS, Narrowing, Pattern, WriteLevel};
use crate::{InstanceId, RpcError, SessionId, TabId};

params! {
    Ping {}
    GetInfo {}
    ListSessions {}
    TurnEnded {}
    NameSession {
        /// The title. A blank one restores the default.
        #[cfg_attr(feature = "page", schemars(with = "String"))]
        pub name: Option<String>,
    }
    FinalizeTabs {
        /// The tabs to keep.
        #[serde(deserialize_with = "null_as_empty")]
        pub keep: Vec<Keep>,
    }
    #[derive(Default)]
    RestrictSession {
        /// If it has any entry, the only sites that stay open.
        #[serde(default, deserialize_with = "null_as_empty")]
        #[cfg_attr(feature = "page", schemars(with = "Vec<String>"))]
        pub allow: Vec<Pattern>,
        /// Sites that close, with their subdomains.
        #[serde(default, deserialize_with = "null_as_empty")]
        #[cfg_attr(feature = "page", schemars(with = "Vec<String>"))]
        pub block: Vec<Pattern>,
        /// Makes it a model's session, which has fewer rights.
        pub model: Option<bool>,
        /// Keeps this connection to the session, and from changing its secrets and settings.
        pub bind: Option<bool>,
        /// The most that it may send from now on: `deny` is read only, and `ask` asks the user.
        pub writes: Option<WriteLevel>,
        /// The only writes that it may make, within its level. It replaces any earlier list.
        pub endpoints: Option<Vec<Allowance>>,
        /// Removes the list of `endpoints`.
        pub any_endpoint: Option<bool>,
    }
    ExecuteUnhandledCommand {
        /// The command's name.
        pub r#type: Option<String>,
    }
}

impl Rules for Ping {}
impl Capabilities {
    /// Those of either back end.
    pub fn served() -> Self {
        Self { tab: vec![Capability { id: "webmcp".to_owned() }] }
    }
}

impl Rules for GetInfo {}
impl Rules for ListSessions {}
impl Rules for TurnEnded {}
impl Rules for ExecuteUnhandledCommand {}

impl RestrictSession {
    /// What a client leaves out when it repeats the call, as a list would have its counts afresh.
    pub const COUNTED: [&str; 2] = ["endpoints", "anyEndpoint"];
}

impl Rules for RestrictSession {
    fn validate(&self) -> Result<(), RpcError> {
        match &self.endpoints {
            Some(_) if self.any_endpoint == Some(true) => {
                return Err(RpcError::invalid_params(
                    "restrictSession takes endpoints or anyEndpoint, not both",
                ));
            }
            Some(list) if list.len() > MAX_PATTERNS => {
                let message = format!("restrictSession takes at most {MAX_PATTERNS} endpoints");
                return Err(RpcError::invalid_params(message));
            }
            _ => {}
        }
        Narrowing::NONE.narrowed(&self.allow, &self.block).map(drop)
    }
}

impl Rules for NameSession {
    fn validate(&self) -> Result<(), RpcError> {
        match &self.name {
            Some(name) if name.len() > MAX_NAME_BYTES => Err(too_long("name")),
            _ => Ok(()),
        }
    }
}

impl Rules for FinalizeTabs {
    const COMPLAINTS: &'static [(&'static str, &'static str)] = &[
        ("keep", "requires keep array"),
        ("keep[]", "received invalid tab entry"),
        ("keep[].status", "received invalid status {}"),
    ];

    fn validate(&self) -> Result<(), RpcError> {
        let mut seen = HashSet::new();
        for Keep { tab_id, status } in &self.keep {
            if status.is_none() {
                return Err(RpcError::invalid_params(
                    "finalizeTabs received invalid status undefined",
                )
                .with_hint(STATUS_HINT));
            }
            if !seen.insert(tab_id) {
                let message = format!("finalizeTabs received duplicate tab {tab_id}");
                return Err(RpcError::invalid_params(message).with_hint("name each tab once"));
            }
        }
        Ok(())
    }
}

pub(super) const STATUS_HINT: &str = r#"status is "handoff" or "deliverable""#;

wire! {
    /// The result of `finalizeTabs`.
    #[derive(Default)]
    Finalized {
        /// What was lost with the tabs: unsaved work, and writes that failed or had no answer yet.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub warnings: Option<Vec<String>>,
    }

    /// A tab that `finalizeTabs` leaves open.
    #[derive(Copy)]
    #[serde(expecting = "an object with tabId and status")]
    Keep {
        /// The tab.
        pub tab_id: TabId,
        /// What becomes of it.
        // Optional only so that `validate` can word its absence as Open Browser Use did.
        #[cfg_attr(feature = "page", schemars(with = "KeepStatus"))]
        pub status: Option<KeepStatus>,
    }
}

/// What becomes of a tab that is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema), schemars(!try_from))]
#[serde(rename_all = "lowercase", try_from = "Value")]
pub enum KeepStatus {
    /// It stays in the session, for the user or a later turn to go on with.
    Handoff,
    /// It leaves the session, as a result for the user.
    Deliverable,
}

impl TryFrom<Value> for KeepStatus {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_str() {
            Some("handoff") => Ok(Self::Handoff),
            Some("deliverable") => Ok(Self::Deliverable),
            Some(other) => Err(other.to_owned()),
            None => Err(value.to_string()),
        }
    }
}

wire! {
    /// The extension and its profile.
    Info {
        /// The name that Open Browser Use scripts expect.
        pub name: String,
        /// The extension's release.
        pub version: String,
        /// The kind of back end: `extension`, or `cdp` under `tabwire connect`.
        pub r#type: String,
        /// Which installation this is.
        pub metadata: InfoMetadata,
        /// What Open Browser Use scripts check before they call an optional method.
        #[serde(default = "Capabilities::served")]
        pub capabilities: Capabilities,
    }

    /// The optional methods that are served.
    Capabilities {
        /// Those that work on a tab.
        pub tab: Vec<Capability>,
    }

    /// A group of optional methods.
    Capability {
        /// Such as `webmcp`.
        pub id: String,
    }

    /// Which installation of the extension answered.
    InfoMetadata {
        /// The extension's id.
        pub extension_id: String,
        /// The same for as long as the extension stays installed in the profile.
        pub extension_instance_id: InstanceId,
        /// The host's registered name.
        pub native_host_name: String,
        /// The version in the running extension's manifest, which differs for each build.
        #[serde(default)]
        pub build: String,
        /// The browser's user agent.
        #[serde(default)]
        pub user_agent: String,
        /// The browser's full version, which the user agent no longer gives.
        #[serde(default)]
        pub browser_version: String,
    }

    /// A session, as `listSessions` shows it.
    SessionSummary {
        /// Its id.
        pub id: SessionId,
        /// The title of its group.
        pub name: String,
        /// Its tabs.
        pub tabs: Vec<SessionTab>,
        /// Whether an open connection has named it.
        pub connected: bool,
        /// How long it has had no connection.
        pub idle_ms: u64,
    }

    /// A tab in a [`SessionSummary`].
    SessionTab {
        /// Its id.
        pub id: TabId,
        /// Whether it is the user's own, and so is never closed.
        pub claimed: bool,
        /// Whether it was handed off, and no input or navigation has taken it back.
        pub handed_off: bool,
        /// Whether the user has typed or clicked in it, so that it is neither closed nor navigated.
        #[serde(default)]
        pub taken_over: bool,
        /// Whether the debugger is attached.
        pub attached: bool,
    }
}

fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    json: D,
) -> Result<Vec<T>, D::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}
