use std::sync::Arc;

use tensorcol::DType::{Float32, Int8, String as Text};
use tensorcol::arrow::array::*;
use tensorcol::arrow::datatypes::{DataType, Field, Float32Type, Int32Type, UnionFields};
use tensorcol::io::{Format, TextWriter};
use tensorcol::{Offsets, TensorArray, TensorList, TensorType};

use super::{Column, assert_refused, batch, plain, tensors, write};

fn print(batch: &RecordBatch, format: Format) -> tensorcol::Result<String> {
    let mut text = Vec::new();
    let mut writer = TextWriter::try_new(&mut text, batch.schema(), format)?;
    writer.write(batch)?;
    writer.finish()?;
    Ok(String::from_utf8(text).unwrap())
}

fn column(array: impl Array + 'static) -> Column {
    (Field::new("c", array.data_type().clone(), true), Arc::new(array))
}

/// Checks the JSON of two rows, together and as a slice of the second.
#[track_caller]
fn assert_cells(column: Column, cells: [&str; 2]) {
    let (rows, lines) = (batch([column]), cells.map(|cell| format!("{{\"c\": {cell}}}\n")));
    assert_eq!(print(&rows, Format::JsonLines).unwrap(), lines.concat());
    assert_eq!(print(&rows.slice(1, 1), Format::JsonLines).unwrap(), lines[1]);
}

#[test]
fn plain_values_of_every_kind_are_json() {
    assert_cells(column(NullArray::new(2)), ["null", "null"]);
    assert_cells(column(Float32Array::from(vec![0.1, f32::NEG_INFINITY])), ["0.1", "\"-inf\""]);
    assert_cells(column(StringViewArray::from(vec![Some("a\"\n"), None])), [r#""a\"\n""#, "null"]);
    assert_cells(column(LargeBinaryArray::from_vec(vec![b"a", b"\xff"])), ["\"a\"", r#"{"$bytes": "ff"}"#]);
    let decimals = Decimal128Array::from(vec![Some(123456789012345678901), None]).with_precision_and_scale(30, 2);
    assert_cells(column(decimals.unwrap()), ["1234567890123456789.01", "null"]);
    assert_cells(column(Date32Array::from(vec![None, Some(31)])), ["null", "\"1970-02-01\""]);
    let times = TimestampSecondArray::from(vec![Some(0), None]).with_timezone("+02:00");
    assert_cells(column(times), ["\"1970-01-01T02:00:00+02:00\"", "null"]);
    assert_cells(column(DurationSecondArray::from(vec![Some(90), None])), ["\"PT90S\"", "null"]);
}

#[test]
fn encoded_values_are_decoded() {
    let words = StringArray::from(vec![None, Some("x")]);
    assert_cells(column(DictionaryArray::new(Int8Array::from(vec![1, 0]), Arc::new(words.clone()))), ["\"x\"", "null"]);
    let runs = RunArray::<Int32Type>::try_new(&Int32Array::from(vec![1, 2]), &words).unwrap();
    assert_cells(column(runs), ["null", "\"x\""]);
    let members = [Field::new("n", DataType::Int8, true), Field::new("s", DataType::Utf8, true)];
    let children: Vec<ArrayRef> = vec![Arc::new(Int8Array::from(vec![5, 6])), Arc::new(words)];
    let union = UnionArray::try_new(UnionFields::try_new([0, 1], members).unwrap(), vec![0, 1].into(), None, children);
    assert_cells(column(union.unwrap()), ["5", "\"x\""]);
}

#[test]
fn tensors_keep_their_shape_inside_structs_and_lists() {
    let (field, grids) = tensors("t", TensorType::fixed(Int8, &[2, 1]), &["[[1], [2]]", "[[3], [4]]"]);
    let structs = StructArray::new(vec![field.clone()].into(), vec![grids.clone()], Some(vec![false, true].into()));
    assert_cells(column(structs), ["null", r#"{"t": [[3], [4]]}"#]);
    let splits = || Offsets::try_small(vec![0, 0, 2]).unwrap();
    let listed = |items| TensorList::from_row_splits(splits(), items).unwrap().to_arrow().unwrap();
    assert_cells(column(listed(TensorArray::try_new(&field, &grids).unwrap())), ["[]", "[[[1], [2]], [[3], [4]]]"]);
    let (field, vectors) = tensors("t", TensorType::sparse(Int8, &[Some(2)]), &["[0, 1]", "null"]);
    let sparse = r#"[{"shape": [2], "indices": [1], "values": [1]}, null]"#;
    assert_cells(column(listed(TensorArray::try_new(&field, &vectors).unwrap())), ["[]", sparse]);
    let lists = ListArray::from_iter_primitive::<Float32Type, _, _>([None, Some([Some(f32::NAN), None])]);
    assert_cells(column(lists), ["null", r#"["NaN", null]"#]);
}

#[test]
fn maps_are_objects() {
    let mut maps = MapBuilder::new(None, Int8Builder::new(), StringBuilder::new());
    maps.append(false).unwrap();
    maps.keys().append_slice(&[1, 2]);
    maps.values().extend([Some("a"), None]);
    maps.append(true).unwrap();
    assert_cells(column(maps.finish()), ["null", r#"{"1": "a", "2": null}"#]);
}

#[test]
fn csv_tells_null_from_empty_text_and_quotes_what_could_be_misread() {
    let rows = batch([
        plain("Name, \"full\"", Text, &["null", r#""""#, r#""a\"b\nc""#, r#""007""#, r#""null""#, r#""=1+1""#]),
        plain("x", Float32, &["0.1", r#""NaN""#, "null", "-1", "2", "3"]),
        tensors("t", TensorType::ragged(Text, 0, &[]), &[r#"["a", "b"]"#, "[]", "null", "null", "null", "null"]),
    ]);
    let wanted = r#""Name, ""full""",x,t
,0.1,"[""a"", ""b""]"
"",NaN,"[]"
"a""b
c",,
"007",-1.0,
"null",2.0,
"'=1+1",3.0,
"#;
    assert_eq!(print(&rows, Format::Csv).unwrap(), wanted);
    assert_eq!(write("t.csv", &[rows.slice(0, 2), rows.slice(2, 4)], "").unwrap(), wanted);
    assert_eq!(write("t.csv", &[rows.slice(0, 0)], "").unwrap().lines().count(), 1);
    assert_eq!(write("t.csv", &[rows], "escape_formulas=false").unwrap(), wanted.replace("'=1", "=1"));
}

#[test]
fn what_cannot_be_printed_is_refused() {
    let number = || plain("a", Int8, &["1"]);
    assert_refused(print(&batch([number(), number()]), Format::JsonLines), "the name \"a\" twice");
    assert_refused(print(&batch([number()]), Format::Npy), "expected JSON Lines, CSV or TSV");
    let mut writer = TextWriter::try_new(Vec::new(), batch([number()]).schema(), Format::Csv).unwrap();
    assert_refused(writer.write(&batch([number(), number()])), "expected the columns");
}
