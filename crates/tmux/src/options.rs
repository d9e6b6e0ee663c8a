//! The options that may be set. Only `remain-on-exit` has an effect.

use std::collections::BTreeMap;

use crate::Result;

/// This option decides whether a pane stays after its program has ended.
pub const REMAIN_ON_EXIT: &str = "remain-on-exit";

/// The options that are set on one server, window or pane, by name.
pub type Options = BTreeMap<String, String>;

/// Each option comes with its default. All but the first are kept and shown, and change nothing
/// here.
const KNOWN: [(&str, &str); 21] = [
    (REMAIN_ON_EXIT, "off"),
    ("aggressive-resize", "off"),
    ("allow-passthrough", "off"),
    ("allow-rename", "off"),
    ("automatic-rename", "on"),
    ("escape-time", "500"),
    ("focus-events", "off"),
    ("history-limit", "2000"),
    ("main-pane-width", "80"),
    ("mouse", "off"),
    ("pane-active-border-style", "default"),
    ("pane-border-format", ""),
    ("pane-border-status", "off"),
    ("pane-border-style", "default"),
    ("set-titles", "off"),
    ("status", "on"),
    ("status-position", "bottom"),
    ("status-style", "bg=green,fg=black"),
    ("window-active-style", "default"),
    ("window-style", "default"),
    ("synchronize-panes", "off"),
];

/// Returns `None` for an option that the shim does not know.
pub fn default_of(name: &str) -> Option<&'static str> {
    KNOWN.iter().find(|(own, _)| *own == name).map(|(_, default)| *default)
}

/// Fails unless the shim knows the option, or it is the user's own, which starts with `@`.
pub fn check_name(name: &str) -> Result<()> {
    match name.starts_with('@') || default_of(name).is_some() {
        true => Ok(()),
        false => Err(format!("invalid option: {name} (ttypool's tmux shim does not support it)")),
    }
}

/// Fails for an unknown option, or for a value that the shim could not honour.
pub fn check(name: &str, value: &str) -> Result<()> {
    match name {
        REMAIN_ON_EXIT if !["on", "off", "failed"].contains(&value) => {
            Err(format!("unknown value: {value}"))
        }
        "synchronize-panes" if value != "off" => {
            Err(format!("ttypool's tmux shim does not support {name}"))
        }
        _ => check_name(name),
    }
}

/// Returns an option's value as a format shows it, which is 0 or 1 for a switch.
pub fn in_format(name: &str, value: &str) -> String {
    let has_more_values =
        name.starts_with('@') || ["status", "pane-border-status", REMAIN_ON_EXIT].contains(&name);
    match value {
        "on" | "off" if !has_more_values => u8::from(value == "on").to_string(),
        _ => value.to_owned(),
    }
}
