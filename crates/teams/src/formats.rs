//! The variables of a format, and the listings.

use ttypool_pool::Record;
use ttypool_tmux::command::Verb;
use ttypool_tmux::server::{Kind, PanePosition};
use ttypool_tmux::{format, options};

use super::{CommandRun, TmuxResult};

const PANES: &str = "#{pane_index}: [#{pane_width}x#{pane_height}] #{pane_id}#{?pane_active, (active),}#{?pane_dead, (dead),}";
const WINDOWS: &str = "#{window_index}: #{window_name}#{window_flags} (#{window_panes} panes) [#{window_width}x#{window_height}] #{window_id}#{?window_active, (active),}";
const SESSIONS: &str = "#{session_name}: #{session_windows} windows";

fn of_terminal(record: &Record, name: &str) -> Option<String> {
    let foreground = record.tracker().foreground();
    Some(match name {
        "pane_width" | "window_width" => record.size.cols.to_string(),
        "pane_height" | "window_height" => record.size.rows.to_string(),
        "pane_pid" => record.pid?.to_string(),
        "pane_dead" => u8::from(!record.is_running()).to_string(),
        "pane_dead_status" => record.exit_code?.to_string(),
        "pane_title" => record.title.clone().unwrap_or_else(ttypool_os::process::host_name),
        "pane_current_path" => foreground.cwd.clone().unwrap_or_else(|| record.cwd.clone()),
        "pane_current_command" => {
            let program = Some(&foreground.program)
                .filter(|name| !name.is_empty())
                .or(record.command.first())?;
            program.rsplit('/').next()?.to_owned()
        }
        "pane_start_command" => record.command.join(" "),
        "ttypool_target" => record.target(),
        _ => return None,
    })
}

impl CommandRun<'_> {
    fn variable(&self, position: PanePosition, name: &str) -> Option<String> {
        let session = self.server.session(position);
        let window = self.server.window(position);
        let pane = self.server.pane(position);
        let flag = |holds: bool| u8::from(holds).to_string();
        Some(match name {
            "session_id" => format!("${}", session.id),
            "session_name" => session.name.clone(),
            "session_windows" => session.windows.len().to_string(),
            "window_id" => format!("@{}", window.id),
            "window_index" => window.index.to_string(),
            "window_name" => window.name.clone(),
            "window_panes" => window.panes.len().to_string(),
            "window_active" => flag(session.active == window.id),
            "window_flags" => if session.active == window.id { "*" } else { "" }.to_owned(),
            "pane_id" => format!("%{}", pane.id),
            "pane_index" => position.pane.to_string(),
            "pane_active" => flag(window.active == pane.id),
            "pane_title" if pane.title.is_some() => pane.title.clone()?,
            // Each pane is a whole terminal, in no mode of tmux's own.
            "pane_top" | "pane_left" | "pane_in_mode" | "session_attached"
            | "window_zoomed_flag" => flag(false),
            "host" => ttypool_os::process::host_name(),
            "host_short" => ttypool_os::process::host_name().split('.').next()?.to_owned(),
            "socket_path" => self.socket.to_owned(),
            "version" => ttypool_tmux::VERSION.to_owned(),
            _ => match self.server.option(position, name) {
                Some(value) => options::in_format(name, value),
                None => self.terminal(position).ok()?.read(|record| of_terminal(record, name))?,
            },
        })
    }

    pub(super) fn expand(&self, position: PanePosition, text: &str) -> String {
        format::expand(text, &|name| self.variable(position, name))
    }

    pub(super) fn print(&mut self, position: PanePosition, text: &str) {
        let line = self.expand(position, text) + "\n";
        self.stdout.extend(line.bytes());
    }

    pub(super) fn list(&mut self) -> TmuxResult {
        let verb = self.command.verb;
        let flags = &self.command.flags;
        let is_all = flags.has('a') || verb == Verb::ListSessions;
        let is_session = flags.has('s') || verb == Verb::ListWindows;
        let here = self.find(if is_session { Kind::Session } else { Kind::Window })?;
        let start = match verb {
            Verb::ListPanes if is_all => "#{session_name}:#{window_index}.",
            Verb::ListPanes if is_session => "#{window_index}.",
            Verb::ListWindows if is_all => "#{session_name}:",
            _ => "",
        };
        let default = start.to_owned()
            + if verb == Verb::ListPanes {
                PANES
            } else if verb == Verb::ListWindows {
                WINDOWS
            } else {
                SESSIONS
            };
        let is_listed = |position: &PanePosition| {
            let session = self.server.session(*position);
            let window = self.server.window(*position);
            let stands_for_window = window.active == self.server.pane(*position).id;
            (is_all
                || (position.session == here.session
                    && (is_session || position.window == here.window)))
                && (verb == Verb::ListPanes
                    || (stands_for_window
                        && (verb == Verb::ListWindows || session.active == window.id)))
                && flags
                    .get('f')
                    .is_none_or(|filter| format::is_true(&self.expand(*position, filter)))
        };
        let mut listed: Vec<_> = self.server.pane_positions().filter(is_listed).collect();
        listed.sort_by_key(|position| &self.server.session(*position).name);
        listed
            .into_iter()
            .for_each(|position| self.print(position, flags.get('F').unwrap_or(&default)));
        Ok(())
    }
}
