//! Scrolling.

use serde_json::json;
use tabwire_protocol::page::{ActionResult, Edge, Point, Scroll};

use super::pointer::mouse;
use super::{Acting, Plan, Style};
use crate::error::{Error, Obstacle, Result};
use crate::locate::Locator;
use crate::session::Call;

/// A wheel's way to an edge.
const FAR: f64 = 10_000_000.0;

pub async fn scroll(call: &Call<'_>, scroll: Scroll) -> Result<ActionResult> {
    let locator = Locator::optional(&scroll.target)?;
    let has_way = scroll.to.is_some() || scroll.by.is_some();
    if !has_way && matches!(locator, None | Some(Locator::Point(_))) {
        return Err(Error::invalid("scroll needs to, by, or an element to bring into view"));
    }
    let plan = match locator {
        Some(_) => Plan::on(call, "scroll", &scroll.target)?.0,
        None => Plan::new(call, Style::Input, "scroll the page"),
    };
    plan.run(async |acting| {
        let page = &acting.page;
        let way = json!({ "to": scroll.to, "by": scroll.by, "intoView": scroll.into_view });
        let (document, has_moved) = match &locator {
            Some(Locator::Point(point)) => return acting.turn_wheel(*point, &scroll).await,
            Some(locator) => {
                let scrolling = acting.reach(locator, async |element, kind, _| {
                    if kind.is_frame && has_way {
                        let inner = page.inner_document(element).await?;
                        return Ok((inner.clone(), page.run(&inner, "scroll", way.clone()).await?));
                    }
                    Ok((element.document.clone(), page.ask(element, "scroll", way.clone()).await?))
                });
                scrolling.await?.1
            }
            None => {
                let document = page.main_document().await?;
                let has_moved: bool = page.run(&document, "scroll", way).await?;
                (document, has_moved)
            }
        };
        let position = page.run(&document, "scrollPosition", json!({})).await?;
        acting.element().scroll = Some(position);
        let is_asked_to_move =
            scroll.by.is_some_and(|by| by.x.unwrap_or(0.0) != 0.0 || by.y.unwrap_or(0.0) != 0.0);
        match (has_moved, is_asked_to_move) {
            (false, true) => {
                return Err(Obstacle::Rejected
                    .because("nothing moved: it is at its edge, or does not scroll"));
            }
            (false, false) => acting.warn("nothing moved: it was there already"),
            _ => {}
        }
        Ok(())
    })
    .await
}

impl Acting<'_> {
    async fn turn_wheel(&self, point: Point, scroll: &Scroll) -> Result<()> {
        let by = scroll.by.unwrap_or_default();
        let (x, y) = match scroll.to {
            Some(Edge::Top) => (0.0, -FAR),
            Some(Edge::Bottom) => (0.0, FAR),
            Some(Edge::Left) => (-FAR, 0.0),
            Some(Edge::Right) => (FAR, 0.0),
            None => (by.x.unwrap_or(0.0).clamp(-FAR, FAR), by.y.unwrap_or(0.0).clamp(-FAR, FAR)),
        };
        let wheel = vec![
            mouse("mouseMoved", point, json!({})),
            mouse("mouseWheel", point, json!({ "deltaX": x, "deltaY": y })),
        ];
        self.at_point(point, async || self.last_input(wheel).await).await?;
        let position = self
            .page
            .run(&self.page.main_document().await?, "scrollPosition", json!({ "point": point }))
            .await?;
        self.element().scroll = Some(position);
        Ok(())
    }
}
