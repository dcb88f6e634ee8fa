//! One call of a function, bound once and run for each batch.

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::{DataType, Field};

use super::bind::{Args, Argument, Bound, Input, place};
use super::{Binder, FunctionSpec, ParamKind};
use crate::compute::reduce::across_rows::Across;
use crate::error::named;
use crate::{Error, Result, TensorType};

#[derive(Debug)]
pub(crate) struct Call {
    name: &'static str,
    /// That of the result, as a query plan carries it.
    pub field: Field,
    /// Absent if a NULL makes every row null.
    work: Option<(Vec<Input>, Bound)>,
    /// The operators before this one in a chain, each of which gives the next its first argument.
    earlier: Vec<Call>,
}

impl FunctionSpec {
    fn check_count(&self, given: usize) -> Result<()> {
        let params = self.params();
        let least = params.iter().filter(|param| param.arity.is_required()).count();
        let fits = given >= least && (given <= params.len() || params.iter().any(|param| param.arity.repeats()));
        ensure!(fits, Value, "expected {}, but got {given} arguments", self.signature());
        Ok(())
    }

    pub(crate) fn bind(&self, arguments: &[Argument]) -> Result<Call> {
        let (name, bind_scalar) = (self.name(), || {
            let Binder::Scalar(bind) = self.binder else { bail!(Value, "this is no scalar function") };
            let args = Args::new(self.params(), arguments)?;
            let bound = bind(&args)?;
            // A null inside a constant would otherwise be blamed on the first row.
            let meets_columns = |input: &&Input| {
                input.param.kind != ParamKind::Tensor && arguments.iter().any(|other| other.constant.is_none())
            };
            for constant in args.inputs.iter().filter(meets_columns).filter_map(|input| input.constant.as_ref()) {
                constant.require_complete()?;
            }
            Ok((args.inputs, bound))
        });
        named(name, || {
            self.check_count(arguments.len())?;
            let mut places = self.params().iter().zip(place(self.params(), arguments)?);
            let is_untyped = |argument: &Argument| argument.field.data_type().is_null();
            let has_null = places.any(|(param, place)| !param.takes_null && arguments[place].iter().any(is_untyped));
            let (field, work) = match bind_scalar() {
                Ok(work) => (work.1.field(name), (!has_null).then_some(work)),
                // An untyped NULL has no shape, so it may leave the result without a type too.
                Err(_) if has_null => (Field::new(name, DataType::Null, true), None),
                Err(error) => return Err(Error::without_row(error)),
            };
            Ok(Call { name, field, work, earlier: Vec::new() })
        })
    }

    /// What an aggregate does, and the type of its result.
    pub(crate) fn bind_aggregate(&self, arguments: &[Argument]) -> Result<(Across, TensorType)> {
        named(self.name(), || {
            let Binder::Aggregate(bind) = self.binder else { bail!(Value, "this is no aggregate") };
            self.check_count(arguments.len())?;
            let across = bind(&Args::new(self.params(), arguments)?)?;
            Ok((across, across.result_type(&TensorType::from_field(&arguments[0].field)?)?))
        })
    }
}

impl Call {
    /// This call of two arguments, followed by `operator` on its result and one argument more.
    pub(crate) fn then(mut self, operator: &FunctionSpec, operand: &Argument) -> Result<Self> {
        let next = operator.bind(&[Argument::new(self.field.clone().into(), None, false), operand.clone()])?;
        let mut earlier = std::mem::take(&mut self.earlier);
        earlier.push(self);
        Ok(Self { earlier, ..next })
    }

    /// `arrays` has one for each argument. The result has one row if each of them has.
    pub(crate) fn run(&self, arrays: &[ArrayRef]) -> Result<ArrayRef> {
        if self.earlier.is_empty() {
            return self.run_alone(arrays);
        }
        let mut steps = self.earlier.iter().chain([self]).zip(&arrays[1..]);
        steps.try_fold(arrays[0].clone(), |so_far, (step, operand)| step.run_alone(&[so_far, operand.clone()]))
    }

    fn run_alone(&self, arrays: &[ArrayRef]) -> Result<ArrayRef> {
        let rows = arrays.iter().map(Array::len).find(|&rows| rows != 1).unwrap_or(1);
        let Some((inputs, bound)) = &self.work else { return Ok(new_null_array(self.field.data_type(), rows)) };
        named(self.name, || {
            let result = bound.run(inputs, arrays)?;
            ensure!(result.len() == rows, Shape, "expected a result of {rows} rows, but it has {}", result.len());
            Ok(result)
        })
    }
}
