//! The arguments of one call, as a `bind` reads them.

use std::str::FromStr;

use arrow::datatypes::Field;
use serde::de::DeserializeOwned;

use super::constant::Constant;
use super::input::{Input, adapt_operands};
use super::{Argument, place};
use crate::functions::{Param, ParamKind};
use crate::options::Options;
use crate::types::{Shape, shape};
use crate::{Error, Result, TensorArray, TensorType};

/// The types of a call's tensors and the values of its constants, by the names of the parameters and options.
///
/// Asking for one that was left out and has no default is an error.
#[derive(Debug)]
pub struct Args {
    pub(crate) inputs: Vec<Input>,
    constants: Vec<(&'static str, Constant)>,
}

fn missing(name: &str) -> Error {
    error!(Value, "{name} is missing or NULL")
}

macro_rules! constant {
    ($args:ident, $name:ident, $variant:ident) => {
        match $args.find($name) {
            Some(Constant::$variant(value)) => value,
            Some(other) => bail!(Type, "the parameter {} is declared as another kind: {other:?}", $name),
            None => return Err(missing($name)),
        }
    };
}

impl Args {
    pub(crate) fn new(params: &'static [Param], arguments: &[Argument]) -> Result<Self> {
        let mut args = Self { inputs: Vec::new(), constants: Vec::new() };
        for (param, place) in params.iter().zip(place(params, arguments)?) {
            if !param.kind.is_constant() {
                for position in place.filter(|&position| !arguments[position].leaves_out(param)) {
                    args.inputs.push(Input::new(param, position, &arguments[position])?);
                }
                continue;
            }
            let given = Constant::read(param, &arguments[place])?;
            let ParamKind::Options(settings) = param.kind else {
                args.set(param, given)?;
                continue;
            };
            let mut options = Options::parse(if let Some(Constant::Text(text)) = &given { text } else { "" })?;
            for setting in settings {
                args.set(setting, Constant::of_option(setting, &mut options)?)?;
            }
            options.finish()?;
        }
        adapt_operands(&mut args.inputs, arguments)?;
        Ok(args)
    }

    fn set(&mut self, param: &Param, given: Option<Constant>) -> Result<()> {
        let value = given.map_or_else(|| Constant::default_of(param), |given| Ok(Some(given)))?;
        self.constants.extend(value.map(|value| (param.name, value)));
        Ok(())
    }

    fn find(&self, name: &str) -> Option<&Constant> {
        self.constants.iter().find(|known| known.0 == name).map(|known| &known.1)
    }

    fn inputs<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Input> {
        self.inputs.iter().filter(move |input| input.param.name == name)
    }

    /// What `read` gives for a parameter, unless that was left out and has no default.
    pub fn given<'a, T>(&'a self, name: &str, read: impl FnOnce(&'a Self, &str) -> Result<T>) -> Result<Option<T>> {
        (self.find(name).is_some() || self.inputs(name).next().is_some()).then(|| read(self, name)).transpose()
    }

    /// The type of a tensor.
    pub fn tensor_type(&self, name: &str) -> Result<&TensorType> {
        self.inputs(name).next().map(|input| &input.ty).ok_or_else(|| missing(name))
    }

    /// The types of a repeated tensor.
    pub fn tensor_types(&self, name: &str) -> Vec<&TensorType> {
        self.inputs(name).map(|input| &input.ty).collect()
    }

    /// The one row of a tensor, if it is known while planning. The result's type must not depend on whether it is.
    pub fn constant(&self, name: &str) -> Option<&TensorArray> {
        self.inputs(name).next()?.constant.as_ref()
    }

    pub(crate) fn fields<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Field> {
        self.inputs(name).map(|input| &*input.field)
    }

    /// An integer, which `T` must hold.
    pub fn integer<T: TryFrom<i128>>(&self, name: &str) -> Result<T> {
        let value = *constant!(self, name, Integer);
        let fault = if value < 0 && T::try_from(-1).is_err() { "must be 0 or more" } else { "is too large" };
        T::try_from(value).map_err(|_| error!(Value, "{name} {fault}, but it is {value}"))
    }

    /// A number.
    pub fn number(&self, name: &str) -> Result<f64> {
        Ok(*constant!(self, name, Number))
    }

    /// True or false.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(*constant!(self, name, Flag))
    }

    /// Text.
    pub fn text(&self, name: &str) -> Result<&str> {
        Ok(constant!(self, name, Text))
    }

    /// Text that names something, such as a [`DType`](crate::DType).
    pub fn word<T: FromStr<Err = Error>>(&self, name: &str) -> Result<T> {
        self.text(name)?.parse()
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, name: &str, expected: &str) -> Result<T> {
        let text = self.text(name)?;
        serde_json::from_str(text).map_err(|_| error!(Value, "{name} must be {expected}, but it is {text}"))
    }

    /// Integers.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        Ok(constant!(self, name, Integers).clone())
    }

    /// Integers that are sizes.
    pub(crate) fn shape(&self, name: &str) -> Result<Shape> {
        shape::from_signed(&self.integers(name)?)
    }

    /// Sizes that could come from columns, if all were written in the query.
    pub(crate) fn written_shape(&self, name: &str) -> Result<Option<Shape>> {
        let mut sizes = Vec::new();
        for input in self.inputs(name) {
            let Some(written) = input.constant.as_ref().filter(|size| input.is_bare && !size.is_null(0)) else {
                return Ok(None);
            };
            let is_listed = self.inputs(name).count() == 1 && written.ty.rank() == 1;
            ensure!(is_listed || written.ty.rank() == 0, Value, "expected either one list or separate integers");
            if !written.flat_values().is_empty() {
                written.dtype().require_integer(name)?;
                sizes.extend_from_slice(written.astype(crate::DType::Int64)?.values::<i64>()?);
            }
        }
        shape::from_signed(&sizes).map(Some)
    }

    /// One axis.
    pub fn axis(&self, name: &str) -> Result<isize> {
        match self.integers(name)?[..] {
            [axis] => Ok(axis as isize),
            ref several => bail!(Axis, "expected one axis, but got {several:?}"),
        }
    }

    /// Those of [`Param::axes`], which are none if it is left out.
    pub fn axes(&self) -> Result<Vec<isize>> {
        let Some(axes) = self.given("axis", Self::integers)? else { return Ok(Vec::new()) };
        // To the kernels no axes means all, and to NumPy an empty tuple means none, so neither is guessed.
        let is_ambiguous = axes.is_empty() && self.inputs.first().is_some_and(|input| input.ty.rank() > 0);
        ensure!(!is_ambiguous, Axis, "the list of axes is empty; leave it out to mean all axes");
        Ok(axes.into_iter().map(|axis| axis as isize).collect())
    }
}
