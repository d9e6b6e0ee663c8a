//! Scripted runs of the whole crate. The simulation covers agents under faults, so these cover what
//! it does not model, and the exact words and times.

mod agents;
mod answers;
mod conversation;
mod holding;
mod outcomes;
mod programs;
mod readiness;
mod sending;
mod session;
mod submitting;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use ttypool_protocol::journal::{Entry, Fact, Foreground, LineDiscipline};
use ttypool_protocol::keeper::{Snapshot, WriteOutcome};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::screen::{Cursor, Modes, Row as ScreenRow, ScreenState, Size};
use ttypool_protocol::shell::{Reader, Waiting};
use ttypool_protocol::text::{Fingerprint, Mark, Position, StyledText};
use ttypool_protocol::{Result, TerminalUid};
use ttypool_screen::input::InputDecoder;
use ttypool_status::speech::{Role, Said};
use ttypool_status::{Agents, adapter, agent_event, launch_event};

use crate::*;

static AGENTS: LazyLock<Agents> = LazyLock::new(Agents::bundled);
static UID: LazyLock<TerminalUid> = LazyLock::new(|| "uid".into());
const PID: u32 = 7;
const SIZE: Size = Size { cols: 40, rows: 12 };

/// A terminal whose program the test plays, with a daemon that takes no time.
struct Terminal {
    session: SessionState,
    sender: PromptSender,
    command: Vec<String>,
    is_running: bool,
    millis: u64,
    snapshot: Snapshot,
    /// What the keeper says to each write.
    write_outcome: WriteOutcome,
    /// What the daemon has typed since the test last asked, without the brackets of pastes.
    typed: String,
    stored: BTreeMap<PromptNumber, StoredPrompt>,
    rows: Vec<Row>,
    transcript: Vec<Said>,
    /// The sender's latest wait, unless it has stopped.
    wait: Option<Wait>,
}

impl Terminal {
    fn running(program: &str) -> Self {
        let modes = Modes { bracketed_paste: true, ..Modes::default() };
        let snapshot = Snapshot {
            state: ScreenState {
                size: SIZE,
                cursor: Cursor::default(),
                modes,
                title: String::new(),
            },
            rows: Vec::new(),
            revision: 0,
            journal: 0,
            line_discipline: LineDiscipline::default(),
            last_output_at: None,
            screen_start: Position::START,
            mark: Mark { position: Position::START, seen: Fingerprint::default() },
            cursor_at_line_end: true,
            is_input_empty: false,
            reader: Reader::default(),
            lines: None,
        };
        let mut terminal = Self {
            session: SessionState::default(),
            sender: PromptSender::default(),
            command: vec![program.to_owned()],
            is_running: true,
            millis: 0,
            snapshot,
            write_outcome: WriteOutcome::Complete,
            typed: String::new(),
            stored: BTreeMap::new(),
            rows: Vec::new(),
            transcript: Vec::new(),
            wait: None,
        };
        terminal.apply(Input::Driven);
        terminal.journal(Fact::Started { pid: PID, size: SIZE });
        terminal.foreground(PID, program);
        terminal
    }

    /// Claude Code with its hooks, at an empty input box.
    fn claude() -> Self {
        let mut terminal = Self::running("claude");
        terminal.hook("SessionStart", json!({}));
        terminal.show_box("", "");
        terminal
    }

    /// An agent that reports its status, and whose screen no rule reads.
    fn reporting() -> Self {
        let mut terminal = Self::running("tool");
        terminal.report("agent.idle", None);
        terminal.show("ready");
        terminal
    }

    fn report(&mut self, event: &str, summary: Option<&str>) {
        let payload = json!({"version": 1, "event": event, "state": {"text": summary}});
        let source = agent_event::HOOK_SOURCE.to_owned();
        self.journal(Fact::Hook { source, payload: payload.to_string(), ancestors: Vec::new() });
    }

    /// The wrapper starts Claude Code as the process `pid`.
    fn launch(&mut self, pid: u32) {
        let payload = json!({"agent": "claude-code", "pid": pid, "command": ["claude"]});
        let source = launch_event::HOOK_SOURCE.to_owned();
        self.journal(Fact::Hook { source, payload: payload.to_string(), ancestors: Vec::new() });
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.millis.cast_signed()).unwrap()
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut Self, &Context<'_>) -> T) -> T {
        let command = self.command.clone();
        let context = Context {
            ready_at: None,
            agents: &AGENTS,
            uid: &UID,
            target: "local:t",
            command: &command,
            cwd: "/work",
            pid: Some(PID),
            is_running: self.is_running,
            now: self.now(),
            uptime: Duration::from_millis(self.millis),
        };
        work(self, &context)
    }

    fn view<T>(&mut self, read: impl FnOnce(&SessionView<'_>) -> T) -> T {
        self.look();
        self.with(|own, context| read(&own.session.view(&own.snapshot, context)))
    }

    fn store(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            let Effect::Store(row) = effect else { continue };
            self.rows.push(row.clone());
            match row {
                Row::Prompt { number, key, text, .. } => {
                    let digest = Fingerprint::of(&text).crc;
                    let prompt =
                        StoredPrompt { number, key, digest, text, reply: None, ending: None };
                    self.stored.insert(number, prompt);
                }
                Row::Key(number, key) => self.stored.get_mut(&number).unwrap().key = key,
                Row::Reply(number, text) => self.stored.get_mut(&number).unwrap().reply = text,
                Row::Ending(number, end) => {
                    self.stored.get_mut(&number).unwrap().ending = Some(end)
                }
                _ => {}
            }
        }
    }

    fn apply(&mut self, input: Input<'_>) {
        let effects = self.with(|own, context| own.session.apply(input, context));
        self.store(effects);
    }

    fn look(&mut self) {
        self.apply(Input::Screen(&self.snapshot.clone()));
    }

    /// A millisecond passes with each entry.
    fn journal(&mut self, fact: Fact) {
        self.millis += 1;
        self.snapshot.journal += 1;
        let has_ended = matches!(fact, Fact::Exit { .. } | Fact::Lost);
        let entry = Entry { seq: self.snapshot.journal, at: self.now(), merged: None, fact };
        self.apply(Input::Entry(&entry));
        self.is_running &= !has_ended;
    }

    fn foreground(&mut self, pid: u32, program: &str) {
        let program = program.to_owned();
        self.journal(Fact::Foreground(Foreground { pid, program, ..Foreground::default() }));
    }

    fn hook(&mut self, event: &str, mut payload: Value) {
        payload["transcript_path"] = "/transcript".into();
        let source = adapter::hook_source("claude-code", event);
        let ancestors = vec![100, self.session.tracker().foreground().pid];
        self.journal(Fact::Hook { source, payload: payload.to_string(), ancestors });
    }

    fn write_down(&mut self, role: Role, text: &str) {
        self.millis += 1;
        let words = vec![(role, text.to_owned())];
        self.transcript.push(Said { at: Some(self.now()), words, ..Said::default() });
    }

    fn read_transcript(&mut self) {
        let earlier = self.session.log().transcript.clone();
        let lines = self.transcript[earlier.offset as usize..].to_vec();
        let offset = self.transcript.len() as u64;
        self.apply(Input::Transcript {
            earlier: &earlier,
            path: "/transcript",
            offset,
            lines: &lines,
        });
    }

    /// The cursor stands at the end of `screen`, which is all of the history too.
    fn show(&mut self, screen: &str) {
        self.millis += 1;
        let row = |text: &str| ScreenRow {
            content: StyledText { text: text.into(), runs: Vec::new() },
            ..ScreenRow::default()
        };
        self.snapshot.rows = screen.split('\n').map(row).collect();
        let count = self.snapshot.rows.len();
        self.snapshot.state.cursor.row = count as u16 - 1;
        self.snapshot.state.cursor.col = screen.rsplit('\n').next().unwrap().chars().count() as u16;
        self.snapshot.mark.position = Position::line(count as u64);
        self.snapshot.revision += 1;
        self.snapshot.last_output_at = Some(self.now());
        self.look();
    }

    fn show_box(&mut self, above: &str, draft: &str) {
        self.show(&format!("{above}\n{rule}\n❯ {draft}\n{rule}\n", rule = "─".repeat(40)));
    }

    fn person_types(&mut self, bytes: &str) {
        let keys = InputDecoder::default().keys_in(bytes.as_bytes());
        self.journal(Fact::Write { id: None, author: Caller::person().name, keys });
    }

    fn write(&mut self, write: GuardedWrite) -> WriteOutcome {
        if self.write_outcome == WriteOutcome::Complete {
            let text = String::from_utf8(write.bytes.clone()).unwrap();
            self.typed += &text.replace("\x1b[200~", "").replace("\x1b[201~", "");
            let keys = InputDecoder::default().keys_in(&write.bytes);
            // The kernel says that nothing reads while there is input that has not been read.
            if !self.session.tracker().has_agent() {
                self.snapshot.reader.waiting = Waiting::No;
            }
            let id = Some(write.kind.write_id("id"));
            self.journal(Fact::Write { id, author: write.author, keys });
        }
        self.write_outcome
    }

    fn typed(&mut self) -> String {
        std::mem::take(&mut self.typed)
    }

    fn submit(&mut self, new: NewPrompt) -> Result<Submission> {
        let with_key = self.stored.values().rfind(|own| own.key == new.key).cloned();
        let with_text = self.session.may_repeat(&new).map(|number| self.stored[&number].clone());
        let earlier = EarlierPrompts { with_key, with_text };
        let (submission, effects) =
            self.with(|own, context| own.session.submit(new, earlier, Ok(()), context))?;
        self.store(effects);
        Ok(submission)
    }

    /// Submits a prompt, and takes it as far as it goes at once.
    fn send(&mut self, text: &str) {
        let key = format!("key {}", self.stored.len() + 1);
        self.submit(prompt(&key, text)).unwrap();
        self.run();
    }

    /// Carries out the sender's actions until it waits or stops.
    fn run(&mut self) {
        self.run_from(ActionResult::Done);
    }

    fn run_from(&mut self, mut result: ActionResult) {
        for _ in 0..100 {
            result = match self.step(result) {
                Action::Stop => return self.wait = None,
                Action::Wait(wait) => return self.wait = Some(wait),
                Action::LoadText(number) => {
                    ActionResult::Text(Ok(self.stored[&number].text.clone()))
                }
                Action::ProtectMentions { text, directory, .. } => {
                    ActionResult::Text(Ok(format!("{text} in {directory}")))
                }
                Action::Look => self.seen(),
                Action::Wake => panic!("nothing has put it to sleep"),
                Action::Write(write) | Action::SyncAndWrite(write) => {
                    ActionResult::Written(Ok(self.write(write)))
                }
                Action::ReadTranscript => {
                    self.read_transcript();
                    ActionResult::TranscriptRead
                }
                Action::ReadOutput(range) => ActionResult::Output(Some(self.output(range))),
            };
        }
        panic!("the sender never waits");
    }

    /// Takes one step of the sender, and leaves its action undone.
    fn step(&mut self, result: ActionResult) -> Action {
        let (effects, action) =
            self.with(|own, context| own.sender.step(&mut own.session, result, context));
        self.store(effects);
        action
    }

    /// What a look at the screen gives the sender.
    fn seen(&self) -> ActionResult {
        ActionResult::Snapshot(self.is_running.then(|| self.snapshot.clone().into()))
    }

    fn output(&self, range: OutputRange) -> OutputLines {
        let history_end = Position::line(self.snapshot.rows.len() as u64 + 1);
        let rows =
            range.start.line as usize - 1..range.end.unwrap_or(history_end).line as usize - 1;
        let lines = self.snapshot.rows[rows].iter().map(|row| row.text().to_owned()).collect();
        OutputLines { lines, lacking: Lacking::default(), cursor: "cursor".into(), history_end }
    }

    fn run_after(&mut self, millis: u64) {
        self.millis += millis;
        self.look();
        self.run();
    }

    fn waits_since(&self) -> &'static str {
        self.wait.expect("the sender has stopped").reason
    }

    fn prompt(&self, number: u64) -> &StoredPrompt {
        &self.stored[&PromptNumber(number)]
    }

    /// How far the prompt got, and its outcome or its refusal. It is `open` until it has ended.
    fn ending(&self, number: u64) -> String {
        let Some(ending) = &self.prompt(number).ending else { return "open".to_owned() };
        match (&ending.refusal, ending.outcome) {
            (Some(error), _) => format!("{:?}: {}", ending.delivery, error.message),
            (_, Some(outcome)) => format!("{:?}: {}", ending.delivery, outcome.name()),
            _ => format!("{:?}", ending.delivery),
        }
    }

    fn reason(&self, number: u64) -> &str {
        self.prompt(number).ending.as_ref().unwrap().reason.as_deref().unwrap_or_default()
    }

    /// The prompt's ending, and its reply if it has one.
    fn result(&self, number: u64) -> String {
        match &self.prompt(number).reply {
            Some(reply) => format!("{} with {reply}", self.ending(number)),
            None => self.ending(number),
        }
    }

    /// Sends a prompt to Claude Code, up to its Enter.
    fn enter(&mut self, text: &str) {
        self.send(text);
        self.show_box("", text);
        self.run();
        assert_eq!(self.typed(), format!("{text}\r"));
    }

    /// Sends a prompt to Claude Code, which begins its turn.
    fn begin_turn(&mut self, text: &str) {
        self.enter(text);
        self.hook("UserPromptSubmit", json!({"prompt": text}));
        self.write_down(Role::Prompt, text);
        self.show_box("✻ Musing…", "");
        self.run();
    }

    fn end_turn(&mut self, reply: &str) {
        self.write_down(Role::Reply, reply);
        self.stop_hook(reply);
        self.show_box(reply, "");
        self.run();
    }

    /// The reply ends, and the turn waits for background work.
    fn pause_turn(&mut self) {
        self.hook("Stop", json!({"background_tasks": [{"id": "b1", "type": "shell"}]}));
    }

    fn stop_hook(&mut self, reply: &str) {
        self.hook("Stop", json!({"last_assistant_message": reply}));
    }

    /// Lets the time pass in which a reply may still come.
    fn settle(&mut self) {
        self.run();
        self.run_after(2_000);
    }
}

fn prompt(key: &str, text: &str) -> NewPrompt {
    NewPrompt::new(
        key.into(),
        Caller { name: "script".to_owned(), is_person: false },
        text.to_owned(),
    )
}

const DIALOG: &str = " Do you want to proceed?\n ❯ 1. Yes\n   2. No\n Esc to cancel";
