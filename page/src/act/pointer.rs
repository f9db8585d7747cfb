//! Clicking and hovering.

use tabwire_protocol::cdp::input::DispatchMouseEvent;
use tabwire_protocol::page::{ActionResult, Button, Click, Hits, Hover, Point};

use super::input::Input;
use super::keys::{self, Key};
use super::{Acting, Plan, unless_gone};
use crate::document::Element;
use crate::error::{Obstacle, Result, within};
use crate::locate::Locator;
use crate::op::{self, Aim, Confirmation, HitTest, Landing};
use crate::session::Call;

impl Aim {
    pub const PRESS: Self = Self {
        needs_enabled: true,
        needs_still: true,
        is_for_typing: false,
        is_guarded: true,
        ignores_cover: false,
        misses: 0,
        scroll_turn: 0,
    };
    pub const FIELD: Self =
        Self { needs_still: false, is_for_typing: true, is_guarded: false, ..Self::PRESS };
}

#[derive(Default)]
pub struct Press {
    pub button: Button,
    pub extra_clicks: u32,
    pub held: Vec<Key>,
}

pub fn mouse(kind: &str, Point { x, y }: Point) -> DispatchMouseEvent {
    DispatchMouseEvent { r#type: kind.into(), x, y, ..DispatchMouseEvent::default() }
}

pub fn move_to(point: Point) -> Input {
    Input::Mouse(mouse("mouseMoved", point))
}

pub async fn click(call: &Call<'_>, click: Click) -> Result<ActionResult> {
    let (mut plan, locator) = Plan::on(call, "click", &click.target)?;
    plan.first_target = click.target.r#ref;
    let press = Press {
        button: click.button.unwrap_or_default(),
        extra_clicks: within("clickCount", click.click_count.map(u32::from), 1, 1..=3)? - 1,
        held: keys::modifiers(click.modifiers.as_deref().unwrap_or_default()),
    };
    let waits = click.force != Some(true);
    let aim = Aim { needs_enabled: waits, needs_still: waits, ..Aim::PRESS };
    plan.run(async |acting| match locator {
        Locator::Point(point) => {
            let pressing = async || {
                acting.page.run_in_main(op::ArmBareGuard).await?;
                acting.press(point, &press).await
            };
            acting.at_point(point, pressing).await
        }
        _ => {
            acting.expect_confirmation(Confirmation::Press);
            acting.click(&locator, aim, &press).await
        }
    })
    .await
}

pub async fn hover(call: &Call<'_>, hover: Hover) -> Result<ActionResult> {
    let (plan, locator) = Plan::on(call, "hover over", &hover.target)?;
    plan.run(async |acting| {
        if let Locator::Point(point) = locator {
            return acting
                .at_point(point, async || acting.last_input(vec![move_to(point)]).await)
                .await;
        }
        let aim = Aim { needs_still: true, ..Aim::default() };
        acting
            .reach_by_pointer(&locator, async |element, _, turn| {
                let point = acting.aim(element, aim, turn).await?;
                acting.page.ask(element, op::ArmHoverGuard).await?;
                acting.last_input(vec![move_to(point)]).await?;
                match unless_gone(acting.page.run(&element.document, op::TakeGuard).await)? {
                    Some(Landing::Hit) => Ok(()),
                    None => Err(Obstacle::Unconfirmed.because("the page went away meanwhile")),
                    Some(_) => Err(Obstacle::Moving.because("the pointer does not reach it")),
                }
            })
            .await
            .map(drop)
    })
    .await
}

impl Acting<'_> {
    /// The point in the viewport at which input reaches an element, through the frames around it.
    pub async fn aim(&self, element: &Element, aim: Aim, turn: u32) -> Result<Point> {
        // A frame cannot tell whether the page around it shows the point, so later turns scroll.
        let scroll_turn = if element.document.owner.is_some() { turn } else { 0 };
        let mut point = self.page.ask(element, Aim { scroll_turn, ..aim }).await?;
        let (is_guarded, needs_still) = (aim.is_guarded, aim.needs_still && turn > 0);
        for owner in element.document.owners() {
            point =
                self.page.ask(owner, op::PassOutward { point, is_guarded, needs_still }).await?;
        }
        Ok(point)
    }

    pub async fn click(&self, locator: &Locator, aim: Aim, press: &Press) -> Result<()> {
        let clicked = self.reach_by_pointer(locator, async |element, kind, turn| {
            if kind.is_option && kind.is_drop_down {
                return self.choose_own_option(element).await;
            }
            if kind.is_assistive {
                self.page.ask(element, op::Activate).await?;
                self.commit();
                return Ok(());
            }
            if kind.is_drop_down {
                self.warn("a native select's list stays closed, as it would open over the user's work; use select");
            }
            if self.click_once(element, aim, press, turn).await? == Landing::Replaced {
                self.warn("the page moved or redrew the element while the button was down, so it got the press but maybe no click");
            }
            Ok(())
        });
        clicked.await.map(drop)
    }

    /// For a click whose effect the caller checks.
    pub async fn click_element(&self, element: &Element, press: &Press) -> Result<()> {
        self.page
            .retry(async |turn| self.click_once(element, Aim::PRESS, press, turn).await)
            .await
            .map(drop)
    }

    /// Moves the pointer over what holds a hidden target, as a row shows its actions only then.
    /// Returns whether there is such a thing.
    pub async fn hover_around(&self, locator: &Locator) -> Result<bool> {
        let Some(host) = self.page.hover_host(locator).await? else { return Ok(false) };
        let point = self.aim(&host, Aim::default(), 0).await?;
        self.input(vec![move_to(point)]).await?;
        self.page.run(&host.document, op::NextFrame).await?;
        Ok(true)
    }

    /// After an error that can be retried, no click has reached the page.
    pub async fn click_once(
        &self,
        element: &Element,
        aim: Aim,
        press: &Press,
        turn: u32,
    ) -> Result<Landing> {
        let page = &self.page;
        // Where our own pointer is what moves it, it is never still, and another spot may do.
        let misses = self.misses.get();
        let aim = Aim { needs_still: aim.needs_still && misses == 0, misses, ..aim };
        let point = self.aim(element, aim, turn).await?;
        if element.document.owner.is_some() {
            // Chrome routes input to a frame by where it was last drawn, which may lag behind.
            self.input(vec![move_to(point)]).await?;
            if !page.ask(element, op::IsHovered).await? {
                return Err(Obstacle::Moving.because("the pointer does not reach its frame"));
            }
        }
        let presses = page.journal().confirmations(Confirmation::Press);
        self.press(point, press).await?;
        let landing = match self.unless_leaving(self.landing(element)).await? {
            Some(landing) => landing,
            None if page.journal().confirmations(Confirmation::Press) > presses => Landing::Hit,
            None => {
                return Err(Obstacle::Unconfirmed
                    .because("the page went away, and was not seen to get the click"));
            }
        };
        match landing {
            Landing::Hit | Landing::Replaced => Ok(landing),
            Landing::Missed | Landing::Slipped => {
                self.uncommit();
                self.misses.set(misses + 1);
                Err(Obstacle::Moving
                    .because("it moves, or is covered, as soon as the pointer comes"))
            }
            Landing::Unseen => {
                Err(Obstacle::Unconfirmed
                    .because("the click was sent, but the element did not get it"))
            }
        }
    }

    /// Ends the guards in the element's document and in those around it.
    pub async fn landing(&self, element: &Element) -> Result<Landing> {
        let mut landing = self.page.run(&element.document, op::TakeGuard).await?;
        for owner in element.document.owners() {
            let outer = self.page.run(&owner.document, op::TakeGuard).await?;
            if outer == Landing::Missed && landing == Landing::Unseen {
                landing = outer;
            }
        }
        Ok(landing)
    }

    pub async fn press(&self, point: Point, press: &Press) -> Result<()> {
        let held = keys::on_system(&press.held, self.system_for(&press.held).await?);
        let (modifiers, button) = (keys::mask(&held), press.button);
        let buttons = match button {
            Button::Left => 1,
            Button::Right => 2,
            Button::Middle => 4,
        };
        let clicks = (1..=press.extra_clicks + 1).flat_map(|count| {
            [("mousePressed", buttons), ("mouseReleased", 0)].map(|(kind, buttons)| {
                Input::Mouse(DispatchMouseEvent {
                    button: Some(button.to_string()),
                    buttons: Some(buttons),
                    click_count: Some(count),
                    modifiers,
                    ..mouse(kind, point)
                })
            })
        });
        let moving = Input::Mouse(DispatchMouseEvent { modifiers, ..mouse("mouseMoved", point) });
        self.last_input(keys::holding(&held, [moving].into_iter().chain(clicks))).await
    }

    /// Runs an action at coordinates, and reports what was there before and after.
    pub async fn at_point(
        &self,
        point: Point,
        act: impl AsyncFnOnce() -> Result<()>,
    ) -> Result<()> {
        let document = self.page.main_document().await?;
        let look = async || self.page.run(&document, op::HitAt { point }).await;
        let before = look().await?.hit;
        self.element().hit = Some(Hits { before: before.clone(), ..Hits::default() });
        act().await?;
        if let Some(HitTest { hit, has_focus_moved }) = self.unless_leaving(look()).await? {
            self.element().hit = Some(Hits { before, after: hit, focus_changed: has_focus_moved });
        }
        Ok(())
    }
}
