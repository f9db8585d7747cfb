//! What is kept of an element, and how it is found again in a page that may have changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabwire_report::terminal::quote;
use tabwire_sdk::page::Rect;

use crate::Action;
use crate::browser::{BrowserState, DomNode};

/// Attributes that an author gives an element to tell it from others, the surest first.
const IDENTITIES: [&str; 6] = ["data-testid", "data-test", "data-cy", "data-qa", "id", "name"];

/// What stands in for a name in a history that has none.
const LABELS: [&str; 5] = ["aria-label", "placeholder", "title", "alt", "href"];

/// What the snapshot says of a control with no name, that does not change as it is used.
const HINTS: [&str; 4] = ["after", "title", "icon", "alt"];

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
    /// What it was dropped on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop_target: Option<Box<RecordedElement>>,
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

/// Why an element was not found again.
#[derive(Debug, PartialEq)]
pub enum Miss {
    Absent,
    /// This many fit it equally.
    Ambiguous(usize),
}

impl RecordedElement {
    pub(super) fn of(action: &Action, seen: &BrowserState) -> Option<Self> {
        let record = |index: Option<u64>| Some(Self::among_peers(seen.element(index?)?, seen));
        match (record(action.index()), record(action.target_index()).map(Box::new)) {
            (None, None) => None,
            (element, drop_target) => Some(Self { drop_target, ..element.unwrap_or_default() }),
        }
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
        Self { twins: alike.len(), ..own }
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
            heading: facts.heading.clone().unwrap_or_default(),
            dialog: facts.dialog.clone().unwrap_or_default(),
            frame: facts.frame.map(|frame| frame_name(frame).unwrap_or_default()),
            bounds: Some(facts.r#box),
            ..Self::default()
        }
    }

    /// The index of the one element of `state` that it clearly is.
    pub(crate) fn find_in(&self, state: &BrowserState) -> Result<u64, Miss> {
        let all = candidates(state);
        let found =
            if self.role.is_some() { self.fitting(&all) } else { self.fitting_by_markup(&all) };
        match found[..] {
            [] => Err(Miss::Absent),
            [one] => one.highlight_index.ok_or(Miss::Absent),
            _ => Err(Miss::Ambiguous(found.len())),
        }
    }

    fn fitting<'a>(&self, all: &'a [Self]) -> Vec<&'a Self> {
        // The only Delete in a list of one still belongs to that one row.
        // A short list is not known for one, but a form that is laid out anew is none.
        let is_other_row = |other: &Self| {
            self.is_in_list
                && (other.is_in_list || !self.is_field())
                && !self.shares(Fact::Row, other)
        };
        let in_context = |other: &&Self| {
            !is_other_row(other) && self.known_by.iter().all(|fact| self.shares(*fact, other))
        };
        let tests: [fn(&Self, &Self) -> bool; 3] =
            [Self::is_named_like, Self::is_relabelled, Self::is_restyled];
        let passing = |test: &fn(&Self, &Self) -> bool| -> Vec<_> {
            all.iter().filter(|other| test(self, other)).filter(in_context).collect()
        };
        let mut found =
            tests.iter().map(passing).find(|found| !found.is_empty()).unwrap_or_default();
        if self.twins > 0 {
            // A place means something only among the very same company.
            let is_unchanged = found.len() == self.twins + 1;
            match found.iter().find(|other| is_unchanged && other.xpath == self.xpath) {
                Some(&same)
                    if found.iter().filter(|other| other.xpath == same.xpath).count() == 1 =>
                {
                    return vec![same];
                }
                _ if found.len() == 1 => return Vec::new(),
                _ => return found,
            }
        }
        for fact in [Fact::Identity, Fact::Row, Fact::Heading, Fact::Link, Fact::Frame] {
            if self.has(fact) && found.iter().any(|other| self.shares(fact, other)) {
                found.retain(|other| self.shares(fact, other));
            }
        }
        found
    }

    /// With no name to go by, a place counts only where all attributes are the same too.
    fn fitting_by_markup<'a>(&self, all: &'a [Self]) -> Vec<&'a Self> {
        let same_tag = || all.iter().filter(|other| other.tag_name == self.tag_name);
        let has_same =
            |other: &Self, key: &str| self.attributes.get(key) == other.attributes.get(key);
        let is_untold = |key: &str| ["value", "style"].contains(&key) || key.starts_with("on");
        let is_exact = |other: &&Self| {
            other.xpath == self.xpath.trim_start_matches('/')
                && self.attributes.keys().all(|key| is_untold(key) || has_same(other, key))
        };
        let exact: Vec<_> = same_tag().filter(is_exact).collect();
        let telling =
            IDENTITIES.iter().chain(&LABELS).filter(|key| self.attributes.contains_key(**key));
        let telling: Vec<_> = telling.collect();
        if !exact.is_empty() || telling.is_empty() {
            return exact;
        }
        same_tag().filter(|other| telling.iter().all(|key| has_same(other, key))).collect()
    }

    fn is_named_like(&self, other: &Self) -> bool {
        self.role == other.role && self.name == other.name
    }

    /// A field keeps its meaning under another label. A button may not: Follow becomes Unfollow.
    fn is_relabelled(&self, other: &Self) -> bool {
        let words =
            |name: &str| name.to_lowercase().replace(|letter: char| letter.is_numeric(), "");
        let has_price = self.name.contains(['$', '€', '£', '¥', '₹']);
        let is_same = self.role == other.role
            && self.has(Fact::Identity)
            && self.shares(Fact::Identity, other);
        is_same && (self.is_field() || (!has_price && words(&self.name) == words(&other.name)))
    }

    fn is_field(&self) -> bool {
        ["textbox", "searchbox", "combobox", "spinbutton", "slider"]
            .contains(&self.role.as_deref().unwrap_or_default())
    }

    /// A link that has become a button, or the like.
    fn is_restyled(&self, other: &Self) -> bool {
        let is_pressed =
            |it: &Self| matches!(it.role.as_deref(), Some("button" | "link" | "generic"));
        let is_same_place = self.shares(Fact::Identity, other) || self.shares(Fact::Heading, other);
        is_pressed(self)
            && is_pressed(other)
            && !self.name.is_empty()
            && self.name == other.name
            && is_same_place
    }

    /// What its row is best known by, if it is known by its row.
    pub(crate) fn row_key(&self) -> Option<&String> {
        let counts = self.is_in_list || self.known_by.contains(&Fact::Row);
        self.row.iter().find(|key| counts && **key != self.name)
    }

    /// The surest attribute that it has, and its value.
    pub(crate) fn identity(&self) -> Option<(&str, &str)> {
        IDENTITIES.iter().find_map(|key| Some((*key, self.attributes.get(*key)?.as_str())))
    }

    fn has(&self, fact: Fact) -> bool {
        fact == Fact::Frame || !self.shares(fact, &Self::default())
    }

    fn shares(&self, fact: Fact, other: &Self) -> bool {
        match fact {
            Fact::Dialog => self.dialog == other.dialog,
            Fact::Heading => self.heading == other.heading,
            Fact::Frame => self.frame == other.frame,
            Fact::Link => self.attributes.get("href") == other.attributes.get("href"),
            Fact::Identity => match self.identity() {
                Some((key, value)) => other.attributes.get(key).is_some_and(|its| its == value),
                None => other.identity().is_none(),
            },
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
        write!(formatter, "{} {}", self.role.as_ref().unwrap_or(&self.tag_name), quote(label))?;
        match self.row_key() {
            Some(key) => write!(formatter, " in the row of {}", quote(key)),
            None => Ok(()),
        }
    }
}

fn candidates(state: &BrowserState) -> Vec<RecordedElement> {
    state.element_tree.nodes.iter().map(|node| RecordedElement::alone(node, state)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tabwire_sdk::page::{Ref, Tree, TreeNode};

    use super::*;
    use crate::browser::ElementTree;

    /// Controls as `role|name|id|row keys|heading`, between commas.
    fn page(controls: &str) -> BrowserState {
        let node = |(place, control): (u64, &str)| {
            let part = |at| {
                control.trim().split('|').nth(at).filter(|part| !part.is_empty()).map(str::to_owned)
            };
            TreeNode {
                r#ref: Ref(place),
                role: part(0).unwrap(),
                name: part(1).unwrap_or_default(),
                tag: part(0),
                xpath: Some(format!("html/body/*[{place}]")),
                attributes: part(2).map(|id| [("id".into(), id)].into()),
                row_keys: part(3).map(|keys| keys.split(' ').map(str::to_owned).collect()),
                in_collection: part(3).map(|_| true),
                heading: part(4),
                ..TreeNode::default()
            }
        };
        let tree =
            Tree { nodes: (0..).zip(controls.split(',')).map(node).collect(), ..Tree::default() };
        BrowserState { element_tree: ElementTree::new(&tree, None), ..BrowserState::default() }
    }

    #[test]
    fn the_first_element_is_found_again_only_where_it_clearly_is() {
        use Miss::{Absent, Ambiguous};
        for (recorded, now, expected) in [
            ("button|Send|a", "link|Home, button|Send|b", Ok(1)),
            ("button|Send", "button|Send, button|Send", Err(Ambiguous(2))),
            ("button|Send|a", "button|Send|b, button|Send|a", Ok(1)),
            ("button|Send|||Mail", "button|Send|||Chat, button|Send|||Mail", Ok(1)),
            ("button|Send", "link|Send", Ok(0)),
            ("button|Follow|f", "button|Unfollow|f", Err(Absent)),
            ("button|Cart (1)|c", "button|Cart (2)|c", Ok(0)),
            ("button|Pay $5|p", "button|Pay $50|p", Err(Absent)),
            ("textbox|Mail|m", "textbox|Name|n, textbox|Your address|m", Ok(1)),
            (
                "button|Delete|r1|Ada, button|Delete|r2|Bob",
                "button|Delete|r1|Bob, button|Delete|r2|Ada",
                Ok(1),
            ),
            ("button|Delete||Ada Byron", "button|Delete||Ada King", Err(Absent)),
            ("button|Delete||Delete Ada", "button|Delete||Delete Bob", Err(Absent)),
            ("textbox|Mail||Mail optional", "link|Home, textbox|Mail", Ok(1)),
            ("button|Delete||Ada, button|Delete||Bob", "button|Delete||Bob", Err(Absent)),
            ("button|Go|a, button|Go|b", "button|Go|b", Err(Absent)),
            ("button|Go, button|Go", "button|Go, button|Go", Ok(0)),
            ("button|Go, button|Go", "button|Go", Err(Absent)),
            ("button|Go, button|Go", "button|Go, button|Go, button|Go", Err(Ambiguous(3))),
        ] {
            let click = Action::new("click", json!({ "index": 0 }));
            let element = RecordedElement::of(&click, &page(recorded)).unwrap();
            assert_eq!(element.find_in(&page(recorded)), Ok(0), "{recorded}");
            assert_eq!(element.find_in(&page(now)), expected, "{recorded} in {now}");
        }
    }
}
