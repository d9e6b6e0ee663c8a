//! The commands for which "always" covers more than one exact line, and their harmless options.
//! An option is listed only if it writes no file, runs no other program, and reads no file that
//! its command does not name. So `grep -r`, which would read ignored files, is not.

pub struct Program {
    pub prefixes: &'static [&'static str],
    /// Options of one letter, which may be joined and be followed by a number.
    letters: &'static str,
    /// Longer options, separated by spaces. Each may be followed by `=VALUE`.
    options: &'static str,
}

const fn program(
    prefixes: &'static [&'static str],
    letters: &'static str,
    options: &'static str,
) -> Program {
    Program { prefixes, letters, options }
}

#[rustfmt::skip]
const PROGRAMS: [Program; 15] = [
    program(&["cd", "pwd", "echo", "npm test", "pnpm test", "yarn test"], "", ""),
    program(&["ls"], "AaCdFhilRrSt", "--all --color"),
    program(&["wc"], "clmwL", "--bytes --chars --lines --words"),
    program(&["head", "tail"], "cnqv", "--bytes --lines"),
    program(&["grep"], "ABCEFHPLcehilmnoqsvwx", "--color --count --ignore-case --line-number"),
    program(&["git status"], "bsuv", "--branch --porcelain --short --untracked-files"),
    program(&["git diff", "git log", "git show"], "GMSUbnpsw",
        "--all --author --cached --check --color --date --decorate --follow --format --graph --grep --max-count \
         --name-only --name-status --no-color --no-merges --numstat --oneline --patch --pretty --reverse \
         --shortstat --since --staged --stat --unified --until --word-diff"),
    program(&["git grep"], "ABCEFIPLcehilnovw", "--cached --count --ignore-case --line-number --name-only"),
    program(&["git add"], "Auv", "--all --update"),
    program(&["git commit"], "amq", "--all --message --quiet"),
    program(&["cargo bench", "cargo build", "cargo check", "cargo clippy", "cargo doc", "cargo fmt", "cargo test"], "Djpqv",
        "--all --all-features --all-targets --bin --bins --check --doc --exact --example --examples --features \
         --lib --locked --message-format --no-deps --no-default-features --no-fail-fast --no-run --nocapture \
         --offline --package --quiet --release --test --test-threads --tests --verbose --workspace"),
    program(&["go build", "go test", "go vet"], "v", "-count -cover -race -run -short -timeout"),
    program(&["dotnet build", "dotnet test"], "v", "--filter --no-build --no-restore --verbosity"),
    program(&["pytest"], "kmqsvx", "--durations --ff --lf --maxfail --quiet --tb --verbose"),
    program(&["tsc"], "", "--noEmit --pretty --strict"),
];

/// Returns the known prefix that `words` start with, and its program.
pub fn find(words: &[String]) -> Option<(&'static str, &'static Program)> {
    let starts = |prefix: &&&str| {
        let length = prefix.split(' ').count();
        words.get(..length).is_some_and(|start| start.iter().eq(prefix.split(' ')))
    };
    PROGRAMS.iter().find_map(|program| Some((*program.prefixes.iter().find(starts)?, program)))
}

impl Program {
    /// `option` starts with a dash, and has no `=VALUE`.
    pub fn is_harmless(&self, option: &str) -> bool {
        let is_letters = option.strip_prefix('-').is_some_and(|joined| {
            let mut letters = joined.trim_end_matches(|c: char| c.is_ascii_digit()).chars();
            !joined.is_empty() && letters.all(|letter| self.letters.contains(letter))
        });
        is_letters || option == "--" || self.options.split_whitespace().any(|own| own == option)
    }
}
