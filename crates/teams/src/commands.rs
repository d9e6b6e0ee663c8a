//! What each tmux command does to a team.

use ttypool_delivery::Input;
use ttypool_pool::{Names, Perform, kill_all};
use ttypool_protocol::Bytes;
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{InputPart, Rename, SendInput};
use ttypool_tmux::command::{Command, Verb};
use ttypool_tmux::server::{Kind, PanePosition};
use ttypool_tmux::{keys, options};

use super::buffers::TmuxBuffers;
use super::{CommandRun, TmuxResult};

const TYPING_TIMEOUT_MS: u64 = 10_000;
const LAYOUTS: [&str; 5] =
    ["even-horizontal", "even-vertical", "main-horizontal", "main-vertical", "tiled"];

impl CommandRun<'_> {
    pub(super) fn find(&self, kind: Kind) -> TmuxResult<PanePosition> {
        self.server.find(self.command.flags.get('t'), kind, &self.request.terminal)
    }

    pub(super) async fn perform(&mut self, buffers: &mut TmuxBuffers) -> TmuxResult {
        let Command { verb, flags, arguments, .. } = self.command;
        let word = arguments.first().map(String::as_str);
        match verb {
            Verb::SplitWindow | Verb::NewWindow | Verb::NewSession => self.open_pane().await?,
            Verb::RespawnPane => self.respawn(self.find(Kind::Pane)?).await?,
            Verb::ListPanes | Verb::ListWindows | Verb::ListSessions => self.list()?,
            Verb::HasSession => _ = self.find(Kind::Session)?,
            Verb::DisplayMessage if !flags.has('p') => {
                return Err("ttypool's tmux shim has no status line; add -p".to_owned());
            }
            Verb::DisplayMessage => {
                self.print(
                    self.find(Kind::Pane)?,
                    word.or(flags.get('F')).unwrap_or("[#S] #I:#W, current pane #P"),
                );
            }
            Verb::SelectPane => self.select_pane(self.find(Kind::Pane)?).await?,
            Verb::SelectWindow => {
                let position = self.find(Kind::Window)?;
                self.server.sessions[position.session].active = self.server.window(position).id;
            }
            Verb::RenameWindow => {
                let position = self.find(Kind::Window)?;
                self.server.window_mut(position).name.clone_from(&arguments[0]);
            }
            Verb::RenameSession => {
                let position = self.find(Kind::Session)?;
                let name = arguments[0].replace([':', '.'], "_");
                if self
                    .server
                    .sessions
                    .iter()
                    .position(|session| session.name == name)
                    .is_some_and(|other| other != position.session)
                {
                    return Err(format!("duplicate session: {name}"));
                }
                self.server.sessions[position.session].name = name;
            }
            Verb::SelectLayout | Verb::ResizePane => {
                self.find(Kind::Pane)?;
                if let Some(name) =
                    word.filter(|name| *verb == Verb::SelectLayout && !LAYOUTS.contains(name))
                {
                    return Err(format!("invalid layout: {name}"));
                }
                self.locked_team.arrange_again().await;
            }
            Verb::SendKeys => self.type_in(keys::input(self.command)?).await?,
            Verb::PasteBuffer => {
                let mut bytes = buffers.get(flags.get('b'))?.to_vec();
                bytes
                    .iter_mut()
                    .filter(|byte| **byte == b'\n' && !flags.has('r'))
                    .for_each(|byte| *byte = b'\r');
                self.type_in(vec![
                    if flags.has('p') { InputPart::Paste } else { InputPart::Text }(Bytes(bytes)),
                ])
                .await?;
                if flags.has('d') {
                    buffers.delete(flags.get('b'))?;
                }
            }
            Verb::CapturePane => match self.capture(self.find(Kind::Pane)?).await?.into_bytes() {
                text if flags.has('p') => self.stdout.extend(text),
                text => buffers.put(flags.get('b'), text)?,
            },
            Verb::KillPane | Verb::KillWindow | Verb::KillSession | Verb::KillServer => {
                self.kill().await?
            }
            Verb::SetOption => self
                .set_option()
                .or_else(|cause| if flags.has('q') { Ok(()) } else { Err(cause) })?,
            Verb::ShowOptions => self
                .show_options()
                .or_else(|cause| if flags.has('q') { Ok(()) } else { Err(cause) })?,
            Verb::SetBuffer
            | Verb::LoadBuffer
            | Verb::ShowBuffer
            | Verb::SaveBuffer
            | Verb::DeleteBuffer => {
                self.use_buffer(buffers).await?;
            }
            // `wait-for` must not hold the team's lock, so it never gets here.
            Verb::WaitFor => {}
        }
        Ok(())
    }

    /// Makes a pane the team's active one, or sets its title. The person's own focus stays where it
    /// is.
    async fn select_pane(&mut self, position: PanePosition) -> TmuxResult {
        let Some(title) = self.command.flags.get('T').map(|title| self.expand(position, title))
        else {
            self.server.window_mut(position).active = self.server.pane(position).id;
            return Ok(());
        };
        let terminal = self.terminal(position)?;
        let registry = self.call.pool.registry();
        let wanted: String = title.trim().chars().take(200).collect();
        if terminal.uid != self.locked_team.lead && !wanted.is_empty() {
            let is_free =
                registry.by_label(&wanted).is_none_or(|holder| holder.uid == terminal.uid);
            let name =
                if is_free { wanted } else { Names::of(registry).numbered(&format!("{wanted}-")) };
            Rename { target: terminal.pinned_target(), name }
                .perform(&self.call.pool, self.part())
                .await
                .map_err(|error| error.message)?;
        }
        self.server.pane_mut(position).title = Some(title);
        Ok(())
    }

    async fn type_in(&self, parts: Vec<InputPart>) -> TmuxResult {
        let terminal = self.terminal(self.find(Kind::Pane)?)?;
        let send =
            SendInput { target: terminal.pinned_target(), parts, patience_ms: TYPING_TIMEOUT_MS };
        match send
            .perform(&self.call.pool, self.part())
            .await
            .map_err(|error| error.message)?
            .outcome
        {
            WriteOutcome::Complete => Ok(()),
            _ => Err(format!("{} has not read it all", terminal.target())),
        }
    }

    /// Ends the programs of the panes that the command means. Their records and history stay.
    async fn kill(&mut self) -> TmuxResult {
        let verb = self.command.verb;
        let here = self.find(if verb == Verb::KillPane {
            Kind::Pane
        } else if verb == Verb::KillWindow {
            Kind::Window
        } else {
            Kind::Session
        })?;
        let is_meant = |position: &PanePosition| match verb {
            Verb::KillPane => *position == here,
            Verb::KillWindow => (position.session, position.window) == (here.session, here.window),
            Verb::KillSession => position.session == here.session,
            _ => true,
        };
        let pane_positions: Vec<_> = self.server.pane_positions().filter(is_meant).collect();
        let terminals = pane_positions
            .iter()
            .map(|position| self.terminal(*position))
            .collect::<TmuxResult<Vec<_>>>()?;
        kill_all(&self.call.pool, terminals.clone(), None).await.map_err(|error| error.message)?;
        for (position, terminal) in pane_positions.into_iter().zip(terminals).rev() {
            // Claude Code kills a teammate that has agreed to leave, before its turn is over.
            self.call.pool.record_fact(&terminal, |edit| edit.apply(Input::Dismissed)).await;
            self.call.pool.mark_seen(&terminal).await;
            if terminal.uid != self.locked_team.lead {
                self.server.remove(position);
            }
        }
        Ok(())
    }

    /// Finds the options that the command is about. For options, tmux words the error for a missing
    /// target differently.
    fn scope(&mut self) -> TmuxResult<(PanePosition, &mut options::Options)> {
        let flags = &self.command.flags;
        let is_windows = flags.has('w') || self.command.name.contains("window");
        let what = if flags.has('p') {
            "pane"
        } else if is_windows {
            "window"
        } else {
            "session"
        };
        let position = self
            .find(Kind::Pane)
            .map_err(|_| format!("no such {what}: {}", flags.get('t').unwrap_or_default()))?;
        Ok((
            position,
            match (flags.has('g') || flags.has('s'), flags.has('p')) {
                (true, _) => &mut self.server.options,
                (_, true) => &mut self.server.pane_mut(position).options,
                _ => &mut self.server.window_mut(position).options,
            },
        ))
    }

    fn set_option(&mut self) -> TmuxResult {
        let Command { flags, arguments, .. } = self.command;
        let name = &arguments[0];
        let (_, scope) = self.scope()?;
        options::check_name(name)?;
        if flags.has('u') {
            scope.remove(name);
            return Ok(());
        }
        let start = match scope.get(name) {
            Some(old) if flags.has('a') => old.clone(),
            _ => String::new(),
        };
        let value = start + arguments.get(1).ok_or("empty value")?;
        options::check(name, &value).map(|()| drop(scope.insert(name.clone(), value)))
    }

    fn show_options(&mut self) -> TmuxResult {
        let Command { flags, arguments, .. } = self.command;
        let (position, mut shown) =
            self.scope().map(|(position, scope)| (position, scope.clone()))?;
        if let Some(name) = arguments.first() {
            options::check_name(name)?;
            let inherited = match flags.has('A') {
                true => self.server.option(position, name),
                false if flags.has('g') || flags.has('s') => options::default_of(name),
                false => None,
            };
            shown = shown
                .remove(name)
                .or(inherited.map(str::to_owned))
                .map(|value| (name.clone(), value))
                .into_iter()
                .collect();
            if shown.is_empty() && name.starts_with('@') {
                return Err(format!("invalid option: {name}"));
            }
        }
        for (name, value) in shown {
            let quote = if value.is_empty() || value.contains([' ', '#']) { "\"" } else { "" };
            self.stdout.extend(
                if flags.has('v') {
                    format!("{value}\n")
                } else {
                    format!("{name} {quote}{value}{quote}\n")
                }
                .bytes(),
            );
        }
        Ok(())
    }
}
