//! Which characters share a cell, and how wide that cell is. The emulator and whatever draws its
//! rows must agree on this, so both ask here.

use std::ops::Range;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// More than any real script or emoji needs. Further marks on one cell are dropped.
pub(crate) const MAX_MARKS: usize = 32;
const JOINER: char = '\u{200d}';
const EMOJI_STYLE: char = '\u{fe0f}';

/// Whether `next` can belong to the cell before it. This is false for most text, and is cheap to
/// ask.
pub(crate) fn may_join(next: char, width: usize) -> bool {
    width == 0 || is_pictograph(next)
}

/// This covers most kana, Han and Hangul, which take two columns each and are never part of the
/// cell before.
pub(crate) fn is_wide_letter(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3041}'..='\u{3096}' | '\u{30a0}'..='\u{30ff}' | '\u{ac00}'..='\u{d7a3}')
}

/// Whether `next` belongs to the cell that starts with `base` and so far ends with `last`.
pub(crate) fn joins(base: char, last: char, next: char) -> bool {
    let is_skin_tone = |c: char| ('\u{1f3fb}'..='\u{1f3ff}').contains(&c);
    let extends_emoji = (last == JOINER && is_pictograph(next))
        || (is_skin_tone(next) && is_pictograph(last) && !is_skin_tone(last));
    next.width() == Some(0) || (extends_emoji && is_pictograph(base))
}

/// Whether `next`, straight after the narrow `base`, makes it a wide emoji.
pub(crate) fn widens(base: char, next: char) -> bool {
    next == EMOJI_STYLE && base.width() == Some(1) && String::from_iter([base, next]).width() == 2
}

/// Returns a number of columns that `text` does not exceed when it follows `before` in a row. It is
/// `None` if a character might be dropped, or might join a cell of `before`.
#[inline]
pub(crate) fn most_columns(before: &str, text: &str) -> Option<usize> {
    if text.is_ascii() {
        return Some(text.len());
    }
    let may_follow_emoji = before.bytes().next_back().is_some_and(|last| !last.is_ascii());
    let (mut columns, mut marks) = (0, 0);
    for (index, c) in text.char_indices() {
        if c.is_ascii() || is_wide_letter(c) {
            columns += 2 - usize::from(c.is_ascii());
            continue;
        }
        let width = c.width().filter(|width| *width <= 2)?;
        marks += usize::from(may_join(c, width));
        if index == 0 && (width == 0 || (marks > 0 && may_follow_emoji)) {
            return None;
        }
        columns += width + usize::from(c == EMOJI_STYLE);
    }
    (marks <= MAX_MARKS).then_some(columns)
}

/// This covers the blocks that hold emoji, but not the letters of flags, which are two narrow
/// cells.
fn is_pictograph(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{21ff}' | '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}')
        || ('\u{1f200}'..='\u{1faff}').contains(&c)
}

/// Returns the bytes and the width of each cell in `text`.
pub fn cells(text: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, base) = chars.next()?;
        let mut width = base.width().unwrap_or(0).min(2);
        if chars.peek().is_some_and(|(_, next)| widens(base, *next)) {
            width = 2;
        }
        let mut last = base;
        while let Some((_, next)) = chars.next_if(|(_, next)| joins(base, last, *next)) {
            last = next;
        }
        Some((start..chars.peek().map_or(text.len(), |(end, _)| *end), width))
    })
}

/// Returns how many columns `text` takes on the screen.
pub fn width(text: &str) -> usize {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { text.len() } else { cells(text).map(|(_, width)| width).sum() }
}

/// Returns `text` within `room` columns, with an ellipsis if it had to be cut.
pub fn shortened(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.to_owned();
    }
    let mut used = 0;
    let first_cut = cells(text).find(|(_, own)| {
        used += own;
        used >= room
    });
    format!("{}…", &text[..first_cut.map_or(text.len(), |(bytes, _)| bytes.start)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wide_letters_agree_with_the_table_of_widths() {
        let mut letters = (char::MIN..=char::MAX).filter(|c| is_wide_letter(*c));
        assert_eq!(letters.find(|c| c.width() != Some(2) || may_join(*c, 2)), None);
    }
}
