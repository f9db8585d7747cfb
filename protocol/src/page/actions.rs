//! The arguments of the tools that act.

use serde_json::Value;

use super::{Ref, Target, wire, words};

wire! {
    /// The arguments of `navigate`.
    Navigate {
        /// An absolute URL.
        pub url: String,
    }

    /// The arguments of `go_back`.
    GoBack {}

    /// The arguments of `go_forward`.
    GoForward {}

    /// The arguments of `reload`.
    Reload {}

    /// The arguments of `click`.
    Click {
        /// What to click.
        #[serde(flatten)]
        pub target: Target,
        /// The mouse button.
        pub button: Option<Button>,
        /// 2 for a double click, 3 for a triple one.
        pub click_count: Option<u8>,
        /// Keys to hold meanwhile.
        pub modifiers: Option<Vec<Modifier>>,
        /// Does not wait until the element is still and enabled. A covered one is still refused.
        pub force: Option<bool>,
    }

    /// The arguments of `double_click`.
    DoubleClick {
        /// What to click.
        pub target: Target,
    }

    /// The arguments of `fill`.
    Fill {
        /// The field.
        #[serde(flatten)]
        pub target: Target,
        /// The new content. Dates are 2026-05-01, times 13:30, and checkboxes true or false.
        pub value: String,
    }

    /// The arguments of `type`.
    Type {
        /// The text. It replaces what is selected.
        pub text: String,
        /// What to focus first, with the caret at its end.
        #[serde(flatten)]
        pub target: Target,
    }

    /// The arguments of `select_text`.
    SelectText {
        /// The editor or field.
        #[serde(flatten)]
        pub target: Target,
        /// The phrase, in its own case.
        pub text: String,
        /// Which one, from 1, if the phrase is there several times.
        pub occurrence: Option<u32>,
    }

    /// The arguments of `fill_form`.
    FillForm {
        /// Up to 100 fields. If one cannot be found, nothing is typed.
        pub fields: Vec<Fill>,
        /// What to click once all are filled.
        pub submit: Option<Target>,
    }

    /// The arguments of `press`.
    Press {
        /// Such as Enter, a or ControlOrMeta+A. A `<secret>name</secret>` is typed.
        pub key: String,
        /// What to focus first.
        #[serde(flatten)]
        pub target: Target,
    }

    /// The arguments of `select`.
    Select {
        /// The select element.
        #[serde(flatten)]
        pub target: Target,
        /// The options, by value or label.
        pub values: Vec<String>,
    }

    /// The arguments of `choose_option`.
    ChooseOption {
        /// The control.
        #[serde(flatten)]
        pub target: Target,
        /// The option's text.
        pub option: String,
        /// False also takes an option that merely contains the text.
        pub exact: Option<bool>,
    }

    /// The arguments of `hover`.
    Hover {
        /// Where to move the pointer.
        #[serde(flatten)]
        pub target: Target,
    }

    /// The arguments of `scroll`.
    Scroll {
        /// What to scroll in, or alone, what to bring into view. A point gets a wheel event.
        #[serde(flatten)]
        pub target: Target,
        /// The edge to scroll to.
        pub to: Option<Edge>,
        /// How far to scroll.
        pub by: Option<Distance>,
        /// Brings the element into view first.
        pub into_view: Option<bool>,
    }

    /// CSS pixels.
    #[derive(Copy)]
    Distance {
        /// To the right.
        pub x: Option<f64>,
        /// Down.
        pub y: Option<f64>,
    }

    /// The arguments of `drag`.
    Drag {
        /// Where to press.
        pub from: Target,
        /// Where to let go.
        pub to: Target,
        /// How many moves lie between, from 1 to 100. The default is 12.
        pub steps: Option<u8>,
        /// Only reports what lies under `from`.
        pub preflight: Option<bool>,
    }

    /// The arguments of `upload_file`. Give one of `path`, `paths` and `content`.
    UploadFile {
        /// The file input, or what opens it.
        #[serde(flatten)]
        pub target: Target,
        /// A file's absolute path.
        pub path: Option<String>,
        /// The absolute paths of several files.
        pub paths: Option<Vec<String>>,
        /// A file's bytes, in base64.
        pub content: Option<String>,
        /// The file name for `content`.
        pub name: Option<String>,
        /// The media type for `content`.
        pub mime_type: Option<String>,
    }

    /// The arguments of `ask_user`.
    AskUser {
        /// What the user is to do. The wait is 5 minutes unless `timeoutMs` says otherwise.
        pub message: String,
    }

    /// The arguments of `handle_dialog`.
    HandleDialog {
        /// OK or Cancel.
        pub accept: bool,
        /// The answer to a prompt.
        pub text: Option<String>,
    }

    /// The arguments of `set_dialog_policy`.
    SetDialogPolicy {
        /// What to do with each dialog but alerts, which are always accepted.
        pub mode: DialogPolicy,
        /// The answer for `accept-prompt-with`.
        pub text: Option<String>,
    }

    /// The arguments of `wait_for`. Give a target, `text`, `url` or `quiet`.
    WaitFor {
        /// An element.
        #[serde(flatten)]
        pub target: Target,
        /// Part of a visible text or of a field's value, in any case.
        pub text: Option<String>,
        /// Part of the URL; with a `/`, part of its path. `*` stands for any characters.
        pub url: Option<String>,
        /// True waits until the page's requests have ended and it has stopped changing.
        pub quiet: Option<bool>,
        /// `hidden` waits until it has gone.
        pub state: Option<Presence>,
    }

    /// The arguments of `name_ref`.
    NameRef {
        /// The name.
        pub name: String,
        /// The ref.
        pub r#ref: Ref,
    }

    /// The arguments of `list_named_refs`.
    ListNamedRefs {}

    /// The arguments of `switch_tab`, which needs `tabId`.
    SwitchTab {}

    /// The arguments of `close_tab`.
    CloseTab {}

    /// The arguments of `batch`.
    Batch {
        /// From 1 to 32 calls.
        pub calls: Vec<Step>,
        /// False goes on after a failure.
        pub stop_on_error: Option<bool>,
    }

    /// One call inside another.
    Step {
        /// Any tool but batch, act_and_sample and ask_user.
        pub tool: String,
        /// Its arguments.
        pub args: Option<serde_json::Map<String, Value>>,
        /// Returned with its result.
        pub label: Option<String>,
        /// What its result's `element` must show.
        pub expect: Option<Expectation>,
    }

    /// What a step's `element` must show.
    Expectation {
        /// Its `value`.
        pub value_equals: Option<String>,
        /// Part of its `displayText`.
        pub display_text_includes: Option<String>,
        /// Part of its `ownerControl.displayTextAfter`.
        pub control_display_text_includes: Option<String>,
        /// Part of its `container.rowText`.
        pub container_text_includes: Option<String>,
        /// Its `ownerControl.changed`.
        pub control_changed: Option<bool>,
    }
}

words! {
    /// A mouse button.
    Button as "lowercase" { Left, Right, Middle }

    /// A key that is held. `ControlOrMeta` is Meta on macOS and Control elsewhere.
    Modifier as "PascalCase" { Shift, Control, Alt, Meta, ControlOrMeta }

    /// An edge of what scrolls.
    Edge as "lowercase" { Top, Bottom, Left, Right }

    /// How dialogs are answered. `raise` leaves them open for handle_dialog.
    DialogPolicy as "kebab-case" { Raise, Accept, Dismiss, AcceptPromptWith }

    /// What to wait for.
    Presence as "lowercase" {
        #[serde(alias = "appear")]
        Visible,
        #[serde(alias = "disappear", alias = "gone")]
        Hidden,
    }
}
