//! Typing into fields, editors and terminals, and reading them back.

use tabwire_protocol::page::Point;

use crate::document::LocalId;

operations! {
    Op {
        "focusedId": FocusedId => Option<LocalId>,
        "isMac": IsMac => bool,
        "takesKeysAtOnce": TakesKeysAtOnce => bool,
        "editableRoot": EditableRoot => Option<LocalId>,
        "suppressInputEvents": SuppressInputEvents => (),
        "pasteText": PasteText { text: String } => bool,
        "insertLines": InsertLines { text: String } => (),
        "copiedText": CopiedText => Option<String>,
        "collapseSelection": CollapseSelection => (),
        "ownOrigin": OwnOrigin => String,
        "pageAge": PageAge => Option<f64>,
        "endAppending": EndAppending => bool,
        /// Needs a user gesture.
        "openChooser": OpenChooser { id: LocalId } => (),
        /// Needs the input as a remote object, after these arguments.
        "giveFile": GiveFile { name: String, mime_type: String, base64: String } => (),
    }
    ElementOp {
        "describeField": DescribeField => Field,
        "focusForKey": FocusForKey => (),
        "expectValue": ExpectValue { value: String } => (),
        "hasValue": HasValue { value: String, is_own: bool } => bool,
        "setSilently": SetSilently { value: String } => SteppedValue,
        "setAndAnnounce": SetAndAnnounce { value: Option<String>, index: Option<usize> } => (),
        "beginTyping": BeginTyping { value: String, is_retry: bool } => Prepared,
        "resumeTyping": ResumeTyping => (),
        "beginInserting": BeginInserting => Option<[String; 2]>,
        "putBulk": PutBulk { text: String } => (),
        /// `plain_value` is the text, if it has no secret.
        "endTyping": EndTyping { plain_value: Option<String> } => Option<Reading>,
        "readField": ReadField => Reading,
        "leaveField": LeaveField { next: Option<LocalId>, stays_away: bool } => (),
        "beginEditing": BeginEditing { value: String, is_retry: bool } => Prepared,
        "selectEditor": SelectEditor => (),
        "readEditor": ReadEditor => Reading,
        "selectPhrase": SelectPhrase { text: String, occurrence: Option<u32> } => Option<[Point; 2]>,
        "selectedText": SelectedText => String,
        "beginKeys": BeginKeys => (),
        "readSegments": ReadSegments => Vec<Segment>,
        "readSlider": ReadSlider => Slider,
        "beginCommand": BeginCommand => Screen,
        "readTerminal": ReadTerminal => Screen,
        "beginAppending": BeginAppending => (),
        "typeSecret": TypeSecret {
            text: String, values: Vec<String>, is_slow: bool, stays_covered: bool,
        } => (),
        "fileInputOf": FileInputOf => Option<LocalId>,
    }
}

outputs! {
    Field {
        id: LocalId,
        kind: FieldKind,
        role: String,
        r#type: String,
        is_password: bool,
        is_checked: bool,
        is_expanded: bool,
        is_multiline: bool,
        /// Whether the page itself declares that it takes several lines.
        says_multiline: bool,
        /// Whether it offers options as one types.
        has_popup: bool,
        /// Whether it is the target itself, enabled, in view and not covered.
        is_in_reach: bool,
        has_datalist: bool,
        option_index: Option<usize>,
        /// The least and the most that a widget keeps.
        range: [Option<f64>; 2],
        /// The frame that may be the editor in its place.
        frame: Option<LocalId>,
    }

    /// Without `needs_keys`, the page cannot tell single keys from a text that comes at once.
    Prepared { is_empty: bool, is_one_line: bool, needs_keys: bool }

    /// A field after typing.
    #[derive(Default)]
    Reading {
        value: String,
        /// The value that was typed over.
        before: String,
        /// The value after the first key.
        first_echo: String,
        format: Format,
        /// That of the page's language.
        decimal_mark: Option<char>,
        /// The texts around the field.
        nearby: Vec<String>,
        nearby_before: Vec<String>,
        /// Those around an emptied field that show no sign of being its tokens.
        bystanders: Vec<String>,
        /// Where the selection begins, if it runs to the end as an inline suggestion does.
        suggestion_start: Option<usize>,
        /// Whether it holds as much as its `maxlength` allows.
        is_full: bool,
        /// Whether the text has flowed on into new editors.
        has_spread: bool,
        /// Whether it cannot be seen, and so may only pass its keys on to a text that the page draws.
        is_unseen: bool,
    }

    SteppedValue { value: String, is_unchanged: bool, is_at_top: bool }

    Slider { now: f64, min: Option<f64>, max: Option<f64> }

    /// One part of a date or a time.
    #[derive(Default)]
    Segment {
        id: LocalId,
        unit: Option<Unit>,
        shown: String,
        number: Option<f64>,
        /// The page's words for AM and PM.
        periods: Option<[String; 2]>,
    }

    /// Both texts are empty where the terminal draws on a canvas.
    Screen { before_cursor: String, after_cursor: String, cursor: Option<Cursor> }

    #[derive(Clone, Copy, PartialEq)]
    Cursor { column: i64, row: i64, columns: i64 }
}

words! {
    FieldKind {
        /// A native input or text area.
        Text,
        /// An editable element.
        Editor,
        /// It takes its keys through a hidden text area or an EditContext, and draws its text itself.
        CodeEditor,
        Terminal,
        /// A native date, time, range or colour, which cannot be typed as text.
        Stepped,
        /// A date or time with a field for each part, or one such part.
        Segments,
        /// An ARIA slider or spin button.
        Slider,
        Toggle,
        DropDown,
        ListBox,
        /// A custom select that cannot be typed in.
        Combobox,
        File,
        Other,
    }

    #[derive(Default)]
    Format {
        #[default]
        Line,
        Number,
        Password,
        /// A text area or code, where each space counts.
        Lines,
        /// Rich text, which has paragraphs in place of blank lines.
        Prose,
    }

    /// In the order in which they are typed: a day is valid only in its month and year.
    #[derive(PartialOrd, Ord)]
    Unit { Year, Month, Day, Hour, Minute, Second, DayPeriod }
}
