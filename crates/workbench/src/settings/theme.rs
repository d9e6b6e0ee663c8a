//! Colours and marks.

use ratatui::style::{Color, Modifier, Style};
use ratatui::symbols::border;

#[derive(Clone, Default)]
pub struct Theme {
    pub accent: Style,
    pub ai: Style,
    pub bar: Style,
    pub border: Style,
    pub failed: Style,
    pub faint: Style,
    pub key: Style,
    pub running: Style,
    pub selected: Style,
    pub waiting: Style,
}

impl Theme {
    /// Returns each style with its name and default. The defaults use only colours that a
    /// terminal's own theme sets, and are readable on white and on black.
    pub fn slots(&mut self) -> [(&'static str, &'static str, &mut Style); 10] {
        [
            ("accent", "bold magenta", &mut self.accent),
            ("ai", "green", &mut self.ai),
            ("bar", "default", &mut self.bar),
            ("border", "dim", &mut self.border),
            ("failed", "bold red", &mut self.failed),
            ("faint", "dim", &mut self.faint),
            ("key", "bold", &mut self.key),
            ("running", "default", &mut self.running),
            ("selected", "reverse", &mut self.selected),
            ("waiting", "black on bright-yellow", &mut self.waiting),
        ]
    }

    /// Removes all colours. A style that had a background becomes reversed, so that it still stands
    /// out.
    pub fn drop_colors(&mut self) {
        for (_, _, style) in self.slots() {
            let reversed = style.bg.map_or(Modifier::empty(), |_| Modifier::REVERSED);
            *style = Style::new().add_modifier(style.add_modifier | reversed);
        }
    }
}

fn color(word: &str) -> Result<Color, String> {
    let name = if word == "default" { "reset" } else { word };
    name.parse().map_err(|_| {
        format!("{word:?} is not a colour; write a name such as bright-red, 0 to 255, or #rrggbb")
    })
}

/// Reads a style such as `bold black on #ffd700`.
pub fn parse_style(text: &str) -> Result<Style, String> {
    let text = text.to_lowercase().replace("bright ", "bright-").replace("light ", "light-");
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(color(words.next().ok_or("a colour must follow \"on\"")?)?),
            "default" => style,
            _ => style.fg(color(word)?),
        };
    }
    Ok(style)
}

pub struct Glyphs {
    pub waiting: &'static str,
    pub running: &'static str,
    pub idle: &'static str,
    pub done: &'static str,
    pub failed: &'static str,
    pub unseen: &'static str,
    pub ai: &'static str,
    pub held: &'static str,
    pub branch: &'static str,
    pub project: &'static str,
    pub border: border::Set<'static>,
}

/// These glyphs are all in WGL4, which nearly every font covers.
pub const PLAIN: Glyphs = Glyphs {
    waiting: "!",
    running: "►",
    idle: "○",
    done: "√",
    failed: "×",
    unseen: "●",
    ai: "AI",
    held: "YOURS",
    branch: "",
    project: "",
    border: border::PLAIN,
};

pub const NERD: Glyphs = Glyphs {
    waiting: "\u{f0f3}",
    running: "\u{f04b}",
    idle: "\u{f10c}",
    done: "\u{f00c}",
    failed: "\u{f00d}",
    unseen: "\u{f111}",
    ai: "\u{f06a9}",
    held: "\u{f023}",
    branch: "\u{e0a0} ",
    project: "\u{f07b} ",
    border: border::ROUNDED,
};
