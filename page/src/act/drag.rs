//! Dragging, for HTML5 drag and drop and for pages that follow the pointer themselves.

use std::rc::Rc;

use serde_json::Value;
use tabwire_protocol::cdp::input::{
    CancelDragging, DispatchDragEvent, DispatchMouseEvent, SetInterceptDrags,
};
use tabwire_protocol::page::{ActionResult, Drag, Point, Structure};

use super::input::Input;
use super::pointer::{mouse, move_to};
use super::{Acting, Plan};
use crate::document::Element;
use crate::error::{Obstacle, Result, within};
use crate::locate::Locator;
use crate::op::{self, Aim, DragOutcome, Landing};
use crate::session::Call;

/// Chrome and most libraries take a press for a drag after a move this long.
const NUDGE_PX: f64 = 6.0;
const OVERSHOOT_PX: f64 = 2.0;

/// How often the pointer comes to rest on the goal, while the page keeps making room.
const MAX_RESTS: usize = 6;

pub async fn drag(call: &Call<'_>, drag: Drag) -> Result<ActionResult> {
    let (plan, from) = Plan::on(call, "drag", &drag.from)?;
    let to = Locator::required(&drag.to)?;
    let steps = within("steps", drag.steps.map(u32::from), 12, 1..=100)?;
    let (mut is_visible, mut is_dropped) = (true, false);
    let mut result = plan
        .run(async |acting| {
            let page = &acting.page;
            let goal = acting.find_end(&to, Aim::default()).await?;
            let source = acting.find_end(&from, Aim::PRESS).await?;
            if drag.preflight == Some(true) {
                acting.warn("nothing was dragged, as this was a preflight");
                return acting.at_point(source.point, async || Ok(())).await;
            }
            // What is dragged will lie over the goal, so the goal is aimed at now if it is in view.
            let end = match &goal.element {
                Some(goal) if goal.document.owner.is_none() => {
                    page.ask(goal, op::PointInView).await?
                }
                Some(_) => None,
                None => Some(goal.point),
            };
            let (start, dragged) = (source.point, source.element.as_ref().unwrap_or(&source.under));
            page.ask(dragged, op::NoteOrder).await?;
            page.send(SetInterceptDrags { enabled: true }).await?;
            // Should a dialog end the action here, the user's own drags must work again.
            let _intercepting = Intercepting(acting);
            acting.input(vec![move_to(start), button("mousePressed", start)]).await?;
            let carried = acting
                .carry(source.element.as_ref(), start, goal.element.as_ref(), end, steps)
                .await;
            if carried.is_err() {
                let _ = page.send(CancelDragging {}).await;
                let _ = acting.input(vec![button("mouseReleased", start)]).await;
            }
            is_dropped = carried?;
            acting.settle_once().await;
            let beside =
                goal.element.as_ref().filter(|it| Rc::ptr_eq(&it.document, &dragged.document));
            let effect = op::DragEffect { goal: beside.map(|goal| goal.id) };
            if let Some(DragOutcome { has_shifted, moved, is_short }) =
                acting.unless_leaving(page.ask(dragged, effect)).await?
            {
                is_visible = has_shifted || moved.is_some() || source.is_canvas || goal.is_canvas;
                if moved.is_some() {
                    acting.element().moved = moved;
                }
                if is_short {
                    return Err(Obstacle::Rejected
                        .because("its goal did not take it, and it stayed in a list on the way"));
                }
            }
            Ok(())
        })
        .await?;
    let Structure { appeared, removed, changed, .. } = &result.structure;
    let is_unchanged = [appeared, removed, changed].iter().all(|nodes| nodes.is_empty());
    if result.ok && !is_visible && is_unchanged && result.network.mutations.is_none() {
        let unseen = "nothing moved, and no text or state changed";
        if is_dropped || drag.from.coords.is_some() || drag.to.coords.is_some() {
            result.warnings.push(format!("{unseen}; check that the drag had its effect"));
        } else {
            let error = Obstacle::Unconfirmed.because(unseen);
            (result.ok, result.failure) = (false, Some(error.failure()));
            result.error = Some(format!("Cannot drag {}: {error}", from.summary()));
        }
    }
    Ok(result)
}

/// Where a drag begins or ends.
struct End {
    /// None for bare coordinates.
    element: Option<Element>,
    /// The element, or what is at the coordinates.
    under: Element,
    point: Point,
    /// What a drag does on a canvas cannot be seen.
    is_canvas: bool,
}

struct Intercepting<'a, 's>(&'a Acting<'s>);

impl Drop for Intercepting<'_, '_> {
    fn drop(&mut self) {
        drop(self.0.page.send(SetInterceptDrags { enabled: false }));
    }
}

fn button(kind: &str, point: Point) -> Input {
    Input::Mouse(DispatchMouseEvent {
        button: Some("left".into()),
        buttons: Some((kind != "mouseReleased").into()),
        click_count: Some((kind != "mouseMoved").into()),
        ..mouse(kind, point)
    })
}

fn drag_event(kind: &str, Point { x, y }: Point, data: Value) -> Input {
    Input::Drag(DispatchDragEvent { r#type: kind.into(), x, y, data })
}

impl Acting<'_> {
    async fn find_end(&self, locator: &Locator, aim: Aim) -> Result<End> {
        let reaching = self.reach_by_pointer(locator, async |element, kind, turn| match locator {
            Locator::Point(point) => Ok((*point, kind)),
            _ => Ok((self.aim(element, aim, turn).await?, kind)),
        });
        let (under, (point, kind)) = reaching.await?;
        let element = (!matches!(locator, Locator::Point(_))).then(|| under.clone());
        self.subject.replace(element.clone());
        Ok(End { element, under, point, is_canvas: kind.is_canvas })
    }

    /// From the press to the release. Returns whether the page took a drop.
    async fn carry(
        &self,
        source: Option<&Element>,
        start: Point,
        goal: Option<&Element>,
        end: Option<Point>,
        steps: u32,
    ) -> Result<bool> {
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
        let document = goal.map_or(&main, |goal| &goal.document);
        // A drag of the browser's own goes to one frame, so it cannot pass through others.
        let has_frames = source.is_some_and(|source| source.document.owner.is_some())
            || document.owner.is_some();
        let mut next_kind = "dragEnter";
        let mut drag_to = async |point: Point| {
            let command = match payload() {
                None => button("mouseMoved", point),
                Some(data) => {
                    let kind = std::mem::replace(&mut next_kind, "dragOver");
                    drag_event(kind, if has_frames { end } else { point }, data)
                }
            };
            self.input(vec![command]).await
        };
        // A page handles one move in each frame.
        for step in 1..=steps {
            drag_to(along(step)).await?;
            page.run(&main, op::UntilSlid).await?;
        }
        // Many libraries react one move late, and not at all while their rows slide.
        for rest in 0..MAX_RESTS {
            drag_to(end).await?;
            if !page.run(document, op::UntilStill).await? && rest > 1 {
                break;
            }
        }
        let Some(data) = payload() else {
            return self.last_input(vec![button("mouseReleased", end)]).await.map(|()| false);
        };

        page.run(document, op::ArmDropGuard).await?;
        self.last_input(vec![drag_event("drop", end, data)]).await?;
        match self.unless_leaving(page.run(document, op::TakeGuard)).await? {
            Some(Landing::Unseen) => {
                Err(Obstacle::Rejected.because("the place that it was dragged to takes no drop"))
            }
            _ => Ok(true),
        }
    }
}
