//! All that the agent loop needs of a browser.

use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tabwire_protocol::methods::{Settings, Tab, Target};
use tabwire_protocol::notifications::Progress;
use tabwire_protocol::steps::StepReport;
use tabwire_protocol::watch::{Entry, Review, WatchTab, Watched};
use tabwire_protocol::{DownloadId, RpcError, TabId};
use tabwire_secrets::Vault;

/// The answer to a call that has already left. Dropping it does not take the call back.
pub type Reply<T> = LocalBoxFuture<'static, Result<T, RpcError>>;

/// One session's view of a browser. Its events go to [`Session::on_event`], in order with the
/// replies.
///
/// [`Session::on_event`]: crate::Session::on_event
pub trait Backend {
    /// Sends a CDP command. Commands for one tab keep their order.
    fn send(&self, target: Target, method: &str, params: Value, timeout: Duration) -> Reply<Value>;

    /// Attaches to a tab, and describes the attachment.
    fn watch(&self, tab: WatchTab) -> Reply<Option<Watched>>;

    /// Lists the session's tabs.
    fn tabs(&self) -> Reply<Vec<Tab>>;

    /// Opens a blank background tab, and makes it the current one.
    fn create_tab(&self) -> Reply<TabId>;

    /// Checks that local files can be uploaded.
    fn check_files(&self, paths: Vec<String>) -> Reply<()>;

    /// Answers the file chooser that a tab has just opened.
    fn choose_files(&self, tab: TabId, paths: Vec<String>) -> Reply<()>;

    /// Waits for a download of the session to end. It has no path if it failed.
    fn download_path(&self, id: DownloadId, timeout: Duration) -> Reply<Option<String>>;

    /// Says what the site policy made of a tab's latest navigation. A refusal is the error.
    fn review(&self, tab: TabId, timeout: Duration) -> Reply<Review>;

    /// Leaves a tab to the user until they are done. Dropping this reply does withdraw the request.
    fn lend_tab(&self, tab: TabId, message: String, timeout: Duration) -> Reply<()>;

    /// Comes before a model's script or secret goes into a tab. A refusal is the error.
    fn admit(&self, tab: TabId, entry: Entry) -> Reply<()>;

    /// Refuses a URL whose site is not open to the session.
    fn check_url(&self, url: String) -> Reply<()>;

    /// Ref numbers that the session has never had, not even under an earlier host.
    fn reserve_refs(&self) -> Range<u64>;

    /// The session's named secrets, if it has any.
    fn secrets(&self) -> Option<Rc<Vault>>;

    /// The session's settings, if it has any.
    fn settings(&self) -> Option<Rc<Settings>>;

    /// Tells the session's clients how far a long call is.
    fn progress(&self, progress: Progress);

    /// Shows the user a step, or how it has gone on.
    fn report_step(&self, step: StepReport);

    /// Records each tool that has run, alone or as a step: the page that it was about, and
    /// `ok` or the kind of its failure.
    fn record(&self, tool: &str, url: &str, verdict: &str);
}
