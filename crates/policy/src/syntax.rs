//! Reads a command line as bash would, with tree-sitter's grammar. This module knows no file,
//! variable or rule, and accepts only syntax whose effect is plain from the text.

use tree_sitter::{Node, Parser};

/// A longer line is not parsed, so that no input makes an approval slow.
const MAX_LINE_BYTES: usize = 16 << 10;
const SEPARATORS: [&str; 5] = [";", "&", "&&", "||", "|"];
/// These neither read nor write a file.
const HARMLESS_REDIRECTIONS: [&[&str]; 5] = [
    &["2", ">&", "1"],
    &[">&", "2"],
    &[">", "/dev/null"],
    &["2", ">", "/dev/null"],
    &["&>", "/dev/null"],
];

/// Returns the words of each command that `line` may run, in order, as the program would get them.
///
/// Returns `None` if they cannot be known from the text: for a variable, a substitution, a glob,
/// `~`, an assignment, a redirection to a file, a compound command, or a syntax error.
pub fn commands(line: &str) -> Option<Vec<Vec<String>>> {
    let is_odd = |character: char| character.is_control() && !"\n\t".contains(character);
    if line.len() > MAX_LINE_BYTES || line.contains(is_odd) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(line, None)?;
    let root = tree.root_node();
    if root.has_error() {
        return None;
    }
    let mut all = Vec::new();
    let mut pending = vec![root];
    let mut read_to = 0;
    while let Some(node) = pending.pop() {
        match node.kind() {
            "program" | "list" | "pipeline" | "redirected_statement" => {
                pending.extend(children(node).into_iter().rev());
                continue;
            }
            "command" => all.push(words(node, line)?),
            "file_redirect" if is_harmless(node, line) => {}
            kind if SEPARATORS.contains(&kind) => {}
            _ => return None,
        }
        // The grammar skips more kinds of space than bash does.
        if !is_only(line.get(read_to..node.start_byte())?, " \t\n") {
            return None;
        }
        read_to = node.end_byte();
    }
    (is_only(line.get(read_to..)?, " \t\n") && !all.is_empty()).then_some(all)
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

fn is_only(text: &str, characters: &str) -> bool {
    text.chars().all(|character| characters.contains(character))
}

/// Returns the children of `node`, if only spaces and tabs stand between them.
fn parts_on_one_line<'tree>(node: Node<'tree>, line: &str) -> Option<Vec<Node<'tree>>> {
    let parts = children(node);
    let is_blank = |pair: &[Node]| {
        line.get(pair[0].end_byte()..pair[1].start_byte()).is_some_and(|gap| is_only(gap, " \t"))
    };
    parts.windows(2).all(is_blank).then_some(parts)
}

fn is_harmless(redirection: Node, line: &str) -> bool {
    let texts = parts_on_one_line(redirection, line).and_then(|parts| {
        parts.iter().map(|part| line.get(part.byte_range())).collect::<Option<Vec<_>>>()
    });
    texts.is_some_and(|texts| HARMLESS_REDIRECTIONS.contains(&texts.as_slice()))
}

fn words(command: Node, line: &str) -> Option<Vec<String>> {
    for part in parts_on_one_line(command, line)? {
        let is_joined = ["command_name", "concatenation"].contains(&part.kind());
        let pieces = if is_joined { children(part) } else { vec![part] };
        if !pieces.iter().all(|piece| is_literal(*piece, line)) {
            return None;
        }
    }
    shlex::split(line.get(command.byte_range())?).filter(|words| !words.is_empty())
}

/// Whether bash would do no more to this piece of a word than take its quotes off.
fn is_literal(piece: Node, line: &str) -> bool {
    let Some(text) = line.get(piece.byte_range()) else { return false };
    match piece.kind() {
        "raw_string" => true,
        "string" => !text.contains(['$', '`']),
        "word" | "number" => {
            let is_plain = |c: char| c.is_alphanumeric() || "-_./:=,+@%^~".contains(c);
            let has_home = text.starts_with('~') || text.contains("=~") || text.contains(":~");
            text.chars().all(is_plain) && !has_home
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;

    #[test]
    fn plain_commands_are_given_as_their_words() {
        let line =
            "cargo  test 'a; b' 2>&1 | tail -n 3 &&\n git diff HEAD~1 x=\"c\\|d\" >/dev/null";
        let expected: [&[&str]; 3] = [
            &["cargo", "test", "a; b"],
            &["tail", "-n", "3"],
            &["git", "diff", "HEAD~1", "x=c\\|d"],
        ];
        assert_eq!(commands(line).unwrap(), expected);
    }

    #[test]
    fn what_the_text_does_not_settle_is_not_understood() {
        #[rustfmt::skip]
        let lines = [
            "", "a $(x)", "a `x`", "a \"$(x)\"", "a $X", "a $'\\n'", "a > f", "a < f", "a <(x)", "a 2>&1x",
            "a >/dev/null b", "a #'\nx #'", "a \\'; x \\'", "A=1 a", "a *", "a .e?v", "a {b,c}", "a ~/b",
            "a b=~", "(a)", "{ a; }", "! a", "a() { x; }", "a <<E\nb\nE", "a \\\nb", "a\rb", "a\u{a0}b", "a '",
        ];
        for line in lines {
            assert_eq!(commands(line), None, "{line:?}");
        }
        assert_eq!(commands(&"a;".repeat(MAX_LINE_BYTES)), None);
    }

    /// Bash is the judge. With no PATH it can run nothing but `ok` and `x`, which print their words.
    #[test]
    fn bash_runs_no_command_and_no_word_but_those_that_are_given() {
        let config =
            ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 6000, ..Default::default() };
        let lines = r#"ok (ok | x | a| |;|&&|\||&|\n|'|"|'a b'|"a;"|\\|#|\$\(|\)|`|\$|~|=|\*|\{|,|\}|2|>&2| 2>&1| >/dev/null){0,7}"#;
        // A bare pattern would be compiled again for each case.
        let lines = proptest::string::string_regex(lines).unwrap();
        let understood = std::cell::Cell::new(0);
        let judged = TestRunner::new(config).run(&lines, |line| {
            let Some(given) = commands(&line) else { return Ok(()) };
            understood.set(understood.get() + 1);
            let script = format!(
                "PATH=; exec 3>&1 >/dev/null; tell() {{ local IFS=$'\\1'; local t=\"$*\"; printf '%s\\2' \"${{t//$'\\n'/$'\\3'}}\" >&3; }}
                ok() {{ tell ok \"$@\"; }}; x() {{ tell x \"$@\"; }}\n{line}"
            );
            let ran = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            let told = String::from_utf8(ran.stdout).unwrap().replace('\u{3}', "\n");
            for command in told.split_terminator('\u{2}') {
                let words: Vec<_> = command.split('\u{1}').map(str::to_owned).collect();
                prop_assert!(given.contains(&words), "bash ran {words:?}, not one of {given:?}");
            }
            Ok(())
        });
        judged.unwrap();
        assert!(understood.get() > 500, "only {} lines were understood", understood.get());
    }
}
