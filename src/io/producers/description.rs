//! What a producer says of a table in its metadata, cut down to what is still true of an output.

use std::collections::{BTreeMap, HashMap};

use arrow::datatypes::{Field, Fields, SchemaRef};
use serde_json::{Map, Value};

use super::huggingface;
use crate::io::batches::conform::fields_in_form;
use crate::types::field::Form;

type Description = BTreeMap<String, String>;

/// These tell how one file was encoded.
const OF_THE_FILE: [&str; 2] = ["ARROW:schema", "content_defined_chunking"];

/// These describe all columns at once, in terms that we do not follow.
const OF_ALL_COLUMNS: [&str; 5] =
    ["ak:parameters", "awkward_array_metadata", "org.apache.spark.", "parquet.avro.schema", "writer.model.name"];

const BY_COLUMN: [&str; 3] = ["geo", huggingface::FOOTER, "pandas"];

fn is_among(keys: &[&str], key: &str) -> bool {
    keys.iter().any(|known| key == *known || known.ends_with('.') && key.starts_with(known))
}

/// Without what describes columns in another tool's terms, which may be false of anything made from them.
pub(crate) fn without_foreign_keys(metadata: &HashMap<String, String>) -> HashMap<String, String> {
    let mut kept = metadata.clone();
    kept.retain(|key, _| ![&OF_THE_FILE[..], &OF_ALL_COLUMNS, &BY_COLUMN].iter().any(|keys| is_among(keys, key)));
    kept
}

/// How an output relates to the table that it was made from.
pub(crate) struct Kinship<'a> {
    /// The columns that came through untouched: their names in the table, and in the output.
    pub untouched: Vec<(&'a str, &'a str)>,
    /// Whether those are all the columns of both, under the same names.
    pub has_same_columns: bool,
    pub has_same_rows: bool,
    /// Whether nothing was computed, so that what we cannot read may be taken to hold.
    pub is_selection: bool,
}

impl Kinship<'_> {
    pub(crate) fn still_true<'a>(
        &self,
        description: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Description {
        let entry = |(key, text): (&String, &String)| {
            let revised = |revise: fn(&Self, &mut Value) -> Option<()>| {
                let mut value: Value = serde_json::from_str(text).ok()?;
                let before = value.clone();
                revise(self, &mut value).map(|()| if value == before { text.clone() } else { value.to_string() })
            };
            let text = match key.as_str() {
                huggingface::FOOTER => revised(Self::revise_features),
                "pandas" => revised(Self::revise_frame),
                "geo" => revised(Self::revise_geometries),
                _ if is_among(&OF_THE_FILE, key) => None,
                _ if is_among(&OF_ALL_COLUMNS, key) => self.has_same_columns.then(|| text.clone()),
                _ => self.is_selection.then(|| text.clone()),
            };
            Some((key.clone(), text?))
        };
        description.into_iter().filter_map(entry).collect()
    }

    /// What `columns` says of the untouched ones, under their new names.
    fn renamed(&self, columns: &Map<String, Value>) -> Map<String, Value> {
        self.untouched.iter().filter_map(|(old, new)| Some((new.to_string(), columns.get(*old)?.clone()))).collect()
    }

    fn revise_features(&self, footer: &mut Value) -> Option<()> {
        let features = self.renamed(footer.get("info")?.get("features")?.as_object()?);
        // The rest, such as the fingerprint and the sizes of splits, is about the rows.
        *footer = serde_json::json!({"info": {"features": features}});
        (!features.is_empty()).then_some(())
    }

    fn revise_frame(&self, frame: &mut Value) -> Option<()> {
        let is_kept = |name: &Value| self.untouched.iter().any(|(old, new)| old == new && name == old);
        let columns = frame.get_mut("columns")?.as_array_mut()?;
        columns.retain(|column| is_kept(&column["field_name"]));
        (!columns.is_empty()).then_some(())?;
        // An index that is no column is a range of row numbers.
        frame
            .get_mut("index_columns")?
            .as_array_mut()?
            .retain(|index| is_kept(index) || index.is_object() && self.has_same_rows);
        Some(())
    }

    fn revise_geometries(&self, geo: &mut Value) -> Option<()> {
        let mut columns = self.renamed(geo.get("columns")?.as_object()?);
        for column in columns.values_mut().filter_map(Value::as_object_mut) {
            column
                .retain(|key, _| (key != "bbox" || self.has_same_rows) && (key != "covering" || self.has_same_columns));
        }
        let primary = self.untouched.iter().find(|(old, _)| geo["primary_column"] == *old).map(|names| names.1);
        geo["primary_column"] = primary.or(columns.keys().next().map(String::as_str))?.into();
        geo["columns"] = columns.into();
        Some(())
    }
}

/// What all files say alike of the columns that a table has just as they store them.
pub(crate) fn common_description(files: &[SchemaRef], table: &Fields) -> Description {
    let columns: HashMap<&str, &Field> = table.iter().map(|field| (field.name().as_str(), &**field)).collect();
    let of_file = |file: &SchemaRef| {
        if file.metadata().is_empty() {
            return Description::new();
        }
        let in_file = fields_in_form(file.fields(), Form::Standard).unwrap_or_default();
        let is_same = |in_file: &Field| {
            columns.get(in_file.name().as_str()).is_some_and(|column| {
                column.data_type().equals_datatype(in_file.data_type())
                    && column.extension_type_name() == in_file.extension_type_name()
            })
        };
        let untouched: Vec<_> =
            in_file.iter().filter(|field| is_same(field)).map(|field| (&**field.name(), &**field.name())).collect();
        let has_same_columns = untouched.len() == in_file.len() && in_file.len() == table.len();
        Kinship { untouched, has_same_columns, has_same_rows: files.len() == 1, is_selection: true }
            .still_true(file.metadata())
    };
    let common = files.iter().map(of_file).reduce(|mut common, other| {
        common.retain(|key, text| other.get(key) == Some(text));
        common
    });
    common.unwrap_or_default()
}
