//! The built-in agent, against a model that refuses whatever a real API would.

mod acp;
mod approval;
mod confinement;
mod conversations;
mod faces;
mod in_the_pool;
mod models;
mod providers;
mod secrets;
mod tools;
mod writes;

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::{Value, json};
use ttypool_mock_model::{MockModel, Step};

use crate::support::{Pool, Ran, Window};

const SHAPES: [&str; 2] = ["anthropic", "openai"];

struct Agent {
    pool: Pool,
    model: MockModel,
}

impl Deref for Agent {
    type Target = Pool;

    fn deref(&self) -> &Pool {
        &self.pool
    }
}

impl Agent {
    fn new() -> Self {
        Self::with("openai", "")
    }

    /// `settings` are more lines of `[agent]`.
    fn with(provider: &str, settings: &str) -> Self {
        let (pool, model) = (Pool::new(), MockModel::start().unwrap());
        model.be_strict(usize::MAX);
        std::fs::create_dir(&pool.home).unwrap();
        let (provider, url) = match provider {
            "responses" => ("openai", format!("{}/v1/responses", model.url())),
            _ => (provider, model.url()),
        };
        let config = format!(
            "[agent]\nprovider = '{provider}'\nmodel = 'mock-1'\nbase_url = '{url}'\n{settings}"
        );
        std::fs::write(pool.home.join("config.toml"), config).unwrap();
        Self { pool, model }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn read(&self, path: impl Into<PathBuf>) -> String {
        std::fs::read_to_string(self.work.join(path.into())).unwrap()
    }

    fn has(&self, path: &str) -> bool {
        self.work.join(path).exists()
    }

    /// Has the model make these calls in one answer, and returns their results.
    #[track_caller]
    fn results(
        &self,
        flags: &str,
        calls: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Vec<String> {
        self.results_with(&[], flags, calls)
    }

    /// As [`Self::results`], with more variables in the agent's environment.
    #[track_caller]
    fn results_with(
        &self,
        variables: &[(&str, &str)],
        flags: &str,
        calls: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Vec<String> {
        let (before, prompt) =
            (self.model.record().tool_results.len(), format!("task-{}", fastrand::u64(..)));
        self.model.on(&prompt, [Step::calls(calls)]);
        let mut command = self.command(&format!("agent run {flags} {prompt}"));
        Ran::of(command.envs(variables.iter().copied()).spawn().unwrap()).exits(0);
        self.model.record().tool_results.split_off(before)
    }

    /// Has the model make these calls in `directory`, and answers "always" to each. Each comes with
    /// a text that its question shows.
    fn allow_always(&self, directory: &str, calls: &[(&str, (&'static str, Value))]) {
        let prompt = format!("task-{}", fastrand::u64(..));
        self.model.on(&prompt, [Step::calls(calls.iter().map(|(_, call)| call.clone()))]);
        let mut window = self.window(&format!("agent run -C {directory} {prompt}"), &[]);
        for (shown, _) in calls {
            window.until(|it| it.text().contains(shown) && it.text().ends_with("Choice:"));
            window.press("2\r");
        }
        assert_eq!(window.exit_code(), 0);
    }

    /// Makes a repository of `directory`, with its files committed.
    fn commit_all(&self, directory: &str) {
        self.write(".gitconfig", "[user]\nname = a\nemail = a@b\n");
        self.shell(&format!("cd {directory}; git init -q; git add .; git commit -qm a")).exits(0);
    }

    fn last_request(&self) -> Value {
        self.model.received().pop().unwrap().body
    }

    fn window(&self, line: &str, env: &[(&str, &str)]) -> Window {
        let mut command = self.command(line);
        command.envs(env.iter().map(|(name, value)| (format!("TTYPOOL_AGENT_{name}"), value)));
        Window::open(command, 80, 24)
    }

    fn log_of(&self, ran: &Ran) -> String {
        self.read(ran.stderr.lines().find_map(|line| line.strip_prefix("log: ")).unwrap())
    }

    /// The pid that a command has written to `file`.
    fn pid_in(&self, file: &str) -> u32 {
        let read = || std::fs::read_to_string(self.work.join(file)).ok()?.trim().parse().ok();
        crate::support::eventually("the command has started", || read().is_some());
        read().unwrap()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let refusals: Vec<_> =
            self.model.received().into_iter().filter_map(|r| r.refusal).collect();
        assert!(
            refusals.is_empty() || std::thread::panicking(),
            "the API would refuse: {refusals:?}"
        );
    }
}

fn bash(command: &str) -> (&'static str, Value) {
    ("Bash", json!({"command": command}))
}

fn read(file: &str) -> (&'static str, Value) {
    ("FileRead", json!({"file_path": file}))
}

fn write(file: &str, content: &str) -> (&'static str, Value) {
    ("FileWrite", json!({"file_path": file, "content": content}))
}

fn edit(file: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("Edit", json!({"file_path": file, "old_string": old, "new_string": new}))
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_each_has(texts: &[String], parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:#?}");
    texts.iter().zip(parts).for_each(|(text, part)| assert_has(text, &[part]));
}

fn events(chunks: impl IntoIterator<Item = Value>) -> String {
    let event = |data: Value| match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\n\n"),
    };
    chunks.into_iter().map(event).collect()
}
