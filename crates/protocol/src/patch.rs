//! A patch from git, as numbered lines in files.

use std::ops::Range;

/// What a line of a patch is.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The line that starts a hunk.
    Hunk,
    /// It is in both files.
    Same,
    /// It is only in the old file.
    Removed,
    /// It is only in the new file.
    Added,
    /// Git's remark that the line before it has no line break.
    Remark,
}

/// One line of a patch.
#[derive(Debug)]
pub struct Line {
    /// What it is.
    pub kind: Kind,
    /// Its number in the old file or, if it is not there, that of the next line that is.
    pub old: usize,
    /// The same for the new file.
    pub new: usize,
    /// The position of the added line that takes this removed one's place, or the other way round.
    pub partner: Option<usize>,
    bytes: Range<usize>,
}

/// A patch, whose lines are known by their positions.
#[derive(Default)]
pub struct Patch {
    text: String,
    /// The lines of all its files.
    pub lines: Vec<Line>,
    /// The positions of each file's lines.
    files: Vec<Range<usize>>,
}

/// Reads the two first lines from `@@ -12,3 +14,5 @@`.
fn hunk_start(header: &str) -> (usize, usize) {
    let mut numbers =
        header.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
    (numbers.next().flatten().unwrap_or(0), numbers.next().flatten().unwrap_or(0))
}

impl Patch {
    /// Reads any text, and skips what is in no hunk.
    pub fn read(text: String) -> Self {
        let (mut lines, mut files) = (Vec::new(), Vec::<Range<usize>>::new());
        let (mut header, mut is_in_hunk) = ("", false);
        let (mut old, mut new, mut end) = (0, 0, 0);
        for whole in text.split_inclusive('\n') {
            let start = end;
            end += whole.len();
            let line = whole.strip_suffix('\n').unwrap_or(whole);
            let kind = match line.bytes().next() {
                Some(b'd') if line.starts_with("diff --git ") => {
                    // A file that has become a link has two parts, with the same first line.
                    files.extend((line != header).then_some(lines.len()..lines.len()));
                    (header, is_in_hunk) = (line, false);
                    continue;
                }
                Some(b'@') => {
                    (old, new) = hunk_start(line);
                    is_in_hunk = true;
                    Kind::Hunk
                }
                _ if !is_in_hunk => continue,
                Some(b'-') => Kind::Removed,
                Some(b'+') => Kind::Added,
                Some(b'\\') => Kind::Remark,
                _ => Kind::Same,
            };
            let has_sign = kind != Kind::Hunk && line.starts_with([' ', '+', '-', '\\']);
            lines.push(Line {
                kind,
                old,
                new,
                partner: None,
                bytes: start + usize::from(has_sign)..start + line.len(),
            });
            old = old.saturating_add(matches!(kind, Kind::Same | Kind::Removed).into());
            new = new.saturating_add(matches!(kind, Kind::Same | Kind::Added).into());
            files.last_mut().into_iter().for_each(|file| file.end = lines.len());
        }
        pair(&mut lines);
        Self { text, lines, files }
    }

    /// Returns the positions of a file's lines. A binary file has none.
    pub fn lines_of(&self, file: usize) -> Range<usize> {
        self.files.get(file).cloned().unwrap_or_default()
    }

    /// Returns a line without its sign. It keeps a carriage return at its end.
    pub fn exact_text(&self, line: usize) -> &str {
        &self.text[self.lines[line].bytes.clone()]
    }

    /// Returns a line as it is shown.
    pub fn text(&self, line: usize) -> &str {
        let text = self.exact_text(line);
        text.strip_suffix('\r').unwrap_or(text)
    }
}

/// Pairs the removed and the added lines of each change, in order.
fn pair(lines: &mut [Line]) {
    let mut removed = std::collections::VecDeque::new();
    for index in 0..lines.len() {
        match lines[index].kind {
            Kind::Removed => removed.push_back(index),
            Kind::Added => {
                if let Some(other) = removed.pop_front() {
                    lines[other].partner = Some(index);
                    lines[index].partner = Some(other);
                }
            }
            Kind::Remark => {}
            Kind::Hunk | Kind::Same => removed.clear(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn lines_that_look_like_headers_are_content_and_a_replaced_file_is_one() {
        let text = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ fn f\n diff --git x\n--- old\n+++ new\r\n\
            diff --git a/bin b/bin\nBinary files differ\n\
            diff --git a/l b/l\n@@ -1 +0,0 @@\n-file\ndiff --git a/l b/l\n+++ b/l\n@@ -0,0 +1 @@\n+link\n";
        let patch = Patch::read(text.to_owned());
        assert_eq!(patch.files, [0..4, 4..4, 4..8]);
        let line = |index: usize| {
            let Line { old, new, partner, .. } = patch.lines[index];
            (patch.text(index), old, new, partner)
        };
        assert_eq!(
            [1, 2, 3].map(line),
            [("diff --git x", 7, 9, None), ("-- old", 8, 10, Some(3)), ("++ new", 9, 10, Some(2))]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn any_text_gives_lines_that_are_parts_of_it(text in r"((diff --git |@@ |[-+ \\])?[é日0-9, +-]{0,6}\r?\n){0,20}") {
            let patch = Patch::read(text.clone());
            for (index, line) in patch.lines.iter().enumerate() {
                prop_assert!(text.contains(patch.text(index)));
                prop_assert!(line.partner.is_none_or(|other| patch.lines[other].partner == Some(index)));
            }
        }
    }
}
