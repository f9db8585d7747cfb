//! The extension: the back end's `Browser` over Chrome's APIs, and the user's controls. It must not
//! know about sockets or about how pages are read.
//!
//! [`state`] decides and runs anywhere. The rest acts, and runs only in the browser.

pub mod state;

#[cfg(target_arch = "wasm32")]
mod chrome;
#[cfg(target_arch = "wasm32")]
mod offscreen;
#[cfg(target_arch = "wasm32")]
mod panel;
#[cfg(target_arch = "wasm32")]
mod popup;
#[cfg(target_arch = "wasm32")]
mod time;
#[cfg(target_arch = "wasm32")]
mod ui;
#[cfg(target_arch = "wasm32")]
mod worker;
