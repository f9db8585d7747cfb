//! From glyphs to lines, and to the cells of a line. A PDF holds only where each glyph is drawn.
//! Distances are in ems.

use unicode_bidi::{BidiClass, BidiInfo, Level, bidi_class};
use unicode_normalization::UnicodeNormalization;

use super::glyphs::Glyph;

/// A wider gap is a space.
const WORD_GAP: f64 = 0.15;

/// A wider gap parts two cells, unless a space is drawn in it.
const CELL_GAP: f64 = 0.9;

/// A wider gap parts two cells in any case.
const WIDE_GAP: f64 = 1.5;

/// Baselines that are closer are one line, with its raised and lowered glyphs.
const SAME_LINE: f64 = 0.5;

/// Glyphs that were drawn one after another, along one line and with no wide gap.
pub struct Span<'g> {
    pub glyphs: &'g [Glyph],
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
}

pub struct Line {
    /// From left to right.
    pub cells: Vec<Cell>,
    pub baseline: f64,
    pub size: f64,
}

pub struct Cell {
    pub text: String,
    pub left: f64,
    pub right: f64,
}

pub fn is_space(glyph: &Glyph) -> bool {
    glyph.text.trim().is_empty()
}

pub fn spans(glyphs: &[Glyph]) -> Vec<Span<'_>> {
    let continues = |one: &Glyph, next: &Glyph| {
        let size = one.size.max(next.size);
        (next.baseline - one.baseline).abs() < SAME_LINE * size
            && next.left > one.left - 0.5 * size
            && next.left - one.right < CELL_GAP * size
    };
    glyphs.chunk_by(continues).filter_map(Span::of).collect()
}

impl<'g> Span<'g> {
    fn of(glyphs: &'g [Glyph]) -> Option<Self> {
        let largest = glyphs.iter().max_by(|one, other| one.size.total_cmp(&other.size))?;
        Some(Self {
            glyphs,
            left: glyphs.iter().map(|glyph| glyph.left).fold(f64::INFINITY, f64::min),
            right: glyphs.iter().map(|glyph| glyph.right).fold(f64::NEG_INFINITY, f64::max),
            baseline: largest.baseline,
            size: largest.size,
        })
    }

    pub fn text(&self) -> String {
        let cells = cells(self.glyphs.iter(), false);
        cells.into_iter().map(|cell| cell.text).collect::<Vec<_>>().join(" ")
    }
}

/// The lines from top to bottom. `draws_spaces` says that the page has a glyph for each space, so
/// that even a narrow gap without one lies between two cells.
pub fn lines(spans: &[Span<'_>], draws_spaces: bool) -> Vec<Line> {
    let mut sorted: Vec<_> = spans.iter().collect();
    sorted.sort_by(|one, other| one.baseline.total_cmp(&other.baseline));
    let (mut lines, mut rest) = (Vec::new(), &mut sorted[..]);
    while let Some(&&Span { baseline, size, .. }) = rest.first() {
        let is_level = |span: &&&Span<'_>| {
            span.baseline - baseline
                < SAME_LINE * span.size.max(size).min(1.5 * span.size.min(size))
        };
        let count = rest.iter().take_while(is_level).count().max(1);
        let (level, below) = std::mem::take(&mut rest).split_at_mut(count);
        rest = below;
        level.sort_by(|one, other| one.left.total_cmp(&other.left));
        let cells = cells(level.iter().flat_map(|span| span.glyphs), draws_spaces);
        if !cells.is_empty() {
            lines.push(Line { cells, baseline, size });
        }
    }
    lines
}

fn cells<'g>(glyphs: impl Iterator<Item = &'g Glyph>, draws_spaces: bool) -> Vec<Cell> {
    let mut cells = Vec::new();
    // The open cell: its pieces from left to right, its edges, and its latest glyph.
    let mut pieces: Vec<&str> = Vec::new();
    let (mut left, mut right) = (0.0, 0.0_f64);
    let (mut last, mut has_space) = (None::<&Glyph>, false);
    for glyph in glyphs {
        if is_space(glyph) {
            has_space |= !glyph.text.is_empty();
            continue;
        }
        if let Some(last) = last {
            let gap = (glyph.left - right) / glyph.size.max(last.size);
            // Letters that are spaced out each follow a gap.
            let ends_word = pieces.iter().rev().nth(1).is_some_and(|piece| *piece != " ");
            let is_tight_cell = draws_spaces && gap > 0.2 && (ends_word || is_digit(last));
            let is_apart = gap > WIDE_GAP || !has_space && (gap > CELL_GAP || is_tight_cell);
            if is_apart && !is_bullet(&pieces) {
                cells.push(Cell { text: in_reading_order(&pieces), left, right });
                pieces.clear();
            } else if has_space || !(-1.0..=WORD_GAP).contains(&gap) {
                pieces.push(" ");
            } else if is_raised(glyph, last) {
                pieces.push("^");
            }
        }
        if pieces.is_empty() {
            left = glyph.left;
        }
        let is_over_text = pieces.is_empty() || glyph.left < right - glyph.size;
        right = if is_over_text { glyph.right } else { right.max(glyph.right) };
        pieces.push(&glyph.text);
        (last, has_space) = (Some(glyph), false);
    }
    if !pieces.is_empty() {
        cells.push(Cell { text: in_reading_order(&pieces), left, right });
    }
    cells
}

fn is_digit(glyph: &Glyph) -> bool {
    glyph.text.starts_with(|character: char| character.is_ascii_digit())
}

fn is_bullet(pieces: &[&str]) -> bool {
    matches!(pieces, ["•" | "◦" | "▪" | "‣" | "\u{f0b7}"])
}

/// Unmarked, ten squared would read as 102.
fn is_raised(glyph: &Glyph, last: &Glyph) -> bool {
    (is_digit(glyph) || glyph.text == "-" || glyph.text == "−")
        && glyph.size < 0.9 * last.size
        && last.baseline - glyph.baseline > 0.2 * last.size
}

/// Hebrew and Arabic are drawn from the left like all else. The bidirectional algorithm, run on that
/// order, turns it back.
fn in_reading_order(pieces: &[&str]) -> String {
    let firsts = || pieces.iter().map(|piece| piece.chars().next().unwrap_or(' '));
    let count = |classes: &[BidiClass]| {
        firsts().filter(|first| classes.contains(&bidi_class(*first))).count()
    };
    let is_ascii = pieces.iter().all(|piece| piece.is_ascii());
    let from_right = if is_ascii { 0 } else { count(&[BidiClass::R, BidiClass::AL]) };
    if from_right == 0 {
        return in_plain_letters(&pieces.concat());
    }
    let base = if from_right >= count(&[BidiClass::L]) { Level::rtl() } else { Level::ltr() };
    let sample: String = firsts().collect();
    let levels = BidiInfo::new(&sample, Some(base)).levels;
    let levels: Vec<_> = sample.char_indices().map(|(at, _)| levels[at]).collect();
    let order = BidiInfo::reorder_visual(&levels);
    in_plain_letters(&order.into_iter().map(|index| pieces[index]).collect::<String>())
}

/// Fonts often name a glyph by a ligature, a joined Arabic form or a radical, which nobody types.
fn in_plain_letters(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2e80}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                plain.extend(character.nfkc());
            }
            _ if character.is_whitespace() => plain.push(' '),
            _ => plain.push(character),
        }
    }
    if plain.is_ascii() { plain } else { plain.nfc().collect() }
}
