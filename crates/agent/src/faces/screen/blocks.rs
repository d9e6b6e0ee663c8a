//! Cuts a streamed answer into pieces of Markdown that stand alone, so that each is drawn once and
//! only the last is parsed again as more arrives.

/// A longer block is cut between its lines. A table's columns need all of its rows.
const MAX_LINES: usize = 20;
const MAX_TABLE_LINES: usize = 200;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Block {
    pub markdown: String,
    /// Whether this block continues the one before it, with no blank row between them.
    pub is_joined: bool,
}

#[derive(Default)]
pub struct Blocks {
    /// The whole lines of the block that is still arriving.
    open: Block,
    lines: usize,
    follows_blank: bool,
    /// The opening fence, if `open` ends inside a code block.
    fence: Option<String>,
    unfinished_line: String,
}

fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
    let rest = line.trim_start_matches(mark);
    Some(&line[..line.len() - rest.len()]).filter(|marks| marks.len() >= 3 && !rest.contains('`'))
}

impl Blocks {
    /// Returns the blocks that this finishes.
    pub fn feed(&mut self, text: &str) -> Vec<Block> {
        let mut finished = Vec::new();
        for piece in text.split_inclusive('\n') {
            self.unfinished_line += piece;
            if piece.ends_with('\n') {
                let line = std::mem::take(&mut self.unfinished_line);
                finished.extend(self.cut_before(&line));
                self.add(line);
            }
        }
        finished
    }

    /// Returns what has arrived of the last block.
    pub fn last(&self) -> Block {
        Block { markdown: format!("{}{}", self.open.markdown, self.unfinished_line), ..self.open }
    }

    fn closes_code(&self, line: &str) -> bool {
        let opening = self.fence.as_deref().and_then(fence_of);
        opening.is_some_and(|marks| {
            fence_of(line) == Some(line.trim()) && line.trim().starts_with(marks)
        })
    }

    fn cut_before(&mut self, line: &str) -> Option<Block> {
        let is_at_margin = !line.starts_with(char::is_whitespace);
        let is_new_block = self.fence.is_none() && self.follows_blank && is_at_margin;
        let is_too_long = match &self.fence {
            Some(_) => self.lines >= MAX_LINES && !self.closes_code(line),
            None if is_at_margin && !line.contains('|') => self.lines >= MAX_LINES,
            None => self.lines >= MAX_TABLE_LINES,
        };
        (is_new_block || is_too_long).then(|| {
            self.lines = 0;
            let markdown = self.fence.clone().unwrap_or_default();
            std::mem::replace(&mut self.open, Block { markdown, is_joined: !is_new_block })
        })
    }

    fn add(&mut self, line: String) {
        if self.closes_code(&line) {
            self.fence = None;
        } else if self.fence.is_none() && fence_of(&line).is_some() {
            self.fence = Some(line.trim_start().to_owned());
        }
        self.follows_blank = line.trim().is_empty();
        self.lines += 1;
        self.open.markdown += &line;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::markdown;
    use super::*;

    fn rows(blocks: &[Block]) -> Vec<String> {
        let rows = blocks.iter().flat_map(|block| markdown::render(&block.markdown, 60, false));
        rows.map(|row| row.text().to_owned()).filter(|text| !text.is_empty()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn the_pieces_look_like_the_whole_and_stay_short(
            text in "(((word \\*\\*bold\\*\\*\n){1,50}|```rs\n(# code\n|\n){1,50}```\n|# Title\n|- a\n  - b\n|a \\| b\n--\\|--\n1 \\| 2\n)\n){1,6}",
            size in 1..50usize,
        ) {
            let mut blocks = Blocks::default();
            let mut pieces: Vec<_> = text.as_bytes().chunks(size).flat_map(|part| blocks.feed(str::from_utf8(part).unwrap())).collect();
            pieces.push(blocks.last());
            prop_assert!(pieces.iter().all(|piece| piece.markdown.lines().count() <= MAX_LINES + 3));
            prop_assert_eq!(rows(&pieces), rows(&[Block { markdown: text, is_joined: false }]));
        }
    }
}
