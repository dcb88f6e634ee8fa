//! Many files read as one table.

mod columns;
pub(crate) mod key_columns;

use std::cmp::max_by_key;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use super::batches::conform::{Conformer, convert_each, convert_taken, fields_in_form};
use super::batches::source::{Batches, Source};
use super::formats::whole_files;
use super::guard::attempt;
use super::producers::{Declared, GivenShape, Survey};
use super::storage::braces;
use super::storage::input_file::InputFile;
use super::storage::listing;
use super::storage::listing::{Found, Listed, Skipping};
use super::storage::location::shown;
use super::table_file::TableFile;
use super::{Format, ReadOptions, producers};
use crate::options::Options;
use crate::types::field::Form;
use crate::{ErrorKind, Result};
use columns::{Columns, Missing};

const WHOLE_FILES: &str = "whole_files";

/// The names of the arrays in an `.npz` or safetensors file, for [`ReadOptions::with_member`]. Anything else has none,
/// SciPy's `.npz`, folders and globs included.
///
/// # Errors
/// If the file is missing or damaged.
pub fn list_members(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<String>> {
    let path = path.as_ref();
    let Some(format) = options.unread()?.value("format")?.or_else(|| Format::from_path(path)) else {
        return Ok(Vec::new());
    };
    attempt(path, || match listing::search(path, &options.stores, Skipping::BesideTables) {
        Ok(Found::File(file)) => format.members(&file),
        Err(error) if braces::paths_of(path)?.is_none() => Err(error),
        _ => Ok(Vec::new()),
    })
}

/// The files that [`Table::open`] would read for a file, a folder or a glob, in that order. None is opened.
///
/// # Errors
/// If there are none.
#[doc(hidden)]
pub fn list_files(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    Ok(list_all([path], options)?.iter().map(|listed| listed.file.path().into()).collect())
}

/// Only a table whose columns are declared may have no files yet.
fn list_all(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Vec<Listed>> {
    let (format, mut listed) = (options.unread()?.value("format")?, Vec::new());
    let skipping = if options.unread()?.flag(WHOLE_FILES)? { Skipping::DotFiles } else { Skipping::BesideTables };
    let may_be_empty = options.declared.is_some();
    let list = |given: &Path| {
        attempt(shown(given), || {
            let found = match listing::list(given, format, &options.stores, skipping) {
                Err(_) if may_be_empty && listing::is_new_folder(given, &options.stores) => Vec::new(),
                outcome => outcome?,
            };
            ensure!(may_be_empty || !found.is_empty(), Io, "found no files to read");
            Ok(found)
        })
    };
    for (nth, given) in paths.into_iter().enumerate() {
        let given = given.as_ref();
        // Only a search tells whether a store has a name with braces.
        let literal = list(given);
        let is_absent = literal.as_ref().map_or_else(|error| error.kind() == ErrorKind::Io, Vec::is_empty);
        let choices = if is_absent { attempt(shown(given), || braces::paths_of(given))? } else { None };
        let mut found = match choices {
            Some(paths) => list_choices(given, &paths, list)?,
            None => literal?,
        };
        if let Some((folder, typed)) = options.as_typed.as_ref().filter(|(_, typed)| typed[nth].is_relative()) {
            let start = Path::new(if typed[nth].starts_with(".") { "." } else { "" });
            for listed in &mut found {
                listed.as_typed = listed.file.path().strip_prefix(folder).ok().map(|inside| start.join(inside));
            }
        }
        listed.append(&mut found);
    }
    Ok(listed)
}

/// As with a glob, the folders that braces choose may hold values of columns.
fn list_choices(given: &Path, paths: &[PathBuf], list: impl Fn(&Path) -> Result<Vec<Listed>>) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for path in paths {
        for found in list(path)? {
            // A glob before the braces reaches further up.
            let chosen = braces::chosen_folders(given, path, found.file.path());
            let folders = max_by_key(found.folders, chosen, |folders| folders.iter().count());
            listed.push(Listed { folders, ..found });
        }
    }
    Ok(listed)
}

/// Files read one after another, with their columns matched by name. Whoever wrote them, their tensors come out standard.
#[derive(Clone, Debug)]
pub struct Table {
    files: Arc<[TableFile]>,
    standard: SchemaRef,
    tagged: SchemaRef,
    /// For each column, why it cannot be read.
    gaps: Arc<[Option<String>]>,
    /// The keys of the `key=value` folders around the first file.
    #[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only INSERT needs them"))]
    pub(crate) keys: Vec<String>,
    /// What the files' producer said of them, as far as it is true of this table.
    #[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL knows which columns a query leaves alone"))]
    pub(crate) description: Arc<BTreeMap<String, String>>,
}

impl Table {
    /// Opens files, folders and globs, in the order given. The files of a folder or a glob come in name order,
    /// without those whose names start with `.` or `_`. Folders named `key=value` add columns.
    ///
    /// # Errors
    /// If a path has no files, a file is damaged, or two files differ in a column's type, shape or label names.
    /// A column that some file lacks is an error only once it is read.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Self> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let (declared, listed) = (options.declared.as_ref(), list_all(&paths, options)?);
        let mut options = options.unread()?;
        let format: Option<Format> = options.value("format")?;
        let shape = GivenShape::from_options(&mut options)?;
        let missing: Missing = options.value("missing")?.unwrap_or_default();
        let name_column = options.text("filename").and_then(key_columns::name_column);
        let names = name_column.iter().flat_map(|_| &listed).map(|found| found.name().map(String::from));
        let names = names.collect::<Result<Vec<_>>>()?;
        let (input_files, folders, sources) = if options.flag(WHOLE_FILES)? && !listed.is_empty() {
            let is_alone = format.is_none() && name_column.is_none();
            ensure!(
                is_alone,
                Value,
                "with {WHOLE_FILES} the files have no format, and the column path has their names"
            );
            let group = InputFile::group(shown(&paths[0]), listed.iter().map(|found| &found.file));
            (vec![group], vec![PathBuf::new()], vec![options.finish().and_then(|()| whole_files::open(listed))?])
        } else {
            let (files, folders): (Vec<_>, _) = listed.into_iter().map(|found| (found.file, found.folders)).unzip();
            let sources = open_sources(&files, format, declared, &options)?;
            (files, folders, sources)
        };
        let as_stored: Vec<_> = sources.iter().map(|source| source.schema()).collect();
        let mut files: Vec<_> = input_files
            .into_iter()
            .zip(sources)
            .map(|(input_file, source)| TableFile { input_file, source, keys: Vec::new() })
            .collect();
        let mut survey = Survey::new(files.clone());
        for file in &mut files {
            file.source = file.attempt(|| {
                let source = producers::adopt(file.source.clone(), &mut survey)?;
                shape.as_ref().map_or(Ok(source.clone()), |shape| shape.impose(source))
            })?;
        }
        key_columns::add_columns(&mut files, &folders)?;
        name_column.iter().try_for_each(|column| key_columns::add_names(&mut files, column, &names))?;
        ensure!(declared.is_some() || !files.is_empty(), Value, "expected at least one file to read");
        let Columns { fields, gaps } = Columns::align(&mut files, declared, missing)?;
        let description = producers::common_description(&as_stored, &fields);
        let tagged = Arc::new(Schema::new(fields_in_form(&fields, Form::Tagged)?));
        let metadata = producers::without_foreign_keys(&description.clone().into_iter().collect());
        let standard = Arc::new(Schema::new_with_metadata(fields, metadata));
        let keys = folders.first().map(|folders| key_columns::keys_in(folders)).unwrap_or_default();
        Ok(Self { standard, tagged, keys, files: files.into(), gaps: gaps.into(), description: description.into() })
    }

    #[cfg(feature = "sql")]
    pub(crate) fn with_nullable_columns(self) -> Self {
        let [standard, tagged] = [&self.standard, &self.tagged].map(|schema| {
            let fields: Vec<_> =
                schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
            Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
        });
        Self { standard, tagged, ..self }
    }

    /// Whether opening `paths` again would find the same versions of the same files.
    #[cfg(feature = "sql")]
    pub(crate) fn is_current(&self, paths: &[PathBuf], options: &ReadOptions) -> Result<bool> {
        let version = |file: &InputFile| (file.path().to_owned(), file.identity());
        let now = list_all(paths, options)?;
        Ok(now.iter().map(|found| version(&found.file)).eq(self.files.iter().map(|file| version(&file.input_file))))
    }

    /// The columns.
    pub fn schema(&self) -> SchemaRef {
        self.standard.clone()
    }

    /// The number of rows, if the files tell it without being read.
    pub fn rows(&self) -> Option<usize> {
        self.files.iter().try_fold(0usize, |sum, file| sum.checked_add(file.source.rows()?))
    }

    /// The bytes that the files take where they are stored.
    pub fn stored_bytes(&self) -> u64 {
        self.files.iter().map(|file| file.input_file.len()).sum()
    }

    /// The same in every process that opens the same versions of the same files.
    pub(crate) fn fingerprint(&self) -> u64 {
        let hash =
            |before, file: &TableFile| twox_hash::XxHash64::oneshot(before, file.input_file.identity().as_bytes());
        self.files.iter().fold(0, hash)
    }

    /// All rows in order, in batches of about a megabyte. Errors name the file, the column and the row in that file.
    pub fn read(&self) -> Batches {
        self.read_files((0..self.standard.fields().len()).collect())
    }

    /// Like [`read`](Self::read), for the columns at these positions, in the order given.
    ///
    /// # Errors
    /// If a position is out of range, or some file lacks one of the columns.
    pub fn read_columns(&self, columns: &[usize]) -> Result<Batches> {
        self.check_columns(columns).map(|()| self.read_files(columns.to_vec()))
    }

    fn read_files(&self, columns: Vec<usize>) -> Batches {
        let table = self.clone();
        let mut batches = (0..self.files.len()).flat_map(move |file| {
            table.read_part(file, &columns, None, Form::Standard).unwrap_or_else(|e| Box::new(std::iter::once(Err(e))))
        });
        until_error(move || batches.next().transpose())
    }

    pub(crate) fn files(&self) -> &[TableFile] {
        &self.files
    }

    /// The tagged schema has no metadata of its own, which query plans would compare.
    pub(crate) fn schema_in(&self, form: Form) -> SchemaRef {
        if form == Form::Tagged { self.tagged.clone() } else { self.standard.clone() }
    }

    /// Some columns of one file. Only a source that splits takes a range of `rows`.
    pub(crate) fn read_part(
        &self,
        file: usize,
        columns: &[usize],
        rows: Option<Range<usize>>,
        form: Form,
    ) -> Result<Batches> {
        let (file, first) = (self.files[file].clone(), rows.as_ref().map_or(0, |rows| rows.start));
        let conformer = self.conformer(&file, columns, form)?;
        let batches = file.read(|| file.source.read(columns, rows))?;
        let mut batches = convert_each(batches, first, move |batch| conformer.apply(batch));
        Ok(until_error(move || file.read(|| batches.next().transpose())))
    }

    /// Some columns of any rows of one file, in the order given and in one or more pieces.
    pub(crate) fn take_part(
        &self,
        file: usize,
        columns: &[usize],
        rows: &[usize],
        form: Form,
    ) -> Result<Vec<RecordBatch>> {
        let file = &self.files[file];
        let conformer = self.conformer(file, columns, form)?;
        file.read(|| convert_taken(file.source.take(columns, rows)?, rows, |piece| conformer.apply(piece)))
    }

    fn conformer(&self, file: &TableFile, columns: &[usize], form: Form) -> Result<Conformer> {
        self.check_columns(columns)?;
        let (in_file, wanted) = (file.source.schema(), self.schema_in(form).project(columns)?);
        Conformer::new(columns.iter().map(|&column| in_file.field(column)), Arc::new(wanted), form)
    }

    pub(crate) fn check_columns(&self, columns: &[usize]) -> Result<()> {
        let count = self.standard.fields().len();
        match columns.iter().find(|&&column| column >= count) {
            Some(column) => bail!(Index, "column {column} is out of range for a table of {count} columns"),
            None => {
                columns.iter().find_map(|&column| self.gaps[column].as_ref()).map_or(Ok(()), |gap| bail!(Type, "{gap}"))
            }
        }
    }
}

/// Opens each run of files of one format together.
fn open_sources(
    files: &[InputFile],
    format: Option<Format>,
    declared: Option<&Declared>,
    options: &Options,
) -> Result<Vec<Arc<dyn Source>>> {
    let mut sources = Vec::new();
    // CSV and TSV are typed together.
    let kind = |file: &InputFile| {
        Format::from_path(file.path()).map(|found| if found == Format::Tsv { Format::Csv } else { found })
    };
    for run in files.chunk_by(|a, b| format.is_some() || kind(a) == kind(b)) {
        let (first, mut options) = (run[0].path(), options.clone());
        let format = attempt(first, || format.map_or_else(|| Format::require(first), Ok))?;
        sources.extend(format.open_all(run, declared, &mut options)?);
        attempt(first, || options.finish())?;
    }
    Ok(sources)
}

/// What `next` gives, up to and including its first error.
fn until_error(next: impl FnMut() -> Result<Option<RecordBatch>> + Send + 'static) -> Batches {
    let mut next = Some(next);
    Box::new(std::iter::from_fn(move || {
        let item = next.as_mut()?().transpose();
        if !matches!(item, Some(Ok(_))) {
            next = None;
        }
        item
    }))
}
