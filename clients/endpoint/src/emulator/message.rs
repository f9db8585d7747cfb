//! CDP as it is spoken on the WebSocket. Payloads stay the text that they came as.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tabwire_protocol::cdp::target::TargetInfo;
use tabwire_protocol::limits::MAX_NAME_BYTES;
use tabwire_protocol::{ErrorKind, RpcError, TargetId, json};

use super::ClientId;
use super::sessions::SessionKey;

/// Empty parameters, or an empty result.
pub const NOTHING: &str = "{}";

/// A result that the emulator gives in the browser's place: an object with this one field.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    BrowserContextId(String),
    BrowserContextIds(Vec<String>),
    SessionId(SessionKey),
    Success(bool),
    TargetId(TargetId),
    TargetInfos(Vec<TargetInfo>),
    #[serde(untagged)]
    Empty {},
}

/// Who waits for a reply.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub client: ClientId,
    pub session: SessionKey,
    names_session: bool,
    id: i64,
}

impl Caller {
    pub fn reply(&self, key: &str, value: &str) -> String {
        let session = session_member(self.names_session.then_some(self.session));
        format!(r#"{{"id":{},"{key}":{value}{session}}}"#, self.id)
    }
}

pub fn event(session: Option<SessionKey>, method: &str, params: &str) -> String {
    let (method, session) = (json::to_text(&method), session_member(session));
    format!(r#"{{"method":{method},"params":{params}{session}}}"#)
}

fn session_member(session: Option<SessionKey>) -> String {
    session.map(|key| format!(r#","sessionId":"{key}""#)).unwrap_or_default()
}

#[derive(Debug)]
pub struct Command<'a> {
    pub caller: Caller,
    pub method: String,
    /// A JSON object.
    pub params: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    session_id: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl<'a> Command<'a> {
    /// The error is the reply to a message that is no command.
    pub fn parse(text: &'a str, client: ClientId, root: SessionKey) -> Result<Self, String> {
        let anonymous = |failure: Failure| json!({ "error": failure }).to_string();
        let fields: Fields<'_> = serde_json::from_str(text).map_err(|cause| {
            anonymous(Failure::new(-32700, format!("Message must be a JSON object: {cause}")))
        })?;
        let id = member(fields.id)
            .ok_or_else(|| anonymous(Failure::new(-32600, "Message must have an integer 'id'")))?;
        let reject = |failure: Failure| json!({ "id": id, "error": failure }).to_string();
        let named = fields.session_id.filter(|raw| raw.get() != r#""""#);
        let session = match named {
            Some(_) => member(named).ok_or_else(|| reject(Failure::no_session()))?,
            None => root,
        };
        let caller = Caller { client, session, names_session: named.is_some(), id };
        let invalid = |rule| caller.reply("error", &json::to_text(&Failure::new(-32600, rule)));
        let method = member(fields.method.filter(|raw| raw.get().len() <= MAX_NAME_BYTES))
            .ok_or_else(|| invalid("Message must have a command's name in 'method'"))?;
        let params = fields.params.map_or(NOTHING, RawValue::get);
        if !params.starts_with('{') {
            return Err(invalid("Message may only have an object in 'params'"));
        }
        Ok(Self { caller, method, params })
    }

    pub fn domain(&self) -> &str {
        domain_of(&self.method)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        json::from_str_lossy(self.params)
            .map_err(|cause| Failure::invalid(format!("Invalid parameters: {cause}")))
    }
}

fn member<T: DeserializeOwned>(raw: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

pub fn domain_of(method: &str) -> &str {
    method.split_once('.').map_or(method, |(domain, _)| domain)
}

/// A CDP error. Where Chrome has words for one, they are used, since clients compare them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<String>,
}

impl Failure {
    fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn refused(reason: impl AsRef<str>) -> Self {
        Self::new(-32000, format!("tabwire: {}", reason.as_ref()))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(-32602, message)
    }

    pub fn unknown(method: &str) -> Self {
        let reason = "tabwire reaches the browser through its tabs, and cannot offer it here";
        Self::new(-32601, format!("'{method}' wasn't found: {reason}"))
    }

    pub fn no_session() -> Self {
        Self::new(-32001, "Session with given id not found.")
    }

    pub fn no_target() -> Self {
        Self::invalid("No target with given id found")
    }
}

impl From<&RpcError> for Failure {
    fn from(error: &RpcError) -> Self {
        let from_chrome = Some(error.message()).filter(|_| error.kind() == ErrorKind::Cdp);
        from_chrome.and_then(super::read).unwrap_or_else(|| Self {
            data: Some(error.kind().to_string()),
            ..Self::refused(error.to_string())
        })
    }
}
