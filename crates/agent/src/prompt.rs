//! The limits on a prompt.

use ttypool_protocol::{Error, Result};

/// The size of the longest prompt that the agent accepts.
pub const MAX_PROMPT_BYTES: usize = 1 << 20;

/// Refuses a prompt that is blank or too long.
pub fn check_prompt(prompt: &str) -> Result<()> {
    if prompt.len() > MAX_PROMPT_BYTES {
        let refusal = Error::usage(format!("the prompt is over {} MiB", MAX_PROMPT_BYTES >> 20));
        return Err(refusal.hint("put the text in a file, and name the file"));
    }
    if prompt.trim().is_empty() {
        return Err(Error::usage("the prompt is empty").hint("say what the agent is to do"));
    }
    Ok(())
}
