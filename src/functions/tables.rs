//! Functions over whole columns and tables.

use arrow::array::Array;
use arrow::datatypes::Field;

use super::{Call, Value, specs};
use crate::compute::Reduction;
use crate::compute::reduce::across_rows::Across;
use crate::{Element, Result, compute};

specs! { ACROSS_ROWS, Aggregate:
    tensor_stack_agg("t"), "Stacks a group's tensors along a new first axis, in the order of an ORDER BY inside the call. Every aggregate skips null rows.",
    "tensor_stack_agg(t ORDER BY id) FROM (VALUES (2, tensor('[3, 4]')), (1, tensor('[1, 2]'))) AS v(id, t)" => "[[1, 2], [3, 4]]", |_| Ok(Across::Stack);

    tensor_concat_agg("t"), "Concatenates a group's tensors along their first axis, in the order of an ORDER BY inside the call.",
    "tensor_concat_agg(t ORDER BY id) FROM (VALUES (2, [3]), (1, [1, 2])) AS v(id, t)" => "[1, 2, 3]", |_| Ok(Across::Concat);

    tensor_sum_agg("t"), "The sum at each position. Floats are added up in `float64`, and fixed `float64` ones with compensation.",
    "tensor_sum_agg(t) FROM (VALUES (tensor('[1, 2]')), (tensor('[3, 4]'))) AS v(t)" => "[4, 6]", |_| Ok(Across::Reduce(Reduction::Sum));

    tensor_mean_agg("t"), "The mean at each position. Over ragged rows, a position counts only the rows that have it.",
    "tensor_mean_agg(t) FROM (VALUES ([1, 2]), ([3])) AS v(t)" => "[2.0, 2.0]", |_| Ok(Across::Reduce(Reduction::Mean));

    tensor_min_agg("t"), "The minimum at each position.",
    "tensor_min_agg(t) FROM (VALUES (tensor('[1, 4]')), (tensor('[3, 2]'))) AS v(t)" => "[1, 2]", |_| Ok(Across::Reduce(Reduction::Min));

    tensor_max_agg("t"), "The maximum at each position.",
    "tensor_max_agg(t) FROM (VALUES (tensor('[1, 4]')), (tensor('[3, 2]'))) AS v(t)" => "[3, 4]", |_| Ok(Across::Reduce(Reduction::Max));

    tensor_std_agg("t [, options]"), "The standard deviation at each position, with the option `ddof`. Unless the layout is fixed, it holds a group's rows in memory.",
    "tensor_std_agg(t) FROM (VALUES (tensor('[1, 2]')), (tensor('[3, 2]'))) AS v(t)" => "[1.0, 0.0]",
    |call| {
        let mut options = call.options(1)?;
        let ddof = options.value("ddof")?.unwrap_or(0);
        options.finish().map(|()| Across::Reduce(Reduction::Std { ddof }))
    };
}

specs! { TABLES, Scalar:
    read_tensors("path [, member [, options]]"),
    "A table from a file, folder or glob, with the options that formats.md lists. `FROM 'path'` is the same without options.",
    "count(*) FROM read_tensors('data/digits.parquet')" => "1797";

    shuffled("source, seed [, options]"),
    "The rows of a quoted path, table or view in a seeded order, at any size. shuffling.md has the options.",
    "id FROM shuffled('data/digits.parquet', 0, 'order=numpy') LIMIT 1" => "1081";

    packed("source, column, length [, options]"),
    "Lists packed into blocks of one length, with `document_ids` and `positions`. shuffling.md has the options.",
    "count(*) FROM packed('data/digits.parquet', 'image', 128)" => "113";

    shuffle_key("seed, column [, column...]"), "A stable 64-bit hash of the columns, for ORDER BY and for splits that stay put as data grows.",
    "shuffle_key(7, 'a') = shuffle_key(7, 'a')" => "true", shuffle_key;
}

fn shuffle_key(call: &Call) -> Result<Value> {
    let columns: Vec<(&Field, &dyn Array)> =
        call.arguments[1..].iter().map(|argument| (&*argument.field, &*argument.array)).collect();
    Ok(Value::Plain(u64::into_array(compute::shuffle_key(call.seed(0)?, &columns)?)))
}
