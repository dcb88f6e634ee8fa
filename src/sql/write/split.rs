//! Splits a table into shuffled parts, with one pass to count and one shuffle whose output is cut into files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use datafusion::catalog::TableProvider;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::prelude::{SessionContext, ident};
use futures::TryStreamExt;
use futures::future::BoxFuture;

use super::lineage::description_of;
use crate::compute::shuffle::axes::AxisKey;
use crate::error::named;
use crate::io::{Format, Prepared, WriteOptions, Writer};
use crate::sql::catalog::shuffled::ShuffleOptions;
use crate::sql::catalog::tagged_table::tagged_table;
use crate::sql::exec::shuffle::arrange::arrange;
use crate::sql::exec::shuffle::dealer::{Dealer, Dealing, NAME};
use crate::sql::exec::shuffle::joined;
use crate::sql::exec::shuffle::scatter::{address, address_by, changed_between_passes};
use crate::sql::exec::shuffle::shares::are_shares;
use crate::sql::stores::stores_of;

/// The parts of a [`split`], and how rows are dealt to them.
#[derive(Clone, Debug, PartialEq)]
pub struct SplitOptions {
    shuffle: ShuffleOptions,
    parts: Vec<(String, f64)>,
    stratify: Option<String>,
    groups: Option<String>,
}

impl SplitOptions {
    /// Named parts, with either shares that add up to 1 or row counts that add up to the table's.
    pub fn new(shuffle: ShuffleOptions, parts: Vec<(String, f64)>) -> Self {
        Self { shuffle, parts, stratify: None, groups: None }
    }

    /// Gives each part its share of every value of `column`, to within one row.
    pub fn with_stratify(self, column: impl Into<String>) -> Self {
        Self { stratify: Some(column.into()), ..self }
    }

    /// Keeps the rows that agree in `column` in one part. The sizes are then as exact as the groups allow.
    pub fn with_groups(self, column: impl Into<String>) -> Self {
        Self { groups: Some(column.into()), ..self }
    }

    fn amounts(&self) -> Vec<f64> {
        self.parts.iter().map(|part| part.1).collect()
    }

    /// Refuses what is wrong whatever the rows are, and gives the path of each part.
    fn paths(&self, folder: &Path, write: &WriteOptions) -> crate::Result<Vec<PathBuf>> {
        ensure!(!self.parts.is_empty(), Value, "expected at least one part");
        ensure!(
            self.stratify.is_none() || self.groups.is_none(),
            Value,
            "cannot both stratify and keep groups together"
        );
        ensure!(self.shuffle.axes == [0], Axis, "only rows are split; shuffle the other axes first");
        ensure!(!folder.as_os_str().is_empty(), Value, "the output path is empty");
        ensure!(folder.is_dir() || !folder.exists(), Io, "expected a folder, but {} is a file", folder.display());
        are_shares(&self.amounts())?;
        let mut settings = write.unread()?;
        let format = settings.value("format")?.unwrap_or(Format::Parquet);
        let is_folder = ["part_size", "partition_by"].iter().any(|name| settings.text(name).is_some());
        let extension = if is_folder { String::new() } else { format!(".{}", format.extension_with(&mut settings)?) };
        let mut taken = HashSet::new();
        let path = |(name, _): &(String, f64)| {
            let is_plain = !name.contains(|letter: char| letter.is_control() || "/\\:".contains(letter));
            let is_name = is_plain && !name.is_empty() && !name.starts_with('.');
            ensure!(is_name, Value, "expected a plain file name for a part, but got {name:?}");
            ensure!(taken.insert(name.to_lowercase()), Value, "the part {name:?} is named twice");
            Ok(folder.join(format!("{name}{extension}")))
        };
        self.parts.iter().map(path).collect()
    }
}

/// Writes each row of `source` to exactly one of the files `folder/NAME.parquet`, and returns the rows of each part.
///
/// Sizes are exact, by the largest remainder, and each part is shuffled. Unless it is stratified or grouped, a split is
/// the [`shuffled`](crate::sql::catalog::shuffled::shuffled) table cut into consecutive parts. The files appear together.
/// Other files in the folder stay, and so do the parts of an earlier split that had other names.
pub async fn split(
    ctx: &SessionContext,
    source: Arc<dyn TableProvider>,
    options: &SplitOptions,
    folder: &Path,
    write: &WriteOptions,
) -> Result<Vec<(String, usize)>> {
    let paths = named(NAME, || options.paths(folder, write))?;
    let source = tagged_table(source)?;
    let ShuffleOptions { seed, order, .. } = options.shuffle;
    let key = named(NAME, || AxisKey::new(order, seed, 0, 0))?;
    let column = options.stratify.as_ref().or(options.groups.as_ref());
    let classes = column.map(|column| named(NAME, || position_of(column, &source.schema()))).transpose()?;
    let dealing = Dealing { seed, key, amounts: options.amounts(), keeps_groups: options.groups.is_some() };
    let mut write = write.clone().with_stores(stores_of(&ctx.runtime_env()));
    write.metadata = description_of(ctx.read_table(source.clone())?.logical_plan(), false);
    write.together_in = Some(folder.into());
    let is_within_reach = write.stores.holding(folder).is_none();
    let job = SplitJob { source, classes, dealing, paths, write };
    let elsewhere = ctx.state_ref().read().config().get_extension::<Splitter>();
    let prepared = match elsewhere.filter(|_| is_within_reach) {
        Some(splitter) => (splitter.0)(ctx.state(), job).await?,
        None => split_here(ctx, job).await?,
    };
    let names = options.parts.iter().map(|part| part.0.clone());
    Ok(names.zip(Prepared::commit_together(prepared, folder)?).collect())
}

fn position_of(column: &str, schema: &Schema) -> crate::Result<usize> {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
    let found = names.iter().position(|name| *name == column);
    found.ok_or_else(|| error!(Value, "there is no column {column:?}; expected one of {names:?}"))
}

/// A split whose options have been checked.
pub(crate) struct SplitJob {
    pub source: Arc<dyn TableProvider>,
    /// The column to stratify or group by.
    pub classes: Option<usize>,
    pub dealing: Dealing,
    pub paths: Vec<PathBuf>,
    pub write: WriteOptions,
}

/// The setting of a session whose splits run on other machines.
#[cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "only a cluster sets it"))]
pub(crate) struct Splitter(pub fn(SessionState, SplitJob) -> BoxFuture<'static, Result<Vec<Prepared>>>);

async fn split_here(ctx: &SessionContext, job: SplitJob) -> Result<Vec<Prepared>> {
    let SplitJob { source, classes, dealing, paths, write } = job;
    let (table, context) = (ctx.read_table(source)?, ctx.task_ctx());
    let (sizes, addressed) = match classes {
        Some(at) => {
            let values = table.clone().select([ident(table.schema().field(at).name())])?.execute_stream().await?;
            let mut dealer = Dealer::after_counting(values, &dealing, &context).await?;
            let sizes = dealer.sizes.clone();
            let deal = move |batch: &RecordBatch, first| dealer.deal(batch, at, first);
            let addressed = address(table.execute_stream().await?, sizes.iter().sum(), deal);
            (sizes, addressed)
        }
        None => {
            let rows = table.clone().count().await?;
            (dealing.sizes(rows)?, address_by(dealing.key, table.execute_stream().await?, 0..rows, rows, &context)?)
        }
    };
    let arranged = arrange(addressed, Some(0..sizes.iter().sum()), context);
    write_parts(arranged, paths, &sizes, &write).await
}

/// Cuts `rows` into files, of which one is open at a time.
async fn write_parts(
    mut rows: SendableRecordBatchStream,
    paths: Vec<PathBuf>,
    sizes: &[usize],
    options: &WriteOptions,
) -> Result<Vec<Prepared>> {
    let (mut prepared, mut rest) = (Vec::new(), RecordBatch::new_empty(rows.schema()));
    for (path, mut left) in paths.into_iter().zip(sizes.iter().copied()) {
        let mut writer = Writer::create(path, rows.schema(), options)?;
        while left > 0 {
            if rest.num_rows() == 0 {
                rest = rows.try_next().await?.ok_or_else(changed_between_passes)?;
            }
            let count = left.min(rest.num_rows());
            let batch = rest.slice(0, count);
            (rest, left) = (rest.slice(count, rest.num_rows() - count), left - count);
            writer = joined(SpawnedTask::spawn_blocking(move || Ok(writer.write(&batch).map(|()| writer)?))).await?;
        }
        prepared.push(joined(SpawnedTask::spawn_blocking(move || Ok(writer.prepare()?))).await?);
    }
    // The checks of the stages before may come with the end of the stream.
    rows.try_next().await?;
    Ok(prepared)
}
