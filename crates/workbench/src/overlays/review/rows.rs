//! The rows of a review: each file's heading, its lines, and the comments below those.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use ttypool_protocol::ops::AddComment;
use ttypool_protocol::patch::{Kind, Patch};
use ttypool_protocol::review::{ChangedFile, Comment};

use crate::canvas::wrapped_at_words;

/// A comment is wrapped to fit a window of 80 columns.
const COMMENT_COLUMNS: u16 = 64;

/// A review's files and comments.
#[derive(Default)]
pub struct Changes {
    pub files: Vec<ChangedFile>,
    pub patch: Patch,
    /// The paths of the files that are marked as seen. Those are folded.
    pub seen: HashSet<String>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Row {
    pub file: usize,
    pub shows: Shown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Heading,
    /// A line of the patch. Side by side, a removed line has its partner in the same row.
    Line(usize),
    /// One row of a comment's text.
    Comment {
        index: usize,
        line: usize,
    },
}

impl Changes {
    /// Returns the line below which a comment goes. An earlier turn may have it at another number.
    fn line_of(&self, comment: &Comment, file: usize) -> Option<usize> {
        let quoted = comment.quote.rsplit('\n').next().unwrap_or_default().trim();
        let same = self.patch.lines_of(file).filter(|line| self.patch.text(*line).trim() == quoted);
        same.min_by_key(|line| {
            let line = &self.patch.lines[*line];
            let is_removed = line.kind == Kind::Removed;
            (
                is_removed != comment.is_outdated,
                if is_removed { line.old } else { line.new }.abs_diff(comment.end_line),
            )
        })
    }

    pub fn rows(&self, is_side_by_side: bool) -> Vec<Row> {
        let mut rows = Vec::new();
        for (file, ChangedFile { path, .. }) in self.files.iter().enumerate() {
            let is_folded = self.seen.contains(path);
            // Side by side, an added line is in the row of the removed one that it replaces.
            let row_of = |line: usize| {
                self.patch.lines[line]
                    .partner
                    .filter(|own| is_side_by_side && *own < line)
                    .unwrap_or(line)
            };
            let mut comments = HashMap::<_, Vec<_>>::new();
            for (index, comment) in
                self.comments.iter().enumerate().filter(|(_, own)| own.path == *path)
            {
                let place = self.line_of(comment, file).filter(|_| !is_folded).map(row_of);
                let lines = (0..rows_of_comment(comment).count())
                    .map(|line| Shown::Comment { index, line });
                comments.entry(place).or_default().extend(lines);
            }
            let lines =
                self.patch.lines_of(file).filter(|line| !is_folded && row_of(*line) == *line);
            for line in [None].into_iter().chain(lines.map(Some)) {
                rows.push(Row { file, shows: line.map_or(Shown::Heading, Shown::Line) });
                rows.extend(
                    comments.remove(&line).into_iter().flatten().map(|shows| Row { file, shows }),
                );
            }
        }
        rows
    }

    /// Returns a comment with no text on these rows: on their new lines, or else on their removed ones.
    pub fn comment_on(
        &self,
        rows: &[Row],
        is_side_by_side: bool,
    ) -> Result<AddComment, &'static str> {
        let mut lines = Vec::new();
        for row in rows {
            match row.shows {
                Shown::Line(line) if self.patch.lines[line].kind != Kind::Hunk => {
                    lines.push(line);
                    lines.extend(self.patch.lines[line].partner.filter(|_| is_side_by_side));
                }
                Shown::Comment { .. } => {}
                _ => return Err("a comment goes on the lines of one hunk"),
            }
        }
        let of_kinds = |kinds: &[Kind]| -> Vec<usize> {
            lines
                .iter()
                .copied()
                .filter(|line| kinds.contains(&self.patch.lines[*line].kind))
                .collect()
        };
        let new = of_kinds(&[Kind::Same, Kind::Added]);
        let is_removed = new.is_empty();
        let quoted = if is_removed { of_kinds(&[Kind::Removed]) } else { new };
        let first = &self.patch.lines[*quoted.first().ok_or("go to a line of code first")?];
        let line = if is_removed { first.old } else { first.new };
        Ok(AddComment {
            path: self.files[rows[0].file].path.clone(),
            line,
            end_line: Some(line + quoted.len() - 1),
            quote: Some(
                Vec::from_iter(quoted.iter().map(|line| self.patch.text(*line))).join("\n"),
            ),
            is_removed,
            ..AddComment::default()
        })
    }
}

pub fn rows_of_comment(comment: &Comment) -> impl Iterator<Item = &str> {
    comment.text.lines().flat_map(|line| {
        wrapped_at_words(line, COMMENT_COLUMNS).into_iter().map(|bytes| &line[bytes])
    })
}

/// Returns the rows from one to another, in either order.
pub fn between(one: usize, other: usize) -> RangeInclusive<usize> {
    one.min(other)..=one.max(other)
}
