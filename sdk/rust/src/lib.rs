//! Work in the Chrome that the user is signed in to, through a running tabwire host.
//!
//! ```no_run
//! use tabwire_sdk::{Browser, LoadState, Options};
//!
//! # async fn example() -> Result<(), tabwire_sdk::Error> {
//! let browser = Browser::connect(Options::default().session_id("docs-scan")).await?;
//! let tab = browser.new_tab().await?;
//! tab.goto("https://example.com", LoadState::Load).await?;
//! println!("{}", tab.title().await?);
//! browser.client().finalize_tabs(&[]).await?;
//! # Ok(())
//! # }
//! ```
//!
//! This crate finds the host and makes typed calls. It must not know how pages are read.

mod browser;
mod calls;
mod client;
mod connection;
mod discovery;
mod error;
mod methods;
mod notifications;
mod options;
pub mod page;
mod profiles;
pub mod relay;
mod roots;
pub mod secrets;

pub use browser::{Browser, LoadState, Locator, Tab};
pub use client::Client;
pub use discovery::connected_instances;
pub use error::Error;
pub use methods::HistoryQuery;
pub use notifications::{Notification, Notifications};
pub use options::Options;
pub use profiles::{
    Choice, ConnectedProfile, ProfileError, SHARED_SESSION, choose_profile, connected_profiles,
};
pub use roots::FileRoots;
pub use tabwire_config::ConfigError;
pub use tabwire_protocol::methods::{
    Capabilities, Capability, ClipboardEntry, ClipboardItem, FileChooser, HistoryEntry, Info,
    InfoMetadata, KeepStatus, Secret, SessionSummary, SessionTab, Tab as TabInfo, UserTab,
};
pub use tabwire_protocol::methods::{
    Configured, Geolocation, HttpCredentials, PageLoad, Settings, Viewport,
};
pub use tabwire_protocol::notifications::{
    CdpEvent, DownloadChange, DownloadStatus, EventSource, Progress, UserNote,
};
pub use tabwire_protocol::policy::{Allowance, Endpoint, Pattern, PatternError, WriteLevel};
pub use tabwire_protocol::{
    CdpSessionId, ChooserId, DownloadId, ErrorKind, InstanceId, RpcError, SessionId, TabId,
};
