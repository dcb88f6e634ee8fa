//! Functions over whole tables, and the key that orders their rows.

use crate::compute::shuffle::key::check_hashable;
use crate::functions::{Args, Arity, Binder, Bound, FunctionSpec, Param, ParamKind};
use crate::{DType, Element, Result, TensorType, compute};

const SOURCE: Param = Param::text("source", "A quoted path, table, view or WITH query, or a subquery.");
const SEED: Param = Param::integer("seed", "An integer of 0 or more.");
const OPTIONS: Param = Param::new("options", "Those of shuffling.md.", ParamKind::Options(&[])).optional();
const READ: &[Param] = &[
    Param::text("path", "A file, folder or glob, or a list of them."),
    Param::text("member", "One array of an `.npz` or safetensors file.").or_null(),
    Param::new("options", "Those of formats.md.", ParamKind::Options(&[])).optional(),
];
const PACKED: &[Param] = &[
    SOURCE,
    Param::text("column", "The name of a column of lists, or several between commas."),
    Param::integer("length", "The length of a block."),
    OPTIONS,
];
const NEAREST: &[Param] = &[
    Param::text("queries", "A quoted path, table, view or WITH query, or a subquery."),
    Param::text("query_column", "The name of its column of vectors."),
    Param::text("corpus", "A source, as for the queries."),
    Param::text("corpus_column", "The name of its column of vectors."),
    Param::integer("k", "The most matches for a query. With a threshold it may be NULL.").or_null().times(Arity::One),
    Param::new("options", "`metric`, `threshold` and `exclude_self`, of nearest.md.", ParamKind::Options(&[]))
        .optional(),
];
const KEY: &[Param] = &[
    SEED.or_null().times(Arity::One),
    Param::new("column", "Columns of any type.", ParamKind::Column).times(Arity::AtLeastOne),
];

pub(super) const TABLES: &[FunctionSpec] = &[
    FunctionSpec::new("read_tensors", READ, Binder::Table)
        .with_summary("A table of files. `FROM 'path'` is the same without options.")
        .with_example("count(*) FROM read_tensors('data/digits.parquet')", "1797"),
    FunctionSpec::new(
        "read_files",
        &[Param::text("glob", "A file, folder or glob, or a list of them.")],
        Binder::Table,
    )
    .with_summary(
        "A row for each file, in name order: `path`, `size` and `bytes`. A file is opened only for its bytes.",
    )
    .with_example("path FROM read_files('data/*.parquet')", r#""data/digits.parquet""#),
    FunctionSpec::new("shuffled", &[SOURCE, SEED, OPTIONS], Binder::Table)
        .with_summary("The rows in a seeded order, at any size.")
        .with_example("id FROM shuffled('data/digits.parquet', 0, 'order=numpy') LIMIT 1", "1081"),
    FunctionSpec::new("packed", PACKED, Binder::Table)
        .with_summary("Lists packed into blocks of one length, with `document_ids` and `positions`.")
        .with_example("count(*) FROM packed('data/digits.parquet', 'image', 128)", "113"),
    FunctionSpec::new("nearest", NEAREST, Binder::Table)
        .with_summary(
            "For each query, its `k` best rows of the corpus, exactly: `query`, `neighbor`, `score` and `rank`.",
        )
        .with_example(
            "neighbor.id FROM nearest((SELECT * FROM 'data/digits.parquet' LIMIT 1), 'image', \
             'data/digits.parquet', 'image', 1, 'metric=l2, exclude_self')",
            "877",
        ),
    FunctionSpec::scalar("shuffle_key", KEY, shuffle_key)
        .with_summary("A stable 64-bit hash of the columns, for ORDER BY and for splits that stay put as data grows.")
        .with_example("shuffle_key(7, 'a') = shuffle_key(7, 'a')", "true"),
];

fn shuffle_key(args: &Args) -> Result<Bound> {
    let seed = args.integer("seed")?;
    args.fields("column").try_for_each(check_hashable)?;
    Bound::of_columns(
        TensorType::scalar(DType::UInt64),
        Box::new(move |columns| compute::shuffle_key(seed, columns).map(u64::into_array)),
    )
}
