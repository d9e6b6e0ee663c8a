//! How an agent is started, typed to and brought back.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{Definition, Rule};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Start {
    /// Put before the user's arguments, unless one of those is in `unless`.
    args: Vec<String>,
    unless: Vec<String>,
    /// Some releases refuse `args`, so they are left out if its help lacks the first of them.
    check_help: bool,
    /// The same where there is the tmux shim, unless the user gives the first of them.
    team_args: Vec<String>,
    /// Variables to set, unless the user has.
    env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Typing {
    /// Between the paste showing and Enter.
    pub pause_ms: u16,
    /// Paste each line apart, in pieces of at most this many characters.
    pub max_paste: Option<std::num::NonZeroUsize>,
    /// A prompt that matches gets a space after it.
    pub pad: Rule,
    /// A prompt that matches is run as a command, like one that starts with `/` or `!`.
    pub command: Rule,
    /// A mention such as `@name`, if the agent replaces one with any file that has `name` in its name.
    pub loose_mention: Rule,
    /// A line of a prompt that the agent may take for an image, and read while it takes further keys.
    pub image_line: Rule,
    /// What its input box shows for each such image, once it has been read.
    pub image_shown: Rule,
    /// Pressed until the input box is empty.
    pub clear: Vec<String>,
    pub interrupt: Vec<String>,
    /// These stop a turn that is at a dialog.
    pub interrupt_at_dialog: Vec<String>,
    /// How long a new dialog ignores keys, or is still being drawn.
    pub dialog_pause_ms: u16,
    /// An option whose label matches is chosen with Escape, unless it is given a text.
    pub escape_option: Rule,
    /// The last option whose label matches stands for an answer in one's own words.
    pub text_option: Rule,
    /// A dialog that only follows up a refusal, and that Enter ends.
    pub confirm: Rule,
}

impl Default for Typing {
    fn default() -> Self {
        Self {
            pause_ms: 150,
            max_paste: None,
            pad: Rule::default(),
            command: Rule::default(),
            loose_mention: Rule::default(),
            image_line: Rule::default(),
            image_shown: Rule::default(),
            clear: vec!["Ctrl-U".to_owned(), "Backspace".to_owned()],
            interrupt: vec!["Escape".to_owned()],
            interrupt_at_dialog: vec!["Escape".to_owned()],
            dialog_pause_ms: 0,
            escape_option: Rule::default(),
            confirm: Rule::default(),
            text_option: Rule::known(
                r"^(Type something|Type your own|Something else$|Enter a custom value|Other( \(type|$)|Tell \w+ what)",
            ),
        }
    }
}

/// How the dialog of a form is filled in. In each question the pointer starts at the first option.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FormKeys {
    /// It matches for as long as the dialog is on the screen.
    pub dialog: Rule,
    /// It matches the page that follows the questions, which Enter submits.
    pub review: Rule,
    /// The key that ticks one of several options.
    pub tick: String,
    /// The key that leaves a question of several options.
    pub next: String,
    /// That key is pressed on a row of its own, below the one for own words.
    pub next_has_row: bool,
    /// In such a question, this many rows come between the options and the one for own words.
    pub rows_after_options: usize,
    /// The row for own words takes them only after an Enter, and until another.
    pub enter_opens_text: bool,
    /// That second Enter leaves a question of several options, too.
    pub text_ends_question: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// With `{id}`.
    args: Vec<String>,
    /// The same, for a new conversation that starts as a copy of that one.
    fork: Vec<String>,
    /// Its own fork works in the original's directory, wherever it is started.
    pub fork_stays: bool,
    /// Put before the user's arguments when the conversation goes on in another directory.
    elsewhere: Vec<String>,
    /// Arguments that choose a conversation or give a prompt. One that may have a value is written
    /// with a word for it, as in `--resume ID`.
    replaces: Vec<String>,
    /// Variables that name its directories, beyond those in the paths of its file.
    variables: Vec<String>,
    /// What it shows while it loads the conversation, if its input box is up before that.
    pub(crate) loading: Rule,
}

fn flag_of(word: &str) -> &str {
    word.split(['=', ' ']).next().unwrap_or_default()
}

impl Definition {
    /// Whether `word`, as the first argument, may be a subcommand, before which nothing may be put.
    /// Agents gain subcommands in every release, so any plain word counts.
    pub fn may_be_subcommand(&self, word: &str) -> bool {
        let is_plain = word.starts_with(|c: char| c.is_ascii_lowercase())
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_:".contains(c));
        is_plain && !self.conversation_commands.iter().any(|own| own == word)
    }

    /// The variables that choose where it keeps its settings, its login and its conversations.
    pub fn directory_variables(&self) -> BTreeSet<&str> {
        let paths =
            self.setup.install.iter().map(|install| &install.file).chain([&self.transcript.root]);
        let in_paths = paths.filter_map(|path| Some(path.strip_prefix("${")?.split_once(":-")?.0));
        in_paths.chain(self.resume.variables.iter().map(String::as_str)).collect()
    }

    /// What the wrapper adds to `arguments`, beside any hooks. `help` gives the agent's `--help`.
    pub fn start_args(
        &self,
        arguments: &[String],
        has_shim: bool,
        help: impl FnOnce() -> Option<String>,
    ) -> Vec<String> {
        let Start { args, unless, check_help, team_args, .. } = &self.start;
        let is_given = |flag: &String| arguments.iter().any(|word| flag == flag_of(word));
        let is_unknown =
            |flag: &String| *check_help && help().is_some_and(|text| !text.contains(flag));
        let wants_usual = !unless.iter().any(is_given) && !args.first().is_some_and(is_unknown);
        let usual = args.iter().filter(|_| wants_usual);
        let wants_team = has_shim && !team_args.first().is_some_and(is_given);
        usual.chain(team_args.iter().filter(|_| wants_team)).cloned().collect()
    }

    /// The variables that the wrapper sets, where the user has not.
    pub fn start_env(&self) -> &BTreeMap<String, String> {
        &self.start.env
    }

    /// Whether `command` will show an input box before it has loaded its conversation.
    pub(crate) fn loads_late(&self, command: &[String]) -> bool {
        let Resume { args, loading, .. } = &self.resume;
        let is_given = |flag: &String| command.iter().any(|word| flag_of(word) == flag_of(flag));
        loading.is_set() && args.first().is_some_and(is_given)
    }

    /// `command`, made to go on with session `id`. `None` if the agent cannot.
    pub fn resume_command(&self, command: &[String], id: &str) -> Option<Vec<String>> {
        self.command_for(command, &self.resume.args, id)
    }

    /// `command`, made to start from a copy of session `id`. `None` if the agent cannot.
    pub fn fork_command(&self, command: &[String], id: &str) -> Option<Vec<String>> {
        self.command_for(command, &self.resume.fork, id)
    }

    /// `command`, made to stay in a directory that is not its conversation's.
    pub fn command_elsewhere(&self, mut command: Vec<String>) -> Vec<String> {
        let added = &self.resume.elsewhere;
        if !(command.is_empty() || added.iter().all(|word| command.contains(word))) {
            command.splice(1..1, added.iter().cloned());
        }
        command
    }

    fn command_for(&self, command: &[String], args: &[String], id: &str) -> Option<Vec<String>> {
        if args.is_empty() || id.starts_with('-') {
            return None;
        }
        let mut kept = self.new_command(command)?;
        kept.extend(args.iter().map(|word| word.replace("{id}", id)));
        Some(kept)
    }

    /// `command`, without the arguments that choose a conversation.
    pub fn new_command(&self, command: &[String]) -> Option<Vec<String>> {
        let replaces = &self.resume.replaces;
        let mut words = command.iter().take_while(|word| *word != "--").peekable();
        let mut kept = vec![words.next()?.clone()];
        while let Some(word) = words.next() {
            let is_this = |flag: &&String| word.split('=').next() == Some(flag_of(flag));
            match replaces.iter().find(is_this) {
                Some(flag) if flag.contains(' ') && !word.contains('=') => {
                    words.next_if(|value| !value.starts_with('-'));
                }
                Some(_) => {}
                None => kept.push(word.clone()),
            }
        }
        Some(kept)
    }
}
