//! One line of text to edit.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, Input, Key as Pressed, TextArea};
use ttypool_screen::keys::{ALT, BACKSPACE, CTRL, Key, KeyCode};

use super::Event;
use crate::canvas::{Canvas, span};

/// Stands for a line break, which only a paste can bring.
const BREAK: &str = "␊";

#[derive(Default)]
pub struct Field(TextArea<'static>);

/// Replaces each control character with its Unicode picture, so that a field never holds one.
fn with_control_pictures(text: &str) -> String {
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
        let mut area = TextArea::new(vec![with_control_pictures(text)]);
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
                return self
                    .0
                    .insert_str(with_control_pictures(text.trim_end_matches(['\r', '\n'])));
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

    /// Draws the text, or the placeholder if there is none.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, placeholder: &str, faint: Style) {
        let text = self.0.lines().concat();
        let shown =
            if text.is_empty() { span(placeholder, faint) } else { span(&text, Style::new()) };
        canvas.text(area, [shown]);
    }

    /// Like [`Self::draw`], with the cursor.
    pub fn draw_focused(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        placeholder: &str,
        faint: Style,
    ) {
        if self.0.is_empty() {
            self.draw(canvas, area, placeholder, faint);
            canvas.cursor = canvas.cursor.or((!area.is_empty()).then(|| area.as_position()));
        } else {
            self.0.set_cursor_line_style(Style::new());
            canvas.widget(area, &self.0);
        }
    }
}
