//! Dragging, for HTML5 drag and drop and for pages that follow the pointer themselves.

use serde_json::{Value, json};
use tabwire_protocol::page::{ActionResult, Drag, Point};

use super::pointer::{Aim, Command, Landing, mouse};
use super::{Acting, Plan};
use crate::document::Element;
use crate::error::{Obstacle, Result, within};
use crate::locate::Locator;
use crate::session::Call;

/// Chrome and most libraries take a press for a drag after a move this long.
const NUDGE_PX: f64 = 6.0;
const OVERSHOOT_PX: f64 = 2.0;

pub async fn drag(call: &Call<'_>, drag: Drag) -> Result<ActionResult> {
    let (plan, from) = Plan::on(call, "drag", &drag.from)?;
    let to = Locator::required(&drag.to)?;
    let steps = within("steps", drag.steps.map(u32::from), 12, 1..=100)?;
    let mut result = plan
        .run(async |acting| {
            let page = &acting.page;
            let (goal, end) = acting.find_end(&to, Aim::default()).await?;
            let (source, start) = acting.find_end(&from, Aim::PRESS).await?;
            if drag.preflight == Some(true) {
                acting.warn("nothing was dragged, as this was a preflight");
                return acting.at_point(start, async || Ok(())).await;
            }
            // What is dragged will lie over the goal, so the goal is aimed at now if it is in view.
            let end = match &goal {
                Some(goal) if goal.document.owner.is_none() => {
                    page.ask(goal, "pointInView", json!({})).await?
                }
                Some(_) => None,
                None => Some(end),
            };
            page.send("Input.setInterceptDrags", json!({ "enabled": true })).await?;
            // Should a dialog end the action here, the user's own drags must work again.
            let _intercepting = Intercepting(acting);
            acting
                .input(vec![mouse("mouseMoved", start, json!({})), button("mousePressed", start)])
                .await?;
            let carried = acting.carry(source.as_ref(), start, goal.as_ref(), end, steps).await;
            if carried.is_err() {
                let _ = page.send("Input.cancelDragging", json!({})).await;
                let _ = acting.input(vec![button("mouseReleased", start)]).await;
            }
            carried
        })
        .await?;
    let structure = &result.structure;
    let is_unchanged = structure.appeared.is_empty()
        && structure.removed.is_empty()
        && structure.changed.is_empty();
    if result.ok && is_unchanged && result.warnings.is_empty() {
        result.warnings.push(
            "the drag changed no text or state; check with a snapshot that it had its effect"
                .to_owned(),
        );
    }
    Ok(result)
}

struct Intercepting<'a, 's>(&'a Acting<'s>);

impl Drop for Intercepting<'_, '_> {
    fn drop(&mut self) {
        drop(self.0.page.send("Input.setInterceptDrags", json!({ "enabled": false })));
    }
}

fn button(kind: &str, point: Point) -> Command {
    mouse(
        kind,
        point,
        json!({ "button": "left", "buttons": u8::from(kind != "mouseReleased"), "clickCount": u8::from(kind != "mouseMoved") }),
    )
}

fn drag_event(kind: &str, Point { x, y }: Point, data: &Value) -> Command {
    ("Input.dispatchDragEvent", json!({ "type": kind, "x": x, "y": y, "data": data }))
}

impl Acting<'_> {
    async fn find_end(&self, locator: &Locator, aim: Aim) -> Result<(Option<Element>, Point)> {
        if let Locator::Point(point) = locator {
            self.page
                .run::<Value>(&self.page.main_document().await?, "hitAt", json!(point))
                .await?;
            self.subject.replace(None);
            return Ok((None, *point));
        }
        let (element, point) = self
            .reach(locator, async |element, _, turn| self.aim(element, aim, turn).await)
            .await?;
        Ok((Some(element), point))
    }

    /// From the press to the release.
    async fn carry(
        &self,
        source: Option<&Element>,
        start: Point,
        goal: Option<&Element>,
        end: Option<Point>,
        steps: u32,
    ) -> Result<()> {
        let page = &self.page;
        if let Some(source) = source
            && matches!(self.landing(source).await?, Landing::Missed | Landing::Unseen)
        {
            return Err(Obstacle::Unconfirmed.because("the press did not reach it"));
        }
        let mark = page.journal().drags.count();
        let payload = || page.journal().drags.since(mark).next().cloned();
        let main = page.main_document().await?;
        let mut at = start;
        let end = match (end, goal) {
            (None, Some(goal)) => {
                at = Point { x: start.x + NUDGE_PX, y: start.y + NUDGE_PX };
                self.input(vec![button("mouseMoved", at)]).await?;
                let aim = Aim { ignores_cover: true, ..Aim::default() };
                page.retry(async |turn| self.aim(goal, aim, turn).await).await?
            }
            _ => end.unwrap_or(start),
        };
        // A sortable list makes room only once the pointer has passed the middle of a row.
        let past = |from: f64, to: f64| to + (to - from).clamp(-OVERSHOOT_PX, OVERSHOOT_PX);
        let end =
            if goal.is_some() { Point { x: past(at.x, end.x), y: past(at.y, end.y) } } else { end };
        let along = |step: u32| {
            let share = f64::from(step.min(steps)) / f64::from(steps);
            Point { x: at.x + (end.x - at.x) * share, y: at.y + (end.y - at.y) * share }
        };
        // The last point comes twice, as many libraries act on the move after the one that they noted.
        for step in (1..=steps + 1).take_while(|_| payload().is_none()) {
            self.input(vec![button("mouseMoved", along(step))]).await?;
        }
        page.run::<()>(&main, "nextFrame", json!({})).await?;
        let Some(data) = payload() else {
            return self.last_input(vec![button("mouseReleased", end)]).await;
        };

        let document = goal.map_or(&main, |goal| &goal.document);
        page.run::<()>(document, "armDropGuard", json!({})).await?;
        for kind in ["dragEnter", "dragOver", "dragOver"] {
            self.input(vec![drag_event(kind, end, &data)]).await?;
            page.run::<()>(&main, "nextFrame", json!({})).await?;
        }
        self.last_input(vec![drag_event("drop", end, &data)]).await?;
        match self.unless_leaving(page.run(document, "takeGuard", json!({}))).await? {
            Some(Landing::Unseen) => {
                Err(Obstacle::Rejected.because("the place that it was dragged to takes no drop"))
            }
            _ => Ok(()),
        }
    }
}
