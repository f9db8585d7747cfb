//! Which piece of the page a screenshot shows, and at which scale.

use tabwire_protocol::cdp::page::{CaptureScreenshot, GetLayoutMetrics, Viewport};
use tabwire_protocol::page::{CaptureView, PixelScale, Rect, Screenshot};

use crate::error::{Error, Result, within};
use crate::locate::Locator;
use crate::op;
use crate::page::Page;

/// Chrome draws nothing right past this many pixels on a side.
pub const MAX_SIDE: u32 = 16_384;

/// Text is unreadable below this, so a wider page is split into columns.
const MIN_SCALE: f64 = 0.5;

/// A picture without a clip also shows the scrollbars, which the viewport's size leaves out.
const SCROLLBAR_ROOM: f64 = 50.0;

pub struct Framing {
    /// In the page's coordinates, as is `visible`.
    area: Rect,
    visible: Rect,
    /// The image's pixels for each CSS pixel.
    scale: f64,
    pixel_ratio: f64,
    /// False where the screen's own picture will do, which Chrome takes faster.
    needs_clip: bool,
    part: u32,
    parts: u32,
}

impl Framing {
    pub async fn of(
        page: &Page<'_>,
        locator: Option<&Locator>,
        wanted: &Screenshot,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut subject = None;
        if let Some(locator) = locator {
            let element = page.locate(locator).await?;
            let own = page.ask(&element, op::ShowWhole).await?;
            subject = page.to_viewport(&element.document, own, false).await?;
        }
        let view = page.run_in_main(op::Viewport).await?;
        let (visible, pixel_ratio) = (view.visible, view.pixel_ratio);
        let is_css = wanted.scale != Some(PixelScale::Device);
        let scale = if is_css { 1.0 } else { pixel_ratio };
        let max_side = wanted.max_side.map(f64::from);
        let whole = match subject {
            Some(rect) => Some(Rect {
                x: rect.x + visible.x - view.offset.x,
                y: rect.y + visible.y - view.offset.y,
                ..rect
            }),
            None => (wanted.full_page == Some(true)).then_some(Rect {
                x: 0.0,
                y: 0.0,
                width: view.scroll_width,
                height: view.scroll_height,
            }),
        };
        let part = within("part", wanted.part, 1, 1..=u32::MAX)?;
        let mut framing =
            Self { area: visible, visible, scale, pixel_ratio, needs_clip: true, part, parts: 1 };
        let limit = (f64::from(MAX_SIDE) / pixel_ratio).max(1.0);
        match (whole, max_side) {
            (Some(whole), Some(max_side)) => framing.take_part(whole, max_side, limit),
            (Some(whole), None) => {
                if whole.width > limit || whole.height > limit {
                    warnings.push(format!(
                        "it is {} by {} CSS pixels, and only the first {limit} each way are shown",
                        whole.width, whole.height
                    ));
                }
                let (width, height) = (whole.width.min(limit), whole.height.min(limit));
                framing.area = Rect { width, height, ..whole };
            }
            (None, _) => {
                let (longest, room) =
                    (visible.width.max(visible.height), max_side.unwrap_or(f64::INFINITY));
                let screen_scale = pixel_ratio * view.pinch;
                let screen_will_do = !is_css || (pixel_ratio == 1.0 && view.pinch == 1.0);
                framing.needs_clip =
                    !screen_will_do || (longest + SCROLLBAR_ROOM) * screen_scale > room;
                framing.scale =
                    if framing.needs_clip { scale.min(room / longest) } else { screen_scale };
            }
        }
        if part > framing.parts {
            return Err(Error::invalid(format!("part must be from 1 to {}", framing.parts)));
        }
        Ok(framing)
    }

    /// Splits `whole` into rows, and if it is very wide into columns. `limit` is in CSS pixels.
    fn take_part(&mut self, whole: Rect, max_side: f64, limit: f64) {
        self.scale = self.scale.min((max_side / whole.width).max(MIN_SCALE));
        let side = (max_side / self.scale).min(limit);
        // Less than a pixel is no part of its own.
        let count = |length: f64| ((length - 0.5) / side).ceil().max(1.0) as u32;
        let (columns, index) = (count(whole.width), self.part - 1);
        self.parts = columns.saturating_mul(count(whole.height));
        let left = f64::from(index % columns) * side;
        let top = (f64::from(index / columns) * side).floor();
        self.area = Rect {
            x: whole.x + left,
            y: whole.y + top,
            width: side.min(whole.width - left),
            height: side.min(whole.height - top),
        };
    }

    pub fn scale_down(&mut self, factor: f64) {
        (self.scale, self.needs_clip) = (self.scale * factor, true);
    }

    pub fn view(&self) -> CaptureView {
        let (area, visible) = (self.area, self.visible);
        CaptureView {
            area: Rect { x: area.x - visible.x, y: area.y - visible.y, ..area },
            scale: self.scale,
            beyond_viewport: self.is_beyond_viewport(),
            part: self.part,
            parts: self.parts,
        }
    }

    /// The parameters that make `Page.captureScreenshot` show it.
    pub async fn command(&self, page: &Page<'_>) -> Result<CaptureScreenshot> {
        if !self.needs_clip {
            return Ok(CaptureScreenshot::default());
        }
        // A clip is in pixels that the browser's zoom has been applied to.
        let zoom = page.send(GetLayoutMetrics {}).await?.css_visual_viewport.zoom.unwrap_or(1.0);
        // An image has at least one pixel each way.
        let side = |length: f64| length.max((1.0 / self.scale).ceil()) * zoom;
        let clip = Viewport {
            x: self.area.x * zoom,
            y: self.area.y * zoom,
            width: side(self.area.width),
            height: side(self.area.height),
            scale: self.scale / self.pixel_ratio,
        };
        Ok(CaptureScreenshot {
            clip: Some(clip),
            capture_beyond_viewport: Some(self.is_beyond_viewport()),
            ..Default::default()
        })
    }

    fn is_beyond_viewport(&self) -> bool {
        let (area, visible) = (self.area, self.visible);
        area.y < visible.y
            || area.y + area.height > visible.y + visible.height + 1.0
            || area.x < visible.x
            || area.x + area.width > visible.x + visible.width + 1.0
    }
}
