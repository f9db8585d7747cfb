//! What the host's agent loop asks of the extension beyond the public methods. No client can call
//! these, or hear [`TabEvent`].

use serde::{Deserialize, Serialize};

use crate::methods::{Done, Method, Timeout};
use crate::notifications::{CdpEvent, DownloadChange, Notify};
use crate::policy::WriteReport;
use crate::{CdpSessionId, RpcError, TabId, TargetId};

/// A parameter of the agent loop's `Runtime.enable` and `Log.enable`, which Chrome ignores. The
/// extension may switch such a domain off in a flood, and then sends [`CONSOLE_MUTED`].
pub const MAY_MUTE: &str = "tabwireMayMute";

/// An event in the form of CDP's, with the `domain` that is off.
pub const CONSOLE_MUTED: &str = "Tabwire.consoleMuted";

/// Attaches to a tab, and asks for its [`TabEvent`].
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WatchTab {
    /// The default is the session's current tab.
    pub tab_id: Option<TabId>,
    /// Whether to make it the current tab.
    pub select: bool,
    /// What the tool is about to do, which the user's own work in the tab may forbid.
    #[serde(default)]
    pub intent: Intent,
    /// The tool's name, for a question about a write that it causes.
    #[serde(default)]
    pub tool: String,
    /// How long to wait for the user to stop typing there.
    #[serde(default)]
    pub wait_ms: u32,
}

/// What a tool does to a tab.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Intent {
    /// It shows its caller which page is there.
    Read,
    /// It gives input, or runs its caller's script.
    Act,
    /// It closes the tab, or replaces its page.
    Leave,
    /// None of these.
    #[default]
    Other,
}

impl Method for WatchTab {
    const NAME: &'static str = "watchTab";
    /// `None` if the session has no tab.
    type Output = Option<Watched>;
}

/// The state of a tab's attachment.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Watched {
    /// The tab.
    pub tab_id: TabId,
    /// All of the session's tabs.
    pub tabs: Vec<TabId>,
    /// Whether what was switched on since the last such call may be off again.
    pub is_fresh: bool,
    /// Each cross-site frame's target, whose id is also the frame's, and its session.
    pub frames: Vec<(TargetId, CdpSessionId)>,
    /// The kind of the open dialog.
    pub dialog: Option<String>,
    /// Why the tab could not be attached to.
    pub obstacle: Option<RpcError>,
    /// Whether sites are limited, so that [`ReviewTab`] may have something to say.
    #[serde(default)]
    pub is_restricted: bool,
    /// Whether the session is a model's.
    #[serde(default)]
    pub is_model: bool,
    /// Whether the gate judges the tab's writes, and tells of each in a [`TabEvent::Write`].
    #[serde(default)]
    pub is_gated: bool,
}

/// Comes before a model's script or secret goes into a tab. A refusal is the error.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmitToTab {
    /// The tab.
    pub tab_id: TabId,
    /// What is to go in.
    pub entry: Entry,
}

impl Method for AdmitToTab {
    const NAME: &'static str = "admitToTab";
    type Output = Done;
}

/// Refuses a URL whose site is not open to the session. Nobody is asked.
#[derive(Debug, Serialize, Deserialize)]
pub struct CheckUrl {
    /// The URL.
    pub url: String,
}

impl Method for CheckUrl {
    const NAME: &'static str = "checkUrl";
    type Output = Done;
}

/// What must not meet in one tab of a model's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    /// A script, which ends with its page.
    Script,
    /// A CDP command, which may leave a script for later pages.
    Command,
    /// A secret, with the age of the tab's page in milliseconds if that is known.
    Secret(Option<f64>),
}

/// Asks what the policy made of a tab's latest navigation, and waits if the user is being asked.
/// A refusal is the error.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewTab {
    /// The tab.
    pub tab_id: TabId,
    /// How long to wait for the user.
    pub timeout_ms: Timeout,
}

impl Method for ReviewTab {
    const NAME: &'static str = "reviewTab";
    type Output = Review;
}

/// A navigation that was not refused.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Review {
    /// That the site is unlisted, or that frames were refused.
    pub warnings: Vec<String>,
    /// Whether it was held until the user approved it, and is being made again.
    pub is_repeated: bool,
}

/// Leaves a tab to the user, and returns when they press Continue.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LendTab {
    /// The tab.
    pub tab_id: TabId,
    /// What to tell the user. `None` withdraws the request.
    pub message: Option<String>,
    /// How long to wait for them.
    pub timeout_ms: Timeout,
}

impl Method for LendTab {
    const NAME: &'static str = "lendTab";
    type Output = Done;
}

/// What happened in a session's tab. `P` is the form of a CDP payload.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TabEvent<P> {
    /// An event that clients do not hear.
    Cdp(CdpEvent<P>),
    /// A page opened a tab.
    Opened {
        /// The page's tab.
        opener: TabId,
        /// The new tab.
        tab: TabId,
    },
    /// A tab has closed.
    Closed {
        /// The tab.
        tab: TabId,
    },
    /// The user has typed or clicked in a tab.
    UserInput {
        /// The tab.
        tab: TabId,
    },
    /// The gate has sent, held or stopped a write.
    Write {
        /// Its tab, or for the first request of a new tab, the one that opened it.
        tab: TabId,
        /// What became of it.
        report: Box<WriteReport>,
    },
    /// A download has begun or changed.
    Download {
        /// The tab that began it.
        tab: TabId,
        /// Its state.
        change: DownloadChange,
    },
}

impl<P: Serialize> Notify for TabEvent<P> {
    const NAME: &'static str = "onTabNews";
}
