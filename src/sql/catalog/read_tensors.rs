//! The table functions `read_tensors` and `read_files`.

use std::sync::Arc;

use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::plan_err;
use datafusion::error::Result;

use super::file_table::file_table;
use super::sources::{text_argument, texts_argument};
use crate::io::ReadOptions;
use crate::sql::stores::{path_of, stores_of};

#[derive(Debug)]
pub(crate) struct ReadTensors;

impl TableFunctionImpl for ReadTensors {
    fn call_with_args(&self, args: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let text = |position| text_argument("read_tensors", args.exprs(), position);
        let Some(paths) = texts_argument("read_tensors", args.exprs(), 0)?.filter(|_| args.exprs().len() <= 3) else {
            return plan_err!("expected read_tensors(path [, member [, options]])");
        };
        let options: ReadOptions = text(2)?.unwrap_or_default().parse()?;
        let options = options.with_stores(stores_of(args.session().runtime_env()));
        file_table(
            paths.iter().map(|path| path_of(path)),
            &text(1)?.into_iter().fold(options, ReadOptions::with_member),
        )
    }
}

#[derive(Debug)]
pub(crate) struct ReadFiles;

impl TableFunctionImpl for ReadFiles {
    fn call_with_args(&self, args: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let Some(globs) = texts_argument("read_files", args.exprs(), 0)?.filter(|_| args.exprs().len() == 1) else {
            return plan_err!("expected read_files(glob)");
        };
        let options = ReadOptions::default().with_stores(stores_of(args.session().runtime_env()));
        file_table(globs.iter().map(|glob| path_of(glob)), &options.with("whole_files", true))
    }
}
