//! The rows of a Parquet file that its statistics cannot rule out.
//!
//! DataFusion takes all statistics at their word, so it is given only the filters for which that is safe.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float32Array, Float64Array, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, Schema};
use datafusion::catalog::Session;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::physical_plan::parquet::{
    PagePruningAccessPlanFilter, ParquetAccessPlan, ParquetFileMetrics, RowGroupAccess, RowGroupAccessPlanFilter,
};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, TryCast};
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use parquet::basic::{SortOrder, Type};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;

use crate::io::batches::source::Footer;

/// How far the statistics of a column can be trusted.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Trust {
    None,
    /// They may leave out nulls, NaN or the sign of zero.
    Partly,
    Fully,
}

fn trust_chunk(chunk: &ColumnChunkMetaData) -> Trust {
    let (in_file, order) = (chunk.column_type(), chunk.column_descr().sort_order());
    let Some(statistics) = chunk.statistics() else {
        return if order == SortOrder::UNDEFINED { Trust::None } else { Trust::Partly };
    };
    let has_bounds = statistics.min_bytes_opt().is_some() || statistics.max_bytes_opt().is_some();
    // The deprecated bounds compare numbers and bytes as signed, whatever they stand for.
    let is_misordered = order != SortOrder::SIGNED || matches!(in_file, Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
    let is_unusable = match statistics {
        Statistics::Float(bounds) => bounds.min_opt().into_iter().chain(bounds.max_opt()).any(|bound| bound.is_nan()),
        Statistics::Double(bounds) => bounds.min_opt().into_iter().chain(bounds.max_opt()).any(|bound| bound.is_nan()),
        Statistics::Int96(_) => true,
        _ => order == SortOrder::UNDEFINED || has_bounds && statistics.is_min_max_deprecated() && is_misordered,
    };
    match statistics.null_count_opt() {
        _ if is_unusable => Trust::None,
        Some(_) if !matches!(in_file, Type::FLOAT | Type::DOUBLE) => Trust::Fully,
        _ => Trust::Partly,
    }
}

fn first_leaf(file: Footer, column: usize) -> usize {
    let leaves = file.metadata.file_metadata().schema_descr();
    (0..leaves.num_columns()).take_while(|&leaf| leaves.get_column_root_idx(leaf) < column).count()
}

fn values_of(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// A column that the table casts, or that comes from a folder's name, is not what the statistics describe.
fn trust(file: Footer, table: &Schema, name: &str) -> Trust {
    let (Some((column, in_file)), Ok(seen)) = (file.schema.column_with_name(name), table.field_with_name(name)) else {
        return Trust::None;
    };
    let (in_file, seen) = (values_of(in_file.data_type()), values_of(seen.data_type()));
    let is_alike =
        in_file == seen || in_file.is_string() && seen.is_string() || in_file.is_integer() && seen.is_integer();
    if !is_alike || in_file.is_nested() || *in_file == DataType::Float16 {
        return Trust::None;
    }
    let leaf = first_leaf(file, column);
    let chunks = file.metadata.row_groups().iter().map(|group| trust_chunk(group.column(leaf)));
    let best = if in_file.is_floating() { Trust::Partly } else { Trust::Fully };
    chunks.fold(best, |least, trust| if trust < least { trust } else { least })
}

/// The leaf of a column whose statistics say all that they seem to.
pub(super) fn trusted_leaf(file: Footer, table: &Schema, name: &str) -> Option<usize> {
    let column = file.schema.index_of(name).ok().filter(|_| trust(file, table, name) == Trust::Fully)?;
    Some(first_leaf(file, column))
}

/// DataFusion casts the bounds as it would the values, also where that changes their order.
fn keeps_order(filter: &Expr, schema: &DFSchema) -> bool {
    let reorders = |expr: &Expr| match expr {
        Expr::Cast(Cast { expr: inner, .. }) | Expr::TryCast(TryCast { expr: inner, .. }) => {
            let (Ok(from), Ok(to)) = (inner.get_type(schema), expr.get_type(schema)) else { return true };
            let (from, to) = (values_of(&from), values_of(&to));
            let is_day = |data_type: &DataType| matches!(data_type, DataType::Date32 | DataType::Timestamp(_, None));
            !(from.is_numeric() && to.is_numeric() || from.is_string() && to.is_string() || is_day(from) && is_day(to))
        }
        // The negation of the least integer is itself.
        Expr::Negative(_) => true,
        _ => false,
    };
    !filter.exists(|expr| Ok(reorders(expr))).unwrap_or(true)
}

/// Whether a filter on one column would pass none of the values that its statistics may leave out.
fn ignores_the_unseen(filter: &Expr, file: Footer, name: &str, session: &dyn Session) -> Option<bool> {
    let field = file.schema.field_with_name(name).ok()?.clone().with_nullable(true);
    // The two zeros come first. NaNs are ordered by their bits, so these are the least and greatest of each sign.
    let probes: ArrayRef = match values_of(field.data_type()) {
        DataType::Float32 => {
            let bits = [0, 1 << 31, 0x7f80_0001, 0x7fc0_0000, u32::MAX >> 1, 0xff80_0001, 0xffc0_0000, u32::MAX];
            Arc::new(bits.into_iter().map(|bits| Some(f32::from_bits(bits))).chain([None]).collect::<Float32Array>())
        }
        DataType::Float64 => {
            let bits =
                [0, 1 << 63, 0x7ff << 52 | 1, 0x7ff8 << 48, u64::MAX >> 1, 0xfff << 52 | 1, 0xfff8 << 48, u64::MAX];
            Arc::new(bits.into_iter().map(|bits| Some(f64::from_bits(bits))).chain([None]).collect::<Float64Array>())
        }
        other => new_null_array(other, 3),
    };
    let (probes, schema) = (arrow::compute::cast(&probes, field.data_type()).ok()?, Schema::new(vec![field]));
    let predicate = session.create_physical_expr(filter.clone(), &DFSchema::try_from(schema.clone()).ok()?).ok()?;
    let batch = RecordBatch::try_new(schema.into(), vec![probes.clone()]).ok()?;
    let passes = predicate.evaluate(&batch).ok()?.into_array(probes.len()).ok()?;
    let passes: Vec<_> = passes.as_boolean_opt()?.iter().map(|passes| passes == Some(true)).collect();
    Some(passes[0] == passes[1] && !passes[2..].contains(&true))
}

/// Ascending ranges that hold every row for which all `filters` can be true, unless the statistics are of no use.
pub(super) fn surviving_rows(
    file: Footer,
    table: &Schema,
    filters: &[Expr],
    session: &dyn Session,
) -> Option<Vec<Range<usize>>> {
    let (metadata, schema) = (file.metadata, file.schema.clone());
    let logical = DFSchema::try_from(schema.clone()).ok()?;
    let (mut safe, mut doubtful) = (Vec::new(), BTreeMap::<String, Vec<Expr>>::new());
    for filter in filters.iter().filter(|filter| keeps_order(filter, &logical)) {
        let columns: Vec<_> =
            filter.column_refs().into_iter().map(|column| (&column.name, trust(file, table, &column.name))).collect();
        match columns[..] {
            [(name, Trust::Partly)] => doubtful.entry(name.clone()).or_default().push(filter.clone()),
            _ if columns.iter().all(|column| column.1 == Trust::Fully) => safe.push(filter.clone()),
            _ => {}
        }
    }
    // `x > 1 AND x < 2` is safe, though each half passes some NaN.
    let mut for_groups = safe.clone();
    for (name, filters) in doubtful {
        for_groups
            .extend(conjunction(filters).filter(|all| ignores_the_unseen(all, file, &name, session) == Some(true)));
    }
    let predicate = |filters| session.create_physical_expr(conjunction(filters)?, &logical).ok();
    let (columns, metrics) =
        (metadata.file_metadata().schema_descr(), ParquetFileMetrics::new(0, "", &ExecutionPlanMetricsSet::new()));
    let mut groups = RowGroupAccessPlanFilter::new(ParquetAccessPlan::new_all(metadata.num_row_groups()));
    if let Some(pruning) = PruningPredicateBuilder::new().with_file_schema(schema.clone()).build(predicate(for_groups)?)
    {
        groups.prune_by_statistics(&schema, columns, metadata.row_groups(), &pruning, &metrics);
    }
    let mut access = groups.build();
    if let Some(predicate) = predicate(safe) {
        let pages = PagePruningAccessPlanFilter::new(&predicate, schema.clone());
        access = pages.prune_plan_with_page_index(access, &schema, columns, metadata, &metrics);
    }
    let (mut kept, mut row) = (Vec::new(), 0);
    for (access, group) in access.inner().iter().zip(metadata.row_groups()) {
        let end = row + group.num_rows() as usize;
        match access {
            RowGroupAccess::Skip => {}
            RowGroupAccess::Scan => kept.push(row..end),
            RowGroupAccess::Selection(selection) => {
                for run in selection.iter() {
                    kept.extend((!run.skip).then(|| row..end.min(row + run.row_count)));
                    row += run.row_count;
                }
            }
        }
        row = end;
    }
    Some(kept)
}
