//! The top-level `--help`, which lists the commands by task.

use std::fmt::Write;

use clap::Command;

/// Each heading, with its commands in the order in which they are listed.
const GROUPS: &[(&str, &[&str])] = &[
    ("Run programs", &["new", "ls", "attach", "kill", "rm", "terminal", "history"]),
    ("Work with agents", &["inbox", "session", "review", "agent", "pane"]),
    ("Keep up with many agents", &["digest", "usage", "policy"]),
    ("Plan work", &["epic", "worktree", "board", "project", "skill"]),
    ("Reach other machines and phones", &["endpoint", "pair"]),
    ("Connect agents to the pool", &["setup", "hooks", "mcp", "ipc", "gemini-hook"]),
    ("Look after the pool", &["daemon", "config", "doctor", "restore"]),
    ("Get help", &["help", "man", "completions"]),
];

/// Gives `root` a help that lists its commands under the headings of [`GROUPS`].
pub fn grouped(root: Command) -> Command {
    // Building adds clap's own `help` command.
    let mut built = root.clone();
    built.build();
    let style = root.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, names) in GROUPS {
        let _ = writeln!(template, "{style}{heading}:{style:#}\n{}", list(built.clone(), names));
    }
    let _ = write!(template, "{style}Options:{style:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}

/// Has clap list only the commands in `names`, so that it styles and wraps them as in any help.
fn list(root: Command, names: &[&str]) -> String {
    let only_named = root.mut_subcommands(|command| {
        match names.iter().position(|name| *name == command.get_name()) {
            Some(position) => command.display_order(position),
            None => command.hide(true),
        }
    });
    only_named.help_template("{subcommands}").render_help().ansi().to_string()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_visible_command_is_in_exactly_one_group() {
        let mut root = Cli::command();
        root.build();
        let visible = root.get_subcommands().filter(|command| !command.is_hide_set());
        let mut visible: Vec<_> = visible.map(Command::get_name).collect();
        let mut in_groups: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.to_vec()).collect();
        visible.sort_unstable();
        in_groups.sort_unstable();
        assert_eq!(in_groups, visible);
    }
}
