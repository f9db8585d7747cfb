//! Tells our script what it cannot see: closed shadow roots, and listeners for the pointer.

use std::collections::HashSet;
use std::rc::Rc;

use futures_util::future::{join, join_all};
use serde_json::{Value, json};

use crate::document::{Document, classify};
use crate::error::Result;
use crate::page::Page;

const LISTENERS_IN_SHADOWS: &str = include_str!(concat!(env!("OUT_DIR"), "/listeners.js"));

const POINTER_EVENTS: [&str; 6] =
    ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];

const MAX_SHADOW_DEPTH: usize = 12;
const MAX_CLOSED_ROOTS: usize = 500;
const MAX_NEW_LISTENERS: usize = 5000;

/// How many nodes are resolved at once, so that one page does not crowd out other calls.
const RESOLVED_TOGETHER: usize = 200;

/// What a document's script has been told, as CDP's backend node ids.
#[derive(Debug, Default)]
pub struct Discovered {
    root: Option<i64>,
    closed_roots: Vec<i64>,
    listening: HashSet<i64>,
}

/// Makes Chrome describe the nodes that a script returns, shadow roots included.
fn describing_nodes() -> Value {
    json!({ "serializationOptions": {
        "serialization": "deep",
        "maxDepth": 2,
        "additionalParameters": { "includeShadowTree": "all", "maxNodeDepth": 0 },
    } })
}

fn described_nodes(array: &Value) -> impl Iterator<Item = &Value> {
    array["deepSerializedValue"]["value"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|node| &node["value"])
}

impl Page<'_> {
    pub async fn discover(&self, document: &Rc<Document>) -> Result<()> {
        let group = uuid::Uuid::new_v4().to_string();
        let discovering = async {
            let in_shadows = async {
                self.discover_closed_roots(document).await?;
                self.listeners_in_shadows(document, &group).await
            };
            let (in_shadows, in_light) =
                join(in_shadows, self.listeners_in_light(document, &group)).await;
            let listening: HashSet<_> = in_light?.into_iter().chain(in_shadows?).collect();
            let known = std::mem::take(&mut document.discovered.borrow_mut().listening);
            let new: Vec<_> =
                listening.difference(&known).copied().take(MAX_NEW_LISTENERS).collect();
            self.teach(document, &new).await?;
            document.discovered.borrow_mut().listening =
                listening.intersection(&known).copied().chain(new).collect();
            Ok(())
        };
        let outcome = discovering.await;
        self.release_group(document, &group);
        outcome
    }

    async fn discover_closed_roots(&self, document: &Rc<Document>) -> Result<()> {
        for _ in 0..MAX_SHADOW_DEPTH {
            let suspects =
                self.call_member(document, "suspects", json!([]), describing_nodes()).await?;
            self.release(document, &suspects["objectId"]);
            let roots = described_nodes(&suspects).map(|host| &host["shadowRoot"]["value"]);
            let closed: Vec<_> = roots
                .filter(|root| root["mode"] == "closed")
                .filter_map(|root| root["backendNodeId"].as_i64())
                .collect();
            if closed.is_empty() {
                break;
            }
            self.teach(document, &closed).await?;
            let known = &mut document.discovered.borrow_mut().closed_roots;
            known.extend(closed);
            known.drain(..known.len().saturating_sub(MAX_CLOSED_ROOTS));
        }
        Ok(())
    }

    /// `pierce` would cover shadow trees too, but now and then it crashes the renderer.
    async fn listeners_in_light(&self, document: &Rc<Document>, group: &str) -> Result<Vec<i64>> {
        let mut root = document.discovered.borrow().root;
        if root.is_none() {
            let mut params = describing_nodes();
            params["objectGroup"] = json!(group);
            let found = self.call_in(document, "() => [document]", json!([]), params).await?;
            root = described_nodes(&found).find_map(|root| root["backendNodeId"].as_i64());
            document.discovered.borrow_mut().root = root;
        }
        // With no group, Chrome spares itself an object for each listener.
        let in_page = self
            .send_in(document, "DOM.resolveNode", json!({ "backendNodeId": root }))
            .await
            .map_err(classify)?;
        let object = &in_page["object"]["objectId"];
        let found = self.send_in(
            document,
            "DOMDebugger.getEventListeners",
            json!({ "objectId": object, "depth": -1 }),
        );
        self.release(document, object);
        let found = found.await.map_err(classify)?;
        let listeners = found["listeners"].as_array().into_iter().flatten();
        let for_pointer = listeners
            .filter(|listener| POINTER_EVENTS.iter().any(|kind| listener["type"] == *kind));
        Ok(for_pointer.filter_map(|listener| listener["backendNodeId"].as_i64()).collect())
    }

    async fn listeners_in_shadows(&self, document: &Rc<Document>, group: &str) -> Result<Vec<i64>> {
        // The console's functions are to be had only in the outermost frame of a CDP session.
        let is_outermost =
            document.owner.is_none() || self.journal().children.contains_key(&document.frame);
        if !is_outermost || !self.run::<bool>(document, "hasShadows", json!({})).await? {
            return Ok(Vec::new());
        }
        let params = json!({ "expression": "getEventListeners", "includeCommandLineAPI": true, "objectGroup": group });
        let lister = self.send_in(document, "Runtime.evaluate", params);
        let resolve = |root: &i64| {
            self.send_in(
                document,
                "DOM.resolveNode",
                json!({ "backendNodeId": root, "objectGroup": group }),
            )
        };
        let roots = join_all(document.discovered.borrow().closed_roots.iter().map(resolve));
        let roots = roots
            .await
            .into_iter()
            .flatten()
            .map(|root| json!({ "objectId": root["object"]["objectId"] }));
        let mut call = describing_nodes();
        call["functionDeclaration"] = json!(LISTENERS_IN_SHADOWS);
        call["objectId"] = lister.await.map_err(classify)?["result"]["objectId"].take();
        call["arguments"] = [json!({ "value": POINTER_EVENTS })].into_iter().chain(roots).collect();
        // A page that has broken what this needs only hides its own listeners.
        let found =
            self.send_in(document, "Runtime.callFunctionOn", call).await.unwrap_or_default();
        Ok(described_nodes(&found["result"])
            .filter_map(|node| node["backendNodeId"].as_i64())
            .collect())
    }

    async fn teach(&self, document: &Rc<Document>, nodes: &[i64]) -> Result<()> {
        for nodes in nodes.chunks(RESOLVED_TOGETHER) {
            let group = uuid::Uuid::new_v4().to_string();
            let objects =
                join_all(nodes.iter().map(|node| self.resolve_node(document, *node, Some(&group))))
                    .await;
            // A node may have gone meanwhile.
            let objects = objects.into_iter().flatten().filter(Value::is_string);
            let arguments = objects.map(|object| json!({ "objectId": object })).collect();
            let taught = self.call_member(document, "learn", arguments, json!({})).await;
            self.release_group(document, &group);
            taught?;
        }
        Ok(())
    }

    fn release_group(&self, document: &Document, group: &str) {
        drop(self.send_in(document, "Runtime.releaseObjectGroup", json!({ "objectGroup": group })));
    }
}
