//! Some agents take `@name` for any file with `name` in its name, and send that file in its place.

use std::path::Path;

use ttypool_status::definition::Rule;

/// At most this many files are looked at. In a larger tree, every mention that is no exact path is
/// taken to match one.
const MAX_FILES: usize = 100_000;

/// `text` with a backslash, which makes a mention plain text, before each one that the agent would
/// replace with another file in `directory`. The model sees the backslash, so the rest get none.
pub fn protect(text: &str, mention: &Rule, directory: &Path) -> String {
    let mentions = mention.matches(text).filter(|found| !text[..found.start()].ends_with('\\'));
    let name = |found: &regex::Match<'_>| {
        let path = found.as_str().trim_start_matches('@').trim_end_matches('.');
        // Line numbers may follow, as in `@main.rs:10`.
        path.split(':').next().unwrap_or_default().to_owned()
    };
    let mut doubtful: Vec<_> = mentions.map(|found| (found.start(), name(&found))).collect();
    doubtful.retain(|(_, name)| !directory.join(name).exists());
    if doubtful.is_empty() {
        return text.to_owned();
    }
    let walk = ignore::WalkBuilder::new(directory).hidden(false).build().flatten();
    let files = walk.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let relative = |entry: ignore::DirEntry| {
        Some(entry.path().strip_prefix(directory).ok()?.to_string_lossy().to_lowercase())
    };
    let paths: Vec<_> = files
        .filter_map(relative)
        .filter(|path| !path.starts_with(".git/"))
        .take(MAX_FILES)
        .collect();
    let has_match = |name: &str| {
        let name = name.to_lowercase();
        let ends_in_file =
            |path: &String| path.rsplit_once(&name).is_some_and(|(_, rest)| !rest.contains('/'));
        paths.len() == MAX_FILES || paths.iter().any(ends_in_file)
    };
    let mut protected = text.to_owned();
    for (start, _) in doubtful.iter().rev().filter(|(_, name)| has_match(name)) {
        protected.insert(*start, '\\');
    }
    protected
}

#[cfg(test)]
mod tests {
    use ttypool_status::Agents;

    #[test]
    fn only_a_mention_that_gemini_would_replace_is_escaped() {
        let agents = Agents::bundled();
        let rule = &agents.named("gemini").unwrap().typing.loose_mention;
        let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        assert_eq!(
            super::protect(r"ask @Mentions, @nobody or \@sender of @Cargo.toml.", rule, directory),
            r"ask \@Mentions, @nobody or \@sender of @Cargo.toml."
        );
    }
}
