//! One server's sessions, windows and panes, and finding them by a target.

use serde::{Deserialize, Serialize};
use ttypool_protocol::TerminalUid;

use crate::Result;
use crate::options::{self, Options};

/// What a tmux server would know of one team. It is stored, so that it outlives the daemon.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    /// These are in the order in which they were made.
    pub sessions: Vec<Session>,
    /// These hold for every window and pane that has no value of its own.
    pub options: Options,
    /// The next ids of a session, a window and a pane.
    next: [u32; 3],
}

/// A tmux session, which is a named list of windows. It is not a session in the pool's sense.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// A target writes this as `$ID`.
    pub id: u32,
    /// A target may give any unique start of this.
    pub name: String,
    /// These are in order of their indices, and there is at least one.
    pub windows: Vec<Window>,
    /// This is the id of the window that a target means if it names only the session.
    pub active: u32,
}

/// A tmux window, which is a list of panes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Window {
    /// A target writes this as `@ID`. No other window of the server has it.
    pub id: u32,
    /// This is its number within its session. There may be gaps.
    pub index: u32,
    /// A target may give any unique start of this.
    pub name: String,
    /// A pane's index is its place in this list, which is never empty.
    pub panes: Vec<Pane>,
    /// This is the id of the pane that a target means if it names only the window.
    pub active: u32,
    /// These take precedence over the server's.
    pub options: Options,
}

/// A tmux pane, which stands for one pool terminal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pane {
    /// A target writes this as `%ID`. No other pane of the server has it.
    pub id: u32,
    /// This is the uid of its terminal.
    pub uid: TerminalUid,
    /// This is set by `select-pane -T`.
    pub title: Option<String>,
    /// These take precedence over the window's.
    pub options: Options,
}

/// Where a pane is in a [`Server`]. It is valid only until something is added or removed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PanePosition {
    /// This indexes [`Server::sessions`].
    pub session: usize,
    /// This indexes [`Session::windows`], and need not be the window's own index.
    pub window: usize,
    /// This indexes [`Window::panes`].
    pub pane: usize,
}

/// What a command's `-t` names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// A bare word is a session's name.
    Session,
    /// A bare word is tried as a window, and then as a session.
    Window,
    /// A bare word is tried as a pane, then as a window, and then as a session.
    Pane,
}

/// Finds the one with that name, or the only one whose name starts with it.
fn by_name<'a>(names: impl Iterator<Item = &'a String> + Clone, wanted: &str) -> Option<usize> {
    let exact = wanted.strip_prefix('=');
    let mut starting =
        names.clone().enumerate().filter(|(_, name)| exact.is_none() && name.starts_with(wanted));
    let only = match (starting.next(), starting.next()) {
        (Some((index, _)), None) => Some(index),
        _ => None,
    };
    names.into_iter().position(|name| name == exact.unwrap_or(wanted)).or(only)
}

impl Server {
    /// Returns the session that holds the pane. Like the next four, it panics if `spot` is out of
    /// date.
    pub fn session(&self, position: PanePosition) -> &Session {
        &self.sessions[position.session]
    }

    /// Returns the window that holds the pane.
    pub fn window(&self, position: PanePosition) -> &Window {
        &self.session(position).windows[position.window]
    }

    /// Returns the pane at `spot`.
    pub fn pane(&self, position: PanePosition) -> &Pane {
        &self.window(position).panes[position.pane]
    }

    /// Returns the window that holds the pane, to change it.
    pub fn window_mut(&mut self, position: PanePosition) -> &mut Window {
        &mut self.sessions[position.session].windows[position.window]
    }

    /// Returns the pane at `spot`, to change it.
    pub fn pane_mut(&mut self, position: PanePosition) -> &mut Pane {
        &mut self.window_mut(position).panes[position.pane]
    }

    /// Returns every pane's place, in the order of `list-panes -a`.
    pub fn pane_positions(&self) -> impl Iterator<Item = PanePosition> {
        self.sessions.iter().enumerate().flat_map(|(session, own)| {
            let panes = move |(window, own): (usize, &Window)| {
                (0..own.panes.len()).map(move |pane| PanePosition { session, window, pane })
            };
            own.windows.iter().enumerate().flat_map(panes)
        })
    }

    /// Finds the pane of the terminal with that uid.
    pub fn position_of(&self, uid: &TerminalUid) -> Option<PanePosition> {
        self.pane_positions().find(|position| self.pane(*position).uid == *uid)
    }

    /// Returns the value in force for a pane: its own, its window's, the server's, or else the
    /// default.
    pub fn option(&self, position: PanePosition, name: &str) -> Option<&str> {
        let scopes = [&self.pane(position).options, &self.window(position).options, &self.options];
        scopes
            .into_iter()
            .find_map(|options| options.get(name))
            .map(String::as_str)
            .or(options::default_of(name))
    }

    fn in_window(&self, session: usize, window: usize) -> PanePosition {
        let own = &self.sessions[session].windows[window];
        PanePosition {
            session,
            window,
            pane: own.panes.iter().position(|pane| pane.id == own.active).unwrap_or(0),
        }
    }

    fn in_session(&self, session: usize) -> PanePosition {
        let own = &self.sessions[session];
        self.in_window(
            session,
            own.windows.iter().position(|window| window.id == own.active).unwrap_or(0),
        )
    }

    fn session_named(&self, name: &str) -> Option<PanePosition> {
        let by_id = self.sessions.iter().position(|session| format!("${}", session.id) == name);
        by_id
            .or_else(|| by_name(self.sessions.iter().map(|session| &session.name), name))
            .map(|index| self.in_session(index))
    }

    fn window_named(&self, near: PanePosition, name: &str) -> Option<PanePosition> {
        if name.starts_with('@') {
            let found = self
                .pane_positions()
                .find(|position| format!("@{}", self.window(*position).id) == name);
            return found.map(|position| self.in_window(position.session, position.window));
        }
        let windows = &self.session(near).windows;
        let by_index = windows.iter().position(|window| window.index.to_string() == name);
        by_index
            .or_else(|| by_name(windows.iter().map(|window| &window.name), name))
            .map(|index| self.in_window(near.session, index))
    }

    fn pane_named(&self, near: PanePosition, name: &str) -> Option<PanePosition> {
        let by_index = name.parse().ok().filter(|index| *index < self.window(near).panes.len());
        by_index.map(|pane| PanePosition { pane, ..near }).or_else(|| {
            self.pane_positions().find(|position| format!("%{}", self.pane(*position).id) == name)
        })
    }

    /// Finds the pane that a `-t` target means. `caller` is the uid of the terminal that asks. A
    /// part that is not found is never guessed.
    pub fn find(
        &self,
        target: Option<&str>,
        kind: Kind,
        caller: &TerminalUid,
    ) -> Result<PanePosition> {
        let newest = || self.sessions.len().checked_sub(1).map(|last| self.in_session(last));
        let here = self.position_of(caller).or_else(newest).ok_or("no current target")?;
        let target = target.unwrap_or_default();
        let (session, rest) =
            target.split_once(':').map_or((None, target), |(session, rest)| (Some(session), rest));
        let (window, pane) =
            rest.split_once('.').map_or((rest, None), |(window, pane)| (window, Some(pane)));
        let missing =
            |what: &str, name: &str| format!("can't find {what}: {}", name.trim_start_matches('='));
        if session.is_none() && pane.is_none() {
            let as_window =
                || self.window_named(here, target).or_else(|| self.session_named(target));
            return match (target.chars().next(), kind) {
                (None, _) => Ok(here),
                (Some('%'), _) => self.pane_named(here, target).ok_or(missing("pane", target)),
                (Some('$'), _) => self.session_named(target).ok_or(missing("session", target)),
                (Some('@'), _) | (_, Kind::Window) => as_window().ok_or(missing("window", target)),
                (_, Kind::Session) => self.session_named(target).ok_or(missing("session", target)),
                (_, Kind::Pane) => {
                    self.pane_named(here, target).or_else(as_window).ok_or(missing("pane", target))
                }
            };
        }
        let mut position = self.in_session(here.session);
        if let Some(name) = session.filter(|name| !name.is_empty()) {
            position = self.session_named(name).ok_or(missing("session", name))?;
        }
        if !window.is_empty() {
            let found = self.window_named(position, window).filter(|found| {
                session.is_none_or(str::is_empty) || found.session == position.session
            });
            position = found
                .or_else(|| if session.is_none() { self.session_named(window) } else { None })
                .ok_or(missing("window", window))?;
        }
        match pane.filter(|name| !name.is_empty()) {
            Some(name) => {
                let is_there = |found: &PanePosition| {
                    window.is_empty()
                        || (found.session, found.window) == (position.session, position.window)
                };
                self.pane_named(position, name).filter(is_there).ok_or(missing("pane", name))
            }
            None => Ok(position),
        }
    }

    fn take_id(&mut self, kind: Kind) -> u32 {
        let next = &mut self.next[kind as usize];
        std::mem::replace(next, *next + 1)
    }

    /// Adds a session with one window, and returns its pane, which has no terminal yet.
    pub fn add_session(&mut self, name: Option<&str>, window_name: &str) -> Result<PanePosition> {
        let name =
            name.map_or_else(|| self.next[0].to_string(), |name| name.replace([':', '.'], "_"));
        if self.sessions.iter().any(|session| session.name == name) {
            return Err(format!("duplicate session: {name}"));
        }
        let id = self.take_id(Kind::Session);
        self.sessions.push(Session { id, name, ..Session::default() });
        self.add_window(self.sessions.len() - 1, None, window_name, true)
    }

    /// Adds a window at `index` or else at the first free one, and returns its pane, which has no
    /// terminal yet.
    pub fn add_window(
        &mut self,
        session: usize,
        index: Option<u32>,
        name: &str,
        is_active: bool,
    ) -> Result<PanePosition> {
        let is_free = |index: &u32| {
            self.sessions[session].windows.iter().all(|window| window.index != *index)
        };
        let index = index.or_else(|| (0..).find(is_free)).unwrap_or(0);
        if !is_free(&index) {
            return Err(format!("create window failed: index {index} in use"));
        }
        let id = self.take_id(Kind::Window);
        let own = &mut self.sessions[session];
        let window = own.windows.partition_point(|window| window.index < index);
        own.windows
            .insert(window, Window { id, index, name: name.to_owned(), ..Window::default() });
        own.active = if is_active { id } else { own.active };
        Ok(self.add_pane(PanePosition { session, window, pane: 0 }, true))
    }

    /// Inserts a pane at `spot`. It has no terminal yet.
    pub fn add_pane(&mut self, position: PanePosition, is_active: bool) -> PanePosition {
        let id = self.take_id(Kind::Pane);
        let window = self.window_mut(position);
        window.panes.insert(position.pane, Pane { id, ..Pane::default() });
        window.active = if is_active { id } else { window.active };
        position
    }

    /// Removes a pane. A window or session that is left empty goes too.
    pub fn remove(&mut self, position: PanePosition) {
        let window = self.window_mut(position);
        if window.panes.remove(position.pane).id == window.active {
            window.active =
                window.panes.get(position.pane.saturating_sub(1)).map_or(0, |pane| pane.id);
        }
        let session = &mut self.sessions[position.session];
        session.windows.retain(|window| !window.panes.is_empty());
        if session.windows.iter().all(|window| window.id != session.active) {
            session.active = session
                .windows
                .get(position.window.saturating_sub(1))
                .map_or(0, |window| window.id);
        }
        self.sessions.retain(|session| !session.windows.is_empty());
    }
}
