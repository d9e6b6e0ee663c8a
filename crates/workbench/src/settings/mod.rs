//! The settings under `[workbench]` in the config.

mod keymap;
pub mod profiles;
mod theme;

use std::path::Path;

use ttypool_config::workbench::Setting;
use ttypool_config::{Config, normalize};
use ttypool_protocol::{Code, Error, Result};
use ttypool_screen::keys::{CTRL, Key};

pub(crate) use self::keymap::Keymap;
pub(crate) use self::theme::{Glyphs, Theme};
use crate::commands::KeyContext;

/// The settings other than colours and keys, each as its name, default and description.
pub const SIMPLE: [(&str, &str, &str); 5] = [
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
        }
    }
}

fn key(name: &str) -> Result<Key, String> {
    let name = if name == " " { name } else { name.trim() };
    name.parse().map_err(|error: Error| format!("{}; {}", error.message, error.hint))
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
        for Setting { name, values, origin } in &config.workbench {
            let refuse = |cause| Error::new(Code::Config, format!("{origin}: {name}: {cause}"));
            settings.set(name, values).map_err(refuse)?;
        }
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            settings.theme.drop_colors();
        }
        Ok(settings)
    }

    /// Changes one setting. `name` must be normalized, and start with `workbench.`.
    pub fn set(&mut self, name: &str, values: &[String]) -> Result<(), String> {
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
                let named = values.iter().filter(|name| !name.is_empty());
                self.keymap.bind(
                    context,
                    command,
                    &named.map(|name| key(name)).collect::<Result<Vec<_>, _>>()?,
                )?;
            }
            ["keys", ..] => {
                return Err("put it in a table of keys, such as [workbench.keys.prefix]".to_owned());
            }
            _ => {
                let names =
                    SIMPLE.map(|(name, ..)| name.trim_start_matches("workbench.")).join(", ");
                return Err(format!("unknown key; [workbench] has {names}, colors and keys"));
            }
        }
        Ok(())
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
                Some(if context == KeyContext::Direct { "" } else { command.keys })
            }
            _ => SIMPLE.iter().find(|simple| simple.0 == name).map(|simple| simple.1),
        };
        own.map(|setting| setting.values.join(" ")).or_else(|| default().map(str::to_owned))
    }
}
