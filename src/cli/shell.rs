//! The interactive SQL shell.

use std::path::PathBuf;
use std::sync::mpsc;
use std::{env, thread};

use clap::ValueEnum;
use datafusion::prelude::SessionContext;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use futures::future::{AbortHandle, Abortable};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::ending;
use super::engine::{Resources, STACK_BYTES};
use super::failure::{Failure, Result, catching};
use super::output::{self, Output};
use super::query::{Printing, Style, parse_max_rows, run_script};

const HISTORY_ENTRIES: usize = 1000;

const HELP: &str = r"End each statement with a semicolon. Files are tables: SELECT * FROM 'data.parquet' LIMIT 3;

  \help               this text
  \functions          every tensor function
  \help NAME          one function, with an example
  \format FORMAT      print results as table, jsonl or csv
  \max-rows N         rows that a table shows, or all
  \quit               leave, as Ctrl-D does

Ctrl-C cancels the running query. The arrow keys and Ctrl-R search earlier entries.";

#[derive(Debug, PartialEq)]
enum Entry<'a> {
    Blank,
    Unfinished,
    Statements,
    /// A word for the shell itself, in lower case, and what follows it.
    Command(String, &'a str),
}

impl<'a> Entry<'a> {
    fn of(text: &'a str) -> Self {
        let line = text.trim().trim_end_matches(';');
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let word = word.to_lowercase();
        if word.starts_with('\\') || ["help", "quit", "exit"].contains(&word.as_str()) {
            return Self::Command(word.trim_start_matches('\\').into(), rest.trim());
        }
        // The tokenizer fails inside an open quote or comment.
        let Ok(tokens) = Tokenizer::new(&GenericDialect, text).tokenize() else { return Self::Unfinished };
        match tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) {
            None => Self::Blank,
            Some(Token::SemiColon) => Self::Statements,
            Some(_) => Self::Unfinished,
        }
    }
}

pub fn run(session: &'static SessionContext, resources: Resources, mut printing: Printing) -> Result<()> {
    let mut editor = DefaultEditor::with_config(Config::builder().max_history_size(HISTORY_ENTRIES)?.build())?;
    let history = env::var_os("TENSORCOL_HISTORY").map(PathBuf::from);
    let history = history.or_else(|| Some(env::home_dir()?.join(".tensorcol_history"))).unwrap_or_default();
    // The shell works without its history file, which is absent at first and may be out of reach.
    let _ = editor.load_history(&history);
    ending::on_interrupt(|| {});
    output::tell(concat!("tensorcol ", env!("CARGO_PKG_VERSION"), r". Type \help for help, and \quit to leave."));
    while let Some(text) = read_entry(&mut editor)? {
        editor.add_history_entry(text.trim())?;
        let _ = editor.append_history(&history);
        let outcome = match Entry::of(&text) {
            Entry::Command(word, _) if ["q", "quit", "exit"].contains(&word.as_str()) => break,
            Entry::Command(word, argument) => obey(&word, argument, &mut printing),
            _ => run_cancellable(session, resources, printing, text),
        };
        if let Err(failure) = outcome {
            failure.report();
        }
    }
    Ok(())
}

/// Reads lines until they make a command or whole statements. Gives `None` at the end of input.
fn read_entry(editor: &mut DefaultEditor) -> Result<Option<String>> {
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { "tensorcol> " } else { "       ... " }) {
            Ok(line) => text += &(line + "\n"),
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(other) => return Err(other.into()),
        }
        match Entry::of(&text) {
            Entry::Blank => text.clear(),
            Entry::Unfinished => {}
            Entry::Statements | Entry::Command(..) => return Ok(Some(text)),
        }
    }
}

fn obey(word: &str, argument: &str, printing: &mut Printing) -> Result<()> {
    match (word, argument) {
        ("h" | "help" | "?", "") => output::print(HELP)?,
        ("h" | "help" | "?" | "functions", name) => {
            let help = crate::functions::help(Some(name).filter(|name| !name.is_empty()));
            let unknown = || Failure::new(format_args!(r"no tensor function is called {name}; \functions lists them"));
            output::print(help.ok_or_else(unknown)?.trim_end())?;
        }
        ("format", style) => {
            printing.format = Style::from_str(style, true).map_err(|_| Failure::new("expected table, jsonl or csv"))?;
        }
        ("max-rows", count) => printing.max_rows = parse_max_rows(count).map_err(Failure::new)?,
        _ => return Err(Failure::new(format_args!(r"there is no command \{word}; \help lists them"))),
    }
    Ok(())
}

/// The statements get a thread of their own, so that Ctrl-C brings the prompt back even while a kernel runs on.
fn run_cancellable(
    session: &'static SessionContext,
    resources: Resources,
    printing: Printing,
    script: String,
) -> Result<()> {
    let (query, registration) = AbortHandle::new_pair();
    let (finish, outcomes) = mpsc::channel();
    let (output, cancel) = (Output::new(Some(query.clone())), finish.clone());
    ending::on_interrupt(move || {
        let _ = cancel.send(None);
    });
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let statements = Abortable::new(run_script(session, &script, printing, &output), registration);
        let _ = finish.send(Some(catching(|| resources.block_on(async { statements.await.unwrap_or(Ok(())) }))));
    })?;
    outcomes.recv().ok().flatten().unwrap_or_else(|| {
        query.abort();
        crate::io::discard_unfinished();
        output::tell("\nCancelled.");
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::Entry;

    #[test]
    fn only_a_semicolon_outside_quotes_and_comments_ends_an_entry() {
        for text in ["SELECT 1", "SELECT ';", "SELECT 1 -- ;", "SELECT 1 /* ;", "SELECT 1; SELECT \"a;"] {
            assert_eq!(Entry::of(text), Entry::Unfinished, "{text}");
        }
        for text in ["SELECT 1;", "SELECT ';'\n; -- done\n", "SELECT 'it''s';"] {
            assert_eq!(Entry::of(text), Entry::Statements, "{text}");
        }
        assert_eq!(Entry::of(" -- nothing\n"), Entry::Blank);
    }

    #[test]
    fn commands_need_no_semicolon() {
        assert_eq!(Entry::of("\\Format  csv\n"), Entry::Command("format".into(), "csv"));
        assert_eq!(Entry::of("HELP tensor_flip;\n"), Entry::Command("help".into(), "tensor_flip"));
    }
}
