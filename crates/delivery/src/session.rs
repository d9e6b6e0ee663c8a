//! All that is known of what runs in one terminal, and the inputs that change it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::journal::{Entry, Fact, KeysSent};
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::screen::Row as ScreenRow;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::Fingerprint;
use ttypool_status::program::{OpenPrompt, ProgramFacts, ProgramView};
use ttypool_status::shell::{Shell, ShellEvent};
use ttypool_status::speech::Said;
use ttypool_status::{Observation, Tracker, TurnEvent};

use crate::context::Context;
use crate::conversation::{Log, Transcript, TranscriptPlace};
use crate::effect::{Effect, Row};
use crate::heard::Source;
use crate::keyboard::{JournalledWrite, Keyboard, WriteKind};
use crate::number::PromptNumber;
use crate::prompt::Ending;
use crate::queue::{Gone, PromptQueue, Selector};

/// An agent may report a dialog this long before it draws it.
const DIALOG_DRAWN_WITHIN: Duration = Duration::from_secs(1);
/// The effect of someone's key may take this long to show.
pub(crate) const KEY_SHOWS_WITHIN: Duration = Duration::from_millis(700);

/// The state of one terminal's session.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SessionState {
    pub(crate) tracker: Tracker,
    pub(crate) prompts: PromptQueue,
    pub(crate) keyboard: Keyboard,
    log: Log,
    shell: Shell,
    /// The revision of the latest screen that the tracker has seen.
    looked_at: u64,
    /// When that screen was last drawn.
    drawn_at: Option<Timestamp>,
}

/// What outlasts the daemon of a [`SessionState`]. Each part is stored as JSON, so a field that is
/// added to one needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredSession {
    /// What the agent is doing.
    pub tracker: Tracker,
    /// The prompts that have not ended.
    pub prompts: PromptQueue,
    /// What has been typed.
    pub keyboard: Keyboard,
    /// How much of the conversation has been stored.
    pub log: Log,
    /// What the shell's marks say.
    pub shell: Shell,
}

impl From<SessionState> for StoredSession {
    fn from(SessionState { tracker, prompts, keyboard, log, shell, .. }: SessionState) -> Self {
        Self { tracker, prompts, keyboard, log, shell }
    }
}

impl From<StoredSession> for SessionState {
    fn from(StoredSession { tracker, prompts, keyboard, log, shell }: StoredSession) -> Self {
        Self { tracker, prompts, keyboard, log, shell, looked_at: 0, drawn_at: None }
    }
}

/// Something that has happened to a session, or that a caller asks of it.
#[derive(Debug, Clone)]
pub enum Input<'a> {
    /// The next entry of the keeper's journal.
    Entry(&'a Entry),
    /// The keeper has gone with no word, so its journal may lack its last entries.
    JournalCutShort,
    /// The screen, once every journal entry before it has been taken in.
    Screen(&'a Snapshot),
    /// One of the processes that the tracker watches has ended.
    ProcessEnded(u32),
    /// More of the agent's transcript has been read.
    Transcript {
        /// The session's place before the reading. If another reader has moved it, this is ignored.
        earlier: &'a TranscriptPlace,
        /// The file that was read.
        path: &'a str,
        /// The byte at which the reading stopped.
        offset: u64,
        /// What the new lines say.
        lines: &'a [Said],
    },
    /// A transcript that no hook has named was recognised by what it says.
    TranscriptFound {
        /// The transcript's file.
        path: &'a str,
        /// The agent's id for the conversation, if the file gives it.
        session_id: Option<&'a str>,
    },
    /// Whoever gave the agent its work has ended it, so its stop needs nobody's attention.
    Dismissed,
    /// Someone has begun to drive the terminal, so the questions of any program in it are read.
    Driven,
    /// The selected prompts are to end so, unless they have been submitted.
    Withdraw(Selector, Ending),
    /// The person lets the held prompts go on.
    ContinueQueue,
    /// A sender has been answered while its prompt was still queued, and may well send it again.
    SenderLeft {
        /// The prompt.
        number: PromptNumber,
        /// The name of its sender.
        author: &'a str,
        /// That of its text.
        text: Fingerprint,
        /// The sender was told of a question. Otherwise its time ran out.
        is_at_question: bool,
    },
    /// A sender has been told this prompt's outcome, so the same text is now a new prompt.
    OutcomeTold(PromptNumber),
}

impl SessionState {
    /// What the agent is doing.
    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    /// The prompts that have not ended.
    pub fn prompts(&self) -> &PromptQueue {
        &self.prompts
    }

    /// What has been typed.
    pub fn keyboard(&self) -> &Keyboard {
        &self.keyboard
    }

    /// How much of the conversation has been stored.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// What the shell's marks say.
    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    /// Whether the status or the queue differs from `earlier`. That ends any [`Wait`](crate::Wait).
    pub fn has_changed_since(&self, earlier: &Self) -> bool {
        self.tracker.agent() != earlier.tracker.agent() || self.prompts != earlier.prompts
    }

    /// Whether a snapshot must say who is reading the terminal. An agent's own signs say more, but
    /// not whether it has read a key that has changed nothing.
    pub fn needs_reader(&self) -> bool {
        let may_lack = |key_at: Option<Timestamp>| key_at.is_some() && key_at >= self.drawn_at;
        !self.tracker.has_agent()
            || self.prompts.in_program().is_some()
            || (may_lack(self.keyboard.key_at) && self.prompts.queued().next().is_some())
            || (may_lack(self.keyboard.written_at) && self.tracker.blocking_question().is_some())
    }

    /// How much longer to wait before the question that stands can be read whole, if at all. Its
    /// options are on the screen alone, and a pager that has just had its `q` asks nothing any more.
    pub fn question_settles_in(&self, context: &Context<'_>) -> Option<Duration> {
        let time_left = |limit: Duration, since: Option<Timestamp>| {
            limit.checked_sub(context.age(since?)).filter(|left| !left.is_zero())
        };
        if self.tracker.program_asks.is_some() {
            return time_left(KEY_SHOWS_WITHIN, self.keyboard.key_at);
        }
        self.tracker.blocking_question()?;
        let rules = self.tracker.rules(context.agents)?;
        if let Some(since) = self.tracker.dialog_since() {
            // Where only the screen tells of it, an option that is drawn late would change its id.
            let is_only_seen = self.tracker.standing_questions().count() == 1;
            let pause = Duration::from_millis(rules.typing.dialog_pause_ms.into());
            return time_left(pause, Some(since).filter(|_| is_only_seen));
        }
        if !rules.has_known_dialogs() {
            return None;
        }
        time_left(DIALOG_DRAWN_WITHIN, self.tracker.agent().map(|agent| agent.since))
    }

    /// Takes in one input.
    pub fn apply(&mut self, input: Input<'_>, context: &Context<'_>) -> Vec<Effect> {
        let mut effects = match input {
            // The keeper can tell the next daemon of these two again, so they need no saving.
            Input::Entry(entry) => return self.take_entry(entry, context),
            Input::Screen(snapshot) => return self.take_screen(snapshot, context),
            Input::JournalCutShort => {
                self.prompts.assume_entered();
                Vec::new()
            }
            Input::ProcessEnded(pid) => self.observe(Observation::ProcessEnded(pid), context),
            Input::Transcript { earlier, .. } if *earlier != self.log.transcript => {
                return Vec::new();
            }
            Input::Transcript { earlier, path, offset, lines } => {
                self.log.transcript = earlier.in_file(path);
                self.log.transcript.offset = offset;
                lines.iter().flat_map(|said| self.hear_transcript(said, context)).collect()
            }
            Input::TranscriptFound { path, session_id } => {
                self.observe(Observation::TranscriptFound { path, session_id }, context)
            }
            Input::Dismissed => self.observe(Observation::Dismissed, context),
            Input::Driven => {
                self.tracker.is_session = true;
                Vec::new()
            }
            Input::Withdraw(which, ending) => self.prompts.withdraw(&which, &ending),
            Input::ContinueQueue => {
                self.prompts.end_hold();
                Vec::new()
            }
            Input::SenderLeft { number, author, text, is_at_question } => {
                self.note_sender_left(number, author, text, is_at_question.then_some(context.now));
                Vec::new()
            }
            Input::OutcomeTold(number) => {
                self.prompts.repeatable.take_if(|(own, ..)| *own == number);
                Vec::new()
            }
        };
        effects.push(Effect::Save);
        effects
    }

    /// Ends an open prompt for good.
    pub(crate) fn finish(
        &mut self,
        number: PromptNumber,
        ending: Ending,
        now: Timestamp,
    ) -> Effect {
        // Its turn may have begun and been stopped with no sign but in the transcript.
        if ending.outcome == Some(Outcome::Interrupted) {
            self.prompts.hold_if_person_stopped(now);
        }
        // The agent may not have seen the Enter.
        self.keyboard.has_leftover |= ending.delivery == Delivery::Typed;
        self.prompts.open.retain(|prompt| prompt.number != number);
        Effect::Store(Row::Ending(number, ending))
    }

    pub(crate) fn program<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        context: &Context<'a>,
    ) -> ProgramView<'a> {
        let prompt = self.prompts.in_program().map(|prompt| OpenPrompt {
            line: prompt.mark.map(|mark| mark.position.line),
            is_interrupted: prompt.run.is_interrupted,
        });
        let facts = ProgramFacts {
            command: context.command,
            pid: context.pid,
            foreground: self.tracker.foreground(),
            shell: &self.shell,
            readers: &self.prompts.readers,
            entered_at: self.keyboard.entered_at,
            written_at: self.keyboard.written_at,
            prompt,
        };
        ProgramView::of(&facts, snapshot, context.now)
    }

    /// The rows in which to look for a dialog. Output that only looks like one is none.
    pub(crate) fn rows_to_read<'a>(
        &self,
        snapshot: &'a Snapshot,
        context: &Context<'_>,
    ) -> &'a [ScreenRow] {
        if self.tracker.has_agent() || !self.tracker.is_session {
            return &snapshot.rows;
        }
        let count = self.program(snapshot, context).dialog_rows().len();
        &snapshot.rows[snapshot.rows.len() - count..]
    }

    fn take_screen(&mut self, snapshot: &Snapshot, context: &Context<'_>) -> Vec<Effect> {
        if !context.is_running || snapshot.revision < self.looked_at {
            return Vec::new();
        }
        self.looked_at = snapshot.revision;
        self.drawn_at = snapshot.last_output_at;
        let rows = self.rows_to_read(snapshot, context);
        self.tracker.program_asks = if self.tracker.has_agent() {
            None
        } else {
            self.program(snapshot, context).question_in_turn(self.tracker.program_asks.as_ref())
        };
        let effects = self.observe(Observation::Screen(rows), context);
        self.log.is_full_screen |=
            snapshot.state.modes.alternate_screen && self.tracker.has_agent();
        effects
    }

    fn take_entry(&mut self, entry: &Entry, context: &Context<'_>) -> Vec<Effect> {
        let mut effects = self.follow_shell(entry);
        if let Fact::Write { id, author, keys } = &entry.fact {
            if *author == Caller::person().name {
                self.take_persons_keys(*keys, entry.at);
            }
            self.take_write(WriteKind::of(id.as_deref()).as_ref(), *keys, entry);
        }
        effects.extend(self.observe(Observation::Entry(entry), context));
        match entry.fact {
            Fact::Started { .. } => {
                self.keyboard = Keyboard::new(entry.at);
                self.prompts.readers = Default::default();
                self.looked_at = 0;
            }
            // The prompts go on when it is resumed.
            Fact::Exit { .. } if self.tracker.has_failed_to_wake() => {
                self.prompts.open.iter_mut().for_each(|prompt| prompt.is_patient = true);
            }
            Fact::Exit { code, .. } => {
                self.prompts.abandon(Gone::Program { exit_code: Some(code) });
            }
            Fact::Lost => self.prompts.abandon(Gone::Program { exit_code: None }),
            _ => {}
        }
        effects
    }

    /// Stores the commands that `entry` starts or ends, and tells the prompt that they belong to.
    fn follow_shell(&mut self, entry: &Entry) -> Vec<Effect> {
        let events = self.shell.observe(&entry.fact, entry.at);
        if let Some(prompt) = self.prompts.in_program_mut() {
            prompt.run.observe(&entry.fact);
            events.iter().for_each(|event| prompt.run.hear(event));
        }
        let store = |event| match event {
            ShellEvent::Started(command) | ShellEvent::Ended(command) => {
                Some(Effect::Store(Row::Command(command)))
            }
            ShellEvent::RanNothing { .. } => None,
        };
        events.into_iter().filter_map(store).collect()
    }

    fn take_persons_keys(&mut self, keys: KeysSent, at: Timestamp) {
        self.prompts.note_persons_key(keys, self.tracker.turn(), at);
        // At a shell's prompt, Ctrl-C only clears what the person has typed.
        let stops_command = self.prompts.in_program().is_some() || !self.keyboard.is_line_open;
        if keys.interrupt && !self.tracker.has_agent() && stops_command {
            self.prompts.hold(at);
        }
    }

    fn take_write(&mut self, kind: Option<&WriteKind>, keys: KeysSent, entry: &Entry) {
        if keys.interrupt
            && !self.tracker.has_agent()
            && let Some(prompt) = self.prompts.in_program_mut()
        {
            prompt.run.is_interrupted = true;
        }
        let is_at_question = self.tracker.blocking_question().is_some();
        let at = entry.at;
        if kind.is_none() && keys.enter {
            self.take_anothers_enter();
        }
        self.keyboard.note(JournalledWrite { kind, keys, entry: entry.seq, at, is_at_question });
        if let Some(kind @ (WriteKind::Paste(number) | WriteKind::Enter(number))) = kind
            && let Some(prompt) = self.prompts.find_mut(*number)
        {
            prompt.note_write(kind, at);
            prompt.heard.is_shared |= self.keyboard.has_unseen_prompt;
            self.prompts.forget_persons_key();
        }
    }

    /// That key may give the agent a prompt, whose turn must not pass for that of one of ours.
    fn take_anothers_enter(&mut self) {
        // A dialog may have closed by the time that the agent reads the key.
        let has_text = self.keyboard.is_line_open || self.keyboard.has_stray_keys;
        let may_submit = self.tracker.dialog_since().is_none() || has_text;
        if let Some(prompt) = self.prompts.open.first_mut() {
            prompt.heard.is_shared |= may_submit && prompt.delivery() != Delivery::Queued;
        }
        self.keyboard.has_unseen_prompt |= self.tracker.has_draft() && !self.tracker.turn().is_open;
    }

    /// Every change to the tracker goes through here, so no turn passes the prompts unseen.
    fn observe(&mut self, seen: Observation<'_>, context: &Context<'_>) -> Vec<Effect> {
        self.tracker.belong_to(context.uid);
        let update = self.tracker.apply(context.agents, seen, context.now);
        let mut effects = Vec::new();
        for event in update.turn_events {
            self.take_turn_event(&event, context);
            // The screen may be all that has told of it, and the next daemon never sees that screen.
            effects.extend([Effect::Turn(event), Effect::Save]);
        }
        if let Some(said) = &update.said {
            effects.extend(self.hear_hook(said, context));
        }
        if update.has_status_changed {
            effects.push(Effect::StatusChanged);
        }
        effects
    }

    fn take_turn_event(&mut self, event: &TurnEvent, context: &Context<'_>) {
        if let Some(prompt) = self.prompts.open.first_mut() {
            prompt.follow(event, self.keyboard.is_ours());
        }
        match event {
            TurnEvent::Began(..) => self.keyboard.has_unseen_prompt = false,
            TurnEvent::Ended(turn, end) => self.prompts.hold_if_stopped(*turn, end, context.now),
            TurnEvent::AgentLeft => {
                // An agent that was only a step of a shell's command was never meant to get prompts.
                let was_a_step =
                    self.prompts.in_program().is_some_and(|prompt| prompt.run.has_run_a_turn);
                let was_known =
                    self.tracker.conversation().is_some() || self.tracker.agent().is_some();
                self.keyboard.has_agent_left = was_known && !was_a_step;
                self.prompts.abandon(Gone::Agent);
            }
            _ => {}
        }
    }

    fn hear_hook(&mut self, said: &Said, context: &Context<'_>) -> Vec<Effect> {
        let rules = self.tracker.rules(context.agents);
        let has_transcript = rules.is_some_and(|rules| rules.transcript.is_known());
        let source = Source::Hook(self.log.hook_facts(said, has_transcript));
        let mut effects = Vec::from_iter(self.tell_prompt(said, source));
        let transcript = if has_transcript {
            let conversation = self.tracker.conversation();
            Transcript::Readable(conversation.and_then(|own| own.transcript.as_deref()))
        } else {
            Transcript::Unreadable
        };
        effects.extend(self.log.hear_hook(said, transcript, context.now));
        effects
    }

    fn hear_transcript(&mut self, said: &Said, context: &Context<'_>) -> Vec<Effect> {
        let mut effects = Vec::from_iter(self.tell_prompt(said, Source::Transcript));
        effects.extend(self.observe(Observation::Transcript(said), context));
        effects.extend(self.log.hear_transcript(said, context.now));
        effects
    }

    fn tell_prompt(&mut self, said: &Said, source: Source) -> Option<Effect> {
        let prompt = self.prompts.open.first_mut()?;
        prompt.attribute(said, source, self.keyboard.pasted_letters, self.tracker.turn());
        let reply = prompt.hear(said, source)?;
        Some(Effect::Store(Row::Reply(prompt.number, Some(reply.to_owned()))))
    }
}
