//! `tensorcol diff`: matches the columns of two files and streams them side by side.

mod compare;

use std::path::PathBuf;

use crate::io::{Format, ReadOptions};
use crate::label_names;
use arrow::array::{Array, ArrayRef};
use clap::Args;

use super::engine::Resources;
use super::failure::Result;
use super::inputs::{Column, Input, Reading, Stream};
use super::output::{self, counted};
use compare::{Comparison, Difference, Side};

#[derive(Args)]
pub struct Diff {
    /// A file, folder or glob
    a: PathBuf,
    /// The one to compare it with
    b: PathBuf,
    /// Numbers are the same if |a - b| <= atol + rtol * |b|
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_tolerance)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_tolerance)]
    atol: f64,
    /// Compare only these columns
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    #[command(flatten)]
    reading: Reading,
    /// Like --read-options, for A alone
    #[arg(long, value_name = "TEXT", conflicts_with = "read_options")]
    read_options_a: Option<ReadOptions>,
    /// Like --read-options, for B alone
    #[arg(long, value_name = "TEXT", conflicts_with = "read_options")]
    read_options_b: Option<ReadOptions>,
}

fn parse_tolerance(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|tolerance| *tolerance >= 0.0).ok_or("expected a number that is not negative")
}

type Pair<'a> = [&'a Column; 2];

impl Diff {
    /// Whether the files are the same. If not, says how they differ.
    pub fn run(self, resources: Resources) -> Result<bool> {
        let open = |path, own: &Option<_>| self.reading.with_options(own.clone()).open(std::slice::from_ref(path));
        let inputs = [open(&self.a, &self.read_options_a)?, open(&self.b, &self.read_options_b)?];
        let (pairs, mut findings) = self.match_columns(&inputs)?;
        for [a, b] in &pairs {
            if let Some((ours, theirs)) = label_names(&a.field)?.zip(label_names(&b.field)?).filter(|(a, b)| a != b) {
                let names = self.contrast(&[format!("labels {ours:?}"), format!("labels {theirs:?}")]);
                findings.push(format!("column {:?}: {names}", a.name));
            }
        }
        for pairs in pairs.chunk_by(|x, y| x.map(|column| column.table) == y.map(|column| column.table)) {
            findings.extend(self.compare_rows(&inputs, pairs, resources)?);
        }
        findings.iter().try_for_each(output::print)?;
        Ok(findings.is_empty())
    }

    /// The columns to compare, and a line for each that has no partner.
    fn match_columns<'a>(&self, [a, b]: &'a [Input; 2]) -> Result<(Vec<Pair<'a>>, Vec<String>)> {
        let only = |input: &'a Input| <[&Column; 1]>::try_from(input.leaves()).ok().map(|[leaf]| leaf);
        if !self.columns.is_empty() {
            // One name may pick the partner of a file that is a single array.
            let pair = |name: &String| match (a.column(name), b.column(name), self.columns.len()) {
                (Ok(ours), Err(missing), 1) => Ok([ours, only(b).ok_or(missing)?]),
                (Err(missing), Ok(theirs), 1) => Ok([only(a).ok_or(missing)?, theirs]),
                (ours, theirs, _) => Ok([ours?, theirs?]),
            };
            return Ok((self.columns.iter().map(pair).collect::<Result<_>>()?, Vec::new()));
        }
        // Structs of one name are compared whole, which tells a null struct from one of nulls.
        let are_namesakes = || a.top_columns()[0].name == b.top_columns()[0].name;
        if let Some((ours, theirs)) = only(a).zip(only(b)).filter(|_| !are_namesakes()) {
            return Ok((vec![[ours, theirs]], Vec::new()));
        }
        let alone =
            |column: &Column, input: &Input| format!("column {:?} is only in {}", column.name, input.path.display());
        let (mut pairs, mut findings, mut unmatched) = (Vec::new(), Vec::new(), b.top_columns());
        for ours in a.top_columns() {
            match unmatched.iter().position(|theirs| theirs.name == ours.name) {
                Some(at) => pairs.push([ours, unmatched.remove(at)]),
                None => findings.push(alone(ours, a)),
            }
        }
        findings.extend(unmatched.iter().map(|theirs| alone(theirs, b)));
        Ok((pairs, findings))
    }

    /// The first difference among columns that come from one table on each side.
    fn compare_rows(&self, inputs: &[Input; 2], pairs: &[Pair], resources: Resources) -> Result<Option<String>> {
        let is_text = |path: &PathBuf| {
            matches!(
                Format::from_path(path),
                Some(Format::JsonLines | Format::MatrixMarket | Format::Svmlight | Format::Csv | Format::Tsv)
            )
        };
        let comparison = Comparison { rtol: self.rtol, atol: self.atol, from_text: [&self.a, &self.b].map(is_text) };
        let open = |side: usize| {
            let stream = inputs[side].read(&pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>(), resources);
            stream.map(|stream| Cursor { stream, pending: Vec::new() })
        };
        let (mut a, mut b, mut rows_before) = (open(0)?, open(1)?, 0);
        while let rows @ 1.. = a.available()?.min(b.available()?) {
            let mut found: Vec<(&str, Difference)> = Vec::new();
            for ((pair, ours), theirs) in pairs.iter().zip(a.advance(rows)).zip(b.advance(rows)) {
                let sides =
                    [Side { field: &pair[0].field, array: &ours }, Side { field: &pair[1].field, array: &theirs }];
                found.extend(comparison.first_difference(sides)?.map(|difference| (pair[0].name.as_str(), difference)));
            }
            if let Some((name, difference)) = found.iter().min_by_key(|(_, difference)| difference.row) {
                let Difference { row, member, index, values } = difference;
                let index = if index.is_empty() { String::new() } else { format!(", index {index:?}") };
                let (row, name) = (rows_before + row, format!("{name}{member}"));
                return Ok(Some(format!("row {row}, column {name:?}{index}: {}", self.contrast(values))));
            }
            rows_before += rows;
        }
        let totals = [rows_before + a.count_rest()?, rows_before + b.count_rest()?];
        let lengths = self.contrast(&totals.map(|rows| counted(rows, "row")));
        Ok((totals[0] != totals[1]).then(|| format!("row {rows_before}, column {:?}: {lengths}", pairs[0][0].name)))
    }

    fn contrast(&self, [ours, theirs]: &[String; 2]) -> String {
        format!("{ours} in {}, {theirs} in {}", self.a.display(), self.b.display())
    }
}

/// Hands out a stream's rows in any portions, since the two sides cut their batches differently.
struct Cursor {
    stream: Stream,
    pending: Vec<ArrayRef>,
}

impl Cursor {
    /// The rows at hand, which are none only at the end.
    fn available(&mut self) -> Result<usize> {
        while self.pending.first().is_none_or(|array| array.is_empty()) {
            let Some(arrays) = self.stream.next() else { return Ok(0) };
            self.pending = arrays?;
        }
        Ok(self.pending[0].len())
    }

    fn advance(&mut self, rows: usize) -> Vec<ArrayRef> {
        let split = |array: &ArrayRef| (array.slice(0, rows), array.slice(rows, array.len() - rows));
        let taken;
        (taken, self.pending) = self.pending.iter().map(split).unzip();
        taken
    }

    fn count_rest(&mut self) -> Result<usize> {
        let mut total = 0;
        while let rows @ 1.. = self.available()? {
            total += rows;
            self.pending.clear();
        }
        Ok(total)
    }
}
