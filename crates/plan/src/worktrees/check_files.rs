//! Which of the files that some work has changed are run by its checks. A check that the work has
//! rewritten proves less, so the person is shown them.

use std::collections::HashSet;
use std::path::Path;

/// Programs, with the files that tell them what to run.
#[rustfmt::skip]
const RUNNERS: &[(&[&str], &[&str])] = &[
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"]),
    (&["npm", "npx", "pnpm", "yarn", "bun"], &["package.json"]),
    (&["deno"], &["deno.json", "deno.jsonc"]),
    (&["cargo"], &["Cargo.toml", "build.rs", ".cargo/config.toml"]),
    (&["pytest", "tox", "nox"], &["conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py"]),
    (&["mvn", "mvnw"], &["pom.xml"]),
    (&["gradle", "gradlew"], &["build.gradle", "build.gradle.kts"]),
    (&["rake"], &["Rakefile"]),
];
/// These files say what the checks are.
const SETTINGS: [&str; 2] = [".ttypool/config.toml", ".ttypool/epics.jsonl"];

pub(super) struct Change {
    /// This starts at the project's root.
    pub path: String,
    pub is_new: bool,
    pub is_executable: bool,
}

impl Change {
    /// Reads the output of `git diff-tree -r -z --no-renames`.
    pub fn parse_all(output: &str) -> Vec<Self> {
        let fields: Vec<_> = output.split('\0').collect();
        let change = |pair: &[&str]| Self {
            path: pair[1].to_owned(),
            is_new: pair[0].ends_with('A'),
            is_executable: pair[0].split(' ').take(2).any(|mode| mode.ends_with("755")),
        };
        fields.chunks_exact(2).map(change).collect()
    }

    fn is_script(&self) -> bool {
        self.is_executable || self.path.ends_with(".sh")
    }

    fn is_test(&self) -> bool {
        let is_sign = |word: &str| ["test", "tests", "spec", "specs"].contains(&word);
        self.path.to_lowercase().split(['/', '.', '_', '-']).any(is_sign)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "'\"`;&|()<>=,@".contains(c));
    words
        .map(|word| word.trim_start_matches("./").trim_end_matches('/'))
        .filter(|word| !word.is_empty())
}

/// Picks the changed files that `checks` run. `read` gives a file of the project as it will be. New
/// tests are not counted, since they take nothing from the old ones.
pub(super) fn changed_check_files(
    checks: &[String],
    changes: &[Change],
    read: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    if checks.is_empty() {
        return Vec::new();
    }
    let named: HashSet<_> = checks.iter().flat_map(|check| words(check)).collect();
    let is_run = |programs: &[&str]| {
        named.iter().any(|word| programs.iter().any(|it| Path::new(word).ends_with(it)))
    };
    let of_runners: Vec<_> = RUNNERS
        .iter()
        .filter(|(programs, _)| is_run(programs))
        .flat_map(|(_, files)| *files)
        .collect();
    let texts: Vec<_> =
        named.iter().chain(of_runners.iter().copied()).filter_map(|path| read(path)).collect();
    let named_within: HashSet<_> = texts.iter().flat_map(|text| words(text)).collect();
    let counts = |change: &&Change| {
        let path = change.path.as_str();
        let is_called = change.is_script() && (named.contains(path) || named_within.contains(path));
        let is_used = named.contains(path) || change.is_test();
        is_called
            || (is_used && !change.is_new)
            || SETTINGS.contains(&path)
            || of_runners.iter().any(|file| Path::new(path).ends_with(file))
    };
    changes.iter().filter(counts).map(|change| change.path.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_their_settings_and_old_tests_count_and_other_work_does_not() {
        let changes = Change::parse_all(
            ":100755 100755 a b M\0ci/run\0:100644 100644 a b M\0ci/lint.sh\0:100644 100644 a b M\0Makefile\0\
             :100644 000000 a b D\0src/cart.test.js\0:000000 100644 a b A\0src/new.test.js\0\
             :100644 100644 a b M\0src/latest.js\0:100644 100644 a b M\0deploy.sh\0",
        );
        let read =
            |path: &str| (path == "ci/run").then(|| "sh ./ci/lint.sh src/latest.js".to_owned());
        let found = |check: &str| changed_check_files(&[check.to_owned()], &changes, read);
        assert_eq!(found("CI=1 './ci/run'&&true"), ["ci/run", "ci/lint.sh", "src/cart.test.js"]);
        assert_eq!(found("/usr/bin/make check"), ["Makefile", "src/cart.test.js"]);
        assert_eq!(changed_check_files(&[], &changes, read), [""; 0]);
    }
}
