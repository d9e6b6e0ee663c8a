//! The commits that a branch and its base do not share.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::Repository;

pub(super) struct Commit {
    pub id: String,
    pub contents: String,
    /// When it was committed, in seconds.
    pub time: u64,
    /// When it was first written, in seconds. A rebase does not change this.
    pub author_time: u64,
    pub parents: Vec<String>,
    /// The commit changes these files. Git lists none for a merge.
    pub paths: Vec<PathBuf>,
}

/// Each side begins with its last commit, and no commit comes before one of its children.
#[derive(Default)]
pub(super) struct Divergence {
    pub of_base: Vec<Commit>,
    pub of_branch: Vec<Commit>,
}

impl Divergence {
    /// An empty field comes before each commit's header, and its paths follow that.
    fn parse(output: &[u8]) -> Self {
        let mut this = Self::default();
        let fields = Vec::from_iter(output.split(|byte| *byte == 0));
        for entry in fields.split(|field| field.is_empty()) {
            let [header, paths @ ..] = entry else { continue };
            let header = String::from_utf8_lossy(header);
            let words: Vec<_> = header.split_whitespace().collect();
            let [side, id, contents, time, author_time, parents @ ..] = &words[..] else {
                continue;
            };
            // A line break stands between the header and the first path.
            let path = |(at, path): (usize, &&[u8])| {
                OsStr::from_bytes(&path[usize::from(at == 0)..]).into()
            };
            let side = if *side == "<" { &mut this.of_base } else { &mut this.of_branch };
            side.push(Commit {
                id: (*id).to_owned(),
                contents: (*contents).to_owned(),
                time: time.parse().unwrap_or_default(),
                author_time: author_time.parse().unwrap_or_default(),
                parents: parents.iter().map(|id| (*id).to_owned()).collect(),
                paths: paths.iter().enumerate().map(path).collect(),
            });
        }
        this
    }

    pub fn paths_of_branch(&self) -> HashSet<&PathBuf> {
        self.of_branch.iter().flat_map(|commit| &commit.paths).collect()
    }

    /// A merge may have changed any file.
    pub fn branch_may_change(&self, path: &Path) -> bool {
        let may = |own: &Commit| own.parents.len() > 1 || own.paths.iter().any(|it| it == path);
        self.of_branch.iter().any(may)
    }
}

impl Repository {
    pub(super) fn divergence(&self, base: &str, tip: &str) -> Result<Divergence> {
        let order = ["log", "--left-right", "--topo-order", "--no-show-signature"];
        let form =
            ["--format=%x00%m %H %T %ct %at %P", "-z", "--name-only", "--no-renames", "--root"];
        let log = self.git(&order).args(form).args([&format!("{base}...{tip}"), "--"]);
        log.bytes().map(|output| Divergence::parse(&output))
    }
}
