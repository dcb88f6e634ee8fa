//! Colours tiles, lays them out and encodes the picture.

use std::fmt;

use crate::DType;

use super::tile::Tile;
use crate::cli::failure::Result;
use crate::cli::inspect::rounded;

/// Tiles are shrunk to keep the picture near this many pixels on a side, and enlarged towards `WANTED_SIDE`.
pub const MAX_SIDE: usize = 2048;
const WANTED_SIDE: usize = 512;
const MAX_ZOOM: usize = 32;
const GAP: usize = 2;

type Colour = [u8; 3];

/// Between tiles, and wherever there is no value.
const BACKGROUND: Colour = [128, 148, 140];
const NOT_A_NUMBER: Colour = [255, 0, 255];
const GREYS: &[Colour] = &[[0, 0, 0], [255, 255, 255]];
const ONE_SIGN: &[Colour] = &[[255, 255, 255], [250, 200, 90], [215, 70, 40], [70, 10, 50]];
const BOTH_SIGNS: &[Colour] = &[[10, 50, 130], [90, 160, 215], [255, 255, 255], [235, 130, 90], [140, 10, 30]];

/// The colours that the values from `low` to `high` run through.
pub struct Palette {
    low: f64,
    high: f64,
    colours: &'static [Colour],
    ends: [&'static str; 2],
}

impl Palette {
    /// Colour images of bytes are drawn as they are. Others are stretched over the range of the whole sheet.
    pub fn for_images(tiles: &[Tile], dtype: DType) -> Self {
        let are_photos = dtype == DType::UInt8 && tiles.iter().any(|tile| tile.size[2] > 1);
        let (low, high) = if are_photos { (0.0, 255.0) } else { finite_range(tiles) };
        Self { low, high, colours: GREYS, ends: ["black", "white"] }
    }

    pub fn for_heat(tiles: &[Tile]) -> Self {
        match finite_range(tiles) {
            (low, high) if low < 0.0 => {
                let reach = high.max(-low);
                Self { low: -reach, high: reach, colours: BOTH_SIGNS, ends: ["blue", "red"] }
            }
            (low, high) => Self { low, high, colours: ONE_SIGN, ends: ["white", "dark red"] },
        }
    }

    /// From 0 at `low` to 1 at `high`. Halving first keeps the widest ranges from overflowing.
    fn share(&self, value: f64) -> f64 {
        ((value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0)).clamp(0.0, 1.0)
    }

    fn colour(&self, tile: &Tile, y: usize, x: usize) -> Colour {
        let shares = (0..tile.size[2]).map(|channel| tile.get([y, x, channel]).map(|value| self.share(value)));
        let lit = |shares: [f64; 3]| shares.map(|share| (share * 255.0).round() as u8);
        match shares.collect::<Option<Vec<f64>>>().as_deref() {
            Some(shares) if shares.iter().any(|share| share.is_nan()) => NOT_A_NUMBER,
            Some(&[share]) => {
                let along = share * (self.colours.len() - 1) as f64;
                blend(self.colours[along.floor() as usize], self.colours[along.ceil() as usize], along.fract())
            }
            Some(&[red, green, blue]) => lit([red, green, blue]),
            Some(&[red, green, blue, alpha]) => blend(BACKGROUND, lit([red, green, blue]), alpha),
            _ => BACKGROUND,
        }
    }
}

impl fmt::Display for Palette {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {} and {} is {}", self.ends[0], rounded(self.low), self.ends[1], rounded(self.high))
    }
}

/// Never empty: a single value gets a range that reaches to zero.
fn finite_range(tiles: &[Tile]) -> (f64, f64) {
    let values = tiles.iter().flat_map(Tile::values).filter(|value| value.is_finite());
    match values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value))) {
        (low, high) if low < high => (low, high),
        (only, _) if only.is_finite() && only != 0.0 => (only.min(0.0), only.max(0.0)),
        _ => (0.0, 1.0),
    }
}

fn blend(from: Colour, to: Colour, share: f64) -> Colour {
    [0, 1, 2].map(|part| (f64::from(from[part]) * (1.0 - share) + f64::from(to[part]) * share).round() as u8)
}

pub fn tiles_across(tiles: usize) -> usize {
    tiles.saturating_sub(1).isqrt() + 1
}

pub struct Picture {
    width: usize,
    pixels: Vec<Colour>,
}

impl Picture {
    /// The tiles in reading order. With `stretch`, their cells need not be square.
    pub fn new(tiles: &[Tile], palette: &Palette, stretch: bool) -> Self {
        let across = tiles_across(tiles.len());
        let counts = [tiles.len().div_ceil(across), across];
        let cells = [0, 1].map(|axis| tiles.iter().map(|tile| tile.size[axis]).max().unwrap_or(0).max(1));
        let mut zoom = [0, 1].map(|axis| (WANTED_SIDE / (counts[axis] * cells[axis])).clamp(1, MAX_ZOOM));
        if !stretch {
            zoom = [zoom[0].min(zoom[1]); 2];
        }
        let pitch = [0, 1].map(|axis| cells[axis] * zoom[axis] + GAP);
        let [height, width] = [0, 1].map(|axis| counts[axis] * pitch[axis] + GAP);
        let mut pixels = vec![BACKGROUND; height * width];
        for (number, tile) in tiles.iter().enumerate() {
            let (top, left) = (GAP + number / across * pitch[0], GAP + number % across * pitch[1]);
            for (y, x) in (0..tile.size[0]).flat_map(|y| (0..tile.size[1]).map(move |x| (y, x))) {
                let colour = palette.colour(tile, y, x);
                for line in (top + y * zoom[0]..).take(zoom[0]) {
                    pixels[line * width + left + x * zoom[1]..][..zoom[1]].fill(colour);
                }
            }
        }
        Self { width, pixels }
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, (self.pixels.len() / self.width) as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}
