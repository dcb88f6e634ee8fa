use super::{Folder, assert_has};

/// What `diff` says of two one-row files with these values in the column `t`; empty if they are the same.
fn contrast(a: &str, b: &str, flags: &str) -> String {
    let folder = Folder::new();
    folder.sql("", &format!("COPY (SELECT {a} AS t) TO 'a.arrow'; COPY (SELECT {b} AS t) TO 'b.arrow'")).success();
    let outcome = folder.run(format!("diff a.arrow b.arrow {flags}").trim());
    let status = i32::from(!outcome.stdout.is_empty());
    outcome.quiet(status).replace("row 0, column ", "").replace(".arrow", "").trim().into()
}

#[test]
fn the_same_values_in_other_formats_types_and_layouts_are_the_same() {
    let folder = Folder::new();
    let spellings = [
        ("image", "same.jsonl"),
        ("tensor_cast(image, 'float32')", "same.npz"),
        ("tensor_to_sparse(image)", "sparse.parquet"),
        ("CAST(image AS TENSOR(int16, NULL, NULL))", "variable.arrow"),
        ("tensor_to_list(image)", "lists.parquet"),
    ];
    for (image, name) in spellings {
        folder.copy(&format!("SELECT {image} AS image, label, id FROM 'digits.parquet'"), name);
        assert_eq!(folder.run(&format!("diff digits.parquet {name}")).success(), "");
    }
    assert_eq!(folder.run("diff lists.parquet sparse.parquet --threads 1").success(), "");
}

#[test]
fn the_first_differing_row_is_found_across_batch_boundaries_and_columns() {
    let folder = Folder::new();
    folder.copy("SELECT value AS id, tensor('[[0, 1], [2, 3]]') + value AS t FROM range(20000)", "a.parquet");
    let change = "CASE WHEN id >= 12345 THEN tensor('[[0, 0], [1, 1]]') ELSE tensor('[[0, 0], [0, 0]]') END";
    folder.copy(&format!("SELECT id + id / 12346 AS id, t + {change} AS t FROM 'a.parquet'"), "b.parquet");
    folder.run("convert b.parquet --part-size 100KB --output parts").success();
    let expected = "row 12345, column \"t\", index [1, 0]: 12347 in a.parquet, 12348 in parts\n";
    assert_eq!(folder.run("diff a.parquet parts").quiet(1), expected);
}

#[test]
fn shapes_lengths_and_nulls_count() {
    let flat = "tensor('[1, 2, 3, 4]')";
    let shapes = contrast(&format!("tensor_reshape({flat}, 2, 2)"), &format!("tensor_reshape({flat}, 1, 4)"), "");
    assert_eq!(shapes, "\"t\": shape [2, 2] in a, shape [1, 4] in b");
    assert_eq!(
        contrast("tensor_ragged('[[1, 2], [3]]')", "tensor('[[1, 2], [3, 0]]')", ""),
        "\"t\", index [1]: shape [1] in a, shape [2] in b"
    );
    assert_eq!(contrast("make_array(1, NULL)", "tensor('[1, null]')", ""), "");
    assert_eq!(contrast("make_array(1, NULL)", "tensor('[1, 0]')", ""), "\"t\", index [1]: null in a, 0 in b");
    assert_eq!(contrast("CAST(NULL AS BIGINT[])", "tensor('[]')", ""), "\"t\": null in a, shape [0] in b");
    assert_eq!(contrast("'1'", "1", ""), "\"t\": \"1\" in a, 1 in b");
}

#[test]
fn numbers_compare_exactly_unless_a_tolerance_is_given() {
    let special = r#"'["NaN", "inf", 0.0]'"#;
    assert_eq!(contrast(&format!("tensor({special})"), &format!("tensor({special}, 'float16')"), ""), "");
    assert_has(&contrast(r#"tensor('["NaN"]')"#, "tensor('[1.0]')", "--atol inf"), &["NaN in a, 1.0 in b"]);
    assert_has(&contrast("9007199254740993", "9007199254740992.0", ""), &["9007199254740993 in a"]);
    assert_has(&contrast("tensor('[0.1]', 'float32')", "tensor('[0.1]')", ""), &["0.10000000149011612 in a, 0.1 in b"]);
    assert_eq!(contrast("tensor('[0.1]', 'float32')", "tensor('[0.1]')", "--rtol 1e-6"), "");
    // As in numpy.isclose, the relative part scales with the second file.
    assert_eq!(contrast("9", "10", "--rtol 0.1"), "");
    assert_ne!(contrast("10", "9", "--rtol 0.1"), "");
    assert_eq!(contrast("10", "9", "--atol 1"), "");
}

#[test]
fn floats_in_text_are_read_at_the_width_of_the_other_side() {
    let folder = Folder::new();
    folder.copy("SELECT tensor('[0.1, 0.7]', 'float32') AS t", "a.npy");
    folder.write("same.jsonl", "{\"x\": [0.1, 0.7]}\n");
    folder.write("other.jsonl", "{\"x\": [0.1, 0.7000001]}\n");
    folder.run("diff a.npy same.jsonl").success();
    assert_has(&folder.run("diff other.jsonl a.npy").quiet(1), &["index [1]: 0.7000001 in other.jsonl, 0.7 in a.npy"]);
}

#[test]
fn sparse_rows_cost_by_their_entries() {
    let huge = |indices, values| format!("tensor_sparse({indices}, {values}, 1000000, 1000000)");
    assert_eq!(contrast(&huge("[5, 9]", "[1, 0]"), &huge("[5]", "[1.0]"), ""), "");
    let found = contrast(&huge("[5]", "[1]"), &huge("[5, 999999000003]", "[1, 2]"), "");
    assert_eq!(found, "\"t\", index [999999, 3]: 0 in a, 2 in b");
}

#[test]
fn structs_lists_and_other_types_are_compared_inside() {
    let sample = |grid| format!("named_struct('day', DATE '2024-01-01', 'grid', tensor('{grid}'))");
    assert_eq!(contrast(&sample("[[1, 2]]"), &sample("[[1.0, 2.0]]"), ""), "");
    assert_eq!(contrast(&sample("[[1, 2]]"), &sample("[[1, 3]]"), ""), "\"t.grid\", index [0, 1]: 2 in a, 3 in b");
    let listed = |grid| format!("make_array({})", sample(grid));
    assert_has(
        &contrast(&listed("[[1, 2]]"), &listed("[[1], [2]]"), ""),
        &["\"t.grid\", index [0]: shape [1, 2] in a"],
    );
    assert_has(&contrast("DATE '2024-01-01'", "DATE '2024-01-02'", ""), &["2024-01-01 in a, 2024-01-02 in b"]);
    let decimal = |last| format!("CAST('1234567890123456789{last}' AS DECIMAL(30, 0))");
    assert_ne!(contrast(&decimal(1), &decimal(2), ""), "");
}

#[test]
fn columns_match_by_name_or_by_being_alone() {
    let folder = Folder::new();
    folder.run("convert digits.parquet --columns image --output images.npy").success();
    folder.run("convert digits.parquet --columns image --output images.arrow").success();
    folder.run("diff images.npy images.arrow").success();
    folder.run("diff digits.parquet images.npy --columns image").success();
    let expected = "column \"id\" is only in digits.parquet\ncolumn \"label\" is only in digits.parquet\n";
    assert_eq!(folder.run("diff images.arrow digits.parquet").quiet(1), expected);
}

#[test]
fn each_side_can_have_its_own_read_options() {
    let folder = Folder::new();
    folder.write("a.svm", "1 1:2.5\n");
    folder.write("b.jsonl", "{\"label\": 1, \"features\": [2.5, 0, 0]}\n");
    assert_has(&folder.run("diff a.svm b.jsonl").quiet(1), &["shape [1] in a.svm, shape [3] in b.jsonl"]);
    folder.run("diff a.svm b.jsonl --read-options-a width=3").success();
    folder.run("diff b.jsonl a.svm --read-options-b width=3").success();
}

#[test]
fn a_longer_file_differs() {
    let folder = Folder::new();
    folder.copy("SELECT * FROM 'digits.parquet' LIMIT 100", "head.parquet");
    let expected = "row 100, column \"id\": 100 rows in head.parquet, 1797 rows in digits.parquet\n";
    assert_eq!(folder.run("diff head.parquet digits.parquet").quiet(1), expected);
}

#[test]
fn members_of_different_lengths_are_compared_one_by_one() {
    let name = "safetensors_several.safetensors";
    let folder = Folder::new().with_sample(name);
    folder.run(&format!("diff {name} {name}")).success();
    let mut bytes = std::fs::read(folder.path(name)).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(folder.path("b.safetensors"), bytes).unwrap();
    assert_has(
        &folder.run(&format!("diff {name} b.safetensors")).quiet(1),
        &["row 4, column \"mask\", index [2]: false in"],
    );
}

#[test]
fn trouble_is_status_2() {
    let folder = Folder::new();
    folder.write("bad.npy", "not an array");
    folder.run("diff digits.parquet absent.parquet").fails(2, &["absent.parquet"]);
    folder.run("diff bad.npy digits.parquet").fails(2, &["bad.npy"]);
    folder.run("diff digits.parquet digits.parquet --columns pixels").fails(2, &["pixels", "image"]);
    folder.run("diff digits.parquet digits.parquet --atol=-1").fails(2, &["negative"]);
}
