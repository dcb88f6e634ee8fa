use super::{Folder, assert_has};

/// The cell of the report under `heading`, on the line of `column`.
#[track_caller]
fn cell<'a>(report: &'a str, column: &str, heading: &str) -> &'a str {
    let line = |first| {
        let mut lines = report.lines().map(|line| line.split('|').skip(1).map(str::trim).collect::<Vec<_>>());
        lines.find(|cells| cells.first() == Some(&first)).unwrap_or_else(|| panic!("no {first} in:\n{report}"))
    };
    line(column)[line("column").iter().position(|&found| found == heading).unwrap()]
}

#[test]
fn the_digits_are_summed_up_as_numpy_does_it() {
    let report = Folder::new().run("inspect digits.parquet").success();
    assert!(report.starts_with("digits.parquet: 1797 rows, 3 columns, 81.76 KiB on disk\n"), "{report}");
    let found = ["type", "nulls", "size", "density", "range", "mean"].map(|heading| cell(&report, "image", heading));
    assert_eq!(found, ["fixed uint8 [8, 8]", "0", "112.31 KiB", "51.07%", "0 to 16", "4.884"]);
    assert_eq!(cell(&report, "id", "range"), "0 to 1796");
}

#[test]
fn nulls_and_nans_are_counted_and_stay_out_of_the_range() {
    let folder = Folder::new();
    folder.write("a.jsonl", "{\"t\": [2.5, \"NaN\", null, 3.5]}\n{\"t\": null}\n{\"t\": []}\n");
    folder.copy(
        "SELECT CASE WHEN id > 0 THEN tensor('[5, 6]') END AS t, DATE '2024-01-01' AS day FROM range(3) r(id)",
        "b.arrow",
    );
    let ragged = folder.run("inspect a.jsonl").success();
    assert_eq!(
        ["nulls", "shapes", "range", "mean"].map(|heading| cell(&ragged, "t", heading)),
        ["1", "[0..4]", "2.5 to 3.5", "3"]
    );
    assert_has(&ragged, &["1 NaN", "1 null element"]);
    let fixed = folder.run("inspect b.arrow").success();
    assert_eq!([cell(&fixed, "t", "range"), cell(&fixed, "day", "type")], ["5 to 6", "Date32"]);
}

#[test]
fn a_huge_sparse_shape_is_measured_by_its_entries() {
    let folder = Folder::new();
    folder.copy("SELECT tensor_sparse([3, 7], [4, 6], 1000000, 1000000) AS t", "a.parquet");
    let report = folder.run("inspect a.parquet").success();
    assert_eq!(
        ["density", "range", "notes"].map(|heading| cell(&report, "t", heading)),
        ["2e-10%", "0 to 6", "2 stored"]
    );
}

#[test]
fn tensors_inside_structs_and_members_of_different_lengths_are_listed() {
    let folder =
        Folder::new().with_sample("pyarrow_fixed_in_struct.parquet").with_sample("safetensors_several.safetensors");
    assert_has(cell(&folder.run("inspect pyarrow_fixed_in_struct.parquet").success(), "s.t", "type"), &["fixed "]);
    let report = folder.run("inspect safetensors_several.safetensors").success();
    assert_eq!(["ids", "mask", "step"].map(|member| cell(&report, member, "notes")), ["2 rows", "5 rows", "1 row"]);
    assert_eq!(cell(&report, "layer.0.weight", "range"), "-6.75 to 7.25");
    assert_has(&folder.run("inspect safetensors_several.safetensors --member ids").success(), &["2 rows, 1 column"]);
}

#[test]
fn an_empty_file_has_a_type_and_a_damaged_one_is_named() {
    let folder = Folder::new().with_sample("numpy_zero_rows.npy");
    assert_has(&folder.run("inspect numpy_zero_rows.npy").success(), &["0 rows", "fixed float32 [2, 3]"]);
    folder.write("bad.npz", "PK");
    folder.run("inspect bad.npz").fails(1, &["bad.npz"]);
}
