//! The commands that start a pane's program.

use std::path::Path;
use std::process::Stdio;

use ttypool_integration::shim;
use ttypool_pool::{Names, Perform, Record, blocking, environment};
use ttypool_protocol::ops::{Create, Origin, Restart};
use ttypool_protocol::{Error, Result};
use ttypool_tmux::command::Verb;
use ttypool_tmux::server::{Kind, PanePosition};
use ttypool_tmux::{script, secrets};

use super::{CommandRun, TmuxResult};

const MAX_PANES: usize = 64;
/// This variable holds a command that has a key in it, since commands themselves are stored and
/// listed.
const SECRET_COMMAND: &str = "TTYPOOL_TMUX_COMMAND";

struct Start {
    command: Vec<String>,
    cwd: String,
    origin: Origin,
}

impl CommandRun<'_> {
    /// Works out what a pane starts with. If no command is given, it takes the one in `default`, or
    /// else a shell.
    async fn prepare(&self, position: PanePosition, default: Option<&Record>) -> Result<Start> {
        let flags = &self.command.flags;
        let words = &self.command.arguments;
        let mut origin = self.request.origin.clone();
        shim::set_teammate_pane(&mut origin.context, self.socket, self.server.pane(position).id);
        let variables = flags.all('e').filter_map(|pair| pair.split_once('='));
        origin.env.extend(variables.map(|(name, value)| (name.to_owned(), value.into())));
        let here = self.server.position_of(&self.request.terminal).unwrap_or(position);
        let asked = flags
            .get('c')
            .map(|text| self.expand(here, text))
            .or(default.map(|record| record.cwd.clone()));
        let mut cwd = Path::new(&self.request.cwd).join(asked.unwrap_or_default());
        let shell = environment::default_command(&self.call.pool.config().await?, &origin);
        let command = match &words[..] {
            [] => default.map_or(shell, |record| record.command.clone()),
            [line] => {
                let outline = script::outline(line);
                let directory = cwd.join(outline.directory.as_deref().unwrap_or_default());
                check_start(outline.program, &directory, &shell[0], &origin).await?;
                // The line still runs its own `cd`, so only an absolute directory can be entered
                // beforehand.
                cwd = if outline.directory.is_some_and(|to| to.starts_with('/')) {
                    directory
                } else {
                    cwd
                };
                let mut words = vec!["-c".to_owned(), line.clone()];
                if let masked = secrets::mask(line)
                    && masked != *line
                {
                    origin.env.push((SECRET_COMMAND.to_owned(), line.as_str().into()));
                    words.splice(1.., [format!("eval \"${SECRET_COMMAND}\""), masked]);
                }
                [shell, words].concat()
            }
            _ => words.clone(),
        };
        Ok(Start {
            command,
            cwd: cwd.components().as_path().to_string_lossy().into_owned(),
            origin,
        })
    }

    pub(super) async fn open_pane(&mut self) -> TmuxResult {
        let flags = &self.command.flags;
        let registry = self.call.pool.registry();
        let is_active = !flags.has('d');
        let target = flags.get('t');
        let program = self
            .command
            .arguments
            .first()
            .and_then(|line| line.split(' ').next()?.rsplit('/').next());
        let window_name = flags.get('n').or(program).unwrap_or("shell");
        let is_earlier_try = |position: &PanePosition| {
            self.terminal(*position)
                .is_ok_and(|terminal| terminal.read(|record| record.is_launch_of(&self.id)))
        };
        let earlier = self.server.pane_positions().find(is_earlier_try);
        let position = match (earlier, self.command.verb) {
            (Some(position), _) => position,
            _ if self.locked_team.team.members().count() >= MAX_PANES => {
                return Err(format!("a team may have {MAX_PANES} panes"));
            }
            (_, Verb::NewSession) if is_active => {
                return Err("ttypool's tmux shim cannot attach; add -d".to_owned());
            }
            (_, Verb::NewSession) => self.server.add_session(flags.get('s'), window_name)?,
            (_, Verb::NewWindow) => {
                let indexed = target.and_then(|target| target.split_once(':')).and_then(
                    |(session, index)| Some((format!("{session}:"), index.parse().ok()?)),
                );
                let within = indexed.as_ref().map(|(session, _)| session.as_str()).or(target);
                let session =
                    self.server.find(within, Kind::Window, &self.request.terminal)?.session;
                self.server.add_window(
                    session,
                    indexed.map(|(_, index)| index),
                    window_name,
                    is_active,
                )?
            }
            _ => {
                let beside = self.find(Kind::Pane)?;
                self.server.add_pane(
                    PanePosition { pane: beside.pane + usize::from(!flags.has('b')), ..beside },
                    is_active,
                )
            }
        };
        if earlier.is_none() {
            let lead = registry
                .by_uid(&self.locked_team.lead)
                .map_or("team".to_owned(), |lead| lead.read(|record| record.id.clone()));
            let Start { command, cwd, origin } =
                self.prepare(position, None).await.map_err(|error| error.message)?;
            let [cols, rows] =
                ['x', 'y'].map(|flag| flags.get(flag).and_then(|number| number.parse().ok()));
            let name = Some(
                Names::of(registry)
                    .numbered(&format!("{}.", lead.chars().take(200).collect::<String>())),
            );
            let create = Create {
                command,
                name,
                replace: false,
                cwd,
                tags: [("team".to_owned(), lead)].into(),
                cols,
                rows,
                origin,
                endpoint: None,
            };
            let created = create
                .perform(&self.call.pool, self.part())
                .await
                .and_then(|created| self.call.find(&created.uid));
            self.server.pane_mut(position).uid =
                created.map_err(|error| error.message)?.uid.clone();
        }
        if flags.has('P') {
            let default = if self.command.verb == Verb::NewSession { "#S:" } else { "#S:#I.#P" };
            self.print(position, flags.get('F').unwrap_or(default));
        }
        Ok(())
    }

    pub(super) async fn respawn(&mut self, position: PanePosition) -> TmuxResult {
        let record = self.terminal(position)?.record();
        if record.is_running() && !self.command.flags.has('k') && !record.is_launch_of(&self.id) {
            return Err(format!(
                "respawn pane failed: pane {} still active",
                self.expand(position, "#S:#I.#P")
            ));
        }
        let restart = async {
            let Start { command, cwd, origin } = self.prepare(position, Some(&record)).await?;
            Restart { target: record.pinned_target(), command, cwd: Some(cwd), origin }
                .perform(&self.call.pool, self.part())
                .await
        };
        restart.await.map(drop).map_err(|error| format!("respawn pane failed: {}", error.message))
    }
}

/// Refuses a program that cannot start. tmux would report success, and leave the lead waiting for a
/// teammate that never came.
async fn check_start(
    program: Option<String>,
    directory: &Path,
    shell: &str,
    origin: &Origin,
) -> Result<()> {
    let cwd = directory.to_string_lossy().into_owned();
    let shell = shell.to_owned();
    let origin = origin.clone();
    blocking(move || {
        environment::check(std::slice::from_ref(&shell), &cwd, &origin)?;
        let Some(program) = program else { return Ok(()) };
        environment::check(std::slice::from_ref(&program), &cwd, &origin).or_else(|error: Error| {
            let mut ask = std::process::Command::new(shell);
            ask.args(["-c", &format!("type {}", shlex::try_quote(&program).unwrap_or_default())]);
            ask.env_clear().envs(
                origin
                    .context
                    .env
                    .iter()
                    .map(|(name, value)| (name.as_os_str(), value.as_os_str())),
            );
            let is_builtin = !program.contains('/')
                && ask.stdin(Stdio::null()).output().is_ok_and(|answer| answer.status.success());
            if is_builtin { Ok(()) } else { Err(error) }
        })
    })
    .await
}
