//! Typing a prompt: its paste into an empty input box, and then its Enter.

use std::time::Duration;

use ttypool_protocol::text::{Fingerprint, Mark};
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::program::{Activity, KnownReader};
use ttypool_status::speech::letters;

use super::{Action, Current, Decision, program, wait};
use crate::command::CommandProgress;
use crate::keyboard::WriteKind;
use crate::prompt::{Ending, Prompt, Stage};
use crate::session::SessionState;
use crate::typing;
use crate::view::{Readiness, SessionView};

/// How long a prompt waits for someone's draft, or for whatever else blocks it.
const MAX_BLOCKED: Duration = Duration::from_secs(10);
/// How long Enter waits for the paste to show in the input box.
const PASTE_SHOWS_WITHIN: Duration = Duration::from_secs(3);
/// The same where no rule reads the input box, so that any change to the screen must do.
const UNREAD_PASTE_SHOWS_WITHIN: Duration = Duration::from_millis(500);
/// How long Enter waits for the prompt's images, which a tall draft may never show.
const IMAGES_SHOW_WITHIN: Duration = Duration::from_secs(10);
/// A shorter prompt may be part of another text by chance.
const MIN_DISTINCT_LETTERS: usize = 9;

/// What must be stored before a prompt is typed, for the next daemon to go on from.
pub(super) struct Preparation {
    letters: Fingerprint,
    mark: Mark,
    is_for_agent: bool,
    /// The program that gets the prompt, if that is no agent.
    reader: Option<KnownReader>,
    run: CommandProgress,
}

impl Preparation {
    pub fn store(self, session: &mut SessionState) {
        session.keyboard.pasted_letters = self.letters;
        if let Some(reader) = self.reader {
            session.prompts.readers.learn(reader);
        }
        if let Some(prompt) = session.prompts.open.first_mut() {
            prompt.mark = Some(self.mark);
            prompt.is_for_agent = self.is_for_agent;
            prompt.run = self.run;
        }
    }
}

/// No Enter has followed the paste, so the prompt can be pasted again once that text is cleared.
fn queue_again(prompt: &mut Prompt) {
    prompt.stage = Stage::Queued;
    prompt.pasted_at = None;
}

impl Current {
    pub(super) fn paste(&mut self, view: &SessionView<'_>, prompt: &Prompt) -> Result<Decision> {
        if !prompt.is_command && view.has_agent() && view.rules.typing.command.holds(&self.text) {
            let error = view.context.conflict("would run this prompt as a command");
            let hint = "if that is meant, send it with --command; if not, put a word before it";
            return Ok(Decision::End(Ending::refused(error.hint(hint))));
        }
        match view.readiness() {
            Readiness::Ready if view.has_agent() || !prompt.is_for_agent => {}
            Readiness::Asking if !prompt.is_patient => {
                return Ok(Decision::End(Ending::AT_QUESTION));
            }
            Readiness::Blocked(error) => {
                return Ok(self.wait_out(view, "something else has the input box", error));
            }
            Readiness::OwnDraft => return self.clear_input_box(view, prompt),
            readiness => {
                self.waiting_since = None;
                let reason = match readiness {
                    Readiness::Asking => "a question stands",
                    Readiness::Ready => "its agent has not started",
                    _ => "the program is busy",
                };
                return Ok(wait(view, reason));
            }
        }
        // Claude Code says that it is idle a moment before it asks for pastes.
        if view.has_agent() && !view.modes().bracketed_paste && self.text.contains('\n') {
            let message = format!("{} would take each line as a prompt", view.context.target);
            let error = Error::usage(message).hint("send it as one line");
            return Ok(self.wait_out(view, "the agent takes no pastes", error));
        }
        let rule = &view.rules.typing.loose_mention;
        if !self.are_mentions_protected && rule.holds(&self.text) {
            self.are_mentions_protected = true;
            let own = view.session.tracker.conversation().and_then(|own| own.cwd.as_deref());
            return Ok(Decision::Act(Action::ProtectMentions {
                text: self.text.clone(),
                rule: rule.clone(),
                directory: own.unwrap_or(view.context.cwd).to_owned(),
            }));
        }
        self.type_text(view, prompt)
    }

    /// Waits for up to [`MAX_BLOCKED`], and then refuses the prompt with `error`.
    fn wait_out(&mut self, view: &SessionView<'_>, reason: &'static str, error: Error) -> Decision {
        if self.waited(&view.context) < MAX_BLOCKED {
            return wait(view, reason);
        }
        Decision::End(Ending::refused(error))
    }

    fn clear_input_box(&mut self, view: &SessionView<'_>, prompt: &Prompt) -> Result<Decision> {
        let key = view.rules.typing.clear.iter().cycle().nth(self.clearing_keys);
        if let Some(key) = key
            && self.waited(&view.context) < MAX_BLOCKED
        {
            return self.press(view, prompt, WriteKind::Clear, key);
        }
        let message = format!("an earlier prompt is stuck in {}", view.context.target);
        let error = Error::new(Code::Conflict, message).hint("attach, and clear its input");
        Ok(self.wait_out(view, "an earlier prompt's text is in the input box", error))
    }

    fn type_text(&mut self, view: &SessionView<'_>, prompt: &Prompt) -> Result<Decision> {
        let mut preparation = Preparation {
            letters: Fingerprint::of(&letters(&self.text)),
            mark: view.snapshot.mark,
            is_for_agent: view.has_agent(),
            reader: None,
            run: CommandProgress::default(),
        };
        let mut takes_enter_at_once = false;
        if !view.has_agent() {
            let program = view.program();
            let activity = program.activity();
            preparation.reader = activity.is_ready().then(|| program.as_known_reader());
            let run = &mut preparation.run;
            run.waits_for_shell = activity == Activity::AtPrompt;
            run.is_line_by_line = !view.modes().bracketed_paste && self.text.contains('\n');
            takes_enter_at_once = run.is_line_by_line || program.takes_enter_at_once();
        }
        let write = if takes_enter_at_once {
            program::enter_next_line(view, prompt, &self.text, &preparation.run)?
        } else {
            let bytes = typing::paste(&self.text, &view.rules.typing, view.modes());
            view.write(WriteKind::Paste(prompt.number), &prompt.author.name, bytes)
        };
        self.about_to_write(view, &write);
        Ok(Decision::Type(preparation, write))
    }

    pub(super) fn enter(&mut self, view: &SessionView<'_>, prompt: &Prompt) -> Result<Decision> {
        if !view.session.keyboard.is_ours() {
            return Ok(Decision::End(Ending::refused(view.draft_in_the_way())));
        }
        let since_paste = prompt.pasted_at.map_or(Duration::MAX, |at| view.context.age(at));
        match view.attention() {
            Readiness::Ready => {}
            // Gemini shows its input box for a moment before it asks to trust a folder.
            Readiness::Asking if prompt.is_patient => return Ok(Decision::Amend(queue_again)),
            Readiness::Asking => return Ok(Decision::End(Ending::AT_QUESTION)),
            Readiness::Blocked(error) if since_paste >= MAX_BLOCKED => {
                return Ok(Decision::End(Ending::refused(error)));
            }
            _ => return Ok(wait(view, "the program has become busy since the paste")),
        }
        let may_yet_show = match &view.sighting.draft {
            // An agent that has not read the paste may show anything by the time it reads an Enter.
            Some(draft) if draft.is_empty() && !self.has_drawn_since_write(view) => {
                let error = view.context.conflict("has not read the prompt");
                let error = error.hint("it was not sent; `ttypool session read` shows the screen");
                return Ok(self.wait_out(view, "the agent has not read the paste", error));
            }
            Some(draft) => draft.is_empty() && since_paste < PASTE_SHOWS_WITHIN,
            None => !self.has_drawn_since_write(view) && since_paste < UNREAD_PASTE_SHOWS_WITHIN,
        };
        if may_yet_show {
            return Ok(wait(view, "the paste has not shown yet"));
        }
        let shown = letters(view.sighting.draft.as_deref().unwrap_or_default());
        let own = letters(&self.text);
        if since_paste < IMAGES_SHOW_WITHIN && self.lacks_an_image(view, &shown, &own) {
            return Ok(wait(view, "the agent has not read the prompt's images yet"));
        }
        if self.is_mixed_with_other_text(&shown, &own) {
            return Ok(Decision::Amend(queue_again));
        }
        let pause = Duration::from_millis(view.rules.typing.pause_ms.into());
        let left = pause.saturating_sub(self.waited(&view.context));
        if !left.is_zero() {
            let reason = "the agent would take an Enter so soon as part of the paste";
            return Ok(Decision::Act(Action::Wait(view.wait_for_screen(left, reason))));
        }
        self.press(view, prompt, WriteKind::Enter(prompt.number), "Enter")
    }

    /// An Enter would then send the prompt without that image, which would stay behind in the box.
    /// A line that turns out to be no image is shown as it was pasted. `shown` and `own` are the
    /// letters of the box and of the prompt.
    fn lacks_an_image(&self, view: &SessionView<'_>, shown: &str, own: &str) -> bool {
        let (Some(draft), typing) = (&view.sighting.draft, &view.rules.typing) else {
            return false;
        };
        let is_missing = |line: &String| shown.matches(line).count() < own.matches(line).count();
        let paths = self.text.lines().filter(|line| typing.image_line.holds(line)).map(letters);
        paths.filter(is_missing).nth(typing.image_shown.matches(draft).count()).is_some()
    }

    /// An agent may put an interrupted prompt back into its input box just as this one is pasted.
    fn is_mixed_with_other_text(&self, shown: &str, own: &str) -> bool {
        own.len() >= MIN_DISTINCT_LETTERS
            && shown != own
            && shown.contains(own)
            && self.clearing_keys == 0
    }
}
