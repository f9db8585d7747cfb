//! What is kept of an element, and how it is found again.

mod finding;
mod markup;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;
use tabwire_sdk::page::{Rect, Tree, TreeNode};

pub use self::finding::Miss;
pub use self::markup::{Fitting, Hints};
use crate::browser::{BrowserState, DomNode, ElementTree};
use crate::pattern;

/// Attributes that an author gives an element to tell it from others, the surest first.
pub(crate) const IDENTITIES: [&str; 6] =
    ["data-testid", "data-test", "data-cy", "data-qa", "id", "name"];

/// What the snapshot says of a control with no name, that does not change as it is used.
const HINTS: [&str; 4] = ["after", "title", "icon", "alt"];

/// A dialog with more is a form or a page of data, whose text may well change.
const MAX_QUESTION_LENGTH: usize = 500;
const MAX_QUESTION_CONTROLS: usize = 5;

const MAX_ROW_LENGTH: usize = 1000;

/// An element that an action was aimed at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedElement {
    /// Its tag.
    pub tag_name: String,
    /// Its path in its own document or shadow root.
    pub xpath: String,
    /// Its index at the time.
    pub highlight_index: Option<u64>,
    /// Its attributes.
    pub attributes: BTreeMap<String, String>,
    /// Its role. browser-use records neither this nor what follows.
    pub role: Option<String>,
    /// Its accessible name, or if it has none, a hint.
    pub name: String,
    /// The texts that told its row from the neighbours.
    pub row: Vec<String>,
    /// Whether that row is one of a table or list, and has more in it than the element.
    pub is_in_list: bool,
    /// The heading above it.
    pub heading: String,
    /// The first text of its dialog.
    pub dialog: String,
    /// The name of its frame, if it is in one.
    pub frame: Option<String>,
    /// Its box in the viewport.
    pub bounds: Option<Rect>,
    /// What another element must share, beside role and name, to be taken for it.
    pub known_by: Vec<Fact>,
    /// How many elements nothing but their places told it from.
    pub twins: usize,
    /// Present if the page had more than was read, and so perhaps more of its kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glimpse: Option<Glimpse>,
    /// `true`, `false` or `mixed`, if a click turns it on and off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toggle_state: Option<String>,
    /// All that its dialog said, if that was a short question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The whole text of its row, if only that told it from its twins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_text: Option<String>,
    /// If it has no name of its own or is one of several choices, what a person would call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Whether its texts are a routine's, which may hold wildcards.
    #[serde(skip)]
    pub(crate) is_pattern: bool,
    /// Whether it is in one of many rows, be they alike or not. Only today's elements say.
    #[serde(skip)]
    pub(crate) is_in_collection: bool,
    /// What it was dropped on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop_target: Option<Box<RecordedElement>>,
}

/// The part of a long page that is sure to have been read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Glimpse {
    /// What was on screen, from the page's top left corner.
    pub screen: Rect,
    /// How many of the element's twins were in it.
    pub twins: usize,
}

impl Glimpse {
    /// `element` is one of `state`.
    pub(super) fn covers(&self, element: &RecordedElement, state: &BrowserState) -> bool {
        let (own, screen) = (element.bounds.unwrap_or_default(), self.screen);
        let (x, y) = (own.x + state.viewport.x - screen.x, own.y + state.viewport.y - screen.y);
        x + own.width > 0.0 && x < screen.width && y + own.height > 0.0 && y < screen.height
    }
}

/// What may tell an element from others of its role and name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Fact {
    /// Its dialog.
    Dialog,
    /// Its row.
    Row,
    /// The heading above it.
    Heading,
    /// Its frame.
    Frame,
    /// Its test id, id or name attribute.
    Identity,
    /// Where it links to.
    Link,
}

impl RecordedElement {
    /// The element of `seen` that has this index, with the one that it is dropped on.
    pub fn of(index: Option<u64>, drop_index: Option<u64>, seen: &BrowserState) -> Option<Self> {
        let record = |index: Option<u64>| Some(Self::among_peers(seen.element(index?)?, seen));
        match (record(index), record(drop_index).map(Box::new)) {
            (None, None) => None,
            (element, drop_target) => Some(Self { drop_target, ..element.unwrap_or_default() }),
        }
    }

    /// The node `e0` of those that the page gives for a target and its look-alikes.
    pub fn among(nodes: Vec<TreeNode>) -> Option<Self> {
        let element_tree = ElementTree::new(&Tree { nodes, ..Tree::default() }, None);
        Self::of(Some(0), None, &BrowserState { element_tree, ..BrowserState::default() })
    }

    fn among_peers(node: &DomNode, seen: &BrowserState) -> Self {
        let mut own = Self::alone(node, seen);
        let mut alike = candidates(seen);
        alike.retain(|other| {
            other.highlight_index != own.highlight_index && own.is_named_like(other)
        });
        for &fact in <Fact as strum::VariantArray>::VARIANTS {
            let before = alike.len();
            alike.retain(|other| own.shares(fact, other));
            let always_counts = match fact {
                Fact::Dialog => true,
                Fact::Identity => own.name.is_empty() && own.identity().is_some(),
                _ => false,
            };
            if always_counts || alike.len() < before {
                own.known_by.push(fact);
            }
        }
        let glimpse = Glimpse { screen: seen.viewport, twins: 0 };
        let near = alike.iter().filter(|other| glimpse.covers(other, seen)).count();
        let glimpse = seen.has_more.then_some(Glimpse { twins: near, ..glimpse });
        let row_text = own.whole_row(seen).filter(|text| {
            !alike.is_empty() && alike.iter().all(|it| it.whole_row(seen).as_ref() != Some(text))
        });
        let (toggle_state, question) =
            (node.toggle_state().map(str::to_owned), question(node, seen));
        let label = label_of(node, own.is_in_collection);
        Self { twins: alike.len(), glimpse, toggle_state, question, row_text, label, ..own }
    }

    /// All that its row shows. It must be an element of `state`.
    pub(super) fn whole_row(&self, state: &BrowserState) -> Option<String> {
        let tree = &state.element_tree;
        let row =
            tree.ancestors(state.element(self.highlight_index?)?).find(|outer| outer.is_row())?;
        let names = [row].into_iter().chain(tree.descendants(row)).map(|node| &*node.facts.name);
        Some(clip(&names.collect::<Vec<_>>().join("|"), MAX_ROW_LENGTH))
    }

    /// Such as the stars of a rating, whose places are their meaning.
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        let [own, its] = [self, other].map(|it| it.xpath.rsplit_once('/').map(|parts| parts.0));
        own == its
    }

    fn alone(node: &DomNode, state: &BrowserState) -> Self {
        let facts = &node.facts;
        let hint = || HINTS.iter().find_map(|hint| facts.notes.get(*hint)).cloned();
        let frame_name =
            |frame: tabwire_sdk::page::Ref| state.element(frame.0).map(|it| it.facts.name.clone());
        Self {
            tag_name: node.tag().to_owned(),
            xpath: facts.xpath.clone().unwrap_or_default(),
            highlight_index: Some(facts.r#ref.0),
            attributes: facts.attributes.clone().unwrap_or_default(),
            role: Some(facts.role.clone()),
            name: Some(facts.name.clone())
                .filter(|name| !name.is_empty())
                .or_else(hint)
                .unwrap_or_default(),
            row: facts.row_keys.clone().unwrap_or_default(),
            is_in_list: facts.in_collection == Some(true)
                && facts.row_keys.iter().flatten().any(|key| *key != facts.name),
            is_in_collection: facts.in_collection == Some(true),
            heading: facts.heading.clone().unwrap_or_default(),
            dialog: facts.dialog.clone().unwrap_or_default(),
            frame: facts.frame.map(|frame| frame_name(frame).unwrap_or_default()),
            bounds: Some(facts.r#box),
            ..Self::default()
        }
    }

    pub(super) fn is_named_like(&self, other: &Self) -> bool {
        self.role == other.role && self.says(&self.name, &other.name)
    }

    /// Whether one of its texts stands for `other`.
    pub(super) fn says(&self, own: &str, other: &str) -> bool {
        if self.is_pattern { pattern::fits(own, other) } else { own == other }
    }

    /// What its row is best known by, if it is known by its row.
    pub fn row_key(&self) -> Option<&String> {
        let counts = self.is_in_list || self.known_by.contains(&Fact::Row);
        self.row.iter().find(|key| counts && **key != self.name)
    }

    /// The surest attribute that it has, and its value.
    pub fn identity(&self) -> Option<(&str, &str)> {
        IDENTITIES.iter().find_map(|key| Some((*key, self.attributes.get(*key)?.as_str())))
    }

    pub(super) fn has(&self, fact: Fact) -> bool {
        fact == Fact::Frame || !self.shares(fact, &Self::default())
    }

    pub(super) fn shares(&self, fact: Fact, other: &Self) -> bool {
        let both = |own: Option<&String>, its: Option<&String>| match own.zip(its) {
            Some((own, its)) => self.says(own, its),
            None => own == its,
        };
        match fact {
            Fact::Dialog => self.says(&self.dialog, &other.dialog),
            Fact::Heading => self.says(&self.heading, &other.heading),
            Fact::Frame => both(self.frame.as_ref(), other.frame.as_ref()),
            Fact::Link => both(self.attributes.get("href"), other.attributes.get("href")),
            Fact::Identity => match self.identity() {
                Some((key, value)) => {
                    other.attributes.get(key).is_some_and(|its| self.says(value, its))
                }
                None => other.identity().is_none(),
            },
            Fact::Row if self.is_pattern && !self.row.is_empty() => {
                self.row.iter().all(|key| other.row.iter().any(|its| self.says(key, its)))
            }
            // Which of a row's texts are its keys depends on its neighbours.
            Fact::Row => {
                match self.row.iter().find(|key| **key != self.name).or(self.row.first()) {
                    None => other.row.is_empty(),
                    Some(first) => {
                        let is_within = |some: &[String], all: &[String]| {
                            some.iter().all(|key| all.contains(key))
                        };
                        other.row.contains(first)
                            && (is_within(&self.row, &other.row)
                                || is_within(&other.row, &self.row))
                    }
                }
            }
        }
    }
}

impl std::fmt::Display for RecordedElement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let label = if self.name.is_empty() { &self.xpath } else { &self.name };
        let label = match self.identity().filter(|_| *label == pattern::ANY.to_string()) {
            Some((_, value)) => value,
            None => label,
        };
        let role = self.role.as_ref().unwrap_or(&self.tag_name);
        write!(formatter, "{role} {}", quote(pattern::shown(label)))?;
        match self.row_key().or(self.row.first().filter(|_| self.is_pattern)) {
            Some(key) => write!(formatter, " in the row of {}", quote(pattern::shown(key))),
            None => Ok(()),
        }
    }
}

fn label_of(node: &DomNode, is_in_collection: bool) -> Option<String> {
    let note = |name: &str| node.facts.notes.get(name).map(String::as_str);
    let candidates = match &*node.facts.role {
        "radio" => [note("group"), node.attribute("name"), None, None],
        _ if !node.facts.name.is_empty() => return None,
        _ => [
            note("column").filter(|_| is_in_collection),
            note("caption"),
            note("after"),
            node.attribute("name"),
        ],
    };
    Some(candidates.into_iter().flatten().find(|it| !it.is_empty()).unwrap_or_default().to_owned())
}

fn question(node: &DomNode, state: &BrowserState) -> Option<String> {
    let tree = &state.element_tree;
    let dialog = tree.dialog_around(node)?;
    let controls = tree.descendants(dialog).iter().filter(|inner| inner.facts.actionable).count();
    let text = tree.wording_of(dialog);
    (controls <= MAX_QUESTION_CONTROLS && text.len() <= MAX_QUESTION_LENGTH).then_some(text)
}

pub(super) fn candidates(state: &BrowserState) -> Vec<RecordedElement> {
    state.element_tree.nodes.iter().map(|node| RecordedElement::alone(node, state)).collect()
}
