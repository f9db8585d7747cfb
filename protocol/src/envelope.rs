//! JSON-RPC 2.0 as it is spoken on the socket. Payloads stay the text that they came as.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::frame::{self, TooLarge};
use crate::json;
use crate::limits::{MAX_NAME_BYTES, MAX_NESTING};
use crate::{ErrorKind, RpcError};

/// A client's id for a request, exactly as the client spelled it.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestId(Box<str>);

impl RequestId {
    /// The id for an error about a request whose own id cannot be read.
    pub fn null() -> Self {
        Self("null".into())
    }

    /// The id in the first bytes of a request, if it is there whole.
    pub fn from_preview(preview: &[u8]) -> Option<Self> {
        let mut found = None;
        // This always fails in the end, as the text is cut off.
        let _ = serde_json::Deserializer::from_slice(preview).deserialize_map(FindId(&mut found));
        found
    }

    fn parse(raw: &RawValue) -> Option<Self> {
        let text = raw.get();
        let is_scalar = !text.starts_with(['{', '[', 't', 'f']);
        (is_scalar && text.len() <= MAX_NAME_BYTES).then(|| Self(text.into()))
    }
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

/// A well-formed request.
#[derive(Debug)]
pub struct Request<'a> {
    /// Absent when the client wants no reply.
    pub id: Option<RequestId>,
    /// The method's name.
    pub method: String,
    /// A JSON object.
    pub params: &'a RawValue,
}

/// A frame that is no request.
#[derive(Debug)]
pub struct Rejection {
    /// The id to send the error under.
    pub id: RequestId,
    /// What is wrong with the frame.
    pub error: RpcError,
}

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(default, borrow, deserialize_with = "present")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl<'a> Request<'a> {
    /// Reads the body of a frame from a client.
    pub fn parse(body: &'a [u8]) -> Result<Self, Rejection> {
        let anonymous = |error| Rejection { id: RequestId::null(), error };
        let (text, fields) = parse_fields(body).map_err(anonymous)?;
        let bad_id = || {
            let rule = format!("null, a number or a string of at most {MAX_NAME_BYTES} bytes");
            anonymous(invalid_request(format!("id must be {rule}")))
        };
        let id = fields.id.map(|raw| RequestId::parse(raw).ok_or_else(bad_id)).transpose()?;
        let reject = |error| Rejection { id: id.clone().unwrap_or_else(RequestId::null), error };

        let method = fields
            .method
            .filter(|raw| raw.get().len() <= MAX_NAME_BYTES)
            .and_then(|raw| json::from_str_lossy(raw.get()).ok())
            .ok_or_else(|| {
                reject(invalid_request("method must be a method's name, as a string"))
            })?;
        if json::is_nested_deeper_than(text, MAX_NESTING) {
            let problem = format!("JSON is nested more than {MAX_NESTING} levels deep");
            return Err(reject(invalid_request(problem)));
        }
        let params = fields
            .params
            .or_else(|| serde_json::from_str("{}").ok())
            .filter(|params| params.get().starts_with('{'))
            .ok_or_else(|| reject(RpcError::invalid_params("params must be a JSON object")))?;
        Ok(Self { id, method, params })
    }
}

/// Frames the reply to a request. A result past the message limit becomes an error.
pub fn reply(id: &RequestId, outcome: Result<&str, &RpcError>) -> Vec<u8> {
    let with = |key: &str, value: &str| {
        encode(&[r#"{"jsonrpc":"2.0","id":"#, &id.0, ",\"", key, "\":", value, "}"])
    };
    let failure = |error: &RpcError| with("error", &json::to_text(error));
    outcome
        .map_or_else(failure, |result| with("result", result))
        .or_else(|_| failure(&RpcError::message_too_large()))
        .unwrap_or_default()
}

/// Frames a notification. It has no `id` key, as existing clients take any `id` for a reply.
pub fn notification(method: &str, params: &str) -> Result<Vec<u8>, TooLarge> {
    encode(&[
        r#"{"jsonrpc":"2.0","method":"#,
        &json::to_text(&method),
        r#","params":"#,
        params,
        "}",
    ])
}

fn encode<const N: usize>(parts: &[&str; N]) -> Result<Vec<u8>, TooLarge> {
    frame::encode(&parts.map(str::as_bytes))
}

fn parse_fields(body: &[u8]) -> Result<(&str, Fields<'_>), RpcError> {
    let parse_error = |cause| RpcError::new(ErrorKind::ParseError, format!("Parse error: {cause}"));
    let text = str::from_utf8(body).map_err(|cause| parse_error(cause.to_string()))?;
    let fields = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map(Some)
    } else {
        serde_json::from_str::<IgnoredAny>(text).map(|_| None)
    };
    match fields {
        Ok(Some(fields)) => Ok((text, fields)),
        Ok(None) => Err(invalid_request("a frame must hold one JSON object")),
        Err(cause) if cause.is_data() => Err(invalid_request(cause)),
        Err(cause) => Err(parse_error(cause.to_string())),
    }
}

fn invalid_request(problem: impl fmt::Display) -> RpcError {
    RpcError::new(ErrorKind::InvalidRequest, format!("Invalid request: {problem}"))
}

/// Reads a member that is there as `Some`, even if it is `null`.
pub fn present<'de, D: Deserializer<'de>>(json: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

struct FindId<'a>(&'a mut Option<RequestId>);

impl<'de> Visitor<'de> for FindId<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a request")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some((key, value)) = members.next_entry::<&str, &RawValue>()? {
            if key == "id" {
                // Only a key that follows shows that a number was not cut short.
                members.next_key::<IgnoredAny>()?;
                *self.0 = RequestId::parse(value);
                break;
            }
        }
        Ok(())
    }
}
