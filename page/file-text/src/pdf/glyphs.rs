//! The glyphs that a page draws and a person can see, with their places.

use hayro_interpret::font::{self, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::{self, Dict};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, Paint, SoftMask, TransformExt, interpret_page,
};

/// Glyph space has this many units to the em.
const EM: f64 = 1000.0;

/// Past this many shapes or pictures, the last one's box grows to hold the rest.
const MAX_BOXES: usize = 1000;

/// Smaller text, as a share of the page's shorter side, is a speck. It is 1 point on A4.
const MIN_SIZE: f64 = 1.0 / 600.0;

/// Its place is on the page turned so that the glyph reads from left to right, with `y` downward.
#[derive(Clone, Debug)]
pub struct Glyph {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    /// By how many degrees the page was turned.
    pub angle: i32,
}

pub struct Drawing {
    /// In the order of drawing.
    pub glyphs: Vec<Glyph>,
    pub has_graphics: bool,
    /// About how much of the page pictures cover.
    pub picture_share: f64,
}

pub fn draw<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Drawing {
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let transform = page.initial_transform(true).to_kurbo();
    let settings = InterpreterSettings::default();
    let mut context = Context::new(transform, bounds, cache, page.xref(), settings);
    let mut recorder = Recorder { bounds, ..Recorder::default() };
    interpret_page(page, &mut context, &mut recorder);

    let Recorder { marks, shapes, pictures, has_strokes, .. } = recorder;
    let covers = |boxes: &[Rect], mark: &Mark| boxes.iter().any(|it| it.contains(mark.centre));
    let is_seen = |mark: &Mark| match mark.ink {
        Ink::Coloured => true,
        Ink::White => covers(&shapes, mark) || covers(&pictures, mark),
        // This is how the recognised text of a scan is laid over it.
        Ink::Invisible => covers(&pictures, mark),
    };
    Drawing {
        glyphs: marks.into_iter().filter(is_seen).map(|mark| mark.glyph).collect(),
        has_graphics: has_strokes || !shapes.is_empty() || !pictures.is_empty(),
        picture_share: pictures.iter().map(Rect::area).sum::<f64>() / bounds.area(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ink {
    Coloured,
    White,
    Invisible,
}

impl Ink {
    fn of(paint: &Paint<'_>, mode: &DrawMode) -> Self {
        let colour = match (paint, mode) {
            (_, DrawMode::Invisible) => return Self::Invisible,
            (Paint::Pattern(_), _) => return Self::Coloured,
            (Paint::Color(colour), _) => colour.to_rgba().to_rgba8(),
        };
        match colour {
            [.., 0] => Self::Invisible,
            [250..=255, 250..=255, 250..=255, _] => Self::White,
            _ => Self::Coloured,
        }
    }
}

struct Mark {
    glyph: Glyph,
    centre: Point,
    ink: Ink,
}

#[derive(Default)]
struct Recorder {
    bounds: Rect,
    marks: Vec<Mark>,
    /// Where the latest run begins in `marks`.
    last_run: usize,
    clips: Vec<Rect>,
    /// The boxes of what is filled in a colour.
    shapes: Vec<Rect>,
    pictures: Vec<Rect>,
    has_strokes: bool,
    /// For each open stretch of marked content, where it begins and the text that replaces it.
    marked: Vec<(usize, Option<String>)>,
}

impl Recorder {
    fn clip(&self) -> Rect {
        self.clips.last().copied().unwrap_or(self.bounds)
    }

    /// Bold, outlined and shadowed text is often drawn twice.
    fn repeated_by(&mut self, run: &[Mark]) -> Option<&mut [Mark]> {
        let last = self.marks.get_mut(self.last_run..)?;
        let is_same = |(one, other): (&Mark, &Mark)| {
            one.glyph.text == other.glyph.text
                && one.centre.distance(other.centre) < 0.1 * one.glyph.size
        };
        (last.len() == run.len() && last.iter().zip(run).all(is_same)).then_some(last)
    }
}

impl<'a> Device<'a> for Recorder {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let ink = Ink::of(&props.paint, mode);
        let is_vertical = matches!(run.writing_mode(), WritingMode::Vertical);
        let em = em_of(run);
        let min_size = (MIN_SIZE * self.bounds.width().min(self.bounds.height())).min(1.0);
        let clip = self.clip();
        let placed = run.glyphs().iter().map(|glyph| {
            let (glyph, centre) =
                place(glyph, props.transform * glyph.transform(), em, is_vertical);
            Mark { glyph, centre, ink }
        });
        let is_shown = |mark: &Mark| {
            let reach = 0.25 * mark.glyph.size;
            mark.glyph.size >= min_size
                && clip.area() > 0.0
                && clip.inflate(reach, reach).contains(mark.centre)
        };
        let marks: Vec<_> = placed.filter(is_shown).collect();
        match self.repeated_by(&marks) {
            Some(earlier) if ink == Ink::Coloured => {
                earlier.iter_mut().for_each(|mark| mark.ink = ink);
            }
            Some(_) => {}
            None => {
                self.last_run = self.marks.len();
                self.marks.extend(marks);
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        match (Ink::of(&props.paint, mode), mode) {
            (Ink::Coloured, DrawMode::Stroke(_)) => self.has_strokes = true,
            (Ink::Coloured, _) => {
                let shape = props.transform.transform_rect_bbox(path.bounding_box());
                let shown = shape.intersect(self.clip());
                add_box(&mut self.shapes, shown);
            }
            _ => {}
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let shown = props.transform.transform_rect_bbox(pixels).intersect(self.clip());
        add_box(&mut self.pictures, shown);
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.clips.push(clip.path.bounding_box().intersect(self.clip()));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual = properties.and_then(|all| all.get::<object::String<'_>>(b"ActualText"));
        self.marked.push((self.marks.len(), actual.map(|text| decode(text.as_bytes()))));
    }

    /// Ligatures and the syllables of Indic scripts have their characters only in `ActualText`.
    fn end_marked_content(&mut self) {
        let Some((start, Some(text))) = self.marked.pop() else { return };
        let Some((first, rest)) = self.marks.get_mut(start..).and_then(<[_]>::split_first_mut)
        else {
            return;
        };
        let whole = &mut first.glyph;
        for Mark { glyph, .. } in rest.iter() {
            if (glyph.baseline - whole.baseline).abs() < 0.8 * whole.size {
                whole.left = whole.left.min(glyph.left);
                whole.right = whole.right.max(glyph.right);
            }
        }
        whole.text = text;
        self.marks.truncate(start + 1);
    }

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}

fn add_box(boxes: &mut Vec<Rect>, new: Rect) {
    match boxes.get_mut(MAX_BOXES) {
        Some(last) => *last = last.union(new),
        None => boxes.push(new),
    }
}

fn advance_of(glyph: &font::Glyph<'_>) -> f64 {
    let advance = match glyph {
        font::Glyph::Outline(glyph) => glyph.advance_width(),
        font::Glyph::Type3(glyph) => glyph.advance_width(),
    };
    advance.map_or(EM / 2.0, f64::from)
}

/// A Type 3 font may have any scale, so an odd one is judged by its glyphs' widths.
fn em_of(run: &GlyphRun<'_, '_>) -> f64 {
    let glyphs = run.glyphs();
    if !glyphs.first().is_some_and(|glyph| matches!(**glyph, font::Glyph::Type3(_))) {
        return EM;
    }
    let mean = glyphs.iter().map(|glyph| advance_of(glyph)).sum::<f64>() / glyphs.len() as f64;
    if mean == 0.0 || (0.1 * EM..2.0 * EM).contains(&mean) { EM } else { 2.0 * mean }
}

/// Returns the glyph, and its centre on the page.
fn place(glyph: &font::Glyph<'_>, transform: Affine, em: f64, is_vertical: bool) -> (Glyph, Point) {
    let advance = advance_of(glyph);
    let (start, end) = match is_vertical {
        true => (Point::new(advance / 2.0, 0.88 * em), Point::new(advance / 2.0, -0.12 * em)),
        false => (Point::ZERO, Point::new(advance, 0.0)),
    };
    let origin = transform * Point::ZERO;
    let (across, up) =
        (transform * Point::new(em, 0.0) - origin, transform * Point::new(0.0, em) - origin);
    let forward = if is_vertical { -up } else { across };
    // The lines of a scan are all a little askew, each by its own angle.
    let degrees = forward.atan2().to_degrees();
    let square = (degrees / 90.0).round() * 90.0;
    let degrees = if (degrees - square).abs() < 5.0 { square } else { degrees.round() };
    let along = Vec2::from_angle(degrees.to_radians());
    let (start, end) = ((transform * start).to_vec2(), (transform * end).to_vec2());
    let text = match glyph.as_unicode() {
        Some(BfString::Char('\0')) | None => char::REPLACEMENT_CHARACTER.to_string(),
        Some(BfString::Char(character)) => character.to_string(),
        Some(BfString::String(text)) => text,
    };
    let glyph = Glyph {
        text,
        left: along.dot(start).min(along.dot(end)),
        right: along.dot(start).max(along.dot(end)),
        baseline: along.cross(start),
        size: up.hypot(),
        angle: (degrees as i32).rem_euclid(360),
    };
    (glyph, transform * Point::new(advance / 2.0, 0.3 * em))
}

/// A text string is UTF-16 or UTF-8 after a byte order mark, and else close to Latin-1.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::WINDOWS_1252.decode(bytes).0.into_owned()
}
