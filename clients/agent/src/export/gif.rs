//! A history as an animated GIF.

use std::borrow::Cow;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use crate::history::History;
use crate::picture::Picture;

const WIDTH: usize = 960;
const MAX_PICTURE_HEIGHT: usize = 960;
const HUNDREDTHS_PER_FRAME: u16 = 300;

const LINE: usize = RasterHeight::Size24.val();
const LETTER: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size24);
const MARGIN: usize = 12;
const CAPTION_LINES: usize = 2;

/// The palette is a cube of six levels for each colour, and then greys, which pages are full of.
const CUBE: usize = 216;
const GREYS: usize = 40;

pub fn film(history: &History) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let steps = history.numbered().filter_map(|(number, item)| {
        Some((number, item, item.state.screenshot.as_ref().or(item.picture_after.as_ref())?))
    });
    let mut steps = steps.peekable();
    let first = Picture::decode(steps.peek().ok_or("no step has a screenshot")?.2)?;
    let picture_height = (first.height * WIDTH / first.width).clamp(LINE * 4, MAX_PICTURE_HEIGHT);
    let height = picture_height + CAPTION_LINES * LINE + 2 * MARGIN;
    let size = (u16::try_from(WIDTH)?, u16::try_from(height)?);
    let mut encoder = gif::Encoder::new(Vec::new(), size.0, size.1, &palette())?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    let mut add = |pixels: Vec<u8>| {
        let (width, height, buffer) = (size.0, size.1, Cow::Owned(pixels));
        encoder.write_frame(&gif::Frame {
            width,
            height,
            buffer,
            delay: HUNDREDTHS_PER_FRAME,
            ..gif::Frame::default()
        })
    };
    let mut title = vec![0; WIDTH * height];
    write(&mut title[WIDTH * (height / 3)..], &history.task);
    add(title)?;
    for (number, item, screenshot) in steps {
        let mut pixels = vec![0; WIDTH * height];
        let (above, caption) = pixels.split_at_mut(WIDTH * picture_height);
        Picture::decode(screenshot)?.draw(above);
        let goal = item.model_output.as_ref().map_or("", |output| &output.current_state.next_goal);
        write(caption, &format!("{number}: {goal}"));
        add(pixels)?;
    }
    Ok(encoder.into_inner()?)
}

impl Picture {
    /// Scales it to fit. Each pixel is the mean of four, so that thin strokes survive.
    fn draw(&self, canvas: &mut [u8]) {
        let scale = (self.width as f64 / WIDTH as f64)
            .max(self.height as f64 / (canvas.len() / WIDTH) as f64);
        let sources = |at: usize| [0.25, 0.75].map(|part| ((at as f64 + part) * scale) as usize);
        let columns: Vec<_> =
            (0..WIDTH).map(sources).take_while(|[_, x]| *x < self.width).collect();
        let step = usize::from(self.channels >= 3);
        for (y, row) in canvas.chunks_mut(WIDTH).enumerate() {
            let [top, bottom] = sources(y).map(|y| y * self.width * self.channels);
            if bottom >= self.bytes.len() {
                return;
            }
            for (pixel, [left, right]) in row.iter_mut().zip(&columns) {
                let (left, right) = (left * self.channels, right * self.channels);
                let mean = |channel: usize| {
                    let at = |place: usize| usize::from(self.bytes[place + channel]);
                    (at(top + left) + at(top + right) + at(bottom + left) + at(bottom + right)) / 4
                };
                *pixel = nearest(mean(0), mean(step), mean(2 * step));
            }
        }
    }
}

fn palette() -> Vec<u8> {
    let cube = (0..CUBE).flat_map(|at| [at / 36, at / 6 % 6, at % 6].map(|level| level * 51));
    cube.chain((0..GREYS).flat_map(|at| [at * 255 / (GREYS - 1); 3]))
        .map(|level| level as u8)
        .collect()
}

fn nearest(red: usize, green: usize, blue: usize) -> u8 {
    if red.abs_diff(green) < 12 && green.abs_diff(blue) < 12 {
        return (CUBE + (green * (GREYS - 1) + 127) / 255) as u8;
    }
    ((red + 25) / 51 * 36 + (green + 25) / 51 * 6 + (blue + 25) / 51) as u8
}

/// White on black, for as many lines as fit. The font has only Latin letters.
fn write(canvas: &mut [u8], text: &str) {
    let per_line = (WIDTH - 2 * MARGIN) / LETTER;
    let lines = (canvas.len() / WIDTH).saturating_sub(2 * MARGIN) / LINE;
    let raster = |letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size24);
    let mut place = 0;
    for word in text.split_whitespace() {
        let (length, left) = (word.chars().count(), per_line - place % per_line);
        place += if length > left && length <= per_line { left } else { 0 };
        for letter in word.chars() {
            let Some(glyph) =
                raster(letter).or_else(|| raster('?')).filter(|_| place < per_line * lines)
            else {
                return;
            };
            let corner =
                (MARGIN + place / per_line * LINE) * WIDTH + MARGIN + place % per_line * LETTER;
            for (row, shades) in canvas[corner..].chunks_mut(WIDTH).zip(glyph.rows()) {
                for (pixel, &shade) in row.iter_mut().zip(shades) {
                    *pixel = nearest(shade.into(), shade.into(), shade.into());
                }
            }
            place += 1;
        }
        place += usize::from(place % per_line != 0);
    }
}
