//! A page's glyphs as text in reading order: columns of prose one after another, and all else from
//! top to bottom, whatever the order of drawing.

use std::collections::BTreeMap;

use super::glyphs::Glyph;
use super::lines::{Line, Span, is_space, lines, spans};
use super::table;

/// A column of prose has at least this many lines that are this many ems wide. Less may be a cell.
const COLUMN_LINES: usize = 6;
const COLUMN_WIDTH: f64 = 8.0;

/// A line this many ems below another begins a paragraph.
const PARAGRAPH_DISTANCE: f64 = 1.8;

/// Returns the text, and if it has a table also its words in the order of drawing.
pub fn lay_out(glyphs: Vec<Glyph>) -> (String, Option<String>) {
    let mut by_angle: BTreeMap<i32, Vec<Glyph>> = BTreeMap::new();
    for glyph in glyphs {
        by_angle.entry(glyph.angle).or_default().push(glyph);
    }
    let mut directions: Vec<_> = by_angle.into_values().collect();
    directions.sort_by_key(|glyphs| std::cmp::Reverse(glyphs.len()));
    let (mut blocks, mut unwrapped) = (Vec::new(), Vec::new());
    for glyphs in &directions {
        let draws_spaces =
            glyphs.iter().filter(|glyph| is_space(glyph)).count() * 50 > glyphs.len();
        let spans = spans(glyphs);
        let mut has_table = false;
        for column in columns(&spans) {
            has_table |= add_blocks(&lines(column, draws_spaces), &mut blocks);
        }
        if has_table {
            unwrapped.extend(spans.iter().map(Span::text));
        }
    }
    (blocks.join("\n\n"), (!unwrapped.is_empty()).then(|| unwrapped.join(" ")))
}

/// Cuts the spans wherever drawing goes from the foot of one column of prose to the head of the
/// next. Place alone cannot tell such columns from those of a table.
fn columns<'s, 'g>(spans: &'s [Span<'g>]) -> Vec<&'s [Span<'g>]> {
    let (mut columns, mut start) = (Vec::new(), 0);
    for index in 1..spans.len() {
        if is_column_break(&spans[start..index], &spans[index..]) {
            columns.push(&spans[start..index]);
            start = index;
        }
    }
    columns.push(&spans[start..]);
    columns
}

fn is_column_break(before: &[Span<'_>], after: &[Span<'_>]) -> bool {
    let (Some(foot), Some(head)) = (before.last(), after.first()) else { return false };
    if foot.baseline - head.baseline < 2.0 * head.size {
        return false;
    }
    let is_apart =
        |one: &Span<'_>, other: &Span<'_>| one.right <= other.left || other.right <= one.left;
    let first: Vec<_> = before.iter().rev().take_while(|span| is_apart(span, head)).collect();
    let second: Vec<_> = after.iter().take_while(|span| is_apart(span, foot)).collect();
    let is_prose = |column: &[&Span<'_>], least: usize| {
        let width = |span: &&Span<'_>| (span.right - span.left) / span.size;
        let long: Vec<_> = column.iter().map(width).filter(|it| *it > COLUMN_WIDTH).collect();
        let total: f64 = column.iter().map(width).sum();
        long.len() >= least && 2.0 * long.iter().sum::<f64>() > total
    };
    is_prose(&first, COLUMN_LINES) && is_prose(&second, 2)
}

/// Adds paragraphs and tables, and returns whether there was a table.
fn add_blocks(mut lines: &[Line], blocks: &mut Vec<String>) -> bool {
    let mut has_table = false;
    while !lines.is_empty() {
        let rows = table::row_count(lines);
        let (block, rest) = lines.split_at(if rows > 0 { rows } else { paragraph_length(lines) });
        blocks.push(if rows > 0 { table::render(block) } else { paragraph(block) });
        has_table |= rows > 0;
        lines = rest;
    }
    has_table
}

fn paragraph_length(lines: &[Line]) -> usize {
    let continues = |pair: &&[Line]| {
        let distance = pair[1].baseline - pair[0].baseline;
        pair[1].cells.len() == 1 && distance < PARAGRAPH_DISTANCE * pair[1].size
    };
    1 + lines.windows(2).take_while(continues).count()
}

fn paragraph(lines: &[Line]) -> String {
    let texts = lines.iter().flat_map(|line| &line.cells).map(|cell| cell.text.as_str());
    texts.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Glyphs that are 10 high and 5 wide.
    fn at(x: f64, y: f64, text: &str) -> Vec<Glyph> {
        let glyph = |(index, character): (usize, char)| {
            let left = x + 5.0 * index as f64;
            let text = character.to_string();
            Glyph { text, left, right: left + 5.0, baseline: y, size: 10.0, angle: 0 }
        };
        text.chars().enumerate().map(glyph).collect()
    }

    fn text_of(texts: &[(f64, f64, &str)]) -> String {
        lay_out(texts.iter().flat_map(|(x, y, text)| at(*x, *y, text)).collect()).0
    }

    #[test]
    fn lines_come_from_the_top_whatever_the_order_of_drawing() {
        let text = text_of(&[
            (0.0, 60.0, "Footer"),
            (0.0, 10.0, "Name:"),
            (0.0, 22.0, "next"),
            (23.0, 22.0, "line"),
            (28.0, 10.0, "Ada"),
        ]);
        assert_eq!(text, "Name: Ada\nnext line\n\nFooter");
    }

    #[test]
    fn a_value_stays_under_its_heading() {
        let text = text_of(&[
            (0.0, 10.0, "Item"),
            (100.0, 10.0, "Debit"),
            (200.0, 10.0, "Credit"),
            (0.0, 24.0, "Rent"),
            (150.0, 24.0, "900"),
            (0.0, 38.0, "Pay"),
            (210.0, 38.0, "2100"),
            (220.0, 60.0, "75"),
        ]);
        let rows = ["| Item | Debit | Credit |", "| Rent | 900 |  |", "| Pay |  | 2100 |"];
        assert_eq!(text, rows.join("\n") + "\n|  |  | 75 |");
    }

    #[test]
    fn prose_is_read_by_column_and_a_table_by_row() {
        let column = |x, text| (0..8).map(move |line| (x, 12.0 * f64::from(line), text));
        let (left, right) = ("the first column of prose", "and then the second of them");
        let prose: Vec<_> = column(0.0, left).chain(column(200.0, right)).collect();
        assert_eq!(text_of(&prose), [[left; 8].join("\n"), [right; 8].join("\n")].join("\n\n"));
        let amounts: Vec<_> = column(0.0, left).chain(column(200.0, "12.50")).collect();
        assert_eq!(text_of(&amounts), vec![format!("| {left} | 12.50 |"); 8].join("\n"));
    }

    #[test]
    fn a_wrapped_cell_is_also_given_whole() {
        let glyphs = [at(0.0, 0.0, "Steel"), at(0.0, 12.0, "bolts"), at(90.0, 0.0, "40")].concat();
        let (text, unwrapped) = lay_out(glyphs);
        assert_eq!(text, "| Steel | 40 |\n| bolts |  |");
        assert_eq!(unwrapped.as_deref(), Some("Steel bolts 40"));
    }

    #[test]
    fn characters_are_those_that_a_person_would_type() {
        assert_eq!(text_of(&[(0.0, 0.0, "o\u{fb03}ce ⽇本")]), "office 日本");
        assert_eq!(text_of(&[(0.0, 0.0, "125 םולש")]), "שלום 125");
        let power = at(10.0, -4.0, "2").into_iter().map(|glyph| Glyph { size: 7.0, ..glyph });
        assert_eq!(lay_out(at(0.0, 0.0, "10").into_iter().chain(power).collect()).0, "10^2");
    }
}
