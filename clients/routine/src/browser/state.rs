//! One reading of the tabs and the current page.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use tabwire_sdk::TabId;
use tabwire_sdk::page::{Rect, Ref, Tree, TreeNode};

/// The tabs and the current page at one moment.
#[derive(Clone, Debug, Default)]
pub struct BrowserState {
    /// The current page's URL.
    pub url: String,
    /// Its title.
    pub title: String,
    /// The session's tabs.
    pub tabs: Vec<TabInfo>,
    /// Its elements and texts.
    pub element_tree: ElementTree,
    /// A PNG in base64.
    pub screenshot: Option<String>,
    /// What is on screen, from the page's top left corner.
    pub viewport: Rect,
    /// How far it can scroll up.
    pub pixels_above: u64,
    /// How far it can scroll down.
    pub pixels_below: u64,
    /// What it logged as errors during the actions since the last state.
    pub browser_errors: Vec<String>,
    /// Whether some of what should be listed was not read, or a frame did not answer.
    pub is_partial: bool,
    /// Whether the page has more than [`element_tree`](Self::element_tree), on screen or off it.
    pub has_more: bool,
    /// Why the page cannot be read, such as an open dialog.
    pub problem: Option<String>,
}

/// One of the session's tabs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TabInfo {
    /// Its place among them, from 0.
    pub page_id: usize,
    /// Its URL.
    pub url: String,
    /// Its title.
    pub title: String,
    /// The place of the tab in which one of the agent's actions opened it, while that is open.
    pub parent_page_id: Option<usize>,
    /// Chrome's id, which a saved history lacks.
    #[serde(skip)]
    pub tab_id: Option<TabId>,
    /// Whether the agent works in it.
    pub is_current: bool,
}

/// What a person can see or operate in a page, across frames and shadow roots. Mere wrappers are
/// left out.
#[derive(Clone, Debug, Default)]
pub struct ElementTree {
    /// In the page's order.
    pub nodes: Vec<DomNode>,
}

/// An element or a text.
#[derive(Clone, Debug, Default)]
pub struct DomNode {
    /// Its ref, role, name, tag, attributes, XPath and box in the viewport.
    pub facts: TreeNode,
    /// A place in [`ElementTree::nodes`].
    pub parent: Option<usize>,
    /// Places in [`ElementTree::nodes`].
    pub children: Vec<usize>,
    /// Whether it is in the viewport or its expansion, and so is listed.
    pub is_in_view: bool,
    /// Whether the last state of this page lacked it.
    pub is_new: bool,
}

/// The first part of a snapshot.
pub struct Part {
    pub tree: Tree,
    pub has_more: bool,
}

impl Part {
    /// What is on screen comes first, so the screen is whole once anything else has come.
    pub fn is_cut(&self, expansion: Option<u32>) -> bool {
        let Self { tree, has_more } = self;
        let mut nodes = tree.nodes.iter().filter(|node| node.role == "text" || node.actionable);
        *has_more
            && (expansion != Some(0)
                || nodes.all(|node| is_near(&node.r#box, tree, 0) != Some(false)))
    }
}

impl BrowserState {
    pub fn new(tabs: Vec<TabInfo>, part: Part, expansion: Option<u32>) -> Self {
        let is_cut = part.is_cut(expansion);
        let Part { tree, has_more } = part;
        let Rect { y, height, .. } = tree.viewport;
        Self {
            tabs,
            has_more,
            is_partial: is_cut || tree.missed_frames > 0,
            element_tree: ElementTree::new(&tree, expansion),
            viewport: tree.viewport,
            pixels_above: y as u64,
            pixels_below: (tree.scroll_height - y - height) as u64,
            url: tree.url,
            title: tree.title,
            ..Self::default()
        }
    }

    pub fn unreadable(tabs: Vec<TabInfo>, problem: String) -> Self {
        let current = tabs.iter().find(|tab| tab.is_current).cloned();
        let TabInfo { url, title, .. } = current.unwrap_or_default();
        Self { url, title, problem: (!tabs.is_empty()).then_some(problem), tabs, ..Self::default() }
    }

    /// The listed elements, by index.
    pub fn selector_map(&self) -> BTreeMap<u64, &DomNode> {
        let listed = self.element_tree.nodes.iter().filter(|node| node.is_in_view);
        listed.filter_map(|node| Some((node.index()?, node))).collect()
    }

    /// The node whose ref has this number, listed or not.
    pub fn element(&self, index: u64) -> Option<&DomNode> {
        self.element_tree.nodes.iter().find(|node| node.facts.r#ref == Ref(index))
    }

    /// Chrome's id for the tab that is worked in.
    pub fn current_tab(&self) -> Option<TabId> {
        self.tabs.iter().find(|tab| tab.is_current)?.tab_id
    }

    pub fn is_same_page(&self, other: &Self) -> bool {
        self.url == other.url && self.current_tab() == other.current_tab()
    }

    pub fn mark_new_since(&mut self, earlier: &Self) {
        if !self.is_same_page(earlier) || earlier.problem.is_some() {
            return;
        }
        let known: HashSet<_> = earlier.element_tree.nodes.iter().map(|n| n.facts.r#ref).collect();
        for node in &mut self.element_tree.nodes {
            node.is_new = !known.contains(&node.facts.r#ref);
        }
    }
}

impl ElementTree {
    pub fn new(tree: &Tree, expansion: Option<u32>) -> Self {
        let mut nodes: Vec<DomNode> = Vec::new();
        for (place, facts) in tree.nodes.iter().enumerate() {
            let parent = std::iter::successors(place.checked_sub(1), |at| nodes[*at].parent)
                .find(|at| nodes[*at].facts.depth < facts.depth);
            // The options of a closed select have no box.
            let is_in_view = expansion.is_none_or(|margin| {
                is_near(&facts.r#box, tree, margin)
                    .unwrap_or_else(|| parent.is_none_or(|at| nodes[at].is_in_view))
            });
            parent.iter().for_each(|at| nodes[*at].children.push(place));
            nodes.push(DomNode { facts: facts.clone(), parent, is_in_view, ..DomNode::default() });
        }
        Self { nodes }
    }

    /// The nodes around `node`, from the nearest outwards.
    pub fn ancestors<'a>(&'a self, node: &DomNode) -> impl Iterator<Item = &'a DomNode> + use<'a> {
        let parent_of = |node: &DomNode| self.nodes.get(node.parent?);
        std::iter::successors(parent_of(node), move |node| parent_of(node))
    }

    /// A node's own text and those inside it, but not those of other elements with an index.
    pub fn text_of(&self, node: &DomNode) -> String {
        let inner = self.children_of(node).filter(|child| child.index().is_none());
        let texts = [node.facts.name.clone()].into_iter().chain(inner.map(|n| self.text_of(n)));
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The file input that is `node`, or its child, or its sibling.
    pub fn file_input_near<'a>(&'a self, node: &'a DomNode) -> Option<&'a DomNode> {
        let siblings = self.nodes.iter().filter(|other| other.parent == node.parent);
        [node].into_iter().chain(self.children_of(node)).chain(siblings).find(|n| n.is_file_input())
    }

    pub fn dialog_around<'a>(&'a self, node: &DomNode) -> Option<&'a DomNode> {
        self.ancestors(node).find(|outer| ["dialog", "alertdialog"].contains(&&*outer.facts.role))
    }

    /// [`text_of`](Self::text_of) as one line.
    pub fn wording_of(&self, node: &DomNode) -> String {
        self.text_of(node).replace('\n', " ")
    }

    /// All that is inside `node`, in the page's order.
    pub fn descendants<'a>(&'a self, node: &DomNode) -> &'a [DomNode] {
        let rest =
            node.children.first().and_then(|first| self.nodes.get(*first..)).unwrap_or_default();
        &rest[..rest.iter().take_while(|inner| inner.facts.depth > node.facts.depth).count()]
    }

    pub fn children_of<'a>(&'a self, node: &'a DomNode) -> impl Iterator<Item = &'a DomNode> {
        node.children.iter().filter_map(|place| self.nodes.get(*place))
    }
}

impl DomNode {
    /// Its ref's number, if it can be operated or scrolled.
    pub fn index(&self) -> Option<u64> {
        let is_usable = self.facts.actionable || self.facts.notes.contains_key("scrollable");
        is_usable.then_some(self.facts.r#ref.0)
    }

    /// Its tag, or nothing for a text.
    pub fn tag(&self) -> &str {
        self.facts.tag.as_deref().unwrap_or_default()
    }

    /// One of its attributes.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.facts.attributes.as_ref()?.get(name).map(String::as_str)
    }

    /// `true`, `false` or `mixed`, for what a click turns on and off. It never turns a radio off.
    pub fn toggle_state(&self) -> Option<&str> {
        let notes = &self.facts.notes;
        let state = notes.get("checked").or(notes.get("pressed"));
        state.filter(|_| !self.facts.role.contains("radio")).map(String::as_str)
    }

    pub(crate) fn is_row(&self) -> bool {
        ["row", "listitem", "article"].contains(&&*self.facts.role)
    }

    /// Whether it is a file input, or the label of a hidden one.
    pub fn is_file_input(&self) -> bool {
        self.attribute("type").is_some_and(|kind| kind.eq_ignore_ascii_case("file"))
    }
}

/// `None` if it has no box.
fn is_near(area: &Rect, tree: &Tree, margin: u32) -> Option<bool> {
    let overlaps = |start: f64, length: f64, screen: f64| {
        start + length > -f64::from(margin) && start < screen + f64::from(margin)
    };
    (area.width > 0.0 || area.height > 0.0).then(|| {
        overlaps(area.x, area.width, tree.viewport.width)
            && overlaps(area.y, area.height, tree.viewport.height)
    })
}
