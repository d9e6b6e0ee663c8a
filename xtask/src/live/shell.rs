//! `cargo xtask live shell`: a sandbox to try things in by hand.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use ttypool_mock_model::TodoStatus::{Completed, InProgress, Pending};
use ttypool_mock_model::{MockModel, Step, Turn};

use super::Setup;
use super::sandbox::Sandbox;
use crate::Result;

/// Returns the command's exit code.
pub fn run(setup: &Setup, agent: &str, command: &[OsString]) -> Result<i32> {
    let (program, arguments) = command.split_first().ok_or("name a program after --")?;
    let model = MockModel::start()?;
    add_standing_script(&model);
    let sandbox = Sandbox::new(setup, agent, &model.url())?;
    let log = sandbox.root.path().join("requests.jsonl");
    model.log_to(&log)?;
    let status = (sandbox.command(program).args(arguments).env("MOCK_MODEL_LOG", log).status())
        .map_err(|error| {
            format!("cannot run {}: {error}; give its absolute path", program.display())
        })?;
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

fn add_standing_script(model: &MockModel) {
    let echo =
        |turn: &Turn| Step::reply(format!("echo: {}", turn.prompt.lines().next().unwrap_or("")));
    let report =
        Step::computed(|turn| Step::reply(format!("result: {}", turn.tool_results.join("\n"))));
    let lines: String = (1..=300).map(|number| format!("Line {number} of 300\n")).collect();
    let story: String =
        (1..=60).map(|number| format!("Part {number} of a long story.\n\n")).collect();
    let todos = |[read, fix, test]: [_; 3]| {
        Step::todos(&[("Read the code", read), ("Fix the total", fix), ("Run the tests", test)])
    };

    model.on("", [Step::computed(echo)]);
    model.on("say hello", [Step::reply("Hello from the mock model.")]);
    model.on("three hundred lines", [Step::reply(lines)]);
    model.on(
        "make a file",
        [Step::shell("touch made.txt && sleep 3"), Step::reply("Made the file.")],
    );
    model.on("long story", [Step::reply_slowly(story, Duration::from_secs(60))]);
    model.on("think hard", [Step::reply("Thought about it.").after(Duration::from_secs(20))]);
    model.on("ask me", [Step::ask("Which colour?", &["Red", "Blue"]), report.clone()]);
    model.on(
        "plan todos",
        [
            todos([InProgress, Pending, Pending]),
            todos([Completed, InProgress, Pending]).after(Duration::from_secs(1)),
            Step::reply("Planned."),
        ],
    );
    model.on("auth check", [Step::fail(401)]);
    model.on("rate check", [Step::fail(429)]);
    model.on("server check", [Step::fail(500)]);
    model.on("use tool ", [Step::computed(call_from_prompt), report]);
}

fn call_from_prompt(turn: &Turn) -> Step {
    let call = || {
        let (name, input) = turn.prompt.split_once("use tool ")?.1.split_once(' ')?;
        Some(Step::call(name, serde_json::from_str(input).ok()?))
    };
    call().unwrap_or_else(|| Step::reply("Write it as: use tool NAME JSON"))
}
