//! Finds the URLs, paths and hashes in a line.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Url,
    /// A path, which may end with a line and a column.
    Path,
    Hash,
}

static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"(?x)
        (?<url> (?: \b[a-z][a-z0-9+]*:// | \bgit@[\w.-]+: ) [^\s<>"'`│。、，（）「」]+ )
        | (?<path> [^\s"]+",\x20line\x20\d+ | (?:[\w.~@+-]*/)+ [\w.@+-]*\w (?::\d+){0,2} | [\w.@+-]+\.[A-Za-z]\w* (?::\d+){1,2} )
        | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
        | \b[0-9a-f]{7,64}\b"#,
    )
    .ok()
});

/// Takes off the punctuation of the sentence around a URL, and a bracket that it did not open.
fn without_punctuation(mut url: &str) -> &str {
    loop {
        url = url.trim_end_matches(['.', ',', ';', ':', '!', '?']);
        let is_unopened = |(open, close): &(char, char)| {
            url.ends_with(*close) && url.matches(*open).count() < url.matches(*close).count()
        };
        if ![('(', ')'), ('[', ']'), ('{', '}')].iter().any(is_unopened) {
            return url;
        }
        url = &url[..url.len() - 1];
    }
}

pub fn find(line: &str) -> Vec<(Kind, Range<usize>)> {
    let is_diff = ["diff --git ", "--- ", "+++ "].iter().any(|start| line.starts_with(start));
    let found =
        PATTERN.iter().flat_map(|pattern| pattern.captures_iter(line)).filter_map(|parts| {
            let whole = parts.get(0)?;
            let (kind, text) = match (parts.name("url"), parts.name("path")) {
                (Some(url), _) => (Kind::Url, without_punctuation(url.as_str())),
                (_, Some(path)) => (Kind::Path, path.as_str()),
                _ => (Kind::Hash, whole.as_str()),
            };
            // A diff puts `a/` or `b/` before each path.
            let skipped =
                2 * usize::from(is_diff && (text.starts_with("a/") || text.starts_with("b/")));
            // This leaves out a count such as 3/7, and a word such as "defaced".
            let is_likely = match kind {
                Kind::Hash => text.contains(|c: char| c.is_ascii_digit()),
                _ => text.contains(char::is_alphabetic),
            };
            is_likely.then(|| (kind, whole.start() + skipped..whole.start() + text.len()))
        });
    found.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_tools_print_without_the_punctuation_around_it() {
        let line = "See (https://x.org/a_(b)?c=1). --> src/日本.rs:12:5, main.c:7: at 12:30, 3/7 in ~/a/b. defaced 3f2a9c1";
        let found: Vec<_> =
            find(line).into_iter().map(|(kind, bytes)| (kind, &line[bytes])).collect();
        let wanted = [
            (Kind::Url, "https://x.org/a_(b)?c=1"),
            (Kind::Path, "src/日本.rs:12:5"),
            (Kind::Path, "main.c:7"),
            (Kind::Path, "~/a/b"),
            (Kind::Hash, "3f2a9c1"),
        ];
        assert_eq!(found, wanted);
        for (line, wanted) in [
            ("+++ b/src/a.rs", "src/a.rs"),
            ("https://x.org/a。次の文", "https://x.org/a"),
            ("origin git@x.org:a/b.git (fetch)", "git@x.org:a/b.git"),
            (r#"  File "/src/a.py", line 7, in f"#, r#"/src/a.py", line 7"#),
        ] {
            assert_eq!(Vec::from_iter(find(line).into_iter().map(|own| &line[own.1])), [wanted]);
        }
    }
}
