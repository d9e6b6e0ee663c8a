//! A prompt that has been submitted to a program that is no agent, such as a shell or a REPL.

use ttypool_protocol::Result;
use ttypool_protocol::agent::{Outcome, Status};
use ttypool_protocol::shell::Waiting;
use ttypool_status::program::Activity;

use super::outcome::OutputRead;
use super::{Action, CONFIRMED_WITHIN, Current, Decision, wait};
use crate::command::CommandProgress;
use crate::keyboard::WriteKind;
use crate::prompt::{Ending, Prompt};
use crate::typing;
use crate::view::SessionView;
use crate::write::GuardedWrite;

/// The write that submits the next line of `text` or, to a program that takes pastes, all of it.
pub(super) fn enter_next_line(
    view: &SessionView<'_>,
    prompt: &Prompt,
    text: &str,
    run: &CommandProgress,
) -> Result<GuardedWrite> {
    let mut bytes = match text.split('\n').nth(run.lines_entered) {
        Some(line) if run.is_line_by_line => line.as_bytes().to_vec(),
        _ => typing::paste(text, &view.rules.typing, view.modes()),
    };
    bytes.extend(typing::key("Enter", view.modes())?);
    Ok(view.write(WriteKind::Enter(prompt.number), &prompt.author.name, bytes))
}

impl Current {
    pub(super) fn follow_program(
        &mut self,
        view: &SessionView<'_>,
        prompt: &Prompt,
    ) -> Result<Decision> {
        let run = &prompt.run;
        let program = view.program();
        // What is typed next would be taken for the answer.
        if view.is_asking() && !run.is_followed && !program.waits_for_more() {
            return Ok(wait(view, "its command asks something"));
        }
        let has_more = run.is_line_by_line && run.lines_entered < self.text.split('\n').count();
        if has_more && !run.is_interrupted {
            if view.has_agent() || !program.takes_next_line() {
                return Ok(wait(view, "the program is not ready for its next line"));
            }
            let write = enter_next_line(view, prompt, &self.text, run)?;
            self.about_to_write(view, &write);
            return Ok(Decision::Act(Action::Write(write)));
        }
        let reader = view.snapshot.reader;
        let is_agents = view.has_agent() && !(run.waits_for_shell && reader.is_shell);
        let outcome = match program.activity() {
            _ if run.is_followed => run.outcome(),
            _ if is_agents && run.waits_for_shell && reader.waiting != Waiting::No => {
                return Ok(Decision::Amend(Prompt::follow_started_agent));
            }
            // The command has started an agent, which is now ready for prompts of its own.
            _ if is_agents && !run.waits_for_shell && view.status() == Status::Idle => {
                Outcome::Completed
            }
            _ if is_agents => return Ok(wait(view, "its command runs an agent")),
            activity if activity.is_ready() && has_more => Outcome::Interrupted,
            activity if activity.is_ready() => run.outcome(),
            Activity::NeverReads if program.quiet >= CONFIRMED_WITHIN => Outcome::Unconfirmed,
            _ => return Ok(wait(view, "its command is running")),
        };
        let reason = run.is_suspended.then(|| "it is suspended, and `fg` lets it go on".to_owned());
        let ending = Ending { reason, ..prompt.ending(outcome) };
        Ok(Decision::ReadOutput(OutputRead::new(ending, Some(view))))
    }
}
