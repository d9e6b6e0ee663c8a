//! Comparing two texts. `similar` is compiled anew, with all its algorithms, for each way of calling
//! it, so this is the only call.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
pub use similar::{ChangeTag, DiffOp, DiffTag, diff_ratio};

/// After this long, the rest of the texts counts as replaced.
const TIMEOUT: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;

/// Returns the steps that make `new` out of `old`, which are lines or words.
pub fn steps(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + TIMEOUT);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}

/// Returns the hunks of a unified diff, with no file names.
pub fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut patch = String::new();
    for hunk in similar::group_diff_ops(steps(&old, &new), CONTEXT_LINES) {
        let _ = writeln!(patch, "{}", UnifiedHunkHeader::new(&hunk));
        for line in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let _ = write!(patch, "{}{}", line.tag(), line.value());
            if !patch.ends_with('\n') {
                patch += "\n\\ No newline at end of file\n";
            }
        }
    }
    patch
}

#[cfg(test)]
mod tests {
    use super::unified;

    #[test]
    fn changes_that_are_far_apart_get_a_hunk_each() {
        let patch = unified("a\n1\n2\n3\n4\n5\n6\n7\nb\n", "A\n1\n2\n3\n4\n5\n6\n7\nb");
        let second = "@@ -6,4 +6,4 @@\n 5\n 6\n 7\n-b\n+b\n\\ No newline at end of file\n";
        assert_eq!(patch, format!("@@ -1,4 +1,4 @@\n-a\n+A\n 1\n 2\n 3\n{second}"));
        assert_eq!([unified("a\n", "a\n"), unified("", "a\n")], ["", "@@ -0,0 +1 @@\n+a\n"]);
    }
}
