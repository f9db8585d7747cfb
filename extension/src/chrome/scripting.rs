//! The functions from `static/page/`, and `chrome.scripting`, which runs them without the debugger.

use js_sys::Function;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tabwire_backend::state::pages::FrameId;
use tabwire_protocol::{RpcError, TabId};
use wasm_bindgen::prelude::*;

use super::Opaque;

#[wasm_bindgen(raw_module = "./page/index.js")]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_name = scripts)]
    static SCRIPTS: JsValue;
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ContentScript {
    Release,
    Signal,
    HoldForeignFrames,
    InspectDraft,
    Divert,
    OpenHeldWindow,
    WrapForDiversion,
    IsInUse,
    WatchUser,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Injection<A> {
    target: InjectionTarget,
    func: Opaque,
    args: [A; 1],
    inject_immediately: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InjectionTarget {
    tab_id: TabId,
    all_frames: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame_ids: Option<[i32; 1]>,
}

#[derive(Deserialize)]
struct FrameResult<T> {
    result: Option<T>,
}

impl ContentScript {
    /// The function's source, for CDP.
    pub fn source(self) -> String {
        self.function().to_string().into()
    }

    /// Calls it in one frame or else in all, and returns what it gave in each. Chrome refuses this
    /// on `about:blank`.
    pub async fn run<T: DeserializeOwned>(
        self,
        tab_id: TabId,
        frame: Option<FrameId>,
        argument: impl Serialize,
    ) -> Result<Vec<T>, RpcError> {
        let target = InjectionTarget {
            tab_id,
            all_frames: frame.is_none(),
            frame_ids: frame.map(|frame| [frame.0]),
        };
        let func = Opaque(self.function().into());
        let injection = Injection { target, func, args: [argument], inject_immediately: true };
        let frames: Vec<FrameResult<T>> =
            super::call("scripting.executeScript", (injection,)).await?;
        Ok(frames.into_iter().filter_map(|frame| frame.result).collect())
    }

    /// Calls it in all frames. It fails only where no script could enter, which needs nothing.
    pub async fn inject(self, tab: TabId, argument: &str) {
        let _ = self.run::<Opaque>(tab, None, argument).await;
    }

    fn function(self) -> Function {
        let found = SCRIPTS.with(|scripts| js_sys::Reflect::get(scripts, &super::to_js(&self)));
        found.unwrap_or_default().unchecked_into()
    }
}
