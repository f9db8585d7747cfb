//! The tests. The module that includes this says what a `Rig` is.

mod data;
mod dialogs;
mod extracting;
mod files;
mod frames;
mod input;
mod navigation;
mod policy;
mod screenshots;
mod settings;
mod tabs;
mod writes;

use super::Rig;
use crate::agent_loop::helpers::*;
use crate::prelude::*;

/// Whether the tab now has this zoom, which only an extension can change.
async fn zoom_to(rig: &Rig, tab: TabId, zoom: f64) -> bool {
    let Some(rig) = rig.with_extension() else { return zoom == 1.0 };
    rig.user(&format!("chrome.tabs.setZoom({tab}, {zoom})")).await;
    true
}
