//! `convert`, `shuffle` and `split`: the commands that write a dataset anew.

use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::compute::Order;
use crate::io::{self, ReadOptions, WriteOptions};
use crate::sql::{self, ShuffleOptions, SplitOptions};
use clap::Args;
use datafusion::catalog::TableProvider;
use datafusion::prelude::{DataFrame, SessionContext};

use super::engine::{self, Resources};
use super::failure::Result;
use super::inputs::{Reading, no_such_column};
use super::output::{self, counted};

#[derive(Args)]
struct Files {
    /// Files, folders or globs; the files of a folder or glob are read in name order
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// How the output is compressed, such as zstd, snappy or none
    #[arg(long, value_name = "CODEC")]
    compression: Option<String>,
    /// Write a folder of parts of about this size, such as 256MB
    #[arg(long, value_name = "SIZE")]
    part_size: Option<String>,
    /// Rarer settings for writing, such as 'format=npy, row_group_size=32MB'
    #[arg(long, value_name = "TEXT")]
    write_options: Option<WriteOptions>,
}

impl Files {
    fn open(&self, session: &SessionContext) -> Result<Arc<dyn TableProvider>> {
        engine::show_progress(session);
        Ok(sql::file_table(&self.inputs, &self.reading.options())?)
    }

    fn write_options(&self) -> WriteOptions {
        let flags = [("compression", &self.compression), ("part_size", &self.part_size)];
        let given = flags.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        given.fold(self.write_options.clone().unwrap_or_default(), |options, (name, value)| options.with(name, value))
    }

    async fn write(&self, frame: DataFrame, path: &Path) -> Result<()> {
        let rows = sql::write(frame, path, &self.write_options()).await?;
        output::remark(format_args!("Wrote {} to {}", counted(rows, "row"), path.display()));
        Ok(())
    }
}

#[derive(Args)]
pub struct Convert {
    /// The file to write, in the format of its extension, or a folder for parts
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Keep only these columns, in this order
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    #[command(flatten)]
    files: Files,
}

impl Convert {
    pub fn run(self, resources: Resources) -> Result<()> {
        let session = resources.session()?;
        resources.block_on(async {
            let mut frame = session.read_table(self.files.open(session)?)?;
            if !self.columns.is_empty() {
                let known: Vec<&str> = frame.schema().fields().iter().map(|field| field.name().as_str()).collect();
                let wanted: Vec<&str> = self.columns.iter().map(String::as_str).collect();
                if let Some(name) = wanted.iter().find(|name| !known.contains(name)) {
                    return Err(no_such_column(&self.files.inputs[0], name, known));
                }
                frame = frame.select_columns(&wanted)?;
            }
            self.files.write(frame, &self.output).await
        })
    }
}

#[derive(Args)]
pub struct Shuffle {
    /// The file to write, in the format of its extension, or a folder for parts
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Decides the order; without it, one is drawn and reported on standard error
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The permutation: keyed, numpy (as sklearn.utils.shuffle) or mars
    #[arg(long, default_value = "keyed")]
    order: Order,
    /// The axes to shuffle: 0 is the rows, and 1 the first axis inside the tensors
    #[arg(long, value_name = "A,...", value_delimiter = ',', allow_hyphen_values = true, default_value = "0")]
    axes: Vec<isize>,
    #[command(flatten)]
    files: Files,
}

impl Shuffle {
    pub fn run(self, resources: Resources) -> Result<()> {
        let options = ShuffleOptions::new(self.seed.unwrap_or_else(draw_seed)).with_order(self.order);
        let session = resources.session()?;
        resources.block_on(async {
            let shuffled = sql::shuffled(self.files.open(session)?, &options.with_axes(&self.axes))?;
            self.files.write(session.read_table(shuffled)?, &self.output).await
        })
    }
}

/// A seed of 32 bits, which every order takes.
fn draw_seed() -> u64 {
    let seed = RandomState::new().hash_one(()) >> 32;
    output::tell(format_args!("To repeat this order, pass --seed {seed}"));
    seed
}

#[derive(Args)]
pub struct Split {
    /// The folder that gets a file for each part, such as train.parquet
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Decides which rows go where
    #[arg(long, value_name = "N")]
    seed: u64,
    /// Each part's name and share of the rows, such as train=0.8,test=0.2
    #[arg(long, required = true, value_name = "NAME=SHARE,...", value_delimiter = ',', value_parser = parse_part)]
    parts: Vec<(String, f64)>,
    /// Give each part its share of every value of this column
    #[arg(long, value_name = "COLUMN")]
    stratify: Option<String>,
    /// Keep rows that have the same value in this column in the same part
    #[arg(long, value_name = "COLUMN")]
    groups: Option<String>,
    /// The permutation: keyed, numpy (as sklearn.utils.shuffle) or mars
    #[arg(long, default_value = "keyed")]
    order: Order,
    #[command(flatten)]
    files: Files,
}

fn parse_part(text: &str) -> std::result::Result<(String, f64), &'static str> {
    let part = text.split_once('=').and_then(|(name, share)| Some((name.trim().into(), share.trim().parse().ok()?)));
    part.ok_or("expected a name and a share, as in train=0.8")
}

impl Split {
    pub fn run(self, resources: Resources) -> Result<()> {
        let mut options = SplitOptions::new(ShuffleOptions::new(self.seed).with_order(self.order), self.parts);
        if let Some(column) = &self.stratify {
            options = options.with_stratify(column);
        }
        if let Some(column) = &self.groups {
            options = options.with_groups(column);
        }
        let session = resources.session()?;
        resources.block_on(async {
            let source = self.files.open(session)?;
            let parts = sql::split(session, source, &options, &self.output, &self.files.write_options()).await?;
            for (name, rows) in &parts {
                output::remark(format_args!("{name}: {}", counted(*rows, "row")));
            }
            let others = other_data(&self.output, &parts, &self.files.inputs);
            if !others.is_empty() {
                output::tell(format_args!(
                    "warning: {} also holds {others:?}, which this split did not write; \
                     a part of an earlier split shares rows with the new ones",
                    self.output.display()
                ));
            }
            Ok(())
        })
    }
}

/// The names of the data files in `folder` that are neither new parts nor inputs.
fn other_data(folder: &Path, parts: &[(String, usize)], inputs: &[PathBuf]) -> Vec<OsString> {
    let files: Vec<PathBuf> = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => {
            let in_store = io::list_files(folder, &ReadOptions::default()).unwrap_or_default();
            let entry = |file: &PathBuf| file.ancestors().find(|path| path.parent() == Some(folder)).map(Into::into);
            in_store.iter().filter_map(entry).collect()
        }
    };
    let is_part = |path: &Path| parts.iter().any(|(name, _)| path.file_stem().is_some_and(|stem| stem == &**name));
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let inputs: Vec<_> = inputs.iter().map(|input| real(input)).collect();
    let is_input = |path: &Path| inputs.contains(&real(path));
    let is_like_a_part = |path: &Path| files.iter().any(|part| is_part(part) && part.extension() == path.extension());
    let others = files.iter().filter(|path| !is_part(path) && is_like_a_part(path) && !is_input(path));
    let mut names: Vec<_> = others.filter_map(|path| path.file_name()).map(OsString::from).collect();
    names.sort();
    names.dedup();
    names
}
