//! A full-screen agent with Claude Code's look and hooks. It logs all that it gets, as lines of
//! JSON, to `ID.log` in its directory, where ID is its terminal's.
//!
//! | A prompt that starts with | Makes it |
//! |---|---|
//! | `lines N` | run a tool, and reply with N lines |
//! | `ask` | ask for an approval that defaults to Yes |
//! | `ask and work` | do both, whatever the answer |
//! | `request` | ask for an approval, and report the hook payload in the file `ID.request` |
//! | `choose` | ask a question whose last option takes the person's own words |
//! | `form` | ask the questions in the file `ID.request`, as one form |
//! | `hooks` | report each `[event, payload]` in that file |
//! | `say` | reply with that file |
//! | `background` | reply while a shell runs in the background, and wake when the file `go` exists |
//! | `serve` | reply while a shell that never ends runs in the background |
//! | `work` | work until Esc, which puts the prompt back in the box, or until the file `go` exists |
//! | `freeze MS` | neither read nor draw for that long |
//! | `error` | run a tool that prints "All tests passed", and then meet a server error |
//! | `fail [SECONDS]`, `die`, `/exit` | hit a rate limit that lasts so long, crash, or leave |
//!
//! | Argument | Makes it |
//! |---|---|
//! | `--trust` | start with a dialog that defaults to "No, exit" |
//! | `--ambush` | open a dialog at the first paste |
//! | `--guard MS` | take an Enter this soon after a paste as a line break |
//! | `--deaf MS` | ignore keys for this long in each dialog |
//! | `--linger MS` | show the chosen option ticked for this long |
//! | `--transcript MS` | keep a transcript, which gets each reply this long after its hook |
//! | `--store` | keep that transcript where Claude Code does, and resume only if it is there |
//! | `--script FILE` | run that with sh in each turn, with `PROMPT` set, and act on the last word that it prints |
//! | `--chaos SEED` | pause and open dialogs at random |
//! | `--resume ID`, words with a space | go on with that session, unless the file `broken` exists; take them as a first prompt |
//! | `--fork-session` | give that session another id |

mod form;
mod keys;

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio, exit};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::keys::{Key, Keys};

const RULE: &str = "────────────────────────────────────────";
const TRANSCRIPT: &str = "transcript.jsonl";
const OWN_WORDS: &str = "2. Type something else";
const APPROVAL: [&str; 2] = ["1. Yes", "2. No"];

struct Agent {
    keys: Keys,
    log: File,
    session: String,
    said: Vec<String>,
    draft: String,
    submitted: VecDeque<String>,
    pasted_at: Option<Instant>,
    guard: Duration,
    deafness: Duration,
    lingering: Option<Duration>,
    transcript_lag: Option<Duration>,
    has_store: bool,
    is_ambushing: bool,
    chaos: Option<fastrand::Rng>,
    script: Option<String>,
    dialogs: u32,
    /// The prompts that have started a shell in the background. Each is its task's id.
    background: Vec<String>,
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let value = |flag: &str| args.iter().skip_while(|arg| *arg != flag).nth(1);
    let number = |flag: &str| value(flag).map(|text| text.parse::<u64>().unwrap());
    let mut modes = rustix::termios::tcgetattr(std::io::stdin()).unwrap();
    modes.make_raw();
    rustix::termios::tcsetattr(std::io::stdin(), rustix::termios::OptionalActions::Now, &modes)
        .unwrap();
    let log = format!("{}.log", std::env::var("TTYPOOL_TERMINAL_ID").unwrap());
    let mut agent = Agent {
        keys: Keys::default(),
        log: File::options().create(true).append(true).open(log).unwrap(),
        session: value("--resume")
            .filter(|_| !has("--fork-session"))
            .cloned()
            .unwrap_or(format!("s{}", std::process::id())),
        said: Vec::new(),
        draft: String::new(),
        submitted: args.iter().filter(|arg| arg.contains(' ')).cloned().collect(),
        pasted_at: None,
        guard: Duration::from_millis(number("--guard").unwrap_or(0)),
        deafness: Duration::from_millis(number("--deaf").unwrap_or(0)),
        lingering: number("--linger").map(Duration::from_millis),
        transcript_lag: number("--transcript").map(Duration::from_millis),
        has_store: has("--store"),
        is_ambushing: has("--ambush"),
        chaos: number("--chaos").map(fastrand::Rng::with_seed),
        script: value("--script").cloned(),
        dialogs: 0,
        background: Vec::new(),
    };
    let own_args: Vec<_> = args.iter().skip(if has("--settings") { 2 } else { 0 }).collect();
    agent.note(
        json!({"start": own_args, "session": agent.session, "mark": std::env::var("MARK").ok()}),
    );
    let is_missing = agent.has_store && !agent.transcript().exists();
    if has("--resume") && (is_missing || std::fs::exists("broken").unwrap()) {
        print("No conversation found");
        exit(1);
    }
    print("\x1b[?1049h\x1b[?2004h");
    if has("--trust")
        && agent.ask("Do you trust this folder?", ["No, exit", "Yes, I trust this folder"]) == 0
    {
        exit(1);
    }
    agent.hook("SessionStart", json!({}));
    agent.run();
}

fn print(text: &str) {
    let mut stdout = std::io::stdout();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).unwrap_or_else(|_| exit(1));
}

fn request() -> Value {
    let file = format!("{}.request", std::env::var("TTYPOOL_TERMINAL_ID").unwrap());
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

impl Agent {
    fn note(&mut self, entry: Value) {
        self.log.write_all(format!("{entry}\n").as_bytes()).unwrap();
    }

    fn transcript(&self) -> std::path::PathBuf {
        let cwd = std::env::current_dir().unwrap();
        if !self.has_store {
            return cwd.join(TRANSCRIPT);
        }
        let folder = cwd.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        std::env::home_dir()
            .unwrap()
            .join(format!(".claude/projects/{folder}/{}.jsonl", self.session))
    }

    fn hook(&self, event: &str, mut payload: Value) {
        payload["session_id"] = json!(self.session);
        if self.transcript_lag.is_some() {
            payload["transcript_path"] = json!(self.transcript());
        }
        let mut hook = Command::new(std::env::var("TTYPOOL_CLI_BIN").unwrap());
        hook.args(["ipc", "agent-event", "--adapter=claude", event]).stdin(Stdio::piped());
        let mut hook = hook.spawn().unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        hook.wait().unwrap();
    }

    fn transcribe(&self, role: &str, text: &str) {
        let Some(lag) = self.transcript_lag else { return };
        sleep(if role == "assistant" { lag } else { Duration::ZERO });
        let line = json!({"type": role, "message": {"content": [{"text": text}]}});
        std::fs::create_dir_all(self.transcript().parent().unwrap()).unwrap();
        let mut file = File::options().create(true).append(true).open(self.transcript()).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn happens(&mut self, one_in: u32) -> bool {
        self.chaos.as_mut().is_some_and(|chaos| chaos.u32(..one_in) == 0)
    }

    fn dawdle(&mut self) {
        if self.happens(3) {
            sleep(Duration::from_millis(self.chaos.as_mut().unwrap().u64(..60)));
        }
    }

    fn draw(&self, foot: &str) {
        let said = self.said[self.said.len().saturating_sub(10)..].join("\n");
        let screen = format!("{said}\n\n{foot}").replace('\n', "\r\n");
        print(&format!("\x1b[?2026h\x1b[H\x1b[J{screen}\x1b[?2026l"));
    }

    fn draw_box(&self, status: &str) {
        let shown = match self.draft.lines().count() {
            0 => "\x1b[7mT\x1b[0;2mry something\x1b[m".to_owned(),
            lines if lines > 3 || self.draft.len() > 400 => format!("[Pasted text, {lines} lines]"),
            _ => self.draft.replace('\n', "\n  "),
        };
        self.draw(&format!("{status}\n{RULE}\n❯ {shown}\n{RULE}\n  ? for shortcuts"));
    }

    fn edit(&mut self, key: Key) {
        let is_guarded = self.pasted_at.is_some_and(|at| at.elapsed() < self.guard);
        match key {
            Key::Paste(text) => {
                (self.draft, self.pasted_at) = (self.draft.clone() + &text, Some(Instant::now()))
            }
            Key::Byte(b'\r') if self.draft.ends_with('\\') || is_guarded => self.draft.push('\n'),
            Key::Byte(b'\r') if !self.draft.trim().is_empty() => {
                let prompt = std::mem::take(&mut self.draft).trim_end().to_owned();
                self.note(json!({"prompt": prompt}));
                self.submitted.push_back(prompt);
            }
            Key::Byte(0x03) => {
                let cleared = std::mem::take(&mut self.draft);
                self.note(json!({"cleared": cleared}));
            }
            Key::Byte(0x15) => self.draft.truncate(self.draft.rfind('\n').map_or(0, |at| at + 1)),
            Key::Byte(0x7f) => drop(self.draft.pop()),
            Key::Byte(byte @ (b'\n' | b' '..=b'~')) => self.draft.push(byte.into()),
            _ => {}
        }
    }

    fn run(&mut self) -> ! {
        loop {
            while let Some(prompt) = self.submitted.pop_front() {
                self.turn(&prompt);
            }
            self.draw_box("");
            let lull = self.happens(25).then_some(Duration::from_millis(5));
            let key =
                if self.background.is_empty() { self.keys.next(lull) } else { self.await_key() };
            let is_paste = matches!(key, Some(Key::Paste(_)));
            let is_ambush =
                is_paste && (std::mem::take(&mut self.is_ambushing) || self.happens(25));
            let interrupts = key.is_none() || is_ambush;
            self.dawdle();
            key.into_iter().for_each(|key| self.edit(key));
            if interrupts {
                self.ask("Do you want to update now?", APPROVAL);
            }
        }
    }

    /// Waits at the input box, and goes on by itself when its background work ends.
    fn await_key(&mut self) -> Option<Key> {
        loop {
            if let Some(key) = self.keys.next(Some(Duration::from_millis(10))) {
                return Some(key);
            }
            if std::fs::remove_file("go").is_ok() {
                self.background.retain(|task| task == "serve");
                self.hook("UserPromptSubmit", json!({"prompt": "<task-notification>"}));
                self.draw_box("✻ Working… (esc to interrupt)");
                self.end_reply("the work is done");
            }
        }
    }

    fn end_reply(&mut self, reply: &str) {
        let task = |id| json!({"id": id, "type": "shell", "status": "running", "description": id});
        let tasks: Vec<_> = self.background.iter().map(task).collect();
        self.said.extend(reply.lines().map(|line| line.chars().take(40).collect()));
        self.hook(
            "Stop",
            json!({"last_assistant_message": reply.trim_end(), "background_tasks": tasks}),
        );
        self.draw_box("");
        self.transcribe("assistant", reply);
    }

    /// Returns the index of the option chosen.
    fn ask(&mut self, question: &str, options: [&str; 2]) -> usize {
        self.dialogs += 1;
        let mut options = options.map(str::to_owned);
        let takes_words = options[1] == OWN_WORDS;
        let menu = |agent: &Self, options: &[String; 2], chosen: usize| {
            let [first, second] = [0, 1]
                .map(|at| format!(" {} {}", if at == chosen { '❯' } else { ' ' }, options[at]));
            agent.draw(&format!(
                " Dialog {}\n {question}\n\n{first}\n{second}\n\n Esc to cancel",
                agent.dialogs
            ));
        };
        match self.happens(2) {
            true => self.hook("PermissionRequest", json!({"tool_name": "Bash"})),
            false => menu(self, &options, 0),
        }
        // What the terminal was sent before it knew of the dialog comes before its answer to this.
        print("\x1b[5n");
        while let Some(early) = self.keys.next(None).filter(|key| *key != Key::Report) {
            self.edit(early);
        }
        self.dawdle();
        let (mut chosen, drawn) = (0, Instant::now());
        loop {
            menu(self, &options, chosen);
            match self.keys.next(None) {
                _ if drawn.elapsed() < self.deafness => {}
                Some(Key::Byte(0x1b)) => {
                    self.note(json!({"answer": "Escape"}));
                    return 1;
                }
                Some(Key::Up) => chosen = 0,
                Some(Key::Down) => chosen = 1,
                Some(Key::Byte(b'\r')) => break,
                Some(Key::Paste(words)) if takes_words && chosen == 1 => {
                    self.note(json!({"words": words}));
                    options[1] = format!("2. {words}");
                }
                stray => self.note(json!({"in_dialog": format!("{stray:?}")})),
            }
        }
        self.note(json!({"answer": options[chosen]}));
        if let Some(lingering) = self.lingering {
            // Up from the key hints, to the end of that option.
            print(&format!("\x1b[{}A\x1b[{}G ✓", 3 - chosen, options[chosen].len() + 4));
            sleep(lingering);
        }
        chosen
    }

    fn turn(&mut self, prompt: &str) {
        let mut words = prompt.split(' ');
        let (verb, number) = (words.next(), words.next().and_then(|word| word.parse().ok()));
        match verb {
            Some("freeze") => sleep(Duration::from_millis(number.unwrap_or(0))),
            Some("/exit") => {
                self.hook("SessionEnd", json!({}));
                print("\x1b[?1049l\x1b[?2004l");
                exit(0);
            }
            _ => self.dawdle(),
        }
        self.transcribe("user", prompt);
        self.hook("UserPromptSubmit", json!({"prompt": prompt}));
        self.draw_box("✻ Working… (esc to interrupt)");
        self.dawdle();
        let mut reply = format!("re: {prompt}");
        let scripted = self.script.as_ref().map(|script| {
            let mut shell = Command::new("sh");
            let said = shell.arg(script).env("PROMPT", prompt).stdin(Stdio::null()).output();
            String::from_utf8(said.unwrap().stdout).unwrap()
        });
        let verb = scripted.as_deref().map_or(verb, |said| said.split_whitespace().last());
        match verb {
            Some("die") => exit(3),
            Some("fail") => {
                let end =
                    number.map(|seconds| format!(", try again in {seconds}s")).unwrap_or_default();
                let failure = json!({"error": "rate_limit", "last_assistant_message": format!("API Error: 429{end}")});
                return self.hook("StopFailure", failure);
            }
            Some("error") => {
                let output =
                    json!({"tool_name": "Bash", "tool_response": {"stdout": "All tests passed"}});
                self.hook("PostToolUse", output);
                let failure =
                    json!({"error": "server_error", "last_assistant_message": "API Error: 500"});
                return self.hook("StopFailure", failure);
            }
            Some(task @ ("background" | "serve")) => self.background.push(task.to_owned()),
            Some("request") => {
                self.hook("PermissionRequest", request());
                self.ask("Do you want to proceed?", APPROVAL);
            }
            Some("form") => self.ask_form(&request()),
            Some("hooks") => {
                for pair in request().as_array().unwrap() {
                    self.hook(pair[0].as_str().unwrap(), pair[1].clone());
                }
            }
            Some("say") => reply = request().as_str().unwrap().to_owned(),
            Some("choose") => _ = self.ask("Which colour?", ["1. Red", OWN_WORDS]),
            Some("lines") => {
                let output =
                    json!({"tool_name": "Bash", "tool_response": {"stdout": "tool output"}});
                self.hook("PostToolUse", output);
                reply = (1..=number.unwrap_or(0)).map(|line| format!("line {line}\n")).collect();
            }
            Some("work") if !self.work() => return self.draft = prompt.to_owned(),
            _ if verb == Some("ask") || self.happens(12) => {
                self.ask("Do you want to proceed?", APPROVAL);
                self.draw_box("✻ Working… (esc to interrupt)");
                if prompt == "ask and work" && !self.work() {
                    return;
                }
            }
            _ => {}
        }
        self.end_reply(&reply);
    }

    /// Returns false if it is interrupted, for which it fires no hook.
    fn work(&mut self) -> bool {
        while std::fs::remove_file("go").is_err() {
            match self.keys.next(Some(Duration::from_millis(10))) {
                Some(Key::Byte(0x1b)) => return false,
                Some(key) => self.note(json!({"in_turn": format!("{key:?}")})),
                None => {}
            }
        }
        true
    }
}
