//! Thin bindings to `chrome.*`. They decide nothing.

pub mod debugger;
mod promise;
pub mod runtime;
pub mod scripting;
pub mod storage;
pub mod tabs;
pub mod web_navigation;

use js_sys::{Array, Function, Reflect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tabwire_backend::{Payload, Runtime};
use tabwire_protocol::cdp::{ChromeError, Empty};
use tabwire_protocol::methods::AnyCall;
use tabwire_protocol::{ErrorKind, RpcError};
use wasm_bindgen::prelude::*;

use crate::time::Chrome;

const DEADLINE_MS: u32 = 8_000;

/// A JavaScript value that passes through without being read or rebuilt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Opaque(#[serde(with = "serde_wasm_bindgen::preserve")] pub JsValue);

impl Payload for Opaque {
    fn of(value: &impl Serialize) -> Self {
        Self(to_js(value))
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, RpcError> {
        from_js(self.0.clone())
    }

    fn decode(&self, method: &str) -> Option<Result<AnyCall<Self>, String>> {
        let decoded =
            AnyCall::decode(method, serde_wasm_bindgen::Deserializer::from(self.0.clone()));
        Some(decoded?.map_err(|cause| cause.to_string()))
    }
}

/// The options or the filter of an API that needs none.
pub const NO_OPTIONS: Empty = Empty {};

/// Calls the API at `path`, such as `tabs.get`, with a tuple of arguments.
pub async fn call<T: DeserializeOwned>(
    path: &str,
    arguments: impl Serialize,
) -> Result<T, RpcError> {
    let arguments: Array = to_js(&arguments).unchecked_into();
    let attempt = async || settle(invoke(path, &arguments)).await;
    // Chrome refuses to change tabs while the user is dragging one.
    let is_final = |outcome: &Result<JsValue, RpcError>| {
        !outcome.as_ref().is_err_and(|error| error.is(ChromeError::TabStripBusy))
    };
    let outcome =
        Chrome::timeout(DEADLINE_MS, Chrome::retry(DEADLINE_MS / 2, attempt, is_final)).await;
    from_js(outcome.ok_or_else(|| {
        RpcError::new(ErrorKind::Timeout, format!("Chrome did not answer chrome.{path} in time"))
    })??)
}

/// [`call`], for an API whose result is not needed.
pub async fn run(path: &str, arguments: impl Serialize) -> Result<(), RpcError> {
    call::<Opaque>(path, arguments).await.map(drop)
}

/// The ids of the session's request rules that are meant.
pub async fn request_rule_ids(is_meant: impl Fn(usize) -> bool) -> Result<Vec<usize>, RpcError> {
    #[derive(Deserialize)]
    struct Rule {
        id: usize,
    }
    let rules: Vec<Rule> = call("declarativeNetRequest.getSessionRules", [(); 0]).await?;
    Ok(rules.iter().map(|rule| rule.id).filter(|id| is_meant(*id)).collect())
}

/// Adds a listener to the event at `path`, for as long as this worker runs.
pub fn listen(path: &str, listener: &JsValue) -> Result<(), RpcError> {
    invoke(&format!("{path}.addListener"), &Array::of1(listener)).map(drop).map_err(failure)
}

/// Awaits what a JavaScript function returned or threw.
pub fn settle(
    returned: Result<JsValue, JsValue>,
) -> impl Future<Output = Result<JsValue, RpcError>> {
    let watched = returned.map(promise::watch);
    async { watched.map_err(failure)?.await.map_err(failure) }
}

pub fn to_js(value: &impl Serialize) -> JsValue {
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).unwrap_or_default()
}

pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T, RpcError> {
    serde_wasm_bindgen::from_value(value).map_err(|cause| {
        RpcError::new(ErrorKind::Browser, format!("Chrome sent something unexpected: {cause}"))
    })
}

pub fn failure(thrown: JsValue) -> RpcError {
    let message = Reflect::get(&thrown, &"message".into()).ok().and_then(|text| text.as_string());
    let message = message.or_else(|| thrown.as_string()).unwrap_or_else(|| "Chrome failed".into());
    let error = RpcError::new(ErrorKind::Browser, message);
    if error.is(ChromeError::NoTab) {
        RpcError::new(ErrorKind::NoSuchTab, error.message())
    } else {
        error
    }
}

/// A URL's origin, as Chrome spells it.
pub fn origin(url: &str) -> String {
    web_sys::Url::new(url).map(|url| url.origin()).unwrap_or_default()
}

/// Looks the API up each time, since some browsers lack some of them.
fn invoke(path: &str, arguments: &Array) -> Result<JsValue, JsValue> {
    let missing = || JsValue::from(format!("This browser has no chrome.{path}"));
    let mut owner = JsValue::UNDEFINED;
    let mut member = JsValue::from(js_sys::global());
    for name in ["chrome"].into_iter().chain(path.split('.')) {
        owner = member;
        member = Reflect::get(&owner, &name.into()).map_err(|_| missing())?;
    }
    member.dyn_ref::<Function>().ok_or_else(missing)?.apply(&owner, arguments)
}
