//! The examples at the end of each command's help. `examples.txt` has a paragraph for each command.

use std::fmt::Write;

use clap::Command;

const EXAMPLES: &str = include_str!("examples.txt");

fn of(command: &Command) -> impl Iterator<Item = &'static str> + use<> {
    let heading = format!("[{}]", command.get_name());
    let paragraph = EXAMPLES.lines().skip_while(move |line| *line != heading);
    paragraph.skip(1).take_while(|line| !line.is_empty())
}

/// Adds them to a command and to its subcommands.
pub fn add_to(command: Command) -> Command {
    let style = command.get_styles().get_header();
    let mut text = format!("{style}Examples:{style:#}");
    for line in of(&command) {
        let _ = write!(text, "\n  {line}");
    }
    command.after_help(text).mut_subcommands(add_to)
}

#[cfg(test)]
mod tests {
    use crate::cli::command_line;

    #[test]
    fn every_command_has_examples_that_it_accepts() {
        let top = command_line();
        for command in top.get_subcommands().chain([&top]) {
            assert!(super::of(command).count() > 0, "{command} has no example");
            for example in super::of(command) {
                let words = shlex::split(example).unwrap().into_iter().take_while(|it| it != ">");
                let parsed = command_line().try_get_matches_from(words);
                let parsed = parsed.unwrap_or_else(|error| panic!("{example}: {error}"));
                assert!(
                    [parsed.subcommand_name(), Some("looplens")]
                        .contains(&Some(command.get_name()))
                );
            }
        }
    }
}
