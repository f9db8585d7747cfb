//! Reading, searching and picturing a page.

use std::collections::BTreeMap;

use tabwire_protocol::page::{Inspection, Metric, Point, Rect, Ref, RowContext, TreeNode};

use crate::document::LocalId;
use crate::line::Line;

operations! {
    Op {
        "location": Location => Address,
        "viewport": Viewport => ViewportMetrics,
        "frameOwners": FrameOwners { scope: Option<LocalId> } => Vec<LocalId>,
        #[derive(Default)]
        "outline": Outline {
            scope: Option<LocalId>,
            is_interactive: Option<bool>,
            omit: Option<Vec<String>>,
            /// After this many lines, only what is on screen is read.
            enough: Option<usize>,
            /// The lines that have been given out.
            without: Option<Lines>,
            view: Option<View>,
        } => DocumentOutline,
        "lines": Lines { outline: u64, indices: Vec<usize> } => Vec<Option<Line>>,
        "identities": Identities { ids: Vec<LocalId> } => Vec<Option<Identity>>,
        "lookAlikes": LookAlikes { id: LocalId } => Vec<TreeNode>,
        "article": Article { scope: Option<LocalId>, is_full: Option<bool> } => Markdown,
        "find": Find {
            query: String, scope: Option<LocalId>, limit: u32, is_visible_only: Option<bool>,
        } => Vec<Scored>,
        #[derive(Default)]
        "searchText": SearchText {
            text: String, scope: Option<LocalId>, limit: u32, is_exact: Option<bool>,
            takes_hidden: Option<bool>,
        } => Searched,
        "firstWithText": FirstWithText { text: String } => FirstText,
        "firstShown": FirstShown { selector: String, scope: Option<LocalId> } => Option<LocalId>,
        "countShown": CountShown { selector: String } => u32,
        "query": Query {
            selector: String, scope: Option<LocalId>, needs_one: bool, is_field: bool,
        } => Option<Matches>,
        "markable": Markable { is_whole_page: bool } => Vec<Line>,
        "drawMarks": DrawMarks { marks: Vec<(LocalId, Ref)> } => (),
        "removeMarks": RemoveMarks => (),
        "passwords": Passwords => Vec<String>,
        "coverable": Coverable => Vec<String>,
        "cover": Cover { indexes: Vec<usize> } => bool,
        "uncover": Uncover => (),
        "pdfFrame": PdfFrame => PdfWrapper,
        "startSampling": StartSampling {
            id: Option<LocalId>, metric: Metric, duration_ms: u32, interval_ms: Option<u32>,
        } => u64,
        "endSampling": EndSampling { sampling: u64 } => Samples,
    }
    ElementOp {
        "check": Check { is_for_action: bool } => (),
        "isVisible": IsVisible => bool,
        "inspect": Inspect { styles: Option<Vec<String>> } => Inspection,
        #[derive(Default)]
        "factsOf": FactsOf {
            attribute: Option<String>, claim: Option<String>, is_exact: bool,
        } => Facts,
        "showWhole": ShowWhole => Rect,
    }
}

object! {
    /// Asks for the outline that goes into an action's result.
    #[derive(Clone, serde::Serialize)]
    View { is_brief: bool, known_menus: Vec<i32> }
}

outputs! {
    Address { url: String, title: String }

    ViewportMetrics {
        /// Of the visual viewport, which pinch zoom moves.
        offset: Point,
        /// In the page's coordinates.
        visible: Rect,
        scroll_width: f64,
        scroll_height: f64,
        pixel_ratio: f64,
        pinch: f64,
    }

    DocumentOutline {
        outline: u64,
        /// Whether it lacks what is off screen and would not have fitted the first part.
        is_partial: bool,
        /// One digit for each line.
        ranks: String,
        frames: Vec<InnerFrame>,
        menus: Vec<i32>,
        first_ids: Vec<LocalId>,
        address: Address,
    }

    InnerFrame { index: usize, id: LocalId, depth: usize }

    Identity {
        r#box: Rect,
        tag: Option<String>,
        attributes: Option<BTreeMap<String, String>>,
        xpath: Option<String>,
        in_shadow_root: Option<bool>,
        has_shadow_root: Option<bool>,
        on_top: Option<bool>,
        row_keys: Option<Vec<String>>,
        in_collection: Option<bool>,
        heading: Option<String>,
        dialog: Option<String>,
    }

    Markdown {
        parts: Vec<Piece>,
        is_cut: bool,
        /// Our own words for how much of each partial grid, list or editor is in the page.
        partial: Vec<String>,
        /// The roles of what lies around the main content.
        left_out: Vec<String>,
        address: Address,
    }

    Scored {
        located: Located,
        test_id: Option<String>,
        selector: String,
        tier: u8,
        is_unique: bool,
        cover: Option<Line>,
        obstacle: Option<String>,
        missed: Vec<String>,
        /// A word of its name, such as "delete", that the query lacks.
        unasked: Option<String>,
        /// Whether another candidate of its document fits about as well.
        has_rival: bool,
        score: f64,
        reasons: Vec<String>,
    }

    Located { line: Line, bbox: Option<Rect>, is_clipped: bool, context: Option<RowContext> }

    Searched { matches: Vec<TextFound>, total: u32 }

    TextFound { located: Located, text: String }

    FirstText {
        id: Option<LocalId>,
        /// Whether the text is in a field that an action has typed it into.
        is_typed: bool,
    }

    /// The best of a selector's matches in one document.
    Matches {
        /// The first few.
        candidates: Vec<Line>,
        count: usize,
        /// The lowest wins. Matches that are not shown have none.
        rank: Option<u8>,
        /// The words of a description that even the best candidates lack, so that none is a match.
        missed: Vec<String>,
        /// A word in the best one's name, such as "delete", that the description lacks.
        unasked: Option<String>,
    }

    Facts {
        text: String,
        /// Whether the text has the claim, as a search would find it.
        has_claim: bool,
        value: Option<String>,
        is_password: bool,
        attribute: Option<String>,
    }

    /// The document that Chrome makes around a PDF.
    PdfWrapper { viewer: Option<LocalId>, is_out_of_reach: bool, root: Option<LocalId>, url: String }

    Samples { points: Vec<(f64, f64)>, is_cut: bool }
}

#[derive(serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Piece {
    Text(String),
    Frame(LocalId),
}

words! {
    /// Why `pdf-file.js` gave no file.
    PdfRefusal { Absent, Loading, Unsupported, Encrypted, Damaged, TooLarge, Refused }
}
