//! What CDP says of a navigation.

use serde::Deserialize;

/// The answer to `Page.navigate`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Arrival {
    /// A move within the page has none.
    pub loader_id: Option<String>,
    /// Why it failed.
    pub error_text: Option<String>,
}

/// `Page.frameNavigated`.
#[derive(Debug, Deserialize)]
pub struct FrameNavigated {
    /// The frame as it now is.
    pub frame: Frame,
}

/// A frame with its document.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    /// Its id.
    pub id: String,
    /// The top frame of a target has none.
    pub parent_id: Option<String>,
    /// What it shows.
    pub url: String,
    /// What it would show in place of Chrome's error page.
    pub unreachable_url: Option<String>,
}
