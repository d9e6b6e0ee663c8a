//! Driving a scenario's agent with `ttypool session`.

use serde_json::Value;
use ttypool_mock_model::{Record, Step};

use super::handle::{Live, Outcome, PATIENCE};
use crate::Result;

/// The session of the agent under test.
pub const AGENT: &str = "agent";
/// How the agents' options begin. Grok's first "Yes" would approve everything from then on.
pub const YES: &[&str] = &["Yes, proceed", "Yes", "Allow", "Approve"];
pub const NO: &[&str] = &["No", "Reject", "Deny"];

impl Live<'_> {
    /// Runs a `session` command that waits, with a time-out.
    pub fn session(&self, verb: &str, args: &[&str]) -> Result<Outcome> {
        let timeout = format!("--timeout={}", PATIENCE.as_secs());
        self.ttypool(&[&["session", verb, &timeout], args].concat())
    }

    /// Opens the agent in the project. `args` are more arguments for `session open`.
    pub fn open(&self, args: &[&str]) -> Result<Value> {
        let mut open = [&[".", "--name", AGENT, "--template", self.agent], args].concat();
        match self.agent {
            // Only its hooks tell of its replies and its session.
            "hermes" => self.set_up()?,
            // Only a flag makes it ask before a command.
            "cline" if !args.contains(&"--") => open.extend(["--", "--auto-approve", "false"]),
            _ => {}
        }
        let opened = self.session("open", &open)?;
        // Codex asks whether to trust the hooks that `setup` has installed.
        if opened.code == 3 && self.agent == "codex" && self.is_set_up.get() {
            self.answer(&opened.json, &["Trust all"])?;
            self.until("it is ready", || Ok(self.session("wait", &[AGENT])?.code == 0))?;
            return self.session("wait", &[AGENT])?.exits(0);
        }
        opened.exits(0)
    }

    /// `command`, in a form that the agent asks about.
    pub fn needing_approval(&self, command: &str) -> String {
        match self.agent {
            // It asks only about what it takes for dangerous.
            "hermes" => format!("{command}; rm -rf old"),
            _ => command.to_owned(),
        }
    }

    /// Sends a prompt, and waits for its turn's end or a question.
    pub fn send(&self, text: &str) -> Result<Outcome> {
        self.session("send", &[AGENT, text, "--wait"])
    }

    /// Sends a prompt whose turn goes on, and returns once the model has it.
    pub fn begin(&self, text: &str) -> Result<()> {
        self.session("send", &[AGENT, text])?.exits(0)?;
        self.until_model_has(text)
    }

    pub fn until_model_has(&self, prompt: &str) -> Result<()> {
        let has_it = |record: &Record| record.prompts.iter().any(|got| got.contains(prompt));
        let waited = self.model.wait_until(PATIENCE, has_it);
        waited.map(drop).map_err(|_| format!("{prompt:?} never reached the model").into())
    }

    /// Checks that `text`, and nothing else, reaches the model once, and gets its own reply.
    pub fn converse(&self, text: &str) -> Result<()> {
        let before = self.model.record().prompts.len();
        let reply = format!("This is reply {before}.");
        self.model.on(text.trim(), [Step::reply(&reply)]);
        self.send(text)?.completes_with(&reply)?;
        self.expect_prompts_from(before, &[text])
    }

    /// Checks that the session `target` gets a reply to `text`, and that its model is told of `earlier`.
    pub fn remembers(&self, target: &str, text: &str, earlier: &str) -> Result<()> {
        self.model.on(text, [Step::reply(format!("Done: {text}"))]);
        self.session("send", &[target, text, "--wait"])?
            .completes_with(&format!("Done: {text}"))?;
        let record = self.model.record();
        let count = record.prompts.iter().filter(|own| own.trim() == text).count();
        ensure!(count == 1, "the model got {text:?} {count} times");
        ensure!(record.last_prompt_request.contains(earlier), "it has forgotten {earlier:?}");
        Ok(())
    }

    /// Trusts a new directory, if the agent that `opened` tells of asks for that.
    pub fn past_trust(&self, opened: Outcome) -> Result<String> {
        let target = opened.json["target"].as_str().unwrap_or_default().to_owned();
        if opened.code == 3 {
            self.answer(&opened.json, &["Yes", "Trust"])?;
            // Gemini shows its dialog until it has started again.
            self.until("it is ready", || Ok(self.session("wait", &[&target])?.code == 0))?;
            return Ok(target);
        }
        opened.exits(0).map(|_| target)
    }

    /// A space may follow each, as some agents need one after a last word that is special to them.
    pub fn expect_prompts_from(&self, first: usize, expected: &[&str]) -> Result<()> {
        let prompts = self.model.record().prompts.split_off(first);
        let got: Vec<_> = prompts.iter().map(|got| got.strip_suffix(' ').unwrap_or(got)).collect();
        ensure!(got == expected, "the model got {got:?}, and not {expected:?}");
        Ok(())
    }

    /// Answers the question in `asked`, by a label that begins with the first of `starts` that fits.
    pub fn answer(&self, asked: &Value, starts: &[&str]) -> Result<Value> {
        let question = &asked["question"];
        let options = question["options"].as_array().into_iter().flatten();
        let labels = Vec::from_iter(options.filter_map(|option| option["label"].as_str()));
        let label = (starts.iter())
            .find_map(|start| labels.iter().find(|label| label.starts_with(start)))
            .ok_or_else(|| format!("no option begins with one of {starts:?}: {question}"))?;
        let id = question["id"].as_str().unwrap_or_default();
        let target = asked["target"].as_str().unwrap_or(AGENT);
        self.succeed(&["session", "answer", target, label, "--question", id])
    }
}

impl Outcome {
    pub fn exits(mut self, code: i32) -> Result<Value> {
        if self.code == code {
            return Ok(self.json);
        }
        // The runner prints the screens.
        self.json.as_object_mut().map(|fields| fields.remove("screen"));
        Err(format!("{} exited {}, and not {code}: {}", self.command, self.code, self.json).into())
    }

    pub fn ends(self, code: i32, outcome: &str) -> Result<Value> {
        let json = self.exits(code)?;
        ensure!(json["outcome"] == outcome, "the outcome is {}, not {outcome}", json["outcome"]);
        Ok(json)
    }

    pub fn completes_with(self, reply: &str) -> Result<()> {
        let got = self.ends(0, "completed")?["reply"].take();
        ensure!(got == reply, "the reply is {got}, not {reply:?}");
        Ok(())
    }
}
