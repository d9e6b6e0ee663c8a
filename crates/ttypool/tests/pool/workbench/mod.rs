//! The workbench, through a PTY.

mod agents;
mod alerts;
mod arranging;
mod clipboard;
mod copy;
mod images;
mod inbox;
mod keyboard;
mod lists;
mod many_agents;
mod names;
mod own_commands;
mod panes;
mod settings;
pub mod snapshots;
mod tmux_keys;
mod ways_back;
mod windows;

use crate::support::{Pool, Window};

const PREFIX: &str = "\x11";

impl Pool {
    pub fn workbench(&self, cols: u16, rows: u16) -> Window {
        self.workbench_with("", &[], cols, rows)
    }

    pub fn workbench_with(&self, line: &str, env: &[(&str, &str)], cols: u16, rows: u16) -> Window {
        let mut command = self.command(line);
        command.env("PS1", "$ ").env("SHELL", "/bin/sh").envs(env.iter().copied());
        let mut window = Window::open(command, cols, rows);
        window.until(|window| window.screen.state().title.starts_with("ttypool workbench"));
        window
    }

    pub fn write_config(&self, text: &str) {
        std::fs::create_dir_all(&self.home).unwrap();
        std::fs::write(self.home.join("config.toml"), text).unwrap();
    }

    /// Gives each of these terminals a tab. Each prints its name in capitals, and then echoes.
    fn tabs(&self, names: &str) {
        for name in names.split(' ') {
            self.start(name, &format!("echo {}.; cat -v", name.to_uppercase()));
            self.ok(&format!("pane focus {name} --tab"));
        }
    }
}

impl Window {
    /// The prefix, and then `keys`.
    pub fn command(&mut self, keys: &str) {
        self.press(&format!("{PREFIX}{keys}"));
    }

    #[track_caller]
    pub fn expect_gone(&mut self, text: &str) {
        self.until(|window| !window.text().contains(text));
    }

    #[track_caller]
    pub fn expect_focus(&mut self, name: &str) {
        self.until(|window| window.screen.state().title.ends_with(&format!(": {name}")));
    }

    pub fn tab_bar(&self) -> String {
        self.screen.rows()[0].text().to_owned()
    }

    /// The column and row, from 1, at which `text` first shows.
    #[track_caller]
    pub fn find(&mut self, text: &str) -> (usize, usize) {
        self.expect(text);
        let screen = self.text();
        let found = |(row, line): (usize, &str)| {
            Some((line[..line.find(text)?].chars().count() + 1, row + 1))
        };
        screen.lines().enumerate().find_map(found).unwrap()
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) {
        let (col, row) = self.find(text);
        self.press(&format!("\x1b[<0;{col};{row}M\x1b[<0;{col};{row}m"));
    }

    pub fn drag(&mut self, (col, row): (usize, usize), (to_col, to_row): (usize, usize)) {
        self.press(&format!(
            "\x1b[<0;{col};{row}M\x1b[<32;{to_col};{to_row}M\x1b[<0;{to_col};{to_row}m"
        ));
    }

    /// Escape alone, with no wait to tell it from the start of another key.
    pub fn escape(&mut self) {
        self.press("\x1b[27u");
    }
}
