//! OSC and DCS: titles, colours, links, the clipboard, and reports that draw nothing.

use alacritty_terminal::vte::ansi::{NamedColor, Rgb};

use super::{Notice, Screen, Scrollback};

const MAX_TITLE_BYTES: usize = 1024;
/// This limits every OSC but the clipboard's, the title's and a shell's. A longer one is dropped.
const MAX_OSC_BYTES: usize = 8 << 10;

impl<S: Scrollback> Screen<S> {
    pub(super) fn osc(&mut self, string: &[u8], ends_in_bell: bool) {
        let text = String::from_utf8_lossy(string);
        let (code, body) = text.split_once(';').unwrap_or((&text, ""));
        match code {
            "0" | "2" => self.set_title(body),
            "52" => {
                // A program may set the clipboard, and never read it.
                let is_data = |c: char| c.is_ascii_alphanumeric() || "+/=;".contains(c);
                if body.contains(';') && body.chars().all(is_data) {
                    self.notices.push(Notice::Clipboard(body.to_owned()));
                }
            }
            "133" => self.shell_mark(body),
            _ if string.len() > MAX_OSC_BYTES => {}
            "4" | "8" | "10" | "11" | "12" | "104" | "110" | "111" | "112" => {
                let end: &[u8] = if ends_in_bell { b"\x07" } else { b"\x1b\\" };
                self.forward_query(&[b"\x1b]", string, end].concat());
            }
            "7501" if body == "?" => self.reply("\x1b]7501;?\x1b\\"),
            _ if code.parse::<u16>().is_ok() => {
                self.notices.push(Notice::Osc { code: code.to_owned(), body: body.to_owned() });
            }
            _ => {}
        }
    }

    /// Other settings and terminfo capabilities are not reported, and a program that asks is told so.
    pub(super) fn dcs(&mut self, string: &[u8]) {
        // vim takes a refusal to tell the cursor's shape for keys.
        if string == b"$q q" {
            let shape = Some(self.modes.cursor_shape).filter(|shape| *shape > 0).unwrap_or(2);
            self.reply(format!("\x1bP1$r{shape} q\x1b\\"));
        } else if string.starts_with(b"$q") {
            self.reply("\x1bP0$r\x1b\\");
        } else if string.starts_with(b"+q") {
            self.reply("\x1bP0+r\x1b\\");
        }
    }

    pub(super) fn set_title(&mut self, title: &str) {
        let title = &title[..title.floor_char_boundary(MAX_TITLE_BYTES)];
        let title = title.replace(char::is_control, "");
        if title != self.title {
            self.title.clone_from(&title);
            self.notices.push(Notice::Title(title));
        }
    }

    /// Returns the colour that the program set at `index`, or else xterm's or the viewer's.
    pub(super) fn color(&self, index: usize) -> Rgb {
        let [r, g, b] = match u8::try_from(index) {
            Ok(index) => palette(index),
            Err(_) if index == NamedColor::Background as usize => self.default_colors.background,
            Err(_) => self.default_colors.foreground,
        };
        self.term.colors()[index].unwrap_or(Rgb { r, g, b })
    }
}

fn palette(index: u8) -> [u8; 3] {
    let channels = |level: u8| [1, 2, 4].map(|bit| if index & bit == 0 { 0 } else { level });
    match index {
        4 => [0, 0, 238],
        7 => [229; 3],
        8 => [127; 3],
        12 => [92, 92, 255],
        0..8 => channels(205),
        9..16 => channels(255),
        16..232 => [36, 6, 1].map(|place| match (index - 16) / place % 6 {
            0 => 0,
            step => 55 + 40 * step,
        }),
        232.. => [8 + 10 * (index - 232); 3],
    }
}
