//! The files that earlier releases wrote, against the `expected.json` beside them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use tensorcol::arrow::array::RecordBatch;
use tensorcol::io::{ReadOptions, Table};
use tensorcol::{TensorArray, TensorType, label_names};

use super::GOLDEN;

/// Files that hold the same table.
#[derive(Deserialize)]
struct Expected {
    files: Vec<String>,
    columns: Vec<Column>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Column {
    name: String,
    r#type: String,
    dim_names: Option<Vec<String>>,
    labels: Option<Vec<String>>,
    /// Given where JSON would hide the sizes after a 0.
    shapes: Option<Vec<Option<Vec<usize>>>>,
    rows: Vec<Value>,
}

fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn expected(release: &Path) -> Vec<Expected> {
    serde_json::from_slice(&fs::read(release.join("expected.json")).unwrap()).unwrap()
}

fn assert_holds(path: &Path, columns: &[Column]) -> tensorcol::Result<()> {
    let table = Table::open([path], &ReadOptions::default())?;
    let (schema, batches) = (table.schema(), table.read().collect::<tensorcol::Result<Vec<RecordBatch>>>()?);
    let names: Vec<&String> = schema.fields().iter().map(|field| field.name()).collect();
    assert_eq!(names, columns.iter().map(|column| &column.name).collect::<Vec<_>>(), "{path:?}");

    for (position, (field, column)) in schema.fields().iter().zip(columns).enumerate() {
        let place = format!("{path:?}, column {}", column.name);
        let ty = TensorType::from_field(field)?;
        assert_eq!(ty.to_string(), column.r#type, "{place}");
        assert_eq!(ty.dim_names(), column.dim_names.as_deref(), "{place}");
        assert_eq!(label_names(field)?, column.labels, "{place}");

        let (mut rows, mut shapes) = (Vec::<Value>::new(), Vec::new());
        for batch in &batches {
            let tensors = TensorArray::try_new(field, batch.column(position))?;
            for row in 0..tensors.len() {
                rows.push(serde_json::from_str(&tensors.to_json(row)?).unwrap());
                shapes.push(tensors.shape(row)?);
            }
        }
        assert_eq!(rows, column.rows, "{place}");
        if let Some(wanted) = &column.shapes {
            assert_eq!(&shapes, wanted, "{place}");
        }
    }
    Ok(())
}

#[test]
fn the_files_of_every_release_open_whole() {
    let releases: Vec<_> = entries(Path::new(GOLDEN)).into_iter().filter(|path| path.is_dir()).collect();
    assert!(releases.contains(&Path::new(GOLDEN).join("0.1")));
    for release in releases {
        let mut listed = BTreeSet::from([release.join("expected.json")]);
        for Expected { files, columns } in expected(&release) {
            listed.extend(files.iter().map(|name| release.join(name)));
            for name in files.iter().filter(|name| !name.ends_with(".csv")) {
                assert_holds(&release.join(name), &columns).unwrap();
            }
        }
        assert_eq!(listed, entries(&release));
    }
}

/// Only SQL reads CSV, and the query has to name the types.
#[cfg(feature = "cli")]
#[test]
fn csv_opens_through_casts() {
    let folder = tempfile::tempdir().unwrap();
    let typed = folder.path().join("typed.arrow");
    let query = "
        SELECT id, CAST(ragged AS RAGGED_TENSOR(int64, 0)) AS ragged,
            CAST(ragged_text AS RAGGED_TENSOR(string, 0)) AS ragged_text,
            CAST(sparse AS SPARSE_TENSOR(float64, 4)) AS sparse
        FROM 'values.csv'";
    let target = typed.to_str().unwrap().replace('\'', "''");
    assert_eq!(super::printed(&["sql", &format!("COPY ({query}) TO '{target}'")]), "");
    let tables = expected(&Path::new(GOLDEN).join("0.1"));
    assert_holds(&typed, &tables.iter().find(|table| table.files == ["values.csv"]).unwrap().columns).unwrap();
}
