//! Taking the echo of what was typed out of a program's output.

/// A line editor may indent what it shows, and draws tabs as blanks.
fn shows(line: &str, typed: &str) -> bool {
    let mut shown = line.chars().rev().filter(|c| !c.is_whitespace());
    typed.chars().rev().filter(|c| !c.is_whitespace()).all(|c| shown.next() == Some(c))
}

/// Takes out the echo of a text that was pasted whole. An editor may draw a tall one several times.
pub fn without_pasted_echo(mut lines: Vec<String>, sent: &str) -> Vec<String> {
    let typed: Vec<_> = sent.lines().filter(|line| !line.trim().is_empty()).collect();
    let Some(last) = typed.last() else { return lines };
    let is_echo = |line: &&String| line.is_empty() || typed.iter().any(|own| shows(line, own));
    let limit = if typed.len() == 1 { 1 } else { usize::MAX };
    let echoes = lines.iter().take(limit).take_while(is_echo).count();
    let end = lines[..echoes].iter().rposition(|line| shows(line, last));
    lines.split_off(end.map_or(0, |last| last + 1))
}

/// Takes out the echo of each line that was typed by itself, and the `prompt` before it.
pub fn without_typed_echo(lines: Vec<String>, sent: &str, prompt: &str) -> Vec<String> {
    let mut typed = sent.lines().peekable();
    let mut kept = Vec::new();
    for line in lines {
        let is_echo = |own: &&str| match own.trim() {
            "" => line.is_empty() || line == ">" || (!prompt.is_empty() && line.ends_with(prompt)),
            own => shows(&line, own),
        };
        match typed.next_if(is_echo) {
            Some(own) => {
                let before = line.strip_suffix(own.trim_end()).unwrap_or_default();
                kept.extend(before_prompt(before, prompt));
            }
            None => kept.push(line),
        }
    }
    kept
}

/// The output with no final newline that stands before `prompt` on its line.
pub fn before_prompt(line: &str, prompt: &str) -> Option<String> {
    let output = line.trim_end().strip_suffix(prompt)?;
    (!output.is_empty()).then(|| output.to_owned())
}

pub fn join(lines: &[String]) -> Option<String> {
    let text = lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n");
    Some(text.trim_matches('\n').to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        text.lines().map(str::to_owned).collect()
    }

    #[test]
    fn a_paste_that_was_drawn_twice_goes_and_output_that_repeats_it_stays() {
        let shown = lines("$ cat <<E\na\nb\n$ cat <<E\na\nb\nE\na\nb");
        assert_eq!(without_pasted_echo(shown, "cat <<E\na\nb\nE"), ["a", "b"]);
        assert_eq!(without_pasted_echo(lines("> a\na"), "a"), ["a"]);
    }

    #[test]
    fn the_echo_of_an_empty_line_is_a_prompt_alone() {
        assert_eq!(without_typed_echo(lines("out\n..."), "\n", "..."), ["out"]);
        assert_eq!(without_typed_echo(lines("out"), "\n", ""), ["out"]);
    }

    #[test]
    fn typed_lines_go_with_their_prompts_and_unfinished_output_stays() {
        let shown = lines("printf a\na$ cat <<E\n> b\n>\n> E\nb");
        assert_eq!(without_typed_echo(shown, "printf a\ncat <<E\nb\n\nE", "$"), ["a", "b"]);
    }
}
