//! The drawn cursor. It goes in through CDP, because content scripts cannot enter `about:blank`.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::methods::{MoveMouse, Timeout};
use tabwire_protocol::{RpcError, SessionId};

use super::debugger::{self, Use, world};
use crate::chrome::debugger::{at, send};
use crate::chrome::scripting::Script;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tree {
    frame_tree: Node,
}

#[derive(Deserialize)]
struct Node {
    frame: Frame,
}

#[derive(Deserialize)]
struct Frame {
    id: String,
}

pub async fn move_to(session: &SessionId, call: MoveMouse) -> Result<(), RpcError> {
    let tab = Use::begin(session, call.tab_id)?;
    let draw = async {
        drop(tab.ready().await?);
        let target = at(call.tab_id, None);
        let tree: Tree = send(&target, "Page.getFrameTree", json!({})).await?.read()?;
        let context = world::enter(&target, &tree.frame_tree.frame.id).await?;
        let options = json!({ "executionContextId": context });
        let arguments = [json!(call.x), json!(call.y)];
        let waits = call.wait_for_arrival.unwrap_or(true);
        world::call(&target, Script::MoveCursor, options, &arguments, waits).await.map(drop)
    };
    debugger::supervise(call.tab_id, Timeout::default(), draw).await
}
