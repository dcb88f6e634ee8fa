//! The one adapter from the function table to DataFusion's scalar functions.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{ScalarValue, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

use super::described::Described;
use super::witness::with_witness;
use crate::functions::{Argument, Call, FunctionSpec};
use crate::limits::expanding_at_most;
use crate::sql::memory::Bounds;

#[derive(Debug)]
pub(crate) struct TensorFunction {
    described: Described,
    /// Which arguments were literals in the query's text. Until that is settled, any literal counts.
    pub bare: Option<Vec<bool>>,
    chain: Option<Chain>,
    /// The last call that ran. All batches of a query have the same arguments.
    bound: Mutex<Option<(Vec<Argument>, Arc<Call>)>>,
}

/// Operators that follow the function, each with one argument more.
#[derive(Clone, Debug)]
struct Chain {
    /// That of each function, since DataFusion tells columns apart by their names.
    name: String,
    operators: Vec<&'static FunctionSpec>,
}

/// What stands between the names in that of a chain.
pub(crate) const THEN: char = '|';

impl PartialEq for TensorFunction {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), &self.bare) == (other.name(), &other.bare)
    }
}

impl Eq for TensorFunction {}

impl Hash for TensorFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name(), &self.bare).hash(state);
    }
}

impl TensorFunction {
    pub(crate) fn new(spec: &'static FunctionSpec, bare: Option<Vec<bool>>) -> Self {
        Self { described: Described::new(spec), bare, chain: None, bound: Mutex::default() }
    }

    pub(crate) fn settled(&self, bare: Vec<bool>) -> Self {
        Self { chain: self.chain.clone(), ..Self::new(self.spec(), Some(bare)) }
    }

    /// This function of two arguments, followed by `operator` on its result and one argument more.
    pub(crate) fn then(&self, operator: &'static FunctionSpec) -> Self {
        let operators = self.later().iter().copied().chain([operator]).collect();
        let chain = Chain { name: format!("{}{THEN}{}", self.name(), operator.name()), operators };
        Self { chain: Some(chain), ..Self::new(self.spec(), self.bare.clone()) }
    }

    pub(crate) fn is_chain(&self) -> bool {
        self.chain.is_some()
    }

    fn later(&self) -> &[&'static FunctionSpec] {
        self.chain.as_ref().map_or(&[], |chain| &chain.operators)
    }

    fn bind(&self, arguments: &[Argument]) -> crate::Result<Call> {
        let (own, operands) = arguments.split_at(arguments.len() - self.later().len());
        let mut steps = self.later().iter().zip(operands);
        steps.try_fold(self.spec().bind(own)?, |call, (operator, operand)| call.then(operator, operand))
    }

    pub(crate) fn udf(spec: &'static FunctionSpec, bare: Option<Vec<bool>>) -> Arc<ScalarUDF> {
        Arc::new(Self::new(spec, bare).into())
    }

    pub(crate) fn spec(&self) -> &'static FunctionSpec {
        self.described.spec
    }

    pub(super) fn bound(&self, arguments: Vec<Argument>) -> crate::Result<Arc<Call>> {
        let mut last = self.bound.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, call)) = last.as_ref().filter(|last| last.0 == arguments) {
            return Ok(call.clone());
        }
        let call = Arc::new(self.bind(&arguments)?);
        Ok(last.insert((arguments, call)).1.clone())
    }

    fn is_bare(&self, position: usize) -> bool {
        self.bare.as_ref().is_none_or(|bare| bare.get(position) == Some(&true))
    }
}

pub(super) fn argument(field: &FieldRef, constant: Option<&ScalarValue>, is_bare: bool) -> Result<Argument> {
    Ok(Argument::new(field.clone(), constant.map(ScalarValue::to_array).transpose()?, is_bare))
}

pub(super) fn as_constant(value: &ColumnarValue) -> Option<&ScalarValue> {
    if let ColumnarValue::Scalar(constant) = value { Some(constant) } else { None }
}

/// The outcome of a function of `values`, which is a constant if they all are. The row of an error is one of a batch.
pub(super) fn answer(outcome: crate::Result<ArrayRef>, values: &[ColumnarValue], rows: usize) -> Result<ColumnarValue> {
    Ok(if values.iter().all(|value| as_constant(value).is_some()) {
        ColumnarValue::Scalar(ScalarValue::try_from_array(&outcome.map_err(crate::Error::without_row)?, 0)?)
    } else {
        ColumnarValue::Array(outcome.map_err(|error| error.in_batch_of(rows))?)
    })
}

impl ScalarUDFImpl for TensorFunction {
    fn name(&self) -> &str {
        self.chain.as_ref().map_or(self.spec().name(), |chain| &chain.name)
    }

    fn signature(&self) -> &Signature {
        &self.described.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(self.described.documentation())
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        Ok(arguments.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on its constants", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let given = args.arg_fields.iter().zip(args.scalar_arguments).enumerate();
        let arguments = given.map(|(position, (field, literal))| argument(field, *literal, self.is_bare(position)));
        let field = self.bind(&arguments.collect::<Result<Vec<_>>>()?)?.field;
        Ok(Arc::new(if self.bare.is_none() { with_witness(field, args.arg_fields) } else { field }))
    }

    fn simplify(&self, arguments: Vec<Expr>, _: &SimplifyContext) -> Result<ExprSimplifyResult> {
        let fused = super::fusion::fused(self.name(), &arguments);
        Ok(fused.map_or(ExprSimplifyResult::Original(arguments), ExprSimplifyResult::Simplified))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = args.args.iter().map(|value| value.to_array(1)).collect::<Result<Vec<_>>>()?;
        let arguments = args.args.iter().zip(&arrays).zip(args.arg_fields).enumerate().map(
            |(position, ((value, array), field))| {
                Argument::new(field, as_constant(value).map(|_| array.clone()), self.is_bare(position))
            },
        );
        let call = self.bound(arguments.collect())?;
        let (planned, bound) = (args.return_field.data_type(), call.field.data_type());
        if planned != bound {
            return internal_err!("{} was planned as {planned} but gives {bound}", self.name());
        }
        let bytes = args.config_options.extensions.get::<Bounds>().map_or(usize::MAX, |bounds| bounds.call_bytes);
        answer(expanding_at_most(bytes, || call.run(&arrays)), &args.args, args.number_rows)
    }
}
