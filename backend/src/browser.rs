//! All that the back end needs of a browser. The methods that have a default are for a browser
//! that a person uses, and that has ways into a page besides the debugger.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tabwire_protocol::cdp::page::AddScriptToEvaluateOnNewDocument;
use tabwire_protocol::link::{LocalFile, ToHost};
use tabwire_protocol::methods::{AnyCall, Backends, Keep, Timeout};
use tabwire_protocol::watch::LendTab;
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId, TargetId, json};

use crate::state::attachment::Attachment;
use crate::state::questions::Subject;
use crate::state::sessions::{Disposition, OwnedTab};
use crate::{Backend, Result, Runtime};

type Shared<B> = &'static Backend<B>;

#[allow(async_fn_in_trait, reason = "a back end runs on one thread")]
#[allow(unused_variables, reason = "the defaults name their arguments for implementers")]
pub trait Browser: Runtime + Sized {
    /// Which methods of the table it has, besides those of both back ends.
    const KIND: Backends;
    /// Whether a tab has only one `Fetch` interception, for the gate and for clients. If not, the
    /// browser's own code puts each request to [`Backend::admits_request`].
    const SHARES_INTERCEPTION: bool = true;
    /// Whether a blank page that we navigate to gets our own origin.
    const LENDS_ORIGIN: bool = false;
    type Payload: Payload;
    /// What only this browser's code knows. It is a part of the one [`State`](crate::state::State).
    type State: 'static;

    fn send_to_host(&self, item: ToHost<Self::Payload>, urgency: Urgency);

    /// Waits while a connection that this call has asked for is being made.
    async fn connect_on_demand(backend: Shared<Self>) {}

    /// Refuses a call while the browser is out of reach.
    fn require_connection(backend: Shared<Self>) -> Result<()> {
        Ok(())
    }

    /// Carries out a call that is this browser's own, such as `getInfo`. `timeout` is for approvals.
    /// `None` means that it is no such call.
    async fn answer(
        backend: Shared<Self>,
        session: &SessionId,
        call: AnyCall<Self::Payload>,
        timeout: Timeout,
    ) -> Result<Option<Self::Payload>>;

    /// Returns once a change of ownership would outlast this process.
    async fn save(backend: Shared<Self>) -> Result<()> {
        Ok(())
    }

    /// Opens a blank background tab, and adds it to the session.
    async fn create_tab(backend: Shared<Self>, session: &SessionId) -> Result<TabId>;

    /// Those of `ids` that are open.
    async fn tabs(backend: Shared<Self>, ids: Vec<TabId>) -> Result<Vec<TabInfo>>;

    /// Closes tabs without a leave prompt, and returns when they have gone.
    async fn close_tabs(
        backend: Shared<Self>,
        session: &SessionId,
        tabs: Vec<TabId>,
    ) -> Vec<Result<()>>;

    /// Puts a tab that has left its session where it belongs.
    async fn put_away(
        backend: Shared<Self>,
        tab: TabId,
        was: OwnedTab,
        disposition: Disposition,
    ) -> Result<()>;

    /// Comes before `finalizeTabs` changes anything. Returns the tabs that are in front.
    async fn before_finalize(
        backend: Shared<Self>,
        session: &SessionId,
        keep: &[Keep],
    ) -> Result<Vec<TabId>>;

    async fn on_ended(backend: Shared<Self>, session: &SessionId, ending: Ending) -> Result<()>;

    async fn on_renamed(backend: Shared<Self>, session: &SessionId) -> Result<()> {
        Ok(())
    }

    /// Opens the CDP session that we and the clients share.
    async fn attach(backend: Shared<Self>, tab: TabId) -> Result<Attachment>;

    /// Clears away what keeps the debugger out of a tab, around [`Backend::attach_bare`].
    async fn attach_with_recovery(
        backend: Shared<Self>,
        session: &SessionId,
        tab: TabId,
    ) -> Result<()> {
        backend.attach_bare(session, tab).await
    }

    async fn detach(backend: Shared<Self>, tab: TabId) -> Result<()>;

    /// An attachment has ended. With `has_leftovers`, our scripts are still at work in the page.
    fn on_detached(backend: Shared<Self>, tab: TabId, is_lost: bool, has_leftovers: bool) {}

    /// Sends at once, not when first polled, so that commands leave in the order of these calls.
    /// The answer has no deadline of its own.
    fn send_cdp(
        backend: Shared<Self>,
        target: &CdpTarget,
        method: &str,
        params: &Self::Payload,
    ) -> impl Future<Output = Result<Self::Payload>> + use<Self>;

    /// All of the browser's targets.
    async fn targets(backend: Shared<Self>) -> Result<Vec<TargetInfo>>;

    /// Refuses a URL from which a client could reach beyond its tab.
    fn check_destination(url: &str) -> Result<()>;

    /// Takes a tab to a page of no site, without the shared session.
    async fn leave_page(backend: Shared<Self>, tab: TabId) -> Result<()>;

    /// Loads a tab's page again, without the shared session.
    async fn reload(backend: Shared<Self>, tab: TabId) -> Result<()>;

    /// More scripts for the pages of a tab that a session drives.
    fn page_scripts(backend: Shared<Self>) -> Vec<AddScriptToEvaluateOnNewDocument> {
        Vec::new()
    }

    /// Waits for a navigation that began before the attachment, as a popup's does. Focus emulation
    /// that reaches the outgoing page crashes its process, and with it the opener.
    async fn before_wake(backend: Shared<Self>, tab: TabId) -> Result<()>;

    /// Fires an event in all of a tab's pages, without the debugger.
    fn signal_pages(backend: Shared<Self>, tab: TabId, event: String) {}

    fn on_rest(backend: Shared<Self>, tab: TabId) {}

    /// Whether the browser can read these files by their paths. If not, it gets their bytes.
    async fn reads_paths(backend: Shared<Self>, files: &[LocalFile]) -> Result<bool>;

    /// Returns once the browser stops the requests that the sessions' limits forbid.
    async fn update_request_rules(backend: Shared<Self>) -> Result<()>;

    /// Comes before a command for a tab whose sites are limited: its frames must be known, and
    /// the rules for its requests in force.
    async fn enforce_policy(backend: Shared<Self>, tab: TabId) -> Result<()>;

    /// Comes before a session becomes a model's: which sites are the user's must be known.
    async fn find_users_sites(backend: Shared<Self>) {}

    /// Returns once the user has said yes.
    async fn ask_user(
        backend: Shared<Self>,
        session: &SessionId,
        subject: Subject,
        timeout: Timeout,
    ) -> Result<()>;

    async fn lend_tab(backend: Shared<Self>, session: &SessionId, call: LendTab) -> Result<()> {
        Err(unsupported("ask_user", Backends::Extension))
    }

    /// Whether the user is looking at the tab.
    fn is_in_front(backend: Shared<Self>, tab: TabId) -> bool {
        false
    }

    /// A client's action has made a page bring its tab to the front.
    fn on_raised(backend: Shared<Self>, tab: TabId) {}

    /// Comes before a client's input to a tab in which the user's own is being watched.
    async fn before_input(backend: Shared<Self>, tab: TabId) {}

    /// Whether a press in the tab would raise its window over one that the user is busy in.
    async fn press_takes_keyboard(backend: Shared<Self>, tab: TabId) -> bool {
        false
    }

    /// Whether the action would discard unsent text. `None` if the page does not say.
    async fn loses_draft(backend: Shared<Self>, tab: TabId, action: Draft) -> Option<bool> {
        None
    }
}

/// JSON that passes through without being read or rebuilt.
pub trait Payload: Clone + Serialize + DeserializeOwned + 'static {
    fn of(value: &impl Serialize) -> Self;

    /// Reads the fields that `T` declares, and no others.
    fn read<T: DeserializeOwned>(&self) -> Result<T>;

    /// Reads it as the parameters of `method`. `None` means that there is no such method.
    fn decode(&self, method: &str) -> Option<Result<AnyCall<Self>, String>>;
}

impl Payload for Box<RawValue> {
    fn of(value: &impl Serialize) -> Self {
        serde_json::value::to_raw_value(value).unwrap_or_default()
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        json::from_str_lossy(self.get()).map_err(|cause| {
            RpcError::new(ErrorKind::Browser, format!("The browser's answer does not fit: {cause}"))
        })
    }

    fn decode(&self, method: &str) -> Option<Result<AnyCall<Self>, String>> {
        let decoded =
            match AnyCall::decode(method, &mut serde_json::Deserializer::from_str(self.get()))? {
                // A name or a path may hold half of a surrogate pair.
                Err(_) => AnyCall::decode(method, self.read::<Value>().unwrap_or_default())?,
                decoded => decoded,
            };
        Some(decoded.map_err(|cause| cause.to_string()))
    }
}

/// A tab's shared CDP session, or one of its children.
#[derive(Clone, Debug, PartialEq)]
pub struct CdpTarget {
    pub tab: TabId,
    pub child: Option<CdpSessionId>,
}

impl From<TabId> for CdpTarget {
    fn from(tab: TabId) -> Self {
        Self { tab, child: None }
    }
}

/// How soon an item must reach the host. Those that wait share a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Urgency {
    Now,
    Soon,
    /// More is about to follow: the answer to a later call, or the next event of a page's load.
    WithNext,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Turn,
    Task { had_tabs: bool },
}

#[derive(Clone, Debug)]
pub struct TabInfo {
    pub id: TabId,
    pub title: String,
    pub url: String,
}

/// A target as `chrome.debugger` describes it, which is how existing scripts expect it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfo {
    pub id: TargetId,
    pub r#type: String,
    pub title: String,
    pub url: String,
    pub attached: bool,
    pub tab_id: Option<TabId>,
}

/// What could discard the user's unsent text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Draft {
    Leave,
    Click {
        x: f64,
        y: f64,
    },
    Enter,
    /// Typing over the selection.
    Type,
}

/// For a method that only `others` have.
pub fn unsupported(method: &str, others: Backends) -> RpcError {
    let (needs, hint) = match others {
        Backends::Cdp => (
            "a browser context, which no extension can make",
            "use a separate browser, through `tabwire connect`",
        ),
        Backends::Extension => (
            "the tabwire extension: `tabwire connect` has no user",
            "`tabwire profiles` lists the browsers that have it",
        ),
        Backends::Both | Backends::Host => ("a host of this release", "run `tabwire setup`"),
    };
    RpcError::new(ErrorKind::Unsupported, format!("{method} needs {needs}")).with_hint(hint)
}
