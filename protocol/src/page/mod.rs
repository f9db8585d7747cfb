//! The agent loop's tools. Each is one row: its name, arguments, result, help and [`ToolInfo`].
//!
//! On the socket a tool is the method `page.<name>`. Its params are the tool's arguments, the
//! [`CallOptions`] and `session_id`.

mod actions;
mod checks;
mod data;
mod decode;
mod extract;
mod facts;
mod outcome;
mod reading;
mod target;

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::actions::*;
pub use self::checks::*;
pub use self::data::*;
pub use self::extract::*;
pub use self::facts::*;
pub use self::outcome::*;
pub use self::reading::*;
pub use self::target::*;
use crate::arguments::FileArgument;
use crate::methods::Backends;
use crate::methods::facts::OnDisconnect;
use crate::{RpcError, TabId};

/// What stands before a tool's name in its method.
pub const PREFIX: &str = "page.";

/// Ties a tool's arguments to its name and its result.
pub trait Tool: Serialize {
    /// The name, without [`PREFIX`].
    const NAME: &'static str;
    /// The result.
    type Output: Serialize + DeserializeOwned;
}

/// Passes the table of tools to another macro, as rows of
/// `#[doc = help] name: Arguments => Output, [facts];`. The facts are those of [`ToolInfo`]:
/// effect, timeout, use of the page, use of tabs, nesting, on disconnect, masking, back ends, group,
/// target, words and files.
#[macro_export]
macro_rules! for_all_tools {
    ($receiver:ident) => {
        $receiver! {
            /// Loads a URL in the current tab, or in a new one if the session has none.
            navigate: Navigate => ActionResult, [Acts, PAGE_TIMEOUT, Leaves, Opens, Nests,
                Finishes, Masked, Both, Common, Untargeted, Plain, [Url("/url")]];
            /// Goes one page back.
            go_back: GoBack => ActionResult, [Acts, PAGE_TIMEOUT, Leaves, Stays, Nests,
                Finishes, Masked, Both, Standard, Untargeted, Plain, []];
            /// Goes one page forward.
            go_forward: GoForward => ActionResult, [Acts, PAGE_TIMEOUT, Leaves, Stays, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Loads the page again.
            reload: Reload => ActionResult, [Acts, PAGE_TIMEOUT, Leaves, Stays, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Reads the page as a tree of roles, names and refs. What is on screen comes first.
            snapshot: Snapshot => Part, [Reads, PAGE_TIMEOUT, Shows, Stays, Nests,
                Finishes, Masked, Both, Common, Untargeted, Plain, []];
            /// Finds elements by a description in plain words, best first.
            find: Find => Found, [Reads, PAGE_TIMEOUT, Shows, Stays, Nests,
                Finishes, Masked, Both, Common, Untargeted, Plain, []];
            /// Finds a text on the page, also in elements' names.
            text_search: TextSearch => TextMatches, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Reports an element's box, styles and overflow.
            inspect: Inspect => Inspection, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Debug, Element, Plain, []];
            /// Reads the page's main content as Markdown.
            read: Read => Part, [Reads, PAGE_TIMEOUT, Shows, Stays, Nests,
                Finishes, Masked, Both, Common, Untargeted, Plain, []];
            /// Gets the rows of a table, grid or list, and says whether they are all.
            extract: Extract => Extracted, [Acts, EXTRACT_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, MaybeElement, Plain, [Export("/path")]];
            /// Takes a picture of the viewport, the whole page or an element.
            screenshot: Screenshot => Capture, [Acts, PAGE_TIMEOUT, Shows, Stays, Nests,
                Finishes, Unmasked, Both, Common, MaybeElement, Picture, [Capture("/path", "png")]];
            /// Prints the page as a PDF.
            pdf: Pdf => Capture, [Acts, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Unmasked, Both, Extra, Untargeted, Last("path"),
                [Capture("/path", "pdf")]];
            /// Runs JavaScript in the page and returns its value.
            evaluate: Evaluate => Evaluated, [Acts, PAGE_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, MaybeElement, Plain, []];
            /// Clicks an element. It never clicks what covers it.
            click: Click => ActionResult, [Acts, ACTION_TIMEOUT, Submits, Stays, Nests,
                Finishes, Masked, Both, Common, Point, Plain, []];
            /// Clicks an element twice.
            double_click: DoubleClick => ActionResult, [Acts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Extra, ElementAt("/target"), Plain, []];
            /// Replaces the content of a field, an editor or a terminal's line, and reads it back.
            fill: Fill => ActionResult, [Acts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Common, Element, Plain, []];
            /// Types at the focus, or in a target. It clears nothing, and never presses Enter.
            r#type: Type => ActionResult, [Acts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, MaybeElement, Plain, []];
            /// Selects a phrase in an editor or a field, for a key or a button to work on.
            select_text: SelectText => ActionResult, [Acts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Extra, Element, Plain, []];
            /// Fills several fields. If each holds its value, it then clicks submit.
            fill_form: FillForm => ActionResult, [Acts, ACTION_TIMEOUT, Submits, Stays, Nests,
                Finishes, Masked, Both, Standard, ElementAt("/fields/0"), Pairs, []];
            /// Presses a key or a combination.
            press: Press => ActionResult, [Acts, ACTION_TIMEOUT, Submits, Stays, Nests,
                Finishes, Masked, Both, Common, MaybeElement, Plain, []];
            /// Chooses options of a native select.
            select: Select => ActionResult, [Acts, ACTION_TIMEOUT, Traverses, Stays, Nests,
                Finishes, Masked, Both, Standard, Element, Plain, []];
            /// Chooses an option of a combobox or menu, and confirms the choice.
            choose_option: ChooseOption => ActionResult, [Acts, ACTION_TIMEOUT, Traverses,
                Stays, Nests, Finishes, Masked, Both, Standard, Element, Plain, []];
            /// Moves the pointer onto an element.
            hover: Hover => ActionResult, [Adjusts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, Point, Plain, []];
            /// Scrolls the page or an element, or brings an element into view.
            scroll: Scroll => ActionResult, [Adjusts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, MaybePoint, Plain, []];
            /// Drags from one element or point to another.
            drag: Drag => ActionResult, [Acts, ACTION_TIMEOUT, Traverses, Stays, Nests,
                Finishes, Masked, Both, Extra, PointAt("/from"), Plain, []];
            /// Gives files to a file input, or to the label or button that opens one.
            upload_file: UploadFile => ActionResult, [Acts, ACTION_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, Element, Last("paths"),
                [Upload("/path"), Upload("/paths")]];
            /// Answers the open confirm, prompt or leave dialog.
            handle_dialog: HandleDialog => ActionResult, [Acts, ACTION_TIMEOUT, Answers,
                Stays, Nests, Finishes, Masked, Both, Standard, Untargeted, Plain, []];
            /// Sets how the session's dialogs are answered from now on.
            set_dialog_policy: SetDialogPolicy => ActionResult, [Acts, PAGE_TIMEOUT, Passive,
                Stays, Nests, Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Waits until an element, a text or a URL appears or disappears, or until the page is quiet.
            wait_for: WaitFor => ActionResult, [Reads, ACTION_TIMEOUT, Passive, Stays, Nests,
                Cancels, Masked, Both, Common, MaybeElement, Plain, []];
            /// Asks the user to do something in the tab, such as sign in or pay, and waits until they press Continue.
            ask_user: AskUser => ActionResult, [Acts, USER_TIMEOUT, Passive, Stays, Alone,
                Cancels, Masked, Extension, Standard, Untargeted, Plain, []];
            /// Records a scroll or box metric over time.
            sample: Sample => Series, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Cancels, Masked, Both, Debug, MaybeElement, Plain, []];
            /// Records a metric while one other tool runs.
            act_and_sample: ActAndSample => SampledAction, [Acts, PAGE_TIMEOUT, Passive,
                Stays, RunsAction, Finishes, Masked, Both, Debug, MaybeElement, Plain, []];
            /// Checks that an element is visible.
            verify_visible: VerifyVisible => Verdict, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Verify, Element, Plain, []];
            /// Checks an element's text.
            verify_text: VerifyText => Verdict, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Verify, Element, Plain, []];
            /// Checks a field's value.
            verify_value: VerifyValue => Verdict, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Verify, Element, Plain, []];
            /// Checks how many visible elements match a selector or a text.
            verify_count: VerifyCount => Verdict, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Verify, Untargeted, Plain, []];
            /// Checks an element's attribute.
            verify_attribute: VerifyAttribute => Verdict, [Reads, PAGE_TIMEOUT, Passive,
                Stays, Nests, Finishes, Masked, Both, Verify, Element, Plain, []];
            /// Checks JSON, such as an earlier result, without reading the page.
            verify_predicate: VerifyPredicate => Verdict, [Reads, PAGE_TIMEOUT, Passive,
                Stays, Nests, Finishes, Masked, Both, Verify, Untargeted, Plain, []];
            /// Lists the tab's latest console messages and uncaught errors.
            console_read: ConsoleRead => ConsoleMessages, [Reads, PAGE_TIMEOUT, Passive,
                Stays, Nests, Finishes, Masked, Both, Debug, Untargeted, Plain, []];
            /// Lists the tab's latest requests.
            network_read: NetworkRead => NetworkReport, [Reads, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Debug, Untargeted, Plain, []];
            /// Gives the query, headers and bodies of one request that network_read lists.
            network_request: NetworkRequest => RequestDetails, [Reads, PAGE_TIMEOUT, Passive,
                Stays, Nests, Finishes, Masked, Both, Debug, Untargeted, Plain, []];
            /// Calls a site's own API from the page, with its login.
            fetch: Fetch => Fetched, [Acts, PAGE_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Standard, Untargeted, Plain, [Answer("/path")]];
            /// Lists the tools that the page offers through WebMCP.
            list_page_tools: ListPageTools => PageTools, [Reads, PAGE_TIMEOUT, Shows, Stays, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Calls a tool that the page offers through WebMCP.
            call_page_tool: CallPageTool => ActionResult, [Acts, PAGE_TIMEOUT, Inputs, Stays, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Last("input"), []];
            /// Gives a ref a name, for use as `named`.
            name_ref: NameRef => Named, [Adjusts, PAGE_TIMEOUT, Passive, Stays, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Lists the named refs.
            list_named_refs: ListNamedRefs => NamedRefs, [Reads, PAGE_TIMEOUT, Passive,
                Stays, Nests, Finishes, Masked, Both, Extra, Untargeted, Plain, []];
            /// Runs several tools in order.
            batch: Batch => BatchResult, [Acts, PAGE_TIMEOUT, Passive, Varies, RunsCalls,
                Finishes, Unmasked, Both, Extra, Untargeted, Plain, []];
            /// Makes the tab in `tabId` the session's current one. The user's view does not change.
            switch_tab: SwitchTab => ActionResult, [Adjusts, PAGE_TIMEOUT, Passive, Switches, Nests,
                Finishes, Masked, Both, Standard, Untargeted, Last("tabId"), []];
            /// Closes the current tab, or the one in `tabId`.
            close_tab: CloseTab => ActionResult, [Acts, PAGE_TIMEOUT, Leaves, Closes, Nests,
                Finishes, Masked, Both, Extra, Untargeted, Last("tabId"), []];
        }
    };
}

/// A tool that is named like a keyword is written `r#type` in the table.
const fn without_raw_prefix(name: &str) -> &str {
    match name.as_bytes() {
        [b'r', b'#', ..] => name.split_at(2).1,
        _ => name,
    }
}

macro_rules! declare {
    ($(#[doc = $help:literal] $name:ident: $arguments:ident => $output:ident, [
        $effect:ident, $timeout:ident, $page_use:ident, $tab_use:ident, $nesting:ident,
        $on_disconnect:ident, $masking:ident, $backends:ident, $group:ident,
        $target:ident $(($pointer:literal))?, $words:ident $(($last:literal))?,
        [$($file:ident $place:tt),*]
    ];)*) => {
        /// A call of any tool.
        #[derive(Clone, Debug)]
        pub enum AnyTool {
            $(#[doc = $help] $arguments($arguments),)*
        }

        /// Every tool.
        pub const TOOLS: &[ToolInfo] = &[$(ToolInfo {
            name: <$arguments as Tool>::NAME,
            help: $help.trim_ascii(),
            arguments: <$arguments as JsonSchema>::json_schema,
            result: SchemaGenerator::subschema_for::<$output>,
            effect: Effect::$effect,
            timeout: $timeout,
            page_use: PageUse::$page_use,
            tab_use: TabUse::$tab_use,
            nesting: Nesting::$nesting,
            ends_with_client: matches!(OnDisconnect::$on_disconnect, OnDisconnect::Cancels),
            is_masked: matches!(facts::Masking::$masking, facts::Masking::Masked),
            backends: Backends::$backends,
            group: Group::$group,
            target: Targeting::$target $(($pointer))?,
            words: Words::$words $(($last))?,
            files: &[$(FileArgument::$file $place),*],
        },)*];

        $(impl Tool for $arguments {
            const NAME: &'static str = without_raw_prefix(stringify!($name));
            type Output = $output;
        })*

        impl AnyTool {
            /// Reads the arguments of the tool `name`.
            pub fn decode(name: &str, arguments: &Value) -> Result<Self, RpcError> {
                match name {
                    $(<$arguments as Tool>::NAME => decode::arguments(name, arguments).map(Self::$arguments),)*
                    _ => Err(decode::unknown_tool(name)),
                }
            }
        }
    };
}
for_all_tools!(declare);

/// Declares types that cross the wire: fields in camel case, and absent where they are `None`.
macro_rules! wire {
    ($($(#[$attribute:meta])* $name:ident { $($fields:tt)* })*) => {$(
        #[serde_with::skip_serializing_none]
        #[derive(
            Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
        )]
        #[serde(rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name { $($fields)* }
    )*};
}
use wire;

/// Declares enums that cross the wire as words. The first word is the default.
macro_rules! words {
    ($($(#[$attribute:meta])* $name:ident as $case:literal { $($variants:tt)* })*) => {$(
        #[derive(
            Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize,
            schemars::JsonSchema, strum::Display,
        )]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        $(#[$attribute])*
        pub enum $name { #[default] $($variants)* }
    )*};
}
use words;

wire! {
    /// What every tool takes beside its own arguments.
    CallOptions {
        /// The tab. The default is the session's current one.
        #[serde(alias = "tab_id")]
        pub tab_id: Option<TabId>,
        /// How long to wait, up to an hour. The default is 5000 for actions on a page and
        /// `wait_for`, 300000 for `ask_user`, 600000 for `extract`, and 30000 for `wait_for` with
        /// `quiet` and for the rest.
        pub timeout_ms: Option<f64>,
        /// What an action's `snapshotDelta` holds.
        pub mode: Option<DeltaMode>,
        /// The budget of an action's `snapshotDelta`, and of its whole text in the CLI and MCP:
        /// 600 by default, 20000 at most.
        pub max_result_tokens: Option<u32>,
        /// Gives `snapshotDelta` the short lines that the CLI and MCP print, with their `ranks`.
        pub brief: Option<bool>,
        /// Gives an action's result its `targets`.
        pub with_targets: Option<bool>,
    }
}

words! {
    /// What an action's `snapshotDelta` holds.
    DeltaMode as "snake_case" {
        /// What appeared or changed, or an outline of a new page or view.
        ScopedSnapshot,
        /// The same, with `+`, `-` or `~` before each line, and with what was removed.
        TreeDiff,
        /// The start of a whole snapshot.
        Full,
        /// Nothing.
        None,
    }
}
