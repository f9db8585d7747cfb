//! `chrome.runtime`, and the few globals that the worker needs.

use serde::Deserialize;
use wasm_bindgen::prelude::*;

use super::{failure, from_js, settle};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone, Debug, PartialEq)]
    pub type Port;
    #[wasm_bindgen(method, catch, js_name = postMessage)]
    pub fn post(port: &Port, message: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(method, getter = onMessage)]
    pub fn on_message(port: &Port) -> Event;
    #[wasm_bindgen(method, getter = onDisconnect)]
    pub fn on_disconnect(port: &Port) -> Event;
    #[wasm_bindgen(method, getter)]
    pub fn sender(port: &Port) -> JsValue;

    pub type Event;
    #[wasm_bindgen(method, js_name = addListener)]
    pub fn add_listener(event: &Event, listener: &JsValue);

    #[wasm_bindgen(catch, js_namespace = ["chrome", "runtime"], js_name = connectNative)]
    pub fn connect_native(name: &str) -> Result<Port, JsValue>;
    #[wasm_bindgen(js_namespace = ["chrome", "runtime"])]
    pub fn connect() -> Port;
    #[wasm_bindgen(js_namespace = ["chrome", "runtime"], js_name = getURL)]
    pub fn url(path: &str) -> String;
    #[wasm_bindgen(js_namespace = ["chrome", "runtime"])]
    pub fn reload();
    #[wasm_bindgen(js_namespace = ["chrome", "runtime"], js_name = getManifest)]
    fn manifest() -> JsValue;
    #[wasm_bindgen(thread_local_v2, js_namespace = chrome, js_name = runtime)]
    static RUNTIME: JsValue;

    #[wasm_bindgen(catch)]
    fn fetch(url: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(thread_local_v2, js_namespace = navigator, js_name = userAgent)]
    static USER_AGENT: JsValue;
    #[wasm_bindgen(catch, js_namespace = ["navigator", "userAgentData"], js_name = getHighEntropyValues)]
    fn client_hints(names: Vec<String>) -> Result<JsValue, JsValue>;
}

#[derive(Deserialize)]
struct Manifest {
    version: String,
}

/// A listener that is freed when JavaScript has let go of it.
pub fn listener(handle: impl FnMut(JsValue) + 'static) -> JsValue {
    Closure::<dyn FnMut(JsValue)>::new(handle).into_js_value()
}

/// Why a port closed. It is set only while the listener runs.
pub fn last_error() -> Option<String> {
    let error = RUNTIME.with(|runtime| js_sys::Reflect::get(runtime, &"lastError".into())).ok()?;
    error.is_object().then(|| failure(error).message().to_owned())
}

/// The manifest version of the code that runs.
pub fn running_build() -> String {
    from_js(manifest()).map(|manifest: Manifest| manifest.version).unwrap_or_default()
}

/// The manifest version in the extension's folder.
pub async fn build_on_disk() -> Option<String> {
    let response: web_sys::Response = settle(fetch(&url("manifest.json"))).await.ok()?.into();
    let manifest = settle(response.json().map(Into::into)).await.ok()?;
    from_js(manifest).map(|manifest: Manifest| manifest.version).ok()
}

pub fn user_agent() -> String {
    USER_AGENT.with(JsValue::as_string).unwrap_or_default()
}

pub async fn browser_version() -> Option<String> {
    const HINT: &str = "uaFullVersion";
    let hints = settle(client_hints(vec![HINT.to_owned()])).await.ok()?;
    js_sys::Reflect::get(&hints, &HINT.into()).ok()?.as_string()
}
