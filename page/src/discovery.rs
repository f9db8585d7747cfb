//! Tells our script what it cannot see: closed shadow roots, and listeners for the pointer.

use std::collections::HashSet;
use std::rc::Rc;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::document::Document;
use crate::error::Result;
use crate::page::Page;

const POINTER_EVENTS: [&str; 6] =
    ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];

const ELEMENT_NODE: u8 = 1;

const MAX_SHADOW_DEPTH: usize = 12;
const MAX_KNOWN_LISTENERS: usize = 50_000;
const MAX_NEW_LISTENERS: usize = 5000;

/// How many nodes are resolved at once, so that one page does not crowd out other calls.
const RESOLVED_TOGETHER: usize = 200;

/// What a document's script has been told, as CDP's backend node ids.
#[derive(Debug, Default)]
pub struct Discovered {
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
        let trees = self.discover_closed_roots(document).await?;
        let mut listening = HashSet::new();
        for trees in trees.chunks(RESOLVED_TOGETHER / 2) {
            for found in join_all(trees.iter().map(|tree| self.listening_in(document, *tree))).await
            {
                // A shadow tree may have gone meanwhile.
                listening.extend(found.unwrap_or_default());
            }
        }
        let new: Vec<_> = listening
            .difference(&document.discovered.borrow().listening)
            .copied()
            .take(MAX_NEW_LISTENERS)
            .collect();
        self.teach(document, &new).await?;
        let known = &mut document.discovered.borrow_mut().listening;
        if known.len() > MAX_KNOWN_LISTENERS {
            known.retain(|node| listening.contains(node));
        }
        known.extend(new);
        Ok(())
    }

    /// Returns the roots of the trees whose listeners are worth a look.
    async fn discover_closed_roots(&self, document: &Rc<Document>) -> Result<Vec<i64>> {
        let mut trees = HashSet::new();
        for _ in 0..MAX_SHADOW_DEPTH {
            let nodes =
                self.call_member(document, "suspects", json!([]), describing_nodes()).await?;
            self.release(document, &nodes["objectId"]);
            let id_of = |node: &Value| node["backendNodeId"].as_i64();
            trees.extend(
                described_nodes(&nodes)
                    .filter(|node| node["nodeType"] != ELEMENT_NODE)
                    .filter_map(id_of),
            );
            let roots = described_nodes(&nodes).map(|host| &host["shadowRoot"]["value"]);
            let closed: Vec<_> =
                roots.filter(|root| root["mode"] == "closed").filter_map(id_of).collect();
            let closed = self.without_chromes_own(document, &closed).await;
            if closed.is_empty() {
                break;
            }
            self.teach(document, &closed).await?;
        }
        Ok(trees.into_iter().collect())
    }

    /// Chrome's own roots, as in its pages for an image or JSON, are serialised as closed too. A
    /// script that reads the `mode` of one crashes the renderer.
    async fn without_chromes_own(&self, document: &Document, roots: &[i64]) -> Vec<i64> {
        let mut pages_own = Vec::new();
        for roots in roots.chunks(RESOLVED_TOGETHER) {
            let describe = |root: &i64| {
                self.send_in(document, "DOM.describeNode", json!({ "backendNodeId": root }))
            };
            for (root, found) in roots.iter().zip(join_all(roots.iter().map(describe)).await) {
                if found.is_ok_and(|found| found["node"]["shadowRootType"] == "closed") {
                    pages_own.push(*root);
                }
            }
        }
        pages_own
    }

    /// `pierce` would cover all trees in one command, but now and then it crashes the renderer.
    async fn listening_in(&self, document: &Document, tree: i64) -> Result<Vec<i64>> {
        // Only an object of the page's own world tells of that world's listeners.
        let in_page =
            self.send_in(document, "DOM.resolveNode", json!({ "backendNodeId": tree })).await?;
        let object = &in_page["object"]["objectId"];
        let found = self.send_in(
            document,
            "DOMDebugger.getEventListeners",
            json!({ "objectId": object, "depth": -1 }),
        );
        self.release(document, object);
        let found = found.await?;
        let listeners = found["listeners"].as_array().into_iter().flatten();
        let for_pointer = listeners
            .filter(|listener| POINTER_EVENTS.iter().any(|kind| listener["type"] == *kind));
        Ok(for_pointer.filter_map(|listener| listener["backendNodeId"].as_i64()).collect())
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
