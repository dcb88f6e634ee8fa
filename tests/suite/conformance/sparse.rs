//! SciPy's and MLeap's operations on sparse tensors.

use serde_json::{Value, json};
use tensorcol::arrow::array::ArrayRef;
use tensorcol::{
    BlockMatrix, CompressedMatrix, CoordinateMatrix, DType, Index, IndexItem, Indices, Offsets, TensorArray, compute,
};

use super::Outcome;
use super::forms::{dense, dense_form, flat_values, list, literal, only_shape, read, text, value_form};
use crate::arrays::support::values_of;

/// A column with a sparse vector for each row of the matrix.
pub fn matrix_rows(form: &Value) -> Outcome<TensorArray> {
    let (shape, values) = (read::<[usize; 2]>(&form["shape"])?, flat_values(form));
    let indices = |key: &str| read::<Vec<i64>>(&form[key]).map(|indices| Indices::Large(indices.into()));
    if form["format"] == "coo" {
        let matrix = CoordinateMatrix::try_new(&shape, vec![indices("row")?, indices("col")?], values)?;
        return Ok(TensorArray::from_coo_rows(&matrix)?);
    }
    let (offsets, indices) = (Offsets::try_small(read::<Vec<i32>>(&form["indptr"])?)?, indices("indices")?);
    Ok(match text(&form["format"]) {
        "csr" => TensorArray::from_csr_rows(&CompressedMatrix::try_new(shape, offsets, indices, values)?)?,
        "csc" => TensorArray::from_csc_rows(&CompressedMatrix::try_new(shape, offsets, indices, values)?)?,
        _ => {
            let matrix = BlockMatrix::try_new(shape, read(&form["blocksize"])?, offsets, indices, values)?;
            TensorArray::from_bsr_rows(&matrix)?
        }
    })
}

pub fn matrix_form(rows: &TensorArray, format: &str, block: &Value) -> Outcome {
    let numbers = |indices: &Indices| json!(indices.iter().collect::<Vec<_>>());
    let compressed = |shape: [usize; 2], offsets: &Offsets, indices: &Indices, values: &ArrayRef| {
        let indptr = offsets.to_large().to_vec();
        json!({"shape": shape, "indptr": indptr, "indices": numbers(indices), "values": values_of(values)})
    };
    let mut form = match format {
        "coo" => {
            let matrix = rows.rows_to_coo()?;
            let [row, col] = [0, 1].map(|axis| numbers(&matrix.coordinates()[axis]));
            json!({"shape": matrix.shape(), "row": row, "col": col, "values": values_of(matrix.values())})
        }
        "bsr" => {
            let matrix = rows.rows_to_bsr(read(block)?)?;
            let mut form = compressed(matrix.shape(), matrix.offsets(), matrix.indices(), matrix.values());
            form["blocksize"] = json!(matrix.block());
            form
        }
        _ => {
            let matrix = if format == "csr" { rows.rows_to_csr()? } else { rows.rows_to_csc()? };
            compressed(matrix.shape(), matrix.offsets(), matrix.indices(), matrix.values())
        }
    };
    (form["format"], form["dtype"]) = (json!(format), json!(rows.dtype().name()));
    Ok(form)
}

/// A whole matrix, sparse or dense, as one row.
pub fn matrix(form: &Value) -> Outcome<TensorArray> {
    if form["format"].is_null() { dense(form) } else { Ok(compute::stack_rows(&matrix_rows(form)?)?) }
}

fn vstack(forms: &[Value]) -> Outcome<TensorArray> {
    let columns = forms.iter().map(matrix_rows).collect::<Outcome<Vec<_>>>()?;
    Ok(compute::append_rows(&columns.iter().collect::<Vec<_>>())?)
}

fn split_rows(matrix: &TensorArray) -> Outcome<TensorArray> {
    Ok(compute::unstack(matrix, 0)?.items().clone())
}

pub fn run_scipy(op: &str, args: &Value) -> Outcome {
    let input = &args["input"];
    match op {
        "sparse_convert" => matrix_form(&matrix_rows(input)?, text(&args["to"]), &args["blocksize"]),
        "sparse_to_dense" => dense_form(&compute::to_dense(&matrix(input)?)?),
        "sparse_from_dense" => {
            matrix_form(&split_rows(&compute::to_sparse(&dense(input)?)?)?, text(&args["to"]), &args["blocksize"])
        }
        "sparse_vstack" => matrix_form(&vstack(list(&args["inputs"]))?, "csr", &Value::Null),
        "sparse_get" => {
            let (row, column) = (literal(&args["index"][0], DType::Int64)?, literal(&args["index"][1], DType::Int64)?);
            value_form(&compute::get(&matrix(input)?, &[&row, &column])?)
        }
        "sparse_slice_rows" => {
            let index: Index = text(&args["index"]).parse()?;
            let picked = compute::slice(&matrix(input)?, &index)?;
            let rows = if matches!(index.items(), [IndexItem::At(_)]) { picked } else { split_rows(&picked)? };
            matrix_form(&rows, "csr", &Value::Null)
        }
        "sparse_dot" => dense_form(&compute::to_dense(&compute::matmul(&matrix(&args["a"])?, &matrix(&args["b"])?)?)?),
        "sparse_equal" => value_form(&compute::equal(&matrix(&args["a"])?, &matrix(&args["b"])?, false)?),
        other => panic!("unknown op {other}"),
    }
}

fn mleap(form: &Value) -> Outcome<TensorArray> {
    let Some(entries) = form["indices"].as_array() else { return dense(form) };
    let shape: Vec<usize> = read(&form["shape"])?;
    let width = entries.first().map_or(shape.len(), |entry| list(entry).len());
    let coordinates = read::<Vec<Vec<i64>>>(&form["indices"])?.concat();
    let indices = TensorArray::from_values(1, &[entries.len() as i64, width as i64], coordinates)?;
    Ok(compute::sparse_from_parts(&indices, &TensorArray::from_flat(1, &[-1], &flat_values(form))?, &shape)?)
}

pub fn run_mleap(op: &str, args: &Value) -> Outcome {
    match op {
        "mleap_create" => Ok(json!({"shape": only_shape(&mleap(&args["tensor"])?)?})),
        "mleap_dense_index" => {
            let (index, shape): (Vec<usize>, Vec<usize>) = (read(&args["index"])?, read(&args["shape"])?);
            Ok(json!({"value": tensorcol::flat_index(&index, &shape)?}))
        }
        "mleap_get" => {
            let index: Vec<i64> = read(&args["index"])?;
            Ok(json!({"value": mleap(&args["tensor"])?.get_stored::<i32>(0, &index)?}))
        }
        "mleap_to_dense" => dense_form(&compute::to_dense(&mleap(&args["tensor"])?)?),
        "mleap_equals" => value_form(&compute::identical(&mleap(&args["a"])?, &mleap(&args["b"])?)?),
        other => panic!("unknown op {other}"),
    }
}
