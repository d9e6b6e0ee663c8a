//! Tells whether a config file of git or Cargo holds a credential. Those programs do not start
//! without their config, so a confined command may read one that holds none.

use std::path::{Path, PathBuf};

const SECRET_KEYS: [&str; 7] =
    ["token", "pass", "secret", "extraheader", "apikey", "api-key", "api_key"];

/// A file that cannot be read as text counts as holding one.
pub fn may_be_in(file: &Path) -> bool {
    ttypool_config::read_text(file).map_or(true, |text| text.is_some_and(|text| are_in(&text)))
}

/// Looks through the configs in a git directory, and in those of its submodules and worktrees.
pub fn find_in_git(git_directory: &Path) -> Option<PathBuf> {
    let may_have_configs = |entry: &ignore::DirEntry| {
        let is_data =
            ["objects", "refs", "logs", "lfs"].iter().any(|own| entry.file_name() == *own);
        !(is_data && entry.path().with_file_name("HEAD").exists())
    };
    let mut walk = ignore::WalkBuilder::new(git_directory);
    let found = walk.standard_filters(false).filter_entry(may_have_configs).build().flatten();
    let configs = found.filter(|entry| {
        ["config", "config.worktree"].iter().any(|own| entry.file_name() == *own)
            && entry.file_type().is_some_and(|kind| kind.is_file())
    });
    configs.map(ignore::DirEntry::into_path).find(|file| may_be_in(file))
}

fn are_in(config: &str) -> bool {
    config.to_lowercase().lines().any(|line| {
        let after_scheme = line.split("https://").skip(1).chain(line.split("http://").skip(1));
        let has_user = after_scheme
            .filter_map(|url| url.split(['/', ' ']).next())
            .any(|host| host.contains('@'));
        // The last part is a value, such as the name of a branch.
        let mut keys = line.rsplit('=').skip(1);
        has_user || keys.any(|key| SECRET_KEYS.iter().any(|word| key.contains(word)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_found_in_an_address_or_under_its_name() {
        for line in [
            "url = https://me:abc@example.com/a",
            "[url \"https://abc@example.com\"]",
            "extraHeader = AUTHORIZATION: basic abc",
            "helper = \"!echo password=abc\"",
            "token = \"abc\"",
        ] {
            assert!(are_in(line), "{line}");
        }
        let plain = "email = a@b\nurl = git@example.com:a\nurl = https://example.com/@a\n\
            [branch \"fix-token\"]\nmerge = refs/heads/fix-token";
        assert!(!are_in(plain));
    }
}
