//! What a `bind` gives: the type of a result, and the kernel that makes it.

use std::fmt;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::Field;
use ndarray::{ArrayD, ArrayViewD};

use super::input::Input;
use crate::array::values::cast::with_one_nan;
use crate::types::field::Form;
use crate::{Element, Number, Result, TensorArray, TensorBuilder, TensorList, TensorType, with_label_names};

type Kernel<T> = Box<dyn Fn(&[TensorArray]) -> Result<T> + Send + Sync>;
type ColumnKernel = Box<dyn Fn(&[(&Field, &dyn Array)]) -> Result<ArrayRef> + Send + Sync>;

enum Work {
    Tensors(Kernel<TensorArray>),
    /// Fixed or ragged tensors that leave as ordinary lists.
    Lists(Kernel<TensorArray>),
    /// A list of tensors for each row.
    Groups(Kernel<TensorList>),
    Columns(ColumnKernel),
}

/// A call whose result type is settled and whose constants are ready.
pub struct Bound {
    ty: TensorType,
    work: Work,
    label_names: Option<Vec<String>>,
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bound({})", self.ty)
    }
}

impl Bound {
    fn of(ty: TensorType, work: Work) -> Result<Self> {
        Ok(Self { ty, work, label_names: None })
    }

    /// A result of the type `ty`, which `kernel` makes for each batch.
    ///
    /// The kernel gets the call's tensors in the order of the parameters. A constant has one row, which the kernels of
    /// [`compute`](crate::compute) take for every row. A result of another type or length is reported as an error.
    pub fn by(
        ty: TensorType,
        kernel: impl Fn(&[TensorArray]) -> Result<TensorArray> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::of(ty, Work::Tensors(Box::new(kernel)))
    }

    /// Applies `map` to each element of the call's first tensor, which has the type `input` and is cast to `T`.
    ///
    /// Layouts, shapes and null rows stay as they are.
    ///
    /// # Errors
    /// If the tensors are sparse and `map` does not keep zero, or their elements cannot be cast.
    pub fn each_element<T: Element, U: Element + PartialEq>(
        input: &TensorType,
        map: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Result<Self> {
        input.dtype().require_castable(T::DTYPE)?;
        if input.is_sparse() && map(T::default()) != U::default() {
            input.refuse_sparse()?;
        }
        Self::by(input.clone().with_dtype(U::DTYPE), move |given| given[0].astype(T::DTYPE)?.map_values(&map))
    }

    /// Applies `map` to each row of the call's first tensor, which has the type `input` and is cast to `T`.
    ///
    /// The results have the sizes `dims`, where `None` varies. Null rows stay null, and an error gets its row.
    ///
    /// # Errors
    /// If the tensors are sparse, or their elements cannot be cast.
    pub fn each_row<T: Number, U: Element>(
        input: &TensorType,
        dims: &[Option<usize>],
        map: impl Fn(ArrayViewD<T>) -> Result<ArrayD<U>> + Send + Sync + 'static,
    ) -> Result<Self> {
        input.as_dense()?.dtype().require_castable(T::DTYPE)?;
        let ty = TensorType::dense(U::DTYPE, dims)?;
        Self::by(ty.clone(), move |given| {
            let (tensors, mut results) = (given[0].astype(T::DTYPE)?, TensorBuilder::try_new(ty.dims())?);
            for row in 0..tensors.len {
                let Some(result) = tensors.row_view(row)?.map(&map) else {
                    results.append_null();
                    continue;
                };
                let result = result.map_err(|error| error.at_row(row))?;
                let shape: Vec<_> = result.shape().iter().map(|&size| size as i64).collect();
                results.append(&shape, &result.into_iter().collect::<Vec<_>>())?;
            }
            results.finish()
        })
    }

    pub(crate) fn lists(ty: TensorType, kernel: fn(&TensorArray) -> Result<TensorArray>) -> Result<Self> {
        let rank = ty.rank();
        let as_lists = move |given: &[TensorArray]| Ok(kernel(&given[0])?.as_ragged(rank)?.into_owned());
        Self::of(ty.as_ragged(rank)?, Work::Lists(Box::new(as_lists)))
    }

    pub(crate) fn groups(
        items: TensorType,
        kernel: impl Fn(&[TensorArray]) -> Result<TensorList> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::of(items, Work::Groups(Box::new(kernel)))
    }

    pub(crate) fn of_columns(ty: TensorType, kernel: ColumnKernel) -> Result<Self> {
        Self::of(ty, Work::Columns(kernel))
    }

    pub(crate) fn with_label_names(self, names: Vec<String>) -> Self {
        Self { label_names: Some(names), ..self }
    }

    /// The column as a query plan carries it.
    pub(crate) fn field(&self, name: &str) -> Field {
        let storage = match self.work {
            Work::Groups(_) => TensorList::storage(&self.ty, Form::Tagged),
            Work::Lists(_) => self.ty.storage(None),
            _ => self.ty.tagged_storage(),
        };
        self.label_names.iter().fold(Field::new(name, storage, true), |field, names| with_label_names(field, names))
    }

    pub(crate) fn run(&self, inputs: &[Input], arrays: &[ArrayRef]) -> Result<ArrayRef> {
        let tensors = || inputs.iter().map(|input| input.read(arrays)).collect::<Result<Vec<_>>>();
        let checked = |found: &TensorType| {
            ensure!(*found == self.ty, Type, "the result was bound as {}, but is {found}", self.ty);
            Ok(())
        };
        match &self.work {
            Work::Tensors(kernel) => {
                let result = kernel(&tensors()?)?;
                checked(&result.ty).and_then(|()| result.to_tagged()).map(with_one_nan)
            }
            Work::Lists(kernel) => kernel(&tensors()?)?.encode(None),
            Work::Groups(kernel) => kernel(&tensors()?)?.encode(Form::Tagged),
            Work::Columns(kernel) => {
                kernel(&Vec::from_iter(inputs.iter().map(|input| (&*input.field, &*arrays[input.position]))))
            }
        }
    }
}
