//! Requests that change something: how far a session may make them, and what became of one.

use serde::{Deserialize, Serialize};

use super::Endpoint;
use crate::RpcError;
use crate::methods::wire;

/// The header that marks what the gate adds: the redirect that lets a held request go, and the
/// answer to that request if the server itself has not redirected it.
pub const RELEASE_HEADER: &str = "tabwire-released";

/// What a session may send. The strictest is the least.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WriteLevel {
    /// Read only.
    Deny,
    /// Ask before changes.
    Ask,
    /// Full.
    Allow,
}

/// What became of a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "page", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WriteVerdict {
    /// It has left the browser.
    Sent,
    /// It waits for the user's answer.
    Held,
    /// It was not sent, and never will be.
    #[default]
    Stopped,
}

wire! {
    /// A request that changes something, or the opening of a WebSocket.
    #[derive(Default)]
    Write {
        /// Its HTTP method, or `WEBSOCKET`.
        pub method: String,
        /// Its URL, without the query, and with ids as `:id`.
        pub url: String,
        /// What became of it.
        pub verdict: WriteVerdict,
        /// Its endpoint, as `[policy] endpoints` and `restrictSession` take it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub endpoint: Option<String>,
        /// The answer's status, once there is one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub status: Option<u16>,
        /// Why it was not sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub reason: Option<String>,
        /// True if the page made it by itself, and no action is taken to have caused it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub background: Option<bool>,
        /// What an action's write holds, if it was not sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub fields: Option<Vec<WriteField>>,
    }

    /// A value in a write's query or body.
    #[derive(Default)]
    WriteField {
        /// Its name, or its path in JSON.
        pub name: String,
        /// Its text, a file's name, or `[hidden]` for a password or a token.
        pub value: String,
        /// True for a file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub file: Option<bool>,
    }

    /// An endpoint that a session may still write to.
    Allowance {
        /// Such as `POST https://example.com/orders/*`.
        #[cfg_attr(feature = "page", schemars(with = "String"))]
        pub endpoint: Endpoint,
        /// How many times.
        pub count: u32,
    }
}

impl Write {
    /// The `reason` after a no.
    pub const DECLINED: &str = "the user said no";
    /// The `reason` in a session that may send nothing.
    pub const READ_ONLY_SESSION: &str = "the session is read only";
    /// The `reason` on a site that may be sent nothing.
    pub const READ_ONLY_SITE: &str = "the user has made this site read only";

    /// Whether a no or a level stopped it, unlike a list of endpoints or a lack of an answer.
    pub fn is_refused(&self) -> bool {
        let reasons = [Self::DECLINED, Self::READ_ONLY_SESSION, Self::READ_ONLY_SITE];
        self.reason.as_ref().is_some_and(|reason| reasons.iter().any(|it| reason.contains(it)))
    }
}

/// What the gate tells the agent loop of a write. A held one is told of again when that ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteReport {
    /// The same each time.
    pub id: String,
    /// The request's id in CDP's `Network` events.
    pub network_id: Option<String>,
    /// With its whole URL, and with no secret of the session's masked.
    pub write: Write,
    /// Why it was not sent.
    pub refusal: Option<RpcError>,
}
