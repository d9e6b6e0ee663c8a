//! Judging a file that a tool would read or change.

use std::path::{Component, Path, PathBuf};

use ttypool_config::policy::{Rule, matcher};
use ttypool_config::typed::expand_home;
use ttypool_protocol::policy::{Decision, Ruling};

use crate::{Asker, is_exact, is_setting, judge, literal, ruling};

/// Returns where a path leads, also if its last parts are not there yet. It is `None` if that depends on
/// the agent, or on a link that leads nowhere.
fn real_path(asker: &Asker, given: &str) -> Option<PathBuf> {
    let path = asker.cwd.join(given);
    if given.starts_with('~') || path.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let existing = path.ancestors().find(|own| own.symlink_metadata().is_ok())?;
    let real = existing.canonicalize().ok()?;
    Some(real.components().chain(path.strip_prefix(existing).ok()?.components()).collect())
}

/// Returns the path as `glob` would name it: from the checkout's top, unless the glob is absolute.
fn as_named<'a>(asker: &Asker, glob: &Path, path: &'a Path) -> Option<&'a Path> {
    if glob.is_absolute() { Some(path) } else { path.strip_prefix(&asker.checkout).ok() }
}

fn glob_of(rule: &Rule) -> Option<PathBuf> {
    let glob = rule.path.as_ref()?.trim_start_matches("./");
    Some(expand_home(if glob.ends_with('/') { format!("{glob}**") } else { glob.to_owned() }))
}

fn fits(rule: &Rule, asker: &Asker, path: &Path) -> bool {
    let Some(glob) = glob_of(rule) else { return rule.command.is_none() };
    let compiled = matcher(&glob.to_string_lossy(), true).ok();
    let Some((glob, path)) = compiled.zip(as_named(asker, &glob, path)) else { return false };
    if rule.decision == Decision::Allow {
        return glob.is_match(path);
    }
    // A rule that holds something back fits as in a .gitignore: below a directory, and by any name.
    path.ancestors().any(|own| glob.is_match(own)) || path.iter().any(|name| glob.is_match(name))
}

pub fn judge_one(rules: &[&Rule], asker: &Asker, given: &str) -> Ruling {
    let Some(real) = real_path(asker, given) else {
        return ruling(Decision::Ask, format!("it is not sure which file {given} is"));
    };
    let written = asker.cwd.join(given);
    // A rule that holds something back also fits a link by its own name.
    let fitting = rules.iter().copied().filter(|rule| {
        fits(rule, asker, &real)
            || (rule.decision != Decision::Allow && fits(rule, asker, &written))
    });
    let inside = real.strip_prefix(&asker.checkout).ok();
    let names_it = |glob: PathBuf| {
        as_named(asker, &glob, &real)
            .is_some_and(|path| is_exact(&glob.to_string_lossy(), &path.to_string_lossy()))
    };
    let doubt = |rule: &Rule| match () {
        () if real == asker.config => Some("has the rules themselves"),
        () if glob_of(rule).is_some_and(names_it) => None,
        () if inside.unwrap_or(&real).iter().any(is_setting) => {
            Some("holds settings of git, an agent or an editor")
        }
        () if rule.path.is_none() && inside.is_none() => Some("is outside the checkout"),
        () => None,
    };
    judge(&inside.unwrap_or(&real).to_string_lossy(), fitting, doubt)
}

/// Returns the glob for just this file, which in the checkout also fits the same file of a worktree.
pub fn exact_glob(asker: &Asker, given: &str) -> Option<String> {
    let real = real_path(asker, given)?;
    Some(literal(real.strip_prefix(&asker.checkout).unwrap_or(&real).to_str()?))
}
