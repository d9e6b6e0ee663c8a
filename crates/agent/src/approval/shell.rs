//! Which rules allow a command line. A prefix allows only a command whose every word can be read
//! without running anything, so whatever is not plainly understood here needs its exact text.

/// "Always" allows these with any arguments, and the next with any after the same subcommand.
const WHOLE_PROGRAMS: [&str; 10] =
    ["ls", "pwd", "echo", "wc", "head", "tail", "grep", "cd", "pytest", "tsc"];
const WITH_SUBCOMMANDS: [&str; 10] =
    ["git", "cargo", "go", "npm", "pnpm", "yarn", "make", "just", "mvn", "dotnet"];
/// These run whatever follows them.
const OPEN_SUBCOMMANDS: [&str; 6] = ["run", "exec", "x", "dlx", "config", "submodule"];
const HARMLESS_REDIRECTIONS: [&str; 4] = ["2>&1", "2>/dev/null", ">/dev/null", "> /dev/null"];

/// The words of each simple command. `None` for a substitution, a redirection and the like.
fn commands(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut all, mut current, mut quote) = (Vec::new(), String::new(), None);
    let mut rest = line;
    while let Some(character) = rest.chars().next() {
        let is_word = |text: &&&str| {
            rest.strip_prefix(**text)
                .is_some_and(|after| after.is_empty() || after.starts_with([' ', ';', '|', '\n']))
        };
        if quote.is_none()
            && current.ends_with(' ')
            && let Some(text) = HARMLESS_REDIRECTIONS.iter().find(is_word)
        {
            rest = &rest[text.len()..];
            continue;
        }
        rest = &rest[character.len_utf8()..];
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`' | '\\') | (None, '<' | '>' | '(' | ')' | '{' | '}' | '#' | '\r') => {
                return None;
            }
            (None, '\'' | '"') => quote = Some(character),
            (None, ';' | '&' | '|' | '\n') => {
                all.push(shlex::split(&std::mem::take(&mut current))?);
                continue;
            }
            _ => {}
        }
        current.push(character);
    }
    all.push(shlex::split(&current)?);
    all.retain(|words| !words.is_empty());
    Some(all).filter(|all| !all.is_empty())
}

fn prefix_of(words: &[String]) -> Option<String> {
    let is_subcommand = |word: &str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || c == '-')
            && !OPEN_SUBCOMMANDS.contains(&word)
    };
    match words {
        [program, ..] if WHOLE_PROGRAMS.contains(&&**program) => Some(program.clone()),
        [program, word, ..] if WITH_SUBCOMMANDS.contains(&&**program) && is_subcommand(word) => {
            Some(format!("{program} {word}"))
        }
        _ => None,
    }
}

/// The space keeps a line that ends in `:*` from being read as a prefix.
fn exact_rule(line: &str) -> String {
    let line = line.trim();
    format!("Bash({line}{})", if line.ends_with(":*") { " " } else { "" })
}

/// What "always" remembers of `line`.
pub fn rules_for(line: &str) -> Vec<String> {
    let rule = |words: &Vec<String>| Some(format!("Bash({}:*)", prefix_of(words)?));
    let prefixes = commands(line).and_then(|all| all.iter().map(rule).collect());
    prefixes.unwrap_or_else(|| vec![exact_rule(line)])
}

pub fn allows(rules: &[String], line: &str) -> bool {
    let prefix = |rule: &String| shlex::split(rule.strip_prefix("Bash(")?.strip_suffix(":*)")?);
    let prefixes: Vec<_> =
        rules.iter().filter_map(prefix).filter(|words| !words.is_empty()).collect();
    let is_allowed = |words: &Vec<String>| prefixes.iter().any(|prefix| words.starts_with(prefix));
    rules.contains(&exact_rule(line))
        || commands(line).is_some_and(|all| all.iter().all(is_allowed))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;

    #[test]
    fn a_prefix_allows_nothing_that_follows_it() {
        let rules = rules_for("cargo test -q 2>&1 | tail -3");
        assert_eq!(rules, ["Bash(cargo test:*)", "Bash(tail:*)"]);
        for line in ["cargo test", "cargo  test 'a; b' && cargo test \"c|d\" >/dev/null"] {
            assert!(allows(&rules, line), "{line}");
        }
        for tail in [
            "; x",
            " && x",
            " || x",
            " | x",
            " & x",
            "\nx",
            " $(x)",
            " `x`",
            " \"$(x)\"",
            " > f",
            " <(x)",
            "s",
            " 2>&1x",
            " #'\nx #'",
            " \\'; x \\'",
        ] {
            assert!(!allows(&rules, &format!("cargo test{tail}")), "{tail}");
        }
        assert!(!allows(&rules, "A=1 cargo test"));
        assert!(!allows(&rules_for("rm a"), "rm a b"));
        assert!(!allows(&rules_for("rm a:*"), "rm a b"));
    }

    /// The shell itself is the judge. With no PATH, `x` and `ok` are all that can be run.
    #[test]
    fn bash_runs_only_the_allowed_program_in_a_line_that_is_allowed() {
        let config =
            ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 600, ..Default::default() };
        let lines = r#"ok ( |ok |x|;|&&|\||\n|'|"|\\|#|\$\(|\)|`|2>&1){0,8}"#;
        let judged = TestRunner::new(config).run(&lines, |line| {
            prop_assert!(allows(&rules_for(&line), &line));
            if allows(&["Bash(ok:*)".to_owned()], &line) {
                let script =
                    format!("PATH=; exec 3>&1; ok() {{ :; }}; x() {{ echo ran >&3; }}\n{line}");
                let ran =
                    std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
                prop_assert_eq!(ran.stdout, b"");
            }
            Ok(())
        });
        judged.unwrap();
    }
}
