//! The agent starts and becomes idle, a pasted prompt reaches the model once, and the reply shows.

use std::time::Duration;

use ttypool_mock_model::Step;

use crate::Result;
use crate::live::handle::{Live, PATIENCE};

const PROMPT: &str = "greet me, \"café\" & all";
const REPLY: &str = "Greetings from the mock";

/// Gemini takes an Enter that closely follows a paste as part of it, and shows no sign of when it
/// no longer would.
const GAP_BEFORE_ENTER: Duration = Duration::from_millis(500);

pub fn run(live: &Live) -> Result<()> {
    live.model.on("greet me", [Step::reply(REPLY)]);
    live.succeed(&["terminal", "create", "--name", "agent", "--", live.agent])?;
    live.wait_for_status("agent", "idle")?;

    live.succeed(&["terminal", "send", "agent", "--paste", PROMPT])?;
    live.wait_for_line("agent", "greet me")?;
    std::thread::sleep(GAP_BEFORE_ENTER);
    live.succeed(&["terminal", "send", "agent", "--enter"])?;
    (live.model.wait_until(PATIENCE, |record| !record.prompts.is_empty()))
        .map_err(|_| "the prompt never reached the model")?;

    live.wait_for_line("agent", REPLY)?;
    live.wait_for_status("agent", "idle")?;
    assert!(live.screen("agent")?.contains(REPLY), "the reply is not on the screen");
    assert_eq!(live.model.record().prompts, [PROMPT]);
    Ok(())
}
