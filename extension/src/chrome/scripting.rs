//! The few functions that run inside pages, from `static/page/`, and the two ways to get them there.

use js_sys::Function;
use serde::Serialize;
use serde_json::{Value, json};
use tabwire_protocol::{RpcError, TabId};
use wasm_bindgen::prelude::*;

use super::{Opaque, run};

/// The isolated world of the scripts that go in through CDP.
pub const WORLD: &str = "tabwire";

#[wasm_bindgen(raw_module = "./page/index.js")]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_name = scripts)]
    static SCRIPTS: JsValue;
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Script {
    AnnounceAuthenticator,
    MoveCursor,
    SuppressLeavePrompt,
    Release,
    RemoveForeignFrames,
    DescribeInput,
    AppendFilePiece,
    DeliverFiles,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Injection {
    target: Value,
    func: Opaque,
    inject_immediately: bool,
}

impl Script {
    /// The function's source, for `Runtime.callFunctionOn`.
    pub fn declaration(self) -> String {
        self.function().to_string().into()
    }

    /// An expression that calls it with no arguments.
    pub fn call(self) -> String {
        format!("({})()", self.declaration())
    }

    /// Runs it in all frames of a tab, without the debugger. Chrome refuses this on `about:blank`.
    pub async fn inject(self, tab: TabId) -> Result<(), RpcError> {
        let target = json!({ "tabId": tab, "allFrames": true });
        let func = Opaque(self.function().into());
        run("scripting.executeScript", (Injection { target, func, inject_immediately: true },))
            .await
    }

    fn function(self) -> Function {
        let found = SCRIPTS.with(|scripts| js_sys::Reflect::get(scripts, &super::to_js(&self)));
        found.unwrap_or_default().unchecked_into()
    }
}
