//! The method table. Each method is declared once: its name, parameters, result and help.

mod cdp;
mod check;
mod clipboard;
mod contexts;
mod files;
mod names;
mod secrets;
mod sessions;
mod settings;
mod tabs;

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::cdp::*;
pub use self::check::{AnyObject, Checked, check, named_session};
pub use self::clipboard::*;
pub use self::contexts::*;
pub use self::files::*;
pub use self::secrets::*;
pub use self::sessions::*;
pub use self::settings::*;
pub use self::tabs::*;
use crate::RpcError;

/// Ties a method's parameters to its name and its result.
pub trait Method {
    /// The `method` on the wire.
    const NAME: &'static str;
    /// The `result` on the wire.
    type Output: DeserializeOwned;
}

/// What parameters must satisfy beyond their types.
trait Rules {
    /// What to say, after the method's name, about a field that is missing or of the wrong type.
    /// `{}` stands for the parser's own complaint.
    const COMPLAINTS: &'static [(&'static str, &'static str)] = &[];

    fn validate(&self) -> Result<(), RpcError> {
        Ok(())
    }
}

macro_rules! methods {
    ($(#[doc = $help:literal] $name:literal: $params:ident $(<$payload:ident>)? => $output:ty,)*) => {
        /// A call of any method. `P` is the form of an opaque CDP payload.
        #[derive(Debug)]
        pub enum AnyCall<P> {
            $(#[doc = $help] $params($params $(<$payload>)?),)*
        }

        /// Every method's name and help.
        pub const METHODS: &[(&str, &str)] = &[$(($name, $help.trim_ascii()),)*];

        $(impl $(<$payload>)? Method for $params $(<$payload>)? {
            const NAME: &'static str = $name;
            type Output = $output;
        })*

        impl<'de, P: Deserialize<'de>> AnyCall<P> {
            /// Reads the parameters of `method`. `None` means that there is no such method.
            pub fn decode<D: Deserializer<'de>>(method: &str, params: D) -> Option<Result<Self, D::Error>> {
                match method {
                    $($name => Some(Deserialize::deserialize(params).map(Self::$params)),)*
                    _ => None,
                }
            }

            fn validate(&self) -> Result<(), RpcError> {
                match self {
                    $(Self::$params(params) => params.validate(),)*
                }
            }

            fn complaints(method: &str) -> &'static [(&'static str, &'static str)] {
                match method {
                    $($name => <$params $(<$payload>)?>::COMPLAINTS,)*
                    _ => &[],
                }
            }
        }
    };
}

methods! {
    /// Checks the whole link: the extension answers.
    "ping": Ping => String,
    /// Describes the extension and its profile.
    "getInfo": GetInfo => Info,
    /// Opens a blank background tab in the session.
    "createTab": CreateTab => Tab,
    /// Lists the session's tabs.
    "getTabs": GetTabs => Vec<Tab>,
    /// Lists all tabs, most recently used first.
    "getUserTabs": GetUserTabs => Vec<UserTab>,
    /// Searches the browsing history, newest first.
    "getUserHistory": GetUserHistory => Vec<HistoryEntry>,
    /// Takes one of the user's tabs into the session.
    "claimUserTab": ClaimUserTab => Tab,
    /// Ends the work: closes, releases, hands off or delivers each of the session's tabs.
    "finalizeTabs": FinalizeTabs => Finalized,
    /// Sets the title of the session's tab group.
    "nameSession": NameSession => Done,
    /// Registers the values that `<secret>name</secret>` stands for, and masks them from then on.
    "setSecrets": SetSecrets => Done,
    /// Replaces the settings of the session's tabs, and saves what the earlier ones recorded.
    "configureSession": ConfigureSession => Configured,
    /// Attaches the debugger to a tab.
    "attach": Attach => Done,
    /// Detaches the debugger from a tab.
    "detach": Detach => Done,
    /// Sends one CDP command to a tab or to one of its frames.
    "executeCdp": ExecuteCdp<P> => Value,
    /// Moves a drawn cursor. It sends no input.
    "moveMouse": MoveMouse => Done,
    /// Returns the file chooser that a tab has opened, or waits for one.
    "waitForFileChooser": WaitForFileChooser => FileChooser,
    /// Answers a file chooser.
    "setFileChooserFiles": SetFileChooserFiles => Done,
    /// Returns the oldest download of a tab that has not been handed out, or waits for one.
    "waitForDownload": WaitForDownload => Download,
    /// Waits for a download to end, and returns where it is.
    "downloadPath": DownloadPath => SavedFile,
    /// Reads the clipboard as text.
    "readClipboardText": ReadClipboardText => ClipboardText,
    /// Puts text on the clipboard.
    "writeClipboardText": WriteClipboardText => Done,
    /// Reads the clipboard in all its formats.
    "readClipboard": ReadClipboard => ClipboardItems,
    /// Puts text, HTML or a PNG image on the clipboard.
    "writeClipboard": WriteClipboard => Done,
    /// Detaches from all of the session's tabs, and leaves them open.
    "turnEnded": TurnEnded => Done,
    /// Rules sites out for this session, beyond the user's policy, or makes it a model's. It cannot be undone.
    "restrictSession": RestrictSession => Done,
    /// Gives the session a browser context of its own. It needs `tabwire connect`.
    "isolateSession": IsolateSession => Done,
    /// Closes the tabs of a session's isolated context, and forgets all that they stored.
    "resetContext": ResetContext => Done,
    /// Lists all sessions.
    "listSessions": ListSessions => Vec<SessionSummary>,
    /// Always fails, naming the command.
    "executeUnhandledCommand": ExecuteUnhandledCommand => Done,
}

/// The result of a method that returns no value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Done {}

/// A `timeoutMs`. Anything but a positive number means ten seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Value")]
pub struct Timeout(u32);

impl Timeout {
    /// JavaScript fires a longer timer at once.
    const LONGEST_MS: f64 = i32::MAX as f64;

    /// The length in milliseconds.
    pub fn millis(self) -> u32 {
        self.0
    }

    fn from_millis(millis: f64) -> Self {
        Self(millis.ceil().clamp(1.0, Self::LONGEST_MS) as u32)
    }
}

impl Default for Timeout {
    fn default() -> Self {
        Self(10_000)
    }
}

impl From<Value> for Timeout {
    fn from(value: Value) -> Self {
        value.as_f64().filter(|millis| *millis > 0.0).map(Self::from_millis).unwrap_or_default()
    }
}

impl From<Duration> for Timeout {
    fn from(duration: Duration) -> Self {
        Self::from_millis(duration.as_micros() as f64 / 1000.0)
    }
}

/// Declares parameter structs, with their fields in camel case on the wire.
macro_rules! params {
    ($($name:ident { $($fields:tt)* })*) => {$(
        #[doc = concat!("The parameters of [`AnyCall::", stringify!($name), "`](super::AnyCall::", stringify!($name), ").")]
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($fields)* }
    )*};
}
use params;
