//! From a call's target to an element, and from an element's place in its frame to the viewport.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::page::{Point, Rect, Ref, Target};

use crate::document::{Document, Element, LocalId};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::page::Page;

pub const MAX_QUERY_BYTES: usize = 4096;

/// A target that has been checked to name one thing.
#[derive(Clone, Debug)]
pub enum Locator {
    Ref(Ref),
    Named(String),
    Selector { selector: String, within: Option<Ref> },
    Point(Point),
}

impl Locator {
    pub fn optional(target: &Target) -> Result<Option<Self>> {
        let Target { r#ref, selector, named, coords, context_ref } = target.clone();
        at_most("selector", selector.as_deref().unwrap_or_default(), MAX_QUERY_BYTES)?;
        let selector = selector.map(|selector| Self::Selector { selector, within: context_ref });
        let given =
            [r#ref.map(Self::Ref), selector, named.map(Self::Named), coords.map(Self::Point)];
        let mut given = given.into_iter().flatten();
        match (given.next(), given.next()) {
            (first, None) => Ok(first),
            _ => Err(Error::invalid("Give only one of ref, selector, named and coords")),
        }
    }

    pub fn required(target: &Target) -> Result<Self> {
        Self::optional(target)?
            .ok_or_else(|| Error::invalid("Give a target: ref, selector, named or coords"))
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Ref(reference) => reference.to_string(),
            Self::Named(text) | Self::Selector { selector: text, .. } => quote(&clip(text, 120)),
            Self::Point(Point { x, y }) => format!("the point {x},{y}"),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Match {
    id: LocalId,
    is_shown: bool,
}

/// How a frame's viewport lies in its parent's.
#[derive(Deserialize)]
struct Geometry {
    x: f64,
    y: f64,
    scale: Point,
    visible: Option<Rect>,
}

impl Page<'_> {
    /// Looks once. A ref is only looked up here: the first operation on its element checks it.
    pub async fn locate(&self, locator: &Locator) -> Result<Element> {
        match locator {
            Locator::Ref(reference) => self.element_of(*reference),
            Locator::Named(name) => {
                let reference = self.session.refs.borrow().named(name)?;
                self.element_of(reference)
            }
            Locator::Point(point) => {
                let document = self.main_document().await?;
                Ok(document.element(self.run(&document, "idAt", json!(point)).await?))
            }
            Locator::Selector { selector, within } => {
                let scope = self.scope(*within)?;
                let argument = json!({ "selector": selector });
                let (found, silent) = self
                    .run_everywhere::<Option<Match>>(scope.as_ref(), "query", argument)
                    .await?
                    .partial();
                let matches =
                    found.into_iter().filter_map(|(document, found)| Some((document, found?)));
                let best = matches.min_by_key(|(_, found)| !found.is_shown);
                if best.as_ref().is_none_or(|(_, found)| !found.is_shown) {
                    silent.require_none()?;
                }
                let element = best.map(|(document, found)| document.element(found.id));
                element.ok_or_else(|| Obstacle::NotFound.because("no element matches"))
            }
        }
    }

    pub fn scope(&self, reference: Option<Ref>) -> Result<Option<Element>> {
        reference.map(|reference| self.element_of(reference)).transpose()
    }

    fn element_of(&self, reference: Ref) -> Result<Element> {
        let element = self.session.refs.borrow().get(reference)?;
        let document = &element.document;
        if document.tab != self.id {
            let message = format!(
                "{reference} is in tab {}, not in this one; give that tabId, or use switch_tab",
                document.tab
            );
            return Err(Obstacle::Stale.because(message));
        }
        let is_current = |document: &std::rc::Rc<Document>| {
            self.tab
                .documents
                .borrow()
                .get(&document.frame)
                .is_some_and(|current| std::rc::Rc::ptr_eq(current, document))
        };
        if !is_current(document) || !document.owners().all(|owner| is_current(&owner.document)) {
            return Err(Obstacle::Stale.because("the ref is stale: its page has been replaced"));
        }
        Ok(element)
    }

    /// Carries a rectangle out of its frames. With `is_clipped`, only what they show of it is left.
    pub async fn to_viewport(
        &self,
        document: &Document,
        mut rect: Rect,
        is_clipped: bool,
    ) -> Result<Option<Rect>> {
        for owner in document.owners() {
            let Geometry { x, y, scale, visible } =
                self.ask(owner, "frameGeometry", json!({})).await?;
            rect = Rect {
                x: x + rect.x * scale.x,
                y: y + rect.y * scale.y,
                width: rect.width * scale.x,
                height: rect.height * scale.y,
            };
            if is_clipped {
                let Some(part) = visible.and_then(|visible| overlap(rect, visible)) else {
                    return Ok(None);
                };
                rect = part;
            }
        }
        let round = |value: f64| (value * 10.0).round() / 10.0;
        Ok(Some(Rect {
            x: round(rect.x),
            y: round(rect.y),
            width: round(rect.width),
            height: round(rect.height),
        }))
    }
}

fn overlap(one: Rect, other: Rect) -> Option<Rect> {
    let (x, y) = (one.x.max(other.x), one.y.max(other.y));
    let width = (one.x + one.width).min(other.x + other.width) - x;
    let height = (one.y + one.height).min(other.y + other.height) - y;
    (width > 0.0 && height > 0.0).then_some(Rect { x, y, width, height })
}
