//! The commands that start a terminal where the focused one is.

use std::path::Path;

use ttypool_client::Client;
use ttypool_protocol::EndpointId;
use ttypool_protocol::layout::{Axis, Change};
use ttypool_protocol::ops::{Create, Scope, Tile};
use ttypool_protocol::terminal::{KEY_COMMAND_KIND, LOCAL};

use crate::draw::panes::MIN_SIZE;
use crate::project_layout;
use crate::settings::{OwnCommand, Place};
use crate::state::Workbench;

/// A command on a key finds the focused terminal's id in this variable.
const FOCUS_VARIABLE: &str = "TTYPOOL_FOCUSED";

impl Workbench {
    pub fn place(&mut self, place: Place, target: String) {
        self.arrange(match place {
            Place::Split(side) => {
                Change::Split { target, beside: None, side, share: 0.5, takes_focus: true }
            }
            Place::Tab => Change::NewTab { target },
            Place::Float => Change::Float { target: Some(target) },
            Place::Popup => Change::Popup { target },
            Place::Background => {
                return self.show_notice(&format!("{target} runs in the background"));
            }
        });
    }

    /// Places a terminal that was just created, and holds back keys until the daemon has reported
    /// it.
    pub fn place_new(&mut self, place: Place, target: String) {
        self.place(place, target);
        if self.view.focus(&self.layout).is_some() {
            self.typing.hold_for_pane();
        }
    }

    /// Returns the endpoint and the directory in which a new terminal starts by default.
    pub fn starting_point(&self) -> (EndpointId, String) {
        let own = || {
            std::env::current_dir().unwrap_or_else(|_| "/".into()).to_string_lossy().into_owned()
        };
        let is_usable = |tile: &&Tile| {
            if tile.item.endpoint_id == LOCAL {
                Path::new(&tile.directory).is_dir()
            } else {
                !tile.is_stale
            }
        };
        let focused = self.focused().filter(is_usable);
        focused.map_or_else(
            || (LOCAL.into(), own()),
            |tile| (tile.item.endpoint_id.clone(), tile.directory.clone()),
        )
    }

    /// Returns the request for a shell where the focused terminal is.
    fn shell_here(&self) -> Create {
        let (endpoint, cwd) = self.starting_point();
        Create {
            cwd,
            endpoint: Some(endpoint),
            origin: ttypool_client::origin(),
            ..Create::default()
        }
    }

    /// Returns whether a new pane fits in this place. If it does not, the person is told.
    pub(super) fn check_room(&mut self, place: Place) -> bool {
        let Place::Split(side) = place else { return true };
        let pane = self.view.focus(&self.layout).and_then(|focus| self.canvas.pane(focus));
        // The new pane's edge or title takes one cell, and rounding may take another.
        let has_room = pane.is_none_or(|pane| match side.axis() {
            Axis::Width => pane.area.width >= 2 * MIN_SIZE.cols + 2,
            Axis::Height => pane.area.height >= 2 * MIN_SIZE.rows + 2,
        });
        if !has_room {
            self.show_error("this pane is too small to split; make it larger, or open a tab");
        }
        has_room
    }

    fn start(&mut self, create: Create, place: Place) {
        if !self.check_room(place) {
            return;
        }
        self.work_before_keys(
            |client| client.call(create),
            move |workbench, created| {
                if let Some(created) = workbench.ok_or_show_error(created) {
                    workbench.place_new(place, created.target);
                }
            },
        );
    }

    pub(super) fn start_shell(&mut self, place: Place) {
        self.start(self.shell_here(), place);
    }

    /// Returns the request for a command where the focused terminal is. Its terminal gets `name`,
    /// and a number.
    fn command_here(&self, name: &str, command: Vec<String>, place: Place) -> Create {
        let is_free = |name: &String| {
            let mut items = self.pool.tiles.values().map(|tile| &tile.item);
            items.all(|item| item.name != *name && item.terminal_id != *name)
        };
        // Only a failure of a task comes to the inbox, and nobody sees one in the background.
        let kind = if place == Place::Background { "task" } else { KEY_COMMAND_KIND };
        let mut create = Create {
            command,
            name: (1..).map(|number| format!("{name}-{number}")).find(is_free),
            tags: [("kind".to_owned(), kind.to_owned())].into(),
            ..self.shell_here()
        };
        let focus = self.focused().map(|tile| tile.item.terminal_id.as_str());
        create.origin.env.extend(focus.map(|id| (FOCUS_VARIABLE.to_owned(), id.into())));
        create
    }

    pub fn run_here(&mut self, name: &str, command: Vec<String>, place: Place) {
        self.start(self.command_here(name, command, place), place);
    }

    /// Opens a file in the person's editor. Its path starts from a directory on an endpoint, which is
    /// by default that of the focused terminal.
    pub fn edit_file(
        &mut self,
        path: &Path,
        line: Option<usize>,
        from: Option<(EndpointId, String)>,
    ) {
        // With a directory before it, a name such as `+x` is no option of the editor.
        let mut command =
            Vec::from(ttypool_client::editor(&Path::new(".").join(path).to_string_lossy()));
        let last = command.len() - 1;
        command.splice(last..last, line.map(|line| format!("+{line}")));
        let (endpoint, cwd) = from.unwrap_or_else(|| self.starting_point());
        let create = self.command_here("edit", command, Place::Tab);
        self.start(Create { endpoint: Some(endpoint), cwd, ..create }, Place::Tab);
    }

    pub(super) fn run_own_command(&mut self, index: usize) {
        if let Some(OwnCommand { name, run, place }) =
            self.settings.own_commands.get(index).cloned()
        {
            self.run_here(&name, vec!["sh".to_owned(), "-c".to_owned(), run], place);
        }
    }

    pub(super) fn edit_config(&mut self) {
        let path = self.calls.client.places.config.to_string_lossy();
        let create =
            self.command_here("config", ttypool_client::editor(&path).into(), Place::Popup);
        self.start(Create { endpoint: None, cwd: "/".to_owned(), ..create }, Place::Popup);
    }

    pub(super) fn open_project_layout(&mut self) {
        let (endpoint, directory) = self.starting_point();
        if endpoint != LOCAL {
            return self.show_error("only a project on this machine has a layout");
        }
        let scope = Scope { caller_directory: directory, ..ttypool_client::scope(None) };
        let start = |client: &Client| project_layout::start(client, scope);
        self.work_before_keys(start, |workbench, opening| match opening {
            Ok(opening) => {
                // It may be the error of an earlier try.
                workbench.attention.toast = None;
                workbench.arrange_all(opening.changes(&workbench.layout));
                workbench.typing.hold_for_pane();
            }
            Err(error) => workbench.show_error(&error.with_next_step()),
        });
    }
}
