//! A screenshot as pixels.

use std::error::Error;
use std::io::Cursor;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};
use tabwire_sdk::page::Rect;

use crate::browser::ElementTree;

/// The same as in the marks that the agent loop draws.
const MARK_COLOUR: [u8; 3] = [0xe6, 0x00, 0x7a];
const MARK_WIDTH: f64 = 2.0;

/// The rows of a glyph that a digit takes up.
const LABEL_ROWS: Range<usize> = 2..14;

pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub bytes: Vec<u8>,
    kind: png::ColorType,
}

impl Picture {
    pub fn decode(base64: &str) -> Result<Self, Box<dyn Error>> {
        let mut decoder = png::Decoder::new(Cursor::new(BASE64_STANDARD.decode(base64)?));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        let size = reader.output_buffer_size().filter(|size| *size <= 1 << 28);
        let mut bytes = vec![0; size.ok_or("a screenshot is too large")?];
        let info = reader.next_frame(&mut bytes)?;
        let (width, height, kind) = (info.width as usize, info.height as usize, info.color_type);
        Ok(Self { width, height, channels: kind.samples(), bytes, kind })
    }

    pub fn encode(&self) -> Result<String, Box<dyn Error>> {
        let mut file = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut file, self.width.try_into()?, self.height.try_into()?);
        encoder.set_color(self.kind);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(&self.bytes)?;
        Ok(BASE64_STANDARD.encode(file))
    }

    /// With a line around as much of `area` as is in it.
    pub fn outlined(mut self, area: &Rect) -> Self {
        let Rect { x, y, width, height } = *area;
        let (left, top, across) = (x - MARK_WIDTH, y - MARK_WIDTH, width + 2.0 * MARK_WIDTH);
        for (x, y, width, height) in [
            (left, top, across, MARK_WIDTH),
            (left, y + height, across, MARK_WIDTH),
            (left, y, MARK_WIDTH, height),
            (x + width, y, MARK_WIDTH, height),
        ] {
            for row in y as usize..((y + height) as usize).min(self.height) {
                for column in x as usize..((x + width) as usize).min(self.width) {
                    self.paint(column, row, MARK_COLOUR);
                }
            }
        }
        self
    }

    /// With an outline and a ref for each control that can be seen. Marks in the page itself would
    /// cost a second reading of it, and a new layout and paint to come and to go.
    pub fn marked(self, tree: &ElementTree) -> Self {
        let seen =
            tree.nodes.iter().filter(|it| it.index().is_some() && it.facts.on_top == Some(true));
        let mut picture = seen.clone().fold(self, |picture, it| picture.outlined(&it.facts.r#box));
        seen.for_each(|node| picture.label(&node.facts.r#box, &node.facts.r#ref.to_string()));
        picture
    }

    /// In white, above the corner of `area` if there is room.
    fn label(&mut self, area: &Rect, text: &str) {
        let glyphs =
            text.chars().filter_map(|it| get_raster(it, FontWeight::Regular, RasterHeight::Size16));
        let (mut left, top) = (
            (area.x as usize).min(self.width),
            (area.y as usize).min(self.height).saturating_sub(LABEL_ROWS.len()),
        );
        for glyph in glyphs {
            for (row, shades) in
                (top..).zip(glyph.rows().take(LABEL_ROWS.end).skip(LABEL_ROWS.start))
            {
                for (column, &shade) in (left..).zip(shades) {
                    let lighten =
                        |level: u8| level + (u16::from(255 - level) * u16::from(shade) / 255) as u8;
                    self.paint(column, row, MARK_COLOUR.map(lighten));
                }
            }
            left = left.saturating_add(glyph.width());
        }
    }

    fn paint(&mut self, x: usize, y: usize, colour: [u8; 3]) {
        if x < self.width && y < self.height {
            let pixel = &mut self.bytes[(y * self.width + x) * self.channels..][..self.channels];
            pixel.iter_mut().zip(colour).for_each(|(byte, level)| *byte = level);
        }
    }
}
