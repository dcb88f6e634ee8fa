//! Tensors as NumPy prints them.

mod words;

use std::fmt;

use crate::Result;
use crate::array::{Body, TensorArray};
use crate::types::{Shown, shape};

/// A column with more rows than this is shortened.
const MOST_ROWS: usize = 10;

/// A sparse entry with its index takes about the room of this many dense elements.
const ENTRY_WEIGHT: usize = 4;

/// Where printing stops for a tensor of so many axes that shortening each one is not enough.
const MOST_ITEMS: usize = 2000;

const GAP: &str = "...";

/// How [`TensorArray::display_with`] prints, like NumPy's print options.
#[derive(Clone, Debug)]
pub struct DisplayOptions {
    precision: usize,
    threshold: usize,
    edge_items: usize,
    line_width: usize,
}

impl Default for DisplayOptions {
    fn default() -> Self {
        Self { precision: 4, threshold: 100, edge_items: 3, line_width: 75 }
    }
}

impl DisplayOptions {
    /// The most digits after the point, 4 by default.
    pub fn with_precision(mut self, digits: usize) -> Self {
        self.precision = digits;
        self
    }

    /// The most elements of a tensor that is printed whole, 100 by default.
    pub fn with_threshold(mut self, elements: usize) -> Self {
        self.threshold = elements;
        self
    }

    /// How many items are kept at each end of a shortened axis, 3 by default.
    pub fn with_edge_items(mut self, items: usize) -> Self {
        self.edge_items = items;
        self
    }

    /// The column at which lines wrap, 75 by default.
    pub fn with_line_width(mut self, columns: usize) -> Self {
        self.line_width = columns;
        self
    }

    /// The items to keep at each end, if `count` is more than `most`.
    fn edge(&self, count: usize, most: usize) -> Option<usize> {
        (count > most).then_some(self.edge_items)
    }
}

/// The part of a tensor that is printed.
enum Item {
    /// The place of the element among those shown.
    Element(usize),
    NullList,
    Gap,
    List(Vec<Item>),
}

/// Picks what to print.
struct Outline {
    edge: Option<usize>,
    items_left: usize,
    /// Where each element lies among the flat values, unless it is null.
    shown: Vec<Option<usize>>,
}

impl Outline {
    fn row(&mut self, column: &TensorArray, row: usize) -> Item {
        match &column.body {
            _ if column.is_null(row) && column.ty.rank() == 0 => self.element(None),
            _ if column.is_null(row) => Item::NullList,
            Body::Ragged { offsets, items } => {
                self.list(offsets.range(row).len(), |outline, nth| outline.row(items, offsets.start(row) + nth))
            }
            _ => self.block(column.first_value(row), &column.row_shape(row)),
        }
    }

    fn block(&mut self, start: usize, shape: &[usize]) -> Item {
        let Some((&size, inner)) = shape.split_first() else { return self.element(Some(start)) };
        let step: usize = inner.iter().product();
        self.list(if step == 0 { 0 } else { size }, |outline, nth| outline.block(start + nth * step, inner))
    }

    fn element(&mut self, position: Option<usize>) -> Item {
        self.shown.push(position);
        Item::Element(self.shown.len() - 1)
    }

    fn list(&mut self, len: usize, mut item: impl FnMut(&mut Self, usize) -> Item) -> Item {
        let mut items = Vec::new();
        for nth in kept(len, self.edge) {
            if self.items_left == 0 {
                items.push(Item::Gap);
                break;
            }
            self.items_left -= 1;
            items.push(nth.map_or(Item::Gap, |nth| item(self, nth)));
        }
        Item::List(items)
    }
}

/// The positions to print out of `len`, with `None` for the gap.
fn kept(len: usize, edge: Option<usize>) -> impl Iterator<Item = Option<usize>> {
    let edge = edge.filter(|&edge| len > edge.saturating_mul(2));
    let (head, tail) = edge.map_or((len, len), |edge| (edge, len - edge));
    (0..head).map(Some).chain(edge.map(|_| None)).chain((tail..len).map(Some))
}

/// Lays out an item that lies inside `depth` of its tensor's `rank` brackets.
fn lay_out(item: &Item, words: &[String], depth: usize, rank: usize, width: usize) -> String {
    let items = match item {
        Item::Element(nth) => return words[*nth].clone(),
        Item::NullList => return "null".into(),
        Item::Gap => return GAP.into(),
        Item::List(items) => items.iter().map(|item| lay_out(item, words, depth + 1, rank, width)),
    };
    let inside = match rank - depth - 1 {
        0 => wrap(items, depth + 1, width.saturating_sub(depth + 1)),
        axes => items.collect::<Vec<_>>().join(&("\n".repeat(axes) + &" ".repeat(depth + 1))),
    };
    format!("[{inside}]")
}

/// Fills lines that start at column `indent` and end by column `width`. The first is not indented here.
fn wrap(words: impl Iterator<Item = String>, indent: usize, width: usize) -> String {
    let (mut text, mut column) = (String::new(), indent);
    for word in words {
        let length = word.chars().count();
        if column > indent && column + 1 + length > width {
            text.truncate(text.trim_end().len());
            text.push_str(&format!("\n{:indent$}", ""));
            column = indent;
        } else if column > indent {
            text.push(' ');
            column += 1;
        }
        text.push_str(&word);
        column += length;
    }
    text
}

impl TensorArray {
    /// One row for people to read, as NumPy's `str` prints it with `precision=4` and `threshold=100`.
    ///
    /// Unlike in NumPy, floats of very different sizes take exponents only if one is too small or too large to print
    /// without. Ragged rows are laid out like dense ones, and a sparse row lists its entries.
    ///
    /// ```
    /// use tensorcol::TensorArray;
    ///
    /// let grid = TensorArray::from_json("[[0.5, -2], [10, 3.14159]]", None)?;
    /// assert_eq!(grid.display(0)?, "[[ 0.5    -2.    ]\n [10.      3.1416]]");
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn display(&self, row: usize) -> Result<String> {
        self.display_with(row, &DisplayOptions::default())
    }

    /// Like [`display`](Self::display), with other print options.
    pub fn display_with(&self, row: usize, options: &DisplayOptions) -> Result<String> {
        let Some(shape) = self.shape(row)? else { return Ok("null".into()) };
        if shape.is_empty() {
            return words::alone(self.flat_values(), row);
        }
        if self.is_sparse() {
            return self.display_entries(row, &shape, options);
        }
        let room = shape.iter().fold(1usize, |room, &size| room.saturating_mul(size.max(1)));
        let items_left = MOST_ITEMS.max(options.threshold.saturating_mul(shape.len()));
        let mut outline = Outline { edge: options.edge(room, options.threshold), items_left, shown: Vec::new() };
        let root = outline.row(self, row);
        let words = words::aligned(self.flat_values(), &outline.shown, options.precision)?;
        Ok(lay_out(&root, &words, 0, shape.len(), options.line_width))
    }

    fn display_entries(&self, row: usize, shape: &[usize], options: &DisplayOptions) -> Result<String> {
        let span = self.span(row);
        let entries = kept(span.len(), options.edge(span.len(), options.threshold / ENTRY_WEIGHT));
        let entries: Vec<_> = entries.map(|nth| nth.map(|nth| span.start + nth)).collect();
        let values = words::aligned(self.flat_values(), &entries, options.precision)?;
        let words = entries.iter().zip(&values).enumerate().map(|(nth, (entry, value))| {
            let comma = if nth + 1 < entries.len() { "," } else { "" };
            let Some((entry, indices)) = entry.zip(self.indices()) else { return format!("{GAP}{comma}") };
            match &shape::coordinates(indices.get(entry), shape)[..] {
                [at] => format!("{at}: {}{comma}", value.trim()),
                at => format!("{at:?}: {}{comma}", value.trim()),
            }
        });
        let entries = format!("{{{}}}", wrap(words, 1, options.line_width.saturating_sub(1)));
        let shape = format!("of shape {}", Shown(shape));
        let fits = entries.lines().last().map_or(0, |line| line.chars().count()) + shape.len() < options.line_width;
        Ok(format!("{entries}{}{shape}", if fits { ' ' } else { '\n' }))
    }
}

/// The type and the number of rows, then each row as [`display`](TensorArray::display) prints it.
impl fmt::Display for TensorArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} {}", self.ty, self.len, if self.len == 1 { "row" } else { "rows" })?;
        for row in kept(self.len, DisplayOptions::default().edge(self.len, MOST_ROWS)) {
            let text = row.map_or(Ok(GAP.into()), |row| self.display(row));
            write!(f, "\n{}", text.unwrap_or_else(|error| error.to_string()))?;
        }
        Ok(())
    }
}
