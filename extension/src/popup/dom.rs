//! Builds and updates the popup's elements. Text only ever becomes a text node.

use tabwire_protocol::json::to_text;
use wasm_bindgen::JsCast;
use web_sys::{Document, Element, HtmlElement, Node};

use super::model::Request;

/// Holds a button's [`Request`].
pub const REQUEST: &str = "data-request";

/// Names a button across changes of its label, so that it keeps the keyboard's focus.
const KEY: &str = "data-key";

/// A description of an element.
#[derive(Debug, Default)]
pub struct View {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: String,
    children: Vec<View>,
}

pub fn view(tag: &'static str, class: &str) -> View {
    View { tag, ..View::default() }.with("class", class)
}

pub fn text(tag: &'static str, class: &str, text: impl AsRef<str>) -> View {
    // These would let a page's title turn the words after it around.
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    View { text: text.as_ref().replace(reorders, ""), ..view(tag, class) }
}

pub fn button(class: &str, label: impl AsRef<str>, request: &Request) -> View {
    text("button", class, label).with("type", "button").with(REQUEST, to_text(request))
}

impl View {
    pub fn with(mut self, attribute: &'static str, value: impl Into<String>) -> Self {
        self.attributes.push((attribute, value.into()));
        self
    }

    pub fn keyed(self, key: impl Into<String>) -> Self {
        self.with(KEY, key)
    }

    pub fn holding(mut self, children: impl IntoIterator<Item = View>) -> Self {
        self.children.extend(children);
        self
    }

    fn build(&self, document: &Document) -> Option<Element> {
        let element = document.create_element(self.tag).ok()?;
        for (name, value) in &self.attributes {
            element.set_attribute(name, value).ok()?;
        }
        element.set_text_content(Some(&self.text));
        for child in &self.children {
            element.append_child(child.build(document)?.as_ref()).ok()?;
        }
        Some(element)
    }
}

pub fn find<T: JsCast>(document: &Document, id: &str) -> Option<T> {
    document.get_element_by_id(id)?.dyn_into().ok()
}

/// Makes `views` the children of the element `id`. What is the same stays the same node, or a busy
/// agent would have its Pause button replaced between the press and the release.
pub fn fill(document: &Document, id: &str, views: impl IntoIterator<Item = View>) {
    let wanted = view("div", "").holding(views).build(document);
    if let (Some(shown), Some(wanted)) = (document.get_element_by_id(id), wanted) {
        update_children(document, &shown, &wanted);
    }
}

fn update_children(document: &Document, shown: &Node, wanted: &Node) {
    let mut next = shown.first_child();
    while let Some(new) = wanted.first_child() {
        let _ = wanted.remove_child(&new);
        let Some(old) = next else {
            let _ = shown.append_child(&new);
            continue;
        };
        next = old.next_sibling();
        let shells = old.clone_node().ok().zip(new.clone_node().ok());
        if shells.is_some_and(|(old, new)| old.is_equal_node(Some(&new))) {
            update_children(document, &old, &new);
        } else {
            replace(document, shown, &old, &new);
        }
    }
    while let Some(old) = next {
        next = old.next_sibling();
        let _ = shown.remove_child(&old);
    }
}

fn replace(document: &Document, parent: &Node, old: &Node, new: &Node) {
    let key = |node: &Node| node.dyn_ref::<Element>()?.get_attribute(KEY);
    let had_focus =
        document.active_element().is_some_and(|focused| old.is_same_node(Some(&focused)));
    let _ = parent.replace_child(new, old);
    if had_focus && key(old).is_some() && key(old) == key(new) {
        let _ = new.dyn_ref().map(HtmlElement::focus);
    }
}
