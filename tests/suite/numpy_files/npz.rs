use serde_json::json;
use tensorcol::dataset::Dataset;
use tensorcol::io::{ReadOptions, Table};
use zip::CompressionMethod::{Deflated, Stored};

use super::{Saved, column, int32, npy, npz, read, refused, sample};

#[test]
fn members_are_columns() {
    for method in [Stored, Deflated] {
        let fortran = npy("|u1", true, &[2, 2], &[1, 2, 3, 4]);
        let saved = Saved::bytes("two.npz", &npz(method, &[("Größe", int32(&[2], &[5, 6])), ("a/b", fortran)]));
        assert_eq!(saved.read("").unwrap(), json!({"Größe": [5, 6], "a/b": [[1, 3], [2, 4]]}));
    }
}

#[test]
fn members_of_differing_length_need_a_choice() {
    let path = sample("numpy_stored.npz");
    refused(read(&path, ""), &["\"images\" has 4 rows", "\"weights\" has 3", "member="]);
    assert_eq!(read(&path, "member=labels").unwrap(), json!({"labels": [16, 17, -15, 14]}));
    refused(read(&path, "member=Labels"), &["\"Labels\"", "\"labels\""]);
}

#[test]
fn a_pickled_member_does_not_hide_the_others() {
    let saved =
        Saved::bytes("mixed.npz", &npz(Stored, &[("x", int32(&[1], &[5])), ("y", npy("|O", false, &[1], b"."))]));
    refused(saved.read(""), &["member \"y\"", "pickled"]);
    assert_eq!(saved.read("member=x").unwrap(), json!({"x": [5]}));
}

#[test]
fn arrays_that_only_share_scipys_names_are_columns() {
    let members = ["format", "shape", "data"].map(|name| (name, int32(&[1], &[1])));
    let found = Saved::bytes("plain.npz", &npz(Stored, &members)).read("").unwrap();
    assert_eq!(found, json!({"format": [1], "shape": [1], "data": [1]}));
}

#[test]
fn large_members_stream_side_by_side_and_are_taken() {
    let (wide, ids): (Vec<i32>, Vec<i32>) = ((0..300_000).collect(), (0..3000).collect());
    for method in [Stored, Deflated] {
        let members = [("wide", int32(&[3000, 100], &wide)), ("id", int32(&[3000], &ids))];
        let saved = Saved::bytes("large.npz", &npz(method, &members));
        let table = Table::open([&saved.path], &ReadOptions::default()).unwrap();
        let batches: Vec<_> = table.read().map(Result::unwrap).collect();
        let values = |batch: &_, place| column(batch, place).values::<i32>().unwrap().to_vec();
        assert!(batches.len() > 1);
        assert_eq!(batches.iter().flat_map(|batch| values(batch, 0)).collect::<Vec<_>>(), wide);
        assert_eq!(batches.iter().flat_map(|batch| values(batch, 1)).collect::<Vec<_>>(), ids);

        let taken = Dataset::open([&saved.path], &ReadOptions::default()).unwrap().take(&[2999, 1]).unwrap();
        assert_eq!(values(&taken, 0), [&wide[299_900..], &wide[100..200]].concat());
    }
}

#[test]
fn a_changed_value_fails_the_checksum_however_it_is_read() {
    for count in [1000, 100_000] {
        let mut bytes = npz(Stored, &[("x", int32(&[count], &vec![7; count]))]);
        bytes[2000] ^= 1;
        let saved = Saved::bytes("changed.npz", &bytes);
        refused(saved.read(""), &["changed.npz", "damaged"]);
        refused(Dataset::open([&saved.path], &ReadOptions::default()).unwrap().take(&[0]), &["damaged"]);
    }
}

#[test]
fn a_member_cannot_claim_more_than_the_archive_holds() {
    const SIZE_IN_DIRECTORY: usize = 24;
    let header = npy("|u1", false, &[4_000_000_000], &[]);
    for method in [Stored, Deflated] {
        let mut bytes = npz(method, &[("x", header.clone())]);
        let directory = bytes.windows(4).rposition(|word| word == b"PK\x01\x02").unwrap();
        refused(Saved::bytes("lying.npz", &bytes).read(""), &["cut short"]);
        let claim = 4_000_000_000 + header.len() as u32;
        bytes[directory + SIZE_IN_DIRECTORY..][..4].copy_from_slice(&claim.to_le_bytes());
        refused(Saved::bytes("lying.npz", &bytes).read(""), &["member \"x\"", "claims"]);
    }
    refused(Saved::bytes("empty.npz", &npz(Stored, &[])).read(""), &["no arrays"]);
}
