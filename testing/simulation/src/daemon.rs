//! A model of the daemon's tasks. Each does for `delivery` what the real one does, with a delay
//! wherever the real one awaits something, and all are lost when the daemon dies.

use std::sync::LazyLock;
use std::time::Duration;

use ttypool_delivery::{
    Action, ActionResult, AnswerAction, Answerer, Context, EarlierPrompts, Effect, Input,
    PromptSender, Row, SessionState, StoredSession, Wait,
};
use ttypool_protocol::journal::{Entry, Fact};
use ttypool_protocol::keeper::{Snapshot, WriteOutcome};
use ttypool_protocol::{Code, Error, Result, TerminalUid};
use ttypool_status::{Agents, TurnEvent};

use crate::agent::{AGENT_PID, TRANSCRIPT};
use crate::keeper::KeeperWrite;
use crate::promises::Promise;
use crate::world::{Event, World, time_at};

static AGENTS: LazyLock<Agents> = LazyLock::new(Agents::bundled);
static COMMAND: LazyLock<[String; 1]> = LazyLock::new(|| ["claude".to_owned()]);
static UID: LazyLock<TerminalUid> = LazyLock::new(|| "uid".into());
/// The status watcher looks at a changing screen no more often than this.
const LOOK_INTERVAL: u64 = 50;
/// The transcript is read this long into a turn, and at its end.
const TRANSCRIPT_DELAY: u64 = 2_000;
/// How long the machine takes to come back after a power cut.
const REBOOT: u64 = 5_000;

pub struct Daemon {
    /// Counts the daemons of a run.
    number: u32,
    pub session: SessionState,
    journal: u64,
    is_running: bool,
    started_at: u64,
    is_fetching_journal: bool,
    watcher: Watcher,
    /// `None` while no prompt is open.
    sender: Option<PromptSender>,
    answerer: Option<Answerer>,
    is_submitting: bool,
    waits: Vec<Waiting>,
    /// Counts the waits, so that the time-out of one that has ended ends no other.
    wait_count: u32,
}

/// The task that shows the screen to the status tracker.
#[derive(Default)]
struct Watcher {
    is_looking: bool,
    revision: u64,
    looked_at: u64,
    /// The tracker's deadline for which a look has been planned.
    deadline: Option<u64>,
}

struct Waiting {
    task: Task,
    number: u32,
    screen: Option<u64>,
    journal: u64,
    session: SessionState,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Watcher,
    Sender,
    Answerer,
    Submit,
}

pub enum DaemonEvent {
    /// The keeper sends the journal's new entries.
    Journal,
    /// A task's request for a snapshot reaches the keeper.
    TakeSnapshot(Task),
    Snapshot(Task, Option<Box<Snapshot>>),
    Written {
        task: Task,
        reply: Result<WriteOutcome>,
        journal: u64,
    },
    /// The sender's last action, which needed no keeper, is done.
    SenderResult(ActionResult),
    ReadTranscript {
        is_for_sender: bool,
    },
    TimedOut(u32),
    Deadline,
}

impl Daemon {
    fn context(&self, now: u64) -> Context<'static> {
        Context {
            ready_at: None,
            agents: &AGENTS,
            uid: &UID,
            target: "local:agent",
            command: &*COMMAND,
            cwd: "/",
            pid: Some(AGENT_PID),
            is_running: self.is_running,
            now: time_at(now),
            uptime: Duration::from_millis(now - self.started_at),
        }
    }
}

impl World {
    pub fn start_daemon(&mut self) {
        self.record.daemons += 1;
        if self.record.daemons > 1 {
            self.say(format_args!("A new daemon starts."));
        }
        let stored = &self.store.committed;
        // What is not stored must not survive, so the state goes through its stored form.
        let json = serde_json::json!(StoredSession::from(stored.session.clone()));
        let session = serde_json::from_value::<StoredSession>(json).unwrap().into();
        self.daemon = Some(Daemon {
            number: self.record.daemons,
            session,
            journal: stored.journal,
            is_running: stored.is_running,
            started_at: self.now,
            is_fetching_journal: false,
            watcher: Watcher::default(),
            sender: None,
            answerer: None,
            is_submitting: false,
            waits: Vec::new(),
            wait_count: 0,
        });
        self.fold_journal(self.keeper.last_entry());
        if self.keeper.has_ended && self.daemon.as_ref().is_some_and(|own| own.is_running) {
            self.apply(Input::JournalCutShort);
            let seq = self.keeper.last_entry() + 1;
            let at = self.time();
            self.keeper.journal.push(Entry { seq, at, merged: None, fact: Fact::Lost });
            self.fold_journal(seq);
        }
        self.apply(Input::Driven);
        self.store.sync();
    }

    pub fn tell_daemon(&mut self, number: u32, event: DaemonEvent) {
        let delay = self.delay();
        self.plan(delay, Event::Daemon(number, event));
    }

    fn tell_own_daemon(&mut self, event: DaemonEvent) {
        self.tell_daemon(self.record.daemons, event);
    }

    /// Starts each task that has something new to do.
    pub fn wake_daemon(&mut self) {
        let Some(daemon) = &mut self.daemon else { return };
        let (number, keeper) = (daemon.number, &self.keeper);
        let mut events = Vec::new();
        if !daemon.is_fetching_journal && daemon.journal < keeper.last_entry() {
            daemon.is_fetching_journal = true;
            events.push(DaemonEvent::Journal);
        }
        if daemon.sender.is_none() && !daemon.session.prompts().open().is_empty() {
            daemon.sender = Some(PromptSender::default());
            events.push(DaemonEvent::SenderResult(ActionResult::Done));
        }
        if !daemon.is_submitting && !self.callers.prompts.is_empty() {
            daemon.is_submitting = true;
            events.push(DaemonEvent::TakeSnapshot(Task::Submit));
        }
        if let (None, Some(request)) = (&daemon.answerer, &self.callers.answer) {
            daemon.answerer =
                Answerer::new(request.answer.clone(), "caller", &request.id.as_str().into()).ok();
            events.push(DaemonEvent::TakeSnapshot(Task::Answerer));
        }
        let has_ended = |wait: &mut Waiting| {
            wait.journal != daemon.journal
                || wait.screen.is_some_and(|revision| revision != keeper.revision)
                || daemon.session.has_changed_since(&wait.session)
        };
        events.extend(daemon.waits.extract_if(.., has_ended).map(|wait| after_wait(wait.task)));
        events.into_iter().for_each(|event| self.tell_daemon(number, event));
        self.wake_watcher();
    }

    fn wake_watcher(&mut self) {
        let Some(daemon) = self.daemon.as_mut().filter(|own| own.is_running) else { return };
        let (number, watcher) = (daemon.number, &mut daemon.watcher);
        if watcher.is_looking {
            return;
        }
        let since_start = |at| time_at(0).duration_until(at).as_millis().max(0) as u64;
        let deadline = daemon.session.tracker().deadline().map(since_start);
        let is_due = deadline.is_some_and(|at| at <= self.now);
        if is_due || watcher.revision != self.keeper.revision {
            watcher.is_looking = true;
            let pause = (watcher.looked_at + LOOK_INTERVAL).saturating_sub(self.now);
            self.plan(pause, Event::Daemon(number, DaemonEvent::TakeSnapshot(Task::Watcher)));
        } else if let Some(at) = deadline
            && watcher.deadline.replace(at) != deadline
        {
            self.plan(at - self.now, Event::Daemon(number, DaemonEvent::Deadline));
        }
    }

    pub fn daemon_event(&mut self, number: u32, event: DaemonEvent) {
        let Some(daemon) = self.daemon.as_mut().filter(|own| own.number == number) else { return };
        match event {
            DaemonEvent::Journal => {
                daemon.is_fetching_journal = false;
                self.fold_journal(self.keeper.last_entry());
            }
            DaemonEvent::TakeSnapshot(task) => {
                let needs_reader = daemon.session.needs_reader();
                return self
                    .tell_own_daemon(DaemonEvent::Snapshot(task, self.snapshot(needs_reader)));
            }
            DaemonEvent::Snapshot(task, snapshot) => {
                self.fold_journal(
                    snapshot.as_ref().map_or(self.keeper.last_entry(), |s| s.journal),
                );
                self.take_snapshot(task, snapshot);
            }
            DaemonEvent::Written { task, reply, journal } => {
                if reply.is_ok() {
                    self.fold_journal(journal);
                }
                match task {
                    Task::Answerer => self.note_answers_write(reply),
                    _ => self.step_sender(ActionResult::Written(reply)),
                }
            }
            DaemonEvent::SenderResult(result) => self.step_sender(result),
            DaemonEvent::ReadTranscript { is_for_sender } => {
                self.read_transcript();
                if is_for_sender {
                    self.tell_own_daemon(DaemonEvent::SenderResult(ActionResult::TranscriptRead));
                }
            }
            DaemonEvent::TimedOut(wait) => {
                let Some(wait) = daemon.waits.extract_if(.., |own| own.number == wait).next()
                else {
                    return;
                };
                return self.tell_own_daemon(after_wait(wait.task));
            }
            DaemonEvent::Deadline => return,
        }
        self.count_step();
    }

    /// Kills the daemon if that was its last step.
    fn count_step(&mut self) {
        match &mut self.callers.death {
            Some((0, Some(pause))) => {
                let pause = *pause;
                self.say(format_args!("The daemon dies."));
                // A write that it has sent is done before the next daemon can ask anything.
                self.plan(pause.max(150), Event::DaemonStarts);
            }
            Some((0, None)) => {
                self.say(format_args!("The power fails."));
                self.kill_agent();
                self.store.committed = self.store.synced.clone();
                self.keeper.journal.truncate(self.store.committed.journal as usize);
                self.keeper.has_ended = true;
                self.plan(REBOOT, Event::DaemonStarts);
            }
            Some((left, _)) => return *left -= 1,
            None => return,
        }
        self.callers.death = None;
        self.daemon = None;
    }

    /// Changes the session, and stores the effects as the real daemon does.
    fn change<T>(
        &mut self,
        change: impl FnOnce(&mut Daemon, &Context<'_>) -> (Vec<Effect>, T),
    ) -> Option<T> {
        let daemon = self.daemon.as_mut()?;
        let context = daemon.context(self.now);
        let (effects, result) = change(daemon, &context);
        if !effects.is_empty() {
            let stored = &mut self.store.committed;
            stored.session.clone_from(&daemon.session);
            stored.journal = daemon.journal;
            stored.is_running = daemon.is_running;
        }
        let mut has_ending = false;
        for effect in effects {
            match effect {
                Effect::Store(row) => {
                    let ended = if let Row::Ending(number, _) = row { Some(number) } else { None };
                    self.store.committed.write(row);
                    ended.into_iter().for_each(|number| self.check_ending(number));
                    has_ending |= ended.is_some();
                }
                Effect::Turn(event) => self.follow_turn(&event),
                Effect::StatusChanged => self.say_status(),
                Effect::Save => {}
            }
        }
        if has_ending {
            self.store.sync();
        }
        Some(result)
    }

    pub fn apply(&mut self, input: Input<'_>) {
        self.change(|daemon, context| (daemon.session.apply(input, context), ()));
    }

    fn say_status(&mut self) {
        let agent = self.daemon.as_ref().and_then(|own| own.session.tracker().agent());
        if let Some(status) = agent.map(|agent| agent.status) {
            self.say(format_args!("  The status is {}.", status.words()));
        }
    }

    fn follow_turn(&mut self, event: &TurnEvent) {
        let read = DaemonEvent::ReadTranscript { is_for_sender: false };
        match event {
            TurnEvent::Began(turn, _) => {
                self.say(format_args!("  The daemon sees turn {turn} begin."));
                self.plan(TRANSCRIPT_DELAY, Event::Daemon(self.record.daemons, read));
            }
            TurnEvent::Ended(turn, end) => {
                self.say(format_args!(
                    "  The daemon sees turn {turn} end: {}.",
                    end.outcome.name()
                ));
                self.tell_own_daemon(read);
            }
            _ => {}
        }
    }

    fn fold_journal(&mut self, up_to: u64) {
        let journal = std::mem::take(&mut self.keeper.journal);
        self.change(|daemon, context| {
            let mut effects = Vec::new();
            for entry in journal.get(daemon.journal as usize..up_to as usize).unwrap_or_default() {
                let context = Context { is_running: daemon.is_running, ..*context };
                effects.extend(daemon.session.apply(Input::Entry(entry), &context));
                daemon.journal = entry.seq;
                if let Fact::Started { .. } | Fact::Exit { .. } | Fact::Lost = entry.fact {
                    daemon.is_running = matches!(entry.fact, Fact::Started { .. });
                    effects.push(Effect::Save);
                }
            }
            (effects, ())
        });
        self.keeper.journal = journal;
    }

    fn read_transcript(&mut self) {
        let Some(session) = self.daemon.as_ref().map(|own| &own.session) else { return };
        let earlier = session.log().transcript.clone();
        let is_named = session.tracker().conversation().is_some_and(|own| own.transcript.is_some());
        let lines =
            self.agent.transcript.get(earlier.offset as usize..).unwrap_or_default().to_vec();
        if lines.is_empty() {
            return;
        }
        if !is_named {
            self.apply(Input::TranscriptFound { path: TRANSCRIPT, session_id: None });
        }
        let offset = self.agent.transcript.len() as u64;
        self.apply(Input::Transcript {
            earlier: &earlier,
            path: TRANSCRIPT,
            offset,
            lines: &lines,
        });
    }

    fn take_snapshot(&mut self, task: Task, snapshot: Option<Box<Snapshot>>) {
        if task == Task::Sender {
            return self.step_sender(ActionResult::Snapshot(snapshot));
        }
        if let Some(snapshot) = &snapshot {
            self.apply(Input::Screen(snapshot));
        }
        match (task, &mut self.daemon) {
            (Task::Watcher, Some(daemon)) => {
                let revision = snapshot.map_or(self.keeper.revision, |own| own.revision);
                daemon.watcher = Watcher { revision, looked_at: self.now, ..Watcher::default() };
            }
            (Task::Answerer, _) => self.step_answerer(snapshot.as_deref()),
            _ => self.submit(),
        }
    }

    fn submit(&mut self) {
        let Some(new) = self.callers.prompts.pop_front() else { return };
        let key = new.key.clone();
        let with_key = self.store.committed.with_key(&key).cloned();
        let earlier = EarlierPrompts { with_key, with_text: None };
        let submitted = self.change(|daemon, context| {
            daemon.is_submitting = false;
            match daemon.session.submit(new, earlier, Ok(()), context) {
                Ok((submission, effects)) => (effects, Ok(submission)),
                Err(error) => (Vec::new(), Err(error)),
            }
        });
        match submitted {
            Some(Ok(submission)) => self.say(format_args!("  {key} is {submission:?}.")),
            Some(Err(error)) => self.say(format_args!("  {key} is refused: {error}.")),
            None => {}
        }
    }

    fn step_sender(&mut self, result: ActionResult) {
        let action = self.change(|daemon, context| match &mut daemon.sender {
            Some(sender) => sender.step(&mut daemon.session, result, context),
            None => (Vec::new(), Action::Stop),
        });
        let done = |result| DaemonEvent::SenderResult(result);
        let next = match action {
            None | Some(Action::Stop) => {
                return self.daemon.iter_mut().for_each(|daemon| daemon.sender = None);
            }
            Some(Action::LoadText(number)) => {
                let Some(prompt) = self.store.committed.prompts.get(&number) else {
                    let how = format_args!("a second prompt has taken the id of prompt {number}");
                    return self.fail(Promise::Once, how);
                };
                done(ActionResult::Text(Ok(prompt.text.clone())))
            }
            Some(Action::ProtectMentions { text, .. }) => done(ActionResult::Text(Ok(text))),
            Some(Action::Look) => DaemonEvent::TakeSnapshot(Task::Sender),
            Some(Action::Write(write)) => return self.send_write(write, Task::Sender),
            Some(Action::SyncAndWrite(write)) => {
                self.store.sync();
                return self.send_write(write, Task::Sender);
            }
            Some(Action::ReadTranscript) => DaemonEvent::ReadTranscript { is_for_sender: true },
            Some(Action::Wake) => unreachable!("no agent sleeps in the simulation"),
            Some(Action::ReadOutput(_)) => done(ActionResult::Output(None)),
            Some(Action::Wait(wait)) => return self.wait(wait, Task::Sender),
        };
        self.tell_own_daemon(next);
    }

    fn step_answerer(&mut self, snapshot: Option<&Snapshot>) {
        let Some(daemon) = &mut self.daemon else { return };
        let context = daemon.context(self.now);
        let action = match (&mut daemon.answerer, snapshot) {
            (Some(answerer), Some(snapshot)) => {
                answerer.step(&daemon.session.view(snapshot, &context))
            }
            _ => Err(Error::new(Code::Conflict, "the agent has ended")),
        };
        match action {
            Ok(AnswerAction::Announce(question)) => {
                if let Some(request) = &mut self.callers.answer {
                    request.answer.question = Some(question);
                }
                self.tell_own_daemon(DaemonEvent::TakeSnapshot(Task::Answerer));
            }
            Ok(AnswerAction::Write(write)) => self.send_write(write, Task::Answerer),
            Ok(AnswerAction::Wait(wait)) => self.wait(wait, Task::Answerer),
            Ok(AnswerAction::Finish(answered)) => self.end_answer(&format!("{answered:?}")),
            Err(error) => self.end_answer(&format!("refused: {error}")),
        }
    }

    fn note_answers_write(&mut self, reply: Result<WriteOutcome>) {
        let Some(daemon) = &mut self.daemon else { return };
        let context = daemon.context(self.now);
        let Some(answerer) = &mut daemon.answerer else { return };
        match reply.and_then(|outcome| answerer.note_written(outcome, &context)) {
            Ok(()) => self.tell_own_daemon(DaemonEvent::TakeSnapshot(Task::Answerer)),
            // The client asks again.
            Err(_) => daemon.answerer = None,
        }
    }

    fn end_answer(&mut self, result: &str) {
        self.say(format_args!("  The answer is {result}."));
        self.callers.answer = None;
        self.daemon.iter_mut().for_each(|daemon| daemon.answerer = None);
    }

    fn send_write(&mut self, write: ttypool_delivery::GuardedWrite, task: Task) {
        let delay = self.delay();
        self.plan(delay, Event::Write(KeeperWrite { write, daemon: self.record.daemons, task }));
    }

    fn wait(&mut self, wait: Wait, task: Task) {
        let Some(daemon) = &mut self.daemon else { return };
        daemon.wait_count += 1;
        let number = daemon.wait_count;
        let session = daemon.session.clone();
        daemon.waits.push(Waiting {
            task,
            number,
            screen: wait.screen,
            journal: daemon.journal,
            session,
        });
        if let Some(timeout) = wait.timeout {
            let timed_out = Event::Daemon(daemon.number, DaemonEvent::TimedOut(number));
            self.plan(timeout.as_millis() as u64, timed_out);
        }
        if task == Task::Sender && self.record.last_wait.replace(wait.reason) != Some(wait.reason) {
            self.say(format_args!("  The first prompt waits: {}.", wait.reason));
        }
    }
}

fn after_wait(task: Task) -> DaemonEvent {
    match task {
        Task::Sender => DaemonEvent::SenderResult(ActionResult::Done),
        _ => DaemonEvent::TakeSnapshot(task),
    }
}
