//! Builds and updates elements. Text only ever becomes a text node.

use tabwire_protocol::json::to_text;
use wasm_bindgen::JsCast;
use web_sys::{Document, Element, HtmlInputElement, HtmlSelectElement};

use super::model::Request;

/// Holds the [`Request`] of a button, or that of a checkbox which has been checked.
pub const REQUEST: &str = "data-request";

/// Holds the [`Request`] of a checkbox which has been cleared.
pub const CLEARED_REQUEST: &str = "data-cleared-request";

/// An element is reused only for a view with the same tag and key.
pub const KEY: &str = "data-key";

/// The user opens a fold, and pictures come apart from the views.
const UNMANAGED_ATTRIBUTES: [&str; 2] = ["open", "src"];

/// A description of an element, which has either text or children.
#[derive(Debug, Default)]
pub struct View {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: Option<String>,
    children: Vec<View>,
    /// What a control must show, whatever the user has made of it.
    is_checked: Option<bool>,
    chosen: Option<String>,
}

pub fn view(tag: &'static str, class: &str) -> View {
    View { tag, ..View::default() }.with("class", class)
}

pub fn text(tag: &'static str, class: &str, text: impl AsRef<str>) -> View {
    // These would let a page's title turn the words after it around.
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    View { text: Some(text.as_ref().replace(reorders, "")), ..view(tag, class) }
}

/// A button that a listener of its own serves.
pub fn local_button(class: &str, label: impl AsRef<str>) -> View {
    text("button", class, label).with("type", "button")
}

/// Its key is its request, so that a redraw never gives the focused button another meaning.
pub fn button(class: &str, label: impl AsRef<str>, request: &Request) -> View {
    local_button(class, label).with(REQUEST, to_text(request)).keyed(to_text(request))
}

pub fn checkbox(name: &str, is_checked: bool, request: impl Fn(bool) -> Request) -> View {
    View { is_checked: Some(is_checked), ..view("input", "") }
        .with("type", "checkbox")
        .with("name", name)
        .with(REQUEST, to_text(&request(true)))
        .with(CLEARED_REQUEST, to_text(&request(false)))
}

pub fn radio(name: &str, value: &str, is_checked: bool) -> View {
    View { is_checked: Some(is_checked), ..view("input", "") }
        .with("type", "radio")
        .with("name", name)
        .with("value", value)
}

pub fn select<T: PartialEq + Copy>(
    options: &[(T, &str)],
    chosen: T,
    request: impl Fn(T) -> Request,
) -> View {
    let option =
        |(it, label): &(T, &str)| text("option", "", label).with("value", to_text(&request(*it)));
    View { chosen: Some(to_text(&request(chosen))), ..view("select", "") }
        .holding(options.iter().map(option))
}

pub fn labelled(control: View, label: &str) -> View {
    view("label", "").holding([control, text("span", "", label)])
}

/// A section that the user opens and closes.
pub fn fold(id: &str, title: &str, summary: impl AsRef<str>) -> View {
    let parts = [text("span", "", format!("{title} ")), text("span", "quiet", summary)];
    view("details", "").with_id(id).holding([view("summary", "").holding(parts)])
}

pub fn document() -> Option<Document> {
    web_sys::window()?.document()
}

pub fn find<T: JsCast>(selector: &str) -> Option<T> {
    document()?.query_selector(selector).ok()??.dyn_into().ok()
}

pub fn children(parent: &Element) -> Vec<Element> {
    std::iter::successors(parent.first_element_child(), Element::next_element_sibling).collect()
}

impl View {
    pub fn with(mut self, attribute: &'static str, value: impl Into<String>) -> Self {
        self.attributes.retain(|(name, _)| *name != attribute);
        self.attributes.push((attribute, value.into()));
        self
    }

    pub fn keyed(self, key: impl Into<String>) -> Self {
        self.with(KEY, key)
    }

    pub fn with_id(self, id: &str) -> Self {
        self.with("id", id).keyed(id)
    }

    /// Lets it take the focus when a control inside it goes.
    pub fn catching_focus(self) -> Self {
        self.with("tabindex", "-1")
    }

    pub fn holding(mut self, children: impl IntoIterator<Item = View>) -> Self {
        self.children.extend(children);
        self
    }

    fn attribute(&self, wanted: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| *name == wanted).map(|(_, value)| &**value)
    }

    fn fits(&self, element: &Element) -> bool {
        element.local_name() == self.tag
            && element.get_attribute(KEY).as_deref() == self.attribute(KEY)
    }

    fn update(&self, element: &Element) {
        for name in element.get_attribute_names().iter().filter_map(|name| name.as_string()) {
            if self.attribute(&name).is_none() && !UNMANAGED_ATTRIBUTES.contains(&&*name) {
                let _ = element.remove_attribute(&name);
            }
        }
        for (name, value) in &self.attributes {
            if element.get_attribute(name).as_ref() != Some(value) {
                let _ = element.set_attribute(name, value);
            }
        }
        let has_children = element.first_element_child().is_some();
        match &self.text {
            Some(text) if !has_children && element.text_content().as_ref() == Some(text) => {}
            Some(text) => element.set_text_content(Some(text)),
            None if has_children => fill(element, &self.children),
            None => {
                element.set_text_content(None);
                fill(element, &self.children);
            }
        }
        if let Some((input, is_checked)) =
            element.dyn_ref::<HtmlInputElement>().zip(self.is_checked)
        {
            input.set_checked(is_checked);
        }
        if let Some((select, chosen)) =
            element.dyn_ref::<HtmlSelectElement>().zip(self.chosen.as_ref())
            && select.value() != *chosen
        {
            select.set_value(chosen);
        }
    }
}

/// Makes `views` the children of `parent`. What stays is the same node, so that it keeps the focus
/// and what was typed in it, and a busy agent's Pause button outlasts a press.
pub fn fill(parent: &Element, views: &[View]) {
    let mut unused = children(parent);
    let mut reuse = |view: &View| Some(unused.remove(unused.iter().position(|it| view.fits(it))?));
    let reused: Vec<_> = views.iter().map(&mut reuse).collect();
    unused.iter().for_each(Element::remove);
    let mut next = parent.first_element_child();
    for (view, reused) in views.iter().zip(reused) {
        let made = || document()?.create_element(view.tag).ok();
        let Some(element) = reused.or_else(made) else { continue };
        view.update(&element);
        if next.as_ref() == Some(&element) {
            next = element.next_element_sibling();
        } else {
            let _ = parent.insert_before(&element, next.as_deref());
        }
    }
}
