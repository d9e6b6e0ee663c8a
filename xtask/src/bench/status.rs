//! What a hook costs its agent, and how soon a change of status reaches a waiting client.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::peers::{Multiplexer, Ttypool};
use super::{Bench, CALLS, medians, verdict};
use crate::Result;

const FLOODS: [(&str, &str); 3] = [
    ("quiet", "exec cat"),
    ("flooding with text", "exec yes"),
    ("flooding with status", r#"exec yes "$(printf '\033]7501;state=%s\a.' working idle)""#),
];

/// Runs `command` to its end, with `input` on its standard input.
fn feed(command: &mut Command, input: &str) -> Result<()> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    // An empty process reads nothing.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    match child.wait()? {
        status if status.success() => Ok(()),
        status => Err(format!("{command:?} ended with {status}").into()),
    }
}

impl Bench {
    pub(super) fn status(&self) -> Result<()> {
        let pool = Ttypool::start(&self.ttypool)?;
        let environment = pool.hold_terminal("agent")?;
        let variables = || environment.clone();
        let hook = |round: usize| {
            let event = ["UserPromptSubmit", "Stop"][round % 2];
            let mut command = pool.command(&["ipc", "agent-event", "--adapter=claude", event]);
            feed(command.envs(variables()), r#"{"session_id":"s"}"#)
        };
        let empty = |_| feed(Command::new("/bin/true").env_clear().envs(variables()), "{}");
        let [ours, theirs] = medians(CALLS, [&hook, &empty])?.map(|seconds| seconds * 1000.0);
        println!("\n| Status | Median | Target |\n|---|---|---|");
        println!(
            "| a hook call | {ours:.2} ms, {:.2} times an empty process | {} |",
            ours / theirs,
            verdict("3 times", ours <= 3.0 * theirs)
        );

        for (name, script) in FLOODS {
            pool.run(&["new", "--name", name, "--", "sh", "-c", script])?;
            let past = ["terminal", "events", "agent", "--since=0", "--timeout=1", "--json"];
            let past = pool.run(&past)?;
            let last: Value = serde_json::from_str(past.lines().last().unwrap_or_default())?;
            let seen = last["seq"].to_string();
            let events = ["terminal", "events", "agent", "--type=status", "--since", &seen];
            let mut client = pool.command(&events).stdout(Stdio::piped()).spawn()?;
            let lines =
                RefCell::new(BufReader::new(client.stdout.take().ok_or("no pipe")?).lines());
            let reach_client = |round: usize| {
                hook(round)?;
                let (line, status) = (lines.borrow_mut().next(), ["running", "idle"][round % 2]);
                match line.transpose()? {
                    Some(line) if line.contains(status) => Ok(()),
                    other => Err(format!("the event for {status} was {other:?}").into()),
                }
            };
            let time = medians(CALLS, [&reach_client]);
            client.kill()?;
            client.wait()?;
            pool.run(&["kill", name])?;
            let time = time?[0] * 1000.0;
            let target = verdict("50 ms", time <= 50.0);
            println!("| from hook to client, another terminal {name} | {time:.2} ms | {target} |");
        }
        Ok(())
    }
}
