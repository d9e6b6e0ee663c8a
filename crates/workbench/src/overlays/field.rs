//! Text to edit: one line or, for a prompt, several.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, Input, Key as Pressed, TextArea, WrapMode};
use ttypool_protocol::layout::Side;
use ttypool_screen::keys::{ALT, BACKSPACE, CTRL, Key, KeyCode};

use super::Event;
use crate::canvas::{Canvas, row, span};
use crate::commands::Action;

/// Stands for a line break that a paste has brought into a field of one line.
const BREAK: &str = "␊";

#[derive(Default)]
pub struct Field {
    area: TextArea<'static>,
    has_lines: bool,
}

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
        Self { area, has_lines: false }
    }

    /// Returns an empty field that takes several lines, and wraps long ones.
    pub fn of_lines() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        Self { area, has_lines: true }
    }

    pub fn has_lines(&self) -> bool {
        self.has_lines
    }

    /// Moves the cursor up or down a row, and returns false if there is none.
    pub fn step(&mut self, side: Side) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(if side.is_start() { CursorMove::Up } else { CursorMove::Down });
        self.area.cursor() != before
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n").replace(BREAK, "\n").replace('␉', "\t")
    }

    /// Returns whether the text has changed.
    pub fn take(&mut self, event: &Event) -> bool {
        let key = match event {
            Event::Paste(text) => {
                let text = with_control_pictures(text.trim_end_matches(['\r', '\n']));
                return self.area.insert_str(if self.has_lines {
                    text.replace(BREAK, "\n")
                } else {
                    text
                });
            }
            Event::Action(Action::NewLine) => return self.has_lines && self.area.insert_str("\n"),
            Event::Key(key) if *key == Key::char('u', CTRL) => {
                return self.area.delete_line_by_head();
            }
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
        self.area.input(Input {
            key: pressed,
            ctrl: key.modifiers & CTRL != 0,
            alt: key.modifiers & ALT != 0,
            shift: false,
        })
    }

    /// Draws the text, or the placeholder if there is none.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, placeholder: &str, faint: Style) {
        if self.area.is_empty() {
            canvas.text(area, [span(placeholder, faint)]);
        }
        for (index, line) in self.area.lines().iter().take(area.height.into()).enumerate() {
            canvas.text(row(area, index), [span(line, Style::new())]);
        }
    }

    /// Like [`Self::draw`], with the cursor.
    pub fn draw_focused(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        placeholder: &str,
        faint: Style,
    ) {
        if self.area.is_empty() {
            self.draw(canvas, area, placeholder, faint);
            canvas.cursor = canvas.cursor.or((!area.is_empty()).then(|| area.as_position()));
        } else {
            self.area.set_cursor_line_style(Style::new());
            canvas.widget(area, &self.area);
        }
    }
}
