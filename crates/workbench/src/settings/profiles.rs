//! The ready-made `[workbench]` tables that come with ttypool.

use std::path::{Path, PathBuf};

use ttypool_config::workbench::SECTION;
use ttypool_protocol::{Error, Result};

use super::Settings;

/// A ready-made set of colours and keys.
pub struct Profile {
    /// The name by which the user chooses it.
    pub name: &'static str,
    /// One line for the list of profiles.
    pub description: &'static str,
    text: &'static str,
}

/// Every profile.
pub const ALL: [Profile; 3] = [
    Profile {
        name: "default",
        description: "Your terminal's own colours, light or dark, with any font",
        text: "",
    },
    Profile {
        name: "candy",
        description: "Colourful, for a dark terminal with a Nerd Font",
        text: include_str!("../../profiles/candy.toml"),
    },
    Profile {
        name: "tmux",
        description: "Ctrl-B, tmux's keys, and a green bar",
        text: include_str!("../../profiles/tmux.toml"),
    },
];

/// Replaces `[workbench]` in the config with a profile, but keeps the user's own commands. If the
/// file existed, this returns the path of its backup.
pub fn apply(name: &str, config: &Path) -> Result<Option<PathBuf>> {
    let profile = ALL
        .iter()
        .find(|profile| profile.name.eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| {
            Error::usage(format!("there is no profile {name:?}"))
                .hint(format!("the profiles are {}", ALL.map(|profile| profile.name).join(", ")))
        })?;
    let copy = config.exists().then(|| ttypool_config::keep_copy(config)).transpose()?;
    ttypool_config::replace_section(config, SECTION, profile.text, &["commands", "copy_command"])?;
    Settings::load(config)
        .map_err(|error| error.hint("the profile is in the file; mend that line"))?;
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_profile_leaves_a_command_without_a_key_by_oversight() {
        for name in ["candy", "tmux"] {
            let path = format!("{}/profiles/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            assert_eq!(Settings::load(Path::new(&path)).unwrap().warnings, [""; 0]);
        }
    }
}
