//! Aiming the pointer, guarding its input, dragging and scrolling.

use tabwire_protocol::page::{self as protocol, Distance, Edge, Hit, Move, Point, Rect};

use crate::document::LocalId;
use crate::line::Line;

operations! {
    Op {
        "hitAt": HitAt { point: Point } => HitTest,
        "idAt": IdAt { point: Point } => LocalId,
        "picturedArea": PicturedArea => Rect,
        "pointedAt": PointedAt { point: Point } => PointedElement,
        "hoverHost": HoverHost {
            id: Option<LocalId>, selector: Option<String>, scope: Option<LocalId>,
        } => Option<LocalId>,
        "armBareGuard": ArmBareGuard => (),
        "armDropGuard": ArmDropGuard => (),
        "takeGuard": TakeGuard => Landing,
        "untilSlid": UntilSlid => (),
        "untilStill": UntilStill => bool,
        "scroll": Scroll {
            id: Option<LocalId>, to: Option<Edge>, by: Option<Distance>, into_view: Option<bool>,
        } => bool,
        "scrollPosition": ScrollPosition { point: Option<Point> } => protocol::ScrollPosition,
    }
    ElementOp {
        #[derive(Clone, Copy, Default)]
        "aim": Aim {
            needs_enabled: bool,
            needs_still: bool,
            is_for_typing: bool,
            /// Whether a press is to be watched, and stopped if it misses.
            is_guarded: bool,
            /// For the goal of a drag, which what is dragged lies over.
            ignores_cover: bool,
            /// How many presses were stopped because they missed.
            misses: u32,
            /// From 1 up, it scrolls even what is in view, as the frames around may hide that.
            scroll_turn: u32,
        } => Point,
        "passOutward": PassOutward { point: Point, is_guarded: bool, needs_still: bool } => Point,
        "pointInView": PointInView => Option<Point>,
        "frameGeometry": FrameGeometry => Geometry,
        "isHovered": IsHovered => bool,
        "activate": Activate => (),
        "armHoverGuard": ArmHoverGuard => (),
        "noteOrder": NoteOrder => (),
        "dragEffect": DragEffect { goal: Option<LocalId> } => DragOutcome,
    }
}

outputs! {
    HitTest { hit: Option<Hit>, has_focus_moved: bool }

    PointedElement { line: Line, rect: Rect, is_frame: bool }

    /// How a frame's viewport lies in its parent's.
    Geometry { x: f64, y: f64, scale: Point, visible: Option<Rect> }

    /// `is_short` says that it stayed in a list on the way to its goal.
    DragOutcome { has_shifted: bool, moved: Option<Move>, is_short: bool }
}

words! {
    /// Where input landed. `Missed` was stopped, and `Slipped` moved from under a held button.
    Landing { Unseen, Hit, Missed, Slipped, Replaced }
}
