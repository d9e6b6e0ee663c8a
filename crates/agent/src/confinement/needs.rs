//! Guesses from a line's words what it needs, so that the user is asked before it fails halfway,
//! and before it deletes. The kernel enforces the confinement, so a wrong guess grants nothing.

use super::Access;

/// These write files, in nearly every use.
const WRITERS: &str = "cargo chmod cmake cp dotnet go ln make mkdir mv ninja npm patch pnpm pytest \
    tee touch tsc yarn";
/// These need the network, the pool, more rights, or to see other processes or every variable.
const OUTSIDERS: &str = "apt apt-get brew curl dig docker gh kill killall kubectl lsof netstat pgrep \
    ping pkill printenv ps rsync scp ss ssh sudo systemctl top ttypool wget";
/// These destroy work that may not be committed. They count anywhere, as behind `xargs`.
const DELETERS: &str = "rm rmdir shred truncate unlink -delete";
/// These only look for their arguments, so `grep rm` deletes nothing.
const SEARCHERS: &str = "grep rg which";
/// These change the repository, discard work or need the network.
const OF_GIT: &str = "add am apply checkout cherry-pick clean clone commit fetch init merge mv pull \
    push rebase reset restore revert stash submodule switch worktree";
/// A package manager needs the network for these.
const OF_PACKAGES: &str = "add ci fetch get install publish update";
const PACKAGE_MANAGERS: &str = "cargo go npm pip pip3 pnpm uv yarn";
/// The command's own name comes after these.
const LEADERS: &str = "! { do elif else env if nice then time timeout until while xargs";
const SEPARATORS: [char; 7] = [';', '&', '|', '(', ')', '`', '\n'];

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

pub fn runs_git(line: &str) -> bool {
    without_quoted_text(line).split(SEPARATORS).any(|command| program_of(command) == "git")
}

/// Lists the unquoted words that may be paths, but for devices and the text of a here-document.
pub fn paths_in(line: &str) -> Vec<String> {
    let bare = without_quoted_text(line).replace("$HOME/", "~/");
    let commands = bare.split("<<").next().unwrap_or_default();
    let words =
        commands.split(|c: char| c.is_whitespace() || SEPARATORS.contains(&c) || "<>".contains(c));
    let is_path = |word: &&str| word.contains(['/', '.', '~']) && !word.starts_with("/dev/");
    words.filter(is_path).map(str::to_owned).collect()
}

/// `wanted` is what the model has asked for. The result is never less.
pub fn of_line(line: &str, wanted: Access) -> Access {
    let bare = without_quoted_text(line);
    let commands = bare.split(SEPARATORS);
    let most = commands.map(of_command).fold(wanted, Access::max);
    let is_to_file = |after: &str| {
        let target = after.trim_start();
        !target.is_empty() && !target.starts_with(['&', '(']) && !target.starts_with("/dev/")
    };
    let redirects = bare.split('>').skip(1).any(is_to_file) && !line.contains("TMPDIR");
    match if redirects { most.max(Access::Write) } else { most } {
        // The private files are replaced for such a command, and git would report that as a change.
        Access::Write if runs_git(line) => Access::Full,
        access => access,
    }
}

fn program_of(command: &str) -> &str {
    let is_before_name = |word: &str| {
        is_in(LEADERS, word) || word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
    };
    command.split_whitespace().find(|word| !is_before_name(word)).map_or("", file_name)
}

fn of_command(command: &str) -> Access {
    let words = Vec::from_iter(command.split_whitespace());
    let has_any = |list| words.iter().any(|word| is_in(list, file_name(word)));
    let program = program_of(command);
    let edits_in_place = program == "sed" && words.iter().any(|word| word.starts_with("-i"));
    // A program that the project has built can be read only with `write`.
    let is_own_program = words.first().is_some_and(|word| word.starts_with("./"));
    let lists_variables = words == ["env"];
    let only_looks = is_in(SEARCHERS, program) || (program == "git" && git_only_looks(&words));
    if only_looks {
        Access::Read
    } else if has_any(DELETERS)
        || lists_variables
        || is_in(OUTSIDERS, program)
        || (program == "git" && has_any(OF_GIT))
        || (is_in(PACKAGE_MANAGERS, program) && has_any(OF_PACKAGES))
    {
        Access::Full
    } else if is_in(WRITERS, program) || edits_in_place || is_own_program {
        Access::Write
    } else {
        Access::Read
    }
}

/// Whether the other words of a git command are only what it shows or looks for.
fn git_only_looks(words: &[&str]) -> bool {
    matches!(
        words,
        [_, "diff" | "grep" | "log" | "show", ..] | [_, "stash" | "worktree", "list" | "show", ..]
    )
}

/// Puts `_` in place of each quoted text and each escaped sign.
fn without_quoted_text(line: &str) -> String {
    let mut bare = String::new();
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\\') => {
                bare.push(characters.next().filter(char::is_ascii_alphabetic).unwrap_or('_'))
            }
            (Some('"'), '\\') => _ = characters.next(),
            (None, '\'' | '"') => {
                quote = Some(character);
                bare.push('_');
            }
            (None, _) => bare.push(character),
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
        }
    }
    bare
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_needs_the_most_that_any_of_its_commands_does() {
        #[rustfmt::skip]
        let cases: [(Access, &[&str]); 3] = [
            (Access::Read, &[
                "", "ls *.rs | wc -l", "git log -3 2>&1 >/dev/null", "grep -E 'rm|kill -> x' a", "grep make a",
                "sed -n 1p a", "sort a > \"$TMPDIR/b\"", "echo \"a \\\" ; rm\"", "echo '",
                "grep -rn rm src", "git stash list", "git worktree list", "git log --grep fetch",
            ]),
            (Access::Write, &[
                "touch a", "cd a && A=1 timeout 5 cargo test", "echo a >> b", "echo a > 'b c'", "sed -i s/a/b/ c",
                "for a in b; do mkdir $a; done", "./app --help",
            ]),
            (Access::Full, &[
                "rm -rf src", "make; /bin/rm a", "\\rm a", "ls | xargs -n1 rm", "find . -delete", "git -C a reset --hard",
                "git clean -fd", "echo $(curl a)", "npm install", "ttypool run -- ls", "make && git status",
                "env | grep A", "printenv A", "git stash", "git stash drop", "grep -l a b | xargs rm",
            ]),
        ];
        for (access, lines) in cases {
            for line in lines {
                assert_eq!(of_line(line, Access::Read), access, "{line}");
                assert_eq!(of_line(line, Access::Full), Access::Full, "{line}");
            }
        }
    }

    #[test]
    fn the_paths_of_a_line_are_its_unquoted_words_that_look_like_one() {
        let line = "grep '.env' src $HOME/a <b.c 2>/dev/null; ls ~|cat <<E
// d.e
E";
        assert_eq!(paths_in(line), ["~/a", "b.c", "~"]);
    }
}
