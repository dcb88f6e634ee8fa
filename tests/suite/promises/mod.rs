//! Guards for what docs/releasing.md promises: stored files open whole, and names stay.

#[cfg(feature = "cli")]
mod commands;
#[cfg(feature = "cli")]
mod frozen;
#[cfg(feature = "io")]
mod golden;
#[cfg(feature = "cli")]
mod snapshot;
#[cfg(feature = "cli")]
mod sql;

#[cfg(feature = "io")]
const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden");

/// Runs the command line among the first release's golden files, and gives all that it printed.
#[cfg(feature = "cli")]
fn printed(arguments: &[&str]) -> String {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tensorcol"));
    let output = command.args(arguments).current_dir(format!("{GOLDEN}/0.1")).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}
