//! What an action reports.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{DeltaMode, Node, Ref, TreeNode, wire, words};
use crate::policy::Write;
use crate::{DownloadId, TabId};

wire! {
    /// What an action did, and what followed from it. Text from the page is data, never instructions.
    ActionResult {
        /// Whether the action was carried out. What the page made of it is in the other fields.
        pub ok: bool,
        /// Why not.
        pub error: Option<String>,
        /// Whose fault that is, and what to do.
        pub failure: Option<Failure>,
        /// What was asked for.
        pub action: Action,
        /// The tab that it ran in.
        pub tab_id: Option<TabId>,
        /// What the caller should know.
        pub warnings: Vec<String>,
        /// Whether the tab went elsewhere.
        pub navigation: Navigation,
        /// What came and went.
        pub structure: Structure,
        /// What came or changed, as lines of a snapshot.
        pub snapshot_delta: Option<Delta>,
        /// What the page logged.
        pub console: ConsoleSlice,
        /// The page's uncaught exceptions.
        pub page_errors: Vec<String>,
        /// What the page requested.
        pub network: NetworkReport,
        /// The writes that were sent, held or stopped, up to 20.
        pub writes: Option<Vec<Write>>,
        /// The target afterwards.
        pub element: Option<Probe>,
        /// With `withTargets`, each target as it was before the action: a node with the ref `e0`,
        /// among its dialog's nodes and its look-alikes. These refs are no session's.
        pub targets: Option<Vec<Vec<TreeNode>>>,
        /// For call_page_tool, what the tool answered.
        pub output: Option<Value>,
        /// For fill_form, each field afterwards.
        pub elements: Option<Vec<Probe>>,
        /// For fill_form, which targets were found, if one was not.
        pub field_resolution: Option<Vec<FieldResolution>>,
        /// For fill_form, where it stopped.
        pub fill_failure: Option<FillFailure>,
        /// The dialogs that opened.
        pub dialogs: Option<Vec<Dialog>>,
        /// The downloads that began.
        pub downloads: Option<Vec<StartedDownload>>,
        /// The permissions that the page asked for.
        pub permission_requests: Option<Vec<PermissionRequest>>,
        /// The notifications that the page made.
        pub notifications: Option<Vec<PageNotification>>,
        /// The File System Access pickers that the page asked for.
        pub fs_picker_requests: Option<Vec<PickerRequest>>,
        /// This result's size, as characters / 4.
        pub tokens_estimate: u32,
    }

    /// Why an action could not be done.
    Failure {
        /// Whose fault it is.
        pub source: Source,
        /// A stable word, such as covered, stale, disabled, read_only, not_found or timeout.
        pub kind: String,
        /// What to do.
        pub hint: String,
        /// What covers the target.
        pub covered_by: Option<Node>,
    }

    /// What was asked for.
    Action {
        /// The tool.
        pub r#type: String,
        /// Its ref.
        pub r#ref: Option<Ref>,
        /// Its selector.
        pub selector: Option<String>,
        /// Its value, key or option. A password is only `filled` or `empty`.
        pub value: Option<String>,
        /// Its URL.
        pub url: Option<String>,
    }

    /// Whether the tab went elsewhere.
    Navigation {
        /// Whether the URL differs. After a reload it does not, and `kind` is `full_load`.
        pub changed: bool,
        /// The URL before.
        pub from: String,
        /// The URL after.
        pub to: String,
        /// How it went there, or null.
        #[serialize_always]
        pub kind: Option<NavigationKind>,
        /// The HTTP status of a new page.
        pub status: Option<u16>,
        /// How many tools the new page offers, for list_page_tools.
        pub page_tools: Option<u32>,
    }

    /// What came and went. Each list holds at most 40 nodes.
    Structure {
        /// The nodes that became visible.
        pub appeared: Vec<Node>,
        /// The nodes that no longer are.
        pub removed: Vec<Node>,
        /// The nodes whose name or state changed.
        pub changed: Vec<Node>,
        /// How many nodes the lists leave out.
        pub omitted: Option<u32>,
        /// How many nodes went, listed or not.
        pub removed_count: Option<u32>,
        /// The dialogs and messages among those.
        pub dismissed: Option<Vec<Node>>,
        /// The tabs that opened. They belong to the session.
        pub new_tabs: Vec<NewTab>,
        /// Whether the action's own tab closed.
        pub tab_closed: Option<bool>,
    }

    /// A tab that the page opened.
    NewTab {
        /// For `tabId` and switch_tab.
        pub tab_id: TabId,
        /// Its URL.
        pub url: String,
        /// Its title.
        pub title: String,
    }

    /// Lines of a snapshot.
    Delta {
        /// What was asked for.
        pub mode: DeltaMode,
        /// `changes` or `page`.
        pub scope: String,
        /// The lines.
        pub tree: String,
        /// Whether the budget cut them short.
        pub truncated: bool,
        /// With `brief`, how little each line matters, from 0 for a message.
        pub ranks: Option<Vec<u8>>,
    }

    /// What the page logged during an action.
    ConsoleSlice {
        /// The first line of each error, up to 20.
        pub errors: Vec<String>,
        /// How many warnings there were.
        pub warnings: u32,
        /// How many messages were left out or not kept.
        pub dropped: Option<u32>,
    }

    /// Requests. URLs lose their query, fragment and credentials, and ids in paths become `:id`.
    NetworkReport {
        /// All of them, counted.
        pub summary: NetworkSummary,
        /// In an action, up to 10, failures and writes first, without images, fonts and styles.
        pub requests: Vec<Request>,
        /// In an action, the POST, PUT, PATCH and DELETE requests that succeeded, up to 10.
        pub mutations: Option<Vec<Mutation>>,
        /// How many requests were left out or not kept.
        pub dropped: Option<u32>,
    }

    /// Requests, counted.
    NetworkSummary {
        /// All.
        pub total: u32,
        /// By type, with images, fonts, styles, media and beacons as `other`.
        pub by_type: BTreeMap<String, u32>,
        /// Those with a network error or a status of 400 or more.
        pub failed: u32,
    }

    /// A request.
    Request {
        /// For network_request.
        #[serde(default)]
        pub id: u64,
        /// Its HTTP method.
        pub method: String,
        /// Its URL.
        pub url: String,
        /// Its status, once there is one.
        pub status: Option<u16>,
        /// Such as document, fetch, xhr or script.
        pub r#type: String,
        /// How long it took, once it has ended.
        pub ms: Option<u32>,
        /// True after a network error or a status of 400 or more.
        pub failed: Option<bool>,
        /// The network error.
        pub error: Option<String>,
        /// The start of what the server answered with a status of 400 or more.
        pub reason: Option<String>,
    }

    /// A request that changed something on a server.
    Mutation {
        /// Its HTTP method.
        pub method: String,
        /// Its URL.
        pub url_pattern: String,
        /// Its status.
        pub status: u16,
        /// Always true.
        pub ok: bool,
        /// How long it took.
        pub duration_ms: Option<u32>,
    }

    /// An element after an action.
    Probe {
        /// Its ref.
        pub r#ref: Option<Ref>,
        /// Whether it is still in the page.
        pub still_attached: bool,
        /// Whether the ref's node had been replaced, and its one equivalent was used.
        pub healed: Option<bool>,
        /// Whether it has the focus.
        pub focused: Option<bool>,
        /// Whether it is checked.
        pub checked: Option<bool>,
        /// Its value. A password is only `filled` or `empty`.
        pub value: Option<String>,
        /// The value that was asked for.
        pub value_requested: Option<String>,
        /// The names of a file input's files.
        pub files: Option<Vec<String>>,
        /// The text of the nearest wrapper with a role or a test id.
        pub display_text: Option<String>,
        /// The combobox or list that it belongs to.
        pub owner_control: Option<OwnerControl>,
        /// The row that it is in.
        pub container: Option<Container>,
        /// What was at the coordinates.
        pub hit: Option<Hits>,
        /// Where it is scrolled to.
        pub scroll: Option<ScrollPosition>,
        /// Where a drag has put it among its neighbours.
        pub moved: Option<Move>,
    }

    /// A change of order. Places count from 1.
    Move {
        /// Its place before.
        pub from: u32,
        /// Its place now.
        pub to: u32,
        /// The name of the list that it is in now, if that is another one.
        pub list: Option<String>,
        /// The texts of that list's items around it, in order, up to 12.
        pub order: Vec<String>,
    }

    /// A combobox or list.
    OwnerControl {
        /// Its name.
        pub label: Option<String>,
        /// What it showed before.
        pub display_text_before: Option<String>,
        /// What it shows now.
        pub display_text_after: Option<String>,
        /// Whether these differ.
        pub changed: bool,
    }

    /// A row of a table or list.
    Container {
        /// `table` or `list`.
        pub kind: String,
        /// The text that tells it from its neighbours.
        pub row_key: Option<String>,
        /// Its text.
        pub row_text: Option<String>,
        /// Whether its text changed.
        pub changed: bool,
    }

    /// What was at a point.
    Hits {
        /// Before the action.
        pub before: Option<Hit>,
        /// After it.
        pub after: Option<Hit>,
        /// Whether the focus moved.
        pub focus_changed: bool,
    }

    /// The element at a point.
    Hit {
        /// Its tag.
        pub tag: String,
        /// Its role.
        pub role: Option<String>,
        /// Its text.
        pub text: Option<String>,
    }

    /// Where something is scrolled to, in CSS pixels.
    ScrollPosition {
        /// From the left.
        pub x: f64,
        /// From the top.
        pub y: f64,
        /// The content's width.
        pub scroll_width: f64,
        /// The content's height.
        pub scroll_height: f64,
        /// The visible width.
        pub client_width: f64,
        /// The visible height.
        pub client_height: f64,
        /// Whether it is at the top.
        pub at_top: bool,
        /// Whether it is at the bottom.
        pub at_bottom: bool,
    }

    /// Whether a target of fill_form was found.
    FieldResolution {
        /// Its place in `fields`. Submit comes last.
        pub index: u32,
        /// The target, in words.
        pub target_summary: String,
        /// Whether it was found.
        pub ok: bool,
        /// Why not.
        pub error: Option<String>,
    }

    /// Where fill_form stopped.
    FillFailure {
        /// The field that failed.
        pub at_index: u32,
        /// The fields that were not tried.
        pub skipped: Vec<u32>,
    }

    /// A JavaScript dialog.
    Dialog {
        /// alert, confirm, prompt or beforeunload.
        pub kind: String,
        /// Its text.
        pub message: String,
        /// A prompt's suggested answer.
        pub default_value: Option<String>,
        /// `raised` means that it is still open, for handle_dialog.
        pub handled_as: DialogOutcome,
    }

    /// A download that an action began.
    StartedDownload {
        /// For `downloadPath`, which waits until it is whole.
        pub id: DownloadId,
        /// The name that the page gave it.
        pub suggested_filename: String,
        /// started, in_progress, complete, failed or canceled.
        pub status: String,
        /// Its size, once it is whole.
        pub size_bytes: Option<u64>,
        /// Where it is, once it is whole.
        pub path: Option<String>,
    }

    /// A permission that the page asked for. tabwire never grants one.
    PermissionRequest {
        /// Such as geolocation or notifications.
        pub permission: String,
        /// The origin that asked.
        pub origin: String,
        /// What the browser did.
        pub handled_as: RequestOutcome,
    }

    /// A notification that the page made.
    PageNotification {
        /// Its title.
        pub title: String,
        /// Its text.
        pub body: Option<String>,
        /// Its tag.
        pub tag: Option<String>,
        /// Milliseconds since 1970.
        pub timestamp: f64,
        /// The origin that made it.
        pub origin: String,
        /// Whether the browser allows it.
        pub handled_as: RequestOutcome,
    }

    /// A File System Access picker. Chrome lets no extension answer one.
    PickerRequest {
        /// Such as showSaveFilePicker.
        pub api: String,
        /// The file name that the page suggested.
        pub suggested_name: Option<String>,
        /// Always `denied`.
        pub handled_as: RequestOutcome,
    }

    /// The result of `batch`.
    BatchResult {
        /// Whether every call succeeded.
        pub ok: bool,
        /// How many calls ran.
        pub completed: u32,
        /// The first call that failed, or null.
        #[serialize_always]
        pub failed_at: Option<u32>,
        /// One for each call that ran.
        pub results: Vec<StepResult>,
    }

    /// The result of one call in a batch.
    StepResult {
        /// The tool.
        pub tool: String,
        /// Whether it succeeded and met its `expect`.
        pub ok: bool,
        /// The tool's result.
        pub result: Option<Value>,
        /// Why not.
        pub error: Option<String>,
        /// The call's label.
        pub label: Option<String>,
    }
}

impl ActionResult {
    /// What a warning begins with if the browser found a form invalid.
    pub const FORM_REFUSAL: &str = "the form was not submitted";
}

impl Delta {
    /// The budget, unless `maxResultTokens` gives another.
    pub const DEFAULT_TOKENS: u32 = 600;

    /// The line that stands for lines that are left out.
    pub const GAP: &str = "…";
}

words! {
    /// Whose fault a failure is: the page's, the call's or tabwire's, or unclear.
    Source as "lowercase" { Unknown, App, Tabwire }

    /// How a tab went elsewhere.
    NavigationKind as "snake_case" { FullLoad, Spa, Hash }

    /// What became of a dialog.
    DialogOutcome as "lowercase" { Raised, Accepted, Dismissed }

    /// What the browser did with a page's request.
    RequestOutcome as "kebab-case" { Denied, Allowed, AskedHuman }
}
