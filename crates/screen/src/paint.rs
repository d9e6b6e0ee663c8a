//! Drawing a terminal's rows and modes on another terminal.

use std::fmt::Write;

use ttypool_protocol::screen::{Modes, Row};
use ttypool_protocol::text::Style;

use crate::cluster;

/// This prepares the person's terminal. It saves the title, goes to the alternate screen, turns off
/// autowrap, and turns on focus reports and bracketed paste, so that a pasted Ctrl-Q is not the
/// prefix. It then asks for the colours and for what the wheel does. The answer to the last query,
/// DA1, marks the end of the others.
pub const ENTER: &str = "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\
    \x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b[?1007$p\x1b[c\x1b[2J";
/// This undoes [`ENTER`], and shows the cursor.
pub const LEAVE: &str = "\x1b[0m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;0t";

/// Draws the first `cols` columns of `row` on row `y`, counted from 0. Autowrap must be off.
pub fn row(row: &Row, y: usize, cols: usize, out: &mut String) {
    let _ = write!(out, "\x1b[{};1H", y + 1);
    line(row, cols, out);
}

/// Works like [`row`], on the cursor's row and from its first column.
pub fn line(row: &Row, cols: usize, out: &mut String) {
    let mut col = 0;
    let mut style = Style::default();
    let mut link = "";
    for (bytes, width) in cluster::cells(&row.content.text) {
        let Some((text, cell_style)) = row.content.spans(bytes.clone()).next() else { break };
        if col + width > cols {
            break;
        }
        // No keeper sends a control character, but another machine might.
        if text.contains(char::is_control) {
            continue;
        }
        if cell_style != style {
            style = cell_style;
            style.write_sgr(out);
        }
        let cell_link = row.links.iter().find(|link| link.bytes.contains(&bytes.start));
        let uri = cell_link.map_or("", |link| link.uri.as_str());
        if uri != link {
            link = uri;
            let _ = write!(out, "\x1b]8;;{}\x1b\\", uri.replace(char::is_control, ""));
        }
        // Terminals disagree on the width of joined characters, so the cell is blanked first
        // and the cursor put in its place afterwards.
        let is_joined = text.chars().nth(1).is_some();
        if is_joined {
            let _ = write!(out, "\x1b[{width}X");
        }
        out.push_str(text);
        col += width;
        if is_joined {
            let _ = write!(out, "\x1b[{}G", col + 1);
        }
    }
    if !link.is_empty() {
        out.push_str("\x1b]8;;\x1b\\");
    }
    if style != Style::default() {
        out.push_str("\x1b[0m");
    }
    // In the last column the cursor has not moved on, and erasing would take that cell.
    if col < cols {
        out.push_str("\x1b[K");
    }
}

/// Takes a terminal from sending input as `old` asks to sending it as `new` does. The mouse is
/// always asked for in the SGR encoding, and pastes are left to the caller.
pub fn input_modes(old: &Modes, new: &Modes, out: &mut String) {
    let mut switch = |mode: u16, was: bool, is: bool| {
        if was != is {
            let _ = write!(out, "\x1b[?{mode}{}", if is { 'h' } else { 'l' });
        }
    };
    switch(1, old.application_cursor, new.application_cursor);
    switch(1004, old.focus_events, new.focus_events);
    switch(1006, old.mouse != 0, new.mouse != 0);
    if old.mouse != new.mouse {
        switch(old.mouse, old.mouse != 0, false);
        switch(new.mouse, false, new.mouse != 0);
    }
    if old.application_keypad != new.application_keypad {
        out.push_str(if new.application_keypad { "\x1b=" } else { "\x1b>" });
    }
    if old.kitty_keys != new.kitty_keys {
        if old.kitty_keys != 0 {
            out.push_str("\x1b[<u");
        }
        if new.kitty_keys != 0 {
            let _ = write!(out, "\x1b[>{}u", new.kitty_keys);
        }
    }
    if old.modify_other_keys != new.modify_other_keys {
        let _ = write!(out, "\x1b[>4;{}m", new.modify_other_keys);
    }
}
