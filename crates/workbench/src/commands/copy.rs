//! The commands of copy mode, each with vi's keys and with emacs's.

use ttypool_protocol::layout::Side;

use super::{Action, Command, KeyContext, Way};

/// A move of the cursor, which a count repeats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Motion {
    Step(Side), Page(Way), HalfPage(Way), Scroll(Way), Centre, TopRow, MiddleRow, BottomRow, End(Way),
    LineStart, TextStart, LineEnd, WordStart(Way, WordKind), WordEnd(WordKind), Paragraph(Way), Prompt(Way), Bracket,
    /// `Forward` is the way of the latest jump or search, and `Backward` is the other.
    JumpAgain(Way), Match(Way),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WordKind {
    /// A run of letters, digits and underscores, or of other signs.
    Word,
    /// A run of anything but blanks.
    BigWord,
}

/// Where a jump to a character ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    On,
    Before,
}

/// A command of copy mode that is no motion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Copying {
    GoToLine, Jump(Way, Stop), SetMark, GoToMark, Search(Way), SearchWord(Way),
    Select, SelectLines, Rectangle, OtherEnd, Append, CopyRest, Refresh, Clear,
}

const fn row(
    action: Action,
    name: &'static str,
    [keys, emacs_keys]: [&'static str; 2],
    about: &'static str,
) -> Command {
    Command { context: KeyContext::Copy, action, name, keys, emacs_keys, about }
}

#[rustfmt::skip]
pub static TABLE: &[Command] = {
    use Action::{Copying as C, Motion as M};
    use Copying::*;
    use Motion::*;
    use Side::{Down, Left, Right, Up};
    use Stop::{Before, On};
    use Way::{Backward, Forward};
    use WordKind::{BigWord, Word};
    &[
        row(M(Step(Left)), "left", ["Left h Backspace Ctrl-H", "Left Ctrl-B"], "Left"),
        row(M(Step(Right)), "right", ["Right l", "Right Ctrl-F"], "Right"),
        row(M(Step(Up)), "up", ["Up k", "Up Ctrl-P"], "Up"),
        row(M(Step(Down)), "down", ["Down j", "Down Ctrl-N"], "Down"),
        row(M(Page(Backward)), "page_up", ["PageUp Ctrl-B", "PageUp Alt-v"], "A page up"),
        row(M(Page(Forward)), "page_down", ["PageDown Ctrl-F", "PageDown Ctrl-V Space"], "A page down"),
        row(M(HalfPage(Backward)), "half_up", ["Ctrl-U", "Alt-Up"], "Half a page up"),
        row(M(HalfPage(Forward)), "half_down", ["Ctrl-D", "Alt-Down"], "Half a page down"),
        row(M(Scroll(Backward)), "scroll_up", ["Ctrl-Y K Ctrl-Up", "Ctrl-Up"], "Scroll a row up"),
        row(M(Scroll(Forward)), "scroll_down", ["Ctrl-E J Ctrl-Down", "Ctrl-Down"], "Scroll a row down"),
        row(M(Centre), "centre", ["z", "Ctrl-L"], "Scroll the cursor to the middle"),
        row(M(TopRow), "top_row", ["H", "Alt-Shift-r"], "The top row in sight"),
        row(M(MiddleRow), "middle_row", ["M", "Alt-r"], "The middle row"),
        row(M(BottomRow), "bottom_row", ["L", ""], "The bottom row"),
        row(M(End(Backward)), "top", ["g", "Alt-<"], "The first line, or the count's"),
        row(M(End(Forward)), "bottom", ["G", "Alt->"], "The last line, or the count's"),
        row(C(GoToLine), "line", [":", "g"], "A line by its number"),
        row(M(LineStart), "line_start", ["Home 0", "Home Ctrl-A"], "The line's start"),
        row(M(TextStart), "text_start", ["^", "Alt-m"], "The line's first character that is no blank"),
        row(M(LineEnd), "line_end", ["End $", "End Ctrl-E"], "The line's end"),
        row(M(WordStart(Forward, Word)), "next_word", ["w", ""], "The next word"),
        row(M(WordStart(Backward, Word)), "previous_word", ["b", "Alt-b"], "The previous word"),
        row(M(WordEnd(Word)), "word_end", ["e", "Alt-f"], "The word's end"),
        row(M(WordStart(Forward, BigWord)), "next_big_word", ["W", ""], "The next word, counting only blanks"),
        row(M(WordStart(Backward, BigWord)), "previous_big_word", ["B", ""], "The previous such word"),
        row(M(WordEnd(BigWord)), "big_word_end", ["E", ""], "Such a word's end"),
        row(M(Paragraph(Forward)), "next_paragraph", ["}", "Alt-}"], "The paragraph's end"),
        row(M(Paragraph(Backward)), "previous_paragraph", ["{", "Alt-{"], "The paragraph's start"),
        row(M(Prompt(Forward)), "next_prompt", ["]", "Alt-n"], "The next prompt of a shell or an agent"),
        row(M(Prompt(Backward)), "previous_prompt", ["[", "Alt-p"], "The previous prompt"),
        row(M(Bracket), "bracket", ["%", "Ctrl-Alt-F Ctrl-Alt-B"], "The matching bracket"),
        row(C(Jump(Forward, On)), "jump", ["f", "f"], "The character that you type next"),
        row(C(Jump(Backward, On)), "jump_back", ["F", "F"], "That character, to the left"),
        row(C(Jump(Forward, Before)), "jump_till", ["t", "t"], "Just before that character"),
        row(C(Jump(Backward, Before)), "jump_back_till", ["T", "T"], "Just after it, to the left"),
        row(M(JumpAgain(Forward)), "jump_again", [";", ";"], "That jump again"),
        row(M(JumpAgain(Backward)), "jump_reversed", [",", ","], "That jump, the other way"),
        row(C(SetMark), "set_mark", ["X", "X"], "Remember this place"),
        row(C(GoToMark), "go_to_mark", ["Alt-x", "Alt-x"], "Go to that place, and remember this one"),
        row(Action::Nth(0), "count", ["1 2 3 4 5 6 7 8 9", "Alt-1 Alt-2 Alt-3 Alt-4 Alt-5 Alt-6 Alt-7 Alt-8 Alt-9"], "Begin a count, which repeats the next motion"),
        row(C(Search(Forward)), "search_down", ["/", "Ctrl-S"], "Search down, and on from the top"),
        row(C(Search(Backward)), "search_up", ["?", "Ctrl-R"], "Search up, and on from the bottom"),
        row(C(SearchWord(Forward)), "search_word_down", ["*", ""], "Search down for the word at the cursor"),
        row(C(SearchWord(Backward)), "search_word_up", ["#", ""], "Search up for it"),
        row(M(Match(Forward)), "next_match", ["n", "n"], "The next match"),
        row(M(Match(Backward)), "previous_match", ["N", "N"], "The previous match"),
        row(C(Select), "select", ["v Space", "Ctrl-Space"], "Begin a selection"),
        row(C(SelectLines), "select_lines", ["V", ""], "Begin a selection of lines"),
        row(C(Rectangle), "rectangle", ["Ctrl-V", "R"], "Make the selection a rectangle, or no longer"),
        row(C(OtherEnd), "other_end", ["o", ""], "Go to the selection's other end"),
        row(Action::Accept, "copy", ["y Enter Ctrl-J", "Alt-w Ctrl-W Enter"], "Copy the selection, or the line, and leave"),
        row(C(Append), "append", ["A", ""], "Add it to what was last copied, and leave"),
        row(C(CopyRest), "copy_rest", ["D", "Ctrl-K"], "Copy the rest of the line, and leave"),
        row(C(Refresh), "refresh", ["r", "r"], "Load what has been printed since"),
        row(C(Clear), "clear", ["Esc", "Ctrl-G"], "Drop the selection, or leave"),
        row(Action::Cancel, "leave", ["q Ctrl-C", "q Esc Ctrl-C"], "Leave"),
    ]
};
