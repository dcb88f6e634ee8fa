//! Functions that make tensors.

use crate::compute::convert::{cast_type, check_conversion, full_type, sparse_from_parts_type, to_ragged_type};
use crate::functions::{Args, Arity, Bound, FunctionSpec, Param};
use crate::{DType, RaggedOptions, Result, TensorArray, TensorType, compute};

const SOURCE: Param = Param::tensor("json_or_list", "JSON text written in the query, lists or tensors.");
const DTYPE: Param = Param::dtype("dtype", "The element type.").optional();

const RAGGED: &[Param] = &[
    SOURCE,
    DTYPE.or_null(),
    Param::integer("ragged_rank", "How many axes after the first are lists.").or_null(),
    Param::integers("inner_shape", "The sizes of the other axes.").or_null(),
];
const SPARSE: &[Param] = &[
    Param::positions("indices", "A flat index for each entry, or a list of indices for each."),
    Param::tensor("values", "A value for each entry."),
    Param::integers("dim", "The size of each axis.").times(Arity::PerAxis),
];
const FULL: &[Param] =
    &[Param::integers("shape", "The sizes."), Param::tensor("value", "What is broadcast to them."), DTYPE];

pub(super) const MAKE: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor", &[SOURCE, DTYPE], dense)
        .with_summary(
            "A dense tensor from JSON text (64-bit elements by default) or from a rectangular list. A column \
             of lists gives variable-shape tensors.",
        )
        .with_example("tensor('[[1, 2], [3, 4]]', 'float32')", "[[1.0, 2.0], [3.0, 4.0]]"),
    FunctionSpec::scalar("tensor_ragged", RAGGED, ragged)
        .with_summary(
            "A ragged tensor, by the rules and default types of TensorFlow's `ragged.constant`. NULL means \
             that an argument is not given.",
        )
        .with_example("tensor_ragged('[[1, 2], [], [3]]')", "[[1, 2], [], [3]]"),
    FunctionSpec::scalar("tensor_sparse", SPARSE, sparse)
        .with_summary("A sparse tensor. Entries are sorted and duplicates added up.")
        .with_example(
            "tensor_sparse([4, 1, 4], [1, 2, 3], 6)",
            r#"{"shape": [6], "indices": [1, 4], "values": [2, 4]}"#,
        ),
    FunctionSpec::scalar("tensor_full", FULL, full)
        .with_summary("A tensor of one shape filled with a value.")
        .with_example("tensor_full([2, 2], 7, 'uint8')", "[[7, 7], [7, 7]]"),
];

fn json_text(args: &Args) -> Result<Option<String>> {
    if *args.tensor_type(SOURCE.name)? != TensorType::scalar(DType::String) {
        return Ok(None);
    }
    let advice = "for a column of JSON text, CAST it to a TENSOR or RAGGED_TENSOR type";
    let text =
        args.constant(SOURCE.name).ok_or_else(|| error!(Value, "the shape must be known while planning; {advice}"))?;
    text.get(0, &[])?.map(Some).ok_or_else(|| error!(Value, "the JSON text is NULL"))
}

fn constant(tensor: TensorArray) -> Result<Bound> {
    Bound::by(tensor.ty.clone(), move |_| Ok(tensor.clone()))
}

/// The type of a tensor after the optional `dtype` is applied.
fn in_dtype(args: &Args, name: &str) -> Result<TensorType> {
    let ty = args.tensor_type(name)?;
    cast_type(ty, args.given("dtype", Args::word)?.unwrap_or(ty.dtype()))
}

fn dense(args: &Args) -> Result<Bound> {
    if let Some(text) = json_text(args)? {
        return constant(TensorArray::from_json(&text, args.given("dtype", Args::word)?)?);
    }
    let given = in_dtype(args, SOURCE.name)?;
    let ty = if given.is_sparse() { given } else { compute::convert::to_dense_type(&given)? };
    Bound::by(ty.clone(), move |given| {
        let tensors = given[0].astype(ty.dtype())?;
        if ty.is_sparse() { Ok(tensors.into_owned()) } else { tensors.as_rectangular(ty.dims()) }
    })
}

fn ragged(args: &Args) -> Result<Bound> {
    let (ragged_rank, inner) = (args.given("ragged_rank", Args::integer)?, args.given("inner_shape", Args::shape)?);
    if let Some(text) = json_text(args)? {
        let options =
            args.given("dtype", Args::word)?.into_iter().fold(RaggedOptions::default(), RaggedOptions::with_dtype);
        let options = ragged_rank.into_iter().fold(options, RaggedOptions::with_ragged_rank);
        let options = inner.iter().fold(options, |options, inner| options.with_inner_shape(inner));
        return constant(TensorArray::ragged_from_json(&text, &options)?);
    }
    let given = in_dtype(args, SOURCE.name)?;
    let outer = given.rank().saturating_sub(1 + inner.as_ref().map_or(0, |inner| inner.len()));
    let last_varying = given.dims().iter().rposition(Option::is_none).filter(|_| inner.is_none());
    let ragged_rank = ragged_rank.or(last_varying).unwrap_or(outer);
    let ty = inner.map_or_else(
        || to_ragged_type(&given, ragged_rank),
        |inner| TensorType::ragged(given.dtype(), ragged_rank, &inner),
    )?;
    check_conversion(&given, &ty)?;
    Bound::by(ty.clone(), move |given| compute::convert(&given[0], &ty))
}

fn sparse(args: &Args) -> Result<Bound> {
    let shape = args.shape("dim")?;
    let ty = sparse_from_parts_type(args.tensor_type("indices")?, args.tensor_type("values")?, &shape)?;
    Bound::by(ty, move |given| compute::sparse_from_parts(&given[0], &given[1], &shape))
}

fn full(args: &Args) -> Result<Bound> {
    let (shape, value) = (args.shape("shape")?, in_dtype(args, "value")?);
    Bound::by(full_type(&shape, &value)?, move |given| compute::full(&shape, &*given[0].astype(value.dtype())?))
}
