//! A model of an agent that draws, reports and keeps its transcript as Claude Code does. The real
//! rules for Claude Code read it.

use std::collections::VecDeque;
use std::fmt;

use serde_json::{Value, json};
use ttypool_delivery::WriteKind;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::journal::{Fact, Foreground};
use ttypool_status::adapter;
use ttypool_status::launch_event::{self, LaunchEvent};
use ttypool_status::speech::{Role, Said};

use crate::keeper::SIZE;
use crate::scenario::{AgentKind, HookFault, TurnEnd, TurnPlan};
use crate::world::{Event, World};

pub const AGENT_PID: u32 = 7;
pub const TRANSCRIPT: &str = "/transcript.jsonl";
pub const OPTIONS: [&str; 3] = ["Yes", "Yes, and always", "No"];
/// The option that stops a turn.
const NO: usize = 2;
/// An Enter this soon after a paste may count as a line break.
const QUICK_ENTER: u64 = 30;

#[derive(Debug, Clone, PartialEq)]
pub enum Key {
    Text(String),
    Enter,
    Escape,
    ClearLine,
    Backspace,
    Up,
    Down,
}

const NAMED_KEYS: [(Key, &[u8], &str); 6] = [
    (Key::Enter, b"\r", "Enter"),
    (Key::Escape, b"\x1b", "Escape"),
    (Key::ClearLine, b"\x15", "Ctrl-U"),
    (Key::Backspace, b"\x7f", "Backspace"),
    (Key::Up, b"\x1b[A", "Up"),
    (Key::Down, b"\x1b[B", "Down"),
];

impl Key {
    pub fn of(bytes: &[u8]) -> Self {
        let named = NAMED_KEYS.into_iter().find(|(_, own, _)| *own == bytes);
        let text =
            || String::from_utf8_lossy(bytes).replace("\x1b[200~", "").replace("\x1b[201~", "");
        named.map_or_else(|| Self::Text(text()), |(key, ..)| key)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Self::Text(text) = self else {
            let named = NAMED_KEYS.into_iter().find(|(key, ..)| key == self);
            return named.map(|(_, bytes, _)| bytes.to_vec()).unwrap_or_default();
        };
        text.clone().into_bytes()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, NAMED_KEYS.iter().find(|(key, ..)| key == self)) {
            (Self::Text(text), _) => write!(formatter, "types {text:?}"),
            (_, named) => write!(formatter, "presses {}", named.map_or("", |(.., name)| name)),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Typist {
    Person,
    Daemon(WriteKind),
}

#[derive(Clone, Copy)]
pub enum AgentTimer {
    ReadKeys,
    /// The next step of the turn, unless the turn has had another number of steps by now.
    Step(u32),
    /// The background work of the turn with this index has ended.
    Woken(usize),
    OpenDialog,
}

pub struct Agent {
    kind: AgentKind,
    /// The keys that it has not read yet.
    pub keys: VecDeque<(Key, Typist)>,
    pub frozen_until: u64,
    /// The text in its input box.
    pub draft: String,
    pasted_at: u64,
    pub turn: Option<Turn>,
    pub dialog: Option<Dialog>,
    /// Prompts that were submitted while it was at work.
    waiting_prompts: VecDeque<String>,
    /// The turns whose background work is running.
    background: Vec<usize>,
    steps: u32,
    dialogs: u32,
    last_line: String,
    pub transcript: Vec<Said>,
    /// What goes wrong with each of its next hooks.
    pub hook_faults: VecDeque<Option<HookFault>>,
    /// The second copy of a hook. The agent waits for it before it sends its next hook.
    doubled_hook: Option<Fact>,
    /// Its latest turn began because its background work had ended.
    is_woken: bool,
    is_dead: bool,
}

pub struct Turn {
    /// Its index among the turns that the promises are checked against.
    pub index: usize,
    prompt: String,
    /// What is left of it.
    plan: TurnPlan,
    /// The journal has had word of its start.
    is_reported: bool,
}

pub struct Dialog {
    pub number: u32,
    pointer: usize,
    /// A tool of the turn waits for it.
    is_tools: bool,
}

impl Agent {
    pub fn new(kind: AgentKind) -> Self {
        Self {
            kind,
            keys: VecDeque::new(),
            frozen_until: 0,
            draft: String::new(),
            pasted_at: 0,
            turn: None,
            dialog: None,
            waiting_prompts: VecDeque::new(),
            background: Vec::new(),
            steps: 0,
            dialogs: 0,
            last_line: String::new(),
            transcript: Vec::new(),
            hook_faults: VecDeque::new(),
            doubled_hook: None,
            is_woken: false,
            is_dead: false,
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.is_dead || (self.turn.is_none() && self.keys.is_empty() && self.background.is_empty())
    }

    /// Whether the kernel would say that it waits for input.
    pub fn is_reading(&self) -> bool {
        self.keys.is_empty()
    }

    fn has_woken_or_will(&self) -> bool {
        self.is_woken || !self.background.is_empty()
    }

    fn shows_work(&self) -> bool {
        self.dialog.is_none() && self.turn.as_ref().is_some_and(|turn| turn.plan.silence == 0)
    }

    fn rows(&self) -> Vec<String> {
        let rule = "─".repeat(usize::from(SIZE.cols));
        let mut rows = vec![self.last_line.clone()];
        if let Some(dialog) = &self.dialog {
            rows.extend([rule, format!(" Do you want to run command {}?", dialog.number)]);
            for (index, label) in OPTIONS.iter().enumerate() {
                let pointer = if index == dialog.pointer { '❯' } else { ' ' };
                rows.push(format!(" {pointer} {}. {label}", index + 1));
            }
            rows.push(" Esc to cancel".to_owned());
            return rows;
        }
        if self.shows_work() {
            rows.push("✻ Musing… (esc to interrupt)".to_owned());
        }
        rows.push(rule.clone());
        rows.extend(format!("❯ {}", self.draft).split('\n').map(str::to_owned));
        rows.extend([rule, "  ? for shortcuts".to_owned()]);
        rows
    }
}

impl World {
    pub fn start_agent(&mut self) {
        let kind = self.agent.kind;
        self.say(format_args!("An agent starts: {kind:?}."));
        self.journal(Fact::Started { pid: AGENT_PID, size: SIZE });
        let program = "claude".to_owned();
        self.journal(Fact::Foreground(Foreground {
            pid: AGENT_PID,
            program,
            ..Default::default()
        }));
        let launch = LaunchEvent {
            agent: "claude-code".to_owned(),
            pid: AGENT_PID,
            command: vec!["claude".to_owned()],
            cwd: None,
            transcript_root: None,
            directories: Default::default(),
        };
        let source = launch_event::HOOK_SOURCE.to_owned();
        self.journal(Fact::Hook {
            source,
            payload: json!(launch).to_string(),
            ancestors: Vec::new(),
        });
        self.hook("SessionStart", json!({}));
        self.osc("idle");
        self.draw();
    }

    pub fn kill_agent(&mut self) {
        self.agent.is_dead = true;
        self.agent.dialog = None;
        self.agent.draft.clear();
        if let Some(turn) = self.agent.turn.take() {
            self.record.end_turn(turn.index, Outcome::Died);
        }
    }

    pub fn send_key(&mut self, key: Key, typist: Typist) {
        self.check_write(&key, &typist);
        self.after_write(&key, &typist);
        self.agent.keys.push_back((key, typist));
        let delay = self.delay();
        self.plan(delay, Event::Agent(AgentTimer::ReadKeys));
    }

    pub fn agent_timer(&mut self, timer: AgentTimer) {
        if self.agent.is_dead {
            return;
        }
        if self.now < self.agent.frozen_until {
            return self.plan(self.agent.frozen_until - self.now, Event::Agent(timer));
        }
        // It reads what has been typed before it does anything else.
        let has_keys = !self.agent.keys.is_empty();
        while let Some((key, typist)) = self.agent.keys.pop_front() {
            self.read_key(key, &typist);
        }
        match timer {
            AgentTimer::Step(steps) if steps == self.agent.steps => self.step_turn(),
            AgentTimer::Woken(index) => self.wake_up(index),
            AgentTimer::OpenDialog if self.agent.dialog.is_none() && self.agent.turn.is_none() => {
                self.open_dialog(false);
            }
            _ if has_keys => {}
            _ => return,
        }
        self.draw();
    }

    fn draw(&mut self) {
        self.show(self.agent.rows());
    }

    fn read_key(&mut self, key: Key, typist: &Typist) {
        if self.agent.dialog.is_some() {
            return self.read_key_in_dialog(&key, typist);
        }
        self.check_key_in_box(&key, typist);
        let agent = &mut self.agent;
        match key {
            Key::Text(text) => {
                agent.draft.push_str(&text);
                agent.pasted_at = self.now;
            }
            Key::Enter if agent.draft.trim().is_empty() => {}
            Key::Enter
                if agent.kind.ignores_quick_enter && self.now < agent.pasted_at + QUICK_ENTER =>
            {
                agent.draft.push('\n');
                self.say(format_args!("The agent takes that Enter for a line break."));
            }
            Key::Enter => {
                let prompt = std::mem::take(&mut agent.draft).trim().to_owned();
                self.check_submission(&prompt, typist);
                self.agent.waiting_prompts.push_back(prompt);
                self.begin_next_turn();
            }
            Key::Escape if agent.turn.is_some() => self.interrupt(typist),
            Key::ClearLine => agent.draft.truncate(agent.draft.rfind('\n').map_or(0, |at| at + 1)),
            Key::Backspace => drop(agent.draft.pop()),
            Key::Escape | Key::Up | Key::Down => {}
        }
    }

    fn read_key_in_dialog(&mut self, key: &Key, typist: &Typist) {
        let Some(dialog) = &mut self.agent.dialog else { return };
        let choice = match key {
            Key::Up => return dialog.pointer = dialog.pointer.saturating_sub(1),
            Key::Down => return dialog.pointer = NO.min(dialog.pointer + 1),
            Key::Enter => dialog.pointer,
            Key::Escape => NO,
            Key::Text(text) => match text.parse::<usize>() {
                Ok(number @ 1..=3) => number - 1,
                _ => return,
            },
            Key::ClearLine | Key::Backspace => return,
        };
        let (number, is_tools) = (dialog.number, dialog.is_tools);
        self.agent.dialog = None;
        self.say(format_args!("Dialog {number} gets the answer {:?}.", OPTIONS[choice]));
        self.check_answer(number, choice, typist);
        if !is_tools {
            self.osc("idle");
            self.begin_next_turn();
        } else if choice == NO {
            self.interrupt(typist);
        } else {
            self.osc("working");
            self.hook("PostToolUse", json!({"tool_name": "Bash", "tool_response": "ok"}));
            self.write_down(Role::Tool, "ok");
            self.plan_step();
        }
    }

    fn open_dialog(&mut self, is_tools: bool) {
        self.agent.dialogs += 1;
        let number = self.agent.dialogs;
        self.agent.dialog = Some(Dialog { number, pointer: 0, is_tools });
        self.say(format_args!("The agent opens dialog {number}."));
        if is_tools {
            let input = json!({"command": format!("command {number}")});
            self.hook("PermissionRequest", json!({"tool_name": "Bash", "tool_input": input}));
        }
        self.osc("blocked:kind=permission");
    }

    fn begin_next_turn(&mut self) {
        if self.agent.turn.is_some() || self.agent.dialog.is_some() {
            return;
        }
        let Some(prompt) = self.agent.waiting_prompts.pop_front() else { return };
        self.say(format_args!("The agent begins a turn for {prompt:?}."));
        let (index, mut plan) = self.record.begin_turn(&prompt);
        self.send_doubled_hook();
        let last_entry = self.keeper.last_entry();
        self.hook("UserPromptSubmit", json!({"prompt": prompt}));
        self.osc("working");
        self.agent.is_woken = false;
        let is_reported = self.keeper.last_entry() > last_entry;
        // Nothing at all would tell of such a turn of the person's.
        if !is_reported && !self.record.has_submitted(&prompt) {
            plan.silence = 0;
        }
        self.write_down(Role::Prompt, &prompt);
        self.agent.last_line = format!("> {}", prompt.replace('\n', " "));
        self.agent.turn = Some(Turn { index, prompt, plan, is_reported });
        self.plan_step();
    }

    fn plan_step(&mut self) {
        let Some(turn) = &self.agent.turn else { return };
        let wait = if turn.plan.silence > 0 { turn.plan.silence } else { turn.plan.work };
        self.agent.steps += 1;
        self.plan(wait, Event::Agent(AgentTimer::Step(self.agent.steps)));
    }

    fn step_turn(&mut self) {
        let Some(turn) = &mut self.agent.turn else { return };
        if std::mem::take(&mut turn.plan.silence) > 0 {
            self.say(format_args!("Only now does the agent show that it is working."));
            return self.plan_step();
        }
        if std::mem::take(&mut turn.plan.asks) {
            return self.open_dialog(true);
        }
        let (index, end) = (turn.index, turn.plan.end);
        self.agent.turn = None;
        match end {
            TurnEnd::Reply => self.reply(index),
            // Only hooks tell whose background work has woken an agent.
            TurnEnd::Background(_) if self.agent.kind.lacks_hooks => self.reply(index),
            TurnEnd::Error => self.fail_turn(index, Outcome::Failed, "server_error"),
            TurnEnd::RateLimit => self.fail_turn(index, Outcome::RateLimited, "rate_limit"),
            TurnEnd::Background(length) => {
                self.say(format_args!("The agent starts work in the background."));
                self.agent.background.push(index);
                // An Escape ends the wait for that work, which counts as an interrupt.
                self.record.end_turn(index, Outcome::Interrupted);
                self.osc(&format!("working:id=b{index}"));
                self.plan(length, Event::Agent(AgentTimer::Woken(index)));
                self.reply(index);
            }
        }
        self.begin_next_turn();
    }

    fn reply(&mut self, index: usize) {
        let reply = self.record.reply_in_turn(index);
        // A turn that waits for its own background work goes on through any other's too.
        if self.agent.is_woken {
            self.record.share_reply(&reply, &self.agent.background);
        }
        self.say(format_args!("The agent replies {reply:?}."));
        self.record.end_turn(index, Outcome::Completed);
        self.write_down(Role::Reply, &reply);
        let task = |index: &usize| json!({"id": format!("b{index}"), "type": "shell"});
        let tasks: Vec<_> = self.agent.background.iter().map(task).collect();
        self.hook("Stop", json!({"last_assistant_message": reply, "background_tasks": tasks}));
        self.osc(if self.agent.background.is_empty() { "done" } else { "working" });
        self.agent.last_line = reply;
    }

    fn fail_turn(&mut self, index: usize, outcome: Outcome, error: &str) {
        self.say(format_args!("The agent's turn ends in a {error}."));
        self.record.end_turn(index, outcome);
        self.write_down_end(outcome);
        self.hook("StopFailure", json!({"error": error}));
        self.osc("error");
        self.agent.last_line = format!("API Error: {error}");
    }

    fn wake_up(&mut self, index: usize) {
        if self.agent.turn.is_some() || self.agent.dialog.is_some() {
            return self.plan(TurnPlan::PLAIN.work, Event::Agent(AgentTimer::Woken(index)));
        }
        self.say(format_args!("The agent is woken by its background work."));
        self.agent.is_woken = true;
        self.agent.background.retain(|own| *own != index);
        self.osc(&format!("clear:id=b{index}"));
        self.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
        self.osc("working");
        self.write_down(Role::Tool, "<task-notification>");
        self.agent.turn =
            Some(Turn { index, prompt: String::new(), plan: TurnPlan::PLAIN, is_reported: false });
        self.plan_step();
    }

    /// No hook tells of it.
    fn interrupt(&mut self, typist: &Typist) {
        let Some(turn) = self.agent.turn.take() else { return };
        self.say(format_args!("The agent's turn is interrupted."));
        self.record.end_turn(turn.index, Outcome::Interrupted);
        // A turn that nothing has reported may begin and end between two looks, and a key that
        // a frozen agent reads late may stop any turn.
        if *typist == Typist::Person && turn.is_reported && self.now != self.agent.frozen_until {
            self.note_persons_stop();
        }
        self.write_down_end(Outcome::Interrupted);
        self.osc("idle");
        self.agent.steps += 1;
        self.agent.last_line = "Interrupted".to_owned();
        if self.agent.kind.restores_prompt && self.agent.draft.is_empty() {
            self.agent.draft = turn.prompt;
        }
        self.begin_next_turn();
    }

    fn write_down(&mut self, role: Role, text: &str) {
        let words = vec![(role, text.to_owned())];
        let at = self.time();
        self.agent.transcript.push(Said { at: Some(at), words, ..Said::default() });
    }

    fn write_down_end(&mut self, outcome: Outcome) {
        let outcome = Some(outcome);
        let at = self.time();
        self.agent.transcript.push(Said { at: Some(at), outcome, ..Said::default() });
    }

    fn osc(&mut self, state: &str) {
        if self.agent.kind.has_osc {
            self.journal(Fact::Osc { code: "7501".to_owned(), body: format!("state={state}") });
        }
    }

    fn hook(&mut self, event: &str, mut payload: Value) {
        if self.agent.kind.lacks_hooks {
            return;
        }
        self.send_doubled_hook();
        payload["session_id"] = "session".into();
        payload["transcript_path"] = TRANSCRIPT.into();
        let source = adapter::hook_source("claude-code", event);
        let hook =
            Fact::Hook { source, payload: payload.to_string(), ancestors: vec![100, AGENT_PID] };
        // Only hooks tell whose background work has woken an agent, so those are never at fault.
        let fault =
            if self.agent.has_woken_or_will() { None } else { self.agent.hook_faults.pop_front() };
        match fault.flatten() {
            None => self.journal(hook),
            Some(HookFault::Missing) => self.say(format_args!("Its {event} hook is lost.")),
            Some(HookFault::Late(delay)) => {
                self.say(format_args!("Its {event} hook is late."));
                self.plan(delay, Event::Journal(hook));
            }
            Some(HookFault::Doubled(delay)) => {
                self.say(format_args!("Its {event} hook is sent twice."));
                self.journal(hook.clone());
                self.agent.doubled_hook = Some(hook);
                self.plan(delay, Event::DoubledHook);
            }
        }
    }

    pub fn send_doubled_hook(&mut self) {
        if let Some(hook) = self.agent.doubled_hook.take() {
            self.journal_late_hook(hook);
        }
    }
}
