//! Commands, arguments and flags, as the help lists them.

use super::printed;
use super::snapshot::assert_current;

/// The entries of a help text with their headings. An entry's description may start on the line below it.
fn entries(help: &str) -> Vec<(&str, String)> {
    let (mut heading, mut entries) = ("", Vec::<(&str, String)>::new());
    for line in help.lines().filter(|line| !line.trim().is_empty()) {
        match line.len() - line.trim_start().len() {
            0 => heading = line,
            1..=6 => entries.push((heading, line.trim().into())),
            _ => entries.last_mut().into_iter().for_each(|entry| entry.1.push_str(line)),
        }
    }
    entries
}

/// What follows `label` in a note such as `[default: 40]`.
fn note<'a>(description: &'a str, label: &str) -> Option<&'a str> {
    Some(description.split_once(&format!("[{label}: "))?.1.split_once(']')?.0)
}

fn promises(command: &[&str]) -> Vec<String> {
    let help = printed(&[&command[1..], &["-h"][..]].concat());
    let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).expect(&help);
    let mut lines = vec![usage.to_string()];
    for (heading, entry) in entries(&help) {
        let (name, description) = entry.split_once("  ").unwrap_or((entry.as_str(), ""));
        if heading != "Commands:" {
            let named = format!("{}: {name}", command.join(" "));
            // A default of several words describes a choice that is made while running.
            let default = note(description, "default").filter(|value| !value.contains(' '));
            lines.extend(default.map(|value| format!("{named} defaults to {value}")));
            let values = note(description, "possible values").into_iter().flat_map(|values| values.split(", "));
            lines.extend(values.map(|value| format!("{named} may be {value}")));
            lines.push(named);
        } else if name != "help" {
            lines.extend(promises(&[command, &[name][..]].concat()));
        }
    }
    lines
}

#[test]
fn commands_and_flags_stay() {
    let needs_cluster = |line: &String| ["cluster", "scheduler", "executor"].iter().any(|word| line.contains(word));
    let (cluster, always): (Vec<_>, Vec<_>) = promises(&["tensorcol"]).into_iter().partition(needs_cluster);
    assert_current("commands.txt", always);
    if cfg!(feature = "cluster") {
        assert_current("commands-cluster.txt", cluster);
    }
}
