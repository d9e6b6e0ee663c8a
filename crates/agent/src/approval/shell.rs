//! Decides which rules allow a command line. A prefix allows its program's harmless options, on
//! files that the agent could read unasked. Any other line needs a rule with its exact text.

use std::path::{Path, PathBuf};

use ttypool_policy::syntax;

use super::programs;

/// Each `cd` may fail, so each doubles the directories that a later command may run in.
const MAX_DIRECTORIES: usize = 16;

/// Where a line would run.
pub struct CommandLocation<'a> {
    pub directory: &'a Path,
    /// Whether a path may be read with no approval.
    pub is_readable: &'a dyn Fn(&Path) -> bool,
}

/// Returns the rule that allows exactly `line`. A line that ends in `:*` gets a space after it, so
/// that it is not read as a prefix.
pub fn exact_rule(line: &str) -> String {
    let line = line.trim_matches([' ', '\n']);
    format!("Bash({line}{})", if line.ends_with(":*") { " " } else { "" })
}

/// Returns the rules by prefix that would allow `line`, if there are any.
pub fn prefix_rules(line: &str, location: &CommandLocation) -> Option<Vec<String>> {
    let mut rules = Vec::new();
    for words in syntax::commands(line)? {
        let rule = format!("Bash({}:*)", programs::find(&words)?.0);
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    allows(&rules, line, location).then_some(rules)
}

pub fn allows(rules: &[String], line: &str, location: &CommandLocation) -> bool {
    rules.contains(&exact_rule(line)) || prefixes_allow(rules, line, location)
}

fn prefixes_allow(rules: &[String], line: &str, location: &CommandLocation) -> bool {
    let Some(commands) = syntax::commands(line) else { return false };
    let prefix = |rule: &String| shlex::split(rule.strip_prefix("Bash(")?.strip_suffix(":*)")?);
    let prefixes: Vec<_> =
        rules.iter().filter_map(prefix).filter(|words| !words.is_empty()).collect();
    let mut directories = vec![location.directory.to_owned()];
    for words in commands {
        let matching = prefixes.iter().filter(|prefix| words.starts_with(prefix));
        let Some(length) = matching.map(Vec::len).max() else { return false };
        let is_readable = |word: &str| {
            directories.iter().all(|directory| (location.is_readable)(&directory.join(word)))
        };
        let program = programs::find(&words).map(|(_, program)| program);
        let is_allowed = |word: &String| {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            if word.starts_with('-') {
                program.is_some_and(|program| program.is_harmless(name)) && is_readable(value)
            } else {
                // Some programs take more arguments from the file of an `@FILE`.
                !word.starts_with('@') && is_readable(word) && is_readable(value)
            }
        };
        if words[0] != "echo" && !words[length..].iter().all(is_allowed) {
            return false;
        }
        if words[0] == "cd" && !follow_cd(&words[1..], &mut directories) {
            return false;
        }
    }
    true
}

/// Adds the directories that a `cd` may lead to. Returns false if they are not certain: `cd` alone
/// goes home, and the shell takes `..` back through a link, which the file system does not.
fn follow_cd(arguments: &[String], directories: &mut Vec<PathBuf>) -> bool {
    let [to] = arguments else { return false };
    let reached: Vec<_> = directories.iter().map(|directory| directory.join(to)).collect();
    directories.extend(reached);
    !to.starts_with('-') && !to.contains("..") && directories.len() <= MAX_DIRECTORIES
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The project is `/p`, and its `secret` and `sub/key` are ignored.
    fn location() -> CommandLocation<'static> {
        fn is_readable(path: &Path) -> bool {
            path.starts_with("/p")
                && !path.iter().any(|part| part == "..")
                && !["/p/secret", "/p/sub/key"].map(Path::new).contains(&path)
        }
        CommandLocation { directory: Path::new("/p"), is_readable: &is_readable }
    }

    fn always(line: &str) -> Vec<String> {
        prefix_rules(line, &location()).unwrap_or_else(|| vec![exact_rule(line)])
    }

    #[test]
    fn a_prefix_allows_harmless_options_on_the_projects_files() {
        let rules = always("cargo test -q 2>&1 | tail -3; cd sub && git diff; echo ---");
        let prefixes = ["cargo test", "tail", "cd", "git diff", "echo"];
        assert_eq!(rules, prefixes.map(|prefix| format!("Bash({prefix}:*)")));
        for line in [
            "cargo  test 'a; b' --release -- --nocapture && tail -n5 key >/dev/null",
            "cd /p/sub; git diff --stat -U2 HEAD~1 main..next -- src",
        ] {
            assert!(allows(&rules, line, &location()), "{line}");
        }
    }

    #[test]
    fn a_prefix_allows_nothing_else() {
        #[rustfmt::skip]
        let cases: [(&str, &[&str]); 9] = [
            ("git diff", &["git diff --output=f", "git diff --out f", "git diff --ext-diff", "git diff /etc/a b", "git difftool"]),
            ("git grep a", &["git grep -O sh a", "git grep -nOsh a", "git grep --no-index a", "git grep -f secret"]),
            ("head a", &["head ~/.ssh/id", "head /etc/a", "head ../a", "head secret", "head sec*", "head a; x", "head a | x"]),
            ("grep a b", &["grep -r a", "grep -rn a .", "grep --file=secret b"]),
            ("cd a; head a", &["cd; head a", "cd -; head a", "cd sub; head key", "cd /; head a", "cd --; head a"]),
            ("cargo test", &["cargo test --config x", "cargo test --manifest-path=a", "A=1 cargo test", "cargo tests"]),
            ("git checkout main", &["git checkout .", "git checkout -f main"]),
            ("make test", &["make test clean"]),
            ("rm a:*", &["rm a b"]),
        ];
        for (shown, others) in cases {
            let rules = always(shown);
            assert!(allows(&rules, shown, &location()), "{shown}");
            for line in others {
                assert!(!allows(&rules, line, &location()), "{shown} allows {line}");
                assert!(allows(&always(line), line, &location()), "{line}");
            }
        }
    }

    #[test]
    fn a_prefix_written_by_hand_allows_its_own_options_and_no_other() {
        let rules = ["Bash(rm -f:*)".to_owned()];
        assert!(allows(&rules, "rm -f a b", &location()));
        assert!(!allows(&rules, "rm -f -r a", &location()));
        assert!(!allows(&rules, "rm -f ../a", &location()));
    }
}
