//! Edits the text that is being typed, and recalls earlier prompts.

use std::ops::Range;

use ttypool_screen::cluster;

use super::keys::Press;

#[derive(Default)]
pub struct Editor {
    text: String,
    /// The cursor's position, as a byte offset into `text`.
    cursor: usize,
    history: Vec<String>,
    /// The index of the line of `history` that is shown, and the draft that it has replaced.
    recalled: Option<(usize, String)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn set(&mut self, text: String) {
        self.cursor = text.len();
        self.text = text;
    }

    pub fn take(&mut self) -> String {
        self.cursor = 0;
        self.recalled = None;
        std::mem::take(&mut self.text)
    }

    pub fn remember(&mut self, line: &str) {
        if self.history.last().is_none_or(|last| last != line) {
            self.history.push(line.to_owned());
        }
    }

    pub fn is_recalling(&self) -> bool {
        self.recalled.is_some()
    }

    pub fn press(&mut self, press: &Press) {
        let (before, after) = self.text.split_at(self.cursor);
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let line_end = self.cursor + after.find('\n').unwrap_or(after.len());
        let left = || match cluster::cells(&before[line_start..]).last() {
            Some((cell, _)) => line_start + cell.start,
            None => self.cursor.saturating_sub(1),
        };
        let right = || self.cursor + cluster::cells(after).next().map_or(0, |(cell, _)| cell.end);
        let word_left = || before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        let word_right = || {
            self.text.len()
                - after.trim_start().trim_start_matches(|c: char| !c.is_whitespace()).len()
        };
        match press {
            Press::Char(character) => self.insert(character.encode_utf8(&mut [0; 4])),
            Press::Paste(text) => self.insert(text),
            Press::NewLine => self.insert("\n"),
            Press::Backspace => self.remove(left()..self.cursor),
            Press::Delete | Press::Control('d') => self.remove(self.cursor..right()),
            Press::Control('w') => self.remove(word_left()..self.cursor),
            Press::Control('k') => self.remove(self.cursor..line_end),
            Press::Control('u') => drop(self.take()),
            Press::Left => self.cursor = left(),
            Press::Right => self.cursor = right(),
            Press::WordLeft => self.cursor = word_left(),
            Press::WordRight => self.cursor = word_right(),
            Press::Control('a') => self.cursor = line_start,
            Press::Control('e') => self.cursor = line_end,
            Press::Up if line_start > 0 => {
                self.go_to_line(
                    before[..line_start - 1].rfind('\n').map_or(0, |at| at + 1),
                    line_start,
                );
            }
            Press::Down if line_end < self.text.len() => self.go_to_line(line_end + 1, line_start),
            Press::Up | Press::Control('p') => self.recall_earlier(""),
            Press::Down | Press::Control('n') => self.recall_later(),
            Press::Control('r') => {
                let draft = self.recalled.as_ref().map_or(&self.text, |(_, draft)| draft).clone();
                self.recall_earlier(&draft);
            }
            _ => {}
        }
    }

    fn insert(&mut self, text: &str) {
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
        self.recalled = None;
    }

    fn remove(&mut self, range: Range<usize>) {
        self.cursor = range.start;
        self.recalled = None;
        self.text.drain(range);
    }

    /// Moves the cursor to the same column of the line that begins at `start`.
    fn go_to_line(&mut self, start: usize, own_start: usize) {
        let column = self.text[own_start..self.cursor].chars().count();
        let line = self.text[start..].split('\n').next().unwrap_or_default();
        self.cursor = start + line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
    }

    fn recall_earlier(&mut self, containing: &str) {
        let shown = self.recalled.as_ref().map_or(self.history.len(), |(index, _)| *index);
        let Some(index) = self.history[..shown].iter().rposition(|line| line.contains(containing))
        else {
            return;
        };
        let draft = self.recalled.take().map_or_else(|| self.text.clone(), |(_, draft)| draft);
        self.set(self.history[index].clone());
        self.recalled = Some((index, draft));
    }

    fn recall_later(&mut self) {
        let Some((index, draft)) = self.recalled.take() else { return };
        let later = self.history.get(index + 1).cloned();
        self.recalled = later.is_some().then(|| (index + 1, draft.clone()));
        self.set(later.unwrap_or(draft));
    }

    /// Returns at most `height` rows around the cursor, and the cursor's row and column in them.
    pub fn view(&self, width: usize, height: usize) -> (Vec<String>, (usize, usize)) {
        let mut rows = vec![String::new()];
        let mut column = 0;
        let mut cursor = None;
        let mut line_start = 0;
        // A space stands for each line's end, so that the cursor has a cell there.
        for line in self.text.split('\n') {
            let spaced = format!("{} ", line.replace('\t', " "));
            for (cell, cell_width) in cluster::cells(&spaced) {
                if column + cell_width > width || (cell.start == 0 && line_start > 0) {
                    rows.push(String::new());
                    column = 0;
                }
                if cursor.is_none() && line_start + cell.end > self.cursor {
                    cursor = Some((rows.len() - 1, column));
                }
                rows.last_mut().into_iter().for_each(|row| *row += &spaced[cell.clone()]);
                column += cell_width;
            }
            line_start += spaced.len();
        }
        let (row, column) = cursor.unwrap_or_default();
        let top = (row + 1).saturating_sub(height).min(row);
        (rows.into_iter().skip(top).take(height).collect(), (row - top, column))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn any_press() -> impl Strategy<Value = Press> {
        use Press::*;
        let keys = vec![NewLine, Backspace, Delete, Up, Down, Left, Right, WordLeft, WordRight];
        prop_oneof![
            prop::sample::select(keys),
            "[aekrw]".prop_map(|letter| Control(letter.parse().unwrap())),
            "(a| |\t|\r\n|日|\u{301}|👩\u{200d}💻|\x1b){1,5}".prop_map(Paste),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_cursor_stays_in_the_text_and_in_view(presses in prop::collection::vec(any_press(), 0..40), width in 2..9usize) {
            let mut editor = Editor::default();
            editor.remember("an earlier\nline");
            for press in presses {
                editor.press(&press);
                let (rows, (row, column)) = editor.view(width, 3);
                prop_assert!(editor.text.is_char_boundary(editor.cursor) && !editor.text.contains('\x1b'));
                prop_assert!(rows.len() <= 3 && row < rows.len() && column <= width);
            }
        }
    }
}
