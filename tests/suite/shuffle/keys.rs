//! `shuffle_key` depends on values alone.

use std::collections::HashSet;
use std::sync::Arc;

use tensorcol::TensorArray;
use tensorcol::arrow::array::*;
use tensorcol::arrow::compute::cast;
use tensorcol::arrow::datatypes::{DataType, Field, TimeUnit};
use tensorcol::compute::shuffle_key;

fn keys(columns: &[&dyn Array]) -> Vec<u64> {
    let fields: Vec<_> = columns.iter().map(|array| Field::new("", array.data_type().clone(), true)).collect();
    shuffle_key(7, &fields.iter().zip(columns.iter().copied()).collect::<Vec<_>>()).unwrap()
}

/// The values come from Python's xxhash package, by the description in docs/shuffling.md.
#[test]
fn keys_are_frozen() {
    let (numbers, text) = (Int32Array::from(vec![Some(5), Some(-1), None]), StringArray::from(vec!["né"]));
    assert_eq!(keys(&[&numbers]), [3177854197288055879, 4878419153887059885, 15640430225663536659]);
    assert_eq!(keys(&[&Float32Array::from(vec![1.5])]), [16198977036827569073]);
    assert_eq!(keys(&[&text]), [12878420758062184877]);
    assert_eq!(keys(&[&numbers, &text])[0], 4669097349427844932);
}

#[test]
fn storage_does_not_matter() {
    use DataType::*;
    let dictionary = |values| Dictionary(Box::new(Int8), Box::new(values));
    let words = StringArray::from(vec![Some(""), None, Some("a text that is too long for a view"), Some("")]);
    let families: [(&dyn Array, Vec<DataType>); 4] = [
        (&words, vec![LargeUtf8, Utf8View, Binary, BinaryView, dictionary(Utf8)]),
        (&Int64Array::from(vec![Some(0), None, Some(100), Some(1)]), vec![Int8, UInt16, UInt64, dictionary(Int32)]),
        (&Float64Array::from(vec![Some(0.5), None, Some(f64::NAN), Some(-2.0)]), vec![Float16, Float32]),
        (&Date32Array::from(vec![Some(0), None, Some(9), Some(-9)]), vec![Date64, Timestamp(TimeUnit::Second, None)]),
    ];
    for (array, types) in families {
        for data_type in types {
            let other = cast(array, &data_type).unwrap();
            assert_eq!(keys(&[&other]), keys(&[array]), "{data_type}");
            assert_eq!(keys(&[&other.slice(1, 3)]), keys(&[array])[1..], "{data_type}");
        }
    }
    assert_eq!(keys(&[&Float64Array::from(vec![-0.0, -f64::NAN])]), keys(&[&Float64Array::from(vec![0.0, f64::NAN])]));
    assert_eq!(keys(&[&NullArray::new(1)]), keys(&[&words.slice(1, 1)]));
}

#[test]
fn different_rows_have_different_keys() {
    let first = StringArray::from(vec![Some("ab"), Some("a"), Some(""), None, Some("ab"), None, Some("")]);
    let second = StringArray::from(vec![Some(""), Some("b"), Some("ab"), Some("ab"), None, None, Some("")]);
    assert_eq!(keys(&[&first, &second]).into_iter().collect::<HashSet<_>>().len(), 7);
    let pairs = StructArray::try_from(vec![("a", Arc::new(first) as ArrayRef), ("b", Arc::new(second))]).unwrap();
    assert_eq!(keys(&[&pairs]).into_iter().collect::<HashSet<_>>().len(), 7);
    assert_ne!(keys(&[&Int64Array::from(vec![-1])]), keys(&[&UInt64Array::from(vec![u64::MAX])]));
}

#[test]
fn tensors_are_hashed_by_shape_and_values() {
    let of = |tensors: tensorcol::Result<TensorArray>| {
        let tensors = tensors.unwrap();
        shuffle_key(7, &[(&tensors.to_field("t"), &tensors.to_arrow().unwrap())]).unwrap()
    };
    let wide = of(TensorArray::from_values(3, &[1, 2], vec![1i64, 2, 2, 1, 1, 2]));
    assert!(wide[0] == wide[2] && wide[0] != wide[1]);
    assert_eq!(of(TensorArray::from_values(1, &[1, 2], vec![2u8, 1])), [wide[1]]);
    assert_ne!(of(TensorArray::from_values(1, &[2, 1], vec![2u8, 1])), [wide[1]]);
}
