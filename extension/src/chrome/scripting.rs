//! The few functions that run inside pages, from `static/page/`, and the two ways to get them there.

use js_sys::Function;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabwire_protocol::{RpcError, TabId};
use wasm_bindgen::prelude::*;

use super::{Opaque, run};
use crate::state::pages::FrameId;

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
    HoldForeignFrames,
    DescribeInput,
    AppendFilePiece,
    DeliverFiles,
    LosesDraft,
    Divert,
    OpenHeldWindow,
    WrapForDiversion,
    IsInUse,
    WatchUser,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Injection {
    target: Value,
    func: Opaque,
    args: Vec<Value>,
    inject_immediately: bool,
}

#[derive(Deserialize)]
struct FrameResult<T> {
    result: Option<T>,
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
        self.inject_with(tab, Vec::new()).await
    }

    /// The same, with arguments.
    pub async fn inject_with(self, tab: TabId, args: Vec<Value>) -> Result<(), RpcError> {
        run("scripting.executeScript", (self.injection(tab, None, args),)).await
    }

    /// The same, for a question. Returns whether any frame says yes.
    pub async fn holds_anywhere(self, tab: TabId, argument: Value) -> Result<bool, RpcError> {
        Ok(self.run(tab, None, vec![argument]).await?.contains(&true))
    }

    /// Calls it as a content script, in one frame or else in all, and returns what it gave in each.
    pub async fn run<T: DeserializeOwned>(
        self,
        tab: TabId,
        frame: Option<FrameId>,
        args: Vec<Value>,
    ) -> Result<Vec<T>, RpcError> {
        let injection = self.injection(tab, frame, args);
        let frames: Vec<FrameResult<T>> =
            super::call("scripting.executeScript", (injection,)).await?;
        Ok(frames.into_iter().filter_map(|frame| frame.result).collect())
    }

    fn injection(self, tab: TabId, frame: Option<FrameId>, args: Vec<Value>) -> Injection {
        let target = match frame {
            Some(FrameId(frame)) => json!({ "tabId": tab, "frameIds": [frame] }),
            None => json!({ "tabId": tab, "allFrames": true }),
        };
        Injection { target, func: Opaque(self.function().into()), args, inject_immediately: true }
    }

    fn function(self) -> Function {
        let found = SCRIPTS.with(|scripts| js_sys::Reflect::get(scripts, &super::to_js(&self)));
        found.unwrap_or_default().unchecked_into()
    }
}
