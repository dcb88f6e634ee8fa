//! Splits a table into shuffled parts, with one pass to count and one shuffle whose output is cut into files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::catalog::TableProvider;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::prelude::{DataFrame, SessionContext, ident};
use futures::TryStreamExt;

use super::arrange::{arrange, limit_for};
use super::scatter::{address, address_by, changed_between_passes, reserve_table};
use super::shares::{are_shares, class_quotas, draw, group_quotas, part_sizes};
use super::{ShuffleOptions, joined};
use crate::compute::shuffle::axes::AxisKey;
use crate::compute::shuffle::keyed::absorb;
use crate::compute::{Permutation, shuffle_key};
use crate::error::named;
use crate::io::{Format, Prepared, WriteOptions, Writer};
use crate::sql::tables::tagged_table;

const NAME: &str = "split";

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
        let extension = if settings.text("part_size").is_some() { String::new() } else { format!(".{format}") };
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
/// the [`shuffled`](super::shuffled) table cut into consecutive parts. No file appears before all are complete.
pub async fn split(
    ctx: &SessionContext,
    source: Arc<dyn TableProvider>,
    options: &SplitOptions,
    folder: &Path,
    write: &WriteOptions,
) -> Result<Vec<(String, usize)>> {
    let paths = named(NAME, || options.paths(folder, write))?;
    let (table, context) = (ctx.read_table(tagged_table(source)?)?, ctx.task_ctx());
    let ShuffleOptions { seed, order, .. } = options.shuffle;
    let key = named(NAME, || AxisKey::new(order, seed, 0, 0))?;
    let (sizes, addressed) = match options.stratify.as_ref().or(options.groups.as_ref()) {
        Some(column) => deal_by_class(table, column, options, key, &context).await?,
        None => {
            let rows = table.clone().count().await?;
            let sizes = named(NAME, || part_sizes(&options.amounts(), rows))?;
            (sizes, address_by(key, table.execute_stream().await?, rows, &context)?)
        }
    };
    let arranged = arrange(addressed, Some(0..sizes.iter().sum()), context);
    let prepared = write_parts(arranged, paths, &sizes, write).await?;
    let names = options.parts.iter().map(|part| part.0.clone());
    names.zip(prepared).map(|(name, part)| Ok((name, part.commit()?))).collect()
}

/// Gives the rows destinations, where the parts follow each other, by the values of `column`. Also gives the sizes.
async fn deal_by_class(
    table: DataFrame,
    column: &str,
    options: &SplitOptions,
    key: AxisKey,
    context: &TaskContext,
) -> Result<(Vec<usize>, SendableRecordBatchStream)> {
    let (seed, parts) = (options.shuffle.seed, options.parts.len());
    let names: Vec<_> = table.schema().fields().iter().map(|field| field.name()).collect();
    let Some(at) = names.iter().position(|name| *name == column) else {
        return Err(error!(Value, "there is no column {column:?}; expected one of {names:?}").in_function(NAME).into());
    };
    let memory = MemoryConsumer::new(NAME).register(context.memory_pool());
    let values = table.clone().select([ident(column)])?.execute_stream().await?;
    let (classes, counts) = count_classes(values, seed, parts, &memory).await?;
    let rows = counts.iter().sum();
    let wanted = named(NAME, || part_sizes(&options.amounts(), rows))?;
    let mut quotas = if options.groups.is_some() {
        group_quotas(&counts, &classes.iter().map(|&class| absorb(&[class])).collect::<Vec<_>>(), &wanted)
    } else {
        class_quotas(&counts, &wanted)
    };
    let sizes: Vec<usize> = (0..parts).map(|part| quotas.iter().skip(part).step_by(parts).sum()).collect();

    // For each part: its order, its first destination, and the rows that it has been dealt.
    let mut dealt: Vec<(Permutation, usize, usize)> = Vec::new();
    for (part, &size) in sizes.iter().enumerate() {
        dealt.push((key.permutation(size)?, sizes[..part].iter().sum(), 0));
    }
    let reserved = (memory, reserve_table(key, rows, context)?);
    let addressed = address(table.execute_stream().await?, rows, move |batch, first| {
        let _kept_with_the_quotas = &reserved;
        let deal = |(class, row): (u64, usize)| {
            let left = &mut quotas[classes.binary_search(&class).ok()? * parts..][..parts];
            // Drawing from what is left makes every choice of a class's rows for a part equally likely.
            let part = draw(left.iter().copied(), absorb(&[seed, row as u64]))?;
            left[part] -= 1;
            let (order, start, count) = &mut dealt[part];
            *count += 1;
            Some((*start + order.position(*count - 1)) as u64)
        };
        let destinations = classes_of(batch, at, seed)?.into_iter().zip(first..).map(deal);
        destinations.collect::<Option<_>>().ok_or_else(changed_between_passes)
    });
    Ok((sizes, addressed))
}

/// A class is known by its hash. Two that collide are dealt as one, which keeps groups together all the same.
fn classes_of(batch: &RecordBatch, column: usize, seed: u64) -> crate::Result<Vec<u64>> {
    let field = batch.schema_ref().field(column);
    let classes = shuffle_key(seed, &[(field, batch.column(column).as_ref())]);
    classes.map_err(|error| error.in_function(NAME).in_column(field.name()))
}

/// The classes of the one column of `values` in ascending order, which is a random one, and the rows of each.
async fn count_classes(
    mut values: SendableRecordBatchStream,
    seed: u64,
    parts: usize,
    memory: &MemoryReservation,
) -> Result<(Vec<u64>, Vec<usize>)> {
    // At its peak a class has a quota for each part, a place in a half-empty hash table, and one in a few lists.
    let class_bytes = (parts + 6) * size_of::<usize>();
    let mut counts: HashMap<u64, usize> = HashMap::new();
    while let Some(batch) = values.try_next().await? {
        classes_of(&batch, 0, seed)?.into_iter().for_each(|class| *counts.entry(class).or_default() += 1);
        let (found, bytes) = (counts.len(), counts.len() * class_bytes);
        let refused =
            |_| error!(Limit, "the column has {found} or more values; {}", limit_for(bytes)).in_function(NAME);
        memory.try_resize(bytes).map_err(refused)?;
    }
    memory.resize(counts.len() * (parts + 1) * size_of::<usize>());
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable();
    Ok(counts.into_iter().unzip())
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
