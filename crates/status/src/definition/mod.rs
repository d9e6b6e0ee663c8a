//! Agents as data. `docs/agent-files.md` describes each key.

mod driving;
mod hooks;
mod rule;
mod setup;
mod transcript;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use toml_edit::de::from_document;
use toml_edit::{DocumentMut, Item};
use ttypool_protocol::journal::Foreground;
use ttypool_protocol::{Code, Error, Result};

pub use self::driving::{FormKeys, Typing};
pub(crate) use self::hooks::{BackgroundRule, HookRule, Hooks, Meaning, RequestRule};
pub use self::rule::Rule;
pub use self::setup::{Inject, Install, Setup};
pub use self::transcript::Transcript;

macro_rules! bundled {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../agents/", $name, "/agent.toml")))),*]
    };
}

pub(crate) const BUNDLED: [(&str, &str); 17] = bundled!(
    "agent" "claude-code" "cline" "codex" "copilot" "cursor" "droid" "gemini" "grok" "hermes"
    "kilo" "kimi" "omp" "opencode" "pi" "qwen" "vibe"
);
const PLUGINS: [(&str, &str); 5] = [
    ("hermes", include_str!("../../agents/hermes/plugin.py")),
    ("kilo", include_str!("../../agents/opencode/plugin.ts")),
    ("omp", include_str!("../../agents/pi/plugin.ts")),
    ("opencode", include_str!("../../agents/opencode/plugin.ts")),
    ("pi", include_str!("../../agents/pi/plugin.ts")),
];

/// What `like` does not take over, since it names the other agent or its files.
const OWN_KEYS: [&str; 4] = ["description", "programs", "command", "tested"];
const OWN_SETUP_KEYS: [&str; 3] = ["install", "mcp", "note"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    #[serde(skip)]
    pub name: String,
    version: Option<u32>,
    /// The bundled agent whose keys hold where this file has none.
    like: Option<String>,
    /// The agent's release that the rules were written for.
    pub tested: Option<String>,
    /// Its full name.
    pub description: String,
    pub programs: Vec<String>,
    /// What starts it: by default its first program. An agent that is one command of a larger
    /// program has no `programs`, and announces its own launch.
    pub command: Vec<String>,
    /// First arguments with which the program is surely no interactive agent.
    pub other_commands: Vec<String>,
    /// Subcommands with which it is one, and which take our arguments before them.
    conversation_commands: Vec<String>,
    pub(crate) decoration: Rule,
    /// It erases its input box or its dialog for a moment whenever it prints above that.
    pub(crate) flickers: bool,
    pub(crate) ready: Rule,
    pub(crate) draft: Rule,
    pub(crate) placeholder: Rule,
    pub(crate) running: Rule,
    pub(crate) dialog: Rule,
    /// Its first group is the command that a dialog asks about.
    pub(crate) dialog_command: Rule,
    pub(crate) options_in_a_row: Rule,
    /// The keys of a dialog that is answered with `y` or `n`.
    pub(crate) yes_or_no: Rule,
    pub(crate) signed_out: Rule,
    pub(crate) title_spinner: Rule,
    pub(crate) title_running: Rule,
    pub(crate) title_needs_input: Rule,
    /// Its first group is what the agent calls the conversation.
    pub(crate) title_topic: Rule,
    pub(crate) hooks: Hooks,
    pub setup: Setup,
    start: driving::Start,
    pub typing: Typing,
    pub form: FormKeys,
    pub resume: driving::Resume,
    pub transcript: Transcript,
}

static UNKNOWN: LazyLock<Definition> = LazyLock::new(Definition::default);
/// A menu with the prompt of a shell or a REPL below it has been answered.
static PLAIN: LazyLock<Definition> = LazyLock::new(|| Definition {
    ready: Rule::known(r"(?:[$#❯]|[^0-9]%|^>>>)\z"),
    ..Definition::default()
});

impl Definition {
    /// For an agent that reports its status, but that no file describes.
    pub fn unknown() -> &'static Self {
        &UNKNOWN
    }

    /// For a program that is no agent.
    pub fn plain() -> &'static Self {
        &PLAIN
    }

    /// The event of a prompt, if its hook can answer with more for the model to read.
    pub fn context_event(&self) -> &str {
        &self.hooks.context_event
    }

    pub fn tells_of_replies(&self) -> bool {
        self.transcript.is_known() || self.hooks.on.iter().any(|rule| !rule.says.is_empty())
    }

    pub fn has_known_dialogs(&self) -> bool {
        self.dialog.is_set()
    }
}

pub struct Agents(BTreeMap<String, Definition>);

impl Agents {
    pub fn bundled() -> Self {
        let mut agents = Self(BTreeMap::new());
        for (name, text) in BUNDLED {
            let definition = completed(text, None).and_then(|keys| from_document(keys).ok());
            agents.insert(name, definition.expect("the tests load every bundled agent"));
        }
        agents
    }

    fn insert(&mut self, name: &str, mut definition: Definition) {
        name.clone_into(&mut definition.name);
        if definition.command.is_empty() {
            definition.programs.extend(definition.programs.is_empty().then(|| name.to_owned()));
            definition.command = definition.programs[..1].to_vec();
        }
        let owner_of_plugin = definition.like.as_deref().unwrap_or(name);
        let plugin = PLUGINS.iter().find(|(owner, _)| owner.eq_ignore_ascii_case(owner_of_plugin));
        definition.setup.plugin = plugin.map_or("", |(_, source)| source);
        self.0.insert(name.to_owned(), definition);
    }

    /// Adds an agent, or replaces those of its keys that `text` sets. `path` is for errors.
    pub fn add(&mut self, name: &str, text: &str, path: &Path) -> Result<()> {
        let refuse = |offset: usize, cause: &str| {
            let line = text.get(..offset).unwrap_or_default().matches('\n').count() + 1;
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::new(Code::Config, format!("{}:{line}: {cause}", path.display()))
                .hint("correct the file, then run `ttypool daemon restart`")
        };
        let explain = |error: toml_edit::de::Error| {
            refuse(error.span().map_or(0, |span| span.start), error.message())
        };
        let mut definition: Definition = toml_edit::de::from_str(text).map_err(explain)?;
        if let Some(newer @ 2..) = definition.version {
            let offset = text.find("version").unwrap_or(0);
            return Err(refuse(offset, &format!("format {newer} needs a newer ttypool")));
        }
        if let Some(other) = definition.like.as_ref().filter(|like| bundled_text(like).is_none()) {
            let cause = format!("`like` takes the name of a bundled agent, and {other:?} is none");
            return Err(refuse(text.find("like").unwrap_or(0), &cause));
        }
        if let Some(keys) =
            completed(text, bundled_text(name).filter(|_| self.0.contains_key(name)))
        {
            definition = from_document(keys).map_err(explain)?;
        }
        self.insert(name, definition);
        Ok(())
    }

    /// By its own name, or that of its program.
    pub fn named(&self, name: &str) -> Option<&Definition> {
        let name = name.to_lowercase().replace(' ', "-");
        let is_named = |definition: &&Definition| definition.name.to_lowercase() == name;
        self.all().find(is_named).or_else(|| self.run_as(&name))
    }

    pub fn require(&self, name: &str) -> Result<&Definition> {
        self.named(name).ok_or_else(|| {
            let known: Vec<_> = self.0.keys().map(String::as_str).collect();
            Error::usage(format!("there is no agent {name:?}"))
                .hint(format!("the agents are {}", known.join(", ")))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Definition> {
        self.0.values()
    }

    /// The agent whose program has the name of the file `program`.
    pub fn run_as(&self, program: &str) -> Option<&Definition> {
        let stem = Path::new(program).file_stem()?;
        self.all().find(|definition| definition.programs.iter().any(|own| stem == own.as_str()))
    }

    pub fn is_started_by(&self, command: &[String]) -> bool {
        command.first().is_some_and(|program| self.run_as(program).is_some())
            || self.all().any(|definition| command.starts_with(&definition.command))
    }

    /// The agent that this process is.
    pub fn recognise(&self, process: &Foreground) -> Option<&Definition> {
        let program = Path::new(&process.program).file_stem()?.to_str()?;
        // The file that an editor or a pager has open is no script.
        let is_interpreter = ["node", "bun", "deno", "sh", "bash", "dash", "zsh"]
            .contains(&program)
            || program.starts_with("python");
        self.run_as(if is_interpreter { process.script.as_ref()? } else { &process.program })
    }
}

fn bundled_text(name: &str) -> Option<&'static str> {
    BUNDLED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, text)| *text)
}

/// The keys of `text` over those of the agent that it is like, or else over `bundled`.
fn completed(text: &str, bundled: Option<&str>) -> Option<DocumentMut> {
    let own: DocumentMut = text.parse().ok()?;
    let base = match (own.get("like").and_then(Item::as_str), bundled) {
        (Some(other), _) => {
            let mut base = completed(bundled_text(other)?, None)?;
            base.retain(|key, _| !OWN_KEYS.contains(&key));
            if let Some(setup) = base.get_mut("setup").and_then(Item::as_table_mut) {
                setup.retain(|key, _| !OWN_SETUP_KEYS.contains(&key));
            }
            base
        }
        (None, Some(bundled)) => completed(bundled, None)?,
        (None, None) => return Some(own),
    };
    Some(overlaid(base, &own))
}

/// `merged` with the keys of `changes`, of which those in a table replace only their like.
fn overlaid(mut merged: DocumentMut, changes: &DocumentMut) -> DocumentMut {
    for (key, item) in changes.iter() {
        match (merged.get_mut(key).and_then(Item::as_table_like_mut), item.as_table_like()) {
            (Some(table), Some(changed)) => {
                changed.iter().for_each(|(key, item)| drop(table.insert(key, item.clone())));
            }
            _ => merged[key] = item.clone(),
        }
    }
    merged
}
