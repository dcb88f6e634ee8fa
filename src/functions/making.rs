//! Functions that make, inspect and convert tensors, and those for text.

use super::constants::required;
use super::{Call, Value, specs};
use crate::{DType, RaggedOptions, Result, TensorArray, compute, label_names};

specs! { MAKE, Scalar:
    tensor("json_or_list [, dtype]"),
    "A dense tensor from JSON text (64-bit elements by default) or from a rectangular list. A column of lists gives variable-shape tensors.",
    "tensor('[[1, 2], [3, 4]]', 'float32')" => "[[1.0, 2.0], [3.0, 4.0]]", make_dense;

    tensor_ragged("json_or_list [, dtype [, ragged_rank [, inner_shape]]]"),
    "A ragged tensor, by the rules and default types of TensorFlow's `ragged.constant`. NULL means that an argument is not given.",
    "tensor_ragged('[[1, 2], [], [3]]')" => "[[1, 2], [], [3]]", make_ragged;

    tensor_sparse("indices, values, dim..."),
    "A sparse tensor from flat indices, or a list of indices per entry. Entries are sorted and duplicates added up.",
    "tensor_sparse([4, 1, 4], [1, 2, 3], 6)" => r#"{"shape": [6], "indices": [1, 4], "values": [2, 4]}"#,
    |call| compute::sparse_from_parts(&call.integer_tensor(0)?, &call.tensor(1)?, &call.sizes(2..call.len())?);

    tensor_full("shape, value [, dtype]"),
    "A tensor of one shape filled with a value.",
    "tensor_full([2, 2], 7, 'uint8')" => "[[7, 7], [7, 7]]",
    |call| compute::full(&call.sizes(0..1)?, &in_dtype(call.tensor(1)?, call.word(2)?)?);
}

fn in_dtype(tensors: TensorArray, dtype: Option<DType>) -> Result<TensorArray> {
    Ok(tensors.astype(dtype.unwrap_or(tensors.dtype()))?.into_owned())
}

fn json_text(call: &Call) -> Result<String> {
    let advice = "for a column of JSON text, CAST it to a TENSOR or RAGGED_TENSOR type";
    ensure!(call.arguments[0].is_constant, Value, "the shape must be known while planning; {advice}");
    required(call.text(0)?)
}

fn make_dense(call: &Call) -> Result<TensorArray> {
    if call.is_text(0) {
        return Ok(call.constant_result(TensorArray::from_json(&json_text(call)?, call.word(1)?)?));
    }
    let tensors = in_dtype(call.tensor(0)?, call.word(1)?)?;
    if tensors.is_sparse() { Ok(tensors) } else { tensors.as_rectangular(tensors.ty.dims()) }
}

fn make_ragged(call: &Call) -> Result<TensorArray> {
    let (dtype, ragged_rank) = (call.word(1)?, call.count(2)?);
    let inner = (call.len() > 3 && !call.is_untyped_null(3)).then(|| call.sizes(3..4)).transpose()?;
    if !call.is_text(0) {
        let tensors = in_dtype(call.tensor(0)?, dtype)?;
        let outer = tensors.ty.rank().saturating_sub(1 + inner.as_ref().map_or(0, |inner| inner.len()));
        let last_varying = tensors.ty.dims().iter().rposition(Option::is_none).filter(|_| inner.is_none());
        let ragged_rank = ragged_rank.or(last_varying).unwrap_or(outer);
        return match inner {
            Some(inner) => {
                compute::convert(&tensors, &crate::TensorType::ragged(tensors.dtype(), ragged_rank, &inner)?)
            }
            None => compute::to_ragged(&tensors, ragged_rank),
        };
    }
    let options = dtype.into_iter().fold(RaggedOptions::default(), RaggedOptions::with_dtype);
    let options = ragged_rank.into_iter().fold(options, RaggedOptions::with_ragged_rank);
    let options = inner.iter().fold(options, |options, inner| options.with_inner_shape(inner));
    Ok(call.constant_result(TensorArray::ragged_from_json(&json_text(call)?, &options)?))
}

specs! { INSPECT, Scalar:
    tensor_shape("t"), "The shape as a list. For a ragged tensor it is the bounding shape.",
    "tensor_shape(tensor('[[1, 2, 3]]'))" => "[1, 3]", |call| compute::shape(&call.tensor(0)?).map(Value::Lists);

    tensor_rank("t"), "The number of axes.",
    "tensor_rank(tensor('[[1, 2, 3]]'))" => "2",
    |call| compute::size(&compute::shape(&call.tensor(0)?)?);

    tensor_size("t"), "The number of elements, unstored ones included.",
    "tensor_size(tensor('[[1, 2, 3]]'))" => "3", |call| compute::size(&call.tensor(0)?);

    tensor_dtype("t"), "The element type, under NumPy's name.",
    "tensor_dtype(tensor('[0.5]'))" => r#""float64""#, |call| call.text_per_row(0, |tensors, _| Ok(tensors.dtype().to_string()));

    tensor_type("t"), "The layout, element type and sizes of the column, with `?` for a size that varies.",
    "tensor_type(tensor_ragged('[[1], []]'))" => r#""ragged int32 [?, ?]""#, |call| call.text_per_row(0, |tensors, _| Ok(tensors.ty.to_string()));

    tensor_nnz("t"), "The stored entries of a sparse tensor, or the non-zero elements of any other.",
    "tensor_nnz(tensor('[0, 5, 6]'))" => "2", |call| compute::nnz(&call.tensor(0)?);

    tensor_get("t, index..."), "One element. Indices may come from columns, negatives count from the end, and an unstored entry is 0.",
    "tensor_get(tensor('[[1, 2], [3, 4]]'), -1, 0)" => "3",
    |call| compute::get(&call.tensor(0)?, &super::moving::per_axis(call, 1..call.len())?.iter().collect::<Vec<_>>());

    tensor_indices("t"), "The flat indices of a sparse tensor's stored entries, as a list.",
    "tensor_indices(tensor_sparse([[1, 0]], [9], 2, 3))" => "[3]", |call| compute::stored_indices(&call.tensor(0)?).map(Value::Lists);

    tensor_values("t"), "The stored elements in row-major order, as a flat list.",
    "tensor_values(tensor('[[1, 2], [3, 4]]'))" => "[1, 2, 3, 4]", |call| compute::stored_values(&call.tensor(0)?).map(Value::Lists);
}

specs! { CONVERT, Scalar:
    tensor_cast("t, dtype"), "Changes the element type. Fractions are cut off; a value out of range is an error.",
    "tensor_cast(tensor('[1.9, -1.9]'), 'int8')" => "[1, -1]", |call| compute::cast(&call.tensor(0)?, required(call.word(1)?)?);

    tensor_to_dense("t"), "Fills unstored entries with zero, or pads a ragged tensor to its bounding shape.",
    "tensor_to_dense(tensor_ragged('[[1, 2], [3]]'))" => "[[1, 2], [3, 0]]", |call| compute::to_dense(&call.tensor(0)?);

    tensor_to_sparse("t"), "Stores the non-zero elements of a dense tensor, or all elements of a ragged one.",
    "tensor_to_sparse(tensor('[0, 5, 0]'))" => r#"{"shape": [3], "indices": [1], "values": [5]}"#, |call| compute::to_sparse(&call.tensor(0)?);

    tensor_to_list("t"), "Ordinary nested lists, for SQL's list functions and operators.",
    "tensor_to_list(tensor('[[1, 2], [3, 4]]'))[2]" => "[3, 4]", |call| call.tensor(0).map(Value::Lists);

    tensor_to_json("t"), "JSON text, as `--format jsonl` prints it.",
    "tensor_to_json(tensor('[1, 2]'))" => r#""[1, 2]""#, |call| call.text_per_row(0, TensorArray::to_json);

    tensor_fill_null("t, value"), "Replaces null elements with a value, and null lists with empty ones. A null row stays null.",
    "tensor_fill_null([1, NULL], 0)" => "[1, 0]", |call| compute::fill_null(&call.tensor(0)?, &call.tensor(1)?);
}

specs! { TEXT, Scalar:
    tensor_from_text("text"), "The code points of text or UTF-8 bytes, or of each in a list.",
    "tensor_from_text('hé')" => "[104, 233]", |call| compute::from_text(&call.tensor(0)?);

    tensor_to_text("t"), "The text that the code points on the last axis spell.",
    "tensor_to_text([104, 233])" => r#""hé""#, |call| compute::to_text(&call.tensor(0)?);

    tensor_tokenize("text, tokenizer [, options]"),
    "Token numbers, by a Hugging Face `tokenizer.json` or model name, loaded once per query. The option `special_tokens` adds the model's own.",
    "tensor_tokenize('hello world', 'google-bert/bert-base-cased')" => "[19082, 1362]", tokenize;

    label_name("id [, names]"), "The name of a class number. The names come from the column's metadata, a list literal or JSON text.",
    "label_name(1, ['cat', 'dog'])" => r#""dog""#, |call| compute::label_name(&call.integer_tensor(0)?, &names(call)?);

    label_id("name, names"), "The number of a class name. The result carries the names in its metadata.",
    "label_id('dog', ['cat', 'dog'])" => "1",
    |call| Ok(Value::Labels(compute::label_id(&call.tensor(0)?, &names(call)?)?, names(call)?));
}

fn names(call: &Call) -> Result<Vec<String>> {
    if call.len() > 1 {
        return call.json(1, "a list of names");
    }
    label_names(&call.arguments[0].field)?
        .ok_or_else(|| error!(Value, "the column carries no label names; give them as a second argument"))
}

#[cfg(feature = "tokenizers")]
fn tokenize(call: &Call) -> Result<TensorArray> {
    use std::sync::Arc;
    use std::time::{Duration, Instant};
    type Loaded = Result<compute::Tokenizer, (Instant, String)>;

    let (texts, source, mut options) = (call.tensor(0)?, required(call.text(1)?)?, call.options(2)?);
    let special_tokens = options.flag("special_tokens")?;
    options.finish()?;
    if call.rows.is_none() {
        // Code points have the same type as tokens, and need nothing loaded.
        return compute::from_text(&texts);
    }
    let mut kept = call.prepared.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let known = kept.as_ref().filter(|(key, _)| *key == source).and_then(|(_, loaded)| loaded.clone().downcast().ok());
    // Planning tries a constant call many times over, and each failure may have waited for the network.
    let is_fresh =
        |loaded: &Arc<Loaded>| !matches!(**loaded, Err((time, _)) if time.elapsed() > Duration::from_secs(2));
    let load = || Arc::new(compute::Tokenizer::load(&source).map_err(|error| (Instant::now(), error.to_string())));
    let loaded = known.filter(is_fresh).unwrap_or_else(load);
    *kept = Some((source, loaded.clone()));
    drop(kept);
    compute::tokenize(&texts, Loaded::as_ref(&loaded).map_err(|failure| error!(Io, "{}", failure.1))?, special_tokens)
}

#[cfg(not(feature = "tokenizers"))]
fn tokenize(_: &Call) -> Result<TensorArray> {
    bail!(Value, "this build lacks the cargo feature `tokenizers`")
}
