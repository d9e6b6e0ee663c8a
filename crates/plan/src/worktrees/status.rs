//! What `git status` says of a checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::Repository;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Status {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// Tracked files that differ from the last commit, in the index or on disk.
    pub changed: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// Untracked directories that are repositories of their own, whose files git does not add.
    pub repositories: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
    pub unresolved: Vec<PathBuf>,
    /// These submodules have uncommitted work of their own.
    pub dirty_submodules: Vec<PathBuf>,
}

impl Status {
    /// Reads the output of `--porcelain=v2 -z --branch --no-renames --untracked-files=all`.
    fn parse(output: &[u8]) -> Self {
        let mut status = Self::default();
        for entry in output.split(|byte| *byte == 0) {
            let fields = |count: usize| entry.splitn(count, |byte| *byte == b' ');
            let last = |count: usize| fields(count).last().unwrap_or_default();
            let path =
                |count: usize| Path::new(OsStr::from_bytes(last(count))).components().collect();
            // Git puts "(initial)" and "(detached)" where there is no commit or branch.
            let value =
                || (!entry.ends_with(b")")).then(|| String::from_utf8_lossy(last(3)).into());
            match entry.first() {
                _ if entry.starts_with(b"# branch.oid ") => status.head = value(),
                _ if entry.starts_with(b"# branch.head ") => status.branch = value(),
                Some(b'1') => {
                    if matches!(fields(9).nth(2), Some([b'S', _, b'M', _] | [b'S', _, _, b'U'])) {
                        status.dirty_submodules.push(path(9));
                    }
                    status.changed.push(path(9));
                }
                Some(b'u') => status.unresolved.push(path(11)),
                Some(b'?') if entry.ends_with(b"/") => status.repositories.push(path(2)),
                Some(b'?') => status.untracked.push(path(2)),
                Some(b'!') => status.ignored.push(path(2)),
                _ => {}
            }
        }
        status
    }

    pub fn is_dirty(&self) -> bool {
        let lists = [&self.changed, &self.untracked, &self.repositories, &self.unresolved];
        lists.iter().any(|list| !list.is_empty())
    }
}

impl Repository {
    /// The `copied` files count as ignored, whatever has become of the rule that ignored them.
    pub(super) fn status(&self, root: &Path, copied: &[PathBuf], flags: &[&str]) -> Result<Status> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        let mut status = Status::parse(&self.git.at(root, &arguments).args(flags).bytes()?);
        let copied: std::collections::HashSet<_> = copied.iter().collect();
        status.ignored.extend(status.untracked.extract_if(.., |path| copied.contains(&*path)));
        Ok(status)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_name_comes_back_in_its_list(name in "[^\0/.][^\0/]{0,12}") {
            let output = format!(
                "# branch.oid (initial)\0# branch.head main\x001 .M S..U 1 2 3 a b {name}\0\
                 u UU N... 1 2 3 4 a b c {name}\0? {name}\0? {name}/\0! {name}/\0"
            );
            let one = || vec![PathBuf::from(&name)];
            let wanted = Status {
                head: None,
                branch: Some("main".to_owned()),
                changed: one(),
                untracked: one(),
                repositories: one(),
                ignored: one(),
                unresolved: one(),
                dirty_submodules: one(),
            };
            prop_assert_eq!(Status::parse(output.as_bytes()), wanted);
        }
    }
}
