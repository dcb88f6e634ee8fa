//! The commands, which the binary and the Python package both run.

mod cluster;
mod diff;
mod ending;
mod engine;
mod failure;
mod inputs;
mod inspect;
mod output;
mod progress;
mod query;
mod rewrite;
mod rows;
mod shell;
mod show;
mod table;

use clap::{CommandFactory, Parser, Subcommand};

use engine::Resources;
use failure::Result;

/// Query, convert, shuffle and look at files of tensors.
#[derive(Parser)]
#[command(name = "tensorcol", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    resources: Resources,
}

#[derive(Subcommand)]
enum Command {
    /// Run SQL statements, or start a shell
    Sql(query::Sql),
    /// List a file's columns with their layouts, shapes, sizes, density and value ranges
    Inspect(inspect::Inspect),
    /// Copy files into another format, keeping the order of the rows
    Convert(rewrite::Convert),
    /// Shuffle a dataset of any size, the same way for the same seed
    Shuffle(rewrite::Shuffle),
    /// Shuffle a dataset and divide it into parts, such as train and test
    Split(rewrite::Split),
    /// Compare the values in two files; exits with 0 if they are the same, 1 if they differ and 2 on trouble
    Diff(diff::Diff),
    /// Draw a column as a contact sheet of images or as a heat map
    Show(show::Show),
    /// Coordinate a cluster, until Ctrl-C
    Scheduler(cluster::Scheduler),
    /// Work for a cluster's scheduler, until Ctrl-C
    Executor(cluster::Executor),
    /// Print a script that makes a shell complete these commands and flags
    Completions {
        /// The shell that is to run the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Gives the exit status.
    fn run(self, resources: Resources) -> Result<i32> {
        // Servers answer signals themselves.
        if !matches!(self, Self::Scheduler(_) | Self::Executor(_)) {
            ending::watch_signals()?;
        }
        if resources.cluster().is_some() {
            cluster::check_feature()?;
            if matches!(self, Self::Inspect(_) | Self::Diff(_) | Self::Show(_)) {
                output::tell("note: this command reads its files on this machine, and not on the cluster");
            }
        }
        match self {
            Self::Sql(sql) => sql.run(resources)?,
            Self::Inspect(inspect) => inspect.run(resources)?,
            Self::Convert(convert) => convert.run(resources)?,
            Self::Shuffle(shuffle) => shuffle.run(resources)?,
            Self::Split(split) => split.run(resources)?,
            Self::Diff(diff) => return diff.run(resources).map(|same| i32::from(!same)),
            Self::Show(show) => show.run(resources)?,
            Self::Scheduler(scheduler) => scheduler.run(resources)?,
            Self::Executor(executor) => executor.run(resources)?,
            Self::Completions { shell } => print_completions(shell)?,
        }
        Ok(0)
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "tensorcol", &mut script);
    Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
}

/// Runs a command line, whose first word is the program, and ends the process.
pub fn main(words: impl IntoIterator<Item = std::ffi::OsString>) -> ! {
    let Arguments { command, resources } = Arguments::parse_from(words);
    let trouble = if matches!(command, Command::Diff(_)) { 2 } else { 1 };
    // The library turns the panics of other crates' decoders into errors, and `catching` reports any other.
    std::panic::set_hook(Box::new(|_| {}));
    match failure::catching(|| command.run(resources)) {
        Ok(status) => ending::exit(status, None),
        Err(failure) => ending::exit(trouble, Some(failure)),
    }
}
