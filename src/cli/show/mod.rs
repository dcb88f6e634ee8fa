//! `tensorcol show`: decides how a column is drawn, and fills the tiles from its first rows.

mod picture;
mod tile;

use std::path::PathBuf;

use crate::compute::{self, ImageMode, OnError, ResizeMethod};
use crate::{DType, Layout, TensorArray, TensorType};
use arrow::array::{ArrayRef, new_empty_array};
use clap::{Args, ValueEnum};

use super::engine::Resources;
use super::failure::{Failure, Result};
use super::inputs::{Column, Input, Reading, tensor_type};
use super::output::{self, counted};
use super::rows::{Node, Rows};
use super::table::type_name;
use picture::{MAX_SIDE, Palette, Picture};
use tile::{Pooling, Tile};

const DEFAULT_TILES: usize = 64;
const DEFAULT_LINES: usize = 512;
const MAX_ROWS: i64 = 10_000;

#[derive(Args)]
pub struct Show {
    /// A file, folder or glob
    file: PathBuf,
    /// The column, such as image or sample.image [default: the only column of tensors, or else of encoded images]
    column: Option<String>,
    /// The picture to write
    #[arg(long, short, value_name = "P.png")]
    output: PathBuf,
    /// How many rows to draw [default: 64, or 512 vectors]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_ROWS))]
    rows: Option<u16>,
    /// The first row to draw
    #[arg(long, value_name = "ROW", default_value = "0")]
    start: usize,
    /// What the axes of a row mean [default: found from the shape]
    #[arg(long, value_enum, ignore_case = true)]
    kind: Option<Kind>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Grey images
    Hw,
    /// Images with 1, 3 or 4 channels on the last axis
    Hwc,
    /// Images with 1, 3 or 4 channels on the first axis
    Chw,
    /// A heat map
    Heat,
}

impl Kind {
    /// The height, width and channels of a row of this shape, if it can be of this kind.
    fn measure(self, shape: &[usize]) -> Option<[usize; 3]> {
        match (self, shape) {
            (Self::Hw, &[height, width]) => Some([height, width, 1]),
            (Self::Hwc, &[height, width, channels @ (1 | 3 | 4)])
            | (Self::Chw, &[channels @ (1 | 3 | 4), height, width]) => Some([height, width, channels]),
            (Self::Heat, []) => Some([1, 1, 1]),
            (Self::Heat, [outer @ .., width]) => {
                Some([outer.iter().copied().fold(1, usize::saturating_mul), *width, 1])
            }
            _ => None,
        }
    }

    /// The row, column and channel of an element.
    fn place(self, flat: usize, [height, width, channels]: [usize; 3]) -> [usize; 3] {
        match self {
            Self::Chw => [flat / width % height, flat % width, flat / width / height],
            _ => [flat / channels / width, flat / channels % width, flat % channels],
        }
    }
}

/// The rows to draw. They are read twice, first for their shapes, so that none has to be kept.
struct Selection<'a> {
    input: &'a Input,
    column: &'a Column,
    start: usize,
    count: usize,
    resources: Resources,
}

impl Selection<'_> {
    fn each_batch(&self, mut visit: impl FnMut(&TensorArray) -> Result<()>) -> Result<()> {
        let (mut to_skip, mut to_take) = (self.start, self.count);
        for arrays in self.input.read(&[self.column], self.resources)? {
            let array = arrays?.swap_remove(0);
            let skipped = to_skip.min(array.len());
            let taken = to_take.min(array.len() - skipped);
            if holds_files(self.column) {
                (skipped..skipped + taken).try_for_each(|row| {
                    let in_table = self.start + self.count - to_take + row - skipped;
                    visit(&thumbnail(&array.slice(row, 1)).map_err(|error| self.broken(in_table, &error))?)
                })?;
            } else {
                visit(&TensorArray::try_new(&self.column.field, &array.slice(skipped, taken))?)?;
            }
            (to_skip, to_take) = (to_skip - skipped, to_take - taken);
            if to_take == 0 {
                break;
            }
        }
        Ok(())
    }

    fn broken(&self, row: usize, error: &crate::Error) -> Failure {
        let reason = error.to_string().replacen("row 0", &format!("row {row}"), 1);
        Failure::in_file(&self.input.path, format_args!("column {:?}: {reason}", self.column.name))
    }

    fn shapes(&self) -> Result<Vec<Option<Vec<usize>>>> {
        let mut shapes = Vec::new();
        self.each_batch(|tensors| {
            shapes.extend((0..tensors.len()).map(|row| tensors.shape(row)).collect::<crate::Result<Vec<_>>>()?);
            Ok(())
        })?;
        Ok(shapes)
    }

    /// Visits each row that is not null, with its number among the selected rows and its shape.
    fn each_row(&self, mut visit: impl FnMut(usize, &[usize], &Node)) -> Result<()> {
        let mut rows_before = 0;
        self.each_batch(|tensors| {
            let rows = Rows::new(tensors)?;
            for row in 0..tensors.len() {
                if let Some(shape) = tensors.shape(row)? {
                    visit(rows_before + row, &shape, &rows.row(row));
                }
            }
            rows_before += tensors.len();
            Ok(())
        })
    }
}

/// Whether a column has bytes, or Hugging Face's structs around them, which can only be drawn as encoded images.
fn holds_files(column: &Column) -> bool {
    compute::image_shape(&new_empty_array(column.field.data_type()), OnError::Error).is_ok()
}

/// One image, decoded, and no larger than a whole picture needs it. A broken one is null.
fn thumbnail(file: &ArrayRef) -> crate::Result<TensorArray> {
    const LONGEST_SIDE: usize = 512;
    let image = compute::decode_image(file, ImageMode::Rgb, OnError::Null)?;
    let Some(&[height, width, _]) = image.shape(0)?.as_deref() else { return Ok(image) };
    let shrunk = |side: usize| (side * LONGEST_SIDE / height.max(width)).clamp(1, side);
    compute::resize(&image, shrunk(height), shrunk(width), ResizeMethod::Bilinear)
}

impl Show {
    pub fn run(self, resources: Resources) -> Result<()> {
        if !self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
            return Err(Failure::in_file(&self.output, "expected a name that ends in .png"));
        }
        let input = self.reading.open(std::slice::from_ref(&self.file))?;
        let column = self.find_column(&input)?;
        let refusal = |reason: String| Failure::in_file(&self.file, format_args!("column {:?}: {reason}", column.name));
        let decoded = holds_files(column).then(|| TensorType::dense(DType::UInt8, &[None, None, Some(3)]));
        let tensors = decoded
            .unwrap_or_else(|| TensorType::from_field(&column.field))
            .ok()
            .filter(|tensors| !matches!(tensors.dtype(), DType::String | DType::Bytes))
            .ok_or_else(|| refusal(format!("expected numbers, but found {}", type_name(&column.field))))?;
        let are_lines = tensors.rank() < 2;
        let count = self.rows.map_or(if are_lines { DEFAULT_LINES } else { DEFAULT_TILES }, usize::from);
        let selection = Selection { input: &input, column, start: self.start, count, resources };

        let shapes = selection.shapes()?;
        if shapes.iter().flatten().all(|shape| shape.contains(&0)) {
            return Err(refusal(format!("there are no elements to draw from row {} on", self.start)));
        }
        let misfit = |kind: &Kind| shapes.iter().flatten().find(|shape| kind.measure(shape).is_none());
        let mut images = [Kind::Hw, Kind::Hwc, Kind::Chw].into_iter().filter(|_| may_be_images(&tensors));
        let kind = self.kind.or(images.find(|kind| misfit(kind).is_none())).unwrap_or(Kind::Heat);
        if let Some(shape) = misfit(&kind) {
            return Err(refusal(format!("the shape {shape:?} does not fit the --kind given")));
        }

        let tiles = if are_lines { line_tile(&selection, &shapes)? } else { row_tiles(&selection, &shapes, kind)? };
        let palette =
            if kind == Kind::Heat { Palette::for_heat(&tiles) } else { Palette::for_images(&tiles, tensors.dtype()) };
        let png = Picture::new(&tiles, &palette, kind == Kind::Heat).to_png()?;
        crate::io::write_file(&self.output, &png)?;
        let what = if kind == Kind::Heat { "a heat map" } else { "a contact sheet" };
        Ok(output::print(format_args!(
            "{}: {what} of {}; {palette}",
            self.output.display(),
            counted(shapes.len(), "row")
        ))?)
    }

    fn find_column<'a>(&self, input: &'a Input) -> Result<&'a Column> {
        let leaves = input.leaves();
        let tensors: Vec<&Column> = leaves.iter().copied().filter(|leaf| tensor_type(&leaf.field).is_some()).collect();
        let files = leaves.iter().copied().filter(|leaf| holds_files(leaf));
        let tensors = if tensors.is_empty() { files.collect() } else { tensors };
        match (&self.column, &leaves[..], &tensors[..]) {
            (Some(name), ..) => input.column(name),
            (None, &[only], _) | (None, _, &[only]) => Ok(only),
            (None, ..) => {
                let names: Vec<&String> = leaves.iter().map(|leaf| &leaf.name).collect();
                Err(Failure::in_file(&self.file, format_args!("name the column to draw, one of {names:?}")))
            }
        }
    }
}

/// Sparse entries would vanish when an image is shrunk, and a heat map keeps them.
fn may_be_images(tensors: &TensorType) -> bool {
    tensors.layout() != Layout::Sparse
}

/// One tile with a line for each row.
fn line_tile(selection: &Selection, shapes: &[Option<Vec<usize>>]) -> Result<Vec<Tile>> {
    let length = |shape: &[usize]| shape.iter().product::<usize>();
    let width = shapes.iter().flatten().map(|shape| length(shape)).max().unwrap_or(0);
    let mut tile = Tile::new([shapes.len(), width, 1], [MAX_SIDE; 2], Pooling::Peak);
    selection.each_row(|row, shape, node| {
        node.each_block(shape, 0, &mut |start, block| {
            if block.is_sparse() {
                tile.zero(row..row + 1, length(shape));
            }
            block.entries().for_each(|(flat, value)| tile.add([row, start + flat, 0], value.number()));
        });
    })?;
    Ok(vec![tile])
}

/// A tile for each row, which is empty for a null one.
fn row_tiles(selection: &Selection, shapes: &[Option<Vec<usize>>], kind: Kind) -> Result<Vec<Tile>> {
    let measure = |shape: &[usize]| kind.measure(shape).unwrap_or_default();
    let sizes: Vec<[usize; 3]> = shapes.iter().map(|shape| shape.as_deref().map(measure).unwrap_or_default()).collect();
    let room = MAX_SIDE / picture::tiles_across(sizes.len());
    let pooling = if kind == Kind::Heat { Pooling::Peak } else { Pooling::Mean };
    let fit = |&size: &[usize; 3]| {
        // Images keep their proportions.
        let longest = if kind == Kind::Heat { 0 } else { size[0].max(size[1]) };
        let limit = |side: usize| if longest > room { side.div_ceil(longest.div_ceil(room)) } else { room };
        Tile::new(size, [limit(size[0]), limit(size[1])], pooling)
    };
    let mut tiles: Vec<Tile> = sizes.iter().map(fit).collect();
    selection.each_row(|row, shape, node| {
        let Some((tile, &size)) = tiles.get_mut(row).zip(sizes.get(row)) else { return };
        node.each_block(shape, 0, &mut |start, block| {
            if block.is_sparse() {
                tile.zero(0..size[0], size[1]);
            }
            block.entries().for_each(|(flat, value)| tile.add(kind.place(start + flat, size), value.number()));
        });
    })?;
    Ok(tiles)
}
