//! Tells our script what it cannot see: closed shadow roots, and listeners for the pointer.

use std::collections::HashSet;
use std::rc::Rc;

use futures_util::future::{OptionFuture, join, join_all};
use serde::Deserialize;
use tabwire_protocol::cdp::Command;
use tabwire_protocol::cdp::dom::{DescribeNode, GetEventListeners, ResolveNode};
use tabwire_protocol::cdp::runtime::{
    CallFunctionOn, NodeSerialization, ReleaseObjectGroup, SerializationOptions,
};

use crate::backend::Reply;
use crate::document::{Document, by_id, by_value, unreadable, with_arguments};
use crate::error::Result;
use crate::op::Member;
use crate::page::Page;

pub const POINTER_EVENTS: [&str; 6] =
    ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];

const ELEMENT_NODE: u8 = 1;

const MAX_SHADOW_DEPTH: usize = 12;
const MAX_KNOWN_LISTENERS: usize = 50_000;
const MAX_NEW_LISTENERS: usize = 5000;

/// How many nodes are resolved at once, so that one page does not crowd out other calls.
const RESOLVED_TOGETHER: usize = 200;

/// Among so many new listeners, most are on elements like those of a sample.
const MANY_LISTENERS: usize = 150;
const SAMPLE_SIZE: usize = 24;
/// Chrome describes more elements than this in the time that it takes to resolve one.
const CANDIDATES_PER_LISTENER: usize = 4;

/// What a document's script has been told, as CDP's backend node ids.
#[derive(Debug, Default)]
pub struct Discovered {
    listening: HashSet<i64>,
    /// Whether the last list of listeners has reached the script whole.
    is_complete: bool,
}

/// A node in WebDriver BiDi's form. Only its first mention in a reply has a `value`.
#[derive(Deserialize)]
struct Serialized {
    value: Option<SerializedNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SerializedNode {
    backend_node_id: i64,
    node_type: u8,
    mode: Option<String>,
    shadow_root: Option<Box<Serialized>>,
}

impl Page<'_> {
    pub async fn discover(&self, document: &Rc<Document>) -> Result<()> {
        self.discover_during(document, async {}).await.map(drop)
    }

    /// Discovers, and runs an operation that may run twice. A long list of listeners is slow to come
    /// and seldom new, so the operation runs meanwhile, and again if the list had news.
    pub async fn when_discovered<T, F: Future<Output = Result<T>>>(
        &self,
        document: &Rc<Document>,
        run: impl Fn() -> F,
    ) -> Result<T> {
        let is_long = document.discovered.borrow().listening.len() >= MANY_LISTENERS;
        let early = OptionFuture::from(is_long.then(&run));
        match self.discover_during(document, early).await?.flatten() {
            Some(output) => output,
            None => run().await,
        }
    }

    /// Returns what `work` gave, unless there were listeners that it did not know of.
    async fn discover_during<T>(
        &self,
        document: &Rc<Document>,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>> {
        let was_complete = std::mem::take(&mut document.discovered.borrow_mut().is_complete);
        let trees = self.discover_closed_roots(document, was_complete).await?;
        let mut replies = Vec::new();
        for trees in trees.chunks(RESOLVED_TOGETHER / 2) {
            let asking = trees.iter().map(|tree| self.ask_for_listeners(document, *tree));
            // A shadow tree may have gone meanwhile.
            replies.extend(join_all(asking).await.into_iter().flatten());
        }
        let (lists, done) = join(join_all(replies), work).await;
        let has_all = lists.len() == trees.len() && lists.iter().all(|list| list.is_ok());
        let listening: HashSet<_> = (lists.into_iter().flatten().flat_map(|list| list.listeners))
            .filter(|listener| POINTER_EVENTS.contains(&listener.r#type.as_str()))
            .filter_map(|listener| listener.backend_node_id)
            .collect();
        let new: Vec<_> = listening
            .difference(&document.discovered.borrow().listening)
            .copied()
            .take(MAX_NEW_LISTENERS)
            .collect();
        let rest = self.pass_alike(document, &new).await?;
        self.pass_nodes(document, &rest).await?;
        let Discovered { listening: known, is_complete } = &mut *document.discovered.borrow_mut();
        *is_complete = has_all && new.len() < MAX_NEW_LISTENERS;
        if known.len() > MAX_KNOWN_LISTENERS && !trees.is_empty() {
            known.retain(|node| listening.contains(node));
        }
        known.extend(&new);
        Ok(new.is_empty().then_some(done))
    }

    /// Returns the roots of the trees whose listeners are worth a look.
    async fn discover_closed_roots(
        &self,
        document: &Rc<Document>,
        has_listeners: bool,
    ) -> Result<Vec<i64>> {
        let mut trees = HashSet::new();
        for _ in 0..MAX_SHADOW_DEPTH {
            let mut closed = Vec::new();
            for node in self.suspects(document, has_listeners).await? {
                if node.node_type != ELEMENT_NODE {
                    trees.insert(node.backend_node_id);
                }
                let root = node.shadow_root.and_then(|root| root.value);
                let root = root.filter(|root| root.mode.as_deref() == Some("closed"));
                closed.extend(root.map(|root| root.backend_node_id));
            }
            let closed = self.without_user_agent_roots(document, &closed).await;
            if closed.is_empty() {
                break;
            }
            self.pass_nodes(document, &closed).await?;
        }
        Ok(trees.into_iter().collect())
    }

    /// The script's trees and likely shadow hosts, as Chrome describes them.
    async fn suspects(
        &self,
        document: &Rc<Document>,
        has_listeners: bool,
    ) -> Result<Vec<SerializedNode>> {
        let listing =
            self.list_nodes(document, Member::Suspects, with_arguments([by_value(has_listeners)]));
        let (array, nodes) = listing.await?;
        self.release(document, array);
        Ok(nodes.into_iter().filter_map(|node| node.value).collect())
    }

    /// A member's array of nodes: as a remote object to be released, and as Chrome describes it.
    async fn list_nodes(
        &self,
        document: &Rc<Document>,
        member: Member,
        mut call: CallFunctionOn,
    ) -> Result<(String, Vec<Serialized>)> {
        call.serialization_options = Some(SerializationOptions {
            serialization: "deep".into(),
            max_depth: 2,
            additional_parameters: NodeSerialization {
                include_shadow_tree: "all".into(),
                max_node_depth: 0,
            },
        });
        let array = self.call_member(document, member, call).await?;
        let nodes =
            array.deep_serialized_value.and_then(|array| array.value).map(serde_json::from_value);
        let nodes: Option<Vec<Serialized>> = nodes.transpose().map_err(unreadable)?;
        Ok((array.object_id.unwrap_or_default(), nodes.unwrap_or_default()))
    }

    /// Chrome's own roots, as in its pages for an image or JSON, are serialised as closed too. A
    /// script that reads the `mode` of one crashes the renderer.
    async fn without_user_agent_roots(&self, document: &Document, roots: &[i64]) -> Vec<i64> {
        let mut pages_own = Vec::new();
        for roots in roots.chunks(RESOLVED_TOGETHER) {
            let describe = |root: &i64| {
                self.send_in(
                    document,
                    DescribeNode { backend_node_id: Some(*root), object_id: None },
                )
            };
            for (root, found) in roots.iter().zip(join_all(roots.iter().map(describe)).await) {
                if found.is_ok_and(|found| found.node.shadow_root_type.as_deref() == Some("closed"))
                {
                    pages_own.push(*root);
                }
            }
        }
        pages_own
    }

    /// `pierce` would cover all trees in one command, but now and then it crashes the renderer.
    async fn ask_for_listeners(
        &self,
        document: &Document,
        tree: i64,
    ) -> Result<Reply<<GetEventListeners as Command>::Reply>> {
        // Only an object of the page's own world tells of that world's listeners.
        let resolve = ResolveNode { backend_node_id: tree, ..ResolveNode::default() };
        let object_id = self.send_in(document, resolve).await?.object.object_id.unwrap_or_default();
        let found =
            self.send_in(document, GetEventListeners { object_id: object_id.clone(), depth: -1 });
        self.release(document, object_id);
        Ok(found)
    }

    /// Each id takes a command to become a node, but one command gives the ids of many nodes. So the
    /// script offers candidates, and is told which of them listen. Returns the nodes that are left.
    async fn pass_alike(&self, document: &Rc<Document>, nodes: &[i64]) -> Result<Vec<i64>> {
        if nodes.len() < MANY_LISTENERS {
            return Ok(nodes.to_vec());
        }
        let sample: Vec<_> = nodes.iter().copied().take(SAMPLE_SIZE).collect();
        let offering = self.with_nodes(document, &sample, async |mut call| {
            call.arguments.insert(0, by_value(nodes.len() * CANDIDATES_PER_LISTENER));
            self.list_nodes(document, Member::Resembling, call).await
        });
        let (array, offered) = offering.await?;
        let mut rest: HashSet<_> = nodes.iter().copied().collect();
        let listens =
            |node: Serialized| node.value.is_some_and(|it| rest.remove(&it.backend_node_id));
        let verdicts: Vec<_> = offered.into_iter().map(listens).collect();
        let call = with_arguments([by_id(array.clone()), by_value(verdicts)]);
        let passed = self.call_member(document, Member::LearnAmong, call).await;
        self.release(document, array);
        passed.map(|_| rest.into_iter().collect())
    }

    async fn pass_nodes(&self, document: &Rc<Document>, nodes: &[i64]) -> Result<()> {
        for nodes in nodes.chunks(RESOLVED_TOGETHER) {
            let learn = async |call| self.call_member(document, Member::Learn, call).await;
            self.with_nodes(document, nodes, learn).await?;
        }
        Ok(())
    }

    /// Gives `work` a call whose arguments are those of the nodes that are still there.
    async fn with_nodes<T>(
        &self,
        document: &Document,
        nodes: &[i64],
        work: impl AsyncFnOnce(CallFunctionOn) -> T,
    ) -> T {
        let group = uuid::Uuid::new_v4().to_string();
        let resolve = |node: &i64| self.resolve_node(document, *node, Some(&group));
        let objects = join_all(nodes.iter().map(resolve)).await;
        let outcome = work(with_arguments(objects.into_iter().flatten().map(by_id))).await;
        drop(self.send_in(document, ReleaseObjectGroup { object_group: group }));
        outcome
    }
}
