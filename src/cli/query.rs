//! `tensorcol sql`: runs statements and prints their results.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::io::{Format, TextWriter, WriteOptions};
use crate::sql;
use arrow::array::RecordBatch;
use arrow::util::display::array_value_to_string;
use clap::{Args, ValueEnum};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use futures::TryStreamExt;

use super::engine::{self, Resources};
use super::failure::{Failure, Result};
use super::output::{self, Output, counted};
use super::table::ResultTable;
use super::{progress, shell};

#[derive(Args)]
pub struct Sql {
    /// Statements separated by `;`. Without them or --file, they come from standard input or a shell
    #[arg(allow_hyphen_values = true, value_parser = parse_query)]
    query: Option<String>,
    /// Read the statements from a file
    #[arg(long, short, value_name = "FILE", conflicts_with = "query")]
    file: Option<PathBuf>,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Args, Clone, Copy)]
pub struct Printing {
    /// How results are printed
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    pub format: Style,
    /// Rows that a table shows, or `all`
    #[arg(long, value_name = "N", default_value = "40", value_parser = parse_max_rows)]
    pub max_rows: usize,
    /// How csv is printed, such as 'escape_formulas=false, delimiter=tab'
    #[arg(long, value_name = "TEXT", value_parser = parse_lasting)]
    write_options: Option<&'static WriteOptions>,
}

/// Options that last as long as the process can be copied.
fn parse_lasting(text: &str) -> crate::Result<&'static WriteOptions> {
    Ok(Box::leak(Box::new(text.parse()?)))
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Style {
    /// For reading: long tensors and long results are shortened
    Table,
    /// A JSON object for each row, with every value in full
    Jsonl,
    /// A header, then a line for each row, with tensors as JSON
    Csv,
}

/// A query may open with a `--` comment, but one line that starts with a dash is a mistyped flag.
fn parse_query(text: &str) -> std::result::Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') { Err("there is no such option") } else { Ok(text.into()) }
}

pub fn parse_max_rows(text: &str) -> std::result::Result<usize, &'static str> {
    if text.eq_ignore_ascii_case("all") { Ok(usize::MAX) } else { text.parse().map_err(|_| "expected a number or all") }
}

impl Sql {
    pub fn run(self, resources: Resources) -> Result<()> {
        let session = resources.session()?;
        let script = match (self.query, &self.file) {
            (Some(query), _) => query,
            (None, Some(file)) => std::fs::read_to_string(file).map_err(|reason| Failure::in_file(file, reason))?,
            (None, None) if io::stdin().is_terminal() => return shell::run(session, resources, self.printing),
            (None, None) => io::read_to_string(io::stdin())
                .map_err(|reason| Failure::in_file(Path::new("standard input"), reason))?,
        };
        resources.block_on(run_script(session, &script, self.printing, &Output::new(None)))
    }
}

/// Runs statements in turn until one fails. A closed pipe ends the printing, but later statements still write files.
pub async fn run_script(session: &SessionContext, script: &str, printing: Printing, output: &Output) -> Result<()> {
    for statement in sql::statements(session, script.trim_start_matches('\u{feff}'))? {
        if output.is_cancelled() {
            break;
        }
        engine::show_progress(session);
        let is_copy = matches!(statement, Statement::CopyTo(_));
        let frame = sql::run(session, statement).await?;
        if is_copy || matches!(frame.logical_plan(), LogicalPlan::Dml(_)) {
            remark_on_count(&frame.collect().await?)?;
        } else if frame.schema().fields().is_empty() {
            frame.collect().await?;
        } else if output.is_wanted() {
            let batches = frame.execute_stream().await?;
            match printing.format {
                Style::Table => print_table(batches, printing.max_rows, output).await?,
                Style::Jsonl => print_text(batches, Format::JsonLines, None, output).await?,
                Style::Csv => print_text(batches, Format::Csv, printing.write_options, output).await?,
            }
        }
    }
    progress::hide();
    Ok(())
}

fn remark_on_count(batches: &[RecordBatch]) -> Result<()> {
    for batch in batches.iter().filter(|batch| batch.num_rows() > 0) {
        output::remark(format_args!("Rows written: {}", array_value_to_string(batch.column(0), 0)?));
    }
    Ok(())
}

async fn print_table(mut batches: SendableRecordBatchStream, max_rows: usize, output: &Output) -> Result<()> {
    let mut table = ResultTable::new(&batches.schema());
    while let Some(batch) = batches.try_next().await? {
        let room = max_rows - table.rows();
        table.push(&batch.slice(0, room.min(batch.num_rows())))?;
        if batch.num_rows() > room {
            let advice = "For all of them, use --max-rows all (in the shell, \\max-rows all) or --format jsonl.";
            let cut = format!("Cut after {}; there are more. {advice}", counted(max_rows, "row"));
            return Ok(output.line(format_args!("{}\n{cut}", table.draw()?))?);
        }
    }
    Ok(output.line(format_args!("{}\n{}", table.draw()?, counted(table.rows(), "row")))?)
}

async fn print_text(
    mut batches: SendableRecordBatchStream,
    format: Format,
    options: Option<&WriteOptions>,
    output: &Output,
) -> Result<()> {
    let mut writer = TextWriter::with_options(output, batches.schema(), format, &options.cloned().unwrap_or_default())?;
    while output.is_wanted()
        && let Some(batch) = batches.try_next().await?
    {
        writer.write(&batch)?;
    }
    Ok(writer.finish()?)
}
