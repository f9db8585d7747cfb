//! How an element of browser-use's is found again. Its histories have no roles, names or rows.

use super::{IDENTITIES, RecordedElement, candidates};
use crate::browser::BrowserState;

/// What stands in for a name.
const LABELS: [&str; 5] = ["aria-label", "placeholder", "title", "alt", "href"];

/// What else such a history says of an element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// The result of its action, which for a click ends with the element's text.
    pub result: &'a str,
    /// What the model said that its step was for.
    pub goal: &'a str,
}

impl RecordedElement {
    /// The indexes of all that it could be. A place alone does not tell a row from its look-alikes.
    pub fn fitting_by_markup(&self, state: &BrowserState, hints: Hints<'_>) -> Fitting {
        let text = clicked_text(hints.result);
        let mut all = candidates(state);
        all.retain(|other| other.tag_name == self.tag_name && may_show(other, text));
        let has_same = |other: &Self, key: &str| {
            is_omitted(key) || self.attributes.get(key) == other.attributes.get(key)
        };
        let has_all = |other: &Self| {
            self.attributes.keys().all(|key| STATES.contains(&&**key) || has_same(other, key))
        };
        let xpath = self.xpath.trim_start_matches('/');
        let exact: Vec<_> = all.iter().filter(|it| it.xpath == xpath && has_all(it)).collect();
        let telling = IDENTITIES.iter().chain(&LABELS);
        let telling: Vec<_> = telling.filter(|key| self.attributes.contains_key(**key)).collect();
        let [placed] = exact[..] else {
            let is_told =
                |it: &&Self| !telling.is_empty() && telling.iter().all(|key| has_same(it, key));
            let found = if exact.is_empty() { all.iter().filter(is_told).collect() } else { exact };
            return Fitting::among(&found, found.len() == 1 && self.is_sure_of(found[0], hints));
        };
        let is_twin = |other: &&Self| {
            let is_ignored = |key: &str| key == "class" || STATES.contains(&key);
            let is_in_row =
                other.is_in_collection && without_places(&other.xpath) == without_places(xpath);
            let has_same_name =
                other.name == placed.name && (other.is_in_collection || !other.row.is_empty());
            self.attributes.keys().all(|key| is_ignored(key) || has_same(other, key))
                && (has_same_name || (is_in_row && !is_same_text(&placed.name, text)))
                && !other.is_sibling_of(placed)
        };
        let twins: Vec<_> = all.iter().filter(|it| it.xpath != xpath).filter(is_twin).collect();
        let is_sure = match twins.is_empty() {
            true => self.is_sure_of(placed, hints),
            false => is_named(placed, hints) && !twins.iter().any(|twin| is_named(twin, hints)),
        };
        Fitting::among(&[&[placed], &twins[..]].concat(), is_sure)
    }

    /// The attributes that a snapshot leaves out, and that may tell it from its look-alikes.
    pub fn omitted_attributes(&self) -> impl Iterator<Item = (&String, &String)> {
        self.attributes.iter().filter(|(key, _)| is_omitted(key) && *key != "style")
    }

    /// The only Delete in a list of one may be that of another row than in the run.
    fn is_sure_of(&self, only: &Self, hints: Hints<'_>) -> bool {
        let is_key = |key: &String| key == "id" || key == "href" || key.starts_with("data-");
        let is_sole_row = only.is_in_list && !only.is_field() && is_in_declared_row(&only.xpath);
        !is_sole_row || self.attributes.keys().any(is_key) || is_named(only, hints)
    }
}

/// The elements that one of browser-use's could be.
#[derive(Debug, PartialEq)]
pub enum Fitting {
    /// It is this one.
    Clear(u64),
    /// None of these, if there are any, is known to be the one.
    Unclear(Vec<u64>),
}

impl Fitting {
    fn among(found: &[&RecordedElement], is_first_sure: bool) -> Self {
        let indexes: Vec<_> = found.iter().filter_map(|it| it.highlight_index).collect();
        match indexes.first() {
            Some(first) if is_first_sure => Self::Clear(*first),
            _ => Self::Unclear(indexes),
        }
    }
}

/// Attributes that say how an element is, and not which it is.
const STATES: [&str; 3] = ["checked", "aria-checked", "aria-pressed"];

fn is_omitted(key: &str) -> bool {
    ["value", "style"].contains(&key) || key.starts_with("on")
}

fn clicked_text(result: &str) -> &str {
    let rest = result.split_once("Clicked button with index ").map(|parts| parts.1);
    rest.and_then(|rest| rest.split_once(':')).map_or("", |parts| parts.1.trim())
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_same_text(name: &str, text: &str) -> bool {
    !text.is_empty() && words(name) == words(text)
}

/// A name need not be the element's text, and a counter in it may have moved on.
fn may_show(element: &RecordedElement, text: &str) -> bool {
    let [mut name, mut text] = [&element.name, text].map(words);
    for words in [&mut name, &mut text] {
        words.retain(|word| !word.chars().all(char::is_numeric));
    }
    let is_within = |some: &[String], all: &[String]| some.iter().all(|word| all.contains(word));
    let is_labelled = ["aria-label", "aria-labelledby", "title"];
    is_labelled.iter().any(|key| element.attributes.contains_key(*key))
        || element.is_field()
        || is_within(&name, &text)
        || is_within(&text, &name)
}

/// Whether the step's goal names the element's row.
fn is_named(element: &RecordedElement, hints: Hints<'_>) -> bool {
    let key = element.row.iter().map(|key| words(key)).find(|key| {
        key.iter().any(|word| word.chars().count() > 1 && !word.chars().all(char::is_numeric))
            || key.iter().any(|word| word.len() > 2)
    });
    key.is_some_and(|key| words(hints.goal).windows(key.len()).any(|part| part == key))
}

fn without_places(xpath: &str) -> Vec<&str> {
    xpath.split('/').map(|step| step.split('[').next().unwrap_or(step)).collect()
}

fn is_in_declared_row(xpath: &str) -> bool {
    without_places(xpath).iter().any(|tag| ["li", "tr"].contains(tag))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tabwire_sdk::page::{Ref, Tree, TreeNode};

    use super::*;
    use crate::browser::ElementTree;

    /// A list whose rows are `key|button's name`, between commas.
    fn list(rows: &str) -> BrowserState {
        let node = |(place, row): (u64, &str)| {
            let (key, name) = row.trim().split_once('|').unwrap();
            TreeNode {
                r#ref: Ref(place),
                role: "button".into(),
                name: name.into(),
                tag: Some("button".into()),
                xpath: Some(format!("html/body/ul/li[{place}]/button")),
                row_keys: Some(vec![key.into()]),
                in_collection: Some(true),
                ..TreeNode::default()
            }
        };
        let tree =
            Tree { nodes: (1..).zip(rows.split(',')).map(node).collect(), ..Tree::default() };
        BrowserState { element_tree: ElementTree::new(&tree, None), ..BrowserState::default() }
    }

    #[test]
    fn a_row_needs_more_than_its_place() {
        use Fitting::{Clear, Unclear};
        let recorded = json!({ "tag_name": "button", "xpath": "html/body/ul/li[1]/button" });
        let recorded: RecordedElement = serde_json::from_value(recorded).unwrap();
        for (rows, text, goal, expected) in [
            ("Cy|Remove, Bo|Remove", "Remove", "Remove Cy", Clear(1)),
            ("Bo|Remove, Cy|Remove", "Remove", "Remove Cy", Unclear(vec![1, 2])),
            ("Cy|Remove, Bo|Remove", "Remove", "Remove the first", Unclear(vec![1, 2])),
            ("Cy|Remove, Bo|Remove", "Remove", "Remove Cy, not Bo", Unclear(vec![1, 2])),
            ("Cyril|Remove, Bo|Remove", "", "Remove Cy", Unclear(vec![1, 2])),
            ("Bo|Remove", "Remove", "Remove Cy", Unclear(vec![1])),
            ("Cy|Remove", "Remove", "Remove Cy", Clear(1)),
            ("Remove Cy|Remove Cy, Remove Bo|Remove Bo", "Remove Cy", "", Clear(1)),
            ("Remove Bo|Remove Bo, Remove Cy|Remove Cy", "Remove Cy", "", Unclear(vec![])),
            ("Remove Bo|Remove Bo, Remove Cy|Remove Cy", "", "", Unclear(vec![1, 2])),
            ("Cy|Unfollow, Bo|Unfollow", "Follow", "Follow Cy", Unclear(vec![])),
        ] {
            let result = format!("Clicked button with index 3: {text}");
            let found = recorded.fitting_by_markup(&list(rows), Hints { result: &result, goal });
            assert_eq!(found, expected, "{goal} in {rows}");
        }
    }
}
