//! One line of text to edit.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, Input, Key as Pressed, TextArea};
use ttypool_screen::keys::{ALT, BACKSPACE, CTRL, Key, KeyCode};

use super::Event;
use crate::draw::{Canvas, span};

/// Stands for a line break, which only a paste can bring.
const BREAK: &str = "␊";

#[derive(Default)]
pub struct Field(TextArea<'static>);

/// A control character becomes its picture, so that a field never holds one.
fn pictured(text: &str) -> String {
    let picture = |c: char| {
        if c < ' ' {
            char::from_u32(0x2400 + u32::from(c))
        } else {
            Some(c).filter(|c| !c.is_control())
        }
    };
    text.replace("\r\n", "\n").replace('\r', "\n").chars().filter_map(picture).collect()
}

impl Field {
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::new(vec![pictured(text)]);
        area.move_cursor(CursorMove::End);
        Self(area)
    }

    pub fn text(&self) -> String {
        self.0.lines().concat().replace(BREAK, "\n").replace('␉', "\t")
    }

    /// Returns whether the text has changed.
    pub fn take(&mut self, event: &Event) -> bool {
        let key = match event {
            Event::Paste(text) => {
                return self.0.insert_str(pictured(text.trim_end_matches(['\r', '\n'])));
            }
            Event::Key(key) if *key == Key::char('u', CTRL) => return self.0.delete_line_by_head(),
            Event::Key(key) => *key,
            _ => return false,
        };
        let pressed = match key.code {
            KeyCode::Char(BACKSPACE) => Pressed::Backspace,
            // These would break the line.
            KeyCode::Char('m' | 'j') if key.modifiers & CTRL != 0 => Pressed::Null,
            KeyCode::Char(character) if !character.is_control() => {
                Pressed::Char(key.text().unwrap_or(character))
            }
            KeyCode::Letter('C') => Pressed::Right,
            KeyCode::Letter('D') => Pressed::Left,
            KeyCode::Letter('F') => Pressed::End,
            KeyCode::Letter('H') => Pressed::Home,
            KeyCode::Numbered(3) => Pressed::Delete,
            _ => Pressed::Null,
        };
        self.0.input(Input {
            key: pressed,
            ctrl: key.modifiers & CTRL != 0,
            alt: key.modifiers & ALT != 0,
            shift: false,
        })
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        is_focused: bool,
        placeholder: &str,
        faint: Style,
    ) {
        let text = self.0.lines().concat();
        if text.is_empty() {
            canvas.text(area, [span(placeholder, faint)]);
            canvas.cursor =
                canvas.cursor.or((is_focused && !area.is_empty()).then(|| area.as_position()));
        } else if is_focused {
            self.0.set_cursor_line_style(Style::new());
            canvas.widget(area, &self.0);
        } else {
            canvas.text(area, [span(&text, Style::new())]);
        }
    }
}
