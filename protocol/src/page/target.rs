//! How a call names an element.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::wire;

/// A node in a document, such as `e6`. A session never uses one for another node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ref(pub u64);

/// A text that is no ref.
#[derive(Debug, thiserror::Error)]
#[error("a ref is an e and a number, such as e6, from snapshot or find")]
pub struct NotARef;

impl FromStr for Ref {
    type Err = NotARef;

    fn from_str(text: &str) -> Result<Self, NotARef> {
        let digits = text.strip_prefix('e').filter(|digits| !digits.starts_with('+'));
        digits.and_then(|digits| digits.parse().ok()).map(Self).ok_or(NotARef)
    }
}

impl TryFrom<String> for Ref {
    type Error = NotARef;

    fn try_from(text: String) -> Result<Self, NotARef> {
        text.parse()
    }
}

impl From<Ref> for String {
    fn from(reference: Ref) -> Self {
        reference.to_string()
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "e{}", self.0)
    }
}

impl JsonSchema for Ref {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Ref".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}

wire! {
    /// An element or a point. Give one of `ref`, `selector`, `named` and `coords`.
    Target {
        /// A ref from snapshot or find, such as e6.
        pub r#ref: Option<Ref>,
        /// `find=Edit in Ada's row` (plain words), `role=button[name="Save"]`, `text=Save` or CSS. For an action it must fit one element.
        pub selector: Option<String>,
        /// A name from name_ref.
        pub named: Option<String>,
        /// A point in the viewport, for click, hover, scroll and drag.
        pub coords: Option<Point>,
        /// Confines `selector` to this ref's subtree.
        pub context_ref: Option<Ref>,
    }

    /// CSS pixels from the viewport's top left corner.
    #[derive(Copy)]
    Point {
        /// From the left.
        pub x: f64,
        /// From the top.
        pub y: f64,
    }

    /// A rectangle in the viewport, in CSS pixels.
    #[derive(Copy)]
    Rect {
        /// Its left edge.
        pub x: f64,
        /// Its top edge.
        pub y: f64,
        /// Its width.
        pub width: f64,
        /// Its height.
        pub height: f64,
    }
}

impl Target {
    /// The element that a selector finds.
    pub fn selector(selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()), ..Self::default() }
    }

    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl From<Ref> for Target {
    fn from(reference: Ref) -> Self {
        Self { r#ref: Some(reference), ..Self::default() }
    }
}

impl From<Point> for Target {
    fn from(point: Point) -> Self {
        Self { coords: Some(point), ..Self::default() }
    }
}
