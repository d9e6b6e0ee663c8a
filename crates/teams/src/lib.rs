//! Agent teams: a lead's terminal, and the terminals that it has opened as tmux panes.

#![warn(missing_docs)]

mod arrange;
mod buffers;
mod capture;
mod commands;
mod formats;
mod spawn;

use std::collections::{BTreeMap, HashMap};
use std::sync::{self, Arc};

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use ttypool_integration::shim;
use ttypool_pool::{Call, Document, Perform, Pool, PoolEvent, Record, Terminal, log};
use ttypool_protocol::ops::{Tmux, TmuxOutput};
use ttypool_protocol::{Code, Error, RequestId, Result, TerminalUid};
use ttypool_tmux::command::{Command, Line, Verb};
use ttypool_tmux::options::REMAIN_ON_EXIT;
use ttypool_tmux::server::{PanePosition, Server};

/// The teams of a pool.
pub struct Teams {
    pool: Arc<Pool>,
    /// Each team is under its lead's uid. A lead that has changed nothing has no entry.
    stored: Document<BTreeMap<TerminalUid, Team>>,
    /// Each team's lock, which must be held to change the team. It also guards the team's buffers.
    locks: sync::Mutex<HashMap<TerminalUid, Arc<Mutex<buffers::TmuxBuffers>>>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Team {
    /// The team's tmux servers, by the path of the socket that each would have.
    servers: BTreeMap<String, Server>,
}

impl Team {
    fn members(&self) -> impl Iterator<Item = &TerminalUid> {
        self.servers
            .values()
            .flat_map(|server| server.pane_positions().map(|position| &server.pane(position).uid))
    }
}

impl Teams {
    /// Reads the stored teams, and from now on takes each terminal that ends out of its team.
    pub async fn open(pool: &Arc<Pool>) -> Result<Arc<Self>> {
        let teams = Arc::new(Self {
            pool: Arc::clone(pool),
            stored: Document::open(pool.registry(), "teams").await?.without_syncing(),
            locks: sync::Mutex::default(),
        });
        let mut events = pool.subscribe();
        let own = Arc::clone(&teams);
        tokio::spawn(async move {
            while let Some(event) = events.recv().await {
                if let PoolEvent::Ended(terminal) = event {
                    own.remove_if_ended(&terminal);
                }
            }
        });
        Ok(teams)
    }

    /// Takes the terminals that ended while there was no daemon out of their teams.
    pub fn start(self: &Arc<Self>) {
        self.pool.registry().all().iter().for_each(|terminal| self.remove_if_ended(terminal));
    }

    fn remove_if_ended(self: &Arc<Self>, terminal: &Terminal) {
        if terminal.read(Record::is_running) {
            return;
        }
        let Some(lead) = self.lead_of(&terminal.uid) else { return };
        let teams = Arc::clone(self);
        tokio::spawn(async move {
            let team_lock = teams.lock_of(&lead);
            let _held = team_lock.lock().await;
            let mut locked_team = LockedTeam::load(&teams, &lead);
            locked_team.remove_ended_panes();
            locked_team.save().await.unwrap_or_else(log);
        });
    }

    fn lead_of(&self, uid: &TerminalUid) -> Option<TerminalUid> {
        let has_it = |(_, team): &(&TerminalUid, &Team)| team.members().any(|member| member == uid);
        self.stored.read(|teams| teams.iter().find(has_it).map(|(lead, _)| lead.clone()))
    }

    fn lock_of(&self, lead: &TerminalUid) -> Arc<Mutex<buffers::TmuxBuffers>> {
        Arc::clone(ttypool_pool::locked(&self.locks).entry(lead.to_owned()).or_default())
    }
}

/// A team whose lock is held.
struct LockedTeam<'a> {
    teams: &'a Teams,
    pool: &'a Pool,
    lead: TerminalUid,
    team: Team,
    stored: Team,
}

impl<'a> LockedTeam<'a> {
    fn load(teams: &'a Teams, lead: &TerminalUid) -> Self {
        let pool = &teams.pool;
        let stored = teams.stored.read(|teams| teams.get(lead).cloned()).unwrap_or_else(|| {
            let mut server = Server::default();
            if let Ok(position) = server.add_session(Some(shim::LEAD_SERVER_NAME), "lead") {
                lead.clone_into(&mut server.pane_mut(position).uid);
            }
            Team { servers: [(shim::socket(pool.places(), shim::LEAD_SERVER_NAME), server)].into() }
        });
        Self { teams, pool, lead: lead.to_owned(), team: stored.clone(), stored }
    }

    /// Takes out the panes whose programs have ended, as `remain-on-exit` says.
    fn remove_ended_panes(&mut self) {
        let has_left = |server: &Server, position: PanePosition| {
            let uid = &server.pane(position).uid;
            let remains = server.option(position, REMAIN_ON_EXIT);
            let is_over = |record: &Record| match remains {
                _ if record.is_running() || record.launching.is_some() || *uid == self.lead => {
                    false
                }
                Some("failed") => !record.has_failed(),
                other => other != Some("on"),
            };
            self.pool.registry().by_uid(uid).is_none_or(|terminal| terminal.read(is_over))
        };
        for server in self.team.servers.values_mut() {
            while let Some(position) =
                { server.pane_positions().find(|position| has_left(server, *position)) }
            {
                server.remove(position);
            }
        }
        self.team.servers.retain(|_, server| !server.sessions.is_empty());
    }

    async fn save(&mut self) -> Result<()> {
        let is_running = |uid: &TerminalUid| {
            self.pool.registry().by_uid(uid).is_some_and(|t| t.read(Record::is_running))
        };
        let has_ended = self.team.members().all(|uid| *uid == self.lead && !is_running(uid));
        if self.team == self.stored && !has_ended {
            return Ok(());
        }
        let put = |teams: &mut BTreeMap<_, _>| {
            drop(if has_ended {
                teams.remove(&self.lead)
            } else {
                teams.insert(self.lead.clone(), self.team.clone())
            });
            Ok(())
        };
        self.teams.stored.change(put).await?;
        if has_ended {
            ttypool_pool::locked(&self.teams.locks).remove(&self.lead);
        }
        let before = std::mem::replace(&mut self.stored, self.team.clone());
        self.arrange_changes(&before).await;
        Ok(())
    }
}

/// What all commands of one command line have in common.
struct CommandLine {
    request: Tmux,
    call: Call<Tmux>,
    socket: String,
    lead: TerminalUid,
}

/// One tmux command while it is carried out.
struct CommandRun<'a> {
    call: &'a Call<Tmux>,
    request: &'a Tmux,
    command: &'a Command,
    /// This id is the same in each try of the command, and in no other command.
    id: RequestId,
    socket: &'a str,
    /// A copy of the server, which replaces the team's once the command has succeeded.
    server: Server,
    locked_team: LockedTeam<'a>,
    stdout: &'a mut Vec<u8>,
}

type TmuxResult<T = ()> = ttypool_tmux::Result<T>;

impl Perform<Teams> for Tmux {
    const SYNCS: bool = false;
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, teams: &Arc<Teams>, call: Call<Self>) -> Result<TmuxOutput> {
        if call.pool.registry().by_uid(&self.terminal).is_none() {
            return Err(Error::new(
                Code::NotFound,
                "this is no terminal of the pool, so it has no team",
            ));
        }
        let line = Line::parse(&self.arguments).map_err(Error::usage)?;
        let socket =
            match (line.flags.get('S'), line.flags.get('L'), shim::socket_in(&self.origin.context))
            {
                (Some(path), ..) => path.to_owned(),
                (_, None, Some(own)) => own,
                (_, name, _) => shim::socket(call.pool.places(), name.unwrap_or("default")),
            };
        let lead = teams.lead_of(&self.terminal).unwrap_or_else(|| self.terminal.clone());
        let shared = Arc::new(CommandLine { request: self, call, socket, lead });
        let mut output = TmuxOutput::default();
        for (index, command) in line.commands.into_iter().enumerate() {
            let shared = Arc::clone(&shared);
            let mut stdout = output.stdout.0;
            let team_lock = teams.lock_of(&shared.lead);
            let done;
            if command.verb == Verb::WaitFor {
                done = buffers::wait_for(&team_lock, &command).await;
            } else {
                let teams = Arc::clone(teams);
                // A pane that kills itself takes its client with it.
                (done, stdout) = ttypool_pool::uninterrupted(async move {
                    let CommandLine { request, call, socket, lead } = &*shared;
                    let mut buffers = team_lock.lock().await;
                    let mut locked_team = LockedTeam::load(&teams, lead);
                    locked_team.remove_ended_panes();
                    let server = locked_team.team.servers.get(socket).cloned().unwrap_or_default();
                    let id = format!("{}.{index}", call.request_id).into();
                    let run = CommandRun {
                        call,
                        request,
                        command: &command,
                        id,
                        socket,
                        server,
                        locked_team,
                        stdout: &mut stdout,
                    };
                    Ok((run.finish(&mut buffers).await, stdout))
                })
                .await?;
            }
            output.stdout.0 = stdout;
            output.failure = done.err();
            if output.failure.is_some() {
                break;
            }
        }
        Ok(output)
    }
}

impl CommandRun<'_> {
    async fn finish(mut self, buffers: &mut buffers::TmuxBuffers) -> TmuxResult {
        if self.server.sessions.is_empty() && self.command.verb != Verb::NewSession {
            return Err(format!("no server running on {}", self.socket));
        }
        let done = self.perform(buffers).await;
        if done.is_ok() {
            self.locked_team.team.servers.insert(self.socket.to_owned(), self.server);
        }
        self.locked_team.remove_ended_panes();
        done.and(self.locked_team.save().await.map_err(|error| error.message))
    }

    /// Makes the call for one of the pool's own operations, on behalf of the same caller.
    fn part<Part: ttypool_protocol::ops::Operation<Item = ()>>(&self) -> Call<Part> {
        Call { request_id: self.id.clone(), ..self.call.for_part() }
    }

    /// The pane's terminal, unless the person holds it.
    fn terminal(&self, position: PanePosition) -> TmuxResult<Arc<Terminal>> {
        let pane = self.server.pane(position);
        self.call.find(&pane.uid).map_err(|error| match error.code {
            Code::Held => error.message,
            _ => format!("can't find pane: %{}", pane.id),
        })
    }
}
