//! A command that edits a file of the user's changes only what it was asked to.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Pool, Ran};
use crate::text;

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn config_with(pool: &Pool, content: &str) -> PathBuf {
    fs::create_dir_all(&pool.home).unwrap();
    fs::write(pool.home.join("config.toml"), content).unwrap();
    pool.home.join("config.toml")
}

#[test]
fn a_config_keeps_its_comments_line_endings_mode_and_other_names() {
    let pool = Pool::new();
    let before = "# Mine\n[terminal]\r\n# Wide, for diffs\r\ncols = 200 # was 120\nrows = 50\r\n";
    let (config, other) = (config_with(&pool, before), pool.work.join("dotfiles.toml"));
    fs::hard_link(&config, &other).unwrap();
    fs::set_permissions(&config, PermissionsExt::from_mode(0o640)).unwrap();
    pool.ok("config unset epics.max_turns");
    assert_eq!(read(&config), before);
    pool.ok("config set terminal.rows 100");
    pool.ok("config unset terminal.cols");
    let after = "# Mine\n[terminal]\r\n# Wide, for diffs\r\n# was 120\nrows = 100\r\n";
    assert_eq!((read(&config), read(&other)), (after.to_owned(), after.to_owned()));
    assert_eq!(config.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_link_to_a_config_that_is_away_is_not_replaced() {
    let pool = Pool::new();
    let config = config_with(&pool, "");
    fs::remove_file(&config).unwrap();
    symlink(pool.work.join("not-mounted/config.toml"), &config).unwrap();
    assert!(pool.run("config set terminal.cols 88").exits(1).stderr.contains("a link to nothing"));
    assert!(config.is_symlink());
}

#[test]
fn a_config_that_is_read_only_is_not_replaced() {
    let pool = Pool::new();
    let config = config_with(&pool, "# Mine\n");
    fs::set_permissions(&config, PermissionsExt::from_mode(0o444)).unwrap();
    assert!(pool.run("config set terminal.cols 88").exits(1).stderr.contains("read-only"));
    assert_eq!(read(config), "# Mine\n");
}

#[test]
fn settings_that_are_set_at_once_are_all_kept() {
    let pool = Pool::new();
    let keys = ["terminal.cols", "terminal.rows", "epics.max_turns", "epics.max_sessions"];
    for _ in 0..10 {
        let config = config_with(&pool, "");
        for setter in keys.map(|key| pool.spawn(&format!("config set {key} 77"))) {
            Ran::of(setter).exits(0);
        }
        assert_eq!(read(config).matches("77").count(), keys.len());
    }
}

#[test]
fn hooks_of_the_users_own_outlast_ours_wherever_they_stand() {
    let pool = Pool::new();
    let path = PathBuf::from(text(&pool.json("hooks install codex")["path"]));
    let mut file: Value = serde_json::from_str(&read(&path)).unwrap();
    let (inside, alike) = (json!({"command": "say done"}), json!({"command": "db --adapter=pg"}));
    let groups = file["hooks"]["Stop"].as_array_mut().unwrap();
    groups[0]["hooks"].as_array_mut().unwrap().push(inside.clone());
    groups.push(json!({"hooks": [alike]}));
    fs::write(&path, file.to_string()).unwrap();
    pool.ok("hooks install codex");
    pool.ok("hooks uninstall codex");
    let left: Value = serde_json::from_str(&read(&path)).unwrap();
    assert_eq!(left, json!({"hooks": {"Stop": [{"hooks": [inside]}, {"hooks": [alike]}]}}));
}

#[test]
fn a_plugin_that_the_user_has_edited_is_kept_as_a_copy() {
    let pool = Pool::new();
    let path = PathBuf::from(text(&pool.json("hooks install opencode")["path"]));
    let edited = read(&path).replacen('\n', "\n// Mine\n", 1);
    for (number, verb) in [(1, "install"), (2, "uninstall")] {
        fs::write(&path, &edited).unwrap();
        let copy = path.with_added_extension(format!("{number}.bak"));
        let said = pool.run(&format!("hooks {verb} opencode")).exits(0).stderr;
        assert!(said.contains(copy.to_str().unwrap()), "{said}");
        assert_eq!(read(copy), edited);
    }
}

#[test]
fn a_services_file_that_the_user_has_edited_is_neither_overwritten_nor_lost() {
    let pool = Pool::new();
    ["systemctl", "loginctl"].into_iter().for_each(|program| pool.script(program, "exit 1"));
    let path = PathBuf::from(text(&pool.json("daemon install --manager systemd")["path"]));
    let edited = read(&path) + "# Mine\n";
    fs::write(&path, &edited).unwrap();
    assert!(pool.run("daemon install --manager systemd").exits(5).stderr.contains("edited"));
    assert_eq!(read(&path), edited);
    pool.ok("daemon uninstall --manager systemd");
    assert_eq!((path.exists(), read(path.with_added_extension("1.bak"))), (false, edited));
}

#[test]
fn a_bundled_skill_replaces_neither_a_file_in_another_encoding_nor_a_link_of_the_users() {
    let pool = Pool::new();
    let file = pool.work.join(".claude/skills/ttypool-session/SKILL.md");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, b"Caf\xe9\n").unwrap();
    pool.run("skill install ttypool-session").exits(5);
    assert_eq!(fs::read(&file).unwrap(), b"Caf\xe9\n");

    let link = pool.work.join(".agents/skills/ttypool-terminal");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink("../../not-mounted", &link).unwrap();
    pool.run("skill install ttypool-terminal").exits(5);
    assert_eq!(fs::read_link(link).unwrap(), Path::new("../../not-mounted"));
}
