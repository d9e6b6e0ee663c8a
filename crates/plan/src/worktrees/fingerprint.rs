//! What commits do to files, as numbers that can be added up. The fingerprint of a squash is the sum
//! of those of its commits, wherever in a file their lines have ended up.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

/// For each file that is changed, the hashes of what it gains less those of what it loses.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Fingerprint(BTreeMap<u64, u64>);

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

/// A binary file has no lines, so the ids in `index OLD..NEW` stand for them.
fn of_blobs(ids: &[u8]) -> u64 {
    let ids = ids.split(|byte| b". ".contains(byte)).filter(|id| !id.is_empty());
    let mut hashes = ids.map(|id| if id.iter().all(|digit| *digit == b'0') { 0 } else { hash(id) });
    let old = hashes.next().unwrap_or_default();
    hashes.next().unwrap_or_default().wrapping_sub(old)
}

fn of_header(line: &[u8]) -> u64 {
    let mode = |names: [&str; 2]| {
        names.iter().find_map(|name| line.strip_prefix(name.as_bytes())).map_or(0, hash)
    };
    mode(["new mode ", "new file mode "]).wrapping_sub(mode(["old mode ", "deleted file mode "]))
}

impl Fingerprint {
    /// Reads each commit's fingerprint from
    /// `git diff-tree --stdin -p -U0 --full-index --no-renames`.
    pub fn parse_all(output: &[u8]) -> HashMap<String, Self> {
        let mut all = Vec::<(String, Self)>::new();
        let mut file = 0;
        let mut blobs = 0;
        let mut is_in_hunks = false;
        for line in output.split(|byte| *byte == b'\n') {
            let mut amount = 0;
            match line {
                [b'+', text @ ..] if is_in_hunks => amount = hash(text),
                [b'-', text @ ..] if is_in_hunks => amount = hash(text).wrapping_neg(),
                [b'@', ..] => is_in_hunks = true,
                _ if line.starts_with(b"diff ") => {
                    file = hash(line);
                    is_in_hunks = false;
                }
                [b'i', b'n', b'd', b'e', b'x', b' ', ids @ ..] => blobs = of_blobs(ids),
                _ if line.starts_with(b"Binary ") => amount = blobs,
                [_, ..] if line.iter().all(u8::is_ascii_hexdigit) => {
                    all.push((String::from_utf8_lossy(line).into(), Self::default()));
                }
                _ => amount = of_header(line),
            }
            if let Some((_, current)) = all.last_mut() {
                current.add(file, amount);
            }
        }
        all.into_iter().collect()
    }

    fn add(&mut self, file: u64, amount: u64) {
        match self.0.get(&file).map_or(amount, |sum| sum.wrapping_add(amount)) {
            0 => self.0.remove(&file),
            sum => self.0.insert(file, sum),
        };
    }

    pub fn plus(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|(file, amount)| self.add(*file, *amount));
        self
    }

    /// Returns the fingerprint of the commit that would revert this one.
    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(|(file, amount)| (*file, amount.wrapping_neg())).collect())
    }

    pub fn file_count(&self) -> usize {
        self.0.len()
    }

    /// Whether `part` changes some files, and this changes each of those in just the same way.
    pub fn includes(&self, part: &Self) -> bool {
        !part.0.is_empty() && part.0.iter().all(|(file, amount)| self.0.get(file) == Some(amount))
    }
}
