//! The method table. Each method is one row: its name, parameters, result, help and [`Facts`].

mod cdp;
mod check;
mod clipboard;
mod contexts;
pub(crate) mod facts;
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
pub use self::facts::{Access, Backends, Facts, SessionUse, facts};
pub use self::files::*;
pub use self::secrets::*;
pub use self::sessions::*;
pub use self::settings::*;
pub use self::tabs::*;
use crate::RpcError;
use crate::arguments::FileArgument;
use crate::policy::Hook;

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
    ($(
        #[doc = $help:literal] $name:literal: $params:ident $(<$payload:ident>)? => $output:ty,
        $access:ident, $backends:ident, $session:expr, $approval:expr, $on_disconnect:ident,
        $unknown:ident, $files:expr;
    )*) => {
        /// A call of any method. `P` is the form of an opaque CDP payload.
        #[derive(Debug)]
        pub enum AnyCall<P> {
            $(#[doc = $help] $params($params $(<$payload>)?),)*
        }

        /// Every method.
        pub const METHODS: &[Facts] = {
            use self::facts::{Approval::*, OnDisconnect::*, SessionUse::*, UnknownArguments::*};
            use crate::arguments::FileArgument::*;
            #[cfg(feature = "page")]
            type P = serde_json::Map<String, Value>;
            &[$(Facts {
                name: $name,
                help: $help.trim_ascii(),
                #[cfg(feature = "page")]
                arguments: <$params $(<$payload>)? as schemars::JsonSchema>::json_schema,
                #[cfg(feature = "page")]
                result: schemars::SchemaGenerator::subschema_for::<$output>,
                access: Access::$access,
                backends: Backends::$backends,
                session: $session,
                approval: if let Asks(hook) = $approval { Some(hook) } else { None },
                may_ask_user: !matches!($approval, NeverAsks),
                ends_with_client: matches!($on_disconnect, Cancels),
                is_lenient: matches!($unknown, Lenient),
                files: &$files,
            },)*]
        };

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

const SETS_SECRETS: SessionUse = SessionUse::Sets {
    refusal: "Only the user can set this session's secrets",
    flag: "--secrets-file",
};
const SETS_SETTINGS: SessionUse = SessionUse::Sets {
    refusal: "Only the user can change this session's settings",
    flag: "--settings-file",
};

const SETTINGS_FILES: [FileArgument; 4] = [
    FileArgument::OfBrowser("/settings/downloadsDir"),
    FileArgument::OfBrowser("/settings/harPath"),
    FileArgument::OfBrowser("/settings/tracePath"),
    FileArgument::OfBrowser("/settings/recordingDir"),
];

// Access, back ends, use of the session, approval, on disconnect, unknown arguments, files.
methods! {
    /// Checks the whole link: the extension answers.
    "ping": Ping => String,
        Always, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Describes the extension and its profile.
    "getInfo": GetInfo => Info,
        Always, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Opens a blank background tab in the session.
    "createTab": CreateTab => Tab,
        Active, Both, Opens, NeverAsks, Finishes, Lenient, [];
    /// Lists the session's tabs.
    "getTabs": GetTabs => Vec<Tab>,
        Active, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Lists all tabs, most recently used first.
    "getUserTabs": GetUserTabs => Vec<UserTab>,
        Active, Extension, Uses, NeverAsks, Finishes, Lenient, [];
    /// Searches the browsing history, newest first.
    "getUserHistory": GetUserHistory => Vec<HistoryEntry>,
        Active, Extension, Uses, Asks(Hook::History), Finishes, Lenient, [];
    /// Takes one of the user's tabs into the session.
    "claimUserTab": ClaimUserTab => Tab,
        Active, Extension, Opens, MayAsk, Finishes, Lenient, [];
    /// Ends the work: closes, releases, hands off or delivers each of the session's tabs.
    "finalizeTabs": FinalizeTabs => Finalized,
        Finalize, Both, Closes, NeverAsks, Finishes, Lenient, [];
    /// Sets the title of the session's tab group.
    "nameSession": NameSession => Done,
        Active, Both, Opens, NeverAsks, Finishes, Lenient, [];
    /// Registers the values that `<secret>name</secret>` stands for, and masks them from then on.
    "setSecrets": SetSecrets => Done,
        Active, Host, SETS_SECRETS, NeverAsks, Finishes, Strict, [];
    /// Replaces the settings of the session's tabs, and saves what the earlier ones recorded.
    "configureSession": ConfigureSession => Configured,
        Active, Host, SETS_SETTINGS, NeverAsks, Finishes, Strict, SETTINGS_FILES;
    /// Attaches the debugger to a tab.
    "attach": Attach => Done,
        Active, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Detaches the debugger from a tab.
    "detach": Detach => Done,
        Release, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Sends one CDP command to a tab or to one of its frames.
    "executeCdp": ExecuteCdp<P> => Value,
        Active, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Moves a drawn cursor. It sends no input.
    "moveMouse": MoveMouse => Done,
        Active, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Returns the file chooser that a tab has opened, or waits for one.
    "waitForFileChooser": WaitForFileChooser => FileChooser,
        Active, Both, Uses, NeverAsks, Cancels, Lenient, [];
    /// Answers a file chooser.
    "setFileChooserFiles": SetFileChooserFiles => Done,
        Active, Both, Uses, MayAsk, Cancels, Lenient, [Upload("/files")];
    /// Returns the oldest download of a tab that has not been handed out, or waits for one.
    "waitForDownload": WaitForDownload => Download,
        Active, Both, Uses, NeverAsks, Cancels, Lenient, [];
    /// Waits for a download to end, and returns where it is.
    "downloadPath": DownloadPath => SavedFile,
        Active, Both, Uses, NeverAsks, Cancels, Lenient, [];
    /// Reads the clipboard as text.
    "readClipboardText": ReadClipboardText => ClipboardText,
        Active, Extension, Uses, Asks(Hook::Clipboard), Finishes, Lenient, [];
    /// Puts text on the clipboard.
    "writeClipboardText": WriteClipboardText => Done,
        Active, Extension, Uses, MayAsk, Finishes, Lenient, [];
    /// Reads the clipboard in all its formats.
    "readClipboard": ReadClipboard => ClipboardItems,
        Active, Extension, Uses, Asks(Hook::Clipboard), Finishes, Lenient, [];
    /// Puts text, HTML or a PNG image on the clipboard.
    "writeClipboard": WriteClipboard => Done,
        Active, Extension, Uses, MayAsk, Finishes, Lenient, [];
    /// Detaches from all of the session's tabs, and leaves them open.
    "turnEnded": TurnEnded => Done,
        Release, Both, Uses, NeverAsks, Finishes, Lenient, [];
    /// Rules sites or writes out for this session, beyond the user's policy, or makes it a model's. Only the list of `endpoints` can be replaced or removed later.
    "restrictSession": RestrictSession => Done,
        Release, Both, Uses, NeverAsks, Finishes, Strict, [];
    /// Gives the session a browser context of its own.
    "isolateSession": IsolateSession => Done,
        Active, Cdp, Opens, NeverAsks, Finishes, Strict, [OfBrowser("/cookiesFile")];
    /// Closes the tabs of a session's isolated context, and forgets all that they stored.
    "resetContext": ResetContext => Done,
        Active, Cdp, Uses, NeverAsks, Finishes, Strict, [];
    /// Lists all sessions.
    "listSessions": ListSessions => Vec<SessionSummary>,
        Always, Both, Uses, NeverAsks, Finishes, Strict, [];
    /// Always fails, naming the command.
    "executeUnhandledCommand": ExecuteUnhandledCommand => Done,
        Active, Extension, Uses, NeverAsks, Finishes, Lenient, [];
}

/// The result of a method that returns no value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema))]
pub struct Done {}

/// A `timeoutMs`. Anything but a positive number means ten seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema), schemars(inline, with = "f64"))]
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

/// Declares structs that cross the wire, with their fields in camel case.
macro_rules! wire {
    ($($(#[$attribute:meta])* $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "page", derive(schemars::JsonSchema))]
        #[serde(rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name { $($fields)* }
    )*};
}
pub(crate) use wire;

/// Declares the parameters of methods.
macro_rules! params {
    ($($(#[$attribute:meta])* $name:ident $fields:tt)*) => {$($crate::methods::wire! {
        #[doc = concat!("The parameters of [`AnyCall::", stringify!($name), "`](super::AnyCall::", stringify!($name), ").")]
        $(#[$attribute])*
        $name $fields
    })*};
}
use params;
