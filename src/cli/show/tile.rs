//! A grid of numbers, shrunk as it is filled so that its memory does not depend on the tensor's size.

use std::ops::Range;

/// What a cell shows when several elements fall into it.
#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Mean,
    /// The value farthest from zero, so that a lone entry or a NaN stays visible.
    Peak,
}

pub struct Tile {
    /// Height, width and channels of the cells.
    pub size: [usize; 3],
    /// The same of the elements.
    source: [usize; 3],
    pooling: Pooling,
    /// The sum or the peak, and how many elements went into it.
    cells: Vec<(f64, u32)>,
}

impl Tile {
    pub fn new(source: [usize; 3], [max_height, max_width]: [usize; 2], pooling: Pooling) -> Self {
        let size = [source[0].min(max_height), source[1].min(max_width), source[2]];
        Self { size, source, pooling, cells: vec![(0.0, 0); size.iter().product()] }
    }

    fn shrink(&self, axis: usize, at: usize) -> usize {
        let (cells, elements) = (self.size[axis], self.source[axis]);
        if cells == elements { at } else { (at as u128 * cells as u128 / elements as u128) as usize }
    }

    fn position(&self, [y, x, channel]: [usize; 3]) -> usize {
        (y * self.size[1] + x) * self.size[2] + channel
    }

    /// A null element, which has no number, leaves its cell as it is.
    pub fn add(&mut self, [y, x, channel]: [usize; 3], number: Option<f64>) {
        let position = self.position([self.shrink(0, y), self.shrink(1, x), channel]);
        let Some(((held, count), number)) = self.cells.get_mut(position).zip(number) else { return };
        *count = count.saturating_add(1);
        match self.pooling {
            Pooling::Mean => *held += number,
            Pooling::Peak if number.is_nan() || number.abs() > held.abs() => *held = number,
            Pooling::Peak => {}
        }
    }

    /// Marks the first `width` elements of some rows as present, for the zeros that a sparse tensor does not store.
    pub fn zero(&mut self, rows: Range<usize>, width: usize) {
        if rows.is_empty() || width == 0 {
            return;
        }
        for y in self.shrink(0, rows.start)..=self.shrink(0, rows.end - 1) {
            let line = self.position([y, 0, 0])..self.position([y, self.shrink(1, width - 1) + 1, 0]);
            self.cells[line].iter_mut().for_each(|(_, count)| *count = (*count).max(1));
        }
    }

    pub fn get(&self, place: [usize; 3]) -> Option<f64> {
        self.value(&self.cells[self.position(place)])
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.cells.iter().filter_map(|cell| self.value(cell))
    }

    fn value(&self, &(held, count): &(f64, u32)) -> Option<f64> {
        (count > 0).then(|| if self.pooling == Pooling::Mean { held / f64::from(count) } else { held })
    }
}
