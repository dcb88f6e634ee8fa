use tensorcol::half::f16;
use tensorcol::{DType, Element, ErrorKind, TensorArray};

fn vector<T: Element>(values: Vec<T>) -> TensorArray {
    TensorArray::from_values(1, &[-1], values).unwrap()
}

#[test]
fn floats_are_shortest_for_their_width() {
    assert_eq!(vector(vec![0.1f32, 1.0, f32::MAX, 1e-45]).to_json(0).unwrap(), "[0.1, 1.0, 3.4028235e+38, 1e-45]");
    assert_eq!(vector(vec![0.1f32 as f64, 1e300, -0.0]).to_json(0).unwrap(), "[0.10000000149011612, 1e+300, -0.0]");
    let halves = vec![f16::from_f32(0.1), f16::MAX, f16::MIN_POSITIVE_SUBNORMAL, f16::from_f32(0.015625), -f16::PI];
    assert_eq!(vector(halves).to_json(0).unwrap(), "[0.1, 65500.0, 6e-8, 0.01563, -3.14]");
}

#[test]
fn every_float16_reads_back() {
    let halves: Vec<_> = (0..=u16::MAX).map(f16::from_bits).filter(|value| !value.is_nan()).collect();
    let back = TensorArray::from_json(&vector(halves.clone()).to_json(0).unwrap(), Some(DType::Float16)).unwrap();
    assert!(back.values::<f16>().unwrap().iter().map(|value| value.to_bits()).eq(halves.iter().map(|v| v.to_bits())));
}

#[test]
fn bytes_are_text_where_they_can_be() {
    let bytes = vector(vec!["é\"\0".as_bytes().to_vec(), vec![0xff, 0x0a], Vec::new()]);
    let text = bytes.to_json(0).unwrap();
    assert_eq!(text, r#"["é\"\u0000", {"$bytes": "ff0a"}, ""]"#);
    assert_eq!(TensorArray::from_json(&text, Some(DType::Bytes)).unwrap().flat_values(), bytes.flat_values());
}

#[test]
fn packed_booleans_keep_their_offset() {
    let flags = TensorArray::from_values(2, &[3], vec![true, false, true, false, false, true]).unwrap();
    assert_eq!(flags.slice_rows(1..2).unwrap().to_json(0).unwrap(), "[false, false, true]");
}

#[test]
fn what_cannot_be_written_is_refused() {
    assert_eq!(vector(vec![1]).to_json(1).unwrap_err().kind(), ErrorKind::Index);
    let hollow = TensorArray::from_values::<i8>(1, &[1 << 30, 1 << 30, 0], vec![]).unwrap();
    assert_eq!(hollow.to_json(0).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(hollow.display(0).unwrap(), "[]");
}
