//! The CDP commands that tabwire itself sends, and the events that it reads. Each declares only
//! the fields that tabwire uses, and a test checks them against npm's `devtools-protocol`.

mod error;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};

pub use self::error::{CdpError, ChromeError};

/// Ties a command's parameters to its name and its reply.
pub trait Command: Serialize {
    /// Such as `Page.navigate`.
    const METHOD: &'static str;
    /// What Chrome answers.
    type Reply: DeserializeOwned + 'static;
}

/// Ties an event's parameters to its name.
pub trait Event: DeserializeOwned {
    /// Such as `Page.frameNavigated`.
    const METHOD: &'static str;
}

/// A reply of which nothing is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Empty {}

impl<'de> Deserialize<'de> for Empty {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self {})
    }
}

macro_rules! object {
    ($(#[$attribute:meta])* $name:ident {
        $($(#[$on_field:meta])* $field:ident: $type:ty),* $(,)?
    }) => {
        #[serde_with::skip_serializing_none]
        #[derive(Clone, Debug, Default, PartialEq)]
        $(#[$attribute])*
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($(#[$on_field])* pub $field: $type),* }
    };
}

/// Declares one domain. A command is only written, unless it also derives `Deserialize`.
macro_rules! domain {
    (
        commands { $($(#[$on_command:meta])* $method:literal: $command:ident $params:tt => $reply:ty,)* }
        $(events { $($(#[$on_event:meta])* $event_method:literal: $event:ident $fields:tt,)* })?
        $(types { $($(#[$on_type:meta])* $type:ident $members:tt,)* })?
    ) => {
        $(
            object!(#[derive(serde::Serialize)] $(#[$on_command])* $command $params);
            impl super::Command for $command {
                const METHOD: &'static str = $method;
                type Reply = $reply;
            }
        )*
        $($(
            object!(#[derive(serde::Deserialize)] $(#[$on_event])* $event $fields);
            impl super::Event for $event {
                const METHOD: &'static str = $event_method;
            }
        )*)?
        $($(object!(#[derive(serde::Serialize, serde::Deserialize)] $(#[$on_type])* $type $members);)*)?

        #[cfg(test)]
        pub(super) fn check(protocol: &mut super::tests::Protocol) {
            $(protocol.command::<$command, $reply>($method);)*
            $($(protocol.event::<$event>($event_method);)*)?
        }
    };
}

macro_rules! domains {
    ($($domain:ident),*) => {
        $(pub mod $domain;)*

        #[cfg(test)]
        fn check_all(protocol: &mut tests::Protocol) {
            $($domain::check(protocol);)*
        }
    };
}

domains!(
    browser, dom, emulation, extensions, fetch, input, inspector, io, log, network, page, runtime,
    storage, target, tracing, webmcp
);

#[cfg(test)]
mod tests;
