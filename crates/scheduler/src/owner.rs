//! Finding the session that an epic's owner names, and bringing it back.

use std::sync::Arc;

use ttypool_plan::results;
use ttypool_pool::{Record, Terminal, label_of};
use ttypool_protocol::ops::{Caller, OpenSession, Origin, Resume};
use ttypool_protocol::{Code, Error, RequestId, Result};
use ttypool_runs::Owner;

use crate::Scheduler;

/// A terminal that was opened to resume a session has its id in this tag, since not every agent
/// says which session it is in.
const SESSION_TAG: &str = "session";

fn session_in(record: &Record) -> Option<&String> {
    let told = record.tracker().conversation().and_then(|own| own.session_id.as_ref());
    told.or_else(|| record.tracker().agent()?.session_id.as_ref()).or(record.tags.get(SESSION_TAG))
}

/// The session that runs in a terminal, or last did.
pub(crate) fn owner_in(record: &Record) -> Owner {
    let tracker = record.tracker();
    let conversation = tracker.conversation();
    let running_agent = if tracker.has_agent() { tracker.agent() } else { None };
    let directory = conversation.and_then(|own| own.cwd.as_ref()).or(record.shell_cwd.as_ref());
    Owner {
        uid: Some(record.uid.clone()),
        terminal_id: Some(record.id.clone()),
        engine: conversation.map(|own| &own.agent).or(running_agent.map(|own| &own.name)).cloned(),
        session_id: session_in(record).cloned(),
        directory: directory.unwrap_or(&record.cwd).clone(),
    }
}

impl Scheduler {
    /// Finds a terminal in which the session runs, or else the last in which it did.
    fn terminal_in_session(&self, id: &str) -> Option<Arc<Terminal>> {
        let is_in_it = |record: &Record| {
            record.is_visible() && session_in(record).is_some_and(|own| own == id)
        };
        let terminals =
            self.pool.registry().all().into_iter().filter(|terminal| terminal.read(is_in_it));
        terminals.max_by_key(|terminal| {
            terminal.read(|r| (r.is_running(), r.tracker().has_agent(), r.created_at))
        })
    }

    pub(crate) fn terminal_of(&self, owner: &Owner) -> Option<Arc<Terminal>> {
        let own = owner.uid.as_ref().and_then(|uid| self.pool.registry().by_uid(uid));
        let running = own.clone().filter(|terminal| terminal.read(Record::is_running));
        running.or_else(|| self.terminal_in_session(owner.session_id.as_ref()?)).or(own)
    }

    /// Finds the session that an epic's `owner` names: a terminal, a session's id, or a session
    /// with auto-resume.
    pub(crate) fn owner(&self, name: &str) -> Option<Owner> {
        let name = label_of(name);
        let auto_resumed = || {
            self.auto_resumed
                .read(|all| all.iter().find(|own| own.names().any(|own| own == name)).cloned())
        };
        let terminal =
            self.pool.registry().by_label(name).or_else(|| self.terminal_in_session(name));
        terminal.map(|terminal| terminal.read(owner_in)).or_else(auto_resumed)
    }

    /// Whether `author`, from the name of a result file, is the session that `name` means.
    pub(crate) fn is_author(&self, name: &str, author: &str) -> bool {
        let known = self.owner(name).unwrap_or_default();
        known
            .names()
            .map(String::as_str)
            .chain([name, label_of(name)])
            .any(|own| results::author(own) == author)
    }

    pub(crate) fn has_auto_resume(&self, owner: &Owner) -> bool {
        self.auto_resumed.read(|all| all.iter().any(|own| own.is(owner)))
    }

    pub(crate) async fn set_auto_resume(&self, owner: &Owner, is_on: bool) -> Result<()> {
        let change = |all: &mut Vec<Owner>| {
            all.retain(|own| !own.is(owner));
            all.extend(is_on.then(|| owner.clone()));
            Ok(())
        };
        self.auto_resumed.change(change).await.map(|()| self.note_change())
    }

    /// Updates the sessions with auto-resume from their terminals. One that can never be found
    /// again is dropped.
    pub(super) async fn refresh_auto_resumed(&self) -> Result<()> {
        let refresh = |old: &mut Owner| match self.terminal_of(old) {
            Some(terminal) => {
                let new = terminal.read(owner_in);
                // Epics may name it by its first terminal.
                let terminal_id = old.terminal_id.take().or(new.terminal_id);
                let engine = new.engine.or(old.engine.take());
                let session_id = new.session_id.or(old.session_id.take());
                *old = Owner { terminal_id, engine, session_id, ..new };
                true
            }
            None => old.session_id.is_some(),
        };
        let change = |all: &mut Vec<Owner>| {
            all.retain_mut(refresh);
            Ok(())
        };
        self.auto_resumed.change(change).await
    }

    /// Starts its agent again, in its terminal or in a new one. It does not wait until that is ready.
    pub(crate) async fn resume_session(
        self: &Arc<Self>,
        owner: &Owner,
        origin: Origin,
        caller: &Caller,
        request_id: RequestId,
    ) -> Result<Arc<Terminal>> {
        let timeout_ms = Some(0);
        if let Some(terminal) = self.terminal_of(owner) {
            let resume = Resume { target: terminal.pinned_target(), timeout_ms, origin };
            return self.ask(caller, request_id, resume).await.map(|_| terminal);
        }
        let resumable = || {
            let engine = owner.engine.as_ref()?;
            let id = owner.session_id.as_ref()?;
            let command = self
                .pool
                .agents()
                .named(engine)?
                .resume_command(std::slice::from_ref(engine), id)?;
            Some((
                engine.clone(),
                command[1..].to_vec(),
                [(SESSION_TAG.to_owned(), id.clone())].into(),
            ))
        };
        let (template, command, tags) = resumable().ok_or_else(|| {
            Error::new(Code::Conflict, "the session has no terminal, and cannot be resumed")
                .hint("`ttypool board` shows the sessions that can")
        })?;
        let cwd = owner.directory.clone();
        let template = Some(template);
        let open = OpenSession {
            cwd,
            template,
            command,
            tags,
            timeout_ms,
            origin,
            ..OpenSession::default()
        };
        self.pool.registry().find(&self.ask(caller, request_id, open).await?.uid, caller)
    }
}
