use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use tensorcol::TensorArray;

use super::{Saved, batch, read, refused, sample};

fn save(header: &Value, data: &[u8]) -> Saved {
    let header = header.to_string();
    Saved::bytes("model.safetensors", &[&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat())
}

fn tensor(dtype: &str, shape: &[usize], offsets: [usize; 2]) -> Value {
    json!({"dtype": dtype, "shape": shape, "data_offsets": offsets})
}

#[test]
fn bfloat16_widens_and_tensors_need_no_alignment() {
    let header =
        json!({"__metadata__": {"a": "b"}, "x": tensor("BF16", &[1, 2], [1, 5]), "y": tensor("U8", &[], [0, 1])});
    let found = save(&header, &[9, 0x80, 0x3f, 0x49, 0xc0]).read("").unwrap();
    assert_eq!(found, json!({"x": [[1.0, -3.140625]], "y": [9]}));
}

#[test]
fn tensors_of_differing_length_need_a_choice() {
    let path = sample("safetensors_several.safetensors");
    refused(read(&path, ""), &["differ in length", "member="]);
    assert_eq!(read(&path, "member=step").unwrap(), json!({"step": [16]}));
    refused(read(&path, "member=__metadata__"), &["no member"]);
}

#[test]
fn what_the_specification_forbids_is_refused() {
    let one = |tensor, data: &[u8]| save(&json!({"x": tensor}), data).read("");
    refused(one(tensor("U8", &[1 << 40], [0, 1 << 40]), &[1]), &["cut short"]);
    refused(one(tensor("U8", &[1], [0, 1]), &[1, 2]), &["more data follows"]);
    refused(one(tensor("U8", &[2], [0, 1]), &[1]), &["header"]);
    refused(one(tensor("U8", &[1], [1, 2]), &[1, 2]), &["header"]);
    refused(one(tensor("U8", &[1 << 40, 1 << 40], [0, 0]), &[]), &["header"]);
    refused(one(tensor("F8_E8M0", &[1], [0, 1]), &[1]), &["member \"x\"", "F8_E8M0"]);
    let overlapping = json!({"x": tensor("U8", &[1], [0, 1]), "y": tensor("U8", &[1], [0, 1])});
    refused(save(&overlapping, &[1]).read(""), &["header"]);
    refused(Saved::bytes("model.safetensors", &[0xff; 16]).read(""), &["header claims"]);
}

#[test]
fn the_reference_reader_finds_each_tensor_aligned() {
    let flags = TensorArray::from_values(3, &[], vec![true, false, true]).unwrap();
    let pairs = TensorArray::from_values(3, &[2], vec![1i64, 2, 3, 4, 5, 6]).unwrap();
    let rows = batch(&[("fl\"ags", &flags), ("pairs", &pairs)]);
    let saved = Saved::batches("out.safetensors", "", &[rows.slice(0, 1), rows.slice(1, 2)]).unwrap();
    let bytes = std::fs::read(&saved.path).unwrap();
    let file = SafeTensors::deserialize(&bytes).unwrap();
    let (flags, pairs) = (file.tensor("fl\"ags").unwrap(), file.tensor("pairs").unwrap());
    assert_eq!((flags.dtype(), flags.shape(), flags.data()), (Dtype::BOOL, &[3][..], &[1, 0, 1][..]));
    assert_eq!((pairs.dtype(), pairs.shape()), (Dtype::I64, &[3, 2][..]));
    assert_eq!(pairs.data(), (1..=6i64).flat_map(i64::to_le_bytes).collect::<Vec<_>>());
    assert_eq!((pairs.data().as_ptr().addr() - bytes.as_ptr().addr()) % 8, 0);
}
