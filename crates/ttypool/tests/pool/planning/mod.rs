//! Planning, in a real git repository, with a fake agent whose turns are a script.

mod board;
mod budgets;
mod cancelling;
mod conflicts;
mod files;
mod forge;
mod guides;
mod inbox;
mod landing;
mod mixed;
mod other_machines;
mod ports;
mod progress;
mod pull_requests;
mod removal;
mod repositories;
mod retiring;
mod review;
mod review_view;
mod running;
mod squashes;
mod terms;
mod tries;
mod unlanded;
mod views;
mod waiting;
mod worktrees;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{PATIENCE, Pool, Ran, eventually};
use crate::text;

const EPICS: &str = "shop/.ttypool/epics.jsonl";

/// It gives a turn's script the epic's `id` and `title`, its `turn` from 1, and some commands.
const PRELUDE: &str = r#"
id=$(printf '%s\n' "$PROMPT" | sed -n '1s/^[^:]*epic \([^:]*\):.*/\1/p')
title=$(printf '%s\n' "$PROMPT" | sed -n '1s/^[^:]*: //p')
file=$(printf '%s\n' "$PROMPT" | sed -n 's/^Before you end your turn, write //p')
printf '%s\0' "$PROMPT" >> "$HOME/prompts-$id"
turn=$(tr -cd '\0' < "$HOME/prompts-$id" | wc -c)
say() { printf '{"epicId":"%s","status":"%s","summary":"turn %s"}' "$id" "$1" $turn > "$file"; }
save() { git add -A && git commit -qm "$1"; }
pause() { until [ -e "$HOME/$1" ] || [ ! -d "$HOME" ]; do sleep 0.02; done; }
"#;

/// A pool, and the project `shop`, in which its commands run.
pub struct Shop {
    pub pool: Pool,
    root: PathBuf,
}

impl Shop {
    pub fn new() -> Self {
        let pool = Pool::with_fake_agent();
        let shop = Self { root: pool.work.join("shop"), pool };
        shop.write(".gitconfig", "[user]\nname = Pat\nemail = pat@example.org\n");
        // After the daemon has been killed, agents get a login shell's environment.
        shop.write(".profile", "PATH=$HOME/bin:$PATH\n");
        shop.write("shop/.gitignore", "*.log\n.env\n");
        shop.write("shop/README.md", "A shop\n");
        shop.sh("git init -qb main; git add -A; git commit -qm Begin");
        shop.configure("");
        shop.turns("say completed");
        shop
    }

    /// `settings` go before the rest of the config.
    fn configure(&self, settings: &str) {
        let script = self.pool.work.join("turn.sh");
        let template =
            format!("[templates.claude-code]\ncommand = ['claude', '--script', {script:?}]\n");
        self.write("../home/config.toml", format!("{settings}\n{template}"));
    }

    fn turns(&self, script: &str) {
        self.write("turn.sh", format!("{PRELUDE}{script}"));
    }

    /// Paths are from the home directory.
    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.pool.work.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.pool.work.join(path)).unwrap_or_default()
    }

    fn has(&self, path: &str) -> bool {
        self.pool.work.join(path).exists()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.pool.command(line);
        command.current_dir(&self.root);
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(self.command(line).spawn().unwrap())
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.run(line).exits(0).stdout.trim_end().to_owned()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).exits(0).json()
    }

    #[track_caller]
    fn refuses(&self, line: &str, code: i32, cause: &str) {
        assert_has(&self.run(line).exits(code).stderr, cause);
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.pool.shell(&format!("cd shop\n{script}")).exits(0).stdout.trim_end().to_owned()
    }

    /// Runs the command as the person.
    #[track_caller]
    fn person(&self, line: &str) -> String {
        self.pool
            .as_person(&format!("{line} --project ./shop"))
            .exits(0)
            .stdout
            .trim_end()
            .to_owned()
    }

    #[track_caller]
    fn trust(&self) {
        self.person("project trust --yes");
    }

    #[track_caller]
    fn create(&self, line: &str) -> String {
        self.ok(&format!("epic create {line}"))
    }

    #[track_caller]
    fn epic(&self, id: &str) -> Value {
        self.json(&format!("epic show {id}"))["item"].take()
    }

    #[track_caller]
    fn wait(&self, ids: &str, code: i32) -> Value {
        self.run(&format!("--json epic wait {ids} --timeout {}", PATIENCE.as_secs()))
            .exits(code)
            .json()
    }

    #[track_caller]
    fn until(&self, id: &str, field: &str, part: &str) {
        eventually(&format!("the {field} of {id} has {part:?}"), || {
            self.epic(id)[field].as_str().is_some_and(|own| own.contains(part))
        });
    }

    /// What the agents have been told about that epic.
    fn prompts(&self, id: &str) -> Vec<String> {
        self.read(&format!("prompts-{id}")).split_terminator('\0').map(str::to_owned).collect()
    }

    #[track_caller]
    fn until_prompted(&self, id: &str, times: usize) {
        eventually(&format!("{id} has {times} prompts"), || self.prompts(id).len() >= times);
    }

    #[track_caller]
    fn open(&self, line: &str) {
        self.ok(&format!("session open . --template claude-code --name {line}"));
    }

    /// The inbox's items that are about work, and have no terminal.
    fn waiting_work(&self) -> Vec<Value> {
        let mut items = self.json("inbox")["items"].as_array().unwrap().clone();
        items.retain(|item| item.get("work").is_some());
        items
    }

    #[track_caller]
    fn until_work_waits(&self, cause: &str) -> Value {
        let find = || self.waiting_work().into_iter().find(|item| item["work"]["cause"] == cause);
        eventually(&format!("the inbox has work with the cause {cause}"), || find().is_some());
        find().unwrap()
    }

    /// The reason for the one thing in the inbox that has any.
    fn trouble(&self) -> String {
        let inbox = self.json("inbox");
        let mut reasons =
            inbox["items"].as_array().unwrap().iter().filter_map(|item| item.get("reason"));
        text(reasons.next().unwrap_or_else(|| panic!("{inbox}"))).to_owned()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
