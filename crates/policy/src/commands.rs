//! Judging each command of a line.

use ttypool_config::policy::{Rule, matcher};
use ttypool_protocol::policy::{Decision, Ruling};
use ttypool_protocol::text::brief;

use crate::{is_exact, judge, ruling, syntax};

/// These run a command, or code, that is among their arguments or in their input. With those of bash's
/// own that take a variable's name, an index such as `a[$(x)]` is enough.
const RUNS_OTHERS: &str = ". [ alias awk bash bind builtin busybox chroot chrt command compgen complete \
    coproc dash declare doas enable env eval exec export fc fish flock gawk getopts hash ionice jobs ksh let \
    local mapfile nice nohup nsenter parallel printf read readarray readonly script sed set setsid sh shopt \
    source ssh stdbuf strace su sudo taskset test time timeout trap typeset unset unshare wait watch xargs zsh";
/// Well-known programs take a command to run after these.
const RUNNING_OPTIONS: &str = "-exec -execdir -ok -okdir --checkpoint-action --compress-program --config \
    --config-env --exec --exec-path --ext-diff --open-files-in-pager --pre --receive-pack --rsh --to-command \
    --upload-pack --use-compress-program";
const CHANGES_DIRECTORY: [&str; 3] = ["cd", "pushd", "popd"];
const MAX_SHOWN_CHARS: usize = 80;

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn runs_others(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let is_in = |list: &str, word: &str| list.split(' ').any(|own| own == word);
    let takes_command =
        |word: &String| is_in(RUNNING_OPTIONS, word.split('=').next().unwrap_or(word));
    let sets_git_config =
        file_name(program) == "git" && arguments.first().is_some_and(|own| own.starts_with('-'));
    is_in(RUNS_OTHERS, file_name(program)) || sets_git_config || arguments.iter().any(takes_command)
}

/// Each glob matches one word, but a lone `*` matches any number of them.
fn matches(globs: &[String], words: &[impl AsRef<str>]) -> bool {
    // The globs so far can have matched this many words.
    let mut reached = vec![false; words.len() + 1];
    reached[0] = true;
    for glob in globs {
        let Some(first) = reached.iter().position(|is| *is) else { return false };
        if glob == "*" {
            reached[first..].fill(true);
            continue;
        }
        // Compiling a glob takes far longer than all else, and most are plain words.
        let compiled = glob.contains(['*', '?', '[', '{', '\\']).then(|| matcher(glob, false));
        let Ok(compiled) = compiled.transpose() else { return false };
        let is_match =
            |word: &str| compiled.as_ref().map_or(glob == word, |own| own.is_match(word));
        for (index, word) in words.iter().enumerate().rev() {
            reached[index + 1] = reached[index] && is_match(word.as_ref());
        }
        reached[0] = false;
    }
    reached[words.len()]
}

/// A rule that holds something back fits more widely: under any path, and behind a program like `sudo`.
fn fits(rule: &Rule, words: &[String]) -> bool {
    let Some(globs) = &rule.command else { return rule.path.is_none() };
    let fits_as_written = matches(globs, words);
    if fits_as_written || rule.decision == Decision::Allow {
        return fits_as_written;
    }
    if runs_others(words) {
        let names = Vec::from_iter(words.iter().flat_map(|word| word.split(' ')).map(file_name));
        let behind = [&["*".to_owned()], &globs[..]].concat();
        return matches(&behind, words) || matches(&behind, &names);
    }
    let mut words = Vec::from_iter(words.iter().map(String::as_str));
    words[0] = file_name(words[0]);
    matches(globs, &words)
}

pub fn judge_each(rules: &[&Rule], line: &str) -> Vec<Ruling> {
    let Some(commands) = syntax::commands(line) else {
        let words_of = |part: &str| {
            let words = part.split_whitespace().skip_while(|word| word.contains('='));
            Some(Vec::from_iter(words.map(str::to_owned))).filter(|words| !words.is_empty())
        };
        let parts =
            Vec::from_iter(line.split([';', '&', '|', '(', ')', '`', '\n']).filter_map(words_of));
        let denies = |rule: &&Rule| {
            rule.decision == Decision::Deny && parts.iter().any(|words| fits(rule, words))
        };
        let why = "it is not only plain commands, so its text does not settle what it runs";
        return vec![match rules.iter().copied().find(denies) {
            Some(rule) => judge("the line", [rule].into_iter(), |_| None),
            None => ruling(Decision::Ask, why),
        }];
    };
    let mut has_moved = false;
    let judge_one = |words: &Vec<String>| {
        let is_elsewhere = has_moved && words[0].contains('/') && !words[0].starts_with('/');
        has_moved |= CHANGES_DIRECTORY.contains(&words[0].as_str());
        let is_whole = |globs: &Vec<String>| {
            globs.len() == words.len()
                && globs.iter().zip(words).all(|(glob, word)| is_exact(glob, word))
        };
        let doubt = |rule: &Rule| match rule.command.as_ref().is_some_and(is_whole) {
            _ if is_elsewhere => Some("is another program after a change of directory"),
            false if runs_others(words) => Some("may run another program"),
            _ => None,
        };
        let subject = format!("`{}`", brief(&words.join(" "), MAX_SHOWN_CHARS));
        judge(&subject, rules.iter().copied().filter(|rule| fits(rule, words)), doubt)
    };
    commands.iter().map(judge_one).collect()
}
