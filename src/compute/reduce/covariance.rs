//! The covariance of vectors across rows, by group, in `float64`.

use arrow::array::ArrayRef;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Axis};

use crate::array::Frame;
use crate::array::values::cast::to_dtype;
use crate::array::values::element::{Element, slice};
use crate::limits::check_expansion;
use crate::{DType, Result, TensorArray, TensorType};

#[derive(Clone, Debug, Default)]
struct Moments {
    count: f64,
    mean: Array1<f64>,
    /// The sums of products of distances from the mean.
    products: Array2<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Covariances {
    ddof: usize,
    ty: TensorType,
    groups: Vec<Moments>,
    cells: usize,
}

pub(super) fn covariance_type(input: &TensorType) -> Result<TensorType> {
    input.refuse_sparse()?;
    input.dtype().require_number()?;
    let &[size] = input.dims() else {
        bail!(Shape, "expected vectors, but found {input}; flatten them with tensor_reshape")
    };
    TensorType::dense(DType::Float64, &[size, size])
}

impl Covariances {
    pub(super) fn new(input: &TensorType, ddof: usize) -> Result<Self> {
        Ok(Self { ddof, ty: covariance_type(input)?, groups: Vec::new(), cells: 0 })
    }

    pub(super) fn bytes(&self) -> usize {
        8 * self.cells + size_of::<Moments>() * self.groups.capacity()
    }

    /// Chan's update, but for the products that the new rows have among themselves, which the caller adds to the result.
    fn admit(&mut self, group: usize, count: f64, mean: &Array1<f64>) -> Result<&mut Array2<f64>> {
        self.groups.resize_with(self.groups.len().max(group + 1), Moments::default);
        let (own, size) = (&mut self.groups[group], mean.len());
        if own.count == 0.0 {
            self.cells += size * size;
            check_expansion(self.cells, 8)?;
            *own = Moments { count, mean: mean.clone(), products: Array2::zeros((size, size)) };
            return Ok(&mut own.products);
        }
        ensure!(own.mean.len() == size, Shape, "shapes [{}] and [{size}] differ", own.mean.len());
        let (distance, share) = (mean - &own.mean, count / (own.count + count));
        for (mut line, &factor) in own.products.rows_mut().into_iter().zip(&distance) {
            line.scaled_add(factor * own.count * share, &distance);
        }
        own.mean.scaled_add(share, &distance);
        own.count += count;
        Ok(&mut own.products)
    }

    /// Adds each `(row, group)`.
    pub(super) fn update(&mut self, tensors: &TensorArray, members: &[(usize, usize)]) -> Result<()> {
        const ROWS_AT_ONCE: usize = 1024;
        let mut members = members.to_vec();
        members.sort_by_key(|member| member.1);
        for rows in members.chunk_by(|a, b| a.1 == b.1).flat_map(|group| group.chunks(ROWS_AT_ONCE)) {
            let size = tensors.span(rows[0].0).len();
            if let Some(&(row, _)) = rows.iter().find(|member| tensors.span(member.0).len() != size) {
                return Err(error!(Shape, "shapes [{size}] and [{}] differ", tensors.span(row).len()).at_row(row));
            }
            let values = to_dtype(tensors.pick(rows.iter().map(|member| member.0))?.flat_values(), DType::Float64)?;
            let mut centred = matrix(rows.len(), size, slice(&values))?;
            let mean = centred.sum_axis(Axis(0)) / rows.len() as f64;
            centred -= &mean;
            general_mat_mul(1.0, &centred.t(), &centred, 1.0, self.admit(rows[0].1, rows.len() as f64, &mean)?);
        }
        Ok(())
    }

    /// A group's state is one list: its count, its size, its mean and its products.
    pub(super) fn state_type() -> Result<TensorType> {
        Ok(TensorType::ragged(DType::Float64, 0, &[])?.with_large_offsets(true))
    }

    pub(super) fn merge(&mut self, state: &ArrayRef, groups: &[usize]) -> Result<()> {
        let state = TensorArray::from_arrow(state)?;
        let values = state.values::<f64>()?;
        for (row, &group) in groups.iter().enumerate() {
            if let [count, size, rest @ ..] = &values[state.span(row)]
                && *count > 0.0
            {
                let (mean, products) = rest.split_at(*size as usize);
                *self.admit(group, *count, &mean.to_vec().into())? += &matrix(mean.len(), mean.len(), products)?;
            }
        }
        Ok(())
    }

    fn take_first(&mut self, count: usize) -> Vec<Moments> {
        self.groups.resize_with(self.groups.len().max(count), Moments::default);
        let taken: Vec<_> = self.groups.drain(..count).collect();
        self.cells -= taken.iter().map(|moments| moments.products.len()).sum::<usize>();
        taken
    }

    pub(super) fn state(&mut self, groups: usize) -> Result<ArrayRef> {
        let (mut lengths, mut values) = (Vec::new(), Vec::new());
        for Moments { count, mean, products } in self.take_first(groups) {
            lengths.push(2 + mean.len() + products.len());
            values.extend([count, mean.len() as f64].into_iter().chain(mean).chain(products));
        }
        let lists = TensorArray::from_row_lengths(&lengths, TensorArray::scalars(f64::into_array(values), None)?)?;
        lists.with_large_offsets(true).encode(None)
    }

    pub(super) fn finish(&mut self, groups: usize) -> Result<TensorArray> {
        let (mut frame, mut values) = (Frame::default(), Vec::new());
        for Moments { count, products, .. } in self.take_first(groups) {
            if count == 0.0 {
                frame.push_null(&self.ty);
            } else {
                frame.push(products.shape());
                values.extend(products / (count - self.ddof as f64).max(0.0));
            }
        }
        frame.finish(self.ty.clone(), f64::into_array(values))
    }
}

fn matrix(rows: usize, columns: usize, values: &[f64]) -> Result<Array2<f64>> {
    Array2::from_shape_vec((rows, columns), values.to_vec()).map_err(|reason| error!(Shape, "{reason}"))
}
