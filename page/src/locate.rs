//! From a call's target to an element, and from an element's place in its frame to the viewport.

use tabwire_protocol::page::{Point, Rect, Ref, Target};

use crate::check::SilentFrames;
use crate::document::{Document, Element};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::op::{self, Geometry, Matches};
use crate::page::Page;

pub const MAX_QUERY_BYTES: usize = 4096;

/// A target that has been checked to name one thing.
#[derive(Clone, Debug)]
pub enum Locator {
    Ref(Ref),
    Named(String),
    Selector { selector: String, within: Option<Ref>, is_field: bool },
    Point(Point),
}

impl Locator {
    pub fn optional(target: &Target) -> Result<Option<Self>> {
        let Target { r#ref, selector, named, coords, context_ref } = target.clone();
        at_most("selector", selector.as_deref().unwrap_or_default(), MAX_QUERY_BYTES)?;
        let selector = selector.map(|selector| Self::Selector {
            selector,
            within: context_ref,
            is_field: false,
        });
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

    /// For a target that is to take a value, which a link or a heading of the same name cannot.
    pub fn for_field(mut self) -> Self {
        if let Self::Selector { is_field, .. } = &mut self {
            *is_field = true;
        }
        self
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Ref(reference) => reference.to_string(),
            Self::Named(text) | Self::Selector { selector: text, .. } => quote(&clip(text, 120)),
            Self::Point(Point { x, y }) => format!("the point {x},{y}"),
        }
    }
}

impl Matches {
    fn doubt(&self) -> Option<String> {
        let missed = (!self.missed.is_empty()).then(|| describe_missed(&self.missed));
        missed.or_else(|| self.unasked.as_deref().map(describe_unasked))
    }
}

pub fn describe_missed(words: &[String]) -> String {
    format!("the best candidate does not match {}", quote(&words.join(" ")))
}

pub fn describe_unasked(word: &str) -> String {
    format!("the best candidate says {}, which was not asked for", quote(word))
}

/// The most candidates that a refusal names.
const MAX_NAMED: usize = 8;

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
                Ok(document.element(self.run(&document, op::IdAt { point: *point }).await?))
            }
            Locator::Selector { selector, within, is_field } => {
                Ok(self.query(selector, *within, false, *is_field).await?.0)
            }
        }
    }

    /// For an action, which must not guess between the matches of a selector.
    pub async fn locate_one(&self, locator: &Locator) -> Result<(Element, SilentFrames)> {
        match locator {
            Locator::Selector { selector, within, is_field } => {
                self.query(selector, *within, true, *is_field).await
            }
            _ => Ok((self.locate(locator).await?, SilentFrames::default())),
        }
    }

    async fn query(
        &self,
        selector: &str,
        within: Option<Ref>,
        needs_one: bool,
        is_field: bool,
    ) -> Result<(Element, SilentFrames)> {
        let scope = self.scope(within)?;
        let query = |scope| op::Query { selector: selector.to_owned(), scope, needs_one, is_field };
        let (found, silent) = self.run_everywhere(scope.as_ref(), query).await?.partial();
        let mut all: Vec<_> =
            found.into_iter().filter_map(|(document, found)| Some((document, found?))).collect();
        let rank = all.iter().filter_map(|(_, matches)| matches.rank).min();
        if rank.is_none() {
            silent.require_none()?;
        }
        all.retain(|(_, matches)| matches.rank == rank);
        let count: usize = all.iter().map(|(_, matches)| matches.count).sum();
        let mut candidates = all.iter().flat_map(|(document, matches)| {
            matches.candidates.iter().map(move |line| (document, line))
        });
        let doubt = all.first().and_then(|(_, matches)| matches.doubt());
        if needs_one && count > 1 && rank.is_none() {
            return Err(
                Obstacle::Hidden.because(format!("it fits {count} elements, and none is visible"))
            );
        }
        if (needs_one && count > 1) || doubt.is_some() {
            let lines: Vec<_> = candidates
                .take(MAX_NAMED)
                .map(|(document, line)| self.render(document, line))
                .collect();
            if let Some(doubt) = doubt {
                silent.require_none()?;
                let nearest = lines.join("; ");
                return Err(Obstacle::NotFound.because(format!("{doubt}; nearest: {nearest}")));
            }
            let rest = if count > lines.len() { "; and more" } else { "" };
            return Err(Obstacle::Ambiguous
                .because(format!("it fits several elements: {}{rest}", lines.join("; "))));
        }
        let (document, line) =
            candidates.next().ok_or_else(|| Obstacle::NotFound.because("no element matches"))?;
        Ok((document.element(line.id), silent))
    }

    /// What the pointer may have to be over for a target to show.
    pub async fn hover_host(&self, locator: &Locator) -> Result<Option<Element>> {
        let (anchor, selector) = match (self.locate_one(locator).await, locator) {
            (Ok((element, _)), _) => (Some(element), None),
            (Err(_), Locator::Selector { selector, within, .. }) => {
                (self.scope(*within)?, Some(selector.clone()))
            }
            (Err(error), _) => return Err(error),
        };
        let document = self.document_of(anchor.as_ref()).await?;
        let anchor = anchor.map(|anchor| anchor.id);
        let (id, scope) = if selector.is_some() { (None, anchor) } else { (anchor, None) };
        let host = self.run(&document, op::HoverHost { id, selector, scope }).await?;
        Ok(host.map(|id| document.element(id)))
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
            let Geometry { x, y, scale, visible } = self.ask(owner, op::FrameGeometry).await?;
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
