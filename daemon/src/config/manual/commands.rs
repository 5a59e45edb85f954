//! The reference of the command line.

use clap::{Arg, Command, CommandFactory};

use crate::cli::Cli;

fn row(argument: &Arg) -> String {
    let value = argument.get_value_names().filter(|_| argument.get_action().takes_values());
    let flag = argument.get_long().map(|long| format!("--{long}"));
    let name: Vec<String> = flag.into_iter().chain(value.into_iter().flatten().map(ToString::to_string)).collect();
    let defaults = argument.get_default_values().iter().map(|value| format!(" [default: {}]", value.display()));
    let variable = argument.get_env().map(|name| format!(" [variable: {}]", name.display()));
    let help = argument.get_help().map(ToString::to_string);
    format!(
        "| `{}` | {} |\n",
        name.join(" "),
        help.into_iter().chain(defaults).chain(variable).collect::<String>().trim()
    )
}

fn section(command: &Command) -> String {
    let rows: String = command.get_arguments().filter(|argument| !argument.is_hide_set()).map(row).collect();
    let table = if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") };
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
    format!("\n## {}\n\n{about}\n{table}", command.get_name())
}

pub fn page() -> String {
    let program = Cli::command();
    let sections: String = [&program].into_iter().chain(program.get_subcommands()).map(section).collect();
    format!("# Commands\n\nMade from the program's command line; `mahas help` prints the same.\n{sections}")
}
