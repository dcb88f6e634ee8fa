use tensorcol::{DType, DisplayOptions, TensorArray, TensorType};

use super::{cases, rows, sizes, sparse};

#[test]
fn dense_rows_print_as_in_numpy() {
    let cases = cases("suite/json/numpy_display.jsonl");
    assert!(cases.len() >= 100);
    let mut differences = Vec::new();
    for case in cases {
        let ty = TensorType::fixed(case["dtype"].as_str().unwrap().parse().unwrap(), &sizes(&case["shape"])).unwrap();
        let (found, wanted) = (rows(&[&case["values"].to_string()], &ty).display(0).unwrap(), &case["text"]);
        if *wanted != found {
            differences.push(format!("{ty}\n{found}\nNumPy prints\n{}", wanted.as_str().unwrap()));
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n\n"));
}

#[test]
fn ragged_rows_line_up_like_dense_ones() {
    let ty = TensorType::ragged(DType::Int32, 1, &[]).unwrap();
    let long = format!("[[1], {:?}]", (0..200).collect::<Vec<_>>());
    let column = rows(&["[[1, 20, null], [], null, [3]]", &long, "[]"], &ty);
    assert_eq!(column.display(0).unwrap(), "[[   1   20 null]\n []\n null\n [   3]]");
    assert_eq!(column.display(1).unwrap(), "[[  1]\n [  0   1   2 ... 197 198 199]]");
    assert_eq!(column.display(2).unwrap(), "[]");
}

#[test]
fn sparse_rows_list_their_entries() {
    let entries = r#"{"shape": [1000000, 1000000], "indices": [1, 999999999999], "values": [2.5, -1]}"#;
    assert_eq!(
        rows(&[entries], &sparse(DType::Float32, &[1_000_000, 1_000_000])).display(0).unwrap(),
        "{[0, 1]: 2.5, [999999, 999999]: -1.} of shape [1000000, 1000000]"
    );
    let texts = [format!("{:?}", (0..50).collect::<Vec<_>>()), format!("{:?}", [0; 50])];
    let vectors = rows(&[&texts[0], &texts[1]], &sparse(DType::Int8, &[50]));
    assert_eq!(vectors.display(0).unwrap(), "{1: 1, 2: 2, 3: 3, ..., 47: 47, 48: 48, 49: 49} of shape [50]");
    assert_eq!(vectors.display(1).unwrap(), "{} of shape [50]");
}

#[test]
fn print_options_are_numpys() {
    let sevenths = TensorArray::from_values(1, &[9], (0..9).map(|n| f64::from(n) / 7.0).collect()).unwrap();
    let options = DisplayOptions::default().with_precision(2).with_threshold(5).with_edge_items(2).with_line_width(16);
    assert_eq!(sevenths.display_with(0, &options).unwrap(), "[0.   0.14 ...\n 1.   1.14]");
}

#[test]
fn bytes_print_as_in_python() {
    let bytes = TensorArray::from_values(1, &[2], vec![b"it's".to_vec(), vec![0xff, b'\n', 0]]).unwrap();
    assert_eq!(bytes.display(0).unwrap(), r#"[b"it's" b'\xff\n\x00']"#);
}

#[test]
fn many_short_axes_are_cut_off() {
    let tensor = TensorArray::from_values(1, &[2; 20], vec![0u8; 1 << 20]).unwrap();
    let text = tensor.display(0).unwrap();
    assert!(text.len() < 40_000 && text.ends_with("...]"), "{} bytes", text.len());
}

#[test]
fn a_column_prints_its_type_and_its_rows() {
    let pairs = rows(&["[1, 2]", "null"], &TensorType::fixed(DType::UInt8, &[2]).unwrap());
    assert_eq!(pairs.to_string(), "fixed uint8 [2], 2 rows\n[1 2]\nnull");
    let many = TensorArray::from_values(20, &[], (0..20).collect()).unwrap();
    assert_eq!(many.to_string(), "fixed int32 [], 20 rows\n0\n1\n2\n...\n17\n18\n19");
}
