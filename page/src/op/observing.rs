//! Observing what an action does to a page.

use tabwire_protocol::page as protocol;

use crate::document::LocalId;
use crate::line::Line;

operations! {
    Op {
        "isOnRecord": IsOnRecord => bool,
        /// With `target`, it does the work of `markTarget` too, which saves a round trip.
        "beginObserving": BeginObserving {
            target: Option<LocalId>, is_discovered: bool,
        } => Option<Observing>,
        "nextFrame": NextFrame => (),
        "settle": Settle { timeout_ms: u64, is_load: bool, is_bystander: bool } => Settled,
        "pollQuiet": PollQuiet { watch_id: String } => QuietState,
        "takeChanges": TakeChanges { max_lines: usize, is_brief: bool } => DocumentChanges,
        "endObserving": EndObserving => Observed,
    }
    ElementOp {
        "markTarget": MarkTarget => MarkedTarget,
        "probe": Probe { is_own: bool } => Probed,
    }
}

outputs! {
    #[derive(Default)]
    Observing {
        frames: Vec<LocalId>,
        /// The answer of `markTarget`, as JSON.
        marked: Option<String>,
    }

    /// `name` is for the user to read.
    MarkedTarget { kind: TargetKind, name: Option<String> }

    #[derive(Clone, Copy)]
    TargetKind {
        is_option: bool,
        is_drop_down: bool,
        is_frame: bool,
        /// Whether only a screen reader can press it.
        is_assistive: bool,
        is_canvas: bool,
    }

    #[derive(Default)]
    Probed { state: protocol::Probe, is_untoggled: bool }

    Settled {
        is_unfinished: bool,
        is_closing: bool,
        download_count: u64,
        needs_discovery: bool,
        invalid: Option<InvalidField>,
    }

    /// The field for which the browser would not submit a form.
    InvalidField { line: Line, message: String }

    /// `reason` says what keeps the document from being quiet.
    QuietState { reason: Option<String>, frames: Vec<LocalId>, needs_discovery: bool }

    DocumentChanges {
        appeared: Vec<Line>,
        changed: Vec<Line>,
        removed: Vec<Line>,
        dismissed: Vec<Line>,
        removed_count: u32,
        omitted: u32,
        /// Whether `appeared` or `changed` lacks some.
        is_cut: bool,
        is_new_view: bool,
        frames: Vec<LocalId>,
        transients: Vec<Transient>,
    }

    /// A message that came and went during the action.
    Transient { text: String, is_alert: bool }

    Observed { unfinished: Option<String>, requests: Vec<Requested> }

    /// `state` is that of the permission which the request needs.
    Requested { request: BrowserRequest, origin: String, state: PermissionState }
}

/// Something that a page asked of the browser.
#[derive(serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum BrowserRequest {
    Permission { permission: String },
    // The page may have replaced its clock with anything.
    Notification { title: String, body: Option<String>, tag: Option<String>, time: Option<f64> },
    Picker { api: String, suggested_name: Option<String> },
}

words! {
    PermissionState { Granted, Prompt, Denied }
}
