//! The settings under `[workbench]` in the config.

mod keymap;
mod own_commands;
pub mod profiles;
mod theme;

use std::path::Path;

use ttypool_config::workbench::Setting;
use ttypool_config::{Config, normalize};
use ttypool_protocol::{Code, Error, Result};
use ttypool_screen::keys::{CTRL, Key};

pub(crate) use self::keymap::Keymap;
pub(crate) use self::own_commands::{OwnCommand, Place};
pub(crate) use self::theme::{Glyphs, Theme};
use crate::commands::{Action, Command, KeyContext};

/// The settings other than colours and keys, each as its name, default and description.
pub const SIMPLE: [(&str, &str, &str); 7] = [
    ("workbench.prefix", "Ctrl-Q", "The key that comes before each command."),
    ("workbench.sidebar_width", "32", "In columns, from 16 to 100; 0 starts with it hidden."),
    (
        "workbench.mouse",
        "on",
        "With off, only programs that ask for the mouse take it from your terminal.",
    ),
    (
        "workbench.alert",
        "bell",
        "How your terminal is told that you are needed: bell, osc9, osc777 or none.",
    ),
    ("workbench.glyphs", "plain", "plain suits any font, and nerd needs a Nerd Font."),
    ("workbench.copy_keys", "vi", "Whose keys copy mode has: vi or emacs."),
    (
        "workbench.copy_command",
        "",
        "A command that puts its input on your clipboard. By default one is looked for.",
    ),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Alert {
    Bell,
    Osc9,
    Osc777,
    None,
}

/// The workbench's settings, checked and with the defaults filled in.
#[derive(Clone)]
pub struct Settings {
    /// The key that comes before each command.
    pub prefix: Key,
    pub(crate) sidebar_width: u16,
    pub(crate) takes_mouse: bool,
    pub(crate) alert: Alert,
    pub(crate) glyphs: &'static Glyphs,
    pub(crate) theme: Theme,
    pub(crate) keymap: Keymap,
    /// It holds the one context whose keys copy mode has.
    pub(crate) copy_contexts: &'static [KeyContext],
    pub(crate) copy_command: String,
    pub(crate) own_commands: Vec<OwnCommand>,
    /// One for each command that has lost its last key to another. Each names the file and line.
    pub warnings: Vec<String>,
}

/// A default key that a setting has taken for another command.
pub struct TakenKey {
    context: KeyContext,
    key: Key,
    from: &'static Command,
}

impl Default for Settings {
    fn default() -> Self {
        let mut theme = Theme::default();
        for (_, default, style) in theme.slots() {
            *style = theme::parse_style(default).unwrap_or_default();
        }
        let prefix = Key::char('q', CTRL);
        let glyphs = &theme::PLAIN;
        let keymap = Keymap::default();
        Self {
            prefix,
            sidebar_width: 32,
            takes_mouse: true,
            alert: Alert::Bell,
            glyphs,
            theme,
            keymap,
            copy_contexts: &[KeyContext::Copy],
            copy_command: String::new(),
            own_commands: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

fn key(name: &str) -> Result<Key, String> {
    let name = if name == " " { name } else { name.trim() };
    name.parse().map_err(|error: Error| error.with_next_step())
}

fn choose<T>(
    what: &str,
    wanted: &str,
    options: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T, String> {
    let wanted = normalize(wanted);
    let mut names = Vec::new();
    for (name, value) in options {
        if name == wanted {
            return Ok(value);
        }
        names.push(name);
    }
    if names.len() > 12 {
        names.sort_by_key(|name| strsim::levenshtein(name, &wanted));
        return Err(format!("{wanted:?} is not a known {what}; did you mean {}?", names[0]));
    }
    Err(format!("{wanted:?} is not a known {what}; choose from {}", names.join(", ")))
}

impl Settings {
    /// Reads the settings from a config file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::of(&ttypool_config::load(path)?)
    }

    /// Checks the `[workbench]` table of a config. An error names the file and line.
    pub fn of(config: &Config) -> Result<Self> {
        let mut settings = Self::default();
        let about = |Setting { name, origin, .. }: &Setting, cause: &str| {
            format!("{origin}: {name}: {cause}")
        };
        let refuse = |setting, cause: &str| Error::new(Code::Config, about(setting, cause));
        let mut taken = Vec::new();
        for setting in &config.workbench {
            let keys = settings.set(&setting.name, &setting.values);
            taken.extend(keys.map_err(|e| refuse(setting, &e))?.into_iter().map(|k| (setting, k)));
        }
        for own in settings.own_commands.iter().filter(|own| own.run.is_empty()) {
            let table = format!("workbench.commands.{}.", own.name);
            if let Some(first) = config.workbench.iter().find(|s| s.name.starts_with(&table)) {
                return Err(refuse(first, "it has nothing to run; add run = \"COMMAND\""));
            }
        }
        for (setting, TakenKey { context, key, from }) in taken {
            let own_setting = format!("workbench.keys.{}.{}", context.name(), from.name);
            if settings.keymap.keys(context, from.action).is_empty()
                && config.workbench.iter().all(|other| other.name != own_setting)
            {
                let cause = format!("{key} was the key of {0}; give {0} another, or []", from.name);
                settings.warnings.push(about(setting, &cause));
            }
        }
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            settings.theme.drop_colors();
        }
        Ok(settings)
    }

    /// Changes one setting. `name` must be normalized, and start with `workbench.`.
    pub fn set(&mut self, name: &str, values: &[String]) -> Result<Vec<TakenKey>, String> {
        let one = || match values {
            [only] => Ok(only.as_str()),
            _ => Err("it takes one value".to_owned()),
        };
        match name.split('.').collect::<Vec<_>>()[1..] {
            ["prefix"] => {
                self.prefix = Some(key(one()?)?)
                    .filter(|key| !key.text().is_some_and(char::is_alphanumeric))
                    .ok_or("a letter or digit needs Ctrl- or Alt- before it")?;
            }
            ["sidebar_width"] => {
                let width =
                    one()?.trim().parse().ok().filter(|width| matches!(width, 0 | 16..=100));
                self.sidebar_width = width.ok_or("it takes 0, or a whole number from 16 to 100")?;
            }
            ["mouse"] => self.takes_mouse = ttypool_config::boolean(one()?)?,
            ["alert"] => {
                let alerts = [
                    ("bell", Alert::Bell),
                    ("osc9", Alert::Osc9),
                    ("osc777", Alert::Osc777),
                    ("none", Alert::None),
                ];
                self.alert = choose("alert", one()?, alerts)?;
            }
            ["glyphs"] => {
                self.glyphs = choose(
                    "set of glyphs",
                    one()?,
                    [("plain", &theme::PLAIN), ("nerd", &theme::NERD)],
                )?
            }
            ["copy_keys"] => {
                let styles: [(_, &[_]); 2] =
                    [("vi", &[KeyContext::Copy]), ("emacs", &[KeyContext::CopyEmacs])];
                self.copy_contexts = choose("set of keys", one()?, styles)?;
            }
            ["copy_command"] => one()?.trim().clone_into(&mut self.copy_command),
            ["commands", name, part] => {
                let index = self.own_command_index(name);
                let command = (Action::Run(index), name);
                match part {
                    "run" => one()?.trim().clone_into(&mut self.own_commands[index].run),
                    "in" => self.own_commands[index].place = Place::named(one()?)?,
                    "key" => return self.bind(KeyContext::Prefix, command, values),
                    "direct" => return self.bind(KeyContext::Direct, command, values),
                    _ => {
                        return Err("unknown key; a command has run, in, key and direct".to_owned());
                    }
                }
            }
            ["commands", ..] => {
                return Err("write it as [workbench.commands.NAME], with run and key".to_owned());
            }
            ["colors" | "colours", part] => {
                let slots = self.theme.slots().map(|(name, _, style)| (name, style));
                *choose("part", part, slots)? = theme::parse_style(one()?)?;
            }
            ["keys", context, command] => {
                let context = choose(
                    "table of keys",
                    context,
                    KeyContext::ALL.map(|(context, name, _)| (name, context)),
                )?;
                let command = choose("command", command, context.commands().map(|c| (c.name, c)))?;
                return self.bind(context, (command.action, command.name), values);
            }
            ["keys", ..] => {
                return Err("put it in a table of keys, such as [workbench.keys.prefix]".to_owned());
            }
            _ => {
                let names =
                    SIMPLE.map(|(name, ..)| name.trim_start_matches("workbench.")).join(", ");
                return Err(format!(
                    "unknown key; [workbench] has {names}, colors, keys and commands"
                ));
            }
        }
        Ok(Vec::new())
    }

    fn bind(
        &mut self,
        context: KeyContext,
        command: (Action, &str),
        names: &[String],
    ) -> Result<Vec<TakenKey>, String> {
        let named = names.iter().filter(|name| !name.is_empty());
        let keys = named.map(|name| key(name)).collect::<Result<Vec<_>, _>>()?;
        let taken = self.keymap.bind(context, command, &keys)?;
        Ok(taken.into_iter().map(|(key, from)| TakenKey { context, key, from }).collect())
    }

    /// Returns the position of one of the person's commands, which is added if it is new.
    fn own_command_index(&mut self, name: &str) -> usize {
        self.own_commands.iter().position(|own| own.name == name).unwrap_or_else(|| {
            let name = name.to_owned();
            self.own_commands.push(OwnCommand { name, run: String::new(), place: Place::Popup });
            self.own_commands.len() - 1
        })
    }

    /// Returns a context's commands with their descriptions, starting with the person's own.
    pub(crate) fn commands(&self, context: KeyContext) -> Vec<(Action, &str, String)> {
        let has_own = matches!(context, KeyContext::Prefix | KeyContext::Direct);
        let own = self.own_commands.iter().enumerate().filter(|_| has_own);
        let own =
            own.map(|(index, own)| (Action::Run(index), &*own.name, format!("Run {}", own.run)));
        own.chain(context.commands().map(|c| (c.action, c.name, c.about.to_owned()))).collect()
    }

    /// Returns the number that the first tab is shown with, which is that of its key.
    pub(crate) fn first_tab_number(&self) -> usize {
        let zero = self.keymap.action(&[KeyContext::Prefix], Key::char('0', 0));
        usize::from(zero != Some(Action::Nth(0)))
    }

    /// Returns a setting's current value as it would be written, or `None` for an unknown name.
    pub fn written(config: &Config, name: &str) -> Option<String> {
        let own = config.workbench.iter().rfind(|setting| setting.name == name);
        let default = || match name.split('.').collect::<Vec<_>>()[1..] {
            ["colors", part] => {
                Theme::default().slots().iter().find(|slot| slot.0 == part).map(|slot| slot.1)
            }
            ["keys", context, command] => {
                let (context, ..) = KeyContext::ALL.into_iter().find(|each| each.1 == context)?;
                let command = context.commands().find(|each| each.name == command)?;
                Some(command.default_keys(context))
            }
            _ => SIMPLE.iter().find(|simple| simple.0 == name).map(|simple| simple.1),
        };
        own.map(|setting| setting.values.join(" ")).or_else(|| default().map(str::to_owned))
    }
}
