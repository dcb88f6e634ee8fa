//! The read options `shape` and `column`, for files that do not say what shape their lists have.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};

use super::converted::{Column, convert_source};
use super::shaping::{check_fit, with_shape};
use crate::io::batches::source::Source;
use crate::options::Options;
use crate::types::{Shape, shape};
use crate::{Result, TensorArray, TensorType};

#[derive(Debug)]
pub(crate) struct GivenShape {
    shape: Shape,
    /// A column's name, or a path such as `s.t` into structs.
    column: Option<String>,
}

impl GivenShape {
    pub(crate) fn from_options(options: &mut Options) -> Result<Option<Self>> {
        let Some(text) = options.text("shape") else { return Ok(None) };
        let sizes = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).trim();
        let shape = sizes.split_terminator(',').map(|size| size.trim().parse()).collect::<Result<_, _>>();
        let shape =
            shape.map_err(|_| error!(Value, "expected whole sizes, as in shape=[2,3], but got shape={text}"))?;
        Ok(Some(Self { shape, column: options.text("column") }))
    }

    /// `source` with the column as fixed tensors.
    pub(crate) fn impose(&self, source: Arc<dyn Source>) -> Result<Arc<dyn Source>> {
        let (schema, mut candidates) = (source.schema(), Vec::new());
        let columns = self.search(schema.fields(), "", &mut candidates)?;
        match (&self.column, candidates.iter().filter(|path| self.applies_to(path)).count()) {
            (_, 1) => Ok(convert_source(source, columns)),
            (Some(name), _) => bail!(Value, "expected column to be one of the lists {candidates:?}, but got {name:?}"),
            (None, _) => bail!(Value, "the option shape needs the option column, one of the lists {candidates:?}"),
        }
    }

    fn applies_to(&self, path: &str) -> bool {
        self.column.as_ref().is_none_or(|column| column == path)
    }

    /// Adds the path of each list or tensor to `candidates`.
    fn search(&self, fields: &Fields, prefix: &str, candidates: &mut Vec<String>) -> Result<Vec<Column>> {
        let column = |field: &Arc<Field>| {
            let path = format!("{prefix}{}", field.name());
            match (TensorType::from_field(field), field.data_type()) {
                (Ok(in_file), _) if in_file.rank() > 0 => {
                    candidates.push(path.clone());
                    self.column_at(&path, field, in_file)
                }
                (_, DataType::Struct(members)) => {
                    Ok(Column::of_members(field, self.search(members, &format!("{path}."), candidates)?))
                }
                _ => Ok(Column::unchanged(field)),
            }
        };
        fields.iter().map(column).collect()
    }

    fn column_at(&self, path: &str, field: &Field, in_file: TensorType) -> Result<Column> {
        if !self.applies_to(path) {
            return Ok(Column::unchanged(field));
        }
        let fixed = || {
            in_file.refuse_sparse()?;
            let ty = TensorType::dense(in_file.dtype(), &shape::dims_of(&self.shape))?.named_like([&in_file]);
            check_fit(&in_file, &ty).map(|()| ty)
        };
        let (ty, stored_field) = (fixed().map_err(|error| error.in_column(path))?, field.clone());
        Ok(Column::of_tensors(field, ty, move |array, ty| with_shape(&TensorArray::try_new(&stored_field, array)?, ty)))
    }
}
